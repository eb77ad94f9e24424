/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* As much of RTP (RFC 3550, RFC 8285) as carriage needs. */
#pragma once

#include "base/bytes.h"
#include "core/header.h"

#define FLOWSIG_RTP_MAX_SIZE 65535
#define FLOWSIG_RTP_PADDING_BIT 0x20
#define FLOWSIG_RTP_EXTENSION_BIT 0x10
#define FLOWSIG_RTP_MARKER_BIT 0x80
#define FLOWSIG_RTP_EXTENSION_HEADER_SIZE 4
#define FLOWSIG_RTP_ONE_BYTE_PROFILE 0xBEDE
#define FLOWSIG_RTP_TWO_BYTE_PROFILE 0x1000
#define FLOWSIG_RTP_MAX_ONE_BYTE_ID 14

/* After the fixed header and the CSRCs. */
static inline gsize
flowsig_rtp_extension_offset (guint8 first_byte)
{
  return 12 + (gsize) 4 * (first_byte & 0x0f);
}

typedef enum
{
  FLOWSIG_TRAFFIC_OTHER,
  FLOWSIG_TRAFFIC_RTCP,
  FLOWSIG_TRAFFIC_RTP,
} FlowsigTraffic;

/* Moves an RTP packet's header, extension included, from the message's body to
 * its empty head. Other traffic is left as it is. */
FlowsigTraffic flowsig_rtp_split (FlowsigMessage *message);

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

  *walk = (FlowsigWalk){ .head = head,
    .data_offset = offset + FLOWSIG_RTP_EXTENSION_HEADER_SIZE,
    .next = head->len };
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

/* Returns the head as it is hashed: `head` itself, or a copy in `scratch` with
 * the listed elements' values zeroed. */
const GByteArray *flowsig_rtp_mask (const GByteArray *head,
    const FlowsigMutableIds *mutable_ids, GByteArray *scratch);
