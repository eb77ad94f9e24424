/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Certificates and revocation lists at the signed time. */
#include "pki.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#define HOUR 3600L
#define DAY (24 * HOUR)
#define BLOCK 4
#define REVOKED "certificate revoked"
/* OpenSSL words it differently from version to version. */
#define NOT_YET_VALID \
  X509_verify_cert_error_string (X509_V_ERR_CERT_NOT_YET_VALID)
#define N_CHAININGS (FLOWSIG_CHAINING_ONE_TIME_CHAIN + 1)
/* Up to EMSS. The others find their keys as it does. */
#define N_QUICK (FLOWSIG_CHAINING_EMSS + 1)

/* Long after the recordings, and after every list has expired. */
#define TODAY (TEST_NOW + 900 * G_TIME_SPAN_DAY)

typedef enum
{
  RECORDING,
  SIGNED_TIME,
  LIVE,
} Rules;

static const TestFleet *fleet;
static FlowsigChaining chaining;
static Rules rules;
static guint chain_checks;

/* The linker sends the library's calls to the __wrap_ one. */
__typeof__ (X509_verify_cert) __wrap_X509_verify_cert, __real_X509_verify_cert;

gint
__wrap_X509_verify_cert (X509_STORE_CTX *ctx)
{
  chain_checks++;
  return __real_X509_verify_cert (ctx);
}

/* A list from the day after the recordings, which dates its entry an hour after
 * TEST_NOW. */
#define LATER_CRL(...) \
  TEST_CRL (__VA_ARGS__, .from = DAY, .until = 2 * DAY, .revoked_at = HOUR)

static FlowsigKeyring *
trust_root (const gchar *crl, const gchar *other_crl)
{
  return test_issuer_keyring_new (
      fleet->root, test_file_of_text (crl, other_crl, NULL));
}

static FlowsigVerifier *
verifier_new (FlowsigKeyring *taken)
{
  g_autoptr (FlowsigKeyring) keyring = taken;

  if (rules == RECORDING)
    return flowsig_verifier_new_for_recording (keyring, NULL);
  flowsig_keyring_set_use_signed_time (keyring, rules == SIGNED_TIME);

  FlowsigVerifier *verifier = flowsig_verifier_new (keyring, NULL);
  flowsig_verifier_set_max_age (verifier, 0);
  return verifier;
}

/* One block and its carriers. The first packet has the whole chain. */
static GPtrArray *
sign_block (FlowsigKey *key, glong second, guint count)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, count);
  gint64 time = TEST_NOW + second * G_TIME_SPAN_SECOND;
  GPtrArray *packets = test_packets_new ();

  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_packet_size (signer, 16384);
  for (guint i = 0; i < count; i++)
    g_assert_true (flowsig_signer_push (signer, plain->pdata[i], time, NULL));
  g_assert_true (flowsig_signer_flush (signer, time, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_ptr_array_add (packets, flowsig_packet_dup_data (packet));
    flowsig_packet_unref (packet);
  }
  return packets;
}

static void
push_all (FlowsigVerifier *verifier, GPtrArray *taken)
{
  g_autoptr (GPtrArray) packets = taken;

  for (guint i = 0; i < packets->len; i++)
    flowsig_verifier_push (
        verifier, packets->pdata[i], rules == LIVE ? TEST_NOW : TODAY);
}

/* `problem` is NULL for packets that must pass. */
static void
expect_all (FlowsigVerifier *verifier, guint count, const gchar *problem)
{
  flowsig_verifier_flush (verifier);
  for (FlowsigPacket *taken; (taken = flowsig_verifier_pop (verifier));) {
    g_autoptr (FlowsigPacket) packet = taken;
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_CARRIER)
      continue;
    g_assert_cmpstr (
        flowsig_packet_get_certificate_problem (packet), ==, problem);
    g_assert_cmpint (verdict, ==,
        problem ? FLOWSIG_VERDICT_UNKNOWN_KEY : FLOWSIG_VERDICT_AUTHENTIC);
    g_assert_cmpint (flowsig_packet_is_revoked (packet), ==,
        g_strcmp0 (problem, REVOKED) == 0);
    count--;
  }
  g_assert_cmpuint (count, ==, 0);
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
}

