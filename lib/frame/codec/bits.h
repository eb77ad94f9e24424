/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads bits, high first. Past the end it gives zeros, and sets `failed`. */
#pragma once

#include "base/bytes.h"

typedef struct
{
  FlowsigSlice bytes;
  /* It skips H.264's and H.265's emulation prevention bytes. */
  gboolean is_escaped;
  gboolean failed;
  gsize next;
  guint zeros;
  guint byte;
  guint left;
} FlowsigBits;

static inline guint
flowsig_bits_read_flag (FlowsigBits *bits)
{
  const guint8 *data = bits->bytes.data;

  while (bits->left == 0) {
    if (bits->next >= bits->bytes.size) {
      bits->failed = TRUE;
      return 0;
    }
    bits->byte = data[bits->next++];
    if (!bits->is_escaped || bits->zeros < 2 || bits->byte != 3)
      bits->left = 8;
    bits->zeros = bits->byte == 0 ? bits->zeros + 1 : 0;
  }
  return bits->byte >> --bits->left & 1;
}

/* Of more than 32, it returns the last. */
static inline guint32
flowsig_bits_read (FlowsigBits *bits, guint count)
{
  guint32 value = 0;

  while (count-- > 0)
    value = value << 1 | flowsig_bits_read_flag (bits);
  return value;
}

/* An Exp-Golomb code. One above `max` fails, and gives 0. */
static inline guint32
flowsig_bits_read_ue (FlowsigBits *bits, guint32 max)
{
  guint zeros = 0;

  while (zeros < 32 && !flowsig_bits_read_flag (bits))
    zeros++;

  guint64 value = ((guint64) 1 << zeros) - 1 + flowsig_bits_read (bits, zeros);
  bits->failed |= zeros == 32 || value > max;
  return bits->failed ? 0 : (guint32) value;
}

static inline gint64
flowsig_bits_read_se (FlowsigBits *bits)
{
  gint64 code = flowsig_bits_read_ue (bits, G_MAXUINT32);

  return code & 1 ? (code + 1) / 2 : -code / 2;
}
