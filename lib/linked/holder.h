/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The verifier's side of the linked modes: holds packets until their block's
 * record, and the packets that lead to it, have come. */
#pragma once

#include "verify/judge.h"
#include "trust/trust.h"
#include "linked/link.h"

#define FLOWSIG_MAX_HELD_PACKETS 16384
/* Once for all that is unproved, and once for proved blocks. */
#define FLOWSIG_MAX_HELD_BYTES ((gsize) 16 * 1024 * 1024)
#define FLOWSIG_MAX_CANDIDATES 4

typedef struct _FlowsigHolder FlowsigHolder;

/* Packets go to `judged` as they get their verdicts. All three are borrowed. */
FlowsigHolder *flowsig_holder_new (
    FlowsigJudge *judge, FlowsigTrust *trust, GQueue *judged);
void flowsig_holder_free (FlowsigHolder *holder);

void flowsig_holder_set_max_hold (FlowsigHolder *holder, guint max_hold_ms);

/* Takes the packet, which must have its own copy of its proof. */
void flowsig_holder_add (FlowsigHolder *holder, FlowsigPacket *packet,
    const FlowsigLink *link, gboolean is_carrier, gint64 now);

/* -1 if no packet is held. */
gint64 flowsig_holder_get_deadline (const FlowsigHolder *holder);

void flowsig_holder_postpone (FlowsigHolder *holder, gint64 duration);

/* Gives up on what is overdue, or on everything. */
void flowsig_holder_expire (FlowsigHolder *holder, gint64 now);
void flowsig_holder_flush (FlowsigHolder *holder);
