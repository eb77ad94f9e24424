/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A verifier that queues must say exactly what one that is pushed to says, and
 * the work that it does ahead must count only under what it trusts later. */
#include "frame/codec/codec.h"
#include "heap.h"
#include "key/key-private.h"
#include "pki.h"

#define N_PACKETS 700
#define N_FRAMES 300

static FlowsigKey *key, *other_key;
/* Atomic. */
static gint n_checks;

/* The linker sends the library's calls to the __wrap_ one. */
__typeof__ (flowsig_key_verify_levels) __real_flowsig_key_verify_levels,
    __wrap_flowsig_key_verify_levels;

gboolean
__wrap_flowsig_key_verify_levels (const FlowsigKey *used, FlowsigSlice message,
    const guint8 *signature, guint from, guint to)
{
  g_atomic_int_inc (&n_checks);
  return __real_flowsig_key_verify_levels (used, message, signature, from, to);
}

static guint n_crew_threads;

__typeof__ (g_thread_try_new) __real_g_thread_try_new, __wrap_g_thread_try_new;

GThread *
__wrap_g_thread_try_new (
    const gchar *name, GThreadFunc run, gpointer data, GError **error)
{
  if (g_str_equal (name, "flowsig-verify"))
    n_crew_threads++;
  return __real_g_thread_try_new (name, run, data, error);
}

static FlowsigVerifier *
verifier_new (FlowsigKeyring *keyring, gboolean is_recording)
{
  FlowsigVerifier *verifier =
      (is_recording ? flowsig_verifier_new_for_recording
                    : flowsig_verifier_new) (keyring, NULL);

  flowsig_verifier_set_max_failed_checks (verifier, 0);
  return verifier;
}

static GPtrArray *
sign (FlowsigKey *signing, FlowsigChaining chaining, guint block, guint count)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (signing, NULL);
  g_autoptr (GPtrArray) plain = test_packets_new ();

  for (guint i = 0; i < count; i++)
    g_ptr_array_add (plain,
        test_rtp_new ((TestRtp){ (guint16) i, .payload_size = i * 37 % 300 }));
  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_max_block_size (signer, block);
  return test_sign (signer, plain, TEST_NOW);
}

static guint
pick (GRand *random, gsize limit)
{
  return (guint) g_rand_int_range (random, 0, (gint) limit);
}

/* Alters, drops, copies and moves about one in five. */
static void
disturb (GRand *random, GPtrArray *all)
{
  for (guint i = all->len / 5; i > 0; i--) {
    guint at = pick (random, all->len), how = pick (random, 4);
    GBytes *bytes = how == 0 ? g_bytes_ref (all->pdata[at])
                             : g_ptr_array_steal_index (all, at);
    GByteArray *array = g_bytes_unref_to_array (bytes);

    if (how == 1)
      array->data[pick (random, array->len)] ^= 1 << pick (random, 8);
    if (how != 1)
      at += pick (random, 40);
    if (how == 2)
      g_byte_array_unref (array);
    else
      g_ptr_array_insert (
          all, (gint) MIN (at, all->len), g_byte_array_free_to_bytes (array));
  }
}

static void
queue (FlowsigVerifier *verifier, GBytes *bytes)
{
  FlowsigSlice slice = flowsig_slice_of (bytes);

  flowsig_verifier_queue_slices (
      verifier, &slice, 1, g_bytes_ref (bytes), (GDestroyNotify) g_bytes_unref);
}

/* Pops all, and returns how many are authentic. */
static guint
describe (FlowsigVerifier *verifier, GString *text)
{
  guint n_authentic = 0;

  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));) {
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
    FlowsigKey *signer = flowsig_packet_get_signer (packet);
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    guint64 input;

    flowsig_packet_get_track (packet, &input);
    g_string_append_printf (text, "%s %.8s %x %x %u %u\n",
        flowsig_verdict_get_name (verdict),
        signer ? flowsig_key_get_fingerprint (signer) : "-",
        g_bytes_hash (data), flowsig_packet_get_frame_flags (packet),
        (guint) input,
        (guint) flowsig_verifier_get_signature_checks (verifier));
    n_authentic += verdict == FLOWSIG_VERDICT_AUTHENTIC;
    flowsig_packet_unref (packet);
  }
  return n_authentic;
}

