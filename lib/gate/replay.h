/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which packets of which blocks have been accepted.
 *
 * Whatever is forgotten first raises a floor that refuses it, so no limit here
 * can let a packet pass twice. */
#pragma once

#include "gate/lead.h"

/* More than can be in use at once. */
#define FLOWSIG_MAX_HISTORIES 32768
#define FLOWSIG_MAX_RUNS_PER_KEY 1024
#define FLOWSIG_MAX_BLOCK_MEMORY ((gsize) 32 * 1024 * 1024)

typedef struct _FlowsigReplay FlowsigReplay;
/* The part of it for one key in one context. */
typedef struct _FlowsigHistory FlowsigHistory;
typedef struct _FlowsigBlock FlowsigBlock;

FlowsigReplay *flowsig_replay_new (void);
void flowsig_replay_free (FlowsigReplay *replay);
void flowsig_replay_set_window (FlowsigReplay *replay, guint window_ms);

/* It outlasts its users, so trusting a key again does not reopen replay. */
FlowsigHistory *flowsig_replay_use_history (
    FlowsigReplay *replay, const gchar *name);
void flowsig_history_release (FlowsigHistory *history);

/* NULL unless a block of that instance has verified. */
FlowsigLead *flowsig_history_get_lead (
    FlowsigHistory *history, guint32 instance);

/* Whether a packet with this header and index would be new; changes nothing.
 * `block` becomes the verified block with that instance and counter, or NULL.
 */
gboolean flowsig_history_admits (const FlowsigHistory *history,
    const FlowsigHeader *header, guint index, FlowsigBlock **block)
    G_GNUC_WARN_UNUSED_RESULT;

/* Records a verified block that was admitted as unknown. Other blocks may be
 * freed. It gets `cache_size` zeroed bytes for the verifier's own use. */
FlowsigBlock *flowsig_history_add_block (
    FlowsigHistory *history, const FlowsigHeader *header, gsize cache_size);

gpointer flowsig_block_get_cache (FlowsigBlock *block);
void flowsig_block_mark_seen (FlowsigBlock *block, guint index);

/* Whether that very packet is still on record as accepted. */
gboolean flowsig_history_remembers (const FlowsigHistory *history,
    guint32 instance, guint32 counter, guint index);

/* For a packet whose time is not known yet: TRUE only if no time could admit
 * it. */
gboolean flowsig_history_has_seen (const FlowsigHistory *history,
    guint32 instance, guint32 counter, guint index);
