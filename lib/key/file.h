/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading key files. */
#pragma once

#include <glib.h>

#define FLOWSIG_MAX_KEY_FILE_SIZE ((gsize) 4 * 1024 * 1024)

/* The path that a path or a file: URI names. */
gchar *flowsig_location_to_path (const gchar *location, GError **error);

/* The contents are wiped when freed. Reads one byte past the size limit at
 * most, and leaves refusing that to the parser. NULL is standard input. */
GBytes *flowsig_read_key_file (const gchar *path, GError **error);

void flowsig_prefix_error_with_path (GError **error, const gchar *path);
