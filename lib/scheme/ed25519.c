/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ed25519 (RFC 8032). OpenSSL refuses a signature that is not canonical. */
#include "base/error.h"
#include "scheme/evp.h"

#define POINT_SIZE 32
#define SIGNATURE_SIZE 64

/* Anyone can sign for a point of order 1, 2, 4 or 8, and OpenSSL accepts such
 * keys. Their y is 0, 1 or -1, or else x^2 = -y^2, which on this curve means
 * 121665 y^4 - 243332 y^2 + 121666 = 0. */
static gboolean
is_sound_point (const EVP_PKEY *pkey)
{
  guint8 point[POINT_SIZE];
  gsize size = sizeof point;

  if (EVP_PKEY_get_raw_public_key (pkey, point, &size) != 1)
    return FALSE;
  point[POINT_SIZE - 1] &= 0x7f;

  g_autoptr (BN_CTX) ctx = BN_CTX_new ();
  g_autoptr (BIGNUM) y = BN_lebin2bn (point, POINT_SIZE, NULL);
  g_autoptr (BIGNUM) p = BN_new ();
  g_autoptr (BIGNUM) y2 = BN_new ();
  g_autoptr (BIGNUM) sum = BN_new ();
  if (!ctx || !y || !p || !y2 || !sum || !BN_set_bit (p, 255) ||
      !BN_sub_word (p, 19) || !BN_mod_sqr (y2, y, p, ctx) ||
      !BN_copy (sum, y2) || !BN_mul_word (sum, 121665) ||
      !BN_sub_word (sum, 243332) || !BN_mul (sum, sum, y2, ctx) ||
      !BN_add_word (sum, 121666) || !BN_nnmod (sum, sum, p, ctx))
    return FALSE;
  return BN_cmp (y, p) < 0 && !BN_is_zero (y2) && !BN_is_one (y2) &&
      !BN_is_zero (sum);
}

static gboolean
ed25519_adopt (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  if (!is_sound_point (pkey))
    return flowsig_fail (error, BAD_KEY,
        "this is a weak ed25519 key that anyone can sign for; make a new one");

  material->signature_size = SIGNATURE_SIZE;
  return flowsig_evp_adopt (material, pkey, NULL, error);
}

const FlowsigScheme flowsig_ed25519_scheme = {
  .name = "ed25519",
  .check_cost = 2,
  .openssl_types = { "ED25519" },
  .only_bits = 256,
  .generate = flowsig_evp_generate_fixed,
  .adopt = ed25519_adopt,
  .sign = flowsig_evp_sign,
  .verify = flowsig_evp_verify,
};
