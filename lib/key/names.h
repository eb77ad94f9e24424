/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sender's names, and the constraints that its issuers put on them.
 *
 * Its host names are its DNS names or, without any, its common names. One that
 * breaks a constraint refuses the certificate. Its aliases are its IP addresses
 * and serial numbers. One that an issuer may not give just does not count.
 *
 * A `path` has the sender's X509, and then those of its issuers. */
#pragma once

#include "base/openssl.h"
#include "key/key-private.h"

/* Host names and then aliases, as printable text. */
GStrv flowsig_names_list (X509 *sender);

/* Sets the name and the aliases of a key that nobody else has yet. */
void flowsig_names_give (FlowsigKey *key, X509 *const *path, guint length);

/* `expected` is a name, or a dot and a domain. */
gboolean flowsig_names_match (
    X509 *const *path, guint length, const gchar *expected);
gboolean flowsig_key_has_alias (const FlowsigKey *key, const gchar *expected);

gboolean flowsig_names_obey (X509 *sender, const X509 *issuer);
