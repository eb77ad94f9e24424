/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Numbers a signer's blocks, and gives each its nonce. */
#pragma once

#include "core/proof.h"

#define FLOWSIG_NONCE_CHAIN_LENGTH 1024

/* What a chain's first nonce hashes to. The chain before it gives this away, a
 * preview in each block. */
#define FLOWSIG_ANCHOR_SIZE 8
#define FLOWSIG_PREVIEWS_PER_ANCHOR (FLOWSIG_ANCHOR_SIZE / FLOWSIG_PREVIEW_SIZE)

/* All zeros is a run that has yet to start. */
typedef struct
{
  guint32 instance;
  guint32 next_counter;
  guint8 nonces[FLOWSIG_NONCE_CHAIN_LENGTH][FLOWSIG_NONCE_SIZE];
  /* The next chain's last nonce, and what its first one hashes to. */
  guint8 next_seed[FLOWSIG_NONCE_SIZE];
  guint8 next_anchor[FLOWSIG_NONCE_SIZE];
} FlowsigNonceChain;

/* Fills in the header's instance, counter, nonce and preview. */
gboolean flowsig_nonce_chain_next (
    FlowsigNonceChain *chain, FlowsigHeader *header, GError **error);

/* Wipes the unused nonces. The next block starts a new run. */
void flowsig_nonce_chain_reset (FlowsigNonceChain *chain);

/* Hashes the nonce of block `counter` back to that of `steps` blocks earlier.
 * One step past the start of its chain gives the anchor. */
void flowsig_nonce_walk (guint32 instance, guint32 counter, const guint8 *nonce,
    guint steps, guint8 *earlier);
