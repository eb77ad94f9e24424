/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/replay.h"

#include <stdalign.h>
#include <stddef.h>

struct _FlowsigReplay
{
  gint64 window_ms;
  GHashTable *histories;
  /* Those without a user, longest unused first. */
  GQueue unused;
  /* The latest time that any forgotten history signed. */
  gint64 forgotten_ms;
  /* Every block, in order of arrival, and their size together. */
  GQueue blocks;
  gsize block_memory;
};

typedef struct _Run Run;

struct _FlowsigHistory
{
  FlowsigReplay *replay;
  gchar *name;
  guint users;
  GList link;
  GHashTable *runs;
  /* The run that got a block last, which most packets belong to, or NULL. */
  Run *newest;
  /* The latest time that any forgotten run signed. */
  gint64 forgotten_ms;
};

/* The blocks of one instance. */
struct _Run
{
  FlowsigReplay *replay;
  guint32 instance;
  GTree *blocks;
  /* The block added last, which most packets belong to, or NULL. */
  FlowsigBlock *newest;
  FlowsigLead lead;

  /* Lower counters are forgotten. */
  guint64 counter_floor;
  /* The key's forgotten_ms when this record began: it may have had another. */
  gint64 time_floor_ms;

  guint32 top_counter;
  gint64 top_counter_ms;
  /* Later than top_counter_ms if the signer's clock has stepped back. */
  gint64 latest_ms;
};

struct _FlowsigBlock
{
  Run *run;
  GList link;
  gsize size;
  guint32 counter;
  gint64 time_ms;
  guint8 seen[FLOWSIG_MAX_BLOCK_SIZE / 8];
  alignas (max_align_t) guint8 cache[];
};

static gint
compare_counters (gconstpointer a, gconstpointer b, gpointer unused)
{
  return (GPOINTER_TO_UINT (a) > GPOINTER_TO_UINT (b)) -
      (GPOINTER_TO_UINT (a) < GPOINTER_TO_UINT (b));
}

static void
block_free (gpointer data)
{
  FlowsigBlock *block = data;
  FlowsigReplay *replay = block->run->replay;

  if (block->run->newest == block)
    block->run->newest = NULL;
  g_queue_unlink (&replay->blocks, &block->link);
  replay->block_memory -= block->size;
  g_free (block);
}

static void
run_free (gpointer data)
{
  Run *run = data;

  g_tree_unref (run->blocks);
  flowsig_lead_clear (&run->lead);
  g_free (run);
}

static void
history_free (gpointer data)
{
  FlowsigHistory *history = data;

  g_hash_table_unref (history->runs);
  g_free (history->name);
  g_free (history);
}

FlowsigReplay *
flowsig_replay_new (void)
{
  FlowsigReplay *replay = g_new0 (FlowsigReplay, 1);

  replay->histories =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, history_free);
  replay->forgotten_ms = -1;
  return replay;
}

void
flowsig_replay_free (FlowsigReplay *replay)
{
  g_hash_table_unref (replay->histories);
  g_free (replay);
}

void
flowsig_replay_set_window (FlowsigReplay *replay, guint window_ms)
{
  replay->window_ms = window_ms;
}

static void
forget_unused_history (FlowsigReplay *replay)
{
  FlowsigHistory *history = g_queue_pop_head_link (&replay->unused)->data;
  GHashTableIter iter;
  gpointer run;

  replay->forgotten_ms = MAX (replay->forgotten_ms, history->forgotten_ms);
  g_hash_table_iter_init (&iter, history->runs);
  while (g_hash_table_iter_next (&iter, NULL, &run))
    replay->forgotten_ms = MAX (replay->forgotten_ms, ((Run *) run)->latest_ms);
  g_hash_table_remove (replay->histories, history->name);
}

FlowsigHistory *
flowsig_replay_use_history (FlowsigReplay *replay, const gchar *name)
{
  FlowsigHistory *history = g_hash_table_lookup (replay->histories, name);

  if (history) {
    if (history->users++ == 0)
      g_queue_unlink (&replay->unused, &history->link);
    return history;
  }

  history = g_new (FlowsigHistory, 1);
  *history = (FlowsigHistory){ .replay = replay,
    .name = g_strdup (name),
    .users = 1,
    .link.data = history,
    .runs = g_hash_table_new_full (NULL, NULL, NULL, run_free),
    .forgotten_ms = replay->forgotten_ms };
  if (g_hash_table_size (replay->histories) >= FLOWSIG_MAX_HISTORIES &&
      replay->unused.length > 0)
    forget_unused_history (replay);
  g_hash_table_insert (replay->histories, history->name, history);
  return history;
}

void
flowsig_history_release (FlowsigHistory *history)
{
  if (--history->users == 0)
    g_queue_push_tail_link (&history->replay->unused, &history->link);
}

static Run *
find_run (const FlowsigHistory *history, guint32 instance)
{
  return history->newest && history->newest->instance == instance
      ? history->newest
      : g_hash_table_lookup (history->runs, GUINT_TO_POINTER (instance));
}

static FlowsigBlock *
find_block (const Run *run, guint32 counter)
{
  return run->newest && run->newest->counter == counter
      ? run->newest
      : g_tree_lookup (run->blocks, GUINT_TO_POINTER (counter));
}

