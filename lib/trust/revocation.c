/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/revocation.h"

#include <openssl/x509v3.h>

gint64
flowsig_date_read (const ASN1_TIME *date)
{
  struct tm fields;

  return date && ASN1_TIME_to_tm (date, &fields) == 1 ? timegm (&fields) : 0;
}

/* Whoever holds a key chooses the signed time, so a date helps only with the
 * reasons that cast no doubt on who that is. */
static gboolean
is_retirement (const X509_REVOKED *entry)
{
  ASN1_ENUMERATED *code =
      X509_REVOKED_get_ext_d2i (entry, NID_crl_reason, NULL, NULL);
  glong reason = code ? ASN1_ENUMERATED_get (code) : CRL_REASON_UNSPECIFIED;

  ASN1_ENUMERATED_free (code);
  return reason == CRL_REASON_AFFILIATION_CHANGED ||
      reason == CRL_REASON_SUPERSEDED ||
      reason == CRL_REASON_CESSATION_OF_OPERATION;
}

/* RFC 5280, 5.3.2: it may have become invalid before the CA revoked it. */
static gint64
find_retirement_date (const X509_REVOKED *entry)
{
  gint found;
  ASN1_GENERALIZEDTIME *invalid =
      X509_REVOKED_get_ext_d2i (entry, NID_invalidity_date, &found, NULL);
  gint64 date = flowsig_date_read (X509_REVOKED_get0_revocationDate (entry));

  if (found != -1)
    date = MIN (date, flowsig_date_read (invalid));
  ASN1_GENERALIZEDTIME_free (invalid);
  return date;
}

/* OpenSSL reads only one list for each issuer. No signature is needed to
 * refuse. */
static gint64
find_start (X509 *certificate, const GPtrArray *crls, gboolean at_signed_time)
{
  gint64 from = FLOWSIG_REVOKED_NEVER;
  X509_REVOKED *entry;

  for (guint i = 0; i < crls->len; i++) {
    if (X509_CRL_get0_by_cert (crls->pdata[i], &entry, certificate) != 1)
      continue;
    if (!at_signed_time || !is_retirement (entry))
      return FLOWSIG_REVOKED_ALWAYS;

    gint64 date = find_retirement_date (entry);
    from = MIN (from, date);
  }
  return from;
}

FlowsigRevocation
flowsig_revocation_find (
    const GPtrArray *path, const GPtrArray *crls, gboolean at_signed_time)
{
  gint64 own = find_start (path->pdata[0], crls, at_signed_time);
  gint64 above = FLOWSIG_REVOKED_NEVER;

  for (guint i = 1; i < path->len; i++) {
    gint64 from = find_start (path->pdata[i], crls, at_signed_time);

    above = MIN (above, from);
  }
  /* A stolen issuer could put anybody's key under a revoked serial number. */
  return (FlowsigRevocation){ MIN (own, above),
    at_signed_time && own == FLOWSIG_REVOKED_ALWAYS &&
        above != FLOWSIG_REVOKED_ALWAYS,
    above <= own };
}

FlowsigProblem
flowsig_revocation_describe (
    const FlowsigRevocation *revocation, FlowsigProblem other)
{
  other.text = FLOWSIG_PROBLEM_REVOKED;
  if (!other.fault)
    other.fault = revocation->is_issuers
        ? FLOWSIG_CERTIFICATE_FAULT_ISSUER_REVOKED
        : FLOWSIG_CERTIFICATE_FAULT_REVOKED;
  return other;
}
