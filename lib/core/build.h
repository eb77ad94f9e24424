/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signer's side: building a tree, and writing proofs. */
#pragma once

#include "core/tree.h"

void flowsig_tree_build (const FlowsigHeader *header, const FlowsigSalt *salt,
    const FlowsigDigest *leaves, guint8 *table, FlowsigDigest *root);
void flowsig_tree_write_path (const FlowsigHeader *header, const guint8 *table,
    guint index, guint8 *path);

/* The nodes at `position` and after it, whose children take `size` bytes each,
 * and follow each other. */
void flowsig_hash_node_pair (const FlowsigSalt *salt, guint level,
    guint position, const guint8 *children, gsize size,
    FlowsigDigest digests[2]);

/* `now` is in microseconds. */
gboolean flowsig_header_set_time (
    FlowsigHeader *header, gint64 now, GError **error);

/* In a linked mode, that is only the common header. */
void flowsig_header_encode (
    const FlowsigHeader *header, FlowsigBlockHeader *encoded);

/* The bytes that this many certificate pieces take in a proof. */
static inline gsize
flowsig_pieces_size (gsize count)
{
  return count > 0 ? 1 + count * FLOWSIG_PIECE_SIZE : 0;
}

/* Writes the header with the form, index and pieces of `proof`, and returns the
 * byte after them. */
guint8 *flowsig_proof_start (guint8 *to, const FlowsigBlockHeader *block_header,
    const FlowsigProof *proof);
