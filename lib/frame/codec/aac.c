/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* AAC, whose proofs are in data stream elements ahead of the frame's own
 * elements. Its set is an AudioSpecificConfig of ISO/IEC 14496-3. */
#include "frame/codec/codec.h"

#define ADTS_SIZE 7
#define MAX_ADTS_FRAME 8191
/* A data stream element with the tag 15. Its bytes are aligned as it is. */
#define ELEMENT 0x9e
#define MAX_ELEMENT 510
#define MAGIC 0xf105519c
#define HEAD_SIZE 6

#define TYPE_LTP 4
#define TYPE_SBR 5
#define TYPE_PS 29
#define EXPLICIT_RATE 15

static const gchar unsupported[] =
    "only AAC Main, LC, SSR, LTP and HE with a standard channel layout have "
    "room for a proof";

/* What ADTS keeps of a configuration, and the length of frames. */
typedef struct
{
  guint type;
  guint rate;
  guint channels;
  guint is_short;
} Core;

/* Its index, or above those the rate itself. */
static guint
read_rate (FlowsigBits *bits)
{
  guint index = flowsig_bits_read (bits, 4);

  return index == EXPLICIT_RATE ? index + flowsig_bits_read (bits, 24) : index;
}

static gboolean
read_core (FlowsigSlice config, Core *core)
{
  FlowsigBits bits = { config };

  core->type = flowsig_bits_read (&bits, 5);
  core->rate = read_rate (&bits);
  core->channels = flowsig_bits_read (&bits, 4);
  if (core->type == TYPE_SBR || core->type == TYPE_PS) {
    read_rate (&bits);
    core->type = flowsig_bits_read (&bits, 5);
  }
  core->is_short = flowsig_bits_read_flag (&bits);
  return !bits.failed && core->type >= 1 && core->type <= TYPE_LTP &&
      core->channels > 0;
}

static gboolean
sets_agree (FlowsigSlice a, FlowsigSlice b)
{
  Core first, second;

  return read_core (a, &first) && read_core (b, &second) &&
      memcmp (&first, &second, sizeof first) == 0;
}

/* Adds the header at `*at` as a set, and moves past it to the rest of its
 * frame.
 */
static const gchar *
read_adts (GBytes *data, gsize *at, gsize *end, GArray *units)
{
  FlowsigBits bits = { flowsig_slice_of (data), .next = *at };
  guint sync = flowsig_bits_read (&bits, 16);
  guint type = 1 + flowsig_bits_read (&bits, 2);
  guint rate = flowsig_bits_read (&bits, 4);
  guint channels = flowsig_bits_read (&bits, 4) & 7;
  guint size = flowsig_bits_read (&bits, 17) & MAX_ADTS_FRAME;
  guint more_blocks = flowsig_bits_read (&bits, 13) & 3;
  guint8 config[2];

  *end = *at + size;
  *at += sync & 1 ? ADTS_SIZE : ADTS_SIZE + 2;
  if ((sync & 0xfff6) != 0xfff0 || *end > bits.bytes.size || *end < *at ||
      more_blocks > 0 || rate == EXPLICIT_RATE ||
      units->len >= FLOWSIG_MAX_UNITS)
    return "it is not whole ADTS frames, of one block each";
  if (channels == 0)
    return unsupported;
  flowsig_write_be (config, 2, type << 11 | rate << 7 | channels << 3);
  flowsig_units_add (units, FLOWSIG_ROLE_SET, g_bytes_new (config, 2));
  return NULL;
}

static void
append_element_header (GByteArray *to, gsize size)
{
  flowsig_append_be (to, 2, ELEMENT << 8 | MIN (size, 255));
  if (size >= 255)
    flowsig_append_be (to, 1, size - 255);
}

