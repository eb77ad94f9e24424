/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whose certificate makes a sender, whether it is sent or pinned, and which
 * name its packets get. */
#include "keyfiles.h"
#include "pki.h"

#define HOUR 3600L
#define STEP (20 * G_TIME_SPAN_MILLISECOND)
#define SPEC(...) ((TestCertSpec){ __VA_ARGS__ })

static const TestFleet *fleet;

/* `problem` is NULL if the key's packets must pass. */
static void
check_key (FlowsigKey *key, FlowsigKeyring *keyring, const gchar *problem)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new (keyring, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);

  /* The whole chain goes in one packet. */
  flowsig_signer_set_packet_size (signer, G_MAXUINT16);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  flowsig_verifier_push (verifier, sent->pdata[0], TEST_NOW);

  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
  const gchar *found = flowsig_packet_get_certificate_problem (packet);
  if (!problem || !found || !strstr (found, problem))
    g_assert_cmpstr (found, ==, problem);
  g_assert_cmpint (flowsig_packet_get_verdict (packet), ==,
      problem ? FLOWSIG_VERDICT_UNKNOWN_KEY : FLOWSIG_VERDICT_AUTHENTIC);
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
}

static void
check_chain (
    const TestCert *const *chain, const gchar *ca_file, const gchar *problem)
{
  g_autoptr (FlowsigKey) key = test_certified_key_new (chain);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  g_assert_true (flowsig_keyring_load_issuers (keyring, ca_file, NULL));
  check_key (key, keyring, problem);
}

