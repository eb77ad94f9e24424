/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each frame ends in one place: a datagram, the leftovers, or a reassembler
 * that will pass it on to one of those. */
#include "capture/fragments.h"
#include "capture/record.h"
#include "capture/series.h"
#include "capture/tcp.h"
#include "capture/tunnels.h"

#include <netinet/in.h>

#define MAX_TUNNELS 8

struct _CaptureReader
{
  CaptureStatus status;
  Leftovers leftovers;
  Series series;
  Reassembler *reassembler;
  Connections *connections;
  /* Holds a whole that is a tunnel, since its inside may be a fragment too. */
  GBytes *outer;
  /* The serials of datagrams with a fragment that lay in other fragments. */
  guint64 entangled[MAX_FRAGMENTED_DATAGRAMS];

  /* Datagrams that have no frame of their own, and the last that was given. */
  GQueue extras;
  Datagram *extra;
  gint link_type;
  guint64 n_datagrams;
};

CaptureReader *
capture_reader_open_all (const gchar *const *paths, GError **error)
{
  g_autoptr (CaptureReader) reader = g_new0 (CaptureReader, 1);

  reader->reassembler = reassembler_new (
      &reader->status.unfinished_datagrams, &reader->leftovers);
  reader->connections = connections_new (&reader->leftovers, &reader->extras);
  return series_open (&reader->series, paths, &reader->status, error)
      ? g_steal_pointer (&reader)
      : NULL;
}

CaptureReader *
capture_reader_open (const gchar *path, GError **error)
{
  return capture_reader_open_all ((const gchar *[]){ path, NULL }, error);
}

void
capture_reader_free (CaptureReader *reader)
{
  series_clear (&reader->series);
  reassembler_free (reader->reassembler);
  connections_free (reader->connections);
  leftovers_close (&reader->leftovers, NULL, NULL);
  g_bytes_unref (reader->outer);
  g_queue_clear_full (&reader->extras, g_free);
  g_free (reader->extra);
  g_free (reader);
}

static void
leave_over (Stretches *stretches, const Datagram *datagram)
{
  stretches_add (stretches, frames_of (datagram));
}

/* Returns whether there is a frame within to go on with. */
static gboolean
goes_on (CaptureReader *reader, const Record *record, LayerResult result,
    const Frame *rest)
{
  Leftovers *leftovers = &reader->leftovers;

  if (result == LAYER_CUT) {
    reader->status.headless_frames++;
    leave_over (&leftovers->unreadable[CAUSE_HEADERS], &record->datagram);
  } else if (result == LAYER_OTHER) {
    leave_over (hides_rtp (rest->bytes) ? &leftovers->unreadable[CAUSE_TUNNEL]
                                        : &leftovers->other,
        &record->datagram);
  }
  return result == LAYER_FOUND;
}

/* ICMP quotes packets that nobody plays, and nobody can read ESP. */
static gboolean
may_carry_media (guint protocol)
{
  return protocol != IPPROTO_ICMP && protocol != IPPROTO_ICMPV6 &&
      protocol != IPPROTO_ESP;
}

static gboolean
join_fragments (CaptureReader *reader, Record *record)
{
  IpPayload *whole = &record->ip_payload;
  guint64 serial;

  *whole = (IpPayload){ 0 };
  /* An inner fragment may lie in the whole that the reassembler holds. */
  if (record->fragment_serial) {
    GBytes *copy =
        g_bytes_new (record->ip.payload.data, record->ip.payload.captured);

    g_bytes_unref (reader->outer);
    reader->outer = copy;
    record->ip.payload.data = g_bytes_get_size (copy) > 0
        ? g_bytes_get_data (copy, NULL)
        : (const guint8 *) "";
  }

  gboolean is_whole = reassembler_add (
      reader->reassembler, &record->ip, &record->datagram, &serial, whole);
  guint64 *entangled = &reader->entangled[serial % MAX_FRAGMENTED_DATAGRAMS];
  if (record->fragment_serial)
    *entangled = serial;
  else
    record->fragment_serial = serial;
  record->is_entangled = *entangled == serial;
  return is_whole;
}

static gboolean
read_transport (
    CaptureReader *reader, Record *record, IpPayload payload, Frame *frame)
{
  Datagram *datagram = &record->datagram;
  LayerResult result = find_transport (&payload, &datagram->flow);
  gboolean is_syn;
  guint32 seq;

  frame->bytes = (FlowsigSlice){ payload.data, payload.captured };
  frame->wire_size = payload.size;
  if (result != LAYER_FOUND)
    return goes_on (reader, record, result, frame);

  if (payload.protocol == IPPROTO_TCP) {
    result = find_tcp (payload, datagram, &seq, &is_syn);
    if (goes_on (reader, record, result, frame))
      connections_add (reader->connections, datagram, seq, is_syn);
    datagram->truncated = FALSE;
    return FALSE;
  }
  if (payload.protocol == IPPROTO_FRAGMENT)
    return goes_on (reader, record, LAYER_CUT, frame);
  if (payload.protocol != IPPROTO_UDP && payload.protocol != IPPROTO_UDPLITE)
    return goes_on (
        reader, record, open_ip_tunnel (payload.protocol, frame), frame);
  if (!goes_on (reader, record, find_udp (payload, datagram), frame))
    return FALSE;

  frame->bytes = datagram->payload;
  frame->wire_size =
      frame->bytes.size + (datagram->truncated ? G_MAXUINT16 : 0);
  result = open_udp_tunnel (&datagram->flow, frame);
  record->has_datagram = result == LAYER_OTHER;
  record->is_wrapped |= payload.protocol == IPPROTO_UDPLITE;
  return !record->has_datagram && goes_on (reader, record, result, frame);
}

