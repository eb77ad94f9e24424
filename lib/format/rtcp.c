/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compound RTCP (RFC 3550), whose proof is a trailer in a last APP packet. */
#include "format/rtp.h"

#define WORD FLOWSIG_WORD
/* The header and the sender's SSRC, which SRTCP leaves in the clear. */
#define MIN_SIZE 8
#define APP_HEADER_SIZE 12
#define TYPE_SR 200
#define TYPE_SDES 202
#define TYPE_BYE 203
#define TYPE_APP 204

static gboolean
recognize (FlowsigPacket *packet)
{
  guint8 start[MIN_SIZE] = { 0 };

  flowsig_range_copy (
      packet->body, 0, MIN (packet->body.size, sizeof start), start);
  if (packet->body.size < WORD || start[0] >> 6 != 2 ||
      !FLOWSIG_IS_RTCP_TYPE (start[1]))
    return FALSE;
  if (packet->body.size >= MIN_SIZE)
    packet->ssrc = (gint64) flowsig_read_be (start + WORD, WORD);
  return TRUE;
}

static gsize
overhead (const FlowsigPacket *packet, const FlowsigPlacement *placement,
    gsize proof_size)
{
  return (APP_HEADER_SIZE + proof_size + FLOWSIG_TRAILER_END_SIZE + WORD - 1) /
      WORD * WORD;
}

/* What comes before the proof: the APP header, and zeros to make whole words.
 * Returns its size. */
static gsize
make_prefix (const FlowsigPacket *packet, gsize proof_size,
    guint8 to[APP_HEADER_SIZE + WORD])
{
  static const guint8 blank[APP_HEADER_SIZE + WORD] = { 2 << 6,
    TYPE_APP, [8] = 'F', 'S', 'I', 'G' };
  gsize app_size = overhead (packet, NULL, proof_size);

  memcpy (to, blank, sizeof blank);
  flowsig_write_be (to + 2, 2, app_size / WORD - 1);
  flowsig_write_be (to + WORD, WORD, (guint64) packet->ssrc);
  return app_size - proof_size - FLOWSIG_TRAILER_END_SIZE;
}

static gboolean
detach_app (FlowsigPacket *packet)
{
  guint8 expected[APP_HEADER_SIZE + WORD], spare[sizeof expected];
  const GByteArray *proof = packet->storage;
  gsize end = 0;

  if (!flowsig_trailer_read (packet, &end))
    return FALSE;

  gsize size = make_prefix (packet, proof->len, expected);
  if (end < MIN_SIZE + size || end - size > FLOWSIG_MAX_DATAGRAM_SIZE ||
      memcmp (flowsig_range_peek (&packet->body, end - size, size, spare),
          expected, size) != 0)
    return flowsig_proof_fault (&packet->proof, end,
        "8 to 65,535 bytes of RTCP and its sender's APP header, named FSIG, "
        "must come before the proof");
  if (!flowsig_packet_parse_proof (packet,
          (FlowsigSlice){ proof->data, proof->len }, FLOWSIG_FORM_RTCP,
          FLOWSIG_FORM_RTCP))
    return FALSE;
  packet->body.size = end - size;
  packet->carriage = FLOWSIG_CARRIAGE_TRAILER;
  return TRUE;
}

static FlowsigRefusal
detach (FlowsigPacket *packet, guint extension_id)
{
  if (!flowsig_has_trailer (&packet->body))
    return FLOWSIG_REFUSAL_UNSIGNED;
  return detach_app (packet) ? FLOWSIG_NO_REFUSAL : FLOWSIG_REFUSAL_MALFORMED;
}

static void
add_source (GArray *ssrcs, const guint8 *at)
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
    add_source (ssrcs, packet + offset);
    offset =
        type == TYPE_SDES ? skip_chunk (packet, size, offset) : offset + WORD;
  }
}

/* The senders of its packets, and those that it describes or says goodbye for.
 * Reading stops where the packet stops making sense. */
static void
list_sources (const FlowsigPacket *packet, GArray *ssrcs)
{
  g_autoptr (GBytes) compound = flowsig_packet_dup_data (packet);
  gsize left;
  const guint8 *data = g_bytes_get_data (compound, &left);

  if (left < MIN_SIZE)
    return;
  add_source (ssrcs, data + WORD);
  /* GStreamer takes a packet that starts with any other type for RTP. */
  if ((data[1] < TYPE_SR || data[1] > TYPE_APP) &&
      left >= FLOWSIG_RTP_HEADER_SIZE)
    add_source (ssrcs, data + FLOWSIG_RTP_SSRC_OFFSET);

  while (left >= WORD && data[0] >> 6 == 2) {
    gsize size = (flowsig_read_be (data + 2, 2) + 1) * WORD;

    if (size > left)
      break;
    list_packet (data, size, ssrcs);
    data += size;
    left -= size;
  }
}

static void
place (FlowsigPacket *packet, FlowsigPlacement *placement)
{
  packet->proof.form = FLOWSIG_FORM_RTCP;
  packet->carriage = FLOWSIG_CARRIAGE_TRAILER;
}

static void
attach (FlowsigPacket *packet, FlowsigSlice proof)
{
  guint8 prefix[APP_HEADER_SIZE + WORD];

  g_byte_array_append (
      packet->tail, prefix, (guint) make_prefix (packet, proof.size, prefix));
  flowsig_trailer_write (packet, proof);
}

const FlowsigFormat flowsig_rtcp_format = {
  .recognize = recognize,
  .detach = detach,
  .list_sources = list_sources,
  .place = place,
  .attach = attach,
  .overhead = overhead,
  /* It measures time and asks for repairs. */
  .is_urgent = TRUE,
};
