/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/bin.h"

#include "common/buffer.h"
#include "group/cipher.h"

#include <string.h>

GST_DEBUG_CATEGORY_STATIC (gst_flowsig_group_debug);
#define GST_CAT_DEFAULT gst_flowsig_group_debug

/* Packets without a key are normal for a moment, while members come and go. */
#define NO_KEY_PATIENCE (3 * GST_SECOND)
#define WARNING_INTERVAL (10 * GST_SECOND)

G_DEFINE_ABSTRACT_TYPE (GstFlowGroupBin, gst_flowsig_group_bin, GST_TYPE_BIN)

void
gst_flowsig_group_bin_count_run (GstFlowGroupBin *self)
{
  GST_OBJECT_LOCK (self);
  self->runs++;
  GST_OBJECT_UNLOCK (self);
}

static void
note_no_key (GstFlowGroupBin *self)
{
  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  GstClockTime now = gst_clock_get_time (clock);

  GST_OBJECT_LOCK (self);
  gboolean has_new_epoch = self->has_new_epoch;
  self->has_new_epoch = FALSE;
  GST_OBJECT_UNLOCK (self);

  if (has_new_epoch || !GST_CLOCK_TIME_IS_VALID (self->last_no_key) ||
      now - self->last_no_key > WARNING_INTERVAL)
    self->no_key_due = MAX (self->no_key_due, now + NO_KEY_PATIENCE);
  self->last_no_key = now;
  if (now < self->no_key_due)
    return;

  self->no_key_due = now + WARNING_INTERVAL;
  GST_ELEMENT_WARNING (self, STREAM, DECRYPT_NOKEY,
      ("Packets keep coming that are not encrypted for the group \"%s\". Check "
       "that the sender has flowencrypt with the same group, that each trusts "
       "the other's key, and that their Corosyncs are one cluster.",
          gst_flowsig_seat_get_group (self->seat)),
      (NULL));
}

/* Takes the packet, and leaves the result or NULL. Returns FALSE instead if
 * the packet has to wait for a key. */
static gboolean
convert (GstFlowGroupBin *self, GstBuffer **packet)
{
  const GstFlowGroupBinClass *klass = GST_FLOWSIG_GROUP_BIN_GET_CLASS (self);

  *packet = gst_flowsig_inherit_discont (*packet, &self->pending_discont);
  g_mutex_lock (&self->runs_lock);
  GstFlowsigOutcome outcome = klass->convert (self, packet);
  g_mutex_unlock (&self->runs_lock);
  if (outcome == GST_FLOWSIG_OUTCOME_NO_KEY && klass->waits_for_key)
    return FALSE;

  if (outcome == GST_FLOWSIG_OUTCOME_NO_KEY)
    note_no_key (self);
  if (outcome == GST_FLOWSIG_OUTCOME_PASSED) {
    self->pending_discont = FALSE;
  } else {
    GST_LOG_OBJECT (self, "dropped: %s", klass->outcome_names[outcome]);
    gst_clear_buffer (packet);
  }
  GST_OBJECT_LOCK (self);
  self->outcomes[outcome]++;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *packet)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (parent);

  while (!convert (self, &packet)) {
    GstFlowReturn flow = gst_flowsig_seat_wait (self->seat);

    if (flow != GST_FLOW_OK) {
      gst_buffer_unref (packet);
      return flow;
    }
  }
  return packet ? gst_pad_push (self->srcpad, packet) : GST_FLOW_OK;
}

static GstFlowReturn
push_list (GstFlowGroupBin *self, GstBufferList **list)
{
  return *list ? gst_pad_push_list (self->srcpad, g_steal_pointer (list))
               : GST_FLOW_OK;
}

static GstFlowReturn
sink_chain_list (GstPad *pad, GstObject *parent, GstBufferList *list)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (parent);
  g_autoptr (GPtrArray) packets = gst_flowsig_list_to_buffers (list);
  GstFlowReturn flow = GST_FLOW_OK;
  GstBufferList *output = NULL;

  for (guint i = 0; i < packets->len; i++) {
    GstBuffer *packet = packets->pdata[i];

    while (flow == GST_FLOW_OK && !convert (self, &packet)) {
      /* What is under the old key must not be held until the new one. */
      flow = push_list (self, &output);
      if (flow == GST_FLOW_OK)
        flow = gst_flowsig_seat_wait (self->seat);
    }
    if (flow != GST_FLOW_OK) {
      gst_buffer_unref (packet);
    } else if (packet) {
      if (!output)
        output = gst_buffer_list_new_sized (packets->len - i);
      gst_buffer_list_add (output, packet);
    }
  }
  return flow == GST_FLOW_OK ? push_list (self, &output) : flow;
}

static gboolean
is_rtcp (const GstStructure *structure)
{
  return g_str_has_suffix (gst_structure_get_name (structure), "rtcp");
}

