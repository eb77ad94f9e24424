/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a recording's files, and keeps an account of each track. */
#pragma once

#include "media/account.h"
#include "progress.h"

/* Frames of one run and file, and the recording that their signer named. */
typedef struct
{
  guint64 run;
  guint64 recording;
  guint8 number;
  /* 0 if it named none. */
  guint8 n_tracks;
  guint64 count;
  Spot first;
  Spot last;
} Origin;

/* A track of the recording, which goes on from file to file. */
typedef struct
{
  TrackType type;
  FlowsigCodec codec;
  const gchar *codec_name;
  /* NULL if its codec has no room for proofs. */
  FlowsigTrack *track;
  Account account;

  /* Of the present file. Its samples that may still begin a frame are queued.
   */
  const ContainerTrack *source;
  gboolean has_bad_config;
  guint64 n_samples;
  gsize largest_sample;
  GQueue pending;
  guint64 first_pending;
  gboolean may_have_stub;
  GArray *origins;
} Lane;

typedef struct
{
  const Rules *rules;
  FlowsigVerifier *verifier;
  Report *report;
  FindingsUsed used;
  GPtrArray *lanes;
  /* Of the verifier's queue. */
  gsize lag_size;
  Progress progress;
  guint64 bytes_before;
  guint64 total_bytes;
  /* On the recording's axis. */
  gint64 file_start;
  gint64 file_length;
  /* The track whose latest sample is the present file's stub, or NULL. */
  Lane *stub_lane;
  Spot stub;

  /* The hints of keys that were unknown; and whether one was known later. */
  GHashTable *unknown;
  gboolean learnt_late;
  gboolean stops_on_learning;

  /* What the conclusion needs beside the counts. */
  guint64 n_stubs;
  guint n_data_tracks;
  GPtrArray *other_files;
} MediaAudit;

/* Also the most notes of one sort. */
#define MAX_CHANGES 8

MediaAudit *media_audit_new (
    const Rules *rules, FlowsigVerifier *verifier, const gchar *name);
void media_audit_free (MediaAudit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (MediaAudit, media_audit_free)

/* Reads the recording's next file. */
gboolean media_audit_add (MediaAudit *audit, const gchar *name, GError **error);

/* Reports tracks that are missing from the present file, or are of another
 * recording. */
void recordings_check (Lane *const *lanes, guint n_lanes);

/* Fills in the report's totals, outcome, summary and notes. */
void media_conclude (const MediaAudit *audit);
