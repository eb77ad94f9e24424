/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making, saving and loading private keys. */
#include "keyfiles.h"
#include "token/module.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/ui.h>

static GError *error;

/* This and the other helpers take the bytes that they are given. */
static void
assert_loads (GBytes *data, const gchar *passphrase, const gchar *fingerprint)
{
  g_autoptr (FlowsigKey) key =
      flowsig_key_parse_private (data, passphrase, &error);

  g_assert_no_error (error);
  g_assert_cmpstr (flowsig_key_get_fingerprint (key), ==, fingerprint);
  g_object_unref (test_signer_new (key, NULL));
  g_bytes_unref (data);
}

static void
refuse (GBytes *data, const gchar *passphrase)
{
  g_assert_null (flowsig_key_parse_private (data, passphrase, &error));
  g_bytes_unref (data);
}

static void
assert_locked (GBytes *data, const gchar *fingerprint)
{
  g_autofree gchar *long_guess = g_strnfill (5000, 'x');
  const gchar *wrong[] = { PASSPHRASE "\n", long_guess };

  refuse (g_bytes_ref (data), NULL);
  assert_failure (error, PASSPHRASE, "give its passphrase");
  for (gsize i = 0; i < G_N_ELEMENTS (wrong); i++) {
    refuse (g_bytes_ref (data), wrong[i]);
    assert_failure (error, PASSPHRASE, "does not open");
  }
  assert_loads (data, PASSPHRASE, fingerprint);
}

static GBytes *
encode (EVP_PKEY *pkey, const gchar *format, const gchar *structure,
    const gchar *cipher)
{
  return keyfile_encode (pkey, EVP_PKEY_KEYPAIR, format, structure, cipher);
}

static GBytes *
take_pkcs12 (PKCS12 *pkcs12)
{
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());

  g_assert_true (i2d_PKCS12_bio (bio, pkcs12));
  PKCS12_free (pkcs12);
  return keyfile_read_bio (bio);
}

static GBytes *
make_pkcs12 (EVP_PKEY *pkey, X509 *certificate, const gchar *passphrase)
{
  return take_pkcs12 (PKCS12_create (
      passphrase, "cam", pkey, certificate, NULL, 0, 0, 0, 0, 0));
}

static void
test_generate (gconstpointer scheme)
{
  g_autoptr (FlowsigKey) key = test_key_new (scheme);
  g_autoptr (FlowsigKey) other = test_key_new (scheme);
  const gchar *fingerprint = flowsig_key_get_fingerprint (key);
  GBytes *pem = flowsig_key_export_private (key, NULL, NULL);
  g_autoptr (BIO) bio = BIO_new_mem_buf (
      g_bytes_get_data (pem, NULL), (gint) g_bytes_get_size (pem));
  g_autoptr (EVP_PKEY) pkey = PEM_read_bio_PrivateKey (bio, NULL, NULL, NULL);
  g_autofree gchar *expected = keyfile_public_pem (pkey);
  g_autoptr (GBytes) public = flowsig_key_export_public (key);

  g_assert_cmpstr (flowsig_key_get_scheme (key), ==, scheme);
  g_assert_cmpuint (flowsig_key_get_bits (key), ==, 256);
  g_assert_cmpuint (flowsig_key_get_signature_size (key), ==, 64);
  g_assert_cmpstr (flowsig_key_get_fingerprint (other), !=, fingerprint);
  g_assert_cmpmem (g_bytes_get_data (public, NULL), g_bytes_get_size (public),
      expected, strlen (expected));
  assert_loads (pem, NULL, fingerprint);

  g_assert_null (flowsig_key_generate (scheme, 384, &error));
  assert_failure (error, SETTING, "256 bits");
}

static void
test_unknown_scheme (void)
{
  g_assert_null (flowsig_key_generate ("\033[2J\xff\u200b", 0, &error));
  assert_failure (error, SETTING,
      "'\\x1b[2J\\xff\\xe2\\x80\\x8b'; choose one of ecdsa-p256, ed25519");
}

