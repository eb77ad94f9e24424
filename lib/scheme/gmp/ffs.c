/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signing and verifying with FFS and eFFS. A signature is the challenge, y for
 * each round and, for eFFS, x for each round but the first. */
#include "scheme/gmp/ffs.h"

#include "base/error.h"
#include "scheme/gmp/native.h"

#include <string.h>

#define MAX_COMMITMENTS_SIZE (FLOWSIG_FFS_MAX_ROUNDS * sizeof (FlowsigNumber))

static gsize
challenge_size (const FlowsigFfs *ffs)
{
  return ffs->k * ffs->t / 8;
}

static gsize
y_offset (const FlowsigFfs *ffs, guint round)
{
  return challenge_size (ffs) + round * ffs->number_size;
}

static gsize
x_offset (const FlowsigFfs *ffs, guint round)
{
  return y_offset (ffs, ffs->t + round - 1);
}

/* The table's product for one window of a round's challenge, or NULL if it
 * is 1. The challenge is public, so it may choose what to read. */
static const mp_limb_t *
look_up (const FlowsigFfs *ffs, const FlowsigFfsTable *table,
    const guint8 *challenge, guint round, guint window_index)
{
  guint bit = round * ffs->k + window_index * table->window;
  guint value = challenge[bit / 8] >> (8 - table->window - bit % 8) &
      ((1u << table->window) - 1);

  return value ? flowsig_ffs_table_entry (table, window_index, value) : NULL;
}

static gboolean
hash_challenge (const FlowsigFfs *ffs, FlowsigSlice message,
    const guint8 *commitments, guint8 digest[32])
{
  return flowsig_sha256 ("flowsig ffs", message,
      (FlowsigSlice){ commitments, ffs->t * ffs->number_size }, digest);
}

static void
join_lanes (
    const FlowsigFfs *ffs, const FlowsigNumber *lanes, FlowsigNumber *result)
{
  if (ffs->secret->n_lanes == 2)
    flowsig_factors_combine (&ffs->secret->factors, lanes, result);
  else
    *result = lanes[0];
}

/* Draws a round's r from the random bytes, and writes x = r^2. */
static const guint8 *
commit (const FlowsigFfs *ffs, const guint8 *random, FlowsigNumber r[2],
    guint8 *x_bytes)
{
  FlowsigNumber squares[2];
  FlowsigNumber x;

  for (guint i = 0; i < ffs->secret->n_lanes; i++) {
    const FlowsigModulus *lane = &ffs->secret->lanes[i];

    flowsig_mod_from_random (lane, random, &r[i]);
    random += flowsig_mod_random_size (lane);
    flowsig_mod_multiply (lane, &r[i], &r[i], &squares[i]);
  }
  join_lanes (ffs, squares, &x);
  flowsig_number_write (&x, x_bytes, ffs->number_size);
  explicit_bzero (squares, sizeof squares);
  return random;
}

/* Writes y: r times each s that the challenge picks. */
static void
respond (
    const FlowsigFfs *ffs, guint round, FlowsigNumber r[2], guint8 *signature)
{
  g_auto (FlowsigNumber) y = { 0 };

  for (guint i = 0; i < ffs->secret->n_lanes; i++) {
    const FlowsigFfsTable *table = &ffs->secret->s_products[i];

    for (guint w = 0; w < ffs->k / table->window; w++) {
      const mp_limb_t *factor = look_up (ffs, table, signature, round, w);

      if (factor)
        flowsig_mod_multiply_prepared (
            &ffs->secret->lanes[i], r[i].limbs, factor, r[i].limbs);
    }
  }
  join_lanes (ffs, r, &y);
  flowsig_number_choose_low (&y, &ffs->n);
  flowsig_number_write (
      &y, signature + y_offset (ffs, round), ffs->number_size);
}

