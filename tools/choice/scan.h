/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One pass over a recording, which hands on the chosen signed packets in the
 * order of the files. After choice_examine(), only authentic ones are chosen.
 */
#pragma once

#include "capture/backlog.h"
#include "choice/choice.h"

/* Valid during a callback. */
typedef struct
{
  /* Of one plain frame, if the scan `needs_frames`. */
  const Record *record;
  const Peek *peek;
  /* Signed, in microseconds since 1970 UTC, or -1. */
  gint64 time;
  /* It is not chosen itself, but holds a share of a block that is. */
  gboolean is_only_share;
} Scanned;

typedef struct
{
  const Choice *choice;
  /* 0, or the only frame to take. */
  gint64 frame;
  gboolean needs_frames;
  gsize max_backlog;
  /* Asked about the packets of the chosen SSRCs, before their time is known.
   * NULL wants all. A linked block goes whole, by the most that any packet
   * gets. */
  Want (*want) (const Scanned *packet, gpointer user_data);
  gboolean (*take) (const Scanned *packet, gpointer user_data, GError **error);
  gpointer user_data;
  /* A callback may set it, to end the pass. */
  gboolean is_done;

  /* The choice's bounds as signed times, once the first packet is taken. */
  gint64 from_ms;
  gint64 to_ms;
  /* Of the packets whose time was read. */
  guint64 n_timed;
  gint64 earliest_ms;
  gint64 latest_ms;

  guint64 n_wanted;
  guint64 n_truncated;
  /* Linked packets without a record to time them. */
  guint64 n_untimed;
  gboolean saw_pieces;
  CaptureStatus status;
} Scan;

CaptureReader *scan_open (const Scan *scan, GError **error);
gboolean scan_read (Scan *scan, CaptureReader *reader, GError **error);
/* Both of those. */
gboolean scan_run (Scan *scan, GError **error);

/* Complains of what it had to leave out. */
void scan_warn (const Scan *scan);
/* Why nothing was taken. Returns FALSE. */
gboolean scan_explain_empty (const Scan *scan, GError **error);

/* RTP with a marker and a payload type from 64 to 95 is signed as RTCP is. */
gboolean scanned_is_rtcp (const Scanned *packet);
