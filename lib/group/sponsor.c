/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A node's secret is the hash of the Diffie-Hellman of its children, and its
 * key is that secret times G. The root's secret is the group's.
 *
 * In each part one member, the sponsor, renews its leaf. If there are several
 * parts, each sponsor sends its tree, and the trees merge. Then a hole whose
 * children have keys is filled by the rightmost member below it, who goes on
 * upwards for as long as it can. So each hole is filled exactly once. */
#include "group/keytree.h"

typedef struct
{
  FlowsigMergeFunc merge;
  /* NULL until the trees of all the parts have come. */
  FlowsigNode *root;
  FlowsigNode *trees[FLOWSIG_GROUP_MAX_MEMBERS];
  guint trees_due;
  /* This member's own part, until its sponsor has sent the same tree. */
  FlowsigNode *own;
  guint sponsor;
  gboolean is_filling;
} State;

/* Finds the secrets from this member's leaf up to `top`, which has no hole
 * below it. */
static gboolean
find_secrets (FlowsigRun *run, FlowsigNode *node, const FlowsigNode *top)
{
  for (; node->has_secret && node != top; node = node->parent) {
    g_auto (FlowsigPoint) shared = { 0 };

    if (node->parent->has_secret)
      continue;
    flowsig_point_multiply (run->curve, &shared, &node->secret,
        &flowsig_node_get_sibling (node)->key);
    flowsig_scalar_from_point (run->curve, &node->parent->secret, &shared);
    node->parent->has_secret = TRUE;
  }
  return top->has_secret;
}

static FlowsigNode *
lowest_hole (FlowsigNode *node)
{
  while (node && node->has_key)
    node = node->parent;
  return node;
}

static gboolean
can_be_filled (const FlowsigNode *hole)
{
  return !hole->left || (hole->left->has_key && hole->right->has_key);
}

/* Nobody needs the root's key, unless the tree is about to merge. */
static gboolean
needs_key (const State *state, const FlowsigNode *hole)
{
  return hole->parent || !hole->left || !state->root;
}

/* Appends the keys of as many holes above `leaf` as this member can fill. */
static gboolean
make_keys (State *state, FlowsigRun *run, FlowsigNode *leaf, GByteArray *keys)
{
  FlowsigNode *node = lowest_hole (leaf);

  if (node == leaf) {
    flowsig_scalar_random (run->curve, &leaf->secret);
    leaf->has_secret = TRUE;
  }
  for (; find_secrets (run, leaf, node); node = node->parent) {
    FlowsigPoint key;

    flowsig_point_multiply (run->curve, &key, &node->secret, NULL);
    flowsig_append (keys, &key, sizeof key);
    if (!node->parent || !needs_key (state, node->parent) ||
        !flowsig_node_get_sibling (node)->has_key)
      return TRUE;
  }
  return FALSE;
}

static gboolean
fill_holes (
    const State *state, FlowsigRun *run, FlowsigNode *hole, FlowsigCursor *keys)
{
  do {
    if (!hole || !can_be_filled (hole) || !needs_key (state, hole) ||
        !flowsig_point_read (run->curve, keys, &hole->key))
      return FALSE;
    hole->has_key = TRUE;
    hole = hole->parent;
  } while (keys->rest.size > 0);
  return TRUE;
}

/* The hole that it is this member's turn to fill, or NULL. */
static FlowsigNode *
find_turn (const State *state, FlowsigNode *leaf)
{
  FlowsigNode *hole = lowest_hole (leaf);

  return hole && can_be_filled (hole) && needs_key (state, hole) &&
          flowsig_node_get_rightmost (hole) == leaf
      ? hole
      : NULL;
}

static gboolean
advance (State *state, FlowsigRun *run)
{
  FlowsigNode *root = state->root;
  FlowsigNode *leaf = flowsig_node_find_leaf (root, run->self);

  if (root->left ? !can_be_filled (root) : !root->has_key) {
    if (state->is_filling || !find_turn (state, leaf))
      return TRUE;
    state->is_filling = TRUE;
    return make_keys (state, run, leaf, flowsig_run_send (run));
  }

  if (!find_secrets (run, leaf, root))
    return FALSE;
  flowsig_run_finish (run, &root->secret);
  return TRUE;
}

static gboolean
send_tree (
    State *state, FlowsigRun *run, const FlowsigNode *tree, FlowsigNode *leaf)
{
  g_autoptr (GByteArray) keys = g_byte_array_new ();

  if (!make_keys (state, run, leaf, keys) ||
      !fill_holes (
          state, run, leaf, &(FlowsigCursor){ { keys->data, keys->len } }))
    return FALSE;
  flowsig_node_write (tree, flowsig_run_send (run));
  return TRUE;
}

gpointer
flowsig_sponsor_start (
    FlowsigRun *run, gconstpointer previous, FlowsigMergeFunc merge)
{
  const State *old = previous;
  State *state = g_new0 (State, 1);
  FlowsigNode *tree, *sponsor;

  state->merge = merge;
  if (old)
    tree = flowsig_node_prune (old->root, run, &sponsor);
  else
    tree = sponsor = flowsig_node_new_leaf (run, run->self);
  flowsig_node_forget_keys (sponsor);

  if (flowsig_run_count_parts (run) == 1) {
    state->root = tree;
    run->curve->failed |= !advance (state, run);
    return state;
  }
  state->trees_due = flowsig_run_count_parts (run);
  state->own = tree;
  state->sponsor = sponsor->member;
  if (sponsor->member == run->self)
    run->curve->failed |= !send_tree (state, run, tree, sponsor);
  return state;
}

/* Only a part's own members can check its tree. That is enough, since no epoch
 * is used unless they confirm it. */
static gboolean
receive_tree (State *state, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  guint part = run->parts[from];
  FlowsigNode **tree = &state->trees[part];

  if (*tree)
    return FALSE;
  *tree = flowsig_node_read (step, run, part);
  if (!*tree)
    return FALSE;
  if (part == run->parts[run->self]) {
    if (from != state->sponsor ||
        !flowsig_node_take_path (state->own, *tree, from))
      return FALSE;
    flowsig_node_free (*tree);
    *tree = g_steal_pointer (&state->own);
  }
  if (--state->trees_due > 0)
    return TRUE;

  state->root = g_steal_pointer (&state->trees[0]);
  for (guint i = 1; i < flowsig_run_count_parts (run); i++)
    state->root =
        state->merge (state->root, g_steal_pointer (&state->trees[i]));
  return advance (state, run);
}

gboolean
flowsig_sponsor_receive (
    gpointer data, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  State *state = data;

  if (!state->root)
    return receive_tree (state, run, from, step);

  if (from == run->self)
    state->is_filling = FALSE;
  return fill_holes (state, run,
             find_turn (state, flowsig_node_find_leaf (state->root, from)),
             step) &&
      advance (state, run);
}

void
flowsig_sponsor_free (gpointer data)
{
  State *state = data;

  flowsig_node_free (state->root);
  flowsig_node_free (state->own);
  for (gsize i = 0; i < G_N_ELEMENTS (state->trees); i++)
    flowsig_node_free (state->trees[i]);
  g_free (state);
}
