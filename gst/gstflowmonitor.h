/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the application what flowverify sees: which streams are authentic, and
 * why packets are refused. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOW_DEFAULT_STREAM_TIMEOUT 2000

typedef struct _GstFlowMonitor GstFlowMonitor;

GstFlowMonitor *gst_flow_monitor_new (GstElement *element);
void gst_flow_monitor_free (GstFlowMonitor *monitor);

void gst_flow_monitor_start (GstFlowMonitor *monitor);
void gst_flow_monitor_stop (GstFlowMonitor *monitor);

/* These two take the element's object lock. */
void gst_flow_monitor_set_timeout (GstFlowMonitor *monitor, guint timeout_ms);
void gst_flow_monitor_set_playing (GstFlowMonitor *monitor, gboolean playing);

/* From the streaming thread. A key is then unknown for a moment as a rule. */
void gst_flow_monitor_expect_certificates (
    GstFlowMonitor *monitor, gboolean expect);

/* From the streaming thread, around each call downstream. No input is read in
 * between, so its silence means nothing. The second returns the time taken. */
void gst_flow_monitor_block (GstFlowMonitor *monitor);
GstClockTime gst_flow_monitor_unblock (GstFlowMonitor *monitor);

/* `utc` is the time that the packet was judged at. */
void gst_flow_monitor_note (
    GstFlowMonitor *monitor, const FlowsigPacket *packet, gint64 utc);

/* Streams that have ended are not lost. */
void gst_flow_monitor_end_streams (GstFlowMonitor *monitor);
