/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's keys, caps, latency and warnings. */
#include "rig.h"

#include <glib/gstdio.h>

#define PROOF_EXTMAP "=(string)\"" FLOWSIG_EXTENSION_URI "\""
#define TWCC                  \
  "\"http://www.ietf.org/id/" \
  "draft-holmer-rmcat-transport-wide-cc-extensions-01\""

static void
assert_src_caps (Rig *rig, const gchar *expected)
{
  g_autoptr (GstCaps) wanted = gst_caps_from_string (expected);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->h->sinkpad);

  fail_unless (
      gst_caps_is_equal (caps, wanted), "got %s", gst_caps_to_string (caps));
}

static FlowsigVerdict
judge_next (Rig *rig, FlowsigKey *key, const gchar *context)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, context);
  g_autoptr (GBytes) packet = rig_pull_bytes (rig);

  return test_judge (verifier, packet, g_get_real_time (), NULL);
}

static guint
max_overhead (Rig *rig)
{
  guint overhead;

  g_object_get (rig->element, "max-overhead", &overhead, NULL);
  return overhead;
}

GST_START_TEST (bad_settings_refuse_to_start_and_name_the_cure)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");
  g_autofree gchar *good = pem_of (rig->key, TRUE, NULL);
  g_autofree gchar *public_half = pem_of (rig->key, FALSE, NULL);
  g_autofree gchar *locked = pem_of (rig->key, TRUE, "secret");
  const struct
  {
    const gchar *property, *value, *words;
  } cases[] = {
    { "key", NULL, "set key-file" },
    { "key-file", "/nonexistent/cam.key",
        "/nonexistent/cam.key: No such file" },
    { "key-file", good, "PEM text was given where a file name belongs" },
    { "key", public_half, "needs the private key" },
    { "key", locked, "encrypted; give its passphrase (key-passphrase)" },
    { "mutable-extensions", "3,x", "mutable-extensions takes" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_object_set (
        rig->element, "key", good, cases[i].property, cases[i].value, NULL);
    assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
        GST_STATE_CHANGE_FAILURE);
    rig_expect_message (rig, GST_MESSAGE_ERROR, cases[i].words);
  }
}
GST_END_TEST

GST_START_TEST (settings_work_up_to_their_limits)
{
  static const struct
  {
    const gchar *property;
    guint least, most;
  } ranges[] = { { "max-block-size", 1, 1024 }, { "tree-degree", 2, 1024 },
    { "expected-loss", 0, 50 }, { "extension-id", 1, 255 } };
  g_autoptr (Rig) rig = rig_new ("flowsign");

  for (gsize i = 0; i < G_N_ELEMENTS (ranges); i++) {
    const GParamSpecUInt *spec =
        G_PARAM_SPEC_UINT (g_object_class_find_property (
            G_OBJECT_GET_CLASS (rig->element), ranges[i].property));

    assert_equals_int (spec->minimum, ranges[i].least);
    assert_equals_int (spec->maximum, ranges[i].most);
    g_object_set (rig->element, ranges[i].property, ranges[i].most, NULL);
  }

  g_object_set (rig->element, "max-packet-size", 0, "period", 0,
      "mutable-extensions", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", NULL);
  assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_FAILURE);
  rig_expect_message (rig, GST_MESSAGE_ERROR, "up to 16 ids");

  g_object_set (rig->element, "mutable-extensions",
      "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16", NULL);
  rig_play (rig, RIG_CAPS);
  rig_push (rig, 1, 0);
  rig_assert_received (rig, 1);
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (secrets_cannot_be_read_back)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");
  GObjectClass *klass = G_OBJECT_GET_CLASS (rig->element);

  fail_if (
      g_object_class_find_property (klass, "key")->flags & G_PARAM_READABLE);
  fail_if (g_object_class_find_property (klass, "key-passphrase")->flags &
      G_PARAM_READABLE);

  g_autofree gchar *location = NULL;
  g_object_set (
      rig->element, "key-file", "pkcs11:object=cam?pin-value=1234", NULL);
  g_object_get (rig->element, "key-file", &location, NULL);
  assert_equals_string (location, "pkcs11:object=cam?pin-value=...");
}
GST_END_TEST

