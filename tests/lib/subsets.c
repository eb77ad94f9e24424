/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Any subset of a flow verifies in any order, and no work is done twice. */
#include "core/build.h"
#include "craft.h"

static FlowsigKey *key;
static guint8 times_hashed[11][FLOWSIG_MAX_BLOCK_SIZE];
static guint nodes_hashed;

/* The linker sends the tree's calls to the __wrap_ ones. */
__typeof__ (flowsig_hash_node) __wrap_flowsig_hash_node,
    __real_flowsig_hash_node;
__typeof__ (flowsig_hash_node_pair) __wrap_flowsig_hash_node_pair,
    __real_flowsig_hash_node_pair;

void
__wrap_flowsig_hash_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice children[3], FlowsigDigest *digest)
{
  times_hashed[level][position]++;
  nodes_hashed++;
  __real_flowsig_hash_node (salt, level, position, children, digest);
}

void
__wrap_flowsig_hash_node_pair (const FlowsigSalt *salt, guint level,
    guint position, const guint8 *children, gsize size,
    FlowsigDigest digests[2])
{
  times_hashed[level][position]++;
  times_hashed[level][position + 1]++;
  nodes_hashed += 2;
  __real_flowsig_hash_node_pair (
      salt, level, position, children, size, digests);
}

static void
reset_counts (void)
{
  memset (times_hashed, 0, sizeof times_hashed);
  nodes_hashed = 0;
}

static void
assert_no_node_hashed_twice (void)
{
  for (gsize level = 0; level < G_N_ELEMENTS (times_hashed); level++)
    for (gsize i = 0; i < FLOWSIG_MAX_BLOCK_SIZE; i++)
      g_assert_cmpuint (times_hashed[level][i], <=, 1);
}

static void
test_loss (gconstpointer percent)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 100 }, 4000);
  g_autoptr (GPtrArray) sent = craft_sign (key, plain, 16, TEST_NOW);
  g_autoptr (GPtrArray) received = g_ptr_array_new ();
  g_autoptr (GHashTable) blocks = g_hash_table_new (NULL, NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  for (guint i = 0; i < sent->len; i++) {
    if (g_rand_int_range (rand, 0, 100) < GPOINTER_TO_INT (percent))
      continue;
    g_ptr_array_add (received, sent->pdata[i]);
    g_hash_table_add (blocks, GUINT_TO_POINTER (i / 16));
  }
  craft_shuffle (received, 2);
  g_assert_cmpuint (received->len, >, 300);
  assert_all (verifier, received, TEST_NOW, AUTHENTIC);
  assert_all (verifier, received, TEST_NOW, REPLAYED);
  assert_checks (verifier, g_hash_table_size (blocks));
}

static void
test_late_joiner (void)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 50);
  g_autoptr (GPtrArray) sent = craft_sign (key, plain, 16, TEST_NOW);

  for (; sent->len > 0; g_ptr_array_remove_index (sent, 0)) {
    g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

    assert_all (verifier, sent, TEST_NOW, AUTHENTIC);
  }
}

static void
check_count (guint count)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, count);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  reset_counts ();
  g_autoptr (GPtrArray) sent = craft_sign (key, plain, count, TEST_NOW);
  g_assert_cmpuint (nodes_hashed, ==, count - 1);

  reset_counts ();
  craft_shuffle (sent, count);
  assert_all (verifier, sent, TEST_NOW, AUTHENTIC);
  assert_checks (verifier, 1);
  g_assert_cmpuint (nodes_hashed, ==, count - 1);
  assert_no_node_hashed_twice ();

  for (guint i = 0; i < count; i++) {
    g_autoptr (FlowsigVerifier) fresh = test_verifier_new (key, NULL);

    assert_one (fresh, sent->pdata[i], AUTHENTIC);
  }
}

static void
test_every_count (void)
{
  for (guint count = 1; count <= 70; count++)
    check_count (count);
  check_count (FLOWSIG_MAX_BLOCK_SIZE);
}

static void
check_shape (FlowsigHeader shape, guint count)
{
  g_autoptr (GPtrArray) block =
      craft_block ((Recipe){ .key = key, .count = count, .header = shape });
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  reset_counts ();
  craft_shuffle (block, count);
  for (guint i = 0; i < count; i++)
    test_assert_verdict (craft_judge (verifier, block->pdata[i]), AUTHENTIC);
  assert_checks (verifier, 1);
  assert_no_node_hashed_twice ();
}

static void
test_other_shapes (void)
{
  static const FlowsigHeader shapes[] = { { .mode = FLOWSIG_MODE_STAR },
    { .degree = 3 }, { .degree = 8, .hash_size = 32 }, { .hash_size = 32 },
    { .degree = 1023 } };

  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++) {
    for (guint count = 1; count <= 70; count++)
      check_shape (shapes[i], count);
    check_shape (shapes[i], FLOWSIG_MAX_BLOCK_SIZE);
  }
}

/* Sequence numbers wrap, jump by 70,000, and arrive shuffled across both. */
static void
test_sequence_numbers (void)
{
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .seq = 65500 }, 140100);
  g_autoptr (GPtrArray) sent = craft_sign (key, plain, 64, TEST_NOW);
  g_autoptr (FlowsigVerifier) steady = test_verifier_new (key, NULL);
  g_autoptr (FlowsigVerifier) late = test_verifier_new (key, NULL);

  for (guint start = 0; start < sent->len; start += 70000) {
    g_autoptr (GPtrArray) burst = g_ptr_array_new ();

    for (guint i = start; i < start + 100; i++)
      g_ptr_array_add (burst, sent->pdata[i]);
    craft_shuffle (burst, start);
    assert_all (steady, burst, TEST_NOW, AUTHENTIC);
    if (start == 140000)
      assert_all (late, burst, TEST_NOW, AUTHENTIC);
  }
}

/* The binary tree has a short cut, and this is the long way. */
static void
test_path_sizes (void)
{
  FlowsigHeader header = { FLOWSIG_MODE_TREE, .degree = 2, .hash_size = 16 };

  for (guint count = 1; count <= FLOWSIG_MAX_BLOCK_SIZE; count++) {
    header.count = count;
    for (guint index = 0; index < count; index++) {
      gsize size = 0;

      for (guint at = index, width = count; width > 1;
           at /= 2, width = (width + 1) / 2)
        size += at % 2 == 1 || at + 1 < width ? header.hash_size : 0;
      g_assert_cmpuint (flowsig_tree_path_size (&header, index), ==, size);
    }
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  key = test_key_new (NULL);
  g_test_add_data_func ("/subsets/loss/1", GINT_TO_POINTER (1), test_loss);
  g_test_add_data_func ("/subsets/loss/20", GINT_TO_POINTER (20), test_loss);
  g_test_add_data_func ("/subsets/loss/90", GINT_TO_POINTER (90), test_loss);
  g_test_add_func ("/subsets/late-joiner", test_late_joiner);
  g_test_add_func ("/subsets/every-count", test_every_count);
  g_test_add_func ("/subsets/path-sizes", test_path_sizes);
  g_test_add_func ("/subsets/other-shapes", test_other_shapes);
  g_test_add_func ("/subsets/sequence-numbers", test_sequence_numbers);
  return g_test_run ();
}
