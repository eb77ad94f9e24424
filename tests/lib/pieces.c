/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chains in the stream: under loss, pollution, floods and rotation. */
#include "craft.h"
#include "core/build.h"
#include "trust/certified.h"
#include "heap.h"
#include "key/key-private.h"
#include "link.h"
#include "pki.h"
#include "trust/pieces.h"

#define VIDEO test_traffics[0]
#define AUDIO test_traffics[1]
#define PACKET_SIZE 1452

static const TestFleet *fleet;
static FlowsigKey *gate, *yard;
static FlowsigKeyring *keyring;

/* Sends the chain in packets that name the gate's key, but are not its own. */
static void
inject (TestLink *link, GBytes *chain)
{
  g_autoptr (GBytes) cut = flowsig_pieces_cut (flowsig_slice_of (chain));
  FlowsigHeader header = { .mode = FLOWSIG_MODE_TREE,
    .degree = 2,
    .count = 1,
    .key_hint = flowsig_key_get_hint (gate),
    .time_ms = link->now / G_TIME_SPAN_MILLISECOND };
  FlowsigBlockHeader encoded;

  flowsig_header_encode (&header, &encoded);
  gsize size = encoded.size + 1 + g_bytes_get_size (cut) + 64;
  guint8 *data = g_malloc (size);
  memset (flowsig_proof_start (data, &encoded,
              &(FlowsigProof){ .pieces = flowsig_slice_of (cut) }),
      1, 64);

  g_autoptr (GBytes) proof = g_bytes_new_take (data, size);
  flowsig_verifier_push_detached (link->verifier, chain, proof, link->now);
  g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (link->verifier);
  g_assert_null (flowsig_packet_get_signer (judged));
}

/* The genuine chain with one word changed, or noise if `chain` is NULL. */
static void
inject_bogus (TestLink *link, GBytes *chain)
{
  gsize size = chain ? g_bytes_get_size (chain) : 1024;
  guint8 *data = chain ? g_memdup2 (g_bytes_get_data (chain, NULL), size)
                       : g_malloc0 (size);
  gsize at = chain
      ? (gsize) g_rand_int_range (link->random, 20, (gint32) size - 4)
      : size - 4;

  flowsig_write_be (data + at, 4, g_rand_int (link->random));
  g_autoptr (GBytes) bogus = g_bytes_new_take (data, size);
  inject (link, bogus);
}

static void
test_late_joiner (void)
{
  for (guint i = 0; i < TEST_N_TRAFFICS; i++) {
    g_autoptr (TestLink) link = test_link_new (test_traffics[i], gate, NULL);

    for (guint join = 0; join < 8; join++) {
      link->loss = join % 2 ? 0.2 : 0;
      g_clear_object (&link->verifier);
      test_link_run (link, 50 * join + 10);
      link->verifier = flowsig_verifier_new (keyring, NULL);

      gint64 wait = test_link_run_until_passed (link);
      g_assert_cmpint (wait, >, 0);
      g_assert_cmpint (
          wait, <, (link->loss > 0 ? 3000 : 700) * G_TIME_SPAN_MILLISECOND);
      test_link_run (link, 200);
      g_assert_cmpuint (link->refused, ==, 0);
    }
  }
}

