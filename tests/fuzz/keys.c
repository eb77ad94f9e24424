/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Key files, certificates, CRLs, passphrase files and token URIs. */
#include "command.h"
#include "trust/authority.h"
#include "key/item.h"
#include "key/file.h"
#include "trust/keyring-private.h"
#include "keyfiles.h"
#include "pki.h"
#include "samples.h"
#include "scheme/gmp/native.h"
#include "token/token.h"
#include "bench/weak-keys.h"

#define MAX_NUMBERS 300
#define MAX_ROUNDS 5000

typedef enum
{
  AS_PUBLIC,
  AS_PRIVATE,
  AS_ISSUERS,
  AS_CRLS,
  AS_OWN_CHAIN,
  AS_NUMBERS,
  AS_URI,
  AS_PASSPHRASE,
  N_USES,
} Use;

static const gchar *const gmp_schemes[] = { "effs", "ffs", "rabin", "elgamal" };
static const gchar text_to_sign[] = "a message";
static FlowsigKeyring *issuers;
static GBytes *gate_chain;

/* The linker sends the library here, so that no path or module that an input
 * names is ever touched. Every file holds `file_contents`. */
static FlowsigSlice file_contents;
GBytes *__wrap_flowsig_read_key_file (const gchar *path, GError **error);
FlowsigModule *__wrap_flowsig_module_for_location (const gchar *location);

GBytes *
__wrap_flowsig_read_key_file (const gchar *path, GError **error)
{
  return fuzz_copy (file_contents);
}

FlowsigModule *
__wrap_flowsig_module_for_location (const gchar *location)
{
  return NULL;
}

__typeof__ (flowsig_item_unlocks_within) __wrap_flowsig_item_unlocks_within,
    __real_flowsig_item_unlocks_within;

/* A derivation that escapes the count then shows as a timeout. */
gboolean
__wrap_flowsig_item_unlocks_within (
    const FlowsigItem *item, const gchar *passphrase, guint64 rounds)
{
  return __real_flowsig_item_unlocks_within (item, passphrase, MAX_ROUNDS);
}

/* A key that loads must be usable, and the same key once it is saved. */
static void
check_public (FlowsigKey *key)
{
  g_autoptr (GBytes) pem = flowsig_key_export_public (key);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autofree guint8 *zeros = g_malloc0 (flowsig_key_get_signature_size (key));

  g_assert_true (flowsig_keyring_parse (keyring, pem, NULL));
  g_assert_true (flowsig_key_equal (key, flowsig_keyring_get_key (keyring, 0)));
  g_assert_false (flowsig_key_verify (key, fuzz_text (text_to_sign), zeros));
  if (flowsig_key_get_name (key))
    fuzz_assert_text (fuzz_text (flowsig_key_get_name (key)));
}

static void
load_public (void)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  GError *error = NULL;
  gboolean loaded = flowsig_keyring_load (keyring, "key.pub", &error);

  fuzz_assert_outcome (loaded, &error);
  g_assert_cmpint (flowsig_keyring_get_size (keyring) > 0, ==, loaded);
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++)
    check_public (flowsig_keyring_get_key (keyring, i));
}

static void
load_private (const gchar *passphrase)
{
  GError *error = NULL;
  g_autoptr (FlowsigKey) key =
      flowsig_key_load_private ("key.key", passphrase, &error);

  fuzz_assert_outcome (key != NULL, &error);
  if (!key)
    return;

  g_autoptr (GBytes) pem = flowsig_key_export_private (key, NULL, &error);
  g_assert_no_error (error);
  g_autoptr (FlowsigKey) again = flowsig_key_parse_private (pem, NULL, &error);
  g_assert_no_error (error);
  g_assert_true (flowsig_key_equal (key, again));
  check_public (key);

  g_autoptr (FlowsigKey) certified =
      flowsig_key_with_certificate (key, "key.key", &error);
  fuzz_assert_outcome (certified != NULL, &error);
}

