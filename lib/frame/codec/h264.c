/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* H.264, and its configuration record of ISO/IEC 14496-15. */
#include "frame/codec/nal.h"

#define MAX_SIDE 65535

enum
{
  NAL_SLICE = 1,
  NAL_PARTITION_A = 2,
  NAL_IDR = 5,
  NAL_SEI,
  NAL_SPS,
  NAL_PPS,
  NAL_DELIMITER,
  NAL_END_OF_SEQUENCE,
  NAL_END_OF_STREAM,
  NAL_FILLER,
  NAL_SPS_EXTENSION,
  NAL_PREFIX,
  NAL_LAST_BEFORE_SLICES = 18,
};

typedef struct
{
  gboolean has_separate_planes;
  guint frame_num_bits;
  guint order_type;
  guint order_bits;
  gboolean has_fields;
  guint size[2];
} Sequence;

static void
read_slice_start (FlowsigUnit *unit, FlowsigBits *bits)
{
  unit->role = FLOWSIG_ROLE_SLICE;
  unit->starts_picture = flowsig_bits_read_ue (bits, G_MAXUINT32) == 0;
  flowsig_bits_read_ue (bits, 9);
  unit->needs = FLOWSIG_SLOT_PPS + (gint) flowsig_bits_read_ue (bits, 255);
}

static gboolean
read_nal (FlowsigUnit *unit, FlowsigBits *bits)
{
  guint type = flowsig_bits_read (bits, 7) & 0x1f;

  switch (type) {
    case NAL_SLICE:
    case NAL_PARTITION_A:
    case NAL_IDR:
      read_slice_start (unit, bits);
      break;
    case NAL_SPS:
      unit->role = FLOWSIG_ROLE_SET;
      flowsig_bits_read (bits, 24);
      unit->slot = FLOWSIG_SLOT_SPS + (gint) flowsig_bits_read_ue (bits, 31);
      break;
    case NAL_PPS:
      unit->role = FLOWSIG_ROLE_SET;
      unit->slot = FLOWSIG_SLOT_PPS + (gint) flowsig_bits_read_ue (bits, 255);
      unit->needs = FLOWSIG_SLOT_SPS + (gint) flowsig_bits_read_ue (bits, 31);
      break;
    case NAL_DELIMITER:
      unit->role = FLOWSIG_ROLE_DELIMITER;
      break;
    case NAL_END_OF_SEQUENCE:
    case NAL_END_OF_STREAM:
      unit->role = FLOWSIG_ROLE_END;
      break;
    case NAL_FILLER:
      unit->role = FLOWSIG_ROLE_FILLER;
      break;
    default:
      unit->clings = type == NAL_PREFIX;
      if (type < NAL_SEI || type > NAL_LAST_BEFORE_SLICES)
        unit->role = FLOWSIG_ROLE_SUFFIX;
  }
  return type == NAL_SEI;
}

static void
skip_scaling_lists (FlowsigBits *bits, guint count)
{
  for (guint list = 0; list < count; list++) {
    gint64 scale = flowsig_bits_read_flag (bits) ? 8 : 0;

    for (guint i = 0; i < (list < 6 ? 16 : 64) && scale != 0; i++)
      scale = (scale + flowsig_bits_read_se (bits)) & 0xff;
  }
}

/* Returns chroma_format_idc. */
static guint
read_format (FlowsigBits *bits, Sequence *sequence)
{
  static const guint8 with_format[] = { 44, 83, 86, 100, 110, 118, 122, 128,
    134, 135, 138, 139, 244 };
  guint profile = flowsig_bits_read (bits, 24) >> 16;

  flowsig_bits_read_ue (bits, 31);
  if (!memchr (with_format, (gint) profile, sizeof with_format))
    return 1;

  guint chroma = flowsig_bits_read_ue (bits, 3);
  sequence->has_separate_planes = chroma == 3 && flowsig_bits_read_flag (bits);
  flowsig_bits_read_ue (bits, 6);
  flowsig_bits_read_ue (bits, 6);
  flowsig_bits_read_flag (bits);
  if (flowsig_bits_read_flag (bits))
    skip_scaling_lists (bits, chroma == 3 ? 12 : 8);
  return chroma;
}

