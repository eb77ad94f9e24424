/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Wong and Lam's tree chaining, of any degree; a star is the widest tree.
 *
 * The table holds a byte for each entry that says whether a verifier knows it,
 * then the entries: every level below the root, lowest first. A group becomes
 * known as a whole, together with all the groups above it. */
#include "core/chain.h"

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
  return 2 * (gsize) header->count + FLOWSIG_MAX_LEVELS;
}

static gsize
tree_table_size (const FlowsigHeader *header)
{
  Step step = step_at_leaf (header, 0);

  while (step.width > 1)
    step_up (shape_of (header), &step);
  return count_flags (header) + step.base * header->hash_size;
}

static INLINE gsize
path_size (Shape shape, Step step)
{
  gsize siblings = 0;

  /* Up to the level where a leaf joins the last one, it always has a sibling.
   * Above, it has one where the last one has. */
  if (shape.degree == 2) {
    guint last = step.width - 1;
    guint below = g_bit_storage ((step.position ^ last) << 1) - 1;

    siblings = (gsize) __builtin_popcount (last >> below);
    return (below + siblings) * shape.hash_size;
  }
  for (; step.width > 1; step_up (shape, &step))
    siblings += count_siblings (shape, &step);
  return siblings * shape.hash_size;
}

static gsize
tree_path_size (const FlowsigHeader *header, guint index)
{
  return WITH_SHAPE (header, path_size, step_at_leaf (header, index));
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
    flowsig_hash_node (salt, step->level + 1, step->position / shape.degree,
        children, G_N_ELEMENTS (children), parent);
}

/* Fills the level above the step's, or else the root. */
static INLINE void
build_level (Shape shape, const FlowsigSalt *salt, Step step, guint8 *entries,
    FlowsigDigest *root)
{
  gsize size = shape.hash_size;
  gsize group_size = shape.degree * size;
  const guint8 *group = entries + step.base * size;
  guint8 *parent = entries + (step.base + step.width) * size;
  FlowsigDigest pair[2];

  for (; step.position + 2 * shape.degree <= step.width;
       step.position += 2 * shape.degree) {
    flowsig_hash_node_pair (salt, step.level + 1, step.position / shape.degree,
        group, group_size, pair);
    memcpy (parent, pair[0].data, size);
    memcpy (parent + size, pair[1].data, size);
    group += 2 * group_size;
    parent += 2 * size;
  }

  for (gsize i = 0; step.position < step.width;
       step.position += shape.degree, i++) {
    const guint8 *first = group + i * group_size;

    hash_parent (shape, salt, &step, first, first + size, root);
    if (step.width > shape.degree)
      memcpy (parent + i * size, root->data, size);
  }
}

static INLINE void
build (Shape shape, Step step, const FlowsigSalt *salt,
    const FlowsigDigest *leaves, guint8 *entries, FlowsigDigest *root)
{
  for (guint i = 0; i < step.width; i++)
    memcpy (entries + i * shape.hash_size, leaves[i].data, shape.hash_size);
  for (; step.width > 1; step_up (shape, &step))
    build_level (shape, salt, step, entries, root);
}

static void
tree_build (const FlowsigHeader *header, const FlowsigSalt *salt,
    const FlowsigDigest *leaves, guint8 *table, FlowsigDigest *root)
{
  *root = leaves[0];
  if (header->count > 1)
    WITH_SHAPE (header, build, step_at_leaf (header, 0), salt, leaves,
        table + count_flags (header), root);
}

static INLINE void
write_path (Shape shape, Step step, const guint8 *entries, guint8 *path)
{
  gsize size = shape.hash_size;

  for (; step.width > 1; step_up (shape, &step))
    for (gsize i = 0; i < count_siblings (shape, &step); i++, path += size)
      flowsig_copy (
          path, entries + find_sibling (shape, &step, i) * size, size);
}

static void
tree_write_path (
    const FlowsigHeader *header, const guint8 *table, guint index, guint8 *path)
{
  WITH_SHAPE (header, write_path, step_at_leaf (header, index),
      table + count_flags (header), path);
}