/* The key goes with its whole chain, unless `issuer` is NULL. */
static void
check (FlowsigVerifier *verifier, const TestCert *sender,
    const TestCert *issuer, glong second, const gchar *problem)
{
  g_autoptr (FlowsigKey) key = issuer
      ? test_certified_key_new (TEST_CERTS (sender, issuer))
      : flowsig_key_ref (sender->key);

  push_all (verifier, sign_block (key, second, BLOCK));
  expect_all (verifier, BLOCK, problem);
}

/* Around the entry's date, later times first. */
static void
check_around (FlowsigKeyring *taken, const TestCert *issuer, glong date,
    const gchar *before)
{
  g_autoptr (FlowsigVerifier) verifier = verifier_new (taken);

  check (verifier, fleet->gate, issuer, date + 1, REVOKED);
  check (verifier, fleet->gate, issuer, date - 1, before);
  check (verifier, fleet->gate, issuer, date, REVOKED);
  check (verifier, fleet->gate, issuer, date - 1, before);
}

static FlowsigKeyring *
pin_gate (const gchar *crl)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  g_assert_true (flowsig_keyring_load (
      keyring, TEST_CERT_FILE (fleet->gate, fleet->site), NULL));
  g_assert_true (
      flowsig_keyring_load_crls (keyring, test_file_of_text (crl, NULL), NULL));
  return keyring;
}

static void
test_reasons (void)
{
  const gchar *clean = LATER_CRL (fleet->site);

  /* The first is no reason at all. */
  for (gint reason = -1; reason <= CRL_REASON_AA_COMPROMISE; reason++) {
    if (reason == CRL_REASON_REMOVE_FROM_CRL)
      continue;

    const gchar *own = LATER_CRL (
        fleet->site, fleet->gate, .has_reason = reason >= 0, .reason = reason);
    const gchar *above = LATER_CRL (
        fleet->root, fleet->site, .has_reason = reason >= 0, .reason = reason);
    const gchar *before = reason == CRL_REASON_AFFILIATION_CHANGED ||
            reason == CRL_REASON_SUPERSEDED ||
            reason == CRL_REASON_CESSATION_OF_OPERATION
        ? NULL
        : REVOKED;

    check_around (trust_root (own, NULL), fleet->site, HOUR, before);
    check_around (trust_root (clean, above), fleet->site, HOUR, before);
    check_around (pin_gate (own), NULL, HOUR, before);
    check_around (pin_gate (above), NULL, HOUR, before);
  }
}

#define RETIRED .has_reason = TRUE, .reason = CRL_REASON_SUPERSEDED
#define STOLEN .has_reason = TRUE, .reason = CRL_REASON_KEY_COMPROMISE

static void
test_entry_dates (void)
{
  const gchar *retired = LATER_CRL (fleet->site, fleet->gate, RETIRED);

  check_around (trust_root (LATER_CRL (fleet->site, fleet->gate, RETIRED,
                                .invalid_at = 60),
                    NULL),
      fleet->site, 60, NULL);
  check_around (trust_root (LATER_CRL (fleet->site, fleet->gate, RETIRED,
                                .invalid_at = 2 * HOUR),
                    NULL),
      fleet->site, HOUR, NULL);
  check_around (
      trust_root (
          LATER_CRL (fleet->site, fleet->gate, STOLEN, .invalid_at = 60), NULL),
      fleet->site, 60, REVOKED);
  /* The worst list counts. */
  check_around (
      trust_root (retired, test_crl_pem (fleet->site, HOUR, fleet->gate)),
      fleet->site, HOUR, REVOKED);
}

