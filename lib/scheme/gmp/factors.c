/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheme/gmp/factors.h"

#include "base/error.h"

/* Each prime is a whole number of limbs. */
#define BITS_STEP 128
/* The primes' difference reaches into this many of their top bits. */
#define DISTANCE_BITS 128

G_DEFINE_AUTOPTR_CLEANUP_FUNC (BN_GENCB, BN_GENCB_free)

static const mp_limb_t residues_mod_8[] = { 3, 7 };

static gboolean
check_bits (const FlowsigMaterial *material, guint bits, GError **error)
{
  if (!flowsig_material_check_bits (material, bits, error))
    return FALSE;
  if (bits % BITS_STEP != 0)
    return flowsig_fail (error, BAD_KEY,
        "the size of %s keys is a multiple of %d bits, which %u is not",
        material->scheme->name, BITS_STEP, bits);
  return TRUE;
}

static gint
report (gint stage, gint count, BN_GENCB *callback)
{
  flowsig_key_spec_report (BN_GENCB_get_arg (callback));
  return 1;
}

static gboolean
generate_prime (const FlowsigKeySpec *spec, gint bits, mp_limb_t residue,
    FlowsigNumber *prime)
{
  g_autoptr (BN_GENCB) progress = BN_GENCB_new ();
  g_autoptr (BIGNUM) candidate = BN_secure_new ();
  g_autoptr (BIGNUM) step = BN_new ();
  g_autoptr (BIGNUM) rest = BN_new ();

  if (!progress || !candidate || !step || !rest || !BN_set_word (step, 8) ||
      !BN_set_word (rest, residue))
    return FALSE;
  BN_GENCB_set (progress, report, (gpointer) spec);
  /* With two top bits in each, the product has all its bits. */
  do {
    if (BN_generate_prime_ex (candidate, bits, 0, step, rest, progress) != 1)
      return FALSE;
  } while (
      BN_num_bits (candidate) != bits || !BN_is_bit_set (candidate, bits - 2));
  return flowsig_number_from_bignum (prime, candidate);
}

gboolean
flowsig_factors_generate (FlowsigMaterial *material, const FlowsigKeySpec *spec,
    FlowsigNumber *n, FlowsigNumber *primes, GError **error)
{
  guint bits = spec->bits ? spec->bits : FLOWSIG_DEFAULT_BITS;

  if (!check_bits (material, bits, error))
    return FALSE;
  for (gsize i = 0; i < 2; i++)
    if (!generate_prime (spec, (gint) bits / 2, residues_mod_8[i], &primes[i]))
      return flowsig_fail_openssl (error, "find a prime");

  *n = (FlowsigNumber){ 0 };
  flowsig_multiply_limbs (
      n->limbs, primes[0].limbs, primes[1].limbs, bits / 2 / GMP_NUMB_BITS);
  return TRUE;
}

gboolean
flowsig_check_public_modulus (
    FlowsigMaterial *material, const FlowsigNumber *n, GError **error)
{
  mpz_t view;

  material->bits = flowsig_number_bits (n);
  if (!check_bits (material, material->bits, error))
    return FALSE;

  if (n->limbs[0] % 8 != 5 || flowsig_number_has_small_factor (n) ||
      mpz_perfect_power_p (flowsig_number_view (n, view)) ||
      mpz_probab_prime_p (view, 1))
    return flowsig_material_refuse (
        material, "its modulus is not a product of two large primes", error);
  return TRUE;
}

static gboolean
is_prime (const FlowsigNumber *number)
{
  g_autoptr (BIGNUM) bignum = flowsig_number_to_bignum (number);

  return bignum && BN_check_prime (bignum, NULL, NULL) == 1;
}

/* Primes whose difference is short are found from the square root of n. */
static gboolean
are_close (const FlowsigNumber *primes, mp_size_t size)
{
  static const guint8 zeros[DISTANCE_BITS / 8];
  g_auto (FlowsigNumber) distance = { 0 };
  g_auto (FlowsigNumber) negative = { 0 };
  mp_limb_t borrow =
      mpn_sub_n (distance.limbs, primes[0].limbs, primes[1].limbs, size);

  mpn_sub_n (negative.limbs, primes[1].limbs, primes[0].limbs, size);
  mpn_cnd_swap (borrow, distance.limbs, negative.limbs, size);
  return CRYPTO_memcmp (distance.limbs + size - DISTANCE_BITS / GMP_NUMB_BITS,
             zeros, sizeof zeros) == 0;
}

gboolean
flowsig_factors_init (FlowsigFactors *factors, const FlowsigNumber *n,
    const FlowsigNumber *primes)
{
  guint bits = flowsig_number_bits (n) / 2;
  mp_size_t size = bits / GMP_NUMB_BITS;
  g_auto (FlowsigNumber) product = { 0 };
  FlowsigModulus *p = &factors->primes[0];

  for (gsize i = 0; i < 2; i++)
    if (!mpn_zero_p (primes[i].limbs + size, FLOWSIG_MAX_LIMBS - size) ||
        primes[i].limbs[0] % 8 != residues_mod_8[i])
      return FALSE;

  flowsig_multiply_limbs (
      product.limbs, primes[0].limbs, primes[1].limbs, size);
  if (!flowsig_number_equal (&product, n) || are_close (primes, size) ||
      !is_prime (&primes[0]) || !is_prime (&primes[1]))
    return FALSE;

  for (gsize i = 0; i < 2; i++)
    flowsig_modulus_init (&factors->primes[i], &primes[i], bits);
  flowsig_mod_reduce (p, &primes[1], &factors->q_inverse);
  if (!flowsig_mod_invert (p, &factors->q_inverse, &factors->q_inverse))
    return FALSE;
  flowsig_mod_prepare (p, &factors->q_inverse, factors->q_inverse.limbs);
  return TRUE;
}

/* Garner's formula: b + q ((a - b) / q mod p). */
void
flowsig_factors_combine (const FlowsigFactors *factors,
    const FlowsigNumber residues[2], FlowsigNumber *result)
{
  const FlowsigModulus *p = &factors->primes[0];
  g_auto (FlowsigNumber) steps = { 0 };

  /* q < 2p, so one subtraction of p, undone if it borrows, reduces b. */
  flowsig_mod_subtract (p, &residues[1], &p->value, &steps);
  flowsig_mod_subtract (p, &residues[0], &steps, &steps);
  flowsig_mod_multiply_prepared (
      p, steps.limbs, factors->q_inverse.limbs, steps.limbs);

  *result = (FlowsigNumber){ 0 };
  flowsig_multiply_limbs (
      result->limbs, steps.limbs, factors->primes[1].value.limbs, p->size);
  mpn_add_n (result->limbs, result->limbs, residues[1].limbs, 2 * p->size);
}

void
flowsig_inverse_root (
    const FlowsigModulus *prime, const FlowsigNumber *a, FlowsigNumber *result)
{
  g_auto (FlowsigNumber) exponent = { 0 };

  mpn_rshift (exponent.limbs, prime->value.limbs, prime->size, 2);
  flowsig_mod_power (prime, a, &exponent, result);
}
