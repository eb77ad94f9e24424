/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making, checking and preparing FFS keys. Their numbers are k, t, n, the k
 * public v; then p, q and the k secret s, with s^2 v = 1 modulo n. */
#include "scheme/gmp/ffs.h"

#include "base/error.h"
#include "base/secret.h"
#include "scheme/gmp/native.h"

#include <openssl/rand.h>

#define SMALL_V_BITS 16

enum
{
  AT_K,
  AT_T,
  AT_N,
  AT_V,
};

static const FlowsigFfsTuning plain_tuning = { FALSE, 1, 1 };
static const FlowsigFfsTuning extended_tuning = { TRUE, 8, 4 };
static const FlowsigNumber one = { { 1 } };

static gboolean
is_extended (const FlowsigMaterial *material)
{
  return material->scheme == &flowsig_effs_scheme;
}

static gboolean
is_shape_valid (const FlowsigMaterial *material, guint k, guint t)
{
  if (t == 0 || t > FLOWSIG_FFS_MAX_ROUNDS || k == 0 ||
      k > FLOWSIG_FFS_CHALLENGE_BITS || k % 8 != 0)
    return FALSE;
  return k * t == FLOWSIG_FFS_CHALLENGE_BITS ||
      (material->allow_weak && k * t < FLOWSIG_FFS_CHALLENGE_BITS);
}

static gboolean
is_inverse_square (const FlowsigModulus *modulus, const FlowsigNumber *s,
    const FlowsigNumber *v)
{
  g_auto (FlowsigNumber) product = { 0 };

  flowsig_mod_multiply (modulus, s, s, &product);
  flowsig_mod_multiply (modulus, &product, v, &product);
  return flowsig_number_equal (&product, &one);
}

/* FALSE if v is no square. */
static gboolean
find_s (const FlowsigFactors *factors, const FlowsigNumber *v, FlowsigNumber *s)
{
  FlowsigNumber roots[2] = { 0 };
  gboolean is_square = TRUE;

  for (gsize i = 0; i < 2 && is_square; i++) {
    flowsig_inverse_root (&factors->primes[i], v, &roots[i]);
    is_square = is_inverse_square (&factors->primes[i], &roots[i], v);
  }
  flowsig_factors_combine (factors, roots, s);
  OPENSSL_cleanse (roots, sizeof roots);
  return is_square;
}

/* The first k primes that are squares modulo n. */
static void
choose_small_pairs (const FlowsigKeySpec *spec, const FlowsigFactors *factors,
    const FlowsigNumber *n, guint k, FlowsigNumber *v, FlowsigNumber *s)
{
  g_auto (FlowsigMpz) prime = FLOWSIG_MPZ_INIT;
  mpz_t view;

  for (guint found = 0; found < k;) {
    mpz_nextprime (&prime, &prime);
    flowsig_number_set (&v[found], &prime);
    if (mpz_jacobi (&prime, flowsig_number_view (n, view)) == 1 &&
        find_s (factors, &v[found], &s[found]))
      found++;
    flowsig_key_spec_report (spec);
  }
}

static gboolean
choose_random_pairs (const FlowsigKeySpec *spec, const FlowsigNumber *n,
    guint k, FlowsigNumber *v, FlowsigNumber *s)
{
  guint8 *random;
  g_autoptr (GBytes) storage =
      flowsig_secret_new (FLOWSIG_MAX_RANDOM_SIZE, &random);
  g_auto (FlowsigMpz) inverse = FLOWSIG_MPZ_INIT;
  FlowsigModulus whole;
  mpz_t square, modulus;

  flowsig_modulus_init (&whole, n, flowsig_number_bits (n));
  for (guint i = 0; i < k; i++) {
    if (RAND_priv_bytes (random, FLOWSIG_MAX_RANDOM_SIZE) != 1)
      return FALSE;
    flowsig_mod_from_random (&whole, random, &s[i]);
    /* s^2 is as public as its inverse. */
    flowsig_mod_multiply (&whole, &s[i], &s[i], &v[i]);
    if (!mpz_invert (&inverse, flowsig_number_view (&v[i], square),
            flowsig_number_view (n, modulus)))
      return FALSE;
    flowsig_number_set (&v[i], &inverse);
    flowsig_key_spec_report (spec);
  }
  return TRUE;
}

