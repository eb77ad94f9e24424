/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowencrypt and flowdecrypt, as members come and go. */
#include "looks.h"
#include "party.h"
#include "pki.h"

#include <glib/gstdio.h>

static gboolean
lists (const End *end, const Party *party)
{
  const GValue *members = gst_structure_get_value (end->epoch, "members");

  for (guint i = 0; i < gst_value_array_get_size (members); i++) {
    if (g_str_equal (
            g_value_get_string (gst_value_array_get_value (members, i)),
            flowsig_key_get_fingerprint (party->key)))
      return TRUE;
  }
  return FALSE;
}

static guint64
number_of (const End *end)
{
  guint64 number;

  fail_unless (gst_structure_get_uint64 (end->epoch, "epoch", &number));
  return number;
}

GST_START_TEST (only_those_present_can_read)
{
  party_protocol = __i__;
  party_gather (2);
  guint64 number = number_of (ann->out);
  g_autoptr (GBytes) before = encrypt_rtp (ann->out, 1, 65535);
  g_autoptr (GBytes) wrapped = encrypt_rtp (ann->out, 1, 0);

  party_join (cat);
  fail_unless (number_of (ann->out) > number);
  assert_equals_string (
      gst_structure_get_string (cat->in->epoch, "group"), "call");
  assert_equals_int (
      strlen (gst_structure_get_string (cat->in->epoch, "id")), 64);
  fail_unless (lists (cat->in, ann) && lists (cat->in, bob));
  fail_if (decrypts (cat->in, wrapped));
  assert_stat (cat->in, "no-key", 1);
  for (gsize from = 0; from < 3; from++)
    for (gsize to = 0; to < 3; to++)
      assert_heard (parties[from].out, parties[to].in, 1, 1 + to);
  /* These were on their way. */
  fail_unless (decrypts (bob->in, wrapped) && decrypts (bob->in, before));

  g_autoptr (GBytes) with_bob = encrypt_rtp (ann->out, 1, 10);
  party_leave (bob);
  fail_if (lists (ann->out, bob));
  g_autoptr (GBytes) without_bob = encrypt_rtp (ann->out, 1, 11);
  fail_unless (decrypts (cat->in, without_bob) && decrypts (cat->in, with_bob));
  party_join (bob);
  fail_if (decrypts (bob->in, without_bob));
}
GST_END_TEST

static gint talking;

static gpointer
talk (gpointer unused)
{
  /* The sequence numbers wrap on the way. */
  for (guint16 seq = 65500; g_atomic_int_get (&talking); seq++) {
    assert_heard (ann->out, bob->in, 1, seq);
    g_thread_yield ();
  }
  return NULL;
}

GST_START_TEST (those_who_stay_lose_nothing)
{
  party_protocol = __i__;
  party_gather (2);
  g_atomic_int_set (&talking, TRUE);
  GThread *talker = g_thread_new (NULL, talk, NULL);

  for (gsize i = 0; i < 3; i++) {
    party_join (cat);
    party_refresh (&parties[i]);
    party_join (dan);
    party_leave (cat);
    party_leave (dan);
  }
  g_atomic_int_set (&talking, FALSE);
  g_thread_join (talker);
  fail_unless (end_stat (bob->in, "runs") > 1);
  assert_stat (bob->in, "decrypted", end_stat (ann->out, "encrypted"));
  assert_stat (ann->out, "dropped", 0);
}
GST_END_TEST

GST_START_TEST (an_old_epoch_is_wiped_after_two_seconds)
{
  party_gather (2);
  g_autoptr (GBytes) early = encrypt_rtp (ann->out, 1, 1);
  g_autoptr (GBytes) late = encrypt_rtp (ann->out, 1, 2);

  party_refresh (ann);
  assert_equals_int (end_count_ciphers (ann->out), 0);
  gst_test_clock_advance_time (party_clock, 2 * GST_SECOND - 1);
  party_refresh (bob);
  fail_unless (decrypts (bob->in, early));
  assert_equals_int (end_count_ciphers (bob->in), 1);

  gst_test_clock_advance_time (party_clock, 1);
  party_refresh (bob);
  assert_equals_int (end_count_ciphers (bob->in), 0);
  fail_if (decrypts (bob->in, late));
  assert_stat (bob->in, "no-key", 1);
}
GST_END_TEST

GST_START_TEST (wiping_needs_no_traffic)
{
  party_gather (1);
  assert_heard (ann->out, ann->in, 1, 1);
  party_refresh (ann);
  while (gst_clock_get_time (GST_CLOCK (party_clock)) < 2 * GST_SECOND)
    gst_test_clock_crank (party_clock);
  end_await_ciphers (ann->in, 0);
}
GST_END_TEST

