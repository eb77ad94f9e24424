/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/track.h"

/* So that a frame of sound still fits a packet, and a decoder's buffer. */
#define MAX_PIECES_IN_SOUND 4

void
flowsig_frame_free (FlowsigFrame *frame)
{
  g_array_unref (frame->units);
  g_clear_object (&frame->track);
  g_clear_pointer (&frame->setup, g_byte_array_unref);
  g_clear_pointer (&frame->config, g_bytes_unref);
  g_free (frame);
}

FlowsigDescription
flowsig_frame_describe (const FlowsigFrame *frame, const FlowsigUnit *unit)
{
  FlowsigDescription description = { 0 };

  flowsig_frame_proof_parse (frame->codec->id, flowsig_slice_of (unit->bytes),
      &description, &(FlowsigProof){ 0 });
  return description;
}

gboolean
flowsig_frame_covers (
    FlowsigStart start, const GArray *setup, const FlowsigUnit *unit)
{
  if (unit->role == FLOWSIG_ROLE_END)
    return start != FLOWSIG_START_IDR;
  return flowsig_unit_is_signed (unit) && !flowsig_setup_has_sei (setup, unit);
}

GBytes *
flowsig_frame_get_content (const FlowsigFrame *frame, FlowsigStart start,
    const GArray *setup, guint64 counts[2])
{
  gsize room = 0;

  for (guint i = 0; i < frame->units->len; i++)
    room += 1 + 4 + g_bytes_get_size (flowsig_unit_at (frame->units, i)->bytes);

  GByteArray *content = g_byte_array_sized_new ((guint) room);
  counts[0] = counts[1] = 0;
  for (guint i = 0; i < frame->units->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (frame->units, i);
    gboolean is_after = i >= frame->first_slice;

    if (is_after ? !flowsig_unit_is_signed (unit)
                 : !flowsig_frame_covers (start, setup, unit))
      continue;
    flowsig_append_be (content, 1, unit->payload_at > 0);
    flowsig_append_be (content, 4, g_bytes_get_size (unit->bytes));
    flowsig_append_bytes (content, unit->bytes);
    counts[is_after]++;
  }
  return g_byte_array_free_to_bytes (content);
}

guint
flowsig_frame_find_proof_place (const FlowsigFrame *frame)
{
  guint place = frame->first_slice;

  return place -
      (place > 0 && flowsig_unit_at (frame->units, place - 1)->clings);
}

gboolean
flowsig_frame_write (FlowsigPacket *packet, const GArray *units)
{
  const FlowsigFrame *frame = packet->frame;

  packet->body.size = 0;
  return frame->codec->join (
      frame->codec, &frame->framing, units, packet->tail);
}

static void
release (FlowsigPacket *packet)
{
  g_clear_pointer (&packet->frame, flowsig_frame_free);
}

/* The verifier has put one of the frame's proofs in `storage`. */
static FlowsigRefusal
detach (FlowsigPacket *packet, guint extension_id)
{
  FlowsigFrame *frame = packet->frame;

  return flowsig_frame_proof_parse (frame->codec->id,
             (FlowsigSlice){ packet->storage->data, packet->storage->len },
             &frame->description, &packet->proof)
      ? FLOWSIG_NO_REFUSAL
      : FLOWSIG_REFUSAL_MALFORMED;
}

static FlowsigLeaf
cover (FlowsigPacket *packet, const FlowsigHeader *header)
{
  return (FlowsigLeaf){ &packet->proof, packet->frame->description.bytes,
    packet->body };
}

static void
place (FlowsigPacket *packet, FlowsigPlacement *placement)
{
  packet->proof.form = FLOWSIG_FORM_FRAME;
  packet->carriage = FLOWSIG_CARRIAGE_FRAME;
}

/* Every clip that plays has a start, so video needs the chain only there, and
 * when the key changes. */
static void
add_pieces (FlowsigPacket *packet, FlowsigOrigin *origin, gboolean has_new_key)
{
  const FlowsigDescription *description = &packet->frame->description;
  gboolean is_sound = packet->frame->codec->is_sound;
  FlowsigSlice whole = flowsig_origin_get_all_pieces (origin);

  if (!is_sound && whole.size > 0 && (description->start || has_new_key))
    packet->proof.pieces = whole;
  else if (is_sound || whole.size == 0 || origin->next_key)
    packet->proof.pieces = flowsig_origin_take_pieces (origin,
        description->time_ms * G_TIME_SPAN_MILLISECOND,
        is_sound ? MAX_PIECES_IN_SOUND : G_MAXUINT8);
}

static void
prepare (FlowsigPacket *packet, FlowsigOrigin *origin)
{
  FlowsigFrame *frame = packet->frame;
  FlowsigDescription *description = &frame->description;
  FlowsigRun *run = &frame->track->run;
  gboolean has_new_key =
      memcmp (run->key, origin->key->fingerprint, sizeof run->key) != 0;

  if (has_new_key) {
    memcpy (run->previous_key, run->key, sizeof run->key);
    memcpy (run->key, origin->key->fingerprint, sizeof run->key);
    run->first_of_key = description->number;
  }
  if (description->number == 0)
    run->first_of_key = 0;
  if (description->number - description->back < run->first_of_key)
    description->previous_key = (FlowsigSlice){
      memcpy (frame->previous_key, run->previous_key, sizeof run->key),
      sizeof run->key
    };

  flowsig_description_write (
      description, packet->proof.header.time_ms, packet->storage);
  description->bytes =
      (FlowsigSlice){ packet->storage->data, packet->storage->len };
  add_pieces (packet, origin, has_new_key);
}

static void
attach (FlowsigPacket *packet, FlowsigSlice proof)
{
  FlowsigFrame *frame = packet->frame;
  GByteArray *both = g_byte_array_new ();

  g_byte_array_append (both, packet->storage->data, packet->storage->len);
  g_byte_array_append (both, proof.data, (guint) proof.size);

  FlowsigUnit unit = { FLOWSIG_ROLE_PROOF, g_byte_array_free_to_bytes (both) };
  g_array_insert_val (
      frame->units, flowsig_frame_find_proof_place (frame), unit);
  if (proof.size > FLOWSIG_MAX_PROOF_SIZE ||
      !flowsig_frame_write (packet, frame->units))
    packet->refusal = FLOWSIG_REFUSAL_MALFORMED;
}

const FlowsigFormat flowsig_frame_format = {
  .release = release,
  .detach = detach,
  .cover = cover,
  .place = place,
  .prepare = prepare,
  .attach = attach,
};
