/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowverify tells the application. */
#include "rig.h"

static void
expect_stream_message (
    Rig *rig, const gchar *name, FlowsigKey *key, const gchar *reason)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      rig->bus, 60 * GST_SECOND, GST_MESSAGE_ELEMENT);
  guint ssrc;

  fail_unless (message != NULL && gst_message_has_name (message, name));
  const GstStructure *fields = gst_message_get_structure (message);
  fail_unless (
      gst_structure_get_uint (fields, "ssrc", &ssrc) && ssrc == RIG_SSRC);
  assert_equals_string (gst_structure_get_string (fields, "fingerprint"),
      flowsig_key_get_fingerprint (key));
  assert_equals_string (gst_structure_get_string (fields, "reason"), reason);
}

static guint
count_messages (Rig *rig, GstMessageType type)
{
  guint count = 0;

  for (GstMessage *message; (message = gst_bus_pop_filtered (rig->bus, type));
       count++)
    gst_message_unref (message);
  return count;
}

static Rig *
start_authentic (void)
{
  Rig *rig = rig_start ("flowverify", NULL, NULL);

  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  expect_stream_message (rig, "flowsig-authentic", rig->key, NULL);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  return rig;
}

GST_START_TEST (a_stream_is_authentic_then_lost_then_authentic)
{
  g_autoptr (Rig) rig = start_authentic ();

  /* A forger beside the genuine sender changes nothing. */
  gst_test_clock_set_time (rig->clock, GST_SECOND);
  rig_push (rig, 5, 0);
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_fire_timer (rig, 2 * GST_SECOND);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  assert_equals_int (count_messages (rig, GST_MESSAGE_ELEMENT), 0);

  rig_fire_timer (rig, 3 * GST_SECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "silence");

  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  expect_stream_message (rig, "flowsig-authentic", rig->key, NULL);
  rig_push (rig, 1, 0);
  rig_fire_timer (rig, 5 * GST_SECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "unsigned");
}
GST_END_TEST

GST_START_TEST (a_pause_does_not_count_towards_the_timeout)
{
  g_autoptr (Rig) rig = start_authentic ();

  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  gst_test_clock_set_time (rig->clock, 60 * GST_SECOND);
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  g_object_set (rig->element, "stream-timeout", 500, NULL);
  rig_fire_timer (rig, 60500 * GST_MSECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "silence");
}
GST_END_TEST