static void
load_policy (Use use)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  GError *error = NULL;
  gboolean loaded = use == AS_CRLS
      ? flowsig_keyring_load_crls (keyring, "ca.crl", &error)
      : flowsig_keyring_load_issuers (keyring, "ca.crt", &error);

  fuzz_assert_outcome (loaded, &error);
  if (!loaded)
    return;

  FlowsigAuthority *authority = flowsig_authority_new (
      (use == AS_CRLS ? issuers : keyring)->issuers, keyring->crls, NULL);
  FlowsigApproval approval;
  g_auto (FlowsigProblem) problem = FLOWSIG_NO_PROBLEM;
  g_autoptr (FlowsigKey) key = flowsig_authority_check (
      authority, gate_chain, TEST_NOW, &approval, &problem);
  g_assert_true (
      key ? flowsig_key_equal (key, test_fleet ()->gate->key) : !!problem.text);
  flowsig_authority_free (authority);
}

static void
load_own_chain (void)
{
  GError *error = NULL;
  g_autoptr (FlowsigKey) key = flowsig_key_with_certificate (
      test_fleet ()->gate->key, "gate.crt", &error);

  fuzz_assert_outcome (key != NULL, &error);
}

/* A chunk for each number, since few mutations keep DER's lengths right. Weak
 * keys are let through, to reach the arithmetic at speed. */
static void
load_numbers (FlowsigSlice input)
{
  guint choice = fuzz_take (&input, 1);
  g_auto (FlowsigMaterial) material = {
    flowsig_scheme_by_name (
        gmp_schemes[choice / 2 % G_N_ELEMENTS (gmp_schemes)], NULL),
    .is_private = choice % 2 == 1, .allow_weak = TRUE
  };
  g_autoptr (GArray) numbers =
      g_array_new (FALSE, TRUE, sizeof (FlowsigNumber));
  GError *error = NULL;

  do {
    FlowsigSlice digits = fuzz_take_chunk (&input);
    FlowsigNumber number = { 0 };

    flowsig_number_read (
        &number, digits.data, MIN (digits.size, sizeof number));
    g_array_append_val (numbers, number);
  } while (input.size > 0 && numbers->len < MAX_NUMBERS - 1);

  g_autofree FlowsigNumber *exact =
      g_memdup2 (numbers->data, numbers->len * sizeof *exact);
  gboolean loaded =
      flowsig_native_adopt (&material, exact, numbers->len, &error);
  fuzz_assert_outcome (loaded, &error);
  if (!loaded)
    return;

  FlowsigSlice message = fuzz_text (text_to_sign);
  g_autofree guint8 *signature = g_malloc0 (material.signature_size);
  g_assert_false (material.scheme->verify (&material, message, signature));
  /* A private key is checked by signing, so this may fail, but only cleanly. */
  if (material.is_private &&
      material.scheme->sign (&material, message, signature, NULL))
    material.scheme->verify (&material, message, signature);
}

static void
split_uri (FlowsigSlice input, const gchar *passphrase)
{
  FlowsigSlice text = fuzz_take_chunk (&input);
  g_autofree gchar *location = g_strndup (text.data, text.size);
  g_autoptr (FlowsigPin) pin = NULL;
  GError *error = NULL;

  file_contents = input;
  g_autofree gchar *path = flowsig_location_to_path (location, &error);
  fuzz_assert_outcome (path != NULL, &error);
  /* g_uri_peek_scheme() would keep every scheme that it sees. */
  g_autofree gchar *scheme = g_uri_parse_scheme (location);
  if (!scheme || strlen (scheme) > 2 + strlen ("pkcs11"))
    return;

  g_autofree gchar *uri =
      flowsig_uri_split (location, passphrase, &pin, &error);
  if (uri && g_str_has_prefix (uri, "pkcs11:"))
    g_assert_null (strcasestr (uri, "pin-value"));
  g_assert_true (!pin || *pin);
  flowsig_prefix_error_with_path (&error, location);
  fuzz_assert_outcome (uri != NULL, &error);
}

static void
read_passphrase_file (void)
{
  GError *error = NULL;
  g_autoptr (Passphrase) passphrase =
      flowsig_load_passphrase ("secret.txt", &error);

  fuzz_assert_outcome (passphrase != NULL, &error);
  g_assert_true (!passphrase || (*passphrase && !strpbrk (passphrase, "\r\n")));
}

void
fuzz_one (FlowsigSlice input)
{
  Use use = fuzz_choose (&input, N_USES);
  const gchar *passphrase = fuzz_choose (&input, 2) ? PASSPHRASE : NULL;

  file_contents = input;
  if (use == AS_PUBLIC)
    load_public ();
  else if (use == AS_PRIVATE)
    load_private (passphrase);
  else if (use == AS_ISSUERS || use == AS_CRLS)
    load_policy (use);
  else if (use == AS_OWN_CHAIN)
    load_own_chain ();
  else if (use == AS_NUMBERS)
    load_numbers (input);
  else if (use == AS_URI)
    split_uri (input, passphrase);
  else
    read_passphrase_file ();
}

