/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "media/account.h"

/* How far a finding may step back in time, as pictures do, and still be one. */
#define NEARBY (G_TIME_SPAN_SECOND / 2)

/* Frames that are present, with consecutive numbers. */
typedef struct
{
  guint64 first;
  guint64 last;
  Spot first_spot;
  Spot last_spot;
} Stretch;

typedef struct
{
  guint64 id;
  GTree *stretches;
  guint64 highest;
  gboolean is_whole_file;
  gboolean has_start;
  gboolean has_last;
  gint64 from;
  gint64 until;
  /* Its latest entry among the stream's runs, as the index plus 1. */
  guint run;
} Ledger;

typedef struct
{
  Spot spot;
  gint64 signed_time;
} Hidden;

static gint
compare_numbers (gconstpointer a, gconstpointer b, gpointer unused)
{
  return (*(const guint64 *) a > *(const guint64 *) b) -
      (*(const guint64 *) a < *(const guint64 *) b);
}

static void
ledger_free (gpointer data)
{
  g_tree_unref (((Ledger *) data)->stretches);
  g_free (data);
}

static void
start_file (Account *account)
{
  g_array_set_size (account->spans, 0);
  g_array_set_size (account->hidden, 0);
  account->shown_from = G_MAXINT64;
  account->shown_until = -1;
}

void
account_init (Account *account, Stream *stream, FindingsUsed *used)
{
  *account = (Account){ stream, used, .from = G_MAXINT64,
    .ledgers =
        g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, ledger_free),
    .spans = g_array_new (FALSE, FALSE, sizeof (Span)),
    .hidden = g_array_new (FALSE, FALSE, sizeof (Hidden)) };
  start_file (account);
}

void
account_clear (Account *account)
{
  g_hash_table_unref (account->ledgers);
  g_array_unref (account->spans);
  g_array_unref (account->hidden);
}

static gint64
place_of (const Spot *spot)
{
  return spot->file_start + MAX (spot->time, 0);
}

Finding *
account_report (Account *account, Kind kind, guint64 count, const Spot *first,
    const Spot *last)
{
  GArray *findings = account->stream->findings;
  guint n_findings = findings->len;
  gint64 from = MIN (place_of (first), place_of (last));
  gint64 until = MAX (place_of (first), place_of (last));
  Finding *latest = account->latest[kind] > 0 && kind < KIND_MISSING
      ? &g_array_index (findings, Finding, account->latest[kind] - 1)
      : NULL;

  account->stream->counts[kind] += count;
  if (latest && latest->file == first->file &&
      first->frame <= latest->last_frame + 1 && from >= latest->from - NEARBY) {
    latest->count += count;
    latest->from = MIN (latest->from, from);
    latest->until = MAX (latest->until, until);
    latest->last_frame = MAX (latest->last_frame, last->frame);
    return latest;
  }

  stream_add_finding (account->stream, account->used,
      &(Finding){ kind, count, from, until, first->frame, last->frame, -1,
          .file = first->file, .file_start = first->file_start });
  if (findings->len == n_findings)
    return NULL;
  account->latest[kind] = findings->len;
  return &g_array_index (findings, Finding, n_findings);
}

static void
report_refusal (Account *account, const FlowsigPacket *packet, const Spot *spot)
{
  Kind kind =
      flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_CHANGED_CONFIG
      ? KIND_CHANGED_CONFIG
      : kind_of_refusal (packet);
  Finding *finding = account_report (account, kind, 1, spot, spot);
  if (finding && finding->count == 1)
    finding->key_hint = flowsig_packet_get_key_hint (packet);
  stream_note_certificate (account->stream, packet);
}

static Ledger *
get_ledger (Account *account, guint64 run)
{
  Ledger *ledger = g_hash_table_lookup (account->ledgers, &run);

  if (!ledger) {
    ledger = g_new (Ledger, 1);
    *ledger =
        (Ledger){ run, g_tree_new_full (compare_numbers, NULL, g_free, NULL),
          .from = G_MAXINT64 };
    g_hash_table_insert (account->ledgers, &ledger->id, ledger);
  }
  return ledger;
}

