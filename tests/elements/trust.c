/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Certificates, rotation, request-key, ssrc-map and RTCP, through both
 * elements. */
#include "pki.h"
#include "rig.h"

#include <gst/rtp/rtp.h>

#define RR "80c90001 00001234"
#define GATE "gate.cams.example"
#define YARD "yard.cams.example"

static gint64 utc = TEST_NOW;

/* The elements get this one in place of GLib's. */
__attribute__ ((visibility ("default"))) gint64
g_get_real_time (void)
{
  return utc;
}

typedef struct
{
  Rig *sign, *verify;
  /* One packet in this many is lost, unless it is 0. */
  guint loss;
} Pair;

static const TestFleet *fleet;
static Pair pair;

static void
set_up (void)
{
  fleet = test_fleet ();
  utc = TEST_NOW;
  pair = (Pair){ rig_new ("flowsign"), rig_new ("flowverify") };
  g_object_set (pair.sign->element, "period", 0, "key",
      test_cert_private_pem (fleet->gate), "certificate-file",
      TEST_CERT_FILE (fleet->site, fleet->gate), NULL);
  g_object_set (pair.verify->element, "key", NULL, "ca-file",
      TEST_CERT_FILE (fleet->root), NULL);
}

static void
tear_down (void)
{
  rig_free (pair.verify);
  rig_free (pair.sign);
}

#define set_signer(...) g_object_set (pair.sign->element, __VA_ARGS__, NULL)
#define set_verifier(...) g_object_set (pair.verify->element, __VA_ARGS__, NULL)
#define expect_warning(words) \
  rig_expect_message (pair.verify, GST_MESSAGE_WARNING, words)

static void
play (void)
{
  rig_play (pair.sign, RIG_CAPS);
  rig_play (pair.verify, RIG_CAPS);
}

/* What comes out of the verifier, if anything. Takes the bytes. */
static GstBuffer *
relay (GBytes *taken, gboolean lose)
{
  g_autoptr (GBytes) plain = taken;

  utc += 20 * G_TIME_SPAN_MILLISECOND;
  assert_equals_int (rig_push_bytes (pair.sign, plain), GST_FLOW_OK);
  g_autoptr (GBytes) sent = rig_pull_bytes (pair.sign);
  if (!lose)
    assert_equals_int (rig_push_bytes (pair.verify, sent), GST_FLOW_OK);

  GstBuffer *buffer = gst_harness_try_pull (pair.verify->h);
  if (buffer) {
    g_autoptr (GBytes) received = bytes_of_buffer (buffer);

    test_assert_same_bytes (received, plain);
  }
  return buffer;
}

static gboolean
passes (GBytes *taken)
{
  g_autoptr (GstBuffer) buffer = relay (taken, FALSE);

  return buffer != NULL;
}

#define rtp_passes(id) passes (test_rtp_new ((TestRtp){ .ssrc = (id) }))
#define hex_passes(hex) passes (test_bytes_from_hex (hex))

static const gchar *
meta_field (GstBuffer *buffer, const gchar *field)
{
  fail_unless (buffer != NULL);
  return gst_structure_get_string (
      gst_custom_meta_get_structure (
          gst_buffer_get_custom_meta (buffer, "FlowsigMeta")),
      field);
}

static void
expect_name (const gchar *name)
{
  g_autoptr (GstBuffer) buffer =
      relay (rig_next_packet (pair.sign, FALSE), FALSE);

  assert_equals_string (meta_field (buffer, "name"), name);
}

/* Fifty packets are a second. */
static void
send_packets (guint count)
{
  for (guint i = 1; i <= count; i++) {
    GstBuffer *buffer = relay (
        rig_next_packet (pair.sign, FALSE), pair.loss && i % pair.loss == 0);

    gst_clear_buffer (&buffer);
  }
}

GST_START_TEST (a_late_joiner_learns_the_name_quietly)
{
  set_verifier ("expected-name", ".cams.example");
  play ();
  pair.loss = 1;
  send_packets (5);
  pair.loss = 5;
  send_packets (100);
  fail_unless (rig_stat (pair.verify, "unknown-key") > 0);
  expect_name (GATE);

  g_autoptr (GstMessage) message = gst_bus_pop (pair.verify->bus);
  while (!gst_message_has_name (message, "flowsig-authentic")) {
    fail_if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING);
    gst_message_unref (message);
    message = gst_bus_pop (pair.verify->bus);
  }
  assert_equals_string (
      gst_structure_get_string (gst_message_get_structure (message), "name"),
      GATE);
}
GST_END_TEST

