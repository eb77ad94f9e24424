/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "samples.h"

#include "linked/code.h"
#include "verify/verifier-private.h"
#include "key/key-private.h"
#include "bench/weak-keys.h"

#define WEAK_BITS 768
#define N_SHAPES 10

FlowsigKey *
sample_weak_key_new (const gchar *scheme, guint levels)
{
  const FlowsigKeySpec spec = { WEAK_BITS, levels };
  g_autoptr (GError) error = NULL;
  FlowsigKey *key = weak_key_new (scheme, &spec, &error);

  g_assert_no_error (error);
  return key;
}

GBytes *
sample_packet_new (guint16 serial, guint8 shape)
{
  static const gchar *const extensions[N_SHAPES] = {
    [1] = "bede0001 31aabb00",
    [2] = "10000002 0302aabb 05000000",
    /* A foreign profile, and the proof's own id: both force a trailer. */
    [3] = "abcd0001 01020304",
    [4] = "bede0001 e1aabb00",
  };
  guint kind = shape % N_SHAPES;

  if (kind == 5) {
    /* A report, a description and a goodbye. */
    g_autofree gchar *hex = g_strdup_printf (
        "80c90001 %08x 81ca0002 %08x 01016100 81cb0001 0000%04x", SAMPLE_SSRC,
        SAMPLE_SSRC, serial);

    return test_bytes_from_hex (hex);
  }
  return test_rtp_new ((TestRtp){ serial, SAMPLE_SSRC + (kind == 6),
      .marker = kind == 7, .padded = kind == 8,
      .payload_size = kind == 9 ? 0 : 4 + shape / N_SHAPES * 3,
      .extension = extensions[kind] });
}

void
sample_configure (FlowsigSigner *signer, FlowsigChaining chaining,
    FlowsigCarriage carriage, SampleOptions options)
{
  static const guint8 mutable_id = SAMPLE_MUTABLE_ID;

  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_carriage (signer, carriage);
  flowsig_signer_set_hash_size (signer, options & SAMPLE_LONG_HASHES ? 32 : 16);
  flowsig_signer_set_extension (
      signer, FLOWSIG_DEFAULT_EXTENSION_ID, (options & SAMPLE_ONE_BYTE) != 0);
  flowsig_signer_set_mutable_extensions (
      signer, &mutable_id, options & SAMPLE_MUTABLE ? 1 : 0);
  flowsig_signer_set_tree_degree (signer, options & SAMPLE_WIDE_TREE ? 3 : 2);
  flowsig_signer_set_expected_loss (
      signer, options & SAMPLE_MUCH_LOSS ? 40 : 10);
  g_assert_true (flowsig_signer_set_delivery (signer,
      options & SAMPLE_REPEATS ? FLOWSIG_DELIVERY_REPEATED
                               : FLOWSIG_DELIVERY_CODED,
      0, 0, NULL));
}

GPtrArray *
sample_flow_new (FlowsigKey *key, FlowsigChaining chaining,
    FlowsigCarriage carriage, SampleOptions options)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  GPtrArray *flow =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_packet_unref);
  /* One-time signatures are large. */
  guint count = chaining == FLOWSIG_CHAINING_ONE_TIME_CHAIN ? 2 : N_SHAPES;

  sample_configure (signer, chaining, carriage, options);
  flowsig_signer_set_max_block_size (signer, 5);
  for (guint i = 0; i < count; i++) {
    g_autoptr (GBytes) packet = sample_packet_new ((guint16) i, (guint8) i);

    g_assert_true (flowsig_signer_push (signer, packet, TEST_NOW + i, NULL));
  }
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW + count, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));)
    g_ptr_array_add (flow, packet);
  return flow;
}

FlowsigVerifier *
sample_verifier_new (FlowsigKeyring *keyring, FlowsigSlice *input)
{
  FlowsigVerifier *verifier = flowsig_verifier_new (keyring, NULL);
  guint choice = fuzz_take (input, 1);

  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    g_rand_set_seed (verifier->gates.throttles[i].random, choice);
  if (choice % 2 == 1)
    flowsig_verifier_set_max_failed_checks (verifier, choice / 2);
  return verifier;
}
