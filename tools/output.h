/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a command writes. A regular file appears whole or not at all. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct
{
  gchar *name;
  gboolean is_stdout;
  /* Whoever closes it sets it to NULL. */
  FILE *stream;
  /* What the draft becomes, or NULL for a pipe or a device. */
  gchar *target;
  gchar buffer[256 * 1024];
} Output;

typedef struct
{
  /* As in "capture". */
  const gchar *name;
  gboolean (*recognizes) (const gchar *path);
} OutputKind;

/* "-" is standard output. Refuses to replace a file of another kind, or any of
 * `inputs`, where "-" is standard input and NULL is ignored. One output may be
 * open at a time. */
Output *output_open (const gchar *path, const OutputKind *kind,
    const gchar *const *inputs, gsize n_inputs, GError **error);
/* For a writer that seeks, and opens the draft by its path. */
Output *output_open_file (const gchar *path, const OutputKind *kind,
    const gchar *const *inputs, gsize n_inputs, GError **error);
const gchar *output_get_draft (const Output *output);
void output_free (Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Output, output_free)

/* With errno's reason. Returns FALSE. */
gboolean output_fail (const Output *output, GError **error);
gboolean output_commit (Output *output, GError **error);
