/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/examine.h"

#include "evidence/audit.h"
#include "progress.h"

#define FRAMES_PER_PROGRESS_CHECK 256

static gboolean
read_all (CaptureReader *reader, Audit *audit, GError **error)
{
  const CaptureStatus *status = capture_reader_get_status (reader);
  g_auto (Progress) progress = progress_start ();
  g_autoptr (GError) failure = NULL;
  Datagram datagram;

  while (capture_reader_next (reader, &datagram, &failure) &&
      audit_add (audit, &datagram, NULL))
    if (datagram.number % FRAMES_PER_PROGRESS_CHECK == 0)
      progress_bar (&progress, status->bytes, status->total_bytes);
  /* A limit that was passed comes before any damage that was read later. */
  if (!audit_catch_up (audit, error))
    return FALSE;
  if (!failure)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}

Report *
examine_captures (const gchar *const *paths, const Rules *rules,
    GByteArray *authentic, GError **error)
{
  g_autoptr (CaptureReader) reader = capture_reader_open_all (paths, error);

  if (!reader)
    return NULL;

  GArray *parts = capture_reader_get_parts (reader);
  g_autoptr (Audit) audit =
      audit_new (rules, capture_reader_get_leftovers (reader), authentic);
  g_autoptr (Report) report =
      report_new (g_array_index (parts, CapturePart, 0).path);
  if (!read_all (reader, audit, error) || !audit_close (audit, report, error))
    return NULL;
  report->capture = *capture_reader_get_status (reader);
  report->parts = g_array_ref (parts);
  report_conclude (report, rules);
  return g_steal_pointer (&report);
}
