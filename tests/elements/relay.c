/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* keep-proofs: what leaves one flowverify satisfies the next. */
#include "pki.h"
#include "rig.h"

#define BLOCK 16
#define COUNT (3 * BLOCK + 2)
#define N_MODES (FLOWSIG_CHAINING_ONE_TIME_CHAIN + 1)
#define EXTENSION_ID 9
#define CAPS RIG_CAPS ", extmap-9=(string)\"" FLOWSIG_EXTENSION_URI "\""

typedef enum
{
  TWO_BYTE,
  ONE_BYTE,
  TRAILER,
  N_FORMS,
} Form;

static Rig *
start_verifier (FlowsigKey *key, gboolean keeps_proofs)
{
  Rig *rig = rig_new ("flowverify");
  g_autofree gchar *pem = pem_of (key, FALSE, NULL);

  /* Long enough that only the test can end a hold. */
  g_object_set (rig->element, "key", pem, "keep-proofs", keeps_proofs,
      "max-hold", 600000, "max-age", 0, "stream-timeout", 0, NULL);
  rig_play (rig, CAPS);
  return rig;
}

static GPtrArray *
sign (FlowsigKey *key, FlowsigChaining chaining, Form form, guint count)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new (
      (TestRtp){ .ssrc = RIG_SSRC, .payload_size = 40 }, count);
  GPtrArray *packets = test_packets_new ();

  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_period (signer, -1);
  flowsig_signer_set_max_block_size (signer, BLOCK);
  flowsig_signer_set_extension (signer, EXTENSION_ID, form == ONE_BYTE);
  if (form == TRAILER)
    flowsig_signer_set_carriage (signer, FLOWSIG_CARRIAGE_TRAILER);
  for (guint i = 0; i < count; i++)
    fail_unless (flowsig_signer_push (signer, plain->pdata[i],
        TEST_NOW + i * 20 * G_TIME_SPAN_MILLISECOND, NULL));
  fail_unless (flowsig_signer_flush (
      signer, TEST_NOW + count * 20 * G_TIME_SPAN_MILLISECOND, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_ptr_array_add (packets, flowsig_packet_dup_data (packet));
    flowsig_packet_unref (packet);
  }
  return packets;
}

static void
push_all (Rig *rig, const GPtrArray *packets)
{
  for (guint i = 0; i < packets->len; i++)
    assert_equals_int (rig_push_bytes (rig, packets->pdata[i]), GST_FLOW_OK);
}

static gboolean
is_carrier (GBytes *packet)
{
  return ((const guint8 *) g_bytes_get_data (packet, NULL))[1] == 127;
}

static const gchar *
verdict_of (GstBuffer *buffer)
{
  return gst_structure_get_string (
      gst_custom_meta_get_structure (
          gst_buffer_get_custom_meta (buffer, "FlowsigMeta")),
      "verdict");
}

/* All that leaves by EOS. Any media in it must be one of `genuine`. */
static GPtrArray *
finish (Rig *relay, GPtrArray *genuine)
{
  GPtrArray *packets = test_packets_new ();

  gst_harness_push_event (relay->h, gst_event_new_eos ());
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (relay->h));) {
    GBytes *bytes = bytes_of_buffer (buffer);
    guint32 ssrc;

    gst_buffer_extract (buffer, 8, &ssrc, sizeof ssrc);
    assert_equals_string (
        verdict_of (buffer), is_carrier (bytes) ? "carrier" : "authentic");
    fail_unless (is_carrier (bytes) ? GUINT32_FROM_BE (ssrc) != RIG_SSRC
                                    : g_ptr_array_find_with_equal_func (
                                          genuine, bytes, g_bytes_equal, NULL));
    g_ptr_array_add (packets, bytes);
    gst_buffer_unref (buffer);
  }
  return packets;
}

/* The next verifier proves as much as the relay did, and refuses nothing. */
static void
check_downstream (
    Rig *relay, FlowsigKey *key, const GPtrArray *relayed, guint count)
{
  g_autoptr (Rig) receiver = start_verifier (key, FALSE);

  rig_assert_stat (relay, "verified", count);
  push_all (receiver, relayed);
  gst_harness_push_event (receiver->h, gst_event_new_eos ());
  rig_assert_received (receiver, count);
  rig_assert_stat (receiver, "dropped", 0);
}

