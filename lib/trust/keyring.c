/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A set of trusted keys, and reading them from files and folders. */
#include "trust/keyring-private.h"

#include "base/error.h"
#include "key/certificate.h"
#include "key/file.h"
#include "key/item.h"
#include "key/key-private.h"

#include <openssl/x509v3.h>

#define MAX_KEYS 10000
/* In a folder, where each key may come with its chain and its private half. */
#define MAX_ITEMS (10 * MAX_KEYS)
/* Comparisons for each certificate, so that a bundle loads in linear time. */
#define MAX_NAMESAKES 256

#define TRUST_ANYWAY \
  "or trust the bare key, from 'flowsig inspect --public FILE'"

G_DEFINE_FINAL_TYPE (FlowsigKeyring, flowsig_keyring, G_TYPE_OBJECT)

static void
flowsig_keyring_finalize (GObject *object)
{
  FlowsigKeyring *self = FLOWSIG_KEYRING (object);

  g_hash_table_unref (self->fingerprints);
  g_ptr_array_unref (self->keys);
  g_array_unref (self->pinned);
  g_ptr_array_unref (self->issuers);
  g_ptr_array_unref (self->crls);
  g_hash_table_unref (self->missing_crls);
  g_free (self->expected_name);
  g_array_unref (self->bindings);

  G_OBJECT_CLASS (flowsig_keyring_parent_class)->finalize (object);
}

static void
flowsig_keyring_class_init (FlowsigKeyringClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = flowsig_keyring_finalize;
}

static void
binding_clear (gpointer binding)
{
  g_free (((FlowsigBinding *) binding)->signer);
}

static void
pinned_clear (gpointer data)
{
  FlowsigPinned *pinned = data;

  X509_free (pinned->certificate);
  g_clear_pointer (&pinned->key, flowsig_key_unref);
}

static void
flowsig_keyring_init (FlowsigKeyring *self)
{
  self->keys =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_key_unref);
  self->fingerprints = g_hash_table_new (g_str_hash, g_str_equal);
  self->pinned = g_array_new (FALSE, FALSE, sizeof (FlowsigPinned));
  g_array_set_clear_func (self->pinned, pinned_clear);
  self->issuers = g_ptr_array_new_with_free_func ((GDestroyNotify) X509_free);
  self->crls = g_ptr_array_new_with_free_func ((GDestroyNotify) X509_CRL_free);
  self->missing_crls = g_hash_table_new (NULL, NULL);
  self->bindings = g_array_new (FALSE, FALSE, sizeof (FlowsigBinding));
  g_array_set_clear_func (self->bindings, binding_clear);
}

/**
 * flowsig_keyring_new:
 *
 * Makes a keyring that trusts nobody.
 *
 * Returns: (transfer full): an empty keyring
 */
FlowsigKeyring *
flowsig_keyring_new (void)
{
  return g_object_new (FLOWSIG_TYPE_KEYRING, NULL);
}

/**
 * flowsig_keyring_get_size:
 * @keyring: a keyring
 *
 * Counts the keys that were added or loaded.
 *
 * Returns: the number of different keys in it
 */
guint
flowsig_keyring_get_size (FlowsigKeyring *keyring)
{
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), 0);

  return keyring->keys->len;
}

/**
 * flowsig_keyring_get_key:
 * @keyring: a keyring
 * @index: from 0, in the order of adding
 *
 * Gives one of the keys that were added or loaded.
 *
 * Returns: (transfer none): the key
 */
FlowsigKey *
flowsig_keyring_get_key (FlowsigKeyring *keyring, guint index)
{
  g_return_val_if_fail (index < flowsig_keyring_get_size (keyring), NULL);

  return keyring->keys->pdata[index];
}

/**
 * flowsig_keyring_add:
 * @keyring: a keyring
 * @key: a key; adding it twice changes nothing
 * @error: return location for an error
 *
 * Trusts a key.
 *
 * Returns: %FALSE if the keyring is full
 */
gboolean
flowsig_keyring_add (FlowsigKeyring *keyring, FlowsigKey *key, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), FALSE);
  g_return_val_if_fail (key != NULL, FALSE);

  if (g_hash_table_contains (keyring->fingerprints, key->fingerprint_hex))
    return TRUE;
  if (keyring->keys->len == MAX_KEYS)
    return flowsig_fail (error, LIMIT,
        "there are more than %d keys to trust; remove some", MAX_KEYS);

  g_ptr_array_add (keyring->keys, flowsig_key_ref (key));
  g_hash_table_add (keyring->fingerprints, key->fingerprint_hex);
  return TRUE;
}

