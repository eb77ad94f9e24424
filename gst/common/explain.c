/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Warnings that both verifying elements give: the likely cause, and its cure.
 */
#include "common/monitor.h"

gchar *
gst_flowsig_explain_trust (const gchar *noun, const gchar *signer,
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates)
{
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
  guint32 hint = flowsig_packet_get_key_hint (packet);
  gdouble skew =
      (gdouble) (utc - flowsig_packet_get_time (packet)) / G_TIME_SPAN_SECOND;

  if (verdict == FLOWSIG_VERDICT_STALE)
    return g_strdup_printf (
        "%s are stale: their time is %.3f s %s this machine's clock, a "
        "skew beyond max-age. Synchronise the clocks; max-age=0 is for "
        "recordings and unsynchronised clocks.",
        noun, ABS (skew), skew > 0 ? "behind" : "ahead of");
  if (verdict == FLOWSIG_VERDICT_THROTTLED)
    return g_strdup_printf (
        "%s are throttled: so many have a bad signature that most are "
        "dropped unchecked. Unless context differs, this is a flood of "
        "forgeries. Streams that have verified go on; raise "
        "max-failed-checks to let new ones start sooner.",
        noun);
  return g_strdup_printf (
      "%s name an unknown key, whose fingerprint starts with %08x. If "
      "that is the sender's key ('flowsig inspect' shows it), %s%s.",
      noun, hint,
      expects_certificates ? "set certificate-file on its "
                           : "give its .pub file as key-file, or its CA's "
                             "certificate as ca-file",
      expects_certificates ? signer : "");
}
