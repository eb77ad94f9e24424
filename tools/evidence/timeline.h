/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stream's runs and findings along signed time, as SVG for the page. */
#pragma once

#include "evidence/report.h"

/* Each of the first signers has a lane, and the others share one. */
#define TIMELINE_SIGNERS 8

/* The different keys that signed a stream, and the time that they signed. */
typedef struct
{
  const FlowsigKey *signers[TIMELINE_SIGNERS];
  guint n_signers;
  gboolean more_signers;
  /* -1 without any run. */
  gint64 from;
  gint64 until;
} Timeline;

Timeline timeline_of (const Stream *stream);

/* The stream must have a run. */
void timeline_write (const Stream *stream, FILE *file);
