/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc among forgers, replays and hostile SDP. */
#include "flowsrc.h"

/* Among them are packets that a depayloader reports as errors, or overruns. */
GST_START_TEST (test_junk_that_comes_first_stops_nothing)
{
  if (lacks_encoder (__i__))
    return;

  g_autofree gchar *line = describe (__i__, "identity", TEST_SIGN);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_auto (Receiver) receiver = receive (codecs[__i__].media, "");
  guint8 junk[64] = { 0x80, [11] = 1 };

  /* Every first byte, with payloads that end within a header, and a longer one.
   */
  for (guint i = 0; i < 5 * 256; i++) {
    for (gsize at = 13; at < sizeof junk; at++)
      junk[at] = (guint8) g_rand_int (random);
    junk[1] = (i % 97 == 96 ? 99 : 96) | (i % 3 ? 0x80 : 0);
    GST_WRITE_UINT16_BE (junk + 2, i);
    GST_WRITE_UINT16_BE (junk + 6, i);
    junk[12] = (guint8) (i / 5);
    send_to (&receiver, 0, junk, i % 5 ? 12 + i % 5 : sizeof junk);
  }
  open_gate (&receiver);
  transmit (&receiver, line, NULL);
  test_tap_wait (receiver.frames, N_FRAMES - 2);
  finish (&receiver);
}
GST_END_TEST

static void
change_payload (guint8 *packet, gsize size)
{
  packet[size - 1] ^= 1;
}

static void
hide_proof (guint8 *packet, gsize size)
{
  packet[0] &= ~0x10;
}

static void
change_ssrc (guint8 *packet, gsize size)
{
  packet[8] = packet[3] | 1;
}

static void
jump_ahead (guint8 *packet, gsize size)
{
  packet[2] += 0x10;
}

static void
change_type (guint8 *packet, gsize size)
{
  packet[1] = 99;
}

static const ForgeFunc forgers[] = { change_payload, hide_proof, change_ssrc,
  jump_ahead, change_type };

GST_START_TEST (test_a_racing_forger_changes_nothing)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_auto (Receiver) calm = receive (H264_MEDIA, "");
  g_auto (Receiver) raced = receive (H264_MEDIA, "");

  send_all (&calm, packets, NULL);
  send_all (&raced, packets, forgers[__i__]);
  assert_equals_int (finish (&calm), N_FRAMES);
  finish (&raced);
  test_assert_same_packets (raced.frames->packets, calm.frames->packets);
  assert_equals_uint64 (
      test_pipeline_stat (raced.pipeline, "source", "verified"), packets->len);
  assert_equals_uint64 (
      test_pipeline_stat (raced.pipeline, "source", "dropped"), packets->len);
}
GST_END_TEST

GST_START_TEST (test_a_copy_from_elsewhere_does_not_take_over_the_ssrc)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  gsize size;
  gconstpointer data = g_bytes_get_data (packets->pdata[0], &size);

  send_to (&receiver, 0, data, size);
  change_address (&receiver);
  send_all (&receiver, packets, NULL);
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_forgers_who_come_first_do_not_shut_the_sender_out)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  transmit (&receiver, H264 " ! rtph264pay ssrc=1", change_type);
  for (guint8 ssrc = 10; ssrc < 50; ssrc++)
    for (guint8 number = 0; number < 3; number++)
      send_to (&receiver, 0,
          (guint8[]){
              0x80, 96, 0, number, 0, 0, 0, 0, 0, 0, 0, ssrc, 0x65, 0x88 },
          14);
  transmit (&receiver, H264 " ! rtph264pay ssrc=2", NULL);
  transmit (&receiver, SIGNED_H264, NULL);
  assert_equals_int (test_tap_wait (receiver.frames, N_FRAMES), N_FRAMES);
  g_assert_cmpuint (count_ssrcs (&receiver), <=, 9);
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

