/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/link.h"

#include "core/build.h"
#include "linked/onetime.h"

#define SHARE_HEADER_SIZE 3
#define LENGTH_SIZE 2
/* The version, mode and flags. */
#define SHAPE_SIZE 2
#define TIME_SIZE 6
#define COUNT_SIZE 2

static gsize
one_time_size (const FlowsigHeader *header)
{
  return header->mode == FLOWSIG_MODE_ONE_TIME_CHAIN
      ? FLOWSIG_ONE_TIME_SIGNATURE_SIZE
      : 0;
}

gsize
flowsig_link_size (const FlowsigHeader *header, const FlowsigLink *link)
{
  return 1 + link->n_hashes * header->hash_size +
      (link->code.size > 0 ? SHARE_HEADER_SIZE + link->code.size : 0) +
      one_time_size (header);
}

void
flowsig_link_lay_out (
    FlowsigLink *link, FlowsigPacket *packet, gboolean is_carrier)
{
  FlowsigProof *proof = &packet->proof;
  const FlowsigHeader *header = &proof->header;
  FlowsigBlockHeader common;

  flowsig_header_encode (header, &common);
  common.data[FLOWSIG_AT_FLAGS] |=
      (link->code.repeats ? FLOWSIG_FLAG_REPEATS : 0) |
      (is_carrier ? FLOWSIG_FLAG_CARRIER : 0);
  proof->bytes.size = common.size +
      flowsig_pieces_size (proof->pieces.size / FLOWSIG_PIECE_SIZE) +
      flowsig_link_size (header, link);
  proof->bytes.data =
      memset (flowsig_byte_array_grow (packet->storage, proof->bytes.size), 0,
          proof->bytes.size);
  packet->is_linked = TRUE;

  guint8 *to = flowsig_proof_start (packet->storage->data, &common, proof);
  *to++ = (guint8) link->n_hashes;
  link->hashes = to;
  to += link->n_hashes * header->hash_size;
  if (link->code.size > 0) {
    *to++ = (guint8) link->back;
    *to++ = (guint8) link->code.needed;
    *to++ = (guint8) link->share.index;
  }
  link->share.data = to;
  link->one_time_signature =
      one_time_size (header) > 0 ? to + link->code.size : NULL;
}

static gboolean
parse_share (FlowsigLink *link, FlowsigProof *proof, gsize size)
{
  const guint8 *share = link->hashes + link->n_hashes * proof->header.hash_size;
  gsize at = (gsize) (share - (const guint8 *) proof->bytes.data);

  if (size <= SHARE_HEADER_SIZE)
    return flowsig_proof_fault (
        proof, at, "the proof is cut short in its share");
  link->back = share[0];
  link->code = (FlowsigCode){ (proof->flags & FLOWSIG_FLAG_REPEATS) != 0,
    share[1], size - SHARE_HEADER_SIZE };
  link->share = (FlowsigShare){ share[2], share + SHARE_HEADER_SIZE };
  if (link->back > proof->header.counter)
    return flowsig_proof_fault (
        proof, at, "the share is of a block before block 0");
  if (link->code.needed == 0 ||
      link->code.needed * link->code.size > G_MAXUINT16)
    return flowsig_proof_fault (
        proof, at + 1, "the shares needed do not make 1 to 65,535 bytes");
  return link->share.index < FLOWSIG_MAX_SHARES ||
      flowsig_proof_fault (proof, at + 2, "the share's number is 255");
}

gboolean
flowsig_link_parse (FlowsigLink *link, FlowsigPacket *packet)
{
  FlowsigProof *proof = &packet->proof;
  const guint8 *rest = proof->rest.data;
  gsize size = proof->rest.size;

  *link =
      (FlowsigLink){ .n_hashes = size > 0 ? rest[0] : 0, .hashes = rest + 1 };
  gsize bare_size = flowsig_link_size (&proof->header, link);
  if (proof->flags & FLOWSIG_FLAG_CARRIER && packet->body.size > 0)
    return flowsig_proof_fault (
        proof, FLOWSIG_AT_FLAGS, "a carrier must have no payload");
  if (size < bare_size)
    return flowsig_proof_fault (proof, proof->bytes.size - size,
        "the proof is cut short in its hashes or its one-time signature");
  if (one_time_size (&proof->header) > 0)
    link->one_time_signature = rest + size - one_time_size (&proof->header);
  return (size == bare_size &&
             !(proof->flags & (FLOWSIG_FLAG_REPEATS | FLOWSIG_FLAG_CARRIER))) ||
      parse_share (link, proof, size - bare_size);
}

