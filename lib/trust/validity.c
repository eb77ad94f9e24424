/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the dates of certificates and revocation lists. It decides nothing. */
#include <flowsig/validity.h>

#include "base/printable.h"
#include "key/certificate.h"
#include "key/key-private.h"
#include "trust/keyring-private.h"
#include "trust/succession.h"

typedef struct
{
  const X509_NAME *subject, *issuer;
  const ASN1_TIME *from, *until;
} Validity;

static Validity
read_certificate (const X509 *certificate)
{
  return (Validity){ X509_get_subject_name (certificate),
    X509_get_issuer_name (certificate), X509_get0_notBefore (certificate),
    X509_get0_notAfter (certificate) };
}

static gchar *
print_name (const X509_NAME *name)
{
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());
  gchar *text = NULL;

  if (bio &&
      X509_NAME_print_ex (
          bio, name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0 &&
      BIO_write (bio, "", 1) == 1)
    BIO_get_mem_data (bio, &text);
  return flowsig_printable (text ? text : "");
}

static void
tell (const Validity *validity, FlowsigValidityFunc func, gpointer user_data)
{
  g_autofree gchar *subject =
      validity->subject ? print_name (validity->subject) : NULL;
  g_autofree gchar *issuer = print_name (validity->issuer);

  func (subject, issuer,
      flowsig_date_read (validity->from) * G_TIME_SPAN_SECOND,
      flowsig_date_read (validity->until) * G_TIME_SPAN_SECOND, user_data);
}

/**
 * flowsig_key_foreach_validity:
 * @key: a key from flowsig_key_with_certificate(), or one that a verifier
 *   learned from a stream
 * @func: (scope call) (closure user_data): receives the dates
 * @user_data: passed to @func
 *
 * Calls @func for each certificate in the key's chain, the sender's first.
 *
 * Other keys have no chain, and do not expire.
 */
void
flowsig_key_foreach_validity (
    const FlowsigKey *key, FlowsigValidityFunc func, gpointer user_data)
{
  g_return_if_fail (key != NULL && func != NULL);

  g_autoptr (FlowsigChain) chain =
      key->chain ? flowsig_chain_decode (key->chain) : NULL;

  for (gint i = 0; i < sk_X509_num (chain); i++) {
    Validity validity = read_certificate (sk_X509_value (chain, i));

    tell (&validity, func, user_data);
  }
  ERR_clear_error ();
}

/* Takes the identity. */
static void
keep_latest (GHashTable *latest, GBytes *identity, Validity validity)
{
  const Validity *other = g_hash_table_lookup (latest, identity);

  if (other &&
      (!other->until ||
          (validity.until &&
              ASN1_TIME_compare (other->until, validity.until) >= 0)))
    g_bytes_unref (identity);
  else
    g_hash_table_insert (
        latest, identity, g_memdup2 (&validity, sizeof validity));
}

/**
 * flowsig_keyring_foreach_validity:
 * @keyring: a keyring
 * @func: (scope call) (closure user_data): receives the dates
 * @user_data: passed to @func
 *
 * Calls @func for each issuer and revocation list that will expire, in any
 * order.
 *
 * One whose renewal is in the keyring too is left out. So is a certificate that
 * was loaded as a key, since its dates are not checked.
 */
void
flowsig_keyring_foreach_validity (
    FlowsigKeyring *keyring, FlowsigValidityFunc func, gpointer user_data)
{
  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring) && func != NULL);

  g_autoptr (GHashTable) latest = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, g_free);
  GHashTableIter iter;
  gpointer validity;

  for (guint i = 0; i < keyring->issuers->len; i++)
    keep_latest (latest, flowsig_issuer_identify (keyring->issuers->pdata[i]),
        read_certificate (keyring->issuers->pdata[i]));
  for (guint i = 0; i < keyring->crls->len; i++) {
    X509_CRL *crl = keyring->crls->pdata[i];

    keep_latest (latest, flowsig_crl_identify (crl),
        (Validity){ NULL, X509_CRL_get_issuer (crl),
            X509_CRL_get0_lastUpdate (crl), X509_CRL_get0_nextUpdate (crl) });
  }

  g_hash_table_iter_init (&iter, latest);
  while (g_hash_table_iter_next (&iter, NULL, &validity))
    if (((Validity *) validity)->until)
      tell (validity, func, user_data);
  ERR_clear_error ();
}
