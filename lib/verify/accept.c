/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "verify/accept.h"

/* So a grant that is all zeros passes nothing. */
G_STATIC_ASSERT (FLOWSIG_VERDICT_UNSIGNED == 0);

static FlowsigVerdict
verdict_for_levels (const FlowsigKey *key, guint levels_passed)
{
  if (levels_passed == 0)
    return FLOWSIG_VERDICT_BAD_SIGNATURE;
  return levels_passed == key->material.levels ? FLOWSIG_VERDICT_AUTHENTIC
                                               : FLOWSIG_VERDICT_PROVISIONAL;
}

/* The member is const, so that no other file assigns to it. */
static void
pass (FlowsigPacket *packet, FlowsigKey *signer, guint levels,
    FlowsigBlock *provisional)
{
  *(FlowsigGrant *) &packet->grant =
      (FlowsigGrant){ verdict_for_levels (signer, levels),
        flowsig_key_ref (signer), provisional };
}

FlowsigRefusal
flowsig_accept (FlowsigPacket *packet, FlowsigVerified *verified,
    FlowsigTrust *trust, FlowsigTrustedKey *trusted, FlowsigHistory *history,
    gint64 now)
{
  FlowsigBlock *block = flowsig_verified_redeem (verified, &packet->proof);
  FlowsigKey *signer = trusted->key;
  FlowsigRefusal refusal;

  if (!block || !flowsig_block_is_signed_by (block, signer))
    return FLOWSIG_REFUSAL_BAD_SIGNATURE;

  gboolean is_provisional = block->levels < signer->material.levels;
  if (history && !is_provisional &&
      (refusal = flowsig_history_record (history, block, packet->proof.index)))
    return refusal;

  trusted->last_used = MAX (now, 1);
  if (trust->certified)
    signer = flowsig_certified_name (
        trust->certified, packet, signer, trust->found, now);
  pass (packet, signer, block->levels,
      is_provisional ? flowsig_block_ref (block) : NULL);
  return FLOWSIG_NO_REFUSAL;
}

void
flowsig_accept_own (FlowsigPacket *packet, FlowsigKey *key)
{
  packet->has_proof = TRUE;
  pass (packet, key, key->material.levels, NULL);
}

/**
 * flowsig_packet_get_verdict:
 * @packet: a packet
 *
 * Tells whether to trust the packet.
 *
 * Returns: the verdict; a signer's packets are authentic, or carriers
 */
FlowsigVerdict
flowsig_packet_get_verdict (const FlowsigPacket *packet)
{
  static const FlowsigVerdict verdicts[] = {
    [FLOWSIG_REFUSAL_UNSIGNED] = FLOWSIG_VERDICT_UNSIGNED,
    [FLOWSIG_REFUSAL_MALFORMED] = FLOWSIG_VERDICT_MALFORMED,
    [FLOWSIG_REFUSAL_WRONG_CHAINING] = FLOWSIG_VERDICT_WRONG_CHAINING,
    [FLOWSIG_REFUSAL_UNKNOWN_KEY] = FLOWSIG_VERDICT_UNKNOWN_KEY,
    [FLOWSIG_REFUSAL_WRONG_SIGNER] = FLOWSIG_VERDICT_WRONG_SIGNER,
    [FLOWSIG_REFUSAL_STALE] = FLOWSIG_VERDICT_STALE,
    [FLOWSIG_REFUSAL_REPLAYED] = FLOWSIG_VERDICT_REPLAYED,
    [FLOWSIG_REFUSAL_LATE] = FLOWSIG_VERDICT_REPLAYED,
    [FLOWSIG_REFUSAL_THROTTLED] = FLOWSIG_VERDICT_THROTTLED,
    [FLOWSIG_REFUSAL_BAD_SIGNATURE] = FLOWSIG_VERDICT_BAD_SIGNATURE,
    [FLOWSIG_REFUSAL_UNPROVED] = FLOWSIG_VERDICT_UNPROVED,
    [FLOWSIG_REFUSAL_CARRIER] = FLOWSIG_VERDICT_CARRIER,
  };

  return packet->refusal ? verdicts[packet->refusal] : packet->grant.verdict;
}

/**
 * flowsig_packet_raise_level:
 * @packet: a packet
 * @level: the level to reach, or 0 for all
 *
 * Checks more levels of a provisional packet's signature, from any thread. The
 * packets of a block share the work, and no level is checked twice. This says
 * nothing about replay, and flowsig_packet_get_verdict() does not change.
 *
 * Returns: authentic, provisional or bad-signature; for a packet that was not
 *   provisional, its verdict
 */
FlowsigVerdict
flowsig_packet_raise_level (const FlowsigPacket *packet, guint level)
{
  const FlowsigGrant *grant = &packet->grant;

  if (!grant->block)
    return flowsig_packet_get_verdict (packet);
  return verdict_for_levels (grant->signer,
      flowsig_block_raise (
          grant->block, grant->signer, level ? level : G_MAXUINT));
}
