/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where keys come from: an encoding, hardware, or a scheme's generator. */
#include "base/error.h"
#include "base/secret.h"
#include "key/file.h"
#include "key/key-private.h"
#include "scheme/gmp/native.h"

/* Takes the key, which may be NULL, and returns it unless it is a pair that
 * does not work. A file or a token can pair a secret with someone else's public
 * half, and a TPM looks at the PIN only now. */
static FlowsigKey *
try_out (FlowsigKey *key, GError **error)
{
  static const gchar text[] = "flowsig key check";
  static const FlowsigSlice message = { text, sizeof text };

  if (!key || !key->material.is_private)
    return key;

  g_autofree guint8 *signature = g_malloc (key->material.signature_size);
  if (flowsig_key_sign (key, message, signature, error)) {
    if (flowsig_key_verify (key, message, signature))
      return key;
    g_set_error_literal (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_KEY,
        key->material.token
            ? "the hardware's signature does not verify; check that the public "
              "key with this id belongs to the private key, or use a P-256 key "
              "if the hardware cannot give RSA-PSS a 32-byte salt"
            : "the private key does not match its public half; restore it from "
              "a backup, or make a new one");
  }
  flowsig_key_unref (key);
  return NULL;
}

static gboolean
adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  if (!pkey)
    return flowsig_fail (error, BAD_KEY,
        "the key is damaged, or of a kind that this OpenSSL does not know; "
        "copy it again, or make one with 'flowsig keygen NAME'");
  material->scheme = flowsig_scheme_for_pkey (pkey, error);
  return material->scheme && material->scheme->adopt (material, pkey, error);
}

FlowsigKey *
flowsig_key_from_private_pkey (EVP_PKEY *pkey, GError **error)
{
  g_auto (FlowsigMaterial) material = { .is_private = TRUE };

  return adopt (&material, pkey, error)
      ? try_out (flowsig_key_new (&material, error), error)
      : NULL;
}

/* Exactly one of the two is given. */
static FlowsigKey *
key_from_info (const X509_PUBKEY *public_info,
    const PKCS8_PRIV_KEY_INFO *private_info, GError **error)
{
  g_auto (FlowsigMaterial) material = { .is_private = private_info != NULL };
  X509_ALGOR *algorithm;
  const guint8 *der;
  gint size;
  gint named = private_info
      ? PKCS8_pkey_get0 (
            NULL, &der, &size, (const X509_ALGOR **) &algorithm, private_info)
      : X509_PUBKEY_get0_param (NULL, &der, &size, &algorithm, public_info);

  if (named == 1 &&
      !flowsig_scheme_for_oid (algorithm->algorithm, &material.scheme, error))
    return NULL;
  if (!material.scheme) {
    g_autoptr (EVP_PKEY) pkey = private_info ? EVP_PKCS82PKEY (private_info)
                                             : X509_PUBKEY_get (public_info);

    return adopt (&material, pkey, error)
        ? try_out (flowsig_key_new (&material, error), error)
        : NULL;
  }

  gboolean loaded = algorithm->parameter
      ? flowsig_material_refuse (
            &material, "its algorithm has parameters", error)
      : flowsig_native_decode (
            &material, (FlowsigSlice){ der, (gsize) size }, error);
  return loaded ? try_out (flowsig_key_new (&material, error), error) : NULL;
}

FlowsigKey *
flowsig_key_from_public_info (const X509_PUBKEY *info, GError **error)
{
  return key_from_info (info, NULL, error);
}

FlowsigKey *
flowsig_key_from_private_info (const PKCS8_PRIV_KEY_INFO *info, GError **error)
{
  return key_from_info (NULL, info, error);
}

FlowsigKey *
flowsig_key_from_token (FlowsigModule *module, const gchar *location,
    const gchar *passphrase, GError **error)
{
  g_autoptr (FlowsigPin) pin = NULL;
  g_autoptr (X509_PUBKEY) public_half = NULL;
  g_autofree gchar *uri = flowsig_uri_split (location, passphrase, &pin, error);
  g_autoptr (FlowsigToken) token =
      uri ? flowsig_token_open (module, uri, pin, &public_half, error) : NULL;
  g_autoptr (FlowsigKey) key =
      token ? flowsig_key_from_public_info (public_half, error) : NULL;

  ERR_clear_error ();
  if (!key)
    return NULL;
  key->material.is_private = TRUE;
  key->material.token = g_steal_pointer (&token);
  return try_out (g_steal_pointer (&key), error);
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
  if (spec->rounds > 1 && !material.scheme->has_rounds)
    return flowsig_fail_null (error, SETTING,
        "%s keys have no levels; choose the scheme effs",
        material.scheme->name);

  FlowsigKey *key = material.scheme->generate (&material, spec, error)
      ? try_out (flowsig_key_new (&material, error), error)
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
 * Makes a key pair.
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
 * Makes a key pair, with levels or with reports of progress.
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
