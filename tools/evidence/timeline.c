/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Positions across are percentages, so text and marks keep their size on any
 * width of page. */
#include "evidence/timeline.h"

#include <string.h>
#include <time.h>

/* What starts in one column, a few pixels wide, is drawn as one mark. */
#define COLUMNS 120
/* In percent: a shorter bar would hide behind its symbol. */
#define SYMBOL_WIDTH 2.0
#define LANE_HEIGHT 26
#define BAR_HEIGHT 14
#define AXIS_HEIGHT 24
#define MAX_TICKS 7

/* One or more runs, or findings of one kind. */
typedef struct
{
  guint members;
  guint64 count;
  gint64 from;
  gint64 until;
  gconstpointer first;
} Mark;

typedef struct
{
  FILE *file;
  const Stream *stream;
  Timeline timeline;
  const KindStyle *styles;
  /* The axis: signed time, or for a track the time in the recording. */
  gint64 from;
  gint64 until;
  /* The middle of the lane being drawn. */
  guint y;
} Canvas;

/* n_signers if the key is not among them. */
static guint
find_signer (const Timeline *timeline, const FlowsigKey *key)
{
  guint i = 0;

  while (i < timeline->n_signers &&
      (strcmp (flowsig_key_get_fingerprint (timeline->signers[i]),
           flowsig_key_get_fingerprint (key)) != 0 ||
          g_strcmp0 (flowsig_key_get_name (timeline->signers[i]),
              flowsig_key_get_name (key)) != 0))
    i++;
  return i;
}

Timeline
timeline_of (const Stream *stream)
{
  Timeline timeline = { .from = -1, .until = -1 };

  for (guint i = 0; i < stream->runs->len; i++) {
    const Run *run = &g_array_index (stream->runs, Run, i);

    timeline.from = i == 0 ? run->from : MIN (timeline.from, run->from);
    timeline.until = MAX (timeline.until, run->until);
    if (find_signer (&timeline, run->signer) < timeline.n_signers)
      continue;
    if (timeline.n_signers < TIMELINE_SIGNERS)
      timeline.signers[timeline.n_signers++] = run->signer;
    else
      timeline.more_signers = TRUE;
  }
  return timeline;
}

/* What precedes the first authentic packet has no time, and lies at 0. */
static gdouble
percent (const Canvas *canvas, gint64 time)
{
  return 100.0 *
      (gdouble) (CLAMP (time, canvas->from, canvas->until) - canvas->from) /
      (gdouble) (canvas->until - canvas->from);
}

static void
add_mark (const Canvas *canvas, Mark *columns, Mark added)
{
  guint column = (guint) (percent (canvas, added.from) * (COLUMNS - 1) / 100);
  Mark *mark = &columns[column];

  if (mark->members++ == 0) {
    mark->from = added.from;
    mark->first = added.first;
  }
  mark->count += added.count;
  mark->from = MIN (mark->from, added.from);
  mark->until = MAX (mark->until, MAX (added.from, added.until));
}

static gchar *
describe_span (const Canvas *canvas, const gchar *what, const Mark *mark)
{
  gchar *(*describe) (gint64 time) =
      canvas->stream->type ? describe_position : describe_time;
  g_autofree gchar *from = describe (mark->from);
  g_autofree gchar *until = describe (mark->until);

  return g_strdup_printf ("%s, from %s to %s", what, from, until);
}

static void
open_mark (const Canvas *canvas, const gchar *classes, const gchar *tooltip)
{
  g_autofree gchar *escaped = g_markup_escape_text (tooltip, -1);

  fprintf (
      canvas->file, "<g class=\"mark %s\"><title>%s</title>", classes, escaped);
}

static void
write_bar (const Canvas *canvas, const Mark *mark)
{
  gdouble x = percent (canvas, mark->from);

  /* The stroke keeps a bar visible when it has next to no width. */
  fprintf (canvas->file,
      "<rect x=\"%.2f%%\" y=\"%u\" width=\"%.2f%%\" height=\"%d\"/>", x,
      canvas->y - BAR_HEIGHT / 2, MAX (percent (canvas, mark->until) - x, 0.01),
      BAR_HEIGHT);
}

static void
open_lane (Canvas *canvas, const gchar *label)
{
  canvas->y += canvas->y == 0 ? LANE_HEIGHT / 2 : LANE_HEIGHT;
  fprintf (canvas->file,
      "<text class=\"lane\" x=\"-14\" y=\"%u\">%s</text>"
      "<line x2=\"100%%\" y1=\"%u\" y2=\"%u\"/>\n",
      canvas->y + 4, label, canvas->y, canvas->y);
}

