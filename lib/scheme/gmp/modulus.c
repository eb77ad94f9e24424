/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheme/gmp/modulus.h"

#include "base/secret.h"

#include <string.h>

#define EXTRA_RANDOM_SIZE (FLOWSIG_MAX_RANDOM_SIZE - sizeof (FlowsigNumber))
#define WIDE_LIMBS (2 * FLOWSIG_MAX_LIMBS + 1)

/* Working space that is wiped with the result. */
static GBytes *
scratch_new (mp_size_t size, mp_limb_t **limbs)
{
  return flowsig_secret_new (
      (gsize) size * sizeof (mp_limb_t), (guint8 **) limbs);
}

static void
wipe_limbs (mp_limb_t *limbs, mp_size_t size)
{
  explicit_bzero (limbs, (gsize) size * sizeof (mp_limb_t));
}

static void
clear_high_limbs (const FlowsigModulus *modulus, FlowsigNumber *result)
{
  wipe_limbs (result->limbs + modulus->size, FLOWSIG_MAX_LIMBS - modulus->size);
}

void
flowsig_multiply_limbs (
    mp_limb_t *product, const mp_limb_t *a, const mp_limb_t *b, mp_size_t size)
{
  mp_size_t scratch_size = mpn_sec_mul_itch (size, size);
  mp_limb_t *limbs = NULL;
  g_autoptr (GBytes) scratch =
      scratch_size > 0 ? scratch_new (scratch_size, &limbs) : NULL;

  mpn_sec_mul (product, a, size, b, size, limbs);
}

/* Wipes `wide`. */
static void
reduce_wide (const FlowsigModulus *modulus, mp_limb_t *wide, mp_size_t size,
    FlowsigNumber *result)
{
  mp_limb_t *limbs;
  g_autoptr (GBytes) scratch =
      scratch_new (mpn_sec_div_r_itch (size, modulus->size), &limbs);

  mpn_sec_div_r (wide, size, modulus->value.limbs, modulus->size, limbs);
  mpn_copyi (result->limbs, wide, modulus->size);
  clear_high_limbs (modulus, result);
  wipe_limbs (wide, size);
}

void
flowsig_modulus_init (
    FlowsigModulus *modulus, const FlowsigNumber *value, guint bits)
{
  mp_size_t size = (bits + GMP_NUMB_BITS - 1) / GMP_NUMB_BITS;
  mp_limb_t *inverse = modulus->inverse.limbs;
  mp_limb_t square[WIDE_LIMBS];
  mp_limb_t wide[WIDE_LIMBS];

  modulus->size = size;
  modulus->value = modulus->inverse = *value;

  /* An odd number is its own inverse to 3 bits, and each of Newton's steps,
   * x = 2x - value x^2, doubles them. */
  for (mp_size_t good_bits = 3; good_bits < size * GMP_NUMB_BITS;
       good_bits *= 2) {
    flowsig_multiply_limbs (square, inverse, inverse, size);
    flowsig_multiply_limbs (wide, square, value->limbs, size);
    mpn_lshift (inverse, inverse, size, 1);
    mpn_sub_n (inverse, inverse, wide, size);
  }
  wipe_limbs (square, WIDE_LIMBS);

  wipe_limbs (wide, WIDE_LIMBS);
  wide[2 * size] = 1;
  reduce_wide (modulus, wide, 2 * size + 1, &modulus->r_squared);
}

void
flowsig_mod_reduce (const FlowsigModulus *modulus, const FlowsigNumber *a,
    FlowsigNumber *result)
{
  FlowsigNumber copy = *a;

  reduce_wide (modulus, copy.limbs, FLOWSIG_MAX_LIMBS, result);
}

gsize
flowsig_mod_random_size (const FlowsigModulus *modulus)
{
  return (gsize) modulus->size * sizeof (mp_limb_t) + EXTRA_RANDOM_SIZE;
}

