/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arithmetic modulo an odd number, in time that depends only on its size. The
 * modulus may be secret too. Operands are below it, and may be the result. */
#pragma once

#include "scheme/gmp/number.h"

/* R is 2 to the power of the bits in `size` limbs. */
typedef struct
{
  mp_size_t size;
  FlowsigNumber value;
  /* 1 / value modulo R, and R^2 modulo value. */
  FlowsigNumber inverse;
  FlowsigNumber r_squared;
} FlowsigModulus;

/* `bits`, rounded up to whole limbs, must leave the top limb non-zero. */
void flowsig_modulus_init (
    FlowsigModulus *modulus, const FlowsigNumber *value, guint bits);

/* The one function here that takes a number of any size. */
void flowsig_mod_reduce (const FlowsigModulus *modulus, const FlowsigNumber *a,
    FlowsigNumber *result);

/* Enough random bytes to give a residue with a bias below 2^-128. */
#define FLOWSIG_MAX_RANDOM_SIZE (sizeof (FlowsigNumber) + 16)
gsize flowsig_mod_random_size (const FlowsigModulus *modulus);
void flowsig_mod_from_random (
    const FlowsigModulus *modulus, const guint8 *random, FlowsigNumber *result);

void flowsig_mod_subtract (const FlowsigModulus *modulus,
    const FlowsigNumber *a, const FlowsigNumber *b, FlowsigNumber *result);
void flowsig_mod_multiply (const FlowsigModulus *modulus,
    const FlowsigNumber *a, const FlowsigNumber *b, FlowsigNumber *result);

/* Half the cost of a multiplication, for a factor that is used often: prepare
 * it once, as `size` limbs. The product of two prepared factors is prepared. */
void flowsig_mod_prepare (
    const FlowsigModulus *modulus, const FlowsigNumber *a, mp_limb_t *prepared);
void flowsig_mod_multiply_prepared (const FlowsigModulus *modulus,
    const mp_limb_t *a, const mp_limb_t *prepared, mp_limb_t *result);

/* The exponent has at most `size` limbs. */
void flowsig_mod_power (const FlowsigModulus *modulus,
    const FlowsigNumber *base, const FlowsigNumber *exponent,
    FlowsigNumber *result);

gboolean flowsig_mod_invert (const FlowsigModulus *modulus,
    const FlowsigNumber *a, FlowsigNumber *result) G_GNUC_WARN_UNUSED_RESULT;

/* The whole product of two numbers of `size` limbs, in 2 * `size` limbs. */
void flowsig_multiply_limbs (
    mp_limb_t *product, const mp_limb_t *a, const mp_limb_t *b, mp_size_t size);
