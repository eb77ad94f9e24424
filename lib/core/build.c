/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/build.h"

#include "base/error.h"

void
flowsig_hash_node_pair (const FlowsigSalt *salt, guint level, guint position,
    const guint8 *children, gsize size, FlowsigDigest digests[2])
{
  const gsize start = FLOWSIG_NODE_PLACE_SIZE;
  FlowsigShaShortRest shorts[2];

  /* One by one, or GCC uses a slow string instruction. */
  shorts[0] = (FlowsigShaShortRest){ 0 };
  shorts[1] = (FlowsigShaShortRest){ 0 };
  flowsig_write_node_place (shorts[0].data, level, position);
  flowsig_write_node_place (shorts[1].data, level, position + 1);
  if (start + size <= FLOWSIG_SHA_SHORT_SIZE) {
    flowsig_copy (shorts[0].data + start, children, size);
    flowsig_copy (shorts[1].data + start, children + size, size);
    flowsig_sha_finish_short (
        &salt->midstate, shorts, start + size, 2, digests);
  } else {
    const FlowsigSlice slices[] = { { shorts[0].data, start },
      { children, size }, { shorts[1].data, start },
      { children + size, size } };
    const FlowsigShaRest rests[] = { { &salt->midstate, slices, 2 },
      { &salt->midstate, slices + 2, 2 } };

    flowsig_sha_finish (rests, 2, digests);
  }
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

static void
add_field (
    FlowsigBlockHeader *encoded, guint8 type, const guint8 *value, gsize size)
{
  guint8 *to =
      encoded->data + MAX (encoded->size, FLOWSIG_FIXED_HEADER_SIZE + 1);

  to[0] = type;
  to[1] = (guint8) size;
  memcpy (to + 2, value, size);
  encoded->size = (gsize) (to - encoded->data) + 2 + size;
  encoded->data[FLOWSIG_AT_FLAGS] |= FLOWSIG_FLAG_FIELDS;
  encoded->data[FLOWSIG_FIXED_HEADER_SIZE] =
      (guint8) (encoded->size - FLOWSIG_FIXED_HEADER_SIZE - 1);
}

void
flowsig_header_encode (const FlowsigHeader *header, FlowsigBlockHeader *encoded)
{
  gboolean is_linked = flowsig_mode_is_linked (header->mode);
  guint8 *data = encoded->data;
  guint8 degree[2];

  data[FLOWSIG_AT_MODE] = (guint8) (FLOWSIG_PROOF_VERSION << 4 | header->mode);
  data[FLOWSIG_AT_FLAGS] =
      header->hash_size == FLOWSIG_DIGEST_SIZE ? FLOWSIG_FLAG_LONG_HASHES : 0;
  flowsig_write_be (data + FLOWSIG_AT_KEY_HINT, 4, header->key_hint);
  flowsig_write_be (data + FLOWSIG_AT_INSTANCE, 4, header->instance);
  flowsig_write_be (data + FLOWSIG_AT_COUNTER, 4, header->counter);
  flowsig_write_be (data + FLOWSIG_AT_PLACE, FLOWSIG_PLACE_SIZE,
      is_linked ? 0 : FLOWSIG_PLACE (0, header->count, 0));
  encoded->size = FLOWSIG_COMMON_HEADER_SIZE;
  if (is_linked)
    return;

  flowsig_write_be (data + FLOWSIG_AT_TIME, 6, (guint64) header->time_ms);
  memcpy (data + FLOWSIG_AT_NONCE, header->nonce, FLOWSIG_NONCE_SIZE);
  memcpy (data + FLOWSIG_AT_PREVIEW, header->preview, FLOWSIG_PREVIEW_SIZE);
  encoded->size = FLOWSIG_FIXED_HEADER_SIZE;
  flowsig_write_be (degree, sizeof degree, header->degree);
  if (header->mode == FLOWSIG_MODE_TREE && header->degree != 2)
    add_field (encoded, FLOWSIG_FIELD_DEGREE, degree, sizeof degree);
  if (header->mutable_ids.n_ids > 0)
    add_field (encoded, FLOWSIG_FIELD_MUTABLE_IDS, header->mutable_ids.ids,
        header->mutable_ids.n_ids);
}

guint8 *
flowsig_proof_start (guint8 *to, const FlowsigBlockHeader *block_header,
    const FlowsigProof *proof)
{
  guint8 *end = to + block_header->size;

  flowsig_copy (to, block_header->data, block_header->size);
  flowsig_write_be (to + FLOWSIG_AT_PLACE, FLOWSIG_PLACE_SIZE,
      flowsig_read_be (
          block_header->data + FLOWSIG_AT_PLACE, FLOWSIG_PLACE_SIZE) |
          FLOWSIG_PLACE (proof->form, 1, proof->index));
  if (proof->pieces.size > 0) {
    to[FLOWSIG_AT_FLAGS] |= FLOWSIG_FLAG_PIECES;
    *end++ = (guint8) (proof->pieces.size / FLOWSIG_PIECE_SIZE);
    memcpy (end, proof->pieces.data, proof->pieces.size);
  }
  return end + proof->pieces.size;
}
