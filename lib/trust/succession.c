/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file that is cut between two entries reads well. This keeps such a file
 * from taking back what an earlier one refused. */
#include "trust/succession.h"

#include "base/error.h"
#include "key/certificate.h"
#include "trust/authority.h"
#include "trust/keyring-private.h"

#include <openssl/x509v3.h>

static GByteArray *
start_identity (const X509_NAME *name)
{
  const guint8 *der = NULL;
  gsize size = 0;

  X509_NAME_get0_der (name, &der, &size);
  return g_byte_array_append (g_byte_array_new (), der, (guint) size);
}

static void
add_to_identity (GByteArray *identity, const ASN1_STRING *part)
{
  g_byte_array_append (identity, ASN1_STRING_get0_data (part),
      (guint) ASN1_STRING_length (part));
}

GBytes *
flowsig_issuer_identify (X509 *issuer)
{
  GByteArray *identity = start_identity (X509_get_subject_name (issuer));

  add_to_identity (identity, X509_get0_pubkey_bitstr (issuer));
  return g_byte_array_free_to_bytes (identity);
}

GBytes *
flowsig_crl_identify (X509_CRL *crl)
{
  GByteArray *identity = start_identity (X509_CRL_get_issuer (crl));
  AUTHORITY_KEYID *signer =
      X509_CRL_get_ext_d2i (crl, NID_authority_key_identifier, NULL, NULL);
  gint scope =
      X509_CRL_get_ext_by_NID (crl, NID_issuing_distribution_point, -1);
  guint8 is_delta = X509_CRL_get_ext_by_NID (crl, NID_delta_crl, -1) >= 0;

  g_byte_array_append (identity, &is_delta, 1);
  if (signer && signer->keyid)
    add_to_identity (identity, signer->keyid);
  if (scope >= 0)
    add_to_identity (
        identity, X509_EXTENSION_get_data (X509_CRL_get_ext (crl, scope)));
  AUTHORITY_KEYID_free (signer);
  return g_byte_array_free_to_bytes (identity);
}

/* By their dates, and within one second by their numbers. */
static gint
compare_editions (const X509_CRL *a, const X509_CRL *b)
{
  gint64 apart = flowsig_date_read (X509_CRL_get0_lastUpdate (a)) -
      flowsig_date_read (X509_CRL_get0_lastUpdate (b));
  ASN1_INTEGER *first = X509_CRL_get_ext_d2i (a, NID_crl_number, NULL, NULL);
  ASN1_INTEGER *second = X509_CRL_get_ext_d2i (b, NID_crl_number, NULL, NULL);

  if (apart == 0 && first && second)
    apart = ASN1_INTEGER_cmp (first, second);
  ASN1_INTEGER_free (first);
  ASN1_INTEGER_free (second);
  return (gint) CLAMP (apart, -1, 1);
}

static gboolean
has_all_entries (X509_CRL *crl, X509_CRL *old)
{
  const STACK_OF (X509_REVOKED) *entries = X509_CRL_get_REVOKED (old);

  for (gint i = 0; i < sk_X509_REVOKED_num (entries); i++)
    if (!X509_CRL_get0_by_serial (crl, NULL,
            X509_REVOKED_get0_serialNumber (
                sk_X509_REVOKED_value (entries, i))))
      return FALSE;
  return TRUE;
}

/* The first second in which one of `editions`, which may be NULL, stands in for
 * `old`. A recording also needs the entries that later lists have dropped. */
static gint64
find_replacement (
    const GPtrArray *editions, X509_CRL *old, gboolean at_signed_time)
{
  gint64 from = G_MAXINT64;

  for (guint i = 0; editions && i < editions->len; i++) {
    X509_CRL *crl = editions->pdata[i];
    gint order = compare_editions (crl, old);

    if ((order > 0 && !at_signed_time) ||
        (order >= 0 && has_all_entries (crl, old)))
      from = MIN (from, flowsig_date_read (X509_CRL_get0_lastUpdate (crl)));
  }
  return from;
}

