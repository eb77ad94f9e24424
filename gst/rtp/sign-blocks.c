/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's data flow: what goes to the signer, and what leaves with a block.
 */
#include "rtp/sign.h"

#include "common/buffer.h"

#define GST_CAT_DEFAULT gst_flowsig_sign_debug

/* Enough for a funnel that switches at each packet of the largest block. */
#define MAX_WAITING_EVENTS (8 * FLOWSIG_MAX_BLOCK_SIZE)

/* Takes the packet, gives it to the sequencer, and returns its size. */
static gsize
make_output (
    GstFlowsigSignLane *self, FlowsigPacket *packet, GstFlowsigSignStats *stats)
{
  const GstFlowsigInput *input = flowsig_packet_get_user_data (packet);
  gboolean is_carrier = input == NULL;
  GstBuffer *buffer = gst_flowsig_packet_to_buffer (packet);
  gsize size = gst_buffer_get_size (buffer);

  if (is_carrier) {
    GST_BUFFER_PTS (buffer) = self->input_pts;
    GST_BUFFER_DTS (buffer) = self->input_dts;
  }
  gst_flowsig_sequencer_leave (
      is_carrier ? gst_flowsig_sequencer_enter (&self->sequencer) : input->tag,
      buffer);

  stats->trailers +=
      flowsig_packet_get_carriage (packet) == FLOWSIG_CARRIAGE_TRAILER &&
      !flowsig_packet_is_rtcp (packet);
  stats->carriers += is_carrier;
  stats->signed_packets += !is_carrier;
  stats->added_bytes += size - (input ? input->size : 0);
  stats->oversized +=
      self->active.max_packet_size > 0 && size > self->active.max_packet_size;
  flowsig_packet_unref (packet);
  return size;
}

/* An input that still has its buffer was dropped. */
static void
release_input (gpointer data)
{
  GstFlowsigInput *input = data;

  if (input->buffer)
    gst_flowsig_sequencer_leave (input->tag, NULL);
  gst_flowsig_input_free (input);
}

/* Pushes whatever the signer has ready, and the events that waited for it. */
static GstFlowReturn
push_signed (GstFlowsigSignLane *self)
{
  GstFlowsigSignStats stats = { 0 };
  gsize largest = 0;

  if (self->block_is_open &&
      flowsig_signer_get_block_size (self->signer) == 0) {
    self->block_is_open = FALSE;
    self->clock = -1;
    stats.blocks = 1;
  }
  for (FlowsigPacket *packet;
       !self->awaits_segment && (packet = flowsig_signer_pop (self->signer));) {
    gsize size = make_output (self, packet, &stats);

    largest = MAX (largest, size);
  }

  if (largest > 0 || stats.blocks > 0)
    gst_flowsig_sign_count (self, &stats, largest);
  return gst_flowsig_sequencer_push (&self->sequencer, self->srcpad);
}

static void
discard_block (GstFlowsigSignLane *self)
{
  if (self->signer)
    flowsig_signer_discard (self->signer);
  self->block_is_open = FALSE;
}

static GstFlowReturn
fail (GstFlowsigSignLane *self, const GError *error)
{
  discard_block (self);
  if (error->code == FLOWSIG_ERROR_CRYPTO)
    GST_ELEMENT_ERROR (self->element, LIBRARY, FAILED,
        ("Cannot sign: %s.", error->message), (NULL));
  else
    gst_flowsig_post_setting_error (
        GST_ELEMENT (self->element), "Cannot sign", error);
  return GST_FLOW_ERROR;
}

static GstFlowReturn
finish_with (GstFlowsigSignLane *self,
    gboolean (*finish) (FlowsigSigner *signer, gint64 now, GError **error))
{
  g_autoptr (GError) error = NULL;

  if (!self->signer)
    return GST_FLOW_OK;
  if (!finish (self->signer, g_get_real_time (), &error))
    return fail (self, error);
  return push_signed (self);
}

static GstFlowReturn
close_block (GstFlowsigSignLane *self)
{
  return finish_with (self, flowsig_signer_close_block);
}

/* Also sends a signature that waits for a packet to ride on. */
static GstFlowReturn
drain (GstFlowsigSignLane *self)
{
  return self->awaits_segment ? GST_FLOW_OK
                              : finish_with (self, flowsig_signer_flush);
}

