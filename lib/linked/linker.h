/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The signer's side of the linked modes: gives packets their hashes, and signs
 * and sends a record for each block. */
#pragma once

#include "linked/plan.h"
#include "trust/origin.h"
#include "linked/link.h"

typedef struct
{
  /* Settings, which hold from the next block. No parameters means by loss. */
  FlowsigParameters parameters;
  FlowsigDeliveryWish wish;

  /* The open block, from its first packet that has left; `key` is NULL without.
   */
  FlowsigKey *key;
  FlowsigRecord record;
  FlowsigSalt salt;
  FlowsigDigest one_time_seed;
  FlowsigGraph *graph;
  guint sent;
  GArray *hashes;

  /* Shares that wait for a packet to ride on, and those that need their own. */
  GQueue riding;
  GQueue stranded;

  /* Working space. */
  GArray *drafts;
  GByteArray *parts;
} FlowsigLinker;

void flowsig_linker_init (FlowsigLinker *linker);
void flowsig_linker_clear (FlowsigLinker *linker);

/* As flowsig_graph_get_stride(), for the open block or else the next. */
guint flowsig_linker_get_stride (
    const FlowsigLinker *linker, const FlowsigOrigin *origin);

/* Whether the open block, or else the next, carries an earlier one's shares. */
gboolean flowsig_linker_takes_shares (
    const FlowsigLinker *linker, const FlowsigOrigin *origin);

/* Over the open block and the next; 0 if neither is linked. */
gsize flowsig_linker_max_proof_size (
    const FlowsigLinker *linker, const FlowsigOrigin *origin, guint count);

/* Gives the packets their proofs. Unless `closes`, they must be whole strides.
 * After a failure they have none, and the block is abandoned. */
gboolean flowsig_linker_link (FlowsigLinker *linker, FlowsigOrigin *origin,
    const GQueue *packets, gboolean closes, gint64 now, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;

/* No more packets are coming for now. */
void flowsig_linker_strand_all (FlowsigLinker *linker);

/* A carrier for the next stranded share, or for this one. */
FlowsigPacket *flowsig_linker_pop_carrier (FlowsigLinker *linker,
    FlowsigPool *pool, const FlowsigFormat *format,
    FlowsigPlacement *placement);
FlowsigPacket *flowsig_carrier_new (FlowsigPool *pool,
    const FlowsigFormat *format, FlowsigPlacement *placement,
    const FlowsigHeader *header, FlowsigCode code, FlowsigShare share);
