/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/plan.h"

#include "base/error.h"
#include "command.h"

#include <string.h>

static void
planned_free (Planned *track)
{
  g_clear_pointer (&track->format.config, g_bytes_unref);
  g_free (track);
}

static void
leave_out (const Feed *feed, const gchar *why)
{
  g_autofree gchar *name = feed_describe (feed);

  complain ("left out: %s; %s", name, why);
}

static gboolean
have_one_key (const Feed *one, const Feed *other)
{
  return one->run >> 32 == other->run >> 32;
}

/* A sender that restarts keeps its key, and one that changes keys its SSRC. */
static gboolean
continues (const Planned *track, const Feed *feed, const RtpTrack *format)
{
  const Feed *last = track->last;

  return last->coding == feed->coding &&
      (have_one_key (last, feed) || last->ssrc == feed->ssrc) &&
      (last->numbers[1] < feed->numbers[0] ||
          (last->times[0] < feed->times[0] &&
              last->times[1] <= feed->times[0])) &&
      (feed->coding != CODING_AAC ||
          (track->format.rate == format->rate &&
              g_bytes_equal (track->format.config, format->config)));
}

/* Where several could go on, that of the same address does. */
static Planned *
find_track (const Plan *self, const Feed *feed, const RtpTrack *format)
{
  Planned *found = NULL;

  for (guint i = 0; i < self->tracks->len; i++) {
    Planned *track = self->tracks->pdata[i];

    if (continues (track, feed, format) &&
        (!found || track->last->ssrc == feed->ssrc ||
            memcmp (&track->last->source, &feed->source, sizeof feed->source) ==
                0))
      found = track;
  }
  return found;
}

static void
add_feed (Plan *self, const Feed *feed, const gchar *sdp)
{
  const CodingInfo *info = &codings[feed->coding];
  gboolean is_video = coding_is_video (feed->coding);
  Description about = { info->rate,
    feed_get_reading (feed)->flags & PAYLOAD_STEREO ? 2 : !is_video };

  if (!feed->coding) {
    leave_out (feed,
        "it is encrypted, as SRTP is, or is not H.264, H.265, VP8 with a key "
        "frame, Opus, AAC, PCMU or PCMA");
    return;
  }
  if (sdp && !sdp_describe (sdp, feed->payload_type, feed->coding, &about)) {
    leave_out (feed, "the SDP gives its payload type to another coding");
    return;
  }
  if (about.rate == 0) {
    leave_out (feed, "give --sdp the sender's SDP, for its configuration");
    return;
  }

  RtpTrack format = { info->encoding, about.rate, about.channels,
    about.config };
  Planned *track = find_track (self, feed, &format);
  if (track) {
    g_clear_pointer (&about.config, g_bytes_unref);
  } else {
    track = g_memdup2 (
        &(Planned){ feed, feed, format, about.duration }, sizeof *track);
    g_ptr_array_insert (self->tracks, is_video ? 0 : -1, track);
  }
  track->last = feed;
  track->n_frames += feed->n_frames;
  track->format.channels = MAX (track->format.channels, format.channels);
  if (is_video)
    track->format.reordering = MAX (track->format.reordering, feed->reordering);
  self->track_of[feed->index] = track;
}

static const Feed *
get_video (const Plan *self, guint index)
{
  const Planned *track =
      index < self->tracks->len ? self->tracks->pdata[index] : NULL;

  return track && coding_is_video (track->first->coding) ? track->first : NULL;
}

/* Another signer's sound must not pass for what this camera heard. */
static void
drop_foreign_sound (Plan *self, const Feed *video)
{
  for (guint i = self->tracks->len - 1; i > 0; i--) {
    const Planned *track = self->tracks->pdata[i];
    const Feed *sound = track->first;

    if (have_one_key (sound, video) ||
        (video->source.ip_version &&
            memcmp (sound->source.address, video->source.address,
                sizeof video->source.address) == 0))
      continue;
    leave_out (sound,
        "it is another sender's sound; name both with --ssrc to have it");
    for (guint k = 0; k < MAX_FEEDS; k++)
      if (self->track_of[k] == track)
        self->track_of[k] = NULL;
    g_ptr_array_remove_index (self->tracks, i);
  }
}

static gboolean
ask_to_choose (const Plan *self, const gchar *problem, GError **error)
{
  for (guint i = 0; i < self->survey->feeds->len; i++) {
    g_autofree gchar *name = feed_describe (self->survey->feeds->pdata[i]);

    if (self->track_of[i])
      complain ("found %s", name);
  }
  return flowsig_fail (error, SETTING,
      "%s; choose with --key, --source, or --ssrc for the video and again for "
      "its sound",
      problem);
}

static gboolean
check (const Plan *self, const gchar *ending, GError **error)
{
  if (self->tracks->len == 0)
    return flowsig_fail (error, FILE,
        "nothing here can be exported; 'flowsig extract --authentic' copies "
        "the packets themselves");
  if (self->tracks->len > MAX_TRACKS)
    return ask_to_choose (self,
        "a file takes at most " G_STRINGIFY (MAX_TRACKS) " tracks", error);
  for (guint i = 0; i < self->tracks->len; i++) {
    const Planned *track = self->tracks->pdata[i];
    const CodingInfo *info = &codings[track->first->coding];

    if (!strstr (info->endings, ending))
      return flowsig_fail (error, SETTING,
          "%s files cannot hold %s; write %s%s", ending, info->name,
          info->endings,
          i > 0 ? ", or choose the video alone with --ssrc" : "");
  }
  return TRUE;
}

Plan *
plan_new (
    const Survey *survey, const gchar *sdp, const gchar *ending, GError **error)
{
  g_autoptr (Plan) self = g_new0 (Plan, 1);
  gboolean has_feeds = FALSE;

  self->survey = survey;
  self->tracks = g_ptr_array_new_with_free_func ((GDestroyNotify) planned_free);
  self->from_ms = survey->scan.from_ms;
  for (guint i = 0; i < survey->feeds->len; i++) {
    const Feed *feed = survey->feeds->pdata[i];

    has_feeds |= feed->is_in_time;
    if (feed->is_in_time)
      add_feed (self, feed, sdp);
  }
  if (has_feeds ? get_video (self, 1) &&
              !ask_to_choose (self, "there are several video senders", error)
                : !scan_explain_empty (&survey->scan, error))
    return NULL;

  const Feed *video = get_video (self, 0);
  if (video && feed_get_reading (video)->start.is_found)
    self->from_ms =
        feed_get_reading (video)->start.time / G_TIME_SPAN_MILLISECOND;
  if (video && !survey->scan.choice->ssrc_texts)
    drop_foreign_sound (self, video);
  return check (self, ending, error) ? g_steal_pointer (&self) : NULL;
}

void
plan_free (Plan *self)
{
  g_ptr_array_unref (self->tracks);
  g_free (self);
}
