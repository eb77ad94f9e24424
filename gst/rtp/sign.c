/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowsign
 * @title: flowsign
 * @see_also: flowverify
 *
 * Gives every RTP packet a proof of who sent it. Place it last, just before the
 * network.
 *
 * |[
 * gst-launch-1.0 videotestsrc is-live=true ! x264enc tune=zerolatency !
 * rtph264pay mtu=1200 config-interval=-1 ! flowsign key-file=cam.key ! udpsink
 * host=127.0.0.1 port=5004
 * ]|
 */
#include "rtp/sign.h"

#include "common/buffer.h"
#include "common/pads.h"

GST_DEBUG_CATEGORY (gst_flowsig_sign_debug);

G_DEFINE_FINAL_TYPE (GstFlowSign, gst_flowsig_sign, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    flowsign, "flowsign", GST_RANK_NONE, GST_TYPE_FLOWSIG_SIGN);

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return gst_flowsig_sign_add_buffers (
      GST_FLOWSIG_SIGN_CAST (parent), &buffer, 1);
}

static GstFlowReturn
sink_chain_list (GstPad *pad, GstObject *parent, GstBufferList *list)
{
  g_autoptr (GPtrArray) buffers = gst_flowsig_list_to_buffers (list);

  return gst_flowsig_sign_add_buffers (
      GST_FLOWSIG_SIGN (parent), (GstBuffer **) buffers->pdata, buffers->len);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (parent);

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    gst_flowsig_sign_reset_flow (self);
  else if (GST_EVENT_IS_SERIALIZED (event))
    return gst_flowsig_sign_add_event (self, event);
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
answer_latency (GstFlowSign *self, GstQuery *query)
{
  gboolean live;

  GST_OBJECT_LOCK (self);
  /* EMSS lets each packet go at once. */
  gint period = self->settings.chaining == FLOWSIG_CHAINING_EMSS
      ? MIN (self->settings.period, 0)
      : self->settings.period;
  GST_OBJECT_UNLOCK (self);

  if (!gst_flowsig_add_latency (
          self->sinkpad, query, MAX (period, 0) * GST_MSECOND))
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
  GstFlowSign *self = GST_FLOWSIG_SIGN (parent);
  GstPad *other = pad == self->sinkpad ? self->srcpad : self->sinkpad;

  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY && pad == self->srcpad)
    return answer_latency (self, query);
  /* Whoever drains or replaces a pool waits for the buffers that we hold. */
  if (GST_QUERY_IS_SERIALIZED (query) && pad == self->sinkpad)
    gst_flowsig_sign_drain (self);
  return gst_flowsig_answer_query (pad, other, query, gst_flowsig_caps_allow);
}

static gboolean
start (GstFlowSign *self)
{
  g_autoptr (GError) error = NULL;

  if (!gst_flowsig_key_start (&self->key_source, &error) ||
      gst_flowsig_sign_try_settings (self, &error) == 0) {
    gst_flowsig_key_stop (&self->key_source);
    gst_flowsig_post_setting_error (GST_ELEMENT (self), "Cannot sign", error);
    return FALSE;
  }
  gst_flowsig_warn_about_exposed_secrets (GST_ELEMENT (self));

  GST_OBJECT_LOCK (self);
  self->stats = (GstFlowsigSignStats){ 0 };
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_and (&self->warned, 0);
  gst_flowsig_timer_start (self->timer);
  return TRUE;
}

static void
stop (GstFlowSign *self)
{
  gst_flowsig_timer_stop (self->timer);
  /* Serialized queries still reach a pad that is not active. */
  GST_PAD_STREAM_LOCK (self->sinkpad);
  gst_flowsig_sign_reset_flow (self);
  g_clear_object (&self->signer);
  gst_clear_caps (&self->caps);
  gst_clear_caps (&self->output_caps);
  gst_flowsig_sign_settings_clear (&self->active);
  gst_flowsig_key_stop (&self->key_source);
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_flowsig_sign_parent_class)
          ->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_flowsig_sign_finalize (GObject *object)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (object);

  gst_flowsig_timer_free (self->timer);
  gst_flowsig_key_clear (&self->key_source);
  gst_flowsig_sign_settings_clear (&self->settings);

  G_OBJECT_CLASS (gst_flowsig_sign_parent_class)->finalize (object);
}

static void
gst_flowsig_sign_class_init (GstFlowSignClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (gst_flowsig_sign_debug, "flowsign", 0, "RTP signer");

  object_class->finalize = gst_flowsig_sign_finalize;
  gst_flowsig_sign_install_properties (object_class);

  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_flowsig_add_templates (element_class, GST_FLOWSIG_CAPS, GST_FLOWSIG_CAPS);
  gst_element_class_set_static_metadata (element_class, "RTP signer",
      "Filter/Network/RTP", "Gives every RTP packet a proof of who sent it",
      "The flowsig authors");
}

static void
gst_flowsig_sign_init (GstFlowSign *self)
{
  self->sinkpad =
      gst_flowsig_add_pad (self, "sink", GST_DEBUG_FUNCPTR (pad_query));
  self->srcpad =
      gst_flowsig_add_pad (self, "src", GST_DEBUG_FUNCPTR (pad_query));
  gst_pad_set_chain_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain));
  gst_pad_set_chain_list_function (
      self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain_list));
  gst_pad_set_event_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_event));

  self->sequencer.push_list = gst_flowsig_sign_push_list;
  self->timer = gst_flowsig_timer_new (gst_flowsig_sign_on_timer, self);
  gst_flowsig_sign_init_properties (self);
  gst_flowsig_sign_reset_flow (self);
}
