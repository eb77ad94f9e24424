/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* VP8, whose proofs follow the frame. */
#include "frame/codec/codec.h"

/* The decoder can read past a frame's end, where it expects zeros. */
#define GUARD_SIZE 8
#define END_SIZE 8
#define MAGIC 0xf105519c
#define TAG_SIZE 3
#define SIZE_AT 6

static const gchar *
split (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    GBytes *data, GArray *units)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (data, &size);

  if (size < TAG_SIZE)
    return "it is too short for a VP8 frame";
  if (size > TAG_SIZE + GUARD_SIZE + END_SIZE &&
      flowsig_read_be (bytes + size - 4, 4) == MAGIC) {
    gsize length = flowsig_read_be (bytes + size - END_SIZE, 4);
    gsize at = size - END_SIZE - length;

    if (length <= size - END_SIZE - GUARD_SIZE - TAG_SIZE &&
        flowsig_read_be (bytes + at - GUARD_SIZE, GUARD_SIZE) == 0 &&
        flowsig_units_read_proofs (units, codec->id, data, at, length))
      size = at - GUARD_SIZE;
  }
  flowsig_units_add (
      units, FLOWSIG_ROLE_SLICE, g_bytes_new_from_bytes (data, 0, size))
      ->starts_picture = TRUE;
  return NULL;
}

static gboolean
join (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    const GArray *units, GByteArray *to)
{
  g_autoptr (GByteArray) proofs = flowsig_units_write_proofs (units);

  flowsig_append_bytes (
      to, flowsig_units_find (units, FLOWSIG_ROLE_SLICE)->bytes);
  if (proofs->len > 0) {
    flowsig_append_be (to, GUARD_SIZE, 0);
    g_byte_array_append (to, proofs->data, proofs->len);
    flowsig_append_be (to, END_SIZE, (guint64) proofs->len << 32 | MAGIC);
  }
  return TRUE;
}

static void
write_config (const FlowsigFraming *framing, const GArray *setup,
    const FlowsigUnit *slice, GByteArray *to, guint size[2])
{
  FlowsigBits bits = { flowsig_slice_of (slice->bytes), .next = SIZE_AT };

  for (guint i = 0; i < 2; i++) {
    size[i] = flowsig_bits_read (&bits, 8);
    size[i] |= (flowsig_bits_read (&bits, 8) & 0x3f) << 8;
  }
}

/* Even a frame that updates no picture buffer can change the probabilities. */
static void
classify (FlowsigOrder *order, const FlowsigSets *sets, const GArray *units,
    const FlowsigUnit *slice, FlowsigDescription *description)
{
  const guint8 *tag = g_bytes_get_data (slice->bytes, NULL);

  description->start = tag[0] & 1 ? FLOWSIG_START_NONE : FLOWSIG_START_IDR;
  description->traits = FLOWSIG_TRAIT_REFERENCE;
}

const FlowsigCodecClass flowsig_vp8 = {
  .id = FLOWSIG_CODEC_VP8,
  .split = split,
  .join = join,
  .write_config = write_config,
  .classify = classify,
};
