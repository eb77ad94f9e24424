/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packets that hold a share and no media. */
#include "linked/linker.h"

FlowsigPacket *
flowsig_carrier_new (FlowsigPool *pool, const FlowsigFormat *format,
    FlowsigPlacement *placement, const FlowsigHeader *header, FlowsigCode code,
    FlowsigShare share)
{
  FlowsigPacket *packet = flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);
  FlowsigLink link = { .code = code, .share = share };

  packet->format = format;
  if (format->make_carrier)
    format->make_carrier (packet, placement);
  format->place (packet, placement);
  packet->proof.header = *header;
  packet->proof.index = 0;
  flowsig_link_lay_out (&link, packet, TRUE);
  memcpy ((guint8 *) link.share.data, share.data, code.size);
  format->attach (packet, packet->proof.bytes);
  packet->has_proof = TRUE;
  packet->refusal = FLOWSIG_REFUSAL_CARRIER;
  return packet;
}

/* A signer's proofs are not parsed. */
static gboolean
find_share (const FlowsigPacket *packet, FlowsigLink *link)
{
  return packet->is_linked && packet->proof.header_size > 0 &&
      flowsig_link_parse (link, (FlowsigPacket *) packet) &&
      link->code.size > 0;
}

/**
 * flowsig_packet_get_share_counter:
 * @packet: a packet from a verifier
 *
 * Returns: the counter of the linked block whose signature it has a share of,
 *   or -1
 */
gint64
flowsig_packet_get_share_counter (const FlowsigPacket *packet)
{
  FlowsigLink link;

  return find_share (packet, &link)
      ? (gint64) packet->proof.header.counter - link.back
      : -1;
}

/**
 * flowsig_packet_dup_carrier:
 * @packet: an RTP packet from a verifier
 *
 * For cutting a recording: a block's signature may ride on later packets.
 *
 * Returns: (transfer full) (nullable): an RTP packet with its share and none of
 *   its media, or %NULL if it has no share
 */
GBytes *
flowsig_packet_dup_carrier (const FlowsigPacket *packet)
{
  FlowsigHeader header = packet->proof.header;
  FlowsigLink link;

  if (packet->format != &flowsig_rtp_format || !find_share (packet, &link))
    return NULL;

  /* The instance is random, and so makes an SSRC that is not the media's. */
  FlowsigPlacement placement = { .extension_id = FLOWSIG_DEFAULT_EXTENSION_ID,
    .last_head[1] = packet->head->data[1],
    .own_ssrc = header.instance };
  FlowsigPool *pool = flowsig_pool_new ();
  header.counter -= link.back;
  g_autoptr (FlowsigPacket) carrier = flowsig_carrier_new (
      pool, packet->format, &placement, &header, link.code, link.share);
  flowsig_pool_unref (pool);
  return flowsig_packet_dup_data (carrier);
}
