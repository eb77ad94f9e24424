/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "core/block.h"
#include "format/problem.h"

#include <flowsig/packet.h>

/* Why a packet does not pass. No value means that it does: only
 * flowsig_accept() can say so. */
typedef enum
{
  FLOWSIG_NO_REFUSAL,
  FLOWSIG_REFUSAL_UNSIGNED,
  FLOWSIG_REFUSAL_MALFORMED,
  FLOWSIG_REFUSAL_WRONG_CHAINING,
  FLOWSIG_REFUSAL_UNKNOWN_KEY,
  FLOWSIG_REFUSAL_WRONG_SIGNER,
  FLOWSIG_REFUSAL_STALE,
  FLOWSIG_REFUSAL_REPLAYED,
  /* Too far behind to tell whether it is a copy. */
  FLOWSIG_REFUSAL_LATE,
  FLOWSIG_REFUSAL_THROTTLED,
  FLOWSIG_REFUSAL_BAD_SIGNATURE,
  FLOWSIG_REFUSAL_UNPROVED,
  FLOWSIG_REFUSAL_CARRIER,
} FlowsigRefusal;

/* All zeros, which is unsigned, until verify/accept.c fills it in. */
typedef struct
{
  FlowsigVerdict verdict;
  FlowsigKey *signer;
  /* Only in a provisional packet. */
  FlowsigBlock *block;
} FlowsigGrant;

typedef struct _FlowsigFormat FlowsigFormat;
typedef struct _FlowsigFrame FlowsigFrame;

/* Recycles packets, so that a steady flow allocates nothing for them. */
typedef struct _FlowsigPool FlowsigPool;

struct _FlowsigPacket
{
  gint ref_count;
  FlowsigPool *pool;
  /* Its place in a queue of its signer, verifier or pool. */
  GList link;

  /* What was pushed is in one of these two. */
  FlowsigSlice few_slices[2];
  FlowsigSlice *many_slices;
  guint many_slices_room;
  gsize pushed_size;
  gpointer user_data;
  GDestroyNotify release;

  /* The message is `head || body || tail`. The body is still the caller's
   * memory, so changing a header never copies a payload. */
  GByteArray *head;
  FlowsigRange body;
  GByteArray *tail;
  /* NULL if it is of none. */
  const FlowsigFormat *format;
  gint64 ssrc;
  /* NULL unless it is a frame. Its format releases it. */
  FlowsigFrame *frame;

  /* Whether all of `proof` could be read. Its bytes are in one of the next two.
   */
  gboolean has_proof;
  FlowsigProof proof;
  GByteArray *storage;
  GBytes *detached_proof;
  FlowsigCarriage carriage;
  /* For its format's own use. */
  GByteArray *scratch;
  /* The most that any one of these arrays held before it was recycled. */
  gsize old_room;

  FlowsigRefusal refusal;
  const FlowsigGrant grant;

  gboolean is_linked;
  gint64 held_since;
  /* Of its block, in an authentic linked packet from a verifier; or NULL. */
  GBytes *record;
  FlowsigProblem problem;
  /* The certificate chain that it starts, or else one that it completes, or 0.
   */
  guint64 chain_id;
};

FlowsigPool *flowsig_pool_new (void);
/* Once, by its owner. Packets may outlive that. */
void flowsig_pool_unref (FlowsigPool *pool);

/* A packet whose body is all of the slices. */
FlowsigPacket *flowsig_pool_acquire (FlowsigPool *pool,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release);
FlowsigPacket *flowsig_pool_acquire_bytes (FlowsigPool *pool, GBytes *data);

/* g_queue_push_tail_link() and g_queue_pop_head_link(), without the calls. */
static inline void
flowsig_packet_queue_push (GQueue *queue, FlowsigPacket *packet)
{
  packet->link.prev = queue->tail;
  *(queue->tail ? &queue->tail->next : &queue->head) = &packet->link;
  queue->tail = &packet->link;
  queue->length++;
}

static inline FlowsigPacket *
flowsig_packet_queue_pop (GQueue *queue)
{
  GList *link = queue->head;

  if (!link)
    return NULL;
  queue->head = g_steal_pointer (&link->next);
  *(queue->head ? &queue->head->prev : &queue->tail) = NULL;
  queue->length--;
  return link->data;
}

/* Empties `from` onto the end of `to`. */
void flowsig_packet_queue_move (GQueue *to, GQueue *from);
void flowsig_packet_queue_clear (GQueue *queue);
