/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Certificates as devices bring them: their names, and their bundles. */
#include "key/key-private.h"
#include "keyfiles.h"
#include "pki.h"

#include <flowsig/validity.h>
#include <openssl/pem.h>
/* After pem.h, or it leaves out its own PEM functions. */
#include <openssl/cms.h>

static const TestFleet *fleet;

/* The whole chain goes in one packet. */
static FlowsigPacket *
send_to (FlowsigVerifier *verifier, FlowsigKey *key, guint32 hint_of_other)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ .ssrc = 1 }, 1);

  flowsig_signer_set_packet_size (signer, G_MAXUINT16);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  if (hint_of_other) {
    gsize size;
    guint8 *bytes =
        g_bytes_unref_to_data (g_steal_pointer (&sent->pdata[0]), &size);
    guint8 *hint = memmem (bytes, size, key->fingerprint, 4);

    flowsig_write_be (hint, 4, hint_of_other);
    sent->pdata[0] = g_bytes_new_take (bytes, size);
  }
  flowsig_verifier_push (verifier, sent->pdata[0], TEST_NOW);
  return flowsig_verifier_pop (verifier);
}

static FlowsigPacket *
meet (FlowsigKey *key, FlowsigKeyring *keyring)
{
  g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new (keyring, NULL);

  return send_to (verifier, key, 0);
}

static gboolean
passes (FlowsigKey *key, FlowsigKeyring *keyring)
{
  g_autoptr (FlowsigPacket) packet = meet (key, keyring);

  return flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_AUTHENTIC;
}

static FlowsigKeyring *
trust (const gchar *ca_file)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();
  g_autoptr (GError) error = NULL;

  flowsig_keyring_load_issuers (keyring, ca_file, &error);
  g_assert_no_error (error);
  return keyring;
}

static void
check_name (FlowsigKey *key, const gchar *ca_file, const gchar *expected,
    const gchar *outcome)
{
  g_autoptr (FlowsigKeyring) keyring = trust (ca_file);
  g_autoptr (FlowsigKeyring) bound = trust (ca_file);
  gboolean is_refused = outcome && *outcome == '!';

  flowsig_keyring_set_expected_name (keyring, expected);
  g_autoptr (FlowsigPacket) packet = meet (key, keyring);
  const gchar *problem = flowsig_packet_get_certificate_problem (packet);
  if (is_refused) {
    g_assert_true (problem && strstr (problem, outcome + 1));
  } else {
    g_assert_cmpstr (problem, ==, NULL);
    g_assert_cmpstr (
        flowsig_key_get_name (flowsig_packet_get_signer (packet)), ==, outcome);
  }
  if (expected) {
    flowsig_keyring_bind_ssrc (bound, 1, expected);
    g_assert_cmpint (passes (key, bound), ==, !is_refused);
  }
}

/* The browser's verifier is held to the same table. */
static void
test_names (void)
{
  g_autofree gchar *text = NULL;

  g_assert_true (
      g_file_get_contents (VECTORS_DIR "/names.tsv", &text, NULL, NULL));
  g_auto (GStrv) lines = g_strsplit (g_strchomp (text), "\n", -1);
  for (GStrv line = lines; *line; line++) {
    g_auto (GStrv) cells = g_strsplit (*line, "\t", -1);
    const gchar *row[6];

    if (**line == '#')
      continue;
    g_test_message ("%s", *line);
    for (gsize i = 0; i < G_N_ELEMENTS (row); i++)
      row[i] = g_str_equal (cells[i], "-") ? NULL : cells[i];

    const TestCert *bound = TEST_CERT ("Bound CA", .issuer = fleet->root,
        .is_ca = TRUE, .name_constraints = row[3]);
    const TestCert *low = TEST_CERT ("Low CA", .issuer = bound, .is_ca = TRUE);
    const TestCert *sender = TEST_CERT (
        row[0], .issuer = low, .alt_names = row[1], .serial = row[2]);
    g_autoptr (FlowsigKey) key =
        test_certified_key_new (TEST_CERTS (sender, low, bound));

    check_name (key, TEST_CERT_FILE (fleet->root), row[4], row[5]);
    /* OpenSSL stops at the lower anchor. */
    check_name (key, TEST_CERT_FILE (low, bound), row[4], row[5]);
  }
}

static void
test_a_new_constraint_takes_an_alias_away (void)
{
  const TestCert *bound = TEST_CERT ("Bound CA", .is_ca = TRUE,
      .name_constraints = "permitted;DNS:.a.example");
  const TestCert *low = TEST_CERT ("Low CA", .issuer = bound, .is_ca = TRUE);
  g_autoptr (FlowsigKey) key = test_certified_key_new (
      TEST_CERTS (TEST_CERT (NULL, .issuer = low, .serial = "AC01")));
  g_autoptr (FlowsigKeyring) before = trust (TEST_CERT_FILE (low));
  g_autoptr (FlowsigKeyring) after = trust (TEST_CERT_FILE (low, bound));

  flowsig_keyring_bind_ssrc (before, 1, "AC01");
  flowsig_keyring_bind_ssrc (after, 1, "AC01");
  g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new (before, NULL);
  g_autoptr (FlowsigPacket) first = send_to (verifier, key, 0);
  flowsig_verifier_set_keyring (verifier, after);
  g_autoptr (FlowsigPacket) second = send_to (verifier, key, 0);
  g_assert_cmpint (
      flowsig_packet_get_verdict (first), ==, FLOWSIG_VERDICT_AUTHENTIC);
  g_assert_cmpint (
      flowsig_packet_get_verdict (second), ==, FLOWSIG_VERDICT_WRONG_SIGNER);
}

