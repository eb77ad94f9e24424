/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The hashes of a block, as docs/wire-format.md defines them. Each starts with
 * the block's salt, then a tag and its place, so none can stand for another.
 * A forger therefore has one target for each try, and no use for a collision
 * found beforehand, which is why 16 bytes of a hash are enough. */
#pragma once

#include "core/proof.h"
#include "sha/sha.h"

#define FLOWSIG_STATEMENT_SIZE (13 + 2 * FLOWSIG_DIGEST_SIZE)
#define FLOWSIG_NODE_PLACE_SIZE 4

enum
{
  FLOWSIG_TAG_LEAF,
  FLOWSIG_TAG_NODE,
  FLOWSIG_TAG_LEAF_WITH_PIECES,
  FLOWSIG_TAG_LINKED,
  FLOWSIG_TAG_ONE_TIME_STEP,
};

/* The hash of a block's header, key and context; and SHA-256's state after that
 * hash, padded to 64 bytes. The wire format calls them P and K. */
typedef struct
{
  FlowsigDigest prefix;
  FlowsigShaMidstate midstate;
} FlowsigSalt;

/* A leaf's hash, taken before its turn under the salt with that prefix. */
typedef struct
{
  gboolean is_set;
  FlowsigDigest prefix;
  FlowsigDigest digest;
} FlowsigEarlyHash;

/* One message, as `head || body`, and its proof. */
typedef struct
{
  const FlowsigProof *proof;
  FlowsigSlice head;
  FlowsigRange body;
  /* Only a verifier's, and may be NULL. */
  const FlowsigEarlyHash *early;
} FlowsigLeaf;

void flowsig_salt_init (FlowsigSalt *salt, FlowsigSlice block_header,
    const guint8 *fingerprint, const gchar *context);

/* Up to FLOWSIG_SHA_BATCH, each under its own salt. They cost less together. */
void flowsig_hash_leaves (const FlowsigSalt *const *salts,
    const FlowsigLeaf *leaves, guint count, FlowsigDigest *digests);

static inline void
flowsig_write_node_place (guint8 *place, guint level, guint position)
{
  flowsig_write_be (place, FLOWSIG_NODE_PLACE_SIZE,
      FLOWSIG_TAG_NODE << 24 | level << 16 | position);
}

/* The node's children are the three slices, in order. */
void flowsig_hash_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice children[3], FlowsigDigest *digest);

/* What is signed. */
void flowsig_write_statement (const FlowsigSalt *salt,
    const FlowsigDigest *root, guint8 statement[FLOWSIG_STATEMENT_SIZE]);
