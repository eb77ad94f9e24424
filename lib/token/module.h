/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The OpenSSL providers and the engine that reach hardware. */
#pragma once

#include "token/token.h"

#include <openssl/ui.h>

#if defined(OPENSSL_NO_ENGINE) || defined(OPENSSL_NO_DEPRECATED_3_0)
#define FLOWSIG_HAS_ENGINES 0
#else
#define FLOWSIG_HAS_ENGINES 1
#endif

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
  /* Attempts that the hardware refused. An application that restarts its
   * pipeline after each error would otherwise lock the token in a moment. */
  GSList *refused;
};

struct _FlowsigToken
{
  FlowsigModule *module;
  /* Some keys want it for each signature. */
  gchar *pin;
  /* A hash of the URI and the PIN. */
  gchar *attempt;

  /* NULL where the default context serves. */
  OSSL_LIB_CTX *context;
  /* The providers in it, if it is this key's alone. */
  OSSL_PROVIDER *own_providers[2];
  EVP_PKEY *pkey;
  /* Keeps OpenSSL from handing the signing to a provider without the key. */
  gchar *properties;
};

/* All the calls below, and all use of the key, go between these two. In
 * between, the module can have the token's PIN once. */
void flowsig_module_enter (const FlowsigToken *token);
void flowsig_module_leave (const FlowsigToken *token);

/* Sets the context and the key, which need clearing even after a failure. */
gboolean flowsig_module_load_key (
    FlowsigToken *token, const gchar *uri, GError **error);
void flowsig_module_clear_key (FlowsigToken *token);

/* libp11's ENGINE, for systems without the pkcs11 provider. FALSE if it is not
 * installed. Both exist only with FLOWSIG_HAS_ENGINES. */
gboolean flowsig_engine_start (FlowsigModule *module);
EVP_PKEY *flowsig_engine_load (FlowsigModule *module, const gchar *uri);

/* Between these, `answer` takes the default UI's place for this thread; other
 * threads prompt as before. One thread at a time may be between them. */
typedef gint (*FlowsigPromptFunc) (UI *ui, UI_STRING *prompt);
void flowsig_prompts_divert (FlowsigPromptFunc answer);
void flowsig_prompts_restore (void);

/* Why a module failed. */
typedef struct
{
  gboolean wrong_pin;
  gboolean locked;
  gboolean no_module;
  gboolean no_driver;
  /* The first error, in the module's words. */
  gchar reason[200];
} FlowsigDiagnosis;

/* Empties OpenSSL's error queue. */
FlowsigDiagnosis flowsig_diagnose (void);

/* Sets an error and returns TRUE if the PIN is at fault. A wrong one joins the
 * module's refused attempts. */
gboolean flowsig_blame_pin (const FlowsigToken *token,
    const FlowsigDiagnosis *diagnosis, GError **error);
