/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Feige-Fiat-Shamir signatures, FFS(k, t), and Wong and Lam's extensions to
 * them, eFFS. docs/schemes.md defines both. */
#pragma once

#include "scheme/gmp/factors.h"

#define FLOWSIG_FFS_CHALLENGE_BITS 128
#define FLOWSIG_FFS_MAX_ROUNDS 8

/* The speed-ups that change neither key nor signature. A window is how many
 * challenge bits one precomputed product covers: 1, 4 or 8. */
typedef struct
{
  gboolean crt;
  guint sign_window;
  guint verify_window;
} FlowsigFfsTuning;

/* For each window of a challenge, the product for each of its values. */
typedef struct
{
  GBytes *storage;
  mp_limb_t *limbs;
  mp_size_t entry_size;
  guint window;
} FlowsigFfsTable;

typedef struct
{
  guint k;
  guint t;
  gsize number_size;
  FlowsigNumber n;
  FlowsigFfsTable v_products;

  struct
  {
    FlowsigFactors factors;
    FlowsigModulus whole;
    /* What signing works modulo: n, or p and q. */
    const FlowsigModulus *lanes;
    guint n_lanes;
    FlowsigFfsTable s_products[2];
  } * secret;
} FlowsigFfs;

static inline mp_limb_t *
flowsig_ffs_table_entry (
    const FlowsigFfsTable *table, guint window_index, guint value)
{
  return table->limbs +
      (((gsize) window_index << table->window) + value) *
      (gsize) table->entry_size;
}

gboolean flowsig_ffs_generate (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error);
gboolean flowsig_ffs_load (FlowsigMaterial *material,
    const FlowsigNumber *numbers, gsize count, gsize *n_public, GError **error);
void flowsig_ffs_free (gpointer state);

/* From the numbers that the key was loaded with. Replaces any tables. */
void flowsig_ffs_build_tables (const FlowsigMaterial *material,
    const FlowsigNumber *numbers, FlowsigFfsTuning tuning);
