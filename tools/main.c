/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "command.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct
{
  const gchar *name;
  gint (*run) (gint argc, gchar **argv);
  const gchar *summary;
} commands[] = {
  { "keygen", command_keygen, "Make a key pair" },
  { "verify", command_verify,
      "Check who signed a recording, and what it lacks" },
  { "inspect", command_inspect, "Describe keys, or explain a proof" },
  { "sign", command_sign, "Sign a media file, or the RTP in a capture" },
  { "extract", command_extract, "Copy part of a signed recording" },
  { "export", command_export,
      "Write a capture's authentic video and sound as a file" },
  { "bench", command_bench,
      "Measure the schemes, chainings and group protocols" },
  { "simulate", command_simulate, "Compare the chainings on a lossy network" },
};

static void
print_usage (void)
{
  print_line ("Usage: flowsig COMMAND [OPTION...]");
  print_line ("%s", "");
  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    print_line ("  %-10s%s", commands[i].name, commands[i].summary);
  print_line ("%s", "");
  print_line ("'flowsig COMMAND --help' lists a command's options.");
}

static gint
dispatch (gint argc, gchar **argv)
{
  static const gchar *const help[] = { "--help", "-h", "help", NULL };

  if (argc == 0 || g_strv_contains (help, argv[0])) {
    print_usage ();
    return argc == 0 ? EXIT_UNUSABLE : EXIT_SUCCESS;
  }
  if (strcmp (argv[0], "--version") == 0) {
    print_line ("flowsig " FLOWSIG_VERSION);
    return EXIT_SUCCESS;
  }

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++) {
    if (strcmp (argv[0], commands[i].name) == 0) {
      g_autofree gchar *name = g_strconcat ("flowsig ", argv[0], NULL);

      g_set_prgname (name);
      return commands[i].run (argc, argv);
    }
  }
  return complain ("there is no command '%s'; see 'flowsig --help'", argv[0]);
}

int
main (int argc, char **argv)
{
  /* Numbers keep their decimal point in every locale. */
  (void) setlocale (LC_CTYPE, "");
  /* A file size limit then fails the write, and the file can be removed. */
  (void) signal (SIGXFSZ, SIG_IGN);
  g_set_prgname ("flowsig");

  gint status = dispatch (argc - 1, argv + 1);
  if (fflush (stdout) != 0 || ferror (stdout))
    return complain ("cannot write the output");
  return status;
}