static gboolean
read_sequence (const FlowsigUnit *sps, Sequence *sequence)
{
  FlowsigBits bits = flowsig_nal_get_bits (sps, 1);

  *sequence = (Sequence){ 0 };
  guint chroma = read_format (&bits, sequence);
  sequence->frame_num_bits = 4 + flowsig_bits_read_ue (&bits, 12);
  sequence->order_type = flowsig_bits_read_ue (&bits, 2);
  if (sequence->order_type == 0)
    sequence->order_bits = 4 + flowsig_bits_read_ue (&bits, 12);
  if (sequence->order_type == 1) {
    flowsig_bits_read_flag (&bits);
    flowsig_bits_read_se (&bits);
    flowsig_bits_read_se (&bits);
    for (guint n = flowsig_bits_read_ue (&bits, 255); n > 0; n--)
      flowsig_bits_read_se (&bits);
  }
  flowsig_bits_read_ue (&bits, 16);
  flowsig_bits_read_flag (&bits);
  for (guint i = 0; i < 2; i++)
    sequence->size[i] = 16 * (1 + flowsig_bits_read_ue (&bits, MAX_SIDE / 16));
  sequence->has_fields = !flowsig_bits_read_flag (&bits);
  sequence->size[1] <<= sequence->has_fields;
  flowsig_bits_read (&bits, 1 + (guint) sequence->has_fields);

  const guint steps[] = { chroma == 1 || chroma == 2 ? 2 : 1,
    (chroma == 1 ? 2u : 1u) << sequence->has_fields };
  for (guint i = flowsig_bits_read_flag (&bits) ? 0 : 4; i < 4; i++)
    sequence->size[i / 2] -= steps[i / 2] *
        flowsig_bits_read_ue (&bits, sequence->size[i / 2] / steps[i / 2]);
  return !bits.failed;
}

/* Whether a picture that is not an IDR is a start, or needs what came before
 * the latest. */
static void
follow_recovery (FlowsigOrder *order, const GArray *units, gint64 count,
    guint32 steps, gboolean is_reference, FlowsigDescription *description)
{
  FlowsigBits recovery;

  if (order->frames_left > 0 && (order->frames_left -= steps) <= 0)
    order->anchor = count;
  if (order->frames_left > 0 || count < order->anchor) {
    description->traits |= FLOWSIG_TRAIT_RECOVERING;
    return;
  }
  if (!is_reference || !flowsig_nal_find_recovery (units, &recovery))
    return;

  guint32 frames = flowsig_bits_read_ue (&recovery, G_MAXUINT16);
  gboolean is_exact = (gboolean) flowsig_bits_read_flag (&recovery);
  if (!is_exact || recovery.failed)
    return;
  order->frames_left = frames;
  order->anchor = count;
  description->start = frames > 0 ? FLOWSIG_START_GRADUAL : FLOWSIG_START_OPEN;
  description->traits |= frames > 0 ? FLOWSIG_TRAIT_RECOVERING : 0;
}

