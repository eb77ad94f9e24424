/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/derive.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/params.h>

/* Only for public data: GLib's checksum cannot fail, but is not wiped. */
void
flowsig_digest_parts (FlowsigDigest *digest, const gchar *label,
    const FlowsigSlice *parts, gsize n_parts)
{
  g_autoptr (GChecksum) sha = g_checksum_new (G_CHECKSUM_SHA256);
  gsize size = sizeof *digest;

  g_checksum_update (sha, (const guint8 *) label, (gssize) strlen (label) + 1);
  for (gsize i = 0; i < n_parts; i++) {
    guint8 length[4];

    flowsig_write_be (length, sizeof length, parts[i].size);
    g_checksum_update (sha, length, sizeof length);
    g_checksum_update (sha, parts[i].data, (gssize) parts[i].size);
  }
  g_checksum_get_digest (sha, digest->data, &size);
}

gboolean
flowsig_derive (const FlowsigSecret *secret, const FlowsigDigest *salt,
    const gchar *label, FlowsigSlice detail, guint8 *out, gsize size)
{
  EVP_KDF *kdf = EVP_KDF_fetch (NULL, OSSL_KDF_NAME_HKDF, NULL);
  EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new (kdf) : NULL;
  FlowsigDigest info;
  gchar hash[] = "SHA256";

  flowsig_digest (&info, label, detail);
  const OSSL_PARAM parameters[] = {
    OSSL_PARAM_utf8_string (OSSL_KDF_PARAM_DIGEST, hash, sizeof hash - 1),
    OSSL_PARAM_octet_string (
        OSSL_KDF_PARAM_KEY, (gpointer) secret, sizeof *secret),
    OSSL_PARAM_octet_string (
        OSSL_KDF_PARAM_SALT, (gpointer) salt, sizeof *salt),
    OSSL_PARAM_octet_string (OSSL_KDF_PARAM_INFO, &info, sizeof info),
    OSSL_PARAM_END,
  };
  gboolean derived =
      context && EVP_KDF_derive (context, out, size, parameters) == 1;

  EVP_KDF_CTX_free (context);
  EVP_KDF_free (kdf);
  return derived;
}
