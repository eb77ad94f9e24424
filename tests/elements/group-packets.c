/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowencrypt and flowdecrypt do with packets, within one membership. */
#include "party.h"

#include <unistd.h>

#define SENDER_RUNS 256
#define RECEIVER_RUNS 1024
#define MAX_CIPHERS 1024

static GBytes *
with_bit_flipped (GBytes *packet, gsize bit)
{
  gsize size = g_bytes_get_size (packet);
  guint8 *data = g_memdup2 (g_bytes_get_data (packet, NULL), size);

  data[bit / 8] ^= 1 << bit % 8;
  return g_bytes_new_take (data, size);
}

GST_START_TEST (rtp_and_rtcp_come_back_as_they_were)
{
  g_autoptr (GPtrArray) packets = test_packets_new ();

  g_ptr_array_add (packets, rtcp_new (1));
  g_ptr_array_add (packets, rtp_new (1, 5));
  g_ptr_array_add (packets, rtp_new (2, 5));
  g_ptr_array_add (packets, rtcp_new (1));
  g_ptr_array_add (packets, test_bytes_from_hex ("80c90001 00000003"));
  g_ptr_array_add (packets, test_bytes_from_hex ("81ce0002 00000001 00000002"));
  g_ptr_array_add (packets, test_rtp_new ((TestRtp){ .ssrc = 1, .seq = 6 }));
  g_ptr_array_add (packets,
      test_rtp_new ((TestRtp){ .seq = 7,
          .marker = TRUE,
          .padded = TRUE,
          .payload_size = 60000,
          .extension = "bede0001 10aa0000" }));

  party_gather (2);
  for (guint i = 0; i < packets->len; i++) {
    GBytes *plain = packets->pdata[i];
    g_autoptr (GBytes) encrypted = end_pass (ann->out, plain);
    gboolean is_rtcp = i == 0 || (i >= 3 && i <= 5);

    fail_unless (encrypted);
    assert_equals_int (g_bytes_get_size (encrypted),
        g_bytes_get_size (plain) + (is_rtcp ? 44 : 40));
    fail_unless (decrypts_to (bob->in, encrypted, plain), "packet %u", i);
    fail_if (decrypts (bob->in, encrypted));
  }
  assert_stat (ann->out, "encrypted", packets->len);
  assert_stat (bob->in, "decrypted", packets->len);
  assert_stat (bob->in, "dropped", packets->len);
}
GST_END_TEST

static GstPadProbeReturn
note_length (GstPad *pad, GstPadProbeInfo *info, gpointer length)
{
  *(guint *) length = gst_buffer_list_length (info->data);
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (lists_stay_lists_and_keep_their_times)
{
  GstBufferList *list = gst_buffer_list_new ();
  guint length = 0;

  party_gather (2);
  gst_buffer_list_add (list, gst_buffer_new ());
  GST_BUFFER_FLAG_SET (gst_buffer_list_get (list, 0), GST_BUFFER_FLAG_DISCONT);
  for (guint i = 0; i < 4; i++) {
    g_autoptr (GBytes) packet = rtp_new (1, 65534 + i);
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes (packet);

    GST_BUFFER_PTS (buffer) = i;
    gst_buffer_list_add (list, buffer);
  }

  End *ends[] = { ann->out, bob->in };
  for (gsize e = 0; e < G_N_ELEMENTS (ends); e++) {
    gst_pad_add_probe (GST_PAD_PEER (ends[e]->h->sinkpad),
        GST_PAD_PROBE_TYPE_BUFFER_LIST, note_length, &length, NULL);
    length = 0;
    assert_equals_int (
        gst_pad_push_list (ends[e]->h->srcpad, list), GST_FLOW_OK);
    assert_equals_int (length, 4);
    list = gst_buffer_list_new ();
    for (guint i = 0; i < 4; i++) {
      GstBuffer *buffer = gst_harness_pull (ends[e]->h);

      assert_equals_uint64 (GST_BUFFER_PTS (buffer), i);
      assert_equals_int (GST_BUFFER_IS_DISCONT (buffer), i == 0);
      gst_buffer_list_add (list, buffer);
    }
  }
  gst_buffer_list_unref (list);
  assert_stat (ann->out, "malformed", 1);
}
GST_END_TEST

/* Each packet has the same payload, so equal ciphertext is equal keystream. */
GST_START_TEST (keystream_never_repeats)
{
  static const guint16 numbers[] = { 0, 0, 1, 32767, 32768, 32769, 65535, 2 };
  g_autoptr (GHashTable) seen = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  party_gather (2);
  g_autoptr (End) twin = end_play (end_new ("flowencrypt", ann));
  End *senders[] = { ann->out, twin, bob->out };

  for (guint i = 0; i < 500; i++) {
    End *sender = senders[g_rand_int_range (random, 0, 3)];
    guint8 data[32] = { 0x80, g_rand_int_range (random, 0, 4) ? 96 : 201 };

    GST_WRITE_UINT16_BE (
        data + 2, data[1] == 96 ? numbers[g_rand_int_range (random, 0, 8)] : 1);
    data[data[1] == 96 ? 11 : 7] = g_rand_boolean (random);
    if (i % 20 == 0)
      end_flush (sender);
    if (i % 50 == 0) {
      gst_element_set_state (twin->element, GST_STATE_NULL);
      gst_element_set_state (twin->element, GST_STATE_PLAYING);
      gst_harness_set_src_caps_str (twin->h, RIG_CAPS);
    }

    g_autoptr (GBytes) plain = g_bytes_new (data, sizeof data);
    g_autoptr (GBytes) encrypted = end_pass (sender, plain);
    fail_unless (decrypts_to (bob->in, encrypted, plain), "packet %u", i);
    fail_unless (
        g_hash_table_add (seen, g_bytes_new_from_bytes (encrypted, 12, 16)));
  }
}
GST_END_TEST

GST_START_TEST (a_receiver_can_start_at_any_packet)
{
  party_gather (2);
  /* Three wraps, in steps on both sides of half the range. */
  for (guint seq = 0, i = 0; seq < 210000; seq += i++ % 2 ? 40000 : 9000) {
    g_autoptr (End) late = end_play (end_new ("flowdecrypt", bob));
    g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, seq);

    fail_unless (decrypts (late, packet) && decrypts (bob->in, packet));
  }
  assert_stat (ann->out, "runs", 4);
  party_refresh (bob);
  assert_heard (ann->out, bob->in, 1, 65000);
}
GST_END_TEST

