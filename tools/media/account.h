/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one track of a recording holds and lacks, from its frames' verdicts. */
#pragma once

#include "evidence/findings.h"
#include "media/media.h"

/* Where a sample lies. */
typedef struct
{
  const gchar *file;
  /* That of its file, on the recording's axis; its own, in the file. */
  gint64 file_start;
  gint64 time;
  gint64 duration;
  /* From 1, in its track and file. */
  guint64 frame;
  gboolean is_hidden;
  gboolean is_trimmed;
} Spot;

/* Authentic frames of one run in one file, a second at most, whose signed times
 * are about equally far ahead of their times in the file. */
typedef struct
{
  guint64 run;
  Spot first;
  Spot last;
  guint64 count;
  gint64 lead;
  gint64 min_lead;
  gint64 max_lead;
} Span;

typedef struct
{
  Stream *stream;
  FindingsUsed *used;
  /* Each kind's latest finding, as its index plus 1. */
  guint latest[N_KINDS];
  /* What is known of each run's numbers, by its id. */
  GHashTable *ledgers;
  gpointer ledger;
  gint64 last_signed;
  /* The earliest and the latest signed time. */
  gint64 from;
  gint64 until;
  /* Frames that came before any start of their run said what its sets are. */
  guint64 n_before_start;

  /* Of the present file. */
  GArray *spans;
  GArray *hidden;
  gint64 shown_from;
  gint64 shown_until;

  /* What the signer left out at either end, as far as it is known. */
  gboolean lacks_start;
  gboolean lacks_end;
  guint64 n_trimmed;
} Account;

void account_init (Account *account, Stream *stream, FindingsUsed *used);
void account_clear (Account *account);

/* Counts `count` of a kind from `first` to `last`, and lists them. Returns the
 * finding, or NULL if the list is full. */
Finding *account_report (Account *account, Kind kind, guint64 count,
    const Spot *first, const Spot *last);

void account_add (Account *account, const FlowsigPacket *packet,
    const Spot *spot, const Rules *rules);
void account_end_file (Account *account);
/* The recording's authentic frames were signed from `from` until `until`. */
void account_end (
    Account *account, gint64 from, gint64 until, gint64 max_drift);

/* Reports what strays from the signed timeline in the present file. The first
 * account with an authentic frame sets the pace for the others. */
void timing_check (
    Account *const *accounts, guint n_accounts, gint64 max_drift);
