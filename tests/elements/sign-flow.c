/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign between its neighbours: events among held packets, and a downstream
 * that comes and goes. */
#include "rig.h"

#define NTP64_CAPS RIG_CAPS ", extmap-2=urn:ietf:params:rtp-hdrext:ntp-64"

typedef enum
{
  RESTARTED,
  UNLINKED,
  ENDED,
  N_OUTAGES,
} Outage;

static const GstFlowReturn refusals[] = { GST_FLOW_FLUSHING,
  GST_FLOW_NOT_LINKED, GST_FLOW_EOS };

static void
set_downstream (Rig *rig, Outage outage, gboolean works)
{
  g_autoptr (GstPad) src = gst_element_get_static_pad (rig->element, "src");
  GstPad *sink = rig->h->sinkpad;

  if (outage == UNLINKED) {
    fail_unless (works ? gst_pad_link (src, sink) == GST_PAD_LINK_OK
                       : gst_pad_unlink (src, sink));
  } else if (outage == ENDED && !works) {
    fail_unless (gst_pad_send_event (sink, gst_event_new_eos ()));
  } else {
    fail_unless (gst_pad_set_active (sink, FALSE));
    fail_unless (gst_pad_set_active (sink, works));
  }
}

/* Returns once the timer has offered downstream the open block. */
static void
let_the_timer_push (Rig *rig)
{
  g_autoptr (GstPad) sink = gst_element_get_static_pad (rig->element, "sink");
  guint64 blocks = rig_stat (rig, "blocks");

  rig_fire_timer (
      rig, gst_clock_get_time (GST_CLOCK (rig->clock)) + 20 * GST_MSECOND);
  while (rig_stat (rig, "blocks") == blocks)
    g_thread_yield ();
  GST_PAD_STREAM_LOCK (sink);
  GST_PAD_STREAM_UNLOCK (sink);
}

static void
push_segment (Rig *rig, GstClockTime start)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = start;
  fail_unless (
      gst_harness_push_event (rig->h, gst_event_new_segment (&segment)));
}

static void
push_caps (Rig *rig, const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);

  fail_unless (gst_harness_push_event (rig->h, gst_event_new_caps (caps)));
}

static void
push_eos (Rig *rig)
{
  gst_harness_push_event (rig->h, gst_event_new_eos ());
}

static void
assert_downstream_has (Rig *rig, const gchar *field, GstClockTime start)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->h->sinkpad);
  g_autoptr (GstEvent) event =
      gst_pad_get_sticky_event (rig->h->sinkpad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment;

  fail_unless (
      gst_structure_has_field (gst_caps_get_structure (caps, 0), field));
  gst_event_parse_segment (event, &segment);
  assert_equals_uint64 (segment->start, start);
}

GST_START_TEST (the_stream_outlives_an_outage_that_only_the_timer_met)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  rig_push (rig, 2, GST_CLOCK_TIME_NONE);
  push_caps (rig, RIG_CAPS ", a-x=1");
  push_segment (rig, 5);
  set_downstream (rig, __i__, FALSE);
  let_the_timer_push (rig);
  set_downstream (rig, __i__, TRUE);

  rig_push (rig, 1, GST_CLOCK_TIME_NONE);
  rig_assert_received (rig, 1);
  assert_downstream_has (rig, "a-x", 5);

  /* Blocks then fill again. */
  rig_push (rig, 3, GST_CLOCK_TIME_NONE);
  rig_assert_received (rig, 1);
  push_eos (rig);
  rig_assert_received (rig, 4);
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (an_outage_that_lasts_reaches_upstream)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);

  rig_push (rig, 1, 0);
  set_downstream (rig, __i__, FALSE);
  let_the_timer_push (rig);
  assert_equals_int (rig_push_bytes (rig, packet), refusals[__i__]);
  set_downstream (rig, __i__, TRUE);
}
GST_END_TEST

GST_START_TEST (at_eos_only_a_pad_that_is_still_unlinked_is_an_error)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  gboolean relinks = __i__;

  rig_push (rig, 1, 0);
  set_downstream (rig, UNLINKED, FALSE);
  let_the_timer_push (rig);
  if (relinks)
    set_downstream (rig, UNLINKED, TRUE);
  push_eos (rig);

  if (relinks) {
    fail_unless (GST_PAD_IS_EOS (rig->h->sinkpad));
  } else {
    rig_expect_message (rig, GST_MESSAGE_ERROR, "data stream error");
    set_downstream (rig, UNLINKED, TRUE);
  }
  rig_expect_no_complaint (rig);
}
GST_END_TEST

