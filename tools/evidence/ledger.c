/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/ledger.h"

/* Each hole takes a span. Past this many, the earliest holes become final. */
#define MAX_SPANS 100000
#define MAX_EXCUSES 1000000

/* Consecutive whole blocks, or one block that lacks packets. */
typedef struct
{
  guint32 first;
  guint32 last;
  gint64 from;
  gint64 until;
  guint16 count;
  guint16 lacking;
  guint8 seen[];
} Span;

typedef struct
{
  Run run;
  guint64 run_name;
  Stream *stream;
  /* By first counter. */
  GTree *spans;
  /* Blocks below this have been reported, and the last of them had that time.
   */
  guint64 settled;
  gint64 settled_time;
  gint64 top_time;
} Account;

struct _Ledger
{
  FindingsUsed *used;
  GHashTable *accounts;
  /* Owns them, in order of arrival. */
  GPtrArray *in_order;
  guint n_spans;
  gboolean lost_track;
  /* Of Claim. */
  GArray *excuses;
};

static guint
account_hash (gconstpointer data)
{
  guint64 name = ((const Account *) data)->run_name;

  return (guint) (name ^ name >> 32);
}

static gboolean
account_equal (gconstpointer a, gconstpointer b)
{
  const Account *one = a, *other = b;

  return one->run_name == other->run_name &&
      g_str_equal (flowsig_key_get_fingerprint (one->run.signer),
          flowsig_key_get_fingerprint (other->run.signer));
}

static void
account_free (gpointer data)
{
  Account *account = data;

  g_clear_pointer (&account->run.signer, flowsig_key_unref);
  g_tree_unref (account->spans);
  g_free (account);
}

static gint
compare_counters (gconstpointer a, gconstpointer b, gpointer unused)
{
  guint32 one = *(const guint32 *) a, other = *(const guint32 *) b;

  return (one > other) - (one < other);
}

Ledger *
ledger_new (FindingsUsed *used)
{
  Ledger *ledger = g_new0 (Ledger, 1);

  ledger->used = used;
  ledger->excuses = g_array_new (FALSE, FALSE, sizeof (Claim));
  ledger->accounts = g_hash_table_new (account_hash, account_equal);
  ledger->in_order = g_ptr_array_new_with_free_func (account_free);
  return ledger;
}

void
ledger_free (Ledger *ledger)
{
  g_hash_table_unref (ledger->accounts);
  g_ptr_array_unref (ledger->in_order);
  g_array_unref (ledger->excuses);
  g_free (ledger);
}

static gboolean
has_index (const Span *span, guint index)
{
  return span->seen[index / 8] >> index % 8 & 1;
}

static void
report_hole (Ledger *ledger, const Account *account, Finding hole)
{
  hole.instance = account->run.instance;
  hole.ssrc = hole.seq = -1;
  account->stream->counts[hole.kind] += hole.count;
  stream_add_finding (account->stream, ledger->used, &hole);
}

static void
remove_span (Ledger *ledger, Account *account, Span *span)
{
  g_tree_remove (account->spans, &span->first);
  ledger->n_spans--;
}

static void
settle_lowest (Ledger *ledger, Account *account)
{
  Span *span = g_tree_node_value (g_tree_node_first (account->spans));

  if (account->settled > 0 && span->first > account->settled)
    report_hole (ledger, account,
        (Finding){ KIND_MISSING_BLOCKS, span->first - account->settled,
            account->settled_time, span->from,
            .counter = (guint32) account->settled });

  for (guint index = 0; span->lacking > 0 && index < span->count; index++) {
    guint start = index;

    while (index < span->count && !has_index (span, index))
      index++;
    if (index > start)
      report_hole (ledger, account,
          (Finding){ KIND_MISSING, index - start, span->from, span->from,
              .counter = span->first, .index = start });
  }

  account->settled = (guint64) span->last + 1;
  account->settled_time = span->until;
  remove_span (ledger, account, span);
}

/* The span that starts last at or before the counter, or NULL. */
static Span *
span_at_or_before (const Account *account, guint32 counter)
{
  GTreeNode *after = g_tree_upper_bound (account->spans, &counter);
  GTreeNode *node =
      after ? g_tree_node_previous (after) : g_tree_node_last (account->spans);

  return node ? g_tree_node_value (node) : NULL;
}

static void
join_if_whole (Ledger *ledger, Account *account, Span *earlier, Span *later)
{
  if (!earlier || !later || earlier->lacking > 0 || later->lacking > 0 ||
      earlier->last + 1 != later->first)
    return;
  earlier->last = later->last;
  earlier->until = later->until;
  remove_span (ledger, account, later);
}

