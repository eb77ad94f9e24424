/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every scheme and chaining through both elements, and verification levels. */
#include "rig.h"

static const gchar *const schemes[] = { "ecdsa-p256", "ed25519", "effs", "rsa",
  "dsa", "rabin", "elgamal", "ffs" };

/* Signs `count` packets as one block, and checks that flowverify restores them.
 */
static void
round_trip (Rig *sign, FlowsigKey *key, guint count)
{
  g_autofree gchar *public_pem = pem_of (key, FALSE, NULL);
  g_autoptr (GstElement) verify = gst_object_ref_sink (
      gst_element_factory_make_full ("flowverify", "key", public_pem, NULL));
  GstHarness *receiver = gst_harness_new_with_element (verify, "sink", "src");
  g_autoptr (GPtrArray) packets =
      test_rtp_stream_new ((TestRtp){ .payload_size = 40 }, count);

  gst_harness_set_src_caps_str (receiver, RIG_CAPS);
  g_object_set (sign->element, "max-block-size", count, NULL);
  for (guint i = 0; i < count; i++)
    rig_push_bytes (sign, packets->pdata[i]);
  for (guint i = 0; i < count; i++) {
    gst_harness_push (receiver, gst_harness_pull (sign->h));
    g_autoptr (GstBuffer) output = gst_harness_try_pull (receiver);
    fail_unless (output != NULL);
    g_autoptr (GBytes) bytes = bytes_of_buffer (output);
    test_assert_same_bytes (bytes, packets->pdata[i]);
  }
  gst_harness_teardown (receiver);
  rig_expect_no_complaint (sign);
}

GST_START_TEST (every_scheme_works_in_both_carriages)
{
  g_autoptr (FlowsigKey) key =
      flowsig_key_generate (schemes[__i__], __i__ < 2 ? 0 : 2048, NULL);
  g_autofree gchar *pem = pem_of (key, TRUE, NULL);
  g_autoptr (Rig) rig = rig_start ("flowsign", "key", pem, NULL);

  round_trip (rig, key, 3);
  g_object_set (rig->element, "carriage", FLOWSIG_CARRIAGE_TRAILER, NULL);
  round_trip (rig, key, 3);
  rig_assert_stat (rig, "trailers", 3);
}
GST_END_TEST

GST_START_TEST (each_shape_gives_the_path_that_it_should)
{
  static const struct
  {
    FlowsigChaining chaining;
    guint degree, hash_size, count, path_and_fields;
  } shapes[] = {
    { FLOWSIG_CHAINING_TREE, 2, 16, 1, 0 },
    { FLOWSIG_CHAINING_TREE, 2, 32, 16, 4 * 32 },
    { FLOWSIG_CHAINING_TREE, 4, 16, 16, 6 * 16 + 5 },
    { FLOWSIG_CHAINING_STAR, 2, 16, 16, 15 * 16 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++) {
    g_autoptr (Rig) rig = rig_start ("flowsign", "chaining", shapes[i].chaining,
        "tree-degree", shapes[i].degree, "hash-size", shapes[i].hash_size,
        "carriage", FLOWSIG_CARRIAGE_TRAILER, NULL);

    round_trip (rig, rig->key, shapes[i].count);
    rig_assert_stat (rig, "added-bytes",
        (guint64) shapes[i].count * (111 + shapes[i].path_and_fields));
  }
}
GST_END_TEST

GST_START_TEST (proofs_that_cannot_fit_are_refused_with_the_numbers)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");

  g_object_set (rig->element, "chaining", FLOWSIG_CHAINING_STAR,
      "max-block-size", 128, NULL);
  assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_FAILURE);
  rig_expect_message (rig, GST_MESSAGE_ERROR,
      "blocks of 128, a proof takes 2160 bytes (64 of them the ecdsa-p256 "
      "signature), which leaves no room for a packet in max-packet-size "
      "(1452)");

  g_object_set (rig->element, "max-packet-size", 2188, "hash-size", 20, NULL);
  assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_FAILURE);
  rig_expect_message (rig, GST_MESSAGE_ERROR, "hash-size is 16 or 32");

  g_object_set (rig->element, "hash-size", 16, NULL);
  assert_equals_int (gst_element_set_state (rig->element, GST_STATE_PAUSED),
      GST_STATE_CHANGE_SUCCESS);
}
GST_END_TEST

GST_START_TEST (such_a_change_while_playing_keeps_the_old_settings)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", "max-block-size", 2, NULL);

  g_object_set (rig->element, "chaining", FLOWSIG_CHAINING_STAR,
      "max-block-size", 128, NULL);
  rig_push (rig, 4, 0);
  rig_expect_message (
      rig, GST_MESSAGE_WARNING, "Still signing with the previous settings");
  rig_expect_no_complaint (rig);
  rig_assert_lists (rig, "2 2 ");
}
GST_END_TEST

