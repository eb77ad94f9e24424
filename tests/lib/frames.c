/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames through the public API. tests/vectors/frames.json has the format's
 * rules, and tests/frames real encoders. */
#include "craft.h"
#include "pki.h"

#define FRAME_TIME (40 * G_TIME_SPAN_MILLISECOND)
#define H264 FLOWSIG_CODEC_H264
#define PASSES_INTACT (FLOWSIG_FRAME_PASSES | FLOWSIG_FRAME_INTACT)

typedef struct
{
  FlowsigCodec codec;
  FlowsigSigner *signer;
  FlowsigTrack *sent;
  guint next;
  FlowsigVerifier *verifier;
  FlowsigTrack *received;
} Ends;

static Ends
ends_new (FlowsigCodec codec, FlowsigKey *key)
{
  Ends ends = { codec, test_signer_new (key, NULL), flowsig_track_new (codec),
    0, test_verifier_new (key, NULL), flowsig_track_new (codec) };

  flowsig_signer_set_period (ends.signer, 0);
  return ends;
}

static void
ends_clear (Ends *ends)
{
  g_object_unref (ends->signer);
  g_object_unref (ends->sent);
  g_object_unref (ends->verifier);
  g_object_unref (ends->received);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Ends, ends_clear)

static gint64
now_of (const Ends *ends)
{
  return TEST_NOW + (gint64) ends->next * FRAME_TIME;
}

static GBytes *
sign_bytes (Ends *ends, GBytes *frame)
{
  g_assert_true (flowsig_signer_push_frame (ends->signer, ends->sent, frame,
      TRUE, now_of (ends) - 7000, now_of (ends), NULL));
  ends->next++;

  g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (ends->signer);
  return flowsig_packet_dup_data (packet);
}

static GBytes *
sign_next (Ends *ends)
{
  g_autoptr (GBytes) frame = test_frame_new (ends->codec, ends->next);

  return sign_bytes (ends, frame);
}

static FlowsigPacket *
check (Ends *ends, GBytes *frame)
{
  flowsig_verifier_push_frame (
      ends->verifier, ends->received, frame, TRUE, now_of (ends));
  return flowsig_verifier_pop (ends->verifier);
}

static FlowsigVerdict
verdict_on (Ends *ends, GBytes *frame)
{
  g_autoptr (FlowsigPacket) packet = check (ends, frame);

  return flowsig_packet_get_verdict (packet);
}

static FlowsigFrameFlags
flags_of (Ends *ends, GBytes *frame)
{
  g_autoptr (FlowsigPacket) packet = check (ends, frame);

  return flowsig_packet_get_frame_flags (packet) & PASSES_INTACT;
}

static void
assert_next_intact (Ends *ends, guint count)
{
  while (count-- > 0) {
    g_autoptr (GBytes) frame = sign_next (ends);

    g_assert_cmphex (flags_of (ends, frame), ==, PASSES_INTACT);
  }
}

static void
test_round_trip (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);

  for (FlowsigCodec codec = H264; codec <= FLOWSIG_CODEC_AAC; codec++) {
    g_auto (Ends) ends = ends_new (codec, key);

    for (guint i = 0; i < 12; i++) {
      g_autoptr (GBytes) frame = sign_next (&ends);
      g_autoptr (FlowsigPacket) packet = check (&ends, frame);
      g_autoptr (GBytes) rebuilt = flowsig_packet_dup_data (packet);
      guint size[2];
      g_autoptr (GBytes) config =
          flowsig_packet_dup_config (packet, size, size + 1);
      guint64 run, number, input;
      gint64 time;

      test_assert_same_bytes (rebuilt, frame);
      g_assert_true (
          flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_INTACT);
      g_assert_true (
          flowsig_packet_get_track (packet, &input) == ends.received);
      g_assert_true (
          flowsig_packet_get_frame_place (packet, &run, &number, &time));
      g_assert_true (number == i && input == i);
      g_assert_cmpint (time, ==, TEST_NOW + i * FRAME_TIME - 7000);
      g_assert_cmpint (
          config != NULL, ==, i % 10 == 0 || codec >= FLOWSIG_CODEC_OPUS);
      if (config && codec < FLOWSIG_CODEC_OPUS)
        g_assert_true (size[0] == 160 && size[1] == 96);
    }
  }
}

