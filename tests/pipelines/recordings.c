/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Recording with proofs, and playing after the certificate has expired. */
#include "pki.h"
#include "suite.h"

#define FRAMES 50
#define HOUR 3600L

static gint64 utc = TEST_NOW;

/* The elements get this one in place of GLib's. */
__attribute__ ((visibility ("default"))) gint64
g_get_real_time (void)
{
  return utc;
}

static void
count_buffer (GstBuffer *buffer, gpointer count)
{
  ++*(guint *) count;
}

/* The line in docs/trust.md, with `more` before the decoder. */
static guint
count_frames (const TestCert *ca, const gchar *time, const gchar *more)
{
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "filesrc location=gate.rtp ! "
      "application/x-rtp-stream,media=video,encoding-name=VP8,clock-rate=90000 "
      "! rtpstreamdepay ! flowverify ca-file=%s certificate-time=%s max-age=0 "
      "! rtpvp8depay ! %s ! vp8dec ! fakesink name=sink async=false",
      TEST_CERT_FILE (ca), time, more);
  guint count = 0;

  test_pipeline_watch (pipeline, "sink", "sink", count_buffer, &count);
  test_pipeline_finish (pipeline);
  return count;
}

GST_START_TEST (test_expired_certificate)
{
  static const gchar *const chainings[] = { "tree", "emss" };
  const TestCert *ca = test_fleet ()->root;
  const TestCert *cam = TEST_CERT ("cam", .issuer = ca, .until = HOUR);

  utc = TEST_NOW;
  g_autoptr (TestPipeline) recorder = test_pipeline_new (
      "videotestsrc num-buffers=%u ! vp8enc deadline=1 ! "
      "flowframesign key-file=%s certificate-file=%s ! rtpvp8pay mtu=1000 ! "
      "flowsign key-file=%s certificate-file=%s chaining=%s "
      "max-packet-size=4000 ! flowverify key-file=%s keep-proofs=true "
      "max-hold=600000 ! rtpstreampay ! filesink location=gate.rtp",
      FRAMES, test_file_of_text (test_cert_private_pem (cam), NULL),
      TEST_CERT_FILE (cam),
      test_file_of_text (test_cert_private_pem (cam), NULL),
      TEST_CERT_FILE (cam), chainings[__i__], TEST_CERT_FILE (cam));
  test_pipeline_finish (recorder);

  utc += G_TIME_SPAN_DAY;
  assert_equals_int (count_frames (ca, "now", "identity"), 0);
  assert_equals_int (count_frames (ca, "signed", "identity"), FRAMES);

  g_autofree gchar *frames = g_strdup_printf (
      "flowframeverify ca-file=%s certificate-time=signed max-age=0",
      TEST_CERT_FILE (ca));
  assert_equals_int (count_frames (ca, "signed", frames), FRAMES);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_expired_certificate, 0, 2);
}

TEST_PIPELINE_MAIN (recordings, add_tests)
