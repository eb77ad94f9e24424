/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keys, certificates and revocation lists that change on disk. */
#include "site.h"

#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_WAIT 15

/* A later edition has a higher number. */
static const gchar *
crl (const TestCert *issuer, glong edition, const TestCert *revoked)
{
  return TEST_CRL (issuer, revoked, .from = edition - DAY, .until = 100 * DAY);
}

#define assert_passes() assert_equals_int (site_send (10), 10)
#define assert_refused() assert_equals_int (site_send (10), 0)
#define play_with_crl(frames) \
  site_play (frames, "ca-file", "ca.crt", "crl-file", "crl.pem", NULL)

static void
expect_in_force (Rig *rig, const gchar *words, const gchar *state)
{
  g_autoptr (GstStructure) details = site_expect_warning (rig, words);

  assert_equals_string (gst_structure_get_string (details, "in-force"), state);
}

static void
forget_messages (Rig *rig)
{
  gst_bus_set_flushing (rig->bus, TRUE);
  gst_bus_set_flushing (rig->bus, FALSE);
}

/* Takes all messages off the bus. */
static guint
count_reloads (Rig *rig)
{
  guint count = 0;

  for (GstMessage *message; (message = gst_bus_pop (rig->bus));) {
    count += gst_message_has_name (message, "flowsig-reloaded");
    gst_message_unref (message);
  }
  return count;
}

static void
assert_sender (const gchar *name)
{
  for (GstBuffer *old; (old = gst_harness_try_pull (verifier->h));)
    gst_buffer_unref (old);
  assert_equals_int (site_send (1), 1);

  g_autoptr (GstBuffer) buffer = gst_harness_pull (verifier->h);
  const GstStructure *fields = gst_custom_meta_get_structure (
      gst_buffer_get_custom_meta (buffer, "FlowsigMeta"));
  assert_equals_string (gst_structure_get_string (fields, "name"), name);
}

GST_START_TEST (a_new_list_loses_nothing_and_a_revocation_holds)
{
  site_replace ("crl.pem", crl (fleet->site, 0, NULL), NULL);
  play_with_crl (__i__);
  site_replace ("crl.pem", crl (fleet->site, 1, fleet->yard), NULL);
  site_run (LOOKS_TO_RELOAD + 2);
  rig_expect_no_complaint (verifier);

  site_overwrite ("crl.pem", crl (fleet->site, 2, fleet->gate));
  site_run (LOOKS_TO_RELOAD);
  assert_refused ();
  assert_equals_int (count_reloads (verifier), 1);

  /* Its issuer may change its mind. */
  site_replace ("crl.pem", crl (fleet->site, 3, NULL), NULL);
  looks_pass (LOOKS_TO_RELOAD);
  assert_passes ();
}
GST_END_TEST

GST_START_TEST (what_was_seen_stays_seen)
{
  site_play (FALSE, "key-file", "cam.crt", NULL);
  g_autoptr (GPtrArray) packets =
      rig_sign (signer, fleet->gate->key, NULL, 1, g_get_real_time ());

  rig_push_bytes (verifier, packets->pdata[0]);
  site_replace ("cam.crt", PEM (fleet->yard, fleet->gate, fleet->site), NULL);
  looks_pass (LOOKS_TO_RELOAD);
  rig_push_bytes (verifier, packets->pdata[0]);
  assert_equals_int (count_reloads (verifier), 1);
  rig_assert_stat (verifier, "replayed", 1);
}
GST_END_TEST

GST_START_TEST (a_folder_gains_and_loses_keys)
{
  static const gchar *const names[] = { "keys/a.pub", "keys/a.pem",
    "keys/a.crt", "keys/a.CER", "keys/a.der" };

  g_mkdir ("keys", 0700);
  site_replace ("keys/yard.pub", PEM (fleet->yard), NULL);
  site_play (__i__, "key-file", "keys", NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    assert_refused ();
    site_replace (names[i], PEM (fleet->gate), NULL);
    looks_pass (LOOKS_TO_RELOAD);
    assert_passes ();
    g_remove (names[i]);
    looks_pass (LOOKS_TO_RELOAD);
  }
  assert_refused ();

  forget_messages (verifier);
  site_replace ("keys/log.txt", "a line", NULL);
  looks_pass (LOOKS_TO_RELOAD);
  assert_equals_int (count_reloads (verifier), 0);
}
GST_END_TEST

