/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The report for a terminal. */
#include "command.h"
#include "evidence/report.h"

#define MAX_LINES 20
#define WIDTH 78

static void
print_run (const Stream *stream, const Run *run)
{
  const gchar *name = flowsig_key_get_name (run->signer);
  g_autofree gchar *from = describe_time (run->from);
  g_autofree gchar *until = describe_time (run->until);

  if (name)
    print_line ("  signer     \"%s\"", name);
  print_line ("  key        %s", flowsig_key_get_fingerprint (run->signer));
  print_line ("  signed     %s to %s (%.3f s)", from, until,
      (gdouble) (run->until - run->from) / G_TIME_SPAN_SECOND);
  if (stream->type) {
    g_autofree gchar *start = describe_position (run->start);
    g_autofree gchar *end = describe_position (run->end);

    print_line ("  run        frames %" G_GUINT64_FORMAT
                " to %" G_GUINT64_FORMAT ", at %s to %s in the video",
        run->first_frame, run->last_frame, start, end);
    return;
  }
  print_line ("  run        %08x, blocks %u to %u%s", run->instance,
      run->first_counter, run->last_counter,
      run->first_counter > 0 ? "; the earlier ones are not here" : "");
}

/* Failures come first, so that a lossy capture does not hide them. */
static void
print_findings (const Stream *stream)
{
  guint printed = 0;

  for (gint failures = TRUE; failures >= FALSE; failures--) {
    for (guint i = 0; i < stream->findings->len && printed < MAX_LINES; i++) {
      const Finding *finding = &g_array_index (stream->findings, Finding, i);

      if ((finding->kind <= KIND_UNKNOWN_KEY) == failures) {
        g_autofree gchar *text = describe_finding (finding);

        print_line ("  %-10s %s",
            kind_get_name (MIN (finding->kind, KIND_MISSING)), text);
        printed++;
      }
    }
  }
  if (printed < stream->findings->len)
    print_line ("  and %u more findings, which --json lists",
        stream->findings->len - printed);
}

static void
print_stream (const Stream *stream, guint number)
{
  g_autofree gchar *title = describe_stream (stream);
  g_autofree gchar *counts =
      describe_counts (stream->counts, KIND_AUTHENTIC, N_KINDS - 1);

  print_line ("%s %u: %s", stream->type ? "Track" : "Stream", number, title);
  for (guint i = 0; i < MIN (stream->runs->len, MAX_LINES); i++)
    print_run (stream, &g_array_index (stream->runs, Run, i));
  if (stream->runs->len > MAX_LINES)
    print_line ("  and %u more runs, which --json lists",
        stream->runs->len - MAX_LINES);
  for (guint i = 0; i < MIN (stream->sources->len, MAX_LINES); i++) {
    const Source *source = &g_array_index (stream->sources, Source, i);

    print_line ("  SSRC       0x%08x, %" G_GUINT64_FORMAT " authentic",
        source->ssrc, source->authentic);
  }
  print_line ("  %-10s %s", stream->type ? "frames" : "packets",
      *counts                  ? counts
          : stream->copies > 0 ? "only copies"
                               : "none");
  if (stream->copies > 0)
    print_line ("  copies     %" G_GUINT64_FORMAT
                " authentic, which another stream had first",
        stream->copies);
  if (stream->type && stream->counts[KIND_AUTHENTIC] > 0)
    print_line ("  intact     %" G_GUINT64_FORMAT, stream->intact);
  print_findings (stream);
  print_line ("%s", "");
}

static void
print_note (const gchar *note)
{
  for (const gchar *indent = "- "; *note; indent = "  ") {
    gsize size = strlen (note);
    const gchar *space =
        size > WIDTH ? g_strrstr_len (note, WIDTH + 1, " ") : NULL;

    if (space)
      size = (gsize) (space - note);
    print_line ("%s%.*s", indent, (gint) size, note);
    note += size + (space != NULL);
  }
}

void
report_print_text (const Report *report)
{
  for (guint i = 0; i < report->streams->len; i++)
    print_stream (report->streams->pdata[i], i + 1);
  if (report->parts) {
    g_autofree gchar *frames = describe_frames (report);

    print_line ("Frames: %s", frames);
    print_line ("%s", "");
  }
  for (guint i = 0; i < report->notes->len; i++)
    print_note (report->notes->pdata[i]);
  print_line ("%s", "");
  print_line ("%s", report->summary);
}
