/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checking some levels of a signature now, and the rest later. */
#include "craft.h"
#include "verify/verifier-private.h"

#define LEVELS 8
#define COUNT 4

static FlowsigKey *key;
static guint times_checked[LEVELS + 1];

static gboolean
counted_verify (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  times_checked[1]++;
  return flowsig_effs_scheme.verify (material, message, signature);
}

static gboolean
counted_verify_level (
    const FlowsigMaterial *material, const guint8 *signature, guint level)
{
  times_checked[level]++;
  return flowsig_effs_scheme.verify_level (material, signature, level);
}

static void
assert_checked_once_up_to (guint last)
{
  for (guint level = 1; level <= LEVELS; level++)
    g_assert_cmpuint (times_checked[level], ==, level <= last);
}

static GPtrArray *
block_new (guint32 counter, ForgeFunc forge)
{
  GPtrArray *block = craft_block ((Recipe){ .key = key,
      .form = FLOWSIG_FORM_TRAILER,
      .count = COUNT,
      .header.counter = counter,
      .forge = forge });

  memset (times_checked, 0, sizeof times_checked);
  return block;
}

static FlowsigVerifier *
verifier_new (guint level)
{
  FlowsigVerifier *verifier = test_verifier_new (key, NULL);

  flowsig_verifier_set_level (verifier, level);
  return verifier;
}

static GBytes *
packet_at (GPtrArray *block, guint index)
{
  return ((Sample *) block->pdata[index])->packet;
}

static FlowsigPacket *
keep (FlowsigVerifier *verifier, GPtrArray *block, guint index)
{
  flowsig_verifier_push (verifier, packet_at (block, index), TEST_NOW);
  return flowsig_verifier_pop (verifier);
}

static void
assert_level (FlowsigPacket *packet, guint level)
{
  g_assert_cmpuint (flowsig_packet_get_level (packet), ==, level);
  g_assert_cmpuint (
      flowsig_packet_get_checked_bits (packet), ==, 128 / LEVELS * level);
}

static void
check_raising (guint from, guint to)
{
  g_autoptr (GPtrArray) block = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (from);
  g_autoptr (FlowsigPacket) first = keep (verifier, block, 0);
  g_autoptr (FlowsigPacket) second = keep (verifier, block, 1);

  /* A packet outlives its verifier. */
  g_clear_object (&verifier);
  g_assert_true (flowsig_packet_get_signer (first) == key);
  assert_level (first, from);
  assert_checked_once_up_to (from);

  g_assert_cmpint (flowsig_packet_raise_level (first, to), ==,
      to == LEVELS ? FLOWSIG_VERDICT_AUTHENTIC : FLOWSIG_VERDICT_PROVISIONAL);
  assert_level (second, MAX (from, to));
  assert_checked_once_up_to (MAX (from, to));

  test_assert_verdict (flowsig_packet_raise_level (second, 0), AUTHENTIC);
  test_assert_verdict (flowsig_packet_raise_level (first, 99), AUTHENTIC);
  test_assert_verdict (flowsig_packet_get_verdict (first), PROVISIONAL);
  assert_level (first, LEVELS);
  assert_checked_once_up_to (LEVELS);
}

static void
test_raising (void)
{
  for (guint from = 1; from < LEVELS; from++)
    for (guint to = 1; to <= LEVELS; to++)
      check_raising (from, to);
}

static gpointer
raise_stepwise (gpointer packet)
{
  for (guint level = 2; level < LEVELS; level++)
    g_assert_cmpint (flowsig_packet_raise_level (packet, level), >=,
        FLOWSIG_VERDICT_PROVISIONAL);
  test_assert_verdict (flowsig_packet_raise_level (packet, 0), AUTHENTIC);
  flowsig_packet_unref (packet);
  return NULL;
}

static void
test_threads (void)
{
  g_autoptr (GPtrArray) block = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);
  GThread *threads[COUNT];

  for (guint i = 0; i < COUNT; i++)
    threads[i] = g_thread_new (NULL, raise_stepwise, keep (verifier, block, i));
  for (guint i = 0; i < COUNT; i++)
    g_thread_join (threads[i]);
  assert_checked_once_up_to (LEVELS);
}

