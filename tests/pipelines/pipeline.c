/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pipeline.h"

#include <glib/gstdio.h>
#include <openssl/crypto.h>

static gchar *folder;

static void
save (const gchar *path, GBytes *contents)
{
  g_assert_true (g_file_set_contents_full (path,
      g_bytes_get_data (contents, NULL), (gssize) g_bytes_get_size (contents),
      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

void
test_folder_enter (void)
{
  /* GStreamer's pooled threads outlive OpenSSL's clean-up at exit, after which
   * their random generators would look leaked. */
  g_assert_true (OPENSSL_init_crypto (OPENSSL_INIT_NO_ATEXIT, NULL));

  g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
  g_autoptr (GBytes) private_pem = flowsig_key_export_private (key, NULL, NULL);
  g_autoptr (GBytes) public_pem = flowsig_key_export_public (key);

  folder = test_folder_new ();
  g_assert_no_errno (g_chdir (folder));
  save ("cam.key", private_pem);
  save ("cam.pub", public_pem);
}

void
test_folder_leave (void)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);

  for (const gchar *name; (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);

    g_assert_no_errno (g_unlink (path));
  }
  g_assert_no_errno (g_chdir (g_get_tmp_dir ()));
  g_assert_no_errno (g_rmdir (folder));
  g_clear_pointer (&folder, g_free);
}

/* Not left to GStreamer's scanner, which cannot open a sanitized plugin. */
static void
load_plugin (void)
{
  g_autoptr (GError) error = NULL;
  GstPlugin *plugin = gst_plugin_load_file (TEST_PLUGIN_FILE, &error);

  g_assert_no_error (error);
  gst_object_unref (plugin);
}

TestPipeline *
test_pipeline_new (const gchar *format, ...)
{
  g_autoptr (GError) error = NULL;
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *description = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  load_plugin ();
  GstElement *pipeline = gst_parse_launch (description, &error);
  g_assert_no_error (error);
  return gst_object_ref_sink (pipeline);
}

void
test_pipeline_free (TestPipeline *pipeline)
{
  test_pipeline_reach (pipeline, GST_STATE_NULL);
  gst_object_unref (pipeline);
}

GstElement *
test_pipeline_get (TestPipeline *pipeline, const gchar *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  g_assert_nonnull (element);
  gst_object_unref (element);
  return element;
}

static void
assert_no_error (GstMessage *message)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *details = NULL;

  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, &details);
    g_error ("%s (%s)", error->message, details ? details : "no details");
  }
}

void
test_pipeline_reach (TestPipeline *pipeline, GstState state)
{
  gst_element_set_state (pipeline, state);

  GstStateChangeReturn result = gst_element_get_state (
      pipeline, NULL, NULL, TEST_PATIENCE_SECONDS * GST_SECOND);
  if (result == GST_STATE_CHANGE_FAILURE || result == GST_STATE_CHANGE_ASYNC) {
    assert_no_error (
        gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR));
    g_error ("%s was not reached", gst_element_state_get_name (state));
  }
}

void
test_pipeline_finish (TestPipeline *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), TEST_PATIENCE_SECONDS * GST_SECOND,
      GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_assert_nonnull (message);
  assert_no_error (message);
}

guint64
test_pipeline_stat (
    TestPipeline *pipeline, const gchar *name, const gchar *counter)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (test_pipeline_get (pipeline, name), "stats", &stats, NULL);
  g_assert_true (gst_structure_get_uint64 (stats, counter, &value));
  return value;
}

typedef struct
{
  TestBufferFunc func;
  gpointer user_data;
} Watch;

static GstPadProbeReturn
on_data (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  const Watch *watch = user_data;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    watch->func (info->data, watch->user_data);
  else
    for (guint i = 0; i < gst_buffer_list_length (info->data); i++)
      watch->func (gst_buffer_list_get (info->data, i), watch->user_data);
  return GST_PAD_PROBE_OK;
}

void
test_pipeline_watch (TestPipeline *pipeline, const gchar *name,
    const gchar *pad_name, TestBufferFunc func, gpointer user_data)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (test_pipeline_get (pipeline, name), pad_name);
  const Watch watch = { func, user_data };

  gst_pad_add_probe (pad,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, on_data,
      g_memdup2 (&watch, sizeof watch), g_free);
}

static void
record (GstBuffer *buffer, gpointer user_data)
{
  TestTap *tap = user_data;
  gpointer data;
  gsize size;

  /* Mapping would merge the memories that the next element is to see. */
  gst_buffer_extract_dup (
      buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  g_mutex_lock (&tap->lock);
  g_ptr_array_add (tap->packets, g_bytes_new_take (data, size));
  g_cond_broadcast (&tap->grown);
  g_mutex_unlock (&tap->lock);
}

static GstPadProbeReturn
forget_on_flush (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  TestTap *tap = user_data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tap->lock);

  if (GST_EVENT_TYPE (info->data) == GST_EVENT_FLUSH_STOP)
    g_ptr_array_set_size (tap->packets, 0);
  return GST_PAD_PROBE_OK;
}

static void
tap_free (gpointer data)
{
  TestTap *tap = data;

  g_ptr_array_unref (tap->packets);
  g_mutex_clear (&tap->lock);
  g_cond_clear (&tap->grown);
  g_free (tap);
}

TestTap *
test_tap_new (TestPipeline *pipeline, const gchar *name, const gchar *pad_name)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (test_pipeline_get (pipeline, name), pad_name);
  TestTap *tap = g_new0 (TestTap, 1);

  tap->packets = test_packets_new ();
  g_mutex_init (&tap->lock);
  g_cond_init (&tap->grown);
  gst_pad_add_probe (pad,
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
      forget_on_flush, tap, tap_free);
  test_pipeline_watch (pipeline, name, pad_name, record, tap);
  return tap;
}

guint
test_tap_wait (TestTap *tap, guint count)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tap->lock);
  gint64 deadline =
      g_get_monotonic_time () + TEST_PATIENCE_SECONDS * G_TIME_SPAN_SECOND;

  while (tap->packets->len < count)
    if (!g_cond_wait_until (&tap->grown, &tap->lock, deadline))
      g_error ("only %u of %u packets came", tap->packets->len, count);
  return tap->packets->len;
}

void
test_assert_same_packets (GPtrArray *actual, GPtrArray *expected)
{
  g_assert_cmpuint (expected->len, >, 0);
  g_assert_cmpuint (actual->len, ==, expected->len);
  for (guint i = 0; i < expected->len; i++)
    test_assert_same_bytes (actual->pdata[i], expected->pdata[i]);
}

void
test_pipeline_feed (
    TestPipeline *pipeline, const gchar *name, GPtrArray *packets)
{
  for (guint i = 0; i < packets->len; i++) {
    gsize size;
    gconstpointer data = g_bytes_get_data (packets->pdata[i], &size);
    g_autoptr (GstBuffer) buffer = gst_buffer_new_memdup (data, size);
    GstFlowReturn flow;

    g_signal_emit_by_name (
        test_pipeline_get (pipeline, name), "push-buffer", buffer, &flow);
    g_assert_cmpint (flow, ==, GST_FLOW_OK);
  }
}
