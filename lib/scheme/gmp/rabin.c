/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rabin-Williams signatures with a full-domain hash. A key's numbers are n;
 * then p and q. docs/schemes.md defines the scheme. */
#include "base/error.h"
#include "base/secret.h"
#include "scheme/gmp/factors.h"
#include "scheme/gmp/native.h"

#define HASH_LABEL "flowsig rabin"
#define N_PUBLIC 1
#define N_NUMBERS 3

static gboolean
rabin_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = flowsig_numbers_new (N_NUMBERS, &numbers);

  return flowsig_factors_generate (
             material, spec, &numbers[0], &numbers[N_PUBLIC], error) &&
      flowsig_native_adopt (material, numbers, N_NUMBERS, error);
}

static gboolean
rabin_load (FlowsigMaterial *material, const FlowsigNumber *numbers,
    gsize count, gsize *n_public, GError **error)
{
  *n_public = N_PUBLIC;
  if (count != (material->is_private ? N_NUMBERS : N_PUBLIC))
    return flowsig_material_refuse (
        material, "it has too many or too few numbers", error);
  if (!flowsig_check_public_modulus (material, &numbers[0], error))
    return FALSE;

  FlowsigRabin *rabin = material->state = g_new0 (FlowsigRabin, 1);
  rabin->n = numbers[0];
  material->signature_size = material->bits / 8;
  if (!material->is_private)
    return TRUE;

  rabin->factors = g_new0 (FlowsigFactors, 1);
  return flowsig_factors_init (rabin->factors, &rabin->n, &numbers[N_PUBLIC]) ||
      flowsig_material_refuse (
          material, "its secret numbers do not match its public ones", error);
}

static void
rabin_free (gpointer state)
{
  FlowsigRabin *rabin = state;

  flowsig_secret_free (rabin->factors, sizeof *rabin->factors);
  g_free (rabin);
}

/* a^((prime + 1) / 4), blinded by a square r. That is (a r^2)^((prime - 3) / 4)
 * times a r, and only for a square is it the same whatever r is: the other sign
 * would verify too, and two different roots give away the factors. */
static void
blinded_root (const FlowsigModulus *prime, const FlowsigNumber *a,
    const guint8 *random, FlowsigNumber *root)
{
  g_auto (FlowsigNumber) r = { 0 };
  g_auto (FlowsigNumber) ar = { 0 };

  flowsig_mod_from_random (prime, random, &r);
  flowsig_mod_multiply (prime, &r, &r, &r);
  flowsig_mod_reduce (prime, a, &ar);
  flowsig_mod_multiply (prime, &ar, &r, &ar);

  flowsig_mod_multiply (prime, &ar, &r, root);
  flowsig_inverse_root (prime, root, root);
  flowsig_mod_multiply (prime, root, &ar, root);
}

/* Of the hash and its half, the one whose Jacobi symbol is 1. Either it or its
 * negative is then a square. */
static gboolean
hash_to_square (
    const FlowsigRabin *rabin, FlowsigSlice message, FlowsigNumber *a)
{
  g_auto (FlowsigMpz) hash = FLOWSIG_MPZ_INIT;
  mpz_t n;

  if (!flowsig_hash_to_range (
          HASH_LABEL, message, flowsig_number_view (&rabin->n, n), &hash))
    return FALSE;
  if (mpz_jacobi (&hash, n) < 0) {
    if (mpz_odd_p (&hash))
      mpz_add (&hash, &hash, n);
    mpz_tdiv_q_2exp (&hash, &hash, 1);
  }
  flowsig_number_set (a, &hash);
  return TRUE;
}

static gboolean
rabin_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  const FlowsigRabin *rabin = material->state;
  gsize random_size = flowsig_mod_random_size (rabin->factors->primes);
  g_autoptr (GBytes) random =
      flowsig_signing_random (material, message, 2 * random_size, error);
  g_auto (FlowsigNumber) root = { 0 };
  FlowsigNumber roots[2];
  FlowsigNumber a;

  if (!random)
    return FALSE;
  if (!hash_to_square (rabin, message, &a))
    return flowsig_fail_openssl (error, "hash");

  for (gsize i = 0; i < 2; i++)
    blinded_root (&rabin->factors->primes[i], &a,
        (const guint8 *) g_bytes_get_data (random, NULL) + i * random_size,
        &roots[i]);
  flowsig_factors_combine (rabin->factors, roots, &root);
  OPENSSL_cleanse (roots, sizeof roots);

  flowsig_number_choose_low (&root, &rabin->n);
  flowsig_number_write (&root, signature, material->signature_size);
  return TRUE;
}

static gboolean
rabin_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  const FlowsigRabin *rabin = material->state;
  g_auto (FlowsigMpz) hash = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) negative = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) square = FLOWSIG_MPZ_INIT;
  FlowsigNumber root;
  mpz_t n, s;

  flowsig_number_read (&root, signature, material->signature_size);
  if (!flowsig_number_is_low (&root, &rabin->n) ||
      !flowsig_hash_to_range (
          HASH_LABEL, message, flowsig_number_view (&rabin->n, n), &hash))
    return FALSE;

  mpz_sub (&negative, n, &hash);
  flowsig_number_view (&root, s);
  mpz_mul (&square, s, s);
  for (guint factor = 1; factor <= 2; factor++) {
    mpz_mul_ui (&square, &square, factor);
    mpz_mod (&square, &square, n);
    if (mpz_cmp (&square, &hash) == 0 || mpz_cmp (&square, &negative) == 0)
      return TRUE;
  }
  return FALSE;
}

const FlowsigScheme flowsig_rabin_scheme = {
  .name = "rabin",
  .oid = FLOWSIG_OID_ARC ".3",
  .faults_leak_key = TRUE,
  .generate = rabin_generate,
  .load = rabin_load,
  .free_state = rabin_free,
  .sign = rabin_sign,
  .verify = rabin_verify,
};
