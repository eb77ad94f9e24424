/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The check with a table of a key's multiples, against OpenSSL's plain one. */
#include "key/key-private.h"
#include "scheme/evp.h"
#include "scheme/multiples.h"
#include "support.h"

#include <openssl/core_names.h>

#define SIZE FLOWSIG_P256_SCALAR_SIZE
#define OK(call) g_assert_true ((call) != 0)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigMultiples, flowsig_multiples_unref)

static EC_GROUP *curve;
static const BIGNUM *order;
/* Holds every number of a test. */
static BN_CTX *numbers;
static GRand *seeded;

typedef struct
{
  EVP_PKEY *pkey;
  FlowsigMultiples *multiples;
} Key;

static void
key_clear (Key *key)
{
  EVP_PKEY_free (key->pkey);
  flowsig_multiples_unref (key->multiples);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Key, key_clear)

/* Of `base`, which may be NULL, and a small term. */
static BIGNUM *
sum_of (const BIGNUM *base, gint term)
{
  BIGNUM *sum = BN_CTX_get (numbers);

  OK (BN_set_word (sum, (BN_ULONG) ABS (term)));
  BN_set_negative (sum, term < 0);
  OK (!base || BN_add (sum, sum, base));
  return sum;
}

static BIGNUM *
power_of_two (gint exponent)
{
  BIGNUM *power = sum_of (NULL, 0);

  OK (BN_set_bit (power, exponent));
  return power;
}

static BIGNUM *
product (const BIGNUM *a, const BIGNUM *b)
{
  BIGNUM *result = BN_CTX_get (numbers);

  OK (BN_mod_mul (result, a, b, order, numbers));
  return result;
}

static BIGNUM *
quotient (const BIGNUM *a, const BIGNUM *b)
{
  return product (a, BN_mod_inverse (BN_CTX_get (numbers), b, order, numbers));
}

static BIGNUM *
negative (const BIGNUM *a)
{
  return product (a, sum_of (order, -1));
}

static BIGNUM *
random_scalar (void)
{
  guint8 bytes[SIZE];

  for (gsize i = 0; i < SIZE; i++)
    bytes[i] = (guint8) g_rand_int (seeded);
  return product (
      BN_bin2bn (bytes, SIZE, BN_CTX_get (numbers)), BN_value_one ());
}

static void
count_enough_passes (FlowsigMultiples *multiples, EVP_PKEY *pkey)
{
  for (guint i = 0; i <= FLOWSIG_PASSES_FOR_TABLE; i++)
    flowsig_multiples_count_pass (multiples, pkey);
}

static FlowsigMultiples *
build_table (EVP_PKEY *pkey)
{
  FlowsigMultiples *multiples = flowsig_multiples_new ();

  for (; !flowsig_multiples_are_ready (multiples); g_thread_yield ())
    count_enough_passes (multiples, pkey);
  return multiples;
}

/* The key aG + bP. */
static Key
make_key (const BIGNUM *a, const EC_POINT *p, const BIGNUM *b)
{
  g_autoptr (EC_POINT) point = EC_POINT_new (curve);
  g_autoptr (EVP_PKEY_CTX) ctx = EVP_PKEY_CTX_new_from_name (NULL, "EC", NULL);
  guint8 encoded[1 + 2 * SIZE];
  gchar name[] = "P-256";
  OSSL_PARAM params[] = {
    OSSL_PARAM_utf8_string (OSSL_PKEY_PARAM_GROUP_NAME, name, sizeof name - 1),
    OSSL_PARAM_octet_string (OSSL_PKEY_PARAM_PUB_KEY, encoded, sizeof encoded),
    OSSL_PARAM_END,
  };
  Key key = { 0 };

  OK (EC_POINT_mul (curve, point, a, p, b, numbers));
  OK (EC_POINT_point2oct (curve, point, POINT_CONVERSION_UNCOMPRESSED, encoded,
      sizeof encoded, numbers));
  OK (EVP_PKEY_fromdata_init (ctx) == 1 &&
      EVP_PKEY_fromdata (ctx, &key.pkey, EVP_PKEY_PUBLIC_KEY, params) == 1);
  key.multiples = build_table (key.pkey);
  return key;
}

/* The verdict, on which the two checks must agree. */
static gboolean
passes (const Key *key, const BIGNUM *e, const BIGNUM *r, const BIGNUM *s)
{
  g_autoptr (EVP_PKEY_CTX) ctx = EVP_PKEY_CTX_new (key->pkey, NULL);
  g_autoptr (ECDSA_SIG) pair = ECDSA_SIG_new ();
  guint8 signature[2 * SIZE], der[2 * SIZE + 8], *end = der;
  FlowsigDigest digest;

  OK (BN_bn2binpad (e, digest.data, SIZE) == SIZE);
  OK (BN_bn2binpad (r, signature, SIZE) == SIZE);
  OK (BN_bn2binpad (s, signature + SIZE, SIZE) == SIZE);
  OK (ECDSA_SIG_set0 (pair, BN_dup (r), BN_dup (s)));
  OK (i2d_ECDSA_SIG (pair, &end) > 0 && EVP_PKEY_verify_init (ctx) == 1);

  gboolean plain =
      EVP_PKEY_verify (ctx, der, (gsize) (end - der), digest.data, SIZE) == 1;
  g_assert_cmpint (
      flowsig_multiples_verify (key->multiples, &digest, signature), ==, plain);
  return plain;
}

