/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The verifier's side of the linked modes: holds packets until their block's
 * record, and the packets that lead to it, have come. */
#pragma once

#include "linked/link.h"
#include "trust/trust.h"

#define FLOWSIG_MAX_HELD_PACKETS 16384
/* Once for all that is unproved, and once for proved blocks. */
#define FLOWSIG_MAX_HELD_BYTES ((gsize) 16 * 1024 * 1024)
#define FLOWSIG_MAX_CANDIDATES 4

/* Where live media and recordings differ. */
typedef struct
{
  /* Why a packet is not even held. */
  FlowsigRefusal (*screen) (
      FlowsigVerifier *verifier, FlowsigPacket *packet, gint64 now);
  /* As flowsig_trust_find(), for a block whose record claims that time, or -1.
   */
  FlowsigRefusal (*find_keys) (FlowsigVerifier *verifier, FlowsigPacket *packet,
      gint64 time_ms, gint64 now);
  FlowsigRefusal (*accept) (FlowsigVerifier *verifier, FlowsigPacket *packet,
      FlowsigTrustedKey *trusted, FlowsigVerified *verified, gint64 now);
  /* Whether a record gets another try before its packets are given up on. */
  gboolean retries;
} FlowsigHoldRules;

/* All of it is borrowed. Packets go to `done` as they get their verdicts. */
typedef struct
{
  const FlowsigHoldRules *rules;
  FlowsigVerifier *verifier;
  FlowsigTrust *trust;
  GQueue *done;
} FlowsigHoldOwner;

typedef struct _FlowsigHold FlowsigHold;

FlowsigHold *flowsig_hold_new (FlowsigHoldOwner owner);
void flowsig_hold_free (FlowsigHold *hold);

void flowsig_hold_set_max_hold (FlowsigHold *hold, guint max_hold_ms);

/* Takes a packet whose header has been parsed. */
void flowsig_hold_add (FlowsigHold *hold, FlowsigPacket *packet, gint64 now);

/* -1 if no packet is held. */
gint64 flowsig_hold_get_deadline (const FlowsigHold *hold);

void flowsig_hold_postpone (FlowsigHold *hold, gint64 duration);

/* Gives up on what is overdue, or on everything. */
void flowsig_hold_expire (FlowsigHold *hold, gint64 now);
void flowsig_hold_flush (FlowsigHold *hold);