/* A source that fails part of the way must leave no key trusted. */
static void
roll_back (FlowsigKeyring *self, guint old_size, guint old_pinned)
{
  g_array_set_size (self->pinned, old_pinned);
  while (self->keys->len > old_size) {
    FlowsigKey *key = self->keys->pdata[self->keys->len - 1];

    g_hash_table_remove (self->fingerprints, key->fingerprint_hex);
    g_ptr_array_remove_index (self->keys, self->keys->len - 1);
  }
}

/* Where to find the certificates that name an issuer. With `any_id`, that is
 * all of them; otherwise those that give this key identifier, or none. */
static gpointer
hash_issuer (
    const X509_NAME *name, const ASN1_OCTET_STRING *id, gboolean any_id)
{
  guint hash = (guint) X509_NAME_hash_ex (name, NULL, NULL, NULL) + any_id;

  for (gint i = 0; id && i < ASN1_STRING_length (id); i++)
    hash = hash * 65599 + ASN1_STRING_get0_data (id)[i];
  return GUINT_TO_POINTER (hash);
}

static void
list_under (GHashTable *issued, gpointer issuer, X509 *certificate)
{
  GSList *list = g_hash_table_lookup (issued, issuer);

  g_hash_table_steal (issued, issuer);
  g_hash_table_insert (issued, issuer, g_slist_prepend (list, certificate));
}

/* Lists the certificates that someone else issued, by hash_issuer(). */
static void
index_by_issuer (GHashTable *issued, const GPtrArray *items)
{
  for (guint i = 0; i < items->len; i++) {
    X509 *certificate = ((FlowsigItem *) items->pdata[i])->certificate;

    if (!certificate || X509_self_signed (certificate, 0) == 1)
      continue;

    const X509_NAME *name = X509_get_issuer_name (certificate);
    const ASN1_OCTET_STRING *id = X509_get0_authority_key_id (certificate);
    list_under (issued, hash_issuer (name, id, FALSE), certificate);
    list_under (issued, hash_issuer (name, NULL, TRUE), certificate);
  }
}

/* Trusting a camera's chain file, in any order, must not make its CA a trusted
 * sender. Fails if there are too many others to compare it with. */
static gboolean
find_if_issuer (
    X509 *certificate, GHashTable *issued, gboolean *is_issuer, GError **error)
{
  const X509_NAME *name = X509_get_subject_name (certificate);
  const ASN1_OCTET_STRING *id = X509_get0_subject_key_id (certificate);
  const GSList *lists[] = {
    g_hash_table_lookup (issued, hash_issuer (name, id, id == NULL)),
    id ? g_hash_table_lookup (issued, hash_issuer (name, NULL, FALSE)) : NULL,
  };
  guint compared = 0;

  *is_issuer = FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++) {
    for (const GSList *link = lists[i]; link && !*is_issuer;
         link = link->next) {
      if (link->data == certificate)
        continue;
      if (++compared > MAX_NAMESAKES)
        return flowsig_fail (error, LIMIT,
            "more than %d certificates name an issuer that looks like another "
            "given with them, but is not; give public keys instead",
            MAX_NAMESAKES);
      *is_issuer = X509_check_issued (certificate, link->data) == X509_V_OK;
    }
  }
  return TRUE;
}

/* What a file holds. `path` is NULL for bytes in memory. */
typedef struct
{
  const gchar *path;
  GPtrArray *items;
} Source;

/* From the least to the most useful. */
typedef enum
{
  FOUND_CRLS,
  FOUND_PRIVATE_KEY,
  FOUND_ISSUER,
  FOUND_KEY,
} Found;