static void
test_lists (void)
{
  const TestCert *impostor = TEST_CERT ("Site CA", .is_ca = TRUE);
  const gchar *old = test_crl_pem (fleet->site, -HOUR, NULL);
  const struct
  {
    const gchar *first, *second, *problem;
  } cases[] = {
    { LATER_CRL (fleet->site, fleet->yard, STOLEN), NULL, NULL },
    { test_crl_pem (fleet->site, HOUR, NULL), NULL, NULL },
    { old, NULL, "CRL has expired" },
    { old, LATER_CRL (fleet->site), NULL },
    { test_crl_pem (fleet->site, -HOUR, fleet->gate), NULL, REVOKED },
    { LATER_CRL (fleet->root), NULL, "unable to get certificate CRL" },
    { LATER_CRL (fleet->root, fleet->site, STOLEN), NULL, REVOKED },
    { LATER_CRL (impostor), NULL, "CRL signature failure" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FlowsigVerifier) verifier =
        verifier_new (trust_root (cases[i].first, cases[i].second));

    check (verifier, fleet->gate, fleet->site, 0, cases[i].problem);
  }
}

/* Its CA's certificate was renewed in the middle of its own. */
static void
test_certificate_dates (void)
{
  const TestCert *old = TEST_CERT ("CA", .is_ca = TRUE, .until = 2 * HOUR);
  const TestCert *renewed =
      TEST_CERT ("CA", .is_ca = TRUE, .same_key_as = old, .from = HOUR);
  const TestCert *brief =
      TEST_CERT ("brief", .issuer = old, .from = 10, .until = 3 * HOUR);
  FlowsigKeyring *keyring = test_issuer_keyring_new (renewed, NULL);

  g_assert_true (
      flowsig_keyring_load_issuers (keyring, TEST_CERT_FILE (old), NULL));
  g_autoptr (FlowsigVerifier) verifier = verifier_new (keyring);
  check (verifier, brief, old, -2 * DAY, NOT_YET_VALID);
  check (verifier, brief, old, 3 * HOUR + 1, "certificate has expired");
  check (verifier, brief, old, 3 * HOUR - 1, NULL);
  check (verifier, brief, old, 9, NOT_YET_VALID);
  check (verifier, brief, old, 10, NULL);
}

static void
test_second_certificate (void)
{
  const TestCert *gate = fleet->gate, *site = fleet->site;
  const TestCert *again =
      TEST_CERT ("again", .issuer = site, .same_key_as = gate);
  const TestCert *moved =
      TEST_CERT ("moved", .issuer = fleet->root, .same_key_as = gate);
  const gchar *stolen = LATER_CRL (site, gate, STOLEN);

  g_autoptr (FlowsigVerifier) seen = verifier_new (trust_root (stolen, NULL));
  check (seen, gate, site, 0, REVOKED);
  check (seen, again, site, 0, REVOKED);

  FlowsigKeyring *keyring = trust_root (stolen, NULL);
  g_assert_true (flowsig_keyring_load (keyring, TEST_CERT_FILE (gate), NULL));
  g_autoptr (FlowsigVerifier) pinned = verifier_new (keyring);
  check (pinned, again, site, 0, REVOKED);

  keyring = trust_root (stolen, NULL);
  g_assert_true (flowsig_keyring_add (keyring, gate->key, NULL));
  g_autoptr (FlowsigVerifier) bare = verifier_new (keyring);
  check (bare, gate, site, 0, REVOKED);

  g_autoptr (FlowsigVerifier) retired =
      verifier_new (trust_root (LATER_CRL (site, gate, RETIRED), NULL));
  check (retired, gate, site, 2 * HOUR, REVOKED);
  check (retired, again, site, 2 * HOUR, NULL);

  g_autoptr (FlowsigVerifier) stolen_issuer =
      verifier_new (trust_root (stolen, LATER_CRL (fleet->root, site, STOLEN)));
  check (stolen_issuer, gate, site, 0, REVOKED);
  check (stolen_issuer, moved, fleet->root, 0, NULL);
}

/* It has a revoked serial number, but its issuer never signed it. */
static void
test_false_accusation (void)
{
  const TestCert *forged =
      TEST_CERT ("forged", .issuer = fleet->site, .same_key_as = fleet->gate);

  g_assert_cmpint (X509_sign (forged->x509, forged->pkey, EVP_sha256 ()), >, 0);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (
      trust_root (test_crl_pem (fleet->site, HOUR, forged), NULL));
  check (verifier, forged, fleet->site, 0, "certificate signature failure");
  check (verifier, fleet->gate, fleet->site, 0, NULL);
}

