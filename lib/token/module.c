/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "token/module.h"

#include "base/error.h"
#include "token/engine.h"
#include "token/prompt.h"
#include "token/uri.h"

#include <openssl/provider.h>
#include <openssl/store.h>

/* Ends the search in a store that fails without ever reaching its end. */
#define MAX_STORE_ERRORS 16

struct _FlowsigModule
{
  const gchar *provider;
  const gchar *how_to_install;
  const gchar *how_to_reach;
  const gchar *how_to_find;

  /* Neither a TPM connection nor every PKCS#11 driver is safe for threads. */
  GMutex lock;
  /* The PKCS#11 module stays loaded for good, since unloading a driver closes
   * the sessions of everything else in the process. */
  gboolean started;
  gboolean uses_engine;
  OSSL_LIB_CTX *context;
  UI_METHOD *ui;

  const gchar *pin;
  /* How often it has asked for the PIN. */
  guint asked;
};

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
flowsig_module_enter (const FlowsigModuleKey *key, const gchar *pin)
{
  g_mutex_lock (&key->module->lock);
  key->module->pin = pin;
  key->module->asked = 0;
  if (key->module == &pkcs11_module)
    flowsig_prompts_divert (answer_default_prompt);
  ERR_clear_error ();
}

void
flowsig_module_leave (const FlowsigModuleKey *key)
{
  /* The context may be freed before this thread ends. */
  if (key->own_providers[0])
    OPENSSL_thread_stop_ex (key->context);
  ERR_clear_error ();
  flowsig_prompts_restore ();
  key->module->pin = NULL;
  g_mutex_unlock (&key->module->lock);
}

void
flowsig_module_clear_key (FlowsigModuleKey *key)
{
  g_clear_pointer (&key->pkey, EVP_PKEY_free);
  if (key->own_providers[0]) {
    g_clear_pointer (&key->own_providers[1], OSSL_PROVIDER_unload);
    g_clear_pointer (&key->own_providers[0], OSSL_PROVIDER_unload);
    g_clear_pointer (&key->context, OSSL_LIB_CTX_free);
  }
}

static gboolean
make_context (FlowsigModuleKey *key)
{
  key->context = OSSL_LIB_CTX_new ();
  if (!key->context)
    return FALSE;
  key->own_providers[0] = OSSL_PROVIDER_load (key->context, "default");
  if (!key->own_providers[0]) {
    g_clear_pointer (&key->context, OSSL_LIB_CTX_free);
    return FALSE;
  }
  key->own_providers[1] =
      OSSL_PROVIDER_load (key->context, key->module->provider);
  return key->own_providers[1] != NULL;
}

static gboolean
refuse_unreachable (
    const FlowsigModule *module, const FlowsigTrouble *trouble, GError **error)
{
  return flowsig_fail (error, SETTING,
      "the hardware cannot be reached (%s); %s", trouble->reason,
      module->how_to_reach);
}

/* Tries what is left after make_context() has failed. */
static gboolean
fall_back (FlowsigModuleKey *key, const gchar *scheme, GError **error)
{
  FlowsigModule *module = key->module;
  /* The errors' text is in the provider, which is about to be unloaded. */
  FlowsigTrouble trouble = flowsig_trouble_collect ();

  flowsig_module_clear_key (key);
  module->uses_engine =
      module == &pkcs11_module && flowsig_engine_start (module->ui, module);
  if (module->uses_engine || default_context_opens (scheme))
    return TRUE;
  if (!trouble.no_module)
    return refuse_unreachable (module, &trouble, error);
  return flowsig_fail (error, SETTING, "OpenSSL has no module for %s: URIs; %s",
      scheme, module->how_to_install);
}

