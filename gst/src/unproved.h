/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Protects the depayloader that makes frames of packets which anyone can send.
 */
#pragma once

#include <gst/gst.h>

void gst_flowsig_guard_depayloader (GstElement *depayloader);

/* Its complaint, by which a forger could stop the pipeline. */
gboolean gst_flowsig_is_about_unproved_packet (GstMessage *message);
