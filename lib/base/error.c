/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/error.h"

#include <openssl/err.h>

/**
 * flowsig_error_quark:
 *
 * Gives the domain of the library's errors. In C, write `FLOWSIG_ERROR`.
 *
 * Returns: the domain whose codes are #FlowsigError
 */
GQuark
flowsig_error_quark (void)
{
  return g_quark_from_static_string ("flowsig-error-quark");
}

void
flowsig_set_openssl_error (GError **error, const gchar *action)
{
  const gchar *reason = ERR_reason_error_string (ERR_peek_last_error ());

  g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_CRYPTO,
      "OpenSSL could not %s: %s", action, reason ? reason : "no reason given");
  ERR_clear_error ();
}
