/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* As much of RTCP (RFC 3550) as a verifier needs. */
#pragma once

#include "base/bytes.h"

/* The header and the sender's SSRC, which SRTCP leaves in the clear. */
#define FLOWSIG_RTCP_MIN_SIZE 8

/* Appends every SSRC that a compound packet speaks for, as guint32: the senders
 * of its packets, those that it describes or says goodbye for, and the one that
 * it would have if it could be mistaken for RTP. The first is there unless
 * the packet is too short for an SSRC. Reading stops where the packet stops
 * making sense. */
void flowsig_rtcp_list_speakers (FlowsigSlice compound, GArray *ssrcs);