/* Its issuer has the name of the one that revoked that serial number. */
static void
test_namesake_accusation (void)
{
  const TestCert *namesake =
      TEST_CERT ("Site CA", .issuer = fleet->root, .is_ca = TRUE);
  const TestCert *forged =
      TEST_CERT ("forged", .issuer = namesake, .same_key_as = fleet->gate);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (trust_root (
      LATER_CRL (fleet->site, forged, STOLEN, .has_key_id = TRUE), NULL));

  check (verifier, forged, namesake, 0, REVOKED);
  check (verifier, fleet->gate, fleet->site, 0, NULL);
}

static void
test_cost (void)
{
  const TestCert *brief =
      TEST_CERT ("brief", .issuer = fleet->site, .until = 2 * HOUR);
  g_autoptr (FlowsigVerifier) verifier =
      verifier_new (trust_root (LATER_CRL (fleet->site, brief, RETIRED), NULL));
  guint first_round = 0;

  chain_checks = 0;
  for (glong i = 0; i < 20; i++) {
    check (verifier, brief, fleet->site, 3 * HOUR - i, REVOKED);
    check (verifier, brief, fleet->site, -i, NULL);
    check (verifier, brief, fleet->site, -2 * DAY - i, NOT_YET_VALID);
    first_round = i == 0 ? chain_checks : first_round;
  }
  g_assert_cmpuint (first_round, >, 0);
  g_assert_cmpuint (chain_checks, ==, first_round);
}

/* Later packets have no chain, and another has come under the same hint. */
static void
test_remembered (void)
{
  const TestCert *stranger = TEST_CERT ("stranger", .same_key_as = fleet->gate);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (
      trust_root (test_crl_pem (fleet->site, HOUR, fleet->gate), NULL));

  check (verifier, fleet->gate, fleet->site, 0, REVOKED);
  check (verifier, stranger, stranger, 0, REVOKED);
  check (verifier, fleet->gate, NULL, -60, REVOKED);
  check (verifier, fleet->gate, NULL, 8500L * 366 * DAY, REVOKED);
  check (verifier, fleet->yard, fleet->site, 0, NULL);
}

static void
test_many_senders (void)
{
  g_autoptr (FlowsigVerifier) verifier = verifier_new (
      trust_root (LATER_CRL (fleet->site, fleet->gate, STOLEN), NULL));

  for (glong i = 0; i < 250; i++)
    check (verifier, TEST_CERT ("camera", .issuer = fleet->site), fleet->site,
        -i, NULL);
  check (verifier, fleet->gate, fleet->site, -250, REVOKED);
}

/* One block comes before the chain, and another lacks its record. */
static void
test_held_in_vain (void)
{
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (FlowsigVerifier) verifier = verifier_new (
      trust_root (LATER_CRL (fleet->site, fleet->gate, STOLEN), NULL));

  chaining = FLOWSIG_CHAINING_EMSS;
  GPtrArray *cut = sign_block (fleet->gate->key, 0, BLOCK);
  g_ptr_array_set_size (cut, BLOCK);
  push_all (verifier, cut);
  push_all (verifier, sign_block (fleet->gate->key, 0, BLOCK));
  push_all (verifier, sign_block (key, 0, BLOCK));
  expect_all (verifier, 3 * BLOCK, REVOKED);
}

