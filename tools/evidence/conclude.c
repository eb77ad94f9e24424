/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the counts to the outcome, and what the reader should be told. */
#include "evidence/report.h"

void
report_add_note (Report *report, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_ptr_array_add (report->notes, g_strdup_vprintf (format, arguments));
  va_end (arguments);
}

/* A frame cut within its headers belongs to no stream, but may have been RTP.
 */
static guint64
count_snapped (const Report *report)
{
  return report->counts[KIND_TRUNCATED] + report->capture.headless_frames;
}

static void
decide (Report *report, gboolean complete)
{
  guint64 authentic = report->counts[KIND_AUTHENTIC];
  g_autofree gchar *failures =
      describe_counts (report->counts, KIND_ALTERED, KIND_UNKNOWN_KEY);
  g_autofree gchar *losses =
      describe_counts (report->counts, KIND_DUPLICATED, KIND_MISSING_BLOCKS);
  g_autofree gchar *present = authentic == 1
      ? g_strdup ("the one packet is")
      : g_strdup_printf ("all %" G_GUINT64_FORMAT " packets are", authentic);
  gboolean lacking = *losses || report->capture.cut_off;
  const gchar *lack = *losses ? losses : "the file is cut off";

  if (*failures) {
    report->outcome = OUTCOME_NOT_AUTHENTIC;
    report->summary =
        g_strdup_printf ("NOT AUTHENTIC: %s; %" G_GUINT64_FORMAT " authentic.",
            failures, authentic);
  } else if (count_snapped (report) > 0) {
    report->outcome = OUTCOME_UNUSABLE;
    report->summary = g_strdup_printf (
        "NOT CHECKED: %" G_GUINT64_FORMAT
        " truncated by the snap length; %" G_GUINT64_FORMAT " authentic.",
        count_snapped (report), authentic);
  } else if (report->counts[KIND_UNPROVED] > 0) {
    report->outcome = OUTCOME_UNUSABLE;
    report->summary =
        g_strdup_printf ("NOT CHECKED: %" G_GUINT64_FORMAT
                         " unproved; %" G_GUINT64_FORMAT " authentic.",
            report->counts[KIND_UNPROVED], authentic);
  } else if (authentic == 0) {
    report->outcome = OUTCOME_UNUSABLE;
    report->summary = g_strdup ("NOT CHECKED: no RTP was found.");
  } else if (lacking && complete) {
    report->outcome = OUTCOME_INCOMPLETE;
    report->summary =
        g_strdup_printf ("NOT COMPLETE: %s; %s authentic.", lack, present);
  } else {
    report->outcome = OUTCOME_AUTHENTIC;
    report->summary = g_strdup_printf ("AUTHENTIC: %s as signed%s%s.", present,
        lacking ? "; " : "", lacking ? lack : "");
  }
}

static void
note_on_capture (Report *report)
{
  const guint64 *counts = report->counts;

  if (report->capture.cut_off)
    report_add_note (report,
        "The file is cut off in the middle of a packet, as when recording "
        "stops abruptly. That is no sign of tampering.");
  if (count_snapped (report) > 0)
    report_add_note (report,
        "The snap length was too short to keep whole packets, so they cannot "
        "be checked. That is no sign of tampering; capture again with 'tcpdump "
        "-s 0'.");
  if (counts[KIND_UNPROVED] > 0)
    report_add_note (report,
        "In a low-overhead mode, packets are proved by other packets. Those "
        "that would prove the unproved ones were lost, altered, or sent "
        "outside the recording. That is no sign of tampering with them, but "
        "nothing shows them to be authentic.");
  if (counts[KIND_WRONG_CHAINING] > 0)
    report_add_note (report,
        "Some packets name a chaining that --accept-chaining leaves out. They "
        "were not checked, and may be authentic or forged.");
  if (report->capture.headless_frames > 0)
    report_add_note (report,
        "Frames cut within their headers, which may be RTP and are in no "
        "stream's counts: %" G_GUINT64_FORMAT ".",
        report->capture.headless_frames);
  if (report->capture.unfinished_datagrams > 0)
    report_add_note (report,
        "IP datagrams that lack fragments, and were not checked: "
        "%" G_GUINT64_FORMAT ".",
        report->capture.unfinished_datagrams);
  if (report->streams->len == 0 && report->capture.headless_frames == 0)
    report_add_note (report,
        "Of %" G_GUINT64_FORMAT " frames, %" G_GUINT64_FORMAT
        " hold UDP that is not RTP. RTP over TCP, in tunnels or through TURN "
        "is not read.",
        report->capture.frames, report->other_datagrams);
  if (counts[KIND_AUTHENTIC] == 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "No signature fits. If the sender set a context, give the same one "
        "with --context.");
  if (counts[KIND_AUTHENTIC] > 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "An altered packet's original also counts as missing, unless the "
        "capture has it too.");
}

