/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/curve.h"

#include "base/openssl.h"

#include <openssl/obj_mac.h>
#include <openssl/rand.h>

gboolean
flowsig_curve_init (FlowsigCurve *curve)
{
  curve->group = EC_GROUP_new_by_curve_name (NID_X9_62_prime256v1);
  return curve->group != NULL;
}

void
flowsig_curve_clear (FlowsigCurve *curve)
{
  g_clear_pointer (&curve->group, EC_GROUP_free);
}

static gboolean
require (FlowsigCurve *curve, gboolean success)
{
  curve->failed |= !success;
  if (!success)
    ERR_clear_error ();
  return success;
}

static BIGNUM *
load_scalar (const FlowsigSecret *scalar)
{
  BIGNUM *number = BN_bin2bn (scalar->data, sizeof *scalar, NULL);

  if (number)
    BN_set_flags (number, BN_FLG_CONSTTIME);
  return number;
}

static void
store_scalar (FlowsigCurve *curve, FlowsigSecret *scalar, const BIGNUM *number)
{
  if (!require (curve,
          number && BN_bn2binpad (number, scalar->data, sizeof *scalar) > 0))
    flowsig_secret_wipe (scalar);
}

void
flowsig_scalar_random (FlowsigCurve *curve, FlowsigSecret *scalar)
{
  g_autoptr (BIGNUM) number = BN_new ();
  gboolean drawn = number &&
      BN_priv_rand_range (number, EC_GROUP_get0_order (curve->group)) == 1 &&
      !BN_is_zero (number);

  store_scalar (curve, scalar, drawn ? number : NULL);
}

void
flowsig_scalar_multiply (FlowsigCurve *curve, FlowsigSecret *product,
    const FlowsigSecret *a, const FlowsigSecret *b)
{
  BN_MONT_CTX *order = EC_GROUP_get_mont_data (curve->group);
  g_autoptr (BN_CTX) context = BN_CTX_new ();
  g_autoptr (BIGNUM) x = load_scalar (a);
  g_autoptr (BIGNUM) y = load_scalar (b);
  /* Montgomery's way has no division, whose time would depend on the values. */
  gboolean done = order && context && x && y &&
      BN_to_montgomery (x, x, order, context) == 1 &&
      BN_mod_mul_montgomery (x, x, y, order, context) == 1;

  store_scalar (curve, product, done ? x : NULL);
}

/* By Fermat's little theorem, which takes constant time. */
void
flowsig_scalar_invert (
    FlowsigCurve *curve, FlowsigSecret *inverse, const FlowsigSecret *scalar)
{
  const BIGNUM *order = EC_GROUP_get0_order (curve->group);
  g_autoptr (BN_CTX) context = BN_CTX_new ();
  g_autoptr (BIGNUM) x = load_scalar (scalar);
  g_autoptr (BIGNUM) exponent = BN_dup (order);
  g_autoptr (BIGNUM) result = BN_new ();
  gboolean done = context && x && exponent && result &&
      BN_sub_word (exponent, 2) == 1 &&
      BN_mod_exp_mont_consttime (result, x, exponent, order, context,
          EC_GROUP_get_mont_data (curve->group)) == 1;

  store_scalar (curve, inverse, done ? result : NULL);
}

void
flowsig_scalar_from_point (
    FlowsigCurve *curve, FlowsigSecret *scalar, const FlowsigPoint *point)
{
  static const FlowsigDigest no_salt;
  g_auto (FlowsigSecret) x;

  memcpy (x.data, point->data + 1, sizeof x);
  /* One value in 2^32 is out of range. */
  for (guint8 tries = 0; tries < G_MAXUINT8; tries++) {
    if (!flowsig_derive (&x, &no_salt, "flowsig node",
            (FlowsigSlice){ &tries, 1 }, scalar->data, sizeof *scalar))
      break;

    g_autoptr (BIGNUM) number = load_scalar (scalar);
    if (!number)
      break;
    if (!BN_is_zero (number) &&
        BN_cmp (number, EC_GROUP_get0_order (curve->group)) < 0)
      return;
  }
  store_scalar (curve, scalar, NULL);
}

gboolean
flowsig_point_is_identity (const FlowsigPoint *point)
{
  static const FlowsigPoint identity;

  return CRYPTO_memcmp (point, &identity, sizeof identity) == 0;
}

