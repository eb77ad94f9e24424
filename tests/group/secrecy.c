/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that a member ever knew opens no epoch that it was not in. */
#include "adversary.h"
#include "group/keytree.h"
#include "history.h"

#define SIZE 4

/* Faults to plant, which the adversary must find. */
static const FlowsigSecret *stale_scalar;
static gboolean keeps_ancestors;

static FlowsigSecret last_drawn;

/* Gives each hole but the root the key that it had before the leave. */
// NOLINTBEGIN(misc-no-recursion)
static FlowsigNode *
restore_keys (const FlowsigNode *old, FlowsigNode *tree, const FlowsigRun *run)
{
  if (!old->left) {
    gint member = flowsig_run_find_companion (run, &old->id);

    return member < 0 ? NULL : flowsig_node_find_leaf (tree, (guint) member);
  }

  FlowsigNode *left = restore_keys (old->left, tree, run);
  FlowsigNode *right = restore_keys (old->right, tree, run);
  if (!left || !right)
    return left ? left : right;
  left->parent->has_key = old->has_key;
  left->parent->key = old->key;
  left->parent->has_secret = old->has_secret && old->has_key;
  left->parent->secret = old->secret;
  return left->parent;
}
// NOLINTEND(misc-no-recursion)

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAP (flowsig_node_prune);
WRAP (flowsig_scalar_random);

void
__wrap_flowsig_scalar_random (FlowsigCurve *curve, FlowsigSecret *scalar)
{
  if (stale_scalar) {
    *scalar = *stale_scalar;
    stale_scalar = NULL;
  } else {
    __real_flowsig_scalar_random (curve, scalar);
  }
  adversary_witness (curve, scalar);
  last_drawn = *scalar;
}

FlowsigNode *
__wrap_flowsig_node_prune (
    const FlowsigNode *tree, const FlowsigRun *run, FlowsigNode **sponsor)
{
  FlowsigNode *pruned = __real_flowsig_node_prune (tree, run, sponsor);

  if (keeps_ancestors) {
    restore_keys (tree, pruned, run);
    *sponsor = flowsig_node_get_rightmost (pruned);
  }
  return pruned;
}
// NOLINTEND(bugprone-reserved-identifier)

static void
assert_only_own (const Haul *haul)
{
  g_test_message ("reached %u of %u own epochs and %u of %u others",
      haul->own_reached, haul->own, haul->foreign_reached, haul->foreign);
  g_assert_cmpuint (haul->own, >, 0);
  g_assert_cmpuint (haul->own_reached, ==, haul->own);
  g_assert_cmpuint (haul->foreign, >, 0);
  g_assert_cmpuint (haul->foreign_reached, ==, 0);
}

static void
test_random (gconstpointer protocol)
{
  Haul haul = { 0 };

  for (guint32 seed = 0; seed < (g_test_slow () ? 20 : 2); seed++) {
    g_autoptr (Adversary) adversary = adversary_new ();
    const HistorySettings settings = { GPOINTER_TO_INT (protocol), seed,
      .size = 3 + seed % 3, .changes = 5, .changes_trust = seed % 4 == 3,
      .on_birth = adversary_meet, .on_change = adversary_watch,
      .on_message = adversary_hear, .user_data = adversary };

    history_run (&settings, &(HistoryCounts){ 0 });
    adversary_attack (adversary, &haul);
  }
  assert_only_own (&haul);
}

/* The last to join leaves and comes back, and then the first leaves. */
static void
test_leave_and_join (gconstpointer protocol)
{
  static const guint views[][SIZE] = { { 1, 1, 1, 0 }, { 1, 1, 1, 1 },
    { 1, 1, 1, 0 }, { 0, 1, 1, 1 } };
  g_autoptr (Adversary) adversary = adversary_new ();
  g_autoptr (Network) network =
      adversary_party_new (adversary, GPOINTER_TO_INT (protocol), SIZE);
  Haul haul = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (views); i++) {
    network_move (network, views[i]);
    party_deliver (network);
  }
  adversary_attack (adversary, &haul);
  assert_only_own (&haul);
}

static void
test_planted_fault (gconstpointer data)
{
  static const FlowsigSecret one = { .data[31] = 1 };
  FlowsigGroupProtocol protocol = GPOINTER_TO_INT (data);
  gboolean is_bd = protocol == FLOWSIG_GROUP_PROTOCOL_BD;
  gboolean is_tree = protocol == FLOWSIG_GROUP_PROTOCOL_TGDH ||
      protocol == FLOWSIG_GROUP_PROTOCOL_STR;
  guint size = protocol == FLOWSIG_GROUP_PROTOCOL_TGDH ? 5 : SIZE;
  g_autoptr (Adversary) adversary = adversary_new ();
  g_autoptr (Network) network = adversary_party_new (adversary, protocol, size);
  Haul haul = { 0 };

  party_gather (network, size);
  party_deliver (network);

  /* GDH renews no share, CKD sends the same secret again, and in BD a member
   * takes over the leaver's. */
  const FlowsigSecret repeated = last_drawn;
  keeps_ancestors = is_tree;
  if (!is_tree)
    stale_scalar = protocol == FLOWSIG_GROUP_PROTOCOL_GDH ? &one : &repeated;
  network_move_one (network, party_at (network, is_bd ? size - 1 : 0), 0);
  party_deliver (network);
  keeps_ancestors = FALSE;

  party_assert_agreed (network, is_bd ? 0 : 1, size - 1);
  adversary_attack (adversary, &haul);
  g_assert_cmpuint (haul.foreign, ==, 1);
  g_assert_cmpuint (haul.foreign_reached, ==, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  party_add_test ("secrecy", "planted-fault", test_planted_fault);
  party_add_test ("secrecy", "leave-and-join", test_leave_and_join);
  party_add_test ("secrecy", "random", test_random);
  return g_test_run ();
}