gboolean
flowsig_link_has_share_of (const FlowsigLink *link, FlowsigSlice record)
{
  gsize padded_size = link->code.needed * link->code.size;

  if (padded_size < record.size)
    return FALSE;

  g_autofree guint8 *parts = g_malloc0 (padded_size + link->code.size);
  memcpy (parts, record.data, record.size);
  flowsig_code_make_share (
      &link->code, parts, link->share.index, parts + padded_size);
  return memcmp (parts + padded_size, link->share.data, link->code.size) == 0;
}

void
flowsig_link_hash (const FlowsigLink *link, FlowsigPacket *packet,
    const FlowsigHeader *header, const FlowsigSalt *salt, FlowsigDigest *hash)
{
  FlowsigLeaf leaf = flowsig_packet_get_leaf (packet, header);
  FlowsigSlice covered = packet->proof.bytes;
  guint8 place[6] = { FLOWSIG_TAG_LINKED, (guint8) packet->proof.extension_id };

  /* The end of a proof may depend on this hash. */
  if (link->one_time_signature)
    covered.size -= FLOWSIG_ONE_TIME_SIGNATURE_SIZE;
  else if (link->back == 0)
    covered.size -= link->code.size;
  flowsig_write_be (place + 2, 2, packet->proof.bytes.size);
  flowsig_write_be (place + 4, 2, covered.size);

  const FlowsigSlice slices[] = { { place, sizeof place }, covered, leaf.head };
  flowsig_sha_finish (&(FlowsigShaRest){ &salt->midstate, slices,
                          G_N_ELEMENTS (slices), leaf.body },
      1, hash);
}

static guint8 *
write_list (guint8 *to, const guint8 *values, guint count)
{
  *to = (guint8) count;
  memcpy (to + 1, values, count);
  return to + 1 + count;
}

static guint8 *
write_salted (const FlowsigRecord *record, guint8 *to)
{
  const FlowsigHeader *header = &record->header;
  FlowsigBlockHeader common;

  flowsig_header_encode (header, &common);
  memcpy (to, common.data, SHAPE_SIZE);
  to += SHAPE_SIZE;
  memcpy (to, header->nonce, FLOWSIG_NONCE_SIZE);
  to += FLOWSIG_NONCE_SIZE;
  memcpy (to, header->preview, FLOWSIG_PREVIEW_SIZE);
  to = write_list (to + FLOWSIG_PREVIEW_SIZE, record->parameters.values,
      record->parameters.count);
  return write_list (to, header->mutable_ids.ids, header->mutable_ids.n_ids);
}

static void
write_extent (const FlowsigHeader *header, guint8 *to)
{
  flowsig_write_be (to, TIME_SIZE, (guint64) header->time_ms);
  flowsig_write_be (to + TIME_SIZE, COUNT_SIZE, header->count);
}

gsize
flowsig_record_size (const FlowsigRecord *record)
{
  return LENGTH_SIZE + SHAPE_SIZE + FLOWSIG_NONCE_SIZE + FLOWSIG_PREVIEW_SIZE +
      1 + record->parameters.count + 1 + record->header.mutable_ids.n_ids +
      TIME_SIZE + COUNT_SIZE + record->hashes.size + record->signature.size;
}

void
flowsig_record_lay_out (FlowsigRecord *record, guint8 *to)
{
  flowsig_write_be (to, LENGTH_SIZE, flowsig_record_size (record));
  to = write_salted (record, to + LENGTH_SIZE);
  write_extent (&record->header, to);
  record->hashes.data = to + TIME_SIZE + COUNT_SIZE;
  record->signature.data = to + TIME_SIZE + COUNT_SIZE + record->hashes.size;
}

