/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which packets of which blocks have been accepted.
 *
 * Whatever is forgotten first raises a floor that refuses it, so no limit here
 * can let a packet be authentic twice at one verifier. */
#pragma once

#include "format/packet.h"
#include "gate/tracker.h"

/* More than can be in use at once. */
#define FLOWSIG_MAX_HISTORIES 32768
#define FLOWSIG_MAX_RUNS_PER_HISTORY 1024
#define FLOWSIG_MAX_BLOCK_MEMORY ((gsize) 32 * 1024 * 1024)

typedef struct _FlowsigReplay FlowsigReplay;
/* The part of it for one key in one context. */
typedef struct _FlowsigHistory FlowsigHistory;

FlowsigReplay *flowsig_replay_new (void);
void flowsig_replay_free (FlowsigReplay *replay);
void flowsig_replay_set_window (FlowsigReplay *replay, guint window_ms);

/* It outlasts its users, so trusting a key again does not reopen replay. */
FlowsigHistory *flowsig_replay_use_history (
    FlowsigReplay *replay, const FlowsigKey *key, const gchar *context);
void flowsig_history_release (FlowsigHistory *history);

/* NULL unless a block of that instance has verified. */
FlowsigTracker *flowsig_history_get_tracker (
    FlowsigHistory *history, guint32 instance);

/* Refuses a packet that is not new, and changes nothing. A header without a
 * time is refused only if no time could admit it. `block` borrows the verified
 * block with that instance and counter, or becomes NULL. */
FlowsigRefusal flowsig_gate_replay (const FlowsigHistory *history,
    const FlowsigHeader *header, guint index, FlowsigBlock **block)
    G_GNUC_WARN_UNUSED_RESULT;

/* Refuses the same, and otherwise sees to it that the packet is never new
 * again.
 */
FlowsigRefusal flowsig_history_record (FlowsigHistory *history,
    FlowsigBlock *block, guint index) G_GNUC_WARN_UNUSED_RESULT;