/* Reads one link's and one IP's headers. TRUE if `frame` is now that within a
 * tunnel. */
static gboolean
read_layers (CaptureReader *reader, Record *record, guint8 depth, Frame *frame)
{
  IpPacket *ip = &record->ip;
  LayerResult result = find_ip (frame, ip);

  if (result == LAYER_OTHER) {
    frame->bytes.data = (const guint8 *) frame->bytes.data + ip->header_at;
    frame->bytes.size -= ip->header_at;
    frame->wire_size -= ip->header_at;
    return goes_on (
        reader, record, open_link_tunnel (ip->ether_type, frame), frame);
  }
  if (!goes_on (reader, record, result, frame))
    return FALSE;
  if (!may_carry_media (ip->payload.protocol)) {
    leave_over (&reader->leftovers.other, &record->datagram);
    return FALSE;
  }

  ip->hosts.n_tunnels = depth;
  record->datagram.flow = ip->hosts;
  if (!ip_packet_is_fragment (ip))
    record->ip_payload = ip->payload;
  else if (!join_fragments (reader, record))
    return FALSE;
  return read_transport (reader, record, record->ip_payload, frame);
}

/* The first stays with the frame. */
static void
split_joined (CaptureReader *reader, Record *record)
{
  Datagram *first = &record->datagram;
  FlowsigSlice whole = first->payload;
  gsize size = find_joined_size (whole);

  if (size == whole.size)
    return;
  for (gsize at = size; at < whole.size; at += size) {
    gsize part = MIN (size, whole.size - at);
    Datagram *extra = g_malloc (sizeof *extra + part);

    *extra = (Datagram){ first->frame, first->time, first->flow,
      { memcpy (extra + 1, (const guint8 *) whole.data + at, part), part },
      .is_joined = TRUE };
    g_queue_push_tail (&reader->extras, extra);
  }
  first->payload.size = size;
  first->is_joined = record->is_wrapped = TRUE;
}

static void
read_frame (CaptureReader *reader, Record *record)
{
  Datagram *datagram = &record->datagram;
  Frame frame = record->frame;

  reader->link_type = frame.link_type;
  *datagram = (Datagram){ reader->status.frames,
    frame.nanoseconds < 0 ? -1 : frame.nanoseconds / 1000, .n_frames = 1 };
  if (frame.link_type < 0) {
    datagram->payload = frame.bytes;
    datagram->truncated = frame.bytes.size < frame.wire_size;
    record->ip_payload =
        (IpPayload){ 0, frame.bytes.data, frame.wire_size, frame.bytes.size };
    record->has_datagram = TRUE;
    return;
  }
  if (!link_type_is_known (frame.link_type)) {
    leave_over (&reader->leftovers.unreadable[CAUSE_LINK], datagram);
    return;
  }

  for (guint8 depth = 0; read_layers (reader, record, depth, &frame); depth++) {
    record->is_wrapped = TRUE;
    datagram->truncated = FALSE;
    if (depth == MAX_TUNNELS) {
      leave_over (&reader->leftovers.unreadable[CAUSE_TUNNEL], datagram);
      return;
    }
  }
  if (record->has_datagram && open_turn (datagram))
    record->is_wrapped = TRUE;
  else if (record->has_datagram && !datagram->truncated &&
      !record->fragment_serial)
    split_joined (reader, record);
}

static void
read_extra (CaptureReader *reader, Record *record)
{
  Datagram *datagram = &record->datagram;

  reader->extra = g_queue_pop_head (&reader->extras);
  *datagram = *reader->extra;
  if (datagram->flow.is_tcp)
    open_turn (datagram);
  record->frame = (Frame){ { "", 0 }, 0, datagram->time * 1000,
    link_type_is_known (reader->link_type) ? reader->link_type : LINK_RAW };
  record->is_extra = record->is_wrapped = record->has_datagram = TRUE;
  record->is_entangled = datagram->flow.is_tcp;
}

gboolean
capture_reader_next_record (
    CaptureReader *reader, Record *record, GError **error)
{
  GError *failure = NULL;

  *record = (Record){ 0 };
  g_clear_pointer (&reader->extra, g_free);
  if (reader->extras.length == 0 &&
      series_next (&reader->series, &record->frame, &failure)) {
    read_frame (reader, record);
  } else if (failure) {
    g_propagate_error (error, failure);
    return FALSE;
  } else {
    while (reader->extras.length == 0)
      if (!connections_close_one (reader->connections)) {
        reassembler_give_up (reader->reassembler);
        return FALSE;
      }
    read_extra (reader, record);
  }
  if (record->has_datagram)
    record->datagram.number = ++reader->n_datagrams;
  return TRUE;
}

gboolean
capture_reader_next (CaptureReader *reader, Datagram *datagram, GError **error)
{
  Record record;

  while (capture_reader_next_record (reader, &record, error)) {
    if (record.has_datagram) {
      *datagram = record.datagram;
      return TRUE;
    }
  }
  return FALSE;
}

const CaptureStatus *
capture_reader_get_status (CaptureReader *reader)
{
  return &reader->status;
}

GArray *
capture_reader_get_parts (CaptureReader *reader)
{
  return reader->series.parts;
}

Leftovers *
capture_reader_get_leftovers (CaptureReader *reader)
{
  return &reader->leftovers;
}

gint
capture_reader_get_link_type (CaptureReader *reader)
{
  return reader->series.link_type;
}