static void
test_frames (void)
{
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (FlowsigVerifier) verifier = verifier_new (
      trust_root (LATER_CRL (fleet->site, fleet->gate, RETIRED), NULL));
  g_autoptr (GBytes) start = test_frame_new (FLOWSIG_CODEC_H264, 0);
  static const glong seconds[] = { HOUR, HOUR - 1, HOUR + 1 };

  for (gsize i = 0; i < G_N_ELEMENTS (seconds); i++) {
    g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
    g_autoptr (FlowsigTrack) sent = flowsig_track_new (FLOWSIG_CODEC_H264);
    g_autoptr (FlowsigTrack) read = flowsig_track_new (FLOWSIG_CODEC_H264);
    gint64 time = TEST_NOW + seconds[i] * G_TIME_SPAN_SECOND;

    g_assert_true (flowsig_signer_push_frame (
        signer, sent, start, TRUE, time, time, NULL));
    g_assert_true (flowsig_signer_flush (signer, time, NULL));
    g_autoptr (FlowsigPacket) frame = flowsig_signer_pop (signer);
    g_autoptr (GBytes) data = flowsig_packet_dup_data (frame);
    flowsig_verifier_push_frame (verifier, read, data, TRUE, TODAY);
    expect_all (verifier, 1, seconds[i] < HOUR ? NULL : REVOKED);
  }
}

/* Neither a later list nor a later date of retirement helps live media. */
static void
test_live (void)
{
  const gchar *retired = TEST_CRL (
      fleet->site, fleet->gate, RETIRED, .until = DAY, .revoked_at = HOUR);
  g_autoptr (FlowsigVerifier) verifier =
      verifier_new (trust_root (LATER_CRL (fleet->site), NULL));

  check (verifier, fleet->gate, fleet->site, 0,
      X509_verify_cert_error_string (X509_V_ERR_CRL_NOT_YET_VALID));
  check_around (trust_root (retired, NULL), fleet->site, HOUR, REVOKED);
  check_around (pin_gate (retired), NULL, HOUR, REVOKED);
}

static void
test_replay (void)
{
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (FlowsigVerifier) verifier =
      verifier_new (trust_root (LATER_CRL (fleet->site), NULL));
  g_autoptr (GPtrArray) packets = sign_block (key, 0, 1);

  test_assert_verdict (
      test_judge (verifier, packets->pdata[0], TODAY, NULL), AUTHENTIC);
  test_assert_verdict (
      test_judge (verifier, packets->pdata[0], TODAY, NULL), REPLAYED);
}

typedef struct
{
  void (*test) (void);
  Rules rules;
  FlowsigChaining chaining;
} Case;

static void
run_case (gconstpointer data)
{
  const Case *own = data;

  rules = own->rules;
  chaining = own->chaining;
  own->test ();
}

/* For each of the rules from `first` to `last`, and the first chainings. */
static void
add (const gchar *name, void (*test) (void), Rules first, Rules last,
    guint n_chainings)
{
  static const gchar *const names[] = { "recording", "signed-time", "live" };

  for (Rules i = first; i <= last; i++) {
    for (guint mode = 0; mode < n_chainings; mode++) {
      g_autofree gchar *path =
          g_strdup_printf ("/revocation/%s/%s/%u", name, names[i], mode);

      g_test_add_data_func_full (path,
          g_memdup2 (&(Case){ test, i, mode }, sizeof (Case)), run_case,
          g_free);
    }
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  fleet = test_fleet ();

  add ("reasons", test_reasons, RECORDING, SIGNED_TIME, N_QUICK);
  add ("entry-dates", test_entry_dates, RECORDING, SIGNED_TIME, 1);
  add ("lists", test_lists, RECORDING, SIGNED_TIME, N_QUICK);
  add ("dates", test_certificate_dates, RECORDING, SIGNED_TIME, N_QUICK);
  add ("second", test_second_certificate, RECORDING, SIGNED_TIME, N_QUICK);
  add ("accusation", test_false_accusation, RECORDING, LIVE, 1);
  add ("namesake", test_namesake_accusation, RECORDING, SIGNED_TIME, 1);
  add ("cost", test_cost, RECORDING, SIGNED_TIME, N_QUICK);
  add ("remembered", test_remembered, RECORDING, LIVE, N_CHAININGS);
  add ("many-senders", test_many_senders, RECORDING, RECORDING, 1);
  add ("held-in-vain", test_held_in_vain, RECORDING, RECORDING, 1);
  add ("frames", test_frames, RECORDING, SIGNED_TIME, 1);
  add ("live", test_live, LIVE, LIVE, N_CHAININGS);
  add ("replay", test_replay, SIGNED_TIME, SIGNED_TIME, 1);
  return g_test_run ();
}
