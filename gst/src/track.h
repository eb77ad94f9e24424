/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is known of one track's proofs, and what the application hears of it. */
#pragma once

#include <gst/gst.h>

typedef enum
{
  GST_FLOWSIG_PROOFS_PACKETS,
  GST_FLOWSIG_PROOFS_FRAMES,
  GST_FLOWSIG_PROOFS_NONE,
  GST_FLOWSIG_PROOFS_ANY,
} GstFlowsigProofs;

typedef struct
{
  GstElement *element;
  guint id;
  GstFlowsigProofs accepted;
  /* Guarded by the element's object lock. */
  gboolean ended_empty;

  /* Guards the rest. No other lock is taken, and nothing posted, under it. */
  GMutex lock;
  /* The kind that verifies now, and the kind that it seems to have. */
  GstFlowsigProofs proofs;
  GstFlowsigProofs counted;
  /* Of each kind. */
  GPtrArray *verifiers[GST_FLOWSIG_PROOFS_NONE];
  /* The latest signed time that each kind has passed. */
  guint64 passed_until[GST_FLOWSIG_PROOFS_NONE];
  guint64 refused_packets;
  /* Warnings that wait to see whether the other kind verifies. */
  GstMessage *doubts[GST_FLOWSIG_PROOFS_NONE];
  gint64 doubted_since;
} GstFlowsigTrack;

GstFlowsigTrack *gst_flowsig_track_new (
    GstElement *element, guint id, GstFlowsigProofs accepted);
void gst_flowsig_track_free (gpointer data);

void gst_flowsig_track_add_verifier (
    GstFlowsigTrack *track, GstFlowsigProofs proofs, GstElement *verifier);
/* Takes the message and returns TRUE, if it is from a track's verifier. */
gboolean gst_flowsig_track_take_message (GstMessage *message);

GstFlowsigProofs gst_flowsig_track_get_proofs (GstFlowsigTrack *track);
void gst_flowsig_track_begin (GstFlowsigTrack *track, GstFlowsigProofs proofs);
void gst_flowsig_track_end (GstFlowsigTrack *track, GstFlowsigProofs proofs);
/* Whether a verified packet or frame is newer than all that the other kind has
 * passed. Neither verifier can tell a replay of what the other one passed. */
gboolean gst_flowsig_track_admit (
    GstFlowsigTrack *track, GstFlowsigProofs proofs, GstBuffer *buffer);
/* For each RTP packet that is not authentic, at the monotonic time `now`. */
void gst_flowsig_track_note_refusal (GstFlowsigTrack *track, gint64 now);
/* Posts the warnings that wait. */
void gst_flowsig_track_settle (GstFlowsigTrack *track);

/* Adds the counters of the verifiers that are in use. */
void gst_flowsig_track_count (GstFlowsigTrack *track, GstStructure *stats);
void gst_flowsig_add_stats (GstStructure *stats, GstElement *verifier);

/* Whether flowverify gave the packet that verdict. */
gboolean gst_flowsig_has_verdict (GstBuffer *packet, const gchar *verdict);
