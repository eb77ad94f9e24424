/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A modulus n = p q, with p = 3 and q = 7 modulo 8, for FFS and Rabin. */
#pragma once

#include "scheme/gmp/modulus.h"

typedef struct
{
  FlowsigModulus primes[2];
  /* 1 / q modulo p, prepared. */
  FlowsigNumber q_inverse;
} FlowsigFactors;

FLOWSIG_DEFINE_WIPE (FlowsigFactors, flowsig_factors_wipe)

/* Fills `n` and the two numbers at `primes`. */
gboolean flowsig_factors_generate (FlowsigMaterial *material,
    const FlowsigKeySpec *spec, FlowsigNumber *n, FlowsigNumber *primes,
    GError **error);

/* Checks what can be checked without the factors, and sets material->bits. */
gboolean flowsig_check_public_modulus (
    FlowsigMaterial *material, const FlowsigNumber *n, GError **error);

/* FALSE unless the two numbers at `primes` are sound factors of `n`. */
gboolean flowsig_factors_init (FlowsigFactors *factors, const FlowsigNumber *n,
    const FlowsigNumber *primes) G_GNUC_WARN_UNUSED_RESULT;

/* The number below n with these residues modulo p and q. */
void flowsig_factors_combine (const FlowsigFactors *factors,
    const FlowsigNumber residues[2], FlowsigNumber *result);

/* a^((prime - 3) / 4). For a square, this is 1 over one of its roots. */
void flowsig_inverse_root (
    const FlowsigModulus *prime, const FlowsigNumber *a, FlowsigNumber *result);

/* The state of a Rabin key. */
typedef struct
{
  FlowsigNumber n;
  /* NULL in a public key. */
  FlowsigFactors *factors;
} FlowsigRabin;
