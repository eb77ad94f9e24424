/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* No tree has more levels than a group has members, which bounds the recursion.
 */
// NOLINTBEGIN(misc-no-recursion)
#include "group/keytree.h"

#include "base/secret.h"

#define IS_LEAF 1
#define HAS_KEY 2

FlowsigNode *
flowsig_node_new_leaf (const FlowsigRun *run, guint member)
{
  FlowsigNode *leaf = g_new0 (FlowsigNode, 1);

  leaf->id = run->ids[member];
  leaf->member = member;
  return leaf;
}

void
flowsig_node_free (FlowsigNode *node)
{
  if (!node)
    return;
  flowsig_node_free (node->left);
  flowsig_node_free (node->right);
  flowsig_secret_free (node, sizeof *node);
}

FlowsigNode *
flowsig_node_graft (FlowsigNode *node, FlowsigNode *added)
{
  FlowsigNode *hole = g_new (FlowsigNode, 1);

  *hole = (FlowsigNode){ node->parent, node, added };
  if (node->parent)
    *(node->parent->left == node ? &node->parent->left : &node->parent->right) =
        hole;
  node->parent = added->parent = hole;

  flowsig_node_forget_keys (hole);
  for (;; hole = hole->parent) {
    hole->height = MAX (hole->left->height, hole->right->height) + 1;
    if (!hole->parent)
      return hole;
  }
}

void
flowsig_node_forget_keys (FlowsigNode *node)
{
  for (; node; node = node->parent) {
    node->has_key = node->has_secret = FALSE;
    flowsig_secret_wipe (&node->secret);
  }
}

static guint
depth_of (const FlowsigNode *node)
{
  guint depth = 0;

  for (; node->parent; node = node->parent)
    depth++;
  return depth;
}

/* `promoted` gets the nodes that took their parent's place. */
static FlowsigNode *
copy_part (const FlowsigNode *old, const FlowsigRun *run, GPtrArray *promoted)
{
  guint before = promoted->len;
  FlowsigNode *copy;

  if (old->left) {
    FlowsigNode *left = copy_part (old->left, run, promoted);
    FlowsigNode *right = copy_part (old->right, run, promoted);

    if (!left || !right) {
      if (left || right)
        g_ptr_array_add (promoted, left ? left : right);
      return left ? left : right;
    }
    copy = flowsig_node_graft (left, right);
  } else {
    gint member = flowsig_run_find_companion (run, &old->id);

    if (member < 0)
      return NULL;
    copy = flowsig_node_new_leaf (run, (guint) member);
  }

  /* A leaver knows the secret of every node that was above it. */
  if (old->has_key && promoted->len == before) {
    copy->has_key = TRUE;
    copy->key = old->key;
    copy->has_secret = old->has_secret;
    copy->secret = old->secret;
  }
  return copy;
}

static gboolean
is_leaf (const FlowsigNode *node, guint depth, gconstpointer unused)
{
  return !node->left;
}

FlowsigNode *
flowsig_node_prune (
    const FlowsigNode *tree, const FlowsigRun *run, FlowsigNode **sponsor)
{
  g_autoptr (GPtrArray) promoted = g_ptr_array_new ();
  FlowsigNode *copy = copy_part (tree, run, promoted);
  FlowsigNode *deepest = NULL;

  for (guint i = 0; i < promoted->len; i++)
    if (!deepest || depth_of (promoted->pdata[i]) >= depth_of (deepest))
      deepest = promoted->pdata[i];
  *sponsor = deepest ? flowsig_node_get_rightmost (deepest)
                     : flowsig_node_find_shallowest (copy, is_leaf, NULL);
  return copy;
}

gboolean
flowsig_node_take_path (
    FlowsigNode *tree, const FlowsigNode *sent, guint sponsor)
{
  if (!tree->left != !sent->left || tree->member != sent->member)
    return FALSE;
  if (flowsig_node_find_leaf (tree, sponsor)) {
    tree->has_key = sent->has_key;
    tree->key = sent->key;
  }
  return tree->has_key == sent->has_key &&
      (!tree->has_key ||
          memcmp (&tree->key, &sent->key, sizeof tree->key) == 0) &&
      (!tree->left ||
          (flowsig_node_take_path (tree->left, sent->left, sponsor) &&
              flowsig_node_take_path (tree->right, sent->right, sponsor)));
}

