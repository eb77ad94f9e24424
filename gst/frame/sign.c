/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowframesign
 * @title: flowframesign
 * @see_also: flowframeverify
 *
 * Puts a proof of who sent it inside every coded frame, where it survives media
 * servers, muxers and files. Place it after the encoder or the parser.
 *
 * |[
 * gst-launch-1.0 -e videotestsrc is-live=true ! x264enc tune=zerolatency !
 * flowframesign key-file=cam.key ! mp4mux ! filesink location=clip.mp4
 * ]|
 */
#include "frame/sign.h"

#include "common/pads.h"
#include "frame/elements.h"
#include "frame/timeline.h"

GST_DEBUG_CATEGORY_STATIC (flow_frame_sign_debug);
#define GST_CAT_DEFAULT flow_frame_sign_debug

G_DEFINE_FINAL_TYPE (GstFlowFrameSign, gst_flowsig_frame_sign, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (flowframesign, "flowframesign", GST_RANK_NONE,
    gst_flowsig_frame_sign_get_type ());

static GstFlowReturn
push_signed (GstFlowFrameSign *self)
{
  GstFlowReturn flow = GST_FLOW_OK;

  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (self->signer));) {
    GstBuffer *buffer = gst_flowsig_inputs_take (
        &self->inputs, packet, self->coding.codec < FLOWSIG_CODEC_OPUS);
    guint32 instance, counter;
    guint index, count;

    gst_flowsig_frame_fill (buffer, packet);
    flowsig_packet_get_place (packet, &instance, &counter, &index, &count);
    flowsig_packet_unref (packet);

    GST_OBJECT_LOCK (self);
    self->n_signed++;
    self->n_blocks += index == 0;
    self->added_bytes +=
        (gint64) gst_buffer_get_size (buffer) - self->held_bytes;
    GST_OBJECT_UNLOCK (self);
    self->held_bytes = 0;

    if (flow == GST_FLOW_OK)
      flow = gst_pad_push (self->srcpad, buffer);
    else
      gst_buffer_unref (buffer);
  }
  return flow;
}

/* Pushes what a call to the signer has made ready, and deals with its error. */
static GstFlowReturn
conclude (GstFlowFrameSign *self, const GError *error)
{
  if (error && error->code != FLOWSIG_ERROR_BAD_FRAME) {
    flowsig_signer_discard (self->signer);
    GST_ELEMENT_ERROR (
        self, LIBRARY, FAILED, ("Cannot sign: %s.", error->message), (NULL));
    return GST_FLOW_ERROR;
  }
  if (error) {
    GST_OBJECT_LOCK (self);
    gboolean is_first = self->n_dropped++ == 0;
    GST_OBJECT_UNLOCK (self);

    GST_DEBUG_OBJECT (self, "dropping a frame: %s", error->message);
    if (is_first)
      GST_ELEMENT_WARNING (self, STREAM, FORMAT,
          ("Dropping a frame that cannot be signed: %s. Give flowframesign "
           "whole frames, as an encoder or a parser does.",
              error->message),
          (NULL));
  }
  return push_signed (self);
}

static GstFlowReturn
drain (GstFlowFrameSign *self)
{
  g_autoptr (GError) error = NULL;

  if (!self->signer)
    return GST_FLOW_OK;
  flowsig_signer_flush (self->signer, g_get_real_time (), &error);
  return conclude (self, error);
}

static void
end_track (GstFlowFrameSign *self)
{
  g_autoptr (GError) error = NULL;

  if (!self->signer || !self->track)
    return;
  flowsig_signer_end_track (
      self->signer, self->track, g_get_real_time (), &error);
  conclude (self, error);
  drain (self);
}

static void
follow_settings (GstFlowFrameSign *self)
{
  g_autoptr (GError) error = NULL;

  if (!g_atomic_int_compare_and_exchange (&self->settings_changed, TRUE, FALSE))
    return;
  gst_flowsig_key_report_mismatch (&self->key_source);
  drain (self);

  GST_OBJECT_LOCK (self);
  g_autoptr (FlowsigKey) key = flowsig_key_ref (self->key_source.key);
  g_autofree gchar *context = g_strdup (self->context);
  guint period = self->period, hash_size = self->hash_size;
  GST_OBJECT_UNLOCK (self);

  if (!self->signer || g_strcmp0 (context, self->active_context) != 0) {
    g_clear_object (&self->signer);
    self->signer = flowsig_signer_new (key, context, NULL);
    g_free (self->active_context);
    self->active_context = g_steal_pointer (&context);
  }
  flowsig_signer_set_key (self->signer, key, NULL);
  flowsig_signer_set_period (self->signer, (gint) period);
  if (gst_flowsig_check_hash_size (hash_size, &error))
    flowsig_signer_set_hash_size (self->signer, hash_size);
  gst_flowsig_post_setting_warning (
      self, "Still signing with the previous hash-size", error);
}