/* Holds downstream up past the stream's timeout, until 5 s. */
static GstPadProbeReturn
stall (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Rig *rig = data;

  rig_fire_timer (rig, 2 * GST_SECOND);
  gst_test_clock_set_time (rig->clock, 5 * GST_SECOND);
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (a_blocked_downstream_is_not_silence)
{
  g_autoptr (Rig) rig = start_authentic ();
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  /* A packet would put the timeout off by itself. */
  gst_test_clock_set_time (rig->clock, __i__ == 0 ? 0 : GST_SECOND);
  gst_pad_add_probe (rig->h->sinkpad,
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      stall, rig, NULL);
  if (__i__ == 0)
    rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  else if (__i__ == 1)
    gst_harness_push_event (rig->h, gst_event_new_gap (0, 1));
  else
    gst_pad_peer_query (rig->h->srcpad, drain);
  assert_equals_int (count_messages (rig, GST_MESSAGE_ELEMENT), 0);

  /* The silence before the stall still counts. */
  rig_fire_timer (rig, (__i__ == 0 ? 7 : 6) * GST_SECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "silence");
}
GST_END_TEST

static GstPadProbeReturn
play_a_frame (GstPad *pad, GstPadProbeInfo *info, gpointer clock)
{
  gst_test_clock_advance_time (clock, 40 * GST_MSECOND);
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_sink_that_keeps_pace_hides_no_loss)
{
  g_autoptr (Rig) rig = start_authentic ();

  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  gst_pad_add_probe (rig->h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, play_a_frame,
      rig->clock, NULL);
  rig_push (rig, 49, 0);
  rig_fire_timer (rig, 2 * GST_SECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "unsigned");
}
GST_END_TEST

GST_START_TEST (a_stream_that_ends_is_not_lost)
{
  g_autoptr (Rig) rig = start_authentic ();

  gst_harness_push_event (rig->h, gst_event_new_eos ());
  rig_fire_timer (rig, 2 * GST_SECOND);
  gst_element_set_state (rig->element, GST_STATE_READY);
  assert_equals_int (count_messages (rig, GST_MESSAGE_ELEMENT), 0);
}
GST_END_TEST

GST_START_TEST (a_new_signer_is_announced_but_cannot_flood_the_bus)
{
  g_autoptr (Rig) rig = start_authentic ();
  g_autoptr (FlowsigKey) next = test_key_new (NULL);
  g_autofree gchar *first_pem = pem_of (rig->key, FALSE, NULL);
  g_autofree gchar *next_pem = pem_of (next, FALSE, NULL);
  g_autofree gchar *both = g_strconcat (first_pem, next_pem, NULL);

  g_object_set (rig->element, "key", both, NULL);
  for (guint i = 0; i < 10; i++)
    rig_push_signed (rig, i % 2 ? next : rig->key, NULL, g_get_real_time ());
  expect_stream_message (rig, "flowsig-authentic", next, NULL);
  assert_equals_int (count_messages (rig, GST_MESSAGE_ELEMENT), 0);
}
GST_END_TEST

GST_START_TEST (streams_past_the_limit_pass_unannounced)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", "max-age", 0, NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) originals = test_packets_new ();

  while (originals->len < 4097)
    g_ptr_array_add (
        originals, test_rtp_new ((TestRtp){ .ssrc = originals->len }));
  g_autoptr (GPtrArray) packets = test_sign (signer, originals, TEST_NOW);
  for (guint i = 0; i < packets->len; i++)
    rig_push_bytes (rig, packets->pdata[i]);
  rig_assert_received (rig, 4097);
  assert_equals_int (count_messages (rig, GST_MESSAGE_ELEMENT), 4096);
}
GST_END_TEST

GST_START_TEST (warnings_name_the_likely_cause)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (FlowsigKey) stranger = test_key_new (NULL);
  g_autofree gchar *hint =
      g_strdup_printf ("unknown key, whose fingerprint starts with %.8s",
          flowsig_key_get_fingerprint (stranger));

  rig_push (rig, 1, 0);
  rig_expect_message (
      rig, GST_MESSAGE_WARNING, "extension-id. A relay that rewrites packets");
  rig_push_signed (rig, stranger, NULL, g_get_real_time ());
  rig_expect_message (rig, GST_MESSAGE_WARNING, hint);
  rig_push_signed (rig, rig->key, "other", g_get_real_time ());
  rig_expect_message (rig, GST_MESSAGE_WARNING, "context");
  gst_test_clock_set_time (rig->clock, 10 * GST_SECOND);
  rig_push_signed (rig, rig->key, "other", g_get_real_time ());
  rig_expect_message (rig, GST_MESSAGE_WARNING, "needs frame proofs");
  rig_push_signed (rig, rig->key, NULL, g_get_real_time () - G_TIME_SPAN_HOUR);
  rig_expect_message (
      rig, GST_MESSAGE_WARNING, "s behind this machine's clock");
  gst_test_clock_set_time (rig->clock, 20 * GST_SECOND);
  rig_push_signed (rig, rig->key, NULL, g_get_real_time () + G_TIME_SPAN_HOUR);
  rig_expect_message (rig, GST_MESSAGE_WARNING,
      "ahead of this machine's clock, a skew beyond max-age. Synchronise the "
      "clocks; max-age=0");
}
GST_END_TEST

