/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds each packet's proof and key, and hands it to the judge or the holder.
 */
#include "verify/verifier-private.h"

#include "linked/holder.h"
#include "format/carriage.h"

struct _FlowsigVerifier
{
  GObject parent;

  FlowsigJudge judge;
  guint extension_id;
  guint chainings;
  FlowsigTrust trust;

  FlowsigHolder *holder;
  FlowsigPool *pool;
  GQueue judged;

  /* Working space, reused from packet to packet. */
  GByteArray *proof_storage;
};

G_DEFINE_FINAL_TYPE (FlowsigVerifier, flowsig_verifier, G_TYPE_OBJECT)

static void
flowsig_verifier_finalize (GObject *object)
{
  FlowsigVerifier *self = FLOWSIG_VERIFIER (object);

  flowsig_holder_free (self->holder);
  flowsig_packet_queue_clear (&self->judged);
  flowsig_pool_unref (self->pool);
  flowsig_trust_clear (&self->trust);

  g_byte_array_unref (self->proof_storage);
  flowsig_judge_clear (&self->judge);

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
  flowsig_judge_init (&self->judge);
  self->extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;
  self->chainings = G_MAXUINT;
  flowsig_trust_init (
      &self->trust, &self->judge.throttles[FLOWSIG_WORK_CERTIFICATES]);
  self->holder = flowsig_holder_new (&self->judge, &self->trust, &self->judged);
  self->pool = flowsig_pool_new ();
  self->proof_storage = g_byte_array_new ();
}

/**
 * flowsig_verifier_new:
 * @keyring: the keys to trust
 * @context: (nullable): the name that the signer gave the stream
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

  if (g_str_equal (verifier->judge.context, context ? context : ""))
    return;
  flowsig_holder_flush (verifier->holder);
  g_free (verifier->judge.context);
  verifier->judge.context = g_strdup (context ? context : "");
  verifier->judge.context_serial++;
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

void
flowsig_verifier_seed (FlowsigVerifier *verifier, guint32 seed)
{
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    g_rand_set_seed (verifier->judge.throttles[i].random, seed);
}

gdouble
flowsig_verifier_get_waste (const FlowsigVerifier *verifier)
{
  gdouble waste = 0;

  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    waste += verifier->judge.throttles[i].spent;
  return waste;
}

void
flowsig_verifier_start_audit (FlowsigVerifier *verifier)
{
  verifier->judge.audits = TRUE;
  flowsig_verifier_set_max_failed_checks (verifier, 0);
  if (verifier->trust.certified)
    flowsig_certified_keep_invalid (verifier->trust.certified);
}

/**
 * flowsig_verifier_new_for_recording:
 * @keyring: the keys to trust
 * @context: (nullable): the name that the signer gave the stream
 *
 * Checks each packet as of its own signed time, under any extension id, however
 * often and late it comes. So a copy is authentic too: look for those with
 * flowsig_packet_get_place(). It ignores each `now` and has no deadline:
 * packets of a linked mode wait until memory runs short, or for
 * flowsig_verifier_flush().
 *
 * Returns: (transfer full): a verifier that is not safe for live media
 */
FlowsigVerifier *
flowsig_verifier_new_for_recording (
    FlowsigKeyring *keyring, const gchar *context)
{
  FlowsigVerifier *verifier = flowsig_verifier_new (keyring, context);

  flowsig_verifier_start_audit (verifier);
  return verifier;
}

/**
 * flowsig_verifier_set_accepted_chainings:
 * @verifier: a verifier
 * @chainings: the bit `1 << chaining` for each #FlowsigChaining to accept; all
 *   are set by default
 *
 * Other packets are %FLOWSIG_VERDICT_WRONG_CHAINING as soon as their header is
 * read. A change gives up on held packets. RTCP is a tree in each linked mode.
 */
void
flowsig_verifier_set_accepted_chainings (
    FlowsigVerifier *verifier, guint chainings)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  if (chainings != verifier->chainings)
    flowsig_holder_flush (verifier->holder);
  verifier->chainings = chainings;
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

  verifier->judge.max_age_ms = max_age;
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

  flowsig_replay_set_window (verifier->judge.replay, window);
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

  flowsig_holder_set_max_hold (verifier->holder, max_hold);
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
    flowsig_throttle_set_rate (&verifier->judge.throttles[i], per_second);
}

