/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* OpenSSL precomputes only for a group's generator, so the key becomes the
 * generator of a second group. All arithmetic on points is OpenSSL's. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "scheme/multiples.h"

#include <gmp.h>
#include <openssl/core_names.h>
#include <openssl/provider.h>

#define SCALAR_SIZE FLOWSIG_P256_SCALAR_SIZE

const guint8 flowsig_p256_order[SCALAR_SIZE] = { 0xff, 0xff, 0xff, 0xff, 0x00,
  0x00, 0x00, 0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xbc, 0xe6,
  0xfa, 0xad, 0xa7, 0x17, 0x9e, 0x84, 0xf3, 0xb9, 0xca, 0xc2, 0xfc, 0x63, 0x25,
  0x51 };

struct _FlowsigMultiples
{
  /* Atomic. */
  gint passes;
  gint was_tried;
  gint is_ready;

  /* The builder's alone until `is_ready`, and only read after. */
  gboolean has_room;
  EC_GROUP *curve;
  EC_GROUP *from_key;
};

/* Atomic. One table is built at a time, so that a fleet keeps its processors.
 */
static gint is_building;
static gint n_tables;

FlowsigMultiples *
flowsig_multiples_new (void)
{
  return g_atomic_rc_box_new0 (FlowsigMultiples);
}

static void
clear (gpointer data)
{
  FlowsigMultiples *self = data;

  EC_GROUP_free (self->curve);
  EC_GROUP_free (self->from_key);
  if (self->has_room)
    g_atomic_int_add (&n_tables, -1);
}

