/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checking only some levels of a signature. That can make a packet provisional,
 * and never authentic. */
#include "verify/verifier-private.h"

#include "scheme/gmp/ffs.h"
#include "verify/accept.h"

static guint
slot_of (const FlowsigHeader *header)
{
  return (header->instance + header->counter) % FLOWSIG_MAX_PROVISIONAL_BLOCKS;
}

/* It saves work for packets with the very same header and signature. */
static FlowsigBlock *
find_block (const FlowsigVerifier *self, const FlowsigProof *proof,
    const FlowsigKey *key)
{
  FlowsigBlock *block = self->provisional[slot_of (&proof->header)].block;

  return block && flowsig_block_matches (block, key, self->trust.context, proof)
      ? block
      : NULL;
}

/* Under a flood, new blocks are checked at every level: only one that has
 * verified can vouch for the next. */
gboolean
flowsig_levels_apply (FlowsigVerifier *self, const FlowsigProof *proof,
    const FlowsigKey *key, gint64 now)
{
  return self->level > 0 && self->level < key->material.levels &&
      (find_block (self, proof, key) ||
          !flowsig_throttle_is_strained (
              &self->gates.throttles[FLOWSIG_WORK_CHECKS], now));
}

FlowsigRefusal
flowsig_levels_verify (FlowsigVerifier *self, FlowsigPacket *packet,
    FlowsigTrustedKey *trusted, gint64 now)
{
  const FlowsigProof *proof = &packet->proof;
  FlowsigProvisional *slot = &self->provisional[slot_of (&proof->header)];
  FlowsigBlock *block = find_block (self, proof, trusted->key);
  FlowsigLeaf leaf = flowsig_packet_get_leaf (packet, &proof->header);
  FlowsigVerified *verified = NULL;

  if (block && slot->seen[proof->index / 8] & 1 << proof->index % 8)
    return FLOWSIG_REFUSAL_REPLAYED;
  if (!block) {
    verified = flowsig_block_open (
        trusted->key, self->trust.context, self->level, &leaf, &block);
    /* Even one that passes may be a forgery or a copy. */
    flowsig_gates_count_check (&self->gates, trusted->key, TRUE);
    if (verified) {
      g_clear_pointer (&slot->block, flowsig_block_unref);
      *slot = (FlowsigProvisional){ block };
    }
  } else if (flowsig_block_raise (block, trusted->key, self->level) > 0) {
    verified =
        flowsig_block_join (block, trusted->key, self->trust.context, &leaf);
  }
  if (verified)
    slot->seen[proof->index / 8] |= 1 << proof->index % 8;
  return flowsig_accept (
      packet, verified, &self->trust, trusted, trusted->history, now);
}

/**
 * flowsig_packet_get_level:
 * @packet: a packet
 *
 * Tells how far the packet's signature has been checked.
 *
 * Returns: how many of its key's levels have passed so far, or 0 if it is
 * refused
 */
guint
flowsig_packet_get_level (const FlowsigPacket *packet)
{
  if (packet->grant.block)
    return flowsig_block_raise (packet->grant.block, packet->grant.signer, 0);
  const FlowsigKey *signer = flowsig_packet_get_signer (packet);

  return signer ? flowsig_key_get_levels (signer) : 0;
}

/**
 * flowsig_packet_get_checked_bits:
 * @packet: a packet
 *
 * Tells how sure the packet's verdict is. A forger needs about 2 to this power
 * tries to pass the levels checked so far, unless the key itself is weaker.
 *
 * Returns: 128 if all levels have passed, fewer if only some have, or 0
 */
guint
flowsig_packet_get_checked_bits (const FlowsigPacket *packet)
{
  if (!packet->grant.signer)
    return 0;
  return FLOWSIG_FFS_CHALLENGE_BITS /
      flowsig_key_get_levels (packet->grant.signer) *
      flowsig_packet_get_level (packet);
}
