/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A packet's way into a verifier, and out again. */
#include "verify/verifier-private.h"

FlowsigRefusal
flowsig_verifier_read_proof (FlowsigVerifier *self, FlowsigPacket *packet)
{
  FlowsigProof *proof = &packet->proof;
  FlowsigRefusal refusal;

  if (!flowsig_packet_recognize (packet))
    return FLOWSIG_REFUSAL_MALFORMED;
  if ((refusal = self->rules.detach (self, packet)))
    return refusal;
  if (!flowsig_mode_is_linked (proof->header.mode) &&
      !flowsig_tree_parse (proof))
    return FLOWSIG_REFUSAL_MALFORMED;
  packet->has_proof = TRUE;
  return flowsig_gate_chaining (&self->gates, &proof->header);
}

/* `refusal` is from reading its proof. */
static inline void
judge (FlowsigVerifier *self, FlowsigPacket *packet, FlowsigRefusal refusal,
    gint64 now)
{
  if (!refusal && flowsig_mode_is_linked (packet->proof.header.mode)) {
    flowsig_hold_add (self->hold, packet, self->rules.is_recording ? 0 : now);
    return;
  }
  packet->refusal =
      refusal ? refusal : self->rules.verify_tree (self, packet, now);
  flowsig_packet_queue_push (&self->done, packet);
}

static void
add_packet (FlowsigVerifier *self, FlowsigPacket *packet, gint64 now)
{
  judge (self, packet, flowsig_verifier_read_proof (self, packet), now);
}

void
flowsig_verifier_enqueue (FlowsigVerifier *self, const FlowsigWaiting *waiting)
{
  if (!self->queue)
    self->queue = flowsig_queue_new (&self->trust);
  flowsig_queue_add (self->queue, waiting);
}

FlowsigRefusal
flowsig_verifier_try_keys (FlowsigVerifier *self, FlowsigPacket *packet,
    guint first, gint64 now,
    FlowsigRefusal (*verify) (FlowsigVerifier *self, FlowsigPacket *packet,
        FlowsigTrustedKey *trusted, gint64 now))
{
  const GPtrArray *keys = self->trust.found;
  /* Unless some key makes signatures of that size. */
  FlowsigRefusal refusal = FLOWSIG_REFUSAL_MALFORMED;

  for (guint i = 0; i < keys->len; i++) {
    FlowsigTrustedKey *trusted = keys->pdata[i == 0 ? first
            : i == first                            ? 0
                                                    : i];

    if (packet->proof.signature.size != trusted->key->material.signature_size)
      continue;
    FlowsigRefusal under_key = verify (self, packet, trusted, now);
    if (!under_key)
      return FLOWSIG_NO_REFUSAL;
    /* A bad signature says least: any other key with this hint gives that. */
    if (refusal == FLOWSIG_REFUSAL_MALFORMED ||
        refusal == FLOWSIG_REFUSAL_BAD_SIGNATURE)
      refusal = under_key;
    else if (under_key != FLOWSIG_REFUSAL_BAD_SIGNATURE)
      refusal = MAX (refusal, under_key);
  }
  return refusal;
}

/**
 * flowsig_verifier_push:
 * @verifier: a verifier
 * @data: a packet from the network
 * @now: microseconds since 1970 UTC, as from g_get_real_time()
 *
 * Takes an RTP or RTCP packet to judge. Every packet that is pushed comes out
 * of flowsig_verifier_pop() once, with its verdict. In a linked mode that may
 * be after a later push, or at the deadline. Pop until there is nothing left.
 */
void
flowsig_verifier_push (FlowsigVerifier *verifier, GBytes *data, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (data != NULL);

  add_packet (verifier, flowsig_pool_acquire_bytes (verifier->pool, data), now);
}

/**
 * flowsig_verifier_push_slices: (skip)
 * @verifier: a verifier
 * @slices: (array length=n_slices): the packet's bytes, in order
 * @n_slices: the number of slices
 * @user_data: comes back from flowsig_packet_get_user_data()
 * @release: (nullable): gets @user_data when the bytes are no longer needed
 * @now: microseconds since 1970 UTC
 *
 * Like flowsig_verifier_push(), for scattered memory, which must not change
 * until it is released.
 */
