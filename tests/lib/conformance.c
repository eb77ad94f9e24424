/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every scheme must do. */
#include "craft.h"
#include "keyfiles.h"

typedef struct
{
  const gchar *scheme;
  guint rounds;
  /* A size at which every bit can be tried, or 0 if there is only one size. */
  guint weak_bits;
  /* At the smallest size that is not refused. */
  guint signature_size;
  /* The size of every key, if there is only one. */
  guint only_bits;

  FlowsigKey *key;
  FlowsigKey *weak_key;
  guint progress_calls;
} Subject;

static Subject subjects[] = {
  { "ecdsa-p256", 1, 0, 64, 256 },
  { "ed25519", 1, 0, 64, 256 },
  { "rsa", 1, 768, 256 },
  { "dsa", 1, 512, 64 },
  { "effs", 1, 512, 272 },
  { "effs", 2, 384, 784 },
  { "effs", 4, 384, 1808 },
  { "effs", 8, 384, 3856 },
  { "ffs", 1, 512, 272 },
  { "ffs", 4, 384, 1040 },
  { "rabin", 1, 512, 256 },
  { "elgamal", 1, 384, 512 },
  { "ml-dsa-44", 1, 0, 2420, 10496 },
};

static const gchar text[] = "a statement of some length";
static const FlowsigSlice message = { text, sizeof text };

static void
count_call (gpointer calls)
{
  (*(guint *) calls)++;
}

static FlowsigKey *
get_key (Subject *subject)
{
  if (!subject->key)
    subject->key = flowsig_key_generate_full (subject->scheme,
        subject->weak_bits ? FLOWSIG_MIN_BITS : 0, subject->rounds, count_call,
        &subject->progress_calls, NULL);
  g_assert_nonnull (subject->key);
  return subject->key;
}

static FlowsigKey *
weak_key_new (const Subject *subject)
{
  return forge_weak_key (subject->scheme, subject->weak_bits, subject->rounds);
}

static FlowsigKey *
get_weak_key (Subject *subject)
{
  if (!subject->weak_key)
    subject->weak_key = weak_key_new (subject);
  return subject->weak_key;
}

static void
test_generate (Subject *subject)
{
  FlowsigKey *key = get_key (subject);

  g_assert_cmpstr (flowsig_key_get_scheme (key), ==, subject->scheme);
  g_assert_cmpuint (flowsig_key_get_bits (key), ==,
      subject->weak_bits ? FLOWSIG_MIN_BITS : subject->only_bits);
  g_assert_cmpuint (
      flowsig_key_get_signature_size (key), ==, subject->signature_size);
  g_assert_cmpuint (flowsig_key_get_levels (key), ==,
      g_str_equal (subject->scheme, "effs") ? subject->rounds : 1);
  /* ElGamal's prime is given, so nothing is searched for. */
  if (subject->weak_bits && !g_str_equal (subject->scheme, "elgamal"))
    g_assert_cmpuint (subject->progress_calls, >, 1);
}

/* Enough for some numbers to start with a zero byte. */
static void
test_round_trip (Subject *subject)
{
  static const guint8 zeros[600];
  FlowsigKey *key = get_weak_key (subject);

  for (gsize size = 0; size < sizeof zeros; size++) {
    g_autofree guint8 *signature =
        forge_genuine (key, (FlowsigSlice){ zeros, size });

    g_assert_true (
        flowsig_key_verify (key, (FlowsigSlice){ zeros, size }, signature));
    g_assert_false (
        flowsig_key_verify (key, (FlowsigSlice){ zeros, size + 1 }, signature));
  }
}

static void
test_flow (Subject *subject)
{
  for (guint carriage = 0; carriage <= FLOWSIG_CARRIAGE_DETACHED; carriage++) {
    g_autoptr (FlowsigSigner) signer = test_signer_new (get_key (subject), "a");
    g_autoptr (FlowsigVerifier) verifier =
        test_verifier_new (subject->key, "a");
    g_autoptr (FlowsigVerifier) other = test_verifier_new (subject->key, "b");

    flowsig_signer_set_carriage (signer, carriage);
    g_autoptr (GPtrArray) block = craft_sign_samples (signer, 3);
    test_assert_verdict (craft_judge (other, block->pdata[0]), BAD_SIGNATURE);
    for (guint i = 0; i < block->len; i++) {
      test_assert_verdict (craft_judge (verifier, block->pdata[i]), AUTHENTIC);
      test_assert_verdict (craft_judge (verifier, block->pdata[i]), REPLAYED);
    }
    assert_checks (verifier, 1);
  }
}

static void
test_wrong_key (Subject *subject)
{
  g_autoptr (FlowsigKey) other = weak_key_new (subject);
  g_autofree guint8 *signature =
      forge_genuine (get_weak_key (subject), message);

  g_assert_false (flowsig_key_verify (other, message, signature));
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
}

/* `bytes` is the signature, or what `signed_text` points at. */
static void
invert_bits (FlowsigKey *key, FlowsigSlice signed_text, guint8 *signature,
    guint8 *bytes, gsize size, gsize step)
{
  for (gsize bit = 0; bit < 8 * size; bit += step) {
    bytes[bit / 8] ^= 0x80 >> bit % 8;
    g_assert_false (flowsig_key_verify (key, signed_text, signature));
    bytes[bit / 8] ^= 0x80 >> bit % 8;
  }
  g_assert_true (flowsig_key_verify (key, signed_text, signature));
}

static void
check_changed_bits (FlowsigKey *key, gsize step)
{
  g_autofree guint8 *signature = forge_genuine (key, message);
  g_autofree guint8 *copy = g_memdup2 (text, sizeof text);

  invert_bits (key, message, signature, signature,
      flowsig_key_get_signature_size (key), step);
  invert_bits (key, (FlowsigSlice){ copy, sizeof text }, signature, copy,
      sizeof text, step);
}

