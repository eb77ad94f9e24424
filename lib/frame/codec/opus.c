/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Opus, whose proofs are the padding of a packet's last stream. Its slice is
 * the packet with that stream in code 3, and no padding. RFC 6716 has the
 * packets, and RFC 7845 the header. */
#include "frame/codec/codec.h"

#define IS_VBR 0x80
#define IS_PADDED 0x40
#define COUNT_MASK 0x3f
/* An extension that fills the padding, with an id that is for experiments. */
#define EXTENSION 0xf0

/* A set is the header from its channel count on, less the input's rate. */
#define HEAD_CHANNELS 9
#define HEAD_GAIN 16
#define HEAD_SIZE 19
#define SET_GAIN 3
#define SET_FAMILY 5
#define SET_SIZE 6

static const gchar magic[] = "OpusHead";

static guint
read_length (FlowsigBits *bits)
{
  guint first = flowsig_bits_read (bits, 8);

  return first < 252 ? first : first + 4 * flowsig_bits_read (bits, 8);
}

/* Gives the frame count byte that code 3 would have, and returns the padding's
 * size. */
static gsize
read_start (FlowsigBits *bits, guint *count)
{
  static const guint counts[] = { 1, 2, IS_VBR | 2 };
  guint code = flowsig_bits_read (bits, 8) & 3;
  gsize padding = 0;

  *count = code < 3 ? counts[code] : flowsig_bits_read (bits, 8);
  for (guint byte = *count & IS_PADDED ? 255 : 0; byte == 255;) {
    byte = flowsig_bits_read (bits, 8);
    padding += MIN (byte, 254);
  }
  *count &= ~(guint) IS_PADDED;
  return padding;
}

/* The streams before the last are self-delimited. */
static FlowsigBits
find_last_stream (const FlowsigFraming *framing, GBytes *packet)
{
  FlowsigBits bits = { flowsig_slice_of (packet) };

  for (guint i = 0, count; i < framing->more_streams && !bits.failed; i++) {
    gsize size = read_start (&bits, &count);

    if (count & IS_VBR)
      for (count &= COUNT_MASK; count > 0; count--)
        size += read_length (&bits);
    else
      size += (gsize) count * read_length (&bits);
    bits.next += size;
  }
  return bits;
}

static const gchar *
split (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    GBytes *data, GArray *units)
{
  FlowsigBits bits = find_last_stream (framing, data);
  const guint8 *bytes = bits.bytes.data;
  gsize toc_at = bits.next;
  guint count;
  gsize padding = read_start (&bits, &count);

  if (bits.failed || padding > bits.bytes.size - bits.next)
    return "the Opus packet is cut short";

  gsize end = bits.bytes.size - padding;
  if (padding > 0 && bytes[end] == EXTENSION)
    flowsig_units_read_proofs (units, codec->id, data, end + 1, padding - 1);

  GByteArray *bare = g_byte_array_new ();
  g_byte_array_append (bare, bytes, (guint) toc_at);
  flowsig_append_be (bare, 2, (bytes[toc_at] | 3u) << 8 | count);
  g_byte_array_append (bare, bytes + bits.next, (guint) (end - bits.next));

  FlowsigUnit *slice = flowsig_units_add (
      units, FLOWSIG_ROLE_SLICE, g_byte_array_free_to_bytes (bare));
  slice->starts_picture = TRUE;
  slice->needs = 0;
  return NULL;
}

static guint
count_more_streams (GBytes *set)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (set, &size);

  return size > SET_SIZE ? data[SET_SIZE] - 1u : 0;
}

