/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the datagrams of a recording, in bounded memory: what UDP carries, also
 * within tunnels, and the packets that TCP frames. */
#pragma once

#include <flowsig/flowsig.h>

/* All zeros in a file without addresses. Unused bytes are zero, so it can be
 * hashed. */
typedef struct
{
  guint8 address[16];
  guint16 port;
  /* 4 or 6. */
  guint16 ip_version;
} Endpoint;

#define CHANNEL_TURN G_MAXUINT16

typedef struct
{
  Endpoint source;
  Endpoint destination;
  guint8 is_tcp;
  /* How many it lay within. */
  guint8 n_tunnels;
  /* 0, or one more than RTSP's channel, or CHANNEL_TURN. */
  guint16 channel;
} Flow;

typedef struct
{
  /* From 1, as Wireshark counts: the one that completed it. */
  guint64 frame;
  /* In microseconds since 1970 UTC, or -1 if the file has no times. */
  gint64 time;
  Flow flow;
  /* Valid until the next read. */
  FlowsigSlice payload;
  /* The payload is shorter than its headers say. */
  gboolean truncated;
  /* It is one piece of what looked like packets that offloading had joined. */
  gboolean is_joined;
  /* The frames that it accounts for. One that it shares with an earlier
   * datagram counts there. */
  guint64 n_frames;
  /* Among the recording's datagrams, from 1. */
  guint64 number;
} Datagram;

typedef struct
{
  guint64 frames;
  guint64 bytes;
  /* 0 for a pipe. */
  guint64 total_bytes;
  /* Datagrams whose fragments never all came. */
  guint64 unfinished_datagrams;
  /* Frames that are cut within their headers, and that may hold RTP. */
  guint64 headless_frames;
  /* A file ends in the middle of a packet. */
  gboolean cut_off;
} CaptureStatus;

/* One file of a recording. */
typedef struct
{
  gchar *path;
  gint64 start;
  guint64 frames;
} CapturePart;

typedef struct _CaptureReader CaptureReader;

/* "-" is standard input. The content decides the format. */
CaptureReader *capture_reader_open (const gchar *path, GError **error);
/* As one recording, in the order of their first frames' times. */
CaptureReader *capture_reader_open_all (
    const gchar *const *paths, GError **error);
void capture_reader_free (CaptureReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CaptureReader, capture_reader_free)

/* FALSE at the end, with an error if a file is damaged before its end. */
gboolean capture_reader_next (
    CaptureReader *reader, Datagram *datagram, GError **error);

const CaptureStatus *capture_reader_get_status (CaptureReader *reader);
/* Of CapturePart, in the order of reading. */
GArray *capture_reader_get_parts (CaptureReader *reader);
