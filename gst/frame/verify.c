/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowframeverify
 * @title: flowframeverify
 * @see_also: flowframesign
 *
 * Passes only the coded frames that a trusted key signed, rebuilt from their
 * signed parts. Place it after the depayloader, the demuxer or the parser.
 *
 * |[
 * gst-launch-1.0 rtspsrc location=rtsp://127.0.0.1:8554/cam ! rtph264depay !
 * flowframeverify key-file=cam.pub ! avdec_h264 ! videoconvert ! autovideosink
 * ]|
 */
#include "frame/verify.h"

#include "common/meta.h"
#include "common/pads.h"
#include "common/verdict.h"
#include "frame/elements.h"

GST_DEBUG_CATEGORY_STATIC (flow_frame_verify_debug);
#define GST_CAT_DEFAULT flow_frame_verify_debug

#define REQUEST_INTERVAL G_TIME_SPAN_SECOND

G_DEFINE_FINAL_TYPE (
    GstFlowFrameVerify, gst_flowsig_frame_verify, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (flowframeverify, "flowframeverify", GST_RANK_NONE,
    gst_flowsig_frame_verify_get_type ());

static void
follow_settings (GstFlowFrameVerify *self)
{
  if (!g_atomic_int_compare_and_exchange (&self->settings_changed, TRUE, FALSE))
    return;
  gst_flowsig_trust_update (&self->trust);

  GST_OBJECT_LOCK (self);
  FlowsigPassing passing = self->on_failure == GST_FLOWSIG_ON_FAILURE_MARK
      ? FLOWSIG_PASSING_ALL
      : self->on_gap;
  GST_OBJECT_UNLOCK (self);
  if (self->track &&
      (passing == FLOWSIG_PASSING_ALL) !=
          (self->passing == FLOWSIG_PASSING_ALL)) {
    /* The two have other caps, which restart a decoder. */
    self->needs_caps = TRUE;
    g_clear_pointer (&self->config, g_bytes_unref);
    if (self->has_caps)
      flowsig_track_break (self->track);
  }
  self->passing = passing;
}

/* Takes the event. Players obey the container's orientation, which is unsigned.
 */
static GstEvent *
remove_orientation (GstFlowFrameVerify *self, GstEvent *event)
{
  GstTagList *tags;

  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG ||
      self->passing == FLOWSIG_PASSING_ALL)
    return event;
  gst_event_parse_tag (event, &tags);
  tags = gst_tag_list_copy (tags);
  gst_tag_list_remove_tag (tags, GST_TAG_IMAGE_ORIENTATION);
  gst_event_unref (event);
  return gst_event_new_tag (tags);
}

static gboolean
forward_after_caps (GstPad *pad, GstEvent **event, gpointer user_data)
{
  GstFlowFrameVerify *self = user_data;

  if (GST_EVENT_TYPE (*event) > GST_EVENT_CAPS &&
      GST_EVENT_TYPE (*event) != GST_EVENT_EOS)
    gst_pad_push_event (
        self->srcpad, remove_orientation (self, gst_event_ref (*event)));
  return TRUE;
}

static void
push_headers (GstFlowFrameVerify *self, const GstCaps *caps)
{
  const GValue *headers = gst_structure_get_value (
      gst_caps_get_structure (caps, 0), "streamheader");

  for (guint i = 0; headers && i < gst_value_array_get_size (headers); i++)
    gst_pad_push (self->srcpad,
        g_value_dup_boxed (gst_value_array_get_value (headers, i)));
}

/* FALSE until a start has given the configuration, where caps need one. */
static gboolean
update_caps (GstFlowFrameVerify *self)
{
  if (!self->needs_caps)
    return TRUE;

  gboolean marks = self->passing == FLOWSIG_PASSING_ALL;
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (self->srcpad);
  g_autoptr (GstCaps) caps = marks
      ? gst_flowsig_coding_get_caps (&self->coding)
      : gst_flowsig_coding_get_signed_caps (
            &self->coding, self->config, self->size);
  if (!caps)
    return FALSE;

  gboolean differs = !current || !gst_caps_is_equal (caps, current);
  if (differs)
    gst_pad_push_event (self->srcpad, gst_event_new_caps (caps));
  if (!self->has_caps)
    gst_pad_sticky_events_foreach (self->sinkpad, forward_after_caps, self);
  self->has_caps = TRUE;
  self->needs_caps = self->has_new_caps = FALSE;
  if (differs && !marks)
    push_headers (self, caps);
  return TRUE;
}

