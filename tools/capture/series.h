/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames of several capture files, as those of one. */
#pragma once

#include "capture/file.h"

typedef struct
{
  CaptureStatus *status;
  /* Of CapturePart. */
  GArray *parts;
  gint link_type;
  guint index;
  CaptureFile *file;
} Series;

/* It must be cleared after a failure too. */
gboolean series_open (Series *self, const gchar *const *paths,
    CaptureStatus *status, GError **error);
void series_clear (Series *self);

/* As capture_file_next(). */
gboolean series_next (Series *self, Frame *frame, GError **error);
