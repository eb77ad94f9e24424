/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Warnings of certificates and revocation lists that are about to expire. */
#include "site.h"

#define SECOND(offset) (TEST_NOW / G_TIME_SPAN_SECOND + (offset))
#define GATE "gate.cams.example"

static const gchar *
gate_chain (glong from, glong until)
{
  return PEM (TEST_CERT (GATE, .issuer = fleet->site, .from = from,
                  .until = until, .same_key_as = fleet->gate),
      fleet->site);
}

/* A sender is noted at the packet after one look, and judged at the next. */
static void
go_to (glong time)
{
  site_set_time (time);
  for (guint i = 0; i < 2; i++) {
    site_send (1);
    looks_pass (1);
  }
}

static GstStructure *
expect_expiry (Rig *rig, const gchar *words, const gchar *kind, glong until)
{
  GstStructure *details = site_expect_warning (rig, words);
  gint64 expires = 0;

  assert_equals_string (gst_structure_get_string (details, "expiring"), kind);
  gst_structure_get_int64 (details, "expires", &expires);
  assert_equals_int64 (expires, SECOND (until));
  return details;
}

static gint64
get_expiry (const gchar *field)
{
  g_autoptr (GstStructure) expiry = NULL;
  gint64 second = -1;

  g_object_get (verifier->element, "expiry", &expiry, NULL);
  gst_structure_get_int64 (expiry, field, &second);
  return second;
}

GST_START_TEST (both_ends_warn_of_the_senders_certificate)
{
  site_replace ("cam.crt", gate_chain (-300 * DAY, 40 * DAY), NULL);
  site_play (__i__, "ca-file", "ca.crt", NULL);
  go_to (10 * DAY - 2);
  rig_expect_no_complaint (signer);
  rig_expect_no_complaint (verifier);
  assert_equals_int64 (get_expiry ("certificate"), SECOND (40 * DAY));

  go_to (10 * DAY + 1);
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstStructure) details = expect_expiry (i ? signer : verifier,
        "\"CN=" GATE "\" expires in 29 days, at 2023-12-24T22:13:20Z",
        "certificate", 40 * DAY);

    assert_equals_string (gst_structure_get_string (details, "name"), GATE);
    assert_equals_string (
        gst_structure_get_string (details, "issuer"), "CN=Site CA");
    assert_equals_string (gst_structure_get_string (details, "fingerprint"),
        flowsig_key_get_fingerprint (fleet->gate->key));
  }
}
GST_END_TEST

