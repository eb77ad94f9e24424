/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* With keep-proofs, the next verifier also needs the shares on packets that do
 * not pass. Each leaves in a carrier, once its block's signature proves it. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

typedef struct _GstFlowsigRelay GstFlowsigRelay;

GstFlowsigRelay *gst_flowsig_relay_new (void);
void gst_flowsig_relay_free (GstFlowsigRelay *relay);

/* For each packet from the verifier, whose user data is a GstFlowsigInput. It
 * may drop the buffer of one that does not pass. */
void gst_flowsig_relay_note (GstFlowsigRelay *relay, FlowsigPacket *packet);

/* The next carrier to push, or NULL. */
GstBuffer *gst_flowsig_relay_pop (GstFlowsigRelay *relay);
