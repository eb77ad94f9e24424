/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* H.265's base layer, and its configuration record of ISO/IEC 14496-15. */
#include "frame/codec/nal.h"

#define MAX_SIDE 65535
#define PROFILE_SIZE 12
#define RECORD_HEADER_SIZE 23

enum
{
  NAL_RADL_N = 6,
  NAL_RASL_N = 8,
  NAL_RASL_R,
  NAL_BLA = 16,
  NAL_IDR = 19,
  NAL_CRA = 21,
  NAL_LAST_IRAP = 23,
  NAL_VPS = 32,
  NAL_SPS,
  NAL_PPS,
  NAL_DELIMITER,
  NAL_END_OF_SEQUENCE,
  NAL_END_OF_STREAM,
  NAL_FILLER,
  NAL_PREFIX_SEI,
  NAL_SUFFIX_SEI,
};

typedef struct
{
  guint vps_id;
  guint top_sub_layer;
  gboolean is_nested;
  guint8 profile[PROFILE_SIZE];
  guint id;

  guint chroma;
  gboolean has_separate_planes;
  guint size[2];
  /* Less 8. */
  guint depths[2];
  guint order_bits;
} Sequence;

static gboolean
is_irap (guint type)
{
  return type >= NAL_BLA && type <= NAL_LAST_IRAP;
}

static void
read_sequence_start (FlowsigBits *bits, Sequence *sequence)
{
  guint skipped = 0;

  sequence->vps_id = flowsig_bits_read (bits, 4);
  sequence->top_sub_layer = flowsig_bits_read (bits, 3);
  sequence->is_nested = (gboolean) flowsig_bits_read_flag (bits);
  for (guint i = 0; i < PROFILE_SIZE; i++)
    sequence->profile[i] = (guint8) flowsig_bits_read (bits, 8);
  for (guint i = 0; i < 8 && sequence->top_sub_layer > 0; i++) {
    guint present = flowsig_bits_read (bits, 2);

    if (i < sequence->top_sub_layer)
      skipped += (present & 2 ? 88 : 0) + (present & 1 ? 8 : 0);
  }
  flowsig_bits_read (bits, skipped);
  sequence->id = flowsig_bits_read_ue (bits, 15);
}

static gboolean
read_sequence (const FlowsigUnit *sps, Sequence *sequence)
{
  FlowsigBits bits = flowsig_nal_get_bits (sps, 2);

  read_sequence_start (&bits, sequence);
  guint chroma = sequence->chroma = flowsig_bits_read_ue (&bits, 3);
  sequence->has_separate_planes = chroma == 3 && flowsig_bits_read_flag (&bits);
  for (guint i = 0; i < 2; i++)
    sequence->size[i] = flowsig_bits_read_ue (&bits, MAX_SIDE);

  const guint steps[] = { chroma == 1 || chroma == 2 ? 2 : 1,
    chroma == 1 ? 2 : 1 };
  for (guint i = flowsig_bits_read_flag (&bits) ? 0 : 4; i < 4; i++)
    sequence->size[i / 2] -= steps[i / 2] *
        flowsig_bits_read_ue (&bits, sequence->size[i / 2] / steps[i / 2]);
  for (guint i = 0; i < 2; i++)
    sequence->depths[i] = flowsig_bits_read_ue (&bits, 8);
  sequence->order_bits = 4 + flowsig_bits_read_ue (&bits, 12);
  return !bits.failed;
}

static void
read_slice_start (FlowsigUnit *unit, guint type, FlowsigBits *bits)
{
  unit->role = FLOWSIG_ROLE_SLICE;
  unit->starts_picture = (gboolean) flowsig_bits_read_flag (bits);
  flowsig_bits_read (bits, (guint) is_irap (type));
  unit->needs = FLOWSIG_SLOT_PPS + (gint) flowsig_bits_read_ue (bits, 63);
}