FlowsigLead *
flowsig_history_get_lead (FlowsigHistory *history, guint32 instance)
{
  Run *run = find_run (history, instance);

  return run ? &run->lead : NULL;
}

/* Either way, or a signer's clock that steps back would keep its earlier blocks
 * open, and all later ones in memory behind them. */
static gboolean
is_behind_window (const Run *run, guint32 counter, gint64 time_ms)
{
  return counter < run->top_counter &&
      ABS (run->top_counter_ms - time_ms) > run->replay->window_ms;
}

static gboolean
is_seen (const FlowsigBlock *block, guint index)
{
  return block && block->seen[index / 8] & 1 << index % 8;
}

gboolean
flowsig_history_remembers (const FlowsigHistory *history, guint32 instance,
    guint32 counter, guint index)
{
  const Run *run = find_run (history, instance);

  return run && is_seen (find_block (run, counter), index);
}

gboolean
flowsig_history_has_seen (const FlowsigHistory *history, guint32 instance,
    guint32 counter, guint index)
{
  const Run *run = find_run (history, instance);

  return run &&
      (counter < run->counter_floor ||
          is_seen (find_block (run, counter), index));
}

gboolean
flowsig_history_admits (const FlowsigHistory *history,
    const FlowsigHeader *header, guint index, FlowsigBlock **block)
{
  const Run *run = find_run (history, header->instance);

  *block = NULL;
  if (!run)
    return header->time_ms > history->forgotten_ms;
  if (header->counter < run->counter_floor ||
      header->time_ms <= run->time_floor_ms ||
      is_behind_window (run, header->counter, header->time_ms))
    return FALSE;

  *block = find_block (run, header->counter);
  return !is_seen (*block, index);
}

static void
forget_block (FlowsigBlock *block)
{
  Run *run = block->run;

  run->counter_floor = MAX (run->counter_floor, (guint64) block->counter + 1);
  g_tree_remove (run->blocks, GUINT_TO_POINTER (block->counter));
}

static void
forget_blocks_behind_window (Run *run)
{
  GTreeNode *lowest;

  while ((lowest = g_tree_node_first (run->blocks))) {
    FlowsigBlock *block = g_tree_node_value (lowest);

    if (!is_behind_window (run, block->counter, block->time_ms))
      break;
    forget_block (block);
  }
}

/* The run that stopped earliest raises the floor least. */
static void
forget_oldest_run (FlowsigHistory *history)
{
  GHashTableIter iter;
  gpointer value;
  gint64 oldest_ms = G_MAXINT64;
  guint32 oldest = 0;

  g_hash_table_iter_init (&iter, history->runs);
  while (g_hash_table_iter_next (&iter, NULL, &value)) {
    const Run *run = value;

    if (run->latest_ms < oldest_ms) {
      oldest_ms = run->latest_ms;
      oldest = run->instance;
    }
  }
  history->forgotten_ms = MAX (history->forgotten_ms, oldest_ms);
  history->newest = NULL;
  g_hash_table_remove (history->runs, GUINT_TO_POINTER (oldest));
}

static Run *
add_run (FlowsigHistory *history, guint32 instance)
{
  Run *run = g_new0 (Run, 1);

  run->replay = history->replay;
  run->instance = instance;
  run->blocks = g_tree_new_full (compare_counters, NULL, NULL, block_free);
  run->time_floor_ms = history->forgotten_ms;

  if (g_hash_table_size (history->runs) == FLOWSIG_MAX_RUNS_PER_KEY)
    forget_oldest_run (history);
  g_hash_table_insert (history->runs, GUINT_TO_POINTER (instance), run);
  return run;
}

FlowsigBlock *
flowsig_history_add_block (
    FlowsigHistory *history, const FlowsigHeader *header, gsize cache_size)
{
  FlowsigReplay *replay = history->replay;
  Run *run = find_run (history, header->instance);
  gsize size = sizeof (FlowsigBlock) + cache_size;

  if (!run)
    run = add_run (history, header->instance);
  history->newest = run;
  flowsig_lead_follow (&run->lead, header);
  run->latest_ms = MAX (run->latest_ms, header->time_ms);
  if (header->counter >= run->top_counter) {
    run->top_counter = header->counter;
    run->top_counter_ms = header->time_ms;
  }

  forget_blocks_behind_window (run);
  while (replay->block_memory + size > FLOWSIG_MAX_BLOCK_MEMORY)
    forget_block (g_queue_peek_head (&replay->blocks));

  FlowsigBlock *block = g_malloc0 (size);
  block->run = run;
  block->link.data = block;
  block->size = size;
  block->counter = header->counter;
  block->time_ms = header->time_ms;
  g_tree_insert (run->blocks, GUINT_TO_POINTER (header->counter), block);
  run->newest = block;
  g_queue_push_tail_link (&replay->blocks, &block->link);
  replay->block_memory += size;
  return block;
}

gpointer
flowsig_block_get_cache (FlowsigBlock *block)
{
  return block->cache;
}

void
flowsig_block_mark_seen (FlowsigBlock *block, guint index)
{
  block->seen[index / 8] |= 1 << index % 8;
}