static void
classify (FlowsigOrder *order, const FlowsigSets *sets, const GArray *units,
    const FlowsigUnit *slice, FlowsigDescription *description)
{
  const FlowsigUnit *sps =
      flowsig_sets_follow (sets, flowsig_sets_follow (sets, slice));
  FlowsigBits bits = flowsig_nal_get_bits (slice, 0);
  gboolean is_reference = flowsig_bits_read (&bits, 3) != 0;
  gboolean is_idr = flowsig_bits_read (&bits, 5) == NAL_IDR;
  Sequence sequence;

  description->traits = is_reference ? FLOWSIG_TRAIT_REFERENCE : 0;
  if (!sps || !read_sequence (sps, &sequence)) {
    description->traits |= FLOWSIG_TRAIT_RECOVERING;
    return;
  }

  read_slice_start (&(FlowsigUnit){ 0 }, &bits);
  flowsig_bits_read (&bits, sequence.has_separate_planes ? 2 : 0);
  guint32 frame_num = flowsig_bits_read (&bits, sequence.frame_num_bits);
  if (sequence.has_fields && flowsig_bits_read_flag (&bits)) {
    /* A field is half of a picture, which its other half needs. */
    description->traits |= FLOWSIG_TRAIT_FIELD | FLOWSIG_TRAIT_REFERENCE;
    flowsig_bits_read_flag (&bits);
  }
  if (is_idr)
    flowsig_bits_read_ue (&bits, G_MAXUINT16);

  gint64 count = sequence.order_type == 0
      ? flowsig_order_follow (order,
            flowsig_bits_read (&bits, sequence.order_bits), sequence.order_bits,
            is_reference)
      : ++order->count;
  guint32 steps =
      (frame_num - order->frame_num) & ((1u << sequence.frame_num_bits) - 1);
  if (is_reference)
    order->frame_num = frame_num;

  if (is_idr) {
    description->start = FLOWSIG_START_IDR;
    order->frames_left = 0;
    order->anchor = G_MININT64;
  } else if (sequence.order_type != 1) {
    follow_recovery (order, units, count, is_reference ? steps : 0,
        is_reference, description);
  }
}

static const gchar *
read_config (const FlowsigCodecClass *codec, FlowsigFraming *framing,
    GBytes *config, GArray *units)
{
  gsize size, at = 5;
  const guint8 *data = g_bytes_get_data (config, &size);

  if (size == 0 || data[0] != 1)
    return flowsig_nal_split (codec, framing, config, units);
  for (guint mask = 0x1f, i = 0; i < 2; mask = 0xff, i++) {
    guint count = at < size ? data[at] & mask : 0;

    if (at++ >= size ||
        !flowsig_nal_read_array (codec, config, &at, count, units))
      return "its avcC record is damaged";
  }
  framing->length_size = 1 + (data[4] & 3u);
  return NULL;
}

static void
write_config (const FlowsigFraming *framing, const GArray *setup,
    const FlowsigUnit *slice, GByteArray *to, guint size[2])
{
  const FlowsigUnit *sps = flowsig_nal_find_sps (setup);
  Sequence sequence;

  if (!sps || !read_sequence (sps, &sequence))
    return;
  memcpy (size, sequence.size, sizeof sequence.size);
  if (framing->length_size == 0)
    return;

  FlowsigBits bits = flowsig_nal_get_bits (sps, 1);
  flowsig_append_be (to, 4, 1 << 24 | flowsig_bits_read (&bits, 24));
  flowsig_append_be (to, 2, (0xfc | (framing->length_size - 1)) << 8);
  guint count =
      flowsig_nal_write_array (setup, FLOWSIG_SLOT_SPS, FLOWSIG_SLOT_PPS, to);
  to->data[5] = (guint8) (0xe0 | count);

  gsize count_at = to->len;
  flowsig_append_be (to, 1, 0);
  gboolean fits = count < 32;
  count =
      flowsig_nal_write_array (setup, FLOWSIG_SLOT_PPS, FLOWSIG_N_SLOTS, to);
  to->data[count_at] = (guint8) count;
  /* The frame has every set too, so a record can do without. */
  if (!fits || count > G_MAXUINT8) {
    flowsig_byte_array_shrink (to, 5);
    flowsig_append_be (to, 2, 0xe000);
  }
}

const FlowsigCodecClass flowsig_h264 = {
  .id = FLOWSIG_CODEC_H264,
  .nal_header_size = 1,
  .read_nal = read_nal,
  .split = flowsig_nal_split,
  .join = flowsig_nal_join,
  .read_config = read_config,
  .write_config = write_config,
  .classify = classify,
};
