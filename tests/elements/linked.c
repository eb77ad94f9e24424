/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The low-overhead modes through both elements. */
#include "rig.h"

#define BLOCK 16
#define N_MODES (FLOWSIG_CHAINING_HASH_CHAIN - FLOWSIG_CHAINING_SAIDA + 1)

static Rig *
start_receiver (const Rig *sender)
{
  g_autofree gchar *pem = pem_of (sender->key, FALSE, NULL);

  /* Long enough that only the test clock can end a hold. */
  return rig_start ("flowverify", "key", pem, "max-hold", 600000, "max-age", 0,
      "stream-timeout", 0, NULL);
}

static void
relay (Rig *sender, Rig *receiver, guint count)
{
  for (guint i = 0; i < count; i++)
    assert_equals_int (
        gst_harness_push (receiver->h, gst_harness_pull (sender->h)),
        GST_FLOW_OK);
}

static void
relay_all (Rig *sender, Rig *receiver)
{
  relay (sender, receiver, gst_harness_buffers_in_queue (sender->h));
}

static void
expect_originals (Rig *receiver, guint from, guint count)
{
  for (receiver->next_seq = from; receiver->next_seq < from + count;) {
    g_autoptr (GBytes) expected = rig_next_packet (receiver, FALSE);
    g_autoptr (GBytes) packet = rig_pull_bytes (receiver);

    test_assert_same_bytes (packet, expected);
  }
  assert_equals_int (gst_harness_buffers_in_queue (receiver->h), 0);
}

GST_START_TEST (eos_strands_nothing)
{
  FlowsigChaining chaining = FLOWSIG_CHAINING_SAIDA + __i__;

  g_autoptr (Rig) sender = rig_start ("flowsign", "chaining", chaining,
      "period", -1, "max-block-size", BLOCK, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);

  rig_push (sender, 2 * BLOCK + 5, 7);
  gst_harness_push_event (sender->h, gst_event_new_eos ());
  relay_all (sender, receiver);
  expect_originals (receiver, 0, 2 * BLOCK + 5);

  rig_assert_stat (sender, "signed", 2 * BLOCK + 5);
  rig_assert_stat (sender, "blocks", 3);
  rig_assert_stat (receiver, "signature-checks", 3);
  rig_assert_stat (receiver, "dropped", 0);
  rig_assert_stat (receiver, "carrier", rig_stat (sender, "carriers"));
  rig_expect_no_complaint (sender);
  rig_expect_no_complaint (receiver);
}
GST_END_TEST

GST_START_TEST (a_stall_strands_nothing)
{
  FlowsigChaining chaining = FLOWSIG_CHAINING_SAIDA + __i__;
  gboolean streams = chaining == FLOWSIG_CHAINING_EMSS ||
      chaining == FLOWSIG_CHAINING_AUGMENTED_CHAIN;

  g_autoptr (Rig) sender = rig_start ("flowsign", "chaining", chaining, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);

  rig_push (sender, 5, 7);
  rig_fire_timer (sender, 20 * GST_MSECOND);
  if (streams)
    rig_fire_timer (sender, FLOWSIG_IDLE_TIME * GST_MSECOND);
  while (gst_harness_buffers_received (receiver->h) < 5)
    relay (sender, receiver, 1);
  expect_originals (receiver, 0, 5);
}
GST_END_TEST

/* As when downstream has kept the timer waiting. */
GST_START_TEST (an_overdue_signature_rides_on_a_packet_that_is_there)
{
  g_autoptr (Rig) sender =
      rig_start ("flowsign", "chaining", FLOWSIG_CHAINING_EMSS, NULL);

  rig_push (sender, BLOCK, 7);
  gst_test_clock_wait_for_next_pending_id (sender->clock, NULL);
  gst_test_clock_set_time (sender->clock, GST_SECOND);
  rig_push (sender, 1, 7);
  rig_assert_stat (sender, "blocks", 1);
  rig_assert_stat (sender, "carriers", 0);
}
GST_END_TEST

