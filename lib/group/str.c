/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* STR, the skinny tree: every right child is a leaf. */
#include "group/keytree.h"

/* Stacks the added members on top, one by one. */
static FlowsigNode *
merge (FlowsigNode *tree, FlowsigNode *added)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();

  g_ptr_array_add (pending, added);
  while (pending->len > 0) {
    FlowsigNode *node = g_ptr_array_steal_index (pending, pending->len - 1);

    if (node->left) {
      g_ptr_array_add (pending, node->right);
      g_ptr_array_add (pending, node->left);
      node->left = node->right = NULL;
      flowsig_node_free (node);
    } else {
      tree = flowsig_node_graft (tree, node);
    }
  }
  return tree;
}

static gpointer
str_start (FlowsigRun *run, gconstpointer previous)
{
  return flowsig_sponsor_start (run, previous, merge);
}

const FlowsigProtocol flowsig_str_protocol = { "str", str_start,
  flowsig_sponsor_receive, flowsig_sponsor_free };