/* Breaks the lane's bars where missing blocks are wide enough to be seen. */
static void
write_gaps (const Canvas *canvas, GHashTable *instances)
{
  const GArray *findings = canvas->stream->findings;

  for (guint i = 0, drawn = 0; i < findings->len && drawn < COLUMNS; i++) {
    const Finding *hole = &g_array_index (findings, Finding, i);
    gdouble x = percent (canvas, hole->from);
    gdouble width = percent (canvas, hole->until) - x;

    if (hole->kind != KIND_MISSING_BLOCKS || width < 100.0 / COLUMNS ||
        !g_hash_table_contains (instances, GUINT_TO_POINTER (hole->instance)))
      continue;
    fprintf (canvas->file,
        "<rect class=\"gap\" x=\"%.2f%%\" y=\"%u\" width=\"%.2f%%\" "
        "height=\"%d\"/>\n",
        x, canvas->y - BAR_HEIGHT / 2 - 1, width, BAR_HEIGHT + 2);
    drawn++;
  }
}

static void
write_runs (Canvas *canvas, guint signer)
{
  const Timeline *timeline = &canvas->timeline;
  const GArray *runs = canvas->stream->runs;
  g_autofree gchar *numbered = g_strdup_printf ("Signer %u", signer + 1);
  const gchar *label = signer < TIMELINE_SIGNERS ? numbered : "Other signers";
  g_autoptr (GHashTable) instances = g_hash_table_new (NULL, NULL);
  Mark columns[COLUMNS] = { 0 };

  for (guint i = 0; i < runs->len; i++) {
    const Run *run = &g_array_index (runs, Run, i);

    if (find_signer (timeline, run->signer) != signer)
      continue;
    add_mark (canvas, columns,
        canvas->stream->type
            ? (Mark){ .from = run->start, .until = run->end, .first = run }
            : (Mark){ .from = run->from, .until = run->until, .first = run });
    g_hash_table_add (instances, GUINT_TO_POINTER (run->instance));
  }

  open_lane (canvas, timeline->n_signers == 1 ? "Signer’s run" : label);
  for (const Mark *mark = columns; mark < columns + COLUMNS; mark++) {
    if (mark->members == 0)
      continue;

    const Run *run = mark->first;
    g_autofree gchar *what = mark->members > 1
        ? g_strdup_printf ("%u runs", mark->members)
        : canvas->stream->type
        ? g_strdup_printf ("Frames %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                           " of a run",
              run->first_frame, run->last_frame)
        : g_strdup_printf ("Run %08x, blocks %u to %u", run->instance,
              run->first_counter, run->last_counter);
    g_autofree gchar *tooltip = describe_span (canvas, what, mark);
    open_mark (canvas, "good run", tooltip);
    write_bar (canvas, mark);
    fputs ("</g>\n", canvas->file);
  }
  write_gaps (canvas, instances);
}

/* Symbols this close would hide each other, so such marks are only bars. */
static gboolean
is_crowded (const Mark *columns, gssize column)
{
  return (column > 0 && columns[column - 1].members > 0) ||
      (column < COLUMNS - 1 && columns[column + 1].members > 0);
}

/* Once the list of findings is full, the rest of a lane must not look clean. */
static void
write_unlisted (const Canvas *canvas, Kind kind, const Mark *columns)
{
  Mark rest = { .count = canvas->stream->counts[kind],
    .from = canvas->from,
    .until = canvas->until };

  for (const Mark *mark = columns; mark < columns + COLUMNS; mark++) {
    rest.count -= MIN (rest.count, mark->count);
    rest.from = MAX (rest.from, mark->until);
  }
  if (rest.count == 0)
    return;

  fprintf (
      canvas->file, "<g class=\"unlisted %s\">", canvas->styles[kind].tone);
  write_bar (canvas, &rest);
  fprintf (canvas->file,
      "<text x=\"100%%\" dx=\"-6\" y=\"%u\">%" G_GUINT64_FORMAT
      " more, not located</text></g>\n",
      canvas->y + 4, rest.count);
}

static void
write_findings (Canvas *canvas, Kind kind)
{
  const GArray *findings = canvas->stream->findings;
  const KindStyle *style = &canvas->styles[kind];
  Mark columns[COLUMNS] = { 0 };

  for (guint i = 0; i < findings->len; i++) {
    const Finding *finding = &g_array_index (findings, Finding, i);

    if (finding->kind == kind)
      add_mark (canvas, columns,
          (Mark){ .count = finding->count,
              .from = finding->from,
              .until = finding->until,
              .first = finding });
  }

  open_lane (canvas, style->label);
  for (const Mark *mark = columns; mark < columns + COLUMNS; mark++) {
    if (mark->members == 0)
      continue;

    gboolean crowded = is_crowded (columns, mark - columns);
    g_autofree gchar *what = mark->members > 1
        ? g_strdup_printf ("%s: %" G_GUINT64_FORMAT ", in %u places",
              style->label, mark->count, mark->members)
        : describe_finding (mark->first);
    g_autofree gchar *tooltip = mark->members > 1
        ? describe_span (canvas, what, mark)
        : g_strconcat (style->label, ": ", what, NULL);
    gdouble from = percent (canvas, mark->from);
    gdouble until = percent (canvas, mark->until);

    g_autofree gchar *classes =
        g_strconcat (style->tone, crowded ? " crowded" : "", NULL);
    open_mark (canvas, classes, tooltip);
    if (crowded || until - from > SYMBOL_WIDTH)
      write_bar (canvas, mark);
    if (!crowded)
      fprintf (canvas->file,
          "<svg x=\"%.2f%%\" y=\"%u\"><circle r=\"7\"/><path d=\"%s\"/></svg>",
          (from + until) / 2, canvas->y, style->shape);
    fputs ("</g>\n", canvas->file);
  }
  if (canvas->stream->findings_omitted)
    write_unlisted (canvas, kind, columns);
}