static GstPadProbeReturn
fail_list (GstPad *pad, GstPadProbeInfo *info, gpointer flow)
{
  gst_buffer_list_unref (GST_PAD_PROBE_INFO_BUFFER_LIST (info));
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GPOINTER_TO_INT (flow);
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST (an_error_that_does_not_recur_still_reaches_upstream)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
  GstFlowReturn error = __i__ ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED;
  gulong probe = gst_pad_add_probe (rig->h->sinkpad,
      GST_PAD_PROBE_TYPE_BUFFER_LIST, fail_list, GINT_TO_POINTER (error), NULL);

  rig_push (rig, 1, 0);
  let_the_timer_push (rig);
  gst_pad_remove_probe (rig->h->sinkpad, probe);
  assert_equals_int (rig_push_bytes (rig, packet), error);
}
GST_END_TEST

GST_START_TEST (sticky_events_wait_in_their_place_in_one_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GBytes) not_rtp = test_bytes_from_hex ("00");

  rig_note_events (rig);
  rig_push (rig, 1, 0);
  gst_harness_push_event (rig->h, gst_event_new_stream_start ("other"));
  push_caps (rig, RIG_CAPS ", a-x=1");
  rig_push_bytes (rig, not_rtp);
  push_segment (rig, 0);
  rig_push (rig, 2, 0);
  gst_harness_push_event (
      rig->h, gst_event_new_tag (gst_tag_list_new_empty ()));
  rig_assert_lists (rig, "");

  let_the_timer_push (rig);
  rig_assert_lists (rig, "1 stream-start caps segment 2 tag ");
  rig_assert_stat (rig, "blocks", 1);
}
GST_END_TEST

GST_START_TEST (only_so_many_events_wait)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", -1, NULL);

  rig_push (rig, 1, 0);
  for (guint i = 0; i < 9 * FLOWSIG_MAX_BLOCK_SIZE; i++)
    gst_harness_push_event (
        rig->h, gst_event_new_tag (gst_tag_list_new_empty ()));
  rig_assert_received (rig, 1);
}
GST_END_TEST

static void
flush (Rig *rig)
{
  gst_harness_push_event (rig->h, gst_event_new_flush_start ());
  gst_harness_push_event (rig->h, gst_event_new_flush_stop (TRUE));
}

GST_START_TEST (a_flush_keeps_the_caps_that_waited)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  rig_push (rig, 1, 0);
  push_caps (rig, RIG_CAPS ", a-x=1");
  push_segment (rig, 5);
  flush (rig);
  push_segment (rig, 7);
  rig_push (rig, 2, 7);
  push_eos (rig);
  rig_assert_received (rig, 2);
  assert_downstream_has (rig, "a-x", 7);
}
GST_END_TEST

static void
push_with_extension (Rig *rig)
{
  g_autoptr (GBytes) packet = test_rtp_new (
      (TestRtp){ .seq = rig->next_seq++, .extension = "bede0001 21aabb00" });

  assert_equals_int (rig_push_bytes (rig, packet), GST_FLOW_OK);
}

/* Changes every extension value, and lists the packets that still pass. */
static gchar *
list_mutable_packets (Rig *rig)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (rig->key, NULL);
  GString *passed = g_string_new (NULL);

  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (rig->h));) {
    g_autoptr (GstBuffer) copy = gst_buffer_make_writable (buffer);
    guint8 value = 0;

    gst_buffer_extract (copy, 17, &value, 1);
    if (value == 0xaa)
      gst_buffer_memset (copy, 17, 0x55, 1);
    g_autoptr (GBytes) bytes = bytes_of_buffer (copy);
    flowsig_verifier_push (verifier, bytes, g_get_real_time ());
  }
  flowsig_verifier_flush (verifier);
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));) {
    g_autoptr (GBytes) bytes = flowsig_packet_dup_data (packet);

    if (flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_AUTHENTIC)
      g_string_append_printf (
          passed, "%u ", ((const guint8 *) g_bytes_get_data (bytes, NULL))[3]);
    flowsig_packet_unref (packet);
  }
  return g_string_free (passed, FALSE);
}