void
flowsig_verifier_push_slices (FlowsigVerifier *verifier,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  add_packet (verifier,
      flowsig_pool_acquire (
          verifier->pool, slices, n_slices, user_data, release),
      now);
}

/**
 * flowsig_verifier_push_detached:
 * @verifier: a verifier
 * @message: any bytes
 * @proof: what flowsig_packet_dup_proof() gave their signer
 * @now: microseconds since 1970 UTC
 *
 * Like flowsig_verifier_push(), for a message with a detached proof.
 */
void
flowsig_verifier_push_detached (
    FlowsigVerifier *verifier, GBytes *message, GBytes *proof, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (message != NULL && proof != NULL);

  FlowsigPacket *packet = flowsig_pool_acquire_bytes (verifier->pool, message);
  packet->detached_proof = g_bytes_ref (proof);
  packet->format = &flowsig_detached_format;
  add_packet (verifier, packet, now);
}

/**
 * flowsig_verifier_queue_slices: (skip)
 * @verifier: a verifier
 * @slices: (array length=n_slices): the packet's bytes, in order
 * @n_slices: the number of slices
 * @user_data: comes back from flowsig_packet_get_user_data()
 * @release: (nullable): gets @user_data when the bytes are no longer needed
 *
 * The first half of flowsig_verifier_push_slices(), for packets that are at
 * hand together. It reads the proof, under the present extension id and
 * accepted chainings, and leaves the rest to flowsig_verifier_advance(). The
 * verdicts are the same, but queued packets are hashed several at a time. A
 * verifier for recordings also hashes them and checks their signatures on
 * threads of its own, which a few hundred queued packets keep busy.
 */
void
flowsig_verifier_queue_slices (FlowsigVerifier *verifier,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  FlowsigPacket *packet = flowsig_pool_acquire (
      verifier->pool, slices, n_slices, user_data, release);
  packet->refusal = flowsig_verifier_read_proof (verifier, packet);
  flowsig_verifier_enqueue (
      verifier, &(FlowsigWaiting){ packet, .size = packet->pushed_size });
}

/**
 * flowsig_verifier_advance:
 * @verifier: a verifier
 * @now: microseconds since 1970 UTC
 *
 * Completes the push of the oldest queued packet or frame, if there is one. Pop
 * afterwards. No other call does that: a push goes ahead of the queue, and
 * flowsig_verifier_flush() leaves it alone.
 *
 * Returns: about how many bytes the queue still holds; 0 once it is empty
 */
gsize
flowsig_verifier_advance (FlowsigVerifier *verifier, gint64 now)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), 0);

  if (flowsig_queue_get_size (verifier->queue) == 0)
    return 0;

  FlowsigWaiting *waiting = flowsig_queue_begin_turn (verifier->queue);
  FlowsigPacket *packet = waiting->packet;
  if (waiting->frame)
    flowsig_verifier_judge_frame (verifier, waiting, now);
  else if (packet->refusal)
    judge (verifier, packet, packet->refusal, now);
  else
    /* The accepted chainings may have narrowed since it was queued. */
    judge (verifier, packet,
        flowsig_gate_chaining (&verifier->gates, &packet->proof.header), now);
  waiting->packet = NULL;
  flowsig_queue_end_turn (verifier->queue);
  return flowsig_queue_get_size (verifier->queue);
}

/**
 * flowsig_verifier_pop:
 * @verifier: a verifier
 *
 * Takes out a judged packet. Refused packets come out too: check
 * flowsig_packet_get_verdict().
 *
 * Returns: (transfer full) (nullable): the next packet that has a verdict, or
 *   %NULL
 */
FlowsigPacket *
flowsig_verifier_pop (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), NULL);

  return flowsig_packet_queue_pop (&verifier->done);
}
