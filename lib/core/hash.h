/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every hash that docs/wire-format.md defines. */
#pragma once

#include "core/header.h"
#include "sha/sha.h"

#define FLOWSIG_STATEMENT_SIZE (13 + 2 * FLOWSIG_DIGEST_SIZE)

/* A block's P, and the state of SHA-256 after K. */
typedef struct
{
  FlowsigDigest prefix;
  FlowsigShaState midstate;
} FlowsigSalt;

typedef struct
{
  guint form;
  guint extension_id;
  guint index;
  /* Certificate pieces, and how many they are. */
  FlowsigSlice pieces;
  guint n_pieces;
  const GByteArray *head;
  FlowsigRange body;
} FlowsigLeaf;

void flowsig_salt_init (FlowsigSalt *salt, FlowsigSlice block_header,
    const guint8 *fingerprint, const gchar *context);

/* `count` is 1 or 2. Two take little longer than one. */
void flowsig_hash_leaves (const FlowsigSalt *salt, const FlowsigLeaf *leaves,
    guint count, FlowsigDigest *digests);

/* `children` holds the node's children in order, in up to three runs. */
void flowsig_hash_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice *children, guint n_runs, FlowsigDigest *digest);

/* The nodes at `position` and after it, whose children take `size` bytes each,
 * and follow each other. */
void flowsig_hash_node_pair (const FlowsigSalt *salt, guint level,
    guint position, const guint8 *children, gsize size,
    FlowsigDigest digests[2]);

void flowsig_write_statement (const FlowsigSalt *salt,
    const FlowsigDigest *root, guint8 statement[FLOWSIG_STATEMENT_SIZE]);

/* From the nonce of block `counter`, the nonce of the block before it.
 * `previous` may be `nonce`. */
void flowsig_hash_nonce (
    guint32 instance, guint32 counter, const guint8 *nonce, guint8 *previous);

void flowsig_hash_piece (FlowsigSlice piece, FlowsigDigest *digest);

/* A packet in a linked mode. `covered` starts its proof of `proof_size` bytes.
 */
void flowsig_hash_linked (const FlowsigSalt *salt, guint extension_id,
    FlowsigSlice covered, gsize proof_size, const GByteArray *head,
    FlowsigRange body, FlowsigDigest *digest);

/* One step in a one-time key. `digest` may be the input. */
void flowsig_hash_step (const FlowsigSalt *salt, guint index, guint chain,
    guint step, FlowsigSlice input, FlowsigDigest *digest);