/* Hashes up from the leaf, to the root or to the first entry that `known`
 * marks. That entry is trail->nodes[trail->length], at the step returned. */
static INLINE Step
climb (Shape shape, const FlowsigClaim *claim, const guint8 *known,
    FlowsigTrail *trail, const guint8 **rest_of_path)
{
  const guint8 *path = claim->path;
  Step step = step_at_leaf (claim->header, claim->index);

  trail->nodes[0] = claim->leaf;
  for (; step.width > 1 && !(known && known[step.base + step.position]);
       step_up (shape, &step)) {
    hash_parent (shape, claim->salt, &step, trail->nodes[step.level].data, path,
        &trail->nodes[step.level + 1]);
    path += count_siblings (shape, &step) * shape.hash_size;
  }
  trail->length = step.level;
  *rest_of_path = path;
  return step;
}

static const FlowsigDigest *
tree_find_root (const FlowsigClaim *claim, FlowsigTrail *trail)
{
  const guint8 *path;

  climb (shape_of (claim->header), claim, NULL, trail, &path);
  return &trail->nodes[trail->length];
}

static INLINE gboolean
is_entry (Shape shape, const guint8 *hash, const guint8 *entries, gsize index)
{
  const guint8 *entry = entries + index * shape.hash_size;

  for (gsize i = 0; i < shape.hash_size; i += FLOWSIG_SHORT_HASH_SIZE)
    if (memcmp (hash + i, entry + i, FLOWSIG_SHORT_HASH_SIZE) != 0)
      return FALSE;
  return TRUE;
}

static INLINE gboolean
agrees (Shape shape, const FlowsigClaim *claim, const guint8 *table,
    FlowsigTrail *trail)
{
  const guint8 *entries = table + count_flags (claim->header);
  const guint8 *path;
  Step step = climb (shape, claim, table, trail, &path);
  Step met = step;

  /* Only a block of one has no known entry to meet, and nothing can join it. */
  if (step.width == 1)
    return FALSE;

  /* The rest of the path is not needed here, but a third party would need it.
   */
  for (; step.width > 1; step_up (shape, &step))
    for (gsize i = 0; i < count_siblings (shape, &step);
         i++, path += shape.hash_size)
      if (!is_entry (shape, path, entries, find_sibling (shape, &step, i)))
        return FALSE;
  return is_entry (
      shape, trail->nodes[met.level].data, entries, met.base + met.position);
}

static gboolean
tree_agrees (
    const FlowsigClaim *claim, const guint8 *table, FlowsigTrail *trail)
{
  return WITH_SHAPE (claim->header, agrees, claim, table, trail);
}

static INLINE void
learn (Shape shape, const FlowsigHeader *header, guint8 *table, gsize index,
    const guint8 *hash)
{
  flowsig_copy (table + count_flags (header) + index * shape.hash_size, hash,
      shape.hash_size);
  table[index] = TRUE;
}

static INLINE void
remember (Shape shape, const FlowsigClaim *claim, const FlowsigTrail *trail,
    guint8 *table)
{
  const FlowsigHeader *header = claim->header;
  const guint8 *path = claim->path;

  for (Step step = step_at_leaf (header, claim->index);
       step.level < trail->length; step_up (shape, &step)) {
    learn (shape, header, table, step.base + step.position,
        trail->nodes[step.level].data);
    for (gsize i = 0; i < count_siblings (shape, &step);
         i++, path += shape.hash_size)
      learn (shape, header, table, find_sibling (shape, &step, i), path);
  }
}

static void
tree_remember (
    const FlowsigClaim *claim, const FlowsigTrail *trail, guint8 *table)
{
  WITH_SHAPE (claim->header, remember, claim, trail, table);
}

const FlowsigChain flowsig_tree_chain = {
  .path_size = tree_path_size,
  .table_size = tree_table_size,
  .build = tree_build,
  .write_path = tree_write_path,
  .find_root = tree_find_root,
  .agrees = tree_agrees,
  .remember = tree_remember,
};
