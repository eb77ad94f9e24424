/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keys for benchmarks and tests, which keep no secret. */
#pragma once

#include "key/key-private.h"
#include "scheme/gmp/ffs.h"

/* flowsig_key_from_spec(), but also at the sizes of 1999, which are broken and
 * which OpenSSL will not make. A P-256 key never gets a table of multiples. */
FlowsigKey *weak_key_new (
    const gchar *scheme, const FlowsigKeySpec *spec, GError **error);

/* The numbers of a private key of a scheme on GMP, and then a zero. The result
 * owns them. */
GBytes *weak_key_get_numbers (const FlowsigKey *key, FlowsigNumber **numbers);

/* Rebuilds the tables of a private FFS key that no other thread is using. */
void weak_key_tune (const FlowsigKey *key, FlowsigFfsTuning tuning);
