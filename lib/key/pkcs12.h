/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The certificates in a PKCS#12 file. */
#pragma once

#include "key/item.h"

/* They stay with the file's key, so that no passphrase is kept or asked for
 * again when the same file is given for its certificates. */
typedef struct _FlowsigBundle FlowsigBundle;

/* NULL if the passphrase does not open the item, with the cause in OpenSSL's
 * errors. `pkey` gets the private key, if there is one. The caller has checked
 * flowsig_item_unlocks_within(). */
FlowsigBundle *flowsig_bundle_open (
    const FlowsigItem *item, const gchar *passphrase, EVP_PKEY **pkey);
void flowsig_bundle_free (FlowsigBundle *bundle);

/* Appends the item's X509s. `known` and `passphrase` may be NULL. */
gboolean flowsig_bundle_read_certificates (const FlowsigItem *item,
    const FlowsigBundle *known, const gchar *passphrase,
    GPtrArray *certificates, GError **error);