static void
test_name_constraints (void)
{
  static const gchar only_a[] = "permitted;DNS:.a.example";
  static const gchar not_b[] = "excluded;DNS:b.example";
  static const struct
  {
    const gchar *constraints;
    gboolean passes;
    const gchar *name, *other_name, *alt_names;
  } cases[] = {
    { only_a, TRUE, "gate.A.example" },
    { only_a, TRUE, "Front gate", NULL, "DNS:gate.a.example" },
    { only_a, FALSE, "gate" },
    { only_a, FALSE, "Front gate" },
    { only_a, FALSE, "gate", NULL, "IP:192.0.2.1" },
    { only_a, FALSE, "gate.a.example", "gate" },
    { only_a, FALSE, "*.b.example" },
    { only_a, FALSE, "-.b.example" },
    { only_a, FALSE, "caméra.b.example" },
    { "permitted;DNS:a.example", FALSE, "my a.example" },
    { "permitted;DNS:a.example,permitted;DNS:gate", TRUE, "gate" },
    { not_b, TRUE, "Front gate" },
    { not_b, TRUE, "my hub.example" },
    { not_b, FALSE, "front gate.B.EXAMPLE" },
    { not_b, FALSE, "*.b.example" },
    { not_b, FALSE, "gate.b.example." },
    { not_b, FALSE, "x", NULL, "DNS:a.example,DNS:gate.b.example." },
    { not_b, FALSE, "gate", "a gate.b.example" },
    { "excluded;DNS:gate", FALSE, "GATE" },
    { "permitted;IP:192.0.2.0/255.255.255.0", TRUE, "gate" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const TestCert *bound = TEST_CERT ("Bound CA", .issuer = fleet->root,
        .is_ca = TRUE, .name_constraints = cases[i].constraints);
    const TestCert *low = TEST_CERT ("Low CA", .issuer = bound, .is_ca = TRUE);
    const TestCert *sender = TEST_CERT (cases[i].name, .issuer = low,
        .other_name = cases[i].other_name, .alt_names = cases[i].alt_names);
    const gchar *problem = cases[i].passes ? NULL : "name constraints";

    g_test_message ("%s under %s", cases[i].name, cases[i].constraints);
    check_chain (
        TEST_CERTS (sender, low, bound), TEST_CERT_FILE (fleet->root), problem);
    /* OpenSSL stops at the lower anchor. */
    check_chain (TEST_CERTS (sender), TEST_CERT_FILE (low, bound), problem);
  }
}

static void
check_purpose (TestCertSpec spec, const gchar *problem)
{
  spec.name = "sender";
  for (guint self_signed = 0; self_signed < 2; self_signed++) {
    spec.issuer = self_signed ? NULL : fleet->site;

    const TestCert *sender = test_cert_new (spec);
    g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
    g_autoptr (GError) error = NULL;

    check_chain (TEST_CERTS (sender),
        TEST_CERT_FILE (self_signed ? sender : fleet->site), problem);
    flowsig_keyring_load (keyring, TEST_CERT_FILE (sender), &error);
    g_assert_cmpuint (flowsig_keyring_get_size (keyring), ==, !problem);
    g_assert_true (
        problem ? error && strstr (error->message, problem) : !error);
  }
}

static void
test_purposes (void)
{
  check_purpose (SPEC (.extended_usage = "serverAuth"), NULL);
  check_purpose (SPEC (.extended_usage = "codeSigning,clientAuth"), NULL);
  check_purpose (SPEC (.extended_usage = "anyExtendedKeyUsage"), NULL);
  check_purpose (SPEC (.extended_usage = "codeSigning"), "extended key usage");
  check_purpose (SPEC (.extended_usage = "OCSPSigning"), "extended key usage");
  check_purpose (SPEC (.extended_usage = "1.2.3.4"), "extended key usage");
  check_purpose (SPEC (.usage = "keyAgreement"), "key usage");

  /* As from 'openssl req -x509'. */
  check_purpose (SPEC (.is_ca = TRUE), NULL);
  check_purpose (SPEC (.is_ca = TRUE, .usage = "digitalSignature"), NULL);
  check_purpose (
      SPEC (.is_ca = TRUE, .usage = "digitalSignature,keyCertSign"), "CA");
  check_purpose (SPEC (.basic_constraints = "CA:TRUE,pathlen:0"), "CA");
  check_purpose (
      SPEC (.is_ca = TRUE, .name_constraints = "excluded;DNS:b.example"), "CA");
  check_chain (TEST_CERTS (fleet->site), TEST_CERT_FILE (fleet->site), "CA");

  for (guint suits = 0; suits < 2; suits++) {
    const TestCert *issuer = TEST_CERT ("issuer", .issuer = fleet->root,
        .is_ca = TRUE, .extended_usage = suits ? "clientAuth" : "codeSigning");

    check_chain (TEST_CERTS (TEST_CERT ("sender", .issuer = issuer), issuer),
        TEST_CERT_FILE (fleet->root), suits ? NULL : "issuer's extended");
  }
}

static void
test_folder_with_issuers (void)
{
  const struct
  {
    const gchar *name;
    const TestCert *issuer;
  } cases[] = {
    { "a.pem", fleet->site },
    { "z.pem", fleet->site },
    { "ca.crt", fleet->root },
    { "other.crt",
        TEST_CERT ("Old CA", .is_ca = TRUE, .usage = "keyCertSign") },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
    const gchar *folder = keyfile_folder ();

    keyfile_write (
        folder, "tls.crt", test_certs_to_pem (TEST_CERTS (fleet->gate)));
    keyfile_write (folder, cases[i].name,
        test_certs_to_pem (TEST_CERTS (cases[i].issuer)));
    g_assert_true (flowsig_keyring_load (keyring, folder, NULL));
    g_assert_cmpuint (flowsig_keyring_get_size (keyring), ==, 1);
    check_key (fleet->gate->key, keyring, NULL);
  }
}

static void
test_pinned_conditions (void)
{
  g_autoptr (GBytes) exported = flowsig_key_export_public (fleet->gate->key);
  const gchar *bare = test_file_of_bytes (exported);
  const gchar *pinned = TEST_CERT_FILE (fleet->gate);
  const gchar *revokes_gate = test_crl_pem (fleet->site, HOUR, fleet->gate);
  const struct
  {
    const gchar *files[2], *name, *crl, *problem;
  } cases[] = {
    { { pinned }, ".cams.example" },
    { { pinned }, "yard.cams.example", NULL, "expected name" },
    { { pinned }, NULL, test_crl_pem (fleet->site, HOUR, fleet->yard) },
    { { pinned }, NULL, test_crl_pem (fleet->root, HOUR, NULL) },
    { { pinned }, NULL, revokes_gate, "revoked" },
    { { TEST_CERT_FILE (fleet->gate, fleet->site) }, NULL,
        test_crl_pem (fleet->root, HOUR, fleet->site), "revoked" },
    { { bare, pinned }, NULL, revokes_gate, "revoked" },
    { { pinned, bare }, NULL, revokes_gate, "revoked" },
    { { bare }, "yard.cams.example", revokes_gate },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FlowsigKeyring) keyring = test_issuer_keyring_new (fleet->root,
        cases[i].crl ? test_file_of_text (cases[i].crl, NULL) : NULL);

    g_test_message ("case %" G_GSIZE_FORMAT, i);
    for (gsize j = 0; j < 2 && cases[i].files[j]; j++)
      g_assert_true (flowsig_keyring_load (keyring, cases[i].files[j], NULL));
    flowsig_keyring_set_expected_name (keyring, cases[i].name);
    check_key (fleet->gate->key, keyring, cases[i].problem);
  }
}

