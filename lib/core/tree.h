/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Wong and Lam's tree chaining, of any degree; a star is the widest tree. Both
 * ends keep a block's hashes in a table, which starts as zeros. */
#pragma once

#include "core/hash.h"

/* Leaves, and the ten levels above 1,024 of them. */
#define FLOWSIG_MAX_TREE_HEIGHT 11

gsize flowsig_tree_table_size (const FlowsigHeader *header);

/* No path is longer than that of index 0. */
gsize flowsig_tree_path_size (const FlowsigHeader *header, guint index);

/* Divides the rest of a proof into its path and its signature. */
gboolean flowsig_tree_parse (FlowsigProof *proof) G_GNUC_WARN_UNUSED_RESULT;

/* One packet's claim to a place in a block. */
typedef struct
{
  const FlowsigHeader *header;
  const FlowsigSalt *salt;
  guint index;
  const guint8 *path;
  FlowsigDigest leaf;
} FlowsigClaim;

/* The hashes computed from one claim, kept aside until it has verified. */
typedef struct
{
  FlowsigDigest nodes[FLOWSIG_MAX_TREE_HEIGHT];
  guint length;
} FlowsigTrail;

/* For a block not seen before: the root that the claim leads to. */
const FlowsigDigest *flowsig_tree_find_root (
    const FlowsigClaim *claim, FlowsigTrail *trail);

/* For a verified block: whether the leaf and the whole path agree with it. */
gboolean flowsig_tree_agrees (const FlowsigClaim *claim, const guint8 *table,
    FlowsigTrail *trail) G_GNUC_WARN_UNUSED_RESULT;

void flowsig_tree_remember (
    const FlowsigClaim *claim, const FlowsigTrail *trail, guint8 *table);
