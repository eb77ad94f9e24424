/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheme/gmp/bignum.h"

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

static gint
report (gint stage, gint count, BN_GENCB *callback)
{
  flowsig_key_spec_report (BN_GENCB_get_arg (callback));
  return 1;
}

BN_GENCB *
flowsig_bignum_progress_new (const FlowsigKeySpec *spec)
{
  BN_GENCB *callback = BN_GENCB_new ();

  if (callback)
    BN_GENCB_set (callback, report, (gpointer) spec);
  return callback;
}
