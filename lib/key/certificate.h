/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keys that come with a certificate, and what it says of their sender. */
#pragma once

#include "key/item.h"
#include "key/key-private.h"

#define FLOWSIG_MAX_CHAIN_SIZE 8192
#define FLOWSIG_MAX_CHAIN_LENGTH 8

/* The sender's certificate, and then any others. */
typedef STACK_OF (X509) FlowsigChain;

/* From a stream's pieces. NULL unless it is DER certificates alone, and not too
 * many. */
FlowsigChain *flowsig_chain_decode (GBytes *der);
void flowsig_chain_free (FlowsigChain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigChain, flowsig_chain_free)

/* The certificate's key, with its name. Nothing else is checked. */
FlowsigKey *flowsig_key_from_certificate (X509 *certificate, GError **error);

/* A GEqualFunc for two X509s. It goes by names, and checks no signature. */
gboolean flowsig_is_issuer_of (gconstpointer issuer, gconstpointer certificate);

/* The certificates (X509) or the CRLs (X509_CRL) in a file: at least one. */
GPtrArray *flowsig_load_x509 (
    const gchar *location, FlowsigItemKind kind, GError **error);

/* The same for certificates, with a passphrase for a PKCS#12 file. */
GPtrArray *flowsig_load_certificates (
    const gchar *location, const gchar *passphrase, GError **error);

/* Whether it was made for a CA. */
gboolean flowsig_certificate_is_ca (X509 *certificate);

/* Goes by its extended key usage, which limits an issuer too. */
gboolean flowsig_certificate_suits_devices (X509 *certificate);

/* Why its subject may not sign streams, as static text, or NULL. */
const gchar *flowsig_sender_check_purpose (X509 *sender);
