/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key: its scheme's material and its fingerprint. */
#include "key/key-private.h"

#include "base/error.h"
#include "base/secret.h"
#include "key/pkcs12.h"

#include <openssl/sha.h>

G_DEFINE_BOXED_TYPE (
    FlowsigKey, flowsig_key, flowsig_key_ref, flowsig_key_unref)

FlowsigKey *
flowsig_key_new (FlowsigMaterial *material, GError **error)
{
  g_autoptr (FlowsigKey) key = g_atomic_rc_box_new0 (FlowsigKey);
  const FlowsigSlice der = flowsig_slice_of (material->public_der);

  key->material = *material;
  key->material.levels = MAX (material->levels, 1);
  OPENSSL_cleanse (material, sizeof *material);
  if (!SHA256 (der.data, der.size, key->fingerprint)) {
    flowsig_set_openssl_error (error, "hash the key");
    return NULL;
  }
  for (gsize i = 0; i < FLOWSIG_DIGEST_SIZE; i++)
    g_snprintf (key->fingerprint_hex + 2 * i, 3, "%02x", key->fingerprint[i]);
  return g_steal_pointer (&key);
}

/**
 * flowsig_key_ref:
 * @key: a key
 *
 * Adds a reference.
 *
 * Returns: (transfer full): @key
 */
FlowsigKey *
flowsig_key_ref (FlowsigKey *key)
{
  return g_atomic_rc_box_acquire (key);
}

FlowsigKey *
flowsig_key_share (FlowsigKey *key)
{
  FlowsigKey *shared = g_atomic_rc_box_dup (sizeof *key, key);

  shared->name = NULL;
  shared->aliases = NULL;
  shared->chain = NULL;
  shared->bundle = NULL;
  shared->owner = flowsig_key_ref (key->owner ? key->owner : key);
  return shared;
}

static void
key_clear (gpointer data)
{
  FlowsigKey *key = data;

  if (key->owner)
    flowsig_key_unref (key->owner);
  else
    flowsig_material_clear (&key->material);
  g_free (key->name);
  g_strfreev (key->aliases);
  g_clear_pointer (&key->bundle, flowsig_bundle_free);
  g_clear_pointer (&key->chain, g_bytes_unref);
  OPENSSL_cleanse (key, sizeof *key);
}

/**
 * flowsig_key_unref:
 * @key: (transfer full): a key
 *
 * Drops a reference. The last reference wipes the key's secrets.
 */
void
flowsig_key_unref (FlowsigKey *key)
{
  g_atomic_rc_box_release_full (key, key_clear);
}

guint32
flowsig_key_get_hint (const FlowsigKey *key)
{
  return (guint32) flowsig_read_be (key->fingerprint, 4);
}

gboolean
flowsig_key_equal (const FlowsigKey *a, const FlowsigKey *b)
{
  return memcmp (a->fingerprint, b->fingerprint, FLOWSIG_DIGEST_SIZE) == 0;
}

gboolean
flowsig_key_sign (const FlowsigKey *key, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  const FlowsigScheme *scheme = key->material.scheme;
  gboolean sound = scheme->sign (&key->material, message, signature, error);

  if (sound && scheme->faults_leak_key &&
      !flowsig_key_verify (key, message, signature))
    sound = flowsig_fail (error, CRYPTO,
        "a new signature was wrong, and was withheld because it could reveal "
        "the key; check this machine's memory and processor");
  if (!sound)
    OPENSSL_cleanse (signature, key->material.signature_size);
  flowsig_wipe_stack ();
  return sound;
}

gboolean
flowsig_key_verify_levels (const FlowsigKey *key, FlowsigSlice message,
    const guint8 *signature, guint from, guint to)
{
  const FlowsigMaterial *material = &key->material;

  g_return_val_if_fail (from < to && to <= material->levels, FALSE);

  for (guint level = from + 1; level <= to; level++) {
    if (level == 1
            ? !material->scheme->verify (material, message, signature)
            : !material->scheme->verify_level (material, signature, level)) {
      /* A forgery must leave nothing for this thread's TLS code to find. */
      ERR_clear_error ();
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
flowsig_key_verify (
    const FlowsigKey *key, FlowsigSlice message, const guint8 *signature)
{
  return flowsig_key_verify_levels (
      key, message, signature, 0, key->material.levels);
}