static void
test_export_encrypted (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  GBytes *pem = flowsig_key_export_private (key, "pässword", NULL);

  refuse (g_bytes_ref (pem), NULL);
  assert_failure (error, PASSPHRASE, "encrypted");
  assert_loads (pem, "pässword", flowsig_key_get_fingerprint (key));
}

static void
test_export_with_empty_passphrase (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);

  g_assert_null (flowsig_key_export_private (key, "", &error));
  assert_failure (error, SETTING, "empty");
}

static void
test_containers (gconstpointer type)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate (type);
  g_autofree gchar *id = keyfile_fingerprint (pkey);

  for (guint der = 0; der < 2; der++) {
    const gchar *format = der ? "DER" : "PEM";

    assert_loads (encode (pkey, format, "PrivateKeyInfo", NULL), NULL, id);
    assert_loads (encode (pkey, format, "PrivateKeyInfo", NULL), "spare", id);
    assert_locked (
        encode (pkey, format, "EncryptedPrivateKeyInfo", "AES-128-CBC"), id);
  }
  assert_locked (make_pkcs12 (pkey, NULL, PASSPHRASE), id);
  assert_loads (make_pkcs12 (pkey, NULL, ""), NULL, id);
  assert_loads (make_pkcs12 (pkey, NULL, NULL), NULL, id);
}

static void
test_ec_encodings (void)
{
  static const gchar *const settings[][2] = {
    { OSSL_PKEY_PARAM_EC_ENCODING, "named_curve" },
    { OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT, "compressed" },
    { OSSL_PKEY_PARAM_EC_ENCODING, "explicit" },
    { OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT, "hybrid" },
  };
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autofree gchar *id = keyfile_fingerprint (pkey);

  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++) {
    g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

    g_assert_true (
        EVP_PKEY_set_utf8_string_param (pkey, settings[i][0], settings[i][1]));
    assert_loads (encode (pkey, "PEM", "PrivateKeyInfo", NULL), NULL, id);
    assert_loads (encode (pkey, "PEM", "type-specific", NULL), NULL, id);
    assert_loads (encode (pkey, "DER", "type-specific", NULL), NULL, id);
    assert_locked (encode (pkey, "PEM", "type-specific", "AES-256-CBC"), id);

    g_autofree gchar *text = keyfile_public_pem (pkey);
    g_autoptr (GBytes) public = keyfile_from_text (text);
    flowsig_keyring_parse (keyring, public, &error);
    g_assert_no_error (error);
    g_assert_cmpstr (
        flowsig_key_get_fingerprint (flowsig_keyring_get_key (keyring, 0)), ==,
        id);
  }
}

static void
assert_variants_load (GBytes *pem, const gchar *passphrase, const gchar *id)
{
  g_autofree gchar *text =
      g_strndup (g_bytes_get_data (pem, NULL), g_bytes_get_size (pem));
  g_autoptr (GPtrArray) variants = keyfile_variants (text);

  for (guint i = 0; i < variants->len; i++) {
    g_test_message ("variant %u", i);
    assert_loads (g_bytes_ref (variants->pdata[i]), passphrase, id);
  }
  g_bytes_unref (pem);
}

static void
test_text_variants (void)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autofree gchar *id = keyfile_fingerprint (pkey);

  assert_variants_load (encode (pkey, "PEM", "PrivateKeyInfo", NULL), NULL, id);
  /* The ciphertext is random, and may start with what looks like more IV. */
  for (guint i = 0; i < 10; i++)
    assert_variants_load (
        encode (pkey, "PEM", "type-specific", i % 2 ? "AES-128-CBC" : "DES3"),
        PASSPHRASE, id);
}

static void
test_company_in_the_file (void)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autoptr (X509) certificate = keyfile_certify (pkey, "cam", pkey, "cam");
  g_autofree gchar *id = keyfile_fingerprint (pkey);
  g_autofree gchar *private = keyfile_private_pem (pkey);
  g_autofree gchar *public = keyfile_certificate_pem (certificate);
  g_autofree gchar *all = g_strconcat ("-----BEGIN EC PARAMETERS-----\n"
                                       "BggqhkjOPQMBBw==\n"
                                       "-----END EC PARAMETERS-----\n",
      public, private, NULL);
  g_autofree gchar *twice = g_strconcat (private, private, NULL);

  assert_loads (keyfile_from_text (all), NULL, id);
  assert_locked (make_pkcs12 (pkey, certificate, PASSPHRASE), id);
  refuse (keyfile_from_text (twice), NULL);
  assert_failure (error, SETTING, "several private keys");
  refuse (keyfile_from_text (public), NULL);
  assert_failure (error, WRONG_HALF, "NAME.key");
}

