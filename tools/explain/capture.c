/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the packet to explain, and says what surrounds its proof. */
#include "explain/explain.h"

#include "capture/flow.h"
#include "command.h"
#include "format/rtp.h"

#include <stdio.h>

/* Any packet may end with some other extension, but none has the size of a
 * tree's proof. A linked one can be shorter, so its first byte must show it. */
static gboolean
could_hold_proof (const GByteArray *head, guint id)
{
  FlowsigWalk walk;
  gsize size = 0;
  guint first = 0;

  for (flowsig_walk_init (&walk, head); flowsig_walk_find (&walk, id);) {
    if (size == 0 && walk.value_size > 0)
      first = head->data[walk.value_offset];
    size += walk.value_size;
  }
  if (first >> 4 == FLOWSIG_PROOF_VERSION &&
      flowsig_mode_is_linked (first & 0x0f))
    return size > FLOWSIG_COMMON_HEADER_SIZE;
  return size >= FLOWSIG_FIXED_HEADER_SIZE;
}

static void
find_elements (Sighting *sighting)
{
  const GByteArray *head = sighting->packet->head;
  FlowsigWalk walk;

  sighting->id = flowsig_rtp_guess_id (sighting->packet);
  if (!could_hold_proof (head, sighting->id))
    sighting->id = could_hold_proof (head, FLOWSIG_DEFAULT_EXTENSION_ID)
        ? FLOWSIG_DEFAULT_EXTENSION_ID
        : 0;
  flowsig_walk_init (&walk, head);
  if (flowsig_walk_find (&walk, sighting->id)) {
    sighting->start = walk.value_offset;
    sighting->element_header = walk.value_offset - walk.offset;
  }
}

/* Only a key tells the size of a signature, but none is empty. */
static gboolean
parse_tree (FlowsigProof *proof)
{
  return flowsig_tree_parse (proof) &&
      (proof->signature.size > 0 ||
          flowsig_proof_fault (
              proof, proof->bytes.size, "the proof has no signature"));
}

static Sighting
look_at (const Datagram *datagram)
{
  FlowsigPool *pool = flowsig_pool_new ();
  FlowsigPacket *packet =
      flowsig_pool_acquire (pool, &datagram->payload, 1, NULL, NULL);
  Sighting sighting = { packet, FLOWSIG_REFUSAL_UNSIGNED };

  flowsig_pool_unref (pool);
  if (!flowsig_packet_recognize (packet))
    return sighting;
  if (packet->format == &flowsig_rtp_format &&
      !flowsig_has_trailer (&packet->body))
    find_elements (&sighting);

  sighting.refusal = packet->format->detach (packet, sighting.id);
  if (sighting.element_header == 0)
    sighting.start = datagram->payload.size - FLOWSIG_TRAILER_END_SIZE -
        packet->proof.bytes.size;
  if (!sighting.refusal &&
      !(flowsig_mode_is_linked (packet->proof.header.mode)
              ? flowsig_link_parse (&sighting.link, packet)
              : parse_tree (&packet->proof)))
    sighting.refusal = FLOWSIG_REFUSAL_MALFORMED;
  return sighting;
}

static void
sighting_clear (Sighting *sighting)
{
  flowsig_packet_unref (sighting->packet);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Sighting, sighting_clear)

gsize
explain_locate (const Sighting *sighting, gsize at)
{
  gsize header = sighting->element_header;

  return sighting->start + at +
      at / FLOWSIG_ELEMENT_ROOM (header == 1) * header;
}

static void
print_elements (const Sighting *sighting, gsize proof_size)
{
  gsize header = sighting->element_header, start = sighting->start - header;
  gsize room = FLOWSIG_ELEMENT_ROOM (header == 1);

  print_line (
      "Carriage: %s-byte header extension elements with id %u, from byte %zu.",
      header == 1 ? "one" : "two", sighting->id, start);
  if (proof_size == 0)
    return;
  if (start % FLOWSIG_WORD != 0)
    print_line ("          The original had zeros from there to byte %zu, "
                "which a relay dropped.",
        start | (FLOWSIG_WORD - 1));
  print_line ("          %zu %s a proof of %zu bytes.",
      (proof_size + room - 1) / room,
      proof_size <= room ? "element holds" : "elements hold", proof_size);
}

static void
print_trailer (const FlowsigPacket *packet, gsize proof_size)
{
  gboolean is_rtcp = flowsig_packet_is_rtcp (packet);
  gsize size = packet->pushed_size;

  print_line ("Carriage: %s, which ends with the magic at byte %zu.",
      is_rtcp ? "an RTCP APP packet" : "a trailer", size - FLOWSIG_WORD);
  if (proof_size > 0)
    print_line ("          The length at byte %zu gives a proof of %zu bytes.",
        size - FLOWSIG_TRAILER_END_SIZE, proof_size);
  if (proof_size > 0 && is_rtcp)
    print_line ("          The APP packet, named FSIG, starts at byte %zu.",
        size - packet->format->overhead (packet, NULL, proof_size));
}

static void
print_packet (const gchar *path, const Datagram *datagram, gboolean is_rtp)
{
  const guint8 *data = datagram->payload.data;

  print_line ("%s, frame %" G_GUINT64_FORMAT, path, datagram->frame);
  if (flow_has_addresses (&datagram->flow)) {
    g_autofree gchar *from = endpoint_to_string (&datagram->flow.source);
    g_autofree gchar *to = endpoint_to_string (&datagram->flow.destination);

    print_line ("Flow:     %s to %s", from, to);
  }
  if (is_rtp)
    print_line ("Packet:   %zu bytes of RTP, SSRC 0x%08x, sequence number %u",
        datagram->payload.size, (guint) flowsig_read_be (data + 8, 4),
        (guint) flowsig_read_be (data + 2, 2));
  else
    print_line ("Packet:   %zu bytes of RTCP", datagram->payload.size);
  if (datagram->truncated)
    print_line ("          The snap length cut off the rest.");
}