static void
test_changed_bits (Subject *subject)
{
  check_changed_bits (get_weak_key (subject), 1);
  check_changed_bits (get_key (subject), 101);
}

static void
check_forgeries (FlowsigKey *key)
{
  for (const Forgery *forgery = forge_list (key); forgery->name; forgery++) {
    g_autofree guint8 *signature = forge_genuine (key, message);

    g_test_message ("%s", forgery->name);
    forgery->forge (key, message, signature);
    g_assert_false (flowsig_key_verify (key, message, signature));
    g_assert_cmpuint (ERR_peek_error (), ==, 0);
  }
}

static void
test_non_canonical (Subject *subject)
{
  check_forgeries (get_weak_key (subject));
  check_forgeries (get_key (subject));
}

X509_SIG *__real_PKCS8_encrypt (int pbe, const EVP_CIPHER *cipher,
    const char *passphrase, int length, guchar *salt, int salt_size, int rounds,
    PKCS8_PRIV_KEY_INFO *info);
__typeof__ (__real_PKCS8_encrypt) __wrap_PKCS8_encrypt;

/* Stretching a passphrase is slow, and the same for every scheme. */
X509_SIG *
__wrap_PKCS8_encrypt (int pbe, const EVP_CIPHER *cipher, const char *passphrase,
    int length, guchar *salt, int salt_size, int rounds,
    PKCS8_PRIV_KEY_INFO *info)
{
  g_assert_cmpint (rounds, >=, 600000);
  return __real_PKCS8_encrypt (
      pbe, cipher, passphrase, length, salt, salt_size, 1, info);
}

static void
test_export (Subject *subject)
{
  static const gchar *const passphrases[] = { NULL, PASSPHRASE };
  FlowsigKey *key = get_key (subject);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GBytes) public_pem = flowsig_key_export_public (key);
  g_autoptr (GError) error = NULL;

  g_assert_true (flowsig_keyring_parse (keyring, public_pem, NULL));
  FlowsigKey *public_key = flowsig_keyring_get_key (keyring, 0);
  g_assert_true (flowsig_key_equal (public_key, key));
  g_assert_null (flowsig_signer_new (public_key, NULL, &error));
  assert_failure (error, WRONG_HALF, "");

  for (gsize i = 0; i < G_N_ELEMENTS (passphrases); i++) {
    g_autoptr (GBytes) pem =
        flowsig_key_export_private (key, passphrases[i], NULL);
    g_autoptr (FlowsigKey) loaded =
        flowsig_key_parse_private (pem, passphrases[i], &error);

    g_assert_no_error (error);
    g_assert_true (flowsig_key_equal (loaded, key));
    g_autofree guint8 *signature = forge_genuine (loaded, message);
    g_assert_true (flowsig_key_verify (public_key, message, signature));
    g_assert_false (flowsig_keyring_parse (keyring, pem, &error));
    assert_failure (error, WRONG_HALF, "");
    if (passphrases[i]) {
      g_assert_null (flowsig_key_parse_private (pem, NULL, &error));
      assert_failure (error, PASSPHRASE, "");
    }
  }
}

static void
test_sizes (Subject *subject)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) error = NULL;

  if (!subject->weak_bits) {
    g_autofree gchar *words =
        g_strdup_printf ("always have %u bits", subject->only_bits);

    g_assert_null (flowsig_key_generate (subject->scheme, 255, &error));
    assert_failure (error, SETTING, words);
    return;
  }
  g_assert_null (flowsig_key_generate (subject->scheme, 2047, &error));
  assert_failure (error, BAD_KEY, "too weak");
  g_assert_null (flowsig_key_generate (subject->scheme, 8193, &error));
  assert_failure (error, LIMIT, "too large");
  g_assert_null (flowsig_key_generate (subject->scheme, 2049, &error));
  g_assert_nonnull (strstr (error->message, "2049"));
  g_clear_error (&error);

  g_autoptr (GBytes) public_pem =
      flowsig_key_export_public (get_weak_key (subject));
  g_autoptr (GBytes) private_pem =
      flowsig_key_export_private (subject->weak_key, NULL, NULL);
  g_assert_false (flowsig_keyring_parse (keyring, public_pem, &error));
  assert_failure (error, BAD_KEY, "too weak");
  g_assert_null (flowsig_key_parse_private (private_pem, NULL, &error));
  assert_failure (error, BAD_KEY, "too weak");
}

static void
skip_unavailable (Subject *subject)
{
  g_test_skip ("needs OpenSSL 3.5");
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const gchar *name;
    void (*run) (Subject *subject);
  } tests[] = {
    { "generate", test_generate },
    { "round-trip", test_round_trip },
    { "flow", test_flow },
    { "wrong-key", test_wrong_key },
    { "changed-bits", test_changed_bits },
    { "non-canonical", test_non_canonical },
    { "export", test_export },
    { "sizes", test_sizes },
  };

  g_test_init (&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (subjects); i++) {
    gboolean skipped =
        g_str_equal (subjects[i].scheme, "ml-dsa-44") && !TEST_HAS_ML_DSA;

    for (gsize j = 0; j < G_N_ELEMENTS (tests); j++) {
      g_autofree gchar *path = g_strdup_printf ("/conformance/%s-%u/%s",
          subjects[i].scheme, subjects[i].rounds, tests[j].name);

      g_test_add_data_func (path, &subjects[i],
          (GTestDataFunc) (skipped ? skip_unavailable : tests[j].run));
    }
  }
  return g_test_run ();
}
