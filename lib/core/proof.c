/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/proof.h"

#include "base/error.h"
#include "trust/pieces.h"

enum
{
  AT_VERSION_MODE = 0,
  AT_FLAGS = 1,
  AT_KEY_HINT = 2,
  AT_INSTANCE = 6,
  AT_COUNTER = 10,
  AT_PLACE = 14,
  AT_TIME = 17,
  AT_NONCE = 23,
  AT_PREVIEW = 39,
  AT_FIELDS = FLOWSIG_FIXED_HEADER_SIZE,
};

#define PLACE_SIZE 3
#define FORM_SHIFT 20
#define COUNT_SHIFT 10
#define INDEX_MASK 0x3ffu
#define COUNT_MASK (INDEX_MASK << COUNT_SHIFT)

static guint8 *
write_field (guint8 *to, guint8 type, const guint8 *value, gsize size)
{
  to[0] = type;
  to[1] = (guint8) size;
  memcpy (to + 2, value, size);
  return to + 2 + size;
}

void
flowsig_header_write_shape (const FlowsigHeader *header, guint8 *to)
{
  to[AT_VERSION_MODE] = (guint8) (FLOWSIG_PROOF_VERSION << 4 | header->mode);
  to[AT_FLAGS] =
      header->hash_size == FLOWSIG_DIGEST_SIZE ? FLOWSIG_FLAG_LONG_HASHES : 0;
}

static gboolean
parse_shape (FlowsigHeader *header, const guint8 *data, guint other_flags)
{
  header->mode = data[AT_VERSION_MODE] & 0x0f;
  header->hash_size = data[AT_FLAGS] & FLOWSIG_FLAG_LONG_HASHES
      ? FLOWSIG_DIGEST_SIZE
      : FLOWSIG_SHORT_HASH_SIZE;
  return data[AT_VERSION_MODE] >> 4 == FLOWSIG_PROOF_VERSION &&
      !(data[AT_FLAGS] & ~(FLOWSIG_FLAG_LONG_HASHES | other_flags));
}

gboolean
flowsig_header_parse_shape (FlowsigHeader *header, const guint8 *data)
{
  return parse_shape (header, data, 0);
}

void
flowsig_header_write_common (const FlowsigHeader *header, guint8 *to)
{
  flowsig_header_write_shape (header, to);
  flowsig_write_be (to + AT_KEY_HINT, 4, header->key_hint);
  flowsig_write_be (to + AT_INSTANCE, 4, header->instance);
  flowsig_write_be (to + AT_COUNTER, 4, header->counter);
  flowsig_write_be (to + AT_PLACE, PLACE_SIZE, 0);
}

gboolean
flowsig_header_set_time (FlowsigHeader *header, gint64 now, GError **error)
{
  header->time_ms = now / G_TIME_SPAN_MILLISECOND;
  if (now < 0 || header->time_ms > FLOWSIG_MAX_TIME_MS)
    return flowsig_fail (error, LIMIT,
        "the time is outside the years 1970 to 10889; set the clock");
  return TRUE;
}

void
flowsig_header_encode (const FlowsigHeader *header, FlowsigBlockHeader *encoded)
{
  guint8 *data = encoded->data;
  guint8 *fields = data + AT_FIELDS + 1;
  guint8 *end = fields;

  flowsig_header_write_common (header, data);
  flowsig_write_be (
      data + AT_PLACE, PLACE_SIZE, (header->count - 1) << COUNT_SHIFT);
  flowsig_write_be (data + AT_TIME, 6, (guint64) header->time_ms);
  memcpy (data + AT_NONCE, header->nonce, FLOWSIG_NONCE_SIZE);
  memcpy (data + AT_PREVIEW, header->preview, FLOWSIG_PREVIEW_SIZE);

  if (header->mode == FLOWSIG_MODE_TREE && header->degree != 2) {
    guint8 degree[2];

    flowsig_write_be (degree, sizeof degree, header->degree);
    end = write_field (end, FLOWSIG_FIELD_DEGREE, degree, sizeof degree);
  }
  if (header->mutable_ids.n_ids > 0)
    end = write_field (end, FLOWSIG_FIELD_MUTABLE_IDS, header->mutable_ids.ids,
        header->mutable_ids.n_ids);

  encoded->size = FLOWSIG_FIXED_HEADER_SIZE;
  if (end > fields) {
    data[AT_FLAGS] |= FLOWSIG_FLAG_FIELDS;
    data[AT_FIELDS] = (guint8) (end - fields);
    encoded->size = (gsize) (end - data);
  }
}

