/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowframesign and flowframeverify, back to back. */
#include "rig.h"

#define H264 "video/x-h264, stream-format=byte-stream, alignment=au"
#define AVC "video/x-h264, stream-format=avc, alignment=au, codec_data=(buffer)"
#define TRUE_RECORD "0142c00affe100086742c00ada0a364001000468ce3c80"
#define FRAME_TIME (40 * GST_MSECOND)

typedef struct
{
  Rig *verify;
  GstHarness *sign;
  FlowsigCodec codec;
  guint next;
} Pair;

static Pair
pair_new (
    FlowsigCodec codec, const gchar *sent_caps, const gchar *received_caps)
{
  Pair pair = { rig_new ("flowframeverify"), .codec = codec };
  g_autofree gchar *pem = pem_of (pair.verify->key, TRUE, NULL);
  g_autoptr (GstElement) sign = gst_object_ref_sink (
      gst_element_factory_make_full ("flowframesign", "key", pem, NULL));

  rig_play (pair.verify, received_caps ? received_caps : sent_caps);
  pair.sign = gst_harness_new_with_element (sign, "sink", "src");
  gst_harness_set_src_caps_str (pair.sign, sent_caps);
  return pair;
}

static void
pair_clear (Pair *pair)
{
  gst_harness_teardown (pair->sign);
  rig_free (pair->verify);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pair, pair_clear)

static GstBuffer *
buffer_of (GBytes *taken, guint number)
{
  g_autoptr (GBytes) bytes = taken;
  GstBuffer *buffer = gst_buffer_new_wrapped_bytes (bytes);

  GST_BUFFER_PTS (buffer) = number * FRAME_TIME;
  return buffer;
}

static GstBuffer *
next_frame (Pair *pair)
{
  guint number = pair->next++;

  return buffer_of (test_frame_new (pair->codec, number), number);
}

static GstBuffer *
sign_next (Pair *pair)
{
  return gst_harness_push_and_pull (pair->sign, next_frame (pair));
}

static void
deliver (Pair *pair, guint count)
{
  while (count-- > 0)
    assert_equals_int (
        gst_harness_push (pair->verify->h, sign_next (pair)), GST_FLOW_OK);
}

/* For each frame that has passed, I if it is intact, else a verdict's initial.
 */
static void
assert_passed (Pair *pair, const gchar *expected)
{
  g_autoptr (GString) found = g_string_new (NULL);

  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (pair->verify->h));) {
    const GstStructure *fields = gst_custom_meta_get_structure (
        gst_buffer_get_custom_meta (buffer, "FlowsigMeta"));
    gboolean intact;

    fail_unless (gst_structure_get_boolean (fields, "intact", &intact));
    g_string_append_c (
        found, intact ? 'I' : *gst_structure_get_string (fields, "verdict"));
    gst_buffer_unref (buffer);
  }
  assert_equals_string (found->str, expected);
}

static guint
count_events (
    GstHarness *h, GstEvent *(*pull) (GstHarness *h), GstEventType type)
{
  guint count = 0;

  for (GstEvent *event; (event = pull (h)); gst_event_unref (event))
    count += GST_EVENT_TYPE (event) == type;
  return count;
}

static guint
count_requests (Pair *pair)
{
  return count_events (pair->verify->h, gst_harness_try_pull_upstream_event,
      GST_EVENT_CUSTOM_UPSTREAM);
}

static void
assert_caps (Pair *pair, const gchar *expected)
{
  g_autoptr (GstCaps) caps =
      gst_pad_get_current_caps (pair->verify->h->sinkpad);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (expected);

  fail_unless (gst_caps_is_equal (caps, wanted), "%" GST_PTR_FORMAT, caps);
}

GST_START_TEST (frames_pass_at_once_with_their_times)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  for (guint i = 0; i < 11; i++) {
    g_autoptr (GstBuffer) buffer =
        gst_harness_push_and_pull (pair.verify->h, sign_next (&pair));

    assert_equals_uint64 (GST_BUFFER_PTS (buffer), i * FRAME_TIME);
    assert_equals_int (
        GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT),
        i % 10 != 0);
  }
  assert_equals_uint64 (gst_harness_query_latency (pair.sign), 0);
  assert_equals_uint64 (gst_harness_query_latency (pair.verify->h), 0);
  rig_assert_stat (pair.verify, "verified", 11);
  rig_assert_stat (pair.verify, "intact", 11);

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (pair.verify->bus, GST_MESSAGE_ELEMENT);
  fail_unless (gst_message_has_name (message, "flowsig-authentic"));
}
GST_END_TEST;

