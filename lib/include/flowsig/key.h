/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/base.h>

G_BEGIN_DECLS

/**
 * FlowsigKey:
 *
 * A public key or a key pair. It never changes, so threads may share it.
 */
typedef struct _FlowsigKey FlowsigKey;

#define FLOWSIG_TYPE_KEY (flowsig_key_get_type ())
FLOWSIG_API GType flowsig_key_get_type (void);

/**
 * FlowsigProgressFunc:
 * @user_data: as given with the function
 *
 * Called after each step of a search whose length is not known in advance.
 */
typedef void (*FlowsigProgressFunc) (gpointer user_data);

FLOWSIG_API FlowsigKey *flowsig_key_generate (
    const gchar *scheme, guint bits, GError **error);
FLOWSIG_API FlowsigKey *flowsig_key_generate_full (const gchar *scheme,
    guint bits, guint levels, FlowsigProgressFunc progress, gpointer user_data,
    GError **error);
FLOWSIG_API FlowsigKey *flowsig_key_load_private (
    const gchar *location, const gchar *passphrase, GError **error);
FLOWSIG_API FlowsigKey *flowsig_key_parse_private (
    GBytes *data, const gchar *passphrase, GError **error);

FLOWSIG_API gchar *flowsig_load_passphrase (
    const gchar *location, GError **error);
FLOWSIG_API gboolean flowsig_check_secret_file (
    const gchar *location, GError **error);

FLOWSIG_API FlowsigKey *flowsig_key_with_certificate (
    FlowsigKey *key, const gchar *location, GError **error);

FLOWSIG_API FlowsigKey *flowsig_key_ref (FlowsigKey *key);
FLOWSIG_API void flowsig_key_unref (FlowsigKey *key);

FLOWSIG_API const gchar *flowsig_key_get_scheme (const FlowsigKey *key);
FLOWSIG_API guint flowsig_key_get_bits (const FlowsigKey *key);
FLOWSIG_API guint flowsig_key_get_levels (const FlowsigKey *key);
FLOWSIG_API const gchar *flowsig_key_get_fingerprint (const FlowsigKey *key);
FLOWSIG_API const gchar *flowsig_key_get_name (const FlowsigKey *key);
FLOWSIG_API gsize flowsig_key_get_signature_size (const FlowsigKey *key);

FLOWSIG_API GBytes *flowsig_key_export_public (const FlowsigKey *key);
FLOWSIG_API GBytes *flowsig_key_export_private (
    const FlowsigKey *key, const gchar *passphrase, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigKey, flowsig_key_unref)

G_END_DECLS