GST_START_TEST (caps_make_an_extension_mutable_for_exactly_their_packets)
{
  gboolean is_emss = __i__;
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", -1, "chaining",
      is_emss ? FLOWSIG_CHAINING_EMSS : FLOWSIG_CHAINING_TREE, NULL);

  push_with_extension (rig);
  /* EMSS keeps its block open through a flush. */
  if (is_emss)
    flush (rig);
  push_caps (rig, NTP64_CAPS);
  push_segment (rig, 0);
  push_with_extension (rig);
  push_caps (rig, NTP64_CAPS ", a-x=1");
  push_with_extension (rig);
  push_caps (rig, RIG_CAPS);
  push_with_extension (rig);
  push_eos (rig);

  g_autofree gchar *passed = list_mutable_packets (rig);
  assert_equals_string (passed, "1 2 ");
  if (!is_emss)
    rig_assert_stat (rig, "blocks", 3);
}
GST_END_TEST

GST_START_TEST (caps_take_the_extension_id_for_exactly_their_packets)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", -1, NULL);

  for (guint i = 0; i < 3; i++) {
    push_caps (rig, i == 1 ? RIG_CAPS ", extmap-14=urn:other" : RIG_CAPS);
    rig_push (rig, 1, 0);
  }
  push_eos (rig);

  rig_assert_stat (rig, "blocks", 1);
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GBytes) packet = rig_pull_bytes (rig);

    assert_equals_int (*(const guint8 *) g_bytes_get_data (packet, NULL),
        i == 1 ? 0x80 : 0x90);
  }
}
GST_END_TEST

GST_START_TEST (a_list_has_one_ssrc_and_with_ntp64_one_time)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");
  g_autoptr (GBytes) other = test_rtp_new ((TestRtp){ .ssrc = RIG_SSRC + 1 });

  rig_play (rig, __i__ ? NTP64_CAPS : RIG_CAPS);
  rig_push (rig, 2, 0);
  rig_push (rig, 3, 1);
  rig_push_bytes (rig, other);
  push_eos (rig);
  rig_assert_lists (rig, __i__ ? "2 3 1 " : "5 1 ");
  rig_assert_stat (rig, "blocks", 1);
}
GST_END_TEST

GST_START_TEST (a_carrier_takes_no_time_from_an_earlier_segment)
{
  g_autoptr (Rig) rig =
      rig_start ("flowsign", "chaining", FLOWSIG_CHAINING_EMSS, NULL);

  rig_push (rig, 1, 100 * GST_SECOND);
  gst_buffer_unref (gst_harness_pull (rig->h));
  push_segment (rig, 0);
  push_eos (rig);

  g_autoptr (GstBuffer) carrier = gst_harness_pull (rig->h);
  fail_if (GST_BUFFER_PTS_IS_VALID (carrier));
}
GST_END_TEST

GST_START_TEST (carriers_among_playable_packets_get_one_warning)
{
  g_autoptr (Rig) rig = rig_start (
      "flowsign", "chaining", FLOWSIG_CHAINING_EMSS, "carriage", __i__, NULL);

  for (guint i = 0; i < 3; i++) {
    rig_push (rig, 1, 0);
    gst_harness_push_event (rig->h, gst_event_new_gap (0, 1));
    if (i == 1 && __i__ == FLOWSIG_CARRIAGE_EXTENSION)
      rig_expect_message (rig, GST_MESSAGE_WARNING, "rtpjitterbuffer");
    rig_expect_no_complaint (rig);
  }
}
GST_END_TEST

static Suite *
sign_flow_suite (void)
{
  Suite *suite = suite_create ("sign-flow");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (
      tc, the_stream_outlives_an_outage_that_only_the_timer_met, 0, N_OUTAGES);
  tcase_add_loop_test (tc, an_outage_that_lasts_reaches_upstream, 0, N_OUTAGES);
  tcase_add_loop_test (
      tc, at_eos_only_a_pad_that_is_still_unlinked_is_an_error, 0, 2);
  tcase_add_loop_test (
      tc, an_error_that_does_not_recur_still_reaches_upstream, 0, 2);
  tcase_add_test (tc, sticky_events_wait_in_their_place_in_one_block);
  tcase_add_test (tc, only_so_many_events_wait);
  tcase_add_test (tc, a_flush_keeps_the_caps_that_waited);
  tcase_add_loop_test (
      tc, caps_make_an_extension_mutable_for_exactly_their_packets, 0, 2);
  tcase_add_test (tc, caps_take_the_extension_id_for_exactly_their_packets);
  tcase_add_loop_test (tc, a_list_has_one_ssrc_and_with_ntp64_one_time, 0, 2);
  tcase_add_test (tc, a_carrier_takes_no_time_from_an_earlier_segment);
  tcase_add_loop_test (
      tc, carriers_among_playable_packets_get_one_warning, 0, 2);
  return suite;
}

GST_CHECK_MAIN (sign_flow)
