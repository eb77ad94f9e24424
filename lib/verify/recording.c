/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rules for recordings: trust as of each packet's own time, and no gate but
 * the one for chainings. */
#include "verify/verifier-private.h"

#include "format/rtp.h"
#include "verify/accept.h"

/* Blocks are kept only to spare signature checks. */
#define BLOCKS_PER_RUN 64

static FlowsigRefusal
detach (FlowsigVerifier *self, FlowsigPacket *packet)
{
  guint id = packet->format == &flowsig_rtp_format
      ? flowsig_rtp_guess_id (packet)
      : self->extension_id;
  FlowsigRefusal refusal = packet->format->detach (packet, id);

  /* A guessed element that is no proof is someone else's. */
  return refusal && id != self->extension_id ? FLOWSIG_REFUSAL_UNSIGNED
                                             : refusal;
}

static gpointer
name_block (const FlowsigHeader *header)
{
  return GUINT_TO_POINTER (
      header->instance * BLOCKS_PER_RUN + header->counter % BLOCKS_PER_RUN);
}

static void
keep_block (FlowsigVerifier *self, FlowsigBlock *block)
{
  const FlowsigBlock *replaced =
      g_hash_table_lookup (self->blocks, name_block (&block->header));

  self->block_memory += block->memory - (replaced ? replaced->memory : 0);
  if (self->block_memory > FLOWSIG_MAX_BLOCK_MEMORY) {
    g_hash_table_remove_all (self->blocks);
    self->block_memory = block->memory;
  }
  g_hash_table_insert (
      self->blocks, name_block (&block->header), flowsig_block_ref (block));
}

static FlowsigBlock *
find_block (const FlowsigVerifier *self, const FlowsigProof *proof,
    const FlowsigTrustedKey *trusted)
{
  FlowsigBlock *block =
      g_hash_table_lookup (self->blocks, name_block (&proof->header));

  return block &&
          flowsig_block_matches (
              block, trusted->key, self->trust.context, proof)
      ? block
      : NULL;
}

static FlowsigRefusal
verify_under_key (FlowsigVerifier *self, FlowsigPacket *packet,
    FlowsigTrustedKey *trusted, gint64 now)
{
  FlowsigBlock *known = find_block (self, &packet->proof, trusted);
  FlowsigKey *key = trusted->key;
  FlowsigLeaf leaf = flowsig_queue_get_leaf (self->queue, packet, key);
  g_autoptr (FlowsigBlock) opened = NULL;
  FlowsigVerified *verified = known
      ? flowsig_block_join (known, key, self->trust.context, &leaf)
      : flowsig_queue_open_block (
            self->queue, key, self->trust.context, &leaf, &opened);

  self->gates.signature_checks += !known;
  if (opened && opened->header.count > 1)
    keep_block (self, opened);
  return flowsig_accept (packet, verified, &self->trust, trusted, NULL, now);
}

static FlowsigRefusal
verify_tree (FlowsigVerifier *self, FlowsigPacket *packet, gint64 unused)
{
  gint64 time = flowsig_packet_get_time (packet);

  flowsig_trust_learn (&self->trust, packet, 0);
  FlowsigRefusal refusal = flowsig_trust_find (
      &self->trust, packet, packet->proof.header.time_ms, time);
  if (refusal)
    return refusal;

  guint first = self->trust.found->len - 1;
  while (first > 0 &&
      !find_block (self, &packet->proof, self->trust.found->pdata[first]))
    first--;
  return flowsig_verifier_try_keys (
      self, packet, first, time, verify_under_key);
}

static FlowsigRefusal
find_linked_keys (
    FlowsigVerifier *self, FlowsigPacket *packet, gint64 time_ms, gint64 unused)
{
  if (time_ms >= 0)
    self->recorded_time = time_ms * G_TIME_SPAN_MILLISECOND;
  return flowsig_trust_find (
      &self->trust, packet, time_ms, self->recorded_time);
}

/* A packet waits even without a key, since its certificate may yet come. */
static FlowsigRefusal
screen_linked (FlowsigVerifier *self, FlowsigPacket *packet, gint64 unused)
{
  flowsig_trust_learn (&self->trust, packet, 0);
  find_linked_keys (self, packet, -1, 0);
  return FLOWSIG_NO_REFUSAL;
}

static FlowsigRefusal
accept_linked (FlowsigVerifier *self, FlowsigPacket *packet,
    FlowsigTrustedKey *trusted, FlowsigVerified *verified, gint64 unused)
{
  return flowsig_accept (
      packet, verified, &self->trust, trusted, NULL, self->recorded_time);
}

static const FlowsigRules recording_rules = { detach, verify_tree,
  { screen_linked, find_linked_keys, accept_linked, .retries = TRUE },
  .is_recording = TRUE };

/**
 * flowsig_verifier_new_for_recording:
 * @keyring: the keys to trust
 * @context: (nullable): the name that the signer gave the stream
 *
 * Checks each packet as of its own signed time, under any extension id, however
 * often and late it comes. So a copy is authentic too: look for those with
 * flowsig_packet_get_place(). It ignores each `now` and has no deadline:
 * packets of a linked mode wait until memory runs short, or for
 * flowsig_verifier_flush(). Revocation lists count as with
 * flowsig_keyring_set_use_signed_time().
 *
 * Returns: (transfer full): a verifier that is not safe for live media
 */
FlowsigVerifier *
flowsig_verifier_new_for_recording (
    FlowsigKeyring *keyring, const gchar *context)
{
  FlowsigVerifier *verifier = g_object_new (FLOWSIG_TYPE_VERIFIER, NULL);

  verifier->rules = recording_rules;
  verifier->trust.is_recording = TRUE;
  flowsig_verifier_set_context (verifier, context);
  flowsig_verifier_set_keyring (verifier, keyring);
  flowsig_verifier_set_max_age (verifier, 0);
  flowsig_verifier_set_max_failed_checks (verifier, 0);
  return verifier;
}