static void
test_no_bit_can_change (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);

  for (FlowsigCodec codec = H264; codec <= FLOWSIG_CODEC_AAC; codec++) {
    g_auto (Ends) ends = ends_new (codec, key);
    g_autoptr (GBytes) frame = sign_next (&ends);

    for (gsize bit = 0; bit < 8 * g_bytes_get_size (frame); bit += 3) {
      g_autoptr (GBytes) altered =
          craft_invert (frame, (gssize) bit / 8, 1 << bit % 8);
      g_auto (Ends) fresh = ends_new (codec, key);

      flowsig_verifier_push_frame (
          fresh.verifier, fresh.received, altered, TRUE, TEST_NOW);
      flowsig_verifier_end_track (fresh.verifier, fresh.received, TEST_NOW);
      for (FlowsigPacket *packet;
           (packet = flowsig_verifier_pop (fresh.verifier));) {
        g_autoptr (GBytes) passed = flowsig_packet_dup_data (packet);

        if (g_bytes_get_size (passed) > 0)
          test_assert_same_bytes (passed, frame);
        flowsig_packet_unref (packet);
      }
    }
  }
}

static void
test_schemes (void)
{
  static const gchar *const schemes[] = { "ed25519", "rsa", "rabin", "effs" };

  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++) {
    g_autoptr (FlowsigKey) key = test_key_new (schemes[i]);

    for (FlowsigCodec codec = H264; codec <= FLOWSIG_CODEC_AAC; codec++) {
      g_auto (Ends) ends = ends_new (codec, key);

      assert_next_intact (&ends, 2);
    }
  }
}

static void
test_age_order_and_replay (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (FLOWSIG_CODEC_OPUS, key);
  g_autoptr (GBytes) first = sign_next (&ends);
  g_autoptr (GBytes) second = sign_next (&ends);
  g_autoptr (GBytes) third = sign_next (&ends);

  g_assert_cmphex (flags_of (&ends, second), ==, FLOWSIG_FRAME_PASSES);
  test_assert_verdict (verdict_on (&ends, second), REPLAYED);
  test_assert_verdict (verdict_on (&ends, first), REPLAYED);
  ends.next += 1000;
  test_assert_verdict (verdict_on (&ends, third), STALE);
}