static gboolean
join (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    const GArray *units, GByteArray *to)
{
  GBytes *bare = flowsig_units_find (units, FLOWSIG_ROLE_SLICE)->bytes;
  const FlowsigUnit *set = flowsig_units_find (units, FLOWSIG_ROLE_SET);
  g_autoptr (GByteArray) proofs = flowsig_units_write_proofs (units);
  FlowsigBits bits = find_last_stream (framing, bare);
  const guint8 *bytes = bits.bytes.data;
  gsize frames_at = bits.next + 2;

  /* Only the signed number of streams finds the last one. */
  if (frames_at > bits.bytes.size ||
      (set && count_more_streams (set->bytes) != framing->more_streams))
    return FALSE;
  if (proofs->len == 0) {
    flowsig_append_bytes (to, bare);
    return TRUE;
  }
  g_byte_array_append (to, bytes, (guint) frames_at);
  to->data[to->len - 1] |= IS_PADDED;

  guint padding = 1 + proofs->len;
  for (; padding > 254; padding -= 254)
    flowsig_append_be (to, 1, 255);
  flowsig_append_be (to, 1, padding);
  g_byte_array_append (
      to, bytes + frames_at, (guint) (bits.bytes.size - frames_at));
  flowsig_append_be (to, 1, EXTENSION);
  g_byte_array_append (to, proofs->data, proofs->len);
  return TRUE;
}

static gboolean
is_valid (FlowsigSlice set)
{
  const guint8 *data = set.data;

  if (set.size < SET_SIZE || data[0] == 0)
    return FALSE;
  if (data[SET_FAMILY] == 0)
    return set.size == SET_SIZE && data[0] <= 2;
  return set.size >= SET_SIZE + 2u + data[0] && data[SET_SIZE] > 0;
}

/* RTP calls mono stereo, and containers count the pre-skip in their own ways.
 */
static gboolean
sets_agree (FlowsigSlice a, FlowsigSlice b)
{
  const guint8 *first = a.data, *second = b.data;

  return is_valid (a) && is_valid (b) && a.size == b.size &&
      (first[SET_FAMILY] == 0 || first[0] == second[0]) &&
      memcmp (first + SET_GAIN, second + SET_GAIN, a.size - SET_GAIN) == 0;
}

static const gchar *
read_config (const FlowsigCodecClass *codec, FlowsigFraming *framing,
    GBytes *config, GArray *units)
{
  static const guint8 stereo[SET_SIZE] = { 2 };
  g_autoptr (GByteArray) set = g_byte_array_new ();
  gsize size;
  const guint8 *head = g_bytes_get_data (config, &size);

  if (size == 0)
    g_byte_array_append (set, stereo, sizeof stereo);
  if (size >= HEAD_SIZE && memcmp (head, magic, strlen (magic)) == 0) {
    g_byte_array_append (set, head + HEAD_CHANNELS, SET_GAIN);
    g_byte_array_append (set, head + HEAD_GAIN,
        (guint) (head[HEAD_SIZE - 1] == 0 ? HEAD_SIZE : size) - HEAD_GAIN);
  }
  if (!is_valid ((FlowsigSlice){ set->data, set->len }))
    return "its OpusHead is damaged";

  GBytes *bytes = g_bytes_new (set->data, set->len);
  framing->more_streams = count_more_streams (bytes);
  flowsig_units_add (units, FLOWSIG_ROLE_SET, bytes);
  return NULL;
}

static void
write_config (const FlowsigFraming *framing, const GArray *setup,
    const FlowsigUnit *slice, GByteArray *to, guint size[2])
{
  FlowsigSlice set = flowsig_slice_of (flowsig_unit_at (setup, 0)->bytes);

  g_byte_array_append (to, (const guint8 *) magic, (guint) strlen (magic));
  flowsig_append_be (to, 1, 1);
  g_byte_array_append (to, set.data, SET_GAIN);
  flowsig_append_be (to, 4, GUINT32_SWAP_LE_BE (48000));
  g_byte_array_append (
      to, (const guint8 *) set.data + SET_GAIN, (guint) set.size - SET_GAIN);
}

const FlowsigCodecClass flowsig_opus = {
  .id = FLOWSIG_CODEC_OPUS,
  .is_sound = TRUE,
  .split = split,
  .join = join,
  .read_config = read_config,
  .write_config = write_config,
  .sets_agree = sets_agree,
};
