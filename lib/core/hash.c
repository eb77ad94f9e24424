/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* EVP allocates for every hash, and cannot resume from a midstate. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "core/hash.h"

#include "sha/sha-plain.h"

#define LEAF_TAG 0
#define NODE_TAG 1
#define LEAF_WITH_PIECES_TAG 2
#define LINKED_TAG 3
#define STEP_TAG 4

#define LEAF_PLACE_SIZE 6
#define NODE_PLACE_SIZE 4
#define MAX_CHILD_RUNS 3

/* The terminating zero is part of each label. */
static const gchar block_label[] = "flowsig block";
static const gchar root_label[] = "flowsig root";
static const gchar nonce_label[] = "flowsig nonce";
static const gchar piece_label[] = "flowsig piece";

G_STATIC_ASSERT (
    FLOWSIG_STATEMENT_SIZE == sizeof root_label + 2 * sizeof (FlowsigDigest));

void
flowsig_salt_init (FlowsigSalt *salt, FlowsigSlice block_header,
    const guint8 *fingerprint, const gchar *context)
{
  gsize context_size = strlen (context);
  guint8 length[4];
  guint8 padded[SHA256_CBLOCK] = { 0 };
  SHA256_CTX sha;

  flowsig_write_be (length, sizeof length, context_size);
  SHA256_Init (&sha);
  SHA256_Update (&sha, block_label, sizeof block_label);
  SHA256_Update (&sha, block_header.data, block_header.size);
  SHA256_Update (&sha, fingerprint, FLOWSIG_DIGEST_SIZE);
  SHA256_Update (&sha, length, sizeof length);
  SHA256_Update (&sha, context, context_size);
  SHA256_Final (salt->prefix.data, &sha);

  memcpy (padded, salt->prefix.data, sizeof salt->prefix);
  flowsig_sha_start (padded, &salt->midstate);
}

void
flowsig_hash_leaves (const FlowsigSalt *salt, const FlowsigLeaf *leaves,
    guint count, FlowsigDigest *digests)
{
  guint8 places[2][LEAF_PLACE_SIZE];
  FlowsigSlice runs[2][3];
  FlowsigShaRest rests[2];

  g_assert (count == 1 || count == 2);
  for (guint i = 0; i < count; i++) {
    const FlowsigLeaf *leaf = &leaves[i];
    guint8 *place = places[i];

    place[0] = leaf->n_pieces > 0 ? LEAF_WITH_PIECES_TAG : LEAF_TAG;
    place[1] = (guint8) leaf->form;
    place[2] = (guint8) leaf->extension_id;
    flowsig_write_be (place + 3, 2, leaf->index);
    place[5] = (guint8) leaf->n_pieces;
    runs[i][0] =
        (FlowsigSlice){ place, LEAF_PLACE_SIZE - (leaf->n_pieces == 0) };
    runs[i][1] = leaf->pieces;
    runs[i][2] = (FlowsigSlice){ leaf->head->data, leaf->head->len };
    rests[i] = (FlowsigShaRest){ runs[i], G_N_ELEMENTS (runs[i]), leaf->body };
  }
  flowsig_sha_finish (&salt->midstate, rests, count, digests);
}

static void
write_node_place (guint8 *place, guint level, guint position)
{
  place[0] = NODE_TAG;
  place[1] = (guint8) level;
  flowsig_write_be (place + 2, 2, position);
}

static void
hash_wide_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice *children, guint n_runs, FlowsigDigest *digest)
{
  guint8 place[NODE_PLACE_SIZE];
  FlowsigSlice runs[1 + MAX_CHILD_RUNS] = { { place, sizeof place } };

  g_assert (n_runs <= MAX_CHILD_RUNS);
  write_node_place (place, level, position);
  memcpy (runs + 1, children, n_runs * sizeof *children);
  flowsig_sha_finish (
      &salt->midstate, &(FlowsigShaRest){ runs, 1 + n_runs }, 1, digest);
}

void
flowsig_hash_node (const FlowsigSalt *salt, guint level, guint position,
    const FlowsigSlice *children, guint n_runs, FlowsigDigest *digest)
{
  FlowsigShaShortRest rest = { 0 };
  gsize size = NODE_PLACE_SIZE;

  write_node_place (rest.data, level, position);
  for (guint i = 0; i < n_runs; size += children[i++].size) {
    if (children[i].size > FLOWSIG_SHA_SHORT_SIZE - size) {
      hash_wide_node (salt, level, position, children, n_runs, digest);
      return;
    }
    flowsig_copy (rest.data + size, children[i].data, children[i].size);
  }
  flowsig_sha_finish_short (&salt->midstate, &rest, size, 1, digest);
}

