/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which certificates and revocation lists can take each other's place. */
#pragma once

#include "base/openssl.h"

/* Equal for a CA's certificate and its renewals. */
GBytes *flowsig_issuer_identify (X509 *issuer);
/* Equal for the lists that one issuer makes of the same certificates. */
GBytes *flowsig_crl_identify (X509_CRL *crl);
