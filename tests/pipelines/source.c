/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc with SDP files, which announce no proofs, on loopback. */
#include "flowsrc.h"

GST_START_TEST (test_only_what_is_signed_passes)
{
  if (lacks_encoder (__i__))
    return;

  g_autofree gchar *plain = describe (__i__, "identity", "identity");
  g_autofree gchar *packets = describe (__i__, "identity", TEST_SIGN);
  g_autofree gchar *frames = describe (__i__, FRAME_SIGN, "identity");
  g_auto (Receiver) of_plain = receive (codecs[__i__].media, "");
  g_auto (Receiver) of_packets = receive (codecs[__i__].media, "");
  g_auto (Receiver) of_frames = receive (codecs[__i__].media, "");

  transmit (&of_plain, plain, NULL);
  assert_ends_empty (&of_plain, "Track 0 is unsigned");
  transmit (&of_packets, packets, NULL);
  g_assert_cmpuint (finish (&of_packets), >=, N_FRAMES - 2);
  if (__i__ >= N_CODECS_WITH_ROOM)
    return;
  transmit (&of_frames, frames, NULL);
  /* Opus gains its two headers. */
  assert_equals_int (finish (&of_frames),
      of_packets.frames->packets->len + (strstr (frames, "opus") ? 2 : 0));
  assert_equals_uint64 (
      test_pipeline_stat (of_frames.pipeline, "source", "verified"),
      of_packets.frames->packets->len);
}
GST_END_TEST

GST_START_TEST (test_an_end_before_any_packet_is_reported)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  gst_element_send_event (receiver.pipeline, gst_event_new_eos ());
  assert_says (receiver.pipeline, GST_MESSAGE_ERROR, "nothing authentic");
}
GST_END_TEST

typedef struct
{
  gint handlers;
  gint overlaps;
} Crowd;

/* Recording takes long enough for the other stream to reach its outlet. */
static void
linger (GstElement *source, GstPad *pad, Crowd *crowd)
{
  if (g_atomic_int_add (&crowd->handlers, 1) > 0)
    g_atomic_int_inc (&crowd->overlaps);
  g_ptr_array_unref (record (H264));
  g_atomic_int_add (&crowd->handlers, -1);
}

GST_START_TEST (test_pads_appear_one_at_a_time)
{
  Crowd crowd = { 0 };
  g_autoptr (GPtrArray) video = record (SIGNED_H264);
  g_autoptr (GPtrArray) sound = record (G711 " ! rtppcmapay ! " TEST_SIGN);
  g_auto (Receiver) receiver =
      receive ("video %d RTP/AVP 96 8\na=rtpmap:96 H264/90000", "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");

  g_signal_handlers_disconnect_by_data (
      source, test_pipeline_get (receiver.pipeline, "sink"));
  g_signal_connect (source, "pad-added", G_CALLBACK (linger), &crowd);
  send_all (&receiver, video, NULL);
  send_all (&receiver, sound, NULL);
  assert_says (receiver.pipeline, GST_MESSAGE_ERROR, "is linked");
  assert_equals_int (g_atomic_int_get (&crowd.overlaps), 0);
}
GST_END_TEST

static void
note_first_pad (GstElement *source, GstPad *pad, GAsyncQueue *names)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  g_async_queue_push (names,
      (gpointer) gst_structure_get_name (gst_caps_get_structure (caps, 0)));
}

GST_START_TEST (test_the_picture_gets_the_first_pad)
{
  g_autoptr (GAsyncQueue) names = g_async_queue_new ();
  g_autoptr (GPtrArray) video = record (SIGNED_H264);
  g_autoptr (GPtrArray) sound = record (G711 " ! rtppcmapay ! " TEST_SIGN);
  gint video_port = find_ports ();
  g_autofree gchar *media =
      g_strdup_printf ("audio %%d RTP/AVP 8\nm=" H264_MEDIA, video_port);
  g_auto (Receiver) receiver = receive (media, "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");
  g_autoptr (GSocketAddress) address =
      g_inet_socket_address_new_from_string ("127.0.0.1", (guint) video_port);

  g_signal_handlers_disconnect_by_data (
      source, test_pipeline_get (receiver.pipeline, "sink"));
  g_signal_connect (source, "pad-added", G_CALLBACK (note_first_pad), names);
  send_all (&receiver, sound, NULL);
  while (count_ssrcs (&receiver) == 0)
    g_thread_yield ();
  for (guint i = 0; i < video->len; i++)
    g_socket_send_to (receiver.sender, address,
        g_bytes_get_data (video->pdata[i], NULL),
        g_bytes_get_size (video->pdata[i]), NULL, NULL);

  assert_equals_string (g_async_queue_pop (names), "video/x-h264");
  assert_equals_string (g_async_queue_pop (names), "audio/x-alaw");
}
GST_END_TEST

