/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ML-DSA-44 (FIPS 204) as OpenSSL signs by default: pure, hedged, and with an
 * empty context. Only names tie this to OpenSSL 3.5, so any build runs it. */
#include "base/error.h"
#include "scheme/evp.h"

#define ALGORITHM "ML-DSA-44"
/* OpenSSL gives the size of the public key as the key's size. */
#define BITS (1312 * 8)
#define SIGNATURE_SIZE 2420

static gboolean
mldsa_is_available (GError **error)
{
  ERR_set_mark ();
  EVP_SIGNATURE *algorithm = EVP_SIGNATURE_fetch (NULL, ALGORITHM, NULL);
  gboolean found = algorithm != NULL;
  ERR_pop_to_mark ();
  EVP_SIGNATURE_free (algorithm);

  if (found)
    return TRUE;

  const gchar *version = OpenSSL_version (OPENSSL_VERSION_STRING);
  if (OPENSSL_version_major () == 3 && OPENSSL_version_minor () < 5)
    return flowsig_fail (error, BAD_KEY,
        "ml-dsa-44 keys need OpenSSL 3.5 or later, and this is OpenSSL %s; "
        "upgrade it, or use a key of another scheme",
        version);
  return flowsig_fail (error, BAD_KEY,
      "ml-dsa-44 keys need OpenSSL 3.5 or later with ML-DSA switched on, and "
      "this OpenSSL %s has it off; check the providers in openssl.cnf, or use "
      "a key of another scheme",
      version);
}

static gboolean
mldsa_adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  material->signature_size = SIGNATURE_SIZE;
  return flowsig_evp_adopt (material, pkey, NULL, error);
}

const FlowsigScheme flowsig_mldsa_scheme = {
  .name = "ml-dsa-44",
  .check_cost = 2,
  .openssl_types = { ALGORITHM },
  .recent_oid = "2.16.840.1.101.3.4.3.17",
  .is_available = mldsa_is_available,
  .only_bits = BITS,
  .generate = flowsig_evp_generate_fixed,
  .adopt = mldsa_adopt,
  .sign = flowsig_evp_sign,
  .verify = flowsig_evp_verify,
};
