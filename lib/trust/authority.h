/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks certificate chains against trusted issuers. */
#pragma once

#include "key/key-private.h"

typedef struct _FlowsigAuthority FlowsigAuthority;

/* `issuers` holds X509 and `crls` holds X509_CRL. `expected_name` may be NULL.
 * Gives NULL if there is no issuer. */
FlowsigAuthority *flowsig_authority_new (const GPtrArray *issuers,
    const GPtrArray *crls, const gchar *expected_name);
void flowsig_authority_free (FlowsigAuthority *authority);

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
  /* Stands for the certificates that led to the issuer. Anyone can change a
   * chain's bytes and leave it valid, but only an issuer can change this. */
  guint8 path[FLOWSIG_DIGEST_SIZE];
} FlowsigApproval;

/* `chain` is DER certificates, the sender's first. Returns the sender's key
 * and fills `approval`, or returns NULL with a static `problem`. */
FlowsigKey *flowsig_authority_check (const FlowsigAuthority *authority,
    GBytes *chain, gint64 now, FlowsigApproval *approval, const gchar **problem)
    G_GNUC_WARN_UNUSED_RESULT;

/* Why a sender must be refused whatever the signatures and dates say, or NULL.
 * `path` borrows its X509 and any known issuers in order, and gains those above
 * them from `issuers`. */
const gchar *flowsig_path_check (GPtrArray *path, const GPtrArray *issuers,
    const GPtrArray *crls, const gchar *expected_name);