GST_START_TEST (emss_sends_at_once_and_adds_no_latency)
{
  g_autoptr (Rig) sender =
      rig_start ("flowsign", "chaining", FLOWSIG_CHAINING_EMSS, NULL);

  rig_push (sender, 1, 7);
  rig_assert_received (sender, 1);
  assert_equals_uint64 (gst_harness_query_latency (sender->h), 0);

  gst_buffer_unref (gst_harness_pull (sender->h));
  gst_harness_push_event (sender->h, gst_event_new_gap (8, 1));
  g_autoptr (GstBuffer) carrier = gst_harness_try_pull (sender->h);
  guint32 ssrc = 0;
  gst_buffer_extract (carrier, 8, &ssrc, sizeof ssrc);
  fail_if (GUINT32_FROM_BE (ssrc) == RIG_SSRC);
  assert_equals_uint64 (GST_BUFFER_PTS (carrier), 7);
}
GST_END_TEST

GST_START_TEST (nothing_altered_or_replayed_passes)
{
  FlowsigChaining chaining = FLOWSIG_CHAINING_SAIDA + __i__;

  g_autoptr (Rig) sender =
      rig_start ("flowsign", "chaining", chaining, "period", -1, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);
  g_autoptr (GPtrArray) packets = test_packets_new ();

  rig_push (sender, BLOCK, 7);
  gst_harness_push_event (sender->h, gst_event_new_eos ());
  while (gst_harness_buffers_in_queue (sender->h) > 0)
    g_ptr_array_add (packets, rig_pull_bytes (sender));

  for (guint i = 0; i < 2 * packets->len; i++) {
    GBytes *packet = packets->pdata[i % packets->len];

    if (i < BLOCK) {
      GstBuffer *forged = gst_buffer_new_memdup (
          g_bytes_get_data (packet, NULL), g_bytes_get_size (packet));

      gst_buffer_memset (forged, 4, 0x55, 4);
      gst_harness_push (receiver->h, forged);
    }
    rig_push_bytes (receiver, packet);
  }
  gst_harness_push_event (receiver->h, gst_event_new_eos ());
  expect_originals (receiver, 0, BLOCK);
  rig_assert_stat (receiver, "dropped", 2 * BLOCK);
}
GST_END_TEST

/* An EMSS sender with three packets out, and its signature not. */
static Rig *
start_unfinished (void)
{
  Rig *sender = rig_start (
      "flowsign", "chaining", FLOWSIG_CHAINING_EMSS, "period", -1, NULL);

  rig_push (sender, 3, 7);
  return sender;
}

static void
finish (Rig *sender, Rig *receiver)
{
  gst_harness_push_event (sender->h, gst_event_new_gap (8, 1));
  relay_all (sender, receiver);
}

GST_START_TEST (latency_is_added_once_a_held_packet_has_verified)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);

  gst_bus_set_flushing (receiver->bus, TRUE);
  gst_bus_set_flushing (receiver->bus, FALSE);
  relay_all (sender, receiver);
  rig_assert_received (receiver, 0);
  assert_equals_uint64 (gst_harness_query_latency (receiver->h), 0);

  finish (sender, receiver);
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (receiver->bus, GST_MESSAGE_LATENCY);
  fail_unless (message != NULL);
  assert_equals_uint64 (
      gst_harness_query_latency (receiver->h), 600 * GST_SECOND);
}
GST_END_TEST

GST_START_TEST (events_keep_their_place_among_held_packets)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);

  rig_note_events (receiver);
  relay (sender, receiver, 2);
  gst_harness_push_event (receiver->h, gst_event_new_gap (0, 1));
  relay (sender, receiver, 1);
  /* A tree packet is proved at once, but it came after the gap. */
  rig_push_signed (receiver, sender->key, NULL, TEST_NOW);
  rig_assert_lists (receiver, "");

  finish (sender, receiver);
  rig_assert_lists (receiver, "2 gap 2 ");
}
GST_END_TEST