static void
assert_checked (GstBuffer *buffer, const gchar *expected)
{
  const GstStructure *fields = gst_custom_meta_get_structure (
      gst_buffer_get_custom_meta (buffer, "FlowsigMeta"));
  guint level = 0, levels = 0, bits = 0;

  gst_structure_get (fields, "level", G_TYPE_UINT, &level, "levels",
      G_TYPE_UINT, &levels, "checked-bits", G_TYPE_UINT, &bits, NULL);
  g_autofree gchar *found = g_strdup_printf ("%s %u/%u %u",
      gst_structure_get_string (fields, "verdict"), level, levels, bits);
  assert_equals_string (found, expected);
}

static gboolean
raise_level (Rig *rig, GstBuffer *buffer)
{
  gboolean proved;

  g_signal_emit_by_name (rig->element, "raise-level", buffer, &proved);
  return proved;
}

static GstBuffer *
pass (Rig *rig, GBytes *packet)
{
  rig_push_bytes (rig, packet);
  GstBuffer *output = gst_harness_try_pull (rig->h);
  fail_unless (output != NULL);
  return output;
}

GST_START_TEST (levels_change_while_playing_and_rise_later)
{
  g_autoptr (FlowsigKey) key =
      flowsig_key_generate_full ("effs", 2048, 4, NULL, NULL, NULL);
  g_autofree gchar *pem = pem_of (key, FALSE, NULL);
  g_autoptr (Rig) rig =
      rig_start ("flowverify", "key", pem, "verify-level", 1, NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) originals = test_rtp_stream_new ((TestRtp){ 0 }, 3);

  flowsig_signer_set_carriage (signer, FLOWSIG_CARRIAGE_TRAILER);
  g_autoptr (GPtrArray) packets =
      test_sign (signer, originals, g_get_real_time ());

  /* A copy with a wrong y for level 4, which ends three x before the trailer's
   * last six bytes. */
  gsize size = g_bytes_get_size (packets->pdata[0]);
  guint8 *data = g_memdup2 (g_bytes_get_data (packets->pdata[0], NULL), size);
  data[size - 6 - 3 * 256 - 1] ^= 1;
  g_autoptr (GBytes) damaged = g_bytes_new_take (data, size);

  g_autoptr (GstBuffer) forged = pass (rig, damaged);
  g_autoptr (GstBuffer) low = pass (rig, packets->pdata[0]);
  assert_checked (low, "provisional 1/4 32");
  rig_expect_message (rig, GST_MESSAGE_WARNING, "checks only 32 of 128 bits");
  fail_unless (gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ELEMENT) == NULL);

  g_object_set (rig->element, "verify-level", 3, NULL);
  g_autoptr (GstBuffer) higher = pass (rig, packets->pdata[1]);
  assert_checked (higher, "provisional 3/4 96");
  g_object_set (rig->element, "verify-level", 0, NULL);
  g_autoptr (GstBuffer) full = pass (rig, packets->pdata[2]);
  assert_checked (full, "authentic 4/4 128");
  rig_assert_stat (rig, "provisional", 3);
  rig_assert_stat (rig, "verified", 1);

  /* Kept buffers outlast the verifier. */
  gst_element_set_state (rig->element, GST_STATE_NULL);
  g_autoptr (GstBuffer) frame = gst_buffer_copy (low);
  g_autoptr (GstBuffer) bare = gst_buffer_new ();
  gst_buffer_copy_into (frame, forged, GST_BUFFER_COPY_META, 0, -1);
  g_autoptr (GstBuffer) sound = gst_buffer_copy (full);
  gst_buffer_copy_into (sound, higher, GST_BUFFER_COPY_META, 0, -1);
  gst_buffer_copy_into (sound, low, GST_BUFFER_COPY_META, 0, -1);
  assert_checked (sound, "provisional 1/4 32");
  fail_if (raise_level (rig, frame) || raise_level (rig, forged) ||
      raise_level (rig, bare));
  assert_checked (forged, "bad-signature 0/0 0");
  assert_checked (frame, "bad-signature 0/0 0");
  fail_unless (raise_level (rig, sound));
  assert_checked (sound, "authentic 4/4 128");
  fail_unless (raise_level (rig, low) && raise_level (rig, full));
  assert_checked (low, "authentic 4/4 128");

  g_autoptr (GstBuffer) shared = gst_buffer_ref (higher);
  fail_unless (raise_level (rig, shared));
  assert_checked (shared, "provisional 3/4 96");
}
GST_END_TEST

GST_START_TEST (keys_without_levels_are_checked_in_full)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", "verify-level", 1, NULL);

  rig_push_signed (rig, rig->key, NULL, g_get_real_time ());
  rig_assert_stat (rig, "verified", 1);
  rig_expect_no_complaint (rig);
}
GST_END_TEST

static Suite *
schemes_suite (void)
{
  Suite *suite = suite_create ("schemes");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (
      tc, every_scheme_works_in_both_carriages, 0, G_N_ELEMENTS (schemes));
  tcase_add_test (tc, each_shape_gives_the_path_that_it_should);
  tcase_add_test (tc, proofs_that_cannot_fit_are_refused_with_the_numbers);
  tcase_add_test (tc, such_a_change_while_playing_keeps_the_old_settings);
  tcase_add_test (tc, levels_change_while_playing_and_rise_later);
  tcase_add_test (tc, keys_without_levels_are_checked_in_full);
  return suite;
}

GST_CHECK_MAIN (schemes)
