/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When flowsign closes a block, and what leaves with it. */
#include "rig.h"

static void
pull_authentic (Rig *rig, guint first_seq, guint count)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (rig->key, NULL);

  for (guint i = 0; i < count; i++) {
    g_autoptr (GBytes) packet = rig_pull_bytes (rig);
    g_autoptr (GBytes) original = NULL;

    test_assert_verdict (
        test_judge (verifier, packet, g_get_real_time (), &original),
        AUTHENTIC);
    assert_equals_int (
        GST_READ_UINT16_BE (
            (const guint8 *) g_bytes_get_data (original, NULL) + 2),
        first_seq + i);
  }
}

static void
flush (Rig *rig)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (rig->h, gst_event_new_flush_start ()));
  fail_unless (
      gst_harness_push_event (rig->h, gst_event_new_flush_stop (TRUE)));
  fail_unless (
      gst_harness_push_event (rig->h, gst_event_new_segment (&segment)));
}

GST_START_TEST (stalled_input_leaves_after_the_period)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  rig_push (rig, 2, 0);
  gst_test_clock_set_time (rig->clock, 19 * GST_MSECOND);
  rig_push (rig, 1, 0);
  rig_assert_received (rig, 0);
  rig_fire_timer (rig, 20 * GST_MSECOND);
  pull_authentic (rig, 0, 3);

  /* The next period starts with the next packet, not on a grid. */
  gst_test_clock_set_time (rig->clock, 27 * GST_MSECOND);
  rig_push (rig, 1, 0);
  rig_fire_timer (rig, 47 * GST_MSECOND);
  pull_authentic (rig, 3, 1);
  rig_assert_lists (rig, "3 1 ");
}
GST_END_TEST

GST_START_TEST (a_timer_of_a_closed_block_does_not_cut_the_next_short)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "max-block-size", 2, NULL);

  rig_push (rig, 2, 0);
  gst_test_clock_set_time (rig->clock, 15 * GST_MSECOND);
  rig_push (rig, 1, 0);
  rig_fire_timer (rig, 20 * GST_MSECOND);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  rig_assert_received (rig, 2);
  rig_fire_timer (rig, 35 * GST_MSECOND);
  pull_authentic (rig, 0, 3);
}
GST_END_TEST

GST_START_TEST (input_closes_an_overdue_block_before_the_timer_does)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  rig_push (rig, 2, GST_CLOCK_TIME_NONE);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  gst_test_clock_set_time (rig->clock, GST_SECOND);
  rig_push (rig, 1, GST_CLOCK_TIME_NONE);
  rig_assert_lists (rig, "2 ");
}
GST_END_TEST

GST_START_TEST (running_time_closes_a_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 20, NULL);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = 2.0;
  fail_unless (
      gst_harness_push_event (rig->h, gst_event_new_segment (&segment)));
  rig_push (rig, 2, 0);
  rig_push (rig, 1, 39 * GST_MSECOND);
  rig_assert_received (rig, 0);
  rig_push (rig, 1, 40 * GST_MSECOND);
  rig_assert_lists (rig, "3 ");
  pull_authentic (rig, 0, 3);
}
GST_END_TEST

GST_START_TEST (stored_flows_close_by_size_and_at_eos)
{
  g_autoptr (Rig) rig =
      rig_start ("flowsign", "period", -1, "max-block-size", 16, NULL);

  for (guint i = 0; i < 37; i++) {
    gst_test_clock_set_time (rig->clock, i * GST_SECOND);
    rig_push (rig, 1, i * GST_SECOND);
  }
  rig_assert_lists (rig, "16 16 ");
  fail_unless (gst_harness_push_event (rig->h, gst_event_new_eos ()));
  rig_assert_lists (rig, "16 16 5 ");
  pull_authentic (rig, 0, 37);
  rig_assert_stat (rig, "signed", 37);
  rig_assert_stat (rig, "blocks", 3);
}
GST_END_TEST

GST_START_TEST (a_shorter_period_frees_a_waiting_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", -1, NULL);

  rig_push (rig, 3, 0);
  g_object_set (rig->element, "period", 10, NULL);
  rig_fire_timer (rig, 10 * GST_MSECOND);
  pull_authentic (rig, 0, 3);
}
GST_END_TEST

GST_START_TEST (period_zero_frees_a_waiting_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", -1, NULL);

  rig_push (rig, 3, 0);
  g_object_set (rig->element, "period", 0, NULL);
  pull_authentic (rig, 0, 3);
}
GST_END_TEST

