/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RSASSA-PSS with SHA-256, MGF1 on SHA-256 and a 32-byte salt. OpenSSL
 * refuses a signature that is not below the modulus. */
#include "base/error.h"
#include "scheme/evp.h"
#include "scheme/gmp/number.h"

#include <openssl/core_names.h>
#include <openssl/rsa.h>

#define HASH_SIZE 32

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

/* FALSE for an RSA-PSS key that is tied to another hash, or to a longer salt.
 */
static gboolean
set_padding (const FlowsigMaterial *material)
{
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();
  /* Only the benchmark's smallest keys lack room for the whole salt. */
  gint salt_size =
      MIN (HASH_SIZE, (gint) material->signature_size - HASH_SIZE - 2);
  const OSSL_PARAM params[] = {
    /* Or PSS starts out with SHA-1, which a strict FIPS provider refuses. */
    OSSL_PARAM_construct_utf8_string (
        OSSL_SIGNATURE_PARAM_DIGEST, (gchar *) "SHA256", 0),
    OSSL_PARAM_construct_utf8_string (
        OSSL_SIGNATURE_PARAM_PAD_MODE, (gchar *) OSSL_PKEY_RSA_PAD_MODE_PSS, 0),
    OSSL_PARAM_construct_utf8_string (
        OSSL_SIGNATURE_PARAM_MGF1_DIGEST, (gchar *) "SHA256", 0),
    OSSL_PARAM_int (OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &salt_size),
    OSSL_PARAM_END,
  };
  FlowsigEvp *evp = material->evp;

  evp->params = OSSL_PARAM_dup (params);
  return ctx && evp->params &&
      EVP_DigestVerifyInit_ex (ctx, NULL, evp->digest, NULL, NULL,
          material->state, evp->params) == 1;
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
      !flowsig_evp_adopt (material, pkey, "SHA256", error))
    return FALSE;
  if (has_small_factor (pkey))
    return flowsig_material_refuse (
        material, "its modulus is not a product of large primes", error);
  if (!set_padding (material))
    return flowsig_fail (error, BAD_KEY,
        "the rsa key does not allow PSS with SHA-256 and a 32-byte salt; make "
        "one with 'flowsig keygen --scheme rsa NAME'");
  return TRUE;
}

const FlowsigScheme flowsig_rsa_scheme = {
  .name = "rsa",
  .openssl_types = { "RSA", "RSA-PSS" },
  .generate = rsa_generate,
  .adopt = rsa_adopt,
  .sign = flowsig_evp_sign,
  .verify = flowsig_evp_verify,
};
