/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an application sees of a packet, but for its verdict. */
#include "format/format.h"

G_DEFINE_BOXED_TYPE (
    FlowsigPacket, flowsig_packet, flowsig_packet_ref, flowsig_packet_unref)

/**
 * flowsig_verdict_get_name:
 * @verdict: a verdict
 *
 * Names a verdict, as messages and reports do.
 *
 * Returns: a name such as "authentic" or "bad-signature"
 */
const gchar *
flowsig_verdict_get_name (FlowsigVerdict verdict)
{
  static const gchar *const names[] = {
    [FLOWSIG_VERDICT_UNSIGNED] = "unsigned",
    [FLOWSIG_VERDICT_MALFORMED] = "malformed",
    [FLOWSIG_VERDICT_UNKNOWN_KEY] = "unknown-key",
    [FLOWSIG_VERDICT_WRONG_SIGNER] = "wrong-signer",
    [FLOWSIG_VERDICT_BAD_SIGNATURE] = "bad-signature",
    [FLOWSIG_VERDICT_REPLAYED] = "replayed",
    [FLOWSIG_VERDICT_STALE] = "stale",
    [FLOWSIG_VERDICT_UNPROVED] = "unproved",
    [FLOWSIG_VERDICT_THROTTLED] = "throttled",
    [FLOWSIG_VERDICT_CARRIER] = "carrier",
    [FLOWSIG_VERDICT_PROVISIONAL] = "provisional",
    [FLOWSIG_VERDICT_AUTHENTIC] = "authentic",
    [FLOWSIG_VERDICT_WRONG_CHAINING] = "wrong-chaining",
  };

  g_return_val_if_fail ((guint) verdict < G_N_ELEMENTS (names), "invalid");
  return names[verdict];
}

/**
 * flowsig_packet_get_signer:
 * @packet: a packet
 *
 * Tells who signed the packet.
 *
 * Returns: (transfer none) (nullable): the key that signed the packet, or %NULL
 *   if it is neither authentic nor provisional
 */
FlowsigKey *
flowsig_packet_get_signer (const FlowsigPacket *packet)
{
  return packet->refusal ? NULL : packet->grant.signer;
}

/**
 * flowsig_packet_get_time:
 * @packet: a packet
 *
 * Gives the date on the packet's block. Unless the packet is authentic,
 * this is only what its proof claims.
 *
 * Returns: the signed time in microseconds since 1970 UTC, or -1 if there is
 *   none to read
 */
gint64
flowsig_packet_get_time (const FlowsigPacket *packet)
{
  gint64 time_ms = packet->has_proof ? packet->proof.header.time_ms : -1;

  return time_ms < 0 ? -1 : time_ms * G_TIME_SPAN_MILLISECOND;
}

/**
 * flowsig_packet_get_key_hint:
 * @packet: a packet
 *
 * Tells which key the proof names. Anyone can name any key.
 *
 * Returns: the first four bytes of the fingerprint that the proof names, or 0
 *   without a readable proof
 */
guint32
flowsig_packet_get_key_hint (const FlowsigPacket *packet)
{
  return packet->has_proof ? packet->proof.header.key_hint : 0;
}

/**
 * flowsig_packet_get_carriage:
 * @packet: a packet
 *
 * Tells how the packet carries its proof.
 *
 * Returns: where the proof travels; %FLOWSIG_CARRIAGE_DETACHED also when there
 *   is no readable proof
 */
FlowsigCarriage
flowsig_packet_get_carriage (const FlowsigPacket *packet)
{
  return packet->carriage;
}

/**
 * flowsig_packet_get_ssrc:
 * @packet: a packet
 *
 * Tells which source the packet names.
 *
 * Returns: the SSRC of an RTP packet or of an RTCP packet's sender, 0 for a
 *   frame, or -1
 */
gint64
flowsig_packet_get_ssrc (const FlowsigPacket *packet)
{
  return packet->ssrc;
}

