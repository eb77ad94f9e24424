/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* OpenSSL finds and tests the primes; this joins its numbers to ours. */
#pragma once

#include "scheme/gmp/number.h"
#include "scheme/scheme.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC (BN_GENCB, BN_GENCB_free)

/* FALSE for NULL, and for a number that is too large. */
gboolean flowsig_number_from_bignum (
    FlowsigNumber *number, const BIGNUM *bignum) G_GNUC_WARN_UNUSED_RESULT;

/* Marked as secret. NULL on failure. */
BIGNUM *flowsig_number_to_bignum (const FlowsigNumber *number);

/* Reports to the spec's progress function. NULL on failure. */
BN_GENCB *flowsig_bignum_progress_new (const FlowsigKeySpec *spec);
