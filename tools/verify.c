/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig verify: says who signed a recording, and what it lacks. */
#include "base/error.h"
#include "capture/peek.h"
#include "command.h"
#include "evidence/audit.h"
#include "media/media.h"
#include "progress.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define EXIT_NOT_AUTHENTIC 1
#define DEFAULT_MAX_DRIFT 500
#define FRAMES_PER_PROGRESS_CHECK 256

typedef struct
{
  GStrv keys;
  GStrv issuers;
  gchar *expected_name;
  gchar *context;
  gchar *chainings;
  gboolean complete;
  gboolean strict;
  gint max_drift;
  gboolean json;
  gchar *html_path;
} Options;

static void
options_clear (Options *options)
{
  g_strfreev (options->keys);
  g_strfreev (options->issuers);
  g_free (options->expected_name);
  g_free (options->context);
  g_free (options->chainings);
  g_free (options->html_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

/* A bit for each chaining in the list, or 0 if the list has a mistake. */
static guint
parse_chainings (const gchar *list)
{
  if (!list)
    return ALL_CHAININGS;

  g_auto (GStrv) names = g_strsplit (list, ",", -1);
  guint chainings = 0;

  for (GStrv name = names; *name; name++) {
    gint chaining = find_chaining (*name);

    if (chaining < 0)
      return 0;
    chainings |= 1u << chaining;
  }
  return chainings;
}

static gboolean
fill_keyring (FlowsigKeyring *keyring, const Options *options, GError **error)
{
  for (GStrv key = options->keys; key && *key; key++)
    if (!flowsig_keyring_load (keyring, *key, error))
      return FALSE;
  for (GStrv issuer = options->issuers; issuer && *issuer; issuer++)
    if (!flowsig_keyring_load_issuers (keyring, *issuer, error))
      return FALSE;
  flowsig_keyring_set_expected_name (keyring, options->expected_name);
  return TRUE;
}

static gboolean
read_all (CaptureReader *reader, Audit *audit, GError **error)
{
  g_auto (Progress) progress = progress_start ();
  g_autoptr (GError) failure = NULL;
  Datagram datagram;

  for (guint64 n = 0; capture_reader_next (reader, &datagram, &failure) &&
       audit_add (audit, &datagram, &failure);
       n++) {
    if (n % FRAMES_PER_PROGRESS_CHECK == 0) {
      const CaptureStatus *status = capture_reader_get_status (reader);

      progress_bar (&progress, status->bytes, status->total_bytes);
    }
  }
  if (!failure)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}

static Report *
examine (const Options *options, GStrv paths, GError **error)
{
  const gchar *path = paths[0];
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  if (!fill_keyring (keyring, options, error))
    return NULL;

  if (paths[1] || g_file_test (path, G_FILE_TEST_IS_DIR) || is_media (path))
    return media_verify (paths,
        &(MediaRules){ keyring, options->issuers != NULL, options->context,
            parse_chainings (options->chainings), options->complete,
            options->strict, options->max_drift * G_TIME_SPAN_MILLISECOND },
        error);
  if (options->strict)
    return flowsig_fail_null (error, SETTING,
        "--strict is for media files; leave it out for a capture");

  g_autoptr (CaptureReader) reader = capture_reader_open (path, error);
  if (!reader)
    return NULL;

  g_autoptr (Audit) audit = audit_new (keyring, options->issuers != NULL,
      options->context, parse_chainings (options->chainings));
  if (!read_all (reader, audit, error))
    return NULL;

  Report *report = report_new (path);
  report->capture = *capture_reader_get_status (reader);
  audit_close (audit, report);
  report_conclude (report, options->complete, options->issuers != NULL);
  return report;
}

/* A slip such as "--html evidence.pcap" must not destroy the evidence. */
static gboolean
may_overwrite (const gchar *path)
{
  static const gchar doctype[] = "<!doctype html";
  gchar start[sizeof doctype] = "";
  FILE *file =
      g_file_test (path, G_FILE_TEST_IS_REGULAR) ? fopen (path, "rbe") : NULL;

  if (!file)
    return TRUE;
  gsize size = fread (start, 1, strlen (doctype), file);
  fclose (file);
  return size == 0 || g_ascii_strcasecmp (start, doctype) == 0;
}

static gboolean
write_page (const Report *report, const gchar *path)
{
  FILE *file = strcmp (path, "-") == 0 ? stdout : fopen (path, "we");
  gboolean written = FALSE;

  if (file) {
    report_write_html (report, file);
    written = !ferror (file);
    written &= (file == stdout ? fflush (file) : fclose (file)) == 0;
  }
  if (!written)
    complain ("cannot write %s: %s", path, g_strerror (errno));
  return written;
}

/* NULL if the options make sense. */
static const gchar *
find_misuse (const Options *options, gint argc)
{
  if (options->html_path && !may_overwrite (options->html_path))
    return "--html takes the page to write, and that file exists and is no "
           "page; write '--html report.html CAPTURE'";
  if (argc < 2)
    return "give one capture, as in 'flowsig verify --key cam.pub call.pcap' "
           "(- is standard input), or the media files of one recording";
  if (options->max_drift < 1)
    return "--max-drift takes milliseconds, from 1 up";
  if (!options->keys && !options->issuers)
    return "say whom to trust, with --key NAME.pub or --ca CA.crt";
  if (options->expected_name && !options->issuers)
    return "--expected-name needs --ca; give it, or leave the name out";
  if (parse_chainings (options->chainings) == 0)
    return "--accept-chaining takes some of tree, star, saida, emss, "
           "augmented-chain, piggyback, hash-chain and one-time-chain, with "
           "commas between";
  if (options->json && g_strcmp0 (options->html_path, "-") == 0)
    return "--json and '--html -' both want standard output; give --html a "
           "file";
  if (options->json && !HAVE_JSON_GLIB)
    return "this build has no JSON; install json-glib and build again";
  return NULL;
}

gint
command_verify (gint argc, gchar **argv)
{
  g_auto (Options) options = { .max_drift = DEFAULT_MAX_DRIFT };
  g_autoptr (GError) error = NULL;
  const GOptionEntry entries[] = {
    { "key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.keys,
        "Trust this public key, certificate, bundle or folder", "KEY" },
    { "ca", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.issuers,
        "Trust the certificates in the file that this CA issued", "FILE" },
    { "expected-name", 0, 0, G_OPTION_ARG_FILENAME, &options.expected_name,
        "Only if they have this name", "NAME" },
    { "context", 0, 0, G_OPTION_ARG_FILENAME, &options.context,
        "The sender's context", "TEXT" },
    { "accept-chaining", 0, 0, G_OPTION_ARG_STRING, &options.chainings,
        "Fail packets in any mode but these, as in tree,star (default: all)",
        "MODES" },
    { "complete", 0, 0, G_OPTION_ARG_NONE, &options.complete,
        "Also fail if anything is missing, duplicated, reordered or mistimed",
        NULL },
    { "strict", 0, 0, G_OPTION_ARG_NONE, &options.strict,
        "Also fail if a container rotates, mirrors, crops or stretches the "
        "picture, or anything is not examined",
        NULL },
    { "max-drift", 0, 0, G_OPTION_ARG_INT, &options.max_drift,
        "How far frames may stray from their signed timeline (default 500)",
        "MS" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &options.json,
        "Print JSON instead of text", NULL },
    { "html", 0, 0, G_OPTION_ARG_FILENAME, &options.html_path,
        "Also write a page with timelines (- is standard output)", "FILE" },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "FILE...",
          "Checks the RTP in a pcap, pcapng or RFC 4571 file, or the frames in "
          "MP4,\nMatroska, WebM, MPEG-TS, FLV and raw streams. Several media "
          "files, or a\nfolder of them, are one recording.\nExits with 0 if "
          "all of it is authentic, 1 if not, and 2 if it cannot be checked."
          "\n\nWhoever lacks this command can check a clip in a browser, "
          "with\n" PAGE,
          entries))
    return EXIT_UNUSABLE;
  const gchar *misuse = find_misuse (&options, argc);
  if (misuse)
    return complain ("%s", misuse);

  argv[argc] = NULL;
  g_autoptr (Report) report = examine (&options, argv + 1, &error);
  if (!report)
    return complain ("%s", error->message);

#if HAVE_JSON_GLIB
  if (options.json)
    report_print_json (report);
#endif
  if (!options.json && g_strcmp0 (options.html_path, "-") != 0)
    report_print_text (report);
  if ((options.html_path && !write_page (report, options.html_path)) ||
      report->outcome == OUTCOME_UNUSABLE)
    return EXIT_UNUSABLE;
  return report->outcome == OUTCOME_AUTHENTIC ? EXIT_SUCCESS
                                              : EXIT_NOT_AUTHENTIC;
}