static void
test_proofs_stay_in_their_form (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (FLOWSIG_CODEC_VP8, key);
  g_autoptr (GBytes) frame = sign_next (&ends);
  g_autoptr (GBytes) proof =
      g_bytes_new_from_bytes (frame, g_bytes_get_size (frame) - 8 - 105, 105);
  g_autoptr (GError) error = NULL;

  g_assert_cmphex (*(const guint8 *) g_bytes_get_data (proof, NULL), ==, 0x11);
  flowsig_verifier_push_detached (ends.verifier, frame, proof, TEST_NOW);
  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (ends.verifier);
  test_assert_verdict (flowsig_packet_get_verdict (packet), MALFORMED);

  flowsig_signer_set_chaining (ends.signer, FLOWSIG_CHAINING_EMSS);
  g_assert_false (flowsig_signer_push_frame (
      ends.signer, ends.sent, frame, TRUE, TEST_NOW, TEST_NOW, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING);
}

static void
test_blocks (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (H264, key);

  flowsig_signer_set_period (ends.signer, -1);
  for (guint i = 0; i < 7; i++) {
    g_autoptr (GBytes) frame = test_frame_new (H264, i);

    g_assert_true (flowsig_signer_push_frame (
        ends.signer, ends.sent, frame, TRUE, TEST_NOW, TEST_NOW, NULL));
  }
  g_assert_true (
      flowsig_signer_end_track (ends.signer, ends.sent, TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (ends.signer, TEST_NOW, NULL));
  for (guint i = 0; i < 7; i++) {
    g_autoptr (FlowsigPacket) sent = flowsig_signer_pop (ends.signer);
    g_autoptr (GBytes) frame = flowsig_packet_dup_data (sent);
    g_autoptr (FlowsigPacket) packet = check (&ends, frame);
    FlowsigFrameFlags flags = flowsig_packet_get_frame_flags (packet);

    g_assert_true (flags & FLOWSIG_FRAME_INTACT);
    g_assert_cmpint ((flags & FLOWSIG_FRAME_LAST) != 0, ==, i == 6);
  }
  assert_checks (ends.verifier, 1);
}

static void
test_rotation_with_certificates (void)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKey) gate =
      test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (FlowsigKey) yard =
      test_certified_key_new (TEST_CERTS (fleet->yard, fleet->site));
  g_autoptr (FlowsigKeyring) issuers =
      test_issuer_keyring_new (fleet->root, NULL);

  for (FlowsigCodec codec = H264; codec <= FLOWSIG_CODEC_AAC; codec++) {
    g_auto (Ends) ends = ends_new (codec, gate);

    flowsig_verifier_set_keyring (ends.verifier, issuers);
    /* Sound brings its chain in pieces. */
    while (codec >= FLOWSIG_CODEC_OPUS && ends.next < 15) {
      g_autoptr (GBytes) frame = sign_next (&ends);

      verdict_on (&ends, frame);
    }
    assert_next_intact (&ends, 3);
    g_assert_true (flowsig_signer_set_key (ends.signer, yard, NULL));
    assert_next_intact (&ends, 100);

    g_autoptr (GBytes) frame = sign_next (&ends);
    g_autoptr (FlowsigPacket) packet = check (&ends, frame);
    g_assert_cmpstr (flowsig_key_get_name (flowsig_packet_get_signer (packet)),
        ==, flowsig_key_get_name (yard));
  }
}

static void
test_only_proofs_that_verify_pass (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigKey) other = test_key_new ("ed25519");

  for (FlowsigCodec codec = H264; codec <= FLOWSIG_CODEC_AAC; codec++) {
    g_auto (Ends) camera = ends_new (codec, key);
    g_auto (Ends) relay = ends_new (codec, other);
    g_autoptr (GBytes) once = sign_next (&camera);
    g_autoptr (GBytes) twice = sign_bytes (&relay, once);
    g_autoptr (FlowsigPacket) packet = check (&camera, twice);
    g_autoptr (GBytes) passed = flowsig_packet_dup_data (packet);

    test_assert_same_bytes (passed, once);
    g_assert_cmphex (flags_of (&relay, twice), ==, PASSES_INTACT);
  }
}

static void
test_flood (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (FLOWSIG_CODEC_VP8, key);
  g_auto (Ends) earlier = ends_new (FLOWSIG_CODEC_VP8, key);
  g_autoptr (GBytes) frame = sign_next (&earlier);
  g_autoptr (GBytes) forged = craft_invert (frame, 12, 1);

  flowsig_verifier_set_max_failed_checks (ends.verifier, 100);
  assert_next_intact (&ends, 1);
  for (guint round = 0; round < 10; round++) {
    for (guint i = 0; i < 300; i++)
      g_assert_cmphex (flags_of (&ends, forged), ==, 0);
    assert_next_intact (&ends, 1);
  }
  g_assert_cmpuint (
      flowsig_verifier_get_signature_checks (ends.verifier), <, 300);
}

