/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/packet-private.h"

#include "key/key-private.h"
#include "scheme/gmp/ffs.h"
#include "format/carriage.h"
#include "linked/link.h"
#include "trust/pieces.h"
#include "format/rtcp.h"

#define SSRC_SIZE 4
#define RTP_SSRC_OFFSET 8
#define RTCP_SSRC_OFFSET 4

G_DEFINE_BOXED_TYPE (
    FlowsigPacket, flowsig_packet, flowsig_packet_ref, flowsig_packet_unref)

void
flowsig_packet_classify (FlowsigPacket *packet)
{
  FlowsigMessage *message = &packet->message;
  guint8 spare[SSRC_SIZE] = { 0 };

  packet->traffic = flowsig_rtp_split (message);
  if (packet->traffic == FLOWSIG_TRAFFIC_RTP)
    packet->ssrc = (gint64) flowsig_read_be (
        message->head->data + RTP_SSRC_OFFSET, SSRC_SIZE);
  else if (packet->traffic == FLOWSIG_TRAFFIC_RTCP &&
      message->body.size >= FLOWSIG_RTCP_MIN_SIZE)
    packet->ssrc = (gint64) flowsig_read_be (
        flowsig_range_peek (&message->body, RTCP_SSRC_OFFSET, SSRC_SIZE, spare),
        SSRC_SIZE);
}

static inline FlowsigLeaf
make_leaf (const FlowsigPacket *packet, const FlowsigHeader *header,
    guint index, GByteArray *scratch)
{
  return (FlowsigLeaf){
    .form = packet->form,
    .extension_id = packet->extension_id,
    .index = index,
    .pieces = packet->pieces,
    .n_pieces = (guint) (packet->pieces.size / FLOWSIG_PIECE_SIZE),
    .head =
        flowsig_rtp_mask (packet->message.head, &header->mutable_ids, scratch),
    .body = packet->message.body,
  };
}

void
flowsig_packet_hash (const FlowsigPacket *packet, const FlowsigHeader *header,
    const FlowsigSalt *salt, guint index, GByteArray *scratch,
    FlowsigDigest *leaf)
{
  const FlowsigLeaf input = make_leaf (packet, header, index, scratch);

  flowsig_hash_leaves (salt, &input, 1, leaf);
}

void
flowsig_packet_hash_block (const GQueue *packets, const FlowsigHeader *header,
    const FlowsigSalt *salt, GByteArray *const scratch[2],
    FlowsigDigest *leaves)
{
  const GList *link = packets->head;

  for (guint index = 0; link; index += 2) {
    FlowsigLeaf inputs[2];
    guint count = 0;

    for (; link && count < 2; link = link->next, count++)
      inputs[count] =
          make_leaf (link->data, header, index + count, scratch[count]);
    flowsig_hash_leaves (salt, inputs, count, &leaves[index]);
  }
}

void
flowsig_packet_hash_linked (const FlowsigPacket *packet,
    const FlowsigHeader *header, const FlowsigSalt *salt, gsize covered,
    GByteArray *scratch, FlowsigDigest *hash)
{
  flowsig_hash_linked (salt, packet->extension_id,
      (FlowsigSlice){ packet->proof->data, covered }, packet->proof->len,
      flowsig_rtp_mask (packet->message.head, &header->mutable_ids, scratch),
      packet->message.body, hash);
}

guint8 *
flowsig_packet_open_proof (FlowsigPacket *packet, gsize size)
{
  if (packet->form != FLOWSIG_FORM_DETACHED)
    return flowsig_carriage_open (&packet->message, packet->form, size);
  return g_malloc (size);
}

void
flowsig_packet_close_proof (FlowsigPacket *packet, guint8 *proof, gsize size,
    FlowsigKey *key, gint64 time_ms)
{
  if (packet->form == FLOWSIG_FORM_DETACHED)
    packet->detached_proof = g_bytes_new_take (proof, size);
  else
    flowsig_carriage_close (packet->form, packet->extension_id, proof, size);

  packet->verdict = key ? FLOWSIG_VERDICT_AUTHENTIC : FLOWSIG_VERDICT_CARRIER;
  packet->signer = key ? flowsig_key_ref (key) : NULL;
  packet->key_hint = key ? flowsig_key_get_hint (key) : 0;
  packet->time_ms = time_ms;
}

void
flowsig_packet_attach_proof (FlowsigPacket *packet, const GByteArray *proof,
    FlowsigKey *key, gint64 time_ms)
{
  guint8 *room = flowsig_packet_open_proof (packet, proof->len);

  memcpy (room, proof->data, proof->len);
  flowsig_packet_close_proof (packet, room, proof->len, key, time_ms);
}

/**
 * flowsig_verdict_get_name:
 * @verdict: a verdict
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
 * flowsig_packet_get_verdict:
 * @packet: a packet
 *
 * Returns: the verdict; a signer's packets are authentic, or carriers
 */