GST_START_TEST (test_a_sender_who_restarts_keeps_its_pad)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  transmit (&receiver, SIGNED_H264, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  transmit (&receiver, H264 " ! rtph264pay mtu=200 ssrc=8 ! " TEST_SIGN, NULL);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  assert_equals_int (finish (&receiver), 2 * N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_a_setting_that_is_not_utf8_takes_effect)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  test_pipeline_reach (receiver.pipeline, GST_STATE_READY);
  g_object_set (test_pipeline_get (receiver.pipeline, "source"), "key-file",
      "cam\xe9ra.pub", NULL);
  assert_equals_int (
      gst_element_set_state (receiver.pipeline, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
}
GST_END_TEST

GST_START_TEST (test_one_kind_of_proof_can_be_required)
{
  const gchar *option =
      __i__ ? "accept-proofs=frames" : "accept-proofs=packets";
  g_auto (Receiver) of_other = receive (H264_MEDIA, option);
  g_auto (Receiver) of_both = receive (H264_MEDIA, option);
  g_autoptr (GPtrArray) packets = record (BOTH_H264 " carriage=trailer");

  transmit (&of_other, __i__ ? SIGNED_H264 : FRAMED_H264, NULL);
  assert_ends_empty (&of_other, __i__ ? "Frames" : "Packets");
  assert_equals_int (count_ssrcs (&of_other), __i__);

  send_all (&of_both, packets, NULL);
  assert_equals_int (finish (&of_both), N_FRAMES);
  assert_equals_uint64 (
      test_pipeline_stat (of_both.pipeline, "source", "verified"),
      __i__ ? N_FRAMES : packets->len);
}
GST_END_TEST

GST_START_TEST (test_frame_proofs_cannot_be_required_of_every_codec)
{
  g_auto (Receiver) receiver =
      receive ("audio %d RTP/AVP 8", "accept-proofs=frames");

  transmit (&receiver, G711 " ! rtppcmapay ! " TEST_SIGN, NULL);
  assert_ends_empty (&receiver, "no room for frame proofs");
}
GST_END_TEST

GST_START_TEST (test_settings_reach_running_verifiers_and_later_runs)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");

  g_object_set (source, "context", "door", NULL);
  for (guint run = 1; run <= 2; run++) {
    test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
    assert_equals_uint64 (
        test_pipeline_stat (receiver.pipeline, "source", "verified"), 0);
    transmit (&receiver, SIGNED_H264 " context=door", NULL);
    test_tap_wait (receiver.frames, run * N_FRAMES);
    test_pipeline_reach (receiver.pipeline, GST_STATE_READY);
    assert_equals_int (source->numsrcpads, 0);
  }
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
  transmit (&receiver, SIGNED_H264, NULL);
  assert_ends_empty (&receiver, "bad signature");
}
GST_END_TEST

GST_START_TEST (test_sdp_files_as_editors_save_them)
{
  static const gchar *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE" };
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  g_autofree gchar *text =
      g_strdup_printf ("\xef\xbb\xbf"
                       "c=IN IP4 localhost \r\n\r\nm=audio 0 RTP/AVP 8\r\n"
                       "  m=video %d RTP/AVP 96 \r\na=rtpmap:96 h264/90000\t",
          receiver.port);
  gsize size;
  g_autofree gchar *bytes =
      g_convert (text, -1, encodings[__i__], "UTF-8", NULL, &size, NULL);

  test_pipeline_reach (receiver.pipeline, GST_STATE_NULL);
  fail_unless (g_file_set_contents ("cam.sdp", bytes, (gssize) size, NULL));
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);

  g_autoptr (TestPipeline) sender = test_pipeline_new (
      SIGNED_H264 " ! udpsink host=127.0.0.1 port=%d", receiver.port);
  test_pipeline_finish (sender);
  test_tap_wait (receiver.frames, N_FRAMES);
}
GST_END_TEST

