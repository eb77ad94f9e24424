/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fixed-size numbers for the schemes on GMP.
 *
 * Secrets never enter an mpz_t, which reallocates without wiping and whose time
 * depends on its value. Arithmetic on them uses only the mpn functions that
 * GMP's manual lists as side-channel silent. */
#pragma once

#include "base/secret.h"
#include "scheme/scheme.h"

#include <gmp.h>

#define FLOWSIG_MAX_LIMBS (FLOWSIG_MAX_BITS / GMP_NUMB_BITS)

/* Limbs above those in use are zero. */
struct _FlowsigNumber
{
  mp_limb_t limbs[FLOWSIG_MAX_LIMBS];
};

FLOWSIG_DEFINE_WIPE (FlowsigNumber, flowsig_number_wipe)

/* Big-endian, at a fixed width. */
void flowsig_number_read (
    FlowsigNumber *number, const guint8 *bytes, gsize size);
void flowsig_number_write (
    const FlowsigNumber *number, guint8 *bytes, gsize size);

/* FALSE for NULL, and for a number that is too large. */
gboolean flowsig_number_from_bignum (
    FlowsigNumber *number, const BIGNUM *bignum) G_GNUC_WARN_UNUSED_RESULT;

/* Marked as secret. NULL on failure. */
BIGNUM *flowsig_number_to_bignum (const FlowsigNumber *number);

gboolean flowsig_number_equal (const FlowsigNumber *a, const FlowsigNumber *b);
gboolean flowsig_number_less (const FlowsigNumber *a, const FlowsigNumber *b);

/* The rest of this group is for public numbers only. */

/* Points `view` at the number, and returns it. It needs no clearing. */
mpz_srcptr flowsig_number_view (const FlowsigNumber *number, mpz_ptr view);
void flowsig_number_set (FlowsigNumber *number, mpz_srcptr value);
guint flowsig_number_bits (const FlowsigNumber *number);
/* A prime below 65,536. */
gboolean flowsig_number_has_small_factor (const FlowsigNumber *number);
/* G_MAXUINT if it is larger. */
guint flowsig_number_to_uint (const FlowsigNumber *number);

/* Of a root and n minus it, signatures carry the smaller. */
void flowsig_number_choose_low (FlowsigNumber *root, const FlowsigNumber *n);
gboolean flowsig_number_is_low (
    const FlowsigNumber *root, const FlowsigNumber *n);

/* An mpz_t for g_auto(), which starts as FLOWSIG_MPZ_INIT. */
typedef MP_INT FlowsigMpz;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FlowsigMpz, mpz_clear)
#define FLOWSIG_MPZ_INIT flowsig_mpz_new ()

static inline FlowsigMpz
flowsig_mpz_new (void)
{
  FlowsigMpz value;

  mpz_init2 (&value, (mp_bitcnt_t) 3 * FLOWSIG_MAX_BITS);
  return value;
}