void
flowsig_mod_from_random (
    const FlowsigModulus *modulus, const guint8 *random, FlowsigNumber *result)
{
  gsize size = flowsig_mod_random_size (modulus);
  mp_limb_t wide[WIDE_LIMBS];

  memcpy (wide, random, size);
  reduce_wide (modulus, wide, (mp_size_t) (size / sizeof (mp_limb_t)), result);
}

static void
subtract_limbs (const FlowsigModulus *modulus, const mp_limb_t *a,
    const mp_limb_t *b, mp_limb_t *result)
{
  mp_limb_t borrow = mpn_sub_n (result, a, b, modulus->size);

  mpn_cnd_add_n (borrow, result, result, modulus->value.limbs, modulus->size);
}

void
flowsig_mod_subtract (const FlowsigModulus *modulus, const FlowsigNumber *a,
    const FlowsigNumber *b, FlowsigNumber *result)
{
  subtract_limbs (modulus, a->limbs, b->limbs, result->limbs);
  clear_high_limbs (modulus, result);
}

/* Montgomery's product, a b / R: subtract the multiple of the modulus that has
 * the same low half. */
void
flowsig_mod_multiply_prepared (const FlowsigModulus *modulus,
    const mp_limb_t *a, const mp_limb_t *prepared, mp_limb_t *result)
{
  mp_size_t size = modulus->size;
  mp_limb_t work[3 * WIDE_LIMBS];
  mp_limb_t *product = work;
  mp_limb_t *factor = work + 2 * size;
  mp_limb_t *multiple = work + 4 * size;

  flowsig_multiply_limbs (product, a, prepared, size);
  flowsig_multiply_limbs (factor, product, modulus->inverse.limbs, size);
  flowsig_multiply_limbs (multiple, factor, modulus->value.limbs, size);
  subtract_limbs (modulus, product + size, multiple + size, result);
  wipe_limbs (work, 6 * size);
}

void
flowsig_mod_prepare (
    const FlowsigModulus *modulus, const FlowsigNumber *a, mp_limb_t *prepared)
{
  flowsig_mod_multiply_prepared (
      modulus, a->limbs, modulus->r_squared.limbs, prepared);
}

void
flowsig_mod_multiply (const FlowsigModulus *modulus, const FlowsigNumber *a,
    const FlowsigNumber *b, FlowsigNumber *result)
{
  flowsig_mod_multiply_prepared (modulus, a->limbs, b->limbs, result->limbs);
  flowsig_mod_prepare (modulus, result, result->limbs);
  clear_high_limbs (modulus, result);
}

void
flowsig_mod_power (const FlowsigModulus *modulus, const FlowsigNumber *base,
    const FlowsigNumber *exponent, FlowsigNumber *result)
{
  mp_size_t size = modulus->size;
  mp_bitcnt_t bits = (mp_bitcnt_t) size * GMP_NUMB_BITS;
  g_auto (FlowsigNumber) power = { 0 };
  mp_limb_t *limbs;
  g_autoptr (GBytes) scratch =
      scratch_new (mpn_sec_powm_itch (size, bits, size), &limbs);

  mpn_sec_powm (power.limbs, base->limbs, size, exponent->limbs, bits,
      modulus->value.limbs, size, limbs);
  *result = power;
}

gboolean
flowsig_mod_invert (const FlowsigModulus *modulus, const FlowsigNumber *a,
    FlowsigNumber *result)
{
  mp_size_t size = modulus->size;
  g_auto (FlowsigNumber) consumed = *a;
  mp_limb_t *limbs;
  g_autoptr (GBytes) scratch = scratch_new (mpn_sec_invert_itch (size), &limbs);

  clear_high_limbs (modulus, result);
  return mpn_sec_invert (result->limbs, consumed.limbs, modulus->value.limbs,
             size, (mp_bitcnt_t) 2 * size * GMP_NUMB_BITS, limbs) == 1;
}
