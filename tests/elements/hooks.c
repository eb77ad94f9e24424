/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pads that flowsign and flowverify have for rtpbin's hooks. */
#include "rig.h"

/* An empty receiver report. */
#define REPORT "80c90001 00001234"

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, gst_harness_teardown)

static GstHarness *
attach (Rig *rig, const gchar *sink, const gchar *src, const gchar *caps)
{
  GstHarness *h = gst_harness_new_with_element (rig->element, sink, src);

  gst_harness_set_src_caps_str (h, caps);
  return h;
}

static void
push (GstHarness *h, GBytes *bytes)
{
  assert_equals_int (
      gst_harness_push (h, gst_buffer_new_wrapped_bytes (bytes)), GST_FLOW_OK);
}

static GBytes *
pull (GstHarness *h)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (h);

  fail_unless (buffer != NULL);
  return bytes_of_buffer (buffer);
}

static void
pull_signed_by (GstHarness *h, FlowsigKey *key)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GBytes) packet = pull (h);

  test_assert_verdict (
      test_judge (verifier, packet, g_get_real_time (), NULL), AUTHENTIC);
  assert_equals_int (gst_harness_buffers_in_queue (h), 0);
}

GST_START_TEST (each_pair_of_the_signer_is_a_stream_of_its_own)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GstHarness) video =
      attach (rig, "rtp_sink_7", "rtp_src_7", RIG_CAPS);
  g_autoptr (GstHarness) rtcp =
      attach (rig, "rtcp_sink_7", "rtcp_src_7", "application/x-rtcp");
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
  g_autoptr (GBytes) report = test_bytes_from_hex (REPORT);

  push (video, packet);
  push (rtcp, report);
  pull_signed_by (rtcp, rig->key);
  fail_unless (gst_harness_push_event (rtcp, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (rig->h, gst_event_new_eos ()));
  assert_equals_int (gst_harness_buffers_received (video), 0);

  rig_fire_timer (rig, 20 * GST_MSECOND);
  g_autoptr (GstBuffer) late = gst_harness_pull (video);
  fail_unless (late != NULL);
  rig_assert_received (rig, 0);
  rig_assert_stat (rig, "signed", 2);
  assert_equals_uint64 (gst_harness_query_latency (video), 20 * GST_MSECOND);
}
GST_END_TEST

GST_START_TEST (a_new_key_reaches_every_pair)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, NULL);
  g_autoptr (GstHarness) other =
      attach (rig, "rtp_sink_0", "rtp_src_0", RIG_CAPS);
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autofree gchar *pem = pem_of (key, TRUE, NULL);

  for (guint round = 0; round < 2; round++) {
    push (rig->h, packet);
    push (other, packet);
    pull_signed_by (rig->h, round ? key : rig->key);
    pull_signed_by (other, round ? key : rig->key);
    g_object_set (rig->element, "key", pem, NULL);
  }
}
GST_END_TEST

GST_START_TEST (a_pair_is_released_with_its_open_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GstHarness) other =
      attach (rig, "rtp_sink_0", "rtp_src_0", RIG_CAPS);
  g_autoptr (GstPad) next =
      gst_element_request_pad_simple (rig->element, "rtp_sink_%u");
  g_autoptr (GstPad) src =
      gst_element_get_static_pad (rig->element, "rtp_src_1");
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_pad_send_event (next, gst_event_new_stream_start ("s")));
  fail_unless (gst_pad_send_event (next, gst_event_new_segment (&segment)));
  assert_equals_int (
      gst_pad_chain (next, gst_buffer_new_wrapped_bytes (packet)), GST_FLOW_OK);
  gst_element_release_request_pad (rig->element, next);
  assert_equals_int (rig->element->numpads, 4);
  fail_if (gst_pad_is_active (src));
  assert_equals_int (
      gst_pad_chain (next, gst_buffer_new ()), GST_FLOW_FLUSHING);
  rig_assert_stat (rig, "signed", 0);
}
GST_END_TEST

/* Always-pads would be ghosted in place of a bin's own. */
GST_START_TEST (only_the_usual_pads_are_there_unasked)
{
  g_autoptr (GstElement) element =
      gst_element_factory_make (__i__ ? "flowsign" : "flowverify", NULL);

  assert_equals_int (element->numpads, 2);
}
GST_END_TEST

static GBytes *
sign_report (Rig *rig)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) reports = test_packets_new ();

  g_ptr_array_add (reports, test_bytes_from_hex (REPORT));
  g_autoptr (GPtrArray) signed_reports =
      test_sign (signer, reports, g_get_real_time ());
  return g_bytes_ref (signed_reports->pdata[0]);
}

GST_START_TEST (the_verifier_keeps_rtp_and_rtcp_apart)
{
  g_autoptr (Rig) rig = rig_new ("flowverify");
  g_autoptr (GstHarness) rtp = attach (rig, "rtp_sink", "rtp_src", RIG_CAPS);
  g_autoptr (GstHarness) rtcp =
      attach (rig, "rtcp_sink", "rtcp_src", "application/x-rtcp");
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 1, g_get_real_time ());
  g_autoptr (GBytes) report = test_bytes_from_hex (REPORT);
  g_autoptr (GBytes) signed_report = sign_report (rig);

  /* A copy on the RTCP port does not make the genuine packet a replay. */
  push (rtcp, packets->pdata[0]);
  push (rtp, packets->pdata[0]);
  push (rtcp, report);
  push (rtcp, signed_report);
  push (rtp, signed_report);

  g_autoptr (GBytes) passed = pull (rtcp);
  fail_unless (g_bytes_equal (passed, report));
  assert_equals_int (gst_harness_buffers_received (rtcp), 1);
  assert_equals_int (gst_harness_buffers_received (rtp), 1);
  rig_assert_stat (rig, "verified", 2);
  rig_assert_stat (rig, "malformed", 1);
  rig_assert_stat (rig, "unsigned", 1);
  rig_assert_stat (rig, "replayed", 1);

  fail_unless (gst_harness_push_event (rtcp, gst_event_new_eos ()));
  g_autoptr (GPtrArray) more =
      rig_sign (rig, rig->key, NULL, 1, g_get_real_time ());
  push (rtp, more->pdata[0]);
  assert_equals_int (gst_harness_buffers_received (rtp), 2);
}
GST_END_TEST

GST_START_TEST (the_verifier_takes_one_flow_of_rtp)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GstPad) sink =
      gst_element_request_pad_simple (rig->element, "rtp_sink");
  g_autoptr (GstPad) src = gst_pad_new ("src", GST_PAD_SRC);

  assert_equals_int (gst_pad_link_full (src, sink, GST_PAD_LINK_CHECK_NOTHING),
      GST_PAD_LINK_WAS_LINKED);
  gst_element_release_request_pad (rig->element, sink);
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_assert_received (rig, 1);
}
GST_END_TEST

static Suite *
hooks_suite (void)
{
  Suite *suite = suite_create ("hooks");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, each_pair_of_the_signer_is_a_stream_of_its_own);
  tcase_add_test (tc, a_new_key_reaches_every_pair);
  tcase_add_test (tc, a_pair_is_released_with_its_open_block);
  tcase_add_loop_test (tc, only_the_usual_pads_are_there_unasked, 0, 2);
  tcase_add_test (tc, the_verifier_keeps_rtp_and_rtcp_apart);
  tcase_add_test (tc, the_verifier_takes_one_flow_of_rtp);
  return suite;
}

GST_CHECK_MAIN (hooks)
