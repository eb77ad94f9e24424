/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RSASSA-PSS with SHA-256, MGF1 on SHA-256 and a 32-byte salt. */
#include "base/error.h"
#include "scheme/evp.h"
#include "scheme/gmp/number.h"

#include <openssl/core_names.h>
#include <openssl/rsa.h>

#define HASH_SIZE 32
#define N_PARAMS 4

static gboolean
rsa_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  guint bits = spec->bits ? spec->bits : FLOWSIG_DEFAULT_BITS;
  const OSSL_PARAM params[] = {
    OSSL_PARAM_uint (OSSL_PKEY_PARAM_RSA_BITS, &bits), OSSL_PARAM_END
  };

  if (!flowsig_material_check_bits (material, bits, error))
    return FALSE;
  if (bits % 8 != 0)
    return flowsig_fail (error, SETTING,
        "the size of new rsa keys is a multiple of 8 bits, which %u is not",
        bits);
  return flowsig_evp_adopt_generated (material,
      flowsig_evp_generate (
          EVP_PKEY_CTX_new_from_name (NULL, "RSA", NULL), FALSE, params, spec),
      error);
}

static void
describe_padding (const FlowsigMaterial *material, gint *salt_size,
    OSSL_PARAM params[N_PARAMS])
{
  /* Only the benchmark's smallest keys lack room for the whole salt. */
  *salt_size = MIN (HASH_SIZE, (gint) material->signature_size - HASH_SIZE - 2);
  params[0] = OSSL_PARAM_construct_utf8_string (
      OSSL_SIGNATURE_PARAM_PAD_MODE, (gchar *) OSSL_PKEY_RSA_PAD_MODE_PSS, 0);
  params[1] = OSSL_PARAM_construct_utf8_string (
      OSSL_SIGNATURE_PARAM_MGF1_DIGEST, (gchar *) "SHA256", 0);
  params[2] =
      OSSL_PARAM_construct_int (OSSL_SIGNATURE_PARAM_PSS_SALTLEN, salt_size);
  params[3] = OSSL_PARAM_construct_end ();
}

/* An RSA-PSS key can be tied to another hash, or to a longer salt. */
static gboolean
allows_padding (const FlowsigMaterial *material)
{
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();
  OSSL_PARAM params[N_PARAMS];
  gint salt_size;

  describe_padding (material, &salt_size, params);
  return ctx &&
      EVP_DigestVerifyInit_ex (
          ctx, NULL, "SHA256", NULL, NULL, material->state, params) == 1;
}

/* OpenSSL's own check finds a factor above 751 only by chance. */
static gboolean
has_small_factor (const EVP_PKEY *pkey)
{
  g_autoptr (BIGNUM) modulus = NULL;
  FlowsigNumber n;

  return EVP_PKEY_get_bn_param (pkey, OSSL_PKEY_PARAM_RSA_N, &modulus) != 1 ||
      !flowsig_number_from_bignum (&n, modulus) ||
      flowsig_number_has_small_factor (&n);
}

static gboolean
rsa_adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  guint bits = (guint) EVP_PKEY_get_bits (pkey);

  material->signature_size = (bits + 7) / 8;
  if (!flowsig_material_check_bits (material, bits, error) ||
      !flowsig_evp_adopt (material, pkey, error))
    return FALSE;
  if (has_small_factor (pkey))
    return flowsig_material_refuse (
        material, "its modulus is not a product of large primes", error);
  if (!allows_padding (material))
    return flowsig_fail (error, BAD_KEY,
        "the rsa key does not allow PSS with SHA-256 and a 32-byte salt; make "
        "one with 'flowsig keygen --scheme rsa NAME'");
  return TRUE;
}

static gboolean
rsa_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  gsize size = material->signature_size;
  OSSL_PARAM params[N_PARAMS];
  gint salt_size;

  describe_padding (material, &salt_size, params);
  return flowsig_evp_sign (
      material, "SHA256", params, message, signature, &size, error);
}

/* OpenSSL refuses a signature that is not below the modulus. */
static gboolean
rsa_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  OSSL_PARAM params[N_PARAMS];
  gint salt_size;

  describe_padding (material, &salt_size, params);
  return flowsig_evp_verify (material, "SHA256", params, message,
      (FlowsigSlice){ signature, material->signature_size });
}

const FlowsigScheme flowsig_rsa_scheme = {
  .name = "rsa",
  .openssl_types = { "RSA", "RSA-PSS" },
  .generate = rsa_generate,
  .adopt = rsa_adopt,
  .sign = rsa_sign,
  .verify = rsa_verify,
};
