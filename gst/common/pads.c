/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/pads.h"

void
gst_flowsig_add_templates (GstElementClass *element_class,
    const gchar *sink_caps, const gchar *src_caps)
{
  g_autoptr (GstCaps) sink = gst_caps_from_string (sink_caps);
  g_autoptr (GstCaps) src = gst_caps_from_string (src_caps);

  gst_element_class_add_pad_template (element_class,
      gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, sink));
  gst_element_class_add_pad_template (element_class,
      gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, src));
}

GstPad *
gst_flowsig_add_pad (
    gpointer element, const gchar *name, GstPadQueryFunction query)
{
  GstPad *pad = gst_pad_new_from_template (
      gst_element_get_pad_template (element, name), name);

  gst_pad_set_query_function (pad, query);
  gst_element_add_pad (element, pad);
  return pad;
}

gboolean
gst_flowsig_answer_query (GstPad *pad, GstPad *other, GstQuery *query,
    GstCaps *(*allow) (GstPad *pad, GstPad *other, GstCaps *filter))
{
  gboolean accepting = GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS;
  GstCaps *caps;

  if (!accepting && GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_query_default (pad, GST_OBJECT_PARENT (pad), query);
  if (accepting)
    gst_query_parse_accept_caps (query, &caps);
  else
    gst_query_parse_caps (query, &caps);

  g_autoptr (GstCaps) allowed = allow (pad, other, caps);
  if (accepting)
    gst_query_set_accept_caps_result (query, !gst_caps_is_empty (allowed));
  else
    gst_query_set_caps_result (query, allowed);
  return TRUE;
}

gboolean
gst_flowsig_add_latency (GstPad *sinkpad, GstQuery *query, GstClockTime hold)
{
  GstClockTime min, max;
  gboolean live;

  if (!gst_pad_peer_query (sinkpad, query))
    return FALSE;
  gst_query_parse_latency (query, &live, &min, &max);
  gst_query_set_latency (query, live, min + hold,
      GST_CLOCK_TIME_IS_VALID (max) ? max + hold : max);
  return TRUE;
}