/* GST_CLOCK_STIME_NONE if there is none. It is negative before the segment. */
static GstClockTimeDiff
get_running_time (GstFlowFrameSign *self, GstClockTime time)
{
  if (self->segment.format != GST_FORMAT_TIME ||
      !GST_CLOCK_TIME_IS_VALID (time))
    return GST_CLOCK_STIME_NONE;

  gint sign = gst_segment_to_running_time_full (
      &self->segment, GST_FORMAT_TIME, time, &time);
  return sign == 0 ? GST_CLOCK_STIME_NONE : sign * (GstClockTimeDiff) time;
}

static gint64
get_presentation_time (GstFlowFrameSign *self, GstBuffer *buffer)
{
  GstClockTimeDiff time = get_running_time (self,
      GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer)
                                       : GST_BUFFER_DTS (buffer));

  if (!GST_CLOCK_STIME_IS_VALID (time))
    time = self->next_time;
  self->next_time = time +
      (GST_BUFFER_DURATION_IS_VALID (buffer)
              ? (GstClockTimeDiff) GST_BUFFER_DURATION (buffer)
              : 0);
  return gst_flowsig_timeline_get_origin (&self->timeline, GST_ELEMENT (self)) +
      time / (GstClockTimeDiff) GST_USECOND;
}

/* `position` is the next frame's running time, if there is one. */
static GstFlowReturn
tick (GstFlowFrameSign *self, GstClockTimeDiff position)
{
  g_autoptr (GError) error = NULL;

  flowsig_signer_tick (self->signer,
      (gint64) GST_TIME_AS_USECONDS (gst_flowsig_timer_now (self->timer)),
      position < 0 ? -1 : position / (GstClockTimeDiff) GST_USECOND,
      g_get_real_time (), &error);
  return conclude (self, error);
}

static GstClockTime
get_deadline (GstFlowFrameSign *self)
{
  gint64 deadline =
      self->signer ? flowsig_signer_get_deadline (self->signer) : -1;

  return deadline < 0 ? GST_CLOCK_TIME_NONE
                      : (GstClockTime) deadline * GST_USECOND;
}

/* If downstream refuses these frames, it will refuse the next too. */
static GstClockTime
on_timer (gpointer user_data)
{
  GstFlowFrameSign *self = user_data;

  GST_PAD_STREAM_LOCK (self->sinkpad);
  if (GST_CLOCK_TIME_IS_VALID (get_deadline (self)))
    tick (self, GST_CLOCK_STIME_NONE);
  GstClockTime due = get_deadline (self);
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
  return due;
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *taken)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (parent);
  g_autoptr (GstBuffer) buffer = taken;
  g_autoptr (GError) error = NULL;

  if (!self->track)
    return GST_FLOW_NOT_NEGOTIATED;
  follow_settings (self);
  if (gst_buffer_get_size (buffer) == 0)
    return GST_FLOW_OK;
  if (gst_flowsig_coding_is_header (&self->coding, buffer)) {
    drain (self);
    return gst_pad_push (self->srcpad, g_steal_pointer (&buffer));
  }

  GstFlowReturn flow =
      tick (self, get_running_time (self, GST_BUFFER_DTS_OR_PTS (buffer)));
  gint64 time = get_presentation_time (self, buffer);
  gboolean ends_frame = self->coding.is_aligned ||
      GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_MARKER);
  g_autoptr (GBytes) data =
      gst_flowsig_inputs_add (&self->inputs, g_steal_pointer (&buffer));

  self->held_bytes += (gint64) g_bytes_get_size (data);
  flowsig_signer_push_frame (self->signer, self->track, data, ends_frame, time,
      g_get_real_time (), &error);
  GstFlowReturn own_flow = conclude (self, error);
  gst_flowsig_timer_call_by (self->timer, get_deadline (self));
  return flow != GST_FLOW_OK ? flow : own_flow;
}

static void
reset_flow (GstFlowFrameSign *self)
{
  if (self->signer)
    flowsig_signer_discard (self->signer);
  g_clear_object (&self->track);
  g_clear_object (&self->timeline);
  gst_flowsig_inputs_clear (&self->inputs);
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  self->held_bytes = self->next_time = 0;
}

