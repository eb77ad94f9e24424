/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ElGamal signatures modulo a safe prime p = 2q + 1. A key's numbers are p and
 * y; then x. docs/schemes.md defines the scheme. */
#include "base/error.h"
#include "base/secret.h"
#include "scheme/gmp/modulus.h"
#include "scheme/gmp/native.h"

#include <openssl/rand.h>

enum
{
  AT_P,
  AT_Y,
  AT_X,
  N_NUMBERS,
};

typedef struct
{
  FlowsigModulus p;
  FlowsigModulus q;
  FlowsigNumber g;
  FlowsigNumber y;
  /* x is odd, so its residue modulo q is all that must be kept. */
  FlowsigNumber x;
} ElGamal;

static BIGNUM *
standard_prime (guint bits)
{
  switch (bits) {
    case 2048:
      return BN_get_rfc3526_prime_2048 (NULL);
    case 3072:
      return BN_get_rfc3526_prime_3072 (NULL);
    case 4096:
      return BN_get_rfc3526_prime_4096 (NULL);
    case 6144:
      return BN_get_rfc3526_prime_6144 (NULL);
    case 8192:
      return BN_get_rfc3526_prime_8192 (NULL);
    default:
      return NULL;
  }
}

/* The groups' own generator, 2, divides p - 1, and that lets anyone forge
 * (Bleichenbacher, 1996). Here it is -h^2 for a hash h: no square, so of full
 * order, and with no known relation to any other number. */
static gboolean
init_group (ElGamal *key, const FlowsigNumber *p, guint bits)
{
  g_auto (FlowsigMpz) g = FLOWSIG_MPZ_INIT;
  guint8 bytes[sizeof (FlowsigNumber)];
  FlowsigNumber q;
  mpz_t prime;

  mpn_rshift (q.limbs, p->limbs, FLOWSIG_MAX_LIMBS, 1);
  flowsig_modulus_init (&key->p, p, bits);
  flowsig_modulus_init (&key->q, &q, bits);

  flowsig_number_write (p, bytes, bits / 8);
  if (!flowsig_hash_to_range ("flowsig elgamal generator",
          (FlowsigSlice){ bytes, bits / 8 }, flowsig_number_view (p, prime),
          &g))
    return FALSE;
  mpz_mul (&g, &g, &g);
  mpz_neg (&g, &g);
  mpz_mod (&g, &g, prime);
  flowsig_number_set (&key->g, &g);
  return TRUE;
}

/* Of `residue` and `residue` + q, the one whose lowest bit is `parity`. */
static void
lift (const ElGamal *key, const FlowsigNumber *residue, mp_limb_t parity,
    FlowsigNumber *result)
{
  mpn_cnd_add_n ((residue->limbs[0] ^ parity) & 1, result->limbs,
      residue->limbs, key->q.value.limbs, FLOWSIG_MAX_LIMBS);
}

static gboolean
elgamal_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  guint bits = spec->bits ? spec->bits : FLOWSIG_DEFAULT_BITS;
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = flowsig_numbers_new (N_NUMBERS, &numbers);
  guint8 *random;
  g_autoptr (GBytes) random_storage =
      flowsig_secret_new (FLOWSIG_MAX_RANDOM_SIZE, &random);
  ElGamal group;

  if (!flowsig_material_check_bits (material, bits, error))
    return FALSE;
  g_autoptr (BIGNUM) p =
      spec->prime ? BN_dup (spec->prime) : standard_prime (bits);
  if (!flowsig_number_from_bignum (&numbers[AT_P], p))
    return flowsig_fail (error, SETTING,
        "elgamal keys have 2048, 3072, 4096, 6144 or 8192 bits, not %u", bits);
  if (!init_group (&group, &numbers[AT_P], bits) ||
      RAND_priv_bytes (random, FLOWSIG_MAX_RANDOM_SIZE) != 1)
    return flowsig_fail_openssl (error, "make random numbers");

  flowsig_mod_from_random (&group.q, random, &numbers[AT_X]);
  lift (&group, &numbers[AT_X], 1, &numbers[AT_X]);
  flowsig_mod_power (&group.p, &group.g, &numbers[AT_X], &numbers[AT_Y]);
  return flowsig_native_adopt (material, numbers, N_NUMBERS, error);
}

static gboolean
is_standard_prime (const FlowsigNumber *p)
{
  g_autoptr (BIGNUM) standard = standard_prime (flowsig_number_bits (p));
  FlowsigNumber expected;

  return flowsig_number_from_bignum (&expected, standard) &&
      flowsig_number_equal (p, &expected);
}

/* An odd x gives a y that is no square. Of those, -1 alone has a small order.
 */
static gboolean
is_y_valid (const FlowsigNumber *y, const FlowsigNumber *p)
{
  g_auto (FlowsigMpz) next = FLOWSIG_MPZ_INIT;
  mpz_t value, prime;

  mpz_add_ui (&next, flowsig_number_view (y, value), 1);
  return mpz_cmp (&next, flowsig_number_view (p, prime)) < 0 &&
      mpz_jacobi (value, prime) == -1;
}

