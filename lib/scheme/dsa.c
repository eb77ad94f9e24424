/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* DSA with SHA-256, as raw r || s. Unlike ECDSA's, its s has no twin. */
#include "base/error.h"
#include "scheme/evp.h"

#include <openssl/core_names.h>

static gboolean
dsa_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  guint bits = spec->bits ? spec->bits : FLOWSIG_DEFAULT_BITS;
  guint order_bits = 256;
  const OSSL_PARAM params[] = { OSSL_PARAM_uint (
                                    OSSL_PKEY_PARAM_FFC_PBITS, &bits),
    OSSL_PARAM_uint (OSSL_PKEY_PARAM_FFC_QBITS, &order_bits), OSSL_PARAM_END };

  if (!flowsig_material_check_bits (material, bits, error))
    return FALSE;
  if (bits != 2048 && bits != 3072)
    return flowsig_fail (
        error, SETTING, "new dsa keys have 2048 or 3072 bits, not %u", bits);

  g_autoptr (EVP_PKEY) group = flowsig_evp_generate (
      EVP_PKEY_CTX_new_from_name (NULL, "DSA", NULL), TRUE, params, spec);
  return flowsig_evp_adopt_generated (material,
      group ? flowsig_evp_generate (
                  EVP_PKEY_CTX_new_from_pkey (NULL, group, NULL), FALSE, NULL,
                  spec)
            : NULL,
      error);
}

static gboolean
dsa_adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  g_autoptr (EVP_PKEY_CTX) ctx = EVP_PKEY_CTX_new_from_pkey (NULL, pkey, NULL);
  g_autoptr (BIGNUM) order = NULL;
  guint bits = (guint) EVP_PKEY_get_bits (pkey);

  if (!flowsig_material_check_bits (material, bits, error))
    return FALSE;

  gint order_bits =
      EVP_PKEY_get_bn_param (pkey, OSSL_PKEY_PARAM_FFC_Q, &order) == 1
      ? BN_num_bits (order)
      : 0;
  if (order_bits != 256 && order_bits != 224 && !material->allow_weak)
    return flowsig_material_refuse (
        material, "its subgroup does not have 224 or 256 bits", error);
  /* OpenSSL passes no group of the benchmark's smallest sizes. */
  if (!ctx || BN_check_prime (order, NULL, NULL) != 1 ||
      (bits >= FLOWSIG_MIN_BITS && EVP_PKEY_param_check_quick (ctx) != 1))
    return flowsig_material_refuse (material, "its group is not sound", error);

  material->signature_size = (gsize) order_bits / 4;
  return flowsig_evp_adopt (material, pkey, "SHA256", error);
}

const FlowsigScheme flowsig_dsa_scheme = {
  .name = "dsa",
  .check_cost = 12,
  .openssl_types = { "DSA" },
  .generate = dsa_generate,
  .adopt = dsa_adopt,
  .sign = flowsig_evp_sign_pair,
  .verify = flowsig_evp_verify_pair,
};
