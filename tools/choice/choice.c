/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "choice/choice.h"

#include "base/error.h"
#include "command.h"
#include "evidence/examine.h"

#include <stdint.h>
#include <sys/stat.h>

static gboolean
parse_bound (
    const gchar *option, const gchar *text, Bound *bound, GError **error)
{
  if (!text)
    return TRUE;

  g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
  g_autoptr (GDateTime) date = g_date_time_new_from_iso8601 (text, utc);
  if (date) {
    /* GLib's fraction can be a microsecond short. */
    bound->ms = g_date_time_to_unix (date) * 1000 +
        (g_date_time_get_microsecond (date) + 1) / 1000;
    return TRUE;
  }
  if (g_regex_match_simple (
          "^(\\d{1,11}(\\.\\d*)?|\\.\\d+)$", text, G_REGEX_RAW, 0)) {
    gint64 microseconds = (gint64) (g_ascii_strtod (text, NULL) * 1e6);

    *bound = (Bound){ (microseconds + 1) / 1000, TRUE };
    return TRUE;
  }
  return flowsig_fail (error, SETTING,
      "%s takes a time such as 2026-01-31T12:00:00.000Z or seconds such as "
      "2.5, not '%s'",
      option, text);
}

static gboolean
parse_ssrcs (Choice *self, GError **error)
{
  for (GStrv text = self->ssrc_texts; text && *text; text++) {
    gboolean is_hex = g_ascii_strncasecmp (*text, "0x", 2) == 0;
    guint64 ssrc;

    if (!g_ascii_string_to_unsigned (*text + (is_hex ? 2 : 0), is_hex ? 16 : 10,
            0, G_MAXUINT32, &ssrc, NULL))
      return flowsig_fail (error, SETTING,
          "--ssrc takes a number such as 0x11223344 or 287454020, not '%s'",
          *text);
    g_hash_table_add (self->ssrcs, GUINT_TO_POINTER (ssrc));
  }
  return TRUE;
}

gboolean
choice_prepare (
    Choice *self, gchar **operands, guint n_operands, GError **error)
{
  self->paths = g_new0 (gchar *, n_operands);
  for (guint i = 0; i + 1 < n_operands; i++)
    self->paths[i] = g_strdup (operands[i]);
  self->to.ms = G_MAXINT64;
  self->ssrcs = g_hash_table_new (NULL, NULL);
  if (!parse_bound ("--from", self->from_text, &self->from, error) ||
      !parse_bound ("--to", self->to_text, &self->to, error))
    return FALSE;
  if (self->from.relative == self->to.relative && self->from.ms > self->to.ms)
    return flowsig_fail (
        error, SETTING, "--from is later than --to; swap them");
  return parse_ssrcs (self, error) &&
      rules_prepare_source (&self->rules, error);
}

void
choice_clear (Choice *self)
{
  g_free (self->from_text);
  g_free (self->to_text);
  g_strfreev (self->ssrc_texts);
  rules_clear (&self->rules);
  g_strfreev (self->paths);
  g_clear_pointer (&self->ssrcs, g_hash_table_unref);
  g_clear_pointer (&self->report, report_free);
  g_clear_pointer (&self->authentic, g_byte_array_unref);
  g_free (self->stamp);
}

gboolean
choice_has_ssrc (const Choice *self, guint32 ssrc)
{
  return !self->ssrc_texts ||
      g_hash_table_contains (self->ssrcs, GUINT_TO_POINTER (ssrc));
}

/* NULL if an input is no regular file. The reader names one that is missing. */
static gchar *
make_stamp (const Choice *self)
{
  g_autoptr (GString) stamp = g_string_new (NULL);

  for (GStrv path = self->paths; *path; path++) {
    struct stat about = { .st_mode = S_IFREG };

    (void) stat (*path, &about);
    if (strcmp (*path, "-") == 0 || !S_ISREG (about.st_mode))
      return NULL;
    g_string_append_printf (stamp, "%ju %jd %jd.%ld\n",
        (uintmax_t) about.st_ino, (intmax_t) about.st_size,
        (intmax_t) about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
  }
  return g_strdup (stamp->str);
}

gboolean
choice_pin (Choice *self, const gchar *what, GError **error)
{
  return (self->stamp = make_stamp (self)) ||
      flowsig_fail (error, FILE,
          "%s reads the capture more than once, so it takes no pipe or folder; "
          "name a file",
          what);
}

gboolean
choice_check_pins (const Choice *self, GError **error)
{
  g_autofree gchar *stamp = self->stamp ? make_stamp (self) : NULL;

  return g_strcmp0 (stamp, self->stamp) == 0 ||
      flowsig_fail (error, FILE,
          "the capture changed while it was read; stop the recorder, or use a "
          "copy");
}

gboolean
choice_examine (Choice *self, GError **error)
{
  self->authentic = g_byte_array_new ();
  if (!(self->report = examine_captures ((const gchar *const *) self->paths,
            &self->rules, self->authentic, error)))
    return FALSE;

  const Report *report = self->report;
  g_autofree gchar *counts =
      describe_counts (report->counts, KIND_ALTERED, KIND_DUPLICATED);
  if (report->counts[KIND_AUTHENTIC] == 0)
    return flowsig_fail (error, FILE,
        "no packet is authentic%s%s%s; 'flowsig verify' says why",
        *counts ? " (" : "", counts, *counts ? ")" : "");
  if (*counts)
    complain ("packets left out: %s; 'flowsig verify' locates them", counts);
  else if (report->outcome != OUTCOME_AUTHENTIC)
    complain ("the capture as a whole does not verify: %s", report->summary);
  return TRUE;
}