GST_START_TEST (a_gap_waits_or_passes)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  gst_util_set_object_arg (
      G_OBJECT (pair.verify->element), "on-gap", __i__ ? "pass" : "wait");
  deliver (&pair, 6);
  gst_buffer_unref (sign_next (&pair));
  assert_equals_int (count_requests (&pair), 0);
  deliver (&pair, 5);
  assert_passed (&pair, __i__ ? "IIIIIIaaaII" : "IIIIIIII");
  fail_unless (count_requests (&pair) > 0);
  rig_assert_stat (pair.verify, "dropped", __i__ ? 0 : 3);
}
GST_END_TEST;

GST_START_TEST (unsigned_frames_are_dropped_or_marked)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  gst_util_set_object_arg (
      G_OBJECT (pair.verify->element), "on-failure", __i__ ? "mark" : "drop");
  deliver (&pair, 1);
  gst_harness_push (
      pair.verify->h, buffer_of (test_frame_new (pair.codec, 10), 0));
  deliver (&pair, 1);
  assert_passed (&pair, __i__ ? "Iua" : "II");
  rig_expect_message (pair.verify, GST_MESSAGE_WARNING, "flowframesign");
  assert_equals_int (count_requests (&pair), __i__);
}
GST_END_TEST;

GST_START_TEST (only_signed_sets_reach_the_caps)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, AVC TRUE_RECORD,
      AVC "0142c00affe100086742c00ada0b364001000468ce3c80, width=176, "
          "pixel-aspect-ratio=9/1");
  GstBuffer *frame = gst_harness_push_and_pull (
      pair.sign, buffer_of (test_bytes_from_hex ("00000004 658884a5"), 0));

  gst_harness_push_event (pair.verify->h,
      gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION,
          "rotate-180", GST_TAG_TITLE, "door", NULL)));
  gst_harness_push (pair.verify->h, frame);
  assert_caps (&pair, AVC TRUE_RECORD ", width=160, height=96");
  assert_passed (&pair, "I");

  g_autoptr (GstEvent) event =
      gst_pad_get_sticky_event (pair.verify->h->sinkpad, GST_EVENT_TAG, 0);
  GstTagList *tags;
  gst_event_parse_tag (event, &tags);
  assert_equals_int (gst_tag_list_n_tags (tags), 1);
}
GST_END_TEST;

GST_START_TEST (new_caps_wait_for_an_idr)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  deliver (&pair, 5);
  g_autoptr (GstCaps) caps = gst_caps_from_string (H264 ", framerate=25/1");
  gst_harness_push_event (pair.verify->h, gst_event_new_caps (caps));
  deliver (&pair, 5);
  assert_caps (&pair, H264 ", width=160, height=96");
  deliver (&pair, 1);
  assert_caps (&pair, H264 ", width=160, height=96, framerate=25/1");
  rig_assert_stat (pair.verify, "intact", 11);
}
GST_END_TEST;

GST_START_TEST (opus_gets_its_signed_header)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_OPUS, "audio/x-opus, channels=1",
      "audio/x-opus, channels=2");
  /* Its gain is far below hearing. */
  const gchar *head = "4f707573486561640102000080bb0000008000";

  gst_harness_push (pair.verify->h, buffer_of (test_bytes_from_hex (head), 0));
  deliver (&pair, 1);

  g_autoptr (GBytes) first = rig_pull_bytes (pair.verify);
  g_autoptr (GBytes) expected =
      test_bytes_from_hex ("4f707573486561640101000080bb0000000000");
  test_assert_same_bytes (first, expected);
  g_bytes_unref (rig_pull_bytes (pair.verify));
  assert_passed (&pair, "I");
}
GST_END_TEST;

GST_START_TEST (single_nal_units_make_a_frame)
{
  static const gchar *const units[] = { TEST_SPS, TEST_PPS, "00000001 658884a5",
    "00000001 65422a5a" };
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264,
      "video/x-h264, stream-format=byte-stream, alignment=nal", NULL);

  for (guint i = 0; i < G_N_ELEMENTS (units); i++) {
    GstBuffer *unit = buffer_of (test_bytes_from_hex (units[i]), 0);

    assert_equals_int (gst_harness_buffers_received (pair.sign), 0);
    if (i + 1 == G_N_ELEMENTS (units))
      GST_BUFFER_FLAG_SET (unit, GST_BUFFER_FLAG_MARKER);
    gst_harness_push (pair.sign, unit);
  }

  g_autoptr (GstBuffer) frame = gst_harness_pull (pair.sign);
  gsize cut = gst_buffer_get_size (frame) - 8;
  gst_harness_push (pair.verify->h,
      gst_buffer_copy_region (frame, GST_BUFFER_COPY_ALL, 0, cut));
  assert_passed (&pair, "");
  gst_harness_push (pair.verify->h,
      gst_buffer_copy_region (frame, GST_BUFFER_COPY_ALL, cut, 8));
  assert_passed (&pair, "I");
  assert_caps (&pair, H264 ", width=160, height=96");
}
GST_END_TEST;

