/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* libp11's ENGINE, for systems without the pkcs11 provider. The caller keeps
 * these calls, and the use of their keys, to one thread at a time. */
#pragma once

#include "base/openssl.h"

#include <openssl/ui.h>

#if defined(OPENSSL_NO_ENGINE) || defined(OPENSSL_NO_DEPRECATED_3_0)
#define FLOWSIG_HAS_ENGINES 0
#else
#define FLOWSIG_HAS_ENGINES 1
#endif

/* FALSE if it is not installed, or this OpenSSL has no engines. The engine asks
 * `ui`, with `ui_data`, whenever it needs a PIN; both must last for good. */
gboolean flowsig_engine_start (UI_METHOD *ui, gpointer ui_data);

/* The engine keeps the last PIN, and would try it on any token. */
gboolean flowsig_engine_holds_pin (void);

EVP_PKEY *flowsig_engine_load (const gchar *uri, const gchar *pin);