static void
test_all_levels (void)
{
  static const guint levels[] = { 0, LEVELS, LEVELS + 1, G_MAXUINT };

  for (gsize i = 0; i < G_N_ELEMENTS (levels); i++) {
    g_autoptr (GPtrArray) block = block_new (0, NULL);
    g_autoptr (FlowsigVerifier) verifier = verifier_new (levels[i]);
    g_autoptr (FlowsigPacket) packet = keep (verifier, block, 0);
    g_autoptr (FlowsigPacket) copy = keep (verifier, block, 0);

    test_assert_verdict (flowsig_packet_get_verdict (packet), AUTHENTIC);
    test_assert_verdict (flowsig_packet_raise_level (copy, 0), REPLAYED);
    assert_level (packet, LEVELS);
    assert_level (copy, 0);
    assert_checked_once_up_to (LEVELS);
  }
}

static void
test_key_without_levels (Flow *flow)
{
  g_autoptr (GPtrArray) sent = test_sign (flow->signer, flow->plain, TEST_NOW);

  flowsig_verifier_set_level (flow->verifier, 1);
  assert_all (flow->verifier, sent, TEST_NOW, AUTHENTIC);
}

static void
test_changing_level (void)
{
  g_autoptr (GPtrArray) block = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);

  assert_one (verifier, packet_at (block, 0), PROVISIONAL);
  flowsig_verifier_set_level (verifier, 3);
  assert_one (verifier, packet_at (block, 1), PROVISIONAL);
  assert_checked_once_up_to (3);

  flowsig_verifier_set_level (verifier, 0);
  assert_one (verifier, packet_at (block, 2), AUTHENTIC);
  flowsig_verifier_set_level (verifier, 1);
  assert_one (verifier, packet_at (block, 2), REPLAYED);
  assert_one (verifier, packet_at (block, 3), AUTHENTIC);
}

static void
test_unchecked_damage (void)
{
  g_autoptr (GPtrArray) block = block_new (0, forge_last_level);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);
  g_autoptr (FlowsigPacket) packet = keep (verifier, block, 0);

  test_assert_verdict (
      flowsig_packet_raise_level (packet, LEVELS - 1), PROVISIONAL);
  test_assert_verdict (flowsig_packet_raise_level (packet, 0), BAD_SIGNATURE);
  test_assert_verdict (flowsig_packet_raise_level (packet, 1), BAD_SIGNATURE);
  assert_level (packet, 0);
  assert_one (verifier, packet_at (block, 1), BAD_SIGNATURE);
  assert_checked_once_up_to (LEVELS);
}

/* Only the y of the unchecked levels may change, and raising finds that. */
static void
test_changed_bytes (void)
{
  g_autoptr (GPtrArray) block = block_new (0, NULL);
  GBytes *genuine = packet_at (block, 1);
  guint passed = 0;

  for (gssize at = 0; at < (gssize) g_bytes_get_size (genuine); at++) {
    g_autoptr (GBytes) altered = craft_invert (genuine, at, 1 << at % 8);
    g_autoptr (FlowsigVerifier) verifier = verifier_new (2);

    assert_one (verifier, packet_at (block, 0), PROVISIONAL);
    flowsig_verifier_push (verifier, altered, TEST_NOW);
    g_autoptr (FlowsigPacket) packet = test_pop_judged (verifier);
    passed += flowsig_packet_get_signer (packet) != NULL;
    g_assert_cmpint (
        flowsig_packet_raise_level (packet, 0), <, FLOWSIG_VERDICT_PROVISIONAL);
    assert_one (verifier, genuine, PROVISIONAL);
  }
  g_assert_cmpuint (passed, ==, (LEVELS - 2) * key->material.bits / 8);
}

static void
check_forgery (GPtrArray *forged, guint level)
{
  g_autoptr (GPtrArray) genuine = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);

  for (guint i = 0; i < COUNT; i++) {
    g_autoptr (FlowsigPacket) packet = keep (verifier, forged, i);

    test_assert_verdict (flowsig_packet_get_verdict (packet), PROVISIONAL);
    if (i == COUNT - 1)
      test_assert_verdict (
          flowsig_packet_raise_level (packet, 2), BAD_SIGNATURE);
  }
  flowsig_verifier_set_level (verifier, level);
  for (guint i = 0; i < COUNT; i++) {
    g_autoptr (FlowsigPacket) packet = keep (verifier, genuine, i);

    assert_level (packet, level);
    if (i == COUNT - 1)
      test_assert_verdict (flowsig_packet_raise_level (packet, 0), AUTHENTIC);
  }
}