/* NULL, now and from now on, if too few bytes are left. */
static const guint8 *
take (FlowsigSlice *rest, gsize size)
{
  const guint8 *taken = size <= rest->size ? rest->data : NULL;

  *rest = taken ? (FlowsigSlice){ taken + size, rest->size - size }
                : (FlowsigSlice){ 0 };
  return taken;
}

static FlowsigSlice
take_list (FlowsigSlice *rest)
{
  const guint8 *count = take (rest, 1);

  return count ? (FlowsigSlice){ take (rest, *count), *count }
               : (FlowsigSlice){ 0 };
}

gboolean
flowsig_record_parse (
    FlowsigRecord *record, FlowsigSlice padded, gsize signature_size)
{
  FlowsigHeader *header = &record->header;
  const guint8 *bytes = padded.data;
  gsize size =
      padded.size >= LENGTH_SIZE ? flowsig_read_be (bytes, LENGTH_SIZE) : 0;

  if (size < LENGTH_SIZE + signature_size || size > padded.size)
    return FALSE;
  for (gsize i = size; i < padded.size; i++)
    if (bytes[i] != 0)
      return FALSE;

  FlowsigSlice rest = { bytes + LENGTH_SIZE,
    size - LENGTH_SIZE - signature_size };
  const guint8 *shape = take (&rest, SHAPE_SIZE);
  const guint8 *nonce = take (&rest, FLOWSIG_NONCE_SIZE);
  const guint8 *preview = take (&rest, FLOWSIG_PREVIEW_SIZE);
  FlowsigSlice parameters = take_list (&rest);
  FlowsigSlice mutable_ids = take_list (&rest);
  const guint8 *extent = take (&rest, TIME_SIZE + COUNT_SIZE);
  if (!shape || !nonce || !preview || !parameters.data || !mutable_ids.data ||
      !extent || parameters.size > FLOWSIG_MAX_PARAMETERS ||
      shape[0] >> 4 != FLOWSIG_PROOF_VERSION ||
      shape[1] & ~FLOWSIG_FLAG_LONG_HASHES)
    return FALSE;

  header->mode = shape[0] & 0x0f;
  header->hash_size = shape[1] ? FLOWSIG_DIGEST_SIZE : FLOWSIG_SHORT_HASH_SIZE;
  memcpy (header->nonce, nonce, FLOWSIG_NONCE_SIZE);
  memcpy (header->preview, preview, FLOWSIG_PREVIEW_SIZE);
  memcpy (record->parameters.values, parameters.data, parameters.size);
  record->parameters.count = (guint) parameters.size;
  header->mutable_ids.n_ids = 0;
  header->time_ms = (gint64) flowsig_read_be (extent, TIME_SIZE);
  header->count = (guint) flowsig_read_be (extent + TIME_SIZE, COUNT_SIZE);
  record->hashes = rest;
  record->signature =
      (FlowsigSlice){ bytes + size - signature_size, signature_size };

  return flowsig_parameters_are_valid (header->mode, &record->parameters) &&
      header->count >= 1 && header->count <= FLOWSIG_MAX_BLOCK_SIZE &&
      (mutable_ids.size == 0 ||
          flowsig_mutable_ids_parse (&header->mutable_ids, mutable_ids)) &&
      (header->hash_size == FLOWSIG_DIGEST_SIZE ||
          flowsig_graph_get_stride (header->mode, &record->parameters) == 0);
}

void
flowsig_record_salt (const FlowsigRecord *record, const guint8 *fingerprint,
    const gchar *context, FlowsigSalt *salt)
{
  FlowsigBlockHeader bytes;

  flowsig_header_encode (&record->header, &bytes);
  const guint8 *end = write_salted (record, bytes.data + bytes.size);
  flowsig_salt_init (salt,
      (FlowsigSlice){ bytes.data, (gsize) (end - bytes.data) }, fingerprint,
      context);
}

void
flowsig_record_root (
    const FlowsigRecord *record, const FlowsigSalt *salt, FlowsigDigest *root)
{
  guint8 extent[TIME_SIZE + COUNT_SIZE];
  const FlowsigSlice children[3] = { { extent, sizeof extent },
    record->hashes };

  write_extent (&record->header, extent);
  flowsig_hash_node (salt, 0, 0, children, root);
}
