/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's data flow: when blocks close, and what leaves with them. Unless
 * said otherwise, the caller holds the sink pad's stream lock. */
#pragma once

#include "rtp/sign.h"

GST_DEBUG_CATEGORY_EXTERN (gst_flowsig_sign_debug);

/* Takes the buffers. */
GstFlowReturn gst_flowsig_sign_add_buffers (
    GstFlowSign *self, GstBuffer **buffers, guint n_buffers);

/* Takes a serialized event other than a flush. It keeps its place. */
gboolean gst_flowsig_sign_add_event (GstFlowSign *self, GstEvent *event);

/* Pushes all that waits, or drops it. */
void gst_flowsig_sign_drain (GstFlowSign *self);
void gst_flowsig_sign_reset_flow (GstFlowSign *self);

/* These two need no lock. The second is TRUE once for each warning. */
GstClockTime gst_flowsig_sign_on_timer (gpointer user_data);
gboolean gst_flowsig_sign_first_time (
    GstFlowSign *self, GstFlowsigSignWarned warning);
