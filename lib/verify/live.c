/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rules for live media. */
#include "verify/verifier-private.h"

#include "verify/accept.h"

static FlowsigRefusal
detach (FlowsigVerifier *self, FlowsigPacket *packet)
{
  return packet->format->detach (packet, self->extension_id);
}

/* The way of a packet: cheap refusals first. Nothing is kept of one that fails,
 * but its cost. */
static FlowsigRefusal
verify_under_key (FlowsigVerifier *self, FlowsigPacket *packet,
    FlowsigTrustedKey *trusted, gint64 now)
{
  const FlowsigProof *proof = &packet->proof;
  const FlowsigHeader *header = &proof->header;
  GRefString *context = self->trust.context;
  FlowsigKey *key = trusted->key;
  g_autoptr (FlowsigBlock) opened = NULL;
  FlowsigBlock *known;
  FlowsigRefusal refusal;

  if ((refusal = flowsig_gate_age (&self->gates, header, now)))
    return refusal;
  if ((refusal = flowsig_gate_replay (
           trusted->history, header, proof->index, &known)))
    return refusal;
  if (!known && flowsig_levels_apply (self, proof, key, now))
    return flowsig_levels_verify (self, packet, trusted, now);
  if (!known &&
      (refusal = flowsig_gate_flood (
           &self->gates, trusted->history, key, header, now)))
    return refusal;

  FlowsigLeaf leaf = flowsig_queue_get_leaf (self->queue, packet, key);
  FlowsigVerified *verified = known
      ? flowsig_block_join (known, key, context, &leaf)
      : flowsig_block_open (key, context, key->material.levels, &leaf, &opened);
  if (!known)
    flowsig_gates_count_check (&self->gates, key, !verified);
  return flowsig_accept (
      packet, verified, &self->trust, trusted, trusted->history, now);
}

static guint
choose_first_key (const FlowsigTrust *trust, const FlowsigProof *proof)
{
  for (guint i = 1; i < trust->found->len; i++) {
    const FlowsigTrustedKey *trusted = trust->found->pdata[i];
    FlowsigBlock *known;

    if (!flowsig_gate_replay (
            trusted->history, &proof->header, proof->index, &known) &&
        known &&
        flowsig_block_matches (known, trusted->key, trust->context, proof))
      return i;
  }
  return 0;
}

static FlowsigRefusal
verify_tree (FlowsigVerifier *self, FlowsigPacket *packet, gint64 now)
{
  flowsig_trust_learn (&self->trust, packet, now);
  FlowsigRefusal refusal = flowsig_trust_find (
      &self->trust, packet, packet->proof.header.time_ms, now);

  return refusal ? refusal
                 : flowsig_verifier_try_keys (self, packet,
                       choose_first_key (&self->trust, &packet->proof), now,
                       verify_under_key);
}

static FlowsigRefusal
screen_linked (FlowsigVerifier *self, FlowsigPacket *packet, gint64 now)
{
  const GPtrArray *keys = self->trust.found;
  FlowsigBlock *known;

  flowsig_trust_learn (&self->trust, packet, now);
  FlowsigRefusal refusal = flowsig_trust_find (&self->trust, packet, -1, now);
  for (guint i = 0; i < keys->len && (i == 0 || refusal); i++)
    refusal =
        flowsig_gate_replay (((FlowsigTrustedKey *) keys->pdata[i])->history,
            &packet->proof.header, packet->proof.index, &known);
  return refusal;
}

static FlowsigRefusal
find_linked_keys (
    FlowsigVerifier *self, FlowsigPacket *packet, gint64 time_ms, gint64 now)
{
  return flowsig_trust_find (&self->trust, packet, time_ms, now);
}

static FlowsigRefusal
accept_linked (FlowsigVerifier *self, FlowsigPacket *packet,
    FlowsigTrustedKey *trusted, FlowsigVerified *verified, gint64 now)
{
  FlowsigRefusal refusal =
      flowsig_gate_age (&self->gates, &packet->proof.header, now);

  return refusal ? refusal
                 : flowsig_accept (packet, verified, &self->trust, trusted,
                       trusted->history, now);
}

const FlowsigRules flowsig_live_rules = { detach, verify_tree,
  { screen_linked, find_linked_keys, accept_linked } };
