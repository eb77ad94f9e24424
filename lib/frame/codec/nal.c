/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/codec/nal.h"

#define SEI_FILLER 3
#define SEI_USER_DATA 5
#define SEI_RECOVERY_POINT 6
/* The first build of x264 for which ffmpeg has no workarounds. */
#define SOUND_X264 151
#define STOP_BIT 0x80
#define H264_SEI 0x06
#define H265_SEI 0x4e

static const guint8 uuid[16] = { 0xf1, 0x05, 0x51, 0x9c, 0x66, 0x72, 0x4d, 0x61,
  0xa5, 0xe3, 0x70, 0x72, 0x6f, 0x6f, 0x66, 0x31 };

/* Where the next 00 00 01 starts, or `size`. */
static gsize
find_start_code (const guint8 *data, gsize at, gsize size)
{
  for (const guint8 *one;
       size - at > 2 && (one = memchr (data + at + 2, 1, size - at - 2));
       at = (gsize) (one - data) + 1)
    if (one[-1] == 0 && one[-2] == 0)
      return (gsize) (one - data) - 2;
  return size;
}

static gboolean
is_all (const guint8 *data, gsize size, guint8 value)
{
  while (size > 0 && data[size - 1] == value)
    size--;
  return size == 0;
}

/* NULL if a decoder would take the unit to end early. */
static GByteArray *
unescape (FlowsigSlice nal)
{
  const guint8 *from = nal.data;
  g_autoptr (GByteArray) plain = g_byte_array_new ();
  guint8 *to = flowsig_byte_array_grow (plain, nal.size);

  for (gsize i = 0, zeros = 0; i < nal.size; i++) {
    if (zeros == 2 && from[i] < 3)
      return NULL;
    if (zeros < 2 || from[i] != 3)
      *to++ = from[i];
    zeros = from[i] == 0 ? zeros + 1 : 0;
  }
  flowsig_byte_array_shrink (plain, (gsize) (to - plain->data));
  return g_steal_pointer (&plain);
}

static gboolean
read_sei_number (const guint8 *data, gsize *at, gsize end, gsize *number)
{
  for (*number = 0; *at < end;) {
    *number += data[*at];
    if (data[(*at)++] != 0xff)
      return TRUE;
  }
  return FALSE;
}

/* `sei` has the NAL unit's role, and the message's type and payload. */
static void
add_message (const FlowsigCodecClass *codec, FlowsigUnit sei,
    const guint8 *header, FlowsigSlice message, GArray *units)
{
  const guint8 *payload = (const guint8 *) message.data + sei.payload_at;
  gsize size = message.size - sei.payload_at;
  FlowsigDescription description;
  FlowsigProof proof;

  if (sei.role == FLOWSIG_ROLE_PREFIX && sei.payload_type == SEI_USER_DATA &&
      size > sizeof uuid && memcmp (payload, uuid, sizeof uuid) == 0 &&
      flowsig_frame_proof_parse (codec->id,
          (FlowsigSlice){ payload + sizeof uuid, size - sizeof uuid },
          &description, &proof)) {
    flowsig_units_add (units, FLOWSIG_ROLE_PROOF,
        g_bytes_new (payload + sizeof uuid, size - sizeof uuid));
    return;
  }

  GByteArray *bytes = g_byte_array_new ();
  g_byte_array_append (bytes, header, (guint) codec->nal_header_size);
  g_byte_array_append (bytes, message.data, (guint) message.size);
  sei.bytes = g_byte_array_free_to_bytes (bytes);
  sei.payload_at += codec->nal_header_size;
  if (sei.payload_type == SEI_FILLER && is_all (payload, size, 0xff))
    sei.role = FLOWSIG_ROLE_FILLER;
  g_array_append_val (units, sei);
}

/* FALSE, with none added, unless whole messages fill the unit. */
static gboolean
add_messages (const FlowsigCodecClass *codec, FlowsigUnit sei, GArray *units)
{
  g_autoptr (GByteArray) plain = unescape (flowsig_slice_of (sei.bytes));
  guint old_length = units->len;

  if (!plain || plain->len <= codec->nal_header_size ||
      plain->data[plain->len - 1] != STOP_BIT)
    return FALSE;

  gsize end = plain->len - 1, at = codec->nal_header_size, type, size;
  for (gsize start = at; units->len < FLOWSIG_MAX_UNITS &&
       read_sei_number (plain->data, &at, end, &type) &&
       read_sei_number (plain->data, &at, end, &size) && size <= end - at;
       start = at) {
    sei.payload_type = (guint) MIN (type, G_MAXUINT);
    sei.payload_at = at - start;
    at += size;
    add_message (codec, sei, plain->data,
        (FlowsigSlice){ plain->data + start, at - start }, units);
    if (at == end)
      return TRUE;
  }
  g_array_set_size (units, old_length);
  return FALSE;
}