GST_START_TEST (held_packets_are_given_up_at_the_deadline_and_at_eos)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);

  gst_util_set_object_arg (G_OBJECT (receiver->element), "on-failure", "mark");
  relay (sender, receiver, 1);
  rig_fire_timer (receiver, 600 * GST_SECOND);
  g_autoptr (GstBuffer) marked = gst_harness_pull (receiver->h);
  assert_equals_string (
      gst_structure_get_string (
          gst_custom_meta_get_structure (
              gst_buffer_get_custom_meta (marked, "FlowsigMeta")),
          "verdict"),
      "unproved");
  rig_expect_message (receiver, GST_MESSAGE_WARNING, "expected-loss");

  gst_util_set_object_arg (G_OBJECT (receiver->element), "on-failure", "drop");
  relay_all (sender, receiver);
  gst_harness_push_event (receiver->h, gst_event_new_eos ());
  rig_assert_stat (receiver, "unproved", 3);
  rig_assert_received (receiver, 1);
  fail_unless (GST_PAD_IS_EOS (receiver->h->sinkpad));
}
GST_END_TEST

static GstPadProbeReturn
outlast_the_hold (GstPad *pad, GstPadProbeInfo *info, gpointer receiver)
{
  rig_fire_timer (receiver, 600 * GST_SECOND);
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (held_packets_outlast_a_blocked_downstream)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);
  GstClockID wait;

  relay_all (sender, receiver);
  gst_pad_add_probe (receiver->h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER,
      outlast_the_hold, receiver, NULL);
  rig_push_signed (receiver, sender->key, NULL, TEST_NOW);
  gst_buffer_unref (gst_harness_pull (receiver->h));
  gst_test_clock_wait_for_next_pending_id (receiver->clock, &wait);
  assert_equals_uint64 (gst_clock_id_get_time (wait), 1200 * GST_SECOND);
  gst_clock_id_unref (wait);

  finish (sender, receiver);
  expect_originals (receiver, 0, 3);
}
GST_END_TEST

GST_START_TEST (the_stream_outlives_a_sink_that_was_away_at_a_deadline)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);
  g_autoptr (GstPad) src = gst_pad_get_peer (receiver->h->sinkpad);

  gst_util_set_object_arg (G_OBJECT (receiver->element), "on-failure", "mark");
  relay (sender, receiver, 1);
  if (__i__)
    gst_pad_unlink (src, receiver->h->sinkpad);
  else
    gst_pad_set_active (receiver->h->sinkpad, FALSE);
  rig_fire_timer (receiver, 600 * GST_SECOND);
  while (rig_stat (receiver, "unproved") == 0)
    g_thread_yield ();
  /* The timer holds this until its push has failed. */
  GST_PAD_STREAM_LOCK (GST_PAD_PEER (receiver->h->srcpad));
  GST_PAD_STREAM_UNLOCK (GST_PAD_PEER (receiver->h->srcpad));

  if (!__i__)
    gst_pad_unlink (src, receiver->h->sinkpad);
  gst_pad_set_active (receiver->h->sinkpad, TRUE);
  gst_pad_link (src, receiver->h->sinkpad);
  rig_push_signed (receiver, sender->key, NULL, TEST_NOW);
  rig_assert_received (receiver, 1);
}
GST_END_TEST

GST_START_TEST (a_flush_frees_held_packets_and_keeps_waiting_caps)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);
  g_autoptr (GstBuffer) held = gst_harness_pull (sender->h);
  g_autoptr (GstCaps) caps = gst_caps_from_string (RIG_CAPS ", a-x=1");
  GstSegment segment;

  gst_harness_push (receiver->h, gst_buffer_ref (held));
  gst_harness_push_event (receiver->h, gst_event_new_caps (caps));
  gst_harness_push_event (receiver->h, gst_event_new_flush_start ());
  gst_harness_push_event (receiver->h, gst_event_new_flush_stop (TRUE));
  ASSERT_BUFFER_REFCOUNT (held, "held", 1);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (receiver->h, gst_event_new_segment (&segment));
  finish (sender, receiver);
  expect_originals (receiver, 1, 2);
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (receiver->h->sinkpad);
  fail_unless (gst_caps_is_equal (current, caps));
}
GST_END_TEST