/* Moves past the proofs, if there are any. */
static void
read_proofs (GBytes *data, gsize *at, gsize end, GArray *units)
{
  FlowsigBits bits = { { g_bytes_get_data (data, NULL), end }, .next = *at };
  g_autoptr (GByteArray) joined = g_byte_array_new ();
  gsize total = HEAD_SIZE;

  while (joined->len < total) {
    guint element = flowsig_bits_read (&bits, 8);
    guint size = flowsig_bits_read (&bits, 8);

    size += size == 255 ? flowsig_bits_read (&bits, 8) : 0;
    if (bits.failed || element != ELEMENT || size > bits.bytes.size - bits.next)
      return;
    g_byte_array_append (
        joined, (const guint8 *) bits.bytes.data + bits.next, size);
    bits.next += size;
    if (joined->len < HEAD_SIZE || flowsig_read_be (joined->data, 4) != MAGIC)
      return;
    total = HEAD_SIZE + flowsig_read_be (joined->data + 4, 2);
    if (joined->len != total && (size < MAX_ELEMENT || joined->len > total))
      return;
  }

  g_autoptr (GBytes) list = g_bytes_new (joined->data, joined->len);
  if (flowsig_units_read_proofs (
          units, FLOWSIG_CODEC_AAC, list, HEAD_SIZE, total - HEAD_SIZE))
    *at = bits.next;
}

static const gchar *
split (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    GBytes *data, GArray *units)
{
  gsize size = g_bytes_get_size (data);

  for (gsize at = 0, end = size; at < size; at = end) {
    const gchar *fault =
        framing->is_raw_aac ? NULL : read_adts (data, &at, &end, units);

    if (fault)
      return fault;
    read_proofs (data, &at, end, units);
    if (at == end)
      return "the AAC frame is empty";

    FlowsigUnit *slice = flowsig_units_add (
        units, FLOWSIG_ROLE_SLICE, g_bytes_new_from_bytes (data, at, end - at));
    slice->starts_picture = TRUE;
    slice->needs = 0;
  }
  return NULL;
}

static gboolean
write_adts (const FlowsigUnit *set, GByteArray *frame)
{
  Core core;

  if (!set || !read_core (flowsig_slice_of (set->bytes), &core) ||
      core.rate >= EXPLICIT_RATE || core.channels > 7 || core.is_short ||
      frame->len > MAX_ADTS_FRAME)
    return FALSE;
  /* No checksum, a variable bit rate, and one block. */
  flowsig_write_be (frame->data, ADTS_SIZE,
      G_GUINT64_CONSTANT (0xfff10000001ffc) | (guint64) (core.type - 1) << 38 |
          (guint64) core.rate << 34 | (guint64) core.channels << 30 |
          (guint64) frame->len << 13);
  return TRUE;
}

static gboolean
join (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    const GArray *units, GByteArray *to)
{
  g_autoptr (GByteArray) proofs = flowsig_units_write_proofs (units);
  guint8 head[HEAD_SIZE];

  if (proofs->len > G_MAXUINT16)
    return FALSE;
  flowsig_write_be (head, sizeof head, (guint64) MAGIC << 16 | proofs->len);
  if (proofs->len > 0)
    g_byte_array_prepend (proofs, head, sizeof head);

  g_byte_array_set_size (to, framing->is_raw_aac ? 0 : ADTS_SIZE);
  for (guint at = 0; at < proofs->len; at += MAX_ELEMENT) {
    guint size = MIN (proofs->len - at, MAX_ELEMENT);

    append_element_header (to, size);
    g_byte_array_append (to, proofs->data + at, size);
  }
  flowsig_append_bytes (
      to, flowsig_units_find (units, FLOWSIG_ROLE_SLICE)->bytes);
  return framing->is_raw_aac ||
      write_adts (flowsig_units_find (units, FLOWSIG_ROLE_SET), to);
}

static const gchar *
read_config (const FlowsigCodecClass *codec, FlowsigFraming *framing,
    GBytes *config, GArray *units)
{
  framing->is_raw_aac = g_bytes_get_size (config) > 0;
  if (!framing->is_raw_aac)
    return NULL;
  flowsig_units_add (units, FLOWSIG_ROLE_SET, g_bytes_ref (config));
  return read_core (flowsig_slice_of (config), &(Core){ 0 }) ? NULL
                                                             : unsupported;
}

static void
write_config (const FlowsigFraming *framing, const GArray *setup,
    const FlowsigUnit *slice, GByteArray *to, guint size[2])
{
  if (framing->is_raw_aac)
    flowsig_append_bytes (to, flowsig_unit_at (setup, 0)->bytes);
}

const FlowsigCodecClass flowsig_aac = {
  .id = FLOWSIG_CODEC_AAC,
  .is_sound = TRUE,
  .split = split,
  .join = join,
  .read_config = read_config,
  .write_config = write_config,
  .sets_agree = sets_agree,
};
