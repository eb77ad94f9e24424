/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "token/module.h"

#include "base/error.h"

#include <openssl/provider.h>
#include <openssl/store.h>

/* Ends the search in a store that fails without ever reaching its end. */
#define MAX_STORE_ERRORS 16

static FlowsigModule pkcs11_module = {
  .provider = "pkcs11",
#if FLOWSIG_HAS_ENGINES
  .how_to_install = "install pkcs11-provider or, where there is none, libp11's "
                    "engine (libengine-pkcs11-openssl)",
#else
  .how_to_install = "install pkcs11-provider; this flowsig was built without "
                    "OpenSSL's engines, so it cannot use libp11's",
#endif
  .how_to_reach = FLOWSIG_DRIVER_ADVICE,
  .how_to_find = "check that the token is plugged in, and compare token= and "
                 "object= with 'p11tool --login --list-privkeys'; if the token "
                 "is not listed, " FLOWSIG_DRIVER_ADVICE,
};

static FlowsigModule tpm_module = {
  .provider = "tpm2",
  .how_to_install = "install tpm2-openssl",
  .how_to_reach = "check that this user may open /dev/tpmrm0 (the group tss), "
                  "or name the TPM in TPM2OPENSSL_TCTI",
  .how_to_find = "compare the URI with 'tpm2_getcap handles-persistent'",
};

/* Whatever else the application or openssl.cnf has loaded. */
static FlowsigModule other_module = {
  .how_to_reach = "check its provider's settings",
  .how_to_find = "try the URI with 'openssl storeutl -keys'",
};

static gboolean
default_context_opens (const gchar *scheme)
{
  ERR_set_mark ();
  OSSL_STORE_LOADER *loader = OSSL_STORE_LOADER_fetch (NULL, scheme, NULL);
  gboolean found = loader != NULL;

  OSSL_STORE_LOADER_free (loader);
  ERR_pop_to_mark ();
  return found;
}

FlowsigModule *
flowsig_module_for_location (const gchar *location)
{
  const gchar *scheme = g_uri_peek_scheme (location);

  /* A file's name may have a colon too. */
  if (!scheme || g_str_equal (scheme, "file") ||
      g_file_test (location, G_FILE_TEST_EXISTS))
    return NULL;
  if (g_str_equal (scheme, "pkcs11"))
    return &pkcs11_module;
  if (g_str_equal (scheme, "handle") || g_str_equal (scheme, "object"))
    return &tpm_module;
  return default_context_opens (scheme) ? &other_module : NULL;
}

/* To be asked again means that the PIN was wrong, or is about to go to another
 * token. */
static gint
give_pin_once (FlowsigModule *module, UI *ui, UI_STRING *prompt)
{
  if (UI_get_string_type (prompt) != UIT_PROMPT)
    return 1;
  return module && module->asked++ == 0 && module->pin &&
      UI_set_result (ui, prompt, module->pin) == 0;
}

/* These two stand in for the terminal. */
static gint
answer_prompt (UI *ui, UI_STRING *prompt)
{
  return give_pin_once (UI_get0_user_data (ui), ui, prompt);
}

static gint
answer_default_prompt (UI *ui, UI_STRING *prompt)
{
  return pkcs11_module.asked == 0 && give_pin_once (&pkcs11_module, ui, prompt);
}

void
flowsig_module_enter (const FlowsigToken *token)
{
  g_mutex_lock (&token->module->lock);
  token->module->pin = token->pin;
  token->module->asked = 0;
  if (token->module == &pkcs11_module)
    flowsig_prompts_divert (answer_default_prompt);
  ERR_clear_error ();
}

void
flowsig_module_leave (const FlowsigToken *token)
{
  /* The context may be freed before this thread ends. */
  if (token->own_providers[0])
    OPENSSL_thread_stop_ex (token->context);
  ERR_clear_error ();
  flowsig_prompts_restore ();
  token->module->pin = NULL;
  g_mutex_unlock (&token->module->lock);
}

void
flowsig_module_clear_key (FlowsigToken *token)
{
  g_clear_pointer (&token->pkey, EVP_PKEY_free);
  if (token->own_providers[0]) {
    g_clear_pointer (&token->own_providers[1], OSSL_PROVIDER_unload);
    g_clear_pointer (&token->own_providers[0], OSSL_PROVIDER_unload);
    g_clear_pointer (&token->context, OSSL_LIB_CTX_free);
  }
}

static gboolean
make_context (FlowsigToken *token)
{
  token->context = OSSL_LIB_CTX_new ();
  if (!token->context)
    return FALSE;
  token->own_providers[0] = OSSL_PROVIDER_load (token->context, "default");
  if (!token->own_providers[0]) {
    g_clear_pointer (&token->context, OSSL_LIB_CTX_free);
    return FALSE;
  }
  token->own_providers[1] =
      OSSL_PROVIDER_load (token->context, token->module->provider);
  return token->own_providers[1] != NULL;
}

static gboolean
refuse_unreachable (const FlowsigModule *module,
    const FlowsigDiagnosis *diagnosis, GError **error)
{
  return flowsig_fail (error, SETTING,
      "the hardware cannot be reached (%s); %s", diagnosis->reason,
      module->how_to_reach);
}

/* Tries what is left after make_context() has failed. */
static gboolean
fall_back (FlowsigToken *token, const gchar *scheme, GError **error)
{
  FlowsigModule *module = token->module;
  /* The errors' text is in the provider, which is about to be unloaded. */
  FlowsigDiagnosis diagnosis = flowsig_diagnose ();

  flowsig_module_clear_key (token);
#if FLOWSIG_HAS_ENGINES
  module->uses_engine =
      module == &pkcs11_module && flowsig_engine_start (module);
#endif
  if (module->uses_engine || default_context_opens (scheme))
    return TRUE;
  if (!diagnosis.no_module)
    return refuse_unreachable (module, &diagnosis, error);
  return flowsig_fail (error, SETTING, "OpenSSL has no module for %s: URIs; %s",
      scheme, module->how_to_install);
}

