/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When a verifier's CAs, revocation lists and present senders will expire. */
#pragma once

#include "common/expiry.h"

typedef struct _GstFlowsigOutlook GstFlowsigOutlook;

GstFlowsigOutlook *gst_flowsig_outlook_new (GstElement *element);
void gst_flowsig_outlook_free (GstFlowsigOutlook *self);
/* Forgets everything. Not during a review on another thread. */
void gst_flowsig_outlook_reset (GstFlowsigOutlook *self);

/* For any thread. `keyring` is NULL if its dates do not matter. */
void gst_flowsig_outlook_set_keyring (
    GstFlowsigOutlook *self, FlowsigKeyring *keyring);
/* For the streaming thread. It reads no certificate. */
void gst_flowsig_outlook_note_senders (
    GstFlowsigOutlook *self, FlowsigVerifier *verifier);

/* Posts the warnings that are due, and returns whether it wants to hear of the
 * senders. Without locks, and for one thread at a time. */
gboolean gst_flowsig_outlook_review (GstFlowsigOutlook *self);
/* The value of the expiry property, as of the last review. */
GstStructure *gst_flowsig_outlook_get_summary (GstFlowsigOutlook *self);
