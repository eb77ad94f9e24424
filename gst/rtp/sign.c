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
 * rtph264pay mtu=1000 config-interval=-1 ! flowsign key-file=cam.key ! udpsink
 * host=127.0.0.1 port=5004
 * ]|
 */
#include "rtp/sign.h"

GST_DEBUG_CATEGORY (gst_flowsig_sign_debug);

G_DEFINE_FINAL_TYPE (GstFlowSign, gst_flowsig_sign, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    flowsign, "flowsign", GST_RANK_NONE, GST_TYPE_FLOWSIG_SIGN);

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
  return TRUE;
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
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_element_foreach_sink_pad (element, gst_flowsig_sign_stop_lane, NULL);
    gst_flowsig_key_stop (&self->key_source);
  }
  return result;
}

static void
gst_flowsig_sign_finalize (GObject *object)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (object);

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
  gst_flowsig_sign_install_pads (element_class);
  gst_element_class_set_static_metadata (element_class, "RTP signer",
      "Filter/Network/RTP", "Gives every RTP packet a proof of who sent it",
      "The flowsig authors");
}

static void
gst_flowsig_sign_init (GstFlowSign *self)
{
  gst_flowsig_sign_init_pads (self);
  gst_flowsig_sign_init_properties (self);
}
