/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/rewrite.h"

#include "base/bytes.h"
#include "capture/flow.h"

#include <netinet/in.h>

#define HOP_LIMIT 64

static gboolean
is_ipv4 (const IpPacket *packet)
{
  return packet->hosts.source.ip_version == 4;
}

/* The part of the headers that IP's length field counts. */
static gsize
counted_header_size (const IpPacket *packet)
{
  return packet->payload_at - packet->header_at -
      (is_ipv4 (packet) ? 0 : IPV6_HEADER_SIZE);
}

gsize
ip_packet_get_room (const IpPacket *packet)
{
  if (packet->payload_at > MAX_FRAME_SIZE - G_MAXUINT16)
    return 0;
  return G_MAXUINT16 - counted_header_size (packet);
}

static guint64
add_words (const guint8 *data, gsize size)
{
  guint64 sum = size % 2 ? (guint64) data[size - 1] << 8 : 0;

  for (gsize i = 0; i + 1 < size; i += 2)
    sum += (guint) data[i] << 8 | data[i + 1];
  return sum;
}

/* RFC 1071. */
static guint16
checksum_of (guint64 sum)
{
  while (sum > G_MAXUINT16)
    sum = (sum & G_MAXUINT16) + (sum >> 16);
  return (guint16) ~sum;
}

void
finish_udp (guint8 *udp, gsize size, const Flow *flow)
{
  flowsig_write_be (udp + 4, 2, size);
  flowsig_write_be (udp + 6, 2, 0);

  guint16 checksum = checksum_of (IPPROTO_UDP + size + add_words (udp, size) +
      add_words (flow->source.address, sizeof flow->source.address) +
      add_words (flow->destination.address, sizeof flow->destination.address));
  /* Zero would say that there is none. */
  flowsig_write_be (udp + 6, 2, checksum ? checksum : G_MAXUINT16);
}

gboolean
rewrite_frame (Frame *frame, const IpPacket *packet, FlowsigSlice payload,
    gboolean whole, GByteArray *scratch)
{
  if (payload.size > ip_packet_get_room (packet))
    return FALSE;

  g_byte_array_set_size (scratch, 0);
  g_byte_array_append (scratch, frame->bytes.data, (guint) packet->payload_at);
  g_byte_array_append (scratch, payload.data, (guint) payload.size);

  guint8 *header = scratch->data + packet->header_at;
  gsize header_size = counted_header_size (packet);
  if (whole && ip_packet_is_fragment (packet))
    flowsig_write_be (scratch->data + packet->fragment_field_at, 2, 0);
  flowsig_write_be (
      header + (is_ipv4 (packet) ? 2 : 4), 2, header_size + payload.size);
  if (is_ipv4 (packet)) {
    flowsig_write_be (header + 10, 2, 0);
    flowsig_write_be (
        header + 10, 2, checksum_of (add_words (header, header_size)));
  }

  frame->bytes = (FlowsigSlice){ scratch->data, scratch->len };
  frame->wire_size = scratch->len;
  return TRUE;
}

void
envelope_copy_from (Envelope *envelope, const Record *record)
{
  const guint8 *start = record->ip_payload.data;

  envelope->flow = record->datagram.flow;
  envelope->ip = record->ip;
  envelope->link_type = record->frame.link_type;
  if (!flow_has_addresses (&envelope->flow))
    return;
  if (!envelope->headers)
    envelope->headers = g_byte_array_new ();
  g_byte_array_set_size (envelope->headers, 0);
  g_byte_array_append (envelope->headers, record->frame.bytes.data,
      (guint) record->ip.payload_at);
  g_byte_array_append (envelope->headers, start,
      (guint) ((const guint8 *) record->datagram.payload.data - start));
}

void
envelope_clear (Envelope *envelope)
{
  g_clear_pointer (&envelope->headers, g_byte_array_unref);
}

gboolean
envelope_wrap (const Envelope *envelope, FlowsigSlice packet, Frame *frame,
    GByteArray *scratch)
{
  frame->link_type = envelope->link_type;
  if (!flow_has_addresses (&envelope->flow)) {
    frame->bytes = packet;
    frame->wire_size = packet.size;
    return TRUE;
  }

  const GByteArray *headers = envelope->headers;
  gsize at = envelope->ip.payload_at;
  g_autoptr (GByteArray) payload = g_byte_array_new ();
  g_byte_array_append (
      payload, headers->data + at, (guint) (headers->len - at));
  g_byte_array_append (payload, packet.data, (guint) packet.size);
  finish_udp (payload->data + headers->len - at - UDP_HEADER_SIZE,
      UDP_HEADER_SIZE + packet.size, &envelope->flow);
  frame->bytes = (FlowsigSlice){ headers->data, at };
  return rewrite_frame (frame, &envelope->ip,
      (FlowsigSlice){ payload->data, payload->len }, TRUE, scratch);
}

gboolean
record_unwrap (const Record *record, Record *plain, GByteArray *scratch)
{
  const Flow *flow = &record->datagram.flow;
  gboolean is_v4 = flow->source.ip_version == 4;
  gsize address_size = is_v4 ? 4 : sizeof flow->source.address;
  gsize size = is_v4 ? IPV4_HEADER_SIZE : IPV6_HEADER_SIZE;
  g_auto (Envelope) envelope = { *flow, .link_type = record->frame.link_type,
    .headers = g_byte_array_new () };

  link_write_header (
      record->frame.link_type, flow->source.ip_version, envelope.headers);
  guint8 *ip =
      flowsig_byte_array_grow (envelope.headers, size + UDP_HEADER_SIZE);
  memset (ip, 0, size + UDP_HEADER_SIZE);
  ip[0] = is_v4 ? 0x45 : 0x60;
  ip[is_v4 ? 8 : 7] = HOP_LIMIT;
  ip[is_v4 ? 9 : 6] = IPPROTO_UDP;
  memcpy (ip + size - 2 * address_size, flow->source.address, address_size);
  memcpy (ip + size - address_size, flow->destination.address, address_size);
  flowsig_write_be (ip + size, 2, flow->source.port);
  flowsig_write_be (ip + size + 2, 2, flow->destination.port);

  *plain = (Record){ { { envelope.headers->data, envelope.headers->len },
                         envelope.headers->len, record->frame.nanoseconds,
                         record->frame.link_type },
    .has_datagram = TRUE, .datagram = record->datagram };
  find_ip (&plain->frame, &envelope.ip);
  if (!envelope_wrap (
          &envelope, record->datagram.payload, &plain->frame, scratch))
    return FALSE;
  find_ip (&plain->frame, &plain->ip);
  plain->ip_payload = plain->ip.payload;
  plain->datagram.payload.data = plain->ip_payload.data + UDP_HEADER_SIZE;
  return TRUE;
}
