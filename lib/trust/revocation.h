/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What revocation lists say of a sender. */
#pragma once

#include "base/openssl.h"
#include "format/problem.h"

#define FLOWSIG_REVOKED_NEVER G_MAXINT64
#define FLOWSIG_REVOKED_ALWAYS G_MININT64

typedef struct
{
  /* The first second in which it is refused, or one of the two above. */
  gint64 from;
  /* Others may hold its key, so no other certificate makes up for this one. */
  gboolean spoils_key;
  /* An issuer's certificate is refused from then, too. */
  gboolean is_issuers;
} FlowsigRevocation;

/* `path` has the sender's X509 and then its issuers'. Unless they are judged
 * `at_signed_time`, any entry counts for all times and spoils no key. */
FlowsigRevocation flowsig_revocation_find (
    const GPtrArray *path, const GPtrArray *crls, gboolean at_signed_time);

/* What to say of a sender once it is revoked. One that `other` refuses anyway
 * is not the sender that the receiver waits for, and keeps that fault. */
FlowsigProblem flowsig_revocation_describe (
    const FlowsigRevocation *revocation, FlowsigProblem other);

/* In seconds since 1970; 0 if it is NULL or cannot be read. */
gint64 flowsig_date_read (const ASN1_TIME *date);
