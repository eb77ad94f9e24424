/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowsig verify found, and its three forms. Times are in microseconds
 * since 1970 UTC, or -1 where there is none. */
#pragma once

#include "capture/leftovers.h"
#include "evidence/rules.h"

#include <stdio.h>

typedef enum
{
  KIND_AUTHENTIC,
  /* These seven fail the check. */
  KIND_ALTERED,
  KIND_UNSIGNED,
  KIND_CHANGED_CONFIG,
  KIND_FOREIGN,
  KIND_WRONG_CHAINING,
  KIND_REVOKED,
  KIND_UNKNOWN_KEY,
  /* Shorter than its headers say, and so not checked. */
  KIND_TRUNCATED,
  /* In a linked mode: what would prove it is not in the recording. */
  KIND_UNPROVED,
  /* These fail it only with --complete. The first six are authentic too. */
  KIND_DUPLICATED,
  KIND_REORDERED,
  KIND_MOVED,
  KIND_REGROUPED,
  KIND_HIDDEN,
  KIND_MISTIMED,
  KIND_MISSING,
  KIND_MISSING_BLOCKS,
  KIND_MISSING_TRACKS,
  N_KINDS,
} Kind;

/* Neighbouring packets of one kind, or a hole in a run. */
typedef struct
{
  Kind kind;
  /* In packets; for KIND_MISSING_BLOCKS, in blocks. */
  guint64 count;
  /* Where it lies in signed time. A packet that failed has no time to trust,
   * and lies at that of the authentic packet before it. */
  gint64 from;
  gint64 until;

  /* Packets that are present: their frames, and the first one's RTP fields. */
  guint64 first_frame;
  guint64 last_frame;
  gint64 ssrc;
  gint seq;
  /* The key that an unknown signer names. */
  guint32 key_hint;

  /* Holes: `count` blocks from `counter` on, or packets of it from `index` on.
   */
  guint32 instance;
  guint32 counter;
  guint index;

  /* NULL but in media, where `from` and `until` count from the start of the
   * recording, and frames are those of the track in this file. */
  const gchar *file;
  gint64 file_start;
  /* How much later than signed the frames are shown, at the worst. */
  gint64 drift;
} Finding;

/* What one signer signed between two of its starts. */
typedef struct
{
  FlowsigKey *signer;
  guint32 instance;
  guint32 first_counter;
  guint32 last_counter;
  gint64 from;
  gint64 until;
  /* The smallest in its blocks. */
  guint hash_size;

  /* In media, in place of the instance and the counters; and where in the
   * recording it lies. */
  guint64 id;
  guint64 first_frame;
  guint64 last_frame;
  gint64 start;
  gint64 end;
} Run;

typedef struct
{
  guint32 ssrc;
  guint64 authentic;
} Source;

/* The RTP from one address and port to another, or a track of media. */
typedef struct
{
  Flow flow;
  /* NULL but for a track. */
  const gchar *type;
  const gchar *codec;
  guint64 intact;
  /* Of the whole recording. */
  gint64 length;
  guint64 counts[N_KINDS];
  /* Not counted above: it carries no media, and senders seldom sign it. */
  guint64 unsigned_rtcp;
  /* Nor are these, which hold only a share of a signature. */
  guint64 carriers;
  /* Authentic packets that another stream had first; and those that only
   * redundant streams have. */
  guint64 copies;
  guint64 elsewhere;
  /* Authentic packets with values that their signer declared mutable. */
  guint64 with_unsigned_values;
  /* Of Source, Run and Finding. Findings are in order of time. */
  GArray *sources;
  GArray *runs;
  GArray *findings;
  /* The counts stay exact when the list of findings is full. */
  gboolean findings_omitted;
  /* Why a certificate in this stream was refused, or NULL. */
  const gchar *certificate_problem;
  /* The key of one that lacks the expected name, or NULL. */
  FlowsigKey *misnamed;
} Stream;

typedef enum
{
  OUTCOME_AUTHENTIC,
  OUTCOME_NOT_AUTHENTIC,
  /* Authentic, but --complete was given and something is missing or repeated.
   */
  OUTCOME_INCOMPLETE,
  /* Nothing failed, but nothing or not everything could be checked. */
  OUTCOME_UNUSABLE,
} Outcome;

/* Every string here may hold markup, and `path` any bytes. */
typedef struct
{
  gchar *path;
  CaptureStatus capture;
  /* These and the leftovers add up to a capture's frames. */
  guint64 examined_frames;
  Leftovers leftovers;
  /* NULL for media. Of CapturePart. */
  GArray *parts;
  /* What --source named, or NULL. */
  gchar *source;
  guint64 other_datagrams;
  guint64 counts[N_KINDS];
  GPtrArray *streams;
  /* NULL but for media: its paths, and what their containers do to the picture.
   */
  GPtrArray *files;
  GPtrArray *changes;
  guint64 intact;

  Outcome outcome;
  /* One sentence, and more on what the reader should know or cannot. */
  gchar *summary;
  GPtrArray *notes;
} Report;

Stream *stream_new (const Flow *flow);
void stream_free (Stream *stream);
/* Keeps why the packet's certificate was refused, if one was. */
void stream_note_certificate (Stream *stream, const FlowsigPacket *packet);

Report *report_new (const gchar *path);
void report_free (Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Report, report_free)

/* Fills in the outcome, the summary and the notes. */
void report_conclude (Report *report, const Rules *rules);

/* The part of that which holds for media too. */
void report_note_on_streams (Report *report, const Rules *rules);
void report_add_note (Report *report, const gchar *format, ...)
    G_GNUC_PRINTF (2, 3);

typedef struct
{
  const gchar *label;
  const gchar *meaning;
  /* A CSS class: "good", "bad", "warn" or "note". */
  const gchar *tone;
  /* An SVG path around the origin. */
  const gchar *shape;
} KindStyle;

/* Indexed by kind. One that cannot occur has no label. */
const KindStyle *kind_get_styles (gboolean is_media);

/* For a packet or a frame whose verdict is a refusal. */
Kind kind_of_refusal (const FlowsigPacket *packet);

/* "altered", "missing-blocks" and so on. */
const gchar *kind_get_name (Kind kind);

/* Words that the forms share. A time is as 2026-01-31T12:00:00.000Z. */
gchar *describe_time (gint64 time);
/* A time in a video, as 1:02.500. */
gchar *describe_position (gint64 time);
/* How a capture's frames divide, as in "9 examined, 1 other". */
gchar *describe_frames (const Report *report);
gchar *describe_stream (const Stream *stream);
gchar *describe_finding (const Finding *finding);
/* "3 altered, 1 unsigned", for the kinds from `first` to `last`; may be empty.
 */
gchar *describe_counts (const guint64 counts[N_KINDS], Kind first, Kind last);

void report_print_text (const Report *report);
/* Only in a build with json-glib. */
void report_print_json (const Report *report);
/* One page that needs nothing else. */
void report_write_html (const Report *report, FILE *file);
