/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes pcap with times in nanoseconds, pcapng for LINK_MIXED, rtpdump or
 * RFC 4571. */
#pragma once

#include "capture/file.h"

typedef struct _CaptureWriter CaptureWriter;

/* As output_open(). */
CaptureWriter *capture_writer_open (const gchar *path, gint link_type,
    const gchar *const *inputs, gsize n_inputs, GError **error);
void capture_writer_free (CaptureWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CaptureWriter, capture_writer_free)

gboolean capture_writer_add (
    CaptureWriter *writer, const Frame *frame, GError **error);
gboolean capture_writer_commit (CaptureWriter *writer, GError **error);

/* Prints a line, on standard error if the capture took standard output. */
void capture_writer_announce (CaptureWriter *writer, const gchar *format, ...)
    G_GNUC_PRINTF (2, 3);
