/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* pkcs11-provider asks through OpenSSL's default UI, which is the terminal,
 * when it gets no PIN from its caller and whenever it needs one to sign. */
#include "token/module.h"

static _Thread_local FlowsigPromptFunc diverted_to;
/* Never freed, since another thread's UI may still use it. */
static UI_METHOD *stand_in;
static const UI_METHOD *previous;

/* Runs a step of the method that was the default, on other threads. */
#define FORWARD(step, ...)                                    \
  const UI_METHOD *method = g_atomic_pointer_get (&previous); \
  return diverted_to || !UI_method_get_##step (method)        \
      ? 1                                                     \
      : UI_method_get_##step (method) (__VA_ARGS__)

static gint
open_session (UI *ui)
{
  FORWARD (opener, ui);
}

static gint
write_string (UI *ui, UI_STRING *string)
{
  FORWARD (writer, ui, string);
}

static gint
flush (UI *ui)
{
  FORWARD (flusher, ui);
}

static gint
close_session (UI *ui)
{
  FORWARD (closer, ui);
}

static gint
read_string (UI *ui, UI_STRING *string)
{
  FlowsigPromptFunc read = diverted_to
      ? diverted_to
      : UI_method_get_reader (g_atomic_pointer_get (&previous));

  return read ? read (ui, string) : -1;
}

void
flowsig_prompts_divert (FlowsigPromptFunc answer)
{
  const UI_METHOD *present = UI_get_default_method ();

  if (!stand_in) {
    stand_in = UI_create_method ("flowsig");
    if (!stand_in)
      g_error ("out of memory");
    UI_method_set_opener (stand_in, open_session);
    UI_method_set_writer (stand_in, write_string);
    UI_method_set_flusher (stand_in, flush);
    UI_method_set_reader (stand_in, read_string);
    UI_method_set_closer (stand_in, close_session);
  }
  if (present != stand_in)
    g_atomic_pointer_set (&previous, present ? present : UI_null ());
  diverted_to = answer;
  UI_set_default_method (stand_in);
}

void
flowsig_prompts_restore (void)
{
  if (diverted_to && UI_get_default_method () == stand_in)
    UI_set_default_method (g_atomic_pointer_get (&previous));
  diverted_to = NULL;
}
