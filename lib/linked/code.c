/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The erasure code is systematic, with ISA-L's Cauchy matrix: unlike its
 * Vandermonde one, every choice of rows is invertible. */
#include "linked/code.h"

#include "linked/field.h"

#include <string.h>

#define BYTES_PER_CHECK 50000
#define PRODUCTS_PER_CHECK 10000
#define CORRECTIONS_PER_CHECK 1000

static guint8
generator (const FlowsigCode *code, guint row, guint column)
{
  return row < code->needed ? row == column
                            : flowsig_field_invert ((guint8) (row ^ column));
}

static void
encode (
    const FlowsigCode *code, const guint8 *parts, guint index, guint8 *share)
{
  const guint8 *sources[FLOWSIG_MAX_SHARES];
  guint8 factors[FLOWSIG_MAX_SHARES];

  for (guint i = 0; i < code->needed; i++) {
    sources[i] = parts + i * code->size;
    factors[i] = generator (code, index, i);
  }
  flowsig_field_combine (code->needed, factors, sources, share, code->size);
}

/* Row i gives part i from the shares. Only the parts that did not come as they
 * are need solving for. */
static guint8 *
invert (const FlowsigCode *code, const FlowsigShare *shares)
{
  gsize m = code->needed;
  g_autofree guint8 *inverse = g_malloc0 (m * m);
  gboolean present[FLOWSIG_MAX_SHARES] = { FALSE };
  guint coded[FLOWSIG_MAX_SHARES] = { 0 };
  guint lost[FLOWSIG_MAX_SHARES] = { 0 };
  gsize e = 0;

  for (guint j = 0; j < m; j++) {
    if (shares[j].index < m)
      present[shares[j].index] = inverse[shares[j].index * m + j] = 1;
    else
      coded[e++] = j;
  }
  for (guint part = 0, n = 0; part < m; part++)
    if (!present[part])
      lost[n++] = part;

  g_autofree guint8 *square = g_malloc (2 * e * e + 1);
  guint8 *solved = square + e * e;
  for (gsize i = 0; i < e * e; i++)
    square[i] = generator (code, shares[coded[i / e]].index, lost[i % e]);
  if (e > 0 && !flowsig_field_invert_matrix (square, solved, e))
    return NULL;

  for (gsize i = 0; i < e * e; i++) {
    guint8 *row = inverse + lost[i / e] * m;
    guint coded_index = shares[coded[i % e]].index;

    row[coded[i % e]] = solved[i];
    for (guint j = 0; j < m; j++)
      if (shares[j].index < m)
        row[j] ^= flowsig_field_multiply (
            solved[i], generator (code, coded_index, shares[j].index));
  }
  return g_steal_pointer (&inverse);
}

/* If share j alone is wrong, the spare differs from what the parts predict by a
 * multiple of j's error. So each guess costs a correction, not a decoding. */
static gboolean
offer_corrections (const FlowsigCode *code, const guint8 *inverse,
    const guint8 *parts, const FlowsigShare *spare, FlowsigRecordFunc func,
    gpointer user_data)
{
  gsize m = code->needed;
  g_autofree guint8 *corrected = g_malloc (m * code->size);
  g_autofree guint8 *difference = g_malloc (code->size);

  encode (code, parts, spare->index, difference);
  if (memcmp (difference, spare->data, code->size) == 0)
    return FALSE;
  for (gsize i = 0; i < code->size; i++)
    difference[i] ^= spare->data[i];

  for (guint j = 0; j < m; j++) {
    guint8 weight = 0;

    for (guint part = 0; part < m; part++)
      weight ^= flowsig_field_multiply (
          generator (code, spare->index, part), inverse[part * m + j]);
    for (guint part = 0; weight != 0 && part < m; part++) {
      const guint8 *sources[] = { parts + part * code->size, difference };
      const guint8 factors[] = { 1,
        flowsig_field_multiply (
            inverse[part * m + j], flowsig_field_invert (weight)) };

      flowsig_field_combine (
          2, factors, sources, corrected + part * code->size, code->size);
    }
    if (weight != 0 &&
        func ((FlowsigSlice){ corrected, m * code->size }, user_data))
      return TRUE;
  }
  return FALSE;
}

static gboolean
decode (const FlowsigCode *code, const FlowsigShare *shares,
    const FlowsigShare *spare, guint8 *parts, FlowsigRecordFunc func,
    gpointer user_data)
{
  gsize m = code->needed;
  g_autofree guint8 *inverse = invert (code, shares);
  const guint8 *sources[FLOWSIG_MAX_SHARES];
  gboolean present[FLOWSIG_MAX_SHARES] = { FALSE };

  if (!inverse)
    return FALSE;
  for (guint j = 0; j < m; j++) {
    sources[j] = shares[j].data;
    present[shares[j].index] = TRUE;
    if (shares[j].index < m)
      memcpy (parts + shares[j].index * code->size, shares[j].data, code->size);
  }
  for (guint part = 0; part < m; part++)
    if (!present[part])
      flowsig_field_combine (code->needed, inverse + part * m, sources,
          parts + part * code->size, code->size);

  if (spare)
    return offer_corrections (code, inverse, parts, spare, func, user_data);
  return func ((FlowsigSlice){ parts, m * code->size }, user_data);
}

guint
flowsig_code_identify (const FlowsigCode *code, guint index)
{
  return code->repeats ? index % code->needed : index;
}

void
flowsig_code_make_share (
    const FlowsigCode *code, const guint8 *parts, guint index, guint8 *share)
{
  if (!code->repeats && index >= code->needed) {
    encode (code, parts, index, share);
    return;
  }
  memcpy (share, parts + index % code->needed * code->size, code->size);
}

gdouble
flowsig_code_estimate (
    const FlowsigCode *code, const FlowsigShare *shares, gboolean has_spare)
{
  gdouble needed = code->needed;
  gdouble lost = 0;
  gdouble copying = needed * (gdouble) code->size / BYTES_PER_CHECK;

  if (code->repeats)
    return copying;
  for (guint j = 0; j < code->needed; j++)
    lost += shares[j].index >= code->needed;

  gdouble solving = lost * lost * needed / PRODUCTS_PER_CHECK +
      (has_spare ? needed * needed / CORRECTIONS_PER_CHECK : 0);
  gdouble combining = flowsig_field_estimate (
      needed * (lost + (has_spare ? 2 * needed : 0)) * (gdouble) code->size);

  /* The first has room for combining shares of the usual sizes. */
  return copying + MAX (solving, combining);
}

gboolean
flowsig_code_decode (const FlowsigCode *code, const FlowsigShare *shares,
    const FlowsigShare *spare, FlowsigRecordFunc func, gpointer user_data)
{
  g_autofree guint8 *parts = g_malloc0 (code->needed * code->size);

  if (!code->repeats)
    return decode (code, shares, spare, parts, func, user_data);
  for (guint j = 0; j < code->needed + (spare != NULL); j++) {
    const FlowsigShare *share = j < code->needed ? &shares[j] : spare;

    memcpy (parts + share->index % code->needed * code->size, share->data,
        code->size);
  }
  return func ((FlowsigSlice){ parts, code->needed * code->size }, user_data);
}
