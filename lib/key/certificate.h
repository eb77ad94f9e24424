/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keys that come with a certificate. */
#pragma once

#include "key/key-private.h"

#define FLOWSIG_MAX_CHAIN_SIZE 8192
#define FLOWSIG_MAX_CHAIN_LENGTH 8

/* The certificate's key, with its name. Nothing else is checked. */
FlowsigKey *flowsig_key_from_certificate (X509 *certificate, GError **error);

/* A GEqualFunc for two X509s. It goes by names, and checks no signature. */
gboolean flowsig_is_issuer_of (gconstpointer issuer, gconstpointer certificate);

/* The certificates (X509) or the CRLs (X509_CRL) in a file: at least one. */
GPtrArray *flowsig_load_certificates (const gchar *location, GError **error);
GPtrArray *flowsig_load_crls (const gchar *location, GError **error);