static GstPadProbeReturn
take_a_second (GstPad *pad, GstPadProbeInfo *info, gpointer clock)
{
  gst_test_clock_advance_time (clock, GST_SECOND);
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (a_slow_push_does_not_cut_the_next_block_short)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  gst_pad_add_probe (rig->h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER_LIST,
      take_a_second, rig->clock, NULL);
  rig_push (rig, 2, 0);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  rig_push (rig, 3, 20 * GST_MSECOND);
  gst_harness_push_event (rig->h, gst_event_new_eos ());
  rig_assert_lists (rig, "2 3 ");
}
GST_END_TEST

GST_START_TEST (a_marker_closes_a_block_when_asked)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  for (guint i = 0; i < 6; i++) {
    g_autoptr (GBytes) packet = rig_next_packet (rig, i % 2 == 1);

    g_object_set (rig->element, "flush-on-marker", i >= 2, NULL);
    assert_equals_int (rig_push_bytes (rig, packet), GST_FLOW_OK);
  }
  rig_assert_lists (rig, "4 2 ");
}
GST_END_TEST

GST_START_TEST (period_zero_signs_each_push_at_once)
{
  g_autoptr (Rig) rig =
      rig_start ("flowsign", "period", 0, "max-block-size", 4, NULL);
  GstBufferList *list = gst_buffer_list_new ();

  rig_push (rig, 1, 0);
  for (guint i = 0; i < 6; i++) {
    g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);

    gst_buffer_list_add (list, gst_buffer_new_wrapped_bytes (packet));
  }
  assert_equals_int (gst_pad_push_list (rig->h->srcpad, list), GST_FLOW_OK);
  assert_equals_int (
      gst_pad_push_list (rig->h->srcpad, gst_buffer_list_new ()), GST_FLOW_OK);
  rig_assert_lists (rig, "1 4 2 ");
  pull_authentic (rig, 0, 7);
}
GST_END_TEST

GST_START_TEST (serialized_events_and_queries_keep_their_place)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (RIG_CAPS ", a-x=1");
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  rig_note_events (rig);
  rig_push (rig, 1, 0);
  gst_harness_push_event (rig->h,
      gst_event_new_custom (
          GST_EVENT_CUSTOM_DOWNSTREAM_OOB, gst_structure_new_empty ("x")));
  rig_push (rig, 1, 0);
  gst_harness_push_event (rig->h, gst_event_new_gap (0, GST_SECOND));
  rig_push (rig, 3, 0);
  gst_harness_push_event (rig->h, gst_event_new_caps (caps));
  rig_push (rig, 4, 0);
  gst_pad_peer_query (rig->h->srcpad, drain);
  rig_push (rig, 5, 0);
  gst_harness_push_event (rig->h, gst_event_new_eos ());
  rig_assert_lists (rig, "custom-downstream-oob 2 gap 3 caps 4 5 eos ");
  pull_authentic (rig, 0, 14);
}
GST_END_TEST

GST_START_TEST (a_flush_drops_the_open_block)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  rig_push (rig, 3, 10 * GST_SECOND);
  flush (rig);
  rig_push (rig, 2, 0);
  rig_push (rig, 1, 20 * GST_MSECOND);
  rig_assert_lists (rig, "2 ");
  pull_authentic (rig, 3, 2);
}
GST_END_TEST

static GstPadProbeReturn
announce_block (GstPad *pad, GstPadProbeInfo *info, gpointer queue)
{
  g_async_queue_push (queue, pad);
  return GST_PAD_PROBE_OK;
}

/* As in a sink that prerolls. Returns the probe's id. */
static gulong
block_the_timer (Rig *rig, GAsyncQueue *blocked)
{
  gulong probe = gst_pad_add_probe (rig->h->sinkpad,
      GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER_LIST, announce_block,
      blocked, NULL);

  rig_push (rig, 2, 0);
  rig_fire_timer (rig, 20 * GST_MSECOND);
  fail_unless (
      g_async_queue_timeout_pop (blocked, 60 * G_TIME_SPAN_SECOND) != NULL);
  return probe;
}

GST_START_TEST (a_flush_unblocks_the_timer)
{
  g_autoptr (GAsyncQueue) blocked = g_async_queue_new ();
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  gulong probe = block_the_timer (rig, blocked);

  flush (rig);
  gst_pad_remove_probe (rig->h->sinkpad, probe);
  rig_push (rig, 1, 0);
  rig_fire_timer (rig, 40 * GST_MSECOND);
  pull_authentic (rig, 2, 1);
}
GST_END_TEST

