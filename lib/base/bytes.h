/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Big-endian integers, and reading across slices. */
#pragma once

#include <flowsig/packet.h>
#include <string.h>

#define FLOWSIG_DIGEST_SIZE 32

static inline guint64
flowsig_read_be (const guint8 *from, gsize size)
{
  guint64 value = 0;

#pragma GCC unroll 8
  for (gsize i = 0; i < size; i++)
    value = value << 8 | from[i];
  return value;
}

static inline void
flowsig_write_be (guint8 *to, gsize size, guint64 value)
{
#pragma GCC unroll 8
  for (gsize i = size; i > 0; i--, value >>= 8)
    to[i - 1] = (guint8) value;
}

/* Copies the first and the last `part` bytes, which may overlap. */
static inline void
flowsig_copy_ends (guint8 *to, const guint8 *from, gsize size, gsize part)
{
  memcpy (to, from, part);
  memcpy (to + size - part, from + size - part, part);
}

/* memcpy(), without the call for the few bytes of a header or a hash. More go
 * to memmove(), because GCC turns a memcpy() whose size has a known bound into
 * a string instruction that is several times slower. */
static inline void
flowsig_copy (guint8 *to, const guint8 *from, gsize size)
{
  if (size > 32)
    memmove (to, from, size);
  else if (size >= 16)
    flowsig_copy_ends (to, from, size, 16);
  else if (size >= 8)
    flowsig_copy_ends (to, from, size, 8);
  else if (size >= 4)
    flowsig_copy_ends (to, from, size, 4);
  else
    for (gsize i = 0; i < size; i++)
      to[i] = from[i];
}

static inline FlowsigSlice
flowsig_slice_of (GBytes *bytes)
{
  return (
      FlowsigSlice){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };
}

/* Lengthens the array, and returns the new bytes. */
static inline guint8 *
flowsig_byte_array_grow (GByteArray *array, gsize size)
{
  guint old_size = array->len;

  g_byte_array_set_size (array, old_size + (guint) size);
  return array->data + old_size;
}

/* `size` is at most the array's length. It keeps its memory. */
static inline void
flowsig_byte_array_shrink (GByteArray *array, gsize size)
{
  array->len = (guint) size;
}

/* A range of the bytes that a run of slices holds. */
typedef struct
{
  const FlowsigSlice *slices;
  gsize offset;
  gsize size;
} FlowsigRange;

/* Takes the next contiguous bytes off the range; FALSE when it is empty. */
static inline gboolean
flowsig_range_next (FlowsigRange *range, FlowsigSlice *part)
{
  if (range->size == 0)
    return FALSE;
  while (range->offset >= range->slices->size)
    range->offset -= (range->slices++)->size;

  part->data = (const guint8 *) range->slices->data + range->offset;
  part->size = MIN (range->size, range->slices->size - range->offset);
  range->offset += part->size;
  range->size -= part->size;
  return TRUE;
}

/* Copies `size` bytes, which the range must have, from `skip` bytes into it. */
static inline void
flowsig_range_copy (FlowsigRange range, gsize skip, gsize size, guint8 *to)
{
  FlowsigSlice part;

  range.offset += skip;
  range.size = size;
  if (size > 0 && range.offset + size <= range.slices->size) {
    flowsig_copy (to, (const guint8 *) range.slices->data + range.offset, size);
    return;
  }
  for (; flowsig_range_next (&range, &part); to += part.size)
    memcpy (to, part.data, part.size);
}

/* The same bytes where they lie, or in `spare` if they straddle slices. `size`
 * is not 0. */
static inline const guint8 *
flowsig_range_peek (
    const FlowsigRange *range, gsize skip, gsize size, guint8 *spare)
{
  if (G_LIKELY (range->offset + skip + size <= range->slices->size))
    return (const guint8 *) range->slices->data + range->offset + skip;
  flowsig_range_copy (*range, skip, size, spare);
  return spare;
}
