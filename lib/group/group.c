/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a transport and an application see of a group. */
#include "group/group-private.h"

#include "base/error.h"
#include "key/key-private.h"

#include <openssl/rand.h>

G_DEFINE_FINAL_TYPE (FlowsigGroup, flowsig_group, G_TYPE_OBJECT)

static void
flowsig_group_finalize (GObject *object)
{
  FlowsigGroup *self = FLOWSIG_GROUP (object);

  flowsig_group_abandon (self);
  g_clear_pointer (&self->confirmed, flowsig_agreement_free);
  g_clear_pointer (&self->epoch, flowsig_epoch_unref);
  flowsig_roster_clear (&self->roster);
  flowsig_curve_clear (&self->curve);
  g_hash_table_unref (self->seen);
  g_queue_clear_full (&self->seen_order, g_free);
  g_hash_table_unref (self->trusted);
  g_clear_pointer (&self->key, flowsig_key_unref);
  g_free (self->name);
  g_free (self->problem);

  G_OBJECT_CLASS (flowsig_group_parent_class)->finalize (object);
}

static void
flowsig_group_class_init (FlowsigGroupClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = flowsig_group_finalize;
}

static guint
hash_digest (gconstpointer digest)
{
  return (guint) flowsig_read_be (digest, 4);
}

static gboolean
are_same_digest (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, FLOWSIG_DIGEST_SIZE) == 0;
}

static void
flowsig_group_init (FlowsigGroup *self)
{
  self->trusted = g_hash_table_new_full (
      hash_digest, are_same_digest, NULL, (GDestroyNotify) flowsig_key_unref);
  self->seen = g_hash_table_new (hash_digest, are_same_digest);
  self->deadline = -1;
}

/**
 * flowsig_group_new:
 * @name: the group's name, which every message is bound to
 * @protocol: how to agree
 * @key: this member's private key
 * @keyring: whom to admit
 * @address: what the transport calls this process; it is no identity
 * @error: return location for an error
 *
 * Makes one member of a group.
 *
 * Returns: (transfer full): a member that waits for its first view, or %NULL
 */
FlowsigGroup *
flowsig_group_new (const gchar *name, FlowsigGroupProtocol protocol,
    FlowsigKey *key, FlowsigKeyring *keyring, guint64 address, GError **error)
{
  g_return_val_if_fail (name != NULL && key != NULL, NULL);
  g_return_val_if_fail (flowsig_protocol_get (protocol) != NULL, NULL);
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), NULL);

  if (!key->material.is_private)
    return flowsig_fail_null (error, WRONG_HALF,
        "this is a public key; a member signs with its private key, the .key "
        "file");
  if (EVP_default_properties_is_fips_enabled (NULL))
    return flowsig_fail_null (error, SETTING,
        "OpenSSL is in FIPS mode, and a group's key agreement would go round "
        "its FIPS provider; encrypt by other means, or leave FIPS mode");

  g_autoptr (FlowsigGroup) self = g_object_new (FLOWSIG_TYPE_GROUP, NULL);
  self->name = g_strdup (name);
  self->hello.protocol = self->protocol = protocol;
  self->key = flowsig_key_ref (key);
  self->address = address;
  memcpy (&self->hello.fingerprint, key->fingerprint, FLOWSIG_DIGEST_SIZE);
  if (!flowsig_curve_init (&self->curve) ||
      RAND_bytes (self->hello.instance, sizeof self->hello.instance) != 1) {
    flowsig_set_openssl_error (error, "set up P-256");
    return NULL;
  }
  flowsig_group_set_keyring (self, keyring, 0);
  return g_steal_pointer (&self);
}

/* Nothing more may be sent under a secret that an outsider now has. */
static void
withdraw_unless_whole (FlowsigGroup *self)
{
  for (guint i = 0; self->epoch && i < self->epoch->size; i++) {
    const FlowsigMember *member = &self->epoch->members[i];

    if (!flowsig_roster_find (&self->roster, member->address) ||
        !g_hash_table_contains (self->trusted, member->key->fingerprint))
      g_clear_pointer (&self->epoch, flowsig_epoch_unref);
  }
}

static void
trust (FlowsigGroup *self, FlowsigKey *key)
{
  g_hash_table_replace (self->trusted, key->fingerprint, flowsig_key_ref (key));
}

/**
 * flowsig_group_set_keyring:
 * @group: a group
 * @keyring: whom to admit
 * @now: microseconds on a monotonic clock
 *
 * From now on admits the keys that @keyring holds now, and the member's own.
 * Its issuers play no part. A member whose key is gone is put out of the group.
 */
void
flowsig_group_set_keyring (
    FlowsigGroup *group, FlowsigKeyring *keyring, gint64 now)
{
  gboolean matters = FALSE;

  g_return_if_fail (FLOWSIG_IS_GROUP (group) && group->key);
  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring));

  g_hash_table_remove_all (group->trusted);
  trust (group, group->key);
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++)
    trust (group, flowsig_keyring_get_key (keyring, i));

  for (guint i = 0; i < group->roster.size; i++) {
    FlowsigPeer *peer = &group->roster.peers[i];
    gboolean is_trusted =
        g_hash_table_contains (group->trusted, &peer->fingerprint);

    if (is_trusted ? peer->veto == FLOWSIG_VETO_KEY : peer->key != NULL) {
      peer->veto = is_trusted ? FLOWSIG_VETO_NONE : FLOWSIG_VETO_KEY;
      peer->is_silent = FALSE;
      g_clear_pointer (&peer->key, flowsig_key_unref);
      matters = TRUE;
    }
  }
  withdraw_unless_whole (group);
  if (matters)
    flowsig_group_open (group, 0, now);
}