static gboolean
read_nal (FlowsigUnit *unit, FlowsigBits *bits)
{
  guint type = flowsig_bits_read (bits, 6);
  guint layer = flowsig_bits_read (bits, 6);
  gboolean has_sub_layer = flowsig_bits_read (bits, 3) > 0;
  Sequence sequence;

  if (type < NAL_VPS || type == NAL_SUFFIX_SEI || (type > 44 && type < 48) ||
      type > 55)
    unit->role = FLOWSIG_ROLE_SUFFIX;
  if (layer > 0 || !has_sub_layer)
    return FALSE;

  switch (type) {
    case NAL_VPS:
      unit->role = FLOWSIG_ROLE_SET;
      unit->slot = (gint) flowsig_bits_read (bits, 4);
      break;
    case NAL_SPS:
      read_sequence_start (bits, &sequence);
      unit->role = FLOWSIG_ROLE_SET;
      unit->slot = FLOWSIG_SLOT_SPS + (gint) sequence.id;
      unit->needs = (gint) sequence.vps_id;
      break;
    case NAL_PPS:
      unit->role = FLOWSIG_ROLE_SET;
      unit->slot = FLOWSIG_SLOT_PPS + (gint) flowsig_bits_read_ue (bits, 63);
      unit->needs = FLOWSIG_SLOT_SPS + (gint) flowsig_bits_read_ue (bits, 15);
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
      if (type < NAL_VPS)
        read_slice_start (unit, type, bits);
  }
  return type == NAL_PREFIX_SEI || type == NAL_SUFFIX_SEI;
}

/* slice_pic_order_cnt_lsb, of a picture's first slice. */
static guint32
read_order (FlowsigBits *bits, guint type, const FlowsigUnit *pps,
    const Sequence *sequence)
{
  FlowsigBits pps_bits = flowsig_nal_get_bits (pps, 2);

  if (type >= NAL_IDR && type < NAL_CRA)
    return 0;
  flowsig_bits_read_ue (&pps_bits, 63);
  flowsig_bits_read_ue (&pps_bits, 15);
  flowsig_bits_read_flag (&pps_bits);
  guint has_output_flag = flowsig_bits_read_flag (&pps_bits);

  read_slice_start (&(FlowsigUnit){ 0 }, type, bits);
  flowsig_bits_read (bits, flowsig_bits_read (&pps_bits, 3));
  flowsig_bits_read_ue (bits, 2);
  flowsig_bits_read (
      bits, has_output_flag + (sequence->has_separate_planes ? 2 : 0));
  return flowsig_bits_read (bits, sequence->order_bits);
}

static void
classify (FlowsigOrder *order, const FlowsigSets *sets, const GArray *units,
    const FlowsigUnit *slice, FlowsigDescription *description)
{
  const FlowsigUnit *pps = flowsig_sets_follow (sets, slice);
  const FlowsigUnit *sps = flowsig_sets_follow (sets, pps);
  FlowsigBits bits = flowsig_nal_get_bits (slice, 0), recovery;
  guint type = flowsig_bits_read (&bits, 7);
  guint sub_layer = flowsig_bits_read (&bits, 9) - 1;
  gboolean is_unused_in_sub_layer = type < NAL_BLA && type % 2 == 0;
  Sequence sequence;

  description->traits = FLOWSIG_TRAIT_REFERENCE;
  if (!sps || !read_sequence (sps, &sequence)) {
    description->traits |= FLOWSIG_TRAIT_RECOVERING;
    return;
  }
  if (is_unused_in_sub_layer && sub_layer >= sequence.top_sub_layer)
    description->traits = 0;

  gboolean is_base = sub_layer == 0 && !is_unused_in_sub_layer &&
      (type < NAL_RADL_N || type > NAL_RASL_R);
  gint64 count = flowsig_order_follow (order,
      read_order (&bits, type, pps, &sequence), sequence.order_bits, is_base);

  if (type >= NAL_BLA && type <= NAL_CRA) {
    /* Its leading pictures would need some that are still recovering. */
    gboolean is_early = type == NAL_CRA && count < order->anchor;

    if (!is_early)
      description->start =
          type == NAL_CRA ? FLOWSIG_START_OPEN : FLOWSIG_START_IDR;
    order->anchor = is_early ? count : G_MININT64;
  } else if (type == NAL_RASL_N || type == NAL_RASL_R) {
    description->traits |= FLOWSIG_TRAIT_LEADING;
  } else if (count < order->anchor) {
    description->traits |= FLOWSIG_TRAIT_RECOVERING;
  } else if (is_base && flowsig_nal_find_recovery (units, &recovery)) {
    gint64 distance = flowsig_bits_read_se (&recovery);

    if (!flowsig_bits_read_flag (&recovery) || recovery.failed || distance < 0)
      return;
    order->anchor = count + distance;
    description->start =
        distance > 0 ? FLOWSIG_START_GRADUAL : FLOWSIG_START_OPEN;
    description->traits |= distance > 0 ? FLOWSIG_TRAIT_RECOVERING : 0;
  }
}

