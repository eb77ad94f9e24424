/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A chaining mode ties each packet of a block to the one root that is signed.
 * The bytes that a packet carries for that are its path. */
#pragma once

#include "core/hash.h"

/* Leaves, and the ten levels above 1,024 of them. */
#define FLOWSIG_MAX_LEVELS 11

/* The hashes computed from one packet, kept aside until it has verified. */
typedef struct
{
  FlowsigDigest nodes[FLOWSIG_MAX_LEVELS];
  guint length;
} FlowsigTrail;

/* One packet's claim to a place in a block. */
typedef struct
{
  const FlowsigHeader *header;
  const FlowsigSalt *salt;
  guint index;
  const guint8 *path;
  FlowsigDigest leaf;
} FlowsigClaim;

/* Both ends keep a block's hashes in a table, which starts as zeros. */
typedef struct
{
  /* No path is longer than that of index 0. */
  gsize (*path_size) (const FlowsigHeader *header, guint index);
  gsize (*table_size) (const FlowsigHeader *header);

  void (*build) (const FlowsigHeader *header, const FlowsigSalt *salt,
      const FlowsigDigest *leaves, guint8 *table, FlowsigDigest *root);
  void (*write_path) (const FlowsigHeader *header, const guint8 *table,
      guint index, guint8 *path);

  /* For a block not seen before: the root that the claim leads to. */
  const FlowsigDigest *(*find_root) (
      const FlowsigClaim *claim, FlowsigTrail *trail);
  /* For a verified block: whether leaf and whole path agree with it. */
  gboolean (*agrees) (
      const FlowsigClaim *claim, const guint8 *table, FlowsigTrail *trail);
  void (*remember) (
      const FlowsigClaim *claim, const FlowsigTrail *trail, guint8 *table);
} FlowsigChain;

extern const FlowsigChain flowsig_tree_chain;

/* NULL for an unknown mode. */
const FlowsigChain *flowsig_chain_for_mode (FlowsigMode mode);