GST_START_TEST (after_a_flush_carriers_wait_for_the_segment)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (sender->h, gst_event_new_flush_start ());
  gst_harness_push_event (sender->h, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (sender->h, gst_event_new_segment (&segment));
  rig_assert_received (sender, 3);
  finish (sender, receiver);
  expect_originals (receiver, 0, 3);
}
GST_END_TEST

GST_START_TEST (the_mode_changes_while_playing_without_loss)
{
  g_autoptr (Rig) sender = rig_start ("flowsign", "period", -1, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);
  guint sent = 0;

  for (guint from = 0; from <= FLOWSIG_CHAINING_HASH_CHAIN; from++) {
    for (guint to = 0; to <= FLOWSIG_CHAINING_HASH_CHAIN; to++) {
      for (guint step = 0; step < 2; step++, sent += 3) {
        g_object_set (sender->element, "chaining", step ? to : from, NULL);
        rig_push (sender, 3, 7);
      }
    }
  }
  finish (sender, receiver);
  expect_originals (receiver, 0, sent);
}
GST_END_TEST

static void
accept_chaining (Rig *receiver, const gchar *nicks)
{
  gst_util_set_object_arg (
      G_OBJECT (receiver->element), "accept-chaining", nicks);
}

GST_START_TEST (only_accepted_chainings_pass)
{
  static const gchar *const nicks[] = { "tree", "star", "saida", "emss",
    "augmented-chain", "piggyback", "hash-chain", "one-time-chain" };

  g_autoptr (Rig) sender = rig_start ("flowsign", "period", -1, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);
  guint64 refused = 0;

  gst_util_set_object_arg (
      G_OBJECT (sender->element), "chaining", nicks[__i__]);
  for (guint i = 0; i < G_N_ELEMENTS (nicks); i++) {
    gboolean accepted = i == (guint) __i__;
    guint64 checks = rig_stat (receiver, "signature-checks");

    accept_chaining (receiver, nicks[i]);
    rig_push (sender, BLOCK, 7);
    gst_harness_push_event (sender->h, gst_event_new_gap (8, 1));
    refused += accepted ? 0 : gst_harness_buffers_in_queue (sender->h);
    relay_all (sender, receiver);
    expect_originals (receiver, i * BLOCK, accepted ? BLOCK : 0);
    rig_assert_stat (receiver, "signature-checks", checks + accepted);
  }
  rig_assert_stat (receiver, "verified", BLOCK);
  rig_assert_stat (receiver, "wrong-chaining", refused);
  rig_assert_stat (receiver, "dropped", refused);
  rig_expect_message (receiver, GST_MESSAGE_WARNING, "accept-chaining");
  rig_expect_no_complaint (receiver);
}
GST_END_TEST

GST_START_TEST (every_chaining_is_accepted_by_default)
{
  g_autoptr (Rig) receiver = rig_start ("flowverify", NULL, NULL);
  guint chainings;

  g_object_get (receiver->element, "accept-chaining", &chainings, NULL);
  assert_equals_int (chainings, 0xff);
}
GST_END_TEST

GST_START_TEST (refusing_a_chaining_gives_up_its_held_packets)
{
  g_autoptr (Rig) sender = start_unfinished ();
  g_autoptr (Rig) receiver = start_receiver (sender);

  relay_all (sender, receiver);
  accept_chaining (receiver, "tree+star");
  finish (sender, receiver);
  rig_assert_stat (receiver, "unproved", 3);
  rig_assert_received (receiver, 0);
  rig_push_signed (receiver, sender->key, NULL, TEST_NOW);
  rig_assert_received (receiver, 1);
}
GST_END_TEST