static gboolean
set_coding (GstFlowFrameSign *self, GstCaps *caps)
{
  g_autoptr (FlowsigTrack) old =
      self->track ? g_object_ref (self->track) : NULL;
  g_autoptr (GError) error = NULL;

  if (!gst_flowsig_coding_set (
          &self->coding, GST_ELEMENT (self), caps, &self->track, &error))
    return FALSE;
  if (self->track != old)
    gst_flowsig_inputs_clear (&self->inputs);
  if (error) {
    g_clear_object (&self->track);
    GST_ELEMENT_ERROR (self, STREAM, FORMAT,
        ("Cannot sign this stream: %s. flowsign can sign any stream's RTP "
         "packets.",
            error->message),
        (NULL));
  }
  return !error;
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (parent);
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_FLUSH_STOP) {
    reset_flow (self);
    if (self->coding.caps)
      set_coding (self, self->coding.caps);
  } else if (type == GST_EVENT_EOS) {
    end_track (self);
  } else if (GST_EVENT_IS_SERIALIZED (event)) {
    drain (self);
  }

  if (type == GST_EVENT_SEGMENT)
    gst_event_copy_segment (event, &self->segment);
  if (type == GST_EVENT_CAPS) {
    g_autoptr (GstEvent) taken = event;
    GstCaps *caps;

    gst_event_parse_caps (taken, &caps);
    if (!set_coding (self, caps))
      return FALSE;

    g_autoptr (GstCaps) output = gst_flowsig_coding_get_caps (&self->coding);
    event = gst_event_new_caps (output);
  }
  return GST_EVENT_IS_SERIALIZED (event)
      ? gst_pad_push_event (self->srcpad, event)
      : gst_pad_event_default (pad, parent, event);
}

static gboolean
pad_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY && pad == self->srcpad) {
    GST_OBJECT_LOCK (self);
    GstClockTime hold = self->period * GST_MSECOND;
    GST_OBJECT_UNLOCK (self);

    return gst_flowsig_add_latency (self->sinkpad, query, hold);
  }
  if (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN && pad == self->sinkpad)
    drain (self);
  return gst_flowsig_answer_query (pad,
      pad == self->sinkpad ? self->srcpad : self->sinkpad, query,
      gst_flowsig_frame_caps_allow);
}

static gboolean
start (GstFlowFrameSign *self)
{
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  guint hash_size = self->hash_size;
  self->n_signed = self->n_blocks = self->n_dropped = 0;
  self->added_bytes = 0;
  GST_OBJECT_UNLOCK (self);

  if (!gst_flowsig_check_hash_size (hash_size, &error) ||
      !gst_flowsig_key_start (&self->key_source, &error)) {
    gst_flowsig_post_setting_error (GST_ELEMENT (self), "Cannot sign", error);
    return FALSE;
  }
  gst_flowsig_warn_about_exposed_secrets (GST_ELEMENT (self));
  g_atomic_int_set (&self->settings_changed, TRUE);
  gst_flowsig_timer_start (self->timer);
  return TRUE;
}

static void
stop (GstFlowFrameSign *self)
{
  gst_flowsig_timer_stop (self->timer);
  /* Serialized queries still reach a pad that is not active. */
  GST_PAD_STREAM_LOCK (self->sinkpad);
  reset_flow (self);
  g_clear_object (&self->signer);
  gst_clear_caps (&self->coding.caps);
  gst_flowsig_key_stop (&self->key_source);
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_flowsig_frame_sign_parent_class)
          ->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_flowsig_frame_sign_finalize (GObject *object)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (object);

  gst_flowsig_timer_free (self->timer);
  gst_flowsig_key_clear (&self->key_source);
  g_free (self->context);
  g_free (self->active_context);

  G_OBJECT_CLASS (gst_flowsig_frame_sign_parent_class)->finalize (object);
}

static void
gst_flowsig_frame_sign_class_init (GstFlowFrameSignClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (
      flow_frame_sign_debug, "flowframesign", 0, "Frame signer");

  object_class->finalize = gst_flowsig_frame_sign_finalize;
  gst_flowsig_frame_sign_install_properties (object_class);

  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_flowsig_frame_add_templates (element_class);
  gst_element_class_set_static_metadata (element_class, "Frame signer",
      "Filter/Video/Audio", "Puts a proof of who sent it in every coded frame",
      "The flowsig authors");
}

static void
gst_flowsig_frame_sign_init (GstFlowFrameSign *self)
{
  self->sinkpad =
      gst_flowsig_add_pad (self, "sink", GST_DEBUG_FUNCPTR (pad_query));
  self->srcpad =
      gst_flowsig_add_pad (self, "src", GST_DEBUG_FUNCPTR (pad_query));
  gst_pad_set_chain_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain));
  gst_pad_set_event_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_event));

  self->timer = gst_flowsig_timer_new (on_timer, self);
  gst_flowsig_key_init (
      &self->key_source, GST_ELEMENT (self), &self->settings_changed);
  self->hash_size = GST_FLOWSIG_DEFAULT_HASH_SIZE;
  self->context = g_strdup ("");
  reset_flow (self);
}
