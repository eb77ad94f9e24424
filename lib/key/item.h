/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The keys and certificates that a file holds, in PEM or DER. */
#pragma once

#include "base/bytes.h"
#include "base/openssl.h"

typedef enum
{
  FLOWSIG_ITEM_PUBLIC_KEY,
  FLOWSIG_ITEM_CERTIFICATE,
  FLOWSIG_ITEM_CRL,
  FLOWSIG_ITEM_PKCS8,
  FLOWSIG_ITEM_ENCRYPTED_PKCS8,
  /* SEC1, PKCS#1 or OpenSSL's DSA form; encrypted if it has a dek_info. */
  FLOWSIG_ITEM_TRADITIONAL,
  FLOWSIG_ITEM_PKCS12,
} FlowsigItemKind;

typedef struct
{
  FlowsigItemKind kind;
  GBytes *der;
  gchar *dek_info;

  /* The one that `kind` names. A traditional key has only its DER. */
  X509_PUBKEY *public_key;
  X509 *certificate;
  X509_CRL *crl;
  PKCS8_PRIV_KEY_INFO *pkcs8;
  X509_SIG *encrypted_pkcs8;
  PKCS12 *pkcs12;
} FlowsigItem;

static inline gboolean
flowsig_item_is_private (const FlowsigItem *item)
{
  return item->kind >= FLOWSIG_ITEM_PKCS8;
}

/* At least one FlowsigItem, or NULL. */
GPtrArray *flowsig_items_parse (GBytes *data, GError **error);

/* NULL if `der` is no unencrypted traditional private key. */
EVP_PKEY *flowsig_decode_traditional (FlowsigSlice der);

/* Seconds of work, and 33 times what flowsig itself asks for. */
#define FLOWSIG_MAX_UNLOCK_ROUNDS 20000000

/* Whether all of the item's key derivations together stay within `rounds`.
 * scrypt counts as N * r * p. */
gboolean flowsig_item_unlocks_within (
    const FlowsigItem *item, const gchar *passphrase, guint64 rounds);
