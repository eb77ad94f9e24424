/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/base.h>

/* Sets the error, and returns FALSE. */
#define flowsig_fail(error, code, ...) \
  (g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_##code, __VA_ARGS__), FALSE)

/* Sets the error, and returns NULL. */
#define flowsig_fail_null(error, code, ...) \
  (g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_##code, __VA_ARGS__), NULL)

/* Like flowsig_fail() for a failed OpenSSL call, with OpenSSL's reason. */
#define flowsig_fail_openssl(error, action) \
  (flowsig_set_openssl_error (error, action), FALSE)

void flowsig_set_openssl_error (GError **error, const gchar *action);
