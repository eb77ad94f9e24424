/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/monitor.h"
#include "common/sequencer.h"
#include "common/timer.h"
#include "common/trust.h"
#include "common/verdict.h"
#include "rtp/relay.h"

#define GST_TYPE_FLOWSIG_VERIFY (gst_flowsig_verify_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowVerify, gst_flowsig_verify, GST, FLOWSIG_VERIFY, GstElement)
#define GST_FLOWSIG_VERIFY_CAST(object) ((GstFlowVerify *) (object))

GST_ELEMENT_REGISTER_DECLARE (flowverify);

typedef enum
{
  GST_FLOWSIG_UNSIGNED_RTCP_DROP,
  GST_FLOWSIG_UNSIGNED_RTCP_PASS,
} GstFlowsigUnsignedRtcp;

typedef struct
{
  GstFlowsigOnFailure on_failure;
  GstFlowsigUnsignedRtcp unsigned_rtcp;
  /* 0 until the user sets it, but in `active` the one in use. */
  guint extension_id;
  guint stream_timeout;
  guint level;
  guint max_hold;
  guint chainings;
} GstFlowsigVerifySettings;

struct _GstFlowVerify
{
  GstElement parent;

  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigMonitor *monitor;
  GstFlowsigTimer *timer;
  GstFlowsigTrust trust;
  /* Atomic. Holding authentic packets adds latency. */
  gint settings_changed;
  gint holds;

  /* Guarded by the object lock. */
  GstFlowsigVerifySettings settings;
  gboolean keep_proofs;

  /* Guarded by the sink pad's stream lock, which the timer takes too. */
  GstFlowsigVerifySettings active;
  /* NULL unless keep-proofs was set at the start. A later change would leave
   * held packets under the wrong caps. */
  GstFlowsigRelay *relay;
  guint announced_id;
  /* The id whose extmap the source pad's caps lack, or 0. */
  guint withdrawn_id;
  gboolean discont;
  GstFlowsigSequencer sequencer;
  /* What the RTCP pad is about to push. */
  GstBuffer *rtcp;
  /* The verifier's deadline, and the same moment on the timer's clock. */
  gint64 deadline;
  GstClockTime due;
};

void gst_flowsig_verify_install_properties (GObjectClass *object_class);
void gst_flowsig_verify_init_properties (GstFlowVerify *self);

void gst_flowsig_verify_install_hooks (GstElementClass *element_class);
/* Takes a buffer of the RTCP pad, and returns what to push, if anything. */
GstBuffer *gst_flowsig_verify_check_rtcp (
    GstFlowVerify *self, GstBuffer *buffer);

/* Makes or updates the verifier, if a property has changed. */
void gst_flowsig_verify_follow_settings (GstFlowVerify *self);

gchar *gst_flowsig_verify_explain (
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates);