static void
test_pkcs12_without_key (void)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autoptr (X509) certificate = keyfile_certify (pkey, "cam", pkey, "cam");

  refuse (make_pkcs12 (NULL, certificate, PASSPHRASE), PASSPHRASE);
  assert_failure (error, WRONG_HALF, "certificate");
}

/* Older tools encrypt PKCS#12 certificates with RC2, which OpenSSL 3 lacks. */
static void
test_retired_cipher (void)
{
  OSSL_LIB_CTX *old = OSSL_LIB_CTX_new ();
  OSSL_PROVIDER *base = OSSL_PROVIDER_load (old, "default");
  OSSL_PROVIDER *legacy = OSSL_PROVIDER_load (old, "legacy");
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autoptr (X509) certificate = keyfile_certify (pkey, "cam", pkey, "cam");

  if (legacy && !OSSL_PROVIDER_available (NULL, "legacy")) {
    refuse (take_pkcs12 (PKCS12_create_ex (PASSPHRASE, "cam", pkey, certificate,
                NULL, 0, NID_pbe_WithSHA1And40BitRC2_CBC, 0, 0, 0, old, NULL)),
        PASSPHRASE);
    assert_failure (error, BAD_KEY, "cipher");
  } else {
    g_test_skip ("needs OpenSSL's legacy provider, installed but not active");
  }
  if (legacy)
    OSSL_PROVIDER_unload (legacy);
  OSSL_PROVIDER_unload (base);
  OSSL_LIB_CTX_free (old);
  ERR_clear_error ();
}

static void
test_unsupported (void)
{
  static const gchar *const cases[][2] = { { "P-384", "secp384r1" },
    { "secp256k1", "secp256k1" }, { "ED448", "ED448" } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (EVP_PKEY) pkey = keyfile_generate (cases[i][0]);

    refuse (encode (pkey, "PEM", "PrivateKeyInfo", NULL), NULL);
    assert_failure (error, BAD_KEY, cases[i][1]);
  }
}

static void
test_damaged (void)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autofree gchar *id = keyfile_fingerprint (pkey);
  g_autofree gchar *pem = keyfile_private_pem (pkey);
  g_autoptr (GBytes) der = encode (pkey, "DER", "type-specific", NULL);
  gsize size;
  const guint8 *data = g_bytes_get_data (der, &size);

  for (gsize kept = 0; pem + kept < strstr (pem, "END"); kept++) {
    refuse (g_bytes_new (pem, kept), NULL);
    g_assert_nonnull (error);
    g_clear_error (&error);
  }

  /* Damage may be harmless, but never gives another key. */
  for (gsize at = 0; at < size; at++) {
    guint8 *copy = g_memdup2 (data, size);

    copy[at] ^= 0x10;
    g_autoptr (GBytes) damaged = g_bytes_new_take (copy, size);
    g_autoptr (FlowsigKey) key =
        flowsig_key_parse_private (damaged, NULL, &error);
    g_assert_true (key ? g_str_equal (flowsig_key_get_fingerprint (key), id)
                       : error != NULL);
    g_clear_error (&error);
  }
}

