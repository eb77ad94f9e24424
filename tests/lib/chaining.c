/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every shape of block that the signer's setters can ask for. */
#include "craft.h"

typedef struct
{
  FlowsigChaining chaining;
  guint degree;
  guint block_size;
  guint hash_size;
  /* In the proof of a block's first packet. */
  guint path_hashes;
} Shape;

#define TREE FLOWSIG_CHAINING_TREE
#define STAR FLOWSIG_CHAINING_STAR

static const Shape shapes[] = {
  { TREE, 2, 1, 16, 0 },
  { TREE, 2, 5, 32, 3 },
  { TREE, 3, 10, 16, 5 },
  { TREE, 4, 16, 32, 6 },
  { TREE, 1024, 6, 16, 5 },
  { STAR, 2, 1, 32, 0 },
  /* A star ignores the degree. */
  { STAR, 3, 7, 16, 6 },
  { TREE, 3, 1024, 32, 13 },
  { TREE, 32, 1024, 16, 62 },
  { TREE, 1023, 1024, 16, 1023 },
  { STAR, 2, 1024, 32, 1023 },
};

static FlowsigKey *key;

static FlowsigSigner *
signer_new (const Shape *shape, FlowsigCarriage carriage)
{
  FlowsigSigner *signer = test_signer_new (key, NULL);

  flowsig_signer_set_chaining (signer, shape->chaining);
  flowsig_signer_set_tree_degree (signer, shape->degree);
  flowsig_signer_set_max_block_size (signer, shape->block_size);
  flowsig_signer_set_hash_size (signer, shape->hash_size);
  flowsig_signer_set_carriage (signer, carriage);
  return signer;
}

static gsize
overhead_of (const Sample *sample)
{
  if (sample->proof)
    return g_bytes_get_size (sample->proof);
  return g_bytes_get_size (sample->packet) -
      g_bytes_get_size (sample->original);
}

/* A whole block and a part of one. About 40 packets of them arrive. */
static void
check_subset (const Shape *shape, FlowsigCarriage carriage, gboolean one_byte)
{
  g_autoptr (FlowsigSigner) signer = signer_new (shape, carriage);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  flowsig_signer_set_extension (signer, FLOWSIG_DEFAULT_EXTENSION_ID, one_byte);
  gsize bound = flowsig_signer_get_max_overhead (signer);
  g_autoptr (GPtrArray) sent = craft_sign_samples (
      signer, shape->block_size + shape->block_size / 3 + 1);

  for (guint i = 0; i < sent->len; i++)
    g_assert_cmpuint (overhead_of (sent->pdata[i]), <=, bound);
  if (carriage == FLOWSIG_CARRIAGE_DETACHED &&
      shape->path_hashes != G_MAXUINT) {
    gsize degree_field = shape->chaining == TREE && shape->degree > 2 ? 5 : 0;

    g_assert_cmpuint (overhead_of (sent->pdata[0]), ==, bound);
    g_assert_cmpuint (bound, ==,
        41 + degree_field + shape->path_hashes * shape->hash_size + 64);
  }

  craft_shuffle (sent, shape->degree);
  for (guint i = 0; i < MIN (sent->len, 40); i++)
    test_assert_verdict (craft_judge (verifier, sent->pdata[i]), AUTHENTIC);
  g_assert_cmpuint (flowsig_verifier_get_signature_checks (verifier), <=, 2);
}

static void
test_subsets (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++) {
    check_subset (&shapes[i], FLOWSIG_CARRIAGE_EXTENSION, TRUE);
    for (guint carriage = 0; carriage <= FLOWSIG_CARRIAGE_DETACHED; carriage++)
      check_subset (&shapes[i], carriage, FALSE);
  }
}

static void
test_every_degree (void)
{
  for (guint degree = 3; degree <= FLOWSIG_MAX_BLOCK_SIZE; degree++) {
    const Shape shape = { TREE, degree, MIN (degree + 2, 100), 16, G_MAXUINT };

    check_subset (&shape, FLOWSIG_CARRIAGE_DETACHED, FALSE);
  }
}

static void
check_changed_bits (const Shape *shape)
{
  g_autoptr (FlowsigSigner) signer =
      signer_new (shape, FLOWSIG_CARRIAGE_TRAILER);
  g_autoptr (GPtrArray) sent = craft_sign_samples (signer, shape->block_size);
  g_autoptr (FlowsigVerifier) fresh = test_verifier_new (key, NULL);
  g_autoptr (FlowsigVerifier) warm = test_verifier_new (key, NULL);
  FlowsigVerifier *verifiers[] = { fresh, warm };
  const Sample *target = sent->pdata[sent->len / 2];

  if (sent->len > 1)
    test_assert_verdict (craft_judge (warm, sent->pdata[0]), AUTHENTIC);
  for (gsize i = 0; i < G_N_ELEMENTS (verifiers); i++) {
    flowsig_verifier_set_max_age (verifiers[i], 0);
    for (gsize bit = 0; bit < 8 * g_bytes_get_size (target->packet); bit++) {
      g_autoptr (GBytes) altered =
          craft_invert (target->packet, (gssize) (bit / 8), 1 << bit % 8);

      g_assert_cmpint (test_judge (verifiers[i], altered, TEST_NOW, NULL), <,
          FLOWSIG_VERDICT_PROVISIONAL);
    }
    test_assert_verdict (craft_judge (verifiers[i], target), AUTHENTIC);
  }
}

static void
test_changed_bits (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++)
    if (shapes[i].block_size < FLOWSIG_MAX_BLOCK_SIZE)
      check_changed_bits (&shapes[i]);
}

/* This block of one was a tree's, mode 0x12, and its bytes also parse as the
 * link of mode 0x13. */
static void
test_changed_mode (void)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autofree gchar *hex = g_strdup_printf (
      "80600000 00000000 00000000 00070e15 1340 %.8s "
      "c467cc2f00000000500000018bcfe56800bf37963874cf50490169d69ce8ffd6d3e8bc"
      "a2247a3bbb905e8554002a04e8a74376200b3d1a8c8b0e45402de4733cedaee423ca8f"
      "0312acbc4bb0ce46159c67985520e42f01915480f09118905fa8f8cda30069f105519c",
      flowsig_key_get_fingerprint (key));
  g_autoptr (GBytes) altered = test_bytes_from_hex (hex);

  test_assert_verdict (
      test_judge (verifier, altered, TEST_NOW, NULL), UNPROVED);
}

/* Settings may change while a block is open. */
static void
test_change_in_open_block (Flow *flow)
{
  g_autoptr (GBytes) first = test_rtp_new ((TestRtp){ 0 });

  g_assert_true (flowsig_signer_push (flow->signer, first, TEST_NOW, NULL));
  flowsig_signer_set_chaining (flow->signer, STAR);
  flowsig_signer_set_hash_size (flow->signer, 32);
  g_assert_true (flowsig_signer_push (
      flow->signer, flow->plain->pdata[1], TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (flow->signer, TEST_NOW, NULL));
  for (guint i = 0; i < 2; i++) {
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (flow->signer);
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);

    assert_one (flow->verifier, data, AUTHENTIC);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  key = test_key_new (NULL);
  g_test_add_func ("/chaining/subsets", test_subsets);
  g_test_add_func ("/chaining/every-degree", test_every_degree);
  g_test_add_func ("/chaining/changed-bits", test_changed_bits);
  g_test_add_func ("/chaining/changed-mode", test_changed_mode);
  craft_add_test ("/chaining/change-in-open-block", test_change_in_open_block);
  return g_test_run ();
}
