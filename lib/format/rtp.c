/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading an RTP packet. The bytes around a proof are not hashed, so only the
 * layout that a signer writes is accepted, or the same without the padding
 * between elements, which relays may drop. */
#include "format/rtp.h"

#define WORD FLOWSIG_WORD
#define MARKER_BIT 0x80

/* Moves the header, extension included, to the head. */
static gboolean
recognize (FlowsigPacket *packet)
{
  FlowsigRange *body = &packet->body;
  guint8 spare[2] = { 0 };

  if (body->size < FLOWSIG_RTP_HEADER_SIZE)
    return FALSE;
  const guint8 *start = flowsig_range_peek (body, 0, 2, spare);
  if (start[0] >> 6 != 2 || FLOWSIG_IS_RTCP_TYPE (start[1]))
    return FALSE;

  gsize size = flowsig_rtp_extension_offset (start[0]);
  if (start[0] & FLOWSIG_RTP_EXTENSION_BIT) {
    size += WORD;
    if (size > body->size)
      return FALSE;
    size += WORD *
        flowsig_read_be (flowsig_range_peek (body, size - 2, 2, spare), 2);
  }
  if (size > body->size)
    return FALSE;

  flowsig_range_copy (
      *body, 0, size, flowsig_byte_array_grow (packet->head, size));
  body->offset += size;
  body->size -= size;
  packet->ssrc = (gint64) flowsig_read_be (
      packet->head->data + FLOWSIG_RTP_SSRC_OFFSET, WORD);
  return TRUE;
}

gboolean
flowsig_trailer_read (FlowsigPacket *packet, gsize *body_size)
{
  gsize size = 0, left = packet->body.size - FLOWSIG_TRAILER_END_SIZE;
  guint8 spare[2] = { 0 };

  if (packet->body.size >= FLOWSIG_TRAILER_END_SIZE)
    size =
        flowsig_read_be (flowsig_range_peek (&packet->body, left, 2, spare), 2);
  if (size == 0 || size > left)
    return flowsig_proof_fault (&packet->proof,
        packet->pushed_size - FLOWSIG_TRAILER_END_SIZE,
        "the proof's length is 0, or there is no room for it");
  *body_size = left - size;
  flowsig_range_copy (packet->body, *body_size, size,
      flowsig_byte_array_grow (packet->storage, size));
  return TRUE;
}

static gboolean
parse_stored_proof (FlowsigPacket *packet, FlowsigForm first, FlowsigForm last)
{
  return flowsig_packet_parse_proof (packet,
      (FlowsigSlice){ packet->storage->data, packet->storage->len }, first,
      last);
}

static gboolean
check_original_size (FlowsigPacket *packet, gsize size)
{
  return size <= FLOWSIG_MAX_DATAGRAM_SIZE ||
      flowsig_proof_fault (
          &packet->proof, 0, "the original has over 65,535 bytes");
}

static gboolean
detach_trailer (FlowsigPacket *packet)
{
  gsize body_size = 0;

  if (packet->head->data[0] & FLOWSIG_RTP_PADDING_BIT)
    return flowsig_proof_fault (
        &packet->proof, 0, "the P bit must be clear beside a trailer");
  if (!flowsig_trailer_read (packet, &body_size) ||
      !parse_stored_proof (
          packet, FLOWSIG_FORM_TRAILER, FLOWSIG_FORM_TRAILER_PADDED) ||
      !check_original_size (packet, packet->head->len + body_size))
    return FALSE;

  packet->body.size = body_size;
  if (packet->proof.form == FLOWSIG_FORM_TRAILER_PADDED)
    packet->head->data[0] |= FLOWSIG_RTP_PADDING_BIT;
  packet->carriage = FLOWSIG_CARRIAGE_TRAILER;
  return TRUE;
}

/* Joins the elements, from the walk's on, in the packet's storage. */
static gboolean
join_elements (FlowsigPacket *packet, FlowsigWalk *walk)
{
  gsize room =
      FLOWSIG_ELEMENT_ROOM (walk->elements == FLOWSIG_ELEMENTS_ONE_BYTE);
  guint8 *to =
      flowsig_byte_array_grow (packet->storage, walk->head->len - walk->offset);
  guint id = walk->id;
  gsize end;
  gboolean more;

  do {
    gboolean is_full = walk->value_size == room;

    if (walk->value_size == 0)
      return flowsig_proof_fault (
          &packet->proof, walk->offset, "this element is empty");
    flowsig_copy (to, walk->head->data + walk->value_offset, walk->value_size);
    to += walk->value_size;
    end = walk->next;
    more = flowsig_walk_next (walk);
    if (more && (!is_full || walk->id != id || walk->offset != end))
      return flowsig_proof_fault (&packet->proof, end,
          "a proof must come last, in full elements without padding between");
  } while (more);

  flowsig_byte_array_shrink (
      packet->storage, (gsize) (to - packet->storage->data));
  return (walk->next == walk->head->len && walk->next - end < WORD) ||
      flowsig_proof_fault (
          &packet->proof, end, "only 0 to 3 zero bytes may follow the proof");
}