/* What `caps`, which may be NULL, on the pad `from` become on the pad `to`. */
static GstCaps *
translate_caps (GstCaps *caps, GstPad *from, GstPad *to)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (from);
  g_autoptr (GstCaps) names = gst_pad_get_pad_template_caps (to);
  g_autoptr (GstCaps) known = gst_caps_intersect_full (
      caps ? caps : template, template, GST_CAPS_INTERSECT_FIRST);
  GstCaps *result = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (known); i++) {
    for (guint n = 0; n < gst_caps_get_size (names); n++) {
      const GstStructure *name = gst_caps_get_structure (names, n);

      if (is_rtcp (name) != is_rtcp (gst_caps_get_structure (known, i)))
        continue;
      GstStructure *copy =
          gst_structure_copy (gst_caps_get_structure (known, i));
      gst_structure_set_name (copy, gst_structure_get_name (name));
      result = gst_caps_merge_structure (result, copy);
    }
  }
  return result;
}

static GstCaps *
allow_caps (GstPad *pad, GstPad *other, GstCaps *filter)
{
  g_autoptr (GstCaps) asked = translate_caps (filter, pad, other);
  g_autoptr (GstCaps) answer = gst_pad_peer_query_caps (other, asked);
  g_autoptr (GstCaps) offered = translate_caps (answer, other, pad);

  return filter
      ? gst_caps_intersect_full (offered, filter, GST_CAPS_INTERSECT_FIRST)
      : gst_caps_ref (offered);
}

static gboolean
pad_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (parent);
  GstPad *other = pad == self->sinkpad ? self->srcpad : self->sinkpad;

  return gst_flowsig_answer_query (pad, other, query, allow_caps);
}

static void
set_flushing (GstFlowGroupBin *self, gboolean flushing)
{
  g_mutex_lock (&self->runs_lock);
  if (self->seat)
    gst_flowsig_seat_set_flushing (self->seat, flushing);
  g_mutex_unlock (&self->runs_lock);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (parent);
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START) {
    set_flushing (self, TRUE);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    set_flushing (self, FALSE);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    g_autoptr (GstCaps) translated = translate_caps (caps, pad, self->srcpad);

    gst_event_unref (event);
    return gst_caps_is_fixed (translated) &&
        gst_pad_push_event (self->srcpad, gst_event_new_caps (translated));
  }
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
sink_activate_mode (
    GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  set_flushing (GST_FLOWSIG_GROUP_BIN (parent), !active);
  return mode == GST_PAD_MODE_PUSH;
}

static void
on_prune (gpointer data)
{
  GstFlowGroupBin *self = data;

  g_mutex_lock (&self->runs_lock);
  if (self->seat)
    GST_FLOWSIG_GROUP_BIN_GET_CLASS (self)->prune (self);
  g_mutex_unlock (&self->runs_lock);
}

static void
on_epoch (const gchar *group, FlowsigEpoch *epoch, gpointer data)
{
  GstFlowGroupBin *self = data;
  g_autoptr (GString) id = g_string_new (NULL);
  GValue members = G_VALUE_INIT;

  GST_OBJECT_LOCK (self);
  self->has_new_epoch = TRUE;
  GST_OBJECT_UNLOCK (self);

  for (gsize i = 0; i < FLOWSIG_EPOCH_ID_SIZE; i++)
    g_string_append_printf (id, "%02x", flowsig_epoch_get_id (epoch)[i]);
  gst_value_array_init (&members, flowsig_epoch_get_size (epoch));
  for (guint i = 0; i < flowsig_epoch_get_size (epoch); i++) {
    GValue member = G_VALUE_INIT;

    g_value_set_string (g_value_init (&member, G_TYPE_STRING),
        flowsig_key_get_fingerprint (flowsig_epoch_get_member (epoch, i)));
    gst_value_array_append_and_take_value (&members, &member);
  }

  GstStructure *fields = gst_structure_new ("flowsig-epoch", "group",
      G_TYPE_STRING, group, "epoch", G_TYPE_UINT64,
      flowsig_epoch_get_number (epoch), "id", G_TYPE_STRING, id->str, NULL);
  gst_structure_take_value (fields, "members", &members);
  GST_INFO_OBJECT (self, "%" GST_PTR_FORMAT, fields);
  gst_element_post_message (data, gst_message_new_element (data, fields));
}

static void
on_problem (const gchar *problem, gpointer self)
{
  GST_ELEMENT_WARNING (self, RESOURCE, FAILED, ("%s", problem), (NULL));
}

static void
on_failure (const GError *error, gpointer self)
{
  gst_flowsig_post_setting_error (self, "The group's key is withdrawn", error);
}

static const GstFlowsigListener listener = { on_prune, on_epoch, on_problem,
  on_failure };

