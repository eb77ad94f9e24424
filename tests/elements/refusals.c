/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What both verifiers say of senders that are revoked, expired or absent. */
#include "pki.h"
#include "rig.h"

#define GATE "gate.cams.example"
#define YARD "yard.cams.example"
#define OPUS_CAPS \
  "audio/x-opus, channel-mapping-family=0, channels=1, rate=48000"
#define SOON 60

static gint64 utc = TEST_NOW;

/* The elements get this one in place of GLib's. */
__attribute__ ((visibility ("default"))) gint64
g_get_real_time (void)
{
  return utc;
}

static const TestFleet *fleet;
static Rig *rig;
static gboolean uses_frames;

#define set_verifier(...) g_object_set (rig->element, __VA_ARGS__, NULL)
#define crl_file(...) test_file_of_text (__VA_ARGS__, NULL)

static void
start (gboolean frames)
{
  fleet = test_fleet ();
  utc = TEST_NOW;
  uses_frames = frames;
  rig = rig_new (frames ? "flowframeverify" : "flowverify");
  set_verifier ("key", NULL, "ca-file", TEST_CERT_FILE (fleet->root));
  rig_play (rig, frames ? OPUS_CAPS : RIG_CAPS);
}

static void
tear_down (void)
{
  rig_free (rig);
}

/* Enough packets or frames to carry the whole chain, all with one SSRC. */
static void
send_as (const TestCert *sender, const TestCert *issuer)
{
  g_autoptr (GstElement) signer =
      gst_object_ref_sink (gst_element_factory_make (
          uses_frames ? "flowframesign" : "flowsign", NULL));

  g_object_set (signer, "key", test_cert_private_pem (sender),
      "certificate-file", TEST_CERT_FILE (sender, issuer), NULL);
  if (!uses_frames)
    g_object_set (signer, "period", 0, NULL);

  GstHarness *h = gst_harness_new_with_element (signer, "sink", "src");
  gst_harness_set_src_caps_str (h, uses_frames ? OPUS_CAPS : RIG_CAPS);
  for (guint i = 0; i < 50; i++) {
    g_autoptr (GBytes) plain = uses_frames ? test_bytes_from_hex ("f8fffe")
                                           : rig_next_packet (rig, FALSE);
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (plain);

    utc += 20 * G_TIME_SPAN_MILLISECOND;
    GST_BUFFER_PTS (buffer) = 20 * GST_MSECOND * i;
    assert_equals_int (gst_harness_push (h, buffer), GST_FLOW_OK);
    while ((buffer = gst_harness_try_pull (h)))
      assert_equals_int (gst_harness_push (rig->h, buffer), GST_FLOW_OK);
  }
  gst_harness_teardown (h);
}

static GstStructure *
await (const gchar *name)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      rig->bus, 60 * GST_SECOND, GST_MESSAGE_ELEMENT);

  fail_unless (message != NULL);
  assert_equals_string (
      gst_structure_get_name (gst_message_get_structure (message)), name);
  return gst_structure_copy (gst_message_get_structure (message));
}

#define assert_field(fields, name, value) \
  assert_equals_string (gst_structure_get_string (fields, name), value)

static void
expect_fault (const GstStructure *fields, const gchar *fault,
    const TestCert *sender, const gchar *name)
{
  assert_field (fields, "certificate", fault);
  assert_field (fields, "name", name);
  assert_field (
      fields, "fingerprint", flowsig_key_get_fingerprint (sender->key));
}

static void
expect_warning (const gchar *fault, const TestCert *sender, const gchar *name,
    const gchar *words)
{
  g_autoptr (GstMessage) message = NULL;
  g_autoptr (GError) error = NULL;
  const GstStructure *details = NULL;

  /* Files that are about to expire have warnings of their own. */
  while (!details || !gst_structure_has_field (details, "verdict")) {
    gst_clear_message (&message);
    message = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_WARNING);
    fail_unless (message != NULL);
    details = NULL;
    gst_message_parse_warning_details (message, &details);
  }
  gst_message_parse_warning (message, &error, NULL);
  fail_unless (strstr (error->message, name) && strstr (error->message, words),
      "%s", error->message);
  assert_field (details, "verdict", "unknown-key");
  expect_fault (details, fault, sender, name);
}

static void
expect_authentic (void)
{
  gst_structure_free (await ("flowsig-authentic"));
}

static void
expect_lost (const gchar *reason, const gchar *fault, const TestCert *sender)
{
  rig_fire_timer (rig, 2 * GST_SECOND);
  g_autoptr (GstStructure) lost = await ("flowsig-lost");

  assert_field (lost, "reason", reason);
  expect_fault (lost, fault, sender, GATE);
}

