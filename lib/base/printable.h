/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* A copy that is safe on a terminal: control and format characters, and bytes
 * that are not UTF-8, become \xNN. */
static inline gchar *
flowsig_printable (const gchar *text)
{
  GString *safe = g_string_new (NULL);

  while (*text) {
    gunichar c = g_utf8_get_char_validated (text, -1);

    if (g_unichar_validate (c) && g_unichar_isprint (c)) {
      g_string_append_unichar (safe, c);
      text = g_utf8_next_char (text);
    } else {
      g_string_append_printf (safe, "\\x%02x", (guint8) *text++);
    }
  }
  return g_string_free (safe, FALSE);
}
