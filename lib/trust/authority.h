/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks certificate chains against trusted issuers. */
#pragma once

#include "key/key-private.h"
#include "trust/revocation.h"

typedef struct _FlowsigAuthority FlowsigAuthority;

/* `issuers` holds X509 and `crls` holds X509_CRL. `expected_name` may be NULL.
 * Gives NULL if there is no issuer. */
FlowsigAuthority *flowsig_authority_new (const GPtrArray *issuers,
    const GPtrArray *crls, const gchar *expected_name);
void flowsig_authority_free (FlowsigAuthority *authority);

/* For times in the past: a later list counts, and so does the date on which it
 * retires a certificate. */
void flowsig_authority_use_signed_time (FlowsigAuthority *authority);
gboolean flowsig_authority_uses_signed_time (const FlowsigAuthority *authority);

/* In place of a time: the start of the sender's certificate. */
#define FLOWSIG_WHEN_ISSUED G_MININT64

/* In seconds since 1970, both included. */
typedef struct
{
  gint64 from;
  gint64 until;
} FlowsigSpan;

typedef struct
{
  /* When the answer holds. */
  FlowsigSpan span;
  gboolean spoils_key;
  /* Stands for the certificates that led to the issuer. Anyone can change a
   * chain's bytes and leave it valid, but only an issuer can change this. */
  guint8 path[FLOWSIG_DIGEST_SIZE];
} FlowsigApproval;

/* `chain` is DER certificates, the sender's first. If a trusted issuer made it,
 * returns the sender's key and fills `approval`; a date or a list may still be
 * a `problem` at that time. Otherwise returns NULL with a `problem`, and fills
 * only the span. `problem` owns its key, before and after. */
FlowsigKey *flowsig_authority_check (const FlowsigAuthority *authority,
    GBytes *chain, gint64 time, FlowsigApproval *approval,
    FlowsigProblem *problem) G_GNUC_WARN_UNUSED_RESULT;

/* Why a sender must be refused whatever the signatures, dates and lists say;
 * without a key. `path` borrows its X509 and any known issuers in order, and
 * gains those above them from `issuers`. */
FlowsigProblem flowsig_path_check (
    GPtrArray *path, const GPtrArray *issuers, const gchar *expected_name);
