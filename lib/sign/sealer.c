/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sign/sealer.h"

#include "core/chain.h"
#include "key/key-private.h"
#include "format/carriage.h"

/* What SRT carries in one message, unless it is told otherwise. */
#define SRT_PACKET_SIZE 1316

typedef struct
{
  FlowsigHeader header;
  FlowsigBlockHeader encoded;
  const FlowsigChain *chain;
} Block;

void
flowsig_sealer_init (FlowsigSealer *sealer)
{
  sealer->shape.mode = FLOWSIG_MODE_TREE;
  sealer->shape.degree = 2;
  sealer->shape.hash_size = FLOWSIG_SHORT_HASH_SIZE;
  sealer->packet_size = FLOWSIG_DEFAULT_PACKET_SIZE;
  sealer->leaves = g_array_new (FALSE, FALSE, sizeof (FlowsigDigest));
  sealer->table = g_byte_array_new ();
  sealer->signature = g_byte_array_new ();
  sealer->scratch = g_byte_array_new ();
  sealer->second_scratch = g_byte_array_new ();
}

void
flowsig_sealer_clear (FlowsigSealer *sealer)
{
  flowsig_nonce_chain_reset (&sealer->nonces);
  flowsig_announcer_set_chain (&sealer->announcer, NULL);
  g_clear_pointer (&sealer->key, flowsig_key_unref);
  g_clear_pointer (&sealer->next_key, flowsig_key_unref);
  g_free (sealer->context);
  g_array_unref (sealer->leaves);
  g_byte_array_unref (sealer->table);
  g_byte_array_unref (sealer->signature);
  g_byte_array_unref (sealer->scratch);
  g_byte_array_unref (sealer->second_scratch);
}

static void
switch_key (FlowsigSealer *sealer)
{
  /* Counters belong to a key, so that its blocks are numbered without gaps. */
  if (sealer->key && !flowsig_key_equal (sealer->key, sealer->next_key))
    flowsig_nonce_chain_reset (&sealer->nonces);
  g_clear_pointer (&sealer->key, flowsig_key_unref);
  sealer->key = g_steal_pointer (&sealer->next_key);
}

void
flowsig_sealer_set_key (FlowsigSealer *sealer, FlowsigKey *key)
{
  if (key == (sealer->next_key ? sealer->next_key : sealer->key))
    return;

  g_clear_pointer (&sealer->next_key, flowsig_key_unref);
  sealer->next_key = flowsig_key_ref (key);
  flowsig_announcer_set_chain (&sealer->announcer, key->chain);
  if (!key->chain || !sealer->has_signed ||
      flowsig_key_equal (key, sealer->key))
    switch_key (sealer);
}

static void
block_init (Block *block, const FlowsigHeader *header)
{
  block->header = *header;
  block->chain = flowsig_chain_for_mode (header->mode);
  flowsig_header_encode (header, &block->encoded);
}

static gsize
proof_size (
    const Block *block, const FlowsigKey *key, guint index, guint n_pieces)
{
  return block->encoded.size + flowsig_pieces_size (n_pieces) +
      block->chain->path_size (&block->header, index) +
      key->material.signature_size;
}

static const FlowsigKey *
larger_key (const FlowsigSealer *sealer)
{
  return sealer->next_key &&
          sealer->next_key->material.signature_size >
              sealer->key->material.signature_size
      ? sealer->next_key
      : sealer->key;
}

gsize
flowsig_sealer_max_signature_size (const FlowsigSealer *sealer)
{
  return larger_key (sealer)->material.signature_size;
}

gsize
flowsig_sealer_max_proof_size (const FlowsigSealer *sealer, guint count)
{
  FlowsigHeader header = sealer->shape;
  Block block;

  header.count = count;
  block_init (&block, &header);
  return proof_size (
      &block, larger_key (sealer), 0, sealer->announcer.n_pieces > 0);
}

static gsize
signed_size (const FlowsigPacket *packet, gsize bare_size, guint n_pieces)
{
  return packet->message.head->len + packet->message.body.size +
      flowsig_form_overhead (
          packet->form, bare_size + flowsig_pieces_size (n_pieces));
}

/* The size that pieces may fill a packet to. A stream that would fit SRT
 * without them may be going over it, unless the caller has asked for larger
 * packets. */
static gsize
fill_limit (const FlowsigSealer *sealer)
{
  return sealer->largest_packet <= SRT_PACKET_SIZE &&
          sealer->packet_size <= FLOWSIG_DEFAULT_PACKET_SIZE
      ? MIN (sealer->packet_size, SRT_PACKET_SIZE)
      : sealer->packet_size;
}

