/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the packet to explain, and says what surrounds its proof. */
#include "explain/explain.h"

#include "capture/flow.h"
#include "command.h"
#include "linked/link.h"

/* A datagram as a verifier sees it. */
typedef struct
{
  FlowsigTraffic traffic;
  FlowsigFound found;
  guint id;
  gsize original_size;
} Sighting;

static FlowsigMessage
message_of (const Datagram *datagram, GByteArray *head)
{
  return (FlowsigMessage){ .head = head,
    .body = { &datagram->payload, 0, datagram->payload.size } };
}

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

/* A build that cannot decode a share can still explain it. */
static gboolean
has_broken_link (const FlowsigProof *proof, const FlowsigMessage *original)
{
  FlowsigLink link;

  return flowsig_mode_is_linked (proof->header.mode) &&
      ((proof->is_carrier && original->body.size > 0) ||
          (flowsig_code_is_available (proof->repeats) &&
              !flowsig_link_parse (&link, proof)));
}

static Sighting
look_at (const Datagram *datagram)
{
  g_autoptr (GByteArray) head = g_byte_array_new ();
  g_autoptr (GByteArray) storage = g_byte_array_new ();
  FlowsigMessage message = message_of (datagram, head);
  Sighting sighting = { flowsig_rtp_split (&message), FLOWSIG_FOUND_NOTHING };
  FlowsigProof proof = { 0 };

  if (sighting.traffic == FLOWSIG_TRAFFIC_OTHER)
    return sighting;
  sighting.id = flowsig_carriage_guess_id (&message);
  if (head->len > 0 && !could_hold_proof (head, sighting.id))
    sighting.id = could_hold_proof (head, FLOWSIG_DEFAULT_EXTENSION_ID)
        ? FLOWSIG_DEFAULT_EXTENSION_ID
        : 0;
  sighting.found =
      flowsig_carriage_detach (&message, sighting.id, storage, &proof);
  if (sighting.found == FLOWSIG_FOUND_PROOF &&
      has_broken_link (&proof, &message))
    sighting.found = FLOWSIG_FOUND_MALFORMED;
  sighting.original_size = head->len + message.body.size;
  return sighting;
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
  Sighting sighting = look_at (datagram);

  if (sighting.found == FLOWSIG_FOUND_NOTHING) {
    const gchar *reason = sighting.traffic == FLOWSIG_TRAFFIC_OTHER
        ? "is neither RTP nor RTCP"
        : "carries no proof";

    return complain ("%s: frame %" G_GUINT64_FORMAT " %s; without --frame, the "
                     "first signed packet is shown",
        path, datagram->frame,
        datagram->truncated ? "was cut short by the snap length" : reason);
  }

  g_autoptr (GByteArray) head = g_byte_array_new ();
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  g_autoptr (GArray) offsets = g_array_new (FALSE, FALSE, sizeof (gsize));
  FlowsigMessage message = message_of (datagram, head);
  Carried carried = { datagram->payload.data, bytes, offsets };

  print_packet (
      path, datagram, flowsig_rtp_split (&message) == FLOWSIG_TRAFFIC_RTP);
  if (!explain_carriage (&message, sighting.id, &carried) ||
      !explain_fields (&carried))
    return EXIT_FAILURE;
  /* The library has the last word. */
  if (sighting.found != FLOWSIG_FOUND_PROOF) {
    explain_fault (0, "a verifier refuses this packet");
    return EXIT_FAILURE;
  }
  print_overhead (datagram, sighting.original_size, bytes->len);
  return EXIT_SUCCESS;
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
    FlowsigFound found = look_at (&datagram).found;

    if (found == FLOWSIG_FOUND_PROOF)
      return explain_datagram (path, &datagram);
    if (found == FLOWSIG_FOUND_MALFORMED && !kept) {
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
      return explain_datagram (path, &datagram);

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
