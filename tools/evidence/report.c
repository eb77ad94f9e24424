/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The report's parts, and the words for them. */
#include "evidence/report.h"

#include "capture/flow.h"

static void
run_clear (gpointer run)
{
  flowsig_key_unref (((Run *) run)->signer);
}

Stream *
stream_new (const Flow *flow)
{
  Stream *stream = g_new0 (Stream, 1);

  stream->flow = *flow;
  stream->sources = g_array_new (FALSE, FALSE, sizeof (Source));
  stream->runs = g_array_new (FALSE, FALSE, sizeof (Run));
  g_array_set_clear_func (stream->runs, run_clear);
  stream->findings = g_array_new (FALSE, FALSE, sizeof (Finding));
  return stream;
}

void
stream_free (Stream *stream)
{
  g_array_unref (stream->sources);
  g_array_unref (stream->runs);
  g_array_unref (stream->findings);
  g_clear_pointer (&stream->misnamed, flowsig_key_unref);
  g_free (stream);
}

void
stream_note_certificate (Stream *stream, const FlowsigPacket *packet)
{
  const gchar *problem = flowsig_packet_get_certificate_problem (packet);

  if (problem)
    stream->certificate_problem = problem;
  if (!stream->misnamed &&
      flowsig_packet_get_certificate_fault (packet) ==
          FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME)
    stream->misnamed =
        flowsig_key_ref (flowsig_packet_get_refused_key (packet));
}

Report *
report_new (const gchar *path)
{
  Report *report = g_new0 (Report, 1);

  report->path = g_strdup (path);
  report->streams =
      g_ptr_array_new_with_free_func ((GDestroyNotify) stream_free);
  report->notes = g_ptr_array_new_with_free_func (g_free);
  return report;
}

void
report_free (Report *report)
{
  g_free (report->path);
  g_ptr_array_unref (report->streams);
  g_clear_pointer (&report->files, g_ptr_array_unref);
  g_clear_pointer (&report->changes, g_ptr_array_unref);
  g_clear_pointer (&report->parts, g_array_unref);
  g_free (report->source);
  g_free (report->summary);
  g_ptr_array_unref (report->notes);
  g_free (report);
}

Kind
kind_of_refusal (const FlowsigPacket *packet)
{
  switch (flowsig_packet_get_verdict (packet)) {
    case FLOWSIG_VERDICT_UNSIGNED:
      return KIND_UNSIGNED;
    case FLOWSIG_VERDICT_WRONG_CHAINING:
      return KIND_WRONG_CHAINING;
    case FLOWSIG_VERDICT_UNKNOWN_KEY:
      return flowsig_packet_is_revoked (packet) ? KIND_REVOKED
                                                : KIND_UNKNOWN_KEY;
    default:
      return KIND_ALTERED;
  }
}

const gchar *
kind_get_name (Kind kind)
{
  static const gchar *const names[N_KINDS] = {
    [KIND_AUTHENTIC] = "authentic",
    [KIND_ALTERED] = "altered",
    [KIND_UNSIGNED] = "unsigned",
    [KIND_CHANGED_CONFIG] = "changed-config",
    [KIND_FOREIGN] = "foreign",
    [KIND_WRONG_CHAINING] = "wrong-chaining",
    [KIND_REVOKED] = "revoked",
    [KIND_UNKNOWN_KEY] = "unknown-key",
    [KIND_TRUNCATED] = "truncated",
    [KIND_UNPROVED] = "unproved",
    [KIND_DUPLICATED] = "duplicated",
    [KIND_REORDERED] = "reordered",
    [KIND_MOVED] = "moved",
    [KIND_REGROUPED] = "regrouped",
    [KIND_HIDDEN] = "hidden",
    [KIND_MISTIMED] = "mistimed",
    [KIND_MISSING] = "missing",
    [KIND_MISSING_BLOCKS] = "missing-blocks",
    [KIND_MISSING_TRACKS] = "missing-tracks",
  };

  g_assert (kind < N_KINDS);
  return names[kind];
}

gchar *
describe_time (gint64 time)
{
  g_autoptr (GDateTime) date = time < 0
      ? NULL
      : g_date_time_new_from_unix_utc (time / G_TIME_SPAN_SECOND);

  if (!date)
    return g_strdup (
        time < 0 ? "an unknown time" : "a time after the year 9999");
  g_autofree gchar *seconds = g_date_time_format (date, "%Y-%m-%dT%H:%M:%S");
  return g_strdup_printf ("%s.%03dZ", seconds,
      (gint) (time % G_TIME_SPAN_SECOND / G_TIME_SPAN_MILLISECOND));
}

gchar *
describe_position (gint64 time)
{
  gint64 ms = (MAX (time, 0) + 500) / G_TIME_SPAN_MILLISECOND;
  gint64 hours = ms / 3600000;
  gint minutes = (gint) (ms / 60000 % 60), rest = (gint) (ms % 60000);

  return hours > 0
      ? g_strdup_printf ("%" G_GINT64_FORMAT ":%02d:%02d.%03d", hours, minutes,
            rest / 1000, rest % 1000)
      : g_strdup_printf ("%d:%02d.%03d", minutes, rest / 1000, rest % 1000);
}

gchar *
describe_stream (const Stream *stream)
{
  if (stream->type)
    return g_strdup_printf ("%s, %s", stream->type, stream->codec);
  if (!flow_has_addresses (&stream->flow))
    return g_strdup ("RTP without addresses");

  g_autofree gchar *source = endpoint_to_string (&stream->flow.source);
  g_autofree gchar *destination =
      endpoint_to_string (&stream->flow.destination);
  g_autofree gchar *channel = stream->flow.channel == CHANNEL_TURN
      ? g_strdup (", through TURN")
      : g_strdup_printf (", channel %d", stream->flow.channel - 1);
  return g_strdup_printf ("%s to %s%s%s%s", source, destination,
      stream->flow.is_tcp ? " over TCP" : "",
      stream->flow.channel ? channel : "",
      stream->flow.n_tunnels ? ", in a tunnel" : "");
}

