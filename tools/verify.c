/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig verify: says who signed a recording, and what it lacks. */
#include "command.h"
#include "evidence/examine.h"
#include "media/media.h"

#include <string.h>

#define EXIT_NOT_AUTHENTIC 1
#define DEFAULT_MAX_DRIFT 500

static Report *
examine (const Rules *rules, GStrv paths, GError **error)
{
  for (GStrv path = paths; *path; path++)
    if (g_file_test (*path, G_FILE_TEST_IS_DIR) || is_media (*path))
      return media_verify (paths, rules, error);
  return examine_captures ((const gchar *const *) paths, rules, NULL, error);
}

static gboolean
is_page (const gchar *path)
{
  static const gchar doctype[] = "<!doctype html";
  gchar start[sizeof doctype] = "";
  FILE *file = fopen (path, "rbe");

  if (!file)
    return FALSE;
  gsize size = fread (start, 1, strlen (doctype), file);
  (void) fclose (file);
  return size > 0 && g_ascii_strcasecmp (start, doctype) == 0;
}

/* NULL if the options make sense. */
static const gchar *
find_misuse (gint argc, gint max_drift, gboolean json, const gchar *html_path)
{
  if (argc < 2)
    return "give one capture, as in 'flowsig verify --key cam.pub call.pcap' "
           "(- is standard input), or the files of one recording";
  if (max_drift < 1)
    return "--max-drift takes milliseconds, from 1 up";
  if (json && g_strcmp0 (html_path, "-") == 0)
    return "--json and '--html -' both want standard output; give --html a "
           "file";
  if (json && !HAVE_JSON_GLIB)
    return "this build has no JSON; install json-glib and build again";
  return NULL;
}

static gint
verify (const Rules *rules, GStrv paths, gboolean json, const gchar *html_path)
{
  static const OutputKind page_kind = { "page", is_page };
  g_autoptr (GError) error = NULL;
  g_autoptr (Report) report = examine (rules, paths, &error);
  /* Only now, or its draft could be taken for part of a folder's recording. */
  g_autoptr (Output) page = report && html_path
      ? output_open (html_path, &page_kind, (const gchar *const *) paths,
            g_strv_length (paths), &error)
      : NULL;

  if (!report || (html_path && !page))
    return complain ("%s", error->message);

#if HAVE_JSON_GLIB
  if (json)
    report_print_json (report);
#endif
  if (!json && !(page && page->is_stdout))
    report_print_text (report);
  if (page)
    report_write_html (report, page->stream);
  if (page && !output_commit (page, &error))
    return complain ("%s", error->message);
  if (report->outcome == OUTCOME_UNUSABLE)
    return EXIT_UNUSABLE;
  return report->outcome == OUTCOME_AUTHENTIC ? EXIT_SUCCESS
                                              : EXIT_NOT_AUTHENTIC;
}

gint
command_verify (gint argc, gchar **argv)
{
  g_auto (Rules) rules = { 0 };
  g_autoptr (GError) error = NULL;
  g_autofree gchar *html_path = NULL;
  gint max_drift = DEFAULT_MAX_DRIFT;
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    RULES_OPTION_ENTRIES (&rules),
    { "complete", 0, 0, G_OPTION_ARG_NONE, &rules.complete,
        "Also fail if anything is missing, duplicated, reordered, moved or "
        "mistimed",
        NULL },
    { "strict", 0, 0, G_OPTION_ARG_NONE, &rules.strict,
        "Also fail if anything is not examined, or a container rotates, "
        "mirrors, crops or stretches the picture",
        NULL },
    { "max-drift", 0, 0, G_OPTION_ARG_INT, &max_drift,
        "How far frames may stray from their signed timeline (default 500)",
        "MS" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON instead of text",
        NULL },
    { "html", 0, 0, G_OPTION_ARG_FILENAME, &html_path,
        "Also write a page with timelines (- is standard output)", "FILE" },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "FILE...",
          "Checks the RTP in pcap, pcapng, rtpdump and RFC 4571 files, or the "
          "frames in\nMP4, Matroska, WebM, MPEG-TS, FLV and raw streams. "
          "Several files, or a folder\nof media files, are one recording.\n"
          "Exits with 0 if "
          "all of it is authentic, 1 if not, and 2 if it cannot be checked."
          "\n\nWhoever lacks this command can check a clip in a browser, "
          "with\n" PAGE,
          entries))
    return EXIT_UNUSABLE;
  const gchar *misuse = find_misuse (argc, max_drift, json, html_path);
  if (misuse)
    return complain ("%s", misuse);
  if (!rules_prepare (&rules, &error))
    return complain ("%s", error->message);

  rules.max_drift = max_drift * G_TIME_SPAN_MILLISECOND;
  argv[argc] = NULL;
  return verify (&rules, argv + 1, json, html_path);
}
