/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Freshness, replay and trust, with really signed packets. */
#include "craft.h"
#include "key/key-private.h"

#define MS G_TIME_SPAN_MILLISECOND

static GPtrArray *
next_block (Flow *f, gint64 offset_ms)
{
  return test_sign (f->signer, f->plain, TEST_NOW + offset_ms * MS);
}

static void
test_max_age (Flow *f)
{
  const gint64 limit = FLOWSIG_DEFAULT_MAX_AGE * MS;

  for (gint64 sign = -1; sign <= 1; sign += 2) {
    g_autoptr (GPtrArray) block = next_block (f, 0);

    assert_all (f->verifier, block, TEST_NOW + sign * (limit + MS), STALE);
    assert_all (f->verifier, block, TEST_NOW + sign * limit, AUTHENTIC);
  }

  g_autoptr (GPtrArray) recording = next_block (f, 0);
  assert_all (f->verifier, recording, G_MAXINT64, STALE);
  assert_all (f->verifier, recording, G_MININT64, STALE);
  assert_checks (f->verifier, 2);
  flowsig_verifier_set_max_age (f->verifier, 0);
  assert_all (f->verifier, recording, G_MAXINT64, AUTHENTIC);
}

static void
test_known_block_goes_stale (Flow *f)
{
  g_autoptr (GPtrArray) block = next_block (f, 0);

  assert_one (f->verifier, block->pdata[0], AUTHENTIC);
  assert_all (f->verifier, block, TEST_NOW + G_TIME_SPAN_HOUR, STALE);
}

static void
test_window_edge (Flow *f)
{
  g_autoptr (GPtrArray) outside = next_block (f, -1);
  g_autoptr (GPtrArray) inside = next_block (f, 0);
  g_autoptr (GPtrArray) newest = next_block (f, FLOWSIG_DEFAULT_REPLAY_WINDOW);

  assert_one (f->verifier, outside->pdata[0], AUTHENTIC);
  assert_all (f->verifier, newest, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, outside, TEST_NOW, REPLAYED);
  assert_all (f->verifier, inside, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, inside, TEST_NOW, REPLAYED);

  flowsig_verifier_set_replay_window (f->verifier, G_MAXUINT);
  assert_one (f->verifier, outside->pdata[0], REPLAYED);
}

static void
test_window_of_zero (Flow *f)
{
  g_autoptr (GPtrArray) first = next_block (f, 0);
  g_autoptr (GPtrArray) second = next_block (f, 1);

  flowsig_verifier_set_replay_window (f->verifier, 0);
  assert_all (f->verifier, second, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, first, TEST_NOW, REPLAYED);
}

/* 128,000 packets a second. */
static void
test_late_at_high_rate (Flow *f)
{
  g_autoptr (GPtrArray) early = next_block (f, 0);
  g_autoptr (GPtrArray) burst = test_rtp_stream_new ((TestRtp){ 0 }, 128);

  assert_one (f->verifier, early->pdata[0], AUTHENTIC);
  for (gint64 ms = 1; ms <= 500; ms++) {
    g_autoptr (GPtrArray) sent =
        test_sign (f->signer, burst, TEST_NOW + ms * MS);

    assert_all (f->verifier, sent, TEST_NOW, AUTHENTIC);
  }
  assert_one (f->verifier, early->pdata[1], AUTHENTIC);
  assert_one (f->verifier, early->pdata[1], REPLAYED);
  assert_checks (f->verifier, 1001);
}

static void
test_restart (Flow *f)
{
  g_autoptr (GPtrArray) before = next_block (f, 0);
  g_autoptr (GPtrArray) after = craft_sign (f->key, f->plain, 64, TEST_NOW);

  assert_all (f->verifier, before, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, after, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, before, TEST_NOW, REPLAYED);
  assert_all (f->verifier, after, TEST_NOW, REPLAYED);
}

static void
test_identical_packets (Flow *f)
{
  g_autoptr (GPtrArray) same = g_ptr_array_new ();

  for (guint i = 0; i < 3; i++)
    g_ptr_array_add (same, f->plain->pdata[0]);
  for (guint block_size = 1; block_size <= 3; block_size++) {
    g_autoptr (GPtrArray) sent =
        craft_sign (f->key, same, block_size, TEST_NOW);

    assert_all (f->verifier, sent, TEST_NOW, AUTHENTIC);
    assert_all (f->verifier, sent, TEST_NOW, REPLAYED);
  }
}

