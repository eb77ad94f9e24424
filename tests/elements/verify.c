/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowverify passes, and in what shape. */
#include "rig.h"

static const GstStructure *
meta_of (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "FlowsigMeta");

  fail_unless (meta != NULL);
  return gst_custom_meta_get_structure (meta);
}

/* One packet for each verdict but authentic, in the order of the enum. */
static void
push_each_kind_of_bad (Rig *rig)
{
  g_autoptr (FlowsigKey) stranger = test_key_new (NULL);
  g_autoptr (GBytes) junk = test_bytes_from_hex ("010203");
  g_autoptr (GPtrArray) twice =
      rig_sign (rig, rig->key, NULL, 1, g_get_real_time ());

  rig_push_bytes (rig, twice->pdata[0]);
  gst_buffer_unref (gst_harness_pull (rig->h));

  rig_push (rig, 1, 0);
  assert_equals_int (rig_push_bytes (rig, junk), GST_FLOW_OK);
  rig_push_signed (rig, stranger, NULL, g_get_real_time ());
  rig_push_signed (rig, rig->key, "other", g_get_real_time ());
  assert_equals_int (rig_push_bytes (rig, twice->pdata[0]), GST_FLOW_OK);
  rig_push_signed (rig, rig->key, NULL, TEST_NOW);
}

static const gchar *const bad_verdicts[] = { "unsigned", "malformed",
  "unknown-key", "bad-signature", "replayed", "stale" };

GST_START_TEST (originals_come_back_at_once_with_their_meta)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) originals =
      test_rtp_stream_new ((TestRtp){ .padded = TRUE, .payload_size = 50 }, 4);
  gint64 now = g_get_real_time ();
  guint64 signed_time;

  g_ptr_array_add (originals, test_rtp_new ((TestRtp){ .payload_size = 0 }));
  flowsig_signer_set_carriage (signer, __i__);
  g_autoptr (GPtrArray) packets = test_sign (signer, originals, now);

  for (guint i = 0; i < packets->len; i++) {
    GBytes *packet = packets->pdata[i];
    /* Writable, shared and read-only input each take a path of their own. */
    GstBuffer *input = i == 0
        ? gst_buffer_new_wrapped_bytes (packet)
        : gst_buffer_new_memdup (
              g_bytes_get_data (packet, NULL), g_bytes_get_size (packet));
    GST_BUFFER_DTS (input) = i;
    g_autoptr (GstBuffer) kept = i < 2 ? gst_buffer_ref (input) : NULL;

    gst_harness_push (rig->h, input);
    g_autoptr (GstBuffer) output = gst_harness_try_pull (rig->h);
    g_autoptr (GBytes) bytes = bytes_of_buffer (output);
    test_assert_same_bytes (bytes, originals->pdata[i]);
    assert_equals_uint64 (GST_BUFFER_DTS (output), i);
    if (kept)
      gst_check_buffer_data (
          kept, g_bytes_get_data (packet, NULL), g_bytes_get_size (packet));
    else
      assert_equals_int (gst_buffer_n_memory (output), 1);

    g_autoptr (GstBuffer) copy = gst_buffer_copy (output);
    assert_equals_string (
        gst_structure_get_string (meta_of (copy), "verdict"), "authentic");
    assert_equals_string (
        gst_structure_get_string (meta_of (copy), "fingerprint"),
        flowsig_key_get_fingerprint (rig->key));
    fail_unless (
        gst_structure_get_uint64 (meta_of (copy), "signed-time", &signed_time));
    assert_equals_uint64 (signed_time, now / 1000);
  }
  rig_assert_stat (rig, "verified", 5);
  rig_assert_stat (rig, "signature-checks", 1);
  gst_harness_set_upstream_latency (rig->h, 7);
  assert_equals_uint64 (gst_harness_query_latency (rig->h), 7);
}
GST_END_TEST

GST_START_TEST (everything_else_is_dropped_and_counted)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  push_each_kind_of_bad (rig);
  rig_assert_received (rig, 1);
  for (gsize i = 0; i < G_N_ELEMENTS (bad_verdicts); i++)
    rig_assert_stat (rig, bad_verdicts[i], 1);
  rig_assert_stat (rig, "dropped", 6);
  rig_assert_stat (rig, "verified", 1);
}
GST_END_TEST

