/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame's way through a verifier. Each of its proofs goes the way of a
 * packet.
 */
#include "verify/verifier-private.h"

#include "frame/track.h"

static FlowsigPacket *
new_packet (FlowsigVerifier *self, FlowsigFrame *frame, GBytes *content)
{
  FlowsigPacket *packet = flowsig_pool_acquire_bytes (self->pool, content);

  packet->format = &flowsig_frame_format;
  packet->carriage = FLOWSIG_CARRIAGE_FRAME;
  packet->frame = frame;
  packet->ssrc = 0;
  return packet;
}

/* Its setup must leave out of the content what the last proof's did. */
static FlowsigRefusal
check_proof (FlowsigVerifier *self, FlowsigPacket *packet, GArray *setup,
    const GArray *last_setup, FlowsigStart last_start, gint64 now)
{
  const FlowsigFrame *frame = packet->frame;
  const FlowsigDescription *description = &frame->description;
  FlowsigRefusal refusal = flowsig_verifier_read_proof (self, packet);

  if (refusal)
    return refusal;
  if (!flowsig_setup_read (frame->codec, description->setup, setup))
    return FLOWSIG_REFUSAL_MALFORMED;
  for (guint i = 0; i < frame->first_slice; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (frame->units, i);

    if (flowsig_frame_covers (description->start, setup, unit) !=
        flowsig_frame_covers (last_start, last_setup, unit))
      return FLOWSIG_REFUSAL_BAD_SIGNATURE;
  }
  if (!self->rules.is_recording &&
      description->number <
          flowsig_chain_get_next (&frame->track->chain, description->run))
    return FLOWSIG_REFUSAL_REPLAYED;
  return self->rules.verify_tree (self, packet, now);
}

/* One proof's verdict on the frame. */
typedef struct
{
  FlowsigPacket *packet;
  FlowsigDescription description;
  GArray *setup;
} Outcome;

static void
outcome_clear (Outcome *outcome)
{
  if (outcome->packet) {
    outcome->packet->frame = NULL;
    flowsig_packet_unref (outcome->packet);
  }
  g_clear_pointer (&outcome->setup, g_array_unref);
}

/* The first proof that verifies speaks for the frame. Of refusals, an unknown
 * key says least, since it may be some other signer's. */
static gboolean
is_better (const FlowsigPacket *packet, const FlowsigPacket *best)
{
  return !best ||
      (best->refusal &&
          (!packet->refusal || best->refusal == FLOWSIG_REFUSAL_UNKNOWN_KEY));
}

static Outcome
check_proofs (FlowsigVerifier *self, FlowsigFrame *frame, GBytes *content,
    const GArray *last_setup, gint64 now)
{
  FlowsigStart last_start = frame->description.start;
  guint refused[FLOWSIG_MAX_PROOFS], n_refused = 0;
  Outcome best = { NULL };

  for (guint i = 0; i < frame->first_slice; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (frame->units, i);

    if (unit->role != FLOWSIG_ROLE_PROOF)
      continue;

    Outcome outcome = { new_packet (self, frame, content),
      .setup = flowsig_units_new () };
    flowsig_append_bytes (outcome.packet->storage, unit->bytes);
    outcome.packet->refusal = check_proof (
        self, outcome.packet, outcome.setup, last_setup, last_start, now);
    outcome.description = frame->description;
    if (outcome.packet->refusal)
      refused[n_refused++] = i;

    gboolean replaces = is_better (outcome.packet, best.packet);
    outcome_clear (replaces ? &best : &outcome);
    if (replaces)
      best = outcome;
  }

  while (best.packet && !best.packet->refusal && n_refused > 0)
    flowsig_unit_at (frame->units, refused[--n_refused])->role =
        FLOWSIG_ROLE_DROPPED;
  return best;
}

static void
verify_frames (FlowsigVerifier *self, FlowsigTrack *track, gint64 now)
{
  gboolean is_recording = self->rules.is_recording;

  for (FlowsigFrame *frame; (frame = flowsig_track_pop (track));) {
    g_autoptr (GArray) setup = flowsig_units_new ();
    g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);
    g_autoptr (GBytes) content =
        flowsig_frame_open (frame, is_recording, setup);
    Outcome best = content ? check_proofs (self, frame, content, setup, now)
                           : (Outcome){ NULL };

    if (!best.packet) {
      best.packet = new_packet (self, frame, empty);
      best.packet->refusal =
          content ? FLOWSIG_REFUSAL_UNSIGNED : FLOWSIG_REFUSAL_MALFORMED;
    }
    frame->description = best.description;
    flowsig_frame_close (
        best.packet, is_recording, best.setup ? best.setup : setup);
    flowsig_packet_queue_push (&self->done, g_steal_pointer (&best.packet));
    outcome_clear (&best);
  }
}

/**
 * flowsig_verifier_push_frame:
 * @verifier: a verifier
 * @track: the frame's track
 * @data: a frame; or for H.264 and H.265, any number of whole NAL units
 * @ends_frame: whether a frame without a proof would end here
 * @now: microseconds since 1970 UTC
 *
 * Like flowsig_verifier_push(), for frames, in decoding order. Each frame comes
 * out of flowsig_verifier_pop() as soon as it is whole, or else with the next.
 * If it has %FLOWSIG_FRAME_PASSES, flowsig_packet_dup_data() gives it for the
 * decoder, rebuilt from what was signed. No frame passes a verifier for
 * recordings, which only judges the file as it is.
 */
void
flowsig_verifier_push_frame (FlowsigVerifier *verifier, FlowsigTrack *track,
    GBytes *data, gboolean ends_frame, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier) && FLOWSIG_IS_TRACK (track));
  g_return_if_fail (data != NULL);

  flowsig_track_add (track, data, ends_frame, 0);
  verify_frames (verifier, track, now);
}

/**
 * flowsig_verifier_end_track:
 * @verifier: a verifier
 * @track: a track
 * @now: microseconds since 1970 UTC
 *
 * Gives a verdict on a frame that still waits for its end. Pop afterwards.
 */
void
flowsig_verifier_end_track (
    FlowsigVerifier *verifier, FlowsigTrack *track, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier) && FLOWSIG_IS_TRACK (track));

  flowsig_track_flush (track);
  verify_frames (verifier, track, now);
}
