/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowverify's pads for rtpbin's hooks. rtp_sink and rtp_src are other names
 * for sink and src. rtcp_sink and rtcp_src share their verifier, and so the
 * certificates that RTP has brought. */
#include "rtp/verify.h"

#include "common/pads.h"
#include "rtp/caps.h"

static GstFlowReturn
rtcp_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  g_autoptr (GstPad) srcpad = gst_flowsig_get_other_pad (pad, parent);
  GstBuffer *output =
      gst_flowsig_verify_check_rtcp (GST_FLOWSIG_VERIFY (parent), buffer);

  return output ? gst_pad_push (srcpad, output) : GST_FLOW_OK;
}

/* Not sooner, since a bin unlinks the pads of an element that it adopts. */
static GstPadLinkReturn
link_rtp (GstPad *pad, GstObject *parent, GstPad *peer)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (parent);

  return gst_ghost_pad_set_target (GST_GHOST_PAD (pad),
             GST_PAD_IS_SINK (pad) ? self->sinkpad : self->srcpad)
      ? GST_PAD_LINK_OK
      : GST_PAD_LINK_WAS_LINKED;
}

static GstPad *
new_pad (GstPadTemplate *template)
{
  const gchar *name = template->name_template;

  if (g_str_has_prefix (name, "rtp")) {
    GstPad *ghost = gst_ghost_pad_new_no_target_from_template (name, template);

    gst_pad_set_link_function (ghost, link_rtp);
    return ghost;
  }

  GstPad *pad = gst_pad_new_from_template (template, name);
  gst_pad_set_iterate_internal_links_function (
      pad, gst_flowsig_iterate_other_pad);
  GST_PAD_SET_PROXY_CAPS (pad);
  if (GST_PAD_IS_SINK (pad))
    gst_pad_set_chain_function (pad, rtcp_chain);
  return pad;
}

/* The source pad comes first, so that the sink pad is never without it. */
static void
add_pair (GstElement *element, GstPadTemplate *template)
{
  GstPadTemplate *other = gst_flowsig_get_other_template (element, template);
  g_autoptr (GstPad) present =
      gst_element_get_static_pad (element, template->name_template);

  if (!present) {
    gst_element_add_pad (element, new_pad (other));
    gst_element_add_pad (element, new_pad (template));
  }
}

static GstPad *
request_new_pad (GstElement *element, GstPadTemplate *template,
    const gchar *name, const GstCaps *caps)
{
  /* gst_element_link() would take any pad in place of one that is in use. */
  if (!name)
    return NULL;
  add_pair (element, template);

  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (element, template->name_template);
  return pad;
}

static void
set_bus (GstElement *element, GstBus *bus)
{
  GstElementClass *parent_class = g_type_class_peek (GST_TYPE_ELEMENT);

  if (bus && gst_flowsig_is_in_rtpbin (element)) {
    add_pair (element, gst_element_get_pad_template (element, "rtp_sink"));
    add_pair (element, gst_element_get_pad_template (element, "rtcp_sink"));
  }
  parent_class->set_bus (element, bus);
}

void
gst_flowsig_verify_install_hooks (GstElementClass *element_class)
{
  element_class->request_new_pad = GST_DEBUG_FUNCPTR (request_new_pad);
  element_class->release_pad = GST_DEBUG_FUNCPTR (gst_flowsig_remove_pads);
  element_class->set_bus = GST_DEBUG_FUNCPTR (set_bus);
  gst_flowsig_add_request_templates (
      element_class, "rtp_sink", GST_FLOWSIG_CAPS);
  gst_flowsig_add_request_templates (
      element_class, "rtcp_sink", GST_FLOWSIG_CAPS);
}
