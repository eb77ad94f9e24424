/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/verifier.h>

G_BEGIN_DECLS

/**
 * FlowsigValidityFunc:
 * @subject: (nullable): a certificate's subject, or %NULL for a revocation list
 * @issuer: its issuer
 * @from: when it starts to be valid, in microseconds since 1970 UTC
 * @until: when it expires
 * @user_data: as given with the function
 *
 * Receives the dates of a certificate or a revocation list. Names are written
 * as in RFC 4514. Control characters are escaped, but markup is not.
 */
typedef void (*FlowsigValidityFunc) (const gchar *subject, const gchar *issuer,
    gint64 from, gint64 until, gpointer user_data);

FLOWSIG_API void flowsig_key_foreach_validity (
    const FlowsigKey *key, FlowsigValidityFunc func, gpointer user_data);
FLOWSIG_API void flowsig_keyring_foreach_validity (
    FlowsigKeyring *keyring, FlowsigValidityFunc func, gpointer user_data);
FLOWSIG_API GPtrArray *flowsig_verifier_list_certified (
    FlowsigVerifier *verifier, gint64 since);

G_END_DECLS
