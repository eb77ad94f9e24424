/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame's way into a signer. */
#include "sign/signer-private.h"

#include "base/error.h"
#include "frame/track.h"

/* Goes on after a bad frame, and reports the gravest error. */
static gboolean
add_frames (
    FlowsigSigner *self, FlowsigTrack *track, gint64 now, GError **error)
{
  GError *gravest = NULL;

  for (FlowsigFrame *frame; (frame = flowsig_track_pop (track));) {
    g_autoptr (GError) failure = NULL;
    g_autoptr (GBytes) content = flowsig_frame_number (frame, &failure);

    if (content) {
      FlowsigPacket *packet = flowsig_pool_acquire_bytes (self->pool, content);

      packet->format = &flowsig_frame_format;
      packet->frame = frame;
      packet->ssrc = 0;
      flowsig_signer_add (self, packet, now, &failure);
    } else {
      flowsig_frame_free (frame);
    }
    if (failure && (!gravest || gravest->code == FLOWSIG_ERROR_BAD_FRAME)) {
      g_clear_error (&gravest);
      gravest = g_steal_pointer (&failure);
    }
  }
  if (!gravest)
    return TRUE;
  g_propagate_error (error, gravest);
  return FALSE;
}

/**
 * flowsig_signer_push_frame:
 * @signer: a signer whose chaining is a tree or a star
 * @track: the frame's track
 * @data: a frame; or for H.264 and H.265, any number of whole NAL units
 * @ends_frame: whether a frame ends here; if not, it waits for the next
 * @time: its presentation time, in microseconds since 1970 UTC, on a timeline
 *   that all tracks of its source share
 * @now: microseconds since 1970 UTC, as from g_get_real_time()
 * @error: return location for an error
 *
 * Like flowsig_signer_push(), for frames, in decoding order. One signer may
 * take several tracks. A frame keeps the proofs that it has already.
 * %FLOWSIG_ERROR_BAD_FRAME drops only that frame, and leaves a gap.
 *
 * Returns: %FALSE if a frame was dropped
 */
gboolean
flowsig_signer_push_frame (FlowsigSigner *signer, FlowsigTrack *track,
    GBytes *data, gboolean ends_frame, gint64 time, gint64 now, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), FALSE);
  g_return_val_if_fail (FLOWSIG_IS_TRACK (track) && data != NULL, FALSE);

  flowsig_track_add (track, data, ends_frame, time);
  return add_frames (signer, track, now, error);
}

/**
 * flowsig_signer_end_track:
 * @signer: a signer
 * @track: a track
 * @now: microseconds since 1970 UTC
 * @error: return location for an error
 *
 * Ends the track's run. Its last frame says so if it is still in the open
 * block. Flush the signer afterwards. A later push starts a new run.
 *
 * Returns: %FALSE if a frame that waited for its end was dropped
 */
gboolean
flowsig_signer_end_track (
    FlowsigSigner *signer, FlowsigTrack *track, gint64 now, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), FALSE);
  g_return_val_if_fail (FLOWSIG_IS_TRACK (track), FALSE);

  flowsig_track_flush (track);
  gboolean added = add_frames (signer, track, now, error);

  for (const GList *link = signer->open_block.head; link; link = link->next) {
    FlowsigFrame *frame = ((FlowsigPacket *) link->data)->frame;

    if (frame && frame->description.run == track->run.id &&
        frame->description.number + 1 == track->run.next) {
      frame->description.traits |= FLOWSIG_TRAIT_LAST;
      frame->flags |= FLOWSIG_FRAME_LAST;
    }
  }
  track->run.is_open = FALSE;
  return added;
}