static gboolean
choose_context (FlowsigModuleKey *key, const gchar *scheme, GError **error)
{
  FlowsigModule *module = key->module;

  if (!module->ui)
    module->ui = UI_create_method ("flowsig");
  if (!module->ui || UI_method_set_reader (module->ui, answer_prompt) != 0)
    return flowsig_fail_openssl (error, "prepare to pass a PIN");

  /* On one connection, two keys with the same handle would share a password,
   * and freeing either would close both. */
  if (module == &tpm_module)
    return make_context (key) || fall_back (key, scheme, error);

  if (module == &pkcs11_module && !module->started) {
    if (!default_context_opens (scheme) && !make_context (key) &&
        !fall_back (key, scheme, error))
      return FALSE;
    module->started = TRUE;
    module->context = key->context;
    key->own_providers[0] = key->own_providers[1] = NULL;
  }
  key->context = module->context;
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
load_from_store (
    const FlowsigModuleKey *key, const gchar *uri, gboolean *several)
{
  FlowsigModule *module = key->module;
  OSSL_STORE_CTX *store = OSSL_STORE_open_ex (
      uri, key->context, NULL, module->ui, module, NULL, NULL, NULL);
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
load_from_engine (FlowsigModule *module, const gchar *uri)
{
  if (module->pin || !flowsig_engine_holds_pin ())
    return flowsig_engine_load (uri, module->pin);
  module->asked = 1;
  return NULL;
}

static EVP_PKEY *
load_with_pin (const FlowsigModuleKey *key, const gchar *uri, const gchar *pin,
    gboolean *several)
{
  key->module->pin = pin;
  key->module->asked = 0;
  ERR_clear_error ();
  return load_from_store (key, uri, several);
}

/* pkcs11-provider would try the PIN on every token that matches, and does not
 * say when one refuses it. A load without the PIN costs no try, and counts the
 * tokens that are not logged in. */
static gboolean
load_from_provider (FlowsigModuleKey *key, const gchar *uri, gboolean *several,
    gboolean *wrong_pin, GError **error)
{
  FlowsigModule *module = key->module;
  const gchar *pin = module->pin;

  key->pkey = load_with_pin (key, uri, NULL, several);
  if (!key->pkey && !*several && module->asked > 0 && pin) {
    if (module->asked > 1)
      return flowsig_fail (error, SETTING,
          "several tokens match, and the PIN would cost the others a try; name "
          "one, as with token= or serial=");
    key->pkey = load_with_pin (key, uri, pin, several);
    if (!key->pkey && !*several) {
      key->pkey = load_with_pin (key, uri, NULL, several);
      *wrong_pin = !key->pkey && module->asked > 0;
    }
  }
  module->pin = pin;
  return TRUE;
}

gboolean
flowsig_module_blame_pin (
    const FlowsigModule *module, const FlowsigTrouble *trouble, GError **error)
{
  const gchar *message;

  if (trouble->locked)
    message = "the PIN is locked or has expired; have the token's "
              "administrator reset it, or wait for a TPM's lockout to end";
  else if (!module->pin && (trouble->wrong_pin || module->asked > 0))
    message = "the key needs a PIN; give it as the passphrase";
  else if (trouble->wrong_pin)
    message = "the PIN is wrong; correct it before the next try, because a few "
              "wrong ones lock the hardware";
  else
    return FALSE;
  g_set_error_literal (error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE, message);
  return TRUE;
}

static void
explain_no_key (
    const FlowsigModule *module, gboolean *wrong_pin, GError **error)
{
  FlowsigTrouble trouble = flowsig_trouble_collect ();

  trouble.wrong_pin |= *wrong_pin;
  *wrong_pin = trouble.wrong_pin;
  if (flowsig_module_blame_pin (module, &trouble, error))
    return;
  if (trouble.no_driver)
    refuse_unreachable (module, &trouble, error);
  else
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "no such token or private key was found (%s); %s", trouble.reason,
        module->how_to_find);
}

gboolean
flowsig_module_load_key (FlowsigModuleKey *key, const gchar *uri,
    gboolean *wrong_pin, GError **error)
{
  FlowsigModule *module = key->module;
  gboolean several = FALSE;

  if (!choose_context (key, g_uri_peek_scheme (uri), error))
    return FALSE;
  ERR_clear_error ();

  if (module != &pkcs11_module)
    key->pkey = load_from_store (key, uri, &several);
  else if (module->uses_engine)
    key->pkey = load_from_engine (module, uri);
  else if (!load_from_provider (key, uri, &several, wrong_pin, error))
    return FALSE;

  if (several)
    return flowsig_fail (error, SETTING,
        "several private keys match; name one, as with object= or id=");
  if (!key->pkey)
    explain_no_key (module, wrong_pin, error);
  return key->pkey != NULL;
}
