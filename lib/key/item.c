/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "key/item.h"

#include "base/error.h"
#include "key/file.h"

#include <openssl/cms.h>

#define DER_SEQUENCE 0x30
#define BER_INDEFINITE 0x01
#define NO_BUNDLE "this is a PKCS#7 message or an empty bundle"

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CMS_ContentInfo, CMS_ContentInfo_free)

static void
item_free (gpointer data)
{
  FlowsigItem *item = data;

  X509_PUBKEY_free (item->public_key);
  X509_free (item->certificate);
  X509_CRL_free (item->crl);
  PKCS8_PRIV_KEY_INFO_free (item->pkcs8);
  X509_SIG_free (item->encrypted_pkcs8);
  PKCS12_free (item->pkcs12);
  g_bytes_unref (item->der);
  g_free (item->dek_info);
  g_free (item);
}

EVP_PKEY *
flowsig_decode_traditional (FlowsigSlice der)
{
  const guint8 *cursor = der.data;

  return d2i_AutoPrivateKey (NULL, &cursor, (glong) der.size);
}

static X509_PUBKEY *
decode_pkcs1_public (FlowsigSlice der)
{
  const guint8 *cursor = der.data;
  g_autoptr (EVP_PKEY) pkey =
      d2i_PublicKey (EVP_PKEY_RSA, NULL, &cursor, (glong) der.size);
  X509_PUBKEY *info = NULL;

  return pkey && X509_PUBKEY_set (&info, pkey) == 1 ? info : NULL;
}

/* Goes by the content, because labels and file names are often wrong. */
static gboolean
identify (FlowsigItem *item)
{
  const FlowsigSlice der = flowsig_slice_of (item->der);
  const guint8 *cursor;

#define DECODES(member, d2i) \
  (cursor = der.data,        \
      (item->member = d2i (NULL, &cursor, (glong) der.size)) != NULL)
  if (DECODES (certificate, d2i_X509)) {
    item->kind = FLOWSIG_ITEM_CERTIFICATE;
  } else if (DECODES (crl, d2i_X509_CRL)) {
    item->kind = FLOWSIG_ITEM_CRL;
  } else if (DECODES (pkcs8, d2i_PKCS8_PRIV_KEY_INFO)) {
    item->kind = FLOWSIG_ITEM_PKCS8;
  } else if (DECODES (encrypted_pkcs8, d2i_X509_SIG)) {
    item->kind = FLOWSIG_ITEM_ENCRYPTED_PKCS8;
  } else if (DECODES (pkcs12, d2i_PKCS12)) {
    item->kind = FLOWSIG_ITEM_PKCS12;
  } else if (DECODES (public_key, d2i_X509_PUBKEY) ||
      (item->public_key = decode_pkcs1_public (der)) != NULL) {
    item->kind = FLOWSIG_ITEM_PUBLIC_KEY;
  } else {
    g_autoptr (EVP_PKEY) pkey = flowsig_decode_traditional (der);

    item->kind = FLOWSIG_ITEM_TRADITIONAL;
    return pkey != NULL;
  }
#undef DECODES
  return TRUE;
}

static FlowsigItem *
append_item (GPtrArray *items, FlowsigItemKind kind)
{
  FlowsigItem *item = g_new0 (FlowsigItem, 1);

  item->kind = kind;
  g_ptr_array_add (items, item);
  return item;
}

/* Only a PKCS#7 message that nobody has signed is a bundle of certificates.
 * Those in any other just say who sent it. */
static gboolean
add_pkcs7_items (GPtrArray *items, FlowsigSlice der)
{
  const guint8 *cursor = der.data;
  g_autoptr (CMS_ContentInfo) message =
      d2i_CMS_ContentInfo (NULL, &cursor, (glong) der.size);

  if (!message)
    return FALSE;

  gboolean is_bundle =
      sk_CMS_SignerInfo_num (CMS_get0_SignerInfos (message)) == 0;
  STACK_OF (X509) *certificates = is_bundle ? CMS_get1_certs (message) : NULL;
  STACK_OF (X509_CRL) *crls = CMS_get1_crls (message);
  for (gint i = 0; i < sk_X509_num (certificates); i++)
    append_item (items, FLOWSIG_ITEM_CERTIFICATE)->certificate =
        sk_X509_value (certificates, i);
  for (gint i = 0; i < sk_X509_CRL_num (crls); i++)
    append_item (items, FLOWSIG_ITEM_CRL)->crl = sk_X509_CRL_value (crls, i);
  sk_X509_free (certificates);
  sk_X509_CRL_free (crls);
  return TRUE;
}

static gboolean
add_item (GPtrArray *items, GBytes *der, const gchar *dek_info)
{
  FlowsigItem *item = g_new0 (FlowsigItem, 1);

  item->kind = FLOWSIG_ITEM_TRADITIONAL;
  item->der = g_bytes_ref (der);
  item->dek_info = g_strdup (dek_info);
  if (!dek_info && !identify (item)) {
    item_free (item);
    return add_pkcs7_items (items, flowsig_slice_of (der));
  }
  g_ptr_array_add (items, item);
  return TRUE;
}