/* As the kubelet does it. */
static void
publish (const gchar *version, const gchar *text)
{
  g_autofree gchar *file = g_build_filename (version, "tls.crt", NULL);

  g_mkdir (version, 0700);
  site_replace (file, text, NULL);
  assert_equals_int (symlink (version + strlen ("volume/"), "volume/..tmp"), 0);
  assert_equals_int (g_rename ("volume/..tmp", "volume/..data"), 0);
}

GST_START_TEST (a_swapped_link_is_followed)
{
  g_autofree gchar *here = g_get_current_dir ();
  g_autofree gchar *uri = g_strconcat ("file://", here, "/volume", NULL);
  const gchar *locations[] = { "volume", "volume/tls.crt", uri };

  g_mkdir ("volume", 0700);
  publish ("volume/..1", PEM (fleet->gate));
  assert_equals_int (symlink ("..data/tls.crt", "volume/tls.crt"), 0);
  site_play (FALSE, "key-file", locations[__i__], NULL);
  publish ("volume/..2", PEM (fleet->yard));
  site_run (LOOKS_TO_RELOAD);
  assert_refused ();
}
GST_END_TEST

GST_START_TEST (a_new_working_folder_changes_nothing)
{
  site_play (FALSE, "key-file", "cam.crt", NULL);
  g_mkdir ("elsewhere", 0700);
  assert_equals_int (g_chdir ("elsewhere"), 0);
  site_replace ("cam.crt", PEM (fleet->yard), NULL);
  site_replace ("../cam.crt", PEM (fleet->gate, fleet->site), NULL);
  site_run (LOOKS_TO_RELOAD + 1);
  assert_equals_int (count_reloads (verifier), 1);
}
GST_END_TEST