/* What goes unsigned must hold nothing else. */
static gboolean
has_extra_bytes (FlowsigRole role, const guint8 *body, gsize size)
{
  switch (role) {
    case FLOWSIG_ROLE_FILLER:
      return size == 0 || body[size - 1] != STOP_BIT ||
          !is_all (body, size - 1, 0xff);
    case FLOWSIG_ROLE_DELIMITER:
      return size != 1;
    default:
      return role == FLOWSIG_ROLE_END && size != 0;
  }
}

static const gchar *
add_nal (const FlowsigCodecClass *codec, GBytes *data, gsize at, gsize size,
    GArray *units)
{
  const guint8 *nal = (const guint8 *) g_bytes_get_data (data, NULL) + at;
  gsize header_size = codec->nal_header_size;

  while (size > 0 && nal[size - 1] == 0)
    size--;
  if (size == 0)
    return NULL;
  if (units->len >= FLOWSIG_MAX_UNITS)
    return "it has more than " G_STRINGIFY (FLOWSIG_MAX_UNITS) " NAL units";

  g_autoptr (GBytes) bytes = g_bytes_new_from_bytes (data, at, size);
  const FlowsigUnit opaque = { FLOWSIG_ROLE_PREFIX, bytes, .needs = -1 };
  FlowsigUnit unit = opaque;
  FlowsigBits bits = flowsig_nal_get_bits (&unit, 0);

  if (size >= header_size && !flowsig_bits_read_flag (&bits) &&
      codec->read_nal (&unit, &bits)) {
    if (add_messages (codec, unit, units))
      return NULL;
    unit.is_bad_sei = TRUE;
  }
  if (bits.failed && unit.role == FLOWSIG_ROLE_SLICE)
    unit.needs = -1;
  else if (bits.failed ||
      has_extra_bytes (unit.role, nal + header_size, size - header_size))
    unit = opaque;
  flowsig_units_add_copy (units, &unit);
  return NULL;
}

static const gchar *
add_sized_nal (const FlowsigCodecClass *codec, GBytes *data, gsize *at,
    gsize length_size, GArray *units)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (data, &size);
  gsize start = *at + length_size;

  if (start > size || flowsig_read_be (bytes + *at, length_size) > size - start)
    return "a NAL unit is cut short";
  *at = start + flowsig_read_be (bytes + *at, length_size);
  if (find_start_code (bytes, start, *at) < *at)
    return "a NAL unit hides a start code";
  /* ffmpeg drops the whole frame for that. */
  if (is_all (bytes + start, *at - start, 0))
    return "a NAL unit is empty";
  return add_nal (codec, data, start, *at - start, units);
}

const gchar *
flowsig_nal_split (const FlowsigCodecClass *codec,
    const FlowsigFraming *framing, GBytes *data, GArray *units)
{
  gsize size, at = 0;
  const guint8 *bytes = g_bytes_get_data (data, &size);
  const gchar *fault = NULL;

  if (framing->length_size > 0) {
    while (at < size && !fault)
      fault = add_sized_nal (codec, data, &at, framing->length_size, units);
    return fault;
  }

  at = find_start_code (bytes, 0, size);
  if (!is_all (bytes, at, 0))
    return "it does not begin with a start code";
  while (at < size && !fault) {
    gsize start = at + 3;

    at = find_start_code (bytes, start, size);
    fault = add_nal (codec, data, start, at - start, units);
  }
  return fault;
}

static void
append_escaped (GByteArray *to, FlowsigSlice plain)
{
  const guint8 *from = plain.data;
  guint8 *next = flowsig_byte_array_grow (to, plain.size * 3 / 2 + 2);

  for (gsize i = 0, zeros = 0; i < plain.size; i++) {
    if (zeros == 2 && from[i] <= 3) {
      *next++ = 3;
      zeros = 0;
    }
    *next++ = from[i];
    zeros = from[i] == 0 ? zeros + 1 : 0;
  }
  *next++ = STOP_BIT;
  flowsig_byte_array_shrink (to, (gsize) (next - to->data));
}

/* `layer` is the second byte of an H.265 frame's headers. */
static void
append_nal (const FlowsigCodecClass *codec, const FlowsigUnit *unit,
    guint8 layer, GByteArray *to)
{
  gboolean is_h264 = codec->id == FLOWSIG_CODEC_H264;

  if (unit->role == FLOWSIG_ROLE_DELIMITER) {
    /* One that allows any type of slice. */
    flowsig_append_be (to, codec->nal_header_size + 1,
        is_h264 ? 0x09f0 : 0x460050 | (guint) layer << 8);
  } else if (unit->role == FLOWSIG_ROLE_PROOF) {
    g_autoptr (GByteArray) sei = g_byte_array_new ();
    gsize size = sizeof uuid + g_bytes_get_size (unit->bytes);

    flowsig_append_be (sei, codec->nal_header_size,
        is_h264 ? H264_SEI : H265_SEI << 8 | (guint) layer);
    flowsig_append_be (sei, 1, SEI_USER_DATA);
    memset (flowsig_byte_array_grow (sei, size / 0xff), 0xff, size / 0xff);
    flowsig_append_be (sei, 1, size % 0xff);
    g_byte_array_append (sei, uuid, sizeof uuid);
    flowsig_append_bytes (sei, unit->bytes);
    append_escaped (to, (FlowsigSlice){ sei->data, sei->len });
  } else if (unit->payload_at > 0) {
    append_escaped (to, flowsig_slice_of (unit->bytes));
  } else {
    flowsig_append_bytes (to, unit->bytes);
  }
}

