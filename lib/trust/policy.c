/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a keyring holds besides keys: trusted issuers, and who may use an SSRC.
 */
#include "trust/authority.h"
#include "key/certificate.h"
#include "trust/keyring-private.h"

static gboolean
take_all (GPtrArray *into, GPtrArray *loaded)
{
  if (loaded)
    g_ptr_array_extend_and_steal (into, loaded);
  return loaded != NULL;
}

/* OpenSSL sorts a list at its first search. That must not be left to a
 * verifier, which has packets waiting and may share it with other threads. */
static void
sort_entries (X509_CRL *crl)
{
  const X509_REVOKED *first =
      sk_X509_REVOKED_value (X509_CRL_get_REVOKED (crl), 0);

  if (first)
    X509_CRL_get0_by_serial (crl, NULL, X509_REVOKED_get0_serialNumber (first));
}

/**
 * flowsig_keyring_load_issuers:
 * @keyring: a keyring
 * @location: (type filename): the path or file URI of CA certificates
 * @error: return location for an error
 *
 * Also trusts any key whose chain, sent in the stream, leads to one of these
 * certificates and is valid at the time that the verifier is given.
 *
 * Returns: %TRUE if there was at least one certificate, and nothing wrong
 */
gboolean
flowsig_keyring_load_issuers (
    FlowsigKeyring *keyring, const gchar *location, GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_KEYRING (keyring) && location != NULL, FALSE);

  return take_all (keyring->issuers,
      flowsig_load_x509 (location, FLOWSIG_ITEM_CERTIFICATE, error));
}

/**
 * flowsig_keyring_load_crls:
 * @keyring: a keyring
 * @location: (type filename): the path or file URI of revocation lists
 * @error: return location for an error
 *
 * Reads certificate revocation lists. From then on a chain is trusted only if
 * its sender's issuer has a current list here, and no list revokes any part of
 * it. A certificate that was loaded as a key needs no list, but is refused if
 * one revokes it. For recordings, see flowsig_keyring_set_use_signed_time().
 *
 * Returns: %TRUE if there was at least one list, and nothing wrong
 */
gboolean
flowsig_keyring_load_crls (
    FlowsigKeyring *keyring, const gchar *location, GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_KEYRING (keyring) && location != NULL, FALSE);

  GPtrArray *crls = flowsig_load_x509 (location, FLOWSIG_ITEM_CRL, error);

  for (guint i = 0; crls && i < crls->len; i++)
    sort_entries (crls->pdata[i]);
  return take_all (keyring->crls, crls);
}

/**
 * flowsig_keyring_set_expected_name:
 * @keyring: a keyring
 * @name: (nullable): a name, or a dot and a domain for any name under it
 *
 * Restricts trust to one name or domain. A sender's certificate, sent in the
 * stream or loaded as a key, is trusted only if it has this DNS name or,
 * without DNS names, this common name; or this IP address; or this serial
 * number in its subject, given as "serialNumber=1A2B". Without a DNS name or a
 * common name, "1A2B" will do.
 */
void
flowsig_keyring_set_expected_name (FlowsigKeyring *keyring, const gchar *name)
{
  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring));

  g_free (keyring->expected_name);
  keyring->expected_name = g_strdup (name);
}

/**
 * flowsig_keyring_set_use_signed_time:
 * @keyring: a keyring
 * @use_signed_time: whether to judge certificates at each packet's signed time,
 *   as a verifier for recordings always does
 *
 * Chooses the time at which certificates are judged. A list then counts unless
 * it had expired by that time. A certificate that it revokes as superseded, or
 * for a change of affiliation or an end of operation, still proves what was
 * signed before; with any other reason, or none, it proves nothing. A signer
 * can claim any time, so this is not for live media.
 */
void
flowsig_keyring_set_use_signed_time (
    FlowsigKeyring *keyring, gboolean use_signed_time)
{
  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring));

  keyring->uses_signed_time = use_signed_time;
}

/**
 * flowsig_keyring_bind_ssrc:
 * @keyring: a keyring
 * @ssrc: an SSRC, or -1 for all that are not bound themselves
 * @signer: (nullable): a key's fingerprint or name, or %NULL for nobody
 *
 * Lets only the signers bound to it speak for an SSRC, in RTP and in RTCP. They
 * must be trusted too.
 */
void
flowsig_keyring_bind_ssrc (
    FlowsigKeyring *keyring, gint64 ssrc, const gchar *signer)
{
  g_return_if_fail (FLOWSIG_IS_KEYRING (keyring));
  g_return_if_fail (ssrc >= -1 && ssrc <= G_MAXUINT32);

  FlowsigBinding binding = { ssrc, g_strdup (signer) };
  g_array_append_val (keyring->bindings, binding);
}

GHashTable *
flowsig_keyring_find_objections (
    FlowsigKeyring *keyring, gboolean at_signed_time)
{
  GHashTable *objections =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  const FlowsigPinned *pinned = (gconstpointer) keyring->pinned->data;

  if (keyring->crls->len == 0 && !keyring->expected_name)
    return objections;

  g_autoptr (GPtrArray) issuers = g_ptr_array_new ();
  g_autoptr (GPtrArray) path = g_ptr_array_new ();
  g_ptr_array_extend (issuers, keyring->issuers, NULL, NULL);
  for (guint i = 0; i < keyring->pinned->len; i++)
    if (!pinned[i].key)
      g_ptr_array_add (issuers, pinned[i].certificate);

  for (guint i = 0; i < keyring->pinned->len; i++) {
    if (!pinned[i].key)
      continue;
    g_ptr_array_set_size (path, 0);
    g_ptr_array_add (path, pinned[i].certificate);

    gchar *name = pinned[i].key->fingerprint_hex;
    const FlowsigObjection *other = g_hash_table_lookup (objections, name);
    FlowsigObjection own = { flowsig_path_check (
        path, issuers, keyring->expected_name) };

    own.problem.key = pinned[i].key;
    own.revocation =
        flowsig_revocation_find (path, keyring->crls, at_signed_time);
    if (other) {
      own.problem = own.problem.text ? own.problem : other->problem;
      if (other->revocation.from < own.revocation.from)
        own.revocation.is_issuers = other->revocation.is_issuers;
      own.revocation.from = MIN (own.revocation.from, other->revocation.from);
      own.revocation.spoils_key |= other->revocation.spoils_key;
    }
    g_hash_table_insert (objections, name, g_memdup2 (&own, sizeof own));
  }
  ERR_clear_error ();
  return objections;
}