static void
take_config (GstFlowFrameVerify *self, const FlowsigPacket *packet)
{
  guint size[2];
  g_autoptr (GBytes) config =
      flowsig_packet_dup_config (packet, &size[0], &size[1]);

  if (!config)
    return;

  /* New caps restart a decoder, which loses its references. Video has its sets
   * in every start, and muxers refuse new ones, so those alone are no reason.
   */
  gboolean is_sound = self->coding.codec >= FLOWSIG_CODEC_OPUS;
  gboolean is_new = !self->config ||
      memcmp (size, self->size, sizeof size) != 0 ||
      (is_sound && !g_bytes_equal (config, self->config));
  if (is_new) {
    g_clear_pointer (&self->config, g_bytes_unref);
    self->config = g_steal_pointer (&config);
    memcpy (self->size, size, sizeof size);
  }
  self->needs_caps |= is_new ||
      (self->has_new_caps &&
          (is_sound ||
              flowsig_packet_get_frame_flags (packet) &
                  (FLOWSIG_FRAME_IDR | FLOWSIG_FRAME_RESETS)));
}

/* Only authentic frames lead here, so no forger can make the sender work. */
static void
request_key_frame (GstFlowFrameVerify *self)
{
  gint64 now = g_get_monotonic_time ();

  if (now < self->next_request)
    return;
  self->next_request = now + REQUEST_INTERVAL;
  gst_pad_push_event (self->sinkpad,
      gst_event_new_custom (GST_EVENT_CUSTOM_UPSTREAM,
          gst_structure_new ("GstForceKeyUnit", "running-time",
              GST_TYPE_CLOCK_TIME, GST_CLOCK_TIME_NONE, "all-headers",
              G_TYPE_BOOLEAN, TRUE, "count", G_TYPE_UINT, 0, NULL)));
}

/* A decoder drains and starts afresh at the start of a stream. Unlike a flush,
 * that loses no picture and does not disturb a muxer. */
static void
reset_decoder (GstFlowFrameVerify *self)
{
  g_autoptr (GstEvent) start =
      gst_pad_get_sticky_event (self->srcpad, GST_EVENT_STREAM_START, 0);

  if (!start)
    return;

  GstEvent *again = gst_event_copy (start);
  gst_event_set_seqnum (again, gst_util_seqnum_next ());
  gst_pad_push_event (self->srcpad, again);
}