GST_START_TEST (the_key_changes_while_playing_without_loss)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "max-block-size", 2, NULL);
  g_autoptr (FlowsigKey) next = test_key_new ("ed25519");
  g_autofree gchar *locked = pem_of (next, TRUE, "secret");
  g_autofree gchar *path = NULL;

  g_close (g_file_open_tmp (NULL, &path, NULL), NULL);
  fail_unless (g_file_set_contents_full (path, locked, -1, 0, 0600, NULL));

  g_object_set (rig->element, "key-file", path, NULL);
  rig_expect_message (
      rig, GST_MESSAGE_WARNING, "Still signing with the previous key");
  rig_push (rig, 3, 0);
  g_object_set (rig->element, "key-passphrase", "secret", NULL);
  rig_push (rig, 1, 0);
  g_unlink (path);

  for (guint i = 0; i < 4; i++)
    test_assert_verdict (
        judge_next (rig, i < 2 ? rig->key : next, NULL), AUTHENTIC);
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (a_new_context_starts_with_the_next_packet)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "context", "door", NULL);

  rig_push (rig, 1, 0);
  g_object_set (rig->element, "context", "yard", NULL);
  rig_push (rig, 2, 0);
  gst_harness_push_event (rig->h, gst_event_new_eos ());
  test_assert_verdict (judge_next (rig, rig->key, "door"), AUTHENTIC);
  test_assert_verdict (judge_next (rig, rig->key, "yard"), AUTHENTIC);
  test_assert_verdict (judge_next (rig, rig->key, "door"), BAD_SIGNATURE);
}
GST_END_TEST

GST_START_TEST (caps_announce_the_extension)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, NULL);

  assert_src_caps (rig, RIG_CAPS ", extmap-14" PROOF_EXTMAP);
  g_object_set (rig->element, "extension-id", 200, NULL);
  rig_push (rig, 1, 0);
  assert_src_caps (rig, RIG_CAPS ", extmap-200" PROOF_EXTMAP);
  g_object_set (rig->element, "carriage", FLOWSIG_CARRIAGE_TRAILER, NULL);
  rig_push (rig, 1, 0);
  assert_src_caps (rig, RIG_CAPS);
  gst_harness_set_src_caps_str (rig->h, "application/x-srtp, ssrc=(uint)1");
  assert_src_caps (rig, "application/x-srtp, ssrc=(uint)1");
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (downstream_caps_reach_upstream_without_the_extension)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");
  g_autoptr (GstCaps) wanted =
      gst_caps_from_string ("application/x-rtp, payload=97");
  g_autoptr (GstCaps) other =
      gst_caps_from_string ("application/x-rtp, payload=98");

  rig->h = gst_harness_new_with_element (rig->element, "sink", "src");
  gst_harness_set_sink_caps_str (
      rig->h, "application/x-rtp, payload=97, extmap-14" PROOF_EXTMAP);
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (rig->h->srcpad, NULL);
  fail_unless (gst_caps_is_equal (caps, wanted));
  fail_unless (gst_pad_peer_query_accept_caps (rig->h->srcpad, wanted));
  fail_if (gst_pad_peer_query_accept_caps (rig->h->srcpad, other));
}
GST_END_TEST

GST_START_TEST (an_id_in_use_falls_back_to_trailers_with_one_warning)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, NULL);
  g_autoptr (GBytes) packet = test_rtp_new (
      (TestRtp){ .extension = __i__ ? NULL : "bede0001 e0aa0000" });

  if (__i__) {
    gst_harness_set_src_caps_str (rig->h, RIG_CAPS ", extmap-14=other");
    assert_src_caps (rig, RIG_CAPS ", extmap-14=other");
  }
  for (guint i = 0; i < 2; i++) {
    rig_push_bytes (rig, packet);
    test_assert_verdict (judge_next (rig, rig->key, NULL), AUTHENTIC);
  }
  rig_assert_stat (rig, "trailers", 2);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "another extension-id");
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (caps_choose_the_form_and_the_mutable_values)
{
  static const struct
  {
    const gchar *extmap, *property;
    FlowsigVerdict rewritten;
  } cases[] = {
    { ", extmap-3=" TWCC, NULL, FLOWSIG_VERDICT_AUTHENTIC },
    { ", extmap-3=<sendonly, \"urn:ietf:params:rtp-hdrext:ntp-64\", \"x\">",
        NULL, FLOWSIG_VERDICT_AUTHENTIC },
    { ", extmap-3=other", "5, 3", FLOWSIG_VERDICT_AUTHENTIC },
    { ", extmap-3=other", NULL, FLOWSIG_VERDICT_BAD_SIGNATURE },
    { ", extmap-3=" TWCC, "none", FLOWSIG_VERDICT_BAD_SIGNATURE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Rig) rig = rig_start (
        "flowsign", "period", 0, "mutable-extensions", cases[i].property, NULL);
    g_autoptr (FlowsigVerifier) verifier = test_verifier_new (rig->key, NULL);
    g_autoptr (GBytes) packet =
        test_rtp_new ((TestRtp){ .extension = "bede0001 31aabb00" });
    g_autofree gchar *caps = g_strconcat (RIG_CAPS, cases[i].extmap, NULL);

    gst_harness_set_src_caps_str (rig->h, caps);
    rig_push (rig, 1, 0);
    g_autoptr (GstBuffer) plain = gst_harness_pull (rig->h);
    assert_equals_int (gst_buffer_memcmp (plain, 12, "\xbe\xde", 2), 0);

    rig_push_bytes (rig, packet);
    g_autoptr (GstBuffer) output = gst_harness_pull (rig->h);
    gst_buffer_memset (output, 17, 0x55, 2);
    g_autoptr (GBytes) rewritten = bytes_of_buffer (output);
    assert_equals_int (
        test_judge (verifier, rewritten, g_get_real_time (), NULL),
        cases[i].rewritten);
  }
}
GST_END_TEST

