/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sha/sha.h"

#define BLOCK_SIZE FLOWSIG_SHA_BLOCK_SIZE
#define END_MARK 0x80

void
flowsig_sha_add_block (FlowsigShaMidstate *midstate, const guint8 *block)
{
  g_assert (midstate->size == 0);
  memcpy (midstate->block, block, BLOCK_SIZE);
  if (!midstate->provided)
    midstate->engine->one (&midstate->state, block, 1);
  midstate->size += BLOCK_SIZE;
}

/* Ends the last block with the length of the whole message. */
static inline void
write_length (guint8 *end, guint64 size)
{
  guint64 bits = GUINT64_TO_BE (size * 8);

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
 * slices, or has padding, is copied. */
typedef struct
{
  FlowsigShaState state;
  FlowsigShaRest unread;
  FlowsigSlice slice;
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
find_slice (FlowsigShaRest *unread, FlowsigSlice *slice)
{
  while (slice->size == 0) {
    if (unread->n_slices > 0) {
      *slice = *unread->slices++;
      unread->n_slices--;
    } else if (!flowsig_range_next (&unread->body, slice)) {
      return FALSE;
    }
  }
  return TRUE;
}

static inline const guint8 *
take (FlowsigSlice *slice, gsize size)
{
  const guint8 *taken = slice->data;

  *slice = (FlowsigSlice){ taken + size, slice->size - size };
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
lane_fill (Lane *lane, FlowsigShaRest unread, FlowsigSlice slice)
{
  gsize used = 0;

  memset (lane->spans, 0, sizeof lane->spans);
  lane->next_span = 0;
  while (used < BLOCK_SIZE && find_slice (&unread, &slice)) {
    gsize size = MIN (slice.size, BLOCK_SIZE - used);

    flowsig_copy (lane->joined + used, take (&slice, size), size);
    used += size;
  }
  if (used < BLOCK_SIZE) {
    lane_pad (lane, lane->joined, used);
    return;
  }

  gsize n_blocks = slice.size / BLOCK_SIZE;
  lane->spans[0] = (Span){ lane->joined, 1 };
  lane->spans[1] = (Span){ take (&slice, n_blocks * BLOCK_SIZE), n_blocks };
  lane->size += (1 + n_blocks) * BLOCK_SIZE;
  if (unread.n_slices == 0 && unread.body.size == 0) {
    lane_pad (lane, slice.data, slice.size);
  } else {
    lane->unread = unread;
    lane->slice = slice;
  }
}

static inline void
lane_init (Lane *lane, const FlowsigShaRest *rest)
{
  lane->state = rest->midstate->state;
  lane->size = rest->midstate->size;
  lane->is_padded = FALSE;
  lane_fill (lane, *rest, (FlowsigSlice){ 0 });
}

static void
lane_refill (Lane *lane)
{
  lane_fill (lane, lane->unread, lane->slice);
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

/* `count` is 1 or 2. */
static void
finish_pair (const FlowsigShaRest *rests, guint count, FlowsigDigest *digests)
{
  const FlowsigShaEngine *engine = rests->midstate->engine;
  Lane lanes[2];
  Span *a, *b;

  for (guint i = 0; i < count; i++)
    lane_init (&lanes[i], &rests[i]);

  while (count == 2 && engine->two && (a = lane_find_span (&lanes[0])) &&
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
flowsig_sha_finish (
    const FlowsigShaRest *rests, guint count, FlowsigDigest *digests)
{
  if (G_UNLIKELY (count > 0 && rests->midstate->provided)) {
    for (guint i = 0; i < count; i++)
      flowsig_sha_finish_provided (rests[i], &digests[i]);
    return;
  }
  /* Once a key frame is out of the way, the others may be even enough. */
  for (guint i = 0; i < count; i += 2) {
    const FlowsigShaWideEngine *wide = rests[i].midstate->wide;

    if (count - i > 2 && wide &&
        wide->finish (rests + i, count - i, digests + i))
      return;
    finish_pair (rests + i, MIN (count - i, 2), digests + i);
  }
}

void
flowsig_sha_finish_short (const FlowsigShaMidstate *midstate,
    FlowsigShaShortRest *rests, gsize size, guint count, FlowsigDigest *digests)
{
  const FlowsigShaEngine *engine = midstate->engine;
  FlowsigShaState states[2] = { midstate->state, midstate->state };

  if (G_UNLIKELY (midstate->provided)) {
    for (guint i = 0; i < count; i++)
      flowsig_sha_finish_provided (
          (FlowsigShaRest){
              midstate, &(FlowsigSlice){ rests[i].data, size }, 1 },
          &digests[i]);
    return;
  }
  for (guint i = 0; i < count; i++) {
    rests[i].data[size] = END_MARK;
    write_length (rests[i].data + BLOCK_SIZE, midstate->size + size);
  }
  if (count == 2 && engine->two)
    engine->two (&states[0], rests[0].data, &states[1], rests[1].data, 1);
  else
    for (guint i = 0; i < count; i++)
      engine->one (&states[i], rests[i].data, 1);
  for (guint i = 0; i < count; i++)
    write_digest (&states[i], &digests[i]);
}
