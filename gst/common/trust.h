/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties and signals that say whom and what an element trusts, and a
 * verifier that follows them. */
#pragma once

#include "common/keyring.h"
#include "common/outlook.h"
#include "common/props.h"
#include "common/watch.h"

typedef enum
{
  GST_FLOWSIG_CERTIFICATE_TIME_NOW,
  GST_FLOWSIG_CERTIFICATE_TIME_SIGNED,
} GstFlowsigCertificateTime;

typedef struct
{
  GstElement *element;
  /* The element's atomic flag, raised whenever an update is due. */
  gint *changed;

  /* Guards these, and is held while they load. Taken before the object lock. */
  GMutex lock;
  gchar *texts[GST_FLOWSIG_TRUST_N_IDS];
  gboolean started;
  GstFlowsigWatch watch;
  /* What the files last gave, or NULL. */
  FlowsigKeyring *loaded;
  /* They have lost a revocation list, which has yet to be said. */
  gboolean misses_lists;
  /* What they gave before that, or NULL. Long lists take a while to free, so
   * this outlasts the verifier's hold on them. */
  FlowsigKeyring *retired;

  GstFlowsigOutlook *outlook;

  /* Guarded by the element's object lock. */
  GstFlowsigCertificateTime certificate_time;
  guint max_age;
  guint replay_window;
  guint max_failed_checks;
  gchar *context;
  /* Keys that the streaming thread has yet to take. */
  FlowsigKeyring *new_keyring;
  gboolean new_has_issuers;

  /* The streaming thread's own. The verifier is NULL before the first update.
   */
  FlowsigVerifier *verifier;
  gboolean has_issuers;
  gboolean warned_about_answer;
} GstFlowsigTrust;

/* `offset` is that of the GstFlowsigTrust in the instance. */
void gst_flowsig_trust_install (GObjectClass *object_class, gsize offset);
void gst_flowsig_trust_init (
    GstFlowsigTrust *self, GstElement *element, gint *changed);
void gst_flowsig_trust_clear (GstFlowsigTrust *self);
/* Also for the element's own fields, if they are under its object lock. */
void gst_flowsig_trust_set (
    GstFlowsigTrust *self, guint id, const GValue *value);
void gst_flowsig_trust_get (GstFlowsigTrust *self, guint id, GValue *value);

/* Loads the keys, and follows their files from then on. Posts an error if there
 * is none to trust. */
gboolean gst_flowsig_trust_start (GstFlowsigTrust *self);
/* With the stream lock, both. The first makes or updates the verifier. */
FlowsigVerifier *gst_flowsig_trust_update (GstFlowsigTrust *self);
void gst_flowsig_trust_stop (GstFlowsigTrust *self);
/* With the stream lock. The next update makes a verifier that has seen nothing.
 */
void gst_flowsig_trust_forget (GstFlowsigTrust *self);

/* Posts why keys that changed while playing did not load, if `error` is set. */
void gst_flowsig_report_lost_trust (GstElement *element, const GError *error);
