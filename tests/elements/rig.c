/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rig.h"

gchar *
pem_of (FlowsigKey *key, gboolean private_half, const gchar *passphrase)
{
  g_autoptr (GBytes) pem = private_half
      ? flowsig_key_export_private (key, passphrase, NULL)
      : flowsig_key_export_public (key);

  return g_strndup (g_bytes_get_data (pem, NULL), g_bytes_get_size (pem));
}

GBytes *
bytes_of_buffer (GstBuffer *buffer)
{
  gpointer data;
  gsize size;

  gst_buffer_extract_dup (
      buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  return g_bytes_new_take (data, size);
}

static GstPadProbeReturn
note_list (GstPad *pad, GstPadProbeInfo *info, gpointer lists)
{
  g_string_append_printf (lists, "%u ",
      gst_buffer_list_length (GST_PAD_PROBE_INFO_BUFFER_LIST (info)));
  return GST_PAD_PROBE_OK;
}

Rig *
rig_new (const gchar *factory)
{
  Rig *rig = g_new0 (Rig, 1);

  rig->clock = GST_TEST_CLOCK (gst_test_clock_new ());
  gst_system_clock_set_default (GST_CLOCK (rig->clock));
  rig->element = gst_object_ref_sink (gst_element_factory_make (factory, NULL));
  rig->bus = gst_bus_new ();
  gst_element_set_bus (rig->element, rig->bus);
  rig->key = test_key_new (NULL);
  rig->lists = g_string_new (NULL);

  g_autofree gchar *pem =
      pem_of (rig->key, g_str_has_suffix (factory, "sign"), NULL);
  g_object_set (rig->element, "key", pem, NULL);
  g_autoptr (GstPad) src = gst_element_get_static_pad (rig->element, "src");
  gst_pad_add_probe (
      src, GST_PAD_PROBE_TYPE_BUFFER_LIST, note_list, rig->lists, NULL);
  return rig;
}

void
rig_play (Rig *rig, const gchar *caps)
{
  rig->h = gst_harness_new_with_element (rig->element, "sink", "src");
  gst_harness_set_src_caps_str (rig->h, caps);
}

Rig *
rig_start (const gchar *factory, const gchar *first_property, ...)
{
  Rig *rig = rig_new (factory);
  va_list arguments;

  va_start (arguments, first_property);
  g_object_set_valist (G_OBJECT (rig->element), first_property, arguments);
  va_end (arguments);
  rig_play (rig, RIG_CAPS);
  return rig;
}

void
rig_free (Rig *rig)
{
  g_clear_pointer (&rig->h, gst_harness_teardown);
  gst_element_set_state (rig->element, GST_STATE_NULL);
  gst_bus_set_flushing (rig->bus, TRUE);
  gst_object_unref (rig->bus);
  ASSERT_OBJECT_REFCOUNT (rig->element, "element", 1);
  gst_object_unref (rig->element);
  gst_system_clock_set_default (NULL);
  gst_object_unref (rig->clock);
  flowsig_key_unref (rig->key);
  g_string_free (rig->lists, TRUE);
  g_free (rig);
}

GBytes *
rig_next_packet (Rig *rig, gboolean marker)
{
  return test_rtp_new ((TestRtp){ .seq = rig->next_seq++,
      .ssrc = RIG_SSRC,
      .marker = marker,
      .payload_size = 100 });
}

void
rig_push (Rig *rig, guint count, GstClockTime pts)
{
  for (guint i = 0; i < count; i++) {
    g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (packet);

    GST_BUFFER_PTS (buffer) = pts;
    assert_equals_int (gst_harness_push (rig->h, buffer), GST_FLOW_OK);
  }
}

GstFlowReturn
rig_push_bytes (Rig *rig, GBytes *bytes)
{
  gsize size = g_bytes_get_size (bytes);

  return gst_harness_push (rig->h,
      size ? gst_buffer_new_memdup (g_bytes_get_data (bytes, NULL), size)
           : gst_buffer_new ());
}

GBytes *
rig_pull_bytes (Rig *rig)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->h);

  fail_unless (buffer != NULL);
  return bytes_of_buffer (buffer);
}

void
rig_fire_timer (Rig *rig, GstClockTime time)
{
  GstClockID id;

  /* A wait that is about to be replaced may still be listed. */
  for (;; g_thread_yield ()) {
    gst_test_clock_wait_for_next_pending_id (rig->clock, &id);
    gboolean found = gst_clock_id_get_time (id) == time;
    gst_clock_id_unref (id);
    if (found)
      break;
  }
  gst_test_clock_set_time (rig->clock, time);
  id = gst_test_clock_process_next_clock_id (rig->clock);
  if (id)
    gst_clock_id_unref (id);
}

guint64
rig_stat (Rig *rig, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value;

  g_object_get (rig->element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &value), "no %s", name);
  return value;
}

static GstMessage *
pop_complaint (Rig *rig, GError **error)
{
  GstMessage *message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);

  if (message)
    gst_structure_get (gst_message_get_structure (message), "gerror",
        G_TYPE_ERROR, error, NULL);
  return message;
}

void
rig_expect_message (Rig *rig, GstMessageType type, const gchar *words)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstMessage) message = pop_complaint (rig, &error);

  fail_unless (error != NULL, "no message with '%s'", words);
  fail_unless (
      GST_MESSAGE_TYPE (message) == type && strstr (error->message, words),
      "wanted '%s', got %s '%s'", words, GST_MESSAGE_TYPE_NAME (message),
      error->message);
}

void
rig_expect_no_complaint (Rig *rig)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstMessage) message = pop_complaint (rig, &error);

  fail_unless (message == NULL, "unexpected: %s", error ? error->message : "");
}

GPtrArray *
rig_sign (
    Rig *rig, FlowsigKey *key, const gchar *context, guint count, gint64 now)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, context);
  g_autoptr (GPtrArray) packets = test_packets_new ();

  while (packets->len < count)
    g_ptr_array_add (packets, rig_next_packet (rig, FALSE));
  return test_sign (signer, packets, now);
}

void
rig_push_signed (Rig *rig, FlowsigKey *key, const gchar *context, gint64 now)
{
  g_autoptr (GPtrArray) packets = rig_sign (rig, key, context, 1, now);

  assert_equals_int (rig_push_bytes (rig, packets->pdata[0]), GST_FLOW_OK);
}

static GstPadProbeReturn
note_event (GstPad *pad, GstPadProbeInfo *info, gpointer lists)
{
  g_string_append_printf (
      lists, "%s ", GST_EVENT_TYPE_NAME (GST_PAD_PROBE_INFO_EVENT (info)));
  return GST_PAD_PROBE_OK;
}

void
rig_note_events (Rig *rig)
{
  gst_pad_add_probe (rig->h->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      note_event, rig->lists, NULL);
}