static void
test_pollution (void)
{
  g_autoptr (GBytes) chain =
      test_certs_to_der (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (TestLink) link = test_link_new (AUDIO, gate, NULL);

  test_link_run (link, 100);
  link->verifier = flowsig_verifier_new (keyring, NULL);
  link->loss = 0.1;
  /* A hundred chains a second, against the sender's three. */
  for (guint i = 0; i < 100 && link->passed == 0; i++) {
    inject_bogus (link, chain);
    inject_bogus (link, NULL);
    test_link_send_burst (link);
  }
  g_assert_cmpuint (link->passed, >, 0);
}

static void
flood (TestLink *link, guint bursts)
{
  link->passed = link->refused = 0;
  for (guint i = 0; i < bursts; i++) {
    for (guint j = 0; j < 100; j++)
      inject_bogus (link, NULL);
    test_link_send_burst (link);
  }
}

static void
test_flood (void)
{
  g_autoptr (TestLink) link = test_link_new (AUDIO, gate, keyring);

  link->loss = 1;
  flood (link, 1);
  gsize before = heap_in_use ();
  /* Twice the pool. */
  flood (link, 40);
  assert_heap_growth (before, 65536);

  link->loss = 0;
  g_assert_cmpint (test_link_run_until_passed (link), >, 0);
  g_assert_cmpint (link->now - TEST_NOW, <, 2 * G_TIME_SPAN_SECOND);
  flood (link, 40);
  g_assert_cmpuint (link->passed, ==, 40);
}

static void
test_variants_count_once (void)
{
  g_autoptr (TestLink) link = test_link_new (AUDIO, gate, keyring);

  for (guint i = 0; i < 20; i++) {
    g_autoptr (GBytes) padded = test_certs_to_der (
        TEST_CERTS (fleet->gate, fleet->site, TEST_CERT ("stranger")));

    inject (link, padded);
  }
  /* One for each forged packet, and not one for each variant too. */
  assert_checks (link->verifier, 20);
  test_link_run (link, 100);
  g_assert_cmpuint (link->refused, ==, 0);
}

static FlowsigCertified *
make_certified (const TestCert *issuer)
{
  g_autoptr (GPtrArray) issuers = g_ptr_array_new ();
  g_autoptr (GPtrArray) crls = g_ptr_array_new ();

  g_ptr_array_add (issuers, issuer->x509);
  static FlowsigThrottle unlimited;
  return flowsig_certified_new (
      flowsig_authority_new (issuers, crls, NULL), &unlimited);
}

/* Returns whether the gate's key is trusted afterwards. */
static gboolean
offer (FlowsigCertified *certified, GBytes *chain, gint64 now)
{
  g_autoptr (GBytes) cut = flowsig_pieces_cut (flowsig_slice_of (chain));
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  guint32 hint = flowsig_key_get_hint (gate);

  flowsig_certified_add_pieces (certified, flowsig_slice_of (cut), hint, now);
  flowsig_certified_find (certified, hint, now, found);
  return found->len > 0;
}

static void
test_check_rate (void)
{
  g_autoptr (GBytes) chain = test_certs_to_der (TEST_CERTS (fleet->gate));

  for (guint before = 199; before <= 200; before++) {
    FlowsigCertified *certified = make_certified (fleet->site);

    for (guint i = 0; i < before; i++) {
      g_autoptr (GBytes) noise = g_bytes_new (&i, sizeof i);

      g_assert_false (offer (certified, noise, TEST_NOW));
    }
    g_assert_cmpint (offer (certified, chain, TEST_NOW), ==, before < 200);
    g_assert_true (
        offer (certified, chain, TEST_NOW + 5 * G_TIME_SPAN_MILLISECOND));
    flowsig_certified_free (certified);
  }
}

static void
test_key_limit (void)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  FlowsigCertified *certified = make_certified (fleet->site);
  guint32 hint = flowsig_key_get_hint (gate);

  for (gint i = 0; i <= FLOWSIG_MAX_CERTIFIED_KEYS; i++) {
    g_autoptr (GBytes) chain = test_certs_to_der (TEST_CERTS (TEST_CERT (
        "again", .issuer = fleet->site, .same_key_as = fleet->gate)));

    g_assert_true (offer (certified, chain, TEST_NOW + i * G_TIME_SPAN_SECOND));
    g_ptr_array_set_size (found, 0);
    flowsig_certified_find (certified, hint, TEST_NOW, found);
    g_assert_cmpuint (found->len, ==, MIN (i + 1, FLOWSIG_MAX_CERTIFIED_KEYS));

    FlowsigTrustedKey *used = found->pdata[0];
    g_assert_cmpint (used->last_used, ==, i > 0);
    used->last_used = 1;
  }
  flowsig_certified_free (certified);
}

static void
test_unreadable_chains (void)
{
  const TestCert *site = fleet->site;
  g_autoptr (GBytes) eight = test_certs_to_der (
      TEST_CERTS (fleet->gate, site, site, site, site, site, site, site));
  g_autoptr (GPtrArray) bad = test_packets_new ();
  FlowsigCertified *certified = make_certified (fleet->root);

  g_ptr_array_add (bad,
      test_certs_to_der (TEST_CERTS (
          fleet->gate, site, site, site, site, site, site, site, site)));
  g_ptr_array_add (bad,
      test_certs_to_der (TEST_CERTS (
          fleet->gate, site, TEST_CERT ("large", .padding = 7500))));
  g_ptr_array_add (bad, test_certs_to_der (TEST_CERTS (site, fleet->gate)));
  g_ptr_array_add (bad, craft_splice (eight, -1, 1, ""));
  g_ptr_array_add (
      bad, craft_splice (eight, (gssize) g_bytes_get_size (eight), 0, "00"));
  for (guint i = 0; i < bad->len; i++)
    g_assert_false (offer (certified, bad->pdata[i], TEST_NOW));
  g_assert_true (offer (certified, eight, TEST_NOW));
  flowsig_certified_free (certified);
}

