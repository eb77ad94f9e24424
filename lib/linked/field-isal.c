/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/field.h"

#include <isa-l/erasure_code.h>

#define TABLE_SIZE 32

guint8
flowsig_field_multiply (guint8 a, guint8 b)
{
  return gf_mul (a, b);
}

guint8
flowsig_field_invert (guint8 a)
{
  return gf_inv (a);
}

gboolean
flowsig_field_invert_matrix (guint8 *matrix, guint8 *inverse, gsize n)
{
  return gf_invert_matrix (matrix, inverse, (gint) n) == 0;
}

void
flowsig_field_combine (guint count, const guint8 *factors,
    const guint8 **sources, guint8 *sum, gsize size)
{
  guint8 tables[G_MAXUINT8 * TABLE_SIZE];

  ec_init_tables ((gint) count, 1, (guint8 *) factors, tables);
  ec_encode_data (
      (gint) size, (gint) count, 1, tables, (guint8 **) sources, &sum);
}

/* Vector code makes it small beside the rest of a decoding. */
gdouble
flowsig_field_estimate (gdouble bytes)
{
  return 0;
}