static GstPadProbeReturn
refuse_list (GstPad *pad, GstPadProbeInfo *info, gpointer flow)
{
  gst_buffer_list_unref (GST_PAD_PROBE_INFO_BUFFER_LIST (info));
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GPOINTER_TO_INT (flow);
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST (a_refusal_that_the_timer_met_reaches_upstream)
{
  g_autoptr (GAsyncQueue) blocked = g_async_queue_new ();
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GBytes) packet = rig_next_packet (rig, FALSE);
  gulong probe = block_the_timer (rig, blocked);

  gst_pad_add_probe (rig->h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER_LIST,
      refuse_list, GINT_TO_POINTER (GST_FLOW_ERROR), NULL);
  gst_pad_remove_probe (rig->h->sinkpad, probe);
  assert_equals_int (rig_push_bytes (rig, packet), GST_FLOW_ERROR);
}
GST_END_TEST

GST_START_TEST (a_refusal_of_the_last_block_is_an_error)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  gst_pad_add_probe (rig->h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER_LIST,
      refuse_list, GINT_TO_POINTER (GST_FLOW_NOT_NEGOTIATED), NULL);
  rig_push (rig, 1, 0);
  gst_harness_push_event (rig->h, gst_event_new_eos ());
  rig_expect_message (rig, GST_MESSAGE_ERROR, "data stream error");
}
GST_END_TEST

GST_START_TEST (pausing_keeps_the_block_and_stopping_drops_it)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);
  g_autoptr (GBytes) packet = NULL;
  g_autoptr (GstBuffer) held = NULL;

  rig_push (rig, 2, 0);
  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  rig_fire_timer (rig, 20 * GST_MSECOND);
  pull_authentic (rig, 0, 2);

  packet = rig_next_packet (rig, FALSE);
  held = gst_buffer_new_wrapped_bytes (packet);
  gst_harness_push (rig->h, gst_buffer_ref (held));
  gst_element_set_state (rig->element, GST_STATE_READY);
  ASSERT_BUFFER_REFCOUNT (held, "held", 1);

  gst_harness_play (rig->h);
  rig_assert_stat (rig, "signed", 0);
  rig_push (rig, 1, 0);
  gst_harness_push_event (rig->h, gst_event_new_eos ());
  pull_authentic (rig, 3, 1);
}
GST_END_TEST

GST_START_TEST (buffers_keep_their_times_flags_metas_and_payload_memory)
{
  g_autoptr (Rig) rig =
      rig_start ("flowsign", "period", 0, "carriage", __i__, NULL);
  g_autoptr (GstCaps) reference =
      gst_caps_new_empty_simple ("timestamp/x-test");
  g_autoptr (GBytes) header = test_rtp_new ((TestRtp){ .payload_size = 2 });
  g_autoptr (GstBuffer) input = gst_buffer_new_wrapped_bytes (header);
  static guint8 payload[500];
  GstMapInfo map;
  guint index, length;
  gsize skip;

  gst_buffer_append_memory (input,
      gst_memory_new_wrapped (
          0, payload, sizeof payload, 0, sizeof payload, NULL, NULL));
  GST_BUFFER_PTS (input) = 3;
  GST_BUFFER_DTS (input) = 2;
  GST_BUFFER_DURATION (input) = 1;
  GST_BUFFER_FLAG_SET (
      input, GST_BUFFER_FLAG_DELTA_UNIT | GST_BUFFER_FLAG_MARKER);
  gst_buffer_add_reference_timestamp_meta (input, reference, 7, 8);
  g_autoptr (GBytes) before = bytes_of_buffer (input);

  g_autoptr (GstBuffer) output =
      gst_harness_push_and_pull (rig->h, gst_buffer_ref (input));
  fail_unless (GST_BUFFER_PTS (output) == 3 && GST_BUFFER_DTS (output) == 2 &&
      GST_BUFFER_DURATION (output) == 1);
  fail_unless (gst_buffer_has_flags (
      output, GST_BUFFER_FLAG_DELTA_UNIT | GST_BUFFER_FLAG_MARKER));
  assert_equals_uint64 (
      gst_buffer_get_reference_timestamp_meta (output, reference)->timestamp,
      7);

  fail_unless (gst_buffer_find_memory (
      output, gst_buffer_get_size (output) / 2, 1, &index, &length, &skip));
  fail_unless (gst_buffer_map_range (output, index, 1, &map, GST_MAP_READ));
  fail_unless (map.data == payload);
  gst_buffer_unmap (output, &map);

  /* Whoever else holds the input, as after a tee, sees no change. */
  g_autoptr (GBytes) after = bytes_of_buffer (input);
  test_assert_same_bytes (before, after);
}
GST_END_TEST