static gint64
choose_tick_step (gint64 span)
{
  static const gint64 steps_ms[] = { 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000,
    2000, 5000, 10000, 15000, 30000, 60000, 120000, 300000, 600000, 900000,
    1800000, 3600000, 7200000, 10800000, 21600000, 43200000 };
  gint64 step = G_TIME_SPAN_DAY;

  for (gsize i = 0; i < G_N_ELEMENTS (steps_ms); i++)
    if (span / (steps_ms[i] * G_TIME_SPAN_MILLISECOND) < MAX_TICKS)
      return steps_ms[i] * G_TIME_SPAN_MILLISECOND;
  while (span / step >= MAX_TICKS)
    step *= 2;
  return step;
}

static void
write_tick_label (FILE *file, gint64 time, gint64 step)
{
  time_t seconds = (time_t) (time / G_TIME_SPAN_SECOND);
  gint ms = (gint) (time % G_TIME_SPAN_SECOND / G_TIME_SPAN_MILLISECOND);
  const gchar *format = step < G_TIME_SPAN_MINUTE ? "%H:%M:%S" : "%H:%M";
  struct tm parts;
  gchar text[32];

  if (step >= G_TIME_SPAN_MINUTE && time % G_TIME_SPAN_DAY == 0)
    format = "%Y-%m-%d";
  if (gmtime_r (&seconds, &parts) &&
      strftime (text, sizeof text, format, &parts) > 0)
    fputs (text, file);
  if (step < 100 * G_TIME_SPAN_MILLISECOND)
    fprintf (file, ".%03d", ms);
  else if (step < G_TIME_SPAN_SECOND)
    fprintf (file, ".%d", ms / 100);
}

static void
write_axis (const Canvas *canvas, guint y)
{
  gint64 step = choose_tick_step (canvas->until - canvas->from);
  gint64 first = (canvas->from + step - 1) / step * step;

  fprintf (canvas->file, "<text class=\"lane\" x=\"-48\" y=\"%u\">%s</text>\n",
      y + 18, canvas->stream->type ? "Video" : "UTC");
  for (gint64 time = first; time <= canvas->until; time += step) {
    gdouble x = percent (canvas, time);

    /* A narrow page has room for only every third label. */
    fprintf (canvas->file,
        "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%u\"/>"
        "<text class=\"tick%s\" x=\"%.2f%%\" y=\"%u\">",
        x, x, y + 4, (time - first) / step % 3 ? " minor" : "", x, y + 18);
    g_autofree gchar *position = describe_position (time);
    if (canvas->stream->type)
      fprintf (canvas->file, "%.*s",
          (gint) strlen (position) - (step < G_TIME_SPAN_SECOND ? 0 : 4),
          position);
    else
      write_tick_label (canvas->file, time, step);
    fputs ("</text>\n", canvas->file);
  }
}

void
timeline_write (const Stream *stream, FILE *file)
{
  Canvas canvas = { file, stream, timeline_of (stream),
    kind_get_styles (stream->type != NULL) };
  guint signer_lanes =
      canvas.timeline.n_signers + (canvas.timeline.more_signers ? 1 : 0);
  guint height = signer_lanes * LANE_HEIGHT;

  canvas.from = stream->type ? 0 : canvas.timeline.from;
  canvas.until = MAX (stream->type ? stream->length : canvas.timeline.until,
      canvas.from + G_TIME_SPAN_MILLISECOND);
  for (Kind kind = KIND_ALTERED; kind < N_KINDS; kind++)
    height += stream->counts[kind] > 0 ? LANE_HEIGHT : 0;

  fprintf (file,
      "<div class=\"timeline\"><svg width=\"100%%\" height=\"%u\" role=\"img\" "
      "aria-label=\"The runs and findings along %s\">\n",
      height + AXIS_HEIGHT, stream->type ? "the video" : "signed time");
  write_axis (&canvas, height);
  for (guint signer = 0; signer < signer_lanes; signer++)
    write_runs (&canvas, signer);
  for (Kind kind = KIND_ALTERED; kind < N_KINDS; kind++)
    if (stream->counts[kind] > 0)
      write_findings (&canvas, kind);
  fputs ("</svg></div>\n", file);
}
