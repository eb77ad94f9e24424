/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheme/gmp/number.h"

G_STATIC_ASSERT (GMP_NAIL_BITS == 0 && sizeof (mp_limb_t) == sizeof (gulong));

void
flowsig_number_read (FlowsigNumber *number, const guint8 *bytes, gsize size)
{
  mp_limb_t *limb = number->limbs;

  g_assert (size <= sizeof number->limbs);
  *number = (FlowsigNumber){ 0 };
  for (; size >= sizeof *limb; size -= sizeof *limb, limb++) {
    memcpy (limb, bytes + size - sizeof *limb, sizeof *limb);
    *limb = GULONG_FROM_BE (*limb);
  }
  for (gsize i = 0; i < size; i++)
    *limb = *limb << 8 | bytes[i];
}

void
flowsig_number_write (const FlowsigNumber *number, guint8 *bytes, gsize size)
{
  const mp_limb_t *limb = number->limbs;

  g_assert (size <= sizeof number->limbs);
  for (; size >= sizeof *limb; size -= sizeof *limb, limb++) {
    mp_limb_t swapped = GULONG_TO_BE (*limb);

    memcpy (bytes + size - sizeof *limb, &swapped, sizeof *limb);
  }
  for (gsize i = 0; i < size; i++)
    bytes[size - 1 - i] = (guint8) (*limb >> 8 * i);
}

gboolean
flowsig_number_from_bignum (FlowsigNumber *number, const BIGNUM *bignum)
{
  guint8 bytes[sizeof (FlowsigNumber)];

  if (!bignum || BN_bn2binpad (bignum, bytes, sizeof bytes) < 0)
    return FALSE;
  flowsig_number_read (number, bytes, sizeof bytes);
  OPENSSL_cleanse (bytes, sizeof bytes);
  return TRUE;
}

BIGNUM *
flowsig_number_to_bignum (const FlowsigNumber *number)
{
  guint8 bytes[sizeof (FlowsigNumber)];

  flowsig_number_write (number, bytes, sizeof bytes);
  BIGNUM *bignum = BN_bin2bn (bytes, sizeof bytes, NULL);
  OPENSSL_cleanse (bytes, sizeof bytes);
  if (bignum)
    BN_set_flags (bignum, BN_FLG_CONSTTIME);
  return bignum;
}

gboolean
flowsig_number_equal (const FlowsigNumber *a, const FlowsigNumber *b)
{
  return CRYPTO_memcmp (a, b, sizeof *a) == 0;
}

gboolean
flowsig_number_less (const FlowsigNumber *a, const FlowsigNumber *b)
{
  g_auto (FlowsigNumber) difference = { 0 };

  return mpn_sub_n (difference.limbs, a->limbs, b->limbs, FLOWSIG_MAX_LIMBS) !=
      0;
}

mpz_srcptr
flowsig_number_view (const FlowsigNumber *number, mpz_ptr view)
{
  return mpz_roinit_n (view, number->limbs, FLOWSIG_MAX_LIMBS);
}

void
flowsig_number_set (FlowsigNumber *number, mpz_srcptr value)
{
  g_assert (mpz_sgn (value) >= 0 && mpz_size (value) <= FLOWSIG_MAX_LIMBS);
  *number = (FlowsigNumber){ 0 };
  memcpy (number->limbs, mpz_limbs_read (value),
      mpz_size (value) * sizeof (mp_limb_t));
}

guint
flowsig_number_bits (const FlowsigNumber *number)
{
  mpz_t view;

  return mpz_sgn (flowsig_number_view (number, view))
      ? (guint) mpz_sizeinbase (view, 2)
      : 0;
}

guint
flowsig_number_to_uint (const FlowsigNumber *number)
{
  return flowsig_number_bits (number) <= 32 ? (guint) number->limbs[0]
                                            : G_MAXUINT;
}

void
flowsig_number_choose_low (FlowsigNumber *root, const FlowsigNumber *n)
{
  g_auto (FlowsigNumber) other = { 0 };

  mpn_sub_n (other.limbs, n->limbs, root->limbs, FLOWSIG_MAX_LIMBS);
  mpn_cnd_swap ((mp_limb_t) flowsig_number_less (&other, root), root->limbs,
      other.limbs, FLOWSIG_MAX_LIMBS);
}

gboolean
flowsig_number_is_low (const FlowsigNumber *root, const FlowsigNumber *n)
{
  FlowsigNumber half;

  mpn_rshift (half.limbs, n->limbs, FLOWSIG_MAX_LIMBS, 1);
  return !mpn_zero_p (root->limbs, FLOWSIG_MAX_LIMBS) &&
      mpn_cmp (root->limbs, half.limbs, FLOWSIG_MAX_LIMBS) <= 0;
}

gboolean
flowsig_number_has_small_factor (const FlowsigNumber *number)
{
  g_auto (FlowsigMpz) common = FLOWSIG_MPZ_INIT;
  mpz_t view;

  mpz_primorial_ui (&common, G_MAXUINT16);
  mpz_gcd (&common, &common, flowsig_number_view (number, view));
  return mpz_cmp_ui (&common, 1) != 0;
}