static void
test_locations (void)
{
  g_autoptr (EVP_PKEY) pkey = keyfile_generate ("P-256");
  g_autofree gchar *pem = keyfile_private_pem (pkey);
  const gchar *path =
      keyfile_write (keyfile_folder (), "my caméra #1.key", pem);
  g_autofree gchar *uri = g_filename_to_uri (path, NULL, NULL);
  g_autofree gchar *local = g_filename_to_uri (path, "localhost", NULL);
  const gchar *good[] = { path, uri, local };

  for (gsize i = 0; i < G_N_ELEMENTS (good); i++) {
    g_autoptr (FlowsigKey) key =
        flowsig_key_load_private (good[i], NULL, &error);

    g_assert_no_error (error);
  }

  g_assert_null (flowsig_key_load_private ("no\033such.key", NULL, &error));
  assert_failure (error, FILE, "no\\x1bsuch.key: ");
  g_assert_null (flowsig_key_load_private (keyfile_folder (), NULL, &error));
  assert_failure (error, FILE, "name a key file");
  g_assert_null (flowsig_key_load_private ("/dev/zero", NULL, &error));
  assert_failure (error, LIMIT, "4 MiB");
  g_assert_null (flowsig_key_load_private (pem, NULL, &error));
  g_assert_null (strstr (error->message, "MIG"));
  assert_failure (error, SETTING, "PEM text");

  /* file://keys/cam.key must not quietly mean /cam.key. */
  g_autofree gchar *relative = g_filename_to_uri (path, "keys", NULL);
  g_assert_null (flowsig_key_load_private (relative, NULL, &error));
  assert_failure (error, SETTING, "file:///");
}

static gint
fail_on_prompt (UI *ui)
{
  g_test_fail_printf ("OpenSSL was about to prompt");
  return 0;
}

static gint
answer_as_application (UI *ui, UI_STRING *prompt)
{
  return UI_set_result (ui, prompt, "application") == 0;
}

static gint
answer_as_library (UI *ui, UI_STRING *prompt)
{
  return UI_set_result (ui, prompt, "library") == 0;
}

static gpointer
expect_answer (gpointer expected)
{
  gchar answer[32];
  UI *ui = UI_new ();

  g_assert_cmpint (
      UI_add_input_string (ui, "PIN", 0, answer, 1, sizeof answer - 1), >, 0);
  g_assert_cmpint (UI_process (ui), ==, 0);
  g_assert_cmpstr (answer, ==, expected);
  UI_free (ui);
  return NULL;
}

static void
test_prompts_of_other_threads (void)
{
  const UI_METHOD *usual = UI_get_default_method ();
  UI_METHOD *own = UI_create_method ("application");

  UI_method_set_reader (own, answer_as_application);
  UI_set_default_method (own);
  flowsig_prompts_divert (answer_as_library);
  expect_answer ((gpointer) "library");
  g_thread_join (g_thread_new (NULL, expect_answer, (gpointer) "application"));
  flowsig_prompts_restore ();
  g_assert_true (UI_get_default_method () == own);
  UI_set_default_method (usual);
  UI_destroy_method (own);
}

int
main (int argc, char **argv)
{
  UI_METHOD *no_prompts = UI_create_method ("no prompts");

  UI_method_set_opener (no_prompts, fail_on_prompt);
  UI_set_default_method (no_prompts);

  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/private/generate/ecdsa", "ecdsa-p256", test_generate);
  g_test_add_data_func ("/private/generate/ed25519", "ed25519", test_generate);
  g_test_add_func ("/private/unknown-scheme", test_unknown_scheme);
  g_test_add_func ("/private/export-encrypted", test_export_encrypted);
  g_test_add_func ("/private/export-empty", test_export_with_empty_passphrase);
  g_test_add_data_func ("/private/containers/ecdsa", "P-256", test_containers);
  g_test_add_data_func (
      "/private/containers/ed25519", "ED25519", test_containers);
  g_test_add_func ("/private/ec-encodings", test_ec_encodings);
  g_test_add_func ("/private/text-variants", test_text_variants);
  g_test_add_func ("/private/company", test_company_in_the_file);
  g_test_add_func ("/private/pkcs12-without-key", test_pkcs12_without_key);
  g_test_add_func ("/private/retired-cipher", test_retired_cipher);
  g_test_add_func ("/private/unsupported", test_unsupported);
  g_test_add_func ("/private/damaged", test_damaged);
  g_test_add_func ("/private/locations", test_locations);
  g_test_add_func (
      "/private-keys/prompts-of-other-threads", test_prompts_of_other_threads);
  return g_test_run ();
}
