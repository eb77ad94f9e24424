/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key file cannot ask for hours of work, wherever it hides the request. */
#include "key/item.h"

#include "keyfiles.h"

#define HOURS G_MAXINT

static EVP_PKEY *pkey;

static X509_ALGOR *
pbkdf2 (gint rounds)
{
  return PKCS5_pbe2_set (EVP_aes_128_cbc (), rounds, NULL, 0);
}

/* Takes the scheme, and only claims to have used it. */
static X509_SIG *
encrypted_key_new (X509_ALGOR *scheme)
{
  g_autoptr (PKCS8_PRIV_KEY_INFO) info = EVP_PKEY2PKCS8 (pkey);
  X509_SIG *key = PKCS8_set0_pbe (PASSPHRASE, -1, info, pbkdf2 (1));
  X509_ALGOR *claimed;

  X509_SIG_getm (key, &claimed, NULL);
  g_assert_true (scheme && X509_ALGOR_copy (claimed, scheme));
  X509_ALGOR_free (scheme);
  return key;
}

static GBytes *
pkcs8_new (X509_ALGOR *scheme)
{
  g_autoptr (X509_SIG) key = encrypted_key_new (scheme);
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());

  g_assert_true (i2d_PKCS8_bio (bio, key));
  return keyfile_read_bio (bio);
}

/* With 0 `safe_rounds`, the key's safe is not encrypted. */
static GBytes *
pkcs12_new (gint mac_rounds, gint safe_rounds, gint key_rounds)
{
  STACK_OF (PKCS12_SAFEBAG) *bags = sk_PKCS12_SAFEBAG_new_null ();
  STACK_OF (PKCS7) *safes = NULL;
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());

  sk_PKCS12_SAFEBAG_push (bags,
      PKCS12_SAFEBAG_create0_pkcs8 (encrypted_key_new (pbkdf2 (key_rounds))));
  g_assert_true (
      PKCS12_add_safe (&safes, bags, safe_rounds > 0 ? NID_aes_128_cbc : -1,
          safe_rounds == HOURS ? 1 : safe_rounds, PASSPHRASE));
  if (safe_rounds == HOURS) {
    PKCS7_ENC_CONTENT *safe = sk_PKCS7_value (safes, 0)->d.encrypted->enc_data;

    X509_ALGOR_free (safe->algorithm);
    safe->algorithm = pbkdf2 (HOURS);
  }

  g_autoptr (PKCS12) pkcs12 = PKCS12_add_safes (safes, 0);
  g_assert_true (mac_rounds == HOURS
          ? PKCS12_setup_mac (pkcs12, HOURS, NULL, 0, EVP_sha256 ())
          : PKCS12_set_mac (pkcs12, PASSPHRASE, -1, NULL, 0, mac_rounds, NULL));
  g_assert_true (i2d_PKCS12_bio (bio, pkcs12));
  sk_PKCS12_SAFEBAG_pop_free (bags, PKCS12_SAFEBAG_free);
  sk_PKCS7_pop_free (safes, PKCS7_free);
  return keyfile_read_bio (bio);
}

/* Both take the file. */
static void
assert_refused (GBytes *file)
{
  GError *error = NULL;

  g_assert_null (flowsig_key_parse_private (file, PASSPHRASE, &error));
  assert_failure (error, LIMIT, "more than 20000000 rounds");
  g_bytes_unref (file);
}

static void
assert_takes (GBytes *file, guint64 rounds)
{
  g_autoptr (GPtrArray) items = flowsig_items_parse (file, NULL);

  g_assert_true (
      flowsig_item_unlocks_within (items->pdata[0], PASSPHRASE, rounds));
  g_assert_false (
      flowsig_item_unlocks_within (items->pdata[0], PASSPHRASE, rounds - 1));
  g_bytes_unref (file);
}

static X509_ALGOR *
scrypt (guint64 n, guint64 r, guint64 p)
{
  return PKCS5_pbe2_set_scrypt (EVP_aes_128_cbc (), NULL, 0, NULL, n, r, p);
}

static void
test_pkcs8 (void)
{
  assert_takes (pkcs8_new (pbkdf2 (FLOWSIG_MAX_UNLOCK_ROUNDS)),
      FLOWSIG_MAX_UNLOCK_ROUNDS);
  assert_takes (pkcs8_new (scrypt (16384, 8, 3)), 16384 * 8 * 3);

  assert_refused (pkcs8_new (pbkdf2 (FLOWSIG_MAX_UNLOCK_ROUNDS + 1)));
  assert_refused (pkcs8_new (scrypt (16384, 8, 10000)));
  assert_refused (pkcs8_new (
      PKCS5_pbe_set (NID_pbe_WithSHA1And3_Key_TripleDES_CBC, HOURS, NULL, 0)));
}

static void
test_pkcs12 (void)
{
  assert_takes (pkcs12_new (2, 30, 400), 432);

  assert_refused (pkcs12_new (HOURS, 0, 1));
  assert_refused (pkcs12_new (1, HOURS, 1));
  assert_refused (pkcs12_new (1, 0, HOURS));
  assert_refused (pkcs12_new (1, 1, HOURS));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  pkey = keyfile_generate ("P-256");
  g_test_add_func ("/kdf-cost/pkcs8", test_pkcs8);
  g_test_add_func ("/kdf-cost/pkcs12", test_pkcs12);
  return g_test_run ();
}
