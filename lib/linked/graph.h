/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The linked modes differ only in their edges: which packets carry the hash of
 * which. The hashes that no packet can carry go into the signed record.
 * docs/wire-format.md defines each mode. */
#pragma once

#include "core/proof.h"

#define FLOWSIG_MAX_PARAMETERS 32

/* EMSS: its distances. Augmented chain: a and p. Piggybacking: x and k for each
 * class. The other modes have none. */
typedef struct
{
  guint8 values[FLOWSIG_MAX_PARAMETERS];
  guint count;
} FlowsigParameters;

gboolean flowsig_parameters_are_valid (FlowsigMode mode,
    const FlowsigParameters *parameters) G_GNUC_WARN_UNUSED_RESULT;
FlowsigParameters flowsig_parameters_for_loss (FlowsigMode mode, guint percent);

/* How many packets the sender must have before it can send them, or 0 if it
 * needs the whole block. */
guint flowsig_graph_get_stride (
    FlowsigMode mode, const FlowsigParameters *parameters);

typedef struct _FlowsigGraph FlowsigGraph;

/* The parameters must be valid. */
FlowsigGraph *flowsig_graph_new (
    FlowsigMode mode, const FlowsigParameters *parameters, guint count);
void flowsig_graph_free (FlowsigGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigGraph, flowsig_graph_free)

#define FLOWSIG_GRAPH_RECORD G_MAXUINT

/* Packet indexes, in rising order. */
typedef struct
{
  const guint16 *indexes;
  guint count;
} FlowsigSources;

/* The packets whose hashes a packet, or FLOWSIG_GRAPH_RECORD, carries. */
FlowsigSources flowsig_graph_get_sources (
    const FlowsigGraph *graph, guint bearer);
