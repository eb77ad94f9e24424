/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig extract on a media file. */
#include "media/media.h"

#include "command.h"
#include "output.h"
#include "progress.h"

/* More than pictures are ever reordered by, or tracks interleaved. */
#define LOOK_AHEAD (10 * G_TIME_SPAN_SECOND)

/* A video track's samples from `first` up to `end`, in decoding order. */
typedef struct
{
  gboolean has_start;
  guint64 first;
  gint64 first_time;
  guint64 end;
} Range;

typedef struct
{
  Bound bounds[2];
  /* The times in the video of the earliest and the latest frame within them. */
  gboolean has_frames;
  gint64 from;
  gint64 until;
  gboolean has_proofs;
  gint64 length;
  Range ranges[CONTAINER_MAX_TRACKS];
} Clip;

static gboolean
find_times (const Container *container, const Sample *sample, guint64 index,
    const FlowsigPacket *packet, gpointer user_data)
{
  Clip *clip = user_data;
  const Bound *bounds = clip->bounds;
  guint64 run, number;
  gint64 times[2] = { 0, sample->time };

  if (!packet || !flowsig_packet_get_frame_place (packet, &run, &number, times))
    return TRUE;
  clip->has_proofs = TRUE;
  clip->length = MAX (clip->length, sample->time + sample->duration);
  if ((times[bounds[0].relative] + MAX (sample->duration - 1, 0)) / 1000 >=
          bounds[0].ms &&
      times[bounds[1].relative] / 1000 <= bounds[1].ms) {
    gint64 start = bounds[0].relative ? MAX (sample->time, bounds[0].ms * 1000)
                                      : sample->time;

    clip->from = clip->has_frames ? MIN (clip->from, start) : start;
    clip->until =
        clip->has_frames ? MAX (clip->until, sample->time) : sample->time;
    clip->has_frames = TRUE;
  }
  return !bounds[1].relative ||
      (sample->time - LOOK_AHEAD) / 1000 <= bounds[1].ms;
}

/* The start must be one that the signer declared, since only those carry the
 * parameter sets and the certificates. */
static gboolean
find_ranges (const Container *container, const Sample *sample, guint64 index,
    const FlowsigPacket *packet, gpointer user_data)
{
  Clip *clip = user_data;
  Range *range = &clip->ranges[sample->track];

  if (container->tracks[sample->track].type == TRACK_VIDEO && packet &&
      sample->time <= clip->until) {
    if (flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_START &&
        (!range->has_start || sample->time <= clip->from))
      *range = (Range){ TRUE, index, sample->time };
    range->end = index + 1;
  }
  return sample->time - LOOK_AHEAD <= clip->until;
}

static gboolean
is_wanted (const Clip *clip, const ContainerTrack *track, const Sample *sample,
    guint64 index)
{
  const Range *range = &clip->ranges[sample->track];

  if (sample->is_cut_short)
    return FALSE;
  if (track->type == TRACK_VIDEO && track->codec)
    return range->has_start && index >= range->first && index < range->end;
  return sample->time + MAX (sample->duration, 1) > clip->from &&
      sample->time <= clip->until;
}

/* The muxer is made late, so that it gets the configuration of that moment. */
static guint64
copy (const Clip *clip, const gchar *in, Output *output, GError **error)
{
  g_autoptr (Container) container = containers->open (in, FALSE, error);
  g_autoptr (Muxer) muxer = NULL;
  g_auto (Progress) progress = progress_start ();
  guint64 counts[CONTAINER_MAX_TRACKS] = { 0 }, n_written = 0;

  while (!*error) {
    g_autoptr (Sample) sample = containers->next (container, error);

    if (!sample || sample->time - LOOK_AHEAD > clip->until)
      break;
    progress_bar (&progress, container->bytes, container->total_bytes);
    if (!is_wanted (clip, &container->tracks[sample->track], sample,
            counts[sample->track]++))
      continue;
    if (!muxer)
      muxer = containers->create (container, output_get_draft (output),
          output->name, MAX (clip->from, 0), error);
    n_written += muxer && containers->write (muxer, sample, error);
  }
  if (!*error && muxer)
    containers->finish (muxer, error);
  return n_written;
}

gint
media_extract (Bound from, Bound to, const gchar *in, const gchar *out)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Output) output =
      output_open_file (out, &media_kind, &in, 1, &error);
  Clip clip = { { from, to } };

  if (!output || !media_scan (in, find_times, &clip, &error))
    return complain ("%s", error->message);
  if (!clip.has_proofs)
    return complain ("%s holds no signed frame; see 'flowsig sign --help'", in);

  g_autofree gchar *length = describe_position (clip.length);
  if (!clip.has_frames)
    return complain ("no frame lies in that time; the video is %s long, and "
                     "'flowsig verify' gives its signed times",
        length);
  if (!media_scan (in, find_ranges, &clip, &error))
    return complain ("%s", error->message);
  for (guint i = 0; i < CONTAINER_MAX_TRACKS; i++) {
    if (clip.ranges[i].end > 0 && !clip.ranges[i].has_start)
      return complain (
          "track %u has no key frame until that time; choose a later one",
          i + 1);
    if (clip.ranges[i].has_start)
      clip.from = MIN (clip.from, clip.ranges[i].first_time);
  }

  guint64 n_written = copy (&clip, in, output, &error);
  if (!error && n_written == 0)
    return complain ("no whole frame lies in that time; choose another");
  if (error || !output_commit (output, &error))
    return complain ("%s", error->message);

  g_autofree gchar *start = describe_position (clip.from);
  g_autofree gchar *end = describe_position (clip.until);
  print_line ("Extracted %" G_GUINT64_FORMAT " frame%s, from %s to %s",
      n_written, n_written == 1 ? "" : "s", start, end);
  return EXIT_SUCCESS;
}
