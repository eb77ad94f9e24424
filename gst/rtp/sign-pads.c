/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's pads: the pair that is always there, and those for rtpbin's hooks.
 */
#include "rtp/sign.h"

#include "common/buffer.h"
#include "common/pads.h"

#define GST_CAT_DEFAULT gst_flowsig_sign_debug

/* For an application that gives rtpbin the element without requesting pads. */
#define N_READY_SESSIONS 4

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return gst_flowsig_sign_add_buffers (GST_FLOWSIG_SIGN_LANE (pad), &buffer, 1);
}

static GstFlowReturn
sink_chain_list (GstPad *pad, GstObject *parent, GstBufferList *list)
{
  g_autoptr (GPtrArray) buffers = gst_flowsig_list_to_buffers (list);

  return gst_flowsig_sign_add_buffers (
      GST_FLOWSIG_SIGN_LANE (pad), (GstBuffer **) buffers->pdata, buffers->len);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFlowsigSignLane *self = GST_FLOWSIG_SIGN_LANE (pad);

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    gst_flowsig_sign_reset_flow (self);
  else if (GST_EVENT_IS_SERIALIZED (event))
    return gst_flowsig_sign_add_event (self, event);
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
answer_latency (GstFlowSign *self, GstPad *sinkpad, GstQuery *query)
{
  gboolean live;

  GST_OBJECT_LOCK (self);
  /* EMSS lets each packet go at once. */
  gint period = self->settings.chaining == FLOWSIG_CHAINING_EMSS
      ? MIN (self->settings.period, 0)
      : self->settings.period;
  GST_OBJECT_UNLOCK (self);

  if (!gst_flowsig_add_latency (sinkpad, query, MAX (period, 0) * GST_MSECOND))
    return FALSE;
  gst_query_parse_latency (query, &live, NULL, NULL);
  if (period < 0 && live &&
      gst_flowsig_sign_first_time (self, GST_FLOWSIG_SIGN_WARNED_LIVE)) {
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("With period=-1 a live stream's packets wait without limit for their "
         "block to fill. Set a period in ms."),
        (NULL));
  }
  return TRUE;
}

static gboolean
pad_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  g_autoptr (GstPad) other = gst_flowsig_get_other_pad (pad, parent);

  if (!other)
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY && GST_PAD_IS_SRC (pad))
    return answer_latency (GST_FLOWSIG_SIGN (parent), other, query);
  /* Whoever drains or replaces a pool waits for the buffers that we hold. */
  if (GST_QUERY_IS_SERIALIZED (query) && GST_PAD_IS_SINK (pad))
    gst_flowsig_sign_drain (GST_FLOWSIG_SIGN_LANE (pad));
  return gst_flowsig_answer_query (pad, other, query, gst_flowsig_caps_allow);
}

gboolean
gst_flowsig_sign_stop_lane (
    GstElement *element, GstPad *sinkpad, gpointer unused)
{
  GstFlowsigSignLane *lane = GST_FLOWSIG_SIGN_LANE (sinkpad);

  gst_flowsig_timer_stop (lane->timer);
  /* Serialized queries still reach a pad that is not active. */
  GST_PAD_STREAM_LOCK (sinkpad);
  gst_flowsig_sign_reset_flow (lane);
  g_clear_object (&lane->signer);
  gst_clear_caps (&lane->caps);
  gst_clear_caps (&lane->output_caps);
  gst_flowsig_sign_settings_clear (&lane->active);
  GST_PAD_STREAM_UNLOCK (sinkpad);
  return TRUE;
}

static gboolean
activate_sink (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  if (active)
    gst_flowsig_timer_start (GST_FLOWSIG_SIGN_LANE (pad)->timer);
  return mode == GST_PAD_MODE_PUSH;
}

static void
free_lane (gpointer data)
{
  GstFlowsigSignLane *lane = data;

  gst_flowsig_timer_free (lane->timer);
  gst_object_unref (lane->srcpad);
  g_free (lane);
}

static GstPad *
new_pad (GstPadTemplate *template, const gchar *name)
{
  GstPad *pad = gst_pad_new_from_template (template, name);

  gst_pad_set_query_function (pad, pad_query);
  gst_pad_set_iterate_internal_links_function (
      pad, gst_flowsig_iterate_other_pad);
  return pad;
}