/* With at most `lag` packets queued; if that is 0, it pushes them. */
static gchar *
judge (FlowsigVerifier *taken, const GPtrArray *packets, guint lag)
{
  g_autoptr (FlowsigVerifier) verifier = taken;
  GString *text = g_string_new (NULL);
  guint n_authentic = 0;

  for (guint i = 0, queued = 0; i < packets->len; i++) {
    for (; lag > 0 && queued < MIN (i + lag, packets->len); queued++)
      queue (verifier, packets->pdata[queued]);
    if (lag == 0)
      flowsig_verifier_push (verifier, packets->pdata[i], TEST_NOW);
    else
      g_assert_cmpint (flowsig_verifier_advance (verifier, TEST_NOW) > 0, ==,
          queued > i + 1);
    n_authentic += describe (verifier, g_string_append_c (text, '>'));
  }
  g_assert_cmpuint (flowsig_verifier_advance (verifier, TEST_NOW), ==, 0);
  flowsig_verifier_flush (verifier);
  describe (verifier, text);
  g_assert_cmpuint (n_authentic, >, packets->len / 4);
  return g_string_free (text, FALSE);
}

static void
test_packets (gconstpointer data)
{
  static const guint lags[] = { 1, 7, 64, 300, 4 * N_PACKETS };
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKeyring) keyring =
      test_issuer_keyring_new (fleet->root, NULL);
  g_autoptr (FlowsigKey) certified =
      test_certified_key_new (TEST_CERTS (fleet->gate, fleet->site));
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  GPtrArray *all = sign (certified, FLOWSIG_CHAINING_TREE, 16, N_PACKETS);
  gboolean is_recording = GPOINTER_TO_INT (data);

  g_assert_true (flowsig_keyring_add (keyring, key, NULL));
  g_ptr_array_extend_and_steal (all, sign (key, FLOWSIG_CHAINING_TREE, 1, 50));
  g_ptr_array_extend_and_steal (all, sign (key, FLOWSIG_CHAINING_SAIDA, 8, 50));
  g_ptr_array_extend_and_steal (all, sign (key, FLOWSIG_CHAINING_STAR, 5, 100));
  g_ptr_array_extend_and_steal (
      all, sign (other_key, FLOWSIG_CHAINING_TREE, 4, 50));
  g_ptr_array_extend_and_steal (
      all, sign (key, FLOWSIG_CHAINING_TREE, 200, N_PACKETS));
  disturb (random, all);

  g_autofree gchar *pushed =
      judge (verifier_new (keyring, is_recording), all, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (lags); i++) {
    g_autofree gchar *queued =
        judge (verifier_new (keyring, is_recording), all, lags[i]);

    g_assert_cmpstr (queued, ==, pushed);
  }
  g_ptr_array_unref (all);
}

/* Even when a block's packets are far apart. */
static void
test_one_check_a_block (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_TREE, 16, 640);
  g_autoptr (GPtrArray) mixed = g_ptr_array_new ();

  for (guint i = 0; i < packets->len; i++)
    g_ptr_array_add (mixed, packets->pdata[i % 40 * 16 + i / 40]);
  g_atomic_int_set (&n_checks, 0);
  g_free (judge (verifier_new (keyring, TRUE), mixed, 300));
  g_assert_cmpint (g_atomic_int_get (&n_checks), ==, 40);
}

/* A megabyte of them is enough to share out. */
static void
test_large_packets_start_threads (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 60000 }, 17);
  g_autoptr (GPtrArray) packets = test_sign (signer, plain, TEST_NOW);

  n_crew_threads = 0;
  g_free (judge (verifier_new (keyring, TRUE), packets, 17));
  g_assert_cmpuint (n_crew_threads, ==, MIN (g_get_num_processors () - 1, 3));
}