static gboolean
choose_context (FlowsigToken *token, const gchar *scheme, GError **error)
{
  FlowsigModule *module = token->module;

  if (!module->ui)
    module->ui = UI_create_method ("flowsig");
  if (!module->ui || UI_method_set_reader (module->ui, answer_prompt) != 0)
    return flowsig_fail_openssl (error, "prepare to pass a PIN");

  /* On one connection, two keys with the same handle would share a password,
   * and freeing either would close both. */
  if (module == &tpm_module)
    return make_context (token) || fall_back (token, scheme, error);

  if (module == &pkcs11_module && !module->started) {
    if (!default_context_opens (scheme) && !make_context (token) &&
        !fall_back (token, scheme, error))
      return FALSE;
    module->started = TRUE;
    module->context = token->context;
    token->own_providers[0] = token->own_providers[1] = NULL;
  }
  token->context = module->context;
  return TRUE;
}

/* pkcs11-provider also lists its own copy of a key that is in use, and its
 * EVP_PKEY_eq() does not know the two as one. */
static gboolean
is_same_key (const EVP_PKEY *one, const EVP_PKEY *other)
{
  guint8 *a = NULL, *b = NULL;
  gint size = i2d_PUBKEY (one, &a);
  gboolean same = size > 0 && i2d_PUBKEY (other, &b) == size &&
      memcmp (a, b, (gsize) size) == 0;

  OPENSSL_free (a);
  OPENSSL_free (b);
  return same;
}

/* Sets `several`, and returns NULL, if the URI leaves a choice. */
static EVP_PKEY *
load_from_store (const FlowsigToken *token, const gchar *uri, gboolean *several)
{
  FlowsigModule *module = token->module;
  OSSL_STORE_CTX *store = OSSL_STORE_open_ex (
      uri, token->context, NULL, module->ui, module, NULL, NULL, NULL);
  g_autoptr (EVP_PKEY) pkey = NULL;
  guint errors = 0;

  if (!store)
    return NULL;
  while (!*several && errors < MAX_STORE_ERRORS && !OSSL_STORE_eof (store)) {
    OSSL_STORE_INFO *info = OSSL_STORE_load (store);

    /* To go on after a failed login could be to try the PIN again. */
    if (!info && module->asked > 0 && !pkey)
      break;
    if (!info)
      errors++;
    else if (OSSL_STORE_INFO_get_type (info) == OSSL_STORE_INFO_PKEY && pkey)
      *several = !is_same_key (pkey, OSSL_STORE_INFO_get0_PKEY (info));
    else if (OSSL_STORE_INFO_get_type (info) == OSSL_STORE_INFO_PKEY)
      pkey = OSSL_STORE_INFO_get1_PKEY (info);
    OSSL_STORE_INFO_free (info);
  }
  OSSL_STORE_close (store);
  return *several ? NULL : g_steal_pointer (&pkey);
}

static EVP_PKEY *
load_with_pin (const FlowsigToken *token, const gchar *uri, const gchar *pin,
    gboolean *several)
{
  token->module->pin = pin;
  token->module->asked = 0;
  ERR_clear_error ();
  return load_from_store (token, uri, several);
}

/* pkcs11-provider would try the PIN on every token that matches, and does not
 * say when one refuses it. A load without the PIN costs no try, and counts the
 * tokens that are not logged in. */
static gboolean
load_from_provider (FlowsigToken *token, const gchar *uri, gboolean *several,
    gboolean *wrong_pin, GError **error)
{
  FlowsigModule *module = token->module;

  token->pkey = load_with_pin (token, uri, NULL, several);
  if (!token->pkey && !*several && module->asked > 0 && token->pin) {
    if (module->asked > 1)
      return flowsig_fail (error, SETTING,
          "several tokens match, and the PIN would cost the others a try; name "
          "one, as with token= or serial=");
    token->pkey = load_with_pin (token, uri, token->pin, several);
    if (!token->pkey && !*several) {
      token->pkey = load_with_pin (token, uri, NULL, several);
      *wrong_pin = !token->pkey && module->asked > 0;
    }
  }
  module->pin = token->pin;
  return TRUE;
}

gboolean
flowsig_module_load_key (FlowsigToken *token, const gchar *uri, GError **error)
{
  FlowsigModule *module = token->module;
  gboolean several = FALSE, wrong_pin = FALSE;

  if (!choose_context (token, g_uri_peek_scheme (uri), error))
    return FALSE;
  ERR_clear_error ();

  if (module != &pkcs11_module)
    token->pkey = load_from_store (token, uri, &several);
#if FLOWSIG_HAS_ENGINES
  else if (module->uses_engine)
    token->pkey = flowsig_engine_load (module, uri);
#endif
  else if (!load_from_provider (token, uri, &several, &wrong_pin, error))
    return FALSE;

  if (several)
    return flowsig_fail (error, SETTING,
        "several private keys match; name one, as with object= or id=");
  if (token->pkey)
    return TRUE;

  FlowsigDiagnosis diagnosis = flowsig_diagnose ();
  diagnosis.wrong_pin |= wrong_pin;
  if (flowsig_blame_pin (token, &diagnosis, error))
    return FALSE;
  if (diagnosis.no_driver)
    return refuse_unreachable (module, &diagnosis, error);
  return flowsig_fail (error, NO_KEY,
      "no such token or private key was found (%s); %s", diagnosis.reason,
      module->how_to_find);
}
