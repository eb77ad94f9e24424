/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/bytes.h"
#include "core/hash.h"
#include "verify/check.h"
#include "core/proof.h"
#include "format/rtp.h"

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

  FlowsigMessage message;
  FlowsigTraffic traffic;
  gint64 ssrc;
  /* Borrowed, and valid only while the packet is being signed or judged. */
  FlowsigSlice pieces;
  GBytes *own_pieces;
  FlowsigForm form;
  guint extension_id;
  GBytes *detached_proof;
  /* Only in a linked mode, where it is kept while the packet waits. */
  GByteArray *proof;
  gint64 held_since;

  FlowsigVerdict verdict;
  /* Means something only in a replayed packet. */
  gboolean is_late;
  FlowsigKey *signer;
  /* Only in a provisional packet. */
  FlowsigCheck *check;
  gint64 time_ms;
  guint32 key_hint;
  /* Its place, as a verifier read it from the proof. */
  guint32 instance;
  guint32 counter;
  guint index;
  guint count;
  guint hash_size;
  const gchar *certificate_problem;
  /* The chain whose first piece it has, or else one that it completed, or 0. */
  guint64 chain_id;
  gboolean starts_chain;
};

FlowsigPool *flowsig_pool_new (void);
/* Once, by its owner. Packets may outlive that. */
void flowsig_pool_unref (FlowsigPool *pool);

/* A packet whose body is all of the slices. */
FlowsigPacket *flowsig_pool_acquire (FlowsigPool *pool,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release);
FlowsigPacket *flowsig_pool_acquire_bytes (FlowsigPool *pool, GBytes *data);

/* Finds out what the packet is, and splits off an RTP header. */
void flowsig_packet_classify (FlowsigPacket *packet);

/* The packet's leaf as message `index` of a block; `scratch` is overwritten. */
void flowsig_packet_hash (const FlowsigPacket *packet,
    const FlowsigHeader *header, const FlowsigSalt *salt, guint index,
    GByteArray *scratch, FlowsigDigest *leaf);

/* The same for every packet of a block, in less time. */
void flowsig_packet_hash_block (const GQueue *packets,
    const FlowsigHeader *header, const FlowsigSalt *salt,
    GByteArray *const scratch[2], FlowsigDigest *leaves);

/* The same in a linked mode, with the first `covered` bytes of its proof. */
void flowsig_packet_hash_linked (const FlowsigPacket *packet,
    const FlowsigHeader *header, const FlowsigSalt *salt, gsize covered,
    GByteArray *scratch, FlowsigDigest *hash);

/* Completes a signer's packet. `key` is NULL for a carrier. */
void flowsig_packet_attach_proof (FlowsigPacket *packet,
    const GByteArray *proof, FlowsigKey *key, gint64 time_ms);

/* The same in two steps, between which the proof is written in place. */
guint8 *flowsig_packet_open_proof (FlowsigPacket *packet, gsize size);
void flowsig_packet_close_proof (FlowsigPacket *packet, guint8 *proof,
    gsize size, FlowsigKey *key, gint64 time_ms);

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
