/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading what a module left in OpenSSL's error queue. */
#include "base/error.h"
#include "base/printable.h"
#include "token/module.h"

/* PKCS#11 modules give the token's return value as their reason code. */
#define CKR_PIN_INCORRECT 0xa0
#define CKR_PIN_LEN_RANGE 0xa2
#define CKR_PIN_EXPIRED 0xa3
#define CKR_PIN_LOCKED 0xa4

gchar *
flowsig_uri_hide_pin (const gchar *location)
{
  const gchar *pin = strcasestr (location, "pin-value");

  /* In a mistyped URI, there is no telling where the PIN ends. */
  return pin
      ? g_strdup_printf ("%.*spin-value=...", (gint) (pin - location), location)
      : g_strdup (location);
}

static void
classify (FlowsigDiagnosis *diagnosis, gulong code, const gchar *text)
{
  gint reason = ERR_GET_LIB (code) >= ERR_LIB_USER ? ERR_GET_REASON (code) : 0;

  /* A TPM's return value comes only as text. */
  if ((reason >= CKR_PIN_INCORRECT && reason <= CKR_PIN_LEN_RANGE) ||
      strstr (text, "authorization HMAC check failed") ||
      strstr (text, "authorization failure without DA"))
    diagnosis->wrong_pin = TRUE;
  if (reason == CKR_PIN_EXPIRED || reason == CKR_PIN_LOCKED ||
      strstr (text, "DA lockout mode"))
    diagnosis->locked = TRUE;
  if (ERR_GET_LIB (code) == ERR_LIB_DSO)
    diagnosis->no_module = TRUE;
  if (strcasestr (text, "unable to load PKCS#11 module") ||
      strcasestr (text, "module initialization failed"))
    diagnosis->no_driver = TRUE;
}

FlowsigDiagnosis
flowsig_diagnose (void)
{
  FlowsigDiagnosis diagnosis = { .reason = "no reason given" };
  gboolean first = TRUE;
  const gchar *data;

  for (gulong code; (code = ERR_get_error_all (NULL, NULL, NULL, &data, NULL));
       first = FALSE) {
    const gchar *reason = ERR_reason_error_string (code);
    g_autofree gchar *text =
        g_strconcat (reason ? reason : "error", *data ? ": " : "", data, NULL);

    classify (&diagnosis, code, text);
    if (first) {
      g_autofree gchar *hidden = flowsig_uri_hide_pin (text);
      g_autofree gchar *shown = flowsig_printable (hidden);

      g_strlcpy (diagnosis.reason, shown, sizeof diagnosis.reason);
    }
  }
  return diagnosis;
}

gboolean
flowsig_blame_pin (const FlowsigToken *token, const FlowsigDiagnosis *diagnosis,
    GError **error)
{
  FlowsigModule *module = token->module;
  const gchar *message;

  if (diagnosis->wrong_pin)
    module->refused =
        g_slist_prepend (module->refused, g_strdup (token->attempt));
  if (diagnosis->locked)
    message = "the PIN is locked or has expired; have the token's "
              "administrator reset it, or wait for a TPM's lockout to end";
  else if (!module->pin && (diagnosis->wrong_pin || module->asked > 0))
    message = "the key needs a PIN; give it as the passphrase";
  else if (diagnosis->wrong_pin)
    message = "the PIN is wrong; correct it before the next try, because a few "
              "wrong ones lock the hardware";
  else
    return FALSE;
  g_set_error_literal (error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE, message);
  return TRUE;
}
