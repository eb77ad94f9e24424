/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last value that works and the first that does not, for documented limits
 * that no other test meets on its way. The figures are written out, as in the
 * docs, so that a changed constant shows. */
#include "craft.h"
#include "linked/collector.h"
#include "linked/link.h"
#include "trust/pieces.h"

#define MS G_TIME_SPAN_MILLISECOND
#define HELD_BYTES ((gsize) 16 * 1024 * 1024)

static GBytes *
zeros_new (gsize size)
{
  return g_bytes_new_take (g_malloc0 (size), size);
}

static void
test_packet_size (Flow *flow)
{
  g_autoptr (GBytes) over = test_rtp_new ((TestRtp){ .payload_size = 65524 });
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 65523 }, 1);

  for (FlowsigCarriage carriage = FLOWSIG_CARRIAGE_EXTENSION;
       carriage <= FLOWSIG_CARRIAGE_TRAILER; carriage++) {
    g_autoptr (GBytes) original = NULL;

    flowsig_signer_set_carriage (flow->signer, carriage);
    g_assert_false (flowsig_signer_push (flow->signer, over, TEST_NOW, NULL));
    g_autoptr (GPtrArray) sent = test_sign (flow->signer, plain, TEST_NOW);
    test_assert_verdict (
        test_judge (flow->verifier, sent->pdata[0], TEST_NOW, &original),
        AUTHENTIC);
    g_assert_cmpuint (g_bytes_get_size (original), ==, 65535);
  }
}

static void
test_block_size (Flow *flow)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1025);

  flowsig_signer_set_max_block_size (flow->signer, 1024);
  for (guint count = 1025; count >= 1024; count--) {
    guint64 before = flowsig_verifier_get_signature_checks (flow->verifier);

    g_ptr_array_set_size (plain, (gint) count);
    g_autoptr (GPtrArray) sent = test_sign (flow->signer, plain, TEST_NOW);
    assert_all (flow->verifier, sent, TEST_NOW, AUTHENTIC);
    assert_checks (flow->verifier, before + 1 + (count > 1024));
  }
}

static void
test_proof_size (Flow *flow)
{
  g_autoptr (GPtrArray) block =
      craft_block ((Recipe){ .key = flow->key, .form = FLOWSIG_FORM_DETACHED });
  FlowsigSlice start = flowsig_slice_of (((Sample *) block->pdata[0])->proof);
  g_autofree guint8 *padded = g_malloc0 (65536);
  FlowsigProof proof;

  memcpy (padded, start.data, start.size);
  g_assert_true (flowsig_proof_parse (&proof, (FlowsigSlice){ padded, 65535 }));
  g_assert_false (
      flowsig_proof_parse (&proof, (FlowsigSlice){ padded, 65536 }));
}

/* They come in pairs, each `step` above the one before.
 */
static gboolean
takes_parameters (Flow *flow, FlowsigChaining chaining, guint count,
    guint8 first, guint8 second, guint step)
{
  guint8 values[34];

  for (guint i = 0; i < count; i++)
    values[i] = (guint8) ((i % 2 ? second : first) + i / 2 * step);
  flowsig_signer_set_chaining (flow->signer, chaining);
  return flowsig_signer_set_chain_parameters (
      flow->signer, values, count, NULL);
}

static void
test_chain_parameters (Flow *flow)
{
  const FlowsigChaining emss = FLOWSIG_CHAINING_EMSS;
  const FlowsigChaining augmented = FLOWSIG_CHAINING_AUGMENTED_CHAIN;
  const FlowsigChaining piggyback = FLOWSIG_CHAINING_PIGGYBACK;

  for (guint8 past = 0; past <= 1; past++) {
#define CHECK(...) \
  g_assert_cmpint (takes_parameters (flow, __VA_ARGS__), ==, !past)
    CHECK (emss, 16 + past, 1, 2, 2);
    CHECK (emss, 1, 1 - past, 0, 0);
    CHECK (augmented, 2, 2 - past, 1, 0);
    CHECK (augmented, 2, 2, 1 - past, 0);
    CHECK (augmented, 2, 2, 64 + past, 0);
    CHECK (piggyback, 2 * (16 + past), 1, 1, 0);
    CHECK (piggyback, 2, 14 + past, 1, 0);
    CHECK (piggyback, 2, 0, 1 - past, 0);
#undef CHECK
  }
}

