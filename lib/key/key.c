/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key: its scheme's material and its fingerprint. */
#include "key/key-private.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/secret.h"
#include "key/pem.h"
#include "scheme/gmp/native.h"
#include "token/token.h"

#include <openssl/sha.h>

G_DEFINE_BOXED_TYPE (
    FlowsigKey, flowsig_key, flowsig_key_ref, flowsig_key_unref)

/* A file can pair a secret with someone else's public half. */
static gboolean
halves_match (const FlowsigKey *key, GError **error)
{
  static const gchar text[] = "flowsig key check";
  const FlowsigSlice message = { text, sizeof text };
  g_autofree guint8 *signature = g_malloc (key->material.signature_size);

  if (!flowsig_key_sign (key, message, signature, error))
    return FALSE;
  if (!flowsig_key_verify (key, message, signature))
    return flowsig_fail (error, BAD_KEY,
        "the private key does not match its public half; restore it from a "
        "backup, or make a new one");
  return TRUE;
}

/* Empties `material`. */
static FlowsigKey *
key_new (FlowsigMaterial *material, GError **error)
{
  g_autoptr (FlowsigKey) key = g_atomic_rc_box_new0 (FlowsigKey);
  gsize der_size;
  const guint8 *der = g_bytes_get_data (material->public_der, &der_size);

  key->material = *material;
  key->material.levels = MAX (material->levels, 1);
  OPENSSL_cleanse (material, sizeof *material);
  if (!SHA256 (der, der_size, key->fingerprint)) {
    flowsig_set_openssl_error (error, "hash the key");
    return NULL;
  }
  for (gsize i = 0; i < FLOWSIG_DIGEST_SIZE; i++)
    g_snprintf (key->fingerprint_hex + 2 * i, 3, "%02x", key->fingerprint[i]);

  if (key->material.is_private && !halves_match (key, error))
    return NULL;
  return g_steal_pointer (&key);
}

FlowsigKey *
flowsig_key_from_pkey (EVP_PKEY *pkey, gboolean is_private, GError **error)
{
  g_auto (FlowsigMaterial) material = { .is_private = is_private };

  if (!pkey) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_KEY,
        "the key is damaged, or of a kind that this OpenSSL does not know; "
        "copy it again, or make one with 'flowsig keygen NAME'");
    return NULL;
  }
  material.scheme = flowsig_scheme_for_pkey (pkey, error);
  if (!material.scheme || !material.scheme->adopt (&material, pkey, error))
    return NULL;
  return key_new (&material, error);
}

static FlowsigKey *
key_from_numbers (const X509_ALGOR *algorithm, FlowsigSlice der,
    gboolean is_private, GError **error)
{
  g_auto (FlowsigMaterial) material = { .scheme = flowsig_scheme_for_oid (
                                            algorithm->algorithm),
    .is_private = is_private };

  if (algorithm->parameter) {
    flowsig_material_refuse (&material, "its algorithm has parameters", error);
    return NULL;
  }
  return flowsig_native_decode (&material, der, error)
      ? key_new (&material, error)
      : NULL;
}

FlowsigKey *
flowsig_key_from_public_info (const X509_PUBKEY *info, GError **error)
{
  X509_ALGOR *algorithm;
  const guint8 *der;
  gint size;
  gboolean named =
      X509_PUBKEY_get0_param (NULL, &der, &size, &algorithm, info) == 1;

  if (named && !flowsig_scheme_check_oid (algorithm->algorithm, error))
    return NULL;
  if (named && flowsig_scheme_for_oid (algorithm->algorithm))
    return key_from_numbers (
        algorithm, (FlowsigSlice){ der, (gsize) size }, FALSE, error);
  return flowsig_key_from_pkey (X509_PUBKEY_get0 (info), FALSE, error);
}

FlowsigKey *
flowsig_key_from_private_info (const PKCS8_PRIV_KEY_INFO *info, GError **error)
{
  const X509_ALGOR *algorithm;
  const guint8 *der;
  gint size;
  gboolean named = PKCS8_pkey_get0 (NULL, &der, &size, &algorithm, info) == 1;

  if (named && !flowsig_scheme_check_oid (algorithm->algorithm, error))
    return NULL;
  if (named && flowsig_scheme_for_oid (algorithm->algorithm))
    return key_from_numbers (
        algorithm, (FlowsigSlice){ der, (gsize) size }, TRUE, error);

  g_autoptr (EVP_PKEY) pkey = EVP_PKCS82PKEY (info);
  return flowsig_key_from_pkey (pkey, TRUE, error);
}