/* Returns how many lists have just been found missing. */
static guint
keep_lists (FlowsigKeyring *self, FlowsigKeyring *previous, gint64 second)
{
  g_autoptr (GHashTable) by_identity =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal,
          (GDestroyNotify) g_bytes_unref, (GDestroyNotify) g_ptr_array_unref);
  guint n_missing = 0;

  for (guint i = 0; i < self->crls->len; i++) {
    g_autoptr (GBytes) identity = flowsig_crl_identify (self->crls->pdata[i]);
    GPtrArray *editions = g_hash_table_lookup (by_identity, identity);

    if (!editions) {
      editions = g_ptr_array_new ();
      g_hash_table_insert (by_identity, g_bytes_ref (identity), editions);
    }
    g_ptr_array_add (editions, self->crls->pdata[i]);
  }

  for (guint i = 0; i < previous->crls->len; i++) {
    X509_CRL *old = previous->crls->pdata[i];
    g_autoptr (GBytes) identity = flowsig_crl_identify (old);
    gint64 from = find_replacement (g_hash_table_lookup (by_identity, identity),
        old, self->uses_signed_time);

    if (from <= second)
      continue;
    X509_CRL_up_ref (old);
    g_ptr_array_add (self->crls, old);
    if (from == G_MAXINT64) {
      n_missing += !g_hash_table_contains (previous->missing_crls, old);
      g_hash_table_add (self->missing_crls, old);
    }
  }
  return n_missing;
}

/* Its CAs' certificates, and with `pins` the senders' too; borrowed. */
static GPtrArray *
list_certificates (FlowsigKeyring *keyring, gboolean pins)
{
  GPtrArray *found = g_ptr_array_new ();

  g_ptr_array_extend (found, keyring->issuers, NULL, NULL);
  for (guint i = 0; i < keyring->pinned->len; i++) {
    const FlowsigPinned *pinned =
        &g_array_index (keyring->pinned, FlowsigPinned, i);

    if (pins || !pinned->key)
      g_ptr_array_add (found, pinned->certificate);
  }
  return found;
}

/* Whether a CA, or one above it, is a reason to refuse some of its senders. */
static gboolean
restricts (X509 *issuer, const GPtrArray *issuers, const GPtrArray *crls)
{
  g_autoptr (GPtrArray) path = g_ptr_array_new ();

  g_ptr_array_add (path, issuer);
  gboolean found = flowsig_path_check (path, issuers, NULL).text != NULL ||
      flowsig_revocation_find (path, crls, FALSE).from != FLOWSIG_REVOKED_NEVER;
  for (guint i = 0; !found && i < path->len; i++)
    found = !flowsig_certificate_suits_devices (path->pdata[i]) ||
        X509_get_ext_by_NID (path->pdata[i], NID_name_constraints, -1) >= 0;
  return found;
}

static gboolean
is_issued_by (gconstpointer certificate, gconstpointer issuer)
{
  return flowsig_is_issuer_of (issuer, certificate);
}

static gboolean
has_lost_restriction (FlowsigKeyring *self, FlowsigKeyring *previous)
{
  g_autoptr (GPtrArray) old = list_certificates (previous, FALSE);
  g_autoptr (GPtrArray) staying = list_certificates (self, TRUE);
  g_autoptr (GHashTable) identities = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);

  for (guint i = 0; i < staying->len; i++)
    g_hash_table_add (identities, flowsig_issuer_identify (staying->pdata[i]));
  for (guint i = 0; i < old->len; i++) {
    g_autoptr (GBytes) identity = flowsig_issuer_identify (old->pdata[i]);

    if (!g_hash_table_contains (identities, identity) &&
        restricts (old->pdata[i], old, self->crls) &&
        g_ptr_array_find_with_equal_func (
            staying, old->pdata[i], is_issued_by, NULL))
      return TRUE;
  }
  return FALSE;
}

/**
 * flowsig_keyring_succeed:
 * @keyring: a keyring, fully loaded and not yet in use
 * @previous: the one that was loaded from the same files before they changed
 * @now: microseconds since 1970 UTC
 * @n_missing: (out) (optional): how many revocation lists have gone from the
 *   files since @previous, with nothing in their place
 * @error: return location for an error
 *
 * Makes sure that files which were cut between two entries, or replaced by
 * older ones, take back no revocation.
 *
 * Each revocation list of @previous is added to @keyring, unless that has a
 * later list from the same issuer which has come into force.
 *
 * Returns: %FALSE if @keyring must not be used: it has a certificate whose
 *   issuer is gone, and that issuer was revoked or constrained
 */
gboolean
flowsig_keyring_succeed (FlowsigKeyring *keyring, FlowsigKeyring *previous,
    gint64 now, guint *n_missing, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (keyring), FALSE);
  g_return_val_if_fail (FLOWSIG_IS_KEYRING (previous), FALSE);
  g_return_val_if_fail (keyring != previous, FALSE);

  guint missing = keep_lists (keyring, previous, now / G_TIME_SPAN_SECOND);
  gboolean lost = has_lost_restriction (keyring, previous);

  ERR_clear_error ();
  if (n_missing)
    *n_missing = missing;
  if (lost)
    return flowsig_fail (error, SETTING,
        "a revoked or constrained CA's certificate is gone while one that it "
        "issued stays, as if a file were cut short; put it back, or remove "
        "both");
  return TRUE;
}