static EC_POINT *
load_point (const FlowsigCurve *curve, const FlowsigPoint *point)
{
  g_autoptr (EC_POINT) loaded = EC_POINT_new (curve->group);
  gsize size = flowsig_point_is_identity (point) ? 1 : sizeof *point;

  /* This refuses coordinates that are out of range or off the curve. */
  if (!loaded ||
      EC_POINT_oct2point (curve->group, loaded, point->data, size, NULL) != 1)
    return NULL;
  return g_steal_pointer (&loaded);
}

static void
store_point (FlowsigCurve *curve, FlowsigPoint *point, const EC_POINT *value)
{
  flowsig_point_wipe (point);
  require (curve,
      value &&
          EC_POINT_point2oct (curve->group, value,
              POINT_CONVERSION_UNCOMPRESSED, point->data, sizeof *point,
              NULL) > 0);
}

gboolean
flowsig_point_read (
    FlowsigCurve *curve, FlowsigCursor *cursor, FlowsigPoint *point)
{
  flowsig_cursor_copy (cursor, point, sizeof *point);
  if (point->data[0] != POINT_CONVERSION_UNCOMPRESSED)
    return FALSE;

  g_autoptr (EC_POINT) loaded = load_point (curve, point);
  ERR_clear_error ();
  return loaded != NULL;
}

void
flowsig_point_get_generator (FlowsigCurve *curve, FlowsigPoint *point)
{
  store_point (curve, point, EC_GROUP_get0_generator (curve->group));
}

void
flowsig_point_multiply (FlowsigCurve *curve, FlowsigPoint *product,
    const FlowsigSecret *scalar, const FlowsigPoint *point)
{
  g_autoptr (BIGNUM) factor = load_scalar (scalar);
  g_autoptr (EC_POINT) base = point ? load_point (curve, point) : NULL;
  g_autoptr (EC_POINT) result = EC_POINT_new (curve->group);
  gboolean done = factor && result && (base || !point) &&
      EC_POINT_mul (curve->group, result, base ? NULL : factor, base,
          base ? factor : NULL, NULL) == 1;

  curve->multiplications++;
  store_point (curve, product, done ? result : NULL);
}

static void
combine (FlowsigCurve *curve, FlowsigPoint *result, const FlowsigPoint *a,
    const FlowsigPoint *b, gboolean subtracts)
{
  g_autoptr (EC_POINT) x = load_point (curve, a);
  g_autoptr (EC_POINT) y = load_point (curve, b);
  gboolean done = x && y &&
      (!subtracts || EC_POINT_invert (curve->group, y, NULL) == 1) &&
      EC_POINT_add (curve->group, x, x, y, NULL) == 1;

  store_point (curve, result, done ? x : NULL);
}

void
flowsig_point_add (FlowsigCurve *curve, FlowsigPoint *sum,
    const FlowsigPoint *a, const FlowsigPoint *b)
{
  combine (curve, sum, a, b, FALSE);
}

void
flowsig_point_subtract (FlowsigCurve *curve, FlowsigPoint *difference,
    const FlowsigPoint *a, const FlowsigPoint *b)
{
  combine (curve, difference, a, b, TRUE);
}

void
flowsig_point_sum (FlowsigCurve *curve, FlowsigPoint *plain,
    FlowsigPoint *weighted, const FlowsigPoint *const *points, guint count)
{
  static const FlowsigPoint identity;
  g_autoptr (BN_CTX) context = BN_CTX_new ();
  g_autoptr (EC_POINT) so_far = load_point (curve, &identity);
  g_autoptr (EC_POINT) sum_of_sums = load_point (curve, &identity);
  gboolean done = context && so_far && sum_of_sums;

  for (guint i = 0; done && i < count; i++) {
    g_autoptr (EC_POINT) next = load_point (curve, points[i]);

    done = next &&
        EC_POINT_add (
            curve->group, sum_of_sums, sum_of_sums, so_far, context) == 1 &&
        EC_POINT_add (curve->group, so_far, so_far, next, context) == 1;
  }
  store_point (curve, plain, done ? so_far : NULL);
  store_point (curve, weighted, done ? sum_of_sums : NULL);
}
