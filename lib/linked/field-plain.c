/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/field.h"

#include <string.h>

#define MODULUS 0x11d
#define BYTES_PER_CHECK 100000

static guint8 products[256][256];
static guint8 inverses[256];

static void
fill_tables (void)
{
  static gsize filled;

  if (!g_once_init_enter (&filled))
    return;
  for (guint a = 0; a < 256; a++) {
    for (guint b = 1; b < 256; b++) {
      guint doubled = (guint) products[a][b / 2] << 1;

      products[a][b] =
          (guint8) (doubled ^ (doubled > 255 ? MODULUS : 0) ^ (b % 2 ? a : 0));
      if (products[a][b] == 1)
        inverses[a] = (guint8) b;
    }
  }
  g_once_init_leave (&filled, 1);
}

guint8
flowsig_field_multiply (guint8 a, guint8 b)
{
  fill_tables ();
  return products[a][b];
}

guint8
flowsig_field_invert (guint8 a)
{
  fill_tables ();
  return inverses[a];
}

/* `sum` may be `source`. */
static void
add_multiple (guint8 *sum, guint8 factor, const guint8 *source, gsize size)
{
  for (gsize i = 0; i < size; i++)
    sum[i] ^= products[factor][source[i]];
}

static void
add_row (guint8 *matrix, guint8 *inverse, gsize n, gsize to, guint8 factor,
    gsize from)
{
  add_multiple (matrix + to * n, factor, matrix + from * n, n);
  add_multiple (inverse + to * n, factor, inverse + from * n, n);
}

/* Gauss-Jordan elimination. */
gboolean
flowsig_field_invert_matrix (guint8 *matrix, guint8 *inverse, gsize n)
{
  fill_tables ();
  for (gsize i = 0; i < n * n; i++)
    inverse[i] = i / n == i % n;

  for (gsize column = 0; column < n; column++) {
    const guint8 *pivot = matrix + column * n + column;

    for (gsize row = column + 1; *pivot == 0 && row < n; row++)
      add_row (matrix, inverse, n, column, 1, row);
    if (*pivot == 0)
      return FALSE;

    /* Adding f + 1 times a row to itself multiplies it by f. */
    add_row (matrix, inverse, n, column, inverses[*pivot] ^ 1, column);
    for (gsize row = 0; row < n; row++)
      if (row != column)
        add_row (matrix, inverse, n, row, matrix[row * n + column], column);
  }
  return TRUE;
}

void
flowsig_field_combine (guint count, const guint8 *factors,
    const guint8 **sources, guint8 *sum, gsize size)
{
  fill_tables ();
  memset (sum, 0, size);
  for (guint i = 0; i < count; i++)
    add_multiple (sum, factors[i], sources[i], size);
}

gdouble
flowsig_field_estimate (gdouble bytes)
{
  return bytes / BYTES_PER_CHECK;
}
