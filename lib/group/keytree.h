/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The key tree of TGDH and STR: a binary tree with a member at each leaf, and a
 * blinded key at each node. A node whose key is not known is a hole, and so is
 * every node above it.
 *
 * A node's key comes only from a member below it, and goes when any member
 * below it does. So nothing that a member has said outlasts it. */
#pragma once

#include "group/protocol.h"

typedef struct _FlowsigNode FlowsigNode;

struct _FlowsigNode
{
  FlowsigNode *parent;
  /* Both are NULL in a leaf. */
  FlowsigNode *left;
  FlowsigNode *right;
  guint height;

  /* In a leaf: who it is, and its index in the run. */
  FlowsigMemberId id;
  guint member;

  gboolean has_key;
  FlowsigPoint key;
  /* Only above this member. It goes with the key. */
  gboolean has_secret;
  FlowsigSecret secret;
};

FlowsigNode *flowsig_node_new_leaf (const FlowsigRun *run, guint member);
void flowsig_node_free (FlowsigNode *node);

/* Puts a hole in the place of `node`, with it on the left and `added` on the
 * right. Returns the root. */
FlowsigNode *flowsig_node_graft (FlowsigNode *node, FlowsigNode *added);

/* A copy with only this member's part, which `tree` must have. `sponsor` gets
 * the leaf that is to renew its share: beside the deepest leaver, if any. */
FlowsigNode *flowsig_node_prune (
    const FlowsigNode *tree, const FlowsigRun *run, FlowsigNode **sponsor);

/* Takes the keys of the sponsor's leaf, and of the nodes above it, from `sent`.
 * FALSE if the trees differ in anything else. */
gboolean flowsig_node_take_path (FlowsigNode *tree, const FlowsigNode *sent,
    guint sponsor) G_GNUC_WARN_UNUSED_RESULT;

/* Makes holes of the node and all above it. */
void flowsig_node_forget_keys (FlowsigNode *node);

FlowsigNode *flowsig_node_get_sibling (const FlowsigNode *node);
FlowsigNode *flowsig_node_get_rightmost (FlowsigNode *node);
FlowsigNode *flowsig_node_find_leaf (FlowsigNode *tree, guint member);

/* The rightmost of the shallowest nodes that suit, or NULL. */
FlowsigNode *flowsig_node_find_shallowest (FlowsigNode *tree,
    gboolean (*suits) (
        const FlowsigNode *node, guint depth, gconstpointer user_data),
    gconstpointer user_data);

void flowsig_node_write (const FlowsigNode *tree, GByteArray *to);
/* NULL unless it has each member of the part once, with a key, and no other. */
FlowsigNode *flowsig_node_read (
    FlowsigCursor *cursor, const FlowsigRun *run, guint part);

/* Agreement over a key tree. TGDH and STR differ only in how trees merge: this
 * takes both, of which `tree` has at least as many members, and returns the
 * root. */
typedef FlowsigNode *(*FlowsigMergeFunc) (
    FlowsigNode *tree, FlowsigNode *added);

gpointer flowsig_sponsor_start (
    FlowsigRun *run, gconstpointer previous, FlowsigMergeFunc merge);
gboolean flowsig_sponsor_receive (
    gpointer data, FlowsigRun *run, guint from, FlowsigCursor *step);
void flowsig_sponsor_free (gpointer data);
