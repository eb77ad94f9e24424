/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The plugin may run on a later library than it was built with. Verdicts that
 * it does not know count as malformed, so they neither pass nor overrun a
 * table.
 */
#pragma once

#include <flowsig/flowsig.h>

/* A verdict's number is an index, never a rank. */
#define GST_FLOWSIG_N_VERDICTS (FLOWSIG_VERDICT_WRONG_CHAINING + 1)

static inline FlowsigVerdict
gst_flowsig_known_verdict (FlowsigVerdict verdict)
{
  return (guint) verdict < GST_FLOWSIG_N_VERDICTS ? verdict
                                                  : FLOWSIG_VERDICT_MALFORMED;
}

static inline FlowsigVerdict
gst_flowsig_packet_get_verdict (const FlowsigPacket *packet)
{
  return gst_flowsig_known_verdict (flowsig_packet_get_verdict (packet));
}
