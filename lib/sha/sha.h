/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 of scattered bytes from a midstate, one message or two at a time.
 * Nothing here wipes its working space, so it is not for secrets. */
#pragma once

#include "base/bytes.h"

#define FLOWSIG_SHA_BLOCK_SIZE 64
/* The most that leaves room for the padding in one block. */
#define FLOWSIG_SHA_SHORT_SIZE 55

typedef struct
{
  guint8 data[FLOWSIG_DIGEST_SIZE];
} FlowsigDigest;

typedef struct
{
  guint32 words[8];
} FlowsigShaState;

/* The compression function, over a run of whole blocks. */
typedef struct
{
  void (*one) (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks);
  void (*two) (FlowsigShaState *state_a, const guint8 *blocks_a,
      FlowsigShaState *state_b, const guint8 *blocks_b, gsize n_blocks);
} FlowsigShaEngine;

extern const FlowsigShaEngine flowsig_sha_openssl_engine;

/* NULL unless this is an x86-64 processor with the SHA extensions. */
const FlowsigShaEngine *flowsig_sha_find_x86_engine (void);

/* For tests. Otherwise the fastest is used. */
void flowsig_sha_set_engine (const FlowsigShaEngine *engine);

/* The state after a message's first block. */
void flowsig_sha_start (const guint8 *block, FlowsigShaState *midstate);

/* The rest of that message: the runs, then the body. */
typedef struct
{
  const FlowsigSlice *runs;
  guint n_runs;
  FlowsigRange body;
} FlowsigShaRest;

/* `count` is 1 or 2. Two take little longer than one. */
void flowsig_sha_finish (const FlowsigShaState *midstate,
    const FlowsigShaRest *rests, guint count, FlowsigDigest *digests);

/* A rest of at most FLOWSIG_SHA_SHORT_SIZE bytes, with zeros after it. */
typedef struct
{
  guint8 data[FLOWSIG_SHA_BLOCK_SIZE];
} FlowsigShaShortRest;

/* The same, for rests of `size` bytes each. It writes their padding. */
void flowsig_sha_finish_short (const FlowsigShaState *midstate,
    FlowsigShaShortRest *rests, gsize size, guint count,
    FlowsigDigest *digests);
