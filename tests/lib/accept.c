/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the core gives flowsig_accept() is good for one packet, once. */
#include "craft.h"
#include "verify/accept.h"

typedef struct
{
  FlowsigKey *key;
  GRefString *context;
  FlowsigTrustedKey trusted;
  FlowsigTrust trust;
  FlowsigReplay *replay;
  FlowsigHistory *history;
  FlowsigPacket *packets[2];
  FlowsigLeaf leaves[2];
  FlowsigBlock *block;
  /* For the first packet. */
  FlowsigVerified *verified;
} Fixture;

static void
set_up (Fixture *f, gconstpointer unused)
{
  FlowsigPool *pool = flowsig_pool_new ();

  f->trusted.key = f->key = test_key_new (NULL);
  f->context = g_ref_string_new ("door");
  f->replay = flowsig_replay_new ();
  f->history = flowsig_replay_use_history (f->replay, f->key, f->context);

  g_autoptr (GPtrArray) samples = craft_block (
      (Recipe){ f->key, "door", FLOWSIG_FORM_TRAILER, .count = 2 });
  for (guint i = 0; i < 2; i++) {
    FlowsigPacket *packet = f->packets[i] = flowsig_pool_acquire_bytes (
        pool, ((Sample *) samples->pdata[i])->packet);

    g_assert_true (flowsig_packet_recognize (packet));
    g_assert_false (packet->format->detach (packet, 1));
    g_assert_true (flowsig_tree_parse (&packet->proof));
    f->leaves[i] = flowsig_packet_get_leaf (packet, &packet->proof.header);
  }
  flowsig_pool_unref (pool);
  f->verified =
      flowsig_block_open (f->key, f->context, 1, &f->leaves[0], &f->block);
  g_assert_nonnull (f->verified);
}

static void
tear_down (Fixture *f, gconstpointer unused)
{
  flowsig_packet_unref (f->packets[0]);
  flowsig_packet_unref (f->packets[1]);
  flowsig_block_unref (f->block);
  flowsig_replay_free (f->replay);
  g_ref_string_release (f->context);
  flowsig_key_unref (f->key);
}

static FlowsigRefusal
offer (Fixture *f, guint index, FlowsigVerified *verified)
{
  return flowsig_accept (f->packets[index], verified, &f->trust, &f->trusted,
      f->history, TEST_NOW);
}

static FlowsigVerified *
join (Fixture *f, guint index)
{
  return flowsig_block_join (f->block, f->key, "door", &f->leaves[index]);
}

static void
test_once (Fixture *f, gconstpointer unused)
{
  g_assert_false (offer (f, 0, f->verified));
  test_assert_verdict (flowsig_packet_get_verdict (f->packets[0]), AUTHENTIC);
  g_assert_cmpint (
      offer (f, 0, f->verified), ==, FLOWSIG_REFUSAL_BAD_SIGNATURE);
  g_assert_cmpint (offer (f, 0, join (f, 0)), ==, FLOWSIG_REFUSAL_REPLAYED);
}

static void
test_other_packet (Fixture *f, gconstpointer unused)
{
  g_assert_cmpint (
      offer (f, 1, f->verified), ==, FLOWSIG_REFUSAL_BAD_SIGNATURE);
  g_assert_cmpint (offer (f, 1, NULL), ==, FLOWSIG_REFUSAL_BAD_SIGNATURE);
  test_assert_verdict (flowsig_packet_get_verdict (f->packets[1]), UNSIGNED);
  g_assert_false (offer (f, 1, join (f, 1)));
}

static void
test_other_key_or_context (Fixture *f, gconstpointer unused)
{
  g_autoptr (FlowsigKey) other = flowsig_key_generate (NULL, 0, NULL);

  g_assert_null (flowsig_block_join (f->block, other, "door", &f->leaves[1]));
  g_assert_null (flowsig_block_join (f->block, f->key, "gate", &f->leaves[1]));
  g_assert_cmpuint (flowsig_block_raise (f->block, other, 1), ==, 0);
  f->trusted.key = other;
  g_assert_cmpint (
      offer (f, 0, f->verified), ==, FLOWSIG_REFUSAL_BAD_SIGNATURE);
}

static void
test_no_vouching_for_trees (Fixture *f, gconstpointer unused)
{
  g_autoptr (FlowsigBlock) linked = craft_blank_block (f->block->header, 0);
  const FlowsigProof *proof = &f->packets[1]->proof;

  g_assert_null (flowsig_block_vouch (f->block, proof));
  g_assert_null (flowsig_block_vouch (linked, proof));
  g_assert_null (flowsig_block_open_linked (f->key, &proof->header,
      &linked->salt, &linked->salt.prefix, (FlowsigSlice){ "", 0 }));
}

/* Blocks are remembered long after their key is withdrawn. */
static void
test_block_keeps_no_key (Fixture *f, gconstpointer unused)
{
  g_autoptr (FlowsigBlock) block = NULL;
  FlowsigKey *key = flowsig_key_share (f->key);

  key->chain = g_bytes_new_with_free_func (
      "", 1, (GDestroyNotify) g_nullify_pointer, (gpointer) &key);
  g_assert_nonnull (
      flowsig_block_open (key, f->context, 1, &f->leaves[0], &block));
  flowsig_key_unref (key);
  g_assert_null (key);
  g_assert_true (flowsig_block_is_signed_by (block, f->key));
}

/* Acceptance would refuse it too, but only after a signature check. */
static void
test_late_packet_costs_nothing (Flow *flow)
{
  g_autoptr (GPtrArray) early = test_sign (flow->signer, flow->plain, TEST_NOW);
  g_autoptr (GPtrArray) later =
      test_sign (flow->signer, flow->plain, TEST_NOW + 3 * G_TIME_SPAN_SECOND);

  assert_all (flow->verifier, later, TEST_NOW, AUTHENTIC);
  assert_all (flow->verifier, early, TEST_NOW, REPLAYED);
  assert_checks (flow->verifier, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/accept/once", Fixture, NULL, set_up, test_once, tear_down);
  g_test_add ("/accept/other-packet", Fixture, NULL, set_up, test_other_packet,
      tear_down);
  g_test_add ("/accept/other-key-or-context", Fixture, NULL, set_up,
      test_other_key_or_context, tear_down);
  g_test_add ("/accept/no-vouching-for-trees", Fixture, NULL, set_up,
      test_no_vouching_for_trees, tear_down);
  g_test_add ("/accept/block-keeps-no-key", Fixture, NULL, set_up,
      test_block_keeps_no_key, tear_down);
  craft_add_test (
      "/accept/late-packet-costs-nothing", test_late_packet_costs_nothing);
  return g_test_run ();
}
