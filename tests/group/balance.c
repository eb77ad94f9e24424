/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The height of TGDH's tree through long histories. It is the most that a
 * member has to multiply for a change. Only shapes matter, so no keys are made.
 */
#include "group/keytree.h"

#define SIDES 4

static FlowsigMergeFunc merge;

// NOLINTBEGIN(bugprone-reserved-identifier)
gpointer __wrap_flowsig_sponsor_start (
    FlowsigRun *run, gconstpointer previous, FlowsigMergeFunc function);

gpointer
__wrap_flowsig_sponsor_start (
    FlowsigRun *run, gconstpointer previous, FlowsigMergeFunc function)
{
  merge = function;
  return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct
{
  GRand *rand;
  FlowsigRun run;
  FlowsigNode *tree;
  guint worst;
  guint64 total;
  guint count;
} Forest;

/* Splits the members into `n_sides` and a few who start afresh, and merges them
 * all again. */
static void
split_and_merge (Forest *forest, guint n_sides, guint n_fresh)
{
  FlowsigRun *run = &forest->run;
  FlowsigNode *tree = NULL, *sponsor;

  for (guint i = 0; i < run->size; i++)
    run->parts[i] = (guint) g_rand_int_range (forest->rand, 0, (gint) n_sides);
  for (guint i = 0; i < n_fresh; i++)
    run->parts[g_rand_int_range (forest->rand, 0, (gint) run->size)] =
        n_sides + i;

  for (guint size = run->size; size > 0; size--)
    for (guint part = 0; part < n_sides + n_fresh; part++) {
      if (flowsig_run_count_part (run, part) != size)
        continue;
      for (run->self = 0; run->parts[run->self] != part;)
        run->self++;

      FlowsigNode *added = flowsig_node_prune (forest->tree, run, &sponsor);
      tree = tree ? merge (tree, added) : added;
    }
  flowsig_node_free (forest->tree);
  forest->tree = tree;
  g_assert (tree);
  for (guint i = 0; i < run->size; i++)
    g_assert_nonnull (flowsig_node_find_leaf (tree, i));
  forest->worst = MAX (forest->worst, tree->height);
  forest->total += tree->height;
  forest->count++;
}

static void
measure (guint size, guint max_sides)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (size);
  Forest forest = { rand, { size } };
  guint least = g_bit_storage (size - 1);

  for (guint i = 0; i < size; i++) {
    flowsig_write_be (forest.run.ids[i].data, 4, i);

    FlowsigNode *leaf = flowsig_node_new_leaf (&forest.run, i);
    forest.tree = forest.tree ? merge (forest.tree, leaf) : leaf;
  }
  g_assert_cmpuint (forest.tree->height, ==, least);

  while (forest.count < (g_test_slow () ? 5000 : 300))
    split_and_merge (&forest,
        (guint) g_rand_int_range (rand, 1, (gint) max_sides + 1),
        (guint) g_rand_int_range (rand, 0, 3));
  g_test_message ("%u members, up to %u sides: height %.1f on average and %u "
                  "at most; the least possible is %u",
      size, max_sides, (gdouble) forest.total / forest.count, forest.worst,
      least);
  g_assert_cmpuint (forest.worst, <=, 2 * least);
  flowsig_node_free (forest.tree);
}

static void
test_height (void)
{
  static const guint sizes[] = { 8, 16, 50, FLOWSIG_GROUP_MAX_MEMBERS };

  flowsig_tgdh_protocol.start (NULL, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    measure (sizes[i], 1);
    measure (sizes[i], SIDES);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/balance/height", test_height);
  return g_test_run ();
}