static GBytes *
alter (GBytes *packet, gsize offset, guint32 value)
{
  GByteArray *copy = g_bytes_unref_to_array (g_bytes_ref (packet));

  value = GUINT32_TO_BE (value);
  memcpy (copy->data + offset, &value, sizeof value);
  return g_byte_array_free_to_bytes (copy);
}

GST_START_TEST (a_clean_stream_leaves_as_it_came)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) sent =
      sign (key, __i__ / N_FORMS, __i__ % N_FORMS, COUNT);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (CAPS);

  push_all (relay, sent);
  g_autoptr (GPtrArray) relayed = finish (relay, sent);
  assert_equals_int (relayed->len, sent->len);
  for (guint i = 0; i < sent->len; i++)
    fail_unless (g_ptr_array_find_with_equal_func (
        relayed, sent->pdata[i], g_bytes_equal, NULL));

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (relay->h->sinkpad);
  fail_unless (gst_caps_is_equal (caps, wanted));
  check_downstream (relay, key, relayed, COUNT);
}
GST_END_TEST

GST_START_TEST (neither_forgeries_nor_copies_leave)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) sent = sign (key, __i__, TWO_BYTE, COUNT);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);

  for (guint i = 0; i < sent->len; i++) {
    /* A forged carrier poses as the media. */
    g_autoptr (GBytes) forged = is_carrier (sent->pdata[i])
        ? alter (sent->pdata[i], 8, RIG_SSRC)
        : alter (sent->pdata[i], 4, 0x55555555);

    rig_push_bytes (relay, forged);
    rig_push_bytes (relay, sent->pdata[i]);
  }
  push_all (relay, sent);
  g_autoptr (GPtrArray) relayed = finish (relay, sent);
  check_downstream (relay, key, relayed, COUNT);
}
GST_END_TEST

/* The first block's signature rides on the second, which is all altered. */
GST_START_TEST (shares_on_refused_packets_get_through)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) sent = sign (key, FLOWSIG_CHAINING_EMSS, __i__, COUNT);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);

  for (guint i = 0; i < 2 * BLOCK; i++) {
    g_autoptr (GBytes) packet = i < BLOCK
        ? g_bytes_ref (sent->pdata[i])
        : alter (sent->pdata[i], 4, 0x55555555);

    fail_if (is_carrier (packet));
    rig_push_bytes (relay, packet);
  }
  g_autoptr (GPtrArray) relayed = finish (relay, sent);
  check_downstream (relay, key, relayed, BLOCK);
}
GST_END_TEST

GST_START_TEST (a_flood_of_carriers_is_bounded)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigKey) stranger = test_key_new (NULL);
  g_autoptr (GPtrArray) sent = sign (key, FLOWSIG_CHAINING_EMSS, TRAILER, 3);
  g_autoptr (GPtrArray) foreign =
      sign (stranger, FLOWSIG_CHAINING_EMSS, TRAILER, 3);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);
  GBytes *carrier = sent->pdata[sent->len - 1];

  for (guint i = 0; i < 300; i++)
    push_all (relay, foreign);
  rig_assert_received (relay, 0);
  push_all (relay, sent);
  rig_assert_received (relay, sent->len);

  /* The end of the share, before the trailer's own six bytes. */
  g_autoptr (GBytes) forged =
      alter (carrier, g_bytes_get_size (carrier) - 10, 0x55555555);
  rig_push_bytes (relay, forged);
  rig_assert_received (relay, sent->len);

  for (guint i = 0; i < 1000; i++)
    rig_push_bytes (relay, carrier);
  rig_assert_received (relay, 3 + 255);
}
GST_END_TEST

