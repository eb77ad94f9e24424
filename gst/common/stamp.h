/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What can be told of a key file or a key folder without reading it. */
#pragma once

#include <glib.h>

/* Changes whenever what `path` leads to is written, replaced or removed, or a
 * key file in it is. */
guint64 gst_flowsig_stamp_take (const gchar *path);

/* Whether it is a pipe, a device or one of this process's descriptors. */
gboolean gst_flowsig_is_read_once (const gchar *path);

/* Whether a program on this machine has written to the file since it was first
 * asked about, and has yet to close it. For any thread. */
gboolean gst_flowsig_is_being_written (const gchar *path);
/* Forgets all files that were asked about. */
void gst_flowsig_forget_writers (void);
