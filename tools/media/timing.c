/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A container may shift all times by a constant, so what counts is how far a
 * frame's signed time leads its time in the file, and whether that changes. */
#include "media/account.h"

/* Tracks do not pass from one run to the next at quite the same moment. */
#define SLACK G_TIME_SPAN_SECOND

/* From `start` on, the first track is in a run that began with this lead. */
typedef struct
{
  gint64 start;
  gint64 lead;
} Pace;

static gint64
get_drift (const Span *span, gint64 lead)
{
  return lead - span->min_lead > span->max_lead - lead ? lead - span->min_lead
                                                       : lead - span->max_lead;
}

static void
report_drift (
    Account *account, const Span *span, gint64 drift, gint64 max_drift)
{
  Finding *finding = ABS (drift) > max_drift
      ? account_report (
            account, KIND_MISTIMED, span->count, &span->first, &span->last)
      : NULL;

  if (finding && ABS (drift) > ABS (finding->drift))
    finding->drift = drift;
}

static gint
compare_paces (gconstpointer a, gconstpointer b)
{
  const Pace *first = a, *second = b;

  return (first->start > second->start) - (first->start < second->start);
}

static GArray *
check_first_track (Account *account, gint64 max_drift)
{
  GArray *paces = g_array_new (FALSE, FALSE, sizeof (Pace));
  g_autoptr (GHashTable) firsts =
      g_hash_table_new (g_int64_hash, g_int64_equal);

  for (guint i = 0; i < account->spans->len; i++) {
    Span *span = &g_array_index (account->spans, Span, i);

    if (!g_hash_table_contains (firsts, &span->run))
      g_hash_table_insert (firsts, &span->run, span);

    const Span *first = g_hash_table_lookup (firsts, &span->run);
    if (i == 0 || span[-1].run != span->run)
      g_array_append_vals (paces, &(Pace){ span->first.time, first->lead }, 1);
    report_drift (account, span, get_drift (span, first->lead), max_drift);
  }
  g_array_sort (paces, compare_paces);
  return paces;
}

static const Pace *
find_pace (const GArray *paces, gint64 time)
{
  guint low = 0;

  for (guint high = paces->len; high - low > 1;) {
    guint middle = (low + high) / 2;

    *(g_array_index (paces, Pace, middle).start <= time ? &low : &high) =
        middle;
  }
  return &g_array_index (paces, Pace, low);
}

static void
check_other_track (Account *account, const GArray *paces, gint64 max_drift)
{
  for (guint i = 0; i < account->spans->len; i++) {
    const Span *span = &g_array_index (account->spans, Span, i);
    gint64 least = G_MAXINT64;

    for (gint64 slack = -SLACK; slack <= SLACK; slack += SLACK) {
      gint64 drift =
          get_drift (span, find_pace (paces, span->first.time + slack)->lead);

      least = ABS (drift) < ABS (least) ? drift : least;
    }
    report_drift (account, span, least, max_drift);
  }
}

void
timing_check (Account *const *accounts, guint n_accounts, gint64 max_drift)
{
  g_autoptr (GArray) paces = NULL;

  for (guint i = 0; i < n_accounts; i++) {
    if (paces)
      check_other_track (accounts[i], paces, max_drift);
    else if (accounts[i]->spans->len > 0)
      paces = check_first_track (accounts[i], max_drift);
  }
}