/* Or a flood would get round the gates. */
static void
test_live_checks_nothing_ahead (void)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_TREE, 2, 300);

  g_atomic_int_set (&n_checks, 0);
  for (guint i = 0; i < packets->len; i++)
    queue (verifier, packets->pdata[i]);
  for (guint i = 0; i < packets->len; i++) {
    flowsig_verifier_advance (verifier, TEST_NOW + G_TIME_SPAN_HOUR);

    g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
    test_assert_verdict (flowsig_packet_get_verdict (packet), STALE);
  }
  g_assert_cmpint (g_atomic_int_get (&n_checks), ==, 0);
}

static void
assert_next (FlowsigVerifier *verifier, guint count, FlowsigVerdict verdict)
{
  while (count-- > 0) {
    flowsig_verifier_advance (verifier, TEST_NOW);

    g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
    g_assert_cmpint (flowsig_packet_get_verdict (packet), ==, verdict);
  }
}

/* All of these are in one batch, which is ready before the first's turn. */
static void
test_trust_is_as_of_the_turn (gconstpointer data)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (FlowsigKeyring) others = test_keyring_new (other_key);
  g_autoptr (FlowsigVerifier) verifier =
      verifier_new (keyring, GPOINTER_TO_INT (data));
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_TREE, 8, 64);

  for (guint i = 0; i < packets->len; i++)
    queue (verifier, packets->pdata[i]);
  assert_next (verifier, 4, FLOWSIG_VERDICT_AUTHENTIC);
  flowsig_verifier_set_keyring (verifier, others);
  assert_next (verifier, 16, FLOWSIG_VERDICT_UNKNOWN_KEY);
  flowsig_verifier_set_keyring (verifier, keyring);
  assert_next (verifier, 8, FLOWSIG_VERDICT_AUTHENTIC);
  flowsig_verifier_set_context (verifier, "other");
  assert_next (verifier, 16, FLOWSIG_VERDICT_BAD_SIGNATURE);
  /* What was hashed in that context must not spoil the rest of its block. */
  flowsig_verifier_set_context (verifier, NULL);
  assert_next (verifier, 20, FLOWSIG_VERDICT_AUTHENTIC);
}

static void
test_chainings_narrow_at_once (void)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_STAR, 8, 8);

  for (guint i = 0; i < packets->len; i++)
    queue (verifier, packets->pdata[i]);
  assert_next (verifier, 4, FLOWSIG_VERDICT_AUTHENTIC);
  flowsig_verifier_set_accepted_chainings (
      verifier, 1 << FLOWSIG_CHAINING_TREE);
  assert_next (verifier, 4, FLOWSIG_VERDICT_WRONG_CHAINING);
}

static void
test_push_goes_ahead (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (keyring, TRUE);
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_TREE, 8, 300);
  g_autoptr (GBytes) plain = test_rtp_new ((TestRtp){ 0 });

  for (guint i = 0; i < packets->len; i++)
    queue (verifier, packets->pdata[i]);
  flowsig_verifier_flush (verifier);
  g_assert_null (flowsig_verifier_pop (verifier));
  test_assert_verdict (test_judge (verifier, plain, 0, NULL), UNSIGNED);
  test_assert_verdict (
      test_judge (verifier, packets->pdata[9], 0, NULL), AUTHENTIC);
  assert_next (verifier, packets->len, FLOWSIG_VERDICT_AUTHENTIC);
}

static void
count_release (gpointer count)
{
  ++*(guint *) count;
}

static void
test_freed_while_busy (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_TREE, 2, 600);
  FlowsigVerifier *verifier = verifier_new (keyring, TRUE);
  guint n_released = 0;

  for (guint i = 0; i < packets->len; i++) {
    FlowsigSlice slice = flowsig_slice_of (packets->pdata[i]);

    flowsig_verifier_queue_slices (
        verifier, &slice, 1, &n_released, count_release);
  }
  assert_next (verifier, 3, FLOWSIG_VERDICT_AUTHENTIC);
  g_object_unref (verifier);
  g_assert_cmpuint (n_released, ==, packets->len);
}

