/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "key/certificate.h"

#include "base/error.h"
#include "key/file.h"
#include "key/names.h"
#include "key/pkcs12.h"

#include <openssl/x509v3.h>

#define NONE_HERE "there is no %s here; give one in PEM or DER form"

void
flowsig_chain_free (FlowsigChain *chain)
{
  sk_X509_pop_free (chain, X509_free);
}

FlowsigChain *
flowsig_chain_decode (GBytes *der)
{
  g_autoptr (FlowsigChain) chain = sk_X509_new_null ();
  gsize size;
  const guint8 *cursor = g_bytes_get_data (der, &size);

  if (!chain || size == 0)
    return NULL;
  for (const guint8 *end = cursor + size; cursor < end;) {
    g_autoptr (X509) certificate = d2i_X509 (NULL, &cursor, end - cursor);

    if (!certificate || sk_X509_num (chain) == FLOWSIG_MAX_CHAIN_LENGTH ||
        !sk_X509_push (chain, certificate))
      return NULL;
    certificate = NULL;
  }
  return g_steal_pointer (&chain);
}

FlowsigKey *
flowsig_key_from_certificate (X509 *certificate, GError **error)
{
  FlowsigKey *key =
      flowsig_key_from_public_info (X509_get_X509_PUBKEY (certificate), error);

  if (key)
    flowsig_names_give (key, &certificate, 1);
  return key;
}

/* The readers are made for keys, and so are the cures that they suggest. */
static void
replace_cure (GError *error, const gchar *wanted)
{
  const gchar *cure = strstr (error->message, "; ");
  g_autofree gchar *old = error->message;
  gint size = (gint) (cure ? (gsize) (cure - old) : strlen (old));

  if (g_str_has_prefix (old, "there is no key here"))
    error->message = g_strdup_printf (NONE_HERE, wanted);
  else
    error->message = g_strdup_printf ("%.*s; give the path of a readable file "
                                      "with the %s in PEM or DER form",
        size, old, wanted);
}

static GPtrArray *
read_items (const gchar *location, const gchar *wanted, GError **error)
{
  GError *failure = NULL;
  g_autofree gchar *path = flowsig_location_to_path (location, &failure);
  g_autoptr (GBytes) data =
      path ? flowsig_read_key_file (path, &failure) : NULL;
  GPtrArray *items = data ? flowsig_items_parse (data, &failure) : NULL;

  ERR_clear_error ();
  if (items)
    return items;
  if (path ? failure->code == FLOWSIG_ERROR_FILE ||
              failure->code == FLOWSIG_ERROR_NO_KEY
           : !g_str_has_prefix (location, "file:"))
    replace_cure (failure, wanted);
  /* flowverify takes that code for a decision to trust nobody. */
  if (failure->code == FLOWSIG_ERROR_NO_KEY)
    failure->code = FLOWSIG_ERROR_SETTING;
  if (path)
    flowsig_prefix_error_with_path (&failure, path);
  g_propagate_error (error, failure);
  return NULL;
}

static GPtrArray *
load (const gchar *location, FlowsigItemKind kind, const FlowsigBundle *bundle,
    const gchar *passphrase, GError **error)
{
  gboolean wants_crls = kind == FLOWSIG_ITEM_CRL;
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (
      wants_crls ? (GDestroyNotify) X509_CRL_free : (GDestroyNotify) X509_free);
  const gchar *wanted =
      wants_crls ? "certificate revocation list" : "X.509 certificate";
  g_autoptr (GPtrArray) items = read_items (location, wanted, error);
  g_autoptr (GError) locked = NULL;

  if (!items)
    return NULL;
  for (guint i = 0; i < items->len; i++) {
    FlowsigItem *item = items->pdata[i];

    if (item->kind == kind)
      g_ptr_array_add (found,
          wants_crls ? (gpointer) g_steal_pointer (&item->crl)
                     : (gpointer) g_steal_pointer (&item->certificate));
  }
  /* Only one, since each may take seconds. */
  const FlowsigItem *first = items->pdata[0];
  if (first->pkcs12 && !wants_crls)
    flowsig_bundle_read_certificates (
        first, bundle, passphrase, found, &locked);
  ERR_clear_error ();
  if (found->len > 0)
    return g_steal_pointer (&found);

  if (locked)
    g_propagate_error (error, g_steal_pointer (&locked));
  else
    g_set_error (
        error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING, NONE_HERE, wanted);
  flowsig_prefix_error_with_path (error, location);
  return NULL;
}

