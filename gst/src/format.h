/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowsrc makes of the caps that an SDP gave, which nobody has signed. */
#pragma once

#include <gst/gst.h>

/* Without the media that a depayloader would copy from them into the stream. */
GstCaps *gst_flowsig_format_clean (const GstCaps *rtp_caps);

/* The caps of whole frames, or NULL if they have no room for proofs. */
GstCaps *gst_flowsig_format_get_frame_caps (const GstCaps *rtp_caps);

/* Whether the packet ends within a header, past which the depayloaders of H.264
 * and H.265 would read. */
gboolean gst_flowsig_format_is_cut_short (
    const GstCaps *rtp_caps, GstBuffer *packet);

/* The factories of that type which take these caps, the best first. */
GList *gst_flowsig_format_find (
    GstElementFactoryListType type, const GstCaps *caps);
