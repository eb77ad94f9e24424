/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/description.h"

#define HAS_SETUP 0x40
#define HAS_FIELDS 0x80
#define RESERVED 0x20
#define FIELD_RECORDING 0x01
#define FIELD_PREVIOUS_KEY 0x02
#define RECORDING_SIZE 10
#define ID_SIZE 8
/* 49 bits, which JavaScript's numbers hold too. */
#define MAX_VARINT_SIZE 7

static gboolean
take (FlowsigSlice *from, guint64 size, FlowsigSlice *taken)
{
  if (size > from->size)
    return FALSE;
  *taken = (FlowsigSlice){ from->data, size };
  *from =
      (FlowsigSlice){ (const guint8 *) from->data + size, from->size - size };
  return TRUE;
}

gboolean
flowsig_varint_read (FlowsigSlice *from, guint64 *value)
{
  FlowsigSlice next;

  *value = 0;
  for (guint i = 0; i < MAX_VARINT_SIZE && take (from, 1, &next); i++) {
    guint8 byte = *(const guint8 *) next.data;

    *value |= (guint64) (byte & 0x7f) << 7 * i;
    if (byte < 0x80)
      return byte > 0 || i == 0;
  }
  return FALSE;
}

void
flowsig_varint_write (GByteArray *to, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    *flowsig_byte_array_grow (to, 1) = (guint8) (value | 0x80);
  *flowsig_byte_array_grow (to, 1) = (guint8) value;
}

static gboolean
take_sized (FlowsigSlice *from, FlowsigSlice *taken)
{
  guint64 size;

  return flowsig_varint_read (from, &size) && size > 0 &&
      size <= FLOWSIG_MAX_SETUP_SIZE && take (from, size, taken);
}

static gboolean
parse_field (FlowsigDescription *description, guint8 type, FlowsigSlice value)
{
  const guint8 *data = value.data;

  if (type == FIELD_PREVIOUS_KEY) {
    description->previous_key = value;
    return value.size == FLOWSIG_DIGEST_SIZE;
  }
  if (type != FIELD_RECORDING)
    return !(type & FLOWSIG_FIELD_MUST_UNDERSTAND);
  if (value.size != RECORDING_SIZE || data[ID_SIZE] >= data[ID_SIZE + 1])
    return FALSE;
  description->recording = (FlowsigRecording){ flowsig_read_be (data, ID_SIZE),
    data[ID_SIZE], data[ID_SIZE + 1] };
  return TRUE;
}

static gboolean
parse_fields (FlowsigDescription *description, FlowsigSlice *from)
{
  FlowsigSlice fields, head, value;

  if (!take_sized (from, &fields))
    return FALSE;
  for (gint last_type = -1; fields.size > 0;) {
    if (!take (&fields, 2, &head))
      return FALSE;

    const guint8 *field = head.data;
    if (field[0] <= last_type || !take (&fields, field[1], &value) ||
        !parse_field (description, field[0], value))
      return FALSE;
    last_type = field[0];
  }
  return TRUE;
}

gboolean
flowsig_frame_proof_parse (FlowsigCodec codec, FlowsigSlice bytes,
    FlowsigDescription *description, FlowsigProof *proof)
{
  const guint8 *data = bytes.data;
  FlowsigSlice rest = bytes, head;
  guint64 offset;

  if (!take (&rest, 2 + ID_SIZE, &head) || data[0] >> 4 != codec ||
      (data[0] & 0x0f) > FLOWSIG_START_GRADUAL || data[1] & RESERVED)
    return FALSE;
  *description = (FlowsigDescription){ codec, data[0] & 0x0f,
    data[1] & ~(HAS_SETUP | HAS_FIELDS), flowsig_read_be (data + 2, ID_SIZE) };

  if (!flowsig_varint_read (&rest, &description->number) ||
      !flowsig_varint_read (&rest, &description->back) ||
      !flowsig_varint_read (&rest, &offset) ||
      !flowsig_varint_read (&rest, &description->n_before) ||
      !flowsig_varint_read (&rest, &description->n_after) ||
      (data[1] & HAS_SETUP && !take_sized (&rest, &description->setup)) ||
      (data[1] & HAS_FIELDS && !parse_fields (description, &rest)) ||
      !flowsig_proof_parse (proof, rest) || proof->form != FLOWSIG_FORM_FRAME ||
      !flowsig_tree_parse (proof))
    return FALSE;

  description->bytes = (FlowsigSlice){ data, bytes.size - rest.size };
  description->time_ms = proof->header.time_ms +
      (offset & 1 ? -(gint64) (offset / 2) - 1 : (gint64) (offset / 2));
  return description->back <= description->number &&
      !(description->start && description->traits & FLOWSIG_TRAIT_LEADING) &&
      (codec < FLOWSIG_CODEC_OPUS ||
          description->start == FLOWSIG_START_OPEN) &&
      description->time_ms >= 0 && description->time_ms <= FLOWSIG_MAX_TIME_MS;
}

static guint8 *
add_field (GByteArray *fields, guint8 type, gsize size)
{
  guint8 *field = flowsig_byte_array_grow (fields, 2 + size);

  field[0] = type;
  field[1] = (guint8) size;
  return field + 2;
}

static void
write_sized (GByteArray *to, FlowsigSlice value)
{
  if (value.size == 0)
    return;
  flowsig_varint_write (to, value.size);
  g_byte_array_append (to, value.data, (guint) value.size);
}

void
flowsig_description_write (
    const FlowsigDescription *description, gint64 signed_ms, GByteArray *to)
{
  const FlowsigRecording *recording = &description->recording;
  g_autoptr (GByteArray) fields = g_byte_array_new ();
  gint64 offset = description->time_ms - signed_ms;

  if (recording->n_tracks > 0) {
    guint8 *value = add_field (fields, FIELD_RECORDING, RECORDING_SIZE);

    flowsig_write_be (value, ID_SIZE, recording->id);
    value[ID_SIZE] = recording->track;
    value[ID_SIZE + 1] = recording->n_tracks;
  }
  if (description->previous_key.size > 0)
    memcpy (add_field (fields, FIELD_PREVIOUS_KEY, FLOWSIG_DIGEST_SIZE),
        description->previous_key.data, FLOWSIG_DIGEST_SIZE);

  guint8 *head = flowsig_byte_array_grow (to, 2 + ID_SIZE);
  head[0] = (guint8) (description->codec << 4 | description->start);
  head[1] = (guint8) (description->traits |
      (description->setup.size > 0 ? HAS_SETUP : 0) |
      (fields->len > 0 ? HAS_FIELDS : 0));
  flowsig_write_be (head + 2, ID_SIZE, description->run);
  flowsig_varint_write (to, description->number);
  flowsig_varint_write (to, description->back);
  flowsig_varint_write (
      to, (guint64) (offset < 0 ? -2 * offset - 1 : 2 * offset));
  flowsig_varint_write (to, description->n_before);
  flowsig_varint_write (to, description->n_after);
  write_sized (to, description->setup);
  write_sized (to, (FlowsigSlice){ fields->data, fields->len });
}
