/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the application what flowverify sees: which streams are authentic, and
 * why packets are refused. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT 2000

typedef struct _GstFlowsigMonitor GstFlowsigMonitor;

GstFlowsigMonitor *gst_flowsig_monitor_new (GstElement *element);
void gst_flowsig_monitor_free (GstFlowsigMonitor *monitor);

void gst_flowsig_monitor_start (GstFlowsigMonitor *monitor);
void gst_flowsig_monitor_stop (GstFlowsigMonitor *monitor);

/* These two take the element's object lock. */
void gst_flowsig_monitor_set_timeout (
    GstFlowsigMonitor *monitor, guint timeout_ms);
void gst_flowsig_monitor_set_playing (
    GstFlowsigMonitor *monitor, gboolean playing);

/* From the streaming thread. A key is then unknown for a moment as a rule. */
void gst_flowsig_monitor_expect_certificates (
    GstFlowsigMonitor *monitor, gboolean expect);

/* From the streaming thread, around each call downstream. No input is read in
 * between, so its silence means nothing. The second returns the time taken. */
void gst_flowsig_monitor_block (GstFlowsigMonitor *monitor);
GstClockTime gst_flowsig_monitor_unblock (GstFlowsigMonitor *monitor);

/* `utc` is the time that the packet was judged at. */
void gst_flowsig_monitor_note (
    GstFlowsigMonitor *monitor, const FlowsigPacket *packet, gint64 utc);

/* Streams that have ended are not lost. */
void gst_flowsig_monitor_end_streams (GstFlowsigMonitor *monitor);
