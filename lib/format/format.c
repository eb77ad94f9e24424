/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/format.h"

static const FlowsigFormat *const datagram_formats[] = {
  &flowsig_rtp_format,
  &flowsig_rtcp_format,
};

gboolean
flowsig_packet_recognize (FlowsigPacket *packet)
{
  for (gsize i = 0; i < G_N_ELEMENTS (datagram_formats) && !packet->format; i++)
    if (datagram_formats[i]->recognize (packet))
      packet->format = datagram_formats[i];
  return packet->format != NULL;
}

FlowsigLeaf
flowsig_packet_get_leaf (FlowsigPacket *packet, const FlowsigHeader *header)
{
  return packet->format->cover
      ? packet->format->cover (packet, header)
      : (FlowsigLeaf){ &packet->proof, .body = packet->body };
}

gboolean
flowsig_packet_parse_proof (FlowsigPacket *packet, FlowsigSlice bytes,
    FlowsigForm first, FlowsigForm last)
{
  FlowsigProof *proof = &packet->proof;

  return flowsig_proof_parse (proof, bytes) &&
      ((proof->form >= first && proof->form <= last) ||
          flowsig_proof_fault (proof, FLOWSIG_AT_PLACE,
              "the form does not match how the proof travels"));
}
