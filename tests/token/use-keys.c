/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* use-keys PUBLIC-KEYS [URI PIN]...
 *
 * Loads each key in turn, and prints its fingerprint or the error. Then checks
 * that those which loaded sign for a receiver that trusts PUBLIC-KEYS. */
#include "support.h"

#include <gst/gst.h>
#include <openssl/err.h>
#include <openssl/provider.h>
#include <openssl/ui.h>

#define N_THREADS 4
/* Half of all ECDSA signatures start with the high s, which verifiers refuse.
 */
#define SIGNATURES_PER_THREAD 8
#define N_BUFFERS 10

static const gchar *public_keys;
static FlowsigKeyring *trusted_keys;

static gpointer
sign_and_verify (gpointer key)
{
  g_autoptr (FlowsigKey) public_key = NULL;
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);

  for (guint i = 0; i < flowsig_keyring_get_size (trusted_keys); i++) {
    FlowsigKey *trusted = flowsig_keyring_get_key (trusted_keys, i);

    if (g_str_equal (flowsig_key_get_fingerprint (trusted),
            flowsig_key_get_fingerprint (key)))
      public_key = flowsig_key_ref (trusted);
  }
  g_assert_nonnull (public_key);

  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (public_key, NULL);
  for (guint16 seq = 0; seq < SIGNATURES_PER_THREAD; seq++) {
    g_autoptr (GPtrArray) plain =
        test_rtp_stream_new ((TestRtp){ .seq = seq, .payload_size = 20 }, 1);
    g_autoptr (GPtrArray) packets = test_sign (signer, plain, TEST_NOW);

    test_assert_verdict (
        test_judge (verifier, packets->pdata[0], TEST_NOW, NULL), AUTHENTIC);
  }
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
  return NULL;
}

static void
check_shared_by_threads (const GPtrArray *keys)
{
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();

  for (guint i = 0; i < keys->len * N_THREADS; i++)
    g_ptr_array_add (threads,
        g_thread_new ("sign", sign_and_verify, keys->pdata[i % keys->len]));
  for (guint i = 0; i < threads->len; i++)
    g_thread_join (threads->pdata[i]);
}

static void
check_stays_in_hardware (const FlowsigKey *key)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (flowsig_key_export_private (key, NULL, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_WRONG_HALF);
  g_assert_nonnull (strstr (error->message, "in hardware"));
}

/* The provider lends a second key its copy of the first. */
static void
check_outlives_twin (const gchar *uri, const gchar *pin, FlowsigKey **key)
{
  FlowsigKey *twin = flowsig_key_load_private (uri, pin, NULL);

  g_assert_nonnull (twin);
  flowsig_key_unref (*key);
  *key = twin;
}

static void
count_buffer (GstElement *sink, GstBuffer *buffer, GstPad *pad, guint *count)
{
  (*count)++;
}

/* Nothing joins a streaming thread: its pool ends it some time later. If that
 * is after OpenSSL's clean-up at exit, the thread's random generators leak. */
static GstBusSyncReply
release_thread (GstBus *bus, GstMessage *message, gpointer unused)
{
  GstStreamStatusType type;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_STREAM_STATUS) {
    gst_message_parse_stream_status (message, &type, NULL);
    if (type == GST_STREAM_STATUS_TYPE_LEAVE)
      OPENSSL_thread_stop ();
  }
  return GST_BUS_PASS;
}

static void
check_elements (const gchar *uri, const gchar *pin)
{
  g_autofree gchar *line = g_strdup_printf (
      "audiotestsrc num-buffers=%d samplesperbuffer=160 ! rtpL16pay ! "
      "flowsign key-file=\"%s\" key-passphrase=\"%s\" ! "
      "flowverify key-file=\"%s\" ! "
      "fakesink name=sink signal-handoffs=true",
      N_BUFFERS, uri, pin, public_keys);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, &error);
  g_assert_no_error (error);

  g_autoptr (GstElement) sink =
      gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  guint count = 0;

  gst_bus_set_sync_handler (bus, release_thread, NULL, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (count_buffer), &count);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  g_assert_no_error (error);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_cmpuint (count, ==, N_BUFFERS);
}

static gint
add_name (OSSL_PROVIDER *provider, gpointer names)
{
  g_string_append_printf (names, "%s ", OSSL_PROVIDER_get0_name (provider));
  return 1;
}

static gchar *
list_default_providers (void)
{
  GString *names = g_string_new (NULL);

  OSSL_PROVIDER_do_all (NULL, add_name, names);
  return g_string_free (names, FALSE);
}

int
main (int argc, char **argv)
{
  g_autoptr (GPtrArray) keys =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_key_unref);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) keyring_error = NULL;
  g_autofree gchar *providers_before = list_default_providers ();
  const UI_METHOD *ui_before = UI_get_default_method ();

  gst_init (NULL, NULL);
  g_autoptr (GstPlugin) plugin =
      gst_plugin_load_file (g_getenv ("FLOWSIG_PLUGIN"), NULL);
  g_assert_nonnull (plugin);
  g_assert_cmpint (argc, >=, 2);
  public_keys = argv[1];
  trusted_keys = keyring;
  if (!flowsig_keyring_load (keyring, public_keys, &keyring_error))
    g_print ("%s\n", keyring_error->message);

  for (gint i = 2; i + 1 < argc; i += 2) {
    g_autoptr (GError) error = NULL;
    FlowsigKey *key = flowsig_key_load_private (argv[i], argv[i + 1], &error);

    g_print ("%s\n", key ? flowsig_key_get_fingerprint (key) : error->message);
    g_assert_cmpuint (ERR_peek_error (), ==, 0);
    if (key) {
      check_outlives_twin (argv[i], argv[i + 1], &key);
      g_ptr_array_add (keys, key);
      check_stays_in_hardware (key);
      check_elements (argv[i], argv[i + 1]);
    }
  }
  check_shared_by_threads (keys);

  g_autofree gchar *providers_after = list_default_providers ();
  g_assert_cmpstr (providers_after, ==, providers_before);
  g_assert_true (UI_get_default_method () == ui_before);
  return EXIT_SUCCESS;
}