/* Flushing, unlinked and EOS are states of downstream, which may pass. */
static gboolean
is_error (GstFlowReturn flow)
{
  return flow <= GST_FLOW_NOT_NEGOTIATED;
}

static void
defer_flow (GstFlowsigSignLane *self, GstFlowReturn flow)
{
  if (flow != GST_FLOW_OK && !is_error (self->deferred_flow))
    self->deferred_flow = flow;
}

static gboolean
push_caps (GstFlowsigSignLane *self)
{
  guint id = gst_flowsig_sign_settings_get_id (&self->active, self->caps);
  g_autoptr (GstCaps) caps = gst_caps_ref (self->caps);

  if (id != 0)
    caps = gst_flowsig_caps_announce (caps, id);
  if (self->output_caps && gst_caps_is_equal (caps, self->output_caps))
    return TRUE;
  gst_caps_replace (&self->output_caps, caps);
  return gst_flowsig_sequencer_push_event (
      &self->sequencer, self->srcpad, gst_event_new_caps (caps));
}

/* Tells the signer, and downstream, of the active settings and the caps. */
static gboolean
apply_settings (GstFlowsigSignLane *self)
{
  gst_flowsig_sign_settings_apply (&self->active, self->caps, self->signer);

  GST_OBJECT_LOCK (self->element);
  self->running_overhead = 0;
  GST_OBJECT_UNLOCK (self->element);
  return !self->caps || push_caps (self);
}

/* Whether packets already in the block would be described wrongly. */
static gboolean
changes_stream (
    const GstFlowsigSignSettings *old, const GstFlowsigSignSettings *new)
{
  return g_strcmp0 (old->context, new->context) != 0 ||
      old->carriage != new->carriage ||
      old->extension_id != new->extension_id || old->chaining != new->chaining;
}

/* Takes the settings. */
static GstFlowReturn
activate (GstFlowsigSignLane *self, const GstFlowsigSignSettings *settings)
{
  GstFlowReturn flow =
      changes_stream (&self->active, settings) ? drain (self) : GST_FLOW_OK;

  if (!self->signer ||
      g_strcmp0 (self->active.context, settings->context) != 0) {
    g_clear_object (&self->signer);
    self->signer = flowsig_signer_new (settings->key, settings->context, NULL);
  }
  gst_flowsig_sign_settings_clear (&self->active);
  self->active = *settings;
  return flow;
}

static void
tell_lanes_of_change (GstFlowSign *element)
{
  GST_OBJECT_LOCK (element);
  for (GList *pad = GST_ELEMENT (element)->sinkpads; pad; pad = pad->next)
    g_atomic_int_set (
        &GST_FLOWSIG_SIGN_LANE (pad->data)->settings_changed, TRUE);
  g_atomic_int_set (&element->settings_changed, FALSE);
  GST_OBJECT_UNLOCK (element);
}

static GstFlowReturn
follow_settings (GstFlowsigSignLane *self)
{
  GstFlowReturn flow = GST_FLOW_OK;

  if (g_atomic_int_get (&self->element->settings_changed))
    tell_lanes_of_change (self->element);
  if (!g_atomic_int_get (&self->settings_changed))
    return GST_FLOW_OK;
  g_atomic_int_set (&self->settings_changed, FALSE);

  g_autoptr (GError) error = NULL;
  gst_flowsig_key_report_mismatch (&self->element->key_source);
  GstFlowsigSignSettings settings =
      gst_flowsig_sign_copy_settings (self->element);
  if (gst_flowsig_sign_settings_check (&settings, NULL, &error) > 0) {
    flow = activate (self, &settings);
  } else {
    gst_flowsig_sign_settings_clear (&settings);
    if (!self->signer) {
      g_atomic_int_set (&self->settings_changed, TRUE);
      return fail (self, error);
    }
    /* The application may be half way through setting several properties. */
    gst_flowsig_post_setting_warning (
        self->element, "Still signing with the previous settings", error);
  }
  /* A refusal shows as the result of the next push. */
  apply_settings (self);
  return flow == GST_FLOW_OK && self->active.period == 0 ? close_block (self)
                                                         : flow;
}