static gboolean
elgamal_load (FlowsigMaterial *material, const FlowsigNumber *numbers,
    gsize count, gsize *n_public, GError **error)
{
  g_auto (FlowsigNumber) power = { 0 };

  *n_public = AT_X;
  if (count != (material->is_private ? N_NUMBERS : AT_X))
    return flowsig_material_refuse (
        material, "it has too many or too few numbers", error);
  material->bits = flowsig_number_bits (&numbers[AT_P]);
  material->signature_size = material->bits / 4;
  if (!flowsig_material_check_bits (material, material->bits, error))
    return FALSE;
  if (material->bits >= FLOWSIG_MIN_BITS && !is_standard_prime (&numbers[AT_P]))
    return flowsig_material_refuse (
        material, "its prime is not one of RFC 3526", error);
  if (!is_y_valid (&numbers[AT_Y], &numbers[AT_P]))
    return flowsig_material_refuse (
        material, "its public number does not generate the group", error);

  ElGamal *key = material->state = g_new0 (ElGamal, 1);
  key->y = numbers[AT_Y];
  if (!init_group (key, &numbers[AT_P], material->bits))
    return flowsig_fail_openssl (error, "hash");
  if (!material->is_private)
    return TRUE;

  flowsig_mod_power (&key->p, &key->g, &numbers[AT_X], &power);
  flowsig_mod_reduce (&key->q, &numbers[AT_X], &key->x);
  return (flowsig_number_less (&numbers[AT_X], &numbers[AT_P]) &&
             flowsig_number_equal (&power, &key->y)) ||
      flowsig_material_refuse (
          material, "its secret number does not match its public one", error);
}

static void
elgamal_free (gpointer state)
{
  flowsig_secret_free (state, sizeof (ElGamal));
}

static gboolean
hash_message (FlowsigSlice message, FlowsigSlice r, FlowsigNumber *hash)
{
  guint8 digest[32];

  if (!flowsig_sha256 ("flowsig elgamal", message, r, digest))
    return FALSE;
  flowsig_number_read (hash, digest, sizeof digest);
  return TRUE;
}

/* s = (h - x r) / k modulo 2q, from its residue modulo q and its parity. */
static gboolean
elgamal_sign (const FlowsigMaterial *material, FlowsigSlice message,
    guint8 *signature, GError **error)
{
  const ElGamal *key = material->state;
  gsize size = material->bits / 8;
  g_autoptr (GBytes) random = flowsig_signing_random (
      material, message, flowsig_mod_random_size (&key->q), error);
  g_auto (FlowsigNumber) k = { 0 };
  g_auto (FlowsigNumber) odd_k = { 0 };
  g_auto (FlowsigNumber) s = { 0 };
  FlowsigNumber r, hash;

  if (!random)
    return FALSE;
  flowsig_mod_from_random (&key->q, g_bytes_get_data (random, NULL), &k);
  lift (key, &k, 1, &odd_k);
  flowsig_mod_power (&key->p, &key->g, &odd_k, &r);
  flowsig_number_write (&r, signature, size);
  if (!hash_message (message, (FlowsigSlice){ signature, size }, &hash) ||
      !flowsig_mod_invert (&key->q, &k, &k))
    return flowsig_fail_openssl (error, "sign");

  flowsig_mod_reduce (&key->q, &r, &s);
  flowsig_mod_multiply (&key->q, &s, &key->x, &s);
  flowsig_mod_subtract (&key->q, &hash, &s, &s);
  flowsig_mod_multiply (&key->q, &s, &k, &s);
  lift (key, &s, hash.limbs[0] ^ r.limbs[0], &s);
  flowsig_number_write (&s, signature + size, size);
  return TRUE;
}

static gboolean
elgamal_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  const ElGamal *key = material->state;
  gsize size = material->bits / 8;
  g_auto (FlowsigMpz) left = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) right = FLOWSIG_MPZ_INIT;
  FlowsigNumber numbers[3];
  mpz_t p, r, s, view, exponent;

  flowsig_number_read (&numbers[0], signature, size);
  flowsig_number_read (&numbers[1], signature + size, size);
  flowsig_number_view (&numbers[0], r);
  flowsig_number_view (&numbers[1], s);
  mpz_sub_ui (&left, flowsig_number_view (&key->p.value, p), 1);
  if (mpz_sgn (r) == 0 || mpz_cmp (r, p) >= 0 || mpz_sgn (s) == 0 ||
      mpz_cmp (s, &left) >= 0 ||
      !hash_message (message, (FlowsigSlice){ signature, size }, &numbers[2]))
    return FALSE;

  mpz_powm (&left, flowsig_number_view (&key->y, view), r, p);
  mpz_powm (&right, r, s, p);
  mpz_mul (&left, &left, &right);
  mpz_mod (&left, &left, p);
  mpz_powm (&right, flowsig_number_view (&key->g, view),
      flowsig_number_view (&numbers[2], exponent), p);
  return mpz_cmp (&left, &right) == 0;
}

const FlowsigScheme flowsig_elgamal_scheme = {
  .name = "elgamal",
  .check_cost = 250,
  .oid = FLOWSIG_OID_ARC ".4",
  .generate = elgamal_generate,
  .load = elgamal_load,
  .free_state = elgamal_free,
  .sign = elgamal_sign,
  .verify = elgamal_verify,
};