/* Returns the sink pad, or NULL if the name is in use. */
static GstPad *
add_lane (GstFlowSign *self, GstPadTemplate *template, const gchar *name)
{
  g_autofree gchar *other_name = gst_flowsig_get_other_name (name);
  g_autoptr (GstPad) pad = gst_object_ref_sink (new_pad (template, name));
  GstFlowsigSignLane *lane = g_new0 (GstFlowsigSignLane, 1);

  lane->element = self;
  lane->sinkpad = pad;
  lane->srcpad = gst_object_ref_sink (
      new_pad (gst_flowsig_get_other_template (self, template), other_name));
  lane->timer = gst_flowsig_timer_new (gst_flowsig_sign_on_timer, lane);
  lane->settings_changed = TRUE;
  lane->sequencer.push_list = gst_flowsig_sign_push_list;
  gst_flowsig_sign_reset_flow (lane);

  gst_pad_set_element_private (lane->sinkpad, lane);
  gst_pad_set_chain_function_full (
      lane->sinkpad, GST_DEBUG_FUNCPTR (sink_chain), lane, free_lane);
  gst_pad_set_chain_list_function (
      lane->sinkpad, GST_DEBUG_FUNCPTR (sink_chain_list));
  gst_pad_set_event_function (lane->sinkpad, GST_DEBUG_FUNCPTR (sink_event));
  gst_pad_set_activatemode_function (lane->sinkpad, activate_sink);
  return gst_element_add_pad (GST_ELEMENT (self), lane->srcpad) &&
          gst_element_add_pad (GST_ELEMENT (self), lane->sinkpad)
      ? pad
      : NULL;
}

static gchar *
name_for_session (const gchar *name_template, guint session)
{
  return g_strdup_printf (
      "%.*s%u", (gint) strcspn (name_template, "%"), name_template, session);
}

static GstPad *
request_new_pad (GstElement *element, GstPadTemplate *template,
    const gchar *name, const GstCaps *caps)
{
  /* gst_element_link() tries the template's own name when all else has failed.
   */
  if (name)
    return strchr (name, '%')
        ? NULL
        : add_lane (GST_FLOWSIG_SIGN (element), template, name);

  for (guint session = 0;; session++) {
    g_autofree gchar *free_name =
        name_for_session (template->name_template, session);
    g_autoptr (GstPad) taken = gst_element_get_static_pad (element, free_name);

    if (!taken)
      return add_lane (GST_FLOWSIG_SIGN (element), template, free_name);
  }
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  g_autoptr (GstPad) sinkpad = gst_object_ref (pad);

  gst_flowsig_remove_pads (element, pad);
  gst_flowsig_sign_stop_lane (element, sinkpad, NULL);
}

static void
set_bus (GstElement *element, GstBus *bus)
{
  GstElementClass *parent_class = g_type_class_peek (GST_TYPE_ELEMENT);

  if (bus && gst_flowsig_is_in_rtpbin (element) && element->numsinkpads == 1) {
    for (guint session = 0; session < N_READY_SESSIONS; session++) {
      gst_object_unref (
          gst_element_request_pad_simple (element, "rtp_sink_%u"));
      gst_object_unref (
          gst_element_request_pad_simple (element, "rtcp_sink_%u"));
    }
  }
  parent_class->set_bus (element, bus);
}

void
gst_flowsig_sign_install_pads (GstElementClass *element_class)
{
  element_class->request_new_pad = GST_DEBUG_FUNCPTR (request_new_pad);
  element_class->release_pad = GST_DEBUG_FUNCPTR (release_pad);
  element_class->set_bus = GST_DEBUG_FUNCPTR (set_bus);
  gst_flowsig_add_templates (element_class, GST_FLOWSIG_CAPS, GST_FLOWSIG_CAPS);
  gst_flowsig_add_request_templates (
      element_class, "rtp_sink_%u", GST_FLOWSIG_CAPS);
  gst_flowsig_add_request_templates (
      element_class, "rtcp_sink_%u", GST_FLOWSIG_CAPS);
}

void
gst_flowsig_sign_init_pads (GstFlowSign *self)
{
  self->sinkpad = add_lane (
      self, gst_element_get_pad_template (GST_ELEMENT (self), "sink"), "sink");
}
