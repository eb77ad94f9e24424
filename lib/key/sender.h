/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a certificate says of its holder: its names, and what it may be used
 * for. Problems are static text, and NULL means none. */
#pragma once

#include "base/openssl.h"

/* The first name, as printable text, or NULL. */
gchar *flowsig_sender_find_name (const X509 *sender);

/* `expected` is a name, or a dot and a domain. */
gboolean flowsig_sender_has_name (const X509 *sender, const gchar *expected);

/* Whether every name keeps to the issuer's constraints on DNS names. */
gboolean flowsig_sender_obeys (const X509 *sender, const X509 *issuer);

/* Whether it was made for a CA. */
gboolean flowsig_certificate_is_ca (X509 *certificate);

/* Whether its extended key usage, which limits an issuer too, suits a device.
 */
gboolean flowsig_certificate_suits_devices (X509 *certificate);

/* Why its holder may not sign streams. */
const gchar *flowsig_sender_check_purpose (X509 *sender);
