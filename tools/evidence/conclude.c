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

/* NULL if all that may be media was checked. */
static gchar *
describe_unchecked (const Report *report)
{
  Stretches unreadable = leftovers_sum_unreadable (&report->leftovers);

  if (count_snapped (report) > 0)
    return g_strdup_printf ("%" G_GUINT64_FORMAT
                            " truncated or cut within their headers",
        count_snapped (report));
  if (report->counts[KIND_UNPROVED] > 0)
    return g_strdup_printf (
        "%" G_GUINT64_FORMAT " unproved", report->counts[KIND_UNPROVED]);
  return unreadable.count > 0
      ? g_strdup_printf ("what may be media cannot be read, from frame "
                         "%" G_GUINT64_FORMAT " on",
            unreadable.first_frame)
      : NULL;
}

static Outcome
decide (const Report *report, const Rules *rules, GString *text)
{
  const Leftovers *leftovers = &report->leftovers;
  guint64 authentic = report->counts[KIND_AUTHENTIC];
  g_autofree gchar *failures =
      describe_counts (report->counts, KIND_ALTERED, KIND_UNKNOWN_KEY);
  g_autofree gchar *unchecked = describe_unchecked (report);
  g_autofree gchar *losses =
      describe_counts (report->counts, KIND_DUPLICATED, KIND_MISSING_BLOCKS);
  g_autofree gchar *present = authentic == 1
      ? g_strdup ("the one packet is")
      : g_strdup_printf ("all %" G_GUINT64_FORMAT " packets are", authentic);
  gboolean lacking = *losses || report->capture.cut_off;
  const gchar *lack = *losses ? losses : "the file is cut off";

  if (*failures || unchecked) {
    g_string_printf (text, "NOT %s: %s; %" G_GUINT64_FORMAT " authentic",
        *failures ? "AUTHENTIC" : "CHECKED", *failures ? failures : unchecked,
        authentic);
    return *failures ? OUTCOME_NOT_AUTHENTIC : OUTCOME_UNUSABLE;
  }
  if (authentic == 0) {
    g_string_assign (text, "NOT CHECKED: no RTP was found");
    return OUTCOME_UNUSABLE;
  }
  if (lacking && rules->complete) {
    g_string_printf (text, "NOT COMPLETE: %s; %s authentic", lack, present);
    return OUTCOME_INCOMPLETE;
  }
  if (rules->strict &&
      (leftovers->other.count + leftovers->excluded.count > 0 ||
          report->capture.cut_off)) {
    g_string_printf (text,
        "NOT COMPLETE: %s authentic, but the recording holds more than those",
        present);
    return OUTCOME_INCOMPLETE;
  }
  g_string_printf (text, "AUTHENTIC: %s as signed%s%s", present,
      lacking ? "; " : "", lacking ? lack : "");
  return OUTCOME_AUTHENTIC;
}

static void
summarize (Report *report, const Rules *rules)
{
  GString *text = g_string_new (NULL);
  guint64 frames = report->capture.frames;

  report->outcome = decide (report, rules, text);
  if (report->source)
    g_string_append_printf (text, "; only what %s sent counts", report->source);
  if (report->examined_frames > 0 && report->examined_frames < frames)
    g_string_append_printf (text,
        "; %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " frames not examined",
        frames - report->examined_frames, frames);
  report->summary = g_string_free (g_string_append_c (text, '.'), FALSE);
}

static void
note_on_unreadable (Report *report)
{
  static const gchar *const causes[N_CAUSES] = {
    [CAUSE_HEADERS] = "Frames that end within their headers, by the snap "
                      "length or a wrong length field",
    [CAUSE_LINK] = "Frames of a link type that cannot be read",
    [CAUSE_FRAGMENTS] = "Fragments of datagrams that are incomplete, or that "
                        "contradict each other",
    [CAUSE_TCP] = "Frames with TCP bytes that lie beside a lost segment, fit "
                  "no packet, or were sent again differently",
    [CAUSE_TUNNEL] = "Frames with RTP in a kind of tunnel that cannot be read",
    [CAUSE_TRANSPORT_STREAM] = "Frames with MPEG-TS, without RTP, to the port "
                               "of a signed stream",
    [CAUSE_JOINED] = "Datagrams that look joined by offload, with pieces that "
                     "are no signed packets",
    [CAUSE_FEEDBACK] = "RTCP feedback that answers no stream, and that a bare "
                       "depayloader would play",
  };
  const Stretches *unreadable = report->leftovers.unreadable;

  for (Cause cause = 0; cause < N_CAUSES; cause++)
    if (unreadable[cause].count > 0 && causes[cause])
      report_add_note (report,
          "%s: %" G_GUINT64_FORMAT ", from frame %" G_GUINT64_FORMAT " on.",
          causes[cause], MAX (unreadable[cause].frames, 1),
          unreadable[cause].first_frame);
  if (unreadable[CAUSE_CONNECTION].count > 0)
    report_add_note (report,
        "A TCP connection to the port of a signed stream holds what could be "
        "packets, in no framing that can be read.");
  if (unreadable[CAUSE_CROWD].count > 0)
    report_add_note (report,
        "Among too many other flows to keep track of, one sent what may be RTP "
        "to a port that later got signed packets. Check one sender with "
        "--source, or filter the capture with tcpdump.");
  if (leftovers_sum_unreadable (&report->leftovers).count > 0)
    report_add_note (report,
        "What cannot be read is no sign of tampering, but could hide it. "
        "'flowsig extract --authentic' writes only what verified.");
}

