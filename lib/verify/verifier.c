/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A verifier's life and settings. */
#include "verify/verifier-private.h"

#include <flowsig/validity.h>

G_DEFINE_FINAL_TYPE (FlowsigVerifier, flowsig_verifier, G_TYPE_OBJECT)

static void
flowsig_verifier_finalize (GObject *object)
{
  FlowsigVerifier *self = FLOWSIG_VERIFIER (object);

  g_clear_pointer (&self->queue, flowsig_queue_free);
  flowsig_hold_free (self->hold);
  flowsig_packet_queue_clear (&self->done);
  flowsig_pool_unref (self->pool);
  flowsig_trust_clear (&self->trust);
  flowsig_replay_free (self->gates.replay);
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    g_rand_free (self->gates.throttles[i].random);
  for (gsize i = 0; i < FLOWSIG_MAX_PROVISIONAL_BLOCKS; i++)
    g_clear_pointer (&self->provisional[i].block, flowsig_block_unref);
  g_hash_table_unref (self->blocks);

  G_OBJECT_CLASS (flowsig_verifier_parent_class)->finalize (object);
}

static void
flowsig_verifier_class_init (FlowsigVerifierClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = flowsig_verifier_finalize;
}

static void
flowsig_verifier_init (FlowsigVerifier *self)
{
  self->rules = flowsig_live_rules;
  self->extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;
  self->gates = (FlowsigGates){ G_MAXUINT, FLOWSIG_DEFAULT_MAX_AGE,
    flowsig_replay_new () };
  flowsig_replay_set_window (self->gates.replay, FLOWSIG_DEFAULT_REPLAY_WINDOW);
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    self->gates.throttles[i] =
        (FlowsigThrottle){ FLOWSIG_DEFAULT_MAX_FAILED_CHECKS,
          .random = g_rand_new () };
  flowsig_trust_init (&self->trust, &self->gates);
  self->hold = flowsig_hold_new ((FlowsigHoldOwner){
      &self->rules.linked, self, &self->trust, &self->done });
  self->pool = flowsig_pool_new ();
  self->blocks = g_hash_table_new_full (
      NULL, NULL, NULL, (GDestroyNotify) flowsig_block_unref);
}

/**
 * flowsig_verifier_new:
 * @keyring: the keys to trust
 * @context: (nullable): the name that the signer gave the stream
 *
 * Makes a verifier for live media, which also refuses stale and replayed
 * packets.
 *
 * Returns: (transfer full): a verifier
 */
FlowsigVerifier *
flowsig_verifier_new (FlowsigKeyring *keyring, const gchar *context)
{
  FlowsigVerifier *verifier = g_object_new (FLOWSIG_TYPE_VERIFIER, NULL);

  flowsig_verifier_set_context (verifier, context);
  flowsig_verifier_set_keyring (verifier, keyring);
  return verifier;
}

/**
 * flowsig_verifier_set_context:
 * @verifier: a verifier
 * @context: (nullable): the name that the signer gave the stream
 *
 * Switches to another stream, and gives up on held packets. What has been seen
 * is not forgotten.
 */
void
flowsig_verifier_set_context (FlowsigVerifier *verifier, const gchar *context)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  if (g_str_equal (verifier->trust.context, context ? context : ""))
    return;
  flowsig_hold_flush (verifier->hold);
  flowsig_trust_set_context (&verifier->trust, context ? context : "");
}

/**
 * flowsig_verifier_set_keyring:
 * @verifier: a verifier
 * @keyring: the keys to trust
 *
 * From the next packet on, trusts exactly what @keyring holds now.
 * What has been seen is not forgotten.
 */
void
flowsig_verifier_set_keyring (
    FlowsigVerifier *verifier, FlowsigKeyring *keyring)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring));

  flowsig_trust_set_keyring (&verifier->trust, keyring);
}

/**
 * flowsig_verifier_list_certified:
 * @verifier: a verifier
 * @since: microseconds since 1970 UTC
 *
 * Lists the keys from certificate chains in the stream under which a packet has
 * passed at or after @since.
 *
 * A key may be there once for each of its chains.
 *
 * Returns: (transfer container) (element-type FlowsigKey): the keys
 */
GPtrArray *
flowsig_verifier_list_certified (FlowsigVerifier *verifier, gint64 since)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), NULL);

  GPtrArray *keys =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_key_unref);

  if (verifier->trust.certified)
    flowsig_certified_list (verifier->trust.certified, since, keys);
  return keys;
}

/**
 * flowsig_verifier_set_key_func:
 * @verifier: a verifier
 * @func: (nullable) (scope notified) (closure user_data) (destroy destroy):
 * supplies keys
 * @user_data: passed to @func
 * @destroy: (nullable): frees @user_data
 *
 * Asks @func, during a push, when a packet names an unknown key: at most 100
 * times a second, and after a refusal not again for a second. The keys that it
 * gives are trusted until the keyring is next set.
 */
void
flowsig_verifier_set_key_func (FlowsigVerifier *verifier, FlowsigKeyFunc func,
    gpointer user_data, GDestroyNotify destroy)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  g_clear_pointer (&verifier->trust.requested, flowsig_requested_free);
  if (func)
    verifier->trust.requested =
        flowsig_requested_new (func, user_data, destroy);
}

