/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowverify
 * @title: flowverify
 * @see_also: flowsign
 *
 * Passes only the RTP packets that a trusted key signed, as they were before
 * signing unless #GstFlowVerify:keep-proofs is set. Place it first, ahead of
 * any jitterbuffer.
 *
 * |[
 * gst-launch-1.0 udpsrc port=5004
 * caps=application/x-rtp,media=video,encoding-name=H264,clock-rate=90000 !
 * flowverify key-file=cam.pub ! rtpjitterbuffer ! rtph264depay ! avdec_h264 !
 * videoconvert ! autovideosink
 * ]|
 */
#include "rtp/verify.h"

#include "common/buffer.h"
#include "common/meta.h"
#include "common/pads.h"
#include "rtp/caps.h"

#define MAX_QUEUED 64

GST_DEBUG_CATEGORY_STATIC (flow_verify_debug);
#define GST_CAT_DEFAULT flow_verify_debug

G_DEFINE_FINAL_TYPE (GstFlowVerify, gst_flowsig_verify, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    flowverify, "flowverify", GST_RANK_NONE, GST_TYPE_FLOWSIG_VERIFY);

static gboolean
is_allowed_rtcp (GstFlowVerify *self, const FlowsigPacket *packet)
{
  const GstFlowsigInput *input = flowsig_packet_get_user_data (packet);
  guint8 type = 0;

  if (self->active.unsigned_rtcp != GST_FLOWSIG_UNSIGNED_RTCP_PASS ||
      !flowsig_packet_is_rtcp (packet) ||
      gst_flowsig_packet_get_verdict (packet) != FLOWSIG_VERDICT_UNSIGNED)
    return FALSE;
  gst_buffer_extract (input->buffer, 1, &type, sizeof type);
  return gst_flowsig_starts_compound_rtcp (type);
}

/* Takes the packet, and returns what to push, if anything. */
static GstBuffer *
dispose_of (GstFlowVerify *self, FlowsigPacket *packet, gint64 now)
{
  GstFlowsigInput *input = flowsig_packet_get_user_data (packet);
  FlowsigVerdict verdict = gst_flowsig_packet_get_verdict (packet);
  gboolean is_carrier = verdict == FLOWSIG_VERDICT_CARRIER;
  gboolean allowed = is_allowed_rtcp (self, packet);
  gboolean marks = self->active.on_failure == GST_FLOWSIG_ON_FAILURE_MARK;
  gboolean passes = allowed || verdict == FLOWSIG_VERDICT_AUTHENTIC ||
      verdict == FLOWSIG_VERDICT_PROVISIONAL ||
      (marks && (!is_carrier || self->relay));

  gst_flowsig_monitor_count (self->monitor, verdict, !passes && !is_carrier,
      flowsig_verifier_get_signature_checks (self->trust.verifier));
  /* Only a packet that verified may add latency, so that no forger can. */
  if (verdict == FLOWSIG_VERDICT_AUTHENTIC &&
      !g_atomic_int_get (&self->holds) && flowsig_packet_is_linked (packet)) {
    g_atomic_int_set (&self->holds, TRUE);
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
  if (!allowed && !is_carrier)
    gst_flowsig_monitor_note (
        self->monitor, packet, now, self->trust.has_issuers);

  self->discont |= !passes && GST_BUFFER_IS_DISCONT (input->buffer);
  if (self->relay && (!passes || verdict == FLOWSIG_VERDICT_AUTHENTIC))
    gst_flowsig_relay_note (self->relay, packet);
  if (!passes) {
    GST_LOG_OBJECT (self, "dropping: %s", flowsig_verdict_get_name (verdict));
    flowsig_packet_unref (packet);
    return NULL;
  }
  GstBuffer *output = self->relay ? gst_flowsig_input_take_buffer (input)
                                  : gst_flowsig_packet_to_buffer (packet);
  gst_flowsig_meta_attach (output, packet);
  flowsig_packet_unref (packet);
  output = gst_flowsig_inherit_discont (output, &self->discont);
  self->discont = FALSE;
  return output;
}

/* A packet of the RTCP pad has no place among the others. */
static void
keep_rtcp (GstFlowVerify *self, FlowsigPacket *packet, gint64 now)
{
  gboolean discont = self->discont;

  self->discont = FALSE;
  gst_clear_buffer (&self->rtcp);
  self->rtcp = dispose_of (self, packet, now);
  self->discont = discont;
}

static void
collect_verdicts (GstFlowVerify *self, gint64 now)
{
  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (self->trust.verifier));) {
    const GstFlowsigInput *input = flowsig_packet_get_user_data (packet);
    /* The input goes with the packet. */
    GstFlowsigSpan *span = input->tag;

    if (span)
      gst_flowsig_sequencer_leave (span, dispose_of (self, packet, now));
    else
      keep_rtcp (self, packet, now);
  }
  for (GstBuffer *carrier;
       self->relay && (carrier = gst_flowsig_relay_pop (self->relay));)
    gst_flowsig_sequencer_leave (
        gst_flowsig_sequencer_enter (&self->sequencer), carrier);

  gint64 deadline = flowsig_verifier_get_deadline (self->trust.verifier);
  if (deadline == self->deadline)
    return;
  self->deadline = deadline;
  self->due = deadline < 0 ? GST_CLOCK_TIME_NONE
                           : gst_flowsig_timer_now (self->timer) +
          MAX (deadline - now, 0) * GST_USECOND;
  gst_flowsig_timer_call_by (self->timer, self->due);
}

