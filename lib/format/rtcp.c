/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/rtcp.h"

#define WORD 4
#define RTP_SSRC_OFFSET 8
#define TYPE_SR 200
#define TYPE_SDES 202
#define TYPE_BYE 203
#define TYPE_APP 204

static void
add_speaker (GArray *ssrcs, const guint8 *at)
{
  guint32 ssrc = (guint32) flowsig_read_be (at, WORD);

  g_array_append_val (ssrcs, ssrc);
}

/* The offset of the chunk after the one at `offset`. */
static gsize
skip_chunk (const guint8 *packet, gsize size, gsize offset)
{
  for (offset += WORD; offset + 1 < size && packet[offset] != 0;)
    offset += 2 + packet[offset + 1];
  return (offset / WORD + 1) * WORD;
}

static void
list_packet (const guint8 *packet, gsize size, GArray *ssrcs)
{
  guint8 type = packet[1];
  guint count = type == TYPE_SDES || type == TYPE_BYE ? packet[0] & 0x1f : 1;

  for (gsize offset = WORD; count > 0 && offset + WORD <= size; count--) {
    add_speaker (ssrcs, packet + offset);
    offset =
        type == TYPE_SDES ? skip_chunk (packet, size, offset) : offset + WORD;
  }
}

void
flowsig_rtcp_list_speakers (FlowsigSlice compound, GArray *ssrcs)
{
  const guint8 *data = compound.data;

  if (compound.size < FLOWSIG_RTCP_MIN_SIZE)
    return;
  add_speaker (ssrcs, data + WORD);
  /* GStreamer takes a packet that starts with any other type for RTP. */
  if ((data[1] < TYPE_SR || data[1] > TYPE_APP) &&
      compound.size >= RTP_SSRC_OFFSET + WORD)
    add_speaker (ssrcs, data + RTP_SSRC_OFFSET);

  for (gsize left = compound.size; left >= WORD && data[0] >> 6 == 2;) {
    gsize size = (flowsig_read_be (data + 2, 2) + 1) * WORD;

    if (size > left)
      break;
    list_packet (data, size, ssrcs);
    data += size;
    left -= size;
  }
}
