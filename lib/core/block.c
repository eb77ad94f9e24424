/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/block.h"

typedef struct _Block Block;

struct _FlowsigVerified
{
  Block *block;
  const FlowsigProof *proof;
};

struct _Block
{
  FlowsigBlock parent;
  FlowsigVerified verified;
  /* Not the key itself, which is large and may be withdrawn long before. */
  guint8 fingerprint[FLOWSIG_DIGEST_SIZE];
  gsize signature_size;
  /* NULL in a linked mode. */
  GRefString *context;
  gsize header_size;

  /* Guards `levels_passed`, and is held while it rises. */
  GMutex lock;
  guint levels_passed;

  /* The signature, the block header, then the tree's table. */
  guint8 data[];
};

/* The only signature check that a packet's verdict rests on. */
static Block *
open_root (FlowsigKey *key, guint levels, const FlowsigHeader *header,
    const FlowsigSalt *salt, const FlowsigDigest *root, FlowsigSlice signature,
    gsize room)
{
  guint8 statement[FLOWSIG_STATEMENT_SIZE];

  flowsig_write_statement (salt, root, statement);
  if (signature.size != key->material.signature_size ||
      !flowsig_key_verify_levels (key,
          (FlowsigSlice){ statement, sizeof statement }, signature.data, 0,
          levels))
    return NULL;

  gsize memory = sizeof (Block) + signature.size + room;
  const FlowsigBlock parent = { *header, *salt, levels, memory };
  Block *block =
      memcpy (g_atomic_rc_box_alloc0 (memory), &parent, sizeof parent);
  g_mutex_init (&block->lock);
  memcpy (block->fingerprint, key->fingerprint, FLOWSIG_DIGEST_SIZE);
  block->signature_size = signature.size;
  block->levels_passed = levels;
  memcpy (block->data, signature.data, signature.size);
  return block;
}

static FlowsigVerified *
issue (Block *block, const FlowsigProof *proof)
{
  block->verified = (FlowsigVerified){ block, proof };
  return &block->verified;
}

FlowsigBlock *
flowsig_verified_redeem (FlowsigVerified *verified, const FlowsigProof *proof)
{
  return verified && g_steal_pointer (&verified->proof) == proof
      ? &verified->block->parent
      : NULL;
}

static FlowsigClaim
make_claim (const FlowsigSalt *salt, const FlowsigLeaf *leaf)
{
  const FlowsigProof *proof = leaf->proof;
  FlowsigClaim claim = { &proof->header, salt, proof->index, proof->rest.data };
  const FlowsigEarlyHash *early = leaf->early;

  if (early && early->is_set &&
      memcmp (&early->prefix, &salt->prefix, sizeof salt->prefix) == 0)
    claim.leaf = early->digest;
  else
    flowsig_hash_leaves (&salt, leaf, 1, &claim.leaf);
  return claim;
}

static guint8 *
table_of (Block *block)
{
  return block->data + block->signature_size + block->header_size;
}

FlowsigVerified *
flowsig_block_open (FlowsigKey *key, GRefString *context, guint levels,
    const FlowsigLeaf *leaf, FlowsigBlock **opened)
{
  const FlowsigProof *proof = leaf->proof;
  FlowsigBlockHeader header;
  FlowsigSalt salt;
  FlowsigTrail trail;

  flowsig_proof_get_block_header (proof, &header);
  flowsig_salt_init (&salt, (FlowsigSlice){ header.data, header.size },
      key->fingerprint, context);
  FlowsigClaim claim = make_claim (&salt, leaf);
  Block *block = open_root (key, levels, &proof->header, &salt,
      flowsig_tree_find_root (&claim, &trail), proof->signature,
      header.size + flowsig_tree_table_size (&proof->header));
  if (!block)
    return NULL;

  block->context = g_ref_string_acquire (context);
  block->header_size = header.size;
  memcpy (block->data + proof->signature.size, header.data, header.size);
  flowsig_tree_remember (&claim, &trail, table_of (block));
  *opened = &block->parent;
  return issue (block, proof);
}

gboolean
flowsig_block_is_signed_by (const FlowsigBlock *block, const FlowsigKey *key)
{
  return memcmp (((const Block *) block)->fingerprint, key->fingerprint,
             FLOWSIG_DIGEST_SIZE) == 0;
}

gboolean
flowsig_block_matches (const FlowsigBlock *block, const FlowsigKey *key,
    const gchar *context, const FlowsigProof *proof)
{
  const Block *self = (const Block *) block;
  FlowsigSlice signature = proof->signature;
  FlowsigBlockHeader header;

  flowsig_proof_get_block_header (proof, &header);
  return flowsig_block_is_signed_by (block, key) &&
      (context == self->context || g_strcmp0 (context, self->context) == 0) &&
      signature.size == self->signature_size &&
      header.size == self->header_size &&
      memcmp (signature.data, self->data, signature.size) == 0 &&
      memcmp (header.data, self->data + signature.size, header.size) == 0;
}

FlowsigVerified *
flowsig_block_join (FlowsigBlock *block, const FlowsigKey *key,
    const gchar *context, const FlowsigLeaf *leaf)
{
  Block *self = (Block *) block;
  FlowsigTrail trail;

  if (!flowsig_block_matches (block, key, context, leaf->proof))
    return NULL;
  FlowsigClaim claim = make_claim (&block->salt, leaf);
  if (!flowsig_tree_agrees (&claim, table_of (self), &trail))
    return NULL;
  flowsig_tree_remember (&claim, &trail, table_of (self));
  return issue (self, leaf->proof);
}

guint
flowsig_block_raise (FlowsigBlock *block, const FlowsigKey *key, guint level)
{
  Block *self = (Block *) block;

  if (!flowsig_block_is_signed_by (block, key))
    return 0;
  level = MIN (level, key->material.levels);
  g_mutex_lock (&self->lock);
  guint passed = self->levels_passed;
  if (passed > 0 && passed < level)
    passed = self->levels_passed =
        flowsig_key_verify_levels (
            key, (FlowsigSlice){ 0 }, self->data, passed, level)
        ? level
        : 0;
  g_mutex_unlock (&self->lock);
  return passed;
}

FlowsigBlock *
flowsig_block_open_linked (FlowsigKey *key, const FlowsigHeader *header,
    const FlowsigSalt *salt, const FlowsigDigest *root, FlowsigSlice signature)
{
  return flowsig_mode_is_linked (header->mode)
      ? (FlowsigBlock *) open_root (
            key, key->material.levels, header, salt, root, signature, 0)
      : NULL;
}

FlowsigVerified *
flowsig_block_vouch (FlowsigBlock *block, const FlowsigProof *proof)
{
  return flowsig_mode_is_linked (block->header.mode) &&
          proof->header.mode == block->header.mode
      ? issue ((Block *) block, proof)
      : NULL;
}

FlowsigBlock *
flowsig_block_ref (FlowsigBlock *block)
{
  return g_atomic_rc_box_acquire (block);
}

static void
block_clear (gpointer data)
{
  Block *block = data;

  g_clear_pointer (&block->context, g_ref_string_release);
  g_mutex_clear (&block->lock);
}

void
flowsig_block_unref (FlowsigBlock *block)
{
  g_atomic_rc_box_release_full (block, block_clear);
}