/* Ends gst_flowsig_monitor_block(). What proves the held packets may have been
 * waiting upstream all that time. */
static void
unblock (GstFlowVerify *self)
{
  gint64 waited = (gint64) GST_TIME_AS_USECONDS (
      gst_flowsig_monitor_unblock (self->monitor));

  if (self->trust.verifier)
    flowsig_verifier_postpone (self->trust.verifier, waited);
  if (self->deadline >= 0) {
    self->deadline += waited;
    self->due += waited * GST_USECOND;
  }
}

/* Only a chain function hands the result upstream. Kept for later it might be
 * out of date, and if it is not, the next push gets it too. */
static GstFlowReturn
push_ready (GstFlowVerify *self)
{
  gst_flowsig_monitor_block (self->monitor);
  GstFlowReturn flow =
      gst_flowsig_sequencer_push (&self->sequencer, self->srcpad);
  unblock (self);
  return flow;
}

static gboolean
push_serialized (GstFlowVerify *self, GstEvent *event)
{
  gst_flowsig_monitor_block (self->monitor);
  /* Events stay behind when a push finds downstream flushing. */
  gst_flowsig_sequencer_push (&self->sequencer, self->srcpad);
  gboolean pushed =
      gst_flowsig_sequencer_push_event (&self->sequencer, self->srcpad, event);
  unblock (self);
  return pushed;
}

/* Another signer's extmap stays, for the flowverify that follows. */
static gboolean
push_caps (GstFlowVerify *self, GstCaps *caps)
{
  if (self->relay)
    return push_serialized (self, gst_event_new_caps (caps));
  self->withdrawn_id = self->active.extension_id;

  g_autoptr (GstCaps) original =
      gst_flowsig_caps_withdraw (gst_caps_ref (caps), self->withdrawn_id);
  return push_serialized (self, gst_event_new_caps (original));
}

static void
follow_settings (GstFlowVerify *self)
{
  gst_flowsig_verify_follow_settings (self);
  if (self->withdrawn_id && self->withdrawn_id != self->active.extension_id) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->sinkpad);

    if (caps)
      push_caps (self, caps);
  }
}

/* Takes the buffer. */
static void
add_buffer (GstFlowVerify *self, GstBuffer *buffer)
{
  GstFlowsigInput *input = gst_flowsig_input_new (buffer);

  follow_settings (self);
  gint64 now = g_get_real_time ();
  input->tag = gst_flowsig_sequencer_enter (&self->sequencer);
  flowsig_verifier_push_slices (self->trust.verifier, input->slices,
      input->n_slices, input, gst_flowsig_input_free, now);
  collect_verdicts (self, now);
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY_CAST (parent);

  add_buffer (self, buffer);
  return push_ready (self);
}

/* Takes the buffers. The verifier hashes them together. */
static void
add_buffers (GstFlowVerify *self, gpointer *buffers, guint count)
{
  GstFlowsigInput *inputs[MAX_QUEUED];

  follow_settings (self);
  for (guint i = 0; i < count; i++) {
    GstFlowsigInput *input = inputs[i] = gst_flowsig_input_new (buffers[i]);

    flowsig_verifier_queue_slices (self->trust.verifier, input->slices,
        input->n_slices, input, gst_flowsig_input_free);
  }

  for (guint i = 0; i < count; i++) {
    follow_settings (self);
    gint64 now = g_get_real_time ();
    inputs[i]->tag = gst_flowsig_sequencer_enter (&self->sequencer);
    flowsig_verifier_advance (self->trust.verifier, now);
    collect_verdicts (self, now);
  }
}

