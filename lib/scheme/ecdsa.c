/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ECDSA on P-256 with SHA-256, as raw r || s with the low s. */
#include "base/error.h"
#include "scheme/evp.h"
#include "scheme/multiples.h"

#include <openssl/core_names.h>

#define SCALAR_SIZE FLOWSIG_P256_SCALAR_SIZE

/* Both s and n - s verify. This gives the smaller, for any s below n. */
static void
lower_s (const guint8 *s, guint8 *low)
{
  gint borrow = 0;

  for (gint i = SCALAR_SIZE - 1; i >= 0; i--) {
    gint difference = flowsig_p256_order[i] - s[i] - borrow;

    low[i] = (guint8) difference;
    borrow = difference < 0;
  }
  if (memcmp (s, low, SCALAR_SIZE) < 0)
    memcpy (low, s, SCALAR_SIZE);
}

static gboolean
ecdsa_adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  gchar curve[64] = "an unnamed curve";

  if (EVP_PKEY_get_group_name (pkey, curve, sizeof curve, NULL) != 1 ||
      strcmp (curve, SN_X9_62_prime256v1) != 0)
    return flowsig_fail (error, BAD_KEY,
        "the key is on %s, and only P-256 is supported; make one with 'flowsig "
        "keygen NAME'",
        curve);

  /* The fingerprint must not depend on how the key was saved. */
  if (EVP_PKEY_set_utf8_string_param (pkey,
          OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
          OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED) != 1 ||
      EVP_PKEY_set_utf8_string_param (
          pkey, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP) != 1)
    return flowsig_fail_openssl (error, "normalise the key");

  material->signature_size = (gsize) 2 * SCALAR_SIZE;
  if (!flowsig_evp_adopt (material, pkey, "SHA256", error))
    return FALSE;
  material->evp->multiples = flowsig_multiples_new ();
  return TRUE;
}

static gboolean
ecdsa_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  guint8 s[SCALAR_SIZE];

  if (!flowsig_evp_sign_pair (material, message, signature, error))
    return FALSE;
  memcpy (s, signature + SCALAR_SIZE, SCALAR_SIZE);
  lower_s (s, signature + SCALAR_SIZE);
  return TRUE;
}

static gboolean
ecdsa_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  FlowsigMultiples *multiples = material->evp->multiples;
  guint8 low[SCALAR_SIZE];

  /* Both checks refuse an r or s that is 0 or not below n. */
  lower_s (signature + SCALAR_SIZE, low);
  if (memcmp (low, signature + SCALAR_SIZE, SCALAR_SIZE) != 0)
    return FALSE;

  if (flowsig_multiples_are_ready (multiples)) {
    FlowsigDigest digest;

    flowsig_sha_finish (
        &(FlowsigShaRest){ flowsig_sha_initial (), &message, 1 }, 1, &digest);
    return flowsig_multiples_verify (multiples, &digest, signature);
  }
  if (!flowsig_evp_verify_pair (material, message, signature))
    return FALSE;
  flowsig_multiples_count_pass (multiples, material->state);
  return TRUE;
}

const FlowsigScheme flowsig_ecdsa_scheme = {
  .name = "ecdsa-p256",
  .openssl_types = { "EC" },
  .only_bits = 256,
  .curve = "P-256",
  .generate = flowsig_evp_generate_fixed,
  .adopt = ecdsa_adopt,
  .sign = ecdsa_sign,
  .verify = ecdsa_verify,
};
