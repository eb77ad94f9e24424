/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* EVP has no way to resume from a midstate without allocating. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "sha/sha.h"

#include "sha/sha-plain.h"

#define BLOCK_SIZE FLOWSIG_SHA_BLOCK_SIZE
#define END_MARK 0x80

static void
openssl_one (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks)
{
  SHA256_CTX sha;

  SHA256_Init (&sha);
  memcpy (sha.h, state, sizeof *state);
  SHA256_Update (&sha, blocks, n_blocks * BLOCK_SIZE);
  memcpy (state, sha.h, sizeof *state);
}

static void
openssl_two (FlowsigShaState *state_a, const guint8 *blocks_a,
    FlowsigShaState *state_b, const guint8 *blocks_b, gsize n_blocks)
{
  openssl_one (state_a, blocks_a, n_blocks);
  openssl_one (state_b, blocks_b, n_blocks);
}

const FlowsigShaEngine flowsig_sha_openssl_engine = { openssl_one,
  openssl_two };

static const FlowsigShaEngine *chosen_engine;

void
flowsig_sha_set_engine (const FlowsigShaEngine *engine)
{
  g_atomic_pointer_set (&chosen_engine, engine);
}

static inline const FlowsigShaEngine *
get_engine (void)
{
  const FlowsigShaEngine *engine = g_atomic_pointer_get (&chosen_engine);

  if (G_UNLIKELY (!engine)) {
    engine = flowsig_sha_find_x86_engine ();
    if (!engine)
      engine = &flowsig_sha_openssl_engine;
    flowsig_sha_set_engine (engine);
  }
  return engine;
}

void
flowsig_sha_start (const guint8 *block, FlowsigShaState *midstate)
{
  SHA256_CTX sha;

  SHA256_Init (&sha);
  SHA256_Transform (&sha, block);
  memcpy (midstate, sha.h, sizeof *midstate);
}

/* Ends the last block with the length of the whole message. */
static inline void
write_length (guint8 *end, guint64 rest_size)
{
  guint64 bits = GUINT64_TO_BE ((BLOCK_SIZE + rest_size) * 8);

  memcpy (end - sizeof bits, &bits, sizeof bits);
}

/* Four words at a time, because a hash is read 16 bytes at a time, and a read
 * that spans several fresh writes stalls. */
static inline void
write_digest (const FlowsigShaState *state, FlowsigDigest *digest)
{
  guint32 words __attribute__ ((vector_size (16)));

#pragma GCC unroll 2
  for (gsize i = 0; i < sizeof *digest; i += sizeof words) {
    memcpy (&words, (const guint8 *) state + i, sizeof words);
#if G_BYTE_ORDER == G_LITTLE_ENDIAN
    words = words << 24 | (words & 0xff00) << 8 | (words >> 8 & 0xff00) |
        words >> 24;
#endif
    memcpy (digest->data + i, &words, sizeof words);
  }
}

typedef struct
{
  const guint8 *blocks;
  gsize n_blocks;
} Span;

/* Turns a rest into spans of whole blocks. Only a block that straddles two
 * pieces, or has padding, is copied. */
typedef struct
{
  FlowsigShaState state;
  FlowsigShaRest unread;
  FlowsigSlice piece;
  guint64 size;
  gboolean is_padded;

  /* A block in `joined`, blocks in place, and the padded `end`. Any may be
   * empty. They are made together: reading bytes just written would stall. */
  Span spans[3];
  gsize next_span;
  guint8 joined[BLOCK_SIZE];
  guint8 end[2 * BLOCK_SIZE];
} Lane;

static inline gboolean
find_piece (FlowsigShaRest *unread, FlowsigSlice *piece)
{
  while (piece->size == 0) {
    if (unread->n_runs > 0) {
      *piece = *unread->runs++;
      unread->n_runs--;
    } else if (!flowsig_range_next (&unread->body, piece)) {
      return FALSE;
    }
  }
  return TRUE;
}

static inline const guint8 *
take (FlowsigSlice *piece, gsize size)
{
  const guint8 *taken = piece->data;

  *piece = (FlowsigSlice){ taken + size, piece->size - size };
  return taken;
}

