/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/link.h"

#include "linked/onetime.h"

#define SHARE_HEADER_SIZE 3
#define LENGTH_SIZE 2
#define TIME_SIZE 6
#define COUNT_SIZE 2
#define MAX_SALTED_SIZE                                                     \
  (4 + FLOWSIG_NONCE_SIZE + FLOWSIG_PREVIEW_SIZE + FLOWSIG_MAX_PARAMETERS + \
      FLOWSIG_MAX_MUTABLE_EXTENSIONS)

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
    const FlowsigHeader *header, FlowsigLink *link, guint8 *to)
{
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

gboolean
flowsig_link_parse (FlowsigLink *link, const FlowsigProof *proof)
{
  const FlowsigHeader *header = &proof->header;

  *link = (FlowsigLink){ .n_hashes = proof->rest_size > 0 ? proof->rest[0] : 0,
    .hashes = proof->rest + 1 };
  gsize bare_size = flowsig_link_size (header, link);
  if (proof->rest_size < bare_size)
    return FALSE;
  if (one_time_size (header) > 0)
    link->one_time_signature =
        proof->rest + proof->rest_size - one_time_size (header);
  if (proof->rest_size == bare_size)
    return !proof->repeats && !proof->is_carrier;
  if (proof->rest_size - bare_size <= SHARE_HEADER_SIZE)
    return FALSE;

  const guint8 *share = link->hashes + link->n_hashes * header->hash_size;
  link->back = share[0];
  link->code = (FlowsigCode){ proof->repeats, share[1],
    proof->rest_size - bare_size - SHARE_HEADER_SIZE };
  link->share = (FlowsigShare){ share[2], share + SHARE_HEADER_SIZE };
  return link->back <= header->counter && link->code.needed > 0 &&
      link->share.index < FLOWSIG_MAX_SHARES &&
      link->code.needed * link->code.size <= G_MAXUINT16 &&
      flowsig_code_is_available (proof->repeats);
}

gsize
flowsig_link_covered_size (const FlowsigLink *link, gsize proof_size)
{
  if (link->one_time_signature)
    return proof_size - FLOWSIG_ONE_TIME_SIGNATURE_SIZE;
  return link->back == 0 ? proof_size - link->code.size : proof_size;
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

  flowsig_header_write_shape (header, to);
  to += FLOWSIG_SHAPE_SIZE;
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
  return LENGTH_SIZE + FLOWSIG_SHAPE_SIZE + FLOWSIG_NONCE_SIZE +
      FLOWSIG_PREVIEW_SIZE + 1 + record->parameters.count + 1 +
      record->header.mutable_ids.n_ids + TIME_SIZE + COUNT_SIZE +
      record->hashes.size + record->signature.size;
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
  const guint8 *shape = take (&rest, FLOWSIG_SHAPE_SIZE);
  const guint8 *nonce = take (&rest, FLOWSIG_NONCE_SIZE);
  const guint8 *preview = take (&rest, FLOWSIG_PREVIEW_SIZE);
  FlowsigSlice parameters = take_list (&rest);
  FlowsigSlice mutable_ids = take_list (&rest);
  const guint8 *extent = take (&rest, TIME_SIZE + COUNT_SIZE);
  if (!shape || !nonce || !preview || !parameters.data || !mutable_ids.data ||
      !extent || parameters.size > FLOWSIG_MAX_PARAMETERS ||
      !flowsig_header_parse_shape (header, shape))
    return FALSE;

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
          flowsig_mutable_ids_parse (
              &header->mutable_ids, mutable_ids.data, mutable_ids.size)) &&
      (header->hash_size == FLOWSIG_DIGEST_SIZE ||
          flowsig_graph_get_stride (header->mode, &record->parameters) == 0);
}

void
flowsig_record_salt (const FlowsigRecord *record, const guint8 *fingerprint,
    const gchar *context, FlowsigSalt *salt)
{
  guint8 bytes[FLOWSIG_COMMON_HEADER_SIZE + MAX_SALTED_SIZE];

  flowsig_header_write_common (&record->header, bytes);
  const guint8 *end = write_salted (record, bytes + FLOWSIG_COMMON_HEADER_SIZE);
  flowsig_salt_init (salt, (FlowsigSlice){ bytes, (gsize) (end - bytes) },
      fingerprint, context);
}

void
flowsig_record_statement (const FlowsigRecord *record, const FlowsigSalt *salt,
    guint8 statement[FLOWSIG_STATEMENT_SIZE])
{
  guint8 extent[TIME_SIZE + COUNT_SIZE];
  const FlowsigSlice children[] = { { extent, sizeof extent }, record->hashes };
  FlowsigDigest root;

  write_extent (&record->header, extent);
  flowsig_hash_node (salt, 0, 0, children, G_N_ELEMENTS (children), &root);
  flowsig_write_statement (salt, &root, statement);
}
