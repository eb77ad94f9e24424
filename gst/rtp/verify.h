/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/monitor.h"
#include "common/sequencer.h"
#include "common/timer.h"
#include "common/keyring.h"
#include "common/verdict.h"

#define GST_TYPE_FLOWSIG_VERIFY (gst_flowsig_verify_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowVerify, gst_flowsig_verify, GST, FLOWSIG_VERIFY, GstElement)
#define GST_FLOWSIG_VERIFY_CAST(object) ((GstFlowVerify *) (object))

GST_ELEMENT_REGISTER_DECLARE (flowverify);

typedef enum
{
  GST_FLOWSIG_ON_FAILURE_DROP,
  GST_FLOWSIG_ON_FAILURE_MARK,
} GstFlowsigOnFailure;

typedef enum
{
  GST_FLOWSIG_UNSIGNED_RTCP_DROP,
  GST_FLOWSIG_UNSIGNED_RTCP_PASS,
} GstFlowsigUnsignedRtcp;

typedef struct
{
  guint max_age;
  guint replay_window;
  GstFlowsigOnFailure on_failure;
  GstFlowsigUnsignedRtcp unsigned_rtcp;
  /* 0 until the user sets it. */
  guint extension_id;
  guint stream_timeout;
  guint level;
  guint max_hold;
  guint max_failed_checks;
  guint chainings;
} GstFlowsigVerifySettings;

typedef struct
{
  guint64 verdicts[GST_FLOWSIG_N_VERDICTS];
  guint64 dropped;
  guint64 signature_checks;
} GstFlowsigVerifyStats;

struct _GstFlowVerify
{
  GstElement parent;

  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigMonitor *monitor;
  GstFlowsigTimer *timer;
  /* Atomic. */
  gint settings_changed;

  /* Guards where the keys come from, and is held while they load. Taken before
   * the object lock. */
  GMutex key_lock;
  gchar *sources[GST_FLOWSIG_TRUST_COUNT];
  gboolean started;

  /* Guarded by the object lock. */
  GstFlowsigVerifySettings settings;
  gchar *context;
  /* Keys that the streaming thread has yet to take. */
  FlowsigKeyring *new_keyring;
  gboolean new_has_issuers;
  GstFlowsigVerifyStats stats;
  /* Whether authentic packets have been held, which adds latency. */
  gboolean holds;

  /* Guarded by the sink pad's stream lock, which the timer takes too. */
  FlowsigVerifier *verifier;
  /* Its extension id is the one in use. */
  GstFlowsigVerifySettings active;
  gboolean warned_about_answer;
  guint announced_id;
  /* The id whose extmap the source pad's caps lack; 0 before any caps. */
  guint withdrawn_id;
  gboolean discont;
  GstFlowsigSequencer sequencer;
  /* The verifier's deadline, and the same moment on the timer's clock. */
  gint64 deadline;
  GstClockTime due;
};

/* Also the signals that supply and forget keys. */
void gst_flowsig_verify_install_properties (GObjectClass *object_class);
void gst_flowsig_verify_init_properties (GstFlowVerify *self);
void gst_flowsig_verify_free_properties (GstFlowVerify *self);

/* Loads the keys; posts an error if there is none to trust. */
gboolean gst_flowsig_verify_open (GstFlowVerify *self);
void gst_flowsig_verify_close (GstFlowVerify *self);

/* Makes or updates the verifier, if a property has changed. */
void gst_flowsig_verify_follow_settings (GstFlowVerify *self);
