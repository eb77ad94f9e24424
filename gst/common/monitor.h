/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the application what a verifying element sees: which streams are
 * authentic, how many packets got each verdict, and why they are refused. */
#pragma once

#include "common/props.h"

typedef struct _GstFlowsigMonitor GstFlowsigMonitor;

/* The text of a warning about a packet that is not authentic at `utc`. */
typedef gchar *(*GstFlowsigExplainFunc) (
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates);

/* The part of that which is alike for "Packets" and "Frames": unknown keys, age
 * and floods. `signer` is the element at the other end. */
gchar *gst_flowsig_explain_trust (const gchar *noun, const gchar *signer,
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates);

GstFlowsigMonitor *gst_flowsig_monitor_new (
    GstElement *element, GstFlowsigExplainFunc explain);
void gst_flowsig_monitor_free (GstFlowsigMonitor *monitor);

void gst_flowsig_monitor_start (GstFlowsigMonitor *monitor);
void gst_flowsig_monitor_stop (GstFlowsigMonitor *monitor);

/* These take the element's object lock. `signature_checks` is the total. */
void gst_flowsig_monitor_count (GstFlowsigMonitor *monitor,
    FlowsigVerdict verdict, gboolean dropped, guint64 signature_checks);
GstStructure *gst_flowsig_monitor_get_stats (
    GstFlowsigMonitor *monitor, const gchar *name);
void gst_flowsig_monitor_set_timeout (
    GstFlowsigMonitor *monitor, guint timeout_ms);
void gst_flowsig_monitor_set_playing (
    GstFlowsigMonitor *monitor, gboolean playing);

/* From the streaming thread, around each call downstream. No input is read in
 * between, so its silence means nothing. The second returns the time taken. */
void gst_flowsig_monitor_block (GstFlowsigMonitor *monitor);
GstClockTime gst_flowsig_monitor_unblock (GstFlowsigMonitor *monitor);

/* `utc` is the time of the packet's verdict. Where certificates are expected, a
 * key is unknown for a moment as a rule. */
void gst_flowsig_monitor_note (GstFlowsigMonitor *monitor,
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates);

/* Streams that have ended are not lost, nor late to start. */
void gst_flowsig_monitor_end_streams (GstFlowsigMonitor *monitor);
