/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame's way through a verifier. Each of its proofs goes the way of a
 * packet.
 */
#include "verify/verifier-private.h"

#include "frame/track.h"

/* With its GBytes and their allocations. */
#define UNIT_MEMORY ((gsize) 256)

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

static FlowsigPacket *
new_proof (FlowsigVerifier *self, const FlowsigWaiting *waiting,
    const FlowsigUnit *unit)
{
  FlowsigPacket *packet = new_packet (self, waiting->frame, waiting->content);

  flowsig_append_bytes (packet->storage, unit->bytes);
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
check_proofs (FlowsigVerifier *self, const FlowsigWaiting *waiting,
    const GArray *last_setup, gint64 now)
{
  FlowsigFrame *frame = waiting->frame;
  const FlowsigUnit *last =
      flowsig_units_find (frame->units, FLOWSIG_ROLE_PROOF);
  FlowsigStart last_start = frame->description.start;
  guint refused[FLOWSIG_MAX_PROOFS], n_refused = 0;
  Outcome best = { NULL };

  for (guint i = 0; i < frame->first_slice; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (frame->units, i);

    if (unit->role != FLOWSIG_ROLE_PROOF)
      continue;

    Outcome outcome = { unit == last && waiting->packet
          ? waiting->packet
          : new_proof (self, waiting, unit),
      .setup = flowsig_units_new () };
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
judge_frame (FlowsigVerifier *self, FlowsigWaiting *waiting,
    const GArray *setup, gint64 now)
{
  Outcome best = waiting->content ? check_proofs (self, waiting, setup, now)
                                  : (Outcome){ NULL };
  FlowsigFrame *frame = g_steal_pointer (&waiting->frame);

  if (!best.packet) {
    g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);

    best.packet = new_packet (self, frame, empty);
    best.packet->refusal =
        waiting->content ? FLOWSIG_REFUSAL_UNSIGNED : FLOWSIG_REFUSAL_MALFORMED;
  }
  frame->description = best.description;
  flowsig_frame_close (
      best.packet, self->rules.is_recording, best.setup ? best.setup : setup);
  flowsig_packet_queue_push (&self->done, g_steal_pointer (&best.packet));
  outcome_clear (&best);
}

static void
verify_frames (FlowsigVerifier *self, FlowsigTrack *track, gint64 now)
{
  for (FlowsigFrame *frame; (frame = flowsig_track_pop (track));) {
    g_autoptr (GArray) setup = flowsig_units_new ();
    g_autoptr (GBytes) content =
        flowsig_frame_open (frame, self->rules.is_recording, setup);

    judge_frame (self, &(FlowsigWaiting){ NULL, frame, content }, setup, now);
  }
}

/* A setup's units can take many times its bytes, so they do not wait with the
 * frame. If they cannot be read, it has no content, and is malformed. */
void
flowsig_verifier_judge_frame (
    FlowsigVerifier *self, FlowsigWaiting *waiting, gint64 now)
{
  const FlowsigFrame *frame = waiting->frame;
  g_autoptr (GArray) setup = flowsig_units_new ();

  flowsig_setup_read (frame->codec, frame->description.setup, setup);
  judge_frame (self, waiting, setup, now);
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
 * flowsig_verifier_queue_frame:
 * @verifier: a verifier for recordings
 * @track: the frame's track
 * @data: as for flowsig_verifier_push_frame()
 * @ends_frame: whether a frame without a proof would end here
 *
 * Like flowsig_verifier_queue_slices(), for frames. Each whole frame in @data
 * takes one flowsig_verifier_advance(). Advance past all of a track's frames
 * before doing anything to that track but queue more.
 *
 * Returns: about how many bytes the queue holds; eight million keep the threads
 *   busy
 */
gsize
flowsig_verifier_queue_frame (FlowsigVerifier *verifier, FlowsigTrack *track,
    GBytes *data, gboolean ends_frame)
{
  g_return_val_if_fail (
      FLOWSIG_IS_VERIFIER (verifier) && FLOWSIG_IS_TRACK (track), 0);
  /* What a live frame holds depends on the verdicts before it. */
  g_return_val_if_fail (verifier->rules.is_recording && data != NULL, 0);

  flowsig_track_add (track, data, ends_frame, 0);
  track->unqueued += g_bytes_get_size (data);
  for (FlowsigFrame *frame; (frame = flowsig_track_pop (track));) {
    g_autoptr (GArray) setup = flowsig_units_new ();
    FlowsigWaiting waiting = { NULL, frame,
      flowsig_frame_open (frame, TRUE, setup) };
    const FlowsigUnit *last =
        flowsig_units_find (frame->units, FLOWSIG_ROLE_PROOF);

    if (waiting.content && last &&
        last < flowsig_unit_at (frame->units, frame->first_slice)) {
      waiting.packet = new_proof (verifier, &waiting, last);
      waiting.packet->refusal =
          flowsig_verifier_read_proof (verifier, waiting.packet);
    }
    waiting.size = UNIT_MEMORY * frame->units->len;
    /* The last holds on to all the pushed bytes, and has a copy as content. */
    if (track->frames.length == 0) {
      waiting.size += 2 * track->unqueued;
      track->unqueued = 0;
    }
    flowsig_verifier_enqueue (verifier, &waiting);
  }
  return flowsig_queue_get_size (verifier->queue);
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