/* Takes the frames, and adds a proof to each. */
static GPtrArray *
sign_frames (FlowsigKey *signing, FlowsigCodec codec, GPtrArray *taken)
{
  g_autoptr (GPtrArray) frames = taken;
  g_autoptr (FlowsigSigner) signer = test_signer_new (signing, NULL);
  g_autoptr (FlowsigTrack) track = flowsig_track_new (codec);
  GPtrArray *all = test_packets_new ();

  flowsig_signer_set_max_block_size (signer, 3);
  for (guint i = 0; i < frames->len; i++)
    g_assert_true (flowsig_signer_push_frame (signer, track, frames->pdata[i],
        TRUE, TEST_NOW + i * G_TIME_SPAN_MILLISECOND, TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_ptr_array_add (all, flowsig_packet_dup_data (packet));
    flowsig_packet_unref (packet);
  }
  return all;
}

/* If `lag` is negative, it pushes them. */
static gchar *
judge_frames (
    FlowsigKey *trusted, FlowsigCodec codec, const GPtrArray *frames, gint lag)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (trusted);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (keyring, TRUE);
  g_autoptr (FlowsigTrack) track = flowsig_track_new (codec);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < frames->len; i++) {
    gsize size = 0, limit = i + 1 < frames->len ? (gsize) MAX (lag, 0) : 0;

    if (lag < 0)
      flowsig_verifier_push_frame (verifier, track, frames->pdata[i], TRUE, 0);
    else
      size = flowsig_verifier_queue_frame (
          verifier, track, frames->pdata[i], TRUE);
    while (size > limit)
      size = flowsig_verifier_advance (verifier, 0);
  }
  flowsig_verifier_end_track (verifier, track, 0);
  g_assert_cmpuint (describe (verifier, text), >, frames->len / 2);

  /* These are never judged. */
  for (guint i = 0; i < frames->len; i++)
    flowsig_verifier_queue_frame (verifier, track, frames->pdata[i], TRUE);
  return g_string_free (text, FALSE);
}

static void
test_frames (void)
{
  static const gint lags[] = { 0, 20000, G_MAXINT };
  g_autoptr (GRand) random = g_rand_new_with_seed (2);

  for (FlowsigCodec codec = FLOWSIG_CODEC_H264; codec <= FLOWSIG_CODEC_AAC;
       codec++) {
    g_autoptr (GPtrArray) frames = test_packets_new ();

    for (guint i = 0; i < N_FRAMES; i++)
      g_ptr_array_add (frames, test_frame_new (codec, i));
    /* So that the trusted proof is the last for one key and not the other. */
    frames = sign_frames (other_key, codec, sign_frames (key, codec, frames));
    disturb (random, frames);

    for (guint i = 0; i < 2; i++) {
      FlowsigKey *trusted = i ? key : other_key;
      g_autofree gchar *pushed = judge_frames (trusted, codec, frames, -1);

      for (gsize j = 0; j < G_N_ELEMENTS (lags); j++) {
        g_autofree gchar *queued =
            judge_frames (trusted, codec, frames, lags[j]);

        g_assert_cmpstr (queued, ==, pushed);
      }
    }
  }
}

/* A caller bounds its memory by the size, so tiny units must count. */
static void
test_size_counts_units (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (keyring, TRUE);
  g_autoptr (FlowsigTrack) track = flowsig_track_new (FLOWSIG_CODEC_H264);
  g_autoptr (GBytes) slice = test_frame_new (FLOWSIG_CODEC_H264, 1);
  GByteArray *array = g_byte_array_new ();

  for (guint i = 0; i < 1000; i++)
    g_byte_array_append (array, (const guint8 *) "\0\0\1\x0c\x80", 5);
  g_byte_array_append (
      array, g_bytes_get_data (slice, NULL), (guint) g_bytes_get_size (slice));

  g_autoptr (GBytes) frame = g_byte_array_free_to_bytes (array);
  g_assert_cmpuint (
      flowsig_verifier_queue_frame (verifier, track, frame, TRUE), >, 100000);
}