/* That spoils the packet's proof, and not the frame's. */
static void
send_as_ssrc (Receiver *receiver, GPtrArray *packets, guint8 ssrc)
{
  for (guint i = 0; i < packets->len; i++) {
    gsize size;
    const guint8 *data = g_bytes_get_data (packets->pdata[i], &size);
    g_autofree guint8 *copy = g_memdup2 (data, size);

    copy[11] = ssrc;
    send_to (receiver, 0, copy, size);
  }
}

GST_START_TEST (test_frames_pass_once_whatever_their_ssrc)
{
  g_autoptr (GPtrArray) packets = record (FRAMED_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  send_through_gate (&receiver, packets);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_as_ssrc (&receiver, packets, 8);
  drain (&receiver);
  g_assert_cmpuint (
      test_pipeline_stat (receiver.pipeline, "source", "replayed"), >, 0);
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

static gboolean
has_bytes (TestTap *tap, const gchar *text)
{
  for (guint i = 0; i < tap->packets->len; i++) {
    gsize size;
    gconstpointer data = g_bytes_get_data (tap->packets->pdata[i], &size);

    if (memmem (data, size, text, strlen (text)))
      return TRUE;
  }
  return FALSE;
}

/* A slice, a parameter set with a slice behind it, and a parameter set. */
GST_START_TEST (test_the_sdp_can_add_no_picture)
{
  g_autofree gchar *slice = g_base64_encode ((const guint8 *) "\x65"
                                                              "FORGED",
      7);
  g_autofree gchar *hidden = g_base64_encode ((const guint8 *) "\x68\0\0\1\x65"
                                                               "FORGED",
      11);
  g_autofree gchar *set = g_base64_encode ((const guint8 *) "\x68"
                                                            "SET",
      4);
  g_autofree gchar *media =
      g_strdup_printf ("%s\na=fmtp:96 sprop-parameter-sets=%s,%s,%s",
          H264_MEDIA, slice, hidden, set);
  g_auto (Receiver) receiver = receive (media, "");

  transmit (&receiver, SIGNED_H264, NULL);
  g_assert_cmpuint (finish (&receiver), >=, N_FRAMES);
  fail_if (has_bytes (receiver.frames, "FORGED"));
  fail_unless (has_bytes (receiver.frames, "SET"));
}
GST_END_TEST

/* A sender report and a BYE, both of SSRC 7. */
static const guint8 goodbye[36] = { 0x80, 200, 0, 6, 0, 0, 0, 7, [28] = 0x81,
  203, 0, 1, 0, 0, 0, 7 };

static void
send_signed_goodbye (Receiver *receiver)
{
  g_autoptr (GPtrArray) packets =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (TestPipeline) sender = test_pipeline_new (
      "appsrc name=in caps=application/x-rtcp format=time num-buffers=1 "
      "! " TEST_SIGN " ! udpsink host=127.0.0.1 port=%d",
      receiver->port + 1);

  g_ptr_array_add (packets, g_bytes_new (goodbye, sizeof goodbye));
  test_pipeline_feed (sender, "in", packets);
  test_pipeline_finish (sender);
}

GST_START_TEST (test_only_a_signed_bye_ends_signed_packets)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_autoptr (GPtrArray) rest = g_ptr_array_new ();
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  for (guint i = 0; i < packets->len; i++) {
    g_ptr_array_add (rest, packets->pdata[i]);
    send_all (&receiver, rest, NULL);
    g_ptr_array_set_size (rest, 0);
    if (i == packets->len / 2)
      test_tap_wait (receiver.frames, 1);
    send_to (&receiver, (gint) (i % 2), goodbye, sizeof goodbye);
  }
  test_tap_wait (receiver.frames, N_FRAMES);
  send_signed_goodbye (&receiver);
  test_pipeline_finish (receiver.pipeline);
  assert_equals_int (receiver.frames->packets->len, N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_an_unsigned_bye_ends_frames_or_what_allows_it)
{
  g_auto (Receiver) receiver =
      receive (H264_MEDIA, __i__ ? "unsigned-rtcp=pass" : "");
  g_autoptr (GPtrArray) packets = record (__i__ ? SIGNED_H264 : FRAMED_H264);

  send_through_gate (&receiver, packets);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_to (&receiver, 1, goodbye, sizeof goodbye);
  test_pipeline_finish (receiver.pipeline);
}
GST_END_TEST

static GstElement *
find_frame_verifier (Receiver *receiver)
{
  GstElement *source = test_pipeline_get (receiver->pipeline, "source");
  GstElement *found = NULL;

  GST_OBJECT_LOCK (source);
  for (GList *item = GST_BIN_CHILDREN (source); item; item = item->next)
    if (strcmp (G_OBJECT_TYPE_NAME (item->data), "GstFlowFrameVerify") == 0)
      found = item->data;
  GST_OBJECT_UNLOCK (source);
  return found;
}

GST_START_TEST (test_what_passed_as_packets_does_not_pass_again_as_frames)
{
  g_autoptr (GPtrArray) packets = record (BOTH_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "max-age=100000");

  send_all (&receiver, packets, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  open_gate (&receiver);
  send_as_ssrc (&receiver, packets, 8);
  drain (&receiver);

  g_autoptr (GPtrArray) later = record (BOTH_H264);
  send_as_ssrc (&receiver, later, 9);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  assert_equals_int (finish (&receiver), 2 * N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_what_passed_as_frames_does_not_pass_again_as_packets)
{
  g_autoptr (GPtrArray) packets = record (BOTH_H264);
  g_autoptr (GPtrArray) later = record (BOTH_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "max-age=100000");

  open_gate (&receiver);
  send_as_ssrc (&receiver, packets, 8);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_as_ssrc (&receiver, later, 9);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  send_all (&receiver, packets, NULL);
  assert_equals_uint64 (
      test_pipeline_stat (receiver.pipeline, "source", "verified"),
      packets->len);
  drain (&receiver);

  g_autoptr (GPtrArray) last =
      record (H264 " ! rtph264pay ssrc=10 ! " TEST_SIGN);
  assert_equals_int (test_tap_wait (receiver.frames, 1), 2 * N_FRAMES);
  send_all (&receiver, last, NULL);
  test_tap_wait (receiver.frames, 3 * N_FRAMES);
  assert_equals_int (finish (&receiver), 3 * N_FRAMES);
}
GST_END_TEST

static GstPadProbeReturn
note_size (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  gsize *largest = user_data;

  *largest = MAX (*largest, gst_buffer_get_size (info->data));
  return GST_PAD_PROBE_OK;
}

/* How the payloads start: the first, those in the middle, and the last. */
static const struct
{
  gint codec;
  guint8 starts[3][2];
} endless[] = {
  { 0, { { 28, 0x85 }, { 28, 0x05 }, { 28, 0x45 } } },
  { 0, { { 0x41, 0 }, { 0x41, 0 }, { 0x41, 0 } } },
  { 2, { { 0x10, 0 }, { 0, 0 }, { 0, 0 } } },
};

GST_START_TEST (test_a_frame_without_end_is_not_hoarded)
{
  const guint count = 400;
  gint codec = endless[__i__].codec;
  g_autofree gchar *line = describe (codec, FRAME_SIGN, "identity");
  g_auto (Receiver) receiver = receive (codecs[codec].media, "");
  /* With the start of a VP8 key frame. */
  guint8 packet[60000] = { 0x80, [11] = 1, [16] = 0x9d, 1, 0x2a, 64, 0, 64 };
  gsize largest = 0;

  open_gate (&receiver);
  gst_pad_add_probe (find_frame_verifier (&receiver)->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER, note_size, &largest, NULL);
  for (guint i = 0; i <= count; i++) {
    packet[1] = 96 | (i == count ? 0x80 : 0);
    GST_WRITE_UINT16_BE (packet + 2, i);
    memcpy (packet + 12, endless[__i__].starts[(i > 0) + (i == count)], 2);
    send_to (&receiver, 0, packet, sizeof packet);
  }
  drain (&receiver);
  transmit (&receiver, line, NULL);
  test_tap_wait (receiver.frames, 1);
  finish (&receiver);
  g_assert_cmpuint (largest, <=, 16 << 20);
}
GST_END_TEST

GST_START_TEST (test_unsigned_reports_of_strangers_make_no_jitterbuffers)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "unsigned-rtcp=pass");
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver.pipeline), "inlet0");
  GstBin *rtpbin = GST_BIN (GST_ELEMENT_PARENT (inlet));
  gint before = rtpbin->numchildren;

  for (guint8 ssrc = 10; ssrc < 60; ssrc++)
    send_to (&receiver, 1, (guint8[28]){ 0x80, 200, 0, 6, 0, 0, 0, ssrc }, 28);
  assert_equals_int (rtpbin->numchildren, before);

  transmit (&receiver, SIGNED_H264, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_to (&receiver, 1, goodbye, sizeof goodbye);
  test_pipeline_finish (receiver.pipeline);
}
GST_END_TEST

/* rtpasfdepay pushes its configuration as soon as it has caps. */
GST_START_TEST (test_the_sdp_alone_opens_no_pad)
{
  static const gchar header[] = "\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9\x00"
                                "\xaa\x00\x62\xce\x6c FORGED";
  g_autofree gchar *config =
      g_base64_encode ((const guint8 *) header, sizeof header);
  g_autofree gchar *media = g_strconcat (
      "audio %d RTP/AVP 96\na=rtpmap:96 X-ASF-PF/1000\na=fmtp:96 maxps=99;"
      "config=",
      config, NULL);
  g_auto (Receiver) receiver = receive (media, "");
  g_autoptr (TestPipeline) sender =
      test_pipeline_new ("audiotestsrc is-live=true ! audioconvert ! rtpL16pay "
                         "pt=96 ! udpsink host=127.0.0.1 port=%d",
          receiver.port);

  test_pipeline_reach (sender, GST_STATE_PLAYING);
  g_free (pop_text (receiver.pipeline, GST_MESSAGE_ERROR));
  assert_equals_int (receiver.frames->packets->len, 0);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  test_require_elements ("x264enc vp8enc opusenc avenc_aac");
  ADD_LOOP (test_junk_that_comes_first_stops_nothing, N_CODECS_WITH_ROOM);
  ADD_LOOP (test_a_racing_forger_changes_nothing, G_N_ELEMENTS (forgers));
  tcase_add_test (
      tests, test_forgers_who_come_first_do_not_shut_the_sender_out);
  tcase_add_test (tests, test_frames_pass_once_whatever_their_ssrc);
  tcase_add_test (
      tests, test_a_copy_from_elsewhere_does_not_take_over_the_ssrc);
  tcase_add_test (tests, test_the_sdp_can_add_no_picture);
  tcase_add_test (tests, test_only_a_signed_bye_ends_signed_packets);
  ADD_LOOP (test_an_unsigned_bye_ends_frames_or_what_allows_it, 2);
  tcase_add_test (
      tests, test_what_passed_as_packets_does_not_pass_again_as_frames);
  tcase_add_test (
      tests, test_what_passed_as_frames_does_not_pass_again_as_packets);
  tcase_add_test (
      tests, test_unsigned_reports_of_strangers_make_no_jitterbuffers);
  if (gst_registry_check_feature_version (
          gst_registry_get (), "rtpasfdepay", 1, 0, 0))
    tcase_add_test (tests, test_the_sdp_alone_opens_no_pad);
  ADD_LOOP (test_a_frame_without_end_is_not_hoarded, G_N_ELEMENTS (endless));
}

TEST_PIPELINE_MAIN (source_forgers, add_tests)
