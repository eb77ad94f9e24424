/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The report for programs. docs/command.md lists the members. */
#include "capture/flow.h"
#include "evidence/report.h"
#include "json.h"

static void
add_time (JsonBuilder *json, const gchar *name, gint64 time)
{
  g_autofree gchar *text = time < 0 ? NULL : describe_time (time);

  json_add_text (json, name, text);
}

static void
add_hex (JsonBuilder *json, const gchar *name, guint32 value)
{
  g_autofree gchar *text = g_strdup_printf ("%08x", value);

  json_add_text (json, name, text);
}

static void
add_counts (JsonBuilder *json, const guint64 counts[N_KINDS], gboolean is_media)
{
  for (Kind kind = 0; kind < N_KINDS; kind++)
    if (kind_get_styles (is_media)[kind].label)
      json_add_count (json,
          kind == KIND_AUTHENTIC ? "verified" : kind_get_name (kind),
          counts[kind]);
}

static void
add_source (JsonBuilder *json, gconstpointer element)
{
  const Source *source = element;

  json_add_count (json, "ssrc", source->ssrc);
  json_add_count (json, "verified", source->authentic);
}

static void
add_seconds (JsonBuilder *json, const gchar *name, gint64 time)
{
  gint64 ms = (time + (time < 0 ? -500 : 500)) / G_TIME_SPAN_MILLISECOND;

  json_builder_set_member_name (json, name);
  json_builder_add_double_value (json, (gdouble) ms / 1000);
}

static void
add_texts (JsonBuilder *json, const gchar *name, const GPtrArray *texts)
{
  json_open_array (json, name);
  for (guint i = 0; i < texts->len; i++) {
    g_autofree gchar *valid = g_utf8_make_valid (texts->pdata[i], -1);

    json_builder_add_string_value (json, valid);
  }
  json_builder_end_array (json);
}

static void
add_signer (JsonBuilder *json, const Run *run)
{
  json_add_text (
      json, "fingerprint", flowsig_key_get_fingerprint (run->signer));
  json_add_text (json, "name", flowsig_key_get_name (run->signer));
  json_add_text (json, "scheme", flowsig_key_get_scheme (run->signer));
  add_time (json, "from", run->from);
  add_time (json, "until", run->until);
  json_add_count (json, "hash-size", run->hash_size);
}

static void
add_run (JsonBuilder *json, gconstpointer element)
{
  const Run *run = element;

  add_signer (json, run);
  add_hex (json, "instance", run->instance);
  json_add_count (json, "first-block", run->first_counter);
  json_add_count (json, "last-block", run->last_counter);
}

static void
add_track_run (JsonBuilder *json, gconstpointer element)
{
  const Run *run = element;
  g_autofree gchar *id =
      g_strdup_printf ("%016" G_GINT64_MODIFIER "x", run->id);

  add_signer (json, run);
  json_add_text (json, "run", id);
  json_add_count (json, "first-number", run->first_frame);
  json_add_count (json, "last-number", run->last_frame);
  add_seconds (json, "start", run->start);
  add_seconds (json, "end", run->end);
}

static void
add_track_finding (JsonBuilder *json, gconstpointer element)
{
  const Finding *finding = element;

  json_add_text (json, "kind", kind_get_name (finding->kind));
  json_add_count (json, "count", finding->count);
  json_add_text (json, "file", finding->file);
  add_seconds (json, "start", finding->from - finding->file_start);
  add_seconds (json, "end", finding->until - finding->file_start);
  json_add_count (json, "first-frame", finding->first_frame);
  json_add_count (json, "last-frame", finding->last_frame);
  if (finding->kind == KIND_UNKNOWN_KEY || finding->kind == KIND_REVOKED)
    add_hex (json, "key-hint", finding->key_hint);
  if (finding->kind == KIND_MISTIMED)
    add_seconds (json, "drift", finding->drift);
}

static void
add_finding (JsonBuilder *json, gconstpointer element)
{
  const Finding *finding = element;

  json_add_text (json, "kind", kind_get_name (finding->kind));
  json_add_count (json, "count", finding->count);
  add_time (json, "from", finding->from);
  add_time (json, "until", finding->until);
  if (finding->kind >= KIND_MISSING) {
    add_hex (json, "instance", finding->instance);
    json_add_count (json, "block", finding->counter);
  } else {
    json_add_count (json, "first-frame", finding->first_frame);
    json_add_count (json, "last-frame", finding->last_frame);
  }
  if (finding->kind == KIND_MISSING)
    json_add_count (json, "index", finding->index);
  if (finding->kind == KIND_UNKNOWN_KEY || finding->kind == KIND_REVOKED)
    add_hex (json, "key-hint", finding->key_hint);
  if (finding->ssrc >= 0) {
    json_add_count (json, "ssrc", (guint64) finding->ssrc);
    json_add_count (json, "seq", (guint64) finding->seq);
  }
}