/* The r of the point (u + vd)G, or NULL at infinity. */
static BIGNUM *
find_r (const BIGNUM *d, const BIGNUM *u, const BIGNUM *v)
{
  g_autoptr (EC_POINT) point = EC_POINT_new (curve);
  BIGNUM *k = product (v, d);

  OK (BN_mod_add (k, k, u, order, numbers));
  if (BN_is_zero (k))
    return NULL;
  OK (EC_POINT_mul (curve, point, k, NULL, NULL, numbers));
  OK (EC_POINT_get_affine_coordinates (curve, point, k, NULL, numbers));
  return product (k, BN_value_one ());
}

/* Makes the signature whose check takes uG + vQ, and some near it. */
static void
try_scalars (const Key *key, const BIGNUM *d, const BIGNUM *u, const BIGNUM *v)
{
  BN_CTX_start (numbers);
  BIGNUM *found = find_r (d, u, v);
  BIGNUM *r = found ? found : random_scalar ();
  BIGNUM *s = quotient (r, v);
  BIGNUM *values[] = { product (u, s), r, s };

  g_assert_cmpint (passes (key, values[0], r, s), ==, found != NULL);

  BIGNUM *changed = values[g_rand_int_range (seeded, 0, 3)];
  gint bit = g_rand_int_range (seeded, 0, 8 * SIZE);
  OK ((BN_is_bit_set (changed, bit) ? BN_clear_bit : BN_set_bit) (
      changed, bit));
  g_assert_false (passes (key, values[0], r, s));
  BN_CTX_end (numbers);
}

static void
test_random_signatures (void)
{
  for (guint i = 0; i < 3; i++) {
    BIGNUM *d = random_scalar ();
    g_auto (Key) key = make_key (d, NULL, NULL);

    /* Enough to read nearly every entry of the table. */
    for (guint j = 0; j < 200; j++)
      try_scalars (&key, d, random_scalar (), random_scalar ());
  }
}

/* With G and -G as keys, and with sums that double or come to infinity. */
static void
test_special_points (void)
{
  BIGNUM *keys[] = { sum_of (NULL, 1), sum_of (NULL, 2), sum_of (order, -1),
    random_scalar () };

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++) {
    g_auto (Key) key = make_key (keys[i], NULL, NULL);
    BIGNUM *v = random_scalar ();

    try_scalars (&key, keys[i], product (v, keys[i]), v);
    try_scalars (&key, keys[i], negative (product (v, keys[i])), v);
    try_scalars (&key, keys[i], sum_of (NULL, 0), v);
  }
}

static void
test_special_scalars (void)
{
  BIGNUM *d = random_scalar ();
  g_auto (Key) key = make_key (d, NULL, NULL);

  for (gint i = 1; i < 8 * SIZE; i++) {
    BIGNUM *scalars[] = { sum_of (NULL, i), sum_of (order, -i),
      power_of_two (i), sum_of (power_of_two (i), -1) };

    for (gsize j = 0; j < G_N_ELEMENTS (scalars); j++)
      try_scalars (&key, d, scalars[(i + j) % 4], scalars[j]);
  }
}

/* The key under which (r, s) is valid for e, with `point` as its R. */
static Key
recover_key (
    const EC_POINT *point, const BIGNUM *e, const BIGNUM *r, const BIGNUM *s)
{
  return make_key (negative (quotient (e, r)), point, quotient (s, r));
}

/* The first point whose x is above `base`. */
static EC_POINT *
find_point (const BIGNUM *base, BIGNUM **x)
{
  EC_POINT *point = EC_POINT_new (curve);

  for (*x = sum_of (base, 1);
       !EC_POINT_set_compressed_coordinates (curve, point, *x, 0, numbers);)
    *x = sum_of (*x, 1);
  return point;
}

/* r and s are small enough to have a second form, larger by the order. */
static void
test_values_beyond_the_order (void)
{
  const BIGNUM *bases[] = { NULL, order };

  for (gsize i = 0; i < G_N_ELEMENTS (bases); i++) {
    BIGNUM *x, *e = sum_of (NULL, 7), *s = sum_of (NULL, 3);
    g_autoptr (EC_POINT) point = find_point (bases[i], &x);
    BIGNUM *r = product (x, BN_value_one ());
    g_auto (Key) key = recover_key (point, e, r, s);

    g_assert_true (passes (&key, e, r, s));
    g_assert_true (passes (&key, sum_of (order, 7), r, s));
    g_assert_false (passes (&key, e, r, sum_of (order, 3)));
    OK (BN_add (x, r, order));
    g_assert_false (passes (&key, e, x, s));
  }
}

