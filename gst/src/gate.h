/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides which of the packets that flowverify has marked may enter the RTP
 * session. While packets verify, no other does, whatever the SDP announced.
 * Otherwise the gate opens, because the frames inside may have proofs. */
#pragma once

#include "src/src.h"

/* The pads are those by which the marked RTP and RTCP leave. */
void gst_flowsig_gate_install (
    GstFlowSrc *src, GstFlowsigTrack *track, GstPad *rtp, GstPad *rtcp);