GST_START_TEST (a_header_in_many_memories_is_signed_whole)
{
  g_autoptr (Rig) rig =
      rig_start ("flowsign", "period", 0, "carriage", __i__, NULL);
  g_autoptr (GBytes) packet = test_rtp_new (
      (TestRtp){ .payload_size = 28, .extension = "bede0001 10aa0000" });
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (rig->key, NULL);
  g_autoptr (GBytes) original = NULL;
  GstBuffer *input = gst_buffer_new ();

  for (gsize offset = 0; offset < 48; offset += 3)
    input = gst_buffer_append (input,
        gst_buffer_new_memdup (
            (const guint8 *) g_bytes_get_data (packet, NULL) + offset, 3));
  assert_equals_int (gst_buffer_n_memory (input), gst_buffer_get_max_memory ());
  gst_harness_push (rig->h, input);

  g_autoptr (GBytes) output = rig_pull_bytes (rig);
  test_assert_verdict (
      test_judge (verifier, output, g_get_real_time (), &original), AUTHENTIC);
  test_assert_same_bytes (original, packet);
}
GST_END_TEST

GST_START_TEST (what_is_not_rtp_is_dropped_counted_and_warned_about_once)
{
  static const gchar *const not_rtp[] = { "", "80", "80c80000",
    "00000000 00000000 00000000", "90600000 00000000 00000000 bede0009" };
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, NULL);
  GstBuffer *discont = gst_buffer_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (not_rtp); i++) {
    g_autoptr (GBytes) bytes = test_bytes_from_hex (not_rtp[i]);

    assert_equals_int (rig_push_bytes (rig, bytes), GST_FLOW_OK);
  }
  GST_BUFFER_FLAG_SET (discont, GST_BUFFER_FLAG_DISCONT);
  gst_harness_push (rig->h, discont);
  rig_push (rig, 2, 0);

  rig_assert_stat (rig, "dropped", G_N_ELEMENTS (not_rtp) + 1);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "not RTP");
  rig_expect_no_complaint (rig);
  rig_assert_received (rig, 2);
  g_autoptr (GstBuffer) first = gst_harness_pull (rig->h);
  g_autoptr (GstBuffer) second = gst_harness_pull (rig->h);
  fail_unless (
      GST_BUFFER_IS_DISCONT (first) && !GST_BUFFER_IS_DISCONT (second));
}
GST_END_TEST

static Suite *
sign_blocks_suite (void)
{
  Suite *suite = suite_create ("sign-blocks");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, stalled_input_leaves_after_the_period);
  tcase_add_test (tc, a_timer_of_a_closed_block_does_not_cut_the_next_short);
  tcase_add_test (tc, input_closes_an_overdue_block_before_the_timer_does);
  tcase_add_test (tc, running_time_closes_a_block);
  tcase_add_test (tc, stored_flows_close_by_size_and_at_eos);
  tcase_add_test (tc, a_shorter_period_frees_a_waiting_block);
  tcase_add_test (tc, period_zero_frees_a_waiting_block);
  tcase_add_test (tc, a_slow_push_does_not_cut_the_next_block_short);
  tcase_add_test (tc, a_marker_closes_a_block_when_asked);
  tcase_add_test (tc, period_zero_signs_each_push_at_once);
  tcase_add_test (tc, serialized_events_and_queries_keep_their_place);
  tcase_add_test (tc, a_flush_drops_the_open_block);
  tcase_add_test (tc, a_flush_unblocks_the_timer);
  tcase_add_test (tc, a_refusal_that_the_timer_met_reaches_upstream);
  tcase_add_test (tc, a_refusal_of_the_last_block_is_an_error);
  tcase_add_test (tc, pausing_keeps_the_block_and_stopping_drops_it);
  tcase_add_loop_test (
      tc, buffers_keep_their_times_flags_metas_and_payload_memory, 0, 2);
  tcase_add_loop_test (tc, a_header_in_many_memories_is_signed_whole, 0, 2);
  tcase_add_test (tc, what_is_not_rtp_is_dropped_counted_and_warned_about_once);
  return suite;
}

GST_CHECK_MAIN (sign_blocks)
