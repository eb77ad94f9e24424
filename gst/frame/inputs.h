/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the times, flags and metas of a track's pushes for its frames. No
 * memory of upstream's is kept, so its pools never wait for us. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

typedef struct
{
  GQueue buffers;
  /* The track's number for the first of them. */
  guint64 first;
  /* Of the latest that was taken. */
  GstClockTime pts, dts;
} GstFlowsigInputs;

/* Takes the buffer, and returns its bytes for the track's next push. */
GBytes *gst_flowsig_inputs_add (GstFlowsigInputs *inputs, GstBuffer *buffer);

/* An empty buffer with what came with the frame. Each push gives that once, but
 * two fields share its times. */
GstBuffer *gst_flowsig_inputs_take (
    GstFlowsigInputs *inputs, const FlowsigPacket *packet, gboolean is_video);

/* For a new track. */
void gst_flowsig_inputs_clear (GstFlowsigInputs *inputs);

/* Puts the frame in the empty buffer, and sets its flags from the frame's. */
void gst_flowsig_frame_fill (GstBuffer *buffer, const FlowsigPacket *packet);