void
report_note_on_streams (Report *report, gboolean has_issuers)
{
  const gchar *noun = report->files ? "frame" : "packet";
  const gchar *problem = NULL;
  gboolean restarted = FALSE, short_hashes = FALSE, omitted = FALSE;
  gboolean has_ffs = FALSE;
  guint64 unsigned_rtcp = 0;

  for (guint i = 0; i < report->streams->len; i++) {
    const Stream *stream = report->streams->pdata[i];

    problem =
        stream->certificate_problem ? stream->certificate_problem : problem;
    restarted |= stream->runs->len > 1;
    omitted |= stream->findings_omitted;
    unsigned_rtcp += stream->unsigned_rtcp;
    for (guint j = 0; j < stream->runs->len; j++) {
      const Run *run = &g_array_index (stream->runs, Run, j);

      short_hashes |= run->hash_size < 32;
      has_ffs |= g_str_has_suffix (flowsig_key_get_scheme (run->signer), "ffs");
    }
  }

  if (problem)
    report_add_note (report, "A certificate was refused: %s.", problem);
  else if (report->counts[KIND_UNKNOWN_KEY] > 0)
    report_add_note (report,
        "Some %ss name a key that was not given%s%s. Give the sender's "
        "public key or certificate with --key.",
        noun, has_issuers ? ", and no whole certificate for it is in the " : "",
        has_issuers ? report->files ? "recording" : "capture" : "");
  if (has_issuers)
    report_add_note (report,
        "Certificates were judged at each %s's signed time, not today, and "
        "revocation was not checked.",
        noun);
  if (unsigned_rtcp > 0)
    report_add_note (report,
        "Unsigned RTCP packets beside the RTP, which carry no media and were "
        "not judged: %" G_GUINT64_FORMAT ".",
        unsigned_rtcp);
  if (omitted)
    report_add_note (
        report, "Not every finding is listed, but the counts are complete.");
  if (!report->files &&
      report->counts[KIND_MISSING] + report->counts[KIND_MISSING_BLOCKS] > 0)
    report_add_note (report,
        "Loss in the network and a deliberate cut look the same. How many "
        "packets a missing block had cannot be known.");
  if (restarted)
    report_add_note (report,
        "A stream has several runs: its sender restarted or changed its key, "
        "or recordings were joined. What lay between them cannot be known.");
  if (report->counts[KIND_AUTHENTIC] > 0)
    report_add_note (report, "%s",
        report->files
            ? "Times are the signer's own claim. The container and its "
              "metadata are not signed, and what a live signer sent after the "
              "last frame, or in other tracks, cannot be known."
            : "A cut at either end of a run, or a stream left out entirely, "
              "cannot "
              "be known. Times are the signer's own claim, and addresses are "
              "not "
              "signed.");
  if (has_ffs)
    report_add_note (report,
        "With an ffs or effs key the signer, and nobody else, could have "
        "prepared two blocks for one signature, in about 2^64 steps. "
        "hash-size=32 does not widen its 128-bit challenge; another scheme "
        "with hash-size=32 rules that out.");
  else if (short_hashes)
    report_add_note (report,
        "With 16-byte hashes the signer, and nobody else, could have prepared "
        "two %ss for one proof, in about 2^64 steps. hash-size=32 rules "
        "that out.",
        noun);
}

void
report_conclude (Report *report, gboolean complete, gboolean has_issuers)
{
  decide (report, complete);
  note_on_capture (report);
  report_note_on_streams (report, has_issuers);
}
