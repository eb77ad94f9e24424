/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading and writing private keys. Nothing here ever prompts. */
#include "base/error.h"
#include "base/secret.h"
#include "key/file.h"
#include "key/item.h"
#include "key/key-private.h"
#include "key/pkcs12.h"

#include <openssl/pem.h>

/* OWASP's figure for PBKDF2 with HMAC-SHA-256. */
#define PBKDF2_ITERATIONS 600000
#define SALT_SIZE 16

/* Sets the error if OpenSSL failed for want of an algorithm. */
static gboolean
explain_missing_algorithm (GError **error)
{
  const gchar *detail;

  for (gulong code;
       (code = ERR_get_error_all (NULL, NULL, NULL, &detail, NULL));) {
    if (ERR_GET_LIB (code) != ERR_LIB_EVP)
      continue;
    if (ERR_GET_REASON (code) == ERR_R_UNSUPPORTED &&
        EVP_default_properties_is_fips_enabled (NULL)) {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_KEY,
          "it is protected in a way that FIPS mode forbids; outside that mode, "
          "convert it with 'openssl pkey -aes256 -in OLD -out NEW'");
      return TRUE;
    }
    if (ERR_GET_REASON (code) == ERR_R_UNSUPPORTED) {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_KEY,
          "it is encrypted with an old cipher that this OpenSSL has switched "
          "off; convert it with 'openssl pkey -provider legacy -provider "
          "default -aes256 -in OLD -out NEW', or a PKCS#12 file and its "
          "certificates with 'openssl pkcs12 -legacy -aes256 -in OLD -out "
          "NEW'");
      return TRUE;
    }
    /* PKCS12_parse tells the kind of a key that it cannot read only here. */
    if (ERR_GET_REASON (code) == EVP_R_UNSUPPORTED_PRIVATE_KEY_ALGORITHM &&
        g_str_has_prefix (detail, "TYPE=")) {
      ASN1_OBJECT *oid = OBJ_txt2obj (detail + strlen ("TYPE="), 0);
      const FlowsigScheme *scheme;
      gboolean missing = oid && !flowsig_scheme_for_oid (oid, &scheme, error);

      ASN1_OBJECT_free (oid);
      if (missing)
        return TRUE;
    }
  }
  return FALSE;
}

static FlowsigKey *
refuse_locked (const gchar *passphrase, GError **error)
{
  if (explain_missing_algorithm (error))
    return NULL;
  g_set_error_literal (error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE,
      *passphrase ? "the passphrase does not open this key; check it for stray "
                    "spaces and line ends"
                  : "the key is encrypted; give its passphrase");
  return NULL;
}

static gint
supply_passphrase (gchar *buffer, gint room, gint writing, gpointer passphrase)
{
  gsize size = g_strlcpy (buffer, passphrase, (gsize) room);

  return size < (gsize) room ? (gint) size : -1;
}

static EVP_PKEY *
open_traditional (const FlowsigItem *item, const gchar *passphrase)
{
  FlowsigSlice der = flowsig_slice_of (item->der);

  if (!item->dek_info)
    return flowsig_decode_traditional (der);

  g_autofree gchar *headers = g_strdup_printf (
      "Proc-Type: 4,ENCRYPTED\nDEK-Info: %s\n", item->dek_info);
  EVP_CIPHER_INFO cipher;
  guint8 *plain;
  g_autoptr (GBytes) buffer = flowsig_secret_new (der.size, &plain);
  glong size = (glong) der.size;

  memcpy (plain, der.data, der.size);
  if (PEM_get_EVP_CIPHER_INFO (headers, &cipher) != 1 ||
      PEM_do_header (
          &cipher, plain, &size, supply_passphrase, (gpointer) passphrase) != 1)
    return NULL;
  return flowsig_decode_traditional ((FlowsigSlice){ plain, (gsize) size });
}

static gpointer
refuse_public (GError **error)
{
  return flowsig_fail_null (error, WRONG_HALF,
      "this is a public key or a certificate, and signing needs the private "
      "key; give NAME.key, not NAME.pub");
}

static FlowsigKey *
open_bundle (const FlowsigItem *item, const gchar *passphrase, GError **error)
{
  g_autoptr (EVP_PKEY) pkey = NULL;
  FlowsigBundle *bundle = flowsig_bundle_open (item, passphrase, &pkey);

  if (!bundle)
    return refuse_locked (passphrase, error);

  FlowsigKey *key = pkey ? flowsig_key_from_private_pkey (pkey, error)
                         : refuse_public (error);
  if (key)
    key->bundle = bundle;
  else
    flowsig_bundle_free (bundle);
  return key;
}

static FlowsigKey *
open_item (const FlowsigItem *item, const gchar *passphrase, GError **error)
{
  g_autoptr (PKCS8_PRIV_KEY_INFO) info = NULL;
  g_autoptr (EVP_PKEY) pkey = NULL;

  if (!flowsig_item_unlocks_within (
          item, passphrase, FLOWSIG_MAX_UNLOCK_ROUNDS))
    return flowsig_fail_null (error, LIMIT,
        "opening this key would take more than %d rounds of hashing; if it is "
        "not damaged, save it again with 'openssl pkcs8 -topk8 -iter 600000'",
        FLOWSIG_MAX_UNLOCK_ROUNDS);

  ERR_clear_error ();
  switch (item->kind) {
    case FLOWSIG_ITEM_PKCS8:
      return flowsig_key_from_private_info (item->pkcs8, error);
    case FLOWSIG_ITEM_ENCRYPTED_PKCS8:
      info = PKCS8_decrypt (item->encrypted_pkcs8, passphrase, -1);
      return info ? flowsig_key_from_private_info (info, error)
                  : refuse_locked (passphrase, error);
    case FLOWSIG_ITEM_PKCS12:
      return open_bundle (item, passphrase, error);
    default:
      pkey = open_traditional (item, passphrase);
      return pkey ? flowsig_key_from_private_pkey (pkey, error)
                  : refuse_locked (passphrase, error);
  }
}