FlowsigNode *
flowsig_node_get_sibling (const FlowsigNode *node)
{
  return node->parent->left == node ? node->parent->right : node->parent->left;
}

FlowsigNode *
flowsig_node_get_rightmost (FlowsigNode *node)
{
  while (node->right)
    node = node->right;
  return node;
}

FlowsigNode *
flowsig_node_find_leaf (FlowsigNode *tree, guint member)
{
  if (!tree->left)
    return tree->member == member ? tree : NULL;

  FlowsigNode *leaf = flowsig_node_find_leaf (tree->right, member);
  return leaf ? leaf : flowsig_node_find_leaf (tree->left, member);
}

FlowsigNode *
flowsig_node_find_shallowest (FlowsigNode *tree,
    gboolean (*suits) (
        const FlowsigNode *node, guint depth, gconstpointer user_data),
    gconstpointer user_data)
{
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();

  g_ptr_array_add (queue, tree);
  for (guint i = 0; i < queue->len; i++) {
    FlowsigNode *node = queue->pdata[i];

    if (suits (node, depth_of (node), user_data))
      return node;
    if (node->left) {
      g_ptr_array_add (queue, node->right);
      g_ptr_array_add (queue, node->left);
    }
  }
  return NULL;
}

void
flowsig_node_write (const FlowsigNode *tree, GByteArray *to)
{
  flowsig_append_number (
      to, 1, (tree->left ? 0 : IS_LEAF) | (tree->has_key ? HAS_KEY : 0));
  if (tree->left) {
    flowsig_node_write (tree->left, to);
    flowsig_node_write (tree->right, to);
  } else {
    flowsig_append_number (to, 2, tree->member);
  }
  if (tree->has_key)
    flowsig_append (to, &tree->key, sizeof tree->key);
}

typedef struct
{
  FlowsigCursor *cursor;
  const FlowsigRun *run;
  gboolean is_missing[FLOWSIG_GROUP_MAX_MEMBERS];
  guint forks_left;
} Reading;

static FlowsigNode *
read_node (Reading *reading)
{
  guint64 flags = flowsig_cursor_number (reading->cursor, 1);
  FlowsigNode *node;

  if (flags == (IS_LEAF | HAS_KEY)) {
    guint member = (guint) flowsig_cursor_number (reading->cursor, 2);

    if (member >= reading->run->size || !reading->is_missing[member])
      return NULL;
    reading->is_missing[member] = FALSE;
    node = flowsig_node_new_leaf (reading->run, member);
  } else if ((flags == 0 || flags == HAS_KEY) && reading->forks_left > 0) {
    reading->forks_left--;

    FlowsigNode *left = read_node (reading);
    FlowsigNode *right = left ? read_node (reading) : NULL;
    if (!right) {
      flowsig_node_free (left);
      return NULL;
    }
    node = flowsig_node_graft (left, right);
  } else {
    return NULL;
  }

  node->has_key = (flags & HAS_KEY) != 0;
  if (node->has_key &&
      ((node->left && !(node->left->has_key && node->right->has_key)) ||
          !flowsig_point_read (
              reading->run->curve, reading->cursor, &node->key)))
    g_clear_pointer (&node, flowsig_node_free);
  return node;
}

FlowsigNode *
flowsig_node_read (FlowsigCursor *cursor, const FlowsigRun *run, guint part)
{
  Reading reading = { cursor, run,
    .forks_left = flowsig_run_count_part (run, part) - 1 };

  for (guint i = 0; i < run->size; i++)
    reading.is_missing[i] = run->parts[i] == part;

  FlowsigNode *tree = read_node (&reading);
  if (reading.forks_left > 0)
    g_clear_pointer (&tree, flowsig_node_free);
  return tree;
}
// NOLINTEND(misc-no-recursion)
