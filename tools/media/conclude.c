/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the accounts to the outcome, and what the reader should be told. */
#include "media/audit.h"

typedef struct
{
  guint64 broken_pictures;
  guint64 n_trimmed;
  guint64 n_before_start;
  gboolean lacks_start;
  gboolean lacks_end;
} Totals;

static Totals
add_up (const MediaAudit *audit)
{
  Report *report = audit->report;
  Totals totals = { 0 };
  gint64 from = G_MAXINT64 / 2, until = 0;

  for (guint i = 0; i < audit->lanes->len; i++) {
    const Lane *lane = audit->lanes->pdata[i];

    from = MIN (from, lane->account.from);
    until = MAX (until, lane->account.until);
  }
  for (guint i = 0; i < audit->lanes->len; i++) {
    Lane *lane = audit->lanes->pdata[i];
    Stream *stream = lane->account.stream;

    stream->length = audit->file_start;
    account_end (&lane->account, from, until, audit->rules->max_drift);
    totals.n_before_start += lane->account.n_before_start;
    for (Kind kind = 0; kind < N_KINDS; kind++)
      report->counts[kind] += stream->counts[kind];
    report->intact += stream->intact;
    if (lane->type == TRACK_VIDEO)
      totals.broken_pictures += stream->counts[KIND_AUTHENTIC] - stream->intact;
    totals.lacks_start |= lane->account.lacks_start;
    totals.lacks_end |= lane->account.lacks_end;
    /* Encoders pad sound at both ends, and containers hide that. */
    if (lane->type == TRACK_VIDEO ||
        lane->account.n_trimmed > 3 * report->files->len)
      totals.n_trimmed += lane->account.n_trimmed;
  }
  return totals;
}

/* What keeps --strict from being met; each part starts with "; ". */
static gchar *
describe_reservations (const MediaAudit *audit, const Totals *totals)
{
  const GPtrArray *changes = audit->report->changes;
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < changes->len; i++)
    g_string_append_printf (
        text, "; the container %s", (gchar *) changes->pdata[i]);
  if (totals->n_before_start > 0)
    g_string_append (
        text, "; parameter sets before the first key frame not examined");
  if (audit->n_stubs > 0)
    g_string_append (text, "; a last frame that is cut short not examined");
  if (audit->n_data_tracks > 0)
    g_string_append_printf (text, "; %u data track%s not examined",
        audit->n_data_tracks, audit->n_data_tracks == 1 ? "" : "s");
  if (audit->other_files->len > 0)
    g_string_append_printf (text, "; %u other file%s not examined",
        audit->other_files->len, audit->other_files->len == 1 ? "" : "s");
  return g_string_free (text, FALSE);
}

static void
decide (const MediaAudit *audit, const Totals *totals)
{
  Report *report = audit->report;
  guint64 authentic = report->counts[KIND_AUTHENTIC];
  g_autofree gchar *failures =
      describe_counts (report->counts, KIND_ALTERED, KIND_UNKNOWN_KEY);
  g_autofree gchar *losses =
      describe_counts (report->counts, KIND_DUPLICATED, N_KINDS - 1);
  g_autofree gchar *reservations = describe_reservations (audit, totals);
  g_autoptr (GString) text = g_string_new (NULL);

  if (*failures) {
    report->outcome = OUTCOME_NOT_AUTHENTIC;
    g_string_printf (text, "NOT AUTHENTIC: %s; %" G_GUINT64_FORMAT " authentic",
        failures, authentic);
  } else if (authentic == 0) {
    report->outcome = OUTCOME_UNUSABLE;
    g_string_assign (text, "NOT CHECKED: no frame was found");
  } else {
    gboolean fails = (*losses && audit->rules->complete) ||
        (*reservations && audit->rules->strict);

    report->outcome = fails ? OUTCOME_INCOMPLETE : OUTCOME_AUTHENTIC;
    g_string_assign (text, fails ? "NOT COMPLETE: " : "AUTHENTIC: ");
    if (authentic == 1)
      g_string_append (text, "the one frame is as signed");
    else
      g_string_append_printf (
          text, "all %" G_GUINT64_FORMAT " frames are as signed", authentic);
    if (*losses)
      g_string_append_printf (text, "; %s", losses);
    if (totals->broken_pictures > 0)
      g_string_append_printf (text,
          "; %" G_GUINT64_FORMAT " picture%s not intact",
          totals->broken_pictures, totals->broken_pictures == 1 ? "" : "s");
    if (report->capture.cut_off)
      g_string_append (text, "; the file is cut off");
  }
  report->summary = g_strconcat (text->str, reservations, ".", NULL);
}

static void
note_on_failures (const MediaAudit *audit)
{
  Report *report = audit->report;
  const guint64 *counts = report->counts;

  if (counts[KIND_AUTHENTIC] == 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "No signature fits. If the sender set a context, give the same one "
        "with "
        "--context.");
  if (counts[KIND_AUTHENTIC] > 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "An altered frame's original also counts as missing. A frame that lost "
        "a "
        "packet, or that the end of an MPEG-TS or raw file cuts short, looks "
        "the "
        "same as one that was changed.");
  if (counts[KIND_UNSIGNED] > 0)
    report_add_note (report,
        "Unsigned frames were added, re-encoded or never signed. Subtitles, "
        "cover pictures and codecs other than H.264, H.265, VP8, Opus and AAC "
        "cannot be signed, and packet proofs do not reach a media file.");
  if (counts[KIND_CHANGED_CONFIG] > 0)
    report_add_note (report,
        "The parameter sets, or the sound's configuration, are not the signed "
        "ones. That can crop the picture or silence the sound without touching "
        "a frame.");
  if (counts[KIND_WRONG_CHAINING] > 0)
    report_add_note (report,
        "Some frames name a chaining that --accept-chaining leaves out. They "
        "were not checked, and may be authentic or forged.");
}

static void
note_on_gaps (const MediaAudit *audit, const Totals *totals)
{
  Report *report = audit->report;

  if (totals->broken_pictures > 0)
    report_add_note (report,
        "A picture that is not intact is authentic, but frames that it needs "
        "are "
        "missing or changed, so a player may not show it as it was sent.");
  if (report->counts[KIND_MISSING] > 0)
    report_add_note (
        report, "Loss in the network and a deliberate cut look the same.");
  if (totals->lacks_start)
    report_add_note (report,
        "The recording is cut: its signer's earlier frames are not here.");
  if (totals->lacks_end)
    report_add_note (report,
        "The recording is cut: its signer's later frames are not here.");
  if (totals->n_trimmed > 0)
    report_add_note (report,
        "Frames at the start or the end that are present but not played, as "
        "after a cut between key frames: %" G_GUINT64_FORMAT ".",
        totals->n_trimmed);
  if (report->capture.cut_off)
    report_add_note (report,
        "A file is cut off, as when recording stops abruptly. That is no sign "
        "of "
        "tampering.");
  for (guint i = 0; i < MIN (audit->other_files->len, MAX_CHANGES); i++)
    report_add_note (report,
        "%s is not a media file that can be read, and was not examined.",
        (gchar *) audit->other_files->pdata[i]);
}

void
media_conclude (const MediaAudit *audit)
{
  Totals totals = add_up (audit);

  decide (audit, &totals);
  note_on_failures (audit);
  note_on_gaps (audit, &totals);
  report_note_on_streams (audit->report, audit->rules);
}
