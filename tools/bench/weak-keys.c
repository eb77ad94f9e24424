/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "weak-keys.h"

#include "scheme/evp.h"
#include "scheme/gmp/native.h"
#include "scheme/multiples.h"

#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#define DSA_ORDER_BITS 160

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

static EVP_PKEY *
assemble (const gchar *type, const gchar *const *names, BIGNUM **values)
{
  g_autoptr (OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new ();
  g_autoptr (EVP_PKEY_CTX) ctx = EVP_PKEY_CTX_new_from_name (NULL, type, NULL);
  EVP_PKEY *pkey = NULL;

  for (gsize i = 0; names[i]; i++)
    if (!builder || OSSL_PARAM_BLD_push_BN (builder, names[i], values[i]) != 1)
      return NULL;

  g_autoptr (OSSL_PARAM) params = OSSL_PARAM_BLD_to_param (builder);
  if (!ctx || !params || EVP_PKEY_fromdata_init (ctx) != 1 ||
      EVP_PKEY_fromdata (ctx, &pkey, EVP_PKEY_KEYPAIR, params) != 1)
    return NULL;
  return pkey;
}

/* The numbers belong to `ctx`. */
static gboolean
get_numbers (BN_CTX *ctx, BIGNUM **numbers, gsize count)
{
  if (!ctx)
    return FALSE;
  BN_CTX_start (ctx);
  for (gsize i = 0; i < count; i++)
    numbers[i] = BN_CTX_get (ctx);
  return numbers[count - 1] != NULL;
}

static EVP_PKEY *
make_rsa (guint bits)
{
  enum
  {
    N,
    E,
    D,
    P,
    Q,
    DP,
    DQ,
    Q_INVERSE,
    P1,
    Q1,
    PHI,
    COUNT
  };
  static const gchar *const names[] = { OSSL_PKEY_PARAM_RSA_N,
    OSSL_PKEY_PARAM_RSA_E, OSSL_PKEY_PARAM_RSA_D, OSSL_PKEY_PARAM_RSA_FACTOR1,
    OSSL_PKEY_PARAM_RSA_FACTOR2, OSSL_PKEY_PARAM_RSA_EXPONENT1,
    OSSL_PKEY_PARAM_RSA_EXPONENT2, OSSL_PKEY_PARAM_RSA_COEFFICIENT1, NULL };
  g_autoptr (BN_CTX) ctx = BN_CTX_new ();
  BIGNUM *v[COUNT];

  if (!get_numbers (ctx, v, COUNT) || !BN_set_word (v[E], RSA_F4))
    return NULL;
  do {
    if (!BN_generate_prime_ex (v[P], (gint) bits / 2, 0, NULL, NULL, NULL) ||
        !BN_generate_prime_ex (v[Q], (gint) bits / 2, 0, NULL, NULL, NULL) ||
        !BN_sub (v[P1], v[P], BN_value_one ()) ||
        !BN_sub (v[Q1], v[Q], BN_value_one ()) ||
        !BN_mul (v[PHI], v[P1], v[Q1], ctx))
      return NULL;
  } while (BN_mod_word (v[PHI], RSA_F4) == 0);

  if (!BN_mul (v[N], v[P], v[Q], ctx) ||
      !BN_mod_inverse (v[D], v[E], v[PHI], ctx) ||
      !BN_mod (v[DP], v[D], v[P1], ctx) || !BN_mod (v[DQ], v[D], v[Q1], ctx) ||
      !BN_mod_inverse (v[Q_INVERSE], v[Q], v[P], ctx))
    return NULL;
  return assemble ("RSA", names, v);
}

static EVP_PKEY *
make_dsa (guint bits)
{
  enum
  {
    P,
    Q,
    G,
    Y,
    X,
    STEP,
    COFACTOR,
    COUNT
  };
  static const gchar *const names[] = { OSSL_PKEY_PARAM_FFC_P,
    OSSL_PKEY_PARAM_FFC_Q, OSSL_PKEY_PARAM_FFC_G, OSSL_PKEY_PARAM_PUB_KEY,
    OSSL_PKEY_PARAM_PRIV_KEY, NULL };
  g_autoptr (BN_CTX) ctx = BN_CTX_new ();
  BIGNUM *v[COUNT];

  /* p = 1 modulo 2q, and g = 2^((p - 1) / q). */
  if (!get_numbers (ctx, v, COUNT) ||
      !BN_generate_prime_ex (v[Q], DSA_ORDER_BITS, 0, NULL, NULL, NULL) ||
      !BN_lshift1 (v[STEP], v[Q]) ||
      !BN_generate_prime_ex (v[P], (gint) bits, 0, v[STEP], NULL, NULL) ||
      !BN_div (v[COFACTOR], NULL, v[P], v[Q], ctx) || !BN_set_word (v[G], 2) ||
      !BN_mod_exp (v[G], v[G], v[COFACTOR], v[P], ctx) ||
      !BN_rand_range (v[X], v[Q]) || !BN_mod_exp (v[Y], v[G], v[X], v[P], ctx))
    return NULL;
  return assemble ("DSA", names, v);
}

static BIGNUM *
make_safe_prime (guint bits)
{
  if (bits == 768 || bits == 1024)
    return bits == 768 ? BN_get_rfc2409_prime_768 (NULL)
                       : BN_get_rfc2409_prime_1024 (NULL);

  g_autoptr (BIGNUM) prime = BN_new ();
  return prime && BN_generate_prime_ex (prime, (gint) bits, 1, NULL, NULL, NULL)
      ? g_steal_pointer (&prime)
      : NULL;
}

FlowsigKey *
weak_key_new (const gchar *scheme, const FlowsigKeySpec *spec, GError **error)
{
  g_auto (FlowsigMaterial) material = { flowsig_scheme_by_name (scheme, error),
    .is_private = TRUE, .allow_weak = TRUE };
  FlowsigKeySpec weak = *spec;

  if (!material.scheme)
    return NULL;
  weak.allow_weak = TRUE;
  if (spec->bits == 0 || spec->bits >= FLOWSIG_MIN_BITS ||
      material.scheme->only_bits) {
    FlowsigKey *key = flowsig_key_from_spec (scheme, &weak, error);

    if (key && material.scheme == &flowsig_ecdsa_scheme)
      flowsig_multiples_forgo (key->material.evp->multiples);
    return key;
  }
  if (!flowsig_material_check_bits (&material, spec->bits, error))
    return NULL;

  if (!material.scheme->oid) {
    EVP_PKEY *pkey = material.scheme == &flowsig_rsa_scheme
        ? make_rsa (spec->bits)
        : make_dsa (spec->bits);

    return flowsig_evp_adopt_generated (&material, pkey, error)
        ? flowsig_key_new (&material, error)
        : NULL;
  }

  g_autoptr (BIGNUM) prime = material.scheme == &flowsig_elgamal_scheme
      ? make_safe_prime (spec->bits)
      : NULL;
  weak.prime = prime;
  return flowsig_key_from_spec (scheme, &weak, error);
}

GBytes *
weak_key_get_numbers (const FlowsigKey *key, FlowsigNumber **numbers)
{
  const FlowsigSlice der = flowsig_slice_of (key->material.private_numbers);
  const guint8 *cursor = der.data;
  ASN1_SEQUENCE_ANY *integers =
      d2i_ASN1_SEQUENCE_ANY (NULL, &cursor, (glong) der.size);

  g_assert (integers != NULL);
  GBytes *storage =
      flowsig_numbers_new ((gsize) sk_ASN1_TYPE_num (integers), numbers);
  /* The first is the version. */
  for (gint i = 1; i < sk_ASN1_TYPE_num (integers); i++) {
    const ASN1_INTEGER *integer =
        sk_ASN1_TYPE_value (integers, i)->value.integer;

    flowsig_number_read (*numbers + i - 1, ASN1_STRING_get0_data (integer),
        (gsize) ASN1_STRING_length (integer));
  }
  sk_ASN1_TYPE_pop_free (integers, ASN1_TYPE_free);
  return storage;
}

void
weak_key_tune (const FlowsigKey *key, FlowsigFfsTuning tuning)
{
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = weak_key_get_numbers (key, &numbers);

  flowsig_ffs_build_tables (&key->material, numbers, tuning);
}