static void
count_dates (const gchar *subject, const gchar *issuer, gint64 from,
    gint64 until, gpointer count)
{
  ++*(guint *) count;
}

/* Or nobody would be warned before it expires. */
static void
test_a_renamed_key_keeps_its_dates (void)
{
  const TestCert *bound = TEST_CERT ("Bound CA", .is_ca = TRUE,
      .name_constraints = "permitted;DNS:.a.example");
  const TestCert *low = TEST_CERT ("Low CA", .issuer = bound, .is_ca = TRUE);
  g_autoptr (FlowsigKey) key = test_certified_key_new (
      TEST_CERTS (TEST_CERT (NULL, .issuer = low, .serial = "AC01")));
  g_autoptr (FlowsigKeyring) before = trust (TEST_CERT_FILE (low));
  g_autoptr (FlowsigKeyring) after = trust (TEST_CERT_FILE (low, bound));
  g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new (before, NULL);
  guint count = 0;

  flowsig_packet_unref (send_to (verifier, key, 0));
  flowsig_verifier_set_keyring (verifier, after);
  g_autoptr (FlowsigPacket) packet = send_to (verifier, key, 0);
  const FlowsigKey *signer = flowsig_packet_get_signer (packet);
  g_assert_null (flowsig_key_get_name (signer));
  flowsig_key_foreach_validity (signer, count_dates, &count);
  g_assert_cmpuint (count, ==, 1);
}

static void
test_a_chain_speaks_only_against_its_own_key (void)
{
  const TestCert *lapsed[] = {
    TEST_CERT ("old", .issuer = fleet->site, .until = -60), fleet->yard
  };
  const FlowsigCertificateFault faults[] = { FLOWSIG_CERTIFICATE_FAULT_EXPIRED,
    FLOWSIG_CERTIFICATE_FAULT_REVOKED };
  guint32 honest = flowsig_key_get_hint (fleet->gate->key);

  for (gsize i = 0; i < G_N_ELEMENTS (lapsed); i++) {
    g_autoptr (FlowsigKey) key =
        test_certified_key_new (TEST_CERTS (lapsed[i]));
    g_autoptr (FlowsigKeyring) keyring = test_issuer_keyring_new (fleet->site,
        test_file_of_text (test_crl_pem (fleet->site, 60, fleet->yard), NULL));
    g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new (keyring, NULL);
    g_autoptr (FlowsigPacket) forged = send_to (verifier, key, honest);
    g_autoptr (FlowsigPacket) own = send_to (verifier, key, 0);

    g_assert_cmphex (flowsig_packet_get_key_hint (forged), ==, honest);
    g_assert_cmpint (flowsig_packet_get_certificate_fault (forged), <=,
        FLOWSIG_CERTIFICATE_FAULT_OTHER);
    g_assert_null (flowsig_packet_get_refused_key (forged));
    g_assert_cmpint (flowsig_packet_get_certificate_fault (own), ==, faults[i]);
    g_assert_true (
        flowsig_key_equal (flowsig_packet_get_refused_key (own), key));
  }
}

/* Takes the bytes. */
static const gchar *
save (GBytes *taken)
{
  g_autoptr (GBytes) bytes = taken;

  return test_file_of_bytes (bytes);
}

static void
test_pkcs7 (void)
{
  const gchar *revokes = test_crl_pem (fleet->site, 60, fleet->gate);

  for (gint as_pem = 0; as_pem < 2; as_pem++) {
    const gchar *chain = save (test_pkcs7_new (
        TEST_CERTS (fleet->root, fleet->site, fleet->gate), revokes, as_pem));
    g_autoptr (FlowsigKey) key =
        flowsig_key_with_certificate (fleet->gate->key, chain, NULL);
    g_autoptr (FlowsigKeyring) keyring =
        trust (save (test_pkcs7_new (TEST_CERTS (fleet->root), NULL, as_pem)));
    g_autoptr (FlowsigKeyring) pinned = flowsig_keyring_new ();

    g_assert_true (passes (key, keyring));
    g_assert_true (flowsig_keyring_load_crls (keyring, chain, NULL));
    g_assert_false (passes (key, keyring));

    g_assert_true (flowsig_keyring_load (pinned, chain, NULL));
    g_assert_cmpuint (flowsig_keyring_get_size (pinned), ==, 1);
    g_assert_true (passes (fleet->gate->key, pinned));
    g_assert_false (flowsig_keyring_load_issuers (
        pinned, save (test_pkcs7_new (TEST_CERTS (NULL), NULL, as_pem)), NULL));
  }
}

