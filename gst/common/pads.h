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
