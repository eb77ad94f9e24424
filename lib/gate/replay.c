/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/replay.h"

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
typedef struct _Entry Entry;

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
  Entry *newest;
  FlowsigTracker tracker;

  /* Lower counters are forgotten. */
  guint64 counter_floor;
  /* Its history's forgotten_ms when it was added: it may have been known
   * before. */
  gint64 time_floor_ms;

  guint32 top_counter;
  gint64 top_counter_ms;
  /* Later than top_counter_ms if the signer's clock has stepped back. */
  gint64 latest_ms;
};

/* A block, and which of its packets have been accepted. */
struct _Entry
{
  Run *run;
  GList link;
  FlowsigBlock *block;
  guint8 seen[FLOWSIG_MAX_BLOCK_SIZE / 8];
};

static gint
compare_counters (gconstpointer a, gconstpointer b, gpointer unused)
{
  return (GPOINTER_TO_UINT (a) > GPOINTER_TO_UINT (b)) -
      (GPOINTER_TO_UINT (a) < GPOINTER_TO_UINT (b));
}

static void
entry_free (gpointer data)
{
  Entry *entry = data;
  FlowsigReplay *replay = entry->run->replay;

  if (entry->run->newest == entry)
    entry->run->newest = NULL;
  g_queue_unlink (&replay->blocks, &entry->link);
  replay->block_memory -= sizeof *entry + entry->block->memory;
  flowsig_block_unref (entry->block);
  g_free (entry);
}

static void
run_free (gpointer data)
{
  Run *run = data;

  g_tree_unref (run->blocks);
  flowsig_tracker_clear (&run->tracker);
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
flowsig_replay_use_history (
    FlowsigReplay *replay, const FlowsigKey *key, const gchar *context)
{
  g_autofree gchar *name = g_strconcat (key->fingerprint_hex, context, NULL);
  FlowsigHistory *history = g_hash_table_lookup (replay->histories, name);

  if (history) {
    if (history->users++ == 0)
      g_queue_unlink (&replay->unused, &history->link);
    return history;
  }

  history = g_new (FlowsigHistory, 1);
  *history = (FlowsigHistory){ .replay = replay,
    .name = g_steal_pointer (&name),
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

static Entry *
find_entry (const Run *run, guint32 counter)
{
  return run->newest && run->newest->block->header.counter == counter
      ? run->newest
      : g_tree_lookup (run->blocks, GUINT_TO_POINTER (counter));
}

FlowsigTracker *
flowsig_history_get_tracker (FlowsigHistory *history, guint32 instance)
{
  Run *run = find_run (history, instance);

  return run ? &run->tracker : NULL;
}

/* Either way, or a signer's clock that steps back would keep its earlier blocks
 * open, and all later ones in memory behind them. */
static gboolean
is_behind_window (const Run *run, const FlowsigHeader *header)
{
  return header->counter < run->top_counter &&
      ABS (run->top_counter_ms - header->time_ms) > run->replay->window_ms;
}

FlowsigRefusal
flowsig_gate_replay (const FlowsigHistory *history, const FlowsigHeader *header,
    guint index, FlowsigBlock **block)
{
  const Run *run = find_run (history, header->instance);
  const Entry *entry = run ? find_entry (run, header->counter) : NULL;

  *block = entry ? entry->block : NULL;
  if (entry && entry->seen[index / 8] & 1 << index % 8)
    return FLOWSIG_REFUSAL_REPLAYED;
  if (run && header->counter < run->counter_floor)
    return FLOWSIG_REFUSAL_LATE;
  if (header->time_ms >= 0 &&
      (run ? header->time_ms <= run->time_floor_ms ||
                  is_behind_window (run, header)
           : header->time_ms <= history->forgotten_ms))
    return FLOWSIG_REFUSAL_LATE;
  return FLOWSIG_NO_REFUSAL;
}

static void
forget_entry (Entry *entry)
{
  Run *run = entry->run;
  guint32 counter = entry->block->header.counter;

  run->counter_floor = MAX (run->counter_floor, (guint64) counter + 1);
  g_tree_remove (run->blocks, GUINT_TO_POINTER (counter));
}

static void
forget_entries_behind_window (Run *run)
{
  GTreeNode *lowest;

  while ((lowest = g_tree_node_first (run->blocks))) {
    Entry *entry = g_tree_node_value (lowest);

    if (!is_behind_window (run, &entry->block->header))
      break;
    forget_entry (entry);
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
  run->blocks = g_tree_new_full (compare_counters, NULL, NULL, entry_free);
  run->time_floor_ms = history->forgotten_ms;

  if (g_hash_table_size (history->runs) == FLOWSIG_MAX_RUNS_PER_HISTORY)
    forget_oldest_run (history);
  g_hash_table_insert (history->runs, GUINT_TO_POINTER (instance), run);
  return run;
}

/* Other entries may be forgotten. */
static Entry *
add_entry (FlowsigHistory *history, Run *run, FlowsigBlock *block)
{
  const FlowsigHeader *header = &block->header;
  FlowsigReplay *replay = history->replay;
  gsize size = sizeof (Entry) + block->memory;

  if (!run)
    run = add_run (history, header->instance);
  history->newest = run;
  flowsig_tracker_follow (&run->tracker, header);
  run->latest_ms = MAX (run->latest_ms, header->time_ms);
  if (header->counter >= run->top_counter) {
    run->top_counter = header->counter;
    run->top_counter_ms = header->time_ms;
  }

  forget_entries_behind_window (run);
  while (replay->block_memory + size > FLOWSIG_MAX_BLOCK_MEMORY)
    forget_entry (g_queue_peek_head (&replay->blocks));

  Entry *entry = run->newest = g_new (Entry, 1);
  *entry = (Entry){ run, { entry }, flowsig_block_ref (block) };
  g_tree_insert (run->blocks, GUINT_TO_POINTER (header->counter), entry);
  g_queue_push_tail_link (&replay->blocks, &entry->link);
  replay->block_memory += size;
  return entry;
}

FlowsigRefusal
flowsig_history_record (
    FlowsigHistory *history, FlowsigBlock *block, guint index)
{
  FlowsigBlock *known;
  FlowsigRefusal refusal =
      flowsig_gate_replay (history, &block->header, index, &known);

  if (refusal)
    return refusal;

  Run *run = find_run (history, block->header.instance);
  Entry *entry = known ? find_entry (run, block->header.counter)
                       : add_entry (history, run, block);
  entry->seen[index / 8] |= 1 << index % 8;
  return FLOWSIG_NO_REFUSAL;
}
