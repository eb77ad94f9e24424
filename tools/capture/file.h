/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames of a capture file, whatever they hold. */
#pragma once

#include "capture/reader.h"

/* libpcap reads none that is larger. */
#define MAX_FRAME_SIZE 262144
#define RFC_4571_LENGTH_SIZE 2
#define RTPDUMP_MAGIC "#!rtpplay1.0 "
#define RTPDUMP_HEADER_SIZE 16
#define RTPDUMP_RECORD_SIZE 8
#define NANOSECONDS_A_SECOND G_GINT64_CONSTANT (1000000000)

/* As capture files number them. */
enum
{
  LINK_MIXED = -3,
  /* In these two, a frame is a bare packet. */
  LINK_RTPDUMP = -2,
  LINK_RFC_4571 = -1,
  LINK_NULL = 0,
  LINK_ETHERNET = 1,
  LINK_RAW = 101,
  LINK_LOOP = 108,
  LINK_COOKED = 113,
  LINK_IPV4 = 228,
  LINK_IPV6 = 229,
  LINK_COOKED_V2 = 276,
};

typedef struct
{
  FlowsigSlice bytes;
  /* Before the snap length cut it. */
  gsize wire_size;
  /* Since 1970 UTC, or -1 if the file has no times. */
  gint64 nanoseconds;
  gint link_type;
} Frame;

typedef struct _CaptureFile CaptureFile;

/* Keeps `status` up to date. */
CaptureFile *capture_file_open (
    const gchar *path, CaptureStatus *status, GError **error);
void capture_file_free (CaptureFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CaptureFile, capture_file_free)

gint capture_file_get_link_type (CaptureFile *file);

/* As capture_reader_next(). The bytes are valid until the next read. */
gboolean capture_file_next (CaptureFile *file, Frame *frame, GError **error);