gboolean
flowsig_ffs_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  guint t = MAX (spec->rounds, 1);
  guint k = (spec->challenge_bits ? spec->challenge_bits
                                  : FLOWSIG_FFS_CHALLENGE_BITS) /
      t;
  g_auto (FlowsigFactors) factors = { 0 };

  if (!is_shape_valid (material, k, t))
    return flowsig_fail (error, SETTING,
        "%s keys have 1, 2, 4 or 8 levels, not %u", material->scheme->name, t);

  gsize count = AT_V + 2 * (gsize) k + 2;
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = flowsig_numbers_new (count, &numbers);
  FlowsigNumber *n = &numbers[AT_N];
  FlowsigNumber *v = &numbers[AT_V];
  FlowsigNumber *primes = v + k;

  numbers[AT_K].limbs[0] = k;
  numbers[AT_T].limbs[0] = t;
  if (!flowsig_factors_generate (material, spec, n, primes, error))
    return FALSE;
  if (!flowsig_factors_init (&factors, n, primes))
    return flowsig_fail_openssl (error, "find sound primes");

  if (is_extended (material))
    choose_small_pairs (spec, &factors, n, k, v, primes + 2);
  else if (!choose_random_pairs (spec, n, k, v, primes + 2))
    return flowsig_fail_openssl (error, "make random numbers");
  return flowsig_native_adopt (material, numbers, count, error);
}

static void
table_init (FlowsigFfsTable *table, guint k, guint window, mp_size_t entry_size)
{
  g_clear_pointer (&table->storage, g_bytes_unref);
  table->window = window;
  table->entry_size = entry_size;
  table->storage = flowsig_secret_new (
      ((gsize) k / window << window) * (gsize) entry_size * sizeof (mp_limb_t),
      (guint8 **) &table->limbs);
}

/* The entry that holds factor j alone. A window's first bit is its highest. */
static mp_limb_t *
single_entry (const FlowsigFfsTable *table, guint j)
{
  return flowsig_ffs_table_entry (
      table, j / table->window, 1u << (table->window - 1 - j % table->window));
}

/* Fills the entries of several factors from those of one. `lane` is NULL for
 * the public table, whose products are small enough to need no modulus. */
static void
table_complete (FlowsigFfsTable *table, guint k, const FlowsigModulus *lane)
{
  mp_limb_t wide[2 * FLOWSIG_MAX_LIMBS];

  for (guint w = 0; w < k / table->window; w++) {
    for (guint value = 3; value < 1u << table->window; value++) {
      guint rest = value & (value - 1);
      const mp_limb_t *a = flowsig_ffs_table_entry (table, w, rest);
      const mp_limb_t *b = flowsig_ffs_table_entry (table, w, value - rest);
      mp_limb_t *product = flowsig_ffs_table_entry (table, w, value);

      if (rest != 0 && lane) {
        flowsig_mod_multiply_prepared (lane, a, b, product);
      } else if (rest != 0) {
        mpn_mul_n (wide, a, b, table->entry_size);
        mpn_copyi (product, wide, table->entry_size);
      }
    }
  }
}

static void
build_v_table (
    const FlowsigMaterial *material, const FlowsigNumber *v, guint window)
{
  FlowsigFfs *ffs = material->state;
  guint entry_bits =
      is_extended (material) ? SMALL_V_BITS * window : material->bits;

  g_assert (is_extended (material) || window == 1);
  table_init (&ffs->v_products, ffs->k, window,
      (entry_bits + GMP_NUMB_BITS - 1) / GMP_NUMB_BITS);
  for (guint j = 0; j < ffs->k; j++)
    mpn_copyi (single_entry (&ffs->v_products, j), v[j].limbs,
        ffs->v_products.entry_size);
  table_complete (&ffs->v_products, ffs->k, NULL);
}

static void
build_s_tables (
    FlowsigFfs *ffs, const FlowsigNumber *s, FlowsigFfsTuning tuning)
{
  g_auto (FlowsigNumber) residue = { 0 };

  ffs->secret->lanes =
      tuning.crt ? ffs->secret->factors.primes : &ffs->secret->whole;
  ffs->secret->n_lanes = tuning.crt ? 2 : 1;
  for (guint i = 0; i < ffs->secret->n_lanes; i++) {
    const FlowsigModulus *lane = &ffs->secret->lanes[i];
    FlowsigFfsTable *table = &ffs->secret->s_products[i];

    table_init (table, ffs->k, tuning.sign_window, lane->size);
    for (guint j = 0; j < ffs->k; j++) {
      flowsig_mod_reduce (lane, &s[j], &residue);
      flowsig_mod_prepare (lane, &residue, single_entry (table, j));
    }
    table_complete (table, ffs->k, lane);
  }
}