static void
test_shares_sent (Flow *flow)
{
  for (guint total = 255; total <= 256; total++) {
    g_assert_cmpint (flowsig_signer_set_delivery (flow->signer,
                         FLOWSIG_DELIVERY_REPEATED, 1, total, NULL),
        ==, total == 255);
    g_assert_cmpint (flowsig_signer_set_delivery (flow->signer,
                         FLOWSIG_DELIVERY_REPEATED, total, 0, NULL),
        ==, total == 255);
  }
}

static gboolean
reads_share (guint needed, gsize share_size, guint number)
{
  FlowsigHeader header = { .mode = FLOWSIG_MODE_SAIDA,
    .hash_size = FLOWSIG_SHORT_HASH_SIZE };
  FlowsigLink link = { .code = { TRUE, needed, share_size },
    .share.index = number };
  g_autoptr (FlowsigPacket) packet = craft_empty_packet ();

  packet->proof.header = header;
  flowsig_link_lay_out (&link, packet, FALSE);
  return flowsig_proof_parse (&packet->proof, packet->proof.bytes) &&
      flowsig_link_parse (&link, packet);
}

static void
test_shares_read (void)
{
  g_assert_true (reads_share (255, 65535 / 255, 0));
  g_assert_false (reads_share (128, 65536 / 128, 0));
  g_assert_true (reads_share (1, 1, 254));
  g_assert_false (reads_share (1, 1, 255));
}

static void
test_shares_kept (void)
{
  FlowsigCollector *collector = flowsig_collector_new ();

  for (guint needed = 1; needed <= 5; needed++)
    g_assert_cmpint (
        flowsig_collector_add (collector, &(FlowsigCode){ TRUE, needed, 4 },
            &(FlowsigShare){ 0, (const guint8 *) "same" }) > 0,
        ==, needed <= 4);
  for (guint32 spare = 1; spare <= 5; spare++)
    g_assert_cmpint (
        flowsig_collector_add (collector, &(FlowsigCode){ TRUE, 1, 4 },
            &(FlowsigShare){ 0, (const guint8 *) &spare }) > 0,
        ==, spare <= 4);
  flowsig_collector_free (collector);

  /* The first 100 are no spares. */
  collector = flowsig_collector_new ();
  for (guint32 share = 0; share <= 100 + 255; share++)
    g_assert_cmpint (
        flowsig_collector_add (collector, &(FlowsigCode){ TRUE, 100, 4 },
            &(FlowsigShare){ share % 100, (const guint8 *) &share }) > 0,
        ==, share < 100 + 255);
  flowsig_collector_free (collector);
}

/* The detached proofs of one block of a hash chain, over empty messages. */
static GPtrArray *
sign_chain (Flow *flow, guint count)
{
  g_autoptr (GBytes) empty = zeros_new (0);
  GPtrArray *proofs = test_packets_new ();

  flowsig_signer_set_carriage (flow->signer, FLOWSIG_CARRIAGE_DETACHED);
  flowsig_signer_set_chaining (flow->signer, FLOWSIG_CHAINING_HASH_CHAIN);
  flowsig_signer_set_max_block_size (flow->signer, count);
  for (guint i = 0; i < count; i++)
    g_assert_true (flowsig_signer_push (flow->signer, empty, TEST_NOW, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (flow->signer));
       flowsig_packet_unref (packet))
    g_ptr_array_add (proofs, flowsig_packet_dup_proof (packet));
  g_assert_cmpuint (proofs->len, ==, count);
  return proofs;
}

/* The name of the last verdict that the push brings, or "held". */
static const gchar *
push (Flow *flow, gsize message_size, GBytes *proof, gint64 ms)
{
  g_autoptr (GBytes) message = zeros_new (message_size);
  const gchar *outcome = "held";

  flowsig_verifier_push_detached (
      flow->verifier, message, proof, TEST_NOW + ms * MS);
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (flow->verifier));
       flowsig_packet_unref (packet))
    outcome = flowsig_verdict_get_name (flowsig_packet_get_verdict (packet));
  return outcome;
}

