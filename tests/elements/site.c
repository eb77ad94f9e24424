/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "site.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <stdatomic.h>
#include <utime.h>

#define H264 "video/x-h264, stream-format=byte-stream, alignment=au"

const TestFleet *fleet;
Rig *signer, *verifier;

static _Atomic gint64 utc;
static gchar *folder;
static gboolean sends_frames;
static guint n_sent;

/* The elements get this one in place of GLib's. */
__attribute__ ((visibility ("default"))) gint64
g_get_real_time (void)
{
  return atomic_load_explicit (&utc, memory_order_relaxed);
}

void
site_set_time (glong seconds)
{
  utc = TEST_NOW + seconds * G_TIME_SPAN_SECOND;
}

void
site_put (const gchar *path, gchar *taken)
{
  g_autofree gchar *text = taken;

  fail_unless (g_file_set_contents_full (
      "new", text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  assert_equals_int (g_rename ("new", path), 0);
}

void
site_overwrite (const gchar *path, const gchar *text)
{
  /* The file system's clock may not have moved since the last write. */
  struct utimbuf dates = { 0, g_random_int_range (1, G_MAXINT32) };

  fail_unless (g_file_set_contents_full (
      path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  assert_equals_int (g_utime (path, &dates), 0);
}

void
site_set_up (void)
{
  fleet = test_fleet ();
  site_set_time (0);
  folder = test_folder_new ();
  assert_equals_int (g_chdir (folder), 0);
  site_replace ("cam.key", test_cert_private_pem (fleet->gate), NULL);
  site_replace ("cam.crt", PEM (fleet->gate, fleet->site), NULL);
  site_replace ("ca.crt", PEM (fleet->root), NULL);
}

static gint
remove_one (
    const gchar *path, const struct stat *status, gint type, struct FTW *walk)
{
  return g_remove (path);
}

void
site_tear_down (void)
{
  g_clear_pointer (&verifier, rig_free);
  g_clear_pointer (&signer, rig_free);
  assert_equals_int (nftw (folder, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
  g_free (folder);
}

guint
site_send (guint count)
{
  guint64 before = rig_stat (verifier, "verified");

  while (count-- > 0) {
    g_autoptr (GBytes) plain = sends_frames
        ? test_frame_new (FLOWSIG_CODEC_H264, n_sent)
        : rig_next_packet (signer, FALSE);
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (plain);

    utc += 100 * G_TIME_SPAN_MILLISECOND;
    GST_BUFFER_PTS (buffer) = 100 * GST_MSECOND * n_sent++;
    assert_equals_int (gst_harness_push (signer->h, buffer), GST_FLOW_OK);
    assert_equals_int (
        gst_harness_push (verifier->h, gst_harness_pull (signer->h)),
        GST_FLOW_OK);
  }
  return (guint) (rig_stat (verifier, "verified") - before);
}

void
site_run (guint looks)
{
  while (looks-- > 0) {
    assert_equals_int (site_send (10), 10);
    looks_pass (1);
  }
}

void
site_play (gboolean frames, const gchar *first_property, ...)
{
  va_list arguments;

  sends_frames = frames;
  signer = rig_new (frames ? "flowframesign" : "flowsign");
  verifier = rig_new (frames ? "flowframeverify" : "flowverify");
  g_object_set (signer->element, "period", 0, "key-file", "cam.key",
      "certificate-file", "cam.crt", NULL);
  g_object_set (verifier->element, "key", NULL, "stream-timeout", 0, NULL);
  va_start (arguments, first_property);
  g_object_set_valist (G_OBJECT (verifier->element), first_property, arguments);
  va_end (arguments);
  rig_play (signer, frames ? H264 : RIG_CAPS);
  rig_play (verifier, frames ? H264 : RIG_CAPS);
  site_send (10);
}

GstStructure *
site_expect_warning (Rig *rig, const gchar *words)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;
  const GstStructure *details = NULL;

  fail_unless (message != NULL, "no warning with '%s'", words);
  gst_message_parse_warning (message, &error, NULL);
  gst_message_parse_warning_details (message, &details);
  fail_unless (strstr (error->message, words) && details,
      "wanted '%s' with details, got '%s'", words, error->message);
  return gst_structure_copy (details);
}
