/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A track's life and settings. */
#include "frame/track.h"

#include "base/error.h"

G_DEFINE_FINAL_TYPE (FlowsigTrack, flowsig_track, G_TYPE_OBJECT)

static void
flowsig_track_finalize (GObject *object)
{
  FlowsigTrack *self = FLOWSIG_TRACK (object);

  flowsig_sets_clear (&self->sets);
  flowsig_sets_clear (&self->signed_sets);
  g_array_unref (self->config_sei);
  g_array_unref (self->pending.units);

  G_OBJECT_CLASS (flowsig_track_parent_class)->finalize (object);
}

static void
flowsig_track_class_init (FlowsigTrackClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = flowsig_track_finalize;
}

static void
flowsig_track_init (FlowsigTrack *self)
{
  self->config_sei = flowsig_units_new ();
  self->pending.units = flowsig_units_new ();
}

/**
 * flowsig_track_new:
 * @codec: its codec
 *
 * Makes the state for one coded stream.
 *
 * Returns: (transfer full): a track without a configuration
 */
FlowsigTrack *
flowsig_track_new (FlowsigCodec codec)
{
  static const FlowsigCodecClass *const codecs[] = { NULL, &flowsig_h264,
    &flowsig_h265, &flowsig_vp8, &flowsig_opus, &flowsig_aac };

  g_return_val_if_fail (codec > 0 && codec < G_N_ELEMENTS (codecs), NULL);

  FlowsigTrack *track = g_object_new (FLOWSIG_TYPE_TRACK, NULL);
  track->codec = codecs[codec];
  flowsig_track_set_config (track, NULL, NULL);
  return track;
}

/**
 * flowsig_track_set_config:
 * @track: a track
 * @config: (nullable): an avcC or hvcC record, NAL units with start codes, an
 *   OpusHead or an AudioSpecificConfig
 * @error: return location for an error
 *
 * Gives what the container has besides the frames, for the pushes that follow.
 * Without it, H.264 and H.265 have start codes, AAC is in ADTS, and Opus is
 * mono or stereo without gain.
 *
 * Returns: %FALSE, with nothing changed, if it cannot be used
 */
gboolean
flowsig_track_set_config (FlowsigTrack *track, GBytes *config, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_TRACK (track), FALSE);

  const FlowsigCodecClass *codec = track->codec;
  g_autoptr (GBytes) empty = g_bytes_new_static ("", 0);
  g_autoptr (GArray) units = flowsig_units_new ();
  g_autoptr (GArray) others = flowsig_units_new ();
  FlowsigFraming framing = { 0 };

  if (!config || g_bytes_get_size (config) == 0)
    config = empty;

  const gchar *fault = codec->read_config
      ? codec->read_config (codec, &framing, config, units)
      : NULL;
  for (guint i = 0; i < units->len; i++)
    if (flowsig_unit_at (units, i)->role == FLOWSIG_ROLE_PREFIX)
      flowsig_units_add_copy (others, flowsig_unit_at (units, i));
    else if (flowsig_unit_at (units, i)->role == FLOWSIG_ROLE_SLICE)
      fault = "its configuration holds a slice";
  if (fault)
    return flowsig_fail (error, BAD_FRAME, "%s", fault);
  if (others->len > FLOWSIG_MAX_CONFIG_SEI)
    return flowsig_fail (error, BAD_FRAME,
        "its configuration has more than %d units besides parameter sets",
        FLOWSIG_MAX_CONFIG_SEI);

  for (guint i = 0; i < units->len; i++)
    if (flowsig_unit_at (units, i)->role == FLOWSIG_ROLE_SET)
      flowsig_sets_add (&track->sets, flowsig_unit_at (units, i));
  g_array_unref (track->config_sei);
  track->config_sei = g_steal_pointer (&others);
  track->framing = framing;
  return TRUE;
}

/**
 * flowsig_track_set_passing:
 * @track: a verifier's track
 * @passing: which frames to pass; by default %FLOWSIG_PASSING_DECODABLE
 *
 * Chooses which frames get %FLOWSIG_FRAME_PASSES. A verifier for recordings
 * ignores this, since a player decodes all of a file.
 */
void
flowsig_track_set_passing (FlowsigTrack *track, FlowsigPassing passing)
{
  g_return_if_fail (FLOWSIG_IS_TRACK (track));
  g_return_if_fail ((guint) passing <= FLOWSIG_PASSING_ALL);

  track->passing = passing;
}

/**
 * flowsig_track_break:
 * @track: a verifier's track
 *
 * Says that the decoder has missed a frame that passed, or has been reset.
 */
void
flowsig_track_break (FlowsigTrack *track)
{
  g_return_if_fail (FLOWSIG_IS_TRACK (track));

  flowsig_chain_break (&track->chain);
}

/**
 * flowsig_track_set_recording:
 * @track: a signer's track
 * @id: a random name for the recording
 * @number: this track's number in it, from 0
 * @n_tracks: its signed tracks
 *
 * Ties the tracks of a file together, so that a removed or swapped one shows.
 */
void
flowsig_track_set_recording (
    FlowsigTrack *track, guint64 id, guint8 number, guint8 n_tracks)
{
  g_return_if_fail (FLOWSIG_IS_TRACK (track) && number < n_tracks);

  track->recording = (FlowsigRecording){ id, number, n_tracks };
}
