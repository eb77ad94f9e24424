/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A verifier's side of a tree. Siblings become known together, and with all
 * those above them. */
#include "core/tree-shape.h"

gsize
flowsig_tree_table_size (const FlowsigHeader *header)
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

gsize
flowsig_tree_path_size (const FlowsigHeader *header, guint index)
{
  return WITH_SHAPE (header, path_size, step_at_leaf (header, index));
}

gboolean
flowsig_tree_parse (FlowsigProof *proof)
{
  const guint8 *path = proof->rest.data;

  if (proof->header.mode != FLOWSIG_MODE_TREE &&
      proof->header.mode != FLOWSIG_MODE_STAR)
    return flowsig_proof_fault (proof, FLOWSIG_AT_MODE, "the mode is unknown");

  gsize size = flowsig_tree_path_size (&proof->header, proof->index);
  if (size > proof->rest.size)
    return flowsig_proof_fault (proof, proof->bytes.size - proof->rest.size,
        "the proof is cut short in its path");
  proof->signature = (FlowsigSlice){ path + size, proof->rest.size - size };
  return TRUE;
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

const FlowsigDigest *
flowsig_tree_find_root (const FlowsigClaim *claim, FlowsigTrail *trail)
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

gboolean
flowsig_tree_agrees (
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

void
flowsig_tree_remember (
    const FlowsigClaim *claim, const FlowsigTrail *trail, guint8 *table)
{
  WITH_SHAPE (claim->header, remember, claim, trail, table);
}
