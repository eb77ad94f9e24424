/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/proof.h"

gboolean
flowsig_mutable_ids_parse (FlowsigMutableIds *mutable_ids, FlowsigSlice ids)
{
  const guint8 *id = ids.data;

  if (ids.size == 0 || ids.size > FLOWSIG_MAX_MUTABLE_EXTENSIONS)
    return FALSE;
  for (gsize i = 0; i < ids.size; i++)
    if (id[i] <= (i > 0 ? id[i - 1] : 0))
      return FALSE;

  memcpy (mutable_ids->ids, id, ids.size);
  mutable_ids->n_ids = (guint) ids.size;
  return TRUE;
}

/* A field is a type, a size and a value. */
static gboolean
parse_field (FlowsigProof *proof, const guint8 *field, gsize at)
{
  FlowsigHeader *header = &proof->header;

  switch (field[0]) {
    case FLOWSIG_FIELD_DEGREE:
      if (header->mode != FLOWSIG_MODE_TREE || field[1] != 2)
        return flowsig_proof_fault (
            proof, at, "a degree takes 2 bytes, and only a tree has one");
      header->degree = (guint) flowsig_read_be (field + 2, 2);
      return (header->degree > 2 && header->degree <= FLOWSIG_MAX_BLOCK_SIZE) ||
          flowsig_proof_fault (proof, at, "the degree is not 3 to 1,024");
    case FLOWSIG_FIELD_MUTABLE_IDS:
      return flowsig_mutable_ids_parse (
                 &header->mutable_ids, (FlowsigSlice){ field + 2, field[1] }) ||
          flowsig_proof_fault (proof, at,
              "there must be 1 to 16 mutable ids, which increase from 1");
    default:
      return !(field[0] & FLOWSIG_FIELD_MUST_UNDERSTAND) ||
          flowsig_proof_fault (
              proof, at, "a field that must be understood is unknown");
  }
}

static gboolean
parse_fields (FlowsigProof *proof, const guint8 *data, gsize size)
{
  gsize at = FLOWSIG_FIXED_HEADER_SIZE;
  gint last_type = -1;

  if (size == at || data[at] >= size - at)
    return flowsig_proof_fault (
        proof, at, "the proof is cut short in its fields");
  gsize end = proof->header_size = at + 1 + data[at];
  at++;
  do {
    if (end - at < 2 || data[at + 1] > end - at - 2)
      return flowsig_proof_fault (
          proof, at, "whole fields do not fill the fields' length");
    if (data[at] <= last_type)
      return flowsig_proof_fault (
          proof, at, "the types of the fields do not increase");
    if (!parse_field (proof, data + at, at))
      return FALSE;
    last_type = data[at];
    at += 2 + data[at + 1];
  } while (at < end);
  return TRUE;
}

static gboolean
parse_tree_header (FlowsigProof *proof, const guint8 *data, gsize size)
{
  FlowsigHeader *header = &proof->header;

  if (proof->index >= header->count)
    return flowsig_proof_fault (
        proof, FLOWSIG_AT_PLACE, "the index is not below the count");
  if (size < FLOWSIG_FIXED_HEADER_SIZE)
    return flowsig_proof_fault (
        proof, FLOWSIG_AT_TIME, "the proof is cut short in its header");
  header->time_ms = (gint64) flowsig_read_be (data + FLOWSIG_AT_TIME, 6);
  memcpy (header->nonce, data + FLOWSIG_AT_NONCE, FLOWSIG_NONCE_SIZE);
  memcpy (header->preview, data + FLOWSIG_AT_PREVIEW, FLOWSIG_PREVIEW_SIZE);
  proof->header_size = FLOWSIG_FIXED_HEADER_SIZE;
  return !(proof->flags & FLOWSIG_FLAG_FIELDS) ||
      parse_fields (proof, data, size);
}

/* A linked block's count and time are in its record. */
static gboolean
parse_linked_header (FlowsigProof *proof)
{
  if (proof->header.count != 1)
    return flowsig_proof_fault (
        proof, FLOWSIG_AT_PLACE, "a linked proof's count bits must be 0");
  proof->header.count = 0;
  proof->header_size = FLOWSIG_COMMON_HEADER_SIZE;
  return proof->form < FLOWSIG_FORM_RTCP ||
      flowsig_proof_fault (proof, FLOWSIG_AT_PLACE,
          proof->form == FLOWSIG_FORM_RTCP ? "RTCP is never linked"
                                           : "a frame is never linked");
}