static GstFlowReturn
sink_chain_list (GstPad *pad, GstObject *parent, GstBufferList *list)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (parent);
  g_autoptr (GPtrArray) buffers = gst_flowsig_list_to_buffers (list);

  for (guint i = 0; i < buffers->len; i += MAX_QUEUED)
    add_buffers (self, buffers->pdata + i, MIN (buffers->len - i, MAX_QUEUED));
  return push_ready (self);
}

GstBuffer *
gst_flowsig_verify_check_rtcp (GstFlowVerify *self, GstBuffer *buffer)
{
  guint8 type = 0;

  gst_buffer_extract (buffer, 1, &type, sizeof type);
  GST_PAD_STREAM_LOCK (self->sinkpad);
  gst_flowsig_verify_follow_settings (self);
  /* A copy of an RTP packet would use up the genuine one's place. */
  if (gst_flowsig_is_rtcp_type (type)) {
    GstFlowsigInput *input = gst_flowsig_input_new (buffer);
    gint64 now = g_get_real_time ();

    input->tag = NULL;
    flowsig_verifier_push_slices (self->trust.verifier, input->slices,
        input->n_slices, input, gst_flowsig_input_free, now);
    collect_verdicts (self, now);
    push_ready (self);
  } else {
    gst_flowsig_monitor_count (self->monitor, FLOWSIG_VERDICT_MALFORMED, TRUE,
        flowsig_verifier_get_signature_checks (self->trust.verifier));
    gst_buffer_unref (buffer);
  }
  GstBuffer *output = g_steal_pointer (&self->rtcp);
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
  return output;
}

static GstClockTime
on_timer (gpointer user_data)
{
  GstFlowVerify *self = user_data;

  GST_PAD_STREAM_LOCK (self->sinkpad);
  if (gst_flowsig_timer_now (self->timer) >= self->due) {
    gint64 now = self->deadline;

    flowsig_verifier_expire (self->trust.verifier, now);
    collect_verdicts (self, now);
    push_ready (self);
  }
  GstClockTime due = self->due;
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
  return due;
}

/* Nothing more will come to prove what is held. */
static void
give_up_held (GstFlowVerify *self)
{
  if (!self->trust.verifier)
    return;
  flowsig_verifier_flush (self->trust.verifier);
  collect_verdicts (self, g_get_real_time ());
  push_ready (self);
}

/* `pad` gets the sticky events that were waiting, unless it is NULL. */
static void
discard_held (GstFlowVerify *self, GstPad *pad)
{
  if (self->trust.verifier)
    flowsig_verifier_flush (self->trust.verifier);
  for (FlowsigPacket *packet; self->trust.verifier &&
       (packet = flowsig_verifier_pop (self->trust.verifier));)
    flowsig_packet_unref (packet);
  if (self->relay) {
    gst_flowsig_relay_free (self->relay);
    self->relay = gst_flowsig_relay_new ();
  }
  gst_flowsig_sequencer_reset (&self->sequencer, pad);
  gst_clear_buffer (&self->rtcp);
  self->deadline = -1;
  self->due = GST_CLOCK_TIME_NONE;
}

static gboolean
set_caps (GstFlowVerify *self, GstEvent *event)
{
  GstFlowsigExtmap extmap;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  gst_flowsig_extmap_read (&extmap, caps);
  self->announced_id = extmap.proof_id;
  g_atomic_int_set (&self->settings_changed, TRUE);
  gst_flowsig_verify_follow_settings (self);

  gboolean pushed = push_caps (self, caps);
  gst_event_unref (event);
  return pushed;
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (parent);

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    return set_caps (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    gboolean pushed = gst_pad_push_event (self->srcpad, event);

    discard_held (self, self->srcpad);
    return pushed;
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    give_up_held (self);
    gst_flowsig_monitor_end_streams (self->monitor);
  }
  if (GST_EVENT_IS_SERIALIZED (event))
    return push_serialized (self, event);
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
answer_latency (GstFlowVerify *self, GstQuery *query)
{
  GST_OBJECT_LOCK (self);
  GstClockTime hold = g_atomic_int_get (&self->holds)
      ? self->settings.max_hold * GST_MSECOND
      : 0;
  GST_OBJECT_UNLOCK (self);

  return gst_flowsig_add_latency (self->sinkpad, query, hold);
}

static gboolean
pad_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (parent);
  GstPad *other = pad == self->sinkpad ? self->srcpad : self->sinkpad;

  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY && pad == self->srcpad)
    return answer_latency (self, query);
  if (!GST_QUERY_IS_SERIALIZED (query) || pad != self->sinkpad)
    return gst_flowsig_answer_query (pad, other, query, gst_flowsig_caps_allow);

  if (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN)
    give_up_held (self);
  gst_flowsig_monitor_block (self->monitor);
  gboolean answered = gst_pad_query_default (pad, parent, query);
  unblock (self);
  return answered;
}

