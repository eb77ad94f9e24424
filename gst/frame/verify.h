/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/monitor.h"
#include "common/trust.h"
#include "frame/caps.h"
#include "frame/inputs.h"

G_DECLARE_FINAL_TYPE (GstFlowFrameVerify, gst_flowsig_frame_verify, GST,
    FLOWSIG_FRAME_VERIFY, GstElement)

struct _GstFlowFrameVerify
{
  GstElement parent;

  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigMonitor *monitor;
  GstFlowsigTrust trust;
  /* Atomic. */
  gint settings_changed;

  /* Guarded by the object lock. */
  GstFlowsigOnFailure on_failure;
  FlowsigPassing on_gap;
  guint stream_timeout;
  guint64 n_intact;

  /* Guarded by the sink pad's stream lock. */
  FlowsigPassing passing;
  GstFlowsigCoding coding;
  FlowsigTrack *track;
  GstFlowsigInputs inputs;
  /* From the latest authentic start. */
  GBytes *config;
  guint size[2];
  /* Caps wait for a frame, and other events for the caps. */
  gboolean needs_caps;
  gboolean has_caps;
  gboolean has_new_caps;
  gboolean discont;
  /* The monotonic time until which no other key frame is asked for. */
  gint64 next_request;
};

void gst_flowsig_frame_verify_install_properties (GObjectClass *object_class);

gchar *gst_flowsig_frame_verify_explain (
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates);
