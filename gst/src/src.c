/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowsrc
 * @title: flowsrc
 * @see_also: flowverify, flowframeverify
 *
 * Receives from an RTSP camera or server, or as an SDP file describes, and
 * gives only what a trusted key signed, by packet proofs or by frame proofs.
 * Each track gets a pad with its first authentic frame.
 *
 * |[
 * gst-launch-1.0 flowsrc uri=rtsp://127.0.0.1:8554/camera key-file=cam.pub !
 * decodebin ! videoconvert ! autovideosink
 * ]|
 */
#include "src/src.h"

#include "src/unproved.h"

#include <string.h>

static GstStaticPadTemplate stream_template = GST_STATIC_PAD_TEMPLATE (
    "stream_%u", GST_PAD_SRC, GST_PAD_SOMETIMES, GST_STATIC_CAPS_ANY);

G_DEFINE_FINAL_TYPE (GstFlowSrc, gst_flowsig_src, GST_TYPE_BIN)
GST_ELEMENT_REGISTER_DEFINE (
    flowsrc, "flowsrc", GST_RANK_NONE, GST_TYPE_FLOWSIG_SRC);

GstElement *
gst_flowsig_src_make (GstFlowSrc *self, const gchar *factory)
{
  GstElement *element = gst_element_factory_make (factory, NULL);

  if (!element)
    GST_ELEMENT_ERROR (self, CORE, MISSING_PLUGIN,
        ("Cannot receive: there is no %s element; install GStreamer's good "
         "plugins.",
            factory),
        (NULL));
  return element;
}

GstElement *
gst_flowsig_src_add (GstFlowSrc *self, const gchar *factory)
{
  GstElement *element = gst_flowsig_src_make (self, factory);

  return element && gst_bin_add (GST_BIN (self), element) ? element : NULL;
}

GstFlowsigTrack *
gst_flowsig_src_get_track (GstFlowSrc *self, guint id)
{
  GstFlowsigTrack *track = NULL;

  GST_OBJECT_LOCK (self);
  for (guint i = 0; i < self->tracks->len; i++)
    if (((GstFlowsigTrack *) self->tracks->pdata[i])->id == id)
      track = self->tracks->pdata[i];
  if (!track) {
    track = gst_flowsig_track_new (GST_ELEMENT (self), id, self->accepted);
    g_ptr_array_add (self->tracks, track);
  }
  GST_OBJECT_UNLOCK (self);
  return track;
}

/* A token in the query would show. */
static gboolean
quotes_location (GstMessage *message)
{
  g_autofree gchar *text = NULL;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_PROGRESS)
    gst_message_parse_progress (message, NULL, NULL, &text);
  return text && strchr (text, '?');
}

static void
handle_message (GstBin *bin, GstMessage *message)
{
  if (quotes_location (message) ||
      gst_flowsig_is_about_unproved_packet (message))
    gst_message_unref (message);
  else if (!gst_flowsig_track_take_message (message))
    GST_BIN_CLASS (gst_flowsig_src_parent_class)->handle_message (bin, message);
}

/* The real verifiers start only once the camera has answered. */
static gboolean
can_verify (GstFlowSrc *self)
{
  g_autoptr (GstElement) trial = gst_object_ref_sink (
      gst_flowsig_src_make_verifier (self, GST_FLOWSIG_PROOFS_PACKETS));
  g_autoptr (GstBus) bus = gst_bus_new ();

  gst_element_set_bus (trial, bus);
  gboolean starts = gst_element_set_state (trial, GST_STATE_PAUSED) !=
      GST_STATE_CHANGE_FAILURE;
  g_autoptr (GstMessage) error = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  gst_element_set_bus (trial, NULL);
  gst_element_set_state (trial, GST_STATE_NULL);

  if (error)
    gst_element_post_message (GST_ELEMENT (self),
        gst_message_new_custom (GST_MESSAGE_ERROR, GST_OBJECT (self),
            gst_structure_copy (gst_message_get_structure (error))));
  return starts;
}

static gboolean
open_rtsp (GstFlowSrc *self, const gchar *uri, guint latency)
{
  g_autoptr (GError) error = NULL;
  /* Without it, rtspsrc would carry on with no jitterbuffer and no hooks. */
  GstElement *rtpbin = gst_flowsig_src_make (self, "rtpbin");

  if (!rtpbin)
    return FALSE;
  gst_object_unref (rtpbin);
  if (!self->rtspsrc && !gst_flowsig_src_prepare_rtsp (self, uri, &error)) {
    gst_flowsig_post_setting_error (
        GST_ELEMENT (self), "Cannot receive", error);
    return FALSE;
  }
  g_object_set (self->rtspsrc, "latency", latency, NULL);
  return TRUE;
}