static void
test_values_out_of_range (void)
{
  const BIGNUM *prime = EC_GROUP_get0_field (curve);
  const BIGNUM *values[] = { sum_of (NULL, 0), sum_of (NULL, 1),
    sum_of (order, -1), order, sum_of (order, 1), prime, sum_of (prime, 1),
    sum_of (power_of_two (8 * SIZE), -1) };
  const gsize count = G_N_ELEMENTS (values);
  g_auto (Key) key = make_key (random_scalar (), NULL, NULL);

  for (gsize i = 0; i < count * count * count; i++)
    g_assert_false (passes (&key, values[i % count], values[i / count % count],
        values[i / count / count]));
}

/* Builds take turns, so one that had begun would be over after this. */
static gboolean
has_table_after_a_build (FlowsigMultiples *multiples)
{
  G_GNUC_UNUSED g_auto (Key) other = make_key (random_scalar (), NULL, NULL);

  return flowsig_multiples_are_ready (multiples);
}

static void
test_only_passes_earn_a_table (void)
{
  g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
  FlowsigMultiples *multiples = key->material.evp->multiples;
  const FlowsigSlice message = { "one", 3 }, other = { "two", 3 };
  guint8 signature[2 * SIZE], high[2 * SIZE];

  g_assert_true (flowsig_key_sign (key, message, signature, NULL));
  for (guint i = 0; i < FLOWSIG_PASSES_FOR_TABLE + 2; i++)
    g_assert_false (flowsig_key_verify (key, other, signature));
  g_assert_false (has_table_after_a_build (multiples));

  while (!flowsig_multiples_are_ready (multiples))
    g_assert_true (flowsig_key_verify (key, message, signature));
  g_assert_true (flowsig_key_verify (key, message, signature));
  g_assert_false (flowsig_key_verify (key, other, signature));

  memcpy (high, signature, SIZE);
  BN_bn2binpad (
      negative (BN_bin2bn (signature + SIZE, SIZE, BN_CTX_get (numbers))),
      high + SIZE, SIZE);
  g_assert_true (flowsig_evp_verify_pair (&key->material, message, high));
  g_assert_false (flowsig_key_verify (key, message, high));
}

static void
test_fips_mode_has_no_tables (void)
{
  g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
  g_autoptr (FlowsigMultiples) multiples = flowsig_multiples_new ();

  OK (EVP_default_properties_enable_fips (NULL, TRUE));
  count_enough_passes (multiples, key->material.state);
  OK (EVP_default_properties_enable_fips (NULL, FALSE));
  g_assert_false (has_table_after_a_build (multiples));
}

static void
test_a_table_can_be_forgone (void)
{
  g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
  FlowsigMultiples *multiples = key->material.evp->multiples;

  flowsig_multiples_forgo (multiples);
  count_enough_passes (multiples, key->material.state);
  g_assert_false (has_table_after_a_build (multiples));
}

static void
test_a_key_can_go_during_its_build (void)
{
  FlowsigKey *key = test_key_new ("ecdsa-p256");
  g_autoptr (FlowsigMultiples) unused = flowsig_multiples_new ();

  count_enough_passes (key->material.evp->multiples, key->material.state);
  flowsig_key_unref (key);
  g_assert_false (has_table_after_a_build (unused));
}

static void
test_limit (void)
{
  g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
  g_autoptr (FlowsigMultiples) extra = flowsig_multiples_new ();
  g_autoptr (GPtrArray) tables =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_multiples_unref);

  while (tables->len < FLOWSIG_MAX_TABLES)
    g_ptr_array_add (tables, build_table (key->material.state));
  for (guint i = 0; i < 100; i++, g_thread_yield ())
    count_enough_passes (extra, key->material.state);
  g_ptr_array_set_size (tables, FLOWSIG_MAX_TABLES - 2);
  g_assert_false (has_table_after_a_build (extra));

  while (!flowsig_multiples_are_ready (extra))
    count_enough_passes (extra, key->material.state);
}

static void
run (gconstpointer test)
{
  if (!FLOWSIG_HAS_TABLES) {
    g_test_skip ("this build makes no tables");
    return;
  }
  numbers = BN_CTX_new ();
  seeded = g_rand_new_with_seed (1);
  BN_CTX_start (numbers);
  ((GTestFunc) test) ();
  BN_CTX_end (numbers);
  BN_CTX_free (numbers);
  g_rand_free (seeded);
}

#define ADD(name, test) g_test_add_data_func ("/multiples/" name, test, run)

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  curve = EC_GROUP_new_by_curve_name (NID_X9_62_prime256v1);
  order = EC_GROUP_get0_order (curve);
  ADD ("random-signatures", test_random_signatures);
  ADD ("special-points", test_special_points);
  ADD ("special-scalars", test_special_scalars);
  ADD ("values-beyond-the-order", test_values_beyond_the_order);
  ADD ("values-out-of-range", test_values_out_of_range);
  ADD ("only-passes-earn-a-table", test_only_passes_earn_a_table);
  ADD ("fips-mode-has-no-tables", test_fips_mode_has_no_tables);
  ADD ("a-table-can-be-forgone", test_a_table_can_be_forgone);
  ADD ("a-key-can-go-during-its-build", test_a_key_can_go_during_its_build);
  if (g_test_slow ())
    ADD ("table-limit", test_limit);
  return g_test_run ();
}
