/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the schemes on GMP share: their key encoding, and their hashes. */
#pragma once

#include "scheme/gmp/number.h"

/* From a UUID (ITU-T X.667), so it needs no registry. */
#define FLOWSIG_OID_ARC "2.25.142510368361384095385284345582624084645"

/* Zeroed numbers that are wiped when the result is freed. */
GBytes *flowsig_numbers_new (gsize count, FlowsigNumber **numbers);

/* Loads the contents of a public or a private key's container. */
gboolean flowsig_native_decode (
    FlowsigMaterial *material, FlowsigSlice der, GError **error);

/* Loads a new private key, with the checks that a saved one gets. */
gboolean flowsig_native_adopt (FlowsigMaterial *material,
    const FlowsigNumber *numbers, gsize count, GError **error);

PKCS8_PRIV_KEY_INFO *flowsig_native_export_private (
    const FlowsigMaterial *material);

/* Each hashes the label with its terminating zero, then the slices. */
gboolean flowsig_sha256 (const gchar *label, FlowsigSlice first,
    FlowsigSlice second, guint8 digest[32]) G_GNUC_WARN_UNUSED_RESULT;
gboolean flowsig_shake256 (const gchar *label, FlowsigSlice first,
    FlowsigSlice second, guint8 *output, gsize size) G_GNUC_WARN_UNUSED_RESULT;

/* A public number below `n`, from SHAKE256 with 16 bytes to spare. */
gboolean flowsig_hash_to_range (const gchar *label, FlowsigSlice input,
    mpz_srcptr n, mpz_ptr result) G_GNUC_WARN_UNUSED_RESULT;

/* Secret bytes for signing `message`, wiped when freed. The key and the message
 * are mixed in, so that a generator that repeats itself, as in a restored
 * virtual machine, still gives two messages different bytes. */
GBytes *flowsig_signing_random (const FlowsigMaterial *material,
    FlowsigSlice message, gsize size, GError **error);