GST_START_TEST (rtcp_of_a_linked_mode_needs_the_tree_accepted)
{
  FlowsigChaining chaining = FLOWSIG_CHAINING_SAIDA + __i__;

  g_autoptr (Rig) sender = rig_start ("flowsign", "chaining", chaining, NULL);
  g_autoptr (Rig) receiver = start_receiver (sender);
  g_autoptr (GBytes) report = test_bytes_from_hex ("80c90001 00001234");

  g_object_set (receiver->element, "accept-chaining", 1 << chaining, NULL);
  rig_push_bytes (sender, report);
  relay_all (sender, receiver);
  rig_assert_stat (receiver, "wrong-chaining", 1);
  rig_expect_message (receiver, GST_MESSAGE_WARNING, "Add tree");

  accept_chaining (receiver, "tree");
  rig_push_bytes (sender, report);
  relay_all (sender, receiver);
  rig_assert_received (receiver, 1);
}
GST_END_TEST

/* Its number is above that of authentic. */
GST_START_TEST (a_wrong_chaining_spoils_the_meta_of_a_frame)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GstBuffer) frame = gst_buffer_new ();

  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  for (gint i = 0; i < 2; i++) {
    accept_chaining (rig, i == __i__ ? "star" : "tree");
    rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
    g_autoptr (GstBuffer) packet = gst_harness_pull (rig->h);
    gst_buffer_copy_into (frame, packet, GST_BUFFER_COPY_META, 0, -1);
  }

  const GstStructure *fields = gst_custom_meta_get_structure (
      gst_buffer_get_custom_meta (frame, "FlowsigMeta"));
  assert_equals_string (
      gst_structure_get_string (fields, "verdict"), "wrong-chaining");
  fail_if (gst_structure_has_field (fields, "fingerprint"));
  rig_assert_stat (rig, "verified", 1);
}
GST_END_TEST

static Suite *
linked_suite (void)
{
  Suite *suite = suite_create ("linked");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (tc, eos_strands_nothing, 0, N_MODES);
  tcase_add_loop_test (tc, a_stall_strands_nothing, 0, N_MODES);
  tcase_add_test (tc, an_overdue_signature_rides_on_a_packet_that_is_there);
  tcase_add_test (tc, emss_sends_at_once_and_adds_no_latency);
  tcase_add_loop_test (tc, nothing_altered_or_replayed_passes, 0, N_MODES);
  tcase_add_test (tc, latency_is_added_once_a_held_packet_has_verified);
  tcase_add_test (tc, events_keep_their_place_among_held_packets);
  tcase_add_test (tc, held_packets_are_given_up_at_the_deadline_and_at_eos);
  tcase_add_test (tc, held_packets_outlast_a_blocked_downstream);
  tcase_add_loop_test (
      tc, the_stream_outlives_a_sink_that_was_away_at_a_deadline, 0, 2);
  tcase_add_test (tc, a_flush_frees_held_packets_and_keeps_waiting_caps);
  tcase_add_test (tc, after_a_flush_carriers_wait_for_the_segment);
  tcase_add_test (tc, the_mode_changes_while_playing_without_loss);
  tcase_add_loop_test (
      tc, only_accepted_chainings_pass, 0, FLOWSIG_CHAINING_HASH_CHAIN + 1);
  tcase_add_test (tc, every_chaining_is_accepted_by_default);
  tcase_add_test (tc, refusing_a_chaining_gives_up_its_held_packets);
  tcase_add_loop_test (
      tc, rtcp_of_a_linked_mode_needs_the_tree_accepted, 0, N_MODES);
  tcase_add_loop_test (tc, a_wrong_chaining_spoils_the_meta_of_a_frame, 0, 2);
  return suite;
}

GST_CHECK_MAIN (linked)
