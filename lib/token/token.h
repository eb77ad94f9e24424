/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A private key that stays in hardware. It gives its public half, and signs. */
#pragma once

#include "base/bytes.h"
#include "base/openssl.h"

#define FLOWSIG_DRIVER_ADVICE                                                 \
  "register the driver with p11-kit, or give its path in PKCS11_MODULE_PATH " \
  "(for the engine) or PKCS11_PROVIDER_MODULE (for the provider)"

typedef struct _FlowsigModule FlowsigModule;
typedef struct _FlowsigToken FlowsigToken;

/* NULL if the location is a path or a file: URI. */
FlowsigModule *flowsig_module_for_location (const gchar *location);

/* Any location, as a message may show it. */
gchar *flowsig_uri_hide_pin (const gchar *location);

/* `uri` holds no PIN, and `pin` may be NULL. */
FlowsigToken *flowsig_token_open (FlowsigModule *module, const gchar *uri,
    const gchar *pin, X509_PUBKEY **public_half, GError **error);
void flowsig_token_free (FlowsigToken *token);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigToken, flowsig_token_free)

/* As EVP_DigestSign(). `digest` and `params` may be NULL. Threads take turns.
 */
gboolean flowsig_token_sign (FlowsigToken *token, const gchar *digest,
    const OSSL_PARAM *params, FlowsigSlice message, guint8 *signature,
    gsize *size, GError **error);
