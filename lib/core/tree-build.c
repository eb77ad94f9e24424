/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/build.h"
#include "core/tree-shape.h"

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

void
flowsig_tree_build (const FlowsigHeader *header, const FlowsigSalt *salt,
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

void
flowsig_tree_write_path (
    const FlowsigHeader *header, const guint8 *table, guint index, guint8 *path)
{
  WITH_SHAPE (header, write_path, step_at_leaf (header, index),
      table + count_flags (header), path);
}