GST_START_TEST (altered_packets_are_dropped_and_change_nothing)
{
  g_autoptr (GBytes) plain = __i__ % 2 ? rtcp_new (1) : rtp_new (1, 1);
  gboolean established = __i__ / 2;

  party_gather (2);
  g_autoptr (GBytes) opener = __i__ % 2 ? rtcp_new (1) : rtp_new (1, 0);
  g_autoptr (GBytes) earlier = end_pass (ann->out, opener);
  g_autoptr (GBytes) packet = end_pass (ann->out, plain);
  gsize size = g_bytes_get_size (packet);
  fail_if (established && !decrypts (bob->in, earlier));

  for (gsize bit = 8 * (size - MKI_SIZE); bit < 8 * size; bit++) {
    g_autoptr (GBytes) forged = with_bit_flipped (packet, bit);

    fail_if (decrypts (bob->in, forged));
  }
  /* No forged MKI got as far as a srtpdec. */
  assert_stat (bob->in, "runs", established);
  assert_equals_int (end_count_ciphers (bob->in), established);

  for (gsize bit = 0; bit < 8 * (size - MKI_SIZE); bit++) {
    g_autoptr (GBytes) forged = with_bit_flipped (packet, bit);
    g_autoptr (GBytes) cut = g_bytes_new_from_bytes (packet, 0, bit / 8);

    fail_if (decrypts (bob->in, forged) || decrypts (bob->in, cut));
  }
  fail_if (decrypts (bob->in, plain));
  fail_unless (decrypts_to (bob->in, packet, plain));
  assert_stat (bob->in, "runs", 1);
  fail_if (gst_bus_pop_filtered (
      bob->in->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));
}
GST_END_TEST

GST_START_TEST (what_cannot_be_encrypted_is_dropped)
{
  static const gchar *const cases[] = { "", "80", "80c90001 000000",
    "80600001 00000000 000000", "40600001 00000000 00000001",
    "81600001 00000000 00000001", "90600001 00000000 00000001 bede0001" };
  g_autoptr (GBytes) huge = test_rtp_new ((TestRtp){ .payload_size = 65500 });

  party_gather (1);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GBytes) packet = test_bytes_from_hex (cases[i]);

    fail_if (end_pass (ann->out, packet));
  }
  fail_if (end_pass (ann->out, huge));
  assert_stat (ann->out, "malformed", G_N_ELEMENTS (cases) + 1);

  /* libsrtp refuses so long a header with NSS, and takes it with OpenSSL. */
  guint8 data[4096] = { 0x90, 96, [12] = 0x10, [14] = 3 };
  g_autoptr (GBytes) plain = g_bytes_new (data, sizeof data);
  g_autoptr (GBytes) encrypted = end_pass (ann->out, plain);
  assert_stat (ann->out, "failed", encrypted == NULL);
  fail_if (encrypted && !decrypts_to (ann->in, encrypted, plain));
  assert_heard (ann->out, ann->in, 0, 1);
  fail_if (gst_bus_pop_filtered (ann->out->bus, GST_MESSAGE_ERROR));
}
GST_END_TEST

