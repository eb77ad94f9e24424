/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The report as one page. Text from elsewhere goes through write_text(). */
#include "evidence/timeline.h"

#include "base/printable.h"

#include <string.h>

/* These keep the page small enough to open and to print. */
#define MAX_LISTED_STREAMS 1000
#define MAX_DETAILED_STREAMS 25
#define MAX_FINDINGS 100
#define MAX_SOURCES 8

/* Failures are the last to be left out of a list that is too long. */
typedef enum
{
  RANK_FAILED,
  RANK_FLAWED,
  RANK_CLEAN,
  N_RANKS,
} Rank;

static const gchar page_start[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';"
    " style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--page:#fff;--ink:#1c2127;--dim:#59636e;"
    "--rule:#d5dae0;--good:#17753a;--bad:#c21f2b;--warn:#945f00;"
    "--note:#1d62c2}\n"
    "@media screen and (prefers-color-scheme:dark){:root{--page:#14181d;"
    "--ink:#e6eaee;--dim:#9ba6b2;--rule:#363e48;--good:#4cc274;--bad:#ff7d7d;"
    "--warn:#e3ac3c;--note:#74b0ff}}\n"
    ".good{--tone:var(--good)}.bad{--tone:var(--bad)}"
    ".warn{--tone:var(--warn)}.note{--tone:var(--note)}\n"
    "body{max-width:58rem;margin:0 auto;padding:1.5rem 1rem;color:var(--ink);"
    "background:var(--page);font:15px/1.45 system-ui,sans-serif;"
    "overflow-wrap:anywhere}\n"
    "header{border:1px solid var(--tone);border-left-width:8px;"
    "border-radius:6px;padding:.8rem 1.1rem}\n"
    "h1{margin:0;font-size:1.7rem;color:var(--tone)}header p{margin:.2rem 0}\n"
    "h2{margin:1.8rem 0 .6rem;font-size:1.15rem;break-after:avoid}\n"
    "a{color:var(--note)}code{font:.87em ui-monospace,monospace}\n"
    ".dim,dt,.zero{color:var(--dim)}.zero{--tone:var(--dim)}\n"
    "table{width:100%;border-collapse:collapse}\n"
    "th,td{padding:.25rem 1rem .25rem 0;border-bottom:1px solid var(--rule);"
    "text-align:left;vertical-align:top;font-weight:400}\n"
    "section table{margin-top:.8rem}\n"
    "td:last-child{padding-right:0}.wide{width:100%}\n"
    ".kind,.number,time{white-space:nowrap}.number{text-align:right}\n"
    ".kind{color:var(--tone);font-weight:600}.zero .kind{font-weight:400}\n"
    ".kind svg{width:14px;height:14px;margin-right:.4em;vertical-align:-2px;"
    "fill:var(--tone)}\n"
    "dl{display:grid;grid-template-columns:8.5rem 1fr;gap:.2rem 0;margin:0}"
    "dd{margin:0}dd code{display:block}\n"
    ".counts{display:flex;flex-wrap:wrap;gap:0 1.2rem}\n"
    ".timeline{margin:1rem 0 .3rem;padding:0 2.2rem 0 8.5rem}\n"
    ".timeline svg{overflow:visible}.timeline line{stroke:var(--rule)}\n"
    ".timeline text{font-size:12px;fill:var(--dim)}\n"
    ".lane{text-anchor:end}.tick{text-anchor:middle}\n"
    ".mark{fill:var(--tone)}.mark rect{stroke:var(--tone);fill-opacity:.3}\n"
    ".crowded rect{fill-opacity:1;stroke-width:4}\n"
    ".run rect{fill-opacity:.7;stroke-width:2}\n"
    ".gap{fill:var(--page);stroke:var(--dim);stroke-dasharray:3 2}\n"
    ".unlisted rect{fill:var(--tone);fill-opacity:.12;stroke:var(--tone);"
    "stroke-dasharray:3 2}\n"
    ".unlisted text{text-anchor:end;fill:var(--ink);stroke:var(--page);"
    "stroke-width:3;paint-order:stroke}\n"
    ".mark circle{fill:var(--page)}\n"
    ".mark:hover{--tone:var(--ink)}\n"
    ".legend{margin:0 0 .8rem;font-size:.8rem}\n"
    "tr,header,dl,.timeline{break-inside:avoid}\n"
    "@media (max-width:40rem){.minor,.zero .wide{display:none}"
    "dl{grid-template-columns:1fr}dd{margin-bottom:.4rem}"
    ".timeline{padding-left:7rem}"
    "tr{display:flex;flex-wrap:wrap;border-bottom:1px solid var(--rule);"
    "padding:.25rem 0}th,td{border:0;padding-block:0}}\n"
    "@media print{body{padding:0;font-size:10pt}}\n"
    "</style>\n";

static const struct
{
  const gchar *verdict;
  const gchar *tone;
} outcomes[] = {
  [OUTCOME_AUTHENTIC] = { "Authentic", "good" },
  [OUTCOME_NOT_AUTHENTIC] = { "Not authentic", "bad" },
  [OUTCOME_INCOMPLETE] = { "Authentic, but not complete", "warn" },
  [OUTCOME_UNUSABLE] = { "Not checked", "warn" },
};

/* `before` and `after` are markup. */
static void
write_text (
    FILE *file, const gchar *before, const gchar *text, const gchar *after)
{
  g_autofree gchar *printable = flowsig_printable (text);
  g_autofree gchar *escaped = g_markup_escape_text (printable, -1);

  fprintf (file, "%s%s%s", before, escaped, after);
}

static void
write_number (FILE *file, guint64 number)
{
  guint64 unit = 1;

  while (number / unit >= 1000)
    unit *= 1000;
  fprintf (file, "%u", (guint) (number / unit));
  while ((unit /= 1000) > 0)
    fprintf (file, ",%03u", (guint) (number / unit % 1000));
}

static void
write_time (FILE *file, gint64 time)
{
  g_autofree gchar *text = describe_time (time);

  write_text (file, "<time>", text, "</time>");
}

static void
write_kind (FILE *file, const KindStyle *style)
{
  fprintf (file,
      "<span class=\"kind\"><svg viewBox=\"-7 -7 14 14\" aria-hidden=\"true\">"
      "<path d=\"%s\"/></svg>%s</span>",
      style->shape, style->label);
}

static void
write_counts (FILE *file, const Stream *stream)
{
  const KindStyle *styles = kind_get_styles (stream->type != NULL);

  fputs ("<div class=\"counts\">", file);
  for (Kind kind = 0; kind < N_KINDS; kind++) {
    if (stream->counts[kind] == 0)
      continue;
    fprintf (file, "<span class=\"%s\">", styles[kind].tone);
    write_kind (file, &styles[kind]);
    fputs ("&nbsp;", file);
    write_number (file, stream->counts[kind]);
    fputs ("</span> ", file);
  }
  if (stream->type) {
    fputs ("<span class=\"dim\">Intact&nbsp;", file);
    write_number (file, stream->intact);
    fputs ("</span>", file);
  }
  if (stream->copies > 0) {
    fputs ("<span class=\"dim\">Copies of another stream&nbsp;", file);
    write_number (file, stream->copies);
    fputs ("</span>", file);
  }
  if (stream->unsigned_rtcp > 0) {
    fputs ("<span class=\"dim\">Unsigned RTCP&nbsp;", file);
    write_number (file, stream->unsigned_rtcp);
    fputs ("</span>", file);
  }
  fputs ("</div>", file);
}

static Rank
rank_kind (Kind kind)
{
  if (kind == KIND_AUTHENTIC)
    return RANK_CLEAN;
  return kind <= KIND_UNKNOWN_KEY ? RANK_FAILED : RANK_FLAWED;
}

static Rank
rank_stream (const Stream *stream)
{
  for (Kind kind = KIND_ALTERED; kind < N_KINDS; kind++)
    if (stream->counts[kind] > 0)
      return rank_kind (kind);
  return RANK_CLEAN;
}

/* Turns how many there are of each rank into how many are shown. */
static void
share_room (guint *of_rank, guint room)
{
  for (Rank rank = 0; rank < N_RANKS; rank++) {
    of_rank[rank] = MIN (of_rank[rank], room);
    room -= of_rank[rank];
  }
}

static void
write_omission (FILE *file, guint shown, guint total, const gchar *what)
{
  if (total <= shown)
    return;
  fputs ("<p class=\"dim omitted\">Only ", file);
  write_number (file, shown);
  fputs (" of ", file);
  write_number (file, total);
  fprintf (file,
      " %s, with failures given room first. <code>--json</code> lists "
      "more.</p>\n",
      what);
}

static void
write_verdict (FILE *file, const Report *report)
{
  const gchar *verdict = outcomes[report->outcome].verdict;
  /* The summary starts with the verdict, which the heading has given. */
  const gchar *colon = strstr (report->summary, ": ");
  g_autofree gchar *summary = g_strdup (colon ? colon + 2 : report->summary);

  summary[0] = g_ascii_toupper (summary[0]);
  fprintf (file, "<title>%s: ", verdict);
  write_text (file, "", report->path, "</title>\n</head>\n<body>\n");
  fprintf (file, "<header class=\"%s\">\n<h1>%s</h1>\n",
      outcomes[report->outcome].tone, verdict);
  write_text (file, "<p id=\"summary\">", summary, "</p>\n");
  write_text (
      file, "<p class=\"dim\"><bdi id=\"path\">", report->path, "</bdi> · ");
  write_number (file, report->capture.frames);
  fputs (report->capture.frames == 1 ? " frame" : " frames", file);
  if (report->parts) {
    g_autofree gchar *frames = describe_frames (report);

    write_text (file, " (<span id=\"frames\">", frames, "</span>)");
  }
  fputs (" · checked by flowsig " FLOWSIG_VERSION "</p>\n</header>\n", file);
}

static void
write_totals (FILE *file, const Report *report)
{
  const KindStyle *styles = kind_get_styles (report->files != NULL);

  fputs ("<h2>Totals</h2>\n<table id=\"totals\">\n", file);
  for (Kind kind = 0; kind < N_KINDS; kind++) {
    if (!styles[kind].label)
      continue;
    fprintf (file, "<tr class=\"%s\"><th scope=\"row\">",
        report->counts[kind] > 0 ? styles[kind].tone : "zero");
    write_kind (file, &styles[kind]);
    fprintf (
        file, "</th><td class=\"number\" id=\"%s\">", kind_get_name (kind));
    write_number (file, report->counts[kind]);
    fprintf (file, "</td><td class=\"wide dim\">%s</td></tr>\n",
        styles[kind].meaning);
  }
  fputs ("</table>\n", file);
}

static void
write_signers (FILE *file, const Timeline *timeline)
{
  if (timeline->n_signers == 0)
    fputs ("<dt>Signer</dt><dd>None was proven.</dd>\n", file);
  for (guint i = 0; i < timeline->n_signers; i++) {
    const FlowsigKey *key = timeline->signers[i];

    fputs ("<dt>Signer", file);
    if (timeline->n_signers > 1)
      fprintf (file, " %u", i + 1);
    fputs ("</dt><dd>", file);
    if (flowsig_key_get_name (key))
      write_text (file, "<b><bdi class=\"name\">", flowsig_key_get_name (key),
          "</bdi></b>, ");
    fprintf (file,
        "%s key with the fingerprint <code class=\"fingerprint\">%s</code>"
        "</dd>\n",
        flowsig_key_get_scheme (key), flowsig_key_get_fingerprint (key));
  }
  if (timeline->more_signers)
    fputs ("<dt>Other signers</dt><dd>There are more, which "
           "<b>--json</b> lists.</dd>\n",
        file);
}

static void
write_sources (FILE *file, const GArray *sources)
{
  if (sources->len == 0)
    return;
  fputs ("<dt>SSRC</dt><dd>", file);
  for (guint i = 0; i < MIN (sources->len, MAX_SOURCES); i++)
    fprintf (file, "%s0x%08x", i > 0 ? ", " : "",
        g_array_index (sources, Source, i).ssrc);
  if (sources->len > MAX_SOURCES)
    fprintf (file, " and %u more", sources->len - MAX_SOURCES);
  fputs ("</dd>\n", file);
}

static void
write_finding (FILE *file, const Finding *finding)
{
  g_autofree gchar *text = describe_finding (finding);
  const KindStyle *style =
      &kind_get_styles (finding->file != NULL)[finding->kind];
  g_auto (GStrv) words = g_strsplit (text, " ", -1);

  fprintf (file, "<tr class=\"finding %s\"><td>", style->tone);
  write_kind (file, style);
  fputs ("</td><td class=\"wide\">", file);
  /* Otherwise a line could break at a hyphen in a time. */
  for (GStrv word = words; *word; word++) {
    gboolean is_time = g_str_has_suffix (*word, "Z");

    write_text (
        file, is_time ? "<time>" : "", *word, is_time ? "</time> " : " ");
  }
  fputs ("</td></tr>\n", file);
}

static void
write_findings (FILE *file, const Stream *stream)
{
  const GArray *findings = stream->findings;
  guint room[N_RANKS] = { 0 };

  if (findings->len > 0) {
    for (guint i = 0; i < findings->len; i++)
      room[rank_kind (g_array_index (findings, Finding, i).kind)]++;
    share_room (room, MAX_FINDINGS);

    fputs ("<table>\n", file);
    for (guint i = 0; i < findings->len; i++) {
      const Finding *finding = &g_array_index (findings, Finding, i);

      if (room[rank_kind (finding->kind)] > 0) {
        room[rank_kind (finding->kind)]--;
        write_finding (file, finding);
      }
    }
    fputs ("</table>\n", file);
  }
  write_omission (file, MAX_FINDINGS, findings->len, "findings are listed");
}

static void
write_stream (FILE *file, const Stream *stream, guint number)
{
  g_autofree gchar *name = describe_stream (stream);
  Timeline timeline = timeline_of (stream);

  fprintf (file, "<section id=\"stream-%u\">\n<h2>%s %u: ", number,
      stream->type ? "Track" : "Stream", number);
  write_text (file, "", name, "</h2>\n<dl>\n");
  write_signers (file, &timeline);
  if (stream->certificate_problem)
    write_text (file,
        "<dt>Certificate</dt><dd>Refused: ", stream->certificate_problem,
        "</dd>\n");
  fputs ("<dt>Signed time</dt><dd>", file);
  if (timeline.from >= 0) {
    write_time (file, timeline.from);
    fputs (" to ", file);
    write_time (file, timeline.until);
    fprintf (file, " (%.3f&nbsp;s)",
        (gdouble) (timeline.until - timeline.from) / G_TIME_SPAN_SECOND);
  } else {
    fputs ("None can be trusted, so there is no timeline.", file);
  }
  fputs ("</dd>\n", file);
  write_sources (file, stream->sources);
  fputs ("<dt>Counts</dt><dd>", file);
  write_counts (file, stream);
  fputs ("</dd>\n</dl>\n", file);

  if (timeline.from >= 0) {
    timeline_write (stream, file);
    fprintf (file,
        "<p class=\"legend dim\">A signer’s runs are bars%s. The other rows "
        "mark findings; point at one for "
        "details.</p>\n",
        stream->type ? "" : ", with dashed gaps for missing blocks");
  }
  if (stream->findings_omitted)
    fputs (
        "<p class=\"omitted\"><b>Not every finding was kept</b>, so a stretch "
        "without marks may have some too. The counts are exact.</p>\n",
        file);
  write_findings (file, stream);
  fputs ("</section>\n", file);
}

/* For each stream, whether it is among the `limit` that matter most. */
static gboolean *
choose_streams (const GPtrArray *streams, guint limit)
{
  gboolean *chosen = g_new0 (gboolean, streams->len);

  for (Rank rank = 0; rank < N_RANKS; rank++)
    for (guint i = 0; i < streams->len && limit > 0; i++)
      if (rank_stream (streams->pdata[i]) == rank) {
        chosen[i] = TRUE;
        limit--;
      }
  return chosen;
}

static void
write_overview (FILE *file, const GPtrArray *streams, const gboolean *detailed)
{
  g_autofree gboolean *listed = choose_streams (streams, MAX_LISTED_STREAMS);

  fputs ("<h2>All streams</h2>\n<table id=\"streams\">\n", file);
  for (guint i = 0; i < streams->len; i++) {
    if (!listed[i])
      continue;

    g_autofree gchar *name = describe_stream (streams->pdata[i]);
    fprintf (file, "<tr><td class=\"number\">%u</td><td>", i + 1);
    if (detailed[i])
      fprintf (file, "<a href=\"#stream-%u\">", i + 1);
    write_text (file, "", name, detailed[i] ? "</a></td><td>" : "</td><td>");
    write_counts (file, streams->pdata[i]);
    fputs ("</td></tr>\n", file);
  }
  fputs ("</table>\n", file);
  write_omission (file, MAX_LISTED_STREAMS, streams->len, "streams are listed");
}

void
report_write_html (const Report *report, FILE *file)
{
  const GPtrArray *streams = report->streams;
  g_autofree gboolean *detailed =
      choose_streams (streams, MAX_DETAILED_STREAMS);

  fputs (page_start, file);
  write_verdict (file, report);
  write_totals (file, report);
  write_omission (
      file, MAX_DETAILED_STREAMS, streams->len, "streams are shown in detail");
  for (Rank rank = 0; rank < N_RANKS; rank++)
    for (guint i = 0; i < streams->len; i++)
      if (detailed[i] && rank_stream (streams->pdata[i]) == rank)
        write_stream (file, streams->pdata[i], i + 1);

  if (report->notes->len > 0) {
    fputs ("<h2>Notes</h2>\n<ul id=\"notes\">\n", file);
    for (guint i = 0; i < report->notes->len; i++)
      write_text (file, "<li>", report->notes->pdata[i], "</li>\n");
    fputs ("</ul>\n", file);
  }
  if (streams->len > MAX_DETAILED_STREAMS)
    write_overview (file, streams, detailed);
  fputs ("</body>\n</html>\n", file);
}