GST_START_TEST (marking_passes_everything_and_names_no_signer)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  push_each_kind_of_bad (rig);
  for (gsize i = 0; i < G_N_ELEMENTS (bad_verdicts); i++) {
    g_autoptr (GstBuffer) output = gst_harness_try_pull (rig->h);

    assert_equals_string (
        gst_structure_get_string (meta_of (output), "verdict"),
        bad_verdicts[i]);
    assert_equals_int (gst_structure_n_fields (meta_of (output)), 1);
    assert_equals_int (
        gst_buffer_get_size (output), i == FLOWSIG_VERDICT_MALFORMED ? 3 : 112);
  }
  rig_assert_stat (rig, "dropped", 0);
}
GST_END_TEST

GST_START_TEST (an_earlier_verdict_does_not_survive)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  g_autoptr (GstBuffer) output =
      gst_harness_push_and_pull (rig->h, gst_harness_pull (rig->h));
  assert_equals_int (
      gst_buffer_get_n_meta (output, gst_meta_get_info ("FlowsigMeta")->api),
      1);
  assert_equals_string (
      gst_structure_get_string (meta_of (output), "verdict"), "unsigned");
}
GST_END_TEST

/* A letter for each packet: a, b and c are signers, and u is unsigned. A frame
 * of them has these metas, each with its earliest packet. */
static const gchar *const frames[][2] = {
  { "aaaa", "authentic a 3, " },
  { "abba", "authentic a 3, authentic b 2, " },
  { "uaa", "unsigned, " },
  { "aua", "unsigned, " },
  { "abu", "unsigned, " },
  { "abca", "wrong-signer, " },
};

GST_START_TEST (a_frame_has_the_verdict_of_its_weakest_packet)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", "max-age", 0, NULL);
  g_autoptr (FlowsigKey) b = test_key_new (NULL);
  g_autoptr (FlowsigKey) c = test_key_new (NULL);
  FlowsigKey *keys[] = { rig->key, b, c };
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (GstBuffer) frame = gst_buffer_new ();
  const gchar *letters = frames[__i__][0];
  gpointer cursor = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++) {
    g_autofree gchar *pem = pem_of (keys[i], FALSE, NULL);

    g_string_append (text, pem);
  }
  g_object_set (rig->element, "key", text->str, NULL);
  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  for (gint i = 0; letters[i]; i++) {
    if (letters[i] == 'u')
      rig_push (rig, 1, 0);
    else
      rig_push_signed (rig, keys[letters[i] - 'a'], NULL, TEST_NOW - i * 1000L);
    g_autoptr (GstBuffer) packet = gst_harness_pull (rig->h);
    gst_buffer_copy_into (frame, packet, GST_BUFFER_COPY_META, 0, -1);
  }

  g_autoptr (GstBuffer) copy = gst_buffer_copy (frame);
  g_string_truncate (text, 0);
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (copy, &cursor));) {
    GstStructure *fields =
        gst_custom_meta_get_structure ((GstCustomMeta *) meta);
    guint64 time = 0;

    g_string_append (text, gst_structure_get_string (fields, "verdict"));
    gst_structure_get_uint64 (fields, "signed-time", &time);
    for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
      if (g_strcmp0 (gst_structure_get_string (fields, "fingerprint"),
              flowsig_key_get_fingerprint (keys[i])) == 0)
        g_string_append_printf (
            text, " %c %d", "abc"[i], (gint) (TEST_NOW / 1000 - time));
    g_string_append (text, ", ");
  }
  assert_equals_string (text->str, frames[__i__][1]);
}
GST_END_TEST