gchar *
describe_frames (const Report *report)
{
  const Leftovers *leftovers = &report->leftovers;

  return g_strdup_printf ("%" G_GUINT64_FORMAT " examined, %" G_GUINT64_FORMAT
                          " other traffic, %" G_GUINT64_FORMAT
                          " unreadable, %" G_GUINT64_FORMAT " excluded",
      report->examined_frames, leftovers->other.frames,
      leftovers_sum_unreadable (leftovers).frames, leftovers->excluded.frames);
}

static void
append_range (GString *text, const gchar *one, const gchar *many, guint64 first,
    guint64 last)
{
  g_string_append_printf (
      text, "%s %" G_GUINT64_FORMAT, first == last ? one : many, first);
  if (first != last)
    g_string_append_printf (text, " to %" G_GUINT64_FORMAT, last);
}

static void
append_hole (GString *text, const Finding *hole)
{
  g_autofree gchar *from = describe_time (hole->from);
  g_autofree gchar *until = describe_time (hole->until);

  if (hole->kind == KIND_MISSING) {
    append_range (
        text, "packet", "packets", hole->index, hole->index + hole->count - 1);
    g_string_append_printf (
        text, " of block %u, signed at %s", hole->counter, from);
  } else {
    append_range (text, "block", "blocks", hole->counter,
        hole->counter + hole->count - 1);
    g_string_append_printf (text, ", in the %.3f s between %s and %s",
        (gdouble) (hole->until - hole->from) / G_TIME_SPAN_SECOND, from, until);
  }
}

static void
append_packets (GString *text, const Finding *finding)
{
  g_autofree gchar *from = describe_time (finding->from);

  if (finding->count > 1)
    g_string_append_printf (
        text, "%" G_GUINT64_FORMAT " packets in ", finding->count);
  append_range (
      text, "frame", "frames", finding->first_frame, finding->last_frame);
  if (finding->ssrc >= 0)
    g_string_append_printf (text, " (SSRC 0x%08x, %ssequence number %d)",
        (guint) finding->ssrc, finding->count > 1 ? "from " : "", finding->seq);
  if (finding->kind == KIND_UNKNOWN_KEY || finding->kind == KIND_REVOKED)
    g_string_append_printf (text, ", naming key %08x", finding->key_hint);
  if (finding->from >= 0)
    g_string_append_printf (text,
        finding->kind >= KIND_DUPLICATED ? ", signed at %s"
                                         : ", after the packet signed at %s",
        from);
}

static void
append_frames (GString *text, const Finding *finding)
{
  g_autofree gchar *from =
      describe_position (finding->from - finding->file_start);
  g_autofree gchar *until =
      describe_position (finding->until - finding->file_start);

  g_string_append_printf (text, "%" G_GUINT64_FORMAT " %s%s ", finding->count,
      finding->kind == KIND_MISSING_TRACKS ? "track" : "frame",
      finding->count == 1 ? "" : "s");
  if (finding->from == finding->until)
    g_string_append_printf (
        text, "%s %s", finding->kind == KIND_MISSING ? "after" : "at", from);
  else
    g_string_append_printf (text,
        finding->kind == KIND_MISSING ? "between %s and %s" : "from %s to %s",
        from, until);
  g_string_append_printf (text, " in %s", finding->file);
  if (finding->kind == KIND_UNKNOWN_KEY || finding->kind == KIND_REVOKED)
    g_string_append_printf (text, ", naming key %08x", finding->key_hint);
  if (finding->kind == KIND_MISTIMED)
    g_string_append_printf (text, ", up to %.3f s %s",
        (gdouble) ABS (finding->drift) / G_TIME_SPAN_SECOND,
        finding->drift > 0 ? "late" : "early");
}

gchar *
describe_finding (const Finding *finding)
{
  GString *text = g_string_new (NULL);

  if (finding->file)
    append_frames (text, finding);
  else if (finding->kind >= KIND_MISSING)
    append_hole (text, finding);
  else
    append_packets (text, finding);
  return g_string_free (text, FALSE);
}

gchar *
describe_counts (const guint64 counts[N_KINDS], Kind first, Kind last)
{
  GString *text = g_string_new (NULL);

  for (Kind kind = first; kind <= last; kind++) {
    const gchar *words = kind == KIND_UNKNOWN_KEY ? "under an unknown key"
                                                  : kind_get_name (kind);

    if (kind == KIND_WRONG_CHAINING)
      words = "with the wrong chaining";
    if (kind == KIND_REVOKED)
      words = "under a revoked key";
    if (kind == KIND_MOVED)
      words = "moved to another destination";
    if (kind == KIND_CHANGED_CONFIG)
      words = "with a changed configuration";
    if (kind == KIND_FOREIGN)
      words = "of another recording";
    if (kind == KIND_MISSING_TRACKS)
      words = counts[kind] == 1 ? "track missing" : "tracks missing";
    if (kind == KIND_MISSING_BLOCKS)
      words =
          counts[kind] == 1 ? "whole block missing" : "whole blocks missing";
    if (counts[kind] > 0)
      g_string_append_printf (text, "%s%" G_GUINT64_FORMAT " %s",
          text->len > 0 ? ", " : "", counts[kind], words);
  }
  return g_string_free (text, FALSE);
}