void
flowsig_sealer_add_pieces (
    FlowsigSealer *sealer, FlowsigPacket *packet, gsize bare_size)
{
  FlowsigAnnouncer *announcer = &sealer->announcer;
  guint due = flowsig_announcer_get_due (announcer);
  gsize size = signed_size (packet, bare_size, 0);
  guint count = 0;

  sealer->largest_packet = MAX (sealer->largest_packet, size);
  if (due == 0)
    return;
  while (count < due &&
      signed_size (packet, bare_size, count + 1) <= fill_limit (sealer))
    count++;

  /* A piece does no more harm to a packet that is too large anyway. */
  if (count > 0 || flowsig_announcer_is_starved (announcer) ||
      size > sealer->packet_size)
    packet->pieces =
        flowsig_announcer_take (announcer, MAX (count, 1), count > 0);
}

/* Fills the table, and signs its root. */
static gboolean
sign_tree (FlowsigSealer *sealer, const Block *block, const GQueue *packets,
    GError **error)
{
  const FlowsigHeader *header = &block->header;
  guint8 statement[FLOWSIG_STATEMENT_SIZE];
  FlowsigDigest root;
  FlowsigSalt salt;
  guint index = 0;

  flowsig_salt_init (&salt,
      (FlowsigSlice){ block->encoded.data, block->encoded.size },
      sealer->key->fingerprint, sealer->context);
  g_array_set_size (sealer->leaves, header->count);
  FlowsigDigest *leaves = (gpointer) sealer->leaves->data;
  for (GList *link = packets->head; link && sealer->announcer.n_pieces > 0;
       link = link->next)
    flowsig_sealer_add_pieces (
        sealer, link->data, proof_size (block, sealer->key, index++, 0));
  flowsig_packet_hash_block (packets, header, &salt,
      (GByteArray *[]){ sealer->scratch, sealer->second_scratch }, leaves);

  g_byte_array_set_size (
      sealer->table, (guint) block->chain->table_size (header));
  block->chain->build (header, &salt, leaves, sealer->table->data, &root);

  flowsig_write_statement (&salt, &root, statement);
  g_byte_array_set_size (
      sealer->signature, (guint) sealer->key->material.signature_size);
  return flowsig_key_sign (sealer->key,
      (FlowsigSlice){ statement, sizeof statement }, sealer->signature->data,
      error);
}

static void
attach_proof (FlowsigSealer *sealer, const Block *block, FlowsigPacket *packet,
    guint index)
{
  const GByteArray *signature = sealer->signature;
  gsize size = proof_size (block, sealer->key, index,
      (guint) (packet->pieces.size / FLOWSIG_PIECE_SIZE));
  guint8 *proof = flowsig_packet_open_proof (packet, size);
  guint8 *path = flowsig_proof_start (
      proof, &block->encoded, packet->form, index, packet->pieces);

  block->chain->write_path (&block->header, sealer->table->data, index, path);
  flowsig_copy (proof + size - signature->len, signature->data, signature->len);
  flowsig_packet_close_proof (
      packet, proof, size, sealer->key, block->header.time_ms);
}

gboolean
flowsig_sealer_number_block (
    FlowsigSealer *sealer, FlowsigHeader *header, gint64 now, GError **error)
{
  if (sealer->next_key && flowsig_announcer_is_known (&sealer->announcer))
    switch_key (sealer);
  header->key_hint = flowsig_key_get_hint (sealer->key);
  return flowsig_header_set_time (header, now, error) &&
      flowsig_nonce_chain_next (&sealer->nonces, header, error);
}

gboolean
flowsig_sealer_seal (
    FlowsigSealer *sealer, const GQueue *packets, gint64 now, GError **error)
{
  FlowsigHeader header = sealer->shape;
  Block block;
  guint index = 0;

  /* RTCP cannot wait, so it gets a tree in every mode. */
  if (flowsig_mode_is_linked (header.mode))
    header.mode = FLOWSIG_MODE_TREE;
  header.count = packets->length;
  flowsig_announcer_start_block (&sealer->announcer, packets->length, now);
  if (!flowsig_sealer_number_block (sealer, &header, now, error))
    return FALSE;
  block_init (&block, &header);
  if (!sign_tree (sealer, &block, packets, error))
    return FALSE;

  for (GList *link = packets->head; link; link = link->next)
    attach_proof (sealer, &block, link->data, index++);
  sealer->has_signed = TRUE;
  return TRUE;
}