GST_START_TEST (a_new_name_for_the_same_key_is_announced)
{
  const TestCert *renamed =
      TEST_CERT (YARD, .issuer = fleet->site, .same_key_as = fleet->gate);
  g_autoptr (GString) names = g_string_new (NULL);

  play ();
  send_packets (50);
  set_signer ("certificate-file", TEST_CERT_FILE (renamed, fleet->site));
  send_packets (150);
  expect_name (YARD);
  for (GstMessage *message; (message = gst_bus_pop (pair.verify->bus));) {
    if (gst_message_has_name (message, "flowsig-authentic"))
      g_string_append (names,
          gst_structure_get_string (
              gst_message_get_structure (message), "name"));
    gst_message_unref (message);
  }
  assert_equals_string (names->str, GATE YARD);
}
GST_END_TEST

GST_START_TEST (a_refusal_says_why_and_holds_from_the_next_packet)
{
  const gchar *changes[][3] = {
    { "ca-file", TEST_CERT_FILE (TEST_CERT ("Other CA", .is_ca = TRUE)),
        "trusted issuer" },
    { "expected-name", YARD, "expected name" },
    { "crl-file",
        test_file_of_text (test_crl_pem (fleet->site, 60, fleet->gate), NULL),
        "revoked" },
    { "crl-file",
        test_file_of_text (test_crl_pem (fleet->site, -60, NULL), NULL),
        "CRL has expired" },
    { "crl-file",
        test_file_of_text (test_crl_pem (fleet->root, 60, NULL), NULL), "CRL" },
  };

  play ();
  expect_name (GATE);
  set_verifier ("crl-file",
      test_file_of_text (test_crl_pem (fleet->site, 60, fleet->yard), NULL));
  expect_name (GATE);
  set_verifier (changes[__i__][0], changes[__i__][1]);
  fail_if (rtp_passes (1));
  expect_warning (changes[__i__][2]);
}
GST_END_TEST

GST_START_TEST (a_certificate_expires_while_playing)
{
  set_signer ("certificate-file",
      TEST_CERT_FILE (fleet->site,
          TEST_CERT (GATE, .issuer = fleet->site, .same_key_as = fleet->gate,
              .until = 1)));
  play ();
  expect_name (GATE);
  utc += 2 * G_TIME_SPAN_SECOND;
  fail_if (rtp_passes (1));
  expect_warning ("expired");
}
GST_END_TEST

GST_START_TEST (a_sender_without_a_certificate_is_reported_after_a_while)
{
  set_signer ("certificate-file", NULL);
  play ();
  fail_if (rtp_passes (1));
  rig_expect_no_complaint (pair.verify);
  gst_test_clock_advance_time (pair.verify->clock, 3 * GST_SECOND);
  fail_if (rtp_passes (1));
  expect_warning ("certificate-file");
}
GST_END_TEST

GST_START_TEST (rotation_loses_nothing_in_either_order)
{
  const gchar *changes[][2] = {
    { "key-file",
        test_file_of_text (test_cert_private_pem (fleet->yard), NULL) },
    { "certificate-file", TEST_CERT_FILE (fleet->yard, fleet->site) },
  };
  gint leader = __i__ % 2;
  gboolean pauses = __i__ >= 2;

  play ();
  expect_name (GATE);
  pair.loss = 5;
  set_signer (changes[leader][0], changes[leader][1]);
  if (pauses) {
    send_packets (10);
    rig_expect_message (pair.sign, GST_MESSAGE_WARNING, "previous key");
  }
  set_signer (changes[!leader][0], changes[!leader][1]);
  send_packets (90);
  expect_name (GATE);
  send_packets (20);
  expect_name (YARD);
  rig_assert_stat (pair.verify, "dropped", 0);
  rig_expect_no_complaint (pair.sign);
}
GST_END_TEST

GST_START_TEST (plain_rotation_loses_nothing)
{
  g_autofree gchar *old = pem_of (fleet->gate->key, FALSE, NULL);
  g_autofree gchar *new = pem_of (fleet->yard->key, FALSE, NULL);

  set_signer ("certificate-file", NULL);
  set_verifier ("ca-file", NULL, "key", old);
  play ();
  fail_unless (rtp_passes (1));
  set_verifier ("key-file", test_file_of_text (new, NULL));
  fail_unless (rtp_passes (1));
  set_signer ("key", test_cert_private_pem (fleet->yard));
  set_verifier ("key", NULL);
  fail_unless (rtp_passes (1));
  set_verifier ("key-file", NULL);
  fail_if (rtp_passes (1));
}
GST_END_TEST