/**
 * flowsig_packet_is_linked:
 * @packet: a packet
 *
 * Tells whether the packet is in a linked mode.
 *
 * Returns: whether its proof needs other packets, so that a verifier may hold
 *   it; %FALSE if it was refused for its chaining
 */
gboolean
flowsig_packet_is_linked (const FlowsigPacket *packet)
{
  return packet->is_linked;
}

/**
 * flowsig_packet_is_late:
 * @packet: a packet
 *
 * Tells a late packet from one that is known to be a copy.
 *
 * Returns: whether it counts as replayed only because it is too far behind its
 *   signer's newest to tell; a longer replay window might have passed it
 */
gboolean
flowsig_packet_is_late (const FlowsigPacket *packet)
{
  return packet->refusal == FLOWSIG_REFUSAL_LATE;
}

/**
 * flowsig_packet_is_revoked:
 * @packet: a packet
 *
 * Tells a revoked key from others that are unknown. The packet's signature is
 * not checked, so anyone may have made it.
 *
 * Returns: whether its key is unknown because a list revokes the key's
 *   certificate, or an issuer's
 */
gboolean
flowsig_packet_is_revoked (const FlowsigPacket *packet)
{
  return packet->refusal == FLOWSIG_REFUSAL_UNKNOWN_KEY &&
      flowsig_problem_is_revoked (packet->problem);
}

/**
 * flowsig_packet_is_rtcp:
 * @packet: a packet
 *
 * Tells RTCP from RTP.
 *
 * Returns: whether it is RTCP, by the rule of RFC 5761
 */
gboolean
flowsig_packet_is_rtcp (const FlowsigPacket *packet)
{
  return packet->format == &flowsig_rtcp_format;
}

/**
 * flowsig_packet_get_certificate_problem:
 * @packet: a packet whose key is unknown
 *
 * Explains an unknown key that has sent a certificate chain.
 *
 * Returns: (nullable): why the chain that came with its key hint was refused,
 * in English, or %NULL if none has come
 */
const gchar *
flowsig_packet_get_certificate_problem (const FlowsigPacket *packet)
{
  return packet->problem.text;
}

/**
 * flowsig_packet_get_certificate_fault:
 * @packet: a packet whose key is unknown
 *
 * Tells why the certificate behind an unknown key was refused. The packet's
 * signature is not checked, so anyone may have made it. The fault is that of
 * flowsig_packet_get_refused_key(), and not of the packet's SSRC.
 *
 * Returns: the kind of flowsig_packet_get_certificate_problem()
 */
FlowsigCertificateFault
flowsig_packet_get_certificate_fault (const FlowsigPacket *packet)
{
  return packet->problem.fault;
}

/**
 * flowsig_packet_get_refused_key:
 * @packet: a packet whose key is unknown
 *
 * Tells whose certificate was refused. The key has the packet's key hint, and
 * its name is the certificate's. Nothing shows that it signed the packet.
 *
 * Returns: (transfer none) (nullable): the key of the refused certificate, if
 *   that is in the keyring or a trusted issuer made it
 */
FlowsigKey *
flowsig_packet_get_refused_key (const FlowsigPacket *packet)
{
  return packet->problem.key;
}

/**
 * flowsig_packet_dup_data:
 * @packet: a packet
 *
 * Copies the packet. From a signer, this is the signed packet. From a verifier,
 * it is the packet without its proof, whatever the verdict, or the input as it
 * came if no proof with a readable header was found.
 *
 * Returns: (transfer full): a copy of the packet's bytes
 */
GBytes *
flowsig_packet_dup_data (const FlowsigPacket *packet)
{
  gsize body_end = packet->head->len + packet->body.size;
  gsize size = body_end + packet->tail->len;
  guint8 *data = g_malloc (MAX (size, 1));

  if (packet->head->len > 0)
    memcpy (data, packet->head->data, packet->head->len);
  flowsig_range_copy (
      packet->body, 0, packet->body.size, data + packet->head->len);
  if (packet->tail->len > 0)
    memcpy (data + body_end, packet->tail->data, packet->tail->len);
  return g_bytes_new_take (data, size);
}