static gboolean
start (GstFlowSrc *self)
{
  GST_OBJECT_LOCK (self);
  g_autofree gchar *uri = g_strdup (self->uri);
  guint latency = self->latency;
  g_autoptr (GPtrArray) old_tracks = self->tracks;
  self->tracks = g_ptr_array_new_with_free_func (gst_flowsig_track_free);
  self->accepted = self->accept_proofs;
  self->n_pads_named = 0;
  self->has_all_pads = FALSE;
  self->started = self->holds_sound = TRUE;
  GST_OBJECT_UNLOCK (self);

  if (!uri) {
    GST_ELEMENT_ERROR (self, RESOURCE, SETTINGS,
        ("Cannot receive: set uri to an rtsp:// URI or an SDP file."), (NULL));
    return FALSE;
  }
  return can_verify (self) &&
      (gst_flowsig_uri_is_rtsp (uri)
              ? open_rtsp (self, uri, latency)
              : gst_flowsig_src_open_sdp (self, uri, latency));
}

/* Returns NULL when only rtspsrc is left. */
static GstElement *
get_spare_child (GstFlowSrc *self)
{
  GstElement *child = NULL;

  GST_OBJECT_LOCK (self);
  for (GList *item = GST_BIN_CHILDREN (self); item && !child; item = item->next)
    if (item->data != self->rtspsrc)
      child = gst_object_ref (item->data);
  GST_OBJECT_UNLOCK (self);
  return child;
}

static gboolean
remove_pad (GstElement *element, GstPad *pad, gpointer unused)
{
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);
  return TRUE;
}

static void
stop (GstFlowSrc *self)
{
  /* In READY its thread may still run. It removes only each track's last pad,
   * and the others' names would be taken in the next run. */
  if (self->rtspsrc) {
    gst_element_set_state (self->rtspsrc, GST_STATE_NULL);
    gst_element_foreach_src_pad (self->rtspsrc, remove_pad, NULL);
  }
  for (GstElement *child; (child = get_spare_child (self));) {
    gst_element_set_state (child, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (self), child);
    gst_object_unref (child);
  }
  gst_element_foreach_src_pad (GST_ELEMENT (self), remove_pad, NULL);

  g_rec_mutex_lock (&self->settings_lock);
  g_ptr_array_set_size (self->verifiers, 0);
  g_rec_mutex_unlock (&self->settings_lock);
  GST_OBJECT_LOCK (self);
  g_ptr_array_set_size (self->outlets, 0);
  self->started = FALSE;
  GST_OBJECT_UNLOCK (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowSrc *self = GST_FLOWSIG_SRC (element);
  gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    gst_flowsig_src_free_sound (self);
  GstStateChangeReturn result = starts && !start (self)
      ? GST_STATE_CHANGE_FAILURE
      : GST_ELEMENT_CLASS (gst_flowsig_src_parent_class)
            ->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  return result;
}

static void
gst_flowsig_src_finalize (GObject *object)
{
  GstFlowSrc *self = GST_FLOWSIG_SRC (object);

  gst_flowsig_set_secret (&self->uri, NULL);
  g_array_unref (self->settings);
  g_ptr_array_unref (self->verifiers);
  g_ptr_array_unref (self->outlets);
  g_ptr_array_unref (self->tracks);
  g_rec_mutex_clear (&self->settings_lock);
  g_mutex_clear (&self->pads_lock);
  g_cond_clear (&self->sound_freed);

  G_OBJECT_CLASS (gst_flowsig_src_parent_class)->finalize (object);
}

static void
gst_flowsig_src_class_init (GstFlowSrcClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->finalize = gst_flowsig_src_finalize;
  gst_flowsig_src_install_properties (object_class);

  GST_BIN_CLASS (klass)->handle_message = GST_DEBUG_FUNCPTR (handle_message);
  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_element_class_add_static_pad_template (element_class, &stream_template);
  gst_element_class_set_static_metadata (element_class, "Verifying receiver",
      "Source/Network",
      "Receives by RTSP or SDP, and gives only what a trusted key signed",
      "The flowsig authors");
}

static void
gst_flowsig_src_init (GstFlowSrc *self)
{
  self->tracks = g_ptr_array_new_with_free_func (gst_flowsig_track_free);
  self->outlets = g_ptr_array_new_with_free_func (gst_flowsig_outlet_free);
  g_mutex_init (&self->pads_lock);
  g_cond_init (&self->sound_freed);
  gst_flowsig_src_init_properties (self);

  gst_bin_set_suppressed_flags (
      GST_BIN (self), GST_ELEMENT_FLAG_SOURCE | GST_ELEMENT_FLAG_SINK);
  GST_OBJECT_FLAG_SET (self, GST_ELEMENT_FLAG_SOURCE);
}
