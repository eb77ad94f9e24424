/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Putting a proof into an RTP packet. */
#include "format/rtp.h"

#define WORD FLOWSIG_WORD
#define LAST_PAYLOAD_TYPE 127

static gboolean
is_one_byte (FlowsigForm form)
{
  return form <= FLOWSIG_FORM_ONE_BYTE_ADDED;
}

static gboolean
adds_extension (FlowsigForm form)
{
  return form == FLOWSIG_FORM_ONE_BYTE_ADDED ||
      form == FLOWSIG_FORM_TWO_BYTE_ADDED;
}

static FlowsigForm
form_without_extension (const FlowsigPlacement *placement)
{
  gboolean one_byte = placement->has_seen_elements ? placement->seen_one_byte
                                                   : placement->one_byte;

  if (placement->carriage == FLOWSIG_CARRIAGE_TRAILER)
    return FLOWSIG_FORM_TRAILER;
  return one_byte && placement->extension_id <= FLOWSIG_RTP_MAX_ONE_BYTE_ID
      ? FLOWSIG_FORM_ONE_BYTE_ADDED
      : FLOWSIG_FORM_TWO_BYTE_ADDED;
}

static FlowsigForm
choose_form (const FlowsigPacket *packet, FlowsigPlacement *placement)
{
  FlowsigForm trailer = packet->head->data[0] & FLOWSIG_RTP_PADDING_BIT
      ? FLOWSIG_FORM_TRAILER_PADDED
      : FLOWSIG_FORM_TRAILER;
  FlowsigWalk walk;

  flowsig_walk_init (&walk, packet->head);
  if (placement->carriage == FLOWSIG_CARRIAGE_TRAILER ||
      flowsig_has_trailer (&packet->body) ||
      walk.elements == FLOWSIG_ELEMENTS_FOREIGN)
    return trailer;
  if (walk.elements == FLOWSIG_ELEMENTS_NONE)
    return form_without_extension (placement);

  gboolean one_byte = walk.elements == FLOWSIG_ELEMENTS_ONE_BYTE;
  placement->has_seen_elements = TRUE;
  placement->seen_one_byte = one_byte;
  if ((one_byte && placement->extension_id > FLOWSIG_RTP_MAX_ONE_BYTE_ID) ||
      flowsig_walk_find (&walk, placement->extension_id) ||
      walk.next < packet->head->len)
    return trailer;
  return one_byte ? FLOWSIG_FORM_ONE_BYTE : FLOWSIG_FORM_TWO_BYTE;
}

void
flowsig_rtp_place (FlowsigPacket *packet, FlowsigPlacement *placement)
{
  packet->proof.form = choose_form (packet, placement);
  packet->carriage = FLOWSIG_CARRIAGE_TRAILER;
  if (packet->proof.form < FLOWSIG_FORM_TRAILER) {
    packet->carriage = FLOWSIG_CARRIAGE_EXTENSION;
    packet->proof.extension_id = placement->extension_id;
  }
}

/* No trailer is larger than a new extension, so that covers the fallback. */
gsize
flowsig_rtp_overhead (const FlowsigPacket *packet,
    const FlowsigPlacement *placement, gsize proof_size)
{
  FlowsigForm form =
      packet ? packet->proof.form : form_without_extension (placement);

  if (form >= FLOWSIG_FORM_TRAILER)
    return proof_size + FLOWSIG_TRAILER_END_SIZE;

  gsize headers = is_one_byte (form)
      ? 1 + (proof_size - 1) / FLOWSIG_ELEMENT_ROOM (TRUE)
      : 2 + (proof_size - 1) / FLOWSIG_ELEMENT_ROOM (FALSE) * 2;
  return (proof_size + headers + WORD - 1) / WORD * WORD +
      (adds_extension (form) ? WORD : 0);
}

void
flowsig_trailer_write (FlowsigPacket *packet, FlowsigSlice proof)
{
  guint8 *to = flowsig_byte_array_grow (
      packet->tail, proof.size + FLOWSIG_TRAILER_END_SIZE);

  memcpy (to, proof.data, proof.size);
  flowsig_write_be (to + proof.size, 2, proof.size);
  flowsig_copy (
      to + proof.size + 2, (const guint8 *) FLOWSIG_TRAILER_MAGIC, WORD);
}

void
flowsig_rtp_attach (FlowsigPacket *packet, FlowsigSlice proof)
{
  GByteArray *head = packet->head;
  gboolean one_byte = is_one_byte (packet->proof.form);
  guint id = packet->proof.extension_id;

  if (packet->proof.form >= FLOWSIG_FORM_TRAILER) {
    head->data[0] &= ~FLOWSIG_RTP_PADDING_BIT;
    flowsig_trailer_write (packet, proof);
    return;
  }

  guint8 *to = flowsig_byte_array_grow (
      head, flowsig_rtp_overhead (packet, NULL, proof.size));
  memset (head->data + head->len - WORD, 0, WORD);
  if (adds_extension (packet->proof.form)) {
    head->data[0] |= FLOWSIG_RTP_EXTENSION_BIT;
    flowsig_write_be (to, 2,
        one_byte ? FLOWSIG_RTP_ONE_BYTE_PROFILE : FLOWSIG_RTP_TWO_BYTE_PROFILE);
    to += WORD;
  }
  flowsig_rtp_write_extension_length (head);

  for (gsize done = 0, size; done < proof.size; done += size, to += size) {
    size = MIN (FLOWSIG_ELEMENT_ROOM (one_byte), proof.size - done);
    if (!one_byte)
      *to++ = (guint8) id;
    *to++ = (guint8) (one_byte ? id << 4 | (size - 1) : size);
    flowsig_copy (to, (const guint8 *) proof.data + done, size);
  }
}

/* To a player that does not look at SSRCs, a carrier is a duplicate of the last
 * packet, with a payload type to drop. No player reads trailers, but SRTP may
 * follow them, and that must never see a sequence number twice. */
void
flowsig_rtp_make_carrier (FlowsigPacket *packet, FlowsigPlacement *placement)
{
  guint8 *header =
      flowsig_byte_array_grow (packet->head, FLOWSIG_RTP_HEADER_SIZE);

  memcpy (header, placement->last_head, sizeof placement->last_head);
  header[0] = 2 << 6;
  header[1] = LAST_PAYLOAD_TYPE -
      ((header[1] & LAST_PAYLOAD_TYPE) == LAST_PAYLOAD_TYPE);
  if (placement->carriage == FLOWSIG_CARRIAGE_TRAILER)
    flowsig_write_be (header + 2, 2, placement->own_seq += 2);
  /* Odd and even numbers have an SSRC each. Neither ever has two in a row, so
   * RTP sessions keep both on probation. */
  packet->ssrc = placement->own_ssrc ^ (header[3] & 1);
  flowsig_write_be (
      header + FLOWSIG_RTP_SSRC_OFFSET, WORD, (guint64) packet->ssrc);
}