static __attribute__ ((always_inline)) inline void
lane_pad (Lane *lane, const guint8 *last_bytes, gsize size)
{
  gsize n_blocks = size > FLOWSIG_SHA_SHORT_SIZE ? 2 : 1;

  memset (lane->end, 0, BLOCK_SIZE);
  memset (lane->end + BLOCK_SIZE, 0, BLOCK_SIZE);
  flowsig_copy (lane->end, last_bytes, size);
  lane->end[size] = END_MARK;
  write_length (lane->end + n_blocks * BLOCK_SIZE, lane->size + size);
  lane->spans[2] = (Span){ lane->end, n_blocks };
  lane->is_padded = TRUE;
}

static __attribute__ ((always_inline)) inline void
lane_fill (Lane *lane, FlowsigShaRest unread, FlowsigSlice piece)
{
  gsize used = 0;

  memset (lane->spans, 0, sizeof lane->spans);
  lane->next_span = 0;
  while (used < BLOCK_SIZE && find_piece (&unread, &piece)) {
    gsize size = MIN (piece.size, BLOCK_SIZE - used);

    flowsig_copy (lane->joined + used, take (&piece, size), size);
    used += size;
  }
  if (used < BLOCK_SIZE) {
    lane_pad (lane, lane->joined, used);
    return;
  }

  gsize n_blocks = piece.size / BLOCK_SIZE;
  lane->spans[0] = (Span){ lane->joined, 1 };
  lane->spans[1] = (Span){ take (&piece, n_blocks * BLOCK_SIZE), n_blocks };
  lane->size += (1 + n_blocks) * BLOCK_SIZE;
  if (unread.n_runs == 0 && unread.body.size == 0) {
    lane_pad (lane, piece.data, piece.size);
  } else {
    lane->unread = unread;
    lane->piece = piece;
  }
}

static inline void
lane_init (
    Lane *lane, const FlowsigShaState *midstate, const FlowsigShaRest *rest)
{
  lane->state = *midstate;
  lane->size = 0;
  lane->is_padded = FALSE;
  lane_fill (lane, *rest, (FlowsigSlice){ 0 });
}

static void
lane_refill (Lane *lane)
{
  lane_fill (lane, lane->unread, lane->piece);
}

/* What to compress next, or NULL at the end. */
static inline Span *
lane_find_span (Lane *lane)
{
  for (;;) {
    for (; lane->next_span < G_N_ELEMENTS (lane->spans); lane->next_span++)
      if (lane->spans[lane->next_span].n_blocks > 0)
        return &lane->spans[lane->next_span];
    if (lane->is_padded)
      return NULL;
    lane_refill (lane);
  }
}

static inline void
span_advance (Span *span, gsize n_blocks)
{
  span->blocks += n_blocks * BLOCK_SIZE;
  span->n_blocks -= n_blocks;
}

void
flowsig_sha_finish (const FlowsigShaState *midstate,
    const FlowsigShaRest *rests, guint count, FlowsigDigest *digests)
{
  const FlowsigShaEngine *engine = get_engine ();
  Lane lanes[2];
  Span *a, *b;

  for (guint i = 0; i < count; i++)
    lane_init (&lanes[i], midstate, &rests[i]);

  while (count == 2 && (a = lane_find_span (&lanes[0])) &&
      (b = lane_find_span (&lanes[1]))) {
    gsize n_blocks = MIN (a->n_blocks, b->n_blocks);

    engine->two (
        &lanes[0].state, a->blocks, &lanes[1].state, b->blocks, n_blocks);
    span_advance (a, n_blocks);
    span_advance (b, n_blocks);
  }

  for (guint i = 0; i < count; i++) {
    for (; (a = lane_find_span (&lanes[i])); lanes[i].next_span++)
      engine->one (&lanes[i].state, a->blocks, a->n_blocks);
    write_digest (&lanes[i].state, &digests[i]);
  }
}

void
flowsig_sha_finish_short (const FlowsigShaState *midstate,
    FlowsigShaShortRest *rests, gsize size, guint count, FlowsigDigest *digests)
{
  FlowsigShaState states[2] = { *midstate, *midstate };

  for (guint i = 0; i < count; i++) {
    rests[i].data[size] = END_MARK;
    write_length (rests[i].data + BLOCK_SIZE, size);
  }
  if (count == 2)
    get_engine ()->two (
        &states[0], rests[0].data, &states[1], rests[1].data, 1);
  else
    get_engine ()->one (&states[0], rests[0].data, 1);
  for (guint i = 0; i < count; i++)
    write_digest (&states[i], &digests[i]);
}
