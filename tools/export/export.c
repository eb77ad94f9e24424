/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig export: a capture's authentic video and sound, as a file that plays.
 */
#include "base/error.h"
#include "command.h"
#include "export/framer.h"

#include <string.h>

#define EXIT_NOT_AUTHENTIC 1
#define MAX_BACKLOG ((gsize) 16 * 1024 * 1024)
#define MAX_SORTED_BYTES ((gsize) 8 * 1024 * 1024)
#define BOOKKEEPING_SIZE 256
#define MAX_INDEXED_FRAMES 100000

static const gchar summary[] =
    "Writes the authentic H.264, H.265 or VP8 of a capture, and its sound, to "
    "OUT,\n"
    "which ends in .mkv, .mp4, .webm or .ts. Nothing is re-encoded. Frame "
    "proofs\n"
    "are kept, but packet proofs stay with the capture.\n"
    "\n"
    "TIME is a signed time, as in 2026-01-31T12:00:00.000Z, or seconds after\n"
    "that of the first authentic packet. The file starts at a key frame.\n"
    "\n"
    "Exits with 0 if it is written, 1 if it is written but something in the\n"
    "capture failed verification, and 2 if it is not written.";

typedef struct
{
  Framer *framer;
  /* From the rehearsal, or NULL. Only a track that has one gets a number. */
  CodedFrame *first;
  guint number;
  guint64 n_written;
} Track;

typedef struct
{
  const Plan *plan;
  Track tracks[MAX_TRACKS];
  guint n_tracks;
  /* NULL in the rehearsal, which ends once each track has had a frame. */
  Muxer *muxer;
  gint64 start;
  gint64 end;

  Scan scan;
  Timeline timeline;
  /* A Track for each packet that waits, so that they interleave as they came.
   */
  GQueue turns;
  gsize waiting_bytes;
} Export;

static void
export_clear (Export *self)
{
  for (guint i = 0; i < self->n_tracks; i++) {
    g_clear_pointer (&self->tracks[i].framer, framer_free);
    g_clear_pointer (&self->tracks[i].first, coded_frame_free);
  }
  g_clear_pointer (&self->muxer, muxer_close);
  g_queue_clear (&self->turns);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Export, export_clear)