/* Holds a member's thread in its first flowsig-epoch message after `freeze`,
 * so that the group cannot agree until `thaw`. */
static GAsyncQueue *frozen, *thawed;

static GstBusSyncReply
hold_thread (GstBus *bus, GstMessage *message, gpointer unused)
{
  if (gst_message_has_name (message, "flowsig-epoch")) {
    g_async_queue_push (frozen, bus);
    g_assert_nonnull (g_async_queue_timeout_pop (thawed, G_TIME_SPAN_MINUTE));
  }
  return GST_BUS_PASS;
}

static End *
freeze (Party *party)
{
  End *end = end_new ("flowdecrypt", party);

  frozen = g_async_queue_new ();
  thawed = g_async_queue_new ();
  gst_bus_set_sync_handler (end->bus, hold_thread, NULL, NULL);
  end_play (end);
  fail_unless (g_async_queue_timeout_pop (frozen, G_TIME_SPAN_MINUTE));
  gst_bus_set_sync_handler (end->bus, NULL, NULL, NULL);
  return end;
}

static void
thaw (End *end)
{
  g_async_queue_push (thawed, end);
  end_free (end);
  g_async_queue_unref (frozen);
  g_async_queue_unref (thawed);
}

static gint arrived;

static GstPadProbeReturn
note_arrival (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_atomic_int_set (&arrived, TRUE);
  return GST_PAD_PROBE_REMOVE;
}

static gpointer
push_one (gpointer data)
{
  g_autoptr (GBytes) packet = rtp_new (1, 7);

  return GINT_TO_POINTER (gst_pad_push (
      ((End *) data)->h->srcpad, gst_buffer_new_wrapped_bytes (packet)));
}

static GThread *
start_pushing (End *end)
{
  g_atomic_int_set (&arrived, FALSE);
  gst_pad_add_probe (GST_PAD_PEER (end->h->srcpad), GST_PAD_PROBE_TYPE_BUFFER,
      note_arrival, NULL, NULL);
  GThread *thread = g_thread_new (NULL, push_one, end);
  while (!g_atomic_int_get (&arrived))
    g_thread_yield ();
  return thread;
}

#define assert_push_ends(thread, flow) \
  assert_equals_int (GPOINTER_TO_INT (g_thread_join (thread)), flow)

GST_START_TEST (nothing_is_sent_before_there_is_a_key)
{
  party_gather (1);
  End *blocker = freeze (ann);
  g_autoptr (End) out = end_play (end_new ("flowencrypt", bob));

  GThread *pusher = start_pushing (out);
  gst_harness_push_event (out->h, gst_event_new_flush_start ());
  assert_push_ends (pusher, GST_FLOW_FLUSHING);
  end_flush (out);

  End *stopped = end_play (end_new ("flowencrypt", bob));
  pusher = start_pushing (stopped);
  gst_element_set_state (stopped->element, GST_STATE_READY);
  assert_push_ends (pusher, GST_FLOW_FLUSHING);
  assert_equals_int (gst_harness_buffers_received (stopped->h), 0);
  end_free (stopped);

  pusher = start_pushing (out);
  assert_equals_int (gst_harness_buffers_received (out->h), 0);
  thaw (blocker);
  assert_push_ends (pusher, GST_FLOW_OK);
  g_autoptr (GstBuffer) sent = gst_harness_pull (out->h);
  g_autoptr (GBytes) bytes = bytes_of_buffer (sent);
  fail_unless (decrypts (ann->in, bytes));
}
GST_END_TEST

/* Cat's elements go on running, with every secret that they had. */
GST_START_TEST (a_member_who_loses_trust_reads_no_more)
{
  g_autofree gchar *without_cat = party_keys (2);

  party_protocol = __i__;
  party_gather (3);
  assert_heard (ann->out, cat->in, 1, 1);
  End *blocker = freeze (bob);

  /* One of a member's elements is enough. */
  g_object_set (ann->in->element, "trusted-keys", without_cat, NULL);
  GThread *pusher = start_pushing (ann->out);
  assert_equals_int (gst_harness_buffers_in_queue (ann->out->h), 0);
  thaw (blocker);
  assert_push_ends (pusher, GST_FLOW_OK);

  g_autoptr (GstBuffer) sent = gst_harness_pull (ann->out->h);
  g_autoptr (GBytes) bytes = bytes_of_buffer (sent);
  fail_unless (decrypts (bob->in, bytes));
  fail_if (decrypts (cat->in, bytes));
}
GST_END_TEST