/* FALSE if the number is there already. */
static gboolean
enter_number (Ledger *ledger, guint64 number, const Spot *spot)
{
  GTreeNode *after = g_tree_upper_bound (ledger->stretches, &number);
  GTreeNode *node = after ? g_tree_node_previous (after)
                          : g_tree_node_last (ledger->stretches);
  Stretch *stretch = node ? g_tree_node_key (node) : NULL;

  if (stretch && number <= stretch->last)
    return FALSE;
  if (!stretch || number != stretch->last + 1) {
    stretch = g_new (Stretch, 1);
    *stretch = (Stretch){ number, .first_spot = *spot };
    g_tree_insert (ledger->stretches, stretch, stretch);
  }
  stretch->last = number;
  stretch->last_spot = *spot;
  ledger->highest = MAX (ledger->highest, number);
  return TRUE;
}

static void
extend_run (Account *account, Ledger *ledger, const FlowsigPacket *packet,
    guint64 number, gint64 time, const Spot *spot)
{
  GArray *runs = account->stream->runs;
  FlowsigKey *signer = flowsig_packet_get_signer (packet);
  Run *run = ledger->run ? &g_array_index (runs, Run, ledger->run - 1) : NULL;
  guint32 instance, counter;
  guint index, count;

  if (!run ||
      strcmp (flowsig_key_get_fingerprint (signer),
          flowsig_key_get_fingerprint (run->signer)) != 0) {
    g_array_append_vals (runs,
        &(Run){ flowsig_key_ref (signer), .from = time, .hash_size = 32,
            .id = ledger->id, .first_frame = number, .start = place_of (spot) },
        1);
    ledger->run = runs->len;
    run = &g_array_index (runs, Run, runs->len - 1);
  }
  if (flowsig_key_get_name (signer) && !flowsig_key_get_name (run->signer)) {
    flowsig_key_unref (run->signer);
    run->signer = flowsig_key_ref (signer);
  }
  run->first_frame = MIN (run->first_frame, number);
  run->last_frame = MAX (run->last_frame, number);
  run->from = MIN (run->from, time);
  run->until = MAX (run->until, time);
  run->start = MIN (run->start, place_of (spot));
  run->end = MAX (run->end, place_of (spot) + spot->duration);
  /* A block of one has no hash that is cut short. */
  flowsig_packet_get_place (packet, &instance, &counter, &index, &count);
  if (count > 1)
    run->hash_size =
        MIN (run->hash_size, flowsig_packet_get_hash_size (packet));
}

static void
add_to_spans (Account *account, guint64 run, gint64 time, const Spot *spot,
    gint64 tolerance)
{
  GArray *spans = account->spans;
  Span *span = spans->len ? &g_array_index (spans, Span, spans->len - 1) : NULL;
  gint64 lead = time - spot->time;

  if (!span || span->run != run || ABS (lead - span->lead) > tolerance ||
      ABS (spot->time - span->first.time) >= G_TIME_SPAN_SECOND) {
    g_array_append_vals (
        spans, &(Span){ run, *spot, *spot, 1, lead, lead, lead }, 1);
    return;
  }
  span->last = *spot;
  span->count++;
  span->min_lead = MIN (span->min_lead, lead);
  span->max_lead = MAX (span->max_lead, lead);
}

