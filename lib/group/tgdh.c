/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tree-based group Diffie-Hellman, whose tree stays about balanced. */
#include "group/keytree.h"

typedef struct
{
  guint height;
  guint added_height;
} Heights;

static gboolean
has_room (const FlowsigNode *node, guint depth, gconstpointer data)
{
  const Heights *heights = data;

  return depth + 1 + MAX (node->height, heights->added_height) <=
      heights->height;
}

/* As high up as leaves the tree no taller, or else at the root. */
static FlowsigNode *
merge (FlowsigNode *tree, FlowsigNode *added)
{
  FlowsigNode *taller = added->height > tree->height ? added : tree;
  FlowsigNode *shorter = taller == tree ? added : tree;
  FlowsigNode *place = flowsig_node_find_shallowest (
      taller, has_room, &(Heights){ taller->height, shorter->height });

  return flowsig_node_graft (place ? place : taller, shorter);
}

static gpointer
tgdh_start (FlowsigRun *run, gconstpointer previous)
{
  return flowsig_sponsor_start (run, previous, merge);
}

const FlowsigProtocol flowsig_tgdh_protocol = { "tgdh", tgdh_start,
  flowsig_sponsor_receive, flowsig_sponsor_free };
