/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Processor clocks, and sorting for medians. The benchmarks use them too. */
#pragma once

#include <glib.h>
#include <stdlib.h>
#include <time.h>

static inline gdouble
clock_seconds (clockid_t clock)
{
  struct timespec now;

  if (clock_gettime (clock, &now) != 0)
    g_error ("Cannot read the processor's clock");
  return (gdouble) now.tv_sec + (gdouble) now.tv_nsec / 1e9;
}

/* Leaves out the time that other threads and processes get. */
static inline gdouble
thread_seconds (void)
{
  return clock_seconds (CLOCK_THREAD_CPUTIME_ID);
}

static inline gint
compare_doubles (gconstpointer a, gconstpointer b)
{
  gdouble difference = *(const gdouble *) a - *(const gdouble *) b;

  return (difference > 0) - (difference < 0);
}

static inline void
sort_doubles (gdouble *values, gsize count)
{
  qsort (values, count, sizeof *values, compare_doubles);
}