static void
test_odd_pieces (void)
{
  FlowsigPiecePool *pool = flowsig_piece_pool_new ();

  for (guint kind = 0; kind <= G_MAXUINT8; kind++) {
    const guint8 piece[FLOWSIG_PIECE_SIZE] = { (guint8) kind };
    guint64 id;

    g_assert_true (flowsig_piece_pool_add (pool, piece, &id));
    g_assert_false (flowsig_piece_pool_add (pool, piece, &id));
    g_autoptr (GBytes) chain = flowsig_piece_pool_join (pool, id, NULL);
    g_assert_cmpint (chain != NULL, ==, kind & 0x40 && (kind & 0x3f) <= 32);
  }
  g_free (pool);
}

static void
check_every_bit (FlowsigCarriage carriage, GBytes *last)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (gate, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);

  g_ptr_array_add (plain, g_bytes_ref (last));
  flowsig_signer_set_carriage (signer, carriage);
  flowsig_signer_set_packet_size (signer, 240);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  GBytes *packet = sent->pdata[1];
  g_autoptr (FlowsigVerifier) fresh = test_verifier_new (gate, NULL);
  g_autoptr (FlowsigVerifier) warm = test_verifier_new (gate, NULL);

  g_assert_cmpuint (g_bytes_get_size (packet), >, 200);
  assert_one (warm, sent->pdata[0], AUTHENTIC);
  for (gsize bit = 0; bit < 8 * g_bytes_get_size (packet); bit++) {
    g_autoptr (GBytes) changed =
        craft_invert (packet, (gssize) (bit / 8), (guint8) (1 << bit % 8));

    g_assert_cmpint (test_judge (fresh, changed, TEST_NOW, NULL), <,
        FLOWSIG_VERDICT_PROVISIONAL);
    g_assert_cmpint (test_judge (warm, changed, TEST_NOW, NULL), <,
        FLOWSIG_VERDICT_PROVISIONAL);
  }
  assert_one (fresh, packet, AUTHENTIC);
  assert_one (warm, packet, AUTHENTIC);
}

static void
test_every_bit (void)
{
  g_autoptr (GBytes) rtp = test_rtp_new ((TestRtp){ .payload_size = 4 });
  g_autoptr (GBytes) rtcp = test_bytes_from_hex ("80c90001 11223344");

  check_every_bit (FLOWSIG_CARRIAGE_EXTENSION, rtp);
  check_every_bit (FLOWSIG_CARRIAGE_TRAILER, rtp);
  check_every_bit (FLOWSIG_CARRIAGE_EXTENSION, rtcp);
}

static void
test_sizes (void)
{
  const TestTraffic full_blocks = { "full", 30, 64, 1200, TRUE };

  for (guint style = 0; style < 3; style++) {
    g_autoptr (TestLink) link = test_link_new (full_blocks, gate, keyring);

    flowsig_signer_set_extension (
        link->signer, FLOWSIG_DEFAULT_EXTENSION_ID, style == 1);
    if (style == 2)
      flowsig_signer_set_carriage (link->signer, FLOWSIG_CARRIAGE_TRAILER);
    test_link_run (link, 2000);
    g_assert_cmpuint (link->largest, <=, PACKET_SIZE);
    g_assert_cmpuint (link->passed, >, link->refused);
  }
}

static void
test_srt_size (void)
{
  const TestTraffic traffics[] = { { "video", 30, 16, 1140, TRUE },
    { "audio", 50, 1, 1000 }, { "MPEG-TS", 50, 4, 12 + 5 * 188 } };

  for (gsize i = 0; i < G_N_ELEMENTS (traffics); i++) {
    g_autoptr (TestLink) link = test_link_new (traffics[i], gate, keyring);

    test_link_run (link, 2000);
    g_assert_cmpuint (link->largest, <=, 1316);
    g_assert_cmpuint (link->passed, >, 4 * link->refused);
  }
}

