/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 of scattered bytes from a midstate, several messages at a time.
 * After hashing a secret, wipe the stack. */
#pragma once

#include "base/bytes.h"

#include <openssl/types.h>

#define FLOWSIG_SHA_BLOCK_SIZE 64
/* The most that leaves room for the padding in one block. */
#define FLOWSIG_SHA_SHORT_SIZE 55
/* No engine gains from more messages at a time. */
#define FLOWSIG_SHA_BATCH 16

typedef struct
{
  guint8 data[FLOWSIG_DIGEST_SIZE];
} FlowsigDigest;

typedef struct
{
  guint32 words[8];
} FlowsigShaState;

/* The compression function, over whole blocks. `two` may be NULL. */
typedef struct
{
  void (*one) (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks);
  void (*two) (FlowsigShaState *state_a, const guint8 *blocks_a,
      FlowsigShaState *state_b, const guint8 *blocks_b, gsize n_blocks);
} FlowsigShaEngine;

extern const guint32 flowsig_sha_constants[64];
extern const FlowsigShaEngine flowsig_sha_plain_engine;
/* OpenSSL's, unless the build may not use its deprecated functions. */
extern const FlowsigShaEngine flowsig_sha_portable_engine;

/* Their bits in EBX of CPUID's leaf 7. */
typedef enum
{
  FLOWSIG_X86_AVX2 = 1 << 5,
  FLOWSIG_X86_SHA = 1 << 29,
  /* AVX512BW, because OpenSSL hides AVX512F on the Xeons that lack SHA. */
  FLOWSIG_X86_AVX512 = 1 << 30,
} FlowsigX86Feature;

/* On x86-64 only. What OPENSSL_ia32cap hides from OpenSSL counts as absent. */
gboolean flowsig_x86_has (FlowsigX86Feature feature);

/* NULL unless this is an x86-64 processor with the SHA extensions. */
const FlowsigShaEngine *flowsig_sha_find_x86_engine (void);

typedef struct _FlowsigShaWideEngine FlowsigShaWideEngine;

/* NULL without libipsec-mb, or without those vectors, AVX2 or AVX-512. */
const FlowsigShaWideEngine *flowsig_sha_find_wide_engine (
    FlowsigX86Feature vectors);
/* NULL if none is faster than the other engine. */
const FlowsigShaWideEngine *flowsig_sha_choose_wide_engine (
    gboolean has_sha_extensions);

/* The state after `size` bytes, which are none or one block. */
typedef struct
{
  FlowsigShaState state;
  gsize size;
  const FlowsigShaEngine *engine;
  /* If set, it has the first try at a batch. */
  const FlowsigShaWideEngine *wide;

  /* If set, it does all the hashing in the engines' place. */
  const EVP_MD *provided;
  /* Those two have no midstates, so they get the block again each time. */
  guint8 block[FLOWSIG_SHA_BLOCK_SIZE];
} FlowsigShaMidstate;

/* Before any byte, with the fastest engine; or with the provider's hash, if
 * OpenSSL is in FIPS mode at the first call. */
const FlowsigShaMidstate *flowsig_sha_initial (void);
/* At most once for each midstate. */
void flowsig_sha_add_block (FlowsigShaMidstate *midstate, const guint8 *block);

/* The rest of a message after its midstate: the slices, then the body. */
typedef struct
{
  const FlowsigShaMidstate *midstate;
  const FlowsigSlice *slices;
  guint n_slices;
  FlowsigRange body;
} FlowsigShaRest;

/* `count` is at most FLOWSIG_SHA_BATCH, and the midstates have the same
 * engines. Rests of like size go fastest; failing that, the longest first. */
void flowsig_sha_finish (
    const FlowsigShaRest *rests, guint count, FlowsigDigest *digests);

/* Whole messages, at least one, side by side. It returns FALSE, and leaves them
 * to the other engine, if they are too few, too long or too uneven, or if it
 * fails. */
struct _FlowsigShaWideEngine
{
  gboolean (*finish) (
      const FlowsigShaRest *rests, guint count, FlowsigDigest *digests);
};

/* flowsig_sha_finish() for one rest, given as an array of slices. */
#define flowsig_sha_finish_slices(midstate, slices, digest) \
  flowsig_sha_finish (                                      \
      &(FlowsigShaRest){ midstate, slices, G_N_ELEMENTS (slices) }, 1, digest)

/* A rest of at most FLOWSIG_SHA_SHORT_SIZE bytes, with zeros after it. */
typedef struct
{
  guint8 data[FLOWSIG_SHA_BLOCK_SIZE];
} FlowsigShaShortRest;

/* For one or two rests of `size` bytes each. It writes their padding. */
void flowsig_sha_finish_short (const FlowsigShaMidstate *midstate,
    FlowsigShaShortRest *rests, gsize size, guint count,
    FlowsigDigest *digests);

/* What those do for each rest if the midstate has `provided`. */
void flowsig_sha_finish_provided (FlowsigShaRest rest, FlowsigDigest *digest);