static void
test_a_dropped_frame_leaves_a_gap (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (H264, key);
  g_autoptr (GBytes) junk = test_bytes_from_hex ("1234");
  g_autoptr (GError) error = NULL;

  assert_next_intact (&ends, 2);
  g_assert_false (flowsig_signer_push_frame (
      ends.signer, ends.sent, junk, TRUE, TEST_NOW, TEST_NOW, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_FRAME);

  g_autoptr (GBytes) frame = sign_next (&ends);
  g_assert_cmphex (flags_of (&ends, frame), ==, 0);
}

/* No encoder here writes fields, so these are the headers of two. */
static void
test_fields_may_share_a_sample (void)
{
  static const gchar *const sequences[] = { "da0a3120", "da0a3640" };
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);

  for (guint is_frame = 0; is_frame < 2; is_frame++) {
    g_auto (Ends) ends = ends_new (H264, key);
    g_autofree gchar *hex =
        g_strconcat ("00000001 6742c00a", sequences[is_frame],
            TEST_PPS "00000001 658885a5 00000001 419a18a5", NULL);
    g_autoptr (GBytes) pair = test_bytes_from_hex (hex);
    g_autoptr (GBytes) first = sign_bytes (&ends, pair);
    g_autoptr (FlowsigPacket) second = flowsig_signer_pop (ends.signer);
    g_autoptr (GBytes) rest = flowsig_packet_dup_data (second);
    g_autofree gchar *rest_hex = test_bytes_to_hex (rest);
    g_autoptr (GBytes) both =
        craft_splice (first, (gssize) g_bytes_get_size (first), 0, rest_hex);

    g_object_unref (ends.verifier);
    ends.verifier = flowsig_verifier_new_for_recording (keyring, NULL);
    g_autoptr (FlowsigPacket) top = check (&ends, both);
    g_autoptr (FlowsigPacket) bottom = flowsig_verifier_pop (ends.verifier);
    g_assert_cmphex (flowsig_packet_get_frame_flags (top) &
            flowsig_packet_get_frame_flags (bottom),
        ==, is_frame ? FLOWSIG_FRAME_REGROUPED : FLOWSIG_FRAME_INTACT);
  }
}

static void
test_limits (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_auto (Ends) ends = ends_new (H264, key);
  const gsize size = (gsize) 64 * 1024 * 1024 + 1;
  g_autoptr (GBytes) huge = g_bytes_new_take (g_malloc0 (size), size);
  g_autoptr (GBytes) sei = test_bytes_from_hex ("00000001 06 0101aa 80");

  test_assert_verdict (verdict_on (&ends, huge), MALFORMED);
  for (guint i = 0; i < 4096; i++)
    g_assert_null (check (&ends, sei));
  test_assert_verdict (verdict_on (&ends, sei), MALFORMED);
  assert_next_intact (&ends, 1);
}

static void
test_configurations (void)
{
  static const struct
  {
    FlowsigCodec codec;
    const gchar *hex;
    const gchar *words;
  } cases[] = {
    { H264, "0142c00affe10008", "avcC" },
    { FLOWSIG_CODEC_H265, "01016000", "hvcC" },
    { FLOWSIG_CODEC_OPUS, "4f707573486561640100000080bb0000000000",
        "OpusHead" },
    { FLOWSIG_CODEC_AAC, "b990", "room for a proof" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FlowsigTrack) track = flowsig_track_new (cases[i].codec);
    g_autoptr (GBytes) config = test_bytes_from_hex (cases[i].hex);
    g_autoptr (GError) error = NULL;

    g_assert_false (flowsig_track_set_config (track, config, &error));
    g_assert_nonnull (strstr (error->message, cases[i].words));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/frames/round-trip", test_round_trip);
  g_test_add_func ("/frames/no-bit-can-change", test_no_bit_can_change);
  g_test_add_func ("/frames/schemes", test_schemes);
  g_test_add_func ("/frames/age-order-and-replay", test_age_order_and_replay);
  g_test_add_func ("/frames/own-form", test_proofs_stay_in_their_form);
  g_test_add_func ("/frames/blocks", test_blocks);
  g_test_add_func ("/frames/rotation", test_rotation_with_certificates);
  g_test_add_func ("/frames/countersigning", test_only_proofs_that_verify_pass);
  g_test_add_func ("/frames/flood", test_flood);
  g_test_add_func ("/frames/dropped", test_a_dropped_frame_leaves_a_gap);
  g_test_add_func ("/frames/fields", test_fields_may_share_a_sample);
  g_test_add_func ("/frames/limits", test_limits);
  g_test_add_func ("/frames/configurations", test_configurations);
  return g_test_run ();
}
