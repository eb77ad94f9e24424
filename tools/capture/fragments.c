/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/fragments.h"

#include "capture/flow.h"
#include "capture/tunnels.h"

#include <netinet/in.h>
#include <string.h>

#define UNIT 8
#define MAX_SIZE G_MAXUINT16
#define MAX_HELD_BYTES (16 * 1024 * 1024)
#define TIMEOUT (30 * G_TIME_SPAN_SECOND)
#define UNKNOWN G_MAXSIZE

typedef enum
{
  STATE_WAITING,
  /* Kept, so that a late copy of a fragment cannot spoil the id's next use. */
  STATE_COMPLETE,
  /* Receivers would disagree on what it says (RFC 5722). */
  STATE_CONTRADICTED,
} State;

typedef struct
{
  /* The id stands in for the ports, and IPv4's protocol for the channel. */
  Flow key;
  GList link;
  guint64 serial;
  gint64 started;
  State state;
  guint8 protocol;
  /* Those since it was last complete. */
  Stretches frames;

  guint8 *data;
  gsize capacity;
  /* The end of the furthest fragment, and that of the last. */
  gsize reach;
  gsize size;
  /* The first byte that the snap length took. */
  gsize captured;
  gsize n_units;
  guint8 has_unit[(MAX_SIZE + 1) / UNIT / 8];
} Assembly;

struct _Reassembler
{
  GHashTable *by_key;
  GQueue by_age;
  gsize held_bytes;
  guint64 last_serial;
  guint64 *unfinished;
  Leftovers *leftovers;
};

Reassembler *
reassembler_new (guint64 *unfinished, Leftovers *leftovers)
{
  Reassembler *self = g_new0 (Reassembler, 1);

  self->by_key = g_hash_table_new (flow_hash, flow_equal);
  self->unfinished = unfinished;
  self->leftovers = leftovers;
  return self;
}

static gboolean
has_unit (const Assembly *assembly, gsize offset)
{
  return assembly->has_unit[offset / UNIT / 8] >> (offset / UNIT % 8) & 1;
}

/* FALSE unless its first fragment shows UDP that is no tunnel. */
static gboolean
read_start (const Assembly *assembly, Datagram *datagram)
{
  gsize size = MIN (assembly->captured, assembly->reach);
  IpPayload start = { assembly->protocol, assembly->data, size, size };

  return start.protocol == IPPROTO_UDP && size > UNIT &&
      has_unit (assembly, UNIT) && find_udp (start, datagram) == LAYER_FOUND &&
      !is_tunnel_port (datagram->flow.destination.port);
}

static void
account_for (Reassembler *self, const Assembly *assembly)
{
  Leftovers *leftovers = self->leftovers;
  gboolean has_start = has_unit (assembly, 0);
  Datagram datagram = { .flow = assembly->key };
  Flow *flow = &datagram.flow;

  flow->source.port = flow->destination.port = flow->channel = 0;
  if (assembly->state == STATE_CONTRADICTED ||
      (assembly->state == STATE_WAITING && has_start &&
          !read_start (assembly, &datagram)))
    stretches_add (&leftovers->unreadable[CAUSE_FRAGMENTS], assembly->frames);
  else if (assembly->state == STATE_WAITING &&
      (!has_start || has_rtp_version (datagram.payload)))
    leftovers_doubt (leftovers, CAUSE_FRAGMENTS, flow, assembly->frames);
  else
    stretches_add (&leftovers->other, assembly->frames);
}

static void
forget (Reassembler *self, Assembly *assembly)
{
  account_for (self, assembly);
  *self->unfinished += assembly->state != STATE_COMPLETE;
  self->held_bytes -= assembly->capacity;
  g_hash_table_remove (self->by_key, &assembly->key);
  g_queue_unlink (&self->by_age, &assembly->link);
  g_free (assembly->data);
  g_free (assembly);
}

void
reassembler_give_up (Reassembler *self)
{
  while (self->by_age.head)
    forget (self, self->by_age.head->data);
}

void
reassembler_free (Reassembler *self)
{
  reassembler_give_up (self);
  g_hash_table_unref (self->by_key);
  g_free (self);
}