/* An H.264 proof whose setup is one SEI of 4,000 empty messages. */
static void
append_crowded_proof (GByteArray *array)
{
  static const guint8 start[] = "\xf1\x05\x51\x9c\x66\x72\x4d\x61\xa5\xe3proof1"
                                "\x10\x40run's id\1\1\1\1\1\xc4\x3e\x1f\x42\6";
  guint8 proof[41 + 64];
  const gsize size = sizeof start - 1 + 8001 + sizeof proof;

  /* A tree of one leaf, in a frame. */
  memset (proof, 0x11, sizeof proof);
  proof[1] = 0;
  flowsig_write_be (proof + 14, 5, 0x8000000001);

  g_byte_array_append (array, (const guint8 *) "\0\0\1\6\5", 5);
  for (gsize i = 0; i <= size / 255; i++)
    flowsig_append_be (array, 1, MIN (size - i * 255, 255));
  g_byte_array_append (array, start, sizeof start - 1);
  for (guint i = 0; i < 4000; i++)
    flowsig_append_be (array, 2, 0x0100);
  flowsig_append_be (array, 1, 0x80);
  for (gsize i = 0; i < sizeof proof; i++) {
    if (proof[i] <= 3 && flowsig_read_be (array->data + array->len - 2, 2) == 0)
      flowsig_append_be (array, 1, 3);
    flowsig_append_be (array, 1, proof[i]);
  }
  flowsig_append_be (array, 1, 0x80);
}

static void
test_setups_do_not_wait (void)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (keyring, TRUE);
  g_autoptr (FlowsigTrack) track = flowsig_track_new (FLOWSIG_CODEC_H264);
  g_autoptr (GBytes) slice = test_frame_new (FLOWSIG_CODEC_H264, 1);
  GByteArray *array = g_byte_array_new ();

  for (guint i = 0; i < 100; i++) {
    append_crowded_proof (array);
    flowsig_append_bytes (array, slice);
  }

  g_autoptr (GBytes) sample = g_byte_array_free_to_bytes (array);
  gsize before = heap_in_use ();
  flowsig_verifier_queue_frame (verifier, track, sample, TRUE);
  assert_heap_growth (before, 8 * g_bytes_get_size (sample));
  assert_next (verifier, 100, FLOWSIG_VERDICT_MALFORMED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  key = test_key_new (NULL);
  other_key = test_key_new (NULL);

  g_test_add_data_func ("/queue/live/same-verdicts", NULL, test_packets);
  g_test_add_data_func (
      "/queue/live/trust-as-of-the-turn", NULL, test_trust_is_as_of_the_turn);
  g_test_add_func (
      "/queue/live/chainings-narrow", test_chainings_narrow_at_once);
  g_test_add_func (
      "/queue/live/no-check-ahead", test_live_checks_nothing_ahead);
  g_test_add_data_func (
      "/queue/recording/same-verdicts", GINT_TO_POINTER (TRUE), test_packets);
  g_test_add_data_func ("/queue/recording/trust-as-of-the-turn",
      GINT_TO_POINTER (TRUE), test_trust_is_as_of_the_turn);
  g_test_add_func (
      "/queue/recording/one-check-a-block", test_one_check_a_block);
  g_test_add_func ("/queue/recording/large-packets-start-threads",
      test_large_packets_start_threads);
  g_test_add_func ("/queue/recording/push-goes-ahead", test_push_goes_ahead);
  g_test_add_func ("/queue/recording/freed-while-busy", test_freed_while_busy);
  g_test_add_func ("/queue/frames/same-verdicts", test_frames);
  g_test_add_func ("/queue/frames/size-counts-units", test_size_counts_units);
  g_test_add_func ("/queue/frames/setups-do-not-wait", test_setups_do_not_wait);

  gint status = g_test_run ();
  flowsig_key_unref (key);
  flowsig_key_unref (other_key);
  return status;
}