static gboolean
pass_frames_on (Export *self, Track *track, GError **error)
{
  while (track->framer->frames.length > 0) {
    g_autoptr (CodedFrame) frame = g_queue_pop_head (&track->framer->frames);

    if (!self->muxer && !track->first) {
      track->first = g_steal_pointer (&frame);
      self->scan.is_done = TRUE;
      for (guint i = 0; i < self->n_tracks; i++)
        self->scan.is_done &= self->tracks[i].first != NULL;
    } else if (self->muxer && track->first) {
      frame->time -= self->start;
      frame->decode_time -= self->start;
      self->end = MAX (self->end, frame->time + frame->duration);
      track->n_written++;
      if (!containers->write_frame (self->muxer, track->number, frame, error))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean
work_off (Export *self, gsize bytes_to_leave, GError **error)
{
  while (self->waiting_bytes > bytes_to_leave) {
    Track *track = g_queue_pop_head (&self->turns);

    self->waiting_bytes -= framer_step (track->framer) + BOOKKEEPING_SIZE;
    if (!pass_frames_on (self, track, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_packet (const Scanned *scanned, gpointer user_data, GError **error)
{
  Export *self = user_data;
  g_autoptr (GBytes) data = NULL;
  Sorted packet = { .position = place_get_position (&scanned->peek->place),
    scanned->time };

  packet.feed = survey_find (self->plan->survey, scanned, &data, &packet.rtp);
  packet.data = data;
  for (guint i = 0; packet.feed && i < self->n_tracks; i++) {
    Framer *framer = self->tracks[i].framer;

    if (framer->track == self->plan->track_of[packet.feed->index] &&
        sorter_push (&framer->sorter, &packet)) {
      g_queue_push_tail (&self->turns, &self->tracks[i]);
      self->waiting_bytes += g_bytes_get_size (data) + BOOKKEEPING_SIZE;
    }
  }
  return work_off (self, MAX_SORTED_BYTES, error);
}

static gboolean
play (Export *self, GError **error)
{
  const Plan *plan = self->plan;

  self->scan = (Scan){ plan->survey->scan.choice, .max_backlog = MAX_BACKLOG,
    .take = add_packet, self };
  self->timeline = (Timeline){ 0 };
  self->n_tracks = plan->tracks->len;
  for (guint i = 0; i < self->n_tracks; i++) {
    g_clear_pointer (&self->tracks[i].framer, framer_free);
    if (!(self->tracks[i].framer = framer_new (
              plan, plan->tracks->pdata[i], &self->timeline, error)))
      return FALSE;
  }
  if (!scan_run (&self->scan, error) || !work_off (self, 0, error))
    return FALSE;
  for (guint i = 0; i < self->n_tracks; i++)
    framer_finish (self->tracks[i].framer);
  return TRUE;
}

static gboolean
create_file (Export *self, const Output *output, GError **error)
{
  const Framer *video = self->tracks[0].framer;
  g_autoptr (GBytes) sets = NULL;
  RtpTrack formats[MAX_TRACKS];
  guint64 n_frames = 0;
  guint count = 0;

  if (coding_is_video (video->track->first->coding) && !self->tracks[0].first)
    return flowsig_fail (error, FILE, "%s",
        video->lacks_sets
            ? "the video's parameter sets are not in the capture; give --sdp "
              "the sender's SDP"
            : "the video has no whole key frame in that time; choose a longer "
              "one, or the sound alone with --ssrc");
  for (Track *track = self->tracks; track < self->tracks + self->n_tracks;
       track++) {
    const CodedFrame *first = track->first;
    RtpTrack *format = &formats[count];

    if (!first)
      continue;
    self->start = count == 0 ? first->time : MIN (self->start, first->time);
    track->number = count++;
    n_frames += track->framer->track->n_frames;
    *format = track->framer->track->format;
    format->first_frame = first->data;
    if (format->channels == 0)
      format->config = sets =
          containers->find_sets (video->depayloader, first->data);
  }
  if (count == 0)
    return flowsig_fail (
        error, FILE, "no whole frame lies in that time; choose another");
  self->muxer =
      containers->create_for_rtp (formats, count, output_get_draft (output),
          output->name, n_frames > MAX_INDEXED_FRAMES, error);
  return self->muxer != NULL;
}

static void
tell_of_track (const Track *track)
{
  const Framer *framer = track->framer;
  const Feed *feed = framer->track->first;
  const gchar *coding = codings[feed->coding].name;
  g_autofree gchar *name = feed_describe (feed);

  print_line ("  %" G_GUINT64_FORMAT " frame%s of %s", track->n_written,
      track->n_written == 1 ? "" : "s", name);
  if (framer->n_dropped > 0)
    complain ("frames of %s left out, as they are not whole%s: "
              "%" G_GUINT64_FORMAT,
        coding,
        coding_is_video (feed->coding) ? " or need one that is missing" : "",
        framer->n_dropped);
  if (framer->sorter.n_late > 0)
    complain ("packets of %s left out, as they lie too far from their place: "
              "%" G_GUINT64_FORMAT,
        coding, framer->sorter.n_late);
  if (framer->uses_sdp)
    complain (
        "the configuration of %s is from the SDP, which is not signed", coding);
}

static void
tell (const Export *self, const Output *output)
{
  g_autofree gchar *length = describe_position (self->end);

  scan_warn (&self->scan);
  print_line ("Exported %s to %s:", length, output->name);
  for (guint i = 0; i < self->n_tracks; i++)
    tell_of_track (&self->tracks[i]);
  if (self->timeline.n_leaps > 0)
    complain ("the signed times leap back, or ahead by over an hour, where the "
              "file plays on");
  print_line ("The packet proofs stay with the capture, so keep it as the "
              "evidence. Any frame proofs are in the file.");
}

static const gchar *
find_ending (const gchar *path)
{
  static const gchar *const endings[] = { ".mkv", ".mp4", ".webm", ".ts" };
  const gchar *dot = strrchr (path, '.');

  for (gsize i = 0; dot && i < G_N_ELEMENTS (endings); i++)
    if (g_ascii_strcasecmp (dot, endings[i]) == 0)
      return endings[i];
  return NULL;
}

static gboolean
write_file (
    Choice *choice, const gchar *sdp_path, const gchar *out, GError **error)
{
  g_autofree gchar *sdp = sdp_path ? sdp_load (sdp_path, error) : NULL;
  g_autoptr (Output) output = NULL;
  g_autoptr (Survey) survey = NULL;
  g_autoptr (Plan) plan = NULL;
  g_auto (Export) self = { 0 };

  if (*error || !choice_pin (choice, "export", error) ||
      !media_load_module (error))
    return FALSE;
  if (is_media (choice->paths[0]))
    return flowsig_fail (error, FILE,
        "%s is a media file already; 'flowsig extract' cuts those",
        choice->paths[0]);
  if (!(output = output_open_file (out, &media_kind,
            (const gchar *const *) choice->paths, g_strv_length (choice->paths),
            error)) ||
      !choice_examine (choice, error) ||
      !(survey = survey_new (choice, MAX_BACKLOG, error)) ||
      !(self.plan = plan = plan_new (survey, sdp, find_ending (out), error)))
    return FALSE;
  /* A file's header needs each track's first frame, so there is a rehearsal. */
  if (!play (&self, error) || !create_file (&self, output, error) ||
      !play (&self, error) || !containers->finish (self.muxer, error) ||
      !choice_check_pins (choice, error) || !output_commit (output, error))
    return FALSE;
  tell (&self, output);
  return TRUE;
}

gint
command_export (gint argc, gchar **argv)
{
  g_auto (Choice) choice = { 0 };
  g_autofree gchar *sdp = NULL;
  g_autoptr (GError) error = NULL;
  const GOptionEntry entries[] = {
    CHOICE_OPTION_ENTRIES (&choice),
    { "sdp", 0, 0, G_OPTION_ARG_FILENAME, &sdp,
        "For AAC, and for parameter sets that the packets lack", "FILE" },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "CAPTURE... OUT", summary, entries))
    return EXIT_UNUSABLE;
  if (argc < 3 || !find_ending (argv[argc - 1]))
    return complain ("give the capture, and then a name that ends in .mkv, "
                     ".mp4, .webm or .ts, as in 'flowsig export --key cam.pub "
                     "call.pcap call.mkv'");
  if (!choice_prepare (&choice, argv + 1, (guint) argc - 1, &error) ||
      !rules_prepare (&choice.rules, &error) ||
      !write_file (&choice, sdp, argv[argc - 1], &error))
    return complain ("%s", error->message);
  return choice.report->outcome == OUTCOME_NOT_AUTHENTIC ? EXIT_NOT_AUTHENTIC
                                                         : EXIT_SUCCESS;
}