/* One key, with certificates for the names "a" and "b". */
typedef struct
{
  const TestCert *certs[2];
  FlowsigSigner *signers[2];
  FlowsigKeyring *keyring;
  FlowsigVerifier *verifier;
  gint64 now;
  /* The first letter of each authentic packet's name, or "-". */
  GString *names;
} Twins;

typedef enum
{
  INTACT,
  ALTERED,
  STALE,
} Fate;

static void
twins_set_up (Twins *t, gconstpointer chaining)
{
  t->keyring = test_issuer_keyring_new (fleet->root, NULL);
  t->verifier = flowsig_verifier_new (t->keyring, NULL);
  t->now = TEST_NOW;
  t->names = g_string_new (NULL);
  for (guint i = 0; i < 2; i++) {
    t->certs[i] = TEST_CERT (
        i ? "b" : "a", .issuer = fleet->site, .same_key_as = t->certs[0]);

    g_autoptr (FlowsigKey) key =
        test_certified_key_new (TEST_CERTS (t->certs[i], fleet->site));
    t->signers[i] = test_signer_new (key, NULL);
    flowsig_signer_set_packet_size (t->signers[i], 600);
    flowsig_signer_set_chaining (t->signers[i], GPOINTER_TO_INT (chaining));
  }
}

static void
twins_tear_down (Twins *t, gconstpointer unused)
{
  g_object_unref (t->signers[0]);
  g_object_unref (t->signers[1]);
  g_object_unref (t->verifier);
  g_object_unref (t->keyring);
  g_string_free (t->names, TRUE);
}

static void
deliver (Twins *t, FlowsigPacket *taken, Fate fate)
{
  g_autoptr (FlowsigPacket) sent = taken;
  gsize size;
  guint8 *data = g_bytes_unref_to_data (flowsig_packet_dup_data (sent), &size);

  data[size - 1] ^= fate == ALTERED;
  g_autoptr (GBytes) bytes = g_bytes_new_take (data, size);
  flowsig_verifier_push (t->verifier, bytes, t->now);
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (t->verifier));) {
    const FlowsigKey *signer = flowsig_packet_get_signer (packet);
    const gchar *name = signer ? flowsig_key_get_name (signer) : NULL;

    if (signer)
      g_string_append_c (t->names, name ? name[0] : '-');
    flowsig_packet_unref (packet);
  }
}

/* Returns the names of the packets that pass. A chain takes 17 blocks. */
static const gchar *
send_blocks (Twins *t, guint who, guint blocks, Fate fate)
{
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .ssrc = who, .payload_size = 20 }, 4);

  g_string_truncate (t->names, 0);
  for (; blocks > 0; blocks--, t->now += STEP) {
    gint64 time = t->now - (fate == STALE ? G_TIME_SPAN_HOUR : 0);

    for (guint i = 0; i < plain->len; i++)
      g_assert_true (
          flowsig_signer_push (t->signers[who], plain->pdata[i], time, NULL));
    g_assert_true (flowsig_signer_flush (t->signers[who], time, NULL));
    for (FlowsigPacket *sent; (sent = flowsig_signer_pop (t->signers[who]));)
      deliver (t, sent, fate);
  }
  return t->names->str;
}

