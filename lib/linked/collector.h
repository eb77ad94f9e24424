/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers the shares of one record, none of which can be trusted yet. */
#pragma once

#include "linked/code.h"

typedef struct _FlowsigCollector FlowsigCollector;

FlowsigCollector *flowsig_collector_new (void);
void flowsig_collector_free (FlowsigCollector *collector);

/* Copies the share, unless it has it or has no room. Returns the memory taken.
 */
gsize flowsig_collector_add (FlowsigCollector *collector,
    const FlowsigCode *code, const FlowsigShare *share);

/* Roughly what its next offer would cost, in P-256 checks; 0 if it has none. */
gdouble flowsig_collector_estimate (FlowsigCollector *collector);

/* Decodes once more, and offers the records that this gives: over its life no
 * more than about two for each share. */
gboolean flowsig_collector_offer (
    FlowsigCollector *collector, FlowsigRecordFunc func, gpointer user_data);

/* Lets it offer everything again. */
void flowsig_collector_rewind (FlowsigCollector *collector);
