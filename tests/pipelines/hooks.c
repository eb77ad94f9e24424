/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign and flowverify in the place of others: SRTP's elements in rtpbin,
 * and the payloader that gst-rtsp-server asks. */
#include "network.h"
#include "pki.h"
#include "suite.h"

#define SOUND \
  "audiotestsrc is-live=true samplesperbuffer=160 ! alawenc ! rtppcmapay"
#define SOUND_CAPS \
  "application/x-rtp,media=audio,clock-rate=8000,encoding-name=PCMA,payload=8"
/* Past those for which an unasked signer has pads. */
#define SESSION "9"
#define CENTURY (100L * 365 * 86400)

/* As an application does for srtpenc. */
static GstElement *
give_encoder (GstElement *rtpbin, guint session, gpointer signer)
{
  gboolean is_rtcp =
      strstr (g_signal_name (g_signal_get_invocation_hint (rtpbin)->signal_id),
          "rtcp") != NULL;
  g_autofree gchar *name =
      g_strdup_printf ("%s_sink_%u", is_rtcp ? "rtcp" : "rtp", session);

  gst_object_unref (gst_element_request_pad_simple (signer, name));
  return gst_object_ref (signer);
}

static GstElement *
give_decoder (GstElement *rtpbin, guint session, gpointer verifier)
{
  return gst_object_ref (verifier);
}

static gboolean
has_sender_report (GstElement *rtpbin)
{
  g_autoptr (GObject) session = NULL;
  g_autoptr (GObject) source = NULL;
  g_autoptr (GstStructure) stats = NULL;
  gboolean has = FALSE;

  g_signal_emit_by_name (rtpbin, "get-internal-session", 0, &session);
  g_signal_emit_by_name (session, "get-source-by-ssrc", 1, &source);
  if (source) {
    g_object_get (source, "stats", &stats, NULL);
    gst_structure_get_boolean (stats, "have-sr", &has);
  }
  return has;
}

/* The receiver knows only the CA, and RTCP is too rare to bring the chain. */
GST_START_TEST (test_one_element_serves_rtp_and_rtcp)
{
  const TestCert *root = TEST_CERT ("Root", .is_ca = TRUE, .until = CENTURY);
  const TestCert *gate = TEST_CERT ("gate", .issuer = root, .until = CENTURY);
  g_autoptr (GstElement) signer = test_pipeline_new ("flowsign");
  g_autoptr (GstElement) verifier =
      test_pipeline_new ("flowverify name=verify expected-name=gate");
  g_autoptr (TestPipeline) sender = test_pipeline_new (
      "rtpbin name=rtp " SOUND " name=pay ssrc=1 " TEST_UDP_OUT
      " name=out " TEST_UDP_OUT " name=rtcp-out");
  g_autoptr (TestPipeline) receiver = test_pipeline_new (
      "rtpbin name=rtp " TEST_UDP_IN " name=in caps=" SOUND_CAPS " " TEST_UDP_IN
      " name=rtcp-in caps=application/x-rtcp rtp. ! rtppcmadepay name=depay ! "
      "fakesink async=false");
  GstElement *sending = test_pipeline_get (sender, "rtp"),
             *receiving = test_pipeline_get (receiver, "rtp");
  g_autoptr (GstElement) session = NULL;

  g_object_set (signer, "key", test_cert_private_pem (gate), "certificate-file",
      TEST_CERT_FILE (gate), NULL);
  g_object_set (verifier, "ca-file", TEST_CERT_FILE (root), NULL);
  g_object_connect (sending, "signal::request-rtp-encoder", give_encoder,
      signer, "signal::request-rtcp-encoder", give_encoder, signer, NULL);
  g_object_connect (receiving, "signal::request-rtp-decoder", give_decoder,
      verifier, "signal::request-rtcp-decoder", give_decoder, verifier, NULL);
  test_link (sender, "pay", "src", "rtp", "send_rtp_sink_" SESSION);
  test_link (sender, "rtp", "send_rtp_src_" SESSION, "out", "sink");
  test_link (sender, "rtp", "send_rtcp_src_" SESSION, "rtcp-out", "sink");
  test_link (receiver, "in", "src", "rtp", "recv_rtp_sink_0");
  test_link (receiver, "rtcp-in", "src", "rtp", "recv_rtcp_sink_0");
  test_connect (sender, "out", receiver, "in");
  test_connect (sender, "rtcp-out", receiver, "rtcp-in");
  g_signal_emit_by_name (sending, "get-session", 9, &session);
  g_object_set (session, "rtcp-min-interval", 100 * GST_MSECOND, NULL);

  TestTap *played = test_tap_new (receiver, "depay", "sink");
  test_pipeline_reach (receiver, GST_STATE_PLAYING);
  test_pipeline_reach (sender, GST_STATE_PLAYING);
  test_tap_wait (played, 10);
  TEST_WAIT_UNTIL (played, has_sender_report (receiving));
  assert_equals_uint64 (test_pipeline_stat (receiver, "verify", "unsigned"), 0);
  assert_equals_uint64 (
      test_pipeline_stat (receiver, "verify", "bad-signature"), 0);
}
GST_END_TEST

GST_START_TEST (test_the_signer_answers_for_its_payloader)
{
  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new ("audiotestsrc num-buffers=3 ! rtpL16pay name=real "
                         "pt=101 seqnum-offset=500 ! queue ! "
                         "flowsign name=inner key-file=cam.key extension-id=13 "
                         "! flowsign name=pay0 key-file=cam.key ! fakesink");
  g_autoptr (GstStructure) plain = NULL, stats = NULL;
  guint pt, mtu, offset;

  g_object_set (test_pipeline_get (pipeline, "pay0"), "mtu", 900, NULL);
  test_pipeline_finish (pipeline);
  g_object_get (
      test_pipeline_get (pipeline, "pay0"), "pt", &pt, "stats", &stats, NULL);
  g_object_get (test_pipeline_get (pipeline, "real"), "mtu", &mtu, NULL);
  g_object_get (test_pipeline_get (pipeline, "inner"), "stats", &plain, NULL);
  assert_equals_int (pt, 101);
  assert_equals_int (mtu, 900);
  fail_unless (gst_structure_get_uint (stats, "seqnum-offset", &offset));
  assert_equals_int (offset, 500);
  fail_if (gst_structure_has_field (plain, "seqnum-offset"));
}
GST_END_TEST

/* A link that cannot be made yet tries each pair of templates for requests. */
GST_START_TEST (test_a_later_link_requests_no_pad)
{
  static const gchar *const lines[] = { "rtspsrc ! flowverify name=ours",
    "rtspsrc ! flowsign name=ours", "rtpptdemux ! flowverify name=ours",
    "rtpbin ! application/x-rtp ! flowverify name=ours" };
  g_autoptr (TestPipeline) pipeline = test_pipeline_new ("%s", lines[__i__]);

  assert_equals_int (test_pipeline_get (pipeline, "ours")->numpads, 2);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  test_require_elements ("rtpbin rtspsrc alawenc");
  tcase_add_test (tests, test_one_element_serves_rtp_and_rtcp);
  tcase_add_loop_test (tests, test_a_later_link_requests_no_pad, 0, 4);
  tcase_add_test (tests, test_the_signer_answers_for_its_payloader);
}

TEST_PIPELINE_MAIN (hooks, add_tests)