static const struct
{
  const gchar *fault, *counter, *words;
  glong sender_until, issuer_until, crl_until;
  gboolean revokes_sender, revokes_issuer, is_pinned;
  const gchar *expected_name;
} cases[] = {
  { "revoked", "revoked", "new key", .revokes_sender = TRUE },
  { "revoked", "revoked", "new key", .revokes_sender = TRUE,
      .is_pinned = TRUE },
  { "revoked", "revoked", "new key", SOON, SOON, SOON, .revokes_sender = TRUE },
  { "issuer-revoked", "revoked", "its issuer", .revokes_issuer = TRUE },
  { "issuer-revoked", "revoked", "its issuer", .revokes_issuer = TRUE,
      .is_pinned = TRUE },
  { "expired", "expired", "Renew the sender's", .sender_until = SOON },
  { "expired", "expired", "Renew the sender's", .sender_until = SOON,
      .crl_until = SOON },
  { "issuer-expired", "expired", "an issuer's", .issuer_until = SOON },
  { "issuer-expired", "expired", "an issuer's", SOON, SOON },
  { "crl-expired", "crl-expired", "current list", .crl_until = SOON },
  { "wrong-name", NULL, "expected-name is \"" YARD "\"",
      .expected_name = YARD },
  { "wrong-name", NULL, "expected-name is \"" YARD "\"", .expected_name = YARD,
      .is_pinned = TRUE },
  { "wrong-name", NULL, YARD, .expected_name = YARD, .revokes_sender = TRUE },
};

/* In each element, for a sender that was playing and for one that never was. */
GST_START_TEST (a_refused_sender_is_reported_with_the_cause)
{
  static const gchar *const counters[] = { "revoked", "expired",
    "crl-expired" };
  const __typeof__ (cases[0]) *c = &cases[__i__ / 4];
  gboolean was_playing = __i__ & 2;

  start (__i__ & 1);
  const TestCert *issuer = TEST_CERT (
      "Site", .issuer = fleet->root, .is_ca = TRUE, .until = c->issuer_until);
  const TestCert *sender =
      TEST_CERT (GATE, .issuer = issuer, .until = c->sender_until);
  if (c->is_pinned)
    set_verifier ("key-file", TEST_CERT_FILE (sender, issuer));
  if (was_playing) {
    send_as (sender, issuer);
    expect_authentic ();
  }
  guint64 verified = rig_stat (rig, "verified"),
          joining = rig_stat (rig, "unknown-key");

  set_verifier ("expected-name", c->expected_name, "crl-file",
      crl_file (test_crl_pem (issuer, c->crl_until ? c->crl_until : 3600,
                    c->revokes_sender ? sender : NULL),
          test_crl_pem (fleet->root, 3600, c->revokes_issuer ? issuer : NULL)));
  utc += SOON * G_TIME_SPAN_SECOND * 2;
  send_as (sender, issuer);
  expect_warning (c->fault, sender, GATE, c->words);

  guint64 refused = rig_stat (rig, "unknown-key") - joining;
  fail_unless (refused >= 49);
  rig_assert_stat (rig, "verified", verified);
  for (gsize i = 0; i < G_N_ELEMENTS (counters); i++) {
    guint64 count = rig_stat (rig, counters[i]);

    assert_equals_int (count > 0, g_strcmp0 (counters[i], c->counter) == 0);
    /* A joiner's packets have no cause until the chain is whole. */
    fail_unless (count == 0 || count == refused || !was_playing);
  }

  if (was_playing) {
    expect_lost ("unknown-key", c->fault, sender);
    return;
  }
  rig_fire_timer (rig, 2 * GST_SECOND);
  g_autoptr (GstStructure) late = await ("flowsig-not-started");
  assert_field (late, "reason", "unknown-key");
  expect_fault (late, c->fault, sender, GATE);
}
GST_END_TEST

GST_START_TEST (a_revoked_sender_does_not_taint_another_on_its_ssrc)
{
  start (__i__);
  set_verifier (
      "crl-file", crl_file (test_crl_pem (fleet->site, 3600, fleet->yard)));
  send_as (fleet->gate, fleet->site);
  expect_authentic ();
  send_as (fleet->yard, fleet->site);
  expect_warning ("revoked", fleet->yard, YARD, "revoked");
  expect_lost ("unknown-key", NULL, fleet->gate);
}
GST_END_TEST

GST_START_TEST (an_earlier_certificate_does_not_change_the_cause)
{
  start (FALSE);
  const TestCert *earlier =
      TEST_CERT (GATE, .issuer = fleet->site, .same_key_as = fleet->gate);
  const TestCert *current = TEST_CERT (
      GATE, .issuer = fleet->site, .same_key_as = fleet->gate, .until = SOON);

  set_verifier (
      "crl-file", crl_file (test_crl_pem (fleet->site, 3600, earlier)));
  send_as (current, fleet->site);
  expect_authentic ();
  send_as (earlier, fleet->site);
  rig_assert_stat (rig, "revoked", 0);
  utc += SOON * G_TIME_SPAN_SECOND;
  send_as (current, fleet->site);
  rig_assert_stat (rig, "revoked", 0);
  send_as (earlier, fleet->site);
  expect_lost ("unknown-key", "expired", current);
}
GST_END_TEST

