/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowverify says about each verdict: the likely cause, and its cure. */
#include "rtp/verify.h"

/* Some strip the proof, and some keep it but change the SSRC or the numbers. */
#define THROUGH_A_RELAY                                                   \
  "A relay that rewrites packets, such as MediaMTX, needs frame proofs: " \
  "flowframesign and flowframeverify."

gchar *
gst_flowsig_verify_explain (
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates)
{
  guint32 hint = flowsig_packet_get_key_hint (packet);

  switch (gst_flowsig_packet_get_verdict (packet)) {
    case FLOWSIG_VERDICT_UNSIGNED:
      if (flowsig_packet_is_rtcp (packet))
        return g_strdup ("RTCP packets are unsigned. Send RTCP through "
                         "flowsign too, or set unsigned-rtcp=pass.");
      return g_strdup (
          "Packets are unsigned. Check that the sender has "
          "flowsign, with the same extension-id. " THROUGH_A_RELAY);
    case FLOWSIG_VERDICT_UNKNOWN_KEY:
    case FLOWSIG_VERDICT_STALE:
    case FLOWSIG_VERDICT_THROTTLED:
      return gst_flowsig_explain_trust (
          "Packets", "flowsign", packet, utc, expects_certificates);
    case FLOWSIG_VERDICT_WRONG_SIGNER:
      return g_strdup_printf (
          "Packets from SSRC %" G_GINT64_FORMAT
          " name the key %08x, which may not speak for every SSRC in them. "
          "Check ssrc-map; otherwise one sender is posing as another.",
          flowsig_packet_get_ssrc (packet), hint);
    case FLOWSIG_VERDICT_BAD_SIGNATURE:
      return g_strdup_printf (
          "Packets name the trusted key %08x but have a bad signature. Check "
          "that context is the same at both ends and that nothing rewrites "
          "packets after flowsign; otherwise they are forged. " THROUGH_A_RELAY,
          hint);
    case FLOWSIG_VERDICT_WRONG_CHAINING:
      if (flowsig_packet_is_rtcp (packet))
        return g_strdup (
            "RTCP packets use a chaining that is not accepted. Add tree to "
            "accept-chaining, or star if the sender has chaining=star.");
      return g_strdup (
          "Packets use a chaining that is not accepted. Change chaining at the "
          "sender, or add its mode to accept-chaining.");
    case FLOWSIG_VERDICT_UNPROVED:
      return g_strdup ("Packets are unproved: the others that prove them were "
                       "lost, or came too late. Raise expected-loss at the "
                       "sender, or max-hold if its blocks take longer.");
    case FLOWSIG_VERDICT_PROVISIONAL:
      return g_strdup_printf (
          "Packets pass as provisional: verify-level checks only %u of 128 "
          "bits, so they can be forged or replayed. Set verify-level=0 to "
          "check all.",
          flowsig_packet_get_checked_bits (packet));
    case FLOWSIG_VERDICT_REPLAYED:
      if (flowsig_packet_is_late (packet))
        return g_strdup (
            "Packets count as replayed, because they lag behind their signer's "
            "newest by more than replay-window. If they come by a slower path, "
            "raise replay-window above the skew between the paths; otherwise "
            "someone is replaying them.");
      return g_strdup ("Packets are replayed: they were accepted before.");
    default:
      return g_strdup (
          "Packets are malformed: they are not RTP, are cut short, use "
          "extension-id for something else, or come from a newer flowsign.");
  }
}