GST_START_TEST (a_copy_keeps_the_fields_that_an_application_added)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  g_autoptr (GstBuffer) output = gst_harness_pull (rig->h);
  gst_structure_set ((GstStructure *) meta_of (output), "door", G_TYPE_STRING,
      "north", "floor", G_TYPE_INT, 2, NULL);

  g_autoptr (GstBuffer) copy = gst_buffer_copy (output);
  assert_equals_int (gst_structure_n_fields (meta_of (copy)), 5);
  fail_unless (gst_structure_is_equal (meta_of (copy), meta_of (output)));

  /* Even under a name of ours, with another type. */
  gst_structure_set ((GstStructure *) meta_of (output), "level", G_TYPE_DOUBLE,
      0.5, "intact", G_TYPE_STRING, "yes", NULL);
  g_autoptr (GstBuffer) frame = gst_buffer_copy (output);
  gst_buffer_copy_into (frame, output, GST_BUFFER_COPY_META, 0, -1);
  fail_unless (gst_structure_is_equal (meta_of (frame), meta_of (output)));
}
GST_END_TEST

GST_START_TEST (lists_are_filtered_and_drops_are_not_discontinuities)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 3, g_get_real_time ());

  for (guint round = 0; round < 2; round++) {
    GstBufferList *list = gst_buffer_list_new ();

    for (guint i = 0; i < packets->len; i++) {
      GstBuffer *junk = gst_buffer_new ();

      if (i == 1)
        GST_BUFFER_FLAG_SET (junk, GST_BUFFER_FLAG_DISCONT);
      gst_buffer_list_add (list, junk);
      gst_buffer_list_add (
          list, gst_buffer_new_wrapped_bytes (packets->pdata[i]));
    }
    assert_equals_int (gst_pad_push_list (rig->h->srcpad, list), GST_FLOW_OK);
  }
  rig_assert_lists (rig, "3 ");
  for (guint i = 0; i < packets->len; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (rig->h);

    assert_equals_int (GST_BUFFER_IS_DISCONT (output), i == 1);
  }
}
GST_END_TEST

GST_START_TEST (a_long_list_loses_only_its_forgeries_and_copies)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 150, g_get_real_time ());
  GstBufferList *list = gst_buffer_list_new ();

  for (guint i = 0; i < packets->len; i++) {
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (packets->pdata[i]);

    if (i % 10 == 3) {
      GstBuffer *forgery = gst_buffer_copy_deep (buffer);

      gst_buffer_memset (forgery, 4, 0xff, 4);
      gst_buffer_list_add (list, forgery);
    }
    gst_buffer_list_add (list, buffer);
    if (i % 10 == 7)
      gst_buffer_list_add (list, gst_buffer_ref (buffer));
  }
  assert_equals_int (gst_pad_push_list (rig->h->srcpad, list), GST_FLOW_OK);
  rig_assert_lists (rig, "150 ");
  rig_assert_stat (rig, "bad-signature", 15);
  rig_assert_stat (rig, "replayed", 15);
}
GST_END_TEST

GST_START_TEST (replay_stays_closed_through_flushes_and_new_settings)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 2, g_get_real_time ());
  g_autofree gchar *pem = pem_of (rig->key, FALSE, NULL);

  rig_push_bytes (rig, packets->pdata[0]);
  gst_harness_push_event (rig->h, gst_event_new_flush_start ());
  gst_harness_push_event (rig->h, gst_event_new_flush_stop (TRUE));
  gst_harness_set_src_caps_str (rig->h, RIG_CAPS);

  g_object_set (rig->element, "context", "other", NULL);
  rig_push_bytes (rig, packets->pdata[1]);
  rig_assert_stat (rig, "bad-signature", 1);
  g_object_set (rig->element, "context", "", "key", NULL, NULL);
  rig_push_bytes (rig, packets->pdata[1]);
  rig_assert_stat (rig, "unknown-key", 1);

  g_object_set (rig->element, "key", pem, NULL);
  rig_push_bytes (rig, packets->pdata[0]);
  rig_push_bytes (rig, packets->pdata[1]);
  rig_assert_stat (rig, "replayed", 1);
  rig_assert_received (rig, 2);
}
GST_END_TEST

GST_START_TEST (the_time_limits_reach_the_verifier)
{
  g_autoptr (Rig) rig =
      rig_start ("flowverify", "max-age", 0, "replay-window", 100, NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) one = test_rtp_stream_new ((TestRtp){ 0 }, 1);
  g_autoptr (GPtrArray) too_late = test_sign (signer, one, TEST_NOW);
  g_autoptr (GPtrArray) late = test_sign (signer, one, TEST_NOW + 1000);
  g_autoptr (GPtrArray) newest = test_sign (signer, one, TEST_NOW + 101000);

  rig_push_bytes (rig, newest->pdata[0]);
  rig_push_bytes (rig, late->pdata[0]);
  rig_push_bytes (rig, too_late->pdata[0]);
  rig_assert_stat (rig, "verified", 2);
  rig_assert_stat (rig, "replayed", 1);
}
GST_END_TEST

