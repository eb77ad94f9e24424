/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "command.h"

#include "base/printable.h"

#include <stdio.h>
#include <string.h>

G_GNUC_PRINTF (1, 0)
static gchar *
format_safely (const gchar *format, va_list arguments)
{
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);

  return flowsig_printable (text);
}

void
print_line (const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *line = format_safely (format, arguments);
  va_end (arguments);
  puts (line);
}

gint
complain (const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *line = format_safely (format, arguments);
  va_end (arguments);
  (void) fprintf (stderr, "%s: %s\n", g_get_prgname (), line);
  return EXIT_UNUSABLE;
}

gboolean
parse_options (gint *argc, gchar ***argv, const gchar *operands,
    const gchar *summary, const GOptionEntry *entries)
{
  g_autoptr (GOptionContext) context = g_option_context_new (operands);
  g_autoptr (GError) error = NULL;

  g_option_context_set_summary (context, summary);
  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, argc, argv, &error)) {
    complain ("%s; see '%s --help'", error->message, g_get_prgname ());
    return FALSE;
  }

  /* GLib keeps the separator when an operand starts with a dash. */
  if (*argc > 1 && strcmp ((*argv)[1], "--") == 0) {
    (*argv)++;
    (*argc)--;
  }
  return TRUE;
}

gint
find_chaining (const gchar *name)
{
  static const gchar *const names[] = {
    [FLOWSIG_CHAINING_TREE] = "tree",
    [FLOWSIG_CHAINING_STAR] = "star",
    [FLOWSIG_CHAINING_SAIDA] = "saida",
    [FLOWSIG_CHAINING_EMSS] = "emss",
    [FLOWSIG_CHAINING_AUGMENTED_CHAIN] = "augmented-chain",
    [FLOWSIG_CHAINING_PIGGYBACK] = "piggyback",
    [FLOWSIG_CHAINING_HASH_CHAIN] = "hash-chain",
    [FLOWSIG_CHAINING_ONE_TIME_CHAIN] = "one-time-chain",
  };

  for (gint i = 0; i < (gint) G_N_ELEMENTS (names); i++)
    if (strcmp (name ? name : "tree", names[i]) == 0)
      return i;
  return -1;
}

void
passphrase_free (Passphrase *passphrase)
{
  explicit_bzero (passphrase, strlen (passphrase));
  g_free (passphrase);
}

void
warn_if_exposed (const gchar *location)
{
  g_autoptr (GError) error = NULL;

  if (!flowsig_check_secret_file (location, &error))
    complain ("warning: %s", error->message);
}

gchar *
read_passphrase (const gchar *path, GError **error)
{
  if (strcmp (path, "-") == 0)
    return flowsig_load_passphrase (NULL, error);

  gchar *passphrase = flowsig_load_passphrase (path, error);
  if (passphrase)
    warn_if_exposed (path);
  return passphrase;
}
