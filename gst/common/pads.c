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
  gst_pad_set_iterate_internal_links_function (
      pad, gst_flowsig_iterate_other_pad);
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

gchar *
gst_flowsig_get_other_name (const gchar *name)
{
  GString *other = g_string_new (name);

  if (g_string_replace (other, "sink", "src", 1) == 0)
    g_string_replace (other, "src", "sink", 1);
  return g_string_free (other, FALSE);
}

GstPad *
gst_flowsig_get_other_pad (GstPad *pad, gpointer element)
{
  g_autofree gchar *name = gst_flowsig_get_other_name (GST_PAD_NAME (pad));

  return gst_element_get_static_pad (element, name);
}

GstIterator *
gst_flowsig_iterate_other_pad (GstPad *pad, GstObject *parent)
{
  g_auto (GValue) other = G_VALUE_INIT;

  g_value_init (&other, GST_TYPE_PAD);
  g_value_take_object (&other, gst_flowsig_get_other_pad (pad, parent));
  return gst_iterator_new_single (
      GST_TYPE_PAD, g_value_get_object (&other) ? &other : NULL);
}

void
gst_flowsig_add_request_templates (GstElementClass *element_class,
    const gchar *sink_name, const gchar *caps_text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  g_autofree gchar *src_name = gst_flowsig_get_other_name (sink_name);

  gst_element_class_add_pad_template (element_class,
      gst_pad_template_new (sink_name, GST_PAD_SINK, GST_PAD_REQUEST, caps));
  gst_element_class_add_pad_template (element_class,
      gst_pad_template_new (src_name, GST_PAD_SRC, GST_PAD_SOMETIMES, caps));
}

GstPadTemplate *
gst_flowsig_get_other_template (gpointer element, GstPadTemplate *template)
{
  g_autofree gchar *name = gst_flowsig_get_other_name (template->name_template);

  return gst_element_get_pad_template (element, name);
}

void
gst_flowsig_remove_pads (GstElement *element, GstPad *pad)
{
  g_autoptr (GstPad) other = gst_flowsig_get_other_pad (pad, element);

  gst_pad_set_active (other, FALSE);
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, other);
  gst_element_remove_pad (element, pad);
}

gboolean
gst_flowsig_is_in_rtpbin (GstElement *element)
{
  g_autoptr (GstObject) parent = gst_element_get_parent (element);

  return parent &&
      g_type_is_a (G_OBJECT_TYPE (parent), g_type_from_name ("GstRtpBin"));
}
