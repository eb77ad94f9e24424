/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A packet's life: from its pool, through queues, and back. */
#include "format/format.h"

#define MAX_SPARE_PACKETS (2 * FLOWSIG_MAX_BLOCK_SIZE)
/* Arrays never shrink. */
#define MAX_SPARE_ROOM 4096

/* Its owner has a reference, and so has each packet, spare or not. */
struct _FlowsigPool
{
  /* Spare packets that the owner has taken, all at once to spare the lock. */
  GList *taken;

  /* Guards the rest: a packet may be released on any thread. */
  GMutex lock;
  GList *spare;
  guint n_spare;
  gboolean has_owner;
};

FlowsigPool *
flowsig_pool_new (void)
{
  FlowsigPool *pool = g_atomic_rc_box_new0 (FlowsigPool);

  g_mutex_init (&pool->lock);
  pool->has_owner = TRUE;
  return pool;
}

static void
pool_clear (gpointer data)
{
  FlowsigPool *pool = data;

  g_mutex_clear (&pool->lock);
}

static FlowsigPacket *
packet_new (FlowsigPool *pool)
{
  FlowsigPacket *packet = g_new0 (FlowsigPacket, 1);

  packet->pool = g_atomic_rc_box_acquire (pool);
  packet->link.data = packet;
  packet->head = g_byte_array_new ();
  packet->tail = g_byte_array_new ();
  packet->storage = g_byte_array_new ();
  packet->scratch = g_byte_array_new ();
  return packet;
}

static void
packet_free (FlowsigPacket *packet)
{
  g_atomic_rc_box_release_full (packet->pool, pool_clear);
  g_free (packet->many_slices);
  g_byte_array_unref (packet->head);
  g_byte_array_unref (packet->tail);
  g_byte_array_unref (packet->storage);
  g_byte_array_unref (packet->scratch);
  g_free (packet);
}

static inline FlowsigPacket *
take_spare (FlowsigPool *pool)
{
  if (!pool->taken) {
    g_mutex_lock (&pool->lock);
    pool->taken = g_steal_pointer (&pool->spare);
    pool->n_spare = 0;
    g_mutex_unlock (&pool->lock);
  }

  GList *link = pool->taken;
  if (!link)
    return NULL;
  pool->taken = g_steal_pointer (&link->next);
  return link->data;
}

static gboolean
keep_spare (FlowsigPool *pool, FlowsigPacket *packet)
{
  /* Once the packet is spare, the owner may free it and drop the pool, but only
   * after taking the lock. */
  g_mutex_lock (&pool->lock);
  gboolean keeps = pool->has_owner && pool->n_spare < MAX_SPARE_PACKETS;
  if (keeps) {
    packet->link.next = pool->spare;
    pool->spare = &packet->link;
    pool->n_spare++;
  }
  g_mutex_unlock (&pool->lock);
  return keeps;
}

void
flowsig_pool_unref (FlowsigPool *pool)
{
  FlowsigPacket *packet;

  g_mutex_lock (&pool->lock);
  pool->has_owner = FALSE;
  g_mutex_unlock (&pool->lock);
  while ((packet = take_spare (pool)))
    packet_free (packet);
  g_atomic_rc_box_release_full (pool, pool_clear);
}

static FlowsigSlice *
make_room_for_slices (FlowsigPacket *packet, guint n_slices)
{
  if (n_slices <= G_N_ELEMENTS (packet->few_slices))
    return packet->few_slices;
  if (n_slices > packet->many_slices_room) {
    packet->many_slices = g_renew (FlowsigSlice, packet->many_slices, n_slices);
    packet->many_slices_room = n_slices;
  }
  return packet->many_slices;
}

FlowsigPacket *
flowsig_pool_acquire (FlowsigPool *pool, const FlowsigSlice *slices,
    guint n_slices, gpointer user_data, GDestroyNotify release)
{
  FlowsigPacket *packet = take_spare (pool);

  if (!packet)
    packet = packet_new (pool);

  packet->ref_count = 1;
  packet->user_data = user_data;
  packet->release = release;
  packet->format = NULL;
  packet->ssrc = -1;
  packet->has_proof = packet->is_linked = FALSE;
  packet->proof.bytes = packet->proof.pieces = (FlowsigSlice){ 0 };
  packet->proof.header_size = packet->proof.extension_id = 0;
  packet->carriage = FLOWSIG_CARRIAGE_DETACHED;
  packet->refusal = FLOWSIG_NO_REFUSAL;
  packet->chain_id = 0;
  flowsig_byte_array_shrink (packet->head, 0);
  flowsig_byte_array_shrink (packet->tail, 0);
  flowsig_byte_array_shrink (packet->storage, 0);

  FlowsigSlice *own = make_room_for_slices (packet, n_slices);
  gsize size = 0;
  for (guint i = 0; i < n_slices; i++) {
    own[i] = slices[i];
    size += slices[i].size;
  }
  packet->pushed_size = size;
  packet->body = (FlowsigRange){ own, 0, size };
  return packet;
}

FlowsigPacket *
flowsig_pool_acquire_bytes (FlowsigPool *pool, GBytes *data)
{
  FlowsigSlice slice = flowsig_slice_of (data);

  return flowsig_pool_acquire (
      pool, &slice, 1, g_bytes_ref (data), (GDestroyNotify) g_bytes_unref);
}

void
flowsig_packet_queue_move (GQueue *to, GQueue *from)
{
  if (!from->head)
    return;
  from->head->prev = to->tail;
  *(to->tail ? &to->tail->next : &to->head) = from->head;
  to->tail = from->tail;
  to->length += from->length;
  g_queue_init (from);
}

void
flowsig_packet_queue_clear (GQueue *queue)
{
  FlowsigPacket *packet;

  while ((packet = flowsig_packet_queue_pop (queue)))
    flowsig_packet_unref (packet);
}

/* At least what any of its arrays has held for a verifier. */
static gsize
room_used (const FlowsigPacket *packet)
{
  return MAX (packet->pushed_size - packet->body.size, packet->storage->len);
}

/**
 * flowsig_packet_ref:
 * @packet: a packet
 *
 * Adds a reference.
 *
 * Returns: (transfer full): @packet
 */
FlowsigPacket *
flowsig_packet_ref (FlowsigPacket *packet)
{
  g_atomic_int_inc (&packet->ref_count);
  return packet;
}

/**
 * flowsig_packet_unref:
 * @packet: (transfer full): a packet
 *
 * Drops a reference. The last reference releases the bytes that were pushed. A
 * packet may outlive its signer or verifier, and may be released on any thread.
 */
void
flowsig_packet_unref (FlowsigPacket *packet)
{
  /* No other thread can touch the count of a packet with one reference. */
  if (g_atomic_int_get (&packet->ref_count) > 1 &&
      !g_atomic_int_dec_and_test (&packet->ref_count))
    return;

  if (packet->release)
    packet->release (packet->user_data);
  if (packet->frame)
    packet->format->release (packet);
  if (packet->grant.signer)
    flowsig_key_unref (packet->grant.signer);
  if (packet->grant.block)
    flowsig_block_unref (packet->grant.block);
  memset ((gpointer) &packet->grant, 0, sizeof packet->grant);
  g_clear_pointer (&packet->detached_proof, g_bytes_unref);
  g_clear_pointer (&packet->record, g_bytes_unref);
  flowsig_problem_clear (&packet->problem);

  packet->old_room = MAX (packet->old_room, room_used (packet));
  if (packet->old_room > MAX_SPARE_ROOM || !keep_spare (packet->pool, packet))
    packet_free (packet);
}
