/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signing and verifying with OpenSSL. */
#include "scheme/evp.h"

#include "base/error.h"
#include "token/token.h"

/* Two 256-bit integers in a SEQUENCE. */
#define MAX_PAIR_DER_SIZE 72

gboolean
flowsig_evp_fail (
    const FlowsigMaterial *material, const gchar *action, GError **error)
{
  flowsig_set_openssl_error (error, action);
  if (EVP_default_properties_is_fips_enabled (NULL) &&
      material->scheme != &flowsig_ecdsa_scheme)
    g_prefix_error (error,
        "FIPS mode may forbid this %s key, so try an ecdsa-p256 one: ",
        material->scheme->name);
  return FALSE;
}

static EVP_MD_CTX *
start_operation (const FlowsigMaterial *material, gboolean signs)
{
  FlowsigEvp *evp = material->evp;
  EVP_MD_CTX **template = signs ? &evp->signing : &evp->verifying;

  if (!g_atomic_pointer_get (template)) {
    EVP_MD_CTX *started = EVP_MD_CTX_new ();

    if (!started ||
        (signs ? EVP_DigestSignInit_ex : EVP_DigestVerifyInit_ex) (started,
            NULL, evp->digest, NULL, NULL, material->state, evp->params) != 1 ||
        !g_atomic_pointer_compare_and_exchange (template, NULL, started))
      EVP_MD_CTX_free (started);
  }

  const EVP_MD_CTX *started = g_atomic_pointer_get (template);
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();
  if (!started || !ctx || EVP_MD_CTX_copy_ex (ctx, started) != 1)
    return NULL;
  /* Or OpenSSL would copy it again, to keep it usable. */
  EVP_MD_CTX_set_flags (ctx, EVP_MD_CTX_FLAG_FINALISE);
  return g_steal_pointer (&ctx);
}

/* `size` is the room in `signature` before the call, and its use after it. */
static gboolean
sign (const FlowsigMaterial *material, FlowsigSlice message, guint8 *signature,
    gsize *size, GError **error)
{
  if (material->token)
    return flowsig_token_sign (material->token, material->evp->digest,
        material->evp->params, message, signature, size, error);

  g_autoptr (EVP_MD_CTX) ctx = start_operation (material, TRUE);
  if (!ctx ||
      EVP_DigestSign (ctx, signature, size, message.data, message.size) != 1)
    return flowsig_evp_fail (material, "sign", error);
  return TRUE;
}

static gboolean
verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature, gsize size)
{
  g_autoptr (EVP_MD_CTX) ctx = start_operation (material, FALSE);

  return ctx &&
      EVP_DigestVerify (ctx, signature, size, message.data, message.size) == 1;
}

gboolean
flowsig_evp_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  gsize size = material->signature_size;

  return sign (material, message, signature, &size, error);
}

gboolean
flowsig_evp_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  return verify (material, message, signature, material->signature_size);
}

/* DSA and ECDSA encode their pair alike, so one type serves both. */
gboolean
flowsig_evp_sign_pair (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  gint half = (gint) material->signature_size / 2;
  guint8 der[MAX_PAIR_DER_SIZE];
  gsize der_size = sizeof der;
  const guint8 *cursor = der;

  if (!sign (material, message, der, &der_size, error))
    return FALSE;

  g_autoptr (ECDSA_SIG) pair = d2i_ECDSA_SIG (NULL, &cursor, (glong) der_size);
  if (!pair || BN_bn2binpad (ECDSA_SIG_get0_r (pair), signature, half) < 0 ||
      BN_bn2binpad (ECDSA_SIG_get0_s (pair), signature + half, half) < 0)
    return flowsig_fail_openssl (error, "decode its signature");
  return TRUE;
}

gboolean
flowsig_evp_verify_pair (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  gint half = (gint) material->signature_size / 2;
  g_autoptr (ECDSA_SIG) pair = ECDSA_SIG_new ();
  g_autoptr (BIGNUM) r = BN_bin2bn (signature, half, NULL);
  g_autoptr (BIGNUM) s = BN_bin2bn (signature + half, half, NULL);
  guint8 der[MAX_PAIR_DER_SIZE];
  guint8 *cursor = der;

  if (!pair || !r || !s ||
      ECDSA_SIG_set0 (pair, g_steal_pointer (&r), g_steal_pointer (&s)) != 1)
    return FALSE;

  gint der_size = i2d_ECDSA_SIG (pair, &cursor);
  return der_size > 0 && verify (material, message, der, (gsize) der_size);
}