GST_START_TEST (warnings_are_few)
{
  static const gchar *const waits[] = { "in 3 hours", "within 120 min",
    "within 60 min", "within 30 min", "has expired" };

  site_replace ("cam.crt", gate_chain (-1, DAY), NULL);
  site_play (FALSE, "key-file", "cam.crt", NULL);
  for (glong time = 1; time < 3 * DAY; time += HOUR / 4)
    go_to (time);
  for (gsize i = 0; i < G_N_ELEMENTS (waits); i++) {
    g_autoptr (GstStructure) details =
        expect_expiry (signer, waits[i], "certificate", DAY);
    gboolean expired;

    fail_unless (gst_structure_get_boolean (details, "expired", &expired));
    assert_equals_int (expired, i == 4);
  }
  rig_expect_no_complaint (signer);
  /* A pinned certificate does not expire. */
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

GST_START_TEST (daily_renewals_cause_no_noise)
{
  site_replace ("cam.crt", gate_chain (-1, DAY), NULL);
  site_replace (
      "crl.pem", TEST_CRL (fleet->site, .from = -1, .until = DAY), NULL);
  site_play (FALSE, "ca-file", "ca.crt", "crl-file", "crl.pem", NULL);
  for (glong hour = 1; hour < 72; hour++) {
    glong now = hour * HOUR;

    go_to (now);
    if (hour % 16 == 0)
      site_replace ("cam.crt", gate_chain (now, now + DAY), NULL);
    if (hour % 21 == 0)
      site_replace ("crl.pem",
          TEST_CRL (fleet->site, .from = now, .until = now + DAY), NULL);
    if (hour % 16 == 0 || hour % 21 == 0)
      site_run (LOOKS_TO_RELOAD + 1);
  }
  rig_expect_no_complaint (signer);
  rig_expect_no_complaint (verifier);
  assert_equals_int64 (get_expiry ("certificate"), SECOND (64 * HOUR + DAY));
  assert_equals_int64 (get_expiry ("crl"), SECOND (63 * HOUR + DAY));
}
GST_END_TEST

GST_START_TEST (a_list_is_reported_at_the_start_unless_it_is_renewed)
{
  const gchar *old = TEST_CRL (fleet->site, .from = -DAY, .until = HOUR);
  const gchar *renewed = TEST_CRL (fleet->site, .from = -1, .until = DAY);

  site_replace ("crl.pem", old, __i__ ? renewed : NULL, NULL);
  site_play (FALSE, "ca-file", "ca.crt", "crl-file", "crl.pem", NULL);
  if (!__i__)
    gst_structure_free (expect_expiry (
        verifier, "revocation list from \"CN=Site CA\"", "crl", HOUR));
  go_to (2);
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

GST_START_TEST (a_ca_is_reported_in_plain_text_until_it_is_renewed)
{
  const TestCert *old = TEST_CERT ("Z\xc3\xbcrich\x1b[2J", .is_ca = TRUE,
      .from = -3000 * DAY, .until = 80 * DAY);
  const TestCert *renewed =
      TEST_CERT ("Z\xc3\xbcrich\x1b[2J", .is_ca = TRUE, .same_key_as = old);

  site_replace ("ca.crt", PEM (fleet->root, old), NULL);
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  gst_structure_free (expect_expiry (verifier,
      "CA \"CN=Z\xc3\xbcrich\\1B[2J\" expires in 80 days", "ca", 80 * DAY));
  assert_equals_int64 (get_expiry ("ca"), SECOND (80 * DAY));

  site_replace ("ca.crt", PEM (fleet->root, old, renewed), NULL);
  looks_pass (LOOKS_TO_RELOAD);
  go_to (79 * DAY);
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

GST_START_TEST (an_intermediate_is_reported)
{
  const TestCert *site =
      TEST_CERT ("Site CA", .issuer = fleet->root, .is_ca = TRUE,
          .same_key_as = fleet->site, .from = -300 * DAY, .until = DAY);

  site_replace ("cam.crt", PEM (fleet->gate, site), NULL);
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  go_to (2);
  for (guint i = 0; i < 2; i++)
    gst_structure_free (expect_expiry (
        i ? signer : verifier, "\"CN=Site CA\"", "certificate", DAY));
}
GST_END_TEST

GST_START_TEST (a_chain_that_signs_nothing_is_not_reported)
{
  site_replace ("cam.crt", gate_chain (-300 * DAY, DAY), NULL);
  site_play (FALSE, "ca-file", "ca.crt", "context", "another", NULL);
  rig_expect_message (verifier, GST_MESSAGE_WARNING, "bad signature");
  go_to (2);
  rig_expect_no_complaint (verifier);
  assert_equals_int64 (get_expiry ("certificate"), -1);
}
GST_END_TEST

GST_START_TEST (a_recording_is_not_reported)
{
  site_replace ("cam.crt", gate_chain (-300 * DAY, DAY), NULL);
  site_replace ("crl.pem", TEST_CRL (fleet->site, .until = HOUR), NULL);
  site_play (FALSE, "ca-file", "ca.crt", "crl-file", "crl.pem",
      "certificate-time", 1, NULL);
  site_run (3);
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

static Suite *
expiry_suite (void)
{
  Suite *suite = suite_create ("expiry");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_checked_fixture (tc, site_set_up, site_tear_down);
  tcase_add_loop_test (tc, both_ends_warn_of_the_senders_certificate, 0, 2);
  tcase_add_test (tc, warnings_are_few);
  tcase_add_test (tc, daily_renewals_cause_no_noise);
  tcase_add_loop_test (
      tc, a_list_is_reported_at_the_start_unless_it_is_renewed, 0, 2);
  tcase_add_test (tc, a_ca_is_reported_in_plain_text_until_it_is_renewed);
  tcase_add_test (tc, an_intermediate_is_reported);
  tcase_add_test (tc, a_chain_that_signs_nothing_is_not_reported);
  tcase_add_test (tc, a_recording_is_not_reported);
  return suite;
}

GST_CHECK_MAIN (expiry)
