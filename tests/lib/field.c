/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arithmetic of a build without ISA-L, against ISA-L's. */
#include "linked/field.h"

#include <isa-l/erasure_code.h>
#include <string.h>

#define MOST 255

static void
fill (guint8 *bytes, gsize size, gint limit)
{
  for (gsize i = 0; i < size; i++)
    bytes[i] = (guint8) g_test_rand_int_range (0, limit);
}

static void
test_elements (void)
{
  for (guint a = 0; a < 256; a++) {
    g_assert_cmpuint (flowsig_field_invert (a), ==, gf_inv (a));
    for (guint b = 0; b < 256; b++)
      g_assert_cmpuint (flowsig_field_multiply (a, b), ==, gf_mul (a, b));
  }
}

/* Small entries make zero pivots and singular matrices common. */
static void
test_matrices (void)
{
  guint8 matrices[2][20 * 20], inverses[2][20 * 20];
  guint singular = 0;

  for (guint round = 0; round < 1000; round++) {
    gsize n = 1 + round / 2 % 20;

    fill (matrices[0], n * n, round % 2 ? 2 : 256);
    memcpy (matrices[1], matrices[0], n * n);

    gboolean solved = flowsig_field_invert_matrix (matrices[0], inverses[0], n);
    g_assert_cmpint (
        solved, ==, gf_invert_matrix (matrices[1], inverses[1], (gint) n) == 0);
    if (solved)
      g_assert_cmpmem (inverses[0], n * n, inverses[1], n * n);
    singular += !solved;
  }
  g_assert_cmpuint (singular, >, 100);
  g_assert_cmpuint (singular, <, 900);
}

static void
test_sums (void)
{
  static guint8 data[MOST][MOST];
  const guint8 *sources[MOST];
  guint8 factors[MOST], tables[MOST * 32], sum[MOST], expected[MOST];

  for (guint i = 0; i < MOST; i++) {
    fill (data[i], MOST, 256);
    sources[i] = data[i];
  }
  for (gint count = 1; count <= MOST; count++) {
    gint size = g_test_rand_int_range (1, MOST + 1);

    fill (factors, (gsize) count, 256);
    flowsig_field_combine ((guint) count, factors, sources, sum, (gsize) size);
    ec_init_tables (count, 1, factors, tables);
    ec_encode_data (
        size, count, 1, tables, (guint8 **) sources, (guint8 *[]){ expected });
    g_assert_cmpmem (sum, size, expected, size);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/field/elements", test_elements);
  g_test_add_func ("/field/matrices", test_matrices);
  g_test_add_func ("/field/sums", test_sums);
  return g_test_run ();
}