/**
 * flowsig_packet_dup_proof:
 * @packet: a packet
 *
 * Copies the proof that flowsig_verifier_push_detached() needs.
 *
 * Returns: (transfer full) (nullable): the proof, if it is detached
 */
GBytes *
flowsig_packet_dup_proof (const FlowsigPacket *packet)
{
  return packet->detached_proof ? g_bytes_ref (packet->detached_proof) : NULL;
}

/**
 * flowsig_packet_get_user_data: (skip)
 * @packet: a packet
 *
 * Finds the caller's own data for a packet that was pushed as slices.
 *
 * Returns: the pointer that was pushed with its slices; %NULL for a signer's
 *   carrier
 */
gpointer
flowsig_packet_get_user_data (const FlowsigPacket *packet)
{
  return packet->user_data;
}

/**
 * flowsig_packet_get_parts: (skip)
 * @packet: a packet
 * @head: (out): the first bytes, which @packet owns
 * @body_offset: (out): where the middle starts in the bytes that were pushed
 * @body_size: (out): the size of the middle
 * @tail: (out): the last bytes, which @packet owns
 *
 * Describes the bytes of flowsig_packet_dup_data() without copying them. A head
 * that is not empty is a whole RTP header, extension included.
 */
void
flowsig_packet_get_parts (const FlowsigPacket *packet, FlowsigSlice *head,
    gsize *body_offset, gsize *body_size, FlowsigSlice *tail)
{
  *head = (FlowsigSlice){ packet->head->data, packet->head->len };
  *body_offset = packet->body.offset;
  *body_size = packet->body.size;
  *tail = (FlowsigSlice){ packet->tail->data, packet->tail->len };
}

/**
 * flowsig_packet_get_place:
 * @packet: a packet from a verifier
 * @instance: (out): names the signer's run
 * @counter: (out): the block's number in that run
 * @index: (out): the packet's number in that block
 * @count: (out): the block's packets; 0 until a linked packet is proved
 *
 * Tells where the packet stands in its signer's run. Unless the packet is
 * authentic, this is only what its proof claims.
 *
 * Returns: %FALSE, with four zeros, if it has no readable proof
 */
gboolean
flowsig_packet_get_place (const FlowsigPacket *packet, guint32 *instance,
    guint32 *counter, guint *index, guint *count)
{
  static const FlowsigProof none;
  const FlowsigProof *proof = packet->has_proof ? &packet->proof : &none;

  *instance = proof->header.instance;
  *counter = proof->header.counter;
  *index = proof->index;
  *count = proof->header.count;
  return packet->has_proof;
}

/**
 * flowsig_packet_get_hash_size:
 * @packet: a packet from a verifier
 *
 * Tells how long the proof's hashes are.
 *
 * Returns: the bytes in each hash of its proof, or 0 without a readable proof
 */
guint
flowsig_packet_get_hash_size (const FlowsigPacket *packet)
{
  return packet->has_proof ? (guint) packet->proof.header.hash_size : 0;
}

/**
 * flowsig_packet_dup_pieces:
 * @packet: a packet from a verifier
 *
 * Copies what flowsig_pieces_join() needs from this packet.
 *
 * Returns: (transfer full) (nullable): the pieces of a certificate chain that
 *   it carries, or %NULL
 */
GBytes *
flowsig_packet_dup_pieces (const FlowsigPacket *packet)
{
  FlowsigSlice pieces = packet->proof.pieces;

  /* A signer's proofs are not parsed, and its pieces do not last. */
  return packet->has_proof && packet->proof.header_size > 0 && pieces.size > 0
      ? g_bytes_new (pieces.data, pieces.size)
      : NULL;
}