/**
 * flowsig_verifier_set_level:
 * @verifier: a verifier
 * @level: how many levels of a signature to check, or 0 for all
 *
 * Packets under a key that has more levels than this are provisional at best.
 * See flowsig_packet_raise_level().
 */
void
flowsig_verifier_set_level (FlowsigVerifier *verifier, guint level)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  verifier->judge.level = level;
}

/**
 * flowsig_verifier_set_extension_id:
 * @verifier: a verifier
 * @id: the header extension id that the signer uses, 1 to 255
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
 * Returns: how many signatures have been checked, valid or not
 */
guint64
flowsig_verifier_get_signature_checks (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), 0);

  return verifier->judge.signature_checks;
}

static void
deliver (FlowsigVerifier *self, FlowsigPacket *packet, FlowsigVerdict verdict)
{
  packet->verdict = verdict;
  flowsig_packet_queue_push (&self->judged, packet);
}

static void
read_claims (FlowsigPacket *packet, const FlowsigProof *proof)
{
  packet->time_ms = proof->header.time_ms;
  packet->key_hint = proof->header.key_hint;
  packet->is_late = FALSE;
  packet->pieces = proof->pieces;
  packet->chain_id = 0;
  packet->instance = proof->header.instance;
  packet->counter = proof->header.counter;
  packet->index = proof->index;
  packet->count = proof->header.count;
  packet->hash_size = (guint) proof->header.hash_size;
}

static FlowsigVerdict
judge_tree (FlowsigVerifier *self, FlowsigPacket *packet,
    const FlowsigProof *proof, gint64 now)
{
  FlowsigCandidate candidate = { packet, proof,
    flowsig_chain_for_mode (proof->header.mode) };

  if (!candidate.chain)
    return FLOWSIG_VERDICT_MALFORMED;
  gsize path_size = candidate.chain->path_size (&proof->header, proof->index);
  if (path_size > proof->rest_size)
    return FLOWSIG_VERDICT_MALFORMED;
  candidate.signature =
      (FlowsigSlice){ proof->rest + path_size, proof->rest_size - path_size };
  read_claims (packet, proof);
  if (self->judge.audits)
    now = flowsig_packet_get_time (packet);

  FlowsigVerdict without_key = flowsig_trust_find (&self->trust, packet, now);
  const GPtrArray *keys = self->trust.found;
  if (keys->len == 0)
    return without_key;

  FlowsigVerdict verdict = flowsig_judge (&self->judge, &candidate, keys, now);
  flowsig_trust_name_signer (&self->trust, packet, now);
  return verdict;
}

/* `bytes` are those that `proof` was read from. */
static void
add_with_proof (FlowsigVerifier *self, FlowsigPacket *packet,
    const FlowsigProof *proof, FlowsigSlice bytes, gint64 now)
{
  FlowsigLink link;

  packet->form = proof->form;
  if (self->judge.audits && proof->pieces.size > 0)
    packet->own_pieces = g_bytes_new (proof->pieces.data, proof->pieces.size);
  if (proof->header.mode >= FLOWSIG_MODE_TREE &&
      proof->header.mode <= FLOWSIG_MODE_ONE_TIME_CHAIN &&
      !(self->chainings >> (proof->header.mode - FLOWSIG_MODE_TREE) & 1)) {
    read_claims (packet, proof);
    deliver (self, packet, FLOWSIG_VERDICT_WRONG_CHAINING);
  } else if (!flowsig_mode_is_linked (proof->header.mode)) {
    deliver (self, packet, judge_tree (self, packet, proof, now));
  } else if (!flowsig_link_parse (&link, proof) ||
      (proof->is_carrier && packet->message.body.size > 0)) {
    deliver (self, packet, FLOWSIG_VERDICT_MALFORMED);
  } else {
    read_claims (packet, proof);
    g_byte_array_append (packet->proof, bytes.data, (guint) bytes.size);
    flowsig_holder_add (self->holder, packet, &link, proof->is_carrier, now);
  }
}

