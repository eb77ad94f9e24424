/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* FlowsigMeta, the verdict on the packets that a buffer was made from. It is a
 * custom meta, so that applications read it without linking to us. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

/* From a class's initialisation. */
void gst_flowsig_meta_register (void);

/* Replaces any earlier verdict on the writable buffer. */
void gst_flowsig_meta_attach (GstBuffer *buffer, FlowsigPacket *packet);
void gst_flowsig_meta_attach_carrier (GstBuffer *buffer);

/* Checks all the levels of each provisional packet in the buffer, and updates
 * the metas if it is writable. TRUE if it has packets and all are authentic. */
gboolean gst_flowsig_meta_raise (GstBuffer *buffer);
