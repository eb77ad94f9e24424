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
  /* NULL for what came in a PKCS#7 bundle. */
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

/* PEM text, as editors, mail and shells leave it. */
typedef struct
{
  gchar *label;
  /* The DEK-Info value of a key encrypted the traditional way, or NULL. */
  gchar *dek_info;
  /* Wiped when freed. NULL if the block is cut short or is not base64. */
  GBytes *der;
} FlowsigPemBlock;

/* The data as a string, from UTF-8, UTF-16 or UTF-32; wiped when freed. Only
 * its ASCII is kept. */
GBytes *flowsig_pem_decode_text (GBytes *data);

/* Finds the next block from `*cursor` on, and moves the cursor past it. */
gboolean flowsig_pem_next (const gchar **cursor, FlowsigPemBlock *block);

void flowsig_pem_block_clear (FlowsigPemBlock *block);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FlowsigPemBlock, flowsig_pem_block_clear)

/* The result is wiped when freed. */
GBytes *flowsig_pem_write (const gchar *label, FlowsigSlice der);
