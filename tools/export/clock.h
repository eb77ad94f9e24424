/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RTP timestamps pace a track, and signed times place it among the others.
 * Times are in microseconds. */
#pragma once

#include "export/sorter.h"

/* What the tracks share. It starts as zeros. */
typedef struct
{
  /* Added to signed times, since they leapt back or far ahead. */
  gint64 shift;
  guint64 n_leaps;
  gboolean has_begun;
  gint64 latest;
} Timeline;

typedef struct
{
  Timeline *timeline;
  gint64 origin;
  gint64 ticks;
  gint64 latest;
  /* Of the packets since `since`, the least that one was signed late by. */
  gint64 since;
  gint64 least_delay;
} Clock;

/* The time of the packet that has just left the sorter. `before` is the one
 * that left before it, or has no feed. */
gint64 clock_follow (Clock *self, const Sorter *sorter, const Sorted *before,
    const Sorted *packet);

/* Whether nothing is missing between the two, even if the signer changed. */
gboolean is_next_packet (const Sorted *before, const Sorted *packet);
