/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "scheme/scheme.h"

struct _FlowsigKey
{
  FlowsigMaterial material;
  guint8 fingerprint[FLOWSIG_DIGEST_SIZE];
  gchar fingerprint_hex[2 * FLOWSIG_DIGEST_SIZE + 1];

  /* From a certificate, or NULL. A pinned key has no DER chain. */
  gchar *name;
  GStrv aliases;
  GBytes *chain;
  /* The PKCS#12 file that a private key came from, or NULL. */
  struct _FlowsigBundle *bundle;
  /* The key that owns the material, if this one does not. */
  FlowsigKey *owner;
};

/* Empties `material`. */
FlowsigKey *flowsig_key_new (FlowsigMaterial *material, GError **error);

/* The same key without name or chain, for the caller to add them. */
FlowsigKey *flowsig_key_share (FlowsigKey *key);

/* These also check that the halves of a pair belong together. */
FlowsigKey *flowsig_key_from_spec (
    const gchar *scheme, const FlowsigKeySpec *spec, GError **error);
FlowsigKey *flowsig_key_from_private_pkey (EVP_PKEY *pkey, GError **error);
FlowsigKey *flowsig_key_from_public_info (
    const X509_PUBKEY *info, GError **error);
FlowsigKey *flowsig_key_from_private_info (
    const PKCS8_PRIV_KEY_INFO *info, GError **error);

guint32 flowsig_key_get_hint (const FlowsigKey *key);
gboolean flowsig_key_equal (const FlowsigKey *a, const FlowsigKey *b);

/* Zeroes the signature on failure. */
gboolean flowsig_key_sign (const FlowsigKey *key, FlowsigSlice message,
    guint8 *signature, GError **error) G_GNUC_WARN_UNUSED_RESULT;
gboolean flowsig_key_verify (const FlowsigKey *key, FlowsigSlice message,
    const guint8 *signature) G_GNUC_WARN_UNUSED_RESULT;

/* Checks the levels above `from`, up to `to`. Those up to `from` must have
 * passed, and the message matters only when `from` is 0. */
gboolean flowsig_key_verify_levels (const FlowsigKey *key, FlowsigSlice message,
    const guint8 *signature, guint from, guint to) G_GNUC_WARN_UNUSED_RESULT;
