/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign next to GStreamer's funnels, sessions, retransmission and SRTP. */
#include "suite.h"

#define PACKETS 64
/* A millisecond to a packet. */
#define AUDIO                                                   \
  "audiotestsrc samplesperbuffer=48 num-buffers=" G_STRINGIFY ( \
      PACKETS) " ! "                                            \
               "audio/x-raw,rate=48000,channels=1 ! rtpL16pay"
#define BY_SIZE TEST_SIGN " period=-1 max-block-size=16"
/* Its blocks are too short to carry each other's signatures. */
#define WITH_CARRIERS TEST_SIGN " chaining=emss period=-1 max-block-size=%u"
#define RTX_MAP "payload-type-map=\"map,96=(uint)97\""
#define SRTP_KEY "012345678901234567890123456789012345678901234567890123456789"

static GstPad *
start_source (GstElement *funnel, guint ssrc)
{
  g_autoptr (GstPad) sink = gst_element_request_pad_simple (funnel, "sink_%u");
  g_autoptr (GstCaps) caps = gst_caps_new_simple (
      "application/x-rtp", "ssrc", G_TYPE_UINT, ssrc, NULL);
  g_autofree gchar *id = g_strdup_printf ("%u", ssrc);
  GstPad *source = gst_object_ref_sink (gst_pad_new (NULL, GST_PAD_SRC));
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_pad_set_active (source, TRUE));
  assert_equals_int (gst_pad_link (source, sink), GST_PAD_LINK_OK);
  gst_pad_push_event (source, gst_event_new_stream_start (id));
  gst_pad_push_event (source, gst_event_new_caps (caps));
  gst_pad_push_event (source, gst_event_new_segment (&segment));
  return source;
}

GST_START_TEST (test_a_funnel_keeps_blocks_whole)
{
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "%s name=funnel ! " BY_SIZE " ! " TEST_VERIFY " ! fakesink async=false",
      __i__ ? "rtpfunnel" : "funnel");
  GstElement *funnel = test_pipeline_get (pipeline, "funnel");
  TestTap *input = test_tap_new (pipeline, "sign", "sink");
  TestTap *output = test_tap_new (pipeline, "verify", "src");

  test_pipeline_reach (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstPad) even = start_source (funnel, 0);
  g_autoptr (GstPad) odd = start_source (funnel, 1);
  for (guint i = 0; i < PACKETS; i++) {
    g_autoptr (GBytes) packet =
        test_rtp_new ((TestRtp){ .seq = i / 2, .ssrc = i % 2 });

    assert_equals_int (gst_pad_push (i % 2 ? odd : even,
                           gst_buffer_new_wrapped_bytes (packet)),
        GST_FLOW_OK);
  }
  test_assert_same_packets (output->packets, input->packets);
  assert_equals_uint64 (
      test_pipeline_stat (pipeline, "sign", "blocks"), PACKETS / 16);
}
GST_END_TEST

static void
check_ntp64 (GstBuffer *buffer, gpointer count)
{
  guint8 id_and_size = 0;
  guint64 time = 0;

  gst_buffer_extract (buffer, 16, &id_and_size, 1);
  gst_buffer_extract (buffer, 17, &time, sizeof time);
  assert_equals_int (id_and_size, 0x27);
  assert_equals_uint64 (GUINT64_FROM_BE (time),
      gst_util_uint64_scale (
          GST_BUFFER_PTS (buffer), G_GUINT64_CONSTANT (1) << 32, GST_SECOND));
  ++*(guint *) count;
}

GST_START_TEST (test_a_session_stamps_each_packet_with_its_own_time)
{
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "rtpsession name=session ntp-time-source=running-time "
      "rtcp-sync-send-time=false " AUDIO
      " ! application/x-rtp,extmap-2=urn:ietf:params:rtp-hdrext:ntp-64 "
      "! " BY_SIZE " ! session.send_rtp_sink session.send_rtp_src "
      "! " TEST_VERIFY " ! fakesink name=out");
  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  guint count = 0;

  /* The session needs it already for the packets that preroll. */
  gst_element_set_clock (test_pipeline_get (pipeline, "session"), clock);
  test_pipeline_watch (pipeline, "out", "sink", check_ntp64, &count);
  test_pipeline_finish (pipeline);
  assert_equals_int (count, PACKETS);
}
GST_END_TEST

static GstPadProbeReturn
lose_originals (GstPad *pad, GstPadProbeInfo *info, gpointer lost)
{
  guint8 header[4] = { 0 };

  gst_buffer_extract (info->data, 0, header, sizeof header);
  if (header[1] != 96 || header[3] % 4 != 1)
    return GST_PAD_PROBE_OK;
  g_async_queue_push (lost, pad);
  return GST_PAD_PROBE_DROP;
}

static void
request_retransmission (TestPipeline *pipeline, guint seq)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (test_pipeline_get (pipeline, "rtx"), "src");

  gst_pad_send_event (pad,
      gst_event_new_custom (GST_EVENT_CUSTOM_UPSTREAM,
          gst_structure_new ("GstRTPRetransmissionRequest", "seqnum",
              G_TYPE_UINT, seq, "ssrc", G_TYPE_UINT, 1, NULL)));
}