/* Pushes proofs until the block is proved, and returns the index of the next.
 */
static guint
prove (Flow *flow, const GPtrArray *proofs)
{
  guint next = 0;

  while (g_str_equal (push (flow, 0, proofs->pdata[next++], 0), "held"))
    g_assert_cmpuint (next, <, proofs->len);
  return next;
}

/* The packet and its block each count for 512 bytes more. */
static void
test_held_bytes (Flow *flow)
{
  g_autoptr (GPtrArray) proofs = sign_chain (flow, 16);
  GBytes *last = proofs->pdata[15];
  gsize room = HELD_BYTES - 1024 - g_bytes_get_size (last);

  g_assert_cmpstr (push (flow, room + 1, last, 0), ==, "unproved");
  g_assert_cmpstr (push (flow, room, last, 0), ==, "held");
}

static void
test_proved_time (Flow *flow)
{
  g_autoptr (GPtrArray) proofs = sign_chain (flow, 16);
  gpointer *next = proofs->pdata + prove (flow, proofs);

  g_assert_cmpstr (push (flow, 0, next[0], 999), ==, "authentic");
  g_assert_cmpstr (push (flow, 0, next[1], 999 + 999), ==, "authentic");
  g_assert_cmpstr (push (flow, 0, next[2], 999 + 999 + 1000), ==, "held");
}

/* A block counts for 80 bytes a packet, and less than 2 KiB besides. */
static void
test_proved_bytes (Flow *flow)
{
  const gsize fewest = HELD_BYTES / (80 * 1024 + 2048);
  const gsize most = HELD_BYTES / ((gsize) 80 * 1024);
  g_autoptr (GPtrArray) late = test_packets_new ();
  guint kept = 0;

  while (late->len <= most) {
    g_autoptr (GPtrArray) proofs = sign_chain (flow, 1024);

    g_ptr_array_add (late, g_bytes_ref (proofs->pdata[prove (flow, proofs)]));
  }
  for (guint age = 0; age < late->len; age++) {
    const gchar *outcome = push (flow, 0, late->pdata[late->len - 1 - age], 0);

    if (kept == age && g_str_equal (outcome, "authentic"))
      kept++;
    else
      g_assert_cmpstr (outcome, ==, "held");
  }
  g_assert_cmpuint (kept, >=, fewest);
  g_assert_cmpuint (kept, <=, most);
}

/* With four times too many, the chance that any part is not full is 1e-9. */
static void
test_piece_pool (void)
{
  const guint32 count = 4 * 65536;
  FlowsigPiecePool *pool = flowsig_piece_pool_new ();
  g_autofree guint64 *ids = g_new (guint64, count);
  guint kept = 0;

  for (guint32 i = 0; i < count; i++) {
    g_autoptr (GBytes) piece =
        flowsig_pieces_cut ((FlowsigSlice){ &i, sizeof i });

    g_assert_true (
        flowsig_piece_pool_add (pool, g_bytes_get_data (piece, NULL), &ids[i]));
  }
  for (guint32 i = 0; i < count; i++) {
    g_autoptr (GBytes) chain = flowsig_piece_pool_join (pool, ids[i], NULL);

    kept += chain != NULL;
    g_assert_true (chain || i < count - 16);
  }
  g_assert_cmpuint (kept, ==, 65536);
  g_free (pool);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  craft_add_test ("/edges/packet-size", test_packet_size);
  craft_add_test ("/edges/block-size", test_block_size);
  craft_add_test ("/edges/proof-size", test_proof_size);
  craft_add_test ("/edges/chain-parameters", test_chain_parameters);
  craft_add_test ("/edges/shares-sent", test_shares_sent);
  g_test_add_func ("/edges/shares-read", test_shares_read);
  g_test_add_func ("/edges/shares-kept", test_shares_kept);
  craft_add_test ("/edges/held-bytes", test_held_bytes);
  craft_add_test ("/edges/proved-time", test_proved_time);
  craft_add_test ("/edges/proved-bytes", test_proved_bytes);
  g_test_add_func ("/edges/piece-pool", test_piece_pool);
  return g_test_run ();
}