/* One forgery takes the genuine block's counter. The other would move a replay
 * window far past it. */
static void
test_forged_first_level (void)
{
  g_autoptr (GPtrArray) same = block_new (0, forge_first_level);
  g_autoptr (GPtrArray) ahead = craft_block ((Recipe){ .key = key,
      .form = FLOWSIG_FORM_TRAILER,
      .count = COUNT,
      .header = { .counter = 1 << 30,
          .time_ms = TEST_NOW / G_TIME_SPAN_MILLISECOND + 20000 },
      .forge = forge_first_level });
  g_autoptr (GPtrArray) genuine = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (0);

  for (guint level = 1; level <= LEVELS; level++) {
    check_forgery (same, level);
    check_forgery (ahead, level);
  }

  /* What was fully verified stays known. */
  assert_one (verifier, packet_at (same, 0), BAD_SIGNATURE);
  assert_one (verifier, packet_at (genuine, 0), AUTHENTIC);
  flowsig_verifier_set_level (verifier, 1);
  assert_one (verifier, packet_at (same, 1), BAD_SIGNATURE);
  assert_one (verifier, packet_at (ahead, 0), PROVISIONAL);
  assert_one (verifier, packet_at (genuine, 0), REPLAYED);
  assert_one (verifier, packet_at (genuine, 1), AUTHENTIC);
}

static void
test_context_and_keys (void)
{
  g_autoptr (GPtrArray) block = block_new (0, NULL);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);
  g_autoptr (FlowsigKeyring) trusted = test_keyring_new (key);
  g_autoptr (FlowsigKeyring) empty = flowsig_keyring_new ();

  assert_one (verifier, packet_at (block, 0), PROVISIONAL);
  flowsig_verifier_set_context (verifier, "other");
  assert_one (verifier, packet_at (block, 1), BAD_SIGNATURE);
  flowsig_verifier_set_context (verifier, NULL);
  flowsig_verifier_set_keyring (verifier, empty);
  assert_one (verifier, packet_at (block, 1), UNKNOWN_KEY);
  flowsig_verifier_set_keyring (verifier, trusted);
  assert_one (verifier, packet_at (block, 0), REPLAYED);
  assert_one (verifier, packet_at (block, 1), PROVISIONAL);
}

static void
test_block_limit (void)
{
  g_autoptr (GPtrArray) sent = test_packets_new ();
  g_autoptr (FlowsigVerifier) verifier = verifier_new (1);

  for (guint32 i = 0; i <= FLOWSIG_MAX_PROVISIONAL_BLOCKS; i++) {
    g_autoptr (GPtrArray) block = block_new (i, NULL);

    g_ptr_array_add (sent, g_bytes_ref (packet_at (block, 0)));
  }
  g_autoptr (GBytes) one_more = g_ptr_array_steal_index (sent, sent->len - 1);

  assert_all (verifier, sent, TEST_NOW, PROVISIONAL);
  assert_all (verifier, sent, TEST_NOW, REPLAYED);
  assert_one (verifier, one_more, PROVISIONAL);
  assert_one (verifier, sent->pdata[1], REPLAYED);
  assert_one (verifier, sent->pdata[0], PROVISIONAL);
  assert_checks (verifier, FLOWSIG_MAX_PROVISIONAL_BLOCKS + 2);
}

int
main (int argc, char **argv)
{
  static FlowsigScheme counted;

  g_test_init (&argc, &argv, NULL);
  counted = flowsig_effs_scheme;
  counted.verify = counted_verify;
  counted.verify_level = counted_verify_level;
  key = forge_weak_key ("effs", 512, LEVELS);
  key->material.scheme = &counted;

  g_test_add_func ("/levels/raising", test_raising);
  g_test_add_func ("/levels/threads", test_threads);
  g_test_add_func ("/levels/all", test_all_levels);
  craft_add_test ("/levels/key-without-levels", test_key_without_levels);
  g_test_add_func ("/levels/changing", test_changing_level);
  g_test_add_func ("/levels/unchecked-damage", test_unchecked_damage);
  g_test_add_func ("/levels/changed-bytes", test_changed_bytes);
  g_test_add_func ("/levels/forged-first-level", test_forged_first_level);
  g_test_add_func ("/levels/context-and-keys", test_context_and_keys);
  g_test_add_func ("/levels/block-limit", test_block_limit);
  return g_test_run ();
}