static const FlowsigItem *
find_private_item (const GPtrArray *items, GError **error)
{
  const FlowsigItem *found = NULL;

  for (guint i = 0; i < items->len; i++) {
    if (!flowsig_item_is_private (items->pdata[i]))
      continue;
    if (found)
      return flowsig_fail_null (error, SETTING,
          "there are several private keys here; keep only the one to sign "
          "with");
    found = items->pdata[i];
  }
  return found ? found : refuse_public (error);
}

/**
 * flowsig_key_parse_private:
 * @data: the contents of a private key file
 * @passphrase: (nullable): opens the key, if it is encrypted
 * @error: return location for an error
 *
 * Reads a private key from memory. Never prompts.
 *
 * Returns: (transfer full): the key pair, or %NULL
 */
FlowsigKey *
flowsig_key_parse_private (
    GBytes *data, const gchar *passphrase, GError **error)
{
  g_return_val_if_fail (data != NULL, NULL);

  g_autoptr (GPtrArray) items = flowsig_items_parse (data, error);
  const FlowsigItem *item = items ? find_private_item (items, error) : NULL;
  FlowsigKey *key =
      item ? open_item (item, passphrase ? passphrase : "", error) : NULL;

  g_clear_pointer (&items, g_ptr_array_unref);
  ERR_clear_error ();
  flowsig_wipe_stack ();
  return key;
}

/**
 * flowsig_key_load_private:
 * @location: (type filename): the path or file URI of a private key, or the URI
 *   of one in hardware, such as "pkcs11:token=cam;object=video"
 * @passphrase: (nullable): opens an encrypted key, or is the hardware's PIN
 * @error: return location for an error
 *
 * Reads a private key from a file, or opens one in hardware. Never prompts. A
 * PIN that the hardware refuses is not tried again for the same URI while the
 * process lives.
 *
 * Returns: (transfer full): the key pair, or %NULL
 */
FlowsigKey *
flowsig_key_load_private (
    const gchar *location, const gchar *passphrase, GError **error)
{
  g_return_val_if_fail (location != NULL, NULL);

  FlowsigModule *module = flowsig_module_for_location (location);
  if (module) {
    FlowsigKey *key =
        flowsig_key_from_token (module, location, passphrase, error);

    if (!key)
      flowsig_prefix_error_with_path (error, location);
    return key;
  }

  g_autofree gchar *path = flowsig_location_to_path (location, error);
  if (!path)
    return NULL;

  g_autoptr (GBytes) data = flowsig_read_key_file (path, error);
  FlowsigKey *key =
      data ? flowsig_key_parse_private (data, passphrase, error) : NULL;
  if (!key)
    flowsig_prefix_error_with_path (error, path);
  return key;
}

static gint
encode_private (
    PKCS8_PRIV_KEY_INFO *info, const gchar *passphrase, guint8 **der)
{
  if (!passphrase)
    return i2d_PKCS8_PRIV_KEY_INFO (info, der);

  g_autoptr (X509_SIG) encrypted = PKCS8_encrypt (-1, EVP_aes_256_cbc (),
      passphrase, -1, NULL, SALT_SIZE, PBKDF2_ITERATIONS, info);
  return encrypted ? i2d_X509_SIG (encrypted, der) : -1;
}

/**
 * flowsig_key_export_private:
 * @key: a key pair
 * @passphrase: (nullable): encrypts the result; not empty
 * @error: return location for an error
 *
 * Encodes the private key for a file.
 *
 * Returns: (transfer full): PKCS#8 PEM text, wiped when freed, or %NULL
 */
GBytes *
flowsig_key_export_private (
    const FlowsigKey *key, const gchar *passphrase, GError **error)
{
  guint8 *der = NULL;

  g_return_val_if_fail (key != NULL, NULL);

  if (!key->material.is_private)
    return flowsig_fail_null (
        error, WRONG_HALF, "this key has only its public half");
  if (key->material.token)
    return flowsig_fail_null (error, WRONG_HALF,
        "this private key is in hardware and cannot leave it; keep its URI, or "
        "export the public key");
  if (passphrase && !*passphrase)
    return flowsig_fail_null (error, SETTING,
        "an empty passphrase protects nothing; choose one, or leave it out");

  g_autoptr (PKCS8_PRIV_KEY_INFO) info =
      flowsig_material_export (&key->material);
  gint size = info ? encode_private (info, passphrase, &der) : -1;
  if (size <= 0) {
    flowsig_wipe_stack ();
    flowsig_set_openssl_error (error, "encode the private key");
    return NULL;
  }

  GBytes *pem =
      flowsig_pem_write (passphrase ? "ENCRYPTED PRIVATE KEY" : "PRIVATE KEY",
          (FlowsigSlice){ der, (gsize) size });
  OPENSSL_clear_free (der, (gsize) size);
  flowsig_wipe_stack ();
  return pem;
}
