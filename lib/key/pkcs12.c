/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "key/pkcs12.h"

#include "base/error.h"
#include "base/secret.h"

struct _FlowsigBundle
{
  gchar *digest;
  STACK_OF (X509) *certificates;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigBundle, flowsig_bundle_free)

void
flowsig_bundle_free (FlowsigBundle *bundle)
{
  sk_X509_pop_free (bundle->certificates, X509_free);
  g_free (bundle->digest);
  g_free (bundle);
}

/* Not GLib's, which would leave an unencrypted key's bytes in freed memory. */
static gchar *
identify (const FlowsigItem *item)
{
  FlowsigSlice der = flowsig_slice_of (item->der);
  guint8 digest[EVP_MAX_MD_SIZE];
  guint size;

  return EVP_Digest (der.data, der.size, digest, &size, EVP_sha256 (), NULL) ==
          1
      ? g_base64_encode (digest, size)
      : NULL;
}

FlowsigBundle *
flowsig_bundle_open (
    const FlowsigItem *item, const gchar *passphrase, EVP_PKEY **pkey)
{
  g_autoptr (FlowsigBundle) bundle = g_new0 (FlowsigBundle, 1);

  /* With no place for the key's own certificate, it comes with the others. */
  if (PKCS12_parse (
          item->pkcs12, passphrase, pkey, NULL, &bundle->certificates) != 1)
    return NULL;
  bundle->digest = identify (item);
  return bundle->digest ? g_steal_pointer (&bundle) : NULL;
}

gboolean
flowsig_bundle_read_certificates (const FlowsigItem *item,
    const FlowsigBundle *known, const gchar *passphrase,
    GPtrArray *certificates, GError **error)
{
  g_autofree gchar *digest = identify (item);
  g_autoptr (FlowsigBundle) opened = NULL;

  if (!known || g_strcmp0 (known->digest, digest) != 0) {
    passphrase = passphrase ? passphrase : "";
    if (flowsig_item_unlocks_within (
            item, passphrase, FLOWSIG_MAX_UNLOCK_ROUNDS))
      opened = flowsig_bundle_open (item, passphrase, NULL);
    known = opened;
    flowsig_wipe_stack ();
  }
  if (!known)
    return flowsig_fail (error, SETTING,
        "this PKCS#12 file is locked, and is opened only as a signer's key; "
        "give the same file as the key too, or take out its certificates with "
        "'openssl pkcs12 -nokeys -in FILE -out FILE.crt', adding -legacy for "
        "an old file");

  for (gint i = 0; i < sk_X509_num (known->certificates); i++) {
    X509 *certificate = sk_X509_value (known->certificates, i);

    if (X509_up_ref (certificate) == 1)
      g_ptr_array_add (certificates, certificate);
  }
  return TRUE;
}
