/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What RTP (RFC 3550) and RTCP share, and RTP's header extensions (RFC 8285).
 */
#pragma once

#include "format/format.h"

#define FLOWSIG_WORD 4
#define FLOWSIG_RTP_HEADER_SIZE 12
#define FLOWSIG_RTP_SSRC_OFFSET 8
#define FLOWSIG_RTP_PADDING_BIT 0x20
#define FLOWSIG_RTP_EXTENSION_BIT 0x10
#define FLOWSIG_RTP_ONE_BYTE_PROFILE 0xBEDE
#define FLOWSIG_RTP_TWO_BYTE_PROFILE 0x1000
#define FLOWSIG_RTP_MAX_ONE_BYTE_ID 14

/* RFC 5761, section 4, keeps these values of the second byte for RTCP. */
#define FLOWSIG_IS_RTCP_TYPE(byte) ((byte) >= 192 && (byte) <= 223)

/* A trailer is the proof, its length, and a magic number. */
#define FLOWSIG_TRAILER_MAGIC "\xf1\x05\x51\x9c"
#define FLOWSIG_TRAILER_END_SIZE 6

static inline gboolean
flowsig_has_trailer (const FlowsigRange *body)
{
  guint8 spare[FLOWSIG_WORD];

  return body->size >= sizeof spare &&
      memcmp (flowsig_range_peek (
                  body, body->size - sizeof spare, sizeof spare, spare),
          FLOWSIG_TRAILER_MAGIC, sizeof spare) == 0;
}

/* Copies a trailer's proof to the packet's storage, and gives the size of the
 * body before it. */
gboolean flowsig_trailer_read (FlowsigPacket *packet, gsize *body_size)
    G_GNUC_WARN_UNUSED_RESULT;
void flowsig_trailer_write (FlowsigPacket *packet, FlowsigSlice proof);

/* After the fixed header and the CSRCs. */
static inline gsize
flowsig_rtp_extension_offset (guint8 first_byte)
{
  return FLOWSIG_RTP_HEADER_SIZE + (gsize) FLOWSIG_WORD * (first_byte & 0x0f);
}

/* For a head that ends with its extension. */
static inline void
flowsig_rtp_write_extension_length (GByteArray *head)
{
  gsize offset = flowsig_rtp_extension_offset (head->data[0]);

  flowsig_write_be (
      head->data + offset + 2, 2, (head->len - offset) / FLOWSIG_WORD - 1);
}

typedef enum
{
  FLOWSIG_ELEMENTS_NONE,
  FLOWSIG_ELEMENTS_FOREIGN,
  FLOWSIG_ELEMENTS_ONE_BYTE,
  FLOWSIG_ELEMENTS_TWO_BYTE,
} FlowsigElements;

/* A walk over the extension elements of a head. Offsets are into the head. */
typedef struct
{
  const GByteArray *head;
  FlowsigElements elements;
  guint profile;
  gsize data_offset;
  gsize next;

  /* The element last found, and the bytes of padding before it. */
  guint id;
  gsize padding;
  gsize offset;
  gsize value_offset;
  gsize value_size;
} FlowsigWalk;

static inline void
flowsig_walk_init (FlowsigWalk *walk, const GByteArray *head)
{
  gsize offset = flowsig_rtp_extension_offset (head->data[0]);

  *walk = (FlowsigWalk){
    .head = head, .data_offset = offset + FLOWSIG_WORD, .next = head->len
  };
  if (!(head->data[0] & FLOWSIG_RTP_EXTENSION_BIT))
    return;

  walk->profile = (guint) flowsig_read_be (head->data + offset, 2);
  if (walk->profile == FLOWSIG_RTP_ONE_BYTE_PROFILE)
    walk->elements = FLOWSIG_ELEMENTS_ONE_BYTE;
  else if ((walk->profile & 0xfff0) == FLOWSIG_RTP_TWO_BYTE_PROFILE)
    walk->elements = FLOWSIG_ELEMENTS_TWO_BYTE;
  else
    walk->elements = FLOWSIG_ELEMENTS_FOREIGN;

  if (walk->elements != FLOWSIG_ELEMENTS_FOREIGN)
    walk->next = walk->data_offset;
}

/* FALSE at the end, or earlier (`next` < the head's size) at an element that
 * cannot be read. */
static inline gboolean
flowsig_walk_next (FlowsigWalk *walk)
{
  const guint8 *data = walk->head->data;
  gsize start = walk->next;
  gsize end = walk->head->len;

  while (walk->next < end && data[walk->next] == 0)
    walk->next++;
  if (walk->next == end)
    return FALSE;

  walk->offset = walk->next;
  walk->padding = walk->offset - start;
  if (walk->elements == FLOWSIG_ELEMENTS_ONE_BYTE) {
    walk->id = data[walk->offset] >> 4;
    if (walk->id == 0 || walk->id > FLOWSIG_RTP_MAX_ONE_BYTE_ID)
      return FALSE;
    walk->value_offset = walk->offset + 1;
    walk->value_size = (data[walk->offset] & 0x0f) + 1;
  } else {
    if (end - walk->offset < 2)
      return FALSE;
    walk->id = data[walk->offset];
    walk->value_offset = walk->offset + 2;
    walk->value_size = data[walk->offset + 1];
  }
  if (walk->value_size > end - walk->value_offset)
    return FALSE;

  walk->next = walk->value_offset + walk->value_size;
  return TRUE;
}

static inline gboolean
flowsig_walk_find (FlowsigWalk *walk, guint id)
{
  while (flowsig_walk_next (walk))
    if (walk->id == id)
      return TRUE;
  return FALSE;
}

/* A proof fills each of its elements but the last. */
#define FLOWSIG_ELEMENT_ROOM(one_byte) ((gsize) ((one_byte) ? 16 : 255))

/* For recordings, where nobody says which id was agreed: that of the last
 * element, since a proof comes last. The default id if there is no element. */
guint flowsig_rtp_guess_id (const FlowsigPacket *packet);

/* The signer's half of flowsig_rtp_format. */
void flowsig_rtp_place (FlowsigPacket *packet, FlowsigPlacement *placement);
void flowsig_rtp_attach (FlowsigPacket *packet, FlowsigSlice proof);
gsize flowsig_rtp_overhead (const FlowsigPacket *packet,
    const FlowsigPlacement *placement, gsize proof_size);
void flowsig_rtp_make_carrier (
    FlowsigPacket *packet, FlowsigPlacement *placement);
