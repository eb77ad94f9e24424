/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The streams that each source of a run came in. Several are redundant paths if
 * they overlap, and otherwise a stretch has been moved. */
#pragma once

#include "capture/peek.h"
#include "evidence/findings.h"

/* Networks reorder less than this; editing a file does not. */
#define MAX_LATENESS (2 * G_TIME_SPAN_SECOND)
/* Stands for all the sources of a run that has too many. */
#define OTHER_SOURCES G_MAXUINT64

/* Of an authentic packet. */
typedef struct
{
  Stream *stream;
  Place place;
  guint64 frame;
  /* As from rtp_get_source(). */
  guint64 source;
  gboolean is_rtcp;
  /* Bytes of its header that tell it from another. */
  guint64 tag;
  /* Where its verdict had to wait, the stream's signed time when it came. */
  gint64 horizon;
} Arrival;

typedef struct _Paths Paths;

Paths *paths_new (void);
void paths_free (Paths *self);
guint paths_count (const Paths *self);

/* With a NULL stream, whether the source came in any. */
gboolean paths_have (
    const Paths *self, guint run, guint64 source, const Stream *stream);

/* `is_first` says that no stream had the packet before. Returns FALSE if this
 * one may have. */
gboolean paths_add (Paths *self, guint run, guint64 source,
    const Arrival *arrival, gboolean is_first);

void paths_report_moved (Paths *self, FindingsUsed *used);