gboolean
flowsig_nal_join (const FlowsigCodecClass *codec, const FlowsigFraming *framing,
    const GArray *units, GByteArray *to)
{
  const FlowsigUnit *slice = flowsig_units_find (units, FLOWSIG_ROLE_SLICE);
  gsize prefix_size = framing->length_size ? framing->length_size : 4;
  guint8 layer = slice && codec->nal_header_size > 1
      ? ((const guint8 *) g_bytes_get_data (slice->bytes, NULL))[1]
      : 1;

  for (guint i = 0; i < units->len; i++) {
    gsize start = to->len;

    if (flowsig_unit_at (units, i)->role == FLOWSIG_ROLE_DROPPED)
      continue;
    flowsig_append_be (to, prefix_size, 1);
    append_nal (codec, flowsig_unit_at (units, i), layer, to);

    guint64 size = to->len - start - prefix_size;
    if (size >> 8 * prefix_size > 0)
      return FALSE;
    if (framing->length_size > 0)
      flowsig_write_be (to->data + start, prefix_size, size);
  }
  return TRUE;
}

gboolean
flowsig_nal_read_array (const FlowsigCodecClass *codec, GBytes *config,
    gsize *at, guint count, GArray *units)
{
  while (count-- > 0)
    if (add_sized_nal (codec, config, at, 2, units))
      return FALSE;
  return TRUE;
}

guint
flowsig_nal_write_array (
    const GArray *setup, gint first_slot, gint end_slot, GByteArray *to)
{
  guint count = 0;

  for (guint i = 0; i < setup->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (setup, i);

    if (unit->role == FLOWSIG_ROLE_SET && unit->slot >= first_slot &&
        unit->slot < end_slot) {
      flowsig_append_be (to, 2, g_bytes_get_size (unit->bytes));
      flowsig_append_bytes (to, unit->bytes);
      count++;
    }
  }
  return count;
}

const FlowsigUnit *
flowsig_nal_find_sps (const GArray *setup)
{
  for (guint i = setup->len; i-- > 0;) {
    const FlowsigUnit *unit = flowsig_unit_at (setup, i);

    if (unit->role == FLOWSIG_ROLE_SET && unit->slot >= FLOWSIG_SLOT_SPS &&
        unit->slot < FLOWSIG_SLOT_PPS)
      return unit;
  }
  return NULL;
}

gboolean
flowsig_nal_find_recovery (const GArray *units, FlowsigBits *payload)
{
  for (guint i = 0; i < units->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (units, i);

    if (unit->role == FLOWSIG_ROLE_PREFIX &&
        unit->payload_type == SEI_RECOVERY_POINT) {
      *payload = (FlowsigBits){ flowsig_slice_of (unit->bytes),
        .next = unit->payload_at };
      return TRUE;
    }
  }
  return FALSE;
}

/* ffmpeg reads that name loosely. */
static gboolean
may_name_old_x264 (const FlowsigUnit *unit)
{
  static const gchar name[] = "x264 - core ";
  FlowsigSlice bytes = flowsig_slice_of (unit->bytes);
  gsize at = MIN (unit->payload_at + sizeof uuid, bytes.size);
  g_autofree gchar *text =
      g_strndup ((const gchar *) bytes.data + at, bytes.size - at);

  if (!g_str_has_prefix (text, name))
    return g_str_has_prefix (text, "x264");

  const gchar *digits = text + strlen (name);
  return strspn (digits, "0123456789") != 3 ||
      g_ascii_strtoull (digits, NULL, 10) < SOUND_X264;
}

gboolean
flowsig_nal_may_last (const FlowsigUnit *unit)
{
  /* Timing, registered data such as captions, recovery points, active sets and
   * picture hashes. */
  static const guint8 fleeting[] = { 0, 1, 4, SEI_RECOVERY_POINT, 129, 132 };

  if (unit->role == FLOWSIG_ROLE_DAMAGED || unit->is_bad_sei)
    return TRUE;
  if (unit->payload_at == 0 || !flowsig_unit_is_signed (unit))
    return FALSE;
  if (unit->payload_type == SEI_USER_DATA)
    return may_name_old_x264 (unit);
  return unit->payload_type > G_MAXUINT8 ||
      !memchr (fleeting, (gint) unit->payload_type, sizeof fleeting);
}

gint64
flowsig_order_follow (
    FlowsigOrder *order, guint32 low_bits, guint n_bits, gboolean is_base)
{
  gint64 range = G_GINT64_CONSTANT (1) << n_bits;
  gint64 step = (low_bits - order->low_bits) & (range - 1);
  gint64 count = order->count + (step > range / 2 ? step - range : step);

  if (is_base) {
    order->count = count;
    order->low_bits = low_bits;
  }
  return count;
}
