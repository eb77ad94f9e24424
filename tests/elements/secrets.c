/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Passphrase files, and secrets that others can read, in every element that
 * takes a private key. */
#include "pki.h"
#include "rig.h"

#include <glib/gstdio.h>
#include <openssl/pem.h>

static const gchar *const factories[] = { "flowsign", "flowencrypt",
  "flowdecrypt" };

/* With few iterations, to be quick. */
static const gchar *
locked_key_file (const TestCert *cert, const gchar *passphrase)
{
  const gchar *path = test_file_of_text ("", NULL);
  BIO *bio = BIO_new_file (path, "w");

  fail_unless (PEM_write_bio_PKCS8PrivateKey (bio, cert->pkey,
      EVP_aes_128_cbc (), NULL, 0, NULL, (gpointer) passphrase));
  BIO_free (bio);
  return path;
}

static Rig *
locked_rig_new (const gchar *factory, const gchar *key_file)
{
  Rig *rig = rig_new (factory);

  g_object_set (rig->element, "key-file", key_file, NULL);
  if (!g_str_equal (factory, "flowsign")) {
    gst_util_set_object_arg (
        G_OBJECT (rig->element), "transport", "in-process");
    g_object_set (rig->element, "group", "g", "trusted-file",
        TEST_CERT_FILE (test_fleet ()->gate), NULL);
  }
  return rig;
}

static gboolean
starts (Rig *rig)
{
  gboolean started = gst_element_set_state (rig->element, GST_STATE_PAUSED) !=
      GST_STATE_CHANGE_FAILURE;

  gst_element_set_state (rig->element, GST_STATE_READY);
  return started;
}

GST_START_TEST (a_file_gives_the_passphrase)
{
  g_autoptr (Rig) rig = locked_rig_new (
      factories[__i__], locked_key_file (test_fleet ()->gate, "open sesame"));
  const gchar *right =
      test_file_of_text ("\xef\xbb\xbfopen sesame\r\nmore\n", NULL);
  const gchar *const refusals[][2] = {
    { test_file_of_text ("open barley\n", NULL),
        "line ends (key-passphrase-file)" },
    { test_file_of_text ("\n", NULL), "its first line must be" },
    { "/no/such/file", "key-passphrase-file: /no/such/file: No such" },
  };
  g_autofree gchar *read_back = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (refusals); i++) {
    g_object_set (rig->element, "key-passphrase", "open sesame",
        "key-passphrase-file", refusals[i][0], NULL);
    fail_if (starts (rig));
    rig_expect_message (rig, GST_MESSAGE_ERROR, refusals[i][1]);
  }

  /* Each replaces the other. */
  g_object_set (rig->element, "key-passphrase", "open sesame", NULL);
  fail_unless (starts (rig));
  g_object_set (rig->element, "key-passphrase", "open barley",
      "key-passphrase-file", right, NULL);
  fail_unless (starts (rig));
  rig_expect_no_complaint (rig);
  g_object_get (rig->element, "key-passphrase-file", &read_back, NULL);
  assert_equals_string (read_back, right);
}
GST_END_TEST

GST_START_TEST (a_secret_that_all_can_read_gets_a_warning)
{
  const gchar *files[] = { locked_key_file (test_fleet ()->gate, "sesame"),
    test_file_of_text ("sesame", NULL) };
  g_autofree gchar *uri = g_filename_to_uri (files[0], NULL, NULL);
  g_autoptr (Rig) rig = locked_rig_new (factories[__i__], uri);

  g_object_set (rig->element, "key-passphrase-file", files[1], NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autofree gchar *words =
        g_strconcat (files[i], ": every user may read", NULL);

    g_assert_no_errno (g_chmod (files[i], 0604));
    fail_unless (starts (rig));
    rig_expect_message (rig, GST_MESSAGE_WARNING, words);
    g_assert_no_errno (g_chmod (files[i], 0640));
    fail_unless (starts (rig));
    rig_expect_no_complaint (rig);
  }
}
GST_END_TEST

GST_START_TEST (a_new_key_reads_the_passphrase_file_again)
{
  const gchar *word = test_file_of_text ("first", NULL);
  const gchar *next = locked_key_file (test_fleet ()->yard, "second");
  g_autoptr (Rig) rig = rig_start ("flowsign", "period", 0, "key-file",
      locked_key_file (test_fleet ()->gate, "first"), "key-passphrase-file",
      word, NULL);

  fail_unless (g_file_set_contents_full (word, "second", -1, 0, 0600, NULL));
  g_assert_no_errno (g_chmod (next, 0644));
  g_object_set (rig->element, "key-file", next, NULL);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "every user may read");
  rig_expect_no_complaint (rig);
  rig_push (rig, 1, 0);

  g_autoptr (FlowsigVerifier) verifier =
      test_verifier_new (test_fleet ()->yard->key, NULL);
  g_autoptr (GBytes) packet = rig_pull_bytes (rig);
  test_assert_verdict (
      test_judge (verifier, packet, g_get_real_time (), NULL), AUTHENTIC);
}
GST_END_TEST

static Suite *
secrets_suite (void)
{
  Suite *suite = suite_create ("secrets");
  TCase *tc = tcase_create ("general");
  g_autoptr (GstPlugin) srtp = gst_plugin_load_file (SRTP_PLUGIN, NULL);
  g_autoptr (GstElementFactory) groups =
      gst_element_factory_find ("flowencrypt");
  gint n_factories = srtp && groups ? G_N_ELEMENTS (factories) : 1;

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (tc, a_file_gives_the_passphrase, 0, n_factories);
  tcase_add_loop_test (
      tc, a_secret_that_all_can_read_gets_a_warning, 0, n_factories);
  tcase_add_test (tc, a_new_key_reads_the_passphrase_file_again);
  return suite;
}

GST_CHECK_MAIN (secrets)
