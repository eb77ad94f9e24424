/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SRTP in both orders, and a forger who holds the SRTP key. */
#include "network.h"
#include "suite.h"

#define KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d"
#define ENCRYPT "srtpenc key=" KEY
#define DECRYPT "srtpdec name=decrypt"
#define SIGN_FIRST TEST_SIGN " carriage=trailer ! " ENCRYPT
#define FRAMES 10

typedef struct
{
  const gchar *send;
  /* The same, by a member who signs with a key of their own. */
  const gchar *insider;
  const gchar *receive;
} Order;

enum
{
  SIGNED_LAST,
  SIGNED_FIRST
};

static const Order orders[] = {
  [SIGNED_LAST] = { ENCRYPT " ! " TEST_SIGN,
      ENCRYPT " ! flowsign key-file=insider.key", TEST_VERIFY " ! " DECRYPT },
  [SIGNED_FIRST] = { SIGN_FIRST,
      "flowsign key-file=insider.key carriage=trailer ! " ENCRYPT,
      DECRYPT " ! " TEST_VERIFY },
};

typedef struct
{
  GPtrArray *plain;
  GPtrArray *wire;
} Stream;

static void
stream_clear (Stream *stream)
{
  g_ptr_array_unref (stream->plain);
  g_ptr_array_unref (stream->wire);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Stream, stream_clear)

static Stream
film (const gchar *pattern, guint first_seq, const gchar *protection)
{
  g_autoptr (TestPipeline) sender = test_pipeline_new (
      "videotestsrc num-buffers=%d pattern=%s ! "
      "video/x-raw,width=64,height=48 ! x264enc tune=zerolatency threads=1 ! "
      "rtph264pay name=pay mtu=500 ssrc=1 seqnum-offset=%u ! %s ! "
      "fakesink name=out",
      FRAMES, pattern, first_seq, protection);
  TestTap *plain = test_tap_new (sender, "pay", "src");
  TestTap *wire = test_tap_new (sender, "out", "sink");

  test_pipeline_finish (sender);
  return (Stream){ g_ptr_array_ref (plain->packets),
    g_ptr_array_ref (wire->packets) };
}

typedef struct
{
  TestPipeline *pipeline;
  GPtrArray *decrypted, *played, *frames;
} Viewer;

static void
viewer_clear (Viewer *viewer)
{
  test_pipeline_free (viewer->pipeline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Viewer, viewer_clear)

/* Receives one stream, and then the other unless it is NULL. */
static Viewer
watch (const gchar *protection, const Stream *first, const Stream *second)
{
  TestPipeline *pipeline = test_pipeline_new (
      "appsrc name=in is-live=true format=time "
      "caps=\"application/x-srtp," TEST_H264_FIELDS
      ",ssrc=(uint)1,srtp-key=(buffer)" KEY ",srtp-cipher=aes-128-icm,"
      "srtp-auth=hmac-sha1-80,srtcp-cipher=aes-128-icm,"
      "srtcp-auth=hmac-sha1-80\" ! %s ! rtph264depay name=depay ! "
      "avdec_h264 ! fakesink name=screen async=false",
      protection);
  Viewer viewer = { pipeline,
    test_tap_new (pipeline, "decrypt", "rtp_src")->packets,
    test_tap_new (pipeline, "depay", "sink")->packets,
    test_tap_new (pipeline, "screen", "sink")->packets };
  GstFlowReturn flow;

  /* Nothing flows until the feeding is over, because GStreamer 1.22's srtpdec
   * frees a buffer twice if someone else still refers to it. */
  test_pipeline_reach (pipeline, GST_STATE_PAUSED);
  test_pipeline_feed (pipeline, "in", first->wire);
  if (second)
    test_pipeline_feed (pipeline, "in", second->wire);
  g_signal_emit_by_name (
      test_pipeline_get (pipeline, "in"), "end-of-stream", &flow);
  test_pipeline_finish (pipeline);
  return viewer;
}

GST_START_TEST (test_round_trip)
{
  g_auto (Stream) genuine = film ("snow", 0, orders[__i__].send);
  g_auto (Viewer) viewer = watch (orders[__i__].receive, &genuine, NULL);

  test_assert_same_packets (viewer.played, genuine.plain);
  assert_equals_int (viewer.frames->len, FRAMES);
}
GST_END_TEST

GST_START_TEST (test_srtp_alone_plays_a_members_forgery)
{
  g_auto (Stream) forged = film ("red", 0, ENCRYPT);
  g_auto (Viewer) viewer = watch (DECRYPT, &forged, NULL);

  test_assert_same_packets (viewer.played, forged.plain);
  assert_equals_int (viewer.frames->len, FRAMES);
}
GST_END_TEST

static void
save_insider_key (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GBytes) pem = flowsig_key_export_private (key, NULL, NULL);

  fail_unless (g_file_set_contents_full ("insider.key",
      g_bytes_get_data (pem, NULL), (gssize) g_bytes_get_size (pem),
      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

GST_START_TEST (test_a_members_forgery_is_dropped)
{
  const Order *order = &orders[__i__ / 2];
  gboolean signs = __i__ % 2;

  save_insider_key ();
  g_auto (Stream) genuine = film ("snow", 0, order->send);
  g_auto (Stream) forged = film ("red", 1000, signs ? order->insider : ENCRYPT);
  g_auto (Viewer) viewer = watch (order->receive, &genuine, &forged);

  test_assert_same_packets (viewer.played, genuine.plain);
  assert_equals_int (viewer.frames->len, FRAMES);
  assert_equals_uint64 (test_pipeline_stat (viewer.pipeline, "verify",
                            signs ? "unknown-key" : "unsigned"),
      forged.wire->len);
  if (order == &orders[SIGNED_FIRST])
    assert_equals_int (
        viewer.decrypted->len, genuine.wire->len + forged.wire->len);
}
GST_END_TEST

/* The forger's sequence numbers move srtpdec's replay window, if they reach it.
 */
GST_START_TEST (test_only_signing_last_keeps_a_member_from_jamming)
{
  g_auto (Stream) genuine = film ("snow", 0, orders[__i__].send);
  g_auto (Stream) forged = film ("red", 1000, ENCRYPT);
  g_auto (Viewer) viewer = watch (orders[__i__].receive, &forged, &genuine);

  assert_equals_int (
      viewer.played->len, __i__ == SIGNED_LAST ? genuine.plain->len : 0);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  gint n_orders = G_N_ELEMENTS (orders);

  test_require_elements ("srtpenc srtpdec x264enc avdec_h264");
  tcase_add_loop_test (tests, test_round_trip, 0, n_orders);
  tcase_add_test (tests, test_srtp_alone_plays_a_members_forgery);
  tcase_add_loop_test (
      tests, test_a_members_forgery_is_dropped, 0, 2 * n_orders);
  tcase_add_loop_test (
      tests, test_only_signing_last_keeps_a_member_from_jamming, 0, n_orders);
}

TEST_PIPELINE_MAIN (srtp, add_tests)
