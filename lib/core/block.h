/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A block whose signature has verified, and what shows a packet to be of it. */
#pragma once

#include "core/tree.h"
#include "key/key-private.h"

/* Counted, and released on any thread. Only this file's functions make one. */
typedef struct
{
  const FlowsigHeader header;
  const FlowsigSalt salt;
  /* How many of its key's levels it passed when it was opened. */
  const guint levels;
  const gsize memory;
} FlowsigBlock;

gboolean flowsig_block_is_signed_by (
    const FlowsigBlock *block, const FlowsigKey *key);

FlowsigBlock *flowsig_block_ref (FlowsigBlock *block);
void flowsig_block_unref (FlowsigBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigBlock, flowsig_block_unref)

/* Stands for the fact that a block's signature covers one packet. The type is
 * incomplete, so no other file can make one. It lasts until the block's next.
 */
typedef struct _FlowsigVerified FlowsigVerified;

/* Uses it up. NULL if it is NULL, used, or of another packet's proof. */
FlowsigBlock *flowsig_verified_redeem (
    FlowsigVerified *verified, const FlowsigProof *proof);

/* For a block's first packet: checks the signature over the root that its path
 * leads to, and gives `opened` a reference if that passes. NULL if not. */
FlowsigVerified *flowsig_block_open (FlowsigKey *key, GRefString *context,
    guint levels, const FlowsigLeaf *leaf, FlowsigBlock **opened)
    G_GNUC_WARN_UNUSED_RESULT;

/* Whether the proof has the block's header and signature, and `key` and
 * `context` are those that it was opened with. */
gboolean flowsig_block_matches (const FlowsigBlock *block,
    const FlowsigKey *key, const gchar *context, const FlowsigProof *proof);

/* For its other packets: needs hashes, but no signature check. */
FlowsigVerified *flowsig_block_join (FlowsigBlock *block, const FlowsigKey *key,
    const gchar *context, const FlowsigLeaf *leaf) G_GNUC_WARN_UNUSED_RESULT;

/* Checks the signature's levels up to `level`, each once, from any thread.
 * Returns how many have passed so far, or 0 once one has failed. P-256, like
 * most schemes, has one level. */
guint flowsig_block_raise (
    FlowsigBlock *block, const FlowsigKey *key, guint level);

/* The linked modes find their own way from a packet to the root. They open its
 * block with the first, and vouch for each packet with the second. Both refuse
 * trees and stars. */
FlowsigBlock *flowsig_block_open_linked (FlowsigKey *key,
    const FlowsigHeader *header, const FlowsigSalt *salt,
    const FlowsigDigest *root, FlowsigSlice signature);
FlowsigVerified *flowsig_block_vouch (
    FlowsigBlock *block, const FlowsigProof *proof);
