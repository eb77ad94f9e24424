/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/rtp.h"

#define RTCP_HEADER_SIZE 4

/* RFC 5761, section 4, keeps these values of the second byte for RTCP. */
#define FIRST_RTCP_TYPE 192
#define LAST_RTCP_TYPE 223

FlowsigTraffic
flowsig_rtp_split (FlowsigMessage *message)
{
  FlowsigRange *body = &message->body;
  guint8 spare[2] = { 0 };

  if (body->size < RTCP_HEADER_SIZE)
    return FLOWSIG_TRAFFIC_OTHER;
  const guint8 *start = flowsig_range_peek (body, 0, 2, spare);
  if (start[0] >> 6 != 2)
    return FLOWSIG_TRAFFIC_OTHER;
  if (start[1] >= FIRST_RTCP_TYPE && start[1] <= LAST_RTCP_TYPE)
    return FLOWSIG_TRAFFIC_RTCP;

  gsize size = flowsig_rtp_extension_offset (start[0]);
  if (start[0] & FLOWSIG_RTP_EXTENSION_BIT) {
    size += FLOWSIG_RTP_EXTENSION_HEADER_SIZE;
    if (size > body->size)
      return FLOWSIG_TRAFFIC_OTHER;
    size +=
        4 * flowsig_read_be (flowsig_range_peek (body, size - 2, 2, spare), 2);
  }
  if (size > body->size)
    return FLOWSIG_TRAFFIC_OTHER;

  flowsig_range_copy (
      *body, 0, size, flowsig_byte_array_grow (message->head, size));
  body->offset += size;
  body->size -= size;
  return FLOWSIG_TRAFFIC_RTP;
}

const GByteArray *
flowsig_rtp_mask (const GByteArray *head, const FlowsigMutableIds *mutable_ids,
    GByteArray *scratch)
{
  FlowsigWalk walk;

  if (mutable_ids->n_ids == 0 || head->len == 0)
    return head;

  g_byte_array_set_size (scratch, 0);
  g_byte_array_append (scratch, head->data, head->len);
  flowsig_walk_init (&walk, head);
  while (flowsig_walk_next (&walk))
    if (memchr (mutable_ids->ids, (gint) walk.id, mutable_ids->n_ids))
      memset (scratch->data + walk.value_offset, 0, walk.value_size);
  return scratch;
}
