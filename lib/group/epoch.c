/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/agreement.h"

#include "base/error.h"
#include "base/secret.h"
#include "key/key-private.h"

#define MAX_DERIVED_SIZE 1024

G_STATIC_ASSERT (FLOWSIG_EPOCH_ID_SIZE == sizeof (FlowsigDigest));

G_DEFINE_BOXED_TYPE (
    FlowsigEpoch, flowsig_epoch, flowsig_epoch_ref, flowsig_epoch_unref)

FlowsigEpoch *
flowsig_epoch_new (guint size)
{
  FlowsigEpoch *epoch =
      g_atomic_rc_box_alloc0 (sizeof *epoch + size * sizeof (FlowsigMember));

  epoch->size = size;
  return epoch;
}

gboolean
flowsig_epoch_has_member (const FlowsigEpoch *epoch, const FlowsigMemberId *id)
{
  for (guint i = 0; i < epoch->size; i++)
    if (memcmp (&epoch->members[i].id, id, sizeof *id) == 0)
      return TRUE;
  return FALSE;
}

/**
 * flowsig_epoch_ref:
 * @epoch: an epoch
 *
 * Adds a reference.
 *
 * Returns: (transfer full): @epoch
 */
FlowsigEpoch *
flowsig_epoch_ref (FlowsigEpoch *epoch)
{
  return g_atomic_rc_box_acquire (epoch);
}

static void
epoch_clear (gpointer data)
{
  FlowsigEpoch *epoch = data;

  flowsig_secret_wipe (&epoch->secret);
  for (guint i = 0; i < epoch->size; i++)
    flowsig_key_unref (epoch->members[i].key);
}

/**
 * flowsig_epoch_unref:
 * @epoch: (transfer full): an epoch
 *
 * Drops a reference. The last one wipes the secret.
 */
void
flowsig_epoch_unref (FlowsigEpoch *epoch)
{
  g_atomic_rc_box_release_full (epoch, epoch_clear);
}

/**
 * flowsig_epoch_get_number:
 * @epoch: an epoch
 *
 * Tells where the epoch stands in the group's history.
 *
 * Returns: a number from 1, above that of any member's last epoch; the two
 *   sides of a partition may reach the same
 */
guint64
flowsig_epoch_get_number (const FlowsigEpoch *epoch)
{
  return epoch->number;
}

/**
 * flowsig_epoch_get_id:
 * @epoch: an epoch
 *
 * Identifies the epoch, alike at every member.
 *
 * Returns: (array fixed-size=32) (transfer none): bytes that no other epoch
 *   has, and that are no secret
 */
const guint8 *
flowsig_epoch_get_id (const FlowsigEpoch *epoch)
{
  return epoch->id.data;
}

/**
 * flowsig_epoch_get_size:
 * @epoch: an epoch
 *
 * Counts the members.
 *
 * Returns: how many members it has
 */
guint
flowsig_epoch_get_size (const FlowsigEpoch *epoch)
{
  return epoch->size;
}

/**
 * flowsig_epoch_get_member:
 * @epoch: an epoch
 * @index: a member's place, which is the same for all of them
 *
 * Tells who a member is.
 *
 * Returns: (transfer none): the key that the member signs with
 */
FlowsigKey *
flowsig_epoch_get_member (const FlowsigEpoch *epoch, guint index)
{
  g_return_val_if_fail (index < epoch->size, NULL);

  return epoch->members[index].key;
}

/**
 * flowsig_epoch_get_own_index:
 * @epoch: an epoch
 *
 * Finds this member among the others.
 *
 * Returns: the place of the member that it came from
 */
guint
flowsig_epoch_get_own_index (const FlowsigEpoch *epoch)
{
  return epoch->self;
}

/**
 * flowsig_epoch_derive:
 * @epoch: an epoch
 * @sender: the index of the member who will encrypt
 * @purpose: a label, and a nonce that the sender draws for each key
 * @size: 1 to 1,024 bytes
 * @error: return location for an error
 *
 * Derives a sender's key from the epoch's secret. Every member gets the same
 * bytes, so they prove nothing about the sender.
 *
 * Returns: (transfer full): key material that is wiped when freed, or %NULL
 */
GBytes *
flowsig_epoch_derive (const FlowsigEpoch *epoch, guint sender, GBytes *purpose,
    gsize size, GError **error)
{
  FlowsigDigest detail;
  guint8 place[4];
  guint8 *data;

  g_return_val_if_fail (sender < epoch->size && purpose != NULL, NULL);
  g_return_val_if_fail (size >= 1 && size <= MAX_DERIVED_SIZE, NULL);

  g_autoptr (GBytes) derived = flowsig_secret_new (size, &data);
  flowsig_write_be (place, 2, sender);
  flowsig_write_be (place + 2, 2, size);
  flowsig_digest (&detail, "flowsig sender", { place, sizeof place },
      { epoch->members[sender].key->fingerprint, FLOWSIG_DIGEST_SIZE },
      flowsig_slice_of (purpose));
  if (!flowsig_derive (&epoch->secret, &epoch->id, "flowsig traffic",
          (FlowsigSlice){ &detail, sizeof detail }, data, size)) {
    flowsig_set_openssl_error (error, "derive a key");
    return NULL;
  }
  return g_steal_pointer (&derived);
}
