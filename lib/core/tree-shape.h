/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where things lie in a tree, for the two files that walk one.
 *
 * The table holds a byte for each entry that says whether a verifier knows it,
 * then the entries: every level below the root, lowest first. */
#pragma once

#include "core/tree.h"

#define INLINE __attribute__ ((always_inline)) inline

typedef struct
{
  guint degree;
  gsize hash_size;
} Shape;

static inline Shape
shape_of (const FlowsigHeader *header)
{
  return (Shape){ header->mode == FLOWSIG_MODE_STAR ? FLOWSIG_MAX_BLOCK_SIZE
                                                    : MAX (header->degree, 2),
    header->hash_size };
}

/* Calls an inline function whose first argument is the shape. The default shape
 * gets a copy of its own, which neither divides nor calls memcpy(). */
#define WITH_SHAPE(header, func, ...)                                 \
  (shape_of (header).degree == 2 &&                                   \
              (header)->hash_size == FLOWSIG_SHORT_HASH_SIZE          \
          ? func ((Shape){ 2, FLOWSIG_SHORT_HASH_SIZE }, __VA_ARGS__) \
          : func (shape_of (header), __VA_ARGS__))

/* A position on the way from a leaf to the root. */
typedef struct
{
  guint level;
  guint width;
  guint position;
  /* The table index of this level's first entry. */
  gsize base;
} Step;

static INLINE Step
step_at_leaf (const FlowsigHeader *header, guint index)
{
  return (Step){ .width = header->count, .position = index };
}

static INLINE void
step_up (Shape shape, Step *step)
{
  step->level++;
  step->base += step->width;
  step->width = (step->width + shape.degree - 1) / shape.degree;
  step->position /= shape.degree;
}

/* The position's siblings that come before it. */
static INLINE gsize
count_before (Shape shape, const Step *step)
{
  return step->position % shape.degree;
}

static INLINE gsize
count_siblings (Shape shape, const Step *step)
{
  if (shape.degree == 2)
    return (step->position ^ 1) < step->width;
  return MIN (shape.degree,
             step->width - step->position + count_before (shape, step)) -
      1;
}

/* The table index of a sibling, in the order of a path. */
static INLINE gsize
find_sibling (Shape shape, const Step *step, gsize number)
{
  gsize before = count_before (shape, step);

  if (shape.degree == 2)
    return step->base + (step->position ^ 1);
  return step->base + step->position - before + number + (number >= before);
}

/* No fewer than there are entries: each level is at most half the one below,
 * rounded up. */
static inline gsize
count_flags (const FlowsigHeader *header)
{
  return 2 * (gsize) header->count + FLOWSIG_MAX_TREE_HEIGHT;
}

/* `own` is at the step, and `siblings` are in the order of a path. */
static INLINE void
hash_parent (Shape shape, const FlowsigSalt *salt, const Step *step,
    const guint8 *own, const guint8 *siblings, FlowsigDigest *parent)
{
  gsize all = count_siblings (shape, step) * shape.hash_size;
  gsize before = count_before (shape, step) * shape.hash_size;
  const FlowsigSlice children[] = { { siblings, before },
    { own, shape.hash_size }, { siblings + before, all - before } };

  if (all == 0)
    memcpy (parent->data, own, shape.hash_size);
  else
    flowsig_hash_node (
        salt, step->level + 1, step->position / shape.degree, children, parent);
}