GST_START_TEST (a_short_absence_is_nothing)
{
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  g_remove ("ca.crt");
  site_run (LOOKS_TO_RELOAD - 1);
  site_replace ("ca.crt", PEM (fleet->root), NULL);
  site_run (LOOKS_TO_RELOAD + LOOKS_OF_GRACE + 1);
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

GST_START_TEST (a_deleted_file_holds_until_another_changes)
{
  site_replace ("crl.pem", crl (fleet->site, 0, NULL), NULL);
  play_with_crl (__i__);
  g_remove ("ca.crt");
  site_run (LOOKS_TO_RELOAD);
  expect_in_force (verifier, "ca.crt is gone", "previous");
  site_run (LONGEST_WAIT + LOOKS_OF_GRACE);
  rig_expect_no_complaint (verifier);

  site_replace ("crl.pem", crl (fleet->site, 1, fleet->gate), NULL);
  looks_pass (LOOKS_TO_RELOAD + LOOKS_OF_GRACE);
  assert_refused ();
}
GST_END_TEST

GST_START_TEST (an_unusable_file_ends_trust_until_it_is_mended)
{
  g_autofree gchar *half = g_strndup (PEM (fleet->root), 200);

  site_play (FALSE, "ca-file", "ca.crt", NULL);
  g_remove ("ca.crt");
  if (__i__ == 0)
    site_replace ("ca.crt", "typo", NULL);
  if (__i__ == 1)
    site_replace ("ca.crt", half, NULL);
  if (__i__ == 2)
    site_replace ("ca.crt", "", NULL);
  if (__i__ == 3)
    assert_equals_int (mkfifo ("ca.crt", 0600), 0);
  site_run (LOOKS_TO_RELOAD);
  expect_in_force (verifier, "Trusting nobody in 10 s", "previous");
  site_run (LOOKS_OF_GRACE);
  expect_in_force (verifier, "ca.crt", "nobody");
  looks_pass (100);
  rig_expect_no_complaint (verifier);
  assert_refused ();

  site_replace ("ca.crt", PEM (fleet->root), NULL);
  looks_pass (LOOKS_TO_RELOAD - 1);
  assert_refused ();
  looks_pass (1);
  site_send (10);
  assert_passes ();
}
GST_END_TEST

GST_START_TEST (new_typos_buy_no_time)
{
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  for (guint i = 0; i < 5; i++) {
    site_overwrite ("ca.crt", "typo");
    looks_pass (LOOKS_TO_RELOAD);
  }
  assert_refused ();
}
GST_END_TEST

GST_START_TEST (a_busy_folder_is_read_all_the_same)
{
  g_mkdir ("keys", 0700);
  site_replace ("keys/gate.crt", PEM (fleet->gate), NULL);
  site_play (FALSE, "key-file", "keys", NULL);
  g_remove ("keys/gate.crt");
  for (guint i = 0; i <= LONGEST_WAIT; i++) {
    site_overwrite ("keys/yard.crt", PEM (fleet->yard));
    site_run (1);
  }
  rig_expect_no_complaint (verifier);
  assert_refused ();
}
GST_END_TEST

GST_START_TEST (a_bundle_is_not_read_while_its_writer_pauses)
{
  site_replace ("keys.pem", PEM (fleet->gate), NULL);
  site_play (FALSE, "key-file", "keys.pem", NULL);

  FILE *file = fopen ("keys.pem", "w");
  fail_unless (file && fputs (PEM (fleet->yard), file) >= 0 && !fflush (file));
  site_run (LONGEST_WAIT + LOOKS_TO_RELOAD);
  expect_in_force (verifier, "still being written", "previous");
  fail_unless (fputs (PEM (fleet->gate), file) >= 0 && !fclose (file));
  site_run (LOOKS_TO_RELOAD + LOOKS_OF_GRACE);
  assert_equals_int (count_reloads (verifier), 1);
}
GST_END_TEST

GST_START_TEST (a_cut_or_older_list_takes_back_no_revocation)
{
  const gchar *site = crl (fleet->site, 5, NULL);
  const struct
  {
    const gchar *first, *revoking, *instead;
  } cases[] = {
    { site, crl (fleet->root, 5, fleet->site), "" },
    { crl (fleet->site, 4, NULL), crl (fleet->site, 5, fleet->gate), "" },
    { site, crl (fleet->site, 5, fleet->gate), "" },
    { "", crl (fleet->site, 5, fleet->gate), crl (fleet->site, 4, NULL) },
  };

  site_replace ("crl.pem", cases[__i__].first, cases[__i__].revoking, NULL);
  play_with_crl (FALSE);
  forget_messages (verifier);
  for (guint round = 0; round < 2; round++) {
    site_replace ("crl.pem", cases[__i__].first, cases[__i__].instead, NULL);
    looks_pass (LOOKS_TO_RELOAD);
    if (round == 0)
      expect_in_force (verifier, "the list from before still counts", "both");
    rig_expect_no_complaint (verifier);
    assert_refused ();
    forget_messages (verifier);
  }

  g_object_set (verifier->element, "crl-file", "crl.pem", NULL);
  assert_passes ();
}
GST_END_TEST

GST_START_TEST (a_namesakes_list_replaces_none)
{
  const TestCert *other = TEST_CERT ("Camera CA", .is_ca = TRUE);
  gchar *start = g_strconcat (crl (fleet->site, 0, NULL),
      TEST_CRL (other, .has_key_id = TRUE, .from = -1, .until = 100 * DAY),
      NULL);

  site_replace ("crl.pem", start,
      TEST_CRL (
          fleet->root, fleet->site, .has_key_id = TRUE, .until = 100 * DAY),
      NULL);
  play_with_crl (FALSE);
  site_put ("crl.pem", start);
  looks_pass (LOOKS_TO_RELOAD);
  assert_refused ();
  g_object_set (verifier->element, "crl-file", "crl.pem", NULL);
  assert_passes ();
}
GST_END_TEST

GST_START_TEST (a_recording_keeps_entries_that_later_lists_drop)
{
  const gchar *later = crl (fleet->site, 1, NULL);

  site_replace ("crl.pem", later, crl (fleet->site, 0, fleet->gate), NULL);
  site_play (FALSE, "ca-file", "ca.crt", "crl-file", "crl.pem",
      "certificate-time", 1, NULL);
  site_replace ("crl.pem", later, NULL);
  looks_pass (LOOKS_TO_RELOAD);
  assert_refused ();
  assert_equals_int (count_reloads (verifier), 1);
}
GST_END_TEST

GST_START_TEST (a_list_outlives_a_time_of_trusting_nobody)
{
  const gchar *site = crl (fleet->site, 0, NULL);

  site_replace ("crl.pem", site, crl (fleet->root, 0, fleet->site), NULL);
  play_with_crl (FALSE);
  site_replace ("crl.pem", "typo", NULL);
  looks_pass (LOOKS_TO_RELOAD);
  g_remove ("crl.pem");
  looks_pass (LOOKS_OF_GRACE);
  assert_refused ();
  site_replace ("crl.pem", site, NULL);
  looks_pass (LOOKS_TO_RELOAD);
  assert_refused ();
  assert_equals_int (count_reloads (verifier), 1);
}
GST_END_TEST

GST_START_TEST (a_list_from_a_clock_that_is_ahead_loses_nothing)
{
  site_replace ("crl.pem", crl (fleet->site, 0, NULL), NULL);
  play_with_crl (FALSE);
  site_replace ("crl.pem", crl (fleet->site, DAY + 6, NULL), NULL);
  site_run (8);
  rig_expect_no_complaint (verifier);
}
GST_END_TEST

GST_START_TEST (a_cut_bundle_lifts_no_restriction)
{
  const TestCert *narrow = TEST_CERT ("Narrow CA", .is_ca = TRUE,
      .name_constraints = "permitted;DNS:other.example");
  const TestCert *under =
      TEST_CERT ("Lower CA", .issuer = narrow, .is_ca = TRUE);
  const TestCert *gate = TEST_CERT (
      "gate.cams.example", .issuer = under, .same_key_as = fleet->gate);

  if (__i__ == 0) {
    site_replace ("bundle.pem", PEM (fleet->gate, fleet->site), NULL);
    site_replace ("crl.pem", crl (fleet->root, 0, fleet->site), NULL);
    site_play (FALSE, "key-file", "bundle.pem", "ca-file", "ca.crt", "crl-file",
        "crl.pem", NULL);
  } else {
    site_replace ("cam.crt", PEM (gate), NULL);
    site_replace ("bundle.pem", PEM (under, narrow), NULL);
    site_play (FALSE, "ca-file", "bundle.pem", NULL);
  }
  forget_messages (verifier);
  site_replace ("bundle.pem", __i__ ? PEM (under) : PEM (fleet->gate), NULL);
  looks_pass (LOOKS_TO_RELOAD);
  expect_in_force (verifier, "as if a file were cut short", "previous");
  assert_equals_int (site_send (30), 0);

  g_object_set (
      verifier->element, __i__ ? "ca-file" : "key-file", "bundle.pem", NULL);
  site_send (10);
  assert_passes ();
}
GST_END_TEST

GST_START_TEST (a_plain_root_may_go)
{
  site_replace ("ca.crt", PEM (fleet->site, fleet->root), NULL);
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  site_replace ("ca.crt", PEM (fleet->site), NULL);
  site_run (LOOKS_TO_RELOAD + 1);
  assert_equals_int (count_reloads (verifier), 1);
}
GST_END_TEST

GST_START_TEST (a_signer_takes_a_renewed_certificate)
{
  const TestCert *renewed = TEST_CERT (
      "new.cams.example", .issuer = fleet->site, .same_key_as = fleet->gate);

  site_play (__i__, "ca-file", "ca.crt", NULL);
  site_overwrite ("cam.crt", PEM (renewed, fleet->site));
  site_run (LOOKS_TO_RELOAD + 1);
  assert_sender ("new.cams.example");
  rig_expect_no_complaint (signer);
}
GST_END_TEST

GST_START_TEST (a_key_and_its_certificate_may_come_apart)
{
  const gchar *files[][2] = {
    { "cam.key", test_cert_private_pem (fleet->yard) },
    { "cam.crt", PEM (fleet->yard, fleet->site) },
  };
  gint first = __i__ / 2;

  site_play (__i__ % 2, "ca-file", "ca.crt", NULL);
  site_replace (files[first][0], files[first][1], NULL);
  site_run (LOOKS_TO_RELOAD + 2);
  assert_sender ("gate.cams.example");
  site_replace (files[!first][0], files[!first][1], NULL);
  site_run (LOOKS_TO_RELOAD + 3);
  assert_sender ("yard.cams.example");
  rig_expect_no_complaint (signer);
}
GST_END_TEST

GST_START_TEST (a_signer_keeps_its_key_rather_than_lose_its_receivers)
{
  const TestCert *expired = TEST_CERT ("old.cams.example",
      .issuer = fleet->site, .same_key_as = fleet->gate, .until = -1);
  const gchar *cases[][3] = {
    { "cam.key", "typo", "cam.key" },
    { "cam.crt", PEM (fleet->yard, fleet->site), "no certificate here is for" },
    { "cam.crt", PEM (fleet->gate), "has lost an issuer's certificate" },
    { "cam.crt", PEM (expired, fleet->site), "has expired" },
  };

  site_play (FALSE, "ca-file", "ca.crt", NULL);
  site_replace (cases[__i__][0], cases[__i__][1], NULL);
  looks_pass (LOOKS_TO_RELOAD + LOOKS_OF_GRACE);
  expect_in_force (signer, cases[__i__][2], "previous");
  looks_pass (100);
  site_run (3);
  assert_sender ("gate.cams.example");
  rig_expect_no_complaint (signer);
}
GST_END_TEST

GST_START_TEST (a_signer_waits_until_its_new_certificate_is_valid)
{
  const TestCert *next =
      TEST_CERT ("new.cams.example", .issuer = fleet->site, .from = 15);

  site_play (FALSE, "ca-file", "ca.crt", NULL);
  site_replace ("cam.key", test_cert_private_pem (next), NULL);
  site_replace ("cam.crt", PEM (next, fleet->site), NULL);
  site_run (22);
  assert_sender ("new.cams.example");
  rig_expect_no_complaint (signer);
}
GST_END_TEST

GST_START_TEST (a_new_key_that_all_may_read_is_reported)
{
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  site_replace ("cam.key", test_cert_private_pem (fleet->gate), NULL);
  assert_equals_int (g_chmod ("cam.key", 0644), 0);
  site_run (LOOKS_TO_RELOAD + 1);
  rig_expect_message (signer, GST_MESSAGE_WARNING, "chmod 600");
  rig_expect_no_complaint (signer);
}
GST_END_TEST

static GstBusSyncReply
stop_on_reload (GstBus *bus, GstMessage *message, gpointer element)
{
  if (gst_message_has_name (message, "flowsig-reloaded"))
    gst_element_set_state (element, GST_STATE_NULL);
  return GST_BUS_PASS;
}

GST_START_TEST (a_bus_handler_may_stop_the_element)
{
  site_play (FALSE, "ca-file", "ca.crt", NULL);
  gst_bus_set_sync_handler (
      verifier->bus, stop_on_reload, verifier->element, NULL);
  site_replace ("ca.crt", PEM (fleet->root), NULL);
  looks_pass (LOOKS_TO_RELOAD + 1);
  assert_equals_int (GST_STATE (verifier->element), GST_STATE_NULL);
}
GST_END_TEST

static gpointer
meddle (gpointer stopping)
{
  g_autoptr (GstElement) other = gst_object_ref_sink (
      gst_element_factory_make_full ("flowverify", "ca-file", "ca.crt", NULL));

  while (!g_atomic_int_get ((gint *) stopping)) {
    g_autoptr (GstStructure) expiry = NULL;

    gst_element_set_state (other, GST_STATE_PLAYING);
    g_object_set (other, "crl-file", "crl.pem", NULL);
    g_object_get (verifier->element, "expiry", &expiry, NULL);
    gst_element_set_state (other, GST_STATE_NULL);
  }
  return NULL;
}

GST_START_TEST (reloading_beside_a_running_stream_loses_nothing)
{
  gint stopping = FALSE;

  site_replace ("crl.pem", crl (fleet->site, 0, NULL), NULL);
  play_with_crl (__i__);
  looks_run_free ();
  GThread *meddler = g_thread_new ("meddler", meddle, &stopping);
  for (glong round = 1; round <= 10; round++) {
    site_replace ("crl.pem", crl (fleet->site, round, fleet->yard), NULL);
    site_replace ("cam.crt", PEM (fleet->gate, fleet->site), NULL);
    do {
      assert_passes ();
    } while (count_reloads (verifier) == 0);
  }
  g_atomic_int_set (&stopping, TRUE);
  g_thread_join (meddler);
}
GST_END_TEST

static Suite *
reload_suite (void)
{
  Suite *suite = suite_create ("reload");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_checked_fixture (tc, site_set_up, site_tear_down);
  tcase_add_loop_test (
      tc, a_new_list_loses_nothing_and_a_revocation_holds, 0, 2);
  tcase_add_test (tc, what_was_seen_stays_seen);
  tcase_add_loop_test (tc, a_folder_gains_and_loses_keys, 0, 2);
  tcase_add_loop_test (tc, a_swapped_link_is_followed, 0, 3);
  tcase_add_test (tc, a_new_working_folder_changes_nothing);
  tcase_add_test (tc, a_short_absence_is_nothing);
  tcase_add_loop_test (tc, a_deleted_file_holds_until_another_changes, 0, 2);
  tcase_add_loop_test (
      tc, an_unusable_file_ends_trust_until_it_is_mended, 0, 4);
  tcase_add_test (tc, new_typos_buy_no_time);
  tcase_add_test (tc, a_busy_folder_is_read_all_the_same);
  tcase_add_test (tc, a_bundle_is_not_read_while_its_writer_pauses);
  tcase_add_loop_test (tc, a_cut_or_older_list_takes_back_no_revocation, 0, 4);
  tcase_add_test (tc, a_namesakes_list_replaces_none);
  tcase_add_test (tc, a_recording_keeps_entries_that_later_lists_drop);
  tcase_add_test (tc, a_list_outlives_a_time_of_trusting_nobody);
  tcase_add_test (tc, a_list_from_a_clock_that_is_ahead_loses_nothing);
  tcase_add_loop_test (tc, a_cut_bundle_lifts_no_restriction, 0, 2);
  tcase_add_test (tc, a_plain_root_may_go);
  tcase_add_loop_test (tc, a_signer_takes_a_renewed_certificate, 0, 2);
  tcase_add_loop_test (tc, a_key_and_its_certificate_may_come_apart, 0, 4);
  tcase_add_loop_test (
      tc, a_signer_keeps_its_key_rather_than_lose_its_receivers, 0, 4);
  tcase_add_test (tc, a_signer_waits_until_its_new_certificate_is_valid);
  tcase_add_test (tc, a_new_key_that_all_may_read_is_reported);
  tcase_add_test (tc, a_bus_handler_may_stop_the_element);
  tcase_add_loop_test (
      tc, reloading_beside_a_running_stream_loses_nothing, 0, 2);
  return suite;
}

GST_CHECK_MAIN (reload)