static gboolean
ffs_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  const FlowsigFfs *ffs = material->state;
  gsize round_size =
      ffs->secret->n_lanes * flowsig_mod_random_size (ffs->secret->lanes);
  g_autoptr (GBytes) random =
      flowsig_signing_random (material, message, ffs->t * round_size, error);
  FlowsigNumber r[FLOWSIG_FFS_MAX_ROUNDS][2];
  guint8 commitments[MAX_COMMITMENTS_SIZE];
  guint8 digest[32];

  if (!random)
    return FALSE;
  const guint8 *unused = g_bytes_get_data (random, NULL);
  for (guint round = 0; round < ffs->t; round++)
    unused =
        commit (ffs, unused, r[round], commitments + round * ffs->number_size);

  gboolean hashed = hash_challenge (ffs, message, commitments, digest);
  if (hashed) {
    memcpy (signature, digest, challenge_size (ffs));
    for (guint round = 0; round < ffs->t; round++)
      respond (ffs, round, r[round], signature);
    memcpy (signature + x_offset (ffs, 1), commitments + ffs->number_size,
        (material->levels - 1) * ffs->number_size);
  }
  explicit_bzero (r, ffs->t * sizeof r[0]);
  return hashed || flowsig_fail_openssl (error, "hash");
}

/* Writes y^2 times each v that the challenge picks, which should be x. */
static gboolean
recover_x (const FlowsigFfs *ffs, const guint8 *signature, guint round,
    guint8 *x_bytes)
{
  const FlowsigFfsTable *table = &ffs->v_products;
  g_auto (FlowsigMpz) product = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) x = FLOWSIG_MPZ_INIT;
  FlowsigNumber number;
  mpz_t n, view;

  /* With y = 0, x would be 0 whatever the challenge. */
  flowsig_number_read (
      &number, signature + y_offset (ffs, round), ffs->number_size);
  if (!flowsig_number_is_low (&number, &ffs->n))
    return FALSE;

  flowsig_number_view (&ffs->n, n);
  mpz_set_ui (&product, 1);
  for (guint w = 0; w < ffs->k / table->window; w++) {
    const mp_limb_t *factor = look_up (ffs, table, signature, round, w);

    if (factor)
      mpz_mul (
          &product, &product, mpz_roinit_n (view, factor, table->entry_size));
    if (mpz_size (&product) > mpz_size (n))
      mpz_tdiv_r (&product, &product, n);
  }

  flowsig_number_view (&number, view);
  mpz_mul (&x, view, view);
  mpz_mul (&x, &x, &product);
  mpz_tdiv_r (&x, &x, n);
  flowsig_number_set (&number, &x);
  flowsig_number_write (&number, x_bytes, ffs->number_size);
  return TRUE;
}

/* Recovers the x that the signature does not carry, and checks the challenge.
 */
static gboolean
ffs_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  const FlowsigFfs *ffs = material->state;
  guint8 commitments[MAX_COMMITMENTS_SIZE];
  guint8 digest[32];

  for (guint round = 0; round < ffs->t; round++) {
    guint8 *x = commitments + round * ffs->number_size;

    if (round > 0 && round < material->levels) {
      FlowsigNumber carried;

      memcpy (x, signature + x_offset (ffs, round), ffs->number_size);
      flowsig_number_read (&carried, x, ffs->number_size);
      if (flowsig_number_bits (&carried) == 0 ||
          !flowsig_number_less (&carried, &ffs->n))
        return FALSE;
    } else if (!recover_x (ffs, signature, round, x)) {
      return FALSE;
    }
  }
  return hash_challenge (ffs, message, commitments, digest) &&
      memcmp (digest, signature, challenge_size (ffs)) == 0;
}

static gboolean
effs_verify_level (
    const FlowsigMaterial *material, const guint8 *signature, guint level)
{
  const FlowsigFfs *ffs = material->state;
  guint8 x[sizeof (FlowsigNumber)];

  return recover_x (ffs, signature, level - 1, x) &&
      memcmp (x, signature + x_offset (ffs, level - 1), ffs->number_size) == 0;
}

const FlowsigScheme flowsig_ffs_scheme = {
  .name = "ffs",
  .check_cost = 3,
  .oid = FLOWSIG_OID_ARC ".1",
  .has_rounds = TRUE,
  .faults_leak_key = TRUE,
  .generate = flowsig_ffs_generate,
  .load = flowsig_ffs_load,
  .free_state = flowsig_ffs_free,
  .sign = ffs_sign,
  .verify = ffs_verify,
};

const FlowsigScheme flowsig_effs_scheme = {
  .name = "effs",
  .oid = FLOWSIG_OID_ARC ".2",
  .has_rounds = TRUE,
  .faults_leak_key = TRUE,
  .generate = flowsig_ffs_generate,
  .load = flowsig_ffs_load,
  .free_state = flowsig_ffs_free,
  .sign = ffs_sign,
  .verify = ffs_verify,
  .verify_level = effs_verify_level,
};