static const gchar *
read_config (const FlowsigCodecClass *codec, FlowsigFraming *framing,
    GBytes *config, GArray *units)
{
  static const gchar damaged[] = "its hvcC record is damaged";
  gsize size, at = RECORD_HEADER_SIZE;
  const guint8 *data = g_bytes_get_data (config, &size);

  /* Early muxers wrote version 0. */
  if (size < 3 || flowsig_read_be (data, 3) <= 1)
    return flowsig_nal_split (codec, framing, config, units);
  if (size < at)
    return damaged;
  framing->length_size = 1 + (data[at - 2] & 3u);
  for (guint n_arrays = data[at - 1]; n_arrays > 0; n_arrays--) {
    at += 3;
    if (at > size ||
        !flowsig_nal_read_array (codec, config, &at,
            (guint) flowsig_read_be (data + at - 2, 2), units))
      return damaged;
  }
  return NULL;
}

static void
write_config (const FlowsigFraming *framing, const GArray *setup,
    const FlowsigUnit *slice, GByteArray *to, guint size[2])
{
  static const gint slots[] = { 0, FLOWSIG_SLOT_SPS, FLOWSIG_SLOT_PPS,
    FLOWSIG_N_SLOTS };
  const FlowsigUnit *sps = flowsig_nal_find_sps (setup);
  Sequence sequence;

  if (!sps || !read_sequence (sps, &sequence))
    return;
  memcpy (size, sequence.size, sizeof sequence.size);
  if (framing->length_size == 0)
    return;

  flowsig_append_be (to, 1, 1);
  g_byte_array_append (to, sequence.profile, PROFILE_SIZE);
  /* Nothing is promised about parallel decoding, or the frame rate. */
  flowsig_append_be (to, 4, 0xf000fcfc | sequence.chroma);
  flowsig_append_be (
      to, 2, 0xf8f8 | sequence.depths[0] << 8 | sequence.depths[1]);
  flowsig_append_be (to, 3,
      (sequence.top_sub_layer + 1) << 3 | (guint) sequence.is_nested << 2 |
          (framing->length_size - 1));
  flowsig_append_be (to, 1, G_N_ELEMENTS (slots) - 1);
  for (guint i = 0; i + 1 < G_N_ELEMENTS (slots); i++) {
    gsize count_at = to->len + 1;

    flowsig_append_be (to, 3, (NAL_VPS + i) << 16);
    guint count = flowsig_nal_write_array (setup, slots[i], slots[i + 1], to);
    flowsig_write_be (to->data + count_at, 2, count);
  }
}

const FlowsigCodecClass flowsig_h265 = {
  .id = FLOWSIG_CODEC_H265,
  .nal_header_size = 2,
  .read_nal = read_nal,
  .split = flowsig_nal_split,
  .join = flowsig_nal_join,
  .read_config = read_config,
  .write_config = write_config,
  .classify = classify,
};