static gboolean
add_certificate (FlowsigKeyring *self, X509 *certificate, GHashTable *issued,
    Found *found, GError **error)
{
  gboolean checks_purpose = !self->takes_any_purpose;
  gboolean is_issuer =
      checks_purpose && flowsig_certificate_is_ca (certificate);
  g_autoptr (FlowsigKey) key = NULL;

  if (!is_issuer && !find_if_issuer (certificate, issued, &is_issuer, error))
    return FALSE;
  if (!is_issuer) {
    key = flowsig_key_from_certificate (certificate, error);
    if (!key || !flowsig_keyring_add (self, key, error))
      return FALSE;

    const gchar *problem =
        checks_purpose ? flowsig_sender_check_purpose (certificate) : NULL;
    if (problem)
      return flowsig_fail (error, BAD_KEY,
          "a certificate is refused: %s; give the sender's own, " TRUST_ANYWAY,
          problem);
  }

  FlowsigPinned pinned = { certificate, g_steal_pointer (&key) };
  X509_up_ref (certificate);
  g_array_append_val (self->pinned, pinned);
  *found = MAX (*found, is_issuer ? FOUND_ISSUER : FOUND_KEY);
  return TRUE;
}

static gboolean
add_items (FlowsigKeyring *self, const GPtrArray *items, GHashTable *issued,
    Found *found, GError **error)
{
  for (guint i = 0; i < items->len; i++) {
    const FlowsigItem *item = items->pdata[i];

    if (flowsig_item_is_private (item)) {
      *found = MAX (*found, FOUND_PRIVATE_KEY);
    } else if (item->certificate) {
      if (!add_certificate (self, item->certificate, issued, found, error))
        return FALSE;
    } else if (item->public_key) {
      g_autoptr (FlowsigKey) key =
          flowsig_key_from_public_info (item->public_key, error);

      if (!key || !flowsig_keyring_add (self, key, error))
        return FALSE;
      *found = FOUND_KEY;
    }
  }
  if (*found == FOUND_CRLS)
    return flowsig_fail (error, NO_KEY,
        "this is a revocation list, not a key; give the sender's public key or "
        "certificate");
  return TRUE;
}

/* Adds all of the keys, or none. A certificate in one source may be the issuer
 * of one in another. */
static gboolean
add_sources (FlowsigKeyring *self, const Source *sources, guint count,
    Found *best, GError **error)
{
  guint old_size = self->keys->len, old_pinned = self->pinned->len;
  g_autoptr (GHashTable) issued =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_slist_free);
  gboolean sound = TRUE;

  for (guint i = 0; i < count; i++)
    index_by_issuer (issued, sources[i].items);
  *best = FOUND_CRLS;
  for (guint i = 0; sound && i < count; i++) {
    Found found = FOUND_CRLS;

    sound = add_items (self, sources[i].items, issued, &found, error);
    if (!sound && sources[i].path)
      flowsig_prefix_error_with_path (error, sources[i].path);
    *best = MAX (*best, found);
  }
  if (!sound || *best != FOUND_KEY)
    roll_back (self, old_size, old_pinned);
  ERR_clear_error ();
  return sound;
}

static gboolean
refuse_issuers (GError **error)
{
  return flowsig_fail (error, NO_KEY,
      "these certificates are CAs', or only certify each other; give the "
      "sender's own, give a CA's as a trusted issuer (ca-file, or "
      "--ca), " TRUST_ANYWAY);
}

/**
 * flowsig_keyring_parse:
 * @keyring: a keyring
 * @data: public keys and certificates, as a file would hold them
 * @error: return location for an error
 *
 * Adds all of the keys, or none. A certificate's dates and signature are not
 * checked here. A CA's is left out, and one for another purpose is an error.
 *
 * Returns: %TRUE if there was at least one key, and nothing wrong
 */
gboolean
flowsig_keyring_parse (FlowsigKeyring *keyring, GBytes *data, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), FALSE);
  g_return_val_if_fail (data != NULL, FALSE);

  g_autoptr (GPtrArray) items = flowsig_items_parse (data, error);
  Found found;

  ERR_clear_error ();
  if (!items ||
      !add_sources (keyring, &(Source){ NULL, items }, 1, &found, error))
    return FALSE;
  if (found == FOUND_PRIVATE_KEY && ((FlowsigItem *) items->pdata[0])->pkcs12)
    return flowsig_fail (error, WRONG_HALF,
        "this is a PKCS#12 file, and any private key in it should stay with "
        "the sender; give NAME.pub, or its certificate from 'openssl pkcs12 "
        "-nokeys', or give a CA's as a trusted issuer (ca-file, or --ca)");
  if (found == FOUND_PRIVATE_KEY)
    return flowsig_fail (error, WRONG_HALF,
        "this is a private key, which should stay with the sender; give "
        "NAME.pub, not NAME.key");
  return found == FOUND_KEY || refuse_issuers (error);
}