#define assert_names(names, pattern)                           \
  G_STMT_START                                                 \
  {                                                            \
    const gchar *seen = names;                                 \
                                                               \
    if (!g_regex_match_simple ("^(" pattern ")$", seen, 0, 0)) \
      g_assert_cmpstr (seen, ==, pattern);                     \
  }                                                            \
  G_STMT_END

static void
test_failed_chain_amid (Twins *t, gconstpointer unused)
{
  assert_names (send_blocks (t, 0, 20, INTACT), "a+");
  for (Fate fate = STALE; fate != INTACT; fate--) {
    assert_names (send_blocks (t, 1, 20, fate), "");
    assert_names (send_blocks (t, 0, 20, INTACT), "a{80}");
  }
}

static void
test_failed_chain_first (Twins *t, gconstpointer unused)
{
  assert_names (send_blocks (t, 1, 20, ALTERED), "");
  assert_names (send_blocks (t, 0, 20, INTACT), "-*a{60,}");
}

static void
test_failed_chain_for_pinned (Twins *t, gconstpointer unused)
{
  g_assert_true (
      flowsig_keyring_load (t->keyring, TEST_CERT_FILE (t->certs[0]), NULL));
  flowsig_verifier_set_keyring (t->verifier, t->keyring);
  assert_names (send_blocks (t, 1, 20, STALE), "");
  assert_names (send_blocks (t, 0, 20, INTACT), "a{80}");
}

static void
test_each_run_has_its_name (Twins *t, gconstpointer unused)
{
  assert_names (send_blocks (t, 0, 20, INTACT), "a+");
  assert_names (send_blocks (t, 1, 20, INTACT), "a*b+");
  for (guint i = 0; i < 20; i++) {
    assert_names (send_blocks (t, 0, 1, INTACT), "aaaa");
    assert_names (send_blocks (t, 1, 1, INTACT), "bbbb");
  }
}

static void
test_renamed (Twins *t, gconstpointer unused)
{
  g_autoptr (FlowsigKey) renamed =
      test_certified_key_new (TEST_CERTS (t->certs[1], fleet->site));

  assert_names (send_blocks (t, 0, 20, INTACT), "a+");
  g_assert_true (flowsig_signer_set_key (t->signers[0], renamed, NULL));
  assert_names (send_blocks (t, 0, 120, INTACT), "a*b+");
}

static void
add_twins_test (const gchar *name, void (*test) (Twins *, gconstpointer))
{
  g_autofree gchar *tree = g_strconcat ("/senders/tree/", name, NULL);
  g_autofree gchar *linked = g_strconcat ("/senders/saida/", name, NULL);

  g_test_add (tree, Twins, GINT_TO_POINTER (FLOWSIG_CHAINING_TREE),
      twins_set_up, test, twins_tear_down);
  g_test_add (linked, Twins, GINT_TO_POINTER (FLOWSIG_CHAINING_SAIDA),
      twins_set_up, test, twins_tear_down);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  fleet = test_fleet ();
  g_test_add_func ("/senders/name-constraints", test_name_constraints);
  g_test_add_func ("/senders/purposes", test_purposes);
  g_test_add_func ("/senders/folder-with-issuers", test_folder_with_issuers);
  g_test_add_func ("/senders/pinned-conditions", test_pinned_conditions);
  add_twins_test ("failed-chain-amid", test_failed_chain_amid);
  add_twins_test ("failed-chain-first", test_failed_chain_first);
  add_twins_test ("failed-chain-for-pinned", test_failed_chain_for_pinned);
  add_twins_test ("each-run-has-its-name", test_each_run_has_its_name);
  add_twins_test ("renamed", test_renamed);
  return g_test_run ();
}