static void
test_signer_clock_steps (Flow *f)
{
  static const gint64 times[] = { 0, 10000, -20000, -19000, 20000, 0, 0 };
  g_autoptr (GPtrArray) all = test_packets_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (times); i++) {
    GPtrArray *block = next_block (f, times[i]);

    assert_all (f->verifier, block, TEST_NOW, AUTHENTIC);
    g_ptr_array_extend_and_steal (all, block);
    assert_all (f->verifier, all, TEST_NOW, REPLAYED);
  }
}

static void
test_receiver_clock_steps (Flow *f)
{
  g_autoptr (GPtrArray) first = next_block (f, 0);
  g_autoptr (GPtrArray) later = next_block (f, G_TIME_SPAN_DAY / MS);

  assert_all (f->verifier, first, TEST_NOW, AUTHENTIC);
  assert_all (f->verifier, later, TEST_NOW + G_TIME_SPAN_DAY, AUTHENTIC);
  assert_all (f->verifier, first, TEST_NOW, REPLAYED);
}

static void
test_key_removed_and_added (Flow *f)
{
  g_autoptr (GPtrArray) block = next_block (f, 0);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GBytes) pem = flowsig_key_export_public (f->key);

  assert_one (f->verifier, block->pdata[0], AUTHENTIC);
  flowsig_verifier_set_keyring (f->verifier, keyring);
  assert_all (f->verifier, block, TEST_NOW, UNKNOWN_KEY);

  g_assert_true (flowsig_keyring_parse (keyring, pem, NULL));
  assert_all (f->verifier, block, TEST_NOW, UNKNOWN_KEY);
  flowsig_verifier_set_keyring (f->verifier, keyring);
  assert_one (f->verifier, block->pdata[0], REPLAYED);
  assert_one (f->verifier, block->pdata[1], AUTHENTIC);
}

static void
test_context_changed (Flow *f)
{
  g_autoptr (GPtrArray) block = next_block (f, 0);

  assert_one (f->verifier, block->pdata[0], AUTHENTIC);
  flowsig_verifier_set_context (f->verifier, "another stream");
  assert_all (f->verifier, block, TEST_NOW, BAD_SIGNATURE);
  flowsig_verifier_set_context (f->verifier, NULL);
  assert_one (f->verifier, block->pdata[0], REPLAYED);
  assert_one (f->verifier, block->pdata[1], AUTHENTIC);
}

/* Both keys also use the same instance and counter. */
static void
test_colliding_hints (Flow *f)
{
  g_autoptr (FlowsigKey) twin = test_key_new ("ed25519");
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (f->key);
  FlowsigKey *keys[] = { f->key, twin };
  GPtrArray *blocks[2];

  memcpy (twin->fingerprint, f->key->fingerprint, 4);
  g_assert_true (flowsig_keyring_add (keyring, twin, NULL));
  flowsig_verifier_set_keyring (f->verifier, keyring);
  for (guint k = 0; k < 2; k++)
    blocks[k] = craft_block (
        (Recipe){ .key = keys[k], .form = FLOWSIG_FORM_TRAILER, .count = 16 });

  for (guint i = 0; i < 32; i++) {
    const Sample *sample = blocks[i / 16]->pdata[i % 16];

    flowsig_verifier_push (f->verifier, sample->packet, TEST_NOW);
    g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (f->verifier);
    g_assert_true (flowsig_packet_get_signer (judged) == keys[i / 16]);
  }
  /* The first block may be tried under both keys, but only once. */
  g_assert_cmpuint (flowsig_verifier_get_signature_checks (f->verifier), <=, 3);

  for (guint k = 0; k < 2; k++) {
    test_assert_verdict (
        craft_judge (f->verifier, blocks[k]->pdata[0]), REPLAYED);
    g_ptr_array_unref (blocks[k]);
  }
}

