/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Between caps and the library's codecs and configurations. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

/* What the caps of a track say. */
typedef struct
{
  GstCaps *caps;
  FlowsigCodec codec;
  /* Each buffer ends a frame. */
  gboolean is_aligned;
} GstFlowsigCoding;

void gst_flowsig_frame_add_templates (GstElementClass *element_class);
/* For gst_flowsig_answer_query(). */
GstCaps *gst_flowsig_frame_caps_allow (
    GstPad *pad, GstPad *other, GstCaps *filter);

/* Follows new caps, with a new track if the frames will be of another kind.
 * Posts an error if their codec has no room for proofs; `error` is for a
 * configuration that cannot be used. */
gboolean gst_flowsig_coding_set (GstFlowsigCoding *coding, GstElement *element,
    GstCaps *caps, FlowsigTrack **track, GError **error);

/* The same caps, with whole frames. */
GstCaps *gst_flowsig_coding_get_caps (const GstFlowsigCoding *coding);
/* With the signed configuration, and without what else could change the
 * picture. NULL if they need a configuration, and `config` is NULL. */
GstCaps *gst_flowsig_coding_get_signed_caps (
    const GstFlowsigCoding *coding, GBytes *config, const guint size[2]);

/* Opus repeats in the stream the headers of its caps. */
gboolean gst_flowsig_coding_is_header (
    const GstFlowsigCoding *coding, GstBuffer *buffer);