/* Tells the signer the time, and pushes what that closes. Signing and pushing
 * take a while, which must not count towards the next block's period. */
static GstFlowReturn
tick (GstFlowsigSignLane *self, gint64 position, gint64 *now)
{
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = GST_FLOW_OK;

  do {
    if (self->clock < 0)
      self->clock =
          (gint64) GST_TIME_AS_USECONDS (gst_flowsig_timer_now (self->timer));
    *now = g_get_real_time ();
    if (!flowsig_signer_tick (
            self->signer, self->clock, position, *now, &error))
      return fail (self, error);
    if (flowsig_signer_get_block_size (self->signer) == 0)
      flow = push_signed (self);
  } while (flow == GST_FLOW_OK && self->clock < 0);
  return flow;
}

static GstClockTime
get_deadline (GstFlowsigSignLane *self)
{
  gint64 deadline = self->signer && !self->awaits_segment
      ? flowsig_signer_get_deadline (self->signer)
      : -1;

  return deadline < 0 || deadline == G_MAXINT64
      ? GST_CLOCK_TIME_NONE
      : (GstClockTime) deadline * GST_USECOND;
}

static void
update_timer (GstFlowsigSignLane *self)
{
  GstClockTime due = get_deadline (self);

  if (due != self->timer_due)
    gst_flowsig_timer_call_by (self->timer, due);
  self->timer_due = due;
}

GstClockTime
gst_flowsig_sign_on_timer (gpointer user_data)
{
  GstFlowsigSignLane *self = user_data;
  gint64 now;

  GST_PAD_STREAM_LOCK (self->sinkpad);
  if (self->signer && !self->awaits_segment &&
      flowsig_signer_get_deadline (self->signer) >= 0) {
    defer_flow (self, follow_settings (self));
    self->clock = -1;
    defer_flow (self, tick (self, -1, &now));
  }
  GstClockTime due = self->timer_due = get_deadline (self);
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
  return due;
}

static gboolean
foresees (const GstFlowsigSignLane *self)
{
  return !self->active.has_chosen_wait &&
      self->active.chaining <= FLOWSIG_CHAINING_STAR;
}

/* Closes the block now if the next packet would. */
static GstFlowReturn
look_ahead (GstFlowsigSignLane *self)
{
  gint64 due = self->block_is_open && foresees (self)
      ? gst_flowsig_cadence_get_due (&self->cadence)
      : -1;
  gint64 now;

  return due < 0 ? GST_FLOW_OK : tick (self, due, &now);
}

static GstFlowReturn
add_buffer (GstFlowsigSignLane *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  gint64 now;

  if (self->segment.format == GST_FORMAT_TIME)
    running_time = gst_segment_to_running_time (
        &self->segment, GST_FORMAT_TIME, GST_BUFFER_DTS_OR_PTS (buffer));
  gint64 position = GST_CLOCK_TIME_IS_VALID (running_time)
      ? (gint64) GST_TIME_AS_USECONDS (running_time)
      : -1;
  GstFlowReturn flow = tick (self, position, &now);
  if (flow != GST_FLOW_OK) {
    gst_buffer_unref (buffer);
    return flow;
  }

  self->awaits_segment = FALSE;
  self->input_pts = GST_BUFFER_PTS (buffer);
  self->input_dts = GST_BUFFER_DTS (buffer);
  GstFlowsigInput *input = gst_flowsig_input_new (
      gst_flowsig_inherit_discont (buffer, &self->discont));
  input->tag = gst_flowsig_sequencer_enter (&self->sequencer);
  if (foresees (self))
    gst_flowsig_cadence_note (&self->cadence, input, position);
  if (!flowsig_signer_push_slices (self->signer, input->slices, input->n_slices,
          input, release_input, now, &error)) {
    if (error->code != FLOWSIG_ERROR_NOT_RTP)
      return fail (self, error);
    gst_flowsig_sign_count_not_rtp (self, error);
    return GST_FLOW_OK;
  }

  self->discont = FALSE;
  self->block_is_open = TRUE;
  return push_signed (self);
}