static void
add_rtp (FlowsigVerifier *self, FlowsigPacket *packet, gint64 now)
{
  GByteArray *storage = self->proof_storage;
  FlowsigProof proof;

  flowsig_packet_classify (packet);
  if (packet->traffic == FLOWSIG_TRAFFIC_OTHER) {
    deliver (self, packet, FLOWSIG_VERDICT_MALFORMED);
    return;
  }

  guint id = self->judge.audits ? flowsig_carriage_guess_id (&packet->message)
                                : self->extension_id;
  FlowsigFound found =
      flowsig_carriage_detach (&packet->message, id, storage, &proof);
  if (found != FLOWSIG_FOUND_PROOF) {
    /* A guessed element that is no proof is someone else's. */
    deliver (self, packet,
        found == FLOWSIG_FOUND_NOTHING || id != self->extension_id
            ? FLOWSIG_VERDICT_UNSIGNED
            : FLOWSIG_VERDICT_MALFORMED);
    return;
  }

  if (flowsig_form_get_carriage (proof.form) == FLOWSIG_CARRIAGE_EXTENSION)
    packet->extension_id = id;
  add_with_proof (
      self, packet, &proof, (FlowsigSlice){ storage->data, storage->len }, now);
}

/**
 * flowsig_verifier_push:
 * @verifier: a verifier
 * @data: a packet from the network
 * @now: microseconds since 1970 UTC, as from g_get_real_time()
 *
 * Every packet that is pushed comes out of flowsig_verifier_pop() once, with
 * its verdict. In a linked mode that may be after a later push, or at the
 * deadline. Pop until there is nothing left.
 */
void
flowsig_verifier_push (FlowsigVerifier *verifier, GBytes *data, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (data != NULL);

  add_rtp (verifier, flowsig_pool_acquire_bytes (verifier->pool, data), now);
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
 * flowsig_verifier_push() for scattered memory, which must not change until it
 * is released.
 */
void
flowsig_verifier_push_slices (FlowsigVerifier *verifier,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));

  add_rtp (verifier,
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
 * flowsig_verifier_push() for a message with a detached proof.
 */
void
flowsig_verifier_push_detached (
    FlowsigVerifier *verifier, GBytes *message, GBytes *proof, gint64 now)
{
  FlowsigProof parsed;

  g_return_if_fail (FLOWSIG_IS_VERIFIER (verifier));
  g_return_if_fail (message != NULL && proof != NULL);

  FlowsigPacket *packet = flowsig_pool_acquire_bytes (verifier->pool, message);
  packet->detached_proof = g_bytes_ref (proof);
  FlowsigSlice bytes = flowsig_slice_of (proof);
  if (flowsig_proof_parse (&parsed, bytes.data, bytes.size) &&
      parsed.form == FLOWSIG_FORM_DETACHED)
    add_with_proof (verifier, packet, &parsed, bytes, now);
  else
    deliver (verifier, packet, FLOWSIG_VERDICT_MALFORMED);
}

/**
 * flowsig_verifier_pop:
 * @verifier: a verifier
 *
 * Refused packets come out too: check flowsig_packet_get_verdict().
 *
 * Returns: (transfer full) (nullable): the next packet that has a verdict, or
 *   %NULL
 */
FlowsigPacket *
flowsig_verifier_pop (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), NULL);

  return flowsig_packet_queue_pop (&verifier->judged);
}

/**
 * flowsig_verifier_get_deadline:
 * @verifier: a verifier
 *
 * Returns: when to call flowsig_verifier_expire() if nothing more is pushed, in
 *   microseconds since 1970 UTC, or -1 if no packet is held
 */
gint64
flowsig_verifier_get_deadline (FlowsigVerifier *verifier)
{
  g_return_val_if_fail (FLOWSIG_IS_VERIFIER (verifier), -1);

  return flowsig_holder_get_deadline (verifier->holder);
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

  flowsig_holder_expire (verifier->holder, now);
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

  flowsig_holder_postpone (verifier->holder, duration);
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

  flowsig_holder_flush (verifier->holder);
}
