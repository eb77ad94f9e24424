/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/key.h>

G_BEGIN_DECLS

/**
 * FlowsigKeyring:
 *
 * Whom a verifier trusts: public keys, and issuers of certificates.
 */
#define FLOWSIG_TYPE_KEYRING (flowsig_keyring_get_type ())
FLOWSIG_API
G_DECLARE_FINAL_TYPE (
    FlowsigKeyring, flowsig_keyring, FLOWSIG, KEYRING, GObject)

FLOWSIG_API FlowsigKeyring *flowsig_keyring_new (void);

FLOWSIG_API gboolean flowsig_keyring_add (
    FlowsigKeyring *keyring, FlowsigKey *key, GError **error);
FLOWSIG_API gboolean flowsig_keyring_load (
    FlowsigKeyring *keyring, const gchar *location, GError **error);
FLOWSIG_API gboolean flowsig_keyring_parse (
    FlowsigKeyring *keyring, GBytes *data, GError **error);

FLOWSIG_API gboolean flowsig_keyring_load_issuers (
    FlowsigKeyring *keyring, const gchar *location, GError **error);
FLOWSIG_API gboolean flowsig_keyring_load_crls (
    FlowsigKeyring *keyring, const gchar *location, GError **error);
FLOWSIG_API void flowsig_keyring_set_expected_name (
    FlowsigKeyring *keyring, const gchar *name);
FLOWSIG_API void flowsig_keyring_set_use_signed_time (
    FlowsigKeyring *keyring, gboolean use_signed_time);
FLOWSIG_API void flowsig_keyring_bind_ssrc (
    FlowsigKeyring *keyring, gint64 ssrc, const gchar *signer);

FLOWSIG_API gboolean flowsig_keyring_succeed (FlowsigKeyring *keyring,
    FlowsigKeyring *previous, gint64 now, guint *n_missing, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;

FLOWSIG_API guint flowsig_keyring_get_size (FlowsigKeyring *keyring);
FLOWSIG_API FlowsigKey *flowsig_keyring_get_key (
    FlowsigKeyring *keyring, guint index);

G_END_DECLS