void
flowsig_hash_node_pair (const FlowsigSalt *salt, guint level, guint position,
    const guint8 *children, gsize size, FlowsigDigest digests[2])
{
  FlowsigShaShortRest starts[2];

  /* One by one, or GCC uses a slow string instruction. */
  starts[0] = (FlowsigShaShortRest){ 0 };
  starts[1] = (FlowsigShaShortRest){ 0 };
  write_node_place (starts[0].data, level, position);
  write_node_place (starts[1].data, level, position + 1);
  if (size <= FLOWSIG_SHA_SHORT_SIZE - NODE_PLACE_SIZE) {
    flowsig_copy (starts[0].data + NODE_PLACE_SIZE, children, size);
    flowsig_copy (starts[1].data + NODE_PLACE_SIZE, children + size, size);
    flowsig_sha_finish_short (
        &salt->midstate, starts, NODE_PLACE_SIZE + size, 2, digests);
  } else {
    const FlowsigSlice runs[] = { { starts[0].data, NODE_PLACE_SIZE },
      { children, size }, { starts[1].data, NODE_PLACE_SIZE },
      { children + size, size } };
    const FlowsigShaRest rests[] = { { runs, 2 }, { runs + 2, 2 } };

    flowsig_sha_finish (&salt->midstate, rests, 2, digests);
  }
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

/* A signer's nonces are secret, so OpenSSL hashes them: what a compiler spills
 * from our own rounds could not be wiped. The message is one padded block. */
void
flowsig_hash_nonce (
    guint32 instance, guint32 counter, const guint8 *nonce, guint8 *previous)
{
  guint8 block[SHA256_CBLOCK] = { 0 };
  guint8 *place = block + sizeof nonce_label;
  guint8 *secret = place + 8;
  guint8 *end = secret + FLOWSIG_NONCE_SIZE;
  SHA256_CTX sha;

  memcpy (block, nonce_label, sizeof nonce_label);
  flowsig_write_be (place, 4, instance);
  flowsig_write_be (place + 4, 4, counter);
  memcpy (secret, nonce, FLOWSIG_NONCE_SIZE);
  *end = 0x80;
  flowsig_write_be (block + sizeof block - 2, 2, (gsize) (end - block) * 8);

  SHA256_Init (&sha);
  SHA256_Transform (&sha, block);
  for (gsize i = 0; i < FLOWSIG_NONCE_SIZE / 4; i++)
    flowsig_write_be (previous + 4 * i, 4, sha.h[i]);
  explicit_bzero (secret, FLOWSIG_NONCE_SIZE);
  explicit_bzero (sha.h, sizeof sha.h);
}

void
flowsig_hash_piece (FlowsigSlice piece, FlowsigDigest *digest)
{
  SHA256_CTX sha;

  SHA256_Init (&sha);
  SHA256_Update (&sha, piece_label, sizeof piece_label);
  SHA256_Update (&sha, piece.data, piece.size);
  SHA256_Final (digest->data, &sha);
}

void
flowsig_hash_linked (const FlowsigSalt *salt, guint extension_id,
    FlowsigSlice covered, gsize proof_size, const GByteArray *head,
    FlowsigRange body, FlowsigDigest *digest)
{
  guint8 place[6] = { LINKED_TAG, (guint8) extension_id };
  const FlowsigSlice runs[] = { { place, sizeof place }, covered,
    { head->data, head->len } };

  flowsig_write_be (place + 2, 2, proof_size);
  flowsig_write_be (place + 4, 2, covered.size);
  flowsig_sha_finish (&salt->midstate,
      &(FlowsigShaRest){ runs, G_N_ELEMENTS (runs), body }, 1, digest);
}

/* A signer's steps are secret too. */
void
flowsig_hash_step (const FlowsigSalt *salt, guint index, guint chain,
    guint step, FlowsigSlice input, FlowsigDigest *digest)
{
  guint8 place[5] = { STEP_TAG, 0, 0, (guint8) chain, (guint8) step };
  SHA256_CTX sha;

  flowsig_write_be (place + 1, 2, index);
  SHA256_Init (&sha);
  memcpy (sha.h, &salt->midstate, sizeof salt->midstate);
  sha.Nl = SHA256_CBLOCK * 8;
  SHA256_Update (&sha, place, sizeof place);
  SHA256_Update (&sha, input.data, input.size);
  SHA256_Final (digest->data, &sha);
}