FlowsigVerdict
flowsig_packet_get_verdict (const FlowsigPacket *packet)
{
  return packet->verdict;
}

/**
 * flowsig_packet_get_signer:
 * @packet: a packet
 *
 * Returns: (transfer none) (nullable): the key that signed the packet, or %NULL
 *   if it is neither authentic nor provisional
 */
FlowsigKey *
flowsig_packet_get_signer (const FlowsigPacket *packet)
{
  return packet->signer;
}

/**
 * flowsig_packet_get_time:
 * @packet: a packet
 *
 * Unless the packet is authentic, this is only what its proof claims.
 *
 * Returns: the signed time in microseconds since 1970 UTC, or -1 if there is
 *   none to read
 */
gint64
flowsig_packet_get_time (const FlowsigPacket *packet)
{
  return packet->time_ms < 0 ? -1 : packet->time_ms * G_TIME_SPAN_MILLISECOND;
}

/**
 * flowsig_packet_get_key_hint:
 * @packet: a packet
 *
 * Returns: the first four bytes of the fingerprint that the proof names, or 0
 *   without a readable proof
 */
guint32
flowsig_packet_get_key_hint (const FlowsigPacket *packet)
{
  return packet->key_hint;
}

/**
 * flowsig_packet_get_carriage:
 * @packet: a packet
 *
 * Returns: where the proof travels; %FLOWSIG_CARRIAGE_DETACHED also when there
 *   is no readable proof
 */
FlowsigCarriage
flowsig_packet_get_carriage (const FlowsigPacket *packet)
{
  return flowsig_form_get_carriage (packet->form);
}

/**
 * flowsig_packet_get_ssrc:
 * @packet: a packet
 *
 * Returns: the SSRC of an RTP packet or of an RTCP packet's sender, or -1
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
 * Returns: whether its proof needs other packets, so that a verifier may hold
 * it
 */
gboolean
flowsig_packet_is_linked (const FlowsigPacket *packet)
{
  return packet->proof->len > 0;
}

/**
 * flowsig_packet_is_late:
 * @packet: a packet
 *
 * Returns: whether it counts as replayed only because it is too far behind its
 *   signer's newest to tell; a longer replay window might have passed it
 */
gboolean
flowsig_packet_is_late (const FlowsigPacket *packet)
{
  return packet->verdict == FLOWSIG_VERDICT_REPLAYED && packet->is_late;
}

/**
 * flowsig_packet_is_rtcp:
 * @packet: a packet
 *
 * Returns: whether it is RTCP, by the rule of RFC 5761
 */
gboolean
flowsig_packet_is_rtcp (const FlowsigPacket *packet)
{
  return packet->traffic == FLOWSIG_TRAFFIC_RTCP;
}

/**
 * flowsig_packet_get_certificate_problem:
 * @packet: a packet whose key is unknown
 *
 * Returns: (nullable): why the chain that came with its key hint was refused,
 * in English, or %NULL if none has come
 */
const gchar *
flowsig_packet_get_certificate_problem (const FlowsigPacket *packet)
{
  return packet->certificate_problem;
}

/**
 * flowsig_packet_get_level:
 * @packet: a packet
 *
 * Returns: how many of its key's levels have passed so far, or 0 if it is
 * refused
 */
guint
flowsig_packet_get_level (const FlowsigPacket *packet)
{
  if (packet->check)
    return flowsig_check_get_level (packet->check);
  return packet->signer ? flowsig_key_get_levels (packet->signer) : 0;
}

/**
 * flowsig_packet_get_checked_bits:
 * @packet: a packet
 *
 * A forger needs about 2 to this power tries to pass the levels checked so far,
 * unless the key itself is weaker.
 *
 * Returns: 128 if all levels have passed, fewer if only some have, or 0
 */
guint
flowsig_packet_get_checked_bits (const FlowsigPacket *packet)
{
  if (!packet->signer)
    return 0;
  return FLOWSIG_FFS_CHALLENGE_BITS / flowsig_key_get_levels (packet->signer) *
      flowsig_packet_get_level (packet);
}

/**
 * flowsig_packet_raise_level:
 * @packet: a packet
 * @level: the level to reach, or 0 for all
 *
 * Checks more levels of a provisional packet's signature, from any thread. The
 * packets of a block share the work, and no level is checked twice. This says
 * nothing about replay, and flowsig_packet_get_verdict() does not change.
 *
 * Returns: authentic, provisional or bad-signature; for a packet that was not
 *   provisional, its verdict
 */
FlowsigVerdict
flowsig_packet_raise_level (const FlowsigPacket *packet, guint level)
{
  return packet->check ? flowsig_check_raise (packet->check, level)
                       : packet->verdict;
}

