/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The checks on RSA and DSA keys, and keys of the paper's sizes. */
#include "base/bytes.h"
#include "craft.h"
#include "keyfiles.h"
#include "bench/weak-keys.h"

#include <openssl/core_names.h>

static void
test_historic_sizes (void)
{
  static const gchar *const schemes[] = { "rsa", "dsa", "rabin", "elgamal",
    "effs", "ffs" };
  static const guint sizes[] = { 384, 512, 768, 1024 };
  const FlowsigKeySpec odd = { .bits = 385 };

  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++) {
    for (gsize j = 0; j < G_N_ELEMENTS (sizes); j++) {
      g_autoptr (FlowsigKey) key = forge_weak_key (schemes[i], sizes[j], 1);
      /* Table VII of the paper. */
      const gsize size = sizes[j] / 8;
      const gsize expected[] = { size, 40, size, 2 * size, size + 16,
        size + 16 };

      g_assert_cmpuint (flowsig_key_get_bits (key), ==, sizes[j]);
      g_assert_cmpuint (flowsig_key_get_signature_size (key), ==, expected[i]);
    }
    g_assert_null (weak_key_new (schemes[i], &odd, NULL));
  }
}

static void
check_restricted_pss (const gchar *digest, gboolean usable)
{
  g_autoptr (EVP_PKEY_CTX) ctx =
      EVP_PKEY_CTX_new_from_name (NULL, "RSA-PSS", NULL);
  g_autoptr (EVP_PKEY) pkey = NULL;
  g_autoptr (GError) error = NULL;
  const OSSL_PARAM params[] = { OSSL_PARAM_construct_utf8_string (
                                    OSSL_PKEY_PARAM_RSA_DIGEST,
                                    (gchar *) digest, 0),
    OSSL_PARAM_construct_utf8_string (
        OSSL_PKEY_PARAM_RSA_MGF1_DIGEST, (gchar *) digest, 0),
    OSSL_PARAM_END };

  g_assert_cmpint (EVP_PKEY_keygen_init (ctx), ==, 1);
  g_assert_cmpint (EVP_PKEY_CTX_set_params (ctx, params), ==, 1);
  g_assert_cmpint (EVP_PKEY_generate (ctx, &pkey), ==, 1);

  g_autofree gchar *text = keyfile_public_pem (pkey);
  g_autoptr (GBytes) pem = keyfile_from_text (text);
  g_assert_cmpint (keyfile_load_public (pem, &error), ==, usable);
  if (!usable)
    assert_failure (error, BAD_KEY, "SHA-256");
}

/* Such a key would load, and then find every packet forged. */
static void
test_restricted_pss (void)
{
  check_restricted_pss ("SHA256", TRUE);
  check_restricted_pss ("SHA512", FALSE);
}

/* DSA's p, q, g and y, and RSA's n and e, each end an INTEGER. */
static void
test_openssl_numbers (gconstpointer scheme)
{
  g_autoptr (FlowsigKey) key = flowsig_key_generate (scheme, 2048, NULL);
  const gchar *const dsa[] = { "p", "q", "g", "pub", NULL };
  const gchar *const rsa[] = { "n", "e", NULL };
  FlowsigSlice der = flowsig_slice_of (key->material.public_der);

  for (const gchar *const *name = g_str_equal (scheme, "dsa") ? dsa : rsa;
       *name; name++) {
    g_autoptr (BIGNUM) number = NULL;
    g_autoptr (GError) error = NULL;
    guint8 bytes[256];
    gsize end = der.size;

    g_assert_true (EVP_PKEY_get_bn_param (key->material.state, *name, &number));
    gsize size = (gsize) BN_bn2bin (number, bytes);
    while (memcmp ((const guint8 *) der.data + end - size, bytes, size) != 0)
      end--;
    g_autoptr (GBytes) altered =
        craft_invert (key->material.public_der, (gssize) end - 1, 1);
    g_assert_false (keyfile_load_public (altered, &error));
    assert_failure (error, BAD_KEY, "not valid");
  }
}

static void
test_small_factor (gconstpointer factor)
{
  g_autoptr (FlowsigKey) key = flowsig_key_generate ("rsa", 2048, NULL);
  g_auto (FlowsigMpz) n = FLOWSIG_MPZ_INIT;
  g_autoptr (GError) error = NULL;
  FlowsigSlice der = flowsig_slice_of (key->material.public_der);
  guint8 *data = g_memdup2 (der.data, der.size);
  g_autoptr (GBytes) altered = g_bytes_new_take (data, der.size);
  /* The modulus comes just before the exponent's five bytes. */
  guint8 *modulus = data + der.size - 5 - 256;

  /* Powers of one larger prime fill the rest. */
  mpz_set_ui (&n, 65537);
  mpz_pow_ui (&n, &n, 120);
  mpz_mul_ui (&n, &n, GPOINTER_TO_UINT (factor));
  g_auto (FlowsigMpz) last = FLOWSIG_MPZ_INIT;
  mpz_setbit (&last, 2047);
  mpz_cdiv_q (&last, &last, &n);
  mpz_nextprime (&last, &last);
  mpz_mul (&n, &n, &last);

  g_assert_true (forge_write (&n, modulus, 256));
  g_assert_false (keyfile_load_public (altered, &error));
  assert_failure (error, BAD_KEY, "not valid");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/standard-keys/historic-sizes", test_historic_sizes);
  g_test_add_func ("/standard-keys/restricted-pss", test_restricted_pss);
  g_test_add_data_func ("/standard-keys/rsa", "rsa", test_openssl_numbers);
  g_test_add_data_func ("/standard-keys/dsa", "dsa", test_openssl_numbers);
  g_test_add_data_func (
      "/standard-keys/factor/797", GUINT_TO_POINTER (797), test_small_factor);
  g_test_add_data_func ("/standard-keys/factor/65521", GUINT_TO_POINTER (65521),
      test_small_factor);
  return g_test_run ();
}