#define EXTMAP(id) ", extmap-" #id "=\"" FLOWSIG_EXTENSION_URI "\""

static void
assert_caps (Rig *rig, const gchar *text)
{
  g_autoptr (GstCaps) expected = gst_caps_from_string (text);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->h->sinkpad);

  fail_unless (gst_caps_is_equal (caps, expected));
}

GST_START_TEST (caps_give_the_id_unless_the_user_did)
{
  g_autoptr (Rig) rig = rig_new ("flowverify");
  g_autoptr (FlowsigSigner) signer = test_signer_new (rig->key, NULL);
  g_autoptr (GPtrArray) originals = test_rtp_stream_new ((TestRtp){ 0 }, 2);

  flowsig_signer_set_extension (signer, 7, FALSE);
  g_autoptr (GPtrArray) packets =
      test_sign (signer, originals, g_get_real_time ());
  /* Two signers in series, of which the last is undone first. */
  rig_play (rig, RIG_CAPS EXTMAP (14) EXTMAP (7));
  rig_push_bytes (rig, packets->pdata[0]);
  assert_caps (rig, RIG_CAPS EXTMAP (14));
  g_object_set (rig->element, "extension-id", 14, NULL);
  rig_push_bytes (rig, packets->pdata[1]);
  rig_assert_stat (rig, "verified", 1);
  rig_assert_stat (rig, "unsigned", 1);
  assert_caps (rig, RIG_CAPS EXTMAP (7));
}
GST_END_TEST

GST_START_TEST (without_a_trusted_key_it_refuses_to_start)
{
  g_autoptr (Rig) rig = rig_new ("flowverify");
  g_autofree gchar *private_half = pem_of (rig->key, TRUE, NULL);
  const gchar *const cases[][2] = { { NULL, "no trusted key" },
    { private_half, "give NAME.pub" }, { "hello", "no key here" } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_object_set (rig->element, "key", cases[i][0], NULL);
    assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
        GST_STATE_CHANGE_FAILURE);
    rig_expect_message (rig, GST_MESSAGE_ERROR, cases[i][1]);
  }
}
GST_END_TEST

GST_START_TEST (keys_that_fail_to_load_while_playing_trust_nobody)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  g_object_set (rig->element, "key-file", "/nonexistent/cam.pub", NULL);
  rig_expect_message (rig, GST_MESSAGE_ERROR, "Trusting nobody");
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_assert_received (rig, 0);
  g_object_set (rig->element, "key-file", NULL, NULL);
  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_assert_received (rig, 1);
}
GST_END_TEST

static Suite *
verify_suite (void)
{
  Suite *suite = suite_create ("verify");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (tc, originals_come_back_at_once_with_their_meta, 0, 2);
  tcase_add_test (tc, everything_else_is_dropped_and_counted);
  tcase_add_test (tc, marking_passes_everything_and_names_no_signer);
  tcase_add_test (tc, an_earlier_verdict_does_not_survive);
  tcase_add_loop_test (tc, a_frame_has_the_verdict_of_its_weakest_packet, 0,
      G_N_ELEMENTS (frames));
  tcase_add_test (tc, a_copy_keeps_the_fields_that_an_application_added);
  tcase_add_test (tc, lists_are_filtered_and_drops_are_not_discontinuities);
  tcase_add_test (tc, a_long_list_loses_only_its_forgeries_and_copies);
  tcase_add_test (tc, replay_stays_closed_through_flushes_and_new_settings);
  tcase_add_test (tc, the_time_limits_reach_the_verifier);
  tcase_add_test (tc, caps_give_the_id_unless_the_user_did);
  tcase_add_test (tc, without_a_trusted_key_it_refuses_to_start);
  tcase_add_test (tc, keys_that_fail_to_load_while_playing_trust_nobody);
  return suite;
}

GST_CHECK_MAIN (verify)
