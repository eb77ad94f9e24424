/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every codec's parsers, from both ends. The input chooses a codec and a
 * configuration, and then has the pushes. Verifiers get them as they are, and
 * again once a signer has had them.
 *
 * Any signature passes, so that the fuzzer can write descriptions too. */
#include "fuzz.h"

#include "key/key-private.h"

#define MAX_PUSHES 64
#define N_CODECS 5
#define N_MODES 4

static FlowsigKey *key;

/* The linker sends the library's calls here. */
__typeof__ (flowsig_key_verify_levels) __wrap_flowsig_key_verify_levels;

gboolean
__wrap_flowsig_key_verify_levels (const FlowsigKey *signer,
    FlowsigSlice message, const guint8 *signature, guint from, guint to)
{
  return TRUE;
}

typedef struct
{
  FlowsigVerifier *verifier;
  FlowsigTrack *track;
  guint mode;
  guint64 last_input;
} Receiver;

static FlowsigTrack *
track_new (FlowsigCodec codec, GBytes *config)
{
  FlowsigTrack *track = flowsig_track_new (codec);
  GError *error = NULL;

  fuzz_assert_outcome (
      flowsig_track_set_config (track, config, &error), &error);
  return track;
}

/* The last mode is a recording's. */
static Receiver
receiver_new (FlowsigCodec codec, GBytes *config, guint mode)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  Receiver receiver = { mode == N_MODES - 1
        ? flowsig_verifier_new_for_recording (keyring, NULL)
        : test_verifier_new (key, NULL),
    track_new (codec, config), mode };

  flowsig_verifier_set_max_age (receiver.verifier, 0);
  flowsig_track_set_passing (receiver.track, MIN (mode, FLOWSIG_PASSING_ALL));
  return receiver;
}

static void
take_frames (Receiver *receiver)
{
  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (receiver->verifier));) {
    FlowsigFrameFlags flags = flowsig_packet_get_frame_flags (packet);
    gboolean is_authentic =
        flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_AUTHENTIC;
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    guint size[2];
    g_autoptr (GBytes) config =
        flowsig_packet_dup_config (packet, size, size + 1);
    guint64 input;

    flowsig_packet_get_track (packet, &input);
    g_assert_cmpuint (input, >=, receiver->last_input);
    receiver->last_input = input;
    g_assert_true (
        is_authentic || (!config && !(flags & FLOWSIG_FRAME_INTACT)));
    g_assert_true (is_authentic || !(flags & FLOWSIG_FRAME_PASSES) ||
        receiver->mode == FLOWSIG_PASSING_ALL);
    g_assert_true (flags & FLOWSIG_FRAME_PASSES ||
        g_bytes_get_size (data) == 0 || receiver->mode == FLOWSIG_PASSING_ALL);
    flowsig_packet_unref (packet);
  }
}

static void
receive (Receiver *receiver, GBytes *data, gboolean ends_frame)
{
  flowsig_verifier_push_frame (
      receiver->verifier, receiver->track, data, ends_frame, TEST_NOW);
  take_frames (receiver);
}

static void
receiver_clear (Receiver *receiver)
{
  flowsig_verifier_end_track (receiver->verifier, receiver->track, TEST_NOW);
  take_frames (receiver);
  g_object_unref (receiver->verifier);
  g_object_unref (receiver->track);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Receiver, receiver_clear)

void
fuzz_one (FlowsigSlice input)
{
  FlowsigCodec codec = 1 + fuzz_choose (&input, N_CODECS);
  guint mode = fuzz_choose (&input, N_MODES);
  g_autoptr (GBytes) config = fuzz_copy (fuzz_take_chunk (&input));
  g_auto (Receiver) direct = receiver_new (codec, config, mode);
  g_auto (Receiver) after_signer = receiver_new (codec, config, mode);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigTrack) track = track_new (codec, config);
  GError *error = NULL;

  flowsig_signer_set_period (signer, 0);
  for (guint i = 0; i < MAX_PUSHES && input.size > 0; i++) {
    FlowsigSlice chunk = fuzz_take_chunk (&input);
    gboolean ends_frame = fuzz_choose (&chunk, 2) == 1;
    g_autoptr (GBytes) data = fuzz_copy (chunk);

    receive (&direct, data, ends_frame);
    fuzz_assert_outcome (flowsig_signer_push_frame (signer, track, data,
                             ends_frame, TEST_NOW, TEST_NOW, &error),
        &error);
    for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
      g_autoptr (GBytes) frame = flowsig_packet_dup_data (packet);

      receive (&after_signer, frame, TRUE);
      flowsig_packet_unref (packet);
    }
  }
}

static void
add_seeds (FlowsigCodec codec, const gchar *config_hex, const gchar *frame_hex)
{
  g_autoptr (GBytes) config = test_bytes_from_hex (config_hex);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigTrack) track = track_new (codec, config);
  g_autoptr (GByteArray) chunks = g_byte_array_new ();

  flowsig_signer_set_period (signer, 0);
  flowsig_track_set_recording (track, 1, 0, 2);
  fuzz_put_chunk (chunks, (FlowsigSlice){ 0 }, flowsig_slice_of (config));
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GBytes) plain =
        frame_hex ? test_bytes_from_hex (frame_hex) : test_frame_new (codec, i);

    g_assert_true (flowsig_signer_push_frame (
        signer, track, plain, TRUE, TEST_NOW, TEST_NOW, NULL));
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (signer);
    g_autoptr (GBytes) frame = flowsig_packet_dup_data (packet);
    fuzz_put_chunk (chunks, FUZZ_BYTES (TRUE), flowsig_slice_of (frame));
  }
  for (guint8 mode = 0; mode < N_MODES; mode++)
    fuzz_add_seed (
        FUZZ_BYTES ((guint8) (codec - 1), mode), fuzz_array (chunks));
}

void
fuzz_set_up (void)
{
  key = test_key_new (NULL);
  for (FlowsigCodec codec = 1; codec <= N_CODECS; codec++)
    add_seeds (codec, "", NULL);
  add_seeds (FLOWSIG_CODEC_H264,
      "0142c00affe100086742c00ada0a364001000468ce3c80",
      "00000002 0910 00000005 060601c480 00000004 418884a5");
  add_seeds (FLOWSIG_CODEC_H265,
      "01016000000090000000000000f000fcfdf8f800000f 02 a00001 0004 40010c01 "
      "270001 0006 4e010101aa80",
      "00000004 2a01afa5 00000006 50018401aa80");
  add_seeds (FLOWSIG_CODEC_OPUS,
      "4f707573486561640103380180bb00000000010201000102", "f802aabb fccc");
  add_seeds (FLOWSIG_CODEC_AAC, "2b1188", "21a5");
}