void
flowsig_ffs_build_tables (const FlowsigMaterial *material,
    const FlowsigNumber *numbers, FlowsigFfsTuning tuning)
{
  FlowsigFfs *ffs = material->state;

  build_v_table (material, &numbers[AT_V], tuning.verify_window);
  if (ffs->secret)
    build_s_tables (ffs, &numbers[AT_V + ffs->k + 2], tuning);
}

/* A v that repeats, or whose root anyone knows, makes a challenge bit void. */
static gboolean
is_v_valid (const FlowsigMaterial *material, const FlowsigNumber *n,
    const FlowsigNumber *v, guint j)
{
  mpz_t value, modulus;

  flowsig_number_view (&v[j], value);
  flowsig_number_view (n, modulus);
  if (mpz_cmp (value, modulus) >= 0 || mpz_jacobi (value, modulus) != 1 ||
      mpz_perfect_square_p (value))
    return FALSE;
  for (guint earlier = 0; earlier < j; earlier++)
    if (mpn_cmp (v[earlier].limbs, v[j].limbs, FLOWSIG_MAX_LIMBS) == 0)
      return FALSE;

  if (is_extended (material))
    return mpz_sizeinbase (value, 2) <= SMALL_V_BITS &&
        mpz_probab_prime_p (value, 1);
  /* Small numbers may share factors; a random one is never this small. */
  return mpz_sizeinbase (value, 2) > material->bits / 2;
}

static gboolean
load_secrets (FlowsigFfs *ffs, const FlowsigNumber *v, guint bits)
{
  const FlowsigNumber *primes = v + ffs->k;
  const FlowsigNumber *s = primes + 2;

  ffs->secret = g_malloc0 (sizeof *ffs->secret);
  if (!flowsig_factors_init (&ffs->secret->factors, &ffs->n, primes))
    return FALSE;

  flowsig_modulus_init (&ffs->secret->whole, &ffs->n, bits);
  for (guint j = 0; j < ffs->k; j++)
    if (!flowsig_number_less (&s[j], &ffs->n) ||
        !is_inverse_square (&ffs->secret->whole, &s[j], &v[j]))
      return FALSE;
  return TRUE;
}

gboolean
flowsig_ffs_load (FlowsigMaterial *material, const FlowsigNumber *numbers,
    gsize count, gsize *n_public, GError **error)
{
  guint k = count > AT_V ? flowsig_number_to_uint (&numbers[AT_K]) : 0;
  guint t = count > AT_V ? flowsig_number_to_uint (&numbers[AT_T]) : 0;

  *n_public = AT_V + (gsize) k;
  if (!is_shape_valid (material, k, t) ||
      count != *n_public + (material->is_private ? 2 + k : 0))
    return flowsig_material_refuse (material,
        "its k and t do not give a 128-bit challenge, or do not match its "
        "numbers",
        error);
  if (!flowsig_check_public_modulus (material, &numbers[AT_N], error))
    return FALSE;
  for (guint j = 0; j < k; j++)
    if (!is_v_valid (material, &numbers[AT_N], &numbers[AT_V], j))
      return flowsig_material_refuse (material,
          "its public numbers are not distinct squares of the right kind",
          error);

  FlowsigFfs *ffs = material->state = g_new0 (FlowsigFfs, 1);
  *ffs = (FlowsigFfs){
    .k = k, .t = t, .number_size = material->bits / 8, .n = numbers[AT_N]
  };
  if (material->is_private &&
      !load_secrets (ffs, &numbers[AT_V], material->bits))
    return flowsig_material_refuse (
        material, "its secret numbers do not match its public ones", error);

  material->levels = is_extended (material) ? t : 1;
  material->signature_size =
      k * t / 8 + (t + material->levels - 1) * ffs->number_size;
  flowsig_ffs_build_tables (material, numbers,
      is_extended (material) ? extended_tuning : plain_tuning);
  return TRUE;
}

void
flowsig_ffs_free (gpointer state)
{
  FlowsigFfs *ffs = state;

  if (ffs->secret) {
    for (gsize i = 0; i < 2; i++)
      g_clear_pointer (&ffs->secret->s_products[i].storage, g_bytes_unref);
    flowsig_secret_free (ffs->secret, sizeof *ffs->secret);
  }
  g_clear_pointer (&ffs->v_products.storage, g_bytes_unref);
  g_free (ffs);
}
