/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From capture files to a report. */
#pragma once

#include "evidence/report.h"
#include "evidence/rules.h"

/* The files are one recording. `authentic` may be NULL, or else gets a bit for
 * the number of each datagram that is authentic, and no duplicate. */
Report *examine_captures (const gchar *const *paths, const Rules *rules,
    GByteArray *authentic, GError **error);

static inline gboolean
is_marked (const GByteArray *authentic, guint64 number)
{
  return number / 8 < authentic->len &&
      authentic->data[number / 8] >> number % 8 & 1;
}
