/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "token/engine.h"

static gboolean holds_pin;

gboolean
flowsig_engine_holds_pin (void)
{
  return holds_pin;
}

#if !FLOWSIG_HAS_ENGINES

gboolean
flowsig_engine_start (UI_METHOD *ui, gpointer ui_data)
{
  return FALSE;
}

EVP_PKEY *
flowsig_engine_load (const gchar *uri, const gchar *pin)
{
  return NULL;
}

#else

#include <openssl/engine.h>

/* Never made the default for any algorithm. */
static ENGINE *engine;
static UI_METHOD *engine_ui;
static gpointer engine_ui_data;

gboolean
flowsig_engine_start (UI_METHOD *ui, gpointer ui_data)
{
  ENGINE *found = ENGINE_by_id ("pkcs11");

  /* Without these, a key that wants its PIN for each signature prompts. */
  if (found && ENGINE_ctrl_cmd (found, "SET_USER_INTERFACE", 0, ui, NULL, 0) &&
      ENGINE_ctrl_cmd (found, "SET_CALLBACK_DATA", 0, ui_data, NULL, 0) &&
      ENGINE_init (found)) {
    engine = found;
    engine_ui = ui;
    engine_ui_data = ui_data;
  }
  ENGINE_free (found);
  return engine != NULL;
}

EVP_PKEY *
flowsig_engine_load (const gchar *uri, const gchar *pin)
{
  if (pin && !ENGINE_ctrl_cmd_string (engine, "PIN", pin, 0))
    return NULL;
  holds_pin |= pin != NULL;
  return ENGINE_load_private_key (engine, uri, engine_ui, engine_ui_data);
}

#endif
