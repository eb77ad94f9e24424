/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "keyfiles.h"

#include <glib/gstdio.h>
#include <openssl/encoder.h>
#include <openssl/pem.h>

EVP_PKEY *
keyfile_generate (const gchar *type)
{
  EVP_PKEY *pkey = g_str_has_prefix (type, "ED")
      ? EVP_PKEY_Q_keygen (NULL, NULL, type)
      : EVP_PKEY_Q_keygen (NULL, NULL, "EC", type);

  g_assert_nonnull (pkey);
  return pkey;
}

GBytes *
keyfile_read_bio (BIO *bio)
{
  gchar *data;
  glong size = BIO_get_mem_data (bio, &data);

  g_assert_cmpint (size, >, 0);
  return g_bytes_new (data, (gsize) size);
}

GBytes *
keyfile_from_text (const gchar *text)
{
  return g_bytes_new (text, strlen (text));
}

static gchar *
take_text (GBytes *bytes)
{
  gchar *text =
      g_strndup (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));

  g_bytes_unref (bytes);
  return text;
}

GBytes *
keyfile_encode (EVP_PKEY *pkey, gint selection, const gchar *format,
    const gchar *structure, const gchar *cipher)
{
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());
  OSSL_ENCODER_CTX *ctx =
      OSSL_ENCODER_CTX_new_for_pkey (pkey, selection, format, structure, NULL);

  if (cipher) {
    g_assert_true (OSSL_ENCODER_CTX_set_cipher (ctx, cipher, NULL));
    g_assert_true (OSSL_ENCODER_CTX_set_passphrase (
        ctx, (const guint8 *) PASSPHRASE, strlen (PASSPHRASE)));
  }
  g_assert_true (OSSL_ENCODER_to_bio (ctx, bio));
  OSSL_ENCODER_CTX_free (ctx);
  return keyfile_read_bio (bio);
}

gchar *
keyfile_public_pem (EVP_PKEY *pkey)
{
  return take_text (keyfile_encode (
      pkey, EVP_PKEY_PUBLIC_KEY, "PEM", "SubjectPublicKeyInfo", NULL));
}

gchar *
keyfile_private_pem (EVP_PKEY *pkey)
{
  return take_text (
      keyfile_encode (pkey, EVP_PKEY_KEYPAIR, "PEM", "PrivateKeyInfo", NULL));
}

gchar *
keyfile_fingerprint (EVP_PKEY *pkey)
{
  g_autoptr (GBytes) der = keyfile_encode (
      pkey, EVP_PKEY_PUBLIC_KEY, "DER", "SubjectPublicKeyInfo", NULL);

  return g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, der);
}

static void
set_name (X509_NAME *name, const gchar *text)
{
  g_assert_true (X509_NAME_add_entry_by_txt (
      name, "CN", MBSTRING_UTF8, (const guint8 *) text, -1, -1, 0));
}

X509 *
keyfile_certify (EVP_PKEY *subject, const gchar *name, EVP_PKEY *issuer,
    const gchar *issuer_name)
{
  X509 *certificate = X509_new ();

  set_name (X509_get_subject_name (certificate), name);
  set_name (X509_get_issuer_name (certificate), issuer_name);
  X509_gmtime_adj (X509_getm_notBefore (certificate), 0);
  X509_gmtime_adj (X509_getm_notAfter (certificate), 3600);
  g_assert_true (X509_set_pubkey (certificate, subject));
  g_assert_cmpint (X509_sign (certificate, issuer, EVP_sha256 ()), >, 0);
  return certificate;
}

gchar *
keyfile_certificate_pem (X509 *certificate)
{
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());

  g_assert_true (PEM_write_bio_X509 (bio, certificate));
  return take_text (keyfile_read_bio (bio));
}

GPtrArray *
keyfile_variants (const gchar *pem)
{
  /* Before the text, in place of each line end, and the encoding. */
  static const gchar *const ways[][3] = {
    { "", "\n", "UTF-8" },
    { "", "\r\n", "UTF-8" },
    { "", "\r", "UTF-8" },
    { "", " ", "UTF-8" },
    { "", "", "UTF-8" },
    { "", " \t\n\n", "UTF-8" },
    { "\ufeff", "\r\n", "UTF-8" },
    { "\ufeff", "\r\n", "UTF-16LE" },
    { "\ufeff", "\n", "UTF-16BE" },
    { "\ufeff", "\n", "UTF-32LE" },
    { "0 is the caméra's key ----- see below\n", "\n", "ISO-8859-1" },
    { "key: |\n  ", "\n  ", "UTF-8" },
    { "> ", "\n> ", "UTF-8" },
    { "", "\u00a0\n", "UTF-8" },
    { "{\"key\": \"", "\\r\\n", "UTF-8" },
    { "\"", "\\n\"\n\"", "UTF-8" },
  };
  GPtrArray *variants = test_packets_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (ways); i++) {
    g_autoptr (GString) text = g_string_new (pem);
    gsize size;

    g_string_replace (text, "\n", ways[i][1], 0);
    g_string_prepend (text, ways[i][0]);
    g_string_append (text, i % 2 ? "Regards" : "");
    gchar *data =
        g_convert (text->str, -1, ways[i][2], "UTF-8", NULL, &size, NULL);
    g_assert_nonnull (data);
    g_ptr_array_add (variants, g_bytes_new_take (data, size));
  }
  return variants;
}

static void
remove_path (gpointer path)
{
  g_remove (path);
  g_free (path);
}

const gchar *
keyfile_folder (void)
{
  gchar *path = test_folder_new ();

  g_test_queue_destroy (remove_path, path);
  return path;
}

const gchar *
keyfile_write (const gchar *folder, const gchar *name, const gchar *text)
{
  gchar *path = g_build_filename (folder, name, NULL);
  gchar *parent = g_path_get_dirname (path);

  g_assert_no_errno (g_mkdir_with_parents (parent, 0700));
  g_assert_true (g_file_set_contents_full (
      path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  g_test_queue_destroy (remove_path, parent);
  g_test_queue_destroy (remove_path, path);
  return path;
}

gboolean
keyfile_load_public (GBytes *data, GError **error)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  return flowsig_keyring_parse (keyring, data, error);
}