/* Takes the file. */
static void
add_file (Use use, GBytes *file)
{
  fuzz_add_seed (FUZZ_BYTES (use, TRUE), flowsig_slice_of (file));
  g_bytes_unref (file);
}

/* Takes the PEM text, and adds its DER too. */
static void
add_pem (Use use, GBytes *pem)
{
  g_autofree gchar *text =
      g_strndup (g_bytes_get_data (pem, NULL), g_bytes_get_size (pem));
  g_autoptr (GByteArray) der = g_byte_array_new ();
  FlowsigPemBlock block;

  for (const gchar *cursor = text; flowsig_pem_next (&cursor, &block);
       flowsig_pem_block_clear (&block))
    fuzz_put (der, flowsig_slice_of (block.der));
  add_file (use, fuzz_copy (fuzz_array (der)));
  add_file (use, pem);
}

static void
add_numbers (guint scheme, guint levels)
{
  g_autoptr (FlowsigKey) key =
      sample_weak_key_new (gmp_schemes[scheme], levels);
  g_autoptr (GByteArray) chunks = g_byte_array_new ();
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = weak_key_get_numbers (key, &numbers);

  for (gsize i = 0; flowsig_number_bits (&numbers[i]) > 0; i++) {
    guint8 digits[sizeof (FlowsigNumber)];
    gsize size = (flowsig_number_bits (&numbers[i]) + 7) / 8;

    flowsig_number_write (&numbers[i], digits, size);
    fuzz_put_chunk (chunks, fuzz_text (""), (FlowsigSlice){ digits, size });
    /* The public numbers come first, so some run of them is a public key. */
    for (guint is_private = 0; is_private < 2; is_private++) {
      g_auto (FlowsigMaterial) material = { key->material.scheme,
        .is_private = (gboolean) is_private, .allow_weak = TRUE };

      if (flowsig_native_adopt (&material, numbers, i + 1, NULL))
        fuzz_add_seed (FUZZ_BYTES (AS_NUMBERS, 0, 2 * scheme + is_private),
            fuzz_array (chunks));
    }
  }
  add_pem (AS_PUBLIC, flowsig_key_export_public (key));
  add_pem (AS_PRIVATE, flowsig_key_export_private (key, NULL, NULL));
}

static void
add_keys (void)
{
  static const gchar *const schemes[] = { "ecdsa-p256", "ed25519", "rsa",
    "rabin", "effs" };

  for (guint i = 0; i < G_N_ELEMENTS (schemes); i++) {
    g_autoptr (FlowsigKey) key =
        flowsig_key_generate (schemes[i], i < 2 ? 0 : 2048, NULL);

    add_pem (AS_PUBLIC, flowsig_key_export_public (key));
    add_pem (AS_PRIVATE, flowsig_key_export_private (key, NULL, NULL));
  }
  for (guint i = 0; i < G_N_ELEMENTS (gmp_schemes); i++)
    add_numbers (i, 0);
  add_numbers (0, 4);

  g_autoptr (FlowsigKey) dsa = sample_weak_key_new ("dsa", 0);
  add_pem (AS_PUBLIC, flowsig_key_export_public (dsa));
  add_pem (AS_PRIVATE, flowsig_key_export_private (dsa, NULL, NULL));
}