static void
print_overhead (const Datagram *datagram, gsize original, gsize proof_size)
{
  gsize overhead = datagram->payload.size - original;

  print_line ("%s", "");
  print_line ("Overhead: %zu bytes: %zu of proof and %zd to carry it.",
      overhead, proof_size, (gssize) overhead - (gssize) proof_size);
  if (!datagram->truncated)
    print_line ("          That adds %.1f%% to the original's %zu bytes.",
        100.0 * (gdouble) overhead / (gdouble) original, original);
  print_line ("The signature was not checked; 'flowsig verify' does that.");
}

gint
explain_datagram (const gchar *path, const Datagram *datagram)
{
  g_auto (Sighting) sighting = look_at (datagram);
  const FlowsigPacket *packet = sighting.packet;
  const FlowsigProof *proof = &packet->proof;

  if (sighting.refusal == FLOWSIG_REFUSAL_UNSIGNED) {
    const gchar *reason =
        packet->format ? "carries no proof" : "is neither RTP nor RTCP";

    return complain ("%s: frame %" G_GUINT64_FORMAT " %s; without --frame, the "
                     "first signed packet is shown",
        path, datagram->frame,
        datagram->truncated ? "was cut short by the snap length" : reason);
  }

  print_packet (path, datagram, !flowsig_packet_is_rtcp (packet));
  if (sighting.element_header > 0)
    print_elements (&sighting, proof->bytes.size);
  else
    print_trailer (packet, proof->bytes.size);
  if (proof->bytes.size > 0)
    explain_fields (&sighting);
  if (sighting.refusal) {
    print_line ("%s", "");
    print_line ("Malformed at byte %zu of the packet: %s.",
        proof->bytes.size > 0 ? explain_locate (&sighting, proof->fault_at)
                              : proof->fault_at,
        proof->fault);
    return EXIT_FAILURE;
  }
  print_overhead (
      datagram, packet->head->len + packet->body.size, proof->bytes.size);
  return EXIT_SUCCESS;
}

static gboolean
collect (Chains *chains, const Sighting *sighting, const Datagram *datagram)
{
  return chains_add (chains,
      sighting->refusal ? NULL : &sighting->packet->proof, datagram->time);
}

gboolean
explain_search_capture (CaptureReader *reader, Chains *chains, GError **error)
{
  Datagram datagram;

  while (capture_reader_next (reader, &datagram, error)) {
    g_auto (Sighting) sighting = look_at (&datagram);

    if (!collect (chains, &sighting, &datagram))
      break;
  }
  return !*error;
}

/* Damage further on is no fault of this packet. */
static gint
explain_with_chains (
    const gchar *path, CaptureReader *reader, const Datagram *datagram)
{
  gint status = explain_datagram (path, datagram);

  if (status == EXIT_SUCCESS) {
    g_autoptr (Chains) chains = chains_new ();
    g_autoptr (GError) damage = NULL;
    g_auto (Sighting) sighting = look_at (datagram);

    /* The rest may be slow to come through a pipe. */
    fflush (stdout);
    collect (chains, &sighting, datagram);
    explain_search_capture (reader, chains, &damage);
    chains_explain (chains);
  }
  return status;
}

static gint
explain_first (const gchar *path, CaptureReader *reader)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) kept = NULL;
  Datagram malformed = { 0 };
  Datagram datagram;
  gboolean truncated = FALSE;

  while (capture_reader_next (reader, &datagram, &error)) {
    g_auto (Sighting) sighting = look_at (&datagram);

    if (!sighting.refusal)
      return explain_with_chains (path, reader, &datagram);
    if (sighting.refusal == FLOWSIG_REFUSAL_MALFORMED && !kept) {
      kept = g_bytes_new (datagram.payload.data, datagram.payload.size);
      malformed = datagram;
      malformed.payload = flowsig_slice_of (kept);
    }
    truncated = truncated || datagram.truncated;
  }

  if (kept)
    return explain_datagram (path, &malformed);
  if (error)
    return complain ("%s", error->message);
  return complain ("%s: no packet carries a proof%s", path,
      truncated ? ", but the snap length cut some short; record with "
                  "'tcpdump -s 0'"
                : "");
}

gint
explain_capture (const gchar *path, CaptureReader *reader, guint64 frame)
{
  g_autoptr (GError) error = NULL;
  Datagram datagram;

  if (frame == 0)
    return explain_first (path, reader);
  while (capture_reader_next (reader, &datagram, &error) &&
      datagram.frame <= frame)
    if (datagram.frame == frame)
      return explain_with_chains (path, reader, &datagram);

  const CaptureStatus *status = capture_reader_get_status (reader);
  if (status->frames >= frame)
    return complain ("%s: frame %" G_GUINT64_FORMAT " holds no UDP datagram; "
                     "for one in fragments, give the frame that completes it",
        path, frame);
  if (error)
    return complain ("%s", error->message);
  return complain ("%s: there is no frame %" G_GUINT64_FORMAT
                   "; the last whole one is %" G_GUINT64_FORMAT,
      path, frame, status->frames);
}