static gboolean
detach_elements (FlowsigPacket *packet, FlowsigWalk *walk)
{
  gboolean one_byte = walk->elements == FLOWSIG_ELEMENTS_ONE_BYTE;
  FlowsigForm own = one_byte ? FLOWSIG_FORM_ONE_BYTE : FLOWSIG_FORM_TWO_BYTE;
  GByteArray *head = packet->head;
  gsize start = walk->offset;
  gsize head_size = (start + WORD - 1) / WORD * WORD;
  guint id = walk->id;
  /* The next form says that the signer added the whole extension. */
  gboolean may_be_added = start == walk->data_offset &&
      (one_byte || walk->profile == FLOWSIG_RTP_TWO_BYTE_PROFILE);

  /* Off a word, a relay has dropped all of the padding that ended the
   * original's extension. That is put back, and hashed. */
  if (start < head_size && walk->padding > 0)
    return flowsig_proof_fault (&packet->proof, start,
        "the first element follows padding, but does not start on a word");
  if (!join_elements (packet, walk) ||
      !parse_stored_proof (packet, own, own + may_be_added))
    return FALSE;

  gboolean is_added = packet->proof.form != own;
  head_size -= is_added ? WORD : 0;
  if (!check_original_size (packet, head_size + packet->body.size))
    return FALSE;

  flowsig_byte_array_shrink (head, head_size);
  if (is_added) {
    head->data[0] &= ~FLOWSIG_RTP_EXTENSION_BIT;
  } else {
    memset (head->data + start, 0, head_size - start);
    flowsig_rtp_write_extension_length (head);
  }
  packet->proof.extension_id = id;
  packet->carriage = FLOWSIG_CARRIAGE_EXTENSION;
  return TRUE;
}

static FlowsigRefusal
detach (FlowsigPacket *packet, guint extension_id)
{
  FlowsigWalk walk;

  if (flowsig_has_trailer (&packet->body))
    return detach_trailer (packet) ? FLOWSIG_NO_REFUSAL
                                   : FLOWSIG_REFUSAL_MALFORMED;
  flowsig_walk_init (&walk, packet->head);
  if (!flowsig_walk_find (&walk, extension_id))
    return FLOWSIG_REFUSAL_UNSIGNED;
  return detach_elements (packet, &walk) ? FLOWSIG_NO_REFUSAL
                                         : FLOWSIG_REFUSAL_MALFORMED;
}

/* All of it, but with zeros for the values of the header's mutable elements. */
static FlowsigLeaf
cover (FlowsigPacket *packet, const FlowsigHeader *header)
{
  const FlowsigMutableIds *mutable_ids = &header->mutable_ids;
  GByteArray *head = packet->head;
  FlowsigWalk walk;

  if (mutable_ids->n_ids > 0) {
    flowsig_byte_array_shrink (packet->scratch, 0);
    head = g_byte_array_append (packet->scratch, head->data, head->len);
    for (flowsig_walk_init (&walk, packet->head); flowsig_walk_next (&walk);)
      if (memchr (mutable_ids->ids, (gint) walk.id, mutable_ids->n_ids))
        memset (head->data + walk.value_offset, 0, walk.value_size);
  }
  return (
      FlowsigLeaf){ &packet->proof, { head->data, head->len }, packet->body };
}

static gboolean
ends_frame (const FlowsigPacket *packet)
{
  return (packet->head->data[1] & MARKER_BIT) != 0;
}

const FlowsigFormat flowsig_rtp_format = {
  .recognize = recognize,
  .detach = detach,
  .cover = cover,
  .place = flowsig_rtp_place,
  .attach = flowsig_rtp_attach,
  .overhead = flowsig_rtp_overhead,
  .ends_frame = ends_frame,
  .make_carrier = flowsig_rtp_make_carrier,
};

guint
flowsig_rtp_guess_id (const FlowsigPacket *packet)
{
  guint id = FLOWSIG_DEFAULT_EXTENSION_ID;
  FlowsigWalk walk;

  if (packet->format == &flowsig_rtp_format)
    for (flowsig_walk_init (&walk, packet->head); flowsig_walk_next (&walk);)
      id = walk.id;
  return id;
}

/**
 * flowsig_packet_has_unsigned_values:
 * @packet: an authentic packet
 *
 * Tells whether anyone could have changed a part of the packet.
 *
 * Returns: whether it has a header extension that its signer declared mutable
 */
gboolean
flowsig_packet_has_unsigned_values (const FlowsigPacket *packet)
{
  const FlowsigMutableIds *mutable_ids = &packet->proof.header.mutable_ids;
  FlowsigWalk walk;

  if (packet->format != &flowsig_rtp_format || !packet->has_proof)
    return FALSE;
  for (flowsig_walk_init (&walk, packet->head); flowsig_walk_next (&walk);)
    if (memchr (mutable_ids->ids, (gint) walk.id, mutable_ids->n_ids))
      return TRUE;
  return FALSE;
}
