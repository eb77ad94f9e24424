/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/tcp.h"

#include "capture/deframer.h"
#include "capture/flow.h"

#define MIB ((gsize) 1024 * 1024)
#define MAX_CONNECTIONS 16384
#define MAX_MEMORY (24 * MIB)
/* For segments that wait for an earlier one. */
#define MAX_EARLY_MEMORY (4 * MIB)
#define EARLY_BOOKKEEPING 256
/* Bytes are kept to compare with what is sent again. */
#define MAX_HISTORY MIB
#define ALL_HISTORY (8 * MIB)
/* So that no position is below 0. */
#define FIRST_POSITION G_MAXUINT32

typedef struct
{
  guint64 position;
  Datagram segment;
} Early;

/* One direction of it. */
typedef struct
{
  Deframer deframer;
  GList link;
  guint32 first_seq;
  gboolean has_syn;
  /* Of Early, in order. */
  GSequence *early;
  gsize early_memory;
  /* What it adds to the totals. */
  gsize memory;
  gboolean has_history;
} Connection;

struct _Connections
{
  Leftovers *leftovers;
  GQueue *packets;
  GHashTable *by_flow;
  /* Least lately heard first. */
  GQueue by_age;
  gsize memory;
  guint n_with_history;
};

static void
connection_free (gpointer data)
{
  Connection *connection = data;

  deframer_clear (&connection->deframer);
  g_sequence_free (connection->early);
  g_free (connection);
}

Connections *
connections_new (Leftovers *leftovers, GQueue *packets)
{
  return g_memdup2 (&(Connections){ leftovers, packets,
                        g_hash_table_new_full (
                            flow_hash, flow_equal, connection_free, NULL) },
      sizeof (Connections));
}

void
connections_free (Connections *self)
{
  g_hash_table_unref (self->by_flow);
  g_free (self);
}

/* Receivers differ on which of two versions of a byte they take. A keep-alive
 * repeats one byte, with any value. */
static gboolean
agrees (const Deframer *deframer, guint64 position, FlowsigSlice payload)
{
  gsize behind = deframer->end - position;
  gsize kept = deframer->bytes ? deframer->bytes->len : 0;

  if (behind == 0 || (behind == 1 && payload.size == 1))
    return TRUE;
  if (behind > kept)
    return !deframer->has_packets;
  return memcmp (deframer->bytes->data + kept - behind, payload.data,
             MIN (behind, payload.size)) == 0;
}

/* The segment starts no later than the bytes so far end. */
static void
deliver (
    Connections *self, Deframer *deframer, guint64 position, Datagram segment)
{
  gsize behind = deframer->end - position;

  if (!agrees (deframer, position, segment.payload)) {
    stretches_add (
        &self->leftovers->unreadable[CAUSE_TCP], frames_of (&segment));
    segment.n_frames = 0;
  }
  if (behind >= segment.payload.size) {
    stretches_add (&self->leftovers->other, frames_of (&segment));
    return;
  }
  segment.payload.data = (const guint8 *) segment.payload.data + behind;
  segment.payload.size -= behind;
  deframer_add (deframer, &segment,
      MIN (MAX_HISTORY, ALL_HISTORY / MAX (self->n_with_history, 1)));
}

/* It gives up on what is missing while more than `room` waits. */
static void
deliver_early (Connections *self, Connection *connection, gsize room)
{
  Deframer *deframer = &connection->deframer;

  while (connection->early_memory > 0) {
    GSequenceIter *first = g_sequence_get_begin_iter (connection->early);
    const Early *early = g_sequence_get (first);

    if (early->position > deframer->end && connection->early_memory <= room)
      break;
    if (early->position > deframer->end)
      deframer_break (deframer, early->position, FALSE);
    deliver (self, deframer, early->position, early->segment);
    connection->early_memory -= early->segment.payload.size + EARLY_BOOKKEEPING;
    g_sequence_remove (first);
  }
}

