/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "forge.h"

#include "scheme/gmp/native.h"
#include "bench/weak-keys.h"

#include <openssl/core_names.h>

#define MAX_TRIES 100

FlowsigKey *
forge_weak_key (const gchar *scheme, guint bits, guint rounds)
{
  const FlowsigKeySpec spec = { .bits = bits, .rounds = rounds };
  g_autoptr (GError) error = NULL;
  FlowsigKey *key = weak_key_new (scheme, &spec, &error);

  g_assert_no_error (error);
  return key;
}

guint8 *
forge_genuine (const FlowsigKey *key, FlowsigSlice message)
{
  guint8 *signature = g_malloc (key->material.signature_size);

  g_assert_true (flowsig_key_sign (key, message, signature, NULL));
  return signature;
}

void
forge_prime_above (mpz_ptr prime, guint top, guint bits, guint residue)
{
  mpz_set_ui (prime, top);
  mpz_mul_2exp (prime, prime, bits - 16);
  do
    mpz_nextprime (prime, prime);
  while (mpz_fdiv_ui (prime, 8) != residue);
}

void
forge_get_number (const FlowsigKey *key, gsize index, mpz_ptr value)
{
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = weak_key_get_numbers (key, &numbers);
  mpz_t view;

  mpz_set (value, flowsig_number_view (&numbers[index], view));
}

void
forge_read (mpz_ptr value, const guint8 *bytes, gsize size)
{
  mpz_import (value, size, 1, 1, 1, 0, bytes);
}

gboolean
forge_write (mpz_srcptr value, guint8 *bytes, gsize size)
{
  gsize used = mpz_sizeinbase (value, 256);

  if (used > size)
    return FALSE;
  memset (bytes, 0, size);
  mpz_export (bytes + size - used, NULL, 1, 1, 1, 0, value);
  return TRUE;
}

guint8 *
forge_ffs_field (const FlowsigKey *key, guint8 *signature, guint round)
{
  const FlowsigFfs *ffs = key->material.state;

  return signature + ffs->k * ffs->t / 8 + round * ffs->number_size;
}

/* Writes the challenge for x(1) … x(t), and those of them that are carried. */
static void
write_challenge (const FlowsigKey *key, FlowsigSlice message, const guint8 *x,
    guint8 *signature)
{
  const FlowsigFfs *ffs = key->material.state;
  guint8 digest[32];

  g_assert_true (flowsig_sha256 ("flowsig ffs", message,
      (FlowsigSlice){ x, ffs->t * ffs->number_size }, digest));
  memcpy (signature, digest, ffs->k * ffs->t / 8);
  memcpy (forge_ffs_field (key, signature, ffs->t), x + ffs->number_size,
      (key->material.levels - 1) * ffs->number_size);
}

void
forge_ffs_by_model (const FlowsigKey *key, FlowsigSlice message,
    mpz_srcptr last_x, guint8 *signature)
{
  const FlowsigFfs *ffs = key->material.state;
  gsize size = ffs->number_size;
  g_autofree guint8 *x = g_malloc0 (ffs->t * size);
  g_auto (FlowsigMpz) y = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) other = FLOWSIG_MPZ_INIT;
  mpz_t n;

  flowsig_number_view (&ffs->n, n);
  for (guint i = 0; i < ffs->t; i++)
    x[(i + 1) * size - 1] = (guint8) ((i + 2) * (i + 2));
  if (last_x)
    g_assert_true (forge_write (last_x, x + (ffs->t - 1) * size, size));
  write_challenge (key, message, x, signature);

  for (guint i = 0, bit = 0; i < ffs->t; i++) {
    mpz_set_ui (&y, i + 2);
    for (guint j = 0; j < ffs->k; j++, bit++) {
      if (signature[bit / 8] & 0x80 >> bit % 8) {
        forge_get_number (key, FFS_V + ffs->k + 2 + j, &other);
        mpz_mul (&y, &y, &other);
        mpz_mod (&y, &y, n);
      }
    }
    mpz_sub (&other, n, &y);
    forge_write (mpz_cmp (&y, &other) < 0 ? &y : &other,
        forge_ffs_field (key, signature, i), size);
  }
}

/* Every y and x is 1, but x(2), which varies until the first k bits are 0. */
void
forge_first_level (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  static const guint8 zeros[FLOWSIG_FFS_CHALLENGE_BITS / 8];
  const FlowsigFfs *ffs = key->material.state;
  gsize size = ffs->number_size;
  g_autofree guint8 *x = g_malloc0 (ffs->t * size);
  guint32 tries = 0;

  for (guint i = 1; i <= ffs->t; i++)
    x[i * size - 1] = 1;
  memcpy (forge_ffs_field (key, signature, 0), x, ffs->t * size);
  do {
    tries++;
    memcpy (x + size + 1, &tries, sizeof tries);
    write_challenge (key, message, x, signature);
  } while (memcmp (signature, zeros, ffs->k / 8) != 0);
}

void
forge_last_level (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  forge_ffs_field (key, signature, key->material.levels)[-1] ^= 1;
}

