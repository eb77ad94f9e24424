/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Foresees when the next RTP packet is due, from those that came. */
#pragma once

#include "common/buffer.h"

#define GST_FLOWSIG_CADENCE_STREAMS 8
#define GST_FLOWSIG_CADENCE_STEPS 8

/* A frame is the packets in a row with one RTP timestamp. Positions and steps
 * are in microseconds. */
typedef struct
{
  guint32 ssrc;
  guint32 timestamp;
  gboolean marker;
  /* That of the last frame's first packet. */
  gint64 position;
  /* By marker bit: how many more such packets must end a frame before the next
   * is expected to. */
  guint doubts[2];
  gint64 steps[GST_FLOWSIG_CADENCE_STEPS];
  guint64 n_steps;
} GstFlowsigCadenceStream;

typedef struct
{
  gint clock_rate;
  GstFlowsigCadenceStream streams[GST_FLOWSIG_CADENCE_STREAMS];
  guint n_streams;
  /* The last packet's, or -1. */
  gint64 position;
  /* Up to here, a stream that found no room may be sending. */
  gint64 crowded_until;
} GstFlowsigCadence;

/* Forgets the packets, but not the caps. */
void gst_flowsig_cadence_reset (GstFlowsigCadence *self);
void gst_flowsig_cadence_set_caps (
    GstFlowsigCadence *self, const GstCaps *caps);
/* `position` is the running time, or -1. */
void gst_flowsig_cadence_note (
    GstFlowsigCadence *self, const GstFlowsigInput *input, gint64 position);
/* The next packet's position, or -1 if one may come at any time. */
gint64 gst_flowsig_cadence_get_due (const GstFlowsigCadence *self);