GST_START_TEST (a_period_shares_signatures)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  g_object_set (pair.sign->element, "period", 100, NULL);
  assert_equals_uint64 (
      gst_harness_query_latency (pair.sign), 100 * GST_MSECOND);
  for (guint i = 0; i < 5; i++)
    gst_harness_push (pair.sign, next_frame (&pair));
  assert_equals_int (gst_harness_buffers_received (pair.sign), 3);
  rig_fire_timer (pair.verify, 100 * GST_MSECOND);
  for (guint i = 0; i < 5; i++)
    gst_harness_push (pair.verify->h, gst_harness_pull (pair.sign));
  assert_passed (&pair, "IIIII");
  rig_assert_stat (pair.verify, "signature-checks", 2);
}
GST_END_TEST;

GST_START_TEST (a_new_key_loses_no_frame)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_VP8, "video/x-vp8", NULL);
  g_autoptr (FlowsigKey) next = test_key_new ("ed25519");
  g_autofree gchar *secret = pem_of (next, TRUE, NULL);
  g_autofree gchar *old = pem_of (pair.verify->key, FALSE, NULL);
  g_autofree gchar *new = pem_of (next, FALSE, NULL);
  g_autofree gchar *both = g_strconcat (old, new, NULL);

  deliver (&pair, 2);
  g_object_set (pair.verify->element, "key", both, NULL);
  g_object_set (pair.sign->element, "key", secret, NULL);
  deliver (&pair, 2);
  g_object_set (pair.verify->element, "key", old, NULL);
  deliver (&pair, 1);
  assert_passed (&pair, "IIII");
}
GST_END_TEST;

GST_START_TEST (only_a_recording_can_be_seen_again)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);
  GstBuffer *frame = sign_next (&pair);
  GstSegment segment;

  if (__i__)
    g_object_set (pair.verify->element, "max-age", 0, NULL);
  gst_harness_push (pair.verify->h, gst_buffer_ref (frame));
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (pair.verify->h, gst_event_new_flush_start ());
  gst_harness_push_event (pair.verify->h, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (pair.verify->h, gst_event_new_segment (&segment));
  gst_harness_push (pair.verify->h, frame);
  assert_passed (&pair, __i__ ? "II" : "I");
}
GST_END_TEST;

GST_START_TEST (a_decoder_that_restarts_breaks_the_chain)
{
  g_auto (Pair) pair = pair_new (FLOWSIG_CODEC_H264, H264, NULL);

  deliver (&pair, 2);
  gst_harness_push_event (pair.verify->h, gst_event_new_stream_start ("again"));
  deliver (&pair, 2);
  assert_passed (&pair, "II");
}
GST_END_TEST;

GST_START_TEST (other_codecs_are_pointed_to_packets)
{
  static const gchar *const caps[] = { "video/x-vp9", "video/x-av1",
    "audio/x-mulaw" };

  for (gsize i = 0; i < G_N_ELEMENTS (caps); i++) {
    g_autoptr (Rig) rig = rig_new (__i__ ? "flowframesign" : "flowframeverify");
    g_autoptr (GstCaps) refused = gst_caps_from_string (caps[i]);

    rig->h = gst_harness_new_with_element (rig->element, "sink", "src");
    gst_harness_push_event (rig->h, gst_event_new_caps (refused));
    rig_expect_message (rig, GST_MESSAGE_ERROR, "with flowsign");
  }
}
GST_END_TEST;

static Suite *
frames_suite (void)
{
  Suite *suite = suite_create ("frames");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, frames_pass_at_once_with_their_times);
  tcase_add_loop_test (tc, a_gap_waits_or_passes, 0, 2);
  tcase_add_loop_test (tc, unsigned_frames_are_dropped_or_marked, 0, 2);
  tcase_add_test (tc, only_signed_sets_reach_the_caps);
  tcase_add_test (tc, new_caps_wait_for_an_idr);
  tcase_add_test (tc, opus_gets_its_signed_header);
  tcase_add_test (tc, single_nal_units_make_a_frame);
  tcase_add_test (tc, a_period_shares_signatures);
  tcase_add_test (tc, a_new_key_loses_no_frame);
  tcase_add_loop_test (tc, only_a_recording_can_be_seen_again, 0, 2);
  tcase_add_test (tc, a_decoder_that_restarts_breaks_the_chain);
  tcase_add_loop_test (tc, other_codecs_are_pointed_to_packets, 0, 2);
  return suite;
}

GST_CHECK_MAIN (frames)