static gboolean
is_scheme (const FlowsigKey *key, const gchar *name)
{
  return g_str_equal (flowsig_key_get_scheme (key), name);
}

/* The modulus of the signature's last number. */
static void
get_modulus (const FlowsigKey *key, mpz_ptr modulus)
{
  g_autoptr (BIGNUM) bignum = NULL;
  FlowsigNumber number;
  mpz_t view;

  if (key->material.scheme->oid) {
    forge_get_number (
        key, key->material.scheme->has_rounds ? FFS_N : 0, modulus);
    mpz_sub_ui (modulus, modulus, (gulong) is_scheme (key, "elgamal"));
    return;
  }
  g_assert_true (EVP_PKEY_get_bn_param (key->material.state,
      is_scheme (key, "rsa")       ? OSSL_PKEY_PARAM_RSA_N
          : is_scheme (key, "dsa") ? OSSL_PKEY_PARAM_FFC_Q
                                   : OSSL_PKEY_PARAM_EC_ORDER,
      &bignum));
  g_assert_true (flowsig_number_from_bignum (&number, bignum));
  mpz_set (modulus, flowsig_number_view (&number, view));
}

/* Multiplies the last y or s by `factor` and adds `moduli` times its modulus.
 */
static gboolean
change_last (
    const FlowsigKey *key, guint8 *signature, glong factor, gulong moduli)
{
  g_auto (FlowsigMpz) modulus = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) value = FLOWSIG_MPZ_INIT;

  get_modulus (key, &modulus);
  gsize size = mpz_sizeinbase (&modulus, 256);
  guint8 *field =
      signature + key->material.signature_size - key->material.levels * size;
  forge_read (&value, field, size);
  mpz_mul_si (&value, &value, factor);
  mpz_addmul_ui (&value, &modulus, moduli);
  return forge_write (&value, field, size);
}

static void
last_is_zero (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  change_last (key, signature, 0, 0);
}

static void
last_is_modulus (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  change_last (key, signature, 0, 1);
}

static void
last_is_negated (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  change_last (key, signature, -1, 1);
}

static void
all_ones (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  memset (signature, 0xff, key->material.signature_size);
}

static void
all_zeros (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  memset (signature, 0, key->material.signature_size);
}

/* A modulus close to a power of 256 leaves no room for the sum. */
static void
last_is_unreduced (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  for (guint i = 0; i < MAX_TRIES; i++) {
    if (change_last (key, signature, 1, 1))
      return;
    g_assert_true (flowsig_key_sign (key, message, signature, NULL));
  }
  all_ones (key, message, signature);
}

/* As the scheme was first printed, this is valid for any message. */
static void
every_y_is_zero (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  static const guint8 x[FLOWSIG_FFS_MAX_ROUNDS * sizeof (FlowsigNumber)];

  all_zeros (key, message, signature);
  write_challenge (key, message, x, signature);
}

static void
every_y_is_n (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  const FlowsigFfs *ffs = key->material.state;

  every_y_is_zero (key, message, signature);
  for (guint i = 0; i < ffs->t; i++)
    flowsig_number_write (
        &ffs->n, forge_ffs_field (key, signature, i), ffs->number_size);
}

static void
last_x_is_unreduced (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  const FlowsigFfs *ffs = key->material.state;
  g_auto (FlowsigMpz) x = FLOWSIG_MPZ_INIT;

  get_modulus (key, &x);
  mpz_add_ui (&x, &x, (gulong) (ffs->t + 1) * (ffs->t + 1));
  forge_ffs_by_model (key, message, &x, signature);
}

static void
r_is_p (const FlowsigKey *key, FlowsigSlice message, guint8 *signature)
{
  g_auto (FlowsigMpz) p = FLOWSIG_MPZ_INIT;

  forge_get_number (key, 0, &p);
  forge_write (&p, signature, key->material.bits / 8);
}

const Forgery *
forge_list (const FlowsigKey *key)
{
  static const Forgery ffs[] = {
    { "x plus n", last_x_is_unreduced },
    { "y = 0 with its challenge", every_y_is_zero },
    { "y = n with its challenge", every_y_is_n },
    { "n - y", last_is_negated },
    { "y plus n", last_is_unreduced },
    { NULL },
  };
  static const Forgery elgamal[] = {
    { "r = p", r_is_p },
    { "s = 0", last_is_zero },
    { "s = p - 1", last_is_modulus },
    { "all zeros", all_zeros },
    { NULL },
  };
  static const Forgery opaque[] = {
    { "all zeros", all_zeros },
    { "all ones", all_ones },
    { NULL },
  };
  static const Forgery others[] = {
    { "s = 0", last_is_zero },
    { "s is its modulus", last_is_modulus },
    { "s negated", last_is_negated },
    { "s plus its modulus", last_is_unreduced },
    { NULL },
  };

  if (key->material.scheme->has_rounds)
    return ffs;
  if (is_scheme (key, "elgamal"))
    return elgamal;
  return is_scheme (key, "ed25519") || is_scheme (key, "ml-dsa-44") ? opaque
                                                                    : others;
}