void
account_add (Account *account, const FlowsigPacket *packet, const Spot *spot,
    const Rules *rules)
{
  FlowsigFrameFlags flags = flowsig_packet_get_frame_flags (packet);
  gboolean is_authentic =
      flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_AUTHENTIC;
  guint64 run, number, recording;
  guint8 track, n_tracks;
  gint64 time;

  if (!is_authentic)
    report_refusal (account, packet, spot);
  if (!is_authentic && !(flags & FLOWSIG_FRAME_CHANGED_CONFIG))
    return;

  flowsig_packet_get_frame_place (packet, &run, &number, &time);
  Ledger *ledger = get_ledger (account, run);
  gboolean is_late = number < ledger->highest ||
      (ledger != account->ledger &&
          time < account->last_signed - rules->max_drift);
  if (!enter_number (ledger, number, spot)) {
    account_report (account, KIND_DUPLICATED, 1, spot, spot);
    return;
  }
  if (is_late)
    account_report (account, KIND_REORDERED, 1, spot, spot);
  if (flags & FLOWSIG_FRAME_REGROUPED)
    account_report (account, KIND_REGROUPED, 1, spot, spot);
  account->ledger = ledger;
  account->last_signed = time;
  ledger->from = MIN (ledger->from, time);
  ledger->until = MAX (ledger->until, time);
  account->from = MIN (account->from, time);
  account->until = MAX (account->until, time);
  ledger->has_start |= (flags & FLOWSIG_FRAME_START) != 0;
  ledger->has_last |= (flags & FLOWSIG_FRAME_LAST) != 0;
  ledger->is_whole_file |=
      flowsig_packet_get_recording (packet, &recording, &track, &n_tracks);
  if (!is_authentic)
    return;

  account->stream->counts[KIND_AUTHENTIC]++;
  account->stream->intact += (flags & FLOWSIG_FRAME_INTACT) != 0;
  extend_run (account, ledger, packet, number, time, spot);
  account->n_before_start += !ledger->has_start;
  if (spot->is_hidden || spot->is_trimmed)
    g_array_append_vals (account->hidden, &(Hidden){ *spot, time }, 1);
  if (spot->is_hidden)
    return;
  account->shown_from = MIN (account->shown_from, time);
  account->shown_until = MAX (account->shown_until, time);
  add_to_spans (account, run, time, spot, rules->max_drift / 8);
}

/* What is hidden before or after all that is shown is only a cut. */
void
account_end_file (Account *account)
{
  for (guint i = 0; i < account->hidden->len; i++) {
    const Hidden *hidden = &g_array_index (account->hidden, Hidden, i);

    if (account->shown_until < 0 ||
        (hidden->signed_time > account->shown_from &&
            hidden->signed_time < account->shown_until))
      account_report (account, KIND_HIDDEN, 1, &hidden->spot, &hidden->spot);
    else
      account->n_trimmed++;
  }
  start_file (account);
}

/* A cut takes all tracks at about the same time, but video only starts again at
 * a key frame. `from` and `until` allow for that. */
static void
check_ends (Account *account, const Ledger *ledger, gint64 from, gint64 until)
{
  const Stretch *first =
      g_tree_node_key (g_tree_node_first (ledger->stretches));
  const Stretch *last = g_tree_node_key (g_tree_node_last (ledger->stretches));
  gboolean lacks_end = ledger->is_whole_file && !ledger->has_last;

  account->lacks_start |= first->first > 0;
  account->lacks_end |= lacks_end;
  if (first->first > 0 && ledger->from == account->from &&
      ledger->from > from &&
      strcmp (account->stream->type, track_type_get_name (TRACK_SOUND)) == 0)
    account_report (account, KIND_MISSING, first->first,
        &(Spot){ first->first_spot.file, first->first_spot.file_start },
        &first->first_spot);
  if (lacks_end && ledger->until == account->until && ledger->until < until)
    account_report (
        account, KIND_MISSING, 1, &last->last_spot, &last->last_spot);
}

static void
report_holes (Account *account, const Ledger *ledger)
{
  const Stretch *before = NULL;

  for (GTreeNode *node = g_tree_node_first (ledger->stretches); node;
       node = g_tree_node_next (node)) {
    const Stretch *stretch = g_tree_node_key (node);

    if (before && stretch->first > before->last + 1)
      account_report (account, KIND_MISSING, stretch->first - before->last - 1,
          &before->last_spot,
          stretch->first_spot.file == before->last_spot.file
              ? &stretch->first_spot
              : &before->last_spot);
    before = stretch;
  }
}

static gint
compare_findings (gconstpointer a, gconstpointer b)
{
  const Finding *first = a, *second = b;

  return (first->from > second->from) - (first->from < second->from);
}

void
account_end (Account *account, gint64 from, gint64 until, gint64 max_drift)
{
  gint64 slack = max_drift + G_TIME_SPAN_SECOND;
  GHashTableIter iter;
  gpointer ledger;

  g_hash_table_iter_init (&iter, account->ledgers);
  while (g_hash_table_iter_next (&iter, NULL, &ledger)) {
    report_holes (account, ledger);
    check_ends (account, ledger, from + slack, until - slack);
  }
  g_array_sort (account->stream->findings, compare_findings);
}