static gboolean
load_file (FlowsigKeyring *self, const gchar *path, GError **error)
{
  g_autoptr (GBytes) data = flowsig_read_key_file (path, error);

  if (data && flowsig_keyring_parse (self, data, error))
    return TRUE;
  flowsig_prefix_error_with_path (error, path);
  return FALSE;
}

/* gst/common/stamp.c watches the same names. */
static gboolean
has_public_key_name (const gchar *name)
{
  static const gchar *const endings[] = { ".pub", ".pem", ".crt", ".cer",
    ".der" };
  const gchar *ending = strrchr (name, '.');

  /* Beside tls.crt, as Kubernetes mounts them, it may be its issuer's issuer,
   * with nothing in it to say so. */
  if (g_str_equal (name, "ca.crt"))
    return FALSE;
  for (gsize i = 0; ending && name[0] != '.' && i < G_N_ELEMENTS (endings); i++)
    if (g_ascii_strcasecmp (ending, endings[i]) == 0)
      return TRUE;
  return FALSE;
}

static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const gchar *const *) a, *(const gchar *const *) b);
}

static void
source_clear (gpointer source)
{
  g_ptr_array_unref (((Source *) source)->items);
}

/* The result borrows the paths. */
static GArray *
read_sources (const GPtrArray *paths, GError **error)
{
  g_autoptr (GArray) sources = g_array_new (FALSE, FALSE, sizeof (Source));
  guint n_items = 0;

  g_array_set_clear_func (sources, source_clear);
  for (guint i = 0; i < paths->len; i++) {
    Source source = { paths->pdata[i] };

    if (!g_file_test (source.path, G_FILE_TEST_IS_REGULAR))
      continue;

    g_autoptr (GBytes) data = flowsig_read_key_file (source.path, error);
    source.items = data ? flowsig_items_parse (data, error) : NULL;
    ERR_clear_error ();
    if (source.items) {
      g_array_append_val (sources, source);
      n_items += source.items->len;
      if (n_items <= MAX_ITEMS)
        continue;
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_LIMIT,
          "its folder has more than %d keys and certificates; remove some",
          MAX_ITEMS);
    }
    flowsig_prefix_error_with_path (error, source.path);
    return NULL;
  }
  return g_steal_pointer (&sources);
}

static gboolean
load_folder (FlowsigKeyring *self, const gchar *folder, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  Found found;

  for (const gchar *name; dir && (name = g_dir_read_name (dir));)
    if (has_public_key_name (name))
      g_ptr_array_add (paths, g_build_filename (folder, name, NULL));
  g_ptr_array_sort (paths, compare_paths);

  g_autoptr (GArray) sources = read_sources (paths, error);
  if (!sources ||
      !add_sources (
          self, (gconstpointer) sources->data, sources->len, &found, error))
    return FALSE;
  if (found == FOUND_KEY)
    return TRUE;

  if (found == FOUND_ISSUER)
    refuse_issuers (error);
  else
    g_set_error_literal (error, FLOWSIG_ERROR,
        dir ? FLOWSIG_ERROR_NO_KEY : FLOWSIG_ERROR_FILE,
        dir ? "this folder has no public key; add files other than ca.crt that "
              "end in .pub, .pem, .crt, .cer or .der"
            : "this folder cannot be listed; check its permissions");
  flowsig_prefix_error_with_path (error, folder);
  return FALSE;
}

/**
 * flowsig_keyring_load:
 * @keyring: a keyring
 * @location: (type filename): the path or file URI of a file or a folder
 * @error: return location for an error
 *
 * Like flowsig_keyring_parse(), for a file, or for the files in a folder that
 * end in .pub, .pem, .crt, .cer or .der. Private keys in a folder, and a file
 * named ca.crt, are passed over.
 *
 * Returns: %TRUE if there was at least one key, and nothing wrong
 */
gboolean
flowsig_keyring_load (
    FlowsigKeyring *keyring, const gchar *location, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), FALSE);
  g_return_val_if_fail (location != NULL, FALSE);

  g_autofree gchar *path = flowsig_location_to_path (location, error);
  if (!path)
    return FALSE;
  return g_file_test (path, G_FILE_TEST_IS_DIR)
      ? load_folder (keyring, path, error)
      : load_file (keyring, path, error);
}