/* Others, such as captions, crops and clipping, would change what is played. */
static gboolean
keep_only_times (GstBuffer *buffer, GstMeta **meta, gpointer unused)
{
  if ((*meta)->info->api != GST_REFERENCE_TIMESTAMP_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

/* Returns what to push, if anything. */
static GstBuffer *
dispose_of (GstFlowFrameVerify *self, FlowsigPacket *packet, gint64 now)
{
  g_autoptr (GstBuffer) buffer = gst_flowsig_inputs_take (
      &self->inputs, packet, self->coding.codec < FLOWSIG_CODEC_OPUS);
  FlowsigVerdict verdict = gst_flowsig_packet_get_verdict (packet);
  FlowsigFrameFlags flags = flowsig_packet_get_frame_flags (packet);

  take_config (self, packet);
  gboolean passes = flags & FLOWSIG_FRAME_PASSES && update_caps (self);
  gst_flowsig_monitor_count (self->monitor, verdict, !passes,
      flowsig_verifier_get_signature_checks (self->trust.verifier));
  gst_flowsig_monitor_note (
      self->monitor, packet, now, self->trust.has_issuers);
  GST_OBJECT_LOCK (self);
  self->n_intact += passes && flags & FLOWSIG_FRAME_INTACT;
  GST_OBJECT_UNLOCK (self);

  if (flags & FLOWSIG_FRAME_START && verdict == FLOWSIG_VERDICT_AUTHENTIC)
    self->next_request = 0;
  else if (flags & FLOWSIG_FRAME_AFTER_GAP)
    request_key_frame (self);
  if (!passes) {
    GST_LOG_OBJECT (self, "dropping: %s", flowsig_verdict_get_name (verdict));
    self->discont = TRUE;
    return NULL;
  }

  if (flags & FLOWSIG_FRAME_RESETS)
    reset_decoder (self);
  if (self->passing != FLOWSIG_PASSING_ALL)
    gst_buffer_foreach_meta (buffer, keep_only_times, NULL);
  if (self->discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->discont = FALSE;
  gst_flowsig_frame_fill (buffer, packet);
  gst_flowsig_meta_attach (buffer, packet);
  return g_steal_pointer (&buffer);
}

static GstFlowReturn
push_verified (GstFlowFrameVerify *self, gint64 now)
{
  GstFlowReturn flow = GST_FLOW_OK;

  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (self->trust.verifier));) {
    GstBuffer *buffer = dispose_of (self, packet, now);

    flowsig_packet_unref (packet);
    if (!buffer)
      continue;
    gst_flowsig_monitor_block (self->monitor);
    GstFlowReturn own_flow = gst_pad_push (self->srcpad, buffer);
    gst_flowsig_monitor_unblock (self->monitor);
    /* The decoder has missed a frame that the track counts on. */
    if (own_flow != GST_FLOW_OK)
      flowsig_track_break (self->track);
    flow = flow == GST_FLOW_OK ? own_flow : flow;
  }
  return flow;
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *taken)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (parent);
  g_autoptr (GstBuffer) buffer = taken;

  if (!self->track)
    return GST_FLOW_NOT_NEGOTIATED;
  follow_settings (self);
  if (gst_buffer_get_size (buffer) == 0)
    return GST_FLOW_OK;
  if (gst_flowsig_coding_is_header (&self->coding, buffer))
    return self->passing == FLOWSIG_PASSING_ALL && update_caps (self)
        ? gst_pad_push (self->srcpad, g_steal_pointer (&buffer))
        : GST_FLOW_OK;

  gint64 now = g_get_real_time ();
  gboolean ends_frame = self->coding.is_aligned ||
      GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_MARKER);
  g_autoptr (GBytes) data =
      gst_flowsig_inputs_add (&self->inputs, g_steal_pointer (&buffer));

  flowsig_track_set_passing (self->track, self->passing);
  flowsig_verifier_push_frame (
      self->trust.verifier, self->track, data, ends_frame, now);
  return push_verified (self, now);
}

static void
forget_track (GstFlowFrameVerify *self)
{
  gst_flowsig_inputs_clear (&self->inputs);
  g_clear_pointer (&self->config, g_bytes_unref);
  self->size[0] = self->size[1] = 0;
  self->next_request = 0;
}

/* The caps come from the network, so a bad configuration is no error. The
 * frames that needed it are refused. */
static gboolean
set_coding (GstFlowFrameVerify *self, GstCaps *caps)
{
  g_autoptr (FlowsigTrack) old =
      self->track ? g_object_ref (self->track) : NULL;
  g_autoptr (GError) error = NULL;

  if (!gst_flowsig_coding_set (
          &self->coding, GST_ELEMENT (self), caps, &self->track, &error))
    return FALSE;
  if (error)
    GST_WARNING_OBJECT (self, "ignoring the caps: %s", error->message);
  if (self->track != old)
    forget_track (self);
  self->has_new_caps = TRUE;
  self->needs_caps |=
      self->track != old || self->passing == FLOWSIG_PASSING_ALL;
  return TRUE;
}

