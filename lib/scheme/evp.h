/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What OpenSSL's schemes share. Their state is an EVP_PKEY. */
#pragma once

#include "scheme/scheme.h"

/* Starting an operation looks up its algorithms, so each kind is started once
 * and then copied. These are set once, atomically, and only read after. */
typedef struct _FlowsigEvpTemplates
{
  EVP_MD_CTX *signing;
  EVP_MD_CTX *verifying;
} FlowsigEvpTemplates;

/* Takes `ctx`, and gives NULL on failure. */
EVP_PKEY *flowsig_evp_generate (EVP_PKEY_CTX *ctx, gboolean group_only,
    const OSSL_PARAM *params, const FlowsigKeySpec *spec);

/* Adopts a new key, or explains why `pkey` is NULL. Takes `pkey`. */
gboolean flowsig_evp_adopt_generated (
    FlowsigMaterial *material, EVP_PKEY *pkey, GError **error);

/* The `generate` of a scheme with `only_bits`. */
gboolean flowsig_evp_generate_fixed (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error);

/* Validates the key, and sets `state`, `templates`, `bits` and `public_der`. */
gboolean flowsig_evp_adopt (
    FlowsigMaterial *material, EVP_PKEY *pkey, GError **error);
void flowsig_evp_clear (FlowsigMaterial *material);

/* `digest` is NULL for a scheme that hashes by itself. `size` is the room in
 * `signature` before the call, and the bytes written after it. A key must
 * always get the same `digest` and `params`. */
gboolean flowsig_evp_sign (const FlowsigMaterial *material, const gchar *digest,
    const OSSL_PARAM *params, FlowsigSlice message, guint8 *signature,
    gsize *size, GError **error);
gboolean flowsig_evp_verify (const FlowsigMaterial *material,
    const gchar *digest, const OSSL_PARAM *params, FlowsigSlice message,
    FlowsigSlice signature);

/* For schemes that hash by themselves, and have one size of signature. */
gboolean flowsig_evp_sign_pure (const FlowsigMaterial *material,
    FlowsigSlice message, guint8 *signature, GError **error);
gboolean flowsig_evp_verify_pure (const FlowsigMaterial *material,
    FlowsigSlice message, const guint8 *signature);

/* For signatures that are r then s, each of at most 256 bits, with SHA-256. */
gboolean flowsig_evp_sign_pair (const FlowsigMaterial *material,
    FlowsigSlice message, guint8 *signature, GError **error);
gboolean flowsig_evp_verify_pair (const FlowsigMaterial *material,
    FlowsigSlice message, const guint8 *signature);