#define LOOPBACK "c=IN IP4 127.0.0.1\n"
#define USUAL "uri=bad.sdp key-file=cam.pub"

static const struct
{
  const gchar *options;
  const gchar *sdp;
  const gchar *missing;
  const gchar *words;
} faults[] = {
  { "key-file=cam.pub", "", NULL, "set uri" },
  { "uri=bad.sdp", "", NULL, "key-file" },
  { "uri=rtsp://127.0.0.1:1/ key-file=absent.pub", "", NULL, "absent.pub" },
  { "uri=absent.sdp key-file=cam.pub", "", NULL, "absent.sdp" },
  { "uri=/dev/zero key-file=cam.pub", "", NULL, "more than 65536 bytes" },
  { "uri=cam.pub key-file=cam.pub", "", NULL, "not SDP" },
  { USUAL, "", NULL, "not SDP" },
  { USUAL, "m=audio 5004 RTP/AVP 8", NULL, "\"c=\" line" },
  { USUAL, LOOPBACK "m=video 5004 RTP/AVP 96", NULL, "a=rtpmap" },
  { USUAL, LOOPBACK "m=video 5004 RTP/AVP", NULL, "a=rtpmap" },
  { USUAL, LOOPBACK "m=audio 70000 RTP/AVP 8", NULL, "no valid port" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/SAVP 8", NULL, "srtpdec" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/AVP 8", "rtpbin", "no rtpbin" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/AVP 8", "udpsrc", "no udpsrc" },
  { "uri=rtsp://127.0.0.1:1/ key-file=cam.pub", "", "rtpbin", "no rtpbin" },
  { "uri=rtsp://127.0.0.1:1/ key-file=cam.pub", "", "rtspsrc", "no rtspsrc" },
};

GST_START_TEST (test_faults_are_named_at_the_start)
{
  g_autoptr (GstPluginFeature) missing = faults[__i__].missing
      ? gst_registry_lookup_feature (gst_registry_get (), faults[__i__].missing)
      : NULL;

  if (missing)
    gst_registry_remove_feature (gst_registry_get (), missing);
  fail_unless (g_file_set_contents ("bad.sdp", faults[__i__].sdp, -1, NULL));

  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new ("flowsrc %s ! fakesink", faults[__i__].options);
  assert_equals_int (gst_element_set_state (pipeline, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
  assert_says (pipeline, GST_MESSAGE_ERROR, faults[__i__].words);
  if (missing)
    gst_registry_add_feature (gst_registry_get (), missing);
}
GST_END_TEST

GST_START_TEST (test_a_port_in_use_is_an_error)
{
  g_auto (Receiver) owner = receive (H264_MEDIA, "");
  g_autoptr (TestPipeline) other =
      test_pipeline_new ("flowsrc uri=cam.sdp key-file=cam.pub ! fakesink");

  assert_equals_int (gst_element_set_state (other, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
  g_autoptr (GstMessage) error =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (other), GST_MESSAGE_ERROR);
  fail_unless (g_str_has_prefix (GST_MESSAGE_SRC_NAME (error), "recv_rt"));
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  test_require_elements ("x264enc vp8enc opusenc avenc_aac jpegenc");
  ADD_LOOP (test_only_what_is_signed_passes, G_N_ELEMENTS (codecs));
  tcase_add_test (tests, test_a_sender_who_restarts_keeps_its_pad);
  tcase_add_test (tests, test_an_end_before_any_packet_is_reported);
  tcase_add_test (tests, test_pads_appear_one_at_a_time);
  tcase_add_test (tests, test_the_picture_gets_the_first_pad);
  tcase_add_test (tests, test_a_setting_that_is_not_utf8_takes_effect);
  tcase_add_test (tests, test_frame_proofs_cannot_be_required_of_every_codec);
  ADD_LOOP (test_one_kind_of_proof_can_be_required, 2);
  tcase_add_test (tests, test_settings_reach_running_verifiers_and_later_runs);
  ADD_LOOP (test_sdp_files_as_editors_save_them, 3);
  ADD_LOOP (test_faults_are_named_at_the_start, G_N_ELEMENTS (faults));
  tcase_add_test (tests, test_a_port_in_use_is_an_error);
}

TEST_PIPELINE_MAIN (source, add_tests)