/* A copy is replayed under one key, and too late under the other. */
static void
test_order_of_colliding_keys (Flow *f)
{
  g_autoptr (FlowsigKey) twin = test_key_new ("ed25519");
  FlowsigKey *keys[] = { f->key, twin };
  gboolean is_late[2];

  memcpy (twin->fingerprint, f->key->fingerprint, 4);
  g_autoptr (GPtrArray) early =
      craft_block ((Recipe){ f->key, .form = FLOWSIG_FORM_TRAILER });
  g_autoptr (GPtrArray) later =
      craft_block ((Recipe){ twin, .form = FLOWSIG_FORM_TRAILER,
          .header = { .counter = 9, .time_ms = TEST_NOW / 1000 + 5000 } });

  for (guint k = 0; k < 2; k++) {
    g_autoptr (FlowsigKeyring) keyring = test_keyring_new (keys[k]);
    g_autoptr (FlowsigVerifier) verifier = test_verifier_new (keys[k], NULL);

    g_assert_true (flowsig_keyring_add (keyring, keys[!k], NULL));
    flowsig_verifier_set_keyring (verifier, keyring);
    test_assert_verdict (craft_judge (verifier, early->pdata[0]), AUTHENTIC);
    test_assert_verdict (craft_judge (verifier, later->pdata[0]), AUTHENTIC);
    flowsig_verifier_push (
        verifier, ((Sample *) early->pdata[0])->packet, TEST_NOW);
    g_autoptr (FlowsigPacket) copy = flowsig_verifier_pop (verifier);
    is_late[k] = flowsig_packet_is_late (copy);
  }
  g_assert_cmpint (is_late[0], ==, is_late[1]);
}

static void
test_what_a_packet_reports (Flow *f)
{
  g_autoptr (GPtrArray) block = test_sign (f->signer, f->plain, TEST_NOW + 999);
  GBytes *input[] = { block->pdata[0], block->pdata[0], f->plain->pdata[0] };
  const FlowsigVerdict verdicts[] = { FLOWSIG_VERDICT_AUTHENTIC,
    FLOWSIG_VERDICT_REPLAYED, FLOWSIG_VERDICT_UNSIGNED };

  /* Each round recycles the packet of the one before. */
  for (guint i = 0; i < 3; i++) {
    gboolean has_proof = i < 2;

    flowsig_verifier_push (f->verifier, input[i], TEST_NOW);
    g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (f->verifier);
    g_autoptr (GBytes) data = flowsig_packet_dup_data (judged);
    g_assert_null (flowsig_verifier_pop (f->verifier));
    g_assert_cmpint (flowsig_packet_get_verdict (judged), ==, verdicts[i]);
    g_assert_true (flowsig_packet_get_signer (judged) == (i ? NULL : f->key));
    g_assert_cmpint (
        flowsig_packet_get_time (judged), ==, has_proof ? TEST_NOW : -1);
    g_assert_cmphex (flowsig_packet_get_key_hint (judged), ==,
        has_proof ? flowsig_key_get_hint (f->key) : 0);
    g_assert_null (flowsig_packet_dup_proof (judged));
    test_assert_same_bytes (data, f->plain->pdata[0]);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  craft_add_test ("/verifier/max-age", test_max_age);
  craft_add_test (
      "/verifier/known-block-goes-stale", test_known_block_goes_stale);
  craft_add_test ("/verifier/window-edge", test_window_edge);
  craft_add_test ("/verifier/window-of-zero", test_window_of_zero);
  craft_add_test ("/verifier/late-at-high-rate", test_late_at_high_rate);
  craft_add_test ("/verifier/restart", test_restart);
  craft_add_test ("/verifier/identical-packets", test_identical_packets);
  craft_add_test ("/verifier/signer-clock-steps", test_signer_clock_steps);
  craft_add_test ("/verifier/receiver-clock-steps", test_receiver_clock_steps);
  craft_add_test (
      "/verifier/key-removed-and-added", test_key_removed_and_added);
  craft_add_test ("/verifier/context-changed", test_context_changed);
  craft_add_test ("/verifier/colliding-hints", test_colliding_hints);
  craft_add_test (
      "/verifier/order-of-colliding-keys", test_order_of_colliding_keys);
  craft_add_test ("/verifier/packet-reports", test_what_a_packet_reports);
  return g_test_run ();
}
