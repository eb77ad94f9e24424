/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every element has one sink pad and one source pad. */
#pragma once

#include <gst/gst.h>

void gst_flowsig_add_templates (GstElementClass *element_class,
    const gchar *sink_caps, const gchar *src_caps);
GstPad *gst_flowsig_add_pad (
    gpointer element, const gchar *name, GstPadQueryFunction query);

/* Answers a CAPS or ACCEPT_CAPS query with what `allow` says, given the other
 * pad and a filter or NULL. Any other query goes the default way. */
gboolean gst_flowsig_answer_query (GstPad *pad, GstPad *other, GstQuery *query,
    GstCaps *(*allow) (GstPad *pad, GstPad *other, GstCaps *filter));

/* Answers a latency query from upstream of `sinkpad`, with `hold` added. */
gboolean gst_flowsig_add_latency (
    GstPad *sinkpad, GstQuery *query, GstClockTime hold);

/* Pads come in pairs, whose names differ by "sink" and "src". The other pad is
 * a new reference, or NULL while a pair comes or goes. */
gchar *gst_flowsig_get_other_name (const gchar *name);
GstPad *gst_flowsig_get_other_pad (GstPad *pad, gpointer element);
GstIterator *gst_flowsig_iterate_other_pad (GstPad *pad, GstObject *parent);

/* For pairs that are requested and released by their sink pad. */
void gst_flowsig_add_request_templates (GstElementClass *element_class,
    const gchar *sink_name, const gchar *caps_text);
GstPadTemplate *gst_flowsig_get_other_template (
    gpointer element, GstPadTemplate *template);
void gst_flowsig_remove_pads (GstElement *element, GstPad *pad);

/* rtpbin takes the pads of its hooks for granted, and requests none. An element
 * first hears that it was adopted when it is given a bus. */
gboolean gst_flowsig_is_in_rtpbin (GstElement *element);

static inline gboolean
gst_flowsig_caps_are_rtcp (const GstCaps *caps)
{
  return g_str_has_suffix (
      gst_structure_get_name (gst_caps_get_structure (caps, 0)), "rtcp");
}
