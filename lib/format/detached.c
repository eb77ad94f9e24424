/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Any bytes, with their proof beside them. */
#include "format/format.h"

static FlowsigRefusal
detach (FlowsigPacket *packet, guint extension_id)
{
  return flowsig_packet_parse_proof (packet,
             flowsig_slice_of (packet->detached_proof), FLOWSIG_FORM_DETACHED,
             FLOWSIG_FORM_DETACHED)
      ? FLOWSIG_NO_REFUSAL
      : FLOWSIG_REFUSAL_MALFORMED;
}

static void
place (FlowsigPacket *packet, FlowsigPlacement *placement)
{
  packet->proof.form = FLOWSIG_FORM_DETACHED;
}

static void
attach (FlowsigPacket *packet, FlowsigSlice proof)
{
  packet->detached_proof = g_bytes_new (proof.data, proof.size);
}

static gsize
overhead (const FlowsigPacket *packet, const FlowsigPlacement *placement,
    gsize proof_size)
{
  return proof_size;
}

const FlowsigFormat flowsig_detached_format = {
  .detach = detach,
  .place = place,
  .attach = attach,
  .overhead = overhead,
};