GST_START_TEST (stopping_an_element_readmits_nobody)
{
  g_autofree gchar *only_ann = party_keys (1);
  g_autofree gchar *both = party_keys (2);

  party_gather (2);
  g_object_set (ann->in->element, "trusted-keys", only_ann, NULL);
  end_await_epoch (ann->out, 1);
  g_clear_pointer (&ann->in, end_free);

  /* Nor does handing over to a new element that lists him. */
  g_autoptr (End) out = end_play (end_new ("flowencrypt", ann));
  g_clear_pointer (&ann->out, end_free);
  g_autoptr (End) witness = end_play (end_new ("flowdecrypt", ann));
  end_await_message (witness, GST_MESSAGE_WARNING, "trust");
  g_autoptr (GBytes) packet = encrypt_rtp (out, 1, 1);
  fail_if (decrypts (bob->in, packet));

  g_object_set (out->element, "trusted-keys", both, NULL);
  end_await_epoch (out, 2);
  assert_heard (out, bob->in, 1, 2);
}
GST_END_TEST

static gboolean
warns_after (End *end, GstClockTime pause, GBytes *packet)
{
  gst_test_clock_advance_time (party_clock, (GstClockTimeDiff) pause);
  fail_if (decrypts (end, packet));

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (end->bus, GST_MESSAGE_WARNING);
  return message != NULL;
}

GST_START_TEST (a_mistyped_group_is_named)
{
  g_autoptr (End) in = end_new ("flowdecrypt", bob);

  party_gather (1);
  g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, 1);
  g_object_set (in->element, "group", "cal", NULL);
  end_await_epoch (end_play (in), 1);

  /* A few around each change of epoch are no news, nor is a rare stray. */
  fail_if (warns_after (in, 0, packet));
  g_signal_emit_by_name (in->element, "refresh");
  end_await_epoch (in, 1);
  fail_if (warns_after (in, 4 * GST_SECOND, packet));
  fail_if (warns_after (in, 11 * GST_SECOND, packet));
  fail_if (warns_after (in, 3 * GST_SECOND - 1, packet));

  fail_unless (warns_after (in, 1, packet));
  fail_if (warns_after (in, 9 * GST_SECOND, packet));
  gst_test_clock_advance_time (party_clock, GST_SECOND);
  fail_if (decrypts (in, packet));
  end_await_message (in, GST_MESSAGE_WARNING, "for the group \"cal\"");
}
GST_END_TEST

GST_START_TEST (an_untrusted_process_is_reported_and_can_be_admitted)
{
  g_autofree gchar *two = party_keys (2);
  g_autofree gchar *three = party_keys (3);

  party_gather (2);
  g_object_set (ann->out->element, "trusted-keys", two, NULL);
  g_object_set (bob->out->element, "trusted-keys", two, NULL);
  g_autoptr (End) in = end_play (end_new ("flowdecrypt", cat));
  end_await_message (in, GST_MESSAGE_WARNING, "trust");
  end_await_message (ann->out, GST_MESSAGE_WARNING, "trust");
  g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, 1);
  fail_if (decrypts (in, packet));
  fail_unless (decrypts (bob->in, packet));

  g_object_set (ann->out->element, "trusted-keys", three, NULL);
  g_object_set (bob->out->element, "trusted-keys", three, NULL);
  end_await_epoch (ann->out, 3);
  assert_heard (ann->out, in, 1, 2);
}
GST_END_TEST

GST_START_TEST (the_trusted_file_is_followed)
{
  g_autofree gchar *only_ann = party_keys (1);
  g_autofree gchar *both = party_keys (2);
  const gchar *file = test_file_of_text (both, NULL);

  party_gather (2);
  g_object_set (
      ann->out->element, "trusted-file", file, "trusted-keys", NULL, NULL);
  fail_unless (g_file_set_contents (file, __i__ ? "typo" : only_ann, -1, NULL));
  looks_pass (LOOKS_TO_RELOAD - 1 + (__i__ ? LOOKS_OF_GRACE : 0));
  assert_heard (ann->out, bob->in, 1, 1);
  looks_pass (1);
  g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, 2);
  fail_if (decrypts (bob->in, packet));
}
GST_END_TEST

GST_START_TEST (keys_that_fail_to_load_while_playing_trust_nobody)
{
  party_gather (2);
  g_object_set (ann->out->element, "trusted-file", "/no/such/file", NULL);
  end_await_message (ann->out, GST_MESSAGE_ERROR, "Trusting nobody");
  g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, 1);
  fail_if (decrypts (bob->in, packet));
}
GST_END_TEST

GST_START_TEST (elements_with_one_key_are_one_member)
{
  party_gather (2);
  End *third = end_play (end_new ("flowencrypt", ann));
  end_await_epoch (third, 2);
  fail_unless (gst_structure_is_equal (third->epoch, ann->in->epoch));
  end_free (third);
  g_clear_pointer (&ann->out, end_free);
  assert_heard (bob->out, ann->in, 1, 1);

  g_autoptr (End) elsewhere = end_new ("flowencrypt", ann);
  g_object_set (elsewhere->element, "group", "other", "protocol", 1, NULL);
  end_await_epoch (end_play (elsewhere), 1);
  g_autoptr (GBytes) packet = encrypt_rtp (elsewhere, 1, 1);
  fail_if (decrypts (ann->in, packet));
}
GST_END_TEST