GST_START_TEST (bad_settings_trust_nobody)
{
  const gchar *cases[][3] = {
    { "ca-file", "/nonexistent", "file with the X.509 certificate" },
    { "ca-file", test_file_of_text ("", NULL), "no X.509 certificate" },
    { "crl-file", test_file_of_text ("", NULL), "no certificate revocation" },
    { "ssrc-map", "1=a, 4294967296=b", "entry 2" },
    { "ssrc-map", "1=", "entry 1" },
    { "ssrc-map", "-1=a", "entry 1" },
  };

  play ();
  fail_unless (rtp_passes (1));
  set_verifier (cases[__i__][0], cases[__i__][1]);
  rig_expect_message (pair.verify, GST_MESSAGE_ERROR, cases[__i__][2]);
  fail_if (rtp_passes (1));
}
GST_END_TEST

GST_START_TEST (another_keys_certificate_is_refused_at_start)
{
  set_signer ("certificate-file", TEST_CERT_FILE (fleet->yard));
  assert_equals_int (
      gst_element_set_state (pair.sign->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_FAILURE);
  rig_expect_message (
      pair.sign, GST_MESSAGE_ERROR, "no certificate here is for the key");
}
GST_END_TEST

GST_START_TEST (full_blocks_fit)
{
  set_signer ("period", -1);
  rig_play (pair.sign,
      __i__ ? RIG_CAPS ", extmap-3=(string)urn:example:level" : RIG_CAPS);
  for (guint i = 0; i < 128; i++) {
    g_autoptr (GBytes) packet =
        test_rtp_new ((TestRtp){ .payload_size = __i__ ? 1180 : 1188,
            .extension = __i__ ? "bede0001 31aabb00" : NULL });

    rig_push_bytes (pair.sign, packet);
  }
  rig_assert_stat (pair.sign, "signed", 128);
  rig_assert_stat (pair.sign, "oversized", 0);
}
GST_END_TEST

GST_START_TEST (a_member_cannot_speak_as_another)
{
  g_autofree gchar *map = g_strdup_printf ("0x1234=" GATE ",\n 2 = " YARD
                                           ", 3=%s, 3=" YARD ", *=none,",
      flowsig_key_get_fingerprint (fleet->gate->key));

  set_verifier ("ssrc-map", map);
  play ();
  fail_unless (rtp_passes (RIG_SSRC) && rtp_passes (3));
  fail_unless (hex_passes (RR "81cb0001 00000003"));
  fail_if (rtp_passes (2) || rtp_passes (4));
  expect_warning ("ssrc-map");
  fail_if (hex_passes (RR "81cb0001 00000002"));
  fail_if (hex_passes (RR "81ca0002 00000002 01016100"));
  fail_if (hex_passes (
      "80c80006 00000002 0000000000000000 00000000 00000000 00000000"));
  fail_if (hex_passes ("80c00001 00001234 00000002 6d65646961"));
  rig_assert_stat (pair.verify, "wrong-signer", 6);
}
GST_END_TEST

static const gchar *answer;
static guint questions;

static gchar *
on_request_key (GstElement *verify, guint ssrc, const gchar *hint)
{
  questions++;
  assert_equals_int (strlen (hint), 8);
  fail_unless (
      g_str_has_prefix (flowsig_key_get_fingerprint (fleet->gate->key), hint));
  return g_strdup (ssrc == 1 ? answer : NULL);
}

static void
play_with_only_a_handler (void)
{
  questions = 0;
  set_verifier ("ca-file", NULL);
  g_signal_connect (
      pair.verify->element, "request-key", G_CALLBACK (on_request_key), NULL);
  play ();
}

GST_START_TEST (a_requested_key_lasts_until_cleared)
{
  answer = test_certs_to_pem (TEST_CERTS (fleet->yard, fleet->gate));
  play_with_only_a_handler ();
  fail_unless (rtp_passes (1) && rtp_passes (1));
  fail_if (rtp_passes (2) || rtp_passes (2));
  assert_equals_int (questions, 2);

  answer = NULL;
  set_verifier ("max-age", 1000);
  fail_unless (rtp_passes (1));
  if (__i__)
    set_verifier ("ssrc-map", "9=none");
  else
    g_signal_emit_by_name (pair.verify->element, "clear-keys");
  fail_if (rtp_passes (1));
  assert_equals_int (questions, 3);
}
GST_END_TEST

GST_START_TEST (a_bad_answer_lets_nothing_through)
{
  const gchar *answers[][2] = { { "hello", "answer to request-key" },
    { test_cert_private_pem (fleet->gate), "private" }, { "", "unknown key" },
    { test_certs_to_pem (TEST_CERTS (fleet->yard)), "unknown key" } };

  answer = answers[__i__][0];
  play_with_only_a_handler ();
  fail_if (rtp_passes (1));
  expect_warning (answers[__i__][1]);
  answer = test_certs_to_pem (TEST_CERTS (fleet->gate));
  fail_if (rtp_passes (1));
  utc += G_TIME_SPAN_SECOND;
  fail_unless (rtp_passes (1));
}
GST_END_TEST

GST_START_TEST (rtcp_does_not_wait_and_stays_valid)
{
  g_autoptr (GBytes) report = test_bytes_from_hex (RR);

  set_signer ("period", -1);
  play ();
  fail_unless (hex_passes (RR "81cb0001 00001234"));
  fail_unless (hex_passes (RR "9a41 80000001 0102030405060708"));

  rig_push (pair.sign, 1, 0);
  rig_push_bytes (pair.sign, report);
  rig_assert_lists (pair.sign, "1 1 1 1 ");
  gst_buffer_unref (gst_harness_pull (pair.sign->h));
  g_autoptr (GstBuffer) sent = gst_harness_pull (pair.sign->h);
  fail_unless (gst_rtcp_buffer_validate (sent));
  rig_expect_no_complaint (pair.sign);
}
GST_END_TEST

GST_START_TEST (unsigned_rtcp_follows_the_policy_and_carries_no_media)
{
  g_autoptr (GBytes) bye = test_bytes_from_hex (RR "81cb0001 00001234");
  g_autoptr (GBytes) broken = test_bytes_from_hex (RR "f105519c");

  play ();
  rig_push_bytes (pair.verify, bye);
  expect_warning ("unsigned-rtcp=pass");
  set_verifier ("unsigned-rtcp", 1);
  rig_push_bytes (pair.verify, broken);
  rig_assert_received (pair.verify, 0);

  for (guint type = 0; type <= G_MAXUINT8; type++) {
    g_autofree gchar *hex =
        g_strdup_printf ("80%02x0003 00000000 00001234 6d656469", type);
    g_autoptr (GBytes) packet = test_bytes_from_hex (hex);
    GstRTPBuffer rtp = GST_RTP_BUFFER_INIT;

    rig_push_bytes (pair.verify, packet);
    g_autoptr (GstBuffer) buffer = gst_harness_try_pull (pair.verify->h);
    assert_equals_int (buffer != NULL, type >= 200 && type <= 204);
    if (buffer) {
      assert_equals_string (meta_field (buffer, "verdict"), "unsigned");
      fail_if (gst_rtp_buffer_map (buffer, GST_MAP_READ, &rtp));
    }
  }
}
GST_END_TEST

GST_START_TEST (the_certificate_time_changes_while_playing)
{
  set_signer ("certificate-file",
      TEST_CERT_FILE (TEST_CERT (GATE, .issuer = fleet->root,
          .same_key_as = fleet->gate, .until = 3600)),
      "max-packet-size", 16384);
  set_verifier ("max-age", 0);
  play ();

  for (guint i = 0; i < 4; i++) {
    utc = TEST_NOW + i * G_TIME_SPAN_SECOND;
    rig_push (pair.sign, 1, 0);
    utc += G_TIME_SPAN_DAY;
    if (i > 0)
      gst_util_set_object_arg (G_OBJECT (pair.verify->element),
          "certificate-time", i % 2 ? "signed" : "now");
    gst_harness_push (pair.verify->h, gst_harness_pull (pair.sign->h));
    rig_assert_received (pair.verify, (i + 1) / 2);
  }
}
GST_END_TEST

static Suite *
trust_suite (void)
{
  Suite *suite = suite_create ("trust");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_checked_fixture (tc, set_up, tear_down);
  tcase_add_test (tc, a_late_joiner_learns_the_name_quietly);
  tcase_add_test (tc, a_new_name_for_the_same_key_is_announced);
  tcase_add_loop_test (
      tc, a_refusal_says_why_and_holds_from_the_next_packet, 0, 5);
  tcase_add_test (tc, a_certificate_expires_while_playing);
  tcase_add_test (tc, the_certificate_time_changes_while_playing);
  tcase_add_test (tc, a_sender_without_a_certificate_is_reported_after_a_while);
  tcase_add_loop_test (tc, rotation_loses_nothing_in_either_order, 0, 4);
  tcase_add_test (tc, plain_rotation_loses_nothing);
  tcase_add_loop_test (tc, bad_settings_trust_nobody, 0, 6);
  tcase_add_test (tc, another_keys_certificate_is_refused_at_start);
  tcase_add_loop_test (tc, full_blocks_fit, 0, 2);
  tcase_add_test (tc, a_member_cannot_speak_as_another);
  tcase_add_loop_test (tc, a_requested_key_lasts_until_cleared, 0, 2);
  tcase_add_loop_test (tc, a_bad_answer_lets_nothing_through, 0, 4);
  tcase_add_test (tc, rtcp_does_not_wait_and_stays_valid);
  tcase_add_test (tc, unsigned_rtcp_follows_the_policy_and_carries_no_media);
  return suite;
}

GST_CHECK_MAIN (trust)