GstFlowReturn
gst_flowsig_sign_add_buffers (
    GstFlowsigSignLane *self, GstBuffer **buffers, guint n_buffers)
{
  GstFlowReturn deferred = self->deferred_flow;
  GstFlowReturn flow = is_error (deferred) ? deferred : GST_FLOW_OK;

  self->clock = -1;
  self->deferred_flow = GST_FLOW_OK;
  if (flow == GST_FLOW_OK)
    flow = follow_settings (self);

  for (guint i = 0; i < n_buffers; i++) {
    if (flow == GST_FLOW_OK)
      flow = add_buffer (self, buffers[i]);
    else
      gst_buffer_unref (buffers[i]);
  }

  /* The sink may have been restarted or replaced since it refused a block.
   * These buffers leave at once, so that upstream hears how things stand. */
  if (flow == GST_FLOW_OK &&
      (self->active.period == 0 || deferred != GST_FLOW_OK))
    flow = close_block (self);
  else if (self->active.period == 0)
    defer_flow (self, close_block (self));
  else if (flow == GST_FLOW_OK)
    flow = look_ahead (self);
  update_timer (self);
  return flow;
}

static gboolean
set_caps (GstFlowsigSignLane *self, GstEvent *event)
{
  g_autoptr (GstEvent) taken = event;
  GstFlowReturn flow = follow_settings (self);
  GstCaps *caps;

  if (flow == GST_FLOW_ERROR)
    return FALSE;
  defer_flow (self, flow);

  gst_event_parse_caps (taken, &caps);
  if (!gst_flowsig_sign_settings_share_block (&self->active, self->caps, caps))
    defer_flow (self, close_block (self));
  gst_caps_replace (&self->caps, caps);
  gst_flowsig_cadence_set_caps (&self->cadence, caps);
  return apply_settings (self);
}

static void
set_segment (GstFlowsigSignLane *self, GstEvent *event)
{
  gst_event_copy_segment (event, &self->segment);
  /* They would mean another time in this segment. */
  self->input_pts = self->input_dts = GST_CLOCK_TIME_NONE;
  self->awaits_segment = FALSE;
}

/* No buffer will come to carry a refusal upstream. */
static gboolean
end_stream (GstFlowsigSignLane *self, GstEvent *event)
{
  gboolean was_unlinked = self->deferred_flow == GST_FLOW_NOT_LINKED;

  if (!is_error (self->deferred_flow))
    self->deferred_flow = GST_FLOW_OK;
  gst_flowsig_sign_drain (self);
  if (was_unlinked && !gst_pad_is_linked (self->srcpad))
    defer_flow (self, GST_FLOW_NOT_LINKED);
  if (self->deferred_flow == GST_FLOW_NOT_NEGOTIATED ||
      self->deferred_flow == GST_FLOW_NOT_LINKED)
    GST_ELEMENT_FLOW_ERROR (self->element, self->deferred_flow);
  return gst_flowsig_sequencer_push_event (
      &self->sequencer, self->srcpad, event);
}

gboolean
gst_flowsig_sign_add_event (GstFlowsigSignLane *self, GstEvent *event)
{
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_EOS)
    return end_stream (self, event);

  /* A sticky event describes what follows, so it can wait in the block. A
   * funnel sends them all again at each switch. */
  if (!GST_EVENT_IS_STICKY (event) || type == GST_EVENT_STREAM_GROUP_DONE ||
      self->sequencer.spans.length > MAX_WAITING_EVENTS)
    gst_flowsig_sign_drain (self);
  if (type == GST_EVENT_SEGMENT)
    set_segment (self, event);

  gboolean accepted = type == GST_EVENT_CAPS
      ? set_caps (self, event)
      : gst_flowsig_sequencer_push_event (
            &self->sequencer, self->srcpad, event);
  update_timer (self);
  return accepted;
}

void
gst_flowsig_sign_reset_flow (GstFlowsigSignLane *self)
{
  discard_block (self);
  gst_flowsig_sequencer_reset (&self->sequencer, self->srcpad);
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  self->deferred_flow = GST_FLOW_OK;
  self->timer_due = GST_CLOCK_TIME_NONE;
  gst_flowsig_cadence_reset (&self->cadence);
  self->discont = FALSE;
  self->awaits_segment = TRUE;
}

void
gst_flowsig_sign_drain (GstFlowsigSignLane *self)
{
  defer_flow (self, drain (self));
}