/* FALSE if the packet's place was filled. */
static gboolean
fill_place (Ledger *ledger, Account *account, const Place *place)
{
  guint32 counter = place->block.counter;
  Span *span = span_at_or_before (account, counter);

  if (!span || span->last < counter) {
    span = g_malloc0 (sizeof (Span) + (place->count + 7) / 8);
    span->first = span->last = counter;
    span->from = span->until = place->time;
    span->count = span->lacking = (guint16) place->count;
    g_tree_insert (account->spans, &span->first, span);
    ledger->n_spans++;
  }
  if (span->lacking == 0 || place->index >= span->count ||
      has_index (span, place->index))
    return FALSE;

  span->seen[place->index / 8] |= 1 << place->index % 8;
  if (--span->lacking == 0) {
    if (counter < G_MAXUINT32)
      join_if_whole (ledger, account, span,
          g_tree_lookup (account->spans, &(guint32){ counter + 1 }));
    if (counter > 0)
      join_if_whole (
          ledger, account, span_at_or_before (account, counter - 1), span);
  }
  return TRUE;
}

static Account *
find_account (Ledger *ledger, Stream *stream, const Place *place)
{
  const Account fresh = { .run = { place->signer, (guint32) place->block.run,
                              place->block.counter, place->block.counter,
                              place->time, place->time, place->hash_size },
    .run_name = place->block.run,
    .stream = stream };
  Account *account = g_hash_table_lookup (ledger->accounts, &fresh);

  if (!account) {
    account = g_memdup2 (&fresh, sizeof fresh);
    flowsig_key_ref (place->signer);
    account->spans = g_tree_new_full (compare_counters, NULL, NULL, g_free);
    g_hash_table_add (ledger->accounts, account);
    g_ptr_array_add (ledger->in_order, account);
  } else if (!flowsig_key_get_name (account->run.signer)) {
    /* The name is known only once an authentic packet has carried it. */
    flowsig_key_unref (account->run.signer);
    account->run.signer = flowsig_key_ref (place->signer);
  }
  return account;
}

Kind
ledger_record (Ledger *ledger, Stream *stream, const Place *place)
{
  Account *account = find_account (ledger, stream, place);
  gint64 time = place->time;
  Run *run = &account->run;

  ledger->lost_track |= place->block.counter < account->settled;
  if (place->block.counter < account->settled ||
      !fill_place (ledger, account, place))
    return KIND_DUPLICATED;
  /* The newest span may still be filling. */
  while (ledger->n_spans > MAX_SPANS && g_tree_nnodes (account->spans) > 1)
    settle_lowest (ledger, account);

  run->first_counter = MIN (run->first_counter, place->block.counter);
  run->from = MIN (run->from, time);
  run->until = MAX (run->until, time);
  run->hash_size = MIN (run->hash_size, place->hash_size);
  if (place->block.counter < run->last_counter)
    return account->top_time - time > MAX_LATENESS ? KIND_REORDERED
                                                   : KIND_AUTHENTIC;
  run->last_counter = place->block.counter;
  account->top_time = time;
  return KIND_AUTHENTIC;
}

void
ledger_excuse (Ledger *ledger, const Claim *claim)
{
  if (ledger->excuses->len < MAX_EXCUSES)
    g_array_append_vals (ledger->excuses, claim, 1);
}

/* A block without a record has no known size or time of its own. */
static void
apply_excuse (Ledger *ledger, Account *account, const Claim *claim)
{
  guint32 counter = claim->block.counter;
  const Span *before = span_at_or_before (account, counter);

  if (!before || counter > account->run.last_counter)
    return;

  Place place = { claim->block, before->last < counter ? 0 : claim->index,
    .count = 1, .time = before->until };
  fill_place (ledger, account, &place);
}

/* Only at the end, when no authentic packet can want these places. */
static void
apply_excuses (Ledger *ledger)
{
  g_autoptr (GHashTable) by_name =
      g_hash_table_new (g_int64_hash, g_int64_equal);

  for (guint i = 0; i < ledger->in_order->len; i++) {
    Account *account = ledger->in_order->pdata[i];

    g_hash_table_insert (by_name, &account->run_name, account);
  }
  for (guint i = 0; i < ledger->excuses->len; i++) {
    const Claim *claim = &g_array_index (ledger->excuses, Claim, i);
    Account *account = g_hash_table_lookup (by_name, &claim->block.run);

    if (account)
      apply_excuse (ledger, account, claim);
  }
}

gboolean
ledger_close (Ledger *ledger)
{
  apply_excuses (ledger);
  g_hash_table_remove_all (ledger->accounts);
  for (guint i = 0; i < ledger->in_order->len; i++) {
    Account *account = ledger->in_order->pdata[i];

    while (g_tree_nnodes (account->spans) > 0)
      settle_lowest (ledger, account);
    g_array_append_val (account->stream->runs, account->run);
    account->run.signer = NULL;
  }
  return !ledger->lost_track;
}