static void
note_on_paths (Report *report)
{
  guint64 copies = 0, elsewhere = 0, with_values = 0, first = 1;

  for (guint i = 0; i < report->streams->len; i++) {
    const Stream *stream = report->streams->pdata[i];

    copies += stream->copies;
    elsewhere += stream->elsewhere;
    with_values += stream->with_unsigned_values;
  }
  if (copies > 0)
    report_add_note (report,
        "Streams that carry the same packets count as redundant paths, and "
        "each packet counts once. Packets that the fullest path lacks, and "
        "that a player on it alone would not get: %" G_GUINT64_FORMAT ".",
        elsewhere);
  if (with_values > 0)
    report_add_note (report,
        "Packets with header extension values that the signer declared "
        "mutable, which are unsigned and may have been changed: "
        "%" G_GUINT64_FORMAT ".",
        with_values);
  for (guint i = 0; report->parts->len > 1 && i < report->parts->len; i++) {
    const CapturePart *part = &g_array_index (report->parts, CapturePart, i);

    report_add_note (report,
        "%s has %" G_GUINT64_FORMAT " frames, which count from "
        "%" G_GUINT64_FORMAT ".",
        part->path, part->frames, first);
    first += part->frames;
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
        "Packets that are shorter than their headers say cannot be checked. "
        "That is no sign of tampering if the snap length cut them; capture "
        "again with 'tcpdump -s 0'.");
  if (counts[KIND_DUPLICATED] > 0)
    report_add_note (report,
        "Mirror ports and 'tcpdump -i any' can record a packet twice. That is "
        "no sign of tampering; 'flowsig extract --authentic' keeps one.");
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
  if (report->streams->len == 0 && report->capture.headless_frames == 0)
    report_add_note (report,
        "Of %" G_GUINT64_FORMAT " frames, %" G_GUINT64_FORMAT
        " hold UDP that is not RTP. --port names a port whose lone packets "
        "are RTP. What TLS or a VPN hides cannot be read.",
        report->capture.frames, report->other_datagrams);
  else if (report->leftovers.other.count > 0)
    report_add_note (report,
        "Nothing in the other traffic looked like RTP with a payload, but that "
        "is a guess. --strict passes only a file that has none.");
  if (report->source)
    report_add_note (report,
        "Others than %s may have sent to the same ports, and a player would "
        "mix that in. Addresses are not signed.",
        report->source);
  if (counts[KIND_AUTHENTIC] == 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "No signature fits. If the sender set a context, give the same one "
        "with --context.");
  if (counts[KIND_AUTHENTIC] == 0 &&
      counts[KIND_ALTERED] + counts[KIND_UNSIGNED] > 0)
    report_add_note (report,
        "A relay that rewrites packets, such as MediaMTX, strips or breaks "
        "their "
        "proofs. Frame proofs survive it: sign with flowframesign, and verify "
        "a "
        "media file.");
  if (counts[KIND_AUTHENTIC] > 0 && counts[KIND_ALTERED] > 0)
    report_add_note (report,
        "An altered packet's original also counts as missing, unless the "
        "capture has it too.");
}

void
report_note_on_streams (Report *report, const Rules *rules)
{
  gboolean has_issuers = rules->issuers != NULL;
  const gchar *noun = report->files ? "frame" : "packet";
  const gchar *problem = NULL;
  const FlowsigKey *misnamed = NULL;
  gboolean restarted = FALSE, short_hashes = FALSE, omitted = FALSE;
  gboolean has_ffs = FALSE;
  guint64 unsigned_rtcp = 0;

  for (guint i = 0; i < report->streams->len; i++) {
    const Stream *stream = report->streams->pdata[i];

    problem =
        stream->certificate_problem ? stream->certificate_problem : problem;
    misnamed = stream->misnamed ? stream->misnamed : misnamed;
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
        "public key or certificate with --key%s.",
        noun, has_issuers ? ", and no whole certificate for it is in the " : "",
        has_issuers ? report->files ? "recording" : "capture" : "",
        has_issuers ? "" : ", or its CA's certificate with --ca");
  if (misnamed && flowsig_key_get_name (misnamed))
    report_add_note (report,
        "A certificate is named '%s', and --expected-name is '%s'.",
        flowsig_key_get_name (misnamed), rules->expected_name);
  else if (misnamed)
    report_add_note (report,
        "A certificate has no name, and --expected-name is '%s'.",
        rules->expected_name);
  if (has_issuers || rules->crls)
    report_add_note (report,
        "Certificates were judged at each %s's signed time, not today, and %s.",
        noun,
        rules->crls ? "against the lists given: a compromised key proves "
                      "nothing, and a retired one what it signed before"
                    : "revocation was not checked; --crl does that");
  if (unsigned_rtcp > 0)
    report_add_note (report,
        "Unsigned RTCP packets beside the RTP, which were not judged: "
        "%" G_GUINT64_FORMAT ".",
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
report_conclude (Report *report, const Rules *rules)
{
  report->source = g_strdup (rules->source_text);
  summarize (report, rules);
  note_on_unreadable (report);
  note_on_capture (report);
  note_on_paths (report);
  report_note_on_streams (report, rules);
}