GPtrArray *
flowsig_load_x509 (const gchar *location, FlowsigItemKind kind, GError **error)
{
  return load (location, kind, NULL, NULL, error);
}

GPtrArray *
flowsig_load_certificates (
    const gchar *location, const gchar *passphrase, GError **error)
{
  return load (location, FLOWSIG_ITEM_CERTIFICATE, NULL, passphrase, error);
}

static gboolean
certifies (gconstpointer certificate, gconstpointer key)
{
  g_autoptr (FlowsigKey) certified =
      flowsig_key_from_certificate ((X509 *) certificate, NULL);

  return certified && flowsig_key_equal (certified, key);
}

gboolean
flowsig_is_issuer_of (gconstpointer issuer, gconstpointer certificate)
{
  return X509_check_issued ((X509 *) issuer, (X509 *) certificate) == X509_V_OK;
}

static gint
compare_expiry (gconstpointer a, gconstpointer b)
{
  return ASN1_TIME_compare (X509_get0_notAfter (*(X509 *const *) b),
      X509_get0_notAfter (*(X509 *const *) a));
}

/* Takes the certificate at `index` and then its issuers out of `certificates`.
 * A root is left out, because a receiver that trusts it has it. */
static GBytes *
encode_chain (GPtrArray *certificates, guint index, guint *length)
{
  GByteArray *chain = g_byte_array_new ();

  for (gboolean more = TRUE; more && chain->len <= FLOWSIG_MAX_CHAIN_SIZE;) {
    g_autoptr (X509) certificate =
        g_ptr_array_steal_index (certificates, index);
    gint size = i2d_X509 (certificate, NULL);

    if (size > 0 &&
        (chain->len == 0 || X509_self_signed (certificate, 0) != 1)) {
      guint8 *cursor = flowsig_byte_array_grow (chain, (gsize) size);

      i2d_X509 (certificate, &cursor);
      ++*length;
    }
    more = g_ptr_array_find_with_equal_func (
        certificates, certificate, flowsig_is_issuer_of, &index);
  }
  return g_byte_array_free_to_bytes (chain);
}

static FlowsigKey *
attach_chain (FlowsigKey *key, GPtrArray *certificates, GError **error)
{
  guint index;
  guint length = 0;

  /* A renewed certificate is often appended to the one that it replaces. */
  g_ptr_array_sort (certificates, compare_expiry);
  if (!g_ptr_array_find_with_equal_func (certificates, key, certifies, &index))
    return flowsig_fail_null (error, SETTING,
        "no certificate here is for the key %.8s; give the one that was issued "
        "for it",
        key->fingerprint_hex);

  g_autoptr (FlowsigKey) certified = flowsig_key_share (key);
  flowsig_names_give (certified, (X509 **) &certificates->pdata[index], 1);
  certified->chain = encode_chain (certificates, index, &length);
  if (g_bytes_get_size (certified->chain) > FLOWSIG_MAX_CHAIN_SIZE ||
      length > FLOWSIG_MAX_CHAIN_LENGTH)
    return flowsig_fail_null (error, LIMIT,
        "the chain has more than %d bytes or %d certificates; leave out "
        "issuers that the receivers trust directly",
        FLOWSIG_MAX_CHAIN_SIZE, FLOWSIG_MAX_CHAIN_LENGTH);
  return g_steal_pointer (&certified);
}

/**
 * flowsig_key_with_certificate:
 * @key: a key pair
 * @location: (type filename): the path or file URI of the key's certificate,
 *   with any intermediate ones, in any order
 * @error: return location for an error
 *
 * Joins a key with its certificate chain. A signer with the resulting key
 * repeats the chain in its packets, for verifiers that trust its issuer.
 *
 * The file may be PKCS#7; or PKCS#12, if @key was loaded from it or it has no
 * passphrase.
 *
 * Returns: (transfer full): the same key with its chain, or %NULL
 */
FlowsigKey *
flowsig_key_with_certificate (
    FlowsigKey *key, const gchar *location, GError **error)
{
  g_return_val_if_fail (key != NULL && location != NULL, NULL);

  g_autoptr (GPtrArray) certificates = load (location, FLOWSIG_ITEM_CERTIFICATE,
      (key->owner ? key->owner : key)->bundle, NULL, error);
  if (!certificates)
    return NULL;

  FlowsigKey *certified = attach_chain (key, certificates, error);
  if (!certified)
    flowsig_prefix_error_with_path (error, location);
  ERR_clear_error ();
  return certified;
}
