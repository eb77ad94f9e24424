/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/hash.h"

/* The terminating zero is part of each label. */
static const gchar block_label[] = "flowsig block";
static const gchar root_label[] = "flowsig root";

G_STATIC_ASSERT (
    FLOWSIG_STATEMENT_SIZE == sizeof root_label + 2 * sizeof (FlowsigDigest));

void
flowsig_salt_init (FlowsigSalt *salt, FlowsigSlice block_header,
    const guint8 *fingerprint, const gchar *context)
{
  guint8 length[4];
  guint8 padded[FLOWSIG_SHA_BLOCK_SIZE] = { 0 };
  const FlowsigSlice slices[] = { { block_label, sizeof block_label },
    block_header, { fingerprint, FLOWSIG_DIGEST_SIZE },
    { length, sizeof length }, { context, strlen (context) } };

  flowsig_write_be (length, sizeof length, strlen (context));
  salt->midstate = *flowsig_sha_initial ();
  flowsig_sha_finish_slices (&salt->midstate, slices, &salt->prefix);
  memcpy (padded, &salt->prefix, sizeof salt->prefix);
  flowsig_sha_add_block (&salt->midstate, padded);
}

void
flowsig_hash_leaves (const FlowsigSalt *const *salts, const FlowsigLeaf *leaves,
    guint count, FlowsigDigest *digests)
{
  guint8 places[FLOWSIG_SHA_BATCH][6];
  FlowsigSlice slices[FLOWSIG_SHA_BATCH][3];
  FlowsigShaRest rests[FLOWSIG_SHA_BATCH];

  g_assert (count <= FLOWSIG_SHA_BATCH);
  for (guint i = 0; i < count; i++) {
    const FlowsigProof *proof = leaves[i].proof;
    gboolean has_pieces = proof->pieces.size > 0;
    guint8 *place = places[i];

    place[0] = has_pieces ? FLOWSIG_TAG_LEAF_WITH_PIECES : FLOWSIG_TAG_LEAF;
    place[1] = (guint8) proof->form;
    place[2] = (guint8) proof->extension_id;
    flowsig_write_be (place + 3, 2, proof->index);
    place[5] = (guint8) (proof->pieces.size / FLOWSIG_PIECE_SIZE);
    slices[i][0] = (FlowsigSlice){ place, has_pieces ? 6 : 5 };
    slices[i][1] = proof->pieces;
    slices[i][2] = leaves[i].head;
    rests[i] =
        (FlowsigShaRest){ &salts[i]->midstate, slices[i], 3, leaves[i].body };
  }
  flowsig_sha_finish (rests, count, digests);
}

void
flowsig_hash_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice children[3], FlowsigDigest *digest)
{
  FlowsigShaShortRest rest = { 0 };
  gsize size = FLOWSIG_NODE_PLACE_SIZE;

  flowsig_write_node_place (rest.data, level, position);
  if (size + children[0].size + children[1].size + children[2].size >
      FLOWSIG_SHA_SHORT_SIZE) {
    const FlowsigSlice slices[] = { { rest.data, size }, children[0],
      children[1], children[2] };

    flowsig_sha_finish_slices (&salt->midstate, slices, digest);
    return;
  }
  for (guint i = 0; i < 3; size += children[i++].size)
    flowsig_copy (rest.data + size, children[i].data, children[i].size);
  flowsig_sha_finish_short (&salt->midstate, &rest, size, 1, digest);
}

void
flowsig_write_statement (const FlowsigSalt *salt, const FlowsigDigest *root,
    guint8 statement[FLOWSIG_STATEMENT_SIZE])
{
  memcpy (statement, root_label, sizeof root_label);
  statement += sizeof root_label;
  memcpy (statement, salt->prefix.data, FLOWSIG_DIGEST_SIZE);
  memcpy (statement + FLOWSIG_DIGEST_SIZE, root->data, FLOWSIG_DIGEST_SIZE);
}
