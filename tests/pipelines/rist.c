/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signed MPEG-TS through ristsink and ristsrc, with loss between them. */
#include "network.h"
#include "suite.h"

#include <gst/rtp/rtp.h>

#define PACKETS 100
/* A loss shows only when a later packet comes. */
#define SPARE_PACKETS 20

static const gchar *const carriages[] = { "extension", "trailer" };

/* RIST takes an even port and the next, so the kernel cannot choose. These are
 * below the ones that it hands to other tests. ristsrc gets them bound, as it
 * would share a port with another run of this test. */
static guint
give_ports (TestPipeline *receiver)
{
  for (;;) {
    guint port = 2 * (guint) g_random_int_range (15000, 16000);
    g_autoptr (GSocket) rtp = test_bind_loopback (port);
    g_autoptr (GSocket) rtcp = test_bind_loopback (port + 1);

    if (rtp && rtcp) {
      g_object_set (test_pipeline_get (receiver, "rist_rtp_udpsrc0"), "socket",
          rtp, NULL);
      g_object_set (test_pipeline_get (receiver, "rist_rtcp_udpsrc0"), "socket",
          rtcp, NULL);
      return port;
    }
  }
}

static void
start_at_once (GstElement *rtpbin, GstElement *jitterbuffer, guint session,
    guint ssrc, gpointer unused)
{
  g_object_set (jitterbuffer, "faststart-min-packets", 2, NULL);
}

/* On a busy machine, ristsrc throws away retransmissions that did arrive. */
static void
keep_retransmissions (TestPipeline *receiver)
{
  GstElement *rtpbin = test_pipeline_get (receiver, "rist_recv_rtpbin");

  /* A jitterbuffer that follows the sender's clock starts afresh after a stall
   * of a second, and then refuses all from before it. */
  gst_util_set_object_arg (G_OBJECT (rtpbin), "buffer-mode", "synced");
  /* The session takes retransmissions for a slow stream of their own, and drops
   * one that is 10 behind the newest. This makes that 100. */
  g_object_set (rtpbin, "max-misorder-time", 0, NULL);
  /* No deadline then matters, and the first packet need not wait for one. */
  g_object_set (rtpbin, "latency", TEST_PATIENCE_SECONDS * 1000, NULL);
  g_signal_connect (
      rtpbin, "new-jitterbuffer", G_CALLBACK (start_at_once), NULL);
}

/* The jitterbuffer ignores a retransmission that is 3 s behind the stream, so
 * the stream stops short of that. After EOS, ristsink would send none. */
static GstPadProbeReturn
fall_silent (GstPad *pad, GstPadProbeInfo *info, gpointer sent)
{
  return test_tap_wait (sent, 0) > PACKETS + SPARE_PACKETS ? GST_PAD_PROBE_DROP
                                                           : GST_PAD_PROBE_OK;
}

static void
count_retransmission (GstBuffer *buffer, gpointer count)
{
  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_RTP_BUFFER_FLAG_RETRANSMISSION))
    g_atomic_int_inc ((gint *) count);
}

GST_START_TEST (test_retransmitted_packets_verify)
{
  gint retransmitted = 0;
  g_autoptr (TestPipeline) receiver = test_pipeline_new (
      "ristsrc address=127.0.0.1 max-rtx-retries=40 ! " TEST_VERIFY
      " ! rtpmp2tdepay ! fakesink async=false");
  g_autoptr (TestPipeline) sender = test_pipeline_new (TEST_H264_SOURCE
      " ! mpegtsmux alignment=6 ! rtpmp2tpay name=pay mtu=1140 ! " TEST_SIGN
      " carriage=%s ! ristsink address=127.0.0.1 port=%u sender-buffer=30000",
      carriages[__i__], give_ports (receiver));
  g_autoptr (GstPad) input =
      gst_element_get_static_pad (test_pipeline_get (sender, "sign"), "sink");
  TestTap *sent = test_tap_new (sender, "pay", "src");
  TestTap *played = test_tap_new (receiver, "verify", "src");

  /* Retries are not chances. Requests wait for RTCP, which at first leaves
   * twice a second, so 40 of them bring about three retransmissions. */
  test_network_new (receiver, "rist_rtp_udpsrc0",
      (TestHazards){ .loss_rate = 0.1, .one_loss_a_packet = TRUE });
  keep_retransmissions (receiver);
  gst_pad_add_probe (input,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, fall_silent,
      sent, NULL);
  test_pipeline_watch (
      receiver, "verify", "src", count_retransmission, &retransmitted);
  test_pipeline_reach (receiver, GST_STATE_PLAYING);
  test_pipeline_reach (sender, GST_STATE_PLAYING);

  guint changed = test_count_changed_payloads (sent, played, PACKETS);
  assert_equals_uint64 (test_pipeline_stat (receiver, "verify", "dropped"), 0);
  assert_equals_int (changed, 0);
  g_assert_cmpint (g_atomic_int_get (&retransmitted), >=, PACKETS / 20);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  test_require_elements ("ristsink ristsrc mpegtsmux x264enc");
  tcase_add_loop_test (
      tests, test_retransmitted_packets_verify, 0, G_N_ELEMENTS (carriages));
}

TEST_PIPELINE_MAIN (rist, add_tests)