void
flowsig_multiples_unref (FlowsigMultiples *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

/* It touches none of OpenSSL's shared state, so the process may exit under it.
 */
static gpointer
build (gpointer data)
{
  FlowsigMultiples *self = data;

#if FLOWSIG_HAS_TABLES
  if (EC_GROUP_precompute_mult (self->from_key, NULL) == 1)
    g_atomic_int_set (&self->is_ready, TRUE);
#endif
  flowsig_multiples_unref (self);
  g_atomic_int_set (&is_building, FALSE);
  return NULL;
}

/* The table goes round providers, so none but the default may be in charge. */
static gboolean
may_bypass (EVP_PKEY *pkey)
{
  const OSSL_PROVIDER *provider = EVP_PKEY_get0_provider (pkey);

  return FLOWSIG_HAS_TABLES && !EVP_default_properties_is_fips_enabled (NULL) &&
      provider && strcmp (OSSL_PROVIDER_get0_name (provider), "default") == 0;
}

static gboolean
make_groups (FlowsigMultiples *self, EVP_PKEY *pkey)
{
  guint8 encoded[1 + 2 * SCALAR_SIZE];
  gsize size;

  self->curve = EC_GROUP_new_by_curve_name (NID_X9_62_prime256v1);
  self->from_key = EC_GROUP_dup (self->curve);

  g_autoptr (EC_POINT) key = self->from_key ? EC_POINT_new (self->curve) : NULL;
  return key &&
      EVP_PKEY_get_octet_string_param (
          pkey, OSSL_PKEY_PARAM_PUB_KEY, encoded, sizeof encoded, &size) == 1 &&
      EC_POINT_oct2point (self->curve, key, encoded, size, NULL) == 1 &&
      EC_GROUP_set_generator (self->from_key, key,
          EC_GROUP_get0_order (self->curve), BN_value_one ()) == 1;
}

/* With `is_building` taken. TRUE if a thread now has that. */
static gboolean
start (FlowsigMultiples *self, EVP_PKEY *pkey)
{
  if (g_atomic_int_get (&n_tables) >= FLOWSIG_MAX_TABLES ||
      !g_atomic_int_compare_and_exchange (&self->was_tried, FALSE, TRUE) ||
      !may_bypass (pkey) || !make_groups (self, pkey))
    return FALSE;

  self->has_room = TRUE;
  g_atomic_int_inc (&n_tables);
  GThread *thread = g_thread_try_new (
      "flowsig-table", build, g_atomic_rc_box_acquire (self), NULL);
  if (thread)
    g_thread_unref (thread);
  else
    flowsig_multiples_unref (self);
  return thread != NULL;
}

void
flowsig_multiples_count_pass (FlowsigMultiples *self, EVP_PKEY *pkey)
{
  if (g_atomic_int_get (&self->passes) < FLOWSIG_PASSES_FOR_TABLE)
    g_atomic_int_inc (&self->passes);
  else if (!g_atomic_int_get (&self->was_tried) &&
      g_atomic_int_compare_and_exchange (&is_building, FALSE, TRUE) &&
      !start (self, pkey))
    g_atomic_int_set (&is_building, FALSE);
}

void
flowsig_multiples_forgo (FlowsigMultiples *self)
{
  g_atomic_int_set (&self->was_tried, TRUE);
}

gboolean
flowsig_multiples_are_ready (FlowsigMultiples *self)
{
  return g_atomic_int_get (&self->is_ready);
}

/* By GMP, as OpenSSL's public inversion would take longer than all the rest. */
static gboolean
invert (const guint8 *scalar, BIGNUM *inverse)
{
  guint8 bytes[SCALAR_SIZE];
  gsize size = 0;
  mpz_t value, order;

  mpz_inits (value, order, NULL);
  mpz_import (value, SCALAR_SIZE, 1, 1, 0, 0, scalar);
  mpz_import (order, SCALAR_SIZE, 1, 1, 0, 0, flowsig_p256_order);
  if (mpz_invert (value, value, order))
    mpz_export (bytes, &size, 1, 1, 0, 0, value);
  mpz_clears (value, order, NULL);
  return size > 0 && BN_bin2bn (bytes, (gint) size, inverse);
}

static gboolean
is_in_range (const guint8 *scalar)
{
  static const guint8 zero[SCALAR_SIZE];

  return memcmp (scalar, zero, SCALAR_SIZE) > 0 &&
      memcmp (scalar, flowsig_p256_order, SCALAR_SIZE) < 0;
}

gboolean
flowsig_multiples_verify (const FlowsigMultiples *self,
    const FlowsigDigest *digest, const guint8 *signature)
{
  const BIGNUM *n = EC_GROUP_get0_order (self->curve);
  g_autoptr (BN_CTX) ctx = BN_CTX_new ();
  g_autoptr (BIGNUM) r = BN_bin2bn (signature, SCALAR_SIZE, NULL);
  g_autoptr (BIGNUM) u = BN_bin2bn (digest->data, SCALAR_SIZE, NULL);
  g_autoptr (BIGNUM) v = BN_new ();
  g_autoptr (BIGNUM) x = BN_new ();
  g_autoptr (EC_POINT) sum = EC_POINT_new (self->curve);
  g_autoptr (EC_POINT) of_key = EC_POINT_new (self->from_key);

  /* With u = e / s and v = r / s, the x of uG + vQ must be r, modulo n. The
   * point at infinity has no coordinates, and fails there. */
  return ctx && r && u && v && x && sum && of_key && is_in_range (signature) &&
      is_in_range (signature + SCALAR_SIZE) &&
      invert (signature + SCALAR_SIZE, v) &&
      BN_mod_mul (u, u, v, n, ctx) == 1 && BN_mod_mul (v, r, v, n, ctx) == 1 &&
      EC_POINT_mul (self->curve, sum, u, NULL, NULL, ctx) == 1 &&
      EC_POINT_mul (self->from_key, of_key, v, NULL, NULL, ctx) == 1 &&
      EC_POINT_add (self->curve, sum, sum, of_key, ctx) == 1 &&
      EC_POINT_get_affine_coordinates (self->curve, sum, x, NULL, ctx) == 1 &&
      BN_nnmod (x, x, n, ctx) == 1 && BN_cmp (x, r) == 0;
}
