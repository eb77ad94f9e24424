/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "token/module.h"

#if FLOWSIG_HAS_ENGINES

#include <openssl/engine.h>

/* Never made the default for any algorithm. */
static ENGINE *engine;
/* The engine keeps the last PIN, and would try it on any token. */
static gboolean holds_pin;

gboolean
flowsig_engine_start (FlowsigModule *module)
{
  ENGINE *found = ENGINE_by_id ("pkcs11");

  /* Without these, a key that wants its PIN for each signature prompts. */
  if (found &&
      ENGINE_ctrl_cmd (found, "SET_USER_INTERFACE", 0, module->ui, NULL, 0) &&
      ENGINE_ctrl_cmd (found, "SET_CALLBACK_DATA", 0, module, NULL, 0) &&
      ENGINE_init (found))
    engine = found;
  ENGINE_free (found);
  return engine != NULL;
}

EVP_PKEY *
flowsig_engine_load (FlowsigModule *module, const gchar *uri)
{
  if (!module->pin && holds_pin) {
    module->asked = 1;
    return NULL;
  }
  if (module->pin && !ENGINE_ctrl_cmd_string (engine, "PIN", module->pin, 0))
    return NULL;
  holds_pin |= module->pin != NULL;
  return ENGINE_load_private_key (engine, uri, module->ui, module);
}

#endif
