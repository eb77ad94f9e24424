/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "verify/queue.h"

#include "verify/crew.h"

#include <stdlib.h>

#define BATCH_LENGTH 64
#define BATCH_SIZE ((gsize) 256 * 1024)
/* Room for enough of them to hash together. */
#define FRAME_BATCH_SIZE (4 * BATCH_SIZE)
#define MAX_CLAIMED_BLOCKS 16384

/* From when it is closed until its first turn, it is the crew's alone. */
typedef struct
{
  FlowsigJob job;
  /* NULL until it is closed. */
  GRefString *context;
  gsize size;
  guint length;
  guint next;
  FlowsigWaiting waiting[BATCH_LENGTH];
} Batch;

struct _FlowsigQueue
{
  const FlowsigTrust *trust;
  GQueue batches;
  gsize size;
  /* In the first batch, or NULL. */
  FlowsigWaiting *turn;
  /* Only in a recording. Blocks with one name only cost a check in its turn. */
  FlowsigCrew *crew;
  GHashTable *claimed;
};

static gboolean
has_tree (const FlowsigPacket *packet)
{
  return packet && !packet->refusal &&
      !flowsig_mode_is_linked (packet->proof.header.mode);
}

static FlowsigLeaf
leaf_of (const FlowsigWaiting *waiting)
{
  FlowsigLeaf leaf =
      flowsig_packet_get_leaf (waiting->packet, &waiting->packet->proof.header);

  leaf.early = &waiting->hash;
  return leaf;
}

/* A leaf that is to be hashed early. */
typedef struct
{
  FlowsigWaiting *waiting;
  const FlowsigSalt *salt;
} Task;

/* For `first` and those that follow it. Returns how many they are. */
static guint
list_tasks (const Batch *batch, FlowsigWaiting *first, const FlowsigKey *key,
    const gchar *context, FlowsigSalt *salt, Task *tasks)
{
  FlowsigBlockHeader header;
  guint count = 0;

  flowsig_proof_get_block_header (&first->packet->proof, &header);
  flowsig_salt_init (salt, (FlowsigSlice){ header.data, header.size },
      key->fingerprint, context);
  do
    tasks[count] = (Task){ &first[count], salt };
  while (
      first + ++count < batch->waiting + batch->length && first[count].follows);
  return count;
}

static void
hash_together (const Task *tasks, guint n_tasks)
{
  const FlowsigSalt *salts[FLOWSIG_SHA_BATCH];
  FlowsigLeaf leaves[FLOWSIG_SHA_BATCH];
  FlowsigDigest digests[FLOWSIG_SHA_BATCH];

  for (guint count; n_tasks > 0; tasks += count, n_tasks -= count) {
    count = MIN (n_tasks, FLOWSIG_SHA_BATCH);
    for (guint i = 0; i < count; i++) {
      salts[i] = tasks[i].salt;
      leaves[i] = leaf_of (tasks[i].waiting);
    }
    flowsig_hash_leaves (salts, leaves, count, digests);
    for (guint i = 0; i < count; i++)
      tasks[i].waiting->hash =
          (FlowsigEarlyHash){ TRUE, salts[i]->prefix, digests[i] };
  }
}

static gint
longest_first (gconstpointer a, gconstpointer b)
{
  gsize size_a = ((const Task *) a)->waiting->packet->pushed_size;
  gsize size_b = ((const Task *) b)->waiting->packet->pushed_size;

  return (size_a < size_b) - (size_a > size_b);
}

/* On any thread. */
static void
work_ahead (FlowsigJob *job)
{
  Batch *batch = (Batch *) job;
  FlowsigSalt salts[BATCH_LENGTH];
  Task tasks[BATCH_LENGTH];
  guint n_tasks = 0;

  for (guint i = 0; i < batch->length; i++)
    if (batch->waiting[i].key)
      n_tasks += list_tasks (batch, &batch->waiting[i], batch->waiting[i].key,
          batch->context, &salts[i], tasks + n_tasks);
  qsort (tasks, n_tasks, sizeof *tasks, longest_first);
  hash_together (tasks, n_tasks);

  for (guint i = 0; i < batch->length; i++) {
    FlowsigWaiting *waiting = &batch->waiting[i];
    FlowsigKey *key = waiting->key;

    if (key && waiting->is_first) {
      FlowsigLeaf leaf = leaf_of (waiting);

      waiting->verified = flowsig_block_open (
          key, batch->context, key->material.levels, &leaf, &waiting->opened);
    }
  }
}

FlowsigQueue *
flowsig_queue_new (const FlowsigTrust *trust)
{
  FlowsigQueue *queue = g_new0 (FlowsigQueue, 1);

  queue->trust = trust;
  if (trust->is_recording) {
    queue->crew = flowsig_crew_new (work_ahead);
    queue->claimed = g_hash_table_new (NULL, NULL);
  }
  return queue;
}

static void
waiting_clear (FlowsigWaiting *waiting)
{
  if (waiting->packet) {
    waiting->packet->frame = NULL;
    flowsig_packet_unref (waiting->packet);
  }
  g_clear_pointer (&waiting->frame, flowsig_frame_free);
  g_clear_pointer (&waiting->content, g_bytes_unref);
  g_clear_pointer (&waiting->key, flowsig_key_unref);
  g_clear_pointer (&waiting->opened, flowsig_block_unref);
}