/* A flush has reset the decoder. A recording may also be seen again. */
static void
start_over (GstFlowFrameVerify *self)
{
  GST_OBJECT_LOCK (self);
  gboolean is_recording = self->trust.max_age == 0;
  GST_OBJECT_UNLOCK (self);

  if (is_recording)
    gst_flowsig_trust_forget (&self->trust);
  g_clear_object (&self->track);
  if (self->coding.caps)
    set_coding (self, self->coding.caps);
}

static void
end_stream (GstFlowFrameVerify *self)
{
  gint64 now = g_get_real_time ();

  if (self->track) {
    follow_settings (self);
    flowsig_verifier_end_track (self->trust.verifier, self->track, now);
    push_verified (self, now);
  }
  gst_flowsig_monitor_end_streams (self->monitor);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *taken)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (parent);
  g_autoptr (GstEvent) event = taken;
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return set_coding (self, caps);
    case GST_EVENT_FLUSH_STOP:
      start_over (self);
      break;
    case GST_EVENT_EOS:
      end_stream (self);
      break;
    case GST_EVENT_STREAM_START:
      if (self->track)
        flowsig_track_break (self->track);
      break;
    default:
      if (GST_EVENT_IS_SERIALIZED (event) && !self->has_caps)
        return TRUE;
  }
  return gst_pad_event_default (
      pad, parent, remove_orientation (self, g_steal_pointer (&event)));
}

static gboolean
pad_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (parent);

  return gst_flowsig_answer_query (pad,
      pad == self->sinkpad ? self->srcpad : self->sinkpad, query,
      gst_flowsig_frame_caps_allow);
}

static gboolean
start (GstFlowFrameVerify *self)
{
  if (!gst_flowsig_trust_start (&self->trust))
    return FALSE;

  GST_OBJECT_LOCK (self);
  self->n_intact = 0;
  GST_OBJECT_UNLOCK (self);
  gst_flowsig_monitor_start (self->monitor);
  return TRUE;
}

static void
stop (GstFlowFrameVerify *self)
{
  forget_track (self);
  g_clear_object (&self->track);
  gst_clear_caps (&self->coding.caps);
  gst_flowsig_trust_stop (&self->trust);
  gst_flowsig_monitor_stop (self->monitor);
  self->has_caps = self->discont = FALSE;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING ||
      transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    gst_flowsig_monitor_set_playing (
        self->monitor, transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING);

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_flowsig_frame_verify_parent_class)
          ->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_flowsig_frame_verify_finalize (GObject *object)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (object);

  gst_flowsig_monitor_free (self->monitor);
  gst_flowsig_trust_clear (&self->trust);

  G_OBJECT_CLASS (gst_flowsig_frame_verify_parent_class)->finalize (object);
}

static void
gst_flowsig_frame_verify_class_init (GstFlowFrameVerifyClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (
      flow_frame_verify_debug, "flowframeverify", 0, "Frame verifier");
  gst_flowsig_meta_register ();

  object_class->finalize = gst_flowsig_frame_verify_finalize;
  gst_flowsig_frame_verify_install_properties (object_class);

  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_flowsig_frame_add_templates (element_class);
  gst_element_class_set_static_metadata (element_class, "Frame verifier",
      "Filter/Video/Audio",
      "Passes only the coded frames that a trusted key signed",
      "The flowsig authors");
}

static void
gst_flowsig_frame_verify_init (GstFlowFrameVerify *self)
{
  self->sinkpad =
      gst_flowsig_add_pad (self, "sink", GST_DEBUG_FUNCPTR (pad_query));
  self->srcpad =
      gst_flowsig_add_pad (self, "src", GST_DEBUG_FUNCPTR (pad_query));
  gst_pad_set_chain_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain));
  gst_pad_set_event_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_event));

  self->monitor = gst_flowsig_monitor_new (
      GST_ELEMENT (self), gst_flowsig_frame_verify_explain);
  self->stream_timeout = GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT;
  gst_flowsig_trust_init (
      &self->trust, GST_ELEMENT (self), &self->settings_changed);
}
