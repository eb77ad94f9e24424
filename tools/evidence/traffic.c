/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/traffic.h"

#include "base/bytes.h"

#define VERSION_2 0x80
#define PADDING_BIT 0x20
#define EXTENSION_BIT 0x10
#define SENDER_REPORT 200
#define APP 204
#define EXTENDED_REPORT 207
#define TS_PACKET_SIZE 188
#define TS_SYNC 0x47

/* Only zeros count as padding, since some players ignore its bit. */
static gboolean
has_payload (FlowsigSlice packet)
{
  const guint8 *data = packet.data;
  gsize size = RTP_HEADER_SIZE + 4 * (gsize) (data[0] & 0x0f);

  if (data[0] & EXTENSION_BIT && size + 4 <= packet.size)
    size += 4 + 4 * flowsig_read_be (data + size + 2, 2);
  if (data[0] & PADDING_BIT && size + data[packet.size - 1] == packet.size)
    while (size < packet.size && (data[size] == 0 || size == packet.size - 1))
      size++;
  return size < packet.size;
}

static gboolean
claims_ssrc (const RtpSniffer *sniffer, const guint8 *header)
{
  for (guint i = 0; i < MIN (sniffer->n_seen, RTP_SNIFFER_SOURCES); i++)
    if (memcmp (sniffer->headers[i] + 8, header + 8, 4) == 0)
      return TRUE;
  return FALSE;
}

/* Lengths prove nothing, but players refuse RFC 3550's own types as RTP. */
Nature
find_nature (FlowsigSlice payload, const RtpSniffer *sniffer)
{
  const guint8 *data = payload.data;
  gboolean is_rtcp = !rtp_sniffer_takes (sniffer, payload);

  if (!has_payload (payload))
    return is_rtcp ? NATURE_RTCP : NATURE_OTHER;
  if (!is_rtcp || data[1] < SENDER_REPORT || data[1] > EXTENDED_REPORT)
    return NATURE_RTP;
  if (data[1] <= APP)
    return NATURE_RTCP;
  return claims_ssrc (sniffer, data) ? NATURE_RTP : NATURE_FEEDBACK;
}

gboolean
is_disguised (Peek *peek, FlowsigSlice payload)
{
  if (payload.size < RTP_HEADER_SIZE)
    return FALSE;

  g_autofree guint8 *copy = g_memdup2 (payload.data, payload.size);
  const guint8 starts[] = { (copy[0] & 0x3f) | VERSION_2,
    VERSION_2 | EXTENSION_BIT };

  copy[1] = 0;
  for (gsize i = 0; i < G_N_ELEMENTS (starts); i++) {
    copy[0] = starts[i];
    peek_at (peek, (FlowsigSlice){ copy, payload.size });
    if (peek->has_proof)
      return TRUE;
  }
  return FALSE;
}

gboolean
is_transport_stream (FlowsigSlice payload)
{
  return payload.size > 0 && payload.size % TS_PACKET_SIZE == 0 &&
      *(const guint8 *) payload.data == TS_SYNC;
}
