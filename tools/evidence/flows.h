/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every flow of a capture, until it is known which of them are streams. */
#pragma once

#include "capture/flow.h"
#include "evidence/claims.h"
#include "evidence/findings.h"
#include "evidence/rules.h"

#define MAX_STREAMS 10000

typedef struct
{
  Stream *stream;
  gboolean is_rtp;
  gboolean has_proofs;
  /* The signed time of its latest authentic packet, or -1. */
  gint64 time;
  /* The frames of its packets, and apart from them those of RTCP feedback. */
  Stretches frames;
  Stretches feedback;
  /* Its last packet's finding, which the next packet may extend. */
  Finding open;
  /* Verdicts on linked packets come out of order, so packets are numbered. */
  guint64 arrived;
  guint64 last_noted;
  Neighbours neighbours;

  RtpSniffer sniffer;
  GList link;
} Candidate;

typedef struct _Flows Flows;

/* Borrows its arguments. */
Flows *flows_new (FindingsUsed *used, const Rules *rules, Leftovers *leftovers);
void flows_free (Flows *flows);

/* A candidate that is not RTP lasts only until the next call. */
Candidate *flows_get (Flows *flows, const Flow *flow);

void flows_confirm (Flows *flows, Candidate *candidate);

/* Any packet that claims this source is RTP, wherever it goes. */
void flows_add_source (Flows *flows, guint64 source);

/* For RTP that --source leaves out, which feedback may answer. */
void flows_add_excluded (Flows *flows, const Flow *flow);

/* FALSE if there are too many streams. */
gboolean flows_check_size (const Flows *flows, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;

/* Adds one packet's finding. KIND_AUTHENTIC only ends the open one. */
void flows_note (Flows *flows, Candidate *candidate, const Finding *finding);

/* Moves the streams into the report, and settles what the rest were. */
void flows_close (Flows *flows, Report *report);
