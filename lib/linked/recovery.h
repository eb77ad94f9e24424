/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the shares of a linked block to its verified record, and from that to
 * the hashes of its packets. */
#pragma once

#include "linked/collector.h"
#include "linked/hold.h"

/* A block whose record has verified, and the hashes known since. */
typedef struct
{
  FlowsigBlock *block;
  gsize memory;
  FlowsigGraph *graph;
  GBytes *record;
  FlowsigDigest *hashes;
  gboolean *known;
} FlowsigLinkedBlock;

/* NULL unless the record, which came from `padded`, is signed by `key`. */
FlowsigLinkedBlock *flowsig_linked_block_open (const FlowsigRecord *record,
    FlowsigSlice padded, FlowsigKey *key, const gchar *context);
void flowsig_linked_block_free (FlowsigLinkedBlock *linked);

/* Whether every byte of a packet is the signer's. Its hash must be known, and
 * those that it carries then become so. */
gboolean flowsig_linked_block_check (FlowsigLinkedBlock *linked,
    FlowsigPacket *packet) G_GNUC_WARN_UNUSED_RESULT;

/* The search for one block's record. */
typedef struct
{
  FlowsigCollector *collector;
  /* What its packets get if none is found. */
  FlowsigRefusal failure;
  /* The signed time; until then what the first readable record claims, or -1.
   */
  gint64 time_ms;
} FlowsigRecovery;

/* NULL if the shares give no record now, as far as the throttles allow.
 * `packet` is any of the block. */
FlowsigLinkedBlock *flowsig_recover (FlowsigRecovery *recovery,
    const FlowsigHoldOwner *owner, FlowsigPacket *packet, gint64 now);