static void
test_larger_packets_take_more (void)
{
  g_autoptr (TestLink) link =
      test_link_new ((TestTraffic){ "large", 10, 1, 1220 }, gate, keyring);

  test_link_run (link, 500);
  g_assert_cmpuint (link->largest, >, PACKET_SIZE - FLOWSIG_PIECE_SIZE);
  g_assert_cmpuint (link->largest, <=, PACKET_SIZE);
}

static void
test_no_room (void)
{
  /* With a proof, the first just fits and the second does not. */
  for (gsize size = 1328; size <= 1400; size += 72) {
    g_autoptr (TestLink) link =
        test_link_new ((TestTraffic){ "full", 200, 1, size }, gate, keyring);

    flowsig_signer_set_max_block_size (link->signer, 1);
    test_link_run (link, 1000);
    g_assert_cmpuint (link->passed, >, link->refused);
    g_assert_cmpuint (
        link->most_added, ==, flowsig_signer_get_max_overhead (link->signer));
  }
}

static void
test_rotation (void)
{
  for (guint i = 0; i < TEST_N_TRAFFICS; i++) {
    g_autoptr (TestLink) link = test_link_new (test_traffics[i], gate, keyring);

    test_link_run (link, 700);
    link->loss = 0.2;
    flowsig_signer_set_key (link->signer, yard, NULL);
    test_link_run (link, 1900);
    g_assert_cmpuint (link->refused, ==, 0);
    g_assert_true (flowsig_key_equal (link->last_signer, gate));
    test_link_run (link, 400);
    g_assert_cmpuint (link->refused, ==, 0);
    g_assert_true (flowsig_key_equal (link->last_signer, yard));
  }
}

static void
test_renewal (void)
{
  const TestCert *old = TEST_CERT ("gate.cams.example", .issuer = fleet->site,
      .same_key_as = fleet->gate, .until = 2);
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (old, fleet->site));
  g_autoptr (TestLink) link = test_link_new (VIDEO, key, keyring);

  test_link_run (link, 700);
  flowsig_signer_set_key (link->signer, gate, NULL);
  test_link_run (link, 3000);
  g_assert_cmpuint (link->refused, ==, 0);
}

static void
test_plain_rotation (void)
{
  g_autoptr (FlowsigKeyring) both = test_keyring_new (fleet->gate->key);
  g_autoptr (FlowsigKeyring) second = test_keyring_new (fleet->yard->key);
  g_autoptr (TestLink) link = test_link_new (VIDEO, fleet->gate->key, both);

  link->loss = 0.2;
  test_link_send_burst (link);
  g_assert_true (flowsig_keyring_add (both, fleet->yard->key, NULL));
  flowsig_verifier_set_keyring (link->verifier, both);
  test_link_send_burst (link);
  flowsig_signer_set_key (link->signer, fleet->yard->key, NULL);
  flowsig_verifier_set_keyring (link->verifier, second);
  test_link_send_burst (link);
  g_assert_cmpuint (link->refused, ==, 0);

  flowsig_signer_set_key (link->signer, fleet->gate->key, NULL);
  test_link_run (link, 100);
  g_assert_cmpuint (link->passed, ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  fleet = test_fleet ();
  gate = test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  yard = test_certified_key_new (TEST_CERTS (fleet->yard, fleet->site));
  keyring = test_issuer_keyring_new (fleet->root, NULL);
  g_test_add_func ("/pieces/late-joiner", test_late_joiner);
  g_test_add_func ("/pieces/pollution", test_pollution);
  g_test_add_func ("/pieces/flood", test_flood);
  g_test_add_func ("/pieces/variants-count-once", test_variants_count_once);
  g_test_add_func ("/pieces/check-rate", test_check_rate);
  g_test_add_func ("/pieces/unreadable-chains", test_unreadable_chains);
  g_test_add_func ("/pieces/odd-pieces", test_odd_pieces);
  g_test_add_func ("/pieces/every-bit", test_every_bit);
  g_test_add_func ("/pieces/sizes", test_sizes);
  g_test_add_func ("/pieces/srt-size", test_srt_size);
  g_test_add_func (
      "/pieces/larger-packets-take-more", test_larger_packets_take_more);
  g_test_add_func ("/pieces/no-room", test_no_room);
  g_test_add_func ("/pieces/rotation", test_rotation);
  g_test_add_func ("/pieces/renewal", test_renewal);
  g_test_add_func ("/pieces/plain-rotation", test_plain_rotation);
  if (g_test_slow ())
    g_test_add_func ("/pieces/key-limit", test_key_limit);
  return g_test_run ();
}
