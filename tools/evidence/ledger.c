/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/ledger.h"

#include "base/error.h"
#include "evidence/order.h"

/* Each hole takes a span. Past this many, the earliest holes become final. */
#define MAX_SPANS 100000
#define MAX_EXCUSES 1000000
#define MAX_RUNS 50000
#define MAX_PATHS 100000
#define MAX_SOURCES_OF_A_RUN 256
#define MAX_NAMESAKES 8

/* Consecutive whole blocks, or one block that lacks packets. */
typedef struct
{
  guint32 first;
  guint32 last;
  gint64 from;
  gint64 until;
  /* The same, unless the signer's clock stepped back. */
  gint64 earliest;
  gint64 latest;
  guint16 count;
  guint16 lacking;
  guint8 seen[];
} Span;

typedef struct _Account Account;

struct _Account
{
  Run run;
  guint64 run_name;
  /* The next run that drew the same instance. */
  Account *namesake;
  guint number;
  guint n_sources;
  /* Its first packet. */
  guint32 sample_counter;
  guint sample_index;
  guint64 sample_tag;
  Stream *stream;
  /* By first counter. */
  GTree *spans;
  /* Blocks below this have been reported, and the last of them had that time.
   */
  guint64 settled;
  gint64 settled_time;
  gint64 top_time;
};