gsize
flowsig_pieces_size (guint count)
{
  return count > 0 ? 1 + (gsize) count * FLOWSIG_PIECE_SIZE : 0;
}

guint8 *
flowsig_proof_start (guint8 *proof, const FlowsigBlockHeader *block_header,
    FlowsigForm form, guint index, FlowsigSlice pieces)
{
  guint64 count = flowsig_read_be (block_header->data + AT_PLACE, PLACE_SIZE);

  flowsig_copy (proof, block_header->data, block_header->size);
  flowsig_write_be (
      proof + AT_PLACE, PLACE_SIZE, (guint) form << FORM_SHIFT | count | index);
  guint8 *end = proof + block_header->size;
  if (pieces.size > 0) {
    proof[AT_FLAGS] |= FLOWSIG_FLAG_PIECES;
    *end++ = (guint8) (pieces.size / FLOWSIG_PIECE_SIZE);
    memcpy (end, pieces.data, pieces.size);
  }
  return end + pieces.size;
}

guint8 *
flowsig_linked_proof_start (guint8 *proof, const FlowsigHeader *header,
    FlowsigForm form, guint index, FlowsigSlice pieces, gboolean repeats,
    gboolean is_carrier)
{
  FlowsigBlockHeader common = { FLOWSIG_COMMON_HEADER_SIZE };

  flowsig_header_write_common (header, common.data);
  common.data[AT_FLAGS] |= (repeats ? FLOWSIG_FLAG_REPEATS : 0) |
      (is_carrier ? FLOWSIG_FLAG_CARRIER : 0);
  return flowsig_proof_start (proof, &common, form, index, pieces);
}

gboolean
flowsig_mutable_ids_parse (
    FlowsigMutableIds *mutable_ids, const guint8 *ids, gsize size)
{
  if (size == 0 || size > FLOWSIG_MAX_MUTABLE_EXTENSIONS)
    return FALSE;
  for (gsize i = 0; i < size; i++)
    if (ids[i] <= (i > 0 ? ids[i - 1] : 0))
      return FALSE;

  memcpy (mutable_ids->ids, ids, size);
  mutable_ids->n_ids = (guint) size;
  return TRUE;
}

static gboolean
parse_field (
    FlowsigHeader *header, guint8 type, const guint8 *value, gsize size)
{
  switch (type) {
    case FLOWSIG_FIELD_DEGREE:
      if (header->mode != FLOWSIG_MODE_TREE || size != 2)
        return FALSE;
      header->degree = (guint) flowsig_read_be (value, size);
      return header->degree > 2 && header->degree <= FLOWSIG_MAX_BLOCK_SIZE;
    case FLOWSIG_FIELD_MUTABLE_IDS:
      return flowsig_mutable_ids_parse (&header->mutable_ids, value, size);
    default:
      return !(type & FLOWSIG_FIELD_MUST_UNDERSTAND);
  }
}

static gboolean
parse_fields (FlowsigHeader *header, const guint8 *fields, gsize size)
{
  gint last_type = -1;

  do {
    if (size < 2 || fields[1] > size - 2 || fields[0] <= last_type ||
        !parse_field (header, fields[0], fields + 2, fields[1]))
      return FALSE;
    last_type = fields[0];
    size -= 2 + fields[1];
    fields += 2 + fields[1];
  } while (size > 0);
  return TRUE;
}

