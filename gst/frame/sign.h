/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/key.h"
#include "common/timer.h"
#include "frame/caps.h"
#include "frame/inputs.h"

G_DECLARE_FINAL_TYPE (GstFlowFrameSign, gst_flowsig_frame_sign, GST,
    FLOWSIG_FRAME_SIGN, GstElement)

struct _GstFlowFrameSign
{
  GstElement parent;

  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigTimer *timer;
  GstFlowsigKeySource key_source;
  /* Atomic. */
  gint settings_changed;

  /* Guarded by the object lock. */
  guint period;
  guint hash_size;
  gchar *context;
  guint64 n_signed, n_blocks, n_dropped;
  gint64 added_bytes;

  /* Guarded by the sink pad's stream lock, which the timer takes too. */
  FlowsigSigner *signer;
  gchar *active_context;
  GstFlowsigCoding coding;
  FlowsigTrack *track;
  GstFlowsigInputs inputs;
  /* The bytes that have come since frames last left. */
  gint64 held_bytes;
  GstSegment segment;
  GObject *timeline;
  /* For a buffer without a time. */
  GstClockTimeDiff next_time;
};

void gst_flowsig_frame_sign_install_properties (GObjectClass *object_class);
