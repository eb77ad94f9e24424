/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arithmetic in GF(256), modulo x^8 + x^4 + x^3 + x^2 + 1. A build has either
 * field-isal.c or field-plain.c, and both give the same results. */
#pragma once

#include <glib.h>

guint8 flowsig_field_multiply (guint8 a, guint8 b);
/* 0 for 0. */
guint8 flowsig_field_invert (guint8 a);

/* Both are n by n, row after row. Spoils `matrix`. FALSE if it is singular. */
gboolean flowsig_field_invert_matrix (guint8 *matrix, guint8 *inverse, gsize n);

/* The sum of up to 255 sources, each times its factor. `sum` is none of them.
 */
void flowsig_field_combine (guint count, const guint8 *factors,
    const guint8 **sources, guint8 *sum, gsize size);

/* Roughly what combining so many source bytes costs, in P-256 checks. */
gdouble flowsig_field_estimate (gdouble bytes);
