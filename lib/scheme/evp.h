/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What OpenSSL's schemes share. Their state is an EVP_PKEY. */
#pragma once

#include "scheme/scheme.h"

typedef struct _FlowsigEvp
{
  /* NULL for a scheme that hashes by itself. */
  const gchar *digest;
  /* RSA's padding, or NULL. */
  OSSL_PARAM *params;
  /* Starting an operation looks up its algorithms, so each kind is started once
   * and then copied. These are set once, atomically, and only read after. */
  EVP_MD_CTX *signing;
  EVP_MD_CTX *verifying;
  /* Only for P-256. */
  struct _FlowsigMultiples *multiples;
} FlowsigEvp;

/* Takes `ctx`, and gives NULL on failure. */
EVP_PKEY *flowsig_evp_generate (EVP_PKEY_CTX *ctx, gboolean group_only,
    const OSSL_PARAM *params, const FlowsigKeySpec *spec);

/* Adopts a new key, or explains why `pkey` is NULL. Takes `pkey`. */
gboolean flowsig_evp_adopt_generated (
    FlowsigMaterial *material, EVP_PKEY *pkey, GError **error);

/* The `generate` of a scheme with `only_bits`. */
gboolean flowsig_evp_generate_fixed (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error);

/* Validates the key, and sets `state`, `evp`, `bits` and `public_der`. */
gboolean flowsig_evp_adopt (FlowsigMaterial *material, EVP_PKEY *pkey,
    const gchar *digest, GError **error);
void flowsig_evp_clear (FlowsigMaterial *material);

/* For signatures that are just as OpenSSL has them, always of one size. */
gboolean flowsig_evp_sign (const FlowsigMaterial *material,
    FlowsigSlice message, guint8 *signature, GError **error);
gboolean flowsig_evp_verify (const FlowsigMaterial *material,
    FlowsigSlice message, const guint8 *signature);

/* For signatures that are r then s, each of at most 256 bits. */
gboolean flowsig_evp_sign_pair (const FlowsigMaterial *material,
    FlowsigSlice message, guint8 *signature, GError **error);
gboolean flowsig_evp_verify_pair (const FlowsigMaterial *material,
    FlowsigSlice message, const guint8 *signature);

/* flowsig_fail_openssl(), for what a FIPS provider can be set to forbid. */
gboolean flowsig_evp_fail (
    const FlowsigMaterial *material, const gchar *action, GError **error);