/**
 * flowsig_packet_dup_data:
 * @packet: a packet
 *
 * From a signer, this is the signed packet. From a verifier, it is the packet
 * without its proof, whatever the verdict, or the input as it came if no proof
 * with a readable header was found.
 *
 * Returns: (transfer full): a copy of the packet's bytes
 */
GBytes *
flowsig_packet_dup_data (const FlowsigPacket *packet)
{
  const FlowsigMessage *message = &packet->message;
  gsize body_end = message->head->len + message->body.size;
  gsize size = body_end + message->tail->len;
  guint8 *data = g_malloc (MAX (size, 1));

  if (message->head->len > 0)
    memcpy (data, message->head->data, message->head->len);
  flowsig_range_copy (
      message->body, 0, message->body.size, data + message->head->len);
  if (message->tail->len > 0)
    memcpy (data + body_end, message->tail->data, message->tail->len);
  return g_bytes_new_take (data, size);
}

/**
 * flowsig_packet_dup_proof:
 * @packet: a packet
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
  const FlowsigMessage *message = &packet->message;

  *head = (FlowsigSlice){ message->head->data, message->head->len };
  *body_offset = message->body.offset;
  *body_size = message->body.size;
  *tail = (FlowsigSlice){ message->tail->data, message->tail->len };
}

/**
 * flowsig_packet_get_place:
 * @packet: a packet from a verifier
 * @instance: (out): names the signer's run
 * @counter: (out): the block's number in that run
 * @index: (out): the packet's number in that block
 * @count: (out): the block's packets; 0 until a linked packet is proved
 *
 * Unless the packet is authentic, this is only what its proof claims.
 *
 * Returns: %FALSE if it has no readable proof
 */
gboolean
flowsig_packet_get_place (const FlowsigPacket *packet, guint32 *instance,
    guint32 *counter, guint *index, guint *count)
{
  *instance = packet->instance;
  *counter = packet->counter;
  *index = packet->index;
  *count = packet->count;
  return packet->hash_size > 0;
}

/**
 * flowsig_packet_get_hash_size:
 * @packet: a packet from a verifier
 *
 * Returns: the bytes in each hash of its proof, or 0 without a readable proof
 */
guint
flowsig_packet_get_hash_size (const FlowsigPacket *packet)
{
  return packet->hash_size;
}

static gboolean
find_share (const FlowsigPacket *packet, FlowsigProof *proof, FlowsigLink *link)
{
  return flowsig_proof_parse (proof, packet->proof->data, packet->proof->len) &&
      flowsig_link_parse (link, proof) && link->code.size > 0;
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
  FlowsigProof proof;
  FlowsigLink link;

  return find_share (packet, &proof, &link)
      ? (gint64) proof.header.counter - link.back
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
  FlowsigProof proof;
  FlowsigLink share;

  if (packet->ssrc < 0 || !find_share (packet, &proof, &share))
    return NULL;

  FlowsigHeader header = proof.header;
  FlowsigLink link = { .code = share.code, .share.index = share.share.index };
  guint8 rtp[12] = { 2 << 6,
    127 - ((packet->message.head->data[1] & 127) == 127) };
  FlowsigPool *pool = flowsig_pool_new ();
  FlowsigPacket *carrier = flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);

  /* The instance is random, and so makes an SSRC that is not the media's. */
  flowsig_write_be (rtp + 8, 4, header.instance);
  g_byte_array_append (carrier->message.head, rtp, sizeof rtp);
  carrier->form = FLOWSIG_FORM_TWO_BYTE_ADDED;
  carrier->extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;

  header.counter -= share.back;
  g_byte_array_set_size (carrier->proof,
      (guint) (FLOWSIG_COMMON_HEADER_SIZE +
          flowsig_link_size (&header, &link)));
  memset (carrier->proof->data, 0, carrier->proof->len);
  flowsig_link_lay_out (&header, &link,
      flowsig_linked_proof_start (carrier->proof->data, &header, carrier->form,
          0, (FlowsigSlice){ 0 }, link.code.repeats, TRUE));
  memcpy ((guint8 *) link.share.data, share.share.data, link.code.size);
  flowsig_packet_attach_proof (carrier, carrier->proof, NULL, 0);

  GBytes *data = flowsig_packet_dup_data (carrier);
  flowsig_packet_unref (carrier);
  flowsig_pool_unref (pool);
  return data;
}

/**
 * flowsig_packet_dup_pieces:
 * @packet: a packet from a verifier
 *
 * Returns: (transfer full) (nullable): the pieces of a certificate chain that
 *   it carries, or %NULL
 */
GBytes *
flowsig_packet_dup_pieces (const FlowsigPacket *packet)
{
  return packet->own_pieces ? g_bytes_ref (packet->own_pieces) : NULL;
}
