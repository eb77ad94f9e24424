/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signer of whole files names the recording in each of its tracks. */
#include "media/audit.h"

/* Where recordings are joined, their tracks do not meet exactly. */
#define SLACK (2 * G_TIME_SPAN_SECOND)

typedef struct
{
  const Origin *first;
  Lane *lane;
  /* Where the first track has it. */
  gint64 from;
  gint64 until;
  gboolean has_track[G_MAXUINT8];
} Recording;

static void
report_missing (gpointer id, gpointer data, gpointer unused)
{
  Recording *recording = data;
  const Origin *first = recording->first;
  guint64 missing = 0;

  for (guint8 number = 0; number < first->n_tracks; number++)
    missing += !recording->has_track[number];
  if (missing > 0)
    account_report (&recording->lane->account, KIND_MISSING_TRACKS, missing,
        &first->first, &first->last);
}

static gboolean
covers (const Recording *recording, const Origin *origin)
{
  return origin->first.time >= recording->from - SLACK &&
      origin->last.time <= recording->until + SLACK;
}

/* The first track with authentic frames says which recordings the file is of.
 * Id 0 stands for live streams, which name none. */
void
recordings_check (Lane *const *lanes, guint n_lanes)
{
  g_autoptr (GHashTable) recordings =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, g_free);

  for (guint i = 0; i < n_lanes; i++) {
    gboolean is_first = g_hash_table_size (recordings) == 0;

    for (guint j = 0; j < lanes[i]->origins->len; j++) {
      Origin *origin = &g_array_index (lanes[i]->origins, Origin, j);
      Recording *recording =
          g_hash_table_lookup (recordings, &origin->recording);

      if (!recording && is_first) {
        recording = g_new (Recording, 1);
        *recording =
            (Recording){ origin, lanes[i], G_MAXINT64 / 2, G_MININT64 / 2 };
        g_hash_table_insert (recordings, &origin->recording, recording);
      }
      if (recording && is_first) {
        recording->from = MIN (recording->from, origin->first.time);
        recording->until = MAX (recording->until, origin->last.time);
      }
      if (recording &&
          (is_first || g_hash_table_size (recordings) == 1 ||
              covers (recording, origin)))
        recording->has_track[origin->number] = TRUE;
      else
        account_report (&lanes[i]->account, KIND_FOREIGN, origin->count,
            &origin->first, &origin->last);
    }
  }
  g_hash_table_foreach (recordings, report_missing, NULL);
}
