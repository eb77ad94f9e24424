/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signs a block as a tree or a star. */
#include "sign/signer-private.h"

#include "base/error.h"
#include "core/build.h"
#include "trust/pieces.h"

typedef struct
{
  FlowsigHeader header;
  FlowsigBlockHeader encoded;
  gsize signature_size;
} Block;

static gsize
proof_size (const Block *block, guint index, gsize n_pieces)
{
  return block->encoded.size + flowsig_pieces_size (n_pieces) +
      flowsig_tree_path_size (&block->header, index) + block->signature_size;
}

gsize
flowsig_tree_max_proof_size (const FlowsigOrigin *origin, guint count)
{
  Block block = { origin->shape,
    .signature_size = flowsig_origin_max_signature_size (origin) };

  block.header.count = count;
  flowsig_header_encode (&block.header, &block.encoded);
  return proof_size (&block, 0, origin->pacing.n_pieces > 0);
}

/* Gives each packet its place and its pieces, and hashes them in batches. */
static void
hash_packets (FlowsigOrigin *origin, const Block *block,
    const FlowsigSalt *salt, const GQueue *packets, FlowsigDigest *digests)
{
  const FlowsigSalt *salts[FLOWSIG_SHA_BATCH];
  FlowsigLeaf leaves[FLOWSIG_SHA_BATCH];
  guint index = 0, n_leaves = 0;

  for (const GList *link = packets->head; link; link = link->next, index++) {
    FlowsigPacket *packet = link->data;

    packet->proof.header = block->header;
    packet->proof.index = index;
    if (packet->format->prepare)
      packet->format->prepare (packet, origin);
    else if (origin->pacing.n_pieces > 0)
      flowsig_origin_add_pieces (origin, packet, proof_size (block, index, 0));
    salts[n_leaves] = salt;
    leaves[n_leaves++] = flowsig_packet_get_leaf (packet, &block->header);
    if (n_leaves == FLOWSIG_SHA_BATCH || !link->next) {
      flowsig_hash_leaves (salts, leaves, n_leaves, digests);
      digests += n_leaves;
      n_leaves = 0;
    }
  }
}

gboolean
flowsig_sign_tree (
    FlowsigOrigin *origin, const GQueue *packets, gint64 now, GError **error)
{
  Block block = { origin->shape };
  FlowsigHeader *header = &block.header;
  guint8 statement[FLOWSIG_STATEMENT_SIZE];
  FlowsigDigest root;
  FlowsigSalt salt;

  if (flowsig_mode_is_linked (header->mode))
    header->mode = FLOWSIG_MODE_TREE;
  header->count = packets->length;
  if (!((FlowsigPacket *) packets->head->data)->format->prepare)
    flowsig_origin_pace (origin, packets->length, now);
  if (!flowsig_origin_number_block (origin, header, now, error))
    return FALSE;
  flowsig_header_encode (header, &block.encoded);
  block.signature_size = origin->key->material.signature_size;

  g_autofree FlowsigDigest *leaves = g_new (FlowsigDigest, header->count);
  g_autofree guint8 *table = g_malloc (flowsig_tree_table_size (header));
  g_autofree guint8 *signature = g_malloc (block.signature_size);
  flowsig_salt_init (&salt,
      (FlowsigSlice){ block.encoded.data, block.encoded.size },
      origin->key->fingerprint, origin->context);
  hash_packets (origin, &block, &salt, packets, leaves);
  flowsig_tree_build (header, &salt, leaves, table, &root);
  flowsig_write_statement (&salt, &root, statement);
  if (!flowsig_key_sign (origin->key,
          (FlowsigSlice){ statement, sizeof statement }, signature, error))
    return FALSE;

  g_autofree guint8 *bytes = g_malloc (proof_size (&block, 0,
      origin->pieces || origin->next_key ? FLOWSIG_MAX_PIECES_IN_PACKET : 0));
  for (const GList *link = packets->head; link; link = link->next) {
    FlowsigPacket *packet = link->data;
    const FlowsigProof *proof = &packet->proof;
    gsize size = proof_size (
        &block, proof->index, proof->pieces.size / FLOWSIG_PIECE_SIZE);

    flowsig_tree_write_path (header, table, proof->index,
        flowsig_proof_start (bytes, &block.encoded, proof));
    flowsig_copy (
        bytes + size - block.signature_size, signature, block.signature_size);
    packet->format->attach (packet, (FlowsigSlice){ bytes, size });
    if (packet->refusal)
      return flowsig_fail (error, LIMIT,
          "a frame has no room for a proof of %" G_GSIZE_FORMAT " bytes; use "
          "smaller blocks, or a key with a smaller signature",
          size);
  }
  return TRUE;
}