static gboolean
parse_pieces (FlowsigProof *proof)
{
  gsize size = proof->rest_size > 0 ? flowsig_pieces_size (proof->rest[0]) : 0;

  if (size == 0 || size > proof->rest_size)
    return FALSE;
  proof->pieces = (FlowsigSlice){ proof->rest + 1, size - 1 };
  proof->rest += size;
  proof->rest_size -= size;
  return TRUE;
}

/* Returns the whole header's size, or 0. */
static gsize
parse_tree_header (
    FlowsigProof *proof, const guint8 *data, gsize size, guint place)
{
  FlowsigHeader *header = &proof->header;
  gsize header_size = FLOWSIG_FIXED_HEADER_SIZE;

  header->count = ((place & COUNT_MASK) >> COUNT_SHIFT) + 1;
  if (size < header_size || proof->index >= header->count)
    return 0;
  header->time_ms = (gint64) flowsig_read_be (data + AT_TIME, 6);
  memcpy (header->nonce, data + AT_NONCE, FLOWSIG_NONCE_SIZE);
  memcpy (header->preview, data + AT_PREVIEW, FLOWSIG_PREVIEW_SIZE);

  if (data[AT_FLAGS] & FLOWSIG_FLAG_FIELDS) {
    if (size == header_size)
      return 0;
    header_size += 1 + data[AT_FIELDS];
    if (size < header_size ||
        !parse_fields (header, data + AT_FIELDS + 1, data[AT_FIELDS]))
      return 0;
  }
  return header_size;
}

gboolean
flowsig_proof_parse (FlowsigProof *proof, const guint8 *data, gsize size)
{
  FlowsigHeader *header = &proof->header;

  if (size < FLOWSIG_COMMON_HEADER_SIZE || size > FLOWSIG_MAX_PROOF_SIZE)
    return FALSE;

  gboolean is_linked = flowsig_mode_is_linked (data[AT_VERSION_MODE] & 0x0f);
  guint place = (guint) flowsig_read_be (data + AT_PLACE, PLACE_SIZE);
  *header = (FlowsigHeader){
    .degree = 2,
    .key_hint = (guint32) flowsig_read_be (data + AT_KEY_HINT, 4),
    .instance = (guint32) flowsig_read_be (data + AT_INSTANCE, 4),
    .counter = (guint32) flowsig_read_be (data + AT_COUNTER, 4),
    .time_ms = -1,
  };
  proof->form = place >> FORM_SHIFT;
  proof->index = place & INDEX_MASK;
  proof->repeats = (data[AT_FLAGS] & FLOWSIG_FLAG_REPEATS) != 0;
  proof->is_carrier = (data[AT_FLAGS] & FLOWSIG_FLAG_CARRIER) != 0;
  if (!parse_shape (header, data,
          FLOWSIG_FLAG_PIECES |
              (is_linked ? FLOWSIG_FLAG_CARRIER | FLOWSIG_FLAG_REPEATS
                         : FLOWSIG_FLAG_FIELDS)) ||
      proof->form > FLOWSIG_FORM_RTCP ||
      (is_linked && (place & COUNT_MASK || proof->form == FLOWSIG_FORM_RTCP)))
    return FALSE;

  gsize header_size = is_linked ? FLOWSIG_COMMON_HEADER_SIZE
                                : parse_tree_header (proof, data, size, place);
  if (header_size == 0)
    return FALSE;

  proof->block_header.size = header_size;
  flowsig_copy (proof->block_header.data, data, header_size);
  flowsig_write_be (
      proof->block_header.data + AT_PLACE, PLACE_SIZE, place & COUNT_MASK);
  proof->block_header.data[AT_FLAGS] = data[AT_FLAGS] & ~FLOWSIG_FLAG_PIECES;
  proof->rest = data + header_size;
  proof->rest_size = size - header_size;
  proof->pieces = (FlowsigSlice){ 0 };
  return !(data[AT_FLAGS] & FLOWSIG_FLAG_PIECES) || parse_pieces (proof);
}