GST_START_TEST (many_runs_are_bounded_and_reopen_no_replay)
{
  party_gather (2);
  g_autoptr (GBytes) report = rtcp_new (1);
  g_autoptr (GBytes) bobs_rtcp = end_pass (bob->out, report);
  g_autoptr (GBytes) bobs = encrypt_rtp (bob->out, 1, 1);
  g_autoptr (GBytes) anns = encrypt_rtp (ann->out, 1, 1);
  fail_unless (decrypts (bob->in, bobs) && decrypts (bob->in, bobs_rtcp) &&
      decrypts (bob->in, anns));

  for (guint ssrc = 2; ssrc < 2 + RECEIVER_RUNS; ssrc++) {
    assert_heard (ann->out, bob->in, ssrc, 1);
    if (ssrc >= RECEIVER_RUNS - 4)
      fail_if (decrypts (bob->in, anns));
  }
  assert_equals_int (end_count_ciphers (ann->out), SENDER_RUNS);
  assert_equals_int (end_count_ciphers (bob->in), MAX_CIPHERS);

  guint64 too_old = end_stat (bob->in, "too-old");
  fail_if (decrypts (bob->in, bobs) || decrypts (bob->in, bobs_rtcp) ||
      decrypts (bob->in, anns));
  assert_stat (bob->in, "too-old", too_old + 3);
  /* The quiet streams go on. */
  assert_heard (ann->out, bob->in, 1, 2);
  assert_heard (bob->out, bob->in, 1, 2);
  fail_if (decrypts (bob->in, bobs));
}
GST_END_TEST

GST_START_TEST (replay_stays_closed_through_flushes_and_restarts)
{
  party_gather (2);
  g_autoptr (GBytes) early = encrypt_rtp (ann->out, 1, 1);
  g_autoptr (GBytes) late = encrypt_rtp (ann->out, 1, 1000);
  fail_unless (decrypts (bob->in, late) && decrypts (bob->in, early));

  end_flush (bob->in);
  fail_if (decrypts (bob->in, late));
  gst_element_set_state (bob->in->element, GST_STATE_NULL);
  gst_element_set_state (bob->in->element, GST_STATE_PLAYING);
  gst_harness_set_src_caps_str (bob->in->h, "application/x-srtp");
  fail_if (decrypts (bob->in, late) || decrypts (bob->in, early));
  assert_heard (ann->out, bob->in, 1, 1001);
}
GST_END_TEST

static void
restart_in (End *end, const gchar *group, guint n_members)
{
  gst_element_set_state (end->element, GST_STATE_NULL);
  g_object_set (end->element, "group", group, NULL);
  gst_element_set_state (end->element, GST_STATE_PLAYING);
  gst_harness_set_src_caps_str (end->h, "application/x-srtp");
  end_await_epoch (end, n_members);
}

GST_START_TEST (replay_stays_closed_through_a_stay_in_another_group)
{
  party_gather (2);
  g_autoptr (GBytes) packet = encrypt_rtp (ann->out, 1, 1);
  fail_unless (decrypts (bob->in, packet));

  restart_in (bob->in, "other", 1);
  restart_in (bob->in, "call", 2);
  fail_if (decrypts (bob->in, packet));
  assert_heard (ann->out, bob->in, 1, 2);
}
GST_END_TEST

GST_START_TEST (no_key_reaches_caps_logs_or_graphs)
{
  g_autofree gchar *log_file = NULL;
  g_autofree gchar *log = NULL;
  g_autoptr (GstBuffer) key = NULL;

  gint log_fd = g_file_open_tmp (NULL, &log_file, NULL);
  gint real_stderr = dup (STDERR_FILENO);
  fail_unless (dup2 (log_fd, STDERR_FILENO) >= 0);
  gst_debug_set_default_threshold (GST_LEVEL_MEMDUMP);
  party_gather (2);
  assert_heard (ann->out, bob->in, 1, 1);

  g_autoptr (GObject) srtpenc = gst_child_proxy_get_child_by_index (
      GST_CHILD_PROXY (ann->out->element), 0);
  g_object_get (srtpenc, "key", &key, NULL);
  End *ends[] = { ann->out, bob->in };
  for (gsize i = 0; i < G_N_ELEMENTS (ends); i++) {
    g_autofree gchar *graph = gst_debug_bin_to_dot_data (
        GST_BIN (ends[i]->element), GST_DEBUG_GRAPH_SHOW_VERBOSE);
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (ends[i]->h->sinkpad);
    g_autoptr (GstCaps) expected = gst_caps_from_string (i == 0
            ? "application/x-srtp, media=video, payload=96, clock-rate=90000"
            : "application/x-rtp, media=video");

    GST_INFO ("%s", graph);
    fail_unless (gst_caps_is_equal (caps, expected));
  }
  gst_debug_set_default_threshold (GST_LEVEL_NONE);
  g_clear_object (&srtpenc);
  party_leave (ann);
  party_leave (bob);
  dup2 (real_stderr, STDERR_FILENO);
  close (real_stderr);
  close (log_fd);
  fail_unless (g_file_get_contents (log_file, &log, NULL, NULL));
  unlink (log_file);

  g_autoptr (GBytes) bytes = bytes_of_buffer (key);
  g_autofree gchar *hex = test_bytes_to_hex (bytes);
  hex[16] = '\0';
  fail_unless (strstr (log, "GstSrtpEnc"));
  fail_if (strstr (log, hex));
}
GST_END_TEST