/**
 * flowsig_verifier_set_accepted_chainings:
 * @verifier: a verifier
 * @chainings: the bit `1 << chaining` for each #FlowsigChaining to accept; all
 *   are set by default
 *
 * Restricts the modes that senders may use. Other packets are
 * %FLOWSIG_VERDICT_WRONG_CHAINING as soon as their header is read. A change
 * gives up on held packets. RTCP is a tree in each linked mode.
 */
void
flowsig_verifier_set_accepted_chainings (
    FlowsigVerifier *verifier, guint chainings)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  if (chainings != verifier->gates.chainings)
    flowsig_hold_flush (verifier->hold);
  verifier->gates.chainings = chainings;
}

/**
 * flowsig_verifier_set_max_age:
 * @verifier: a verifier
 * @max_age: milliseconds, or 0 for no limit
 *
 * Sets how far the signed time may be from the receiver's, either way.
 */
void
flowsig_verifier_set_max_age (FlowsigVerifier *verifier, guint max_age)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  verifier->gates.max_age_ms = max_age;
}

/**
 * flowsig_verifier_set_replay_window:
 * @verifier: a verifier
 * @window: milliseconds
 *
 * Sets how far the time of an earlier block may be from that of its signer's
 * newest, for its packets still to be accepted.
 */
void
flowsig_verifier_set_replay_window (FlowsigVerifier *verifier, guint window)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  flowsig_replay_set_window (verifier->gates.replay, window);
}

/**
 * flowsig_verifier_set_max_hold:
 * @verifier: a verifier
 * @max_hold: milliseconds, from 1
 *
 * Sets how long a packet of a linked mode may wait for those that prove it.
 */
void
flowsig_verifier_set_max_hold (FlowsigVerifier *verifier, guint max_hold)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (max_hold > 0);

  flowsig_hold_set_max_hold (verifier->hold, max_hold);
}

/**
 * flowsig_verifier_set_max_failed_checks:
 * @verifier: a verifier
 * @per_second: a number of P-256 checks, or 0 for no limit
 *
 * Bounds the work that forged packets can cause. A slower scheme's check counts
 * as several. Past half of the limit, only blocks that continue a verified flow
 * are sure to be checked, and other packets may be %FLOWSIG_VERDICT_THROTTLED.
 */
void
flowsig_verifier_set_max_failed_checks (
    FlowsigVerifier *verifier, guint per_second)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    flowsig_throttle_set_rate (&verifier->gates.throttles[i], per_second);
}

/**
 * flowsig_verifier_set_level:
 * @verifier: a verifier
 * @level: how many levels of a signature to check, or 0 for all
 *
 * Trades certainty for speed. Packets under a key that has more levels than
 * this are provisional at best. See flowsig_packet_raise_level().
 */
void
flowsig_verifier_set_level (FlowsigVerifier *verifier, guint level)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  verifier->level = level;
}

/**
 * flowsig_verifier_set_extension_id:
 * @verifier: a verifier
 * @id: the header extension id that the signer uses, 1 to 255
 *
 * Sets the header extension in which to look for proofs.
 */
void
flowsig_verifier_set_extension_id (FlowsigVerifier *verifier, guint id)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (id >= 1 && id <= G_MAXUINT8);

  verifier->extension_id = id;
}

/**
 * flowsig_verifier_get_signature_checks:
 * @verifier: a verifier
 *
 * Counts the costly part of the verifier's work.
 *
 * Returns: how many signatures have been checked, valid or not
 */
guint64
flowsig_verifier_get_signature_checks (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), 0);

  return verifier->gates.signature_checks;
}

/**
 * flowsig_verifier_get_deadline:
 * @verifier: a verifier
 *
 * Tells when a held packet's wait ends.
 *
 * Returns: when to call flowsig_verifier_expire() if nothing more is pushed, in
 *   microseconds since 1970 UTC, or -1 if no packet is held
 */
gint64
flowsig_verifier_get_deadline (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), -1);

  return verifier->rules.is_recording
      ? -1
      : flowsig_hold_get_deadline (verifier->hold);
}

/**
 * flowsig_verifier_expire:
 * @verifier: a verifier
 * @now: microseconds since 1970 UTC
 *
 * Gives up on the packets that have been held too long. Pop afterwards.
 */
void
flowsig_verifier_expire (FlowsigVerifier *verifier, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  flowsig_hold_expire (verifier->hold, verifier->rules.is_recording ? 0 : now);
}

/**
 * flowsig_verifier_postpone:
 * @verifier: a verifier
 * @duration: microseconds
 *
 * Lets the held packets wait that much longer. Call it after a time in which
 * you could not read the network, where their proofs may be waiting.
 */
void
flowsig_verifier_postpone (FlowsigVerifier *verifier, gint64 duration)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (duration >= 0);

  flowsig_hold_postpone (verifier->hold, duration);
}

/**
 * flowsig_verifier_flush:
 * @verifier: a verifier
 *
 * Gives up on every held packet, as at the end of a flow. Pop afterwards.
 */
void
flowsig_verifier_flush (FlowsigVerifier *verifier)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  flowsig_hold_flush (verifier->hold);
}
