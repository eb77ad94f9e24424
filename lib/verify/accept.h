/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The only place where a packet passes. */
#pragma once

#include "trust/trust.h"

/* Passes the packet if `verified` is for it and from the trusted key, and if
 * the history, which then records it, does not refuse it. A recording has no
 * history, and a provisional packet stays out of it. */
FlowsigRefusal flowsig_accept (FlowsigPacket *packet, FlowsigVerified *verified,
    FlowsigTrust *trust, FlowsigTrustedKey *trusted, FlowsigHistory *history,
    gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* For a packet that a signer has just signed itself. */
void flowsig_accept_own (FlowsigPacket *packet, FlowsigKey *key);