struct _Ledger
{
  FindingsUsed *used;
  GHashTable *accounts;
  /* Owns them, in order of arrival. */
  GPtrArray *in_order;
  Paths *paths;
  GHashTable *order;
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
  ledger->paths = paths_new ();
  ledger->order = order_new ();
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
  paths_free (ledger->paths);
  g_hash_table_unref (ledger->order);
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

static Span *
find_span (const Account *account, guint32 counter)
{
  Span *span = span_at_or_before (account, counter);

  return span && span->last >= counter ? span : NULL;
}

static void
join_if_whole (Ledger *ledger, Account *account, Span *earlier, Span *later)
{
  if (!earlier || !later || earlier->lacking > 0 || later->lacking > 0 ||
      earlier->last + 1 != later->first)
    return;
  earlier->last = later->last;
  earlier->until = later->until;
  earlier->earliest = MIN (earlier->earliest, later->earliest);
  earlier->latest = MAX (earlier->latest, later->latest);
  remove_span (ledger, account, later);
}

/* FALSE if the packet's place was filled. */
static gboolean
fill_place (Ledger *ledger, Account *account, const Place *place)
{
  guint32 counter = place->block.counter;
  Span *span = find_span (account, counter);

  if (!span) {
    span = g_malloc0 (sizeof (Span) + (place->count + 7) / 8);
    span->first = span->last = counter;
    span->from = span->until = span->earliest = span->latest = place->time;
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

/* Whether the account has met this source, or cannot tell. */
static gboolean
has_source (
    const Ledger *ledger, const Account *account, const Arrival *arrival)
{
  return arrival->is_rtcp || account->n_sources == MAX_SOURCES_OF_A_RUN ||
      paths_have (ledger->paths, account->number, arrival->source, NULL);
}

/* An instance has only 32 bits. A packet is of another run than the account's
 * if its block bears another time, or its place has another packet. */
static gboolean
is_namesake (
    const Ledger *ledger, const Account *account, const Arrival *arrival)
{
  const Place *place = &arrival->place;
  const Span *span = find_span (account, place->block.counter);

  if (!span)
    return FALSE;
  if (place->time < span->earliest || place->time > span->latest)
    return TRUE;
  if (span->lacking > 0 &&
      (place->count != span->count || !has_index (span, place->index)))
    return place->count != span->count;
  return !has_source (ledger, account, arrival) ||
      (place->block.counter == account->sample_counter &&
          place->index == account->sample_index &&
          arrival->tag != account->sample_tag);
}

/* Lower is likelier: by its source, its stream, its block, then its time. */
static guint64
rate_distance (
    const Ledger *ledger, const Account *account, const Arrival *arrival)
{
  guint64 strangeness = 4 * !has_source (ledger, account, arrival) +
      2 *
          !paths_have (ledger->paths, account->number, arrival->source,
              arrival->stream) +
      !find_span (account, arrival->place.block.counter);

  return strangeness << 60 |
      (guint64) ABS (arrival->place.time - account->top_time);
}

static Account *
find_account (Ledger *ledger, const Arrival *arrival)
{
  const Place *place = &arrival->place;
  const Account fresh = { { place->signer, (guint32) place->block.run,
                              place->block.counter, place->block.counter,
                              place->time, place->time, place->hash_size },
    place->block.run, .number = ledger->in_order->len + 1,
    .sample_counter = place->block.counter, .sample_index = place->index,
    .sample_tag = arrival->tag, .stream = arrival->stream };
  Account *first = g_hash_table_lookup (ledger->accounts, &fresh);
  Account *best = NULL;
  guint count = 0;

  for (Account *each = first; each; each = each->namesake, count++)
    if (!is_namesake (ledger, each, arrival) &&
        (!best ||
            rate_distance (ledger, each, arrival) <
                rate_distance (ledger, best, arrival)))
      best = each;
  if (best || count == MAX_NAMESAKES)
    return best ? best : first;

  best = g_memdup2 (&fresh, sizeof fresh);
  flowsig_key_ref (place->signer);
  best->namesake = first;
  best->spans = g_tree_new_full (compare_counters, NULL, NULL, g_free);
  g_hash_table_add (ledger->accounts, best);
  g_ptr_array_add (ledger->in_order, best);
  return best;
}

static gboolean
add_to_path (
    Ledger *ledger, Account *account, const Arrival *arrival, gboolean is_first)
{
  guint64 source = arrival->source;

  if (!paths_have (ledger->paths, account->number, source, NULL)) {
    if (account->n_sources == MAX_SOURCES_OF_A_RUN)
      source = OTHER_SOURCES;
    else
      account->n_sources++;
  }
  return paths_add (ledger->paths, account->number, source, arrival, is_first);
}

static void
extend_run (Account *account, const Place *place)
{
  Run *run = &account->run;

  /* The name is known only once an authentic packet has carried it. */
  if (!flowsig_key_get_name (run->signer)) {
    flowsig_key_unref (run->signer);
    run->signer = flowsig_key_ref (place->signer);
  }
  run->first_counter = MIN (run->first_counter, place->block.counter);
  run->from = MIN (run->from, place->time);
  run->until = MAX (run->until, place->time);
  run->hash_size = MIN (run->hash_size, place->hash_size);
  if (place->block.counter >= run->last_counter) {
    run->last_counter = place->block.counter;
    account->top_time = place->time;
  }
}

Kind
ledger_record (Ledger *ledger, const Arrival *arrival, gboolean *is_copy)
{
  const Place *place = &arrival->place;
  Account *account = find_account (ledger, arrival);

  ledger->lost_track |= place->block.counter < account->settled;
  *is_copy = place->block.counter < account->settled ||
      !fill_place (ledger, account, place);
  /* The newest span may still be filling. */
  while (ledger->n_spans > MAX_SPANS && g_tree_nnodes (account->spans) > 1)
    settle_lowest (ledger, account);
  extend_run (account, place);

  /* A stream of old copies would set its own horizon. */
  gint64 horizon = *is_copy ? G_MAXINT64 : arrival->horizon;
  gboolean is_late =
      MIN (account->top_time, horizon) - place->time > MAX_LATENESS;
  if ((*is_copy && is_late) ||
      !add_to_path (ledger, account, arrival, !*is_copy))
    return KIND_DUPLICATED;
  return order_add (ledger->order, account->number, arrival) && !is_late
      ? KIND_AUTHENTIC
      : KIND_REORDERED;
}

gboolean
ledger_check_size (const Ledger *ledger, GError **error)
{
  return (ledger->in_order->len <= MAX_RUNS &&
             paths_count (ledger->paths) <= MAX_PATHS) ||
      flowsig_fail (error, LIMIT,
          "there are more than %d runs, or %d pairs of a run's SSRC and a "
          "stream; check one sender at a time with --source, or split the "
          "capture with editcap",
          MAX_RUNS, MAX_PATHS);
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
  paths_report_moved (ledger->paths, ledger->used);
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