static gint
compare_early (gconstpointer a, gconstpointer b, gpointer unused)
{
  const Early *one = a, *other = b;

  return (one->position > other->position) - (one->position < other->position);
}

static void
keep_early (Connection *connection, guint64 position, const Datagram *segment)
{
  FlowsigSlice payload = segment->payload;
  Early *early = g_malloc (sizeof *early + payload.size);

  *early = (Early){ position, *segment };
  early->segment.payload.data = memcpy (early + 1, payload.data, payload.size);
  g_sequence_insert_sorted (connection->early, early, compare_early, NULL);
  connection->early_memory += payload.size + EARLY_BOOKKEEPING;
}

static void
restart (
    Connections *self, Connection *connection, guint32 seq, gboolean is_end)
{
  deliver_early (self, connection, 0);
  deframer_break (&connection->deframer, FIRST_POSITION, is_end);
  connection->first_seq = seq;
}

static void
close_oldest (Connections *self, gboolean is_end)
{
  Connection *connection = g_queue_pop_head_link (&self->by_age)->data;

  restart (self, connection, 0, is_end);
  self->memory -= connection->memory;
  self->n_with_history -= connection->has_history;
  g_hash_table_remove (self->by_flow, connection);
}

gboolean
connections_close_one (Connections *self)
{
  if (self->by_age.length == 0)
    return FALSE;
  close_oldest (self, TRUE);
  return TRUE;
}

static Connection *
find_connection (Connections *self, const Flow *flow, guint32 seq)
{
  Connection *connection = g_hash_table_lookup (self->by_flow, flow);

  if (connection) {
    g_queue_unlink (&self->by_age, &connection->link);
  } else {
    connection = g_new (Connection, 1);
    *connection = (Connection){ { *flow, self->leftovers, self->packets },
      { connection }, .early = g_sequence_new (g_free) };
    restart (self, connection, seq, FALSE);
    g_hash_table_add (self->by_flow, connection);
  }
  g_queue_push_tail_link (&self->by_age, &connection->link);
  return connection;
}

static guint64
locate (const Connection *connection, guint32 seq)
{
  guint64 end = connection->deframer.end;

  return end +
      (guint64) (gint32) (seq - connection->first_seq -
          (guint32) (end - FIRST_POSITION));
}

void
connections_add (
    Connections *self, const Datagram *segment, guint32 seq, gboolean is_syn)
{
  if (segment->truncated)
    leftovers_doubt (self->leftovers, CAUSE_TCP, &segment->flow,
        (Stretches){ 1, 0, segment->frame });
  if (segment->payload.size == 0)
    stretches_add (&self->leftovers->other, frames_of (segment));
  if (segment->payload.size == 0 && !is_syn)
    return;

  Connection *connection = find_connection (self, &segment->flow, seq);
  Deframer *deframer = &connection->deframer;
  /* Bytes from before the first that were seen must be searched too. */
  if (is_syn ? !connection->has_syn || seq != connection->first_seq
             : locate (connection, seq) + 1 < FIRST_POSITION &&
              !deframer->has_packets) {
    restart (self, connection, seq, FALSE);
    deframer->is_opening = connection->has_syn = is_syn;
  }

  guint64 position = locate (connection, seq);
  if (segment->payload.size > 0 && position > deframer->end)
    keep_early (connection, position, segment);
  else if (segment->payload.size > 0)
    deliver (self, deframer, position, *segment);
  deliver_early (self, connection, MAX_EARLY_MEMORY);

  gsize memory = deframer_get_memory (deframer) + connection->early_memory;
  self->memory += memory - connection->memory;
  self->n_with_history += deframer->has_packets - connection->has_history;
  connection->memory = memory;
  connection->has_history = deframer->has_packets;
  while (self->memory > MAX_MEMORY || self->by_age.length > MAX_CONNECTIONS)
    close_oldest (self, FALSE);
}
