/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "trust/revocation.h"

#include <flowsig/keyring.h>

typedef struct
{
  gint64 ssrc;
  /* NULL for nobody. */
  gchar *signer;
} FlowsigBinding;

/* A certificate that was given as a trusted key. */
typedef struct
{
  X509 *certificate;
  /* NULL if it was left out, as a CA's. */
  FlowsigKey *key;
} FlowsigPinned;

struct _FlowsigKeyring
{
  GObject parent;

  GPtrArray *keys;
  /* The fingerprints of `keys`, which own them. */
  GHashTable *fingerprints;
  GArray *pinned;
  /* For describing files: a certificate's purpose is not checked. */
  gboolean takes_any_purpose;

  /* X509 and X509_CRL. */
  GPtrArray *issuers;
  GPtrArray *crls;
  /* Those of `crls` that only an earlier keyring's files had. */
  GHashTable *missing_crls;
  gchar *expected_name;
  gboolean uses_signed_time;
  GArray *bindings;
};

/* What is held against the certificates that were given for one key. */
typedef struct
{
  /* It borrows the key, which it has even if nothing else is wrong. */
  FlowsigProblem problem;
  FlowsigRevocation revocation;
} FlowsigObjection;

/* FlowsigObjections by fingerprint, which it borrows from the keyring. */
GHashTable *flowsig_keyring_find_objections (
    FlowsigKeyring *keyring, gboolean at_signed_time);
