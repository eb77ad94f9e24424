/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/openssl.h"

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
  gchar *expected_name;
  GArray *bindings;
};

/* The keys that must not be trusted, because the lists or the expected name
 * refuse a certificate that was given for them: static reasons, by fingerprint.
 * It borrows from the keyring. */
GHashTable *flowsig_keyring_find_refused (FlowsigKeyring *keyring);