/**
 * flowsig_group_set_view:
 * @group: a group
 * @addresses: (array length=n_addresses): every process that is in the group
 * now
 * @n_addresses: how many they are; 0 if the transport is lost
 * @now: microseconds on a monotonic clock
 *
 * Starts a new agreement, whatever was under way.
 */
void
flowsig_group_set_view (FlowsigGroup *group, const guint64 *addresses,
    guint n_addresses, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_GROUP (group) && group->key);
  g_return_if_fail (addresses != NULL || n_addresses == 0);

  flowsig_roster_set_view (&group->roster, addresses, n_addresses);
  withdraw_unless_whole (group);
  group->hello.attempt = 0;
  group->failures = 0;
  flowsig_group_open (group, 0, now);
}

/**
 * flowsig_group_refresh:
 * @group: a group
 * @now: microseconds on a monotonic clock
 *
 * Starts a new epoch, which owes nothing to this member's present secrets. To
 * the protocol it leaves and joins again.
 */
void
flowsig_group_refresh (FlowsigGroup *group, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_GROUP (group));

  g_clear_pointer (&group->confirmed, flowsig_agreement_free);
  flowsig_group_open (group, 0, now);
}

/**
 * flowsig_group_push:
 * @group: a group
 * @sender: the address that the transport says it came from
 * @message: any bytes
 * @now: microseconds on a monotonic clock
 *
 * Takes a message from the transport. Pop afterwards.
 *
 * Returns: %FLOWSIG_VERDICT_AUTHENTIC if the message was used, unproved if it
 * is kept for later, stale if it belongs to another view or attempt, or why it
 *   was refused; all of this is only for statistics
 */
FlowsigVerdict
flowsig_group_push (
    FlowsigGroup *group, guint64 sender, GBytes *message, gint64 now)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), FLOWSIG_VERDICT_MALFORMED);
  g_return_val_if_fail (message != NULL, FLOWSIG_VERDICT_MALFORMED);

  FlowsigPeer *peer = flowsig_roster_find (&group->roster, sender);
  if (!peer || !flowsig_roster_find (&group->roster, group->address))
    return FLOWSIG_VERDICT_STALE;
  return flowsig_group_receive (group, peer, message, now);
}

/**
 * flowsig_group_pop:
 * @group: a group
 * @error: return location for an error
 *
 * Takes out a message to send. Call it after every other call that takes the
 * time, until it gives %NULL.
 *
 * Returns: (transfer full) (nullable): the next message to multicast, or %NULL
 *   if there is none or the key cannot sign
 */
GBytes *
flowsig_group_pop (FlowsigGroup *group, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), NULL);

  g_autoptr (GByteArray) message = g_queue_pop_head (&group->outbox);
  if (!message ||
      !flowsig_group_message_sign (
          message, group->name, group->address, group->key, error))
    return NULL;
  group->signatures++;
  return g_byte_array_free_to_bytes (g_steal_pointer (&message));
}

/**
 * flowsig_group_get_deadline:
 * @group: a group
 *
 * Tells how long the member waits for the others.
 *
 * Returns: when to call flowsig_group_expire(), or -1 if nothing is awaited
 */
gint64
flowsig_group_get_deadline (FlowsigGroup *group)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), -1);

  return group->deadline;
}

/**
 * flowsig_group_expire:
 * @group: a group
 * @now: microseconds on a monotonic clock
 *
 * From the deadline on, goes on without those who have not answered. Push what
 * has arrived first.
 */
void
flowsig_group_expire (FlowsigGroup *group, gint64 now)
{
  g_return_if_fail (FLOWSIG_IS_GROUP (group));

  if (group->deadline >= 0 && now >= group->deadline)
    flowsig_group_time_out (group, now);
}

/**
 * flowsig_group_get_epoch:
 * @group: a group
 *
 * Gives the present epoch. An epoch stays through a join or a refresh, until
 * the next is confirmed. It is withdrawn as soon as one of its members is known
 * to have gone.
 *
 * Returns: (transfer none) (nullable): the epoch to encrypt under, or %NULL if
 *   nothing may be sent now
 */
FlowsigEpoch *
flowsig_group_get_epoch (FlowsigGroup *group)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), NULL);

  return group->epoch;
}

/**
 * flowsig_group_get_next_epoch:
 * @group: a group
 *
 * Gives the epoch that is about to begin. Be ready to decrypt under it before
 * popping. Nobody encrypts under it until all have confirmed it, so no packet
 * then arrives ahead of its key. Others may see it confirmed although this
 * member never does.
 *
 * Returns: (transfer none) (nullable): the epoch that is being confirmed
 */
FlowsigEpoch *
flowsig_group_get_next_epoch (FlowsigGroup *group)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), NULL);

  return group->agreement && group->agreement->run.is_finished
      ? group->agreement->epoch
      : NULL;
}

/**
 * flowsig_group_get_problem:
 * @group: a group
 *
 * Explains why the group is not whole.
 *
 * Returns: (nullable): why this member or another process has no key, and what
 *   to do about it, in English; valid until the next call that takes the time
 */
const gchar *
flowsig_group_get_problem (FlowsigGroup *group)
{
  g_return_val_if_fail (FLOWSIG_IS_GROUP (group), NULL);

  return group->problem;
}