static gboolean
parse_pieces (FlowsigProof *proof, const guint8 *data, gsize size)
{
  gsize at = proof->header_size;

  proof->pieces = (FlowsigSlice){ 0 };
  if (proof->flags & FLOWSIG_FLAG_PIECES) {
    if (at == size || data[at] * (gsize) FLOWSIG_PIECE_SIZE >= size - at)
      return flowsig_proof_fault (
          proof, at, "the proof is cut short in its pieces");
    if (data[at] == 0)
      return flowsig_proof_fault (proof, at, "the number of pieces is 0");
    proof->pieces =
        (FlowsigSlice){ data + at + 1, data[at] * (gsize) FLOWSIG_PIECE_SIZE };
    at += 1 + proof->pieces.size;
  }
  proof->rest = (FlowsigSlice){ data + at, size - at };
  return TRUE;
}

gboolean
flowsig_proof_parse (FlowsigProof *proof, FlowsigSlice bytes)
{
  const guint8 *data = bytes.data;

  proof->bytes = bytes;
  if (bytes.size < FLOWSIG_COMMON_HEADER_SIZE ||
      bytes.size > FLOWSIG_MAX_PROOF_SIZE)
    return flowsig_proof_fault (proof, 0, "a proof has 17 to 65,535 bytes");

  guint place =
      (guint) flowsig_read_be (data + FLOWSIG_AT_PLACE, FLOWSIG_PLACE_SIZE);
  proof->flags = data[FLOWSIG_AT_FLAGS];
  proof->form = place >> 20;
  proof->index = place & 0x3ff;
  proof->header = (FlowsigHeader){
    .mode = data[FLOWSIG_AT_MODE] & 0x0f,
    .degree = 2,
    .hash_size = proof->flags & FLOWSIG_FLAG_LONG_HASHES
        ? FLOWSIG_DIGEST_SIZE
        : FLOWSIG_SHORT_HASH_SIZE,
    .count = (place >> 10 & 0x3ff) + 1,
    .key_hint = (guint32) flowsig_read_be (data + FLOWSIG_AT_KEY_HINT, 4),
    .instance = (guint32) flowsig_read_be (data + FLOWSIG_AT_INSTANCE, 4),
    .counter = (guint32) flowsig_read_be (data + FLOWSIG_AT_COUNTER, 4),
    .time_ms = -1,
  };

  gboolean is_linked = flowsig_mode_is_linked (proof->header.mode);
  guint known_flags = FLOWSIG_FLAG_LONG_HASHES | FLOWSIG_FLAG_PIECES |
      (is_linked ? FLOWSIG_FLAG_CARRIER | FLOWSIG_FLAG_REPEATS
                 : FLOWSIG_FLAG_FIELDS);
  if (data[FLOWSIG_AT_MODE] >> 4 != FLOWSIG_PROOF_VERSION)
    return flowsig_proof_fault (
        proof, FLOWSIG_AT_MODE, "only version 1 is known");
  if (proof->flags & ~known_flags)
    return flowsig_proof_fault (proof, FLOWSIG_AT_FLAGS, "a flag is unknown");
  if (proof->form > FLOWSIG_FORM_FRAME)
    return flowsig_proof_fault (proof, FLOWSIG_AT_PLACE, "the form is unknown");
  return (is_linked ? parse_linked_header (proof)
                    : parse_tree_header (proof, data, bytes.size)) &&
      parse_pieces (proof, data, bytes.size);
}

void
flowsig_proof_get_block_header (
    const FlowsigProof *proof, FlowsigBlockHeader *block_header)
{
  block_header->size = proof->header_size;
  flowsig_copy (block_header->data, proof->bytes.data, proof->header_size);
  block_header->data[FLOWSIG_AT_FLAGS] &= ~FLOWSIG_FLAG_PIECES;
  flowsig_write_be (block_header->data + FLOWSIG_AT_PLACE, FLOWSIG_PLACE_SIZE,
      FLOWSIG_PLACE (0, proof->header.count, 0));
}