GST_START_TEST (a_flood_is_throttled_and_named)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", "max-failed-checks", 2, NULL);
  g_autoptr (GPtrArray) forged =
      rig_sign (rig, rig->key, "other", 200, g_get_real_time ());
  gint64 start = g_get_real_time ();

  for (guint i = 0; i < forged->len; i++)
    rig_push_bytes (rig, forged->pdata[i]);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "bad signature");
  rig_expect_message (rig, GST_MESSAGE_WARNING, "max-failed-checks");

  guint64 checks = rig_stat (rig, "signature-checks");
  fail_unless (checks <=
      3 + (guint64) (g_get_real_time () - start) * 2 / G_TIME_SPAN_SECOND);
  rig_assert_stat (rig, "throttled", forged->len - checks);
  rig_assert_stat (rig, "dropped", forged->len);

  g_object_set (rig->element, "max-failed-checks", 0, NULL);
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_assert_received (rig, 1);
}
GST_END_TEST

GST_START_TEST (warnings_are_rate_limited_and_count_the_rest)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  const GstStructure *details;
  guint64 packets;

  rig_push (rig, 100, 0);
  gst_test_clock_set_time (rig->clock, 10 * GST_SECOND - 1);
  rig_push (rig, 1, 0);
  assert_equals_int (count_messages (rig, GST_MESSAGE_WARNING), 1);

  gst_test_clock_set_time (rig->clock, 10 * GST_SECOND);
  rig_push (rig, 1, 0);
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_WARNING);
  gst_message_parse_warning_details (message, &details);
  assert_equals_string (
      gst_structure_get_string (details, "verdict"), "unsigned");
  fail_unless (gst_structure_get_uint64 (details, "packets", &packets));
  assert_equals_uint64 (packets, 101);
}
GST_END_TEST

GST_START_TEST (duplicates_warn_only_when_they_are_all_that_comes)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 1, g_get_real_time ());

  rig_push_bytes (rig, packets->pdata[0]);
  rig_push_bytes (rig, packets->pdata[0]);
  rig_expect_no_complaint (rig);
  rig_fire_timer (rig, 2 * GST_SECOND);
  expect_stream_message (rig, "flowsig-lost", rig->key, "replayed");
  rig_push_bytes (rig, packets->pdata[0]);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "replayed");
}
GST_END_TEST

GST_START_TEST (packets_from_a_slower_path_get_a_warning)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", "max-age", 0, NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) originals = test_rtp_stream_new ((TestRtp){ 0 }, 8);

  flowsig_signer_set_chaining (
      signer, __i__ ? FLOWSIG_CHAINING_HASH_CHAIN : FLOWSIG_CHAINING_TREE);
  g_autoptr (GPtrArray) older = test_sign (signer, originals, TEST_NOW);
  g_autoptr (GPtrArray) newer =
      test_sign (signer, originals, TEST_NOW + 3 * G_TIME_SPAN_SECOND);

  for (guint i = 0; i < older->len - 1; i++)
    rig_push_bytes (rig, older->pdata[i]);
  for (guint i = 0; i < 2 * newer->len; i++)
    rig_push_bytes (rig, newer->pdata[i % newer->len]);
  rig_assert_stat (rig, "replayed", 8);
  rig_expect_no_complaint (rig);

  rig_push_bytes (rig, older->pdata[older->len - 1]);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "raise replay-window");
}
GST_END_TEST

static Suite *
verify_messages_suite (void)
{
  Suite *suite = suite_create ("verify-messages");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, a_stream_is_authentic_then_lost_then_authentic);
  tcase_add_test (tc, a_pause_does_not_count_towards_the_timeout);
  tcase_add_loop_test (tc, a_blocked_downstream_is_not_silence, 0, 3);
  tcase_add_test (tc, a_sink_that_keeps_pace_hides_no_loss);
  tcase_add_test (tc, a_stream_that_ends_is_not_lost);
  tcase_add_test (tc, a_new_signer_is_announced_but_cannot_flood_the_bus);
  tcase_add_test (tc, streams_past_the_limit_pass_unannounced);
  tcase_add_test (tc, warnings_name_the_likely_cause);
  tcase_add_test (tc, a_flood_is_throttled_and_named);
  tcase_add_test (tc, warnings_are_rate_limited_and_count_the_rest);
  tcase_add_test (tc, duplicates_warn_only_when_they_are_all_that_comes);
  tcase_add_loop_test (tc, packets_from_a_slower_path_get_a_warning, 0, 2);
  return suite;
}

GST_CHECK_MAIN (verify_messages)
