/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When blocks close, what they carry, and who owns the bytes. */
#include "gate/nonce.h"
#include "craft.h"

#define MS G_TIME_SPAN_MILLISECOND

static void
push (Flow *f, gint64 after, gboolean marker)
{
  g_autoptr (GBytes) packet = test_rtp_new ((TestRtp){ .marker = marker });

  g_assert_true (
      flowsig_signer_push (f->signer, packet, TEST_NOW + after, NULL));
}

/* Pops and verifies all that is ready, and returns how many that was. */
static guint
drain (Flow *f)
{
  guint count = 0;

  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (f->signer));
       count++) {
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);

    test_assert_verdict (
        test_judge (f->verifier, data, flowsig_packet_get_time (packet), NULL),
        AUTHENTIC);
    flowsig_packet_unref (packet);
  }
  return count;
}

static guint
flush (Flow *f)
{
  g_assert_true (flowsig_signer_flush (f->signer, TEST_NOW, NULL));
  g_assert_cmpint (flowsig_signer_get_deadline (f->signer), ==, -1);
  return drain (f);
}

static void
test_period (Flow *f)
{
  g_assert_cmpuint (flush (f), ==, 0);
  push (f, 0, TRUE);
  push (f, 20 * MS - 1, FALSE);
  g_assert_cmpuint (drain (f), ==, 0);
  g_assert_cmpint (
      flowsig_signer_get_deadline (f->signer), ==, TEST_NOW + 20 * MS);

  push (f, 20 * MS, FALSE);
  g_assert_cmpuint (drain (f), ==, 2);
  g_assert_cmpint (
      flowsig_signer_get_deadline (f->signer), ==, TEST_NOW + 40 * MS);

  /* A stall, then a clock that steps back. */
  push (f, G_TIME_SPAN_HOUR, FALSE);
  g_assert_cmpuint (drain (f), ==, 1);
  push (f, 0, FALSE);
  g_assert_cmpuint (drain (f), ==, 1);
  g_assert_cmpuint (flush (f), ==, 1);
  assert_checks (f->verifier, 4);
}

static void
test_period_extremes (Flow *f)
{
  flowsig_signer_set_period (f->signer, 0);
  push (f, 0, FALSE);
  g_assert_cmpuint (drain (f), ==, 1);

  flowsig_signer_set_period (f->signer, -1);
  for (gint64 i = 1; i < FLOWSIG_DEFAULT_BLOCK_SIZE; i++)
    push (f, i % 7 * G_TIME_SPAN_HOUR, FALSE);
  g_assert_cmpuint (drain (f), ==, 0);
  g_assert_cmpint (flowsig_signer_get_deadline (f->signer), ==, G_MAXINT64);
  push (f, 0, FALSE);
  g_assert_cmpuint (drain (f), ==, FLOWSIG_DEFAULT_BLOCK_SIZE);

  flowsig_signer_set_period (f->signer, G_MAXINT);
  push (f, G_MAXINT64 - TEST_NOW, FALSE);
  g_assert_cmpint (flowsig_signer_get_deadline (f->signer), ==, G_MAXINT64);
}

static void
test_marker (Flow *f)
{
  flowsig_signer_set_flush_on_marker (f->signer, TRUE);
  push (f, 0, FALSE);
  g_assert_cmpuint (drain (f), ==, 0);
  push (f, 0, TRUE);
  g_assert_cmpuint (drain (f), ==, 2);

  /* A detached message has no marker, whatever its second byte is. */
  flowsig_signer_set_carriage (f->signer, FLOWSIG_CARRIAGE_DETACHED);
  push (f, 0, TRUE);
  g_assert_null (flowsig_signer_pop (f->signer));
}

static void
test_block_size_lowered (Flow *f)
{
  for (guint i = 0; i < 16; i++)
    push (f, 0, FALSE);
  flowsig_signer_set_max_block_size (f->signer, 2);
  gsize bound = flowsig_signer_get_max_overhead (f->signer);
  push (f, 0, FALSE);

  g_autoptr (FlowsigPacket) first = flowsig_signer_pop (f->signer);
  g_autoptr (GBytes) data = flowsig_packet_dup_data (first);
  g_assert_cmpuint (g_bytes_get_size (data) - 12, <=, bound);
  g_assert_cmpuint (flush (f), ==, 16);
}

static void
test_discard (Flow *f)
{
  flowsig_signer_set_max_block_size (f->signer, 2);
  for (guint i = 0; i < 3; i++)
    push (f, 0, FALSE);
  flowsig_signer_discard (f->signer);
  g_assert_cmpuint (flush (f), ==, 0);
  push (f, 0, FALSE);
  g_assert_cmpuint (flush (f), ==, 1);
}