GST_START_TEST (marking_passes_everything_as_it_came)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) sent = sign (key, FLOWSIG_CHAINING_EMSS, TWO_BYTE, 1);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);

  gst_util_set_object_arg (G_OBJECT (relay->element), "on-failure", "mark");
  g_ptr_array_add (sent, alter (sent->pdata[0], 4, 0x55555555));
  push_all (relay, sent);
  rig_assert_received (relay, sent->len);
  for (guint i = 0; i < sent->len; i++) {
    g_autoptr (GstBuffer) buffer = gst_harness_pull (relay->h);
    g_autoptr (GBytes) bytes = bytes_of_buffer (buffer);
    guint index;

    fail_unless (
        g_ptr_array_find_with_equal_func (sent, bytes, g_bytes_equal, &index));
    assert_equals_string (verdict_of (buffer),
        index == 0               ? "authentic"
            : is_carrier (bytes) ? "carrier"
                                 : "replayed");
  }
}
GST_END_TEST

GST_START_TEST (rtcp_keeps_its_proof)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_packets_new ();
  g_autoptr (Rig) relay = start_verifier (key, TRUE);

  g_ptr_array_add (plain, test_bytes_from_hex ("80c90001 00001234"));
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  push_all (relay, plain);
  push_all (relay, sent);
  g_autoptr (GPtrArray) relayed = finish (relay, sent);
  check_downstream (relay, key, relayed, 1);
}
GST_END_TEST

GST_START_TEST (the_certificate_gets_through)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (fleet->gate));
  g_autoptr (GPtrArray) sent = sign (key, __i__, TWO_BYTE, 10 * BLOCK);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);
  g_autoptr (Rig) receiver = start_verifier (key, FALSE);

  for (guint i = 0; i < 2; i++)
    g_object_set ((i ? receiver : relay)->element, "key", NULL, "ca-file",
        TEST_CERT_FILE (fleet->site), "certificate-time", 1, NULL);
  push_all (relay, sent);
  g_autoptr (GPtrArray) relayed = finish (relay, sent);
  push_all (receiver, relayed);
  fail_unless (rig_stat (receiver, "verified") >= (guint64) 6 * BLOCK);
}
GST_END_TEST

GST_START_TEST (a_change_waits_for_the_next_start)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) sent = sign (key, FLOWSIG_CHAINING_TREE, TRAILER, 2);
  g_autoptr (Rig) relay = start_verifier (key, TRUE);
  const GParamSpec *spec = g_object_class_find_property (
      G_OBJECT_GET_CLASS (relay->element), "keep-proofs");

  assert_equals_int (
      spec->flags & (GST_PARAM_MUTABLE_READY | GST_PARAM_MUTABLE_PLAYING),
      GST_PARAM_MUTABLE_READY);
  g_object_set (relay->element, "keep-proofs", FALSE, NULL);
  rig_push_bytes (relay, sent->pdata[0]);
  g_autoptr (GBytes) kept = rig_pull_bytes (relay);
  test_assert_same_bytes (kept, sent->pdata[0]);

  gst_element_set_state (relay->element, GST_STATE_READY);
  gst_harness_play (relay->h);
  gst_harness_push_event (relay->h, gst_event_new_stream_start ("again"));
  gst_harness_set_src_caps_str (relay->h, CAPS);
  rig_push_bytes (relay, sent->pdata[1]);
  g_autoptr (GBytes) stripped = rig_pull_bytes (relay);
  assert_equals_int (g_bytes_get_size (stripped), 12 + 40);
}
GST_END_TEST

static Suite *
relay_suite (void)
{
  Suite *suite = suite_create ("relay");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (
      tc, a_clean_stream_leaves_as_it_came, 0, N_MODES * N_FORMS);
  tcase_add_loop_test (tc, neither_forgeries_nor_copies_leave, 0, N_MODES);
  tcase_add_loop_test (tc, shares_on_refused_packets_get_through, 0, N_FORMS);
  tcase_add_test (tc, a_flood_of_carriers_is_bounded);
  tcase_add_test (tc, marking_passes_everything_as_it_came);
  tcase_add_test (tc, rtcp_keeps_its_proof);
  tcase_add_loop_test (tc, the_certificate_gets_through, 0, N_MODES);
  tcase_add_test (tc, a_change_waits_for_the_next_start);
  return suite;
}

GST_CHECK_MAIN (relay)