static void
add_objects (JsonBuilder *json, const gchar *name, GArray *array,
    void (*add) (JsonBuilder *json, gconstpointer element))
{
  json_open_array (json, name);
  for (gsize i = 0; i < array->len; i++) {
    add (json_builder_begin_object (json),
        array->data + i * g_array_get_element_size (array));
    json_builder_end_object (json);
  }
  json_builder_end_array (json);
}

static void
add_track (JsonBuilder *json, const Stream *stream)
{
  json_builder_begin_object (json);
  json_add_text (json, "type", stream->type);
  json_add_text (json, "codec", stream->codec);
  add_counts (json, stream->counts, TRUE);
  json_add_count (json, "intact", stream->intact);
  json_add_text (json, "certificate-problem", stream->certificate_problem);
  add_objects (json, "runs", stream->runs, add_track_run);
  add_objects (json, "findings", stream->findings, add_track_finding);
  json_add_flag (json, "findings-omitted", stream->findings_omitted);
  json_builder_end_object (json);
}

static void
add_stream (JsonBuilder *json, const Stream *stream)
{
  gboolean has_addresses = flow_has_addresses (&stream->flow);
  g_autofree gchar *source =
      has_addresses ? endpoint_to_string (&stream->flow.source) : NULL;
  g_autofree gchar *destination =
      has_addresses ? endpoint_to_string (&stream->flow.destination) : NULL;

  json_builder_begin_object (json);
  json_add_text (json, "source", source);
  json_add_text (json, "destination", destination);
  json_add_text (json, "transport",
      has_addresses ? stream->flow.is_tcp ? "tcp" : "udp" : NULL);
  if (stream->flow.channel > 0 && stream->flow.channel != CHANNEL_TURN)
    json_add_count (json, "channel", stream->flow.channel - 1);
  add_counts (json, stream->counts, FALSE);
  json_add_count (json, "copies", stream->copies);
  json_add_count (json, "with-unsigned-values", stream->with_unsigned_values);
  json_add_count (json, "unsigned-rtcp", stream->unsigned_rtcp);
  json_add_count (json, "carriers", stream->carriers);
  json_add_text (json, "certificate-problem", stream->certificate_problem);
  add_objects (json, "ssrcs", stream->sources, add_source);
  add_objects (json, "runs", stream->runs, add_run);
  add_objects (json, "findings", stream->findings, add_finding);
  json_add_flag (json, "findings-omitted", stream->findings_omitted);
  json_builder_end_object (json);
}

static void
add_part (JsonBuilder *json, gconstpointer element)
{
  const CapturePart *part = element;

  json_add_text (json, "file", part->path);
  json_add_count (json, "frames", part->frames);
}

static void
add_capture (JsonBuilder *json, const Report *report)
{
  const Leftovers *leftovers = &report->leftovers;

  json_add_count (json, "examined-frames", report->examined_frames);
  json_add_count (json, "other-frames", leftovers->other.frames);
  json_add_count (
      json, "unreadable-frames", leftovers_sum_unreadable (leftovers).frames);
  json_add_count (json, "excluded-frames", leftovers->excluded.frames);
  json_add_text (json, "source", report->source);
  json_add_count (json, "other-datagrams", report->other_datagrams);
  json_add_count (json, "headless-frames", report->capture.headless_frames);
  add_objects (json, "captures", report->parts, add_part);
}

void
report_print_json (const Report *report)
{
  static const gchar *const outcomes[] = {
    [OUTCOME_AUTHENTIC] = "authentic",
    [OUTCOME_NOT_AUTHENTIC] = "not-authentic",
    [OUTCOME_INCOMPLETE] = "incomplete",
    [OUTCOME_UNUSABLE] = "unusable",
  };
  g_autoptr (JsonBuilder) json = json_builder_new ();

  json_builder_begin_object (json);
  json_add_text (json, "file", report->path);
  json_add_text (json, "outcome", outcomes[report->outcome]);
  json_add_text (json, "summary", report->summary);
  add_counts (json, report->counts, report->files != NULL);
  json_add_count (json, "frames", report->capture.frames);
  if (report->files) {
    json_add_count (json, "intact", report->intact);
    add_texts (json, "files", report->files);
    add_texts (json, "container-changes", report->changes);
  } else {
    add_capture (json, report);
  }
  json_add_flag (json, "cut-off", report->capture.cut_off);

  json_open_array (json, "streams");
  for (guint i = 0; i < report->streams->len; i++)
    (report->files ? add_track : add_stream) (json, report->streams->pdata[i]);
  json_builder_end_array (json);

  add_texts (json, "notes", report->notes);
  json_builder_end_object (json);
  json_print (json);
}