/* Some PKCS#7 and PKCS#12 files are BER, and do not state their length. */
static gsize
measure_indefinite (const guint8 *data, gsize size)
{
  const guint8 *end = data;
  ASN1_TYPE *copy = d2i_ASN1_TYPE (NULL, &end, (glong) size);

  if (!copy)
    return 0;
  ASN1_STRING_clear_free (g_steal_pointer (&copy->value.sequence));
  ASN1_TYPE_free (copy);
  return (gsize) (end - data);
}

/* The size of the DER sequence at `data`, or 0 if none fits there. */
static gsize
measure_sequence (const guint8 *data, gsize size)
{
  const guint8 *content = data;
  glong length;
  gint tag, class;

  if (size == 0 || data[0] != DER_SEQUENCE)
    return 0;

  gint form = ASN1_get_object (&content, &length, &tag, &class, (glong) size);
  if (form == (V_ASN1_CONSTRUCTED | BER_INDEFINITE))
    return measure_indefinite (data, size);
  return form == V_ASN1_CONSTRUCTED ? (gsize) (content - data + length) : 0;
}

/* Adds nothing unless the data starts with a key or a certificate. */
static gboolean
add_der_items (GPtrArray *items, GBytes *data, GError **error)
{
  gsize size, done = 0;
  const guint8 *bytes = g_bytes_get_data (data, &size);

  while (done < size) {
    gsize item_size = measure_sequence (bytes + done, size - done);
    g_autoptr (GBytes) der = g_bytes_new_from_bytes (data, done, item_size);

    if (item_size == 0 || !add_item (items, der, NULL))
      break;
    done += item_size;
  }
  for (; items->len > 0 && done < size; done++)
    if (bytes[done] != 0 && !g_ascii_isspace (bytes[done]))
      return flowsig_fail (error, BAD_KEY,
          "what follows DER item %u is damaged or not DER; copy it again, or "
          "give it a file of its own",
          items->len);
  return TRUE;
}

static gboolean
label_names_key (const gchar *label)
{
  return (g_str_has_suffix (label, " KEY") ||
             g_str_has_suffix (label, "CERTIFICATE") ||
             g_str_has_suffix (label, " CRL") || g_str_equal (label, "PKCS7") ||
             g_str_equal (label, "CMS") ||
             g_str_has_prefix (label, "PKCS #7")) &&
      !g_str_has_prefix (label, "OPENSSH");
}

static gboolean
add_pem_items (GPtrArray *items, const gchar *text, GError **error)
{
  for (guint number = 1;; number++) {
    g_auto (FlowsigPemBlock) block = { 0 };

    if (!flowsig_pem_next (&text, &block))
      return TRUE;
    /* Curve parameters and the like often share a file with a key. */
    if (label_names_key (block.label) &&
        !(block.der && add_item (items, block.der, block.dek_info)))
      return flowsig_fail (error, BAD_KEY,
          "PEM block %u (%s) is damaged or cut short; copy it again, from "
          "BEGIN to END",
          number, block.label);
  }
}

static gpointer
explain_no_key (const gchar *text, GError **error)
{
  static const struct
  {
    const gchar *sign;
    const gchar *message;
  } other_formats[] = {
    { "BEGIN OPENSSH PRIVATE KEY", "this is an OpenSSH private key" },
    { "ssh-", "this is an OpenSSH public key" },
    { "ecdsa-sha2-", "this is an OpenSSH public key" },
    { "BEGIN PGP", "this is a PGP key" },
    { "CERTIFICATE REQUEST",
        "this is a certificate request, not a certificate" },
    { "\"kty\"", "this is a JSON Web Key" },
    { "BEGIN PKCS7", NO_BUNDLE },
    { "BEGIN CMS", NO_BUNDLE },
    { "BEGIN ",
        "no PEM block here is a key (is each BEGIN line intact, with five "
        "plain dashes on both sides?)" },
    { "", "there is no key here" },
  };
  gsize i = 0;

  while (!strstr (text, other_formats[i].sign))
    i++;
  return flowsig_fail_null (error, NO_KEY,
      "%s; give a key or certificate in PEM or DER form, as from 'flowsig "
      "keygen NAME'",
      other_formats[i].message);
}

GPtrArray *
flowsig_items_parse (GBytes *data, GError **error)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func (item_free);
  gsize size = g_bytes_get_size (data);

  if (size > FLOWSIG_MAX_KEY_FILE_SIZE)
    return flowsig_fail_null (error, LIMIT,
        "too large for a key file, whose limit is 4 MiB; check that it is the "
        "right file");
  if (!add_der_items (items, data, error))
    return NULL;
  if (items->len > 0)
    return g_steal_pointer (&items);

  g_autoptr (GBytes) decoded = flowsig_pem_decode_text (data);
  const gchar *text = size > 0 ? g_bytes_get_data (decoded, NULL) : "";
  if (!add_pem_items (items, text, error))
    return NULL;
  return items->len > 0 ? g_steal_pointer (&items)
                        : explain_no_key (text, error);
}
