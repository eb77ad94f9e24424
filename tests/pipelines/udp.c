/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A live sender and a receiver, joined by loopback UDP that loses packets. */
#include "suite.h"

#define N_FRAMES 20

static const gchar *const linked_modes[] = { "saida", "emss", "augmented-chain",
  "piggyback", "hash-chain" };
static const gdouble loss_rates[] = { 0.01, 0.2, 0.9 };

typedef struct
{
  GRand *random;
  gdouble rate;
  gboolean past_first_frame;
  guint lost;
} Loss;

/* Spares the first frame, without which nothing can be decoded. */
static GstPadProbeReturn
lose_packets (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Loss *loss = user_data;
  guint8 marker_and_type = 0;

  if (loss->past_first_frame && g_rand_double (loss->random) < loss->rate) {
    loss->lost++;
    return GST_PAD_PROBE_DROP;
  }
  gst_buffer_extract (info->data, 1, &marker_and_type, 1);
  loss->past_first_frame |= marker_and_type >> 7;
  return GST_PAD_PROBE_OK;
}

typedef struct
{
  const gchar *fingerprint;
  guint64 start_ms;
  guint count;
} Frames;

static void
check_frame (GstBuffer *frame, gpointer user_data)
{
  Frames *frames = user_data;
  GstCustomMeta *meta = gst_buffer_get_custom_meta (frame, "FlowsigMeta");
  guint64 signed_ms = 0;

  fail_unless (meta != NULL);

  const GstStructure *fields = gst_custom_meta_get_structure (meta);
  assert_equals_string (
      gst_structure_get_string (fields, "verdict"), "authentic");
  assert_equals_string (
      gst_structure_get_string (fields, "fingerprint"), frames->fingerprint);
  fail_unless (gst_structure_get_uint64 (fields, "signed-time", &signed_ms));
  g_assert_cmpuint (signed_ms, >=, frames->start_ms);
  g_assert_cmpuint (signed_ms, <=, g_get_real_time () / 1000);
  frames->count++;
}

typedef struct
{
  guint lost;
  guint arrived;
  guint64 verified;
  guint64 dropped;
  guint frames;
} Outcome;

static Outcome
transmit (const gchar *sign_options, gdouble loss_rate)
{
  g_autoptr (FlowsigKey) key = flowsig_key_load_private ("cam.key", NULL, NULL);
  /* With this seed even the lowest rate loses one of the first packets. */
  g_autoptr (GRand) random = g_rand_new_with_seed (9);
  Loss loss = { random, loss_rate };
  Frames frames = { flowsig_key_get_fingerprint (key),
    (guint64) g_get_real_time () / 1000 };
  gint port;

  g_autoptr (TestPipeline) receiver = test_pipeline_new (
      "udpsrc name=source address=127.0.0.1 port=0 reuse=false "
      "caps=application/x-rtp,media=video,encoding-name=H264,clock-rate=90000 "
      "! " TEST_VERIFY
      " max-hold=60000 ! rtpjitterbuffer ! rtph264depay ! avdec_h264 ! "
      "fakesink name=screen async=false");
  TestTap *received = test_tap_new (receiver, "verify", "sink");
  test_pipeline_watch (receiver, "screen", "sink", check_frame, &frames);
  test_pipeline_reach (receiver, GST_STATE_PLAYING);
  g_object_get (test_pipeline_get (receiver, "source"), "port", &port, NULL);

  /* The whole stream fits in a socket's buffer, so the kernel drops none. */
  g_autoptr (TestPipeline) sender = test_pipeline_new (
      "videotestsrc is-live=true num-buffers=%d ! "
      "x264enc tune=zerolatency threads=1 bitrate=600 ! "
      "rtph264pay mtu=1200 config-interval=-1 ! " TEST_SIGN " %s ! "
      "identity name=network ! udpsink host=127.0.0.1 port=%d",
      N_FRAMES, sign_options, port);
  g_autoptr (GstPad) network =
      gst_element_get_static_pad (test_pipeline_get (sender, "network"), "src");
  gst_pad_add_probe (
      network, GST_PAD_PROBE_TYPE_BUFFER, lose_packets, &loss, NULL);
  test_pipeline_finish (sender);

  guint sent = (guint) (test_pipeline_stat (sender, "sign", "signed") +
                   test_pipeline_stat (sender, "sign", "carriers")) -
      loss.lost;
  test_tap_wait (received, sent);
  gst_element_send_event (receiver, gst_event_new_eos ());
  test_pipeline_finish (receiver);

  return (Outcome){ loss.lost,
    sent - (guint) test_pipeline_stat (receiver, "verify", "carrier"),
    test_pipeline_stat (receiver, "verify", "verified"),
    test_pipeline_stat (receiver, "verify", "dropped"), frames.count };
}

GST_START_TEST (test_every_received_packet_verifies)
{
  Outcome outcome = transmit ("", loss_rates[__i__]);

  g_assert_cmpuint (outcome.lost, >, 0);
  assert_equals_uint64 (outcome.verified, outcome.arrived);
  assert_equals_uint64 (outcome.dropped, 0);
  g_assert_cmpuint (outcome.frames, >, 0);
}
GST_END_TEST

GST_START_TEST (test_live_video_plays_in_every_linked_mode)
{
  g_autofree gchar *options = g_strdup_printf (
      "period=200 max-block-size=128 chaining=%s", linked_modes[__i__]);
  Outcome outcome = transmit (options, 0);

  assert_equals_uint64 (outcome.verified, outcome.arrived);
  assert_equals_int (outcome.frames, N_FRAMES);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, test_every_received_packet_verifies, 0, G_N_ELEMENTS (loss_rates));
  tcase_add_loop_test (tests, test_live_video_plays_in_every_linked_mode, 0,
      G_N_ELEMENTS (linked_modes));
}

TEST_PIPELINE_MAIN (udp, add_tests)
