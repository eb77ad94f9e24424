/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the subcommands share. */
#pragma once

#include <flowsig/flowsig.h>

#define EXIT_UNUSABLE 2

/* argv[0] is the subcommand's name. Each returns the exit status. */
gint command_bench (gint argc, gchar **argv);
gint command_export (gint argc, gchar **argv);
gint command_extract (gint argc, gchar **argv);
gint command_inspect (gint argc, gchar **argv);
gint command_keygen (gint argc, gchar **argv);
gint command_sign (gint argc, gchar **argv);
gint command_simulate (gint argc, gchar **argv);
gint command_verify (gint argc, gchar **argv);

/* Prints a line, with anything that could drive a terminal escaped. */
void print_line (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* The same to standard error. Returns EXIT_UNUSABLE. */
gint complain (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Leaves only the operands after argv[0], or complains and returns FALSE. */
gboolean parse_options (gint *argc, gchar ***argv, const gchar *operands,
    const gchar *summary, const GOptionEntry *entries);

/* The FlowsigChaining with this name, or -1. NULL is the default, a tree. */
gint find_chaining (const gchar *name);

/* Says so on standard error if every user may read this secret. */
void warn_if_exposed (const gchar *location);

/* The file's first line; "-" is standard input. */
gchar *read_passphrase (const gchar *path, GError **error);

/* Wipes it first. */
typedef gchar Passphrase;
void passphrase_free (Passphrase *passphrase);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Passphrase, passphrase_free)