GST_START_TEST (max_overhead_is_known_before_starting_and_holds)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");
  g_autoptr (GBytes) one_byte =
      test_rtp_new ((TestRtp){ .extension = "bede0001 31aabb00" });

  g_object_set (rig->element, "max-block-size", 16, NULL);
  assert_equals_int (max_overhead (rig), 176);
  rig_play (rig, RIG_CAPS);
  rig_push (rig, 16, 0);
  rig_assert_stat (rig, "added-bytes", 16 * 176);
  assert_equals_int (max_overhead (rig), 176);

  rig_push_bytes (rig, one_byte);
  rig_push (rig, 15, 0);
  assert_equals_int (max_overhead (rig), 184);
  rig_assert_stat (rig, "added-bytes", 16 * 176 + 180 + 15 * 184);

  /* An unrelated setting must not make the signer forget the stream's form. */
  g_object_set (rig->element, "max-packet-size", 1400, NULL);
  rig_push (rig, 16, 0);
  assert_equals_int (max_overhead (rig), 184);
}
GST_END_TEST

GST_START_TEST (large_packets_pass_with_one_warning_that_names_the_mtu)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, NULL);
  g_autoptr (GBytes) packet = test_rtp_new ((TestRtp){ .payload_size = 1388 });

  rig_push_bytes (rig, packet);
  rig_push_bytes (rig, packet);
  rig_assert_received (rig, 2);
  rig_assert_stat (rig, "oversized", 2);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "mtu=1244");
  rig_expect_no_complaint (rig);
}
GST_END_TEST

GST_START_TEST (latency_grows_by_the_period)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  gst_harness_set_upstream_latency (rig->h, 5 * GST_MSECOND);
  assert_equals_uint64 (gst_harness_query_latency (rig->h), 25 * GST_MSECOND);
  g_object_set (rig->element, "period", 100, NULL);
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_LATENCY);
  fail_unless (message != NULL);
  assert_equals_uint64 (gst_harness_query_latency (rig->h), 105 * GST_MSECOND);

  g_object_set (rig->element, "period", -1, NULL);
  assert_equals_uint64 (gst_harness_query_latency (rig->h), 5 * GST_MSECOND);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "period=-1");
}
GST_END_TEST

static Suite *
sign_settings_suite (void)
{
  Suite *suite = suite_create ("sign-settings");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, bad_settings_refuse_to_start_and_name_the_cure);
  tcase_add_test (tc, settings_work_up_to_their_limits);
  tcase_add_test (tc, secrets_cannot_be_read_back);
  tcase_add_test (tc, the_key_changes_while_playing_without_loss);
  tcase_add_test (tc, a_new_context_starts_with_the_next_packet);
  tcase_add_test (tc, caps_announce_the_extension);
  tcase_add_test (tc, downstream_caps_reach_upstream_without_the_extension);
  tcase_add_loop_test (
      tc, an_id_in_use_falls_back_to_trailers_with_one_warning, 0, 2);
  tcase_add_test (tc, caps_choose_the_form_and_the_mutable_values);
  tcase_add_test (tc, max_overhead_is_known_before_starting_and_holds);
  tcase_add_test (tc, large_packets_pass_with_one_warning_that_names_the_mtu);
  tcase_add_test (tc, latency_grows_by_the_period);
  return suite;
}

GST_CHECK_MAIN (sign_settings)