GST_START_TEST (test_retransmissions_with_an_extension_verify)
{
  guint chaining = __i__ / 2;

  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "appsrc name=in format=time caps=\"application/x-rtp,media=video,"
      "payload=96,clock-rate=90000,ssrc=(uint)1\" ! " TEST_SIGN
      " max-block-size=16 chaining=%u ! rtprtxsend "
      "max-size-packets=0 " RTX_MAP " ! identity name=network ! "
      "rtprtxreceive name=rtx " RTX_MAP " ! " TEST_VERIFY
      " max-hold=100000 replay-window=100000 ! fakesink async=false",
      chaining);
  g_autoptr (GstPad) network = gst_element_get_static_pad (
      test_pipeline_get (pipeline, "network"), "src");
  g_autoptr (GPtrArray) plain = test_rtp_stream_new (
      (TestRtp){ .ssrc = 1,
          .payload_size = 8,
          .extension = __i__ % 2 ? "bede0001 31aabb00" : "10000001 0301aa00" },
      PACKETS);
  g_autoptr (GAsyncQueue) lost = g_async_queue_new ();
  TestTap *output = test_tap_new (pipeline, "verify", "src");

  gst_pad_add_probe (
      network, GST_PAD_PROBE_TYPE_BUFFER, lose_originals, lost, NULL);
  test_pipeline_reach (pipeline, GST_STATE_PLAYING);
  test_pipeline_feed (pipeline, "in", plain);
  for (guint seq = 1; seq < PACKETS; seq += 4) {
    fail_unless (g_async_queue_timeout_pop (
        lost, TEST_PATIENCE_SECONDS * G_TIME_SPAN_SECOND));
    request_retransmission (pipeline, seq);
  }

  test_tap_wait (output, PACKETS);
  test_pipeline_reach (pipeline, GST_STATE_NULL);
  for (guint i = 0; i < PACKETS; i++)
    fail_unless (g_ptr_array_find_with_equal_func (
        output->packets, plain->pdata[i], g_bytes_equal, NULL));
}
GST_END_TEST

/* Each goes on a receiver's caps that name no payload type. */
static const gchar *const filters[] = {
  "rtpjitterbuffer faststart-min-packets=2",
  "session.recv_rtp_sink rtpsession name=session session.recv_rtp_src"
};

GST_START_TEST (test_no_carrier_reaches_a_depayloader_behind_a_filter)
{
  g_autoptr (TestPipeline) sender = test_pipeline_new (AUDIO
      " seqnum-offset=65000 ! " WITH_CARRIERS " ! fakesink",
      1 + __i__ % 2);
  g_autoptr (TestPipeline) receiver = test_pipeline_new (
      "appsrc name=in format=time do-timestamp=true is-live=true "
      "caps=application/x-rtp,clock-rate=48000 ! %s ! fakesink name=out",
      filters[__i__ / 2]);
  g_autoptr (GPtrArray) media = test_packets_new ();
  TestTap *wire = test_tap_new (sender, "sign", "src");
  TestTap *output = test_tap_new (receiver, "out", "sink");

  test_pipeline_finish (sender);
  g_assert_cmpuint (wire->packets->len, >, PACKETS + 8);
  for (guint i = 0; i < wire->packets->len; i++) {
    GBytes *packet = wire->packets->pdata[i];

    if (((const guint8 *) g_bytes_get_data (packet, NULL))[1] != 127)
      g_ptr_array_add (media, g_bytes_ref (packet));
  }

  gst_element_set_state (receiver, GST_STATE_PLAYING);
  test_pipeline_feed (receiver, "in", wire->packets);
  gst_element_send_event (
      test_pipeline_get (receiver, "in"), gst_event_new_eos ());
  test_pipeline_finish (receiver);
  test_assert_same_packets (output->packets, media);
}
GST_END_TEST

GST_START_TEST (test_carriers_with_trailers_pass_through_srtp)
{
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (AUDIO
      " ! " WITH_CARRIERS " carriage=trailer ! srtpenc key=" SRTP_KEY
      " ! fakesink name=out",
      2);
  TestTap *output = test_tap_new (pipeline, "out", "sink");

  test_pipeline_finish (pipeline);
  guint64 carriers = test_pipeline_stat (pipeline, "sign", "carriers");
  g_assert_cmpuint (carriers, >, 8);
  assert_equals_uint64 (output->packets->len, PACKETS + carriers);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  g_autoptr (GstElementFactory) srtp = gst_element_factory_find ("srtpenc");

  tcase_add_loop_test (tests, test_a_funnel_keeps_blocks_whole, 0, 2);
  tcase_add_test (tests, test_a_session_stamps_each_packet_with_its_own_time);
  tcase_add_loop_test (tests, test_retransmissions_with_an_extension_verify, 0,
      2 * (FLOWSIG_CHAINING_HASH_CHAIN + 1));
  tcase_add_loop_test (tests,
      test_no_carrier_reaches_a_depayloader_behind_a_filter, 0,
      2 * G_N_ELEMENTS (filters));
  if (srtp)
    tcase_add_test (tests, test_carriers_with_trailers_pass_through_srtp);
  else
    g_print ("Skipping the SRTP test: the element srtpenc is missing\n");
}

TEST_PIPELINE_MAIN (neighbours, add_tests)