/* Whoever signs a file of keys is not one of them. */
static void
test_a_signed_message_is_no_bundle (void)
{
  const guint kinds[] = { 0, CMS_USE_KEYID };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++) {
    g_autoptr (BIO) content = BIO_new_mem_buf ("keys", -1);
    g_autoptr (BIO) out = BIO_new (BIO_s_mem ());
    CMS_ContentInfo *message = CMS_sign (
        fleet->yard->x509, fleet->yard->pkey, NULL, content, kinds[i]);
    g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
    gchar *pem;

    g_assert_true (PEM_write_bio_CMS (out, message) && BIO_write (out, "", 1));
    BIO_get_mem_data (out, &pem);
    CMS_ContentInfo_free (message);
    const gchar *alone = test_file_of_text (pem, NULL);
    g_assert_false (flowsig_keyring_load (keyring, alone, NULL));
    g_assert_false (flowsig_keyring_load_issuers (keyring, alone, NULL));
    g_assert_true (flowsig_keyring_load (keyring,
        test_file_of_text (
            test_certs_to_pem (TEST_CERTS (fleet->gate)), pem, NULL),
        NULL));
    g_assert_true (passes (fleet->gate->key, keyring));
    g_assert_false (passes (fleet->yard->key, keyring));
  }
}

static void
test_a_list_after_a_bundle_without_a_length (void)
{
  g_autoptr (GBytes) first = test_pkcs7_new (
      TEST_CERTS (NULL), test_crl_pem (fleet->site, 60, NULL), FALSE);
  g_autoptr (GBytes) second = test_pkcs7_new (
      TEST_CERTS (NULL), test_crl_pem (fleet->site, 60, fleet->gate), FALSE);
  FlowsigSlice a = flowsig_slice_of (first), b = flowsig_slice_of (second);
  const guint8 *der = a.data;
  guint header_size = 2 + (der[1] & 0x7f);
  GByteArray *file = g_byte_array_new ();

  g_byte_array_append (file, (const guint8 *) "\x30\x80", 2);
  g_byte_array_append (file, der + header_size, (guint) a.size - header_size);
  g_byte_array_append (file, (const guint8 *) "\0", 2);
  g_byte_array_append (file, b.data, (guint) b.size);

  g_autoptr (FlowsigKeyring) keyring = test_issuer_keyring_new (
      fleet->site, save (g_byte_array_free_to_bytes (file)));
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (fleet->gate));
  g_assert_false (passes (key, keyring));
}

static void
test_pkcs12 (void)
{
  const TestCert *const *chain =
      TEST_CERTS (fleet->gate, fleet->site, fleet->root);
  const gchar *locked = save (test_pkcs12_new (chain, PASSPHRASE));
  const gchar *other = save (test_pkcs12_new (chain, PASSPHRASE));
  const gchar *open = save (test_pkcs12_new (chain, ""));
  g_autoptr (FlowsigKeyring) keyring =
      trust (save (test_pkcs12_new (TEST_CERTS (fleet->root), "")));
  g_autoptr (FlowsigKey) bare =
      flowsig_key_load_private (locked, PASSPHRASE, NULL);
  g_autoptr (FlowsigKey) key =
      flowsig_key_with_certificate (bare, locked, NULL);
  g_autoptr (FlowsigKey) again =
      flowsig_key_with_certificate (key, locked, NULL);
  g_autoptr (FlowsigKey) apart =
      flowsig_key_with_certificate (fleet->gate->key, open, NULL);
  g_autoptr (GError) error = NULL;

  g_assert_false (passes (bare, keyring));
  g_assert_true (passes (key, keyring) && passes (again, keyring) &&
      passes (apart, keyring));

  /* A renewed file never gets the certificates of the old one. */
  g_assert_null (flowsig_key_with_certificate (bare, other, &error));
  g_assert_nonnull (strstr (error->message, "openssl pkcs12 -nokeys"));
  g_clear_error (&error);
  g_assert_false (flowsig_keyring_load_issuers (keyring, locked, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING);
  g_clear_error (&error);
  g_assert_false (flowsig_keyring_load (keyring, open, &error));
  g_assert_nonnull (strstr (error->message, "PKCS#12"));
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  fleet = test_fleet ();
  g_test_add_func ("/devices/names", test_names);
  g_test_add_func (
      "/devices/new-constraint", test_a_new_constraint_takes_an_alias_away);
  g_test_add_func (
      "/devices/own-key", test_a_chain_speaks_only_against_its_own_key);
  g_test_add_func ("/devices/pkcs7", test_pkcs7);
  g_test_add_func (
      "/devices/signed-message", test_a_signed_message_is_no_bundle);
  g_test_add_func ("/devices/ber", test_a_list_after_a_bundle_without_a_length);
  g_test_add_func ("/devices/renamed", test_a_renamed_key_keeps_its_dates);
  g_test_add_func ("/devices/pkcs12", test_pkcs12);
  return g_test_run ();
}