static void
batch_free (gpointer data)
{
  Batch *batch = data;

  while (batch->next < batch->length)
    waiting_clear (&batch->waiting[batch->next++]);
  g_clear_pointer (&batch->context, g_ref_string_release);
  g_free (batch);
}

void
flowsig_queue_free (FlowsigQueue *queue)
{
  g_clear_pointer (&queue->crew, flowsig_crew_free);
  g_clear_pointer (&queue->claimed, g_hash_table_unref);
  g_queue_clear_full (&queue->batches, batch_free);
  g_free (queue);
}

static gboolean
claim_one_block (const FlowsigPacket *a, const FlowsigPacket *b)
{
  return has_tree (a) && has_tree (b) &&
      a->proof.header.counter == b->proof.header.counter &&
      a->proof.header.instance == b->proof.header.instance;
}

static void
plan_work (FlowsigQueue *queue, FlowsigWaiting *waiting)
{
  const FlowsigHeader *header = &waiting->packet->proof.header;
  FlowsigKey *key = flowsig_trust_guess_key (queue->trust, header->key_hint);

  if (g_hash_table_size (queue->claimed) == MAX_CLAIMED_BLOCKS)
    g_hash_table_remove_all (queue->claimed);
  waiting->key = key ? flowsig_key_ref (key) : NULL;
  waiting->is_first = g_hash_table_add (
      queue->claimed, GUINT_TO_POINTER (header->instance + header->counter));
  if (waiting->is_first)
    waiting->size += flowsig_tree_table_size (header);
}

static void
close_batch (FlowsigQueue *queue, Batch *batch)
{
  batch->context = g_ref_string_acquire (queue->trust->context);
  if (queue->crew)
    flowsig_crew_add (queue->crew, &batch->job);
}

gsize
flowsig_queue_get_size (const FlowsigQueue *queue)
{
  return queue ? queue->size : 0;
}

void
flowsig_queue_add (FlowsigQueue *queue, const FlowsigWaiting *waiting)
{
  Batch *batch = g_queue_peek_tail (&queue->batches);

  if (!batch || batch->context) {
    batch = memset (g_new (Batch, 1), 0, offsetof (Batch, waiting));
    g_queue_push_tail (&queue->batches, batch);
  }

  FlowsigWaiting *added = &batch->waiting[batch->length++];
  *added = *waiting;
  added->follows =
      batch->length > 1 && claim_one_block (added[-1].packet, added->packet);
  if (queue->crew && has_tree (added->packet) && !added->follows)
    plan_work (queue, added);

  added->size += sizeof *added + sizeof (FlowsigPacket);
  batch->size += added->size;
  if (batch->length == BATCH_LENGTH ||
      batch->size >= (added->frame ? FRAME_BATCH_SIZE : BATCH_SIZE))
    close_batch (queue, batch);
  queue->size += added->size;
}

FlowsigWaiting *
flowsig_queue_begin_turn (FlowsigQueue *queue)
{
  Batch *batch = g_queue_peek_head (&queue->batches);

  if (!batch->context)
    close_batch (queue, batch);
  if (queue->crew && batch->next == 0)
    flowsig_crew_finish (queue->crew, &batch->job);
  return queue->turn = &batch->waiting[batch->next];
}

void
flowsig_queue_end_turn (FlowsigQueue *queue)
{
  Batch *batch = g_queue_peek_head (&queue->batches);

  queue->size -= queue->turn->size;
  waiting_clear (g_steal_pointer (&queue->turn));
  if (++batch->next == batch->length)
    batch_free (g_queue_pop_head (&queue->batches));
}

static FlowsigWaiting *
find_turn (const FlowsigQueue *queue, const FlowsigProof *proof)
{
  FlowsigWaiting *turn = queue ? queue->turn : NULL;

  return turn && turn->packet && &turn->packet->proof == proof ? turn : NULL;
}

FlowsigLeaf
flowsig_queue_get_leaf (
    FlowsigQueue *queue, FlowsigPacket *packet, const FlowsigKey *key)
{
  FlowsigWaiting *turn = find_turn (queue, &packet->proof);

  if (!turn)
    return flowsig_packet_get_leaf (packet, &packet->proof.header);

  const Batch *batch = queue->batches.head->data;
  if (!turn->hash.is_set && batch->next + 1 < batch->length &&
      turn[1].follows) {
    Task tasks[BATCH_LENGTH];
    FlowsigSalt salt;

    hash_together (tasks,
        list_tasks (batch, turn, key, queue->trust->context, &salt, tasks));
  }
  return leaf_of (turn);
}

FlowsigVerified *
flowsig_queue_open_block (FlowsigQueue *queue, FlowsigKey *key,
    GRefString *context, const FlowsigLeaf *leaf, FlowsigBlock **opened)
{
  FlowsigWaiting *turn = find_turn (queue, leaf->proof);

  if (!turn || !turn->opened ||
      !flowsig_block_matches (turn->opened, key, context, leaf->proof))
    return flowsig_block_open (
        key, context, key->material.levels, leaf, opened);
  *opened = g_steal_pointer (&turn->opened);
  return turn->verified;
}