GST_START_TEST (caps_cross_under_the_other_name)
{
  party_gather (1);
  gst_harness_set_sink_caps_str (ann->out->h, "application/x-srtp, payload=8");
  g_autoptr (GstCaps) offered =
      gst_pad_peer_query_caps (ann->out->h->srcpad, NULL);
  g_autoptr (GstCaps) expected =
      gst_caps_from_string ("application/x-rtp, payload=8");
  fail_unless (gst_caps_is_equal (offered, expected));

  gst_harness_set_src_caps_str (ann->in->h, "application/x-srtcp");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (ann->in->h->sinkpad);
  fail_unless (gst_structure_has_name (
      gst_caps_get_structure (caps, 0), "application/x-rtcp"));
}
GST_END_TEST

static GBytes *
through (GstHarness *h, GBytes *packet)
{
  gst_harness_push (h, gst_buffer_new_wrapped_bytes (packet));
  g_autoptr (GstBuffer) output = gst_harness_try_pull (h);

  fail_unless (output);
  g_bytes_unref (packet);
  return bytes_of_buffer (output);
}

GST_START_TEST (signing_works_in_both_orders)
{
  gboolean signs_first = __i__ / 2;
  g_autofree gchar *private_key = pem_of (ann->key, TRUE, NULL);
  g_autofree gchar *public_key = pem_of (ann->key, FALSE, NULL);
  g_autoptr (GstElement) signer =
      gst_object_ref_sink (gst_element_factory_make_full ("flowsign", "key",
          private_key, "max-block-size", 1, "carriage", __i__ % 2, NULL));
  g_autoptr (GstElement) verifier = gst_object_ref_sink (
      gst_element_factory_make_full ("flowverify", "key", public_key, NULL));
  GstHarness *sign = gst_harness_new_with_element (signer, "sink", "src");
  GstHarness *verify = gst_harness_new_with_element (verifier, "sink", "src");

  party_gather (2);
  gst_harness_set_src_caps_str (
      sign, signs_first ? "application/x-rtp" : "application/x-srtp");
  gst_harness_set_src_caps_str (
      verify, signs_first ? "application/x-rtp" : "application/x-srtp");
  GstHarness *orders[2][4] = { { ann->out->h, sign, verify, bob->in->h },
    { sign, ann->out->h, bob->in->h, verify } };

  for (guint i = 0; i < 6; i++) {
    g_autoptr (GBytes) plain = i % 3 ? rtp_new (1, 65533 + i) : rtcp_new (1);
    g_autoptr (GBytes) packet = g_bytes_ref (plain);

    for (gsize step = 0; step < 4; step++)
      packet = through (orders[signs_first][step], packet);
    test_assert_same_bytes (packet, plain);
  }
  gst_harness_teardown (sign);
  gst_harness_teardown (verify);
}
GST_END_TEST

static void
add_tests (TCase *tc)
{
  tcase_add_test (tc, rtp_and_rtcp_come_back_as_they_were);
  tcase_add_test (tc, lists_stay_lists_and_keep_their_times);
  tcase_add_test (tc, keystream_never_repeats);
  tcase_add_test (tc, a_receiver_can_start_at_any_packet);
  tcase_add_loop_test (
      tc, altered_packets_are_dropped_and_change_nothing, 0, 4);
  tcase_add_test (tc, what_cannot_be_encrypted_is_dropped);
  tcase_add_test (tc, many_runs_are_bounded_and_reopen_no_replay);
  tcase_add_test (tc, replay_stays_closed_through_flushes_and_restarts);
  tcase_add_test (tc, replay_stays_closed_through_a_stay_in_another_group);
  tcase_add_test (tc, no_key_reaches_caps_logs_or_graphs);
  tcase_add_test (tc, caps_cross_under_the_other_name);
  tcase_add_loop_test (tc, signing_works_in_both_orders, 0, 4);
}

int
main (void)
{
  return party_main ("group_packets", add_tests);
}