static void
assert_refuses_to_start (End *end, const gchar *words)
{
  assert_equals_int (gst_element_set_state (end->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_FAILURE);
  end_await_message (end, GST_MESSAGE_ERROR, words);
}

GST_START_TEST (bad_settings_name_their_cure)
{
  g_autofree gchar *long_name = g_strnfill (129, 'x');
  g_autofree gchar *locked = pem_of (ann->key, TRUE, "open sesame");
  const gchar *cases[][3] = {
    { "group", "", "set group" },
    { "group", long_name, "1 to 128 bytes" },
    { "key", "", "set key-file" },
    { "key", locked, "key-passphrase" },
    { "key-file", "/no/such/file", "/no/such/file" },
    { "trusted-keys", "", "set trusted-file" },
    { "trusted-keys", "nonsense", "trusted-keys: " },
    { "trusted-file", "/no/such/file", "trusted-file: " },
    { "protocol", "bd", "another protocol" },
  };

  party_gather (1);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (End) end = end_new (i % 2 ? "flowencrypt" : "flowdecrypt", ann);

    gst_util_set_object_arg (G_OBJECT (end->element), cases[i][0], cases[i][1]);
    assert_refuses_to_start (end, cases[i][2]);
  }

  g_autoptr (End) end = end_new ("flowencrypt", ann);
  g_object_set (end->element, "group", long_name + 1, "key", locked,
      "key-passphrase", "open sesame", NULL);
  end_await_epoch (end_play (end), 1);
}
GST_END_TEST

GST_START_TEST (keys_come_from_files_too)
{
  g_autofree gchar *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree gchar *key_file = g_build_filename (folder, "bob.key", NULL);
  g_autofree gchar *bundle = g_build_filename (folder, "all.pub", NULL);
  g_autofree gchar *key = pem_of (bob->key, TRUE, NULL);
  g_autofree gchar *keys = party_keys (2);
  g_autoptr (End) in = end_new ("flowdecrypt", cat);

  fail_unless (g_file_set_contents_full (key_file, key, -1, 0, 0600, NULL));
  fail_unless (g_file_set_contents (bundle, keys, -1, NULL));
  g_object_set (in->element, "key-file", key_file, "trusted-keys", NULL,
      "trusted-file", bundle, NULL);
  party_gather (1);
  end_await_epoch (end_play (in), 2);
  fail_unless (lists (in, bob));
  g_remove (key_file);
  g_remove (bundle);
  g_rmdir (folder);
}
GST_END_TEST

GST_START_TEST (a_missing_srtp_plugin_is_named)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("srtpdec");
  g_autoptr (End) end = end_new ("flowdecrypt", ann);

  gst_registry_remove_feature (
      gst_registry_get (), GST_PLUGIN_FEATURE (factory));
  assert_refuses_to_start (end, "gstreamer1.0-plugins-bad");
  gst_registry_add_feature (gst_registry_get (), GST_PLUGIN_FEATURE (factory));
}
GST_END_TEST

static void
add_tests (TCase *tc)
{
  tcase_add_loop_test (tc, only_those_present_can_read, 0, N_PROTOCOLS);
  tcase_add_loop_test (tc, those_who_stay_lose_nothing, 0, N_PROTOCOLS);
  tcase_add_test (tc, an_old_epoch_is_wiped_after_two_seconds);
  tcase_add_test (tc, wiping_needs_no_traffic);
  tcase_add_test (tc, nothing_is_sent_before_there_is_a_key);
  tcase_add_loop_test (
      tc, a_member_who_loses_trust_reads_no_more, 0, N_PROTOCOLS);
  tcase_add_test (tc, stopping_an_element_readmits_nobody);
  tcase_add_test (tc, a_mistyped_group_is_named);
  tcase_add_test (tc, an_untrusted_process_is_reported_and_can_be_admitted);
  tcase_add_loop_test (tc, the_trusted_file_is_followed, 0, 2);
  tcase_add_test (tc, keys_that_fail_to_load_while_playing_trust_nobody);
  tcase_add_test (tc, elements_with_one_key_are_one_member);
  tcase_add_test (tc, bad_settings_name_their_cure);
  tcase_add_test (tc, keys_come_from_files_too);
  tcase_add_test (tc, a_missing_srtp_plugin_is_named);
}

int
main (void)
{
  return party_main ("group_members", add_tests);
}