GST_START_TEST (other_unknown_keys_do_not_hide_a_revocation)
{
  start (FALSE);
  const TestCert *other = TEST_CERT ("Other CA", .is_ca = TRUE);

  set_verifier (
      "crl-file", crl_file (test_crl_pem (fleet->site, 3600, fleet->gate)));
  gst_bus_set_flushing (rig->bus, TRUE);
  gst_bus_set_flushing (rig->bus, FALSE);
  send_as (TEST_CERT (GATE, .issuer = other), other);
  rig_expect_message (
      rig, GST_MESSAGE_WARNING, " is refused: it does not lead");
  send_as (fleet->gate, fleet->site);
  expect_warning ("revoked", fleet->gate, GATE, "revoked");
}
GST_END_TEST

GST_START_TEST (a_late_start_is_explained_by_the_expected_sender)
{
  start (FALSE);
  set_verifier ("expected-name", GATE, "crl-file",
      crl_file (test_crl_pem (fleet->site, 3600, fleet->gate)));
  send_as (fleet->yard, fleet->site);
  send_as (fleet->gate, fleet->site);
  send_as (fleet->yard, fleet->site);
  rig_fire_timer (rig, 2 * GST_SECOND);
  g_autoptr (GstStructure) late = await ("flowsig-not-started");
  expect_fault (late, "revoked", fleet->gate, GATE);
}
GST_END_TEST

static void
expect_no_more (void)
{
  gst_element_set_state (rig->element, GST_STATE_READY);
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ELEMENT | GST_MESSAGE_INFO);

  fail_if (message != NULL);
}

GST_START_TEST (a_silent_sender_is_reported_once_without_any_event)
{
  rig = rig_new (__i__ ? "flowframeverify" : "flowverify");
  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  gst_test_clock_set_time (rig->clock, 60 * GST_SECOND);
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  rig_fire_timer (rig, 62 * GST_SECOND);
  g_autoptr (GstStructure) late = await ("flowsig-not-started");
  assert_field (late, "reason", "silence");
  assert_equals_int (gst_structure_n_fields (late), 1);

  rig_fire_timer (rig, 70 * GST_SECOND);
  g_autoptr (GstMessage) info =
      gst_bus_timed_pop_filtered (rig->bus, 60 * GST_SECOND,
          GST_MESSAGE_INFO | GST_MESSAGE_WARNING | GST_MESSAGE_ELEMENT);
  assert_equals_int (GST_MESSAGE_TYPE (info), GST_MESSAGE_INFO);
  expect_no_more ();
}
GST_END_TEST

GST_START_TEST (a_slow_sender_is_announced_when_it_starts)
{
  start (__i__);
  rig_fire_timer (rig, 2 * GST_SECOND);
  gst_structure_free (await ("flowsig-not-started"));
  send_as (fleet->gate, fleet->site);
  expect_authentic ();
  rig_fire_timer (rig, 4 * GST_SECOND);
  gst_structure_free (await ("flowsig-lost"));
  expect_no_more ();
}
GST_END_TEST

GST_START_TEST (no_start_is_awaited_after_eos_or_of_rtcp)
{
  rig = rig_new ("flowverify");
  rig_play (rig, __i__ ? "application/x-rtcp" : RIG_CAPS);
  gst_test_clock_wait_for_next_pending_id (rig->clock, NULL);
  if (!__i__)
    gst_harness_push_event (rig->h, gst_event_new_eos ());
  rig_fire_timer (rig, 2 * GST_SECOND);
  expect_no_more ();
}
GST_END_TEST

static Suite *
refusals_suite (void)
{
  Suite *suite = suite_create ("refusals");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_checked_fixture (tc, NULL, tear_down);
  tcase_add_loop_test (tc, a_refused_sender_is_reported_with_the_cause, 0,
      4 * G_N_ELEMENTS (cases));
  tcase_add_loop_test (
      tc, a_revoked_sender_does_not_taint_another_on_its_ssrc, 0, 2);
  tcase_add_test (tc, an_earlier_certificate_does_not_change_the_cause);
  tcase_add_test (tc, a_late_start_is_explained_by_the_expected_sender);
  tcase_add_test (tc, other_unknown_keys_do_not_hide_a_revocation);
  tcase_add_loop_test (
      tc, a_silent_sender_is_reported_once_without_any_event, 0, 2);
  tcase_add_loop_test (tc, a_slow_sender_is_announced_when_it_starts, 0, 2);
  tcase_add_loop_test (tc, no_start_is_awaited_after_eos_or_of_rtcp, 0, 2);
  return suite;
}

GST_CHECK_MAIN (refusals)
