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
 * Tells which linked block the packet helps to prove.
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

static GBytes *
write_carrier (
    FlowsigPlacement *placement, const FlowsigHeader *header, FlowsigLink *link)
{
  FlowsigPool *pool = flowsig_pool_new ();
  g_autoptr (FlowsigPacket) carrier = flowsig_carrier_new (
      pool, &flowsig_rtp_format, placement, header, link->code, link->share);

  flowsig_pool_unref (pool);
  return flowsig_packet_dup_data (carrier);
}

/**
 * flowsig_packet_dup_carrier:
 * @packet: an RTP packet from a verifier
 *
 * Makes a carrier from the packet's share. For cutting a recording: a block's
 * signature may ride on later packets.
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
  header.counter -= link.back;
  return write_carrier (&placement, &header, &link);
}

/**
 * flowsig_packet_dup_proved_carrier:
 * @packet: an RTP packet from a verifier, with any verdict
 * @authentic: an authentic RTP packet of the block that @packet has a share of
 *
 * For relays: flowsig_packet_dup_carrier() in the stream's own carriage, if the
 * share is one of that block's verified signature. A signer's carrier comes out
 * as it was. Of a forged one, only the sequence number, the timestamp and an
 * SSRC other than @authentic's stay. The bytes that were pushed are not read.
 *
 * Returns: (transfer full) (nullable): an RTP packet without media, or %NULL
 */
GBytes *
flowsig_packet_dup_proved_carrier (
    const FlowsigPacket *packet, const FlowsigPacket *authentic)
{
  FlowsigLink link;

  /* A record is public, so it does not matter who sent the share. */
  if (packet->format != &flowsig_rtp_format ||
      authentic->format != &flowsig_rtp_format || !authentic->record ||
      !find_share (packet, &link) ||
      !flowsig_link_has_share_of (&link, flowsig_slice_of (authentic->record)))
    return NULL;

  gboolean keeps_header = packet->refusal == FLOWSIG_REFUSAL_CARRIER &&
      packet->ssrc != authentic->ssrc;
  const FlowsigPacket *model = keeps_header ? packet : authentic;
  guint16 seq = (guint16) flowsig_read_be (model->head->data + 2, 2);
  /* What a signer would have had, just before it made this header. */
  FlowsigPlacement placement = { model->carriage, model->proof.extension_id,
    .one_byte = model->proof.form <= FLOWSIG_FORM_ONE_BYTE_ADDED,
    .own_ssrc = keeps_header ? (guint32) packet->ssrc ^ (seq & 1)
                             : authentic->proof.header.instance,
    .own_seq = (guint16) (seq - 2) };

  memcpy (placement.last_head, model->head->data, sizeof placement.last_head);
  placement.last_head[1] = authentic->head->data[1];
  return write_carrier (&placement, &authentic->proof.header, &link);
}