static gboolean
raise_level (GstFlowVerify *self, GstBuffer *buffer)
{
  return buffer && gst_flowsig_meta_raise (buffer);
}

static gboolean
start (GstFlowVerify *self)
{
  if (!gst_flowsig_trust_start (&self->trust))
    return FALSE;

  GST_OBJECT_LOCK (self);
  gboolean keeps_proofs = self->keep_proofs;
  GST_OBJECT_UNLOCK (self);
  GST_PAD_STREAM_LOCK (self->sinkpad);
  g_clear_pointer (&self->relay, gst_flowsig_relay_free);
  self->relay = keeps_proofs ? gst_flowsig_relay_new () : NULL;
  GST_PAD_STREAM_UNLOCK (self->sinkpad);

  g_atomic_int_set (&self->holds, FALSE);
  gst_flowsig_monitor_start (self->monitor);
  gst_flowsig_timer_start (self->timer);
  return TRUE;
}

static void
stop (GstFlowVerify *self)
{
  gst_flowsig_timer_stop (self->timer);
  /* Serialized queries still reach a pad that is not active. */
  GST_PAD_STREAM_LOCK (self->sinkpad);
  discard_held (self, NULL);
  gst_flowsig_trust_stop (&self->trust);
  gst_flowsig_monitor_stop (self->monitor);
  self->announced_id = 0;
  self->withdrawn_id = 0;
  self->discont = FALSE;
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING ||
      transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    gst_flowsig_monitor_set_playing (
        self->monitor, transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING);

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_flowsig_verify_parent_class)
          ->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_flowsig_verify_finalize (GObject *object)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (object);

  gst_flowsig_timer_free (self->timer);
  g_clear_pointer (&self->relay, gst_flowsig_relay_free);
  gst_flowsig_sequencer_reset (&self->sequencer, NULL);
  gst_flowsig_monitor_free (self->monitor);
  gst_flowsig_trust_clear (&self->trust);

  G_OBJECT_CLASS (gst_flowsig_verify_parent_class)->finalize (object);
}

static void
gst_flowsig_verify_class_init (GstFlowVerifyClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (flow_verify_debug, "flowverify", 0, "RTP verifier");
  gst_flowsig_meta_register ();

  object_class->finalize = gst_flowsig_verify_finalize;
  gst_flowsig_verify_install_properties (object_class);

  /**
   * GstFlowVerify::raise-level:
   * @buffer: a buffer from this element, or a frame made of such buffers
   *
   * Checks the levels that #GstFlowVerify:verify-level left out.
   *
   * Returns: whether every packet in @buffer is now proved
   */
  g_signal_new_class_handler ("raise-level", G_TYPE_FROM_CLASS (klass),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (raise_level), NULL, NULL,
      NULL, G_TYPE_BOOLEAN, 1, GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE);

  element_class->change_state = GST_DEBUG_FUNCPTR (change_state);
  gst_flowsig_add_templates (element_class, GST_FLOWSIG_CAPS, GST_FLOWSIG_CAPS);
  gst_flowsig_verify_install_hooks (element_class);
  gst_element_class_set_static_metadata (element_class, "RTP verifier",
      "Filter/Network/RTP",
      "Passes only the RTP packets that a trusted key signed",
      "The flowsig authors");
}

static void
gst_flowsig_verify_init (GstFlowVerify *self)
{
  self->sinkpad =
      gst_flowsig_add_pad (self, "sink", GST_DEBUG_FUNCPTR (pad_query));
  self->srcpad =
      gst_flowsig_add_pad (self, "src", GST_DEBUG_FUNCPTR (pad_query));
  gst_pad_set_chain_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain));
  gst_pad_set_chain_list_function (
      self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain_list));
  gst_pad_set_event_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_event));
  GST_PAD_SET_PROXY_ALLOCATION (self->sinkpad);

  self->monitor =
      gst_flowsig_monitor_new (GST_ELEMENT (self), gst_flowsig_verify_explain);
  self->timer = gst_flowsig_timer_new (on_timer, self);
  gst_flowsig_verify_init_properties (self);
  discard_held (self, NULL);
}