FlowsigKey *
flowsig_key_from_spec (
    const gchar *scheme, const FlowsigKeySpec *spec, GError **error)
{
  g_auto (FlowsigMaterial) material = { .is_private = TRUE,
    .allow_weak = spec->allow_weak };

  material.scheme =
      scheme ? flowsig_scheme_by_name (scheme, error) : &flowsig_ecdsa_scheme;
  if (!material.scheme)
    return NULL;
  if (spec->rounds > 1 && !material.scheme->has_rounds) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "%s keys have no levels; choose the scheme effs",
        material.scheme->name);
    return NULL;
  }

  FlowsigKey *key = material.scheme->generate (&material, spec, error)
      ? key_new (&material, error)
      : NULL;
  flowsig_wipe_stack ();
  return key;
}

/**
 * flowsig_key_generate:
 * @scheme: (nullable): a scheme's name, or %NULL for "ecdsa-p256"
 * @bits: the key's size, or 0 for the scheme's default
 * @error: return location for an error
 *
 * Returns: (transfer full): a new key pair, or %NULL
 */
FlowsigKey *
flowsig_key_generate (const gchar *scheme, guint bits, GError **error)
{
  return flowsig_key_generate_full (scheme, bits, 0, NULL, NULL, error);
}

/**
 * flowsig_key_generate_full:
 * @scheme: (nullable): a scheme's name, or %NULL for "ecdsa-p256"
 * @bits: the key's size, or 0 for the scheme's default
 * @levels: for "effs" and "ffs", the number of rounds: 1, 2, 4 or 8; 0 is 1
 * @progress: (nullable) (scope call) (closure user_data): shows that work goes
 * on
 * @user_data: passed to @progress
 * @error: return location for an error
 *
 * Returns: (transfer full): a new key pair, or %NULL
 */
FlowsigKey *
flowsig_key_generate_full (const gchar *scheme, guint bits, guint levels,
    FlowsigProgressFunc progress, gpointer user_data, GError **error)
{
  const FlowsigKeySpec spec = {
    .bits = bits, .rounds = levels, .progress = progress, .user_data = user_data
  };

  return flowsig_key_from_spec (scheme, &spec, error);
}

/**
 * flowsig_key_ref:
 * @key: a key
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
  shared->chain = NULL;
  shared->owner = flowsig_key_ref (key->owner ? key->owner : key);
  return shared;
}

static void
key_clear (gpointer data)
{
  FlowsigKey *key = data;

  if (key->owner) {
    flowsig_key_unref (key->owner);
  } else {
    g_clear_pointer (&key->material.token, flowsig_token_free);
    flowsig_material_clear (&key->material);
  }
  g_free (key->name);
  g_clear_pointer (&key->chain, g_bytes_unref);
  OPENSSL_cleanse (key, sizeof *key);
}

/**
 * flowsig_key_unref:
 * @key: (transfer full): a key
 *
 * The last reference wipes the key's secrets.
 */
void
flowsig_key_unref (FlowsigKey *key)
{
  g_atomic_rc_box_release_full (key, key_clear);
}

/**
 * flowsig_key_get_scheme:
 * @key: a key
 *
 * Returns: the name of its scheme, such as "ecdsa-p256"
 */
const gchar *
flowsig_key_get_scheme (const FlowsigKey *key)
{
  return key->material.scheme->name;
}

/**
 * flowsig_key_get_bits:
 * @key: a key
 *
 * Returns: the size of its modulus, curve or ML-DSA public key, in bits
 */
guint
flowsig_key_get_bits (const FlowsigKey *key)
{
  return key->material.bits;
}

/**
 * flowsig_key_get_levels:
 * @key: a key
 *
 * Each level of an "effs" key checks an equal share of 128 bits.
 *
 * Returns: the number of steps in which its signatures can be checked
 */
guint
flowsig_key_get_levels (const FlowsigKey *key)
{
  return key->material.levels;
}

/**
 * flowsig_key_get_fingerprint:
 * @key: a key
 *
 * Returns: the SHA-256 of its public half, as 64 lower-case hex digits
 */
const gchar *
flowsig_key_get_fingerprint (const FlowsigKey *key)
{
  return key->fingerprint_hex;
}

/**
 * flowsig_key_get_name:
 * @key: a key
 *
 * This is the first DNS name in the key's certificate, or else its common name.
 * Control characters are escaped, but markup is not.
 *
 * Returns: (nullable): the name, or %NULL without a certificate that has one
 */
const gchar *
flowsig_key_get_name (const FlowsigKey *key)
{
  return key->name;
}

/**
 * flowsig_key_get_signature_size:
 * @key: a key
 *
 * Returns: the bytes in each of its signatures
 */
gsize
flowsig_key_get_signature_size (const FlowsigKey *key)
{
  return key->material.signature_size;
}

/**
 * flowsig_key_export_public:
 * @key: a key
 *
 * Returns: (transfer full): its public half, as PEM text
 */
GBytes *
flowsig_key_export_public (const FlowsigKey *key)
{
  return flowsig_pem_write ("PUBLIC KEY", key->material.public_der);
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