static gboolean
agrees (const Assembly *assembly, const IpPacket *fragment)
{
  gsize start = fragment->fragment_offset;
  gsize end = start + fragment->payload.size;
  gsize comparable = MIN (start + fragment->payload.captured,
      MIN (assembly->captured, assembly->reach));

  if (fragment->more_fragments ? end >= assembly->size
                               : end < assembly->reach ||
              (assembly->size != UNKNOWN && end != assembly->size))
    return FALSE;
  for (gsize at = start; at < comparable; at += UNIT) {
    if ((assembly->state == STATE_COMPLETE || has_unit (assembly, at)) &&
        memcmp (assembly->data + at, fragment->payload.data + (at - start),
            MIN (UNIT, comparable - at)) != 0)
      return FALSE;
  }
  return TRUE;
}

static Assembly *
find_assembly (Reassembler *self, const IpPacket *fragment, gint64 time)
{
  Flow key = fragment->hosts;

  key.source.port = (guint16) (fragment->fragment_id >> 16);
  key.destination.port = (guint16) fragment->fragment_id;
  key.channel = key.source.ip_version == 4 ? fragment->payload.protocol : 0;
  while (self->held_bytes > MAX_HELD_BYTES)
    forget (self, self->by_age.head->data);

  Assembly *assembly = g_hash_table_lookup (self->by_key, &key);
  if (assembly && ABS (time - assembly->started) <= TIMEOUT &&
      (assembly->state != STATE_COMPLETE || agrees (assembly, fragment)))
    return assembly;
  if (assembly)
    forget (self, assembly);

  Assembly *oldest = g_queue_peek_head (&self->by_age);
  if (oldest &&
      self->last_serial - oldest->serial == MAX_FRAGMENTED_DATAGRAMS - 1)
    forget (self, oldest);

  assembly = g_new0 (Assembly, 1);
  assembly->key = key;
  assembly->link.data = assembly;
  assembly->serial = ++self->last_serial;
  assembly->started = time;
  assembly->size = assembly->captured = UNKNOWN;
  g_hash_table_insert (self->by_key, &assembly->key, assembly);
  g_queue_push_tail_link (&self->by_age, &assembly->link);
  return assembly;
}

static void
store (Reassembler *self, Assembly *assembly, const IpPacket *fragment)
{
  const IpPayload *payload = &fragment->payload;
  gsize start = fragment->fragment_offset;
  gsize end = start + payload->size;

  if (end > assembly->capacity) {
    gsize capacity = CLAMP (2 * assembly->capacity, end, MAX_SIZE);

    self->held_bytes += capacity - assembly->capacity;
    assembly->capacity = capacity;
    assembly->data = g_realloc (assembly->data, capacity);
  }
  memcpy (assembly->data + start, payload->data, payload->captured);
  assembly->reach = MAX (assembly->reach, end);
  if (start == 0)
    assembly->protocol = payload->protocol;
  if (!fragment->more_fragments)
    assembly->size = end;
  if (payload->captured < payload->size)
    assembly->captured = MIN (assembly->captured, start + payload->captured);

  for (gsize at = start; at < end; at += UNIT) {
    assembly->n_units += !has_unit (assembly, at);
    assembly->has_unit[at / UNIT / 8] |= 1U << (at / UNIT % 8);
  }
}

static gboolean
is_well_formed (const IpPacket *fragment)
{
  gsize size = fragment->payload.size;

  return size > 0 && fragment->fragment_offset + size <= MAX_SIZE &&
      (!fragment->more_fragments || size % UNIT == 0);
}

gboolean
reassembler_add (Reassembler *self, const IpPacket *fragment,
    Datagram *datagram, guint64 *serial, IpPayload *whole)
{
  Assembly *assembly = find_assembly (self, fragment, datagram->time);

  stretches_add (
      &assembly->frames, (Stretches){ 1, datagram->n_frames, datagram->frame });
  *serial = assembly->serial;
  if (assembly->state == STATE_WAITING &&
      !(is_well_formed (fragment) && agrees (assembly, fragment)))
    assembly->state = STATE_CONTRADICTED;
  if (assembly->state == STATE_CONTRADICTED || !is_well_formed (fragment))
    return FALSE;

  store (self, assembly, fragment);
  if (assembly->size == UNKNOWN || assembly->n_units * UNIT < assembly->size)
    return FALSE;

  /* A copy of every fragment is a copy of the datagram. */
  assembly->state = STATE_COMPLETE;
  datagram->n_frames = assembly->frames.frames;
  assembly->frames = (Stretches){ 0 };
  assembly->n_units = 0;
  memset (assembly->has_unit, 0, sizeof assembly->has_unit);
  *whole = (IpPayload){ assembly->protocol, assembly->data, assembly->size,
    MIN (assembly->captured, assembly->size) };
  return TRUE;
}