static void
add_containers (const TestCert *cert)
{
  g_autofree gchar *pem = keyfile_public_pem (cert->pkey);
  g_autoptr (GPtrArray) variants = keyfile_variants (pem);
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());
  PKCS12 *bundle = PKCS12_create (
      PASSPHRASE, NULL, cert->pkey, cert->x509, NULL, 0, 0, 2, 2, 0);

  for (guint i = 0; i < variants->len; i++)
    add_file (AS_PUBLIC, g_bytes_ref (variants->pdata[i]));
  add_pem (AS_PRIVATE, keyfile_from_text (test_cert_private_pem (cert)));
  add_file (AS_PRIVATE,
      keyfile_encode (
          cert->pkey, EVP_PKEY_KEYPAIR, "PEM", "type-specific", "AES-128-CBC"));
  add_pem (AS_PRIVATE,
      keyfile_encode (cert->pkey, EVP_PKEY_KEYPAIR, "PEM", "PrivateKeyInfo",
          "AES-256-CBC"));
  g_autoptr (PKCS8_PRIV_KEY_INFO) info = EVP_PKEY2PKCS8 (cert->pkey);
  g_assert_true (i2d_PKCS12_bio (bio, bundle));
  add_file (AS_PRIVATE, keyfile_read_bio (bio));
  PKCS12_free (bundle);

  g_autoptr (X509_SIG) with_scrypt = PKCS8_set0_pbe (PASSPHRASE, -1, info,
      PKCS5_pbe2_set_scrypt (EVP_aes_128_cbc (), NULL, 0, NULL, 16, 1, 1));
  g_assert_true (BIO_reset (bio) == 1 && i2d_PKCS8_bio (bio, with_scrypt));
  add_file (AS_PRIVATE, keyfile_read_bio (bio));
}

static void
add_bundles (const TestFleet *fleet)
{
  static const Use uses[] = { AS_PUBLIC, AS_PRIVATE, AS_ISSUERS, AS_CRLS,
    AS_OWN_CHAIN };
  const TestCert *device =
      TEST_CERT (NULL, .issuer = fleet->site, .same_key_as = fleet->gate,
          .alt_names = "IP:2001:db8::7,IP:::ffff:192.0.2.7",
          .serial = "ACCC8E012345");
  const TestCert *const *chain = TEST_CERTS (device, fleet->site, fleet->root);
  const gchar *crl = test_crl_pem (fleet->site, 60, fleet->yard);

  for (gsize i = 0; i < G_N_ELEMENTS (uses); i++) {
    add_pem (uses[i], test_pkcs7_new (chain, crl, TRUE));
    add_file (uses[i], test_pkcs12_new (chain, ""));
  }
  add_file (AS_PRIVATE, test_pkcs12_new (chain, PASSPHRASE));
}

void
fuzz_set_up (void)
{
  static const gchar *const uris[] = {
    "pkcs11:token=cam;object=a%20b?pin-value=12%334&x=y",
    "pkcs11:id=%01?pin-source=file:///pin", "pkcs11:?module-path=a",
    "handle:0x81000001", "object:a?pass", "file://localhost/a%20b"
  };
  const TestFleet *fleet = test_fleet ();
  const TestCert *named = TEST_CERT ("a", .issuer = fleet->site,
      .alt_names = "IP:192.0.2.1,DNS:a.example", .usage = "digitalSignature");
  const gchar *chain =
      test_certs_to_pem (TEST_CERTS (fleet->gate, fleet->site, fleet->root));
  const gchar *root = test_certs_to_pem (TEST_CERTS (fleet->root));

  gate_chain = test_certs_to_der (TEST_CERTS (fleet->gate, fleet->site));
  issuers = flowsig_keyring_new ();
  file_contents = fuzz_text (root);
  g_assert_true (flowsig_keyring_load_issuers (issuers, "ca.crt", NULL));

  add_keys ();
  add_containers (named);
  add_pem (
      AS_PUBLIC, keyfile_from_text (test_certs_to_pem (TEST_CERTS (named))));
  add_pem (AS_PUBLIC, keyfile_from_text (chain));
  add_pem (AS_OWN_CHAIN, keyfile_from_text (chain));
  add_pem (AS_ISSUERS, keyfile_from_text (root));
  add_bundles (fleet);
  add_pem (
      AS_CRLS, keyfile_from_text (test_crl_pem (fleet->site, 60, fleet->yard)));
  add_pem (
      AS_CRLS, keyfile_from_text (test_crl_pem (fleet->site, 60, fleet->gate)));
  add_file (AS_PASSPHRASE, keyfile_from_text ("\xef\xbb\xbfsecret\r\n"));
  add_file (AS_PASSPHRASE, test_bytes_from_hex ("fffe 6100 6200 0a00"));
  for (gsize i = 0; i < G_N_ELEMENTS (uris); i++) {
    g_autoptr (GByteArray) uri = g_byte_array_new ();

    fuzz_put_chunk (uri, FUZZ_BYTES (AS_URI, TRUE), fuzz_text (uris[i]));
    fuzz_add_seed (fuzz_array (uri),
        fuzz_text ("\xef\xbb\xbf"
                   "1234\n"));
  }
}
