/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The processor's name and clocks, and medians. The benchmarks use them too. */
#pragma once

#include <glib.h>
#include <stdlib.h>
#include <time.h>

/* A virtual machine may give only the brand, so the numbers come too. */
static inline const gchar *
processor_name (void)
{
  g_autoptr (GRegex) regex =
      g_regex_new ("^(?:cpu family\\s*: (\\d+)\nmodel\\s*: (\\d+)\n)?"
                   "model name\\s*: ([ -~]+)$",
          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
  g_autofree gchar *text = NULL;
  g_autoptr (GMatchInfo) match = NULL;

  if (!g_file_get_contents ("/proc/cpuinfo", &text, NULL, NULL) ||
      !g_regex_match (regex, text, 0, &match))
    return "unknown";

  g_autofree gchar *family = g_match_info_fetch (match, 1);
  g_autofree gchar *name = g_match_info_expand_references (
      match, *family ? "\\3 (family \\1, model \\2)" : "\\3", NULL);
  return g_intern_string (name);
}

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