static void
test_errors (Flow *f)
{
  g_autoptr (GBytes) junk = test_bytes_from_hex ("00");
  const gint64 bad_times[] = { -1, (FLOWSIG_MAX_TIME_MS + 1) * MS };

  push (f, 0, FALSE);
  g_assert_false (flowsig_signer_push (f->signer, junk, TEST_NOW, NULL));
  g_assert_cmpuint (flush (f), ==, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (bad_times); i++) {
    g_autoptr (GError) error = NULL;

    push (f, 0, FALSE);
    g_assert_false (flowsig_signer_flush (f->signer, bad_times[i], &error));
    g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_LIMIT);
    g_assert_cmpuint (flush (f), ==, 0);
  }
  push (f, FLOWSIG_MAX_TIME_MS * MS - TEST_NOW, FALSE);
  push (f, 0, FALSE);
  g_assert_cmpuint (flush (f), ==, 2);
}

static void
test_rotation (Flow *f)
{
  g_autoptr (FlowsigKey) next = test_key_new ("ed25519");
  g_autoptr (FlowsigKeyring) only_next = test_keyring_new (next);
  g_autoptr (FlowsigKeyring) public = flowsig_keyring_new ();
  g_autoptr (GBytes) pem = flowsig_key_export_public (f->key);
  g_autoptr (GError) error = NULL;

  push (f, 0, FALSE);
  g_assert_cmpuint (flush (f), ==, 1);

  push (f, 0, FALSE);
  g_assert_true (flowsig_signer_set_key (f->signer, next, NULL));
  g_assert_true (flowsig_keyring_parse (public, pem, NULL));
  g_assert_false (flowsig_signer_set_key (
      f->signer, flowsig_keyring_get_key (public, 0), &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_WRONG_HALF);
  g_assert_null (
      flowsig_signer_new (flowsig_keyring_get_key (public, 0), NULL, NULL));
  push (f, 0, FALSE);
  flowsig_verifier_set_keyring (f->verifier, only_next);
  g_assert_cmpuint (flush (f), ==, 2);

  /* Going back must not reuse the first key's instance and counter. */
  g_assert_true (flowsig_signer_set_key (f->signer, f->key, NULL));
  flowsig_verifier_set_keyring (f->verifier, public);
  push (f, 0, FALSE);
  g_assert_cmpuint (flush (f), ==, 1);
}

static void
count_release (gpointer count)
{
  (*(guint *) count)++;
}

static gpointer
unref_packet (gpointer packet)
{
  flowsig_packet_unref (packet);
  return NULL;
}

static void
test_release (Flow *f)
{
  enum
  {
    REFUSED,
    FAILED,
    DISCARDED,
    POPPED,
    LEFT_READY,
    LEFT_OPEN,
    JUDGED,
    LEFT_JUDGED,
    N_FATES
  };
  guint released[N_FATES] = { 0 };
  g_autoptr (GBytes) rtp = test_rtp_new ((TestRtp){ 0 });
  FlowsigSlice slice = { g_bytes_get_data (rtp, NULL), g_bytes_get_size (rtp) };

#define PUSH(fate, n_slices)   \
  flowsig_signer_push_slices ( \
      f->signer, &slice, n_slices, &released[fate], count_release, 0, NULL)
  flowsig_signer_set_max_block_size (f->signer, 2);
  g_assert_false (PUSH (REFUSED, 0));
  g_assert_true (PUSH (FAILED, 1));
  g_assert_false (flowsig_signer_flush (f->signer, -1, NULL));
  g_assert_true (PUSH (DISCARDED, 1));
  flowsig_signer_discard (f->signer);
  for (guint fate = POPPED; fate <= LEFT_OPEN; fate++)
    g_assert_true (PUSH (fate, 1));
  for (guint fate = JUDGED; fate <= LEFT_JUDGED; fate++)
    flowsig_verifier_push_slices (
        f->verifier, &slice, 1, &released[fate], count_release, 0);
  for (guint fate = 0; fate < N_FATES; fate++)
    g_assert_cmpuint (released[fate], ==, fate < POPPED);

  /* Packets outlive their makers, and end on any thread. */
  FlowsigPacket *popped = flowsig_signer_pop (f->signer);
  FlowsigPacket *judged = flowsig_verifier_pop (f->verifier);
  g_clear_object (&f->signer);
  g_clear_object (&f->verifier);
  flowsig_packet_unref (flowsig_packet_ref (popped));
  g_assert_true (flowsig_packet_get_user_data (popped) == &released[POPPED]);
  g_assert_cmpuint (released[POPPED] + released[JUDGED], ==, 0);
  flowsig_packet_unref (popped);
  g_thread_join (g_thread_new (NULL, unref_packet, judged));
  for (guint fate = 0; fate < N_FATES; fate++)
    g_assert_cmpuint (released[fate], ==, 1);
}

static void
test_detached (Flow *f)
{
  g_autoptr (GPtrArray) messages = test_packets_new ();

  g_ptr_array_add (messages, g_bytes_new (NULL, 0));
  g_ptr_array_add (messages, g_bytes_new ("a log line", 10));
  g_ptr_array_add (messages, test_bytes_from_hex ("80c80001 f105519c"));
  g_ptr_array_add (messages, g_bytes_new_take (g_malloc0 (1 << 20), 1 << 20));
  flowsig_signer_set_carriage (f->signer, FLOWSIG_CARRIAGE_DETACHED);
  flowsig_signer_set_max_block_size (f->signer, messages->len);
  for (guint i = 0; i < messages->len; i++)
    g_assert_true (
        flowsig_signer_push (f->signer, messages->pdata[i], TEST_NOW, NULL));

  for (guint i = 0; i < messages->len; i++) {
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (f->signer);
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    g_autoptr (GBytes) proof = flowsig_packet_dup_proof (packet);
    Sample sample = { messages->pdata[i], data, proof };

    g_assert_cmpuint (g_bytes_get_size (proof), ==,
        flowsig_signer_get_max_overhead (f->signer));
    test_assert_verdict (craft_judge (f->verifier, &sample), AUTHENTIC);
    test_assert_verdict (craft_judge (f->verifier, &sample), REPLAYED);
  }
  assert_checks (f->verifier, 1);
}

/* The rule of docs/wire-format.md, with GLib's SHA-256. */
static gboolean
nonce_follows (const FlowsigHeader *earlier, const FlowsigHeader *later)
{
  g_autoptr (GChecksum) sha = g_checksum_new (G_CHECKSUM_SHA256);
  const guint32 place[] = { g_htonl (later->instance),
    g_htonl (later->counter) };
  guint8 digest[32];
  gsize size = sizeof digest;

  g_checksum_update (sha, (const guint8 *) "flowsig nonce", 14);
  g_checksum_update (sha, (const guint8 *) place, sizeof place);
  g_checksum_update (sha, later->nonce, FLOWSIG_NONCE_SIZE);
  g_checksum_get_digest (sha, digest, &size);
  return memcmp (digest, earlier->nonce, FLOWSIG_NONCE_SIZE) == 0;
}

static void
test_nonce_chain (Flow *f)
{
  FlowsigHeader earlier = { 0 };

  flowsig_signer_set_carriage (f->signer, FLOWSIG_CARRIAGE_DETACHED);
  flowsig_signer_set_period (f->signer, 0);
  for (guint counter = 0; counter < 2100; counter++) {
    FlowsigProof parsed;

    /* Neither of these starts a new run. */
    g_assert_true (flowsig_signer_set_key (f->signer, f->key, NULL));
    flowsig_signer_discard (f->signer);
    push (f, 0, FALSE);

    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (f->signer);
    g_autoptr (GBytes) proof = flowsig_packet_dup_proof (packet);
    g_assert_true (flowsig_proof_parse (&parsed, flowsig_slice_of (proof)));
    g_assert_cmpuint (parsed.header.counter, ==, counter);
    g_assert_true (counter == 0 || parsed.header.instance == earlier.instance);
    g_assert_cmpint (
        nonce_follows (&earlier, &parsed.header), ==, counter % 1024 != 0);
    earlier = parsed.header;
  }
}

static void
test_counter_wraps (void)
{
  FlowsigNonceChain chain = { .instance = 7,
    .next_counter = G_MAXUINT32 - 1023 };
  FlowsigHeader header;

  for (guint i = 0; i < 1024; i++)
    g_assert_true (flowsig_nonce_chain_next (&chain, &header, NULL));
  g_assert_cmpuint (header.counter, ==, G_MAXUINT32);
  g_assert_cmpuint (header.instance, ==, 7);
  g_assert_true (flowsig_nonce_chain_next (&chain, &header, NULL));
  g_assert_cmpuint (header.counter, ==, 0);
  g_assert_cmpuint (header.instance, !=, 7);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  craft_add_test ("/signer/period", test_period);
  craft_add_test ("/signer/period-extremes", test_period_extremes);
  craft_add_test ("/signer/marker", test_marker);
  craft_add_test ("/signer/discard", test_discard);
  craft_add_test ("/signer/errors", test_errors);
  craft_add_test ("/signer/rotation", test_rotation);
  craft_add_test ("/signer/release", test_release);
  craft_add_test ("/signer/detached", test_detached);
  craft_add_test ("/signer/nonce-chain", test_nonce_chain);
  craft_add_test ("/signer/block-size-lowered", test_block_size_lowered);
  g_test_add_func ("/signer/counter-wraps", test_counter_wraps);
  return g_test_run ();
}