static gboolean
start (GstFlowGroupBin *self)
{
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  memset (self->outcomes, 0, sizeof self->outcomes);
  self->runs = 0;
  GST_OBJECT_UNLOCK (self);
  self->pending_discont = FALSE;
  self->no_key_due = 0;
  self->last_no_key = GST_CLOCK_TIME_NONE;

  g_mutex_lock (&self->settings_lock);
  GstFlowsigSeat *seat = gst_flowsig_cipher_try (&error)
      ? gst_flowsig_group_bin_take_seat (self, &error)
      : NULL;
  g_mutex_lock (&self->runs_lock);
  self->seat = seat;
  g_mutex_unlock (&self->runs_lock);
  g_mutex_unlock (&self->settings_lock);

  if (seat) {
    gst_flowsig_warn_about_exposed_secrets (GST_ELEMENT (self));
    gst_flowsig_seat_listen (seat, &listener, self);
    gst_flowsig_watch_start (&self->watch);
  } else {
    gst_flowsig_post_setting_error (
        GST_ELEMENT (self), "Cannot join the group", error);
  }
  return seat != NULL;
}

static void
stop (GstFlowGroupBin *self)
{
  gst_flowsig_watch_stop (&self->watch);
  g_mutex_lock (&self->settings_lock);
  g_mutex_lock (&self->runs_lock);
  GstFlowsigSeat *seat = g_steal_pointer (&self->seat);
  g_mutex_unlock (&self->settings_lock);
  GST_FLOWSIG_GROUP_BIN_GET_CLASS (self)->stop (self);
  g_mutex_unlock (&self->runs_lock);

  g_clear_pointer (&seat, gst_flowsig_seat_free);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (element);
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if (starting && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_flowsig_group_bin_parent_class)
          ->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  return result;
}

/* srtpenc posts an error for a packet that it refuses, which is only a drop. */
static void
handle_message (GstBin *bin, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    GST_WARNING_OBJECT (bin, "%" GST_PTR_FORMAT, message);
    gst_message_unref (message);
    return;
  }
  GST_BIN_CLASS (gst_flowsig_group_bin_parent_class)
      ->handle_message (bin, message);
}

static void
refresh (GstFlowGroupBin *self)
{
  g_mutex_lock (&self->settings_lock);
  if (self->seat)
    gst_flowsig_seat_refresh (self->seat);
  g_mutex_unlock (&self->settings_lock);
}

/* The subclass's templates are out of reach until now. */
static void
gst_flowsig_group_bin_constructed (GObject *object)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (object);

  G_OBJECT_CLASS (gst_flowsig_group_bin_parent_class)->constructed (object);

  self->sinkpad =
      gst_flowsig_add_pad (self, "sink", GST_DEBUG_FUNCPTR (pad_query));
  self->srcpad =
      gst_flowsig_add_pad (self, "src", GST_DEBUG_FUNCPTR (pad_query));
  gst_pad_set_chain_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain));
  gst_pad_set_chain_list_function (
      self->sinkpad, GST_DEBUG_FUNCPTR (sink_chain_list));
  gst_pad_set_event_function (self->sinkpad, GST_DEBUG_FUNCPTR (sink_event));
  gst_pad_set_activatemode_function (
      self->sinkpad, GST_DEBUG_FUNCPTR (sink_activate_mode));
}

static void
gst_flowsig_group_bin_finalize (GObject *object)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (object);

  gst_flowsig_watch_clear (&self->watch);
  gst_flowsig_key_clear (&self->key_source);
  g_free (self->group);
  gst_flowsig_set_secret (&self->trusted_file, NULL);
  gst_flowsig_set_secret (&self->trusted_keys, NULL);
  g_mutex_clear (&self->settings_lock);
  g_mutex_clear (&self->runs_lock);

  G_OBJECT_CLASS (gst_flowsig_group_bin_parent_class)->finalize (object);
}

static void
gst_flowsig_group_bin_class_init (GstFlowGroupBinClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (
      gst_flowsig_group_debug, "flowgroup", 0, "flowencrypt and flowdecrypt");

  object_class->constructed = gst_flowsig_group_bin_constructed;
  object_class->finalize = gst_flowsig_group_bin_finalize;
  gst_flowsig_group_bin_install_properties (object_class);
  GST_ELEMENT_CLASS (klass)->change_state = GST_DEBUG_FUNCPTR (change_state);
  GST_BIN_CLASS (klass)->handle_message = GST_DEBUG_FUNCPTR (handle_message);

  /* Replaces this member's secrets, which gives the group a new epoch. */
  g_signal_new_class_handler ("refresh", G_TYPE_FROM_CLASS (klass),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (refresh), NULL, NULL,
      NULL, G_TYPE_NONE, 0);
  gst_type_mark_as_plugin_api (G_TYPE_FROM_CLASS (klass), 0);
}

static void
gst_flowsig_group_bin_init (GstFlowGroupBin *self)
{
  gst_flowsig_key_init (&self->key_source, GST_ELEMENT (self), NULL);
  g_mutex_init (&self->settings_lock);
  g_mutex_init (&self->runs_lock);
  gst_flowsig_watch_init (&self->watch, GST_ELEMENT (self),
      &gst_flowsig_group_bin_watch_funcs, self, &self->settings_lock);
}
