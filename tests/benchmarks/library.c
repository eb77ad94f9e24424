/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library costs for each packet, against OpenSSL's SHA-256 of that
 * packet, and against itself with many streams and keys.
 *
 * Everything takes turns in short rounds, and a ratio is the median of those of
 * single rounds, so other work on the machine changes it little. Each round is
 * run twice and the second counts, so that taking turns empties no cache. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "../../tools/measure.h"
#include "support.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <time.h>

#define PACKET_SIZE 1200
#define RTP_HEADER_SIZE 12
#define MAX_SIGNED_SIZE 2048
#define ROUND_PACKETS 256
/* How many packets reach a receiver at once. */
#define BATCH 64
#define ROUNDS 401
#define MANY 1000
#define SMALL_BLOCK 64
/* In microseconds: about 1 Gbit/s. */
#define PACKET_SPACING 10
#define FLAT 1.25

/* Nanoseconds a packet, in each round. */
typedef gdouble Costs[ROUNDS];

typedef struct
{
  const gchar *scheme;
  guint block_size;
  guint n_ssrcs;
  /* Signer i has key i, and sends `turn` packets in a row. */
  guint n_signers;
  guint n_keys;
  guint turn;
  /* The verifier gets a batch of packets before it must judge the first. */
  gboolean queues;
} Setting;

typedef struct
{
  GPtrArray *plain;
  GPtrArray *signers;
  FlowsigVerifier *verifier;
  guint turn;
  gboolean queues;
  guint64 pushed;
  Costs signing;
  Costs verifying;
} Scene;

/* The least that reading the clock adds to a measurement. */
static gdouble clock_cost = G_MAXDOUBLE;

static void
find_clock_cost (void)
{
  for (guint i = 0; i < 1000; i++) {
    gdouble start = thread_seconds ();
    gdouble cost = thread_seconds () - start;

    clock_cost = MIN (clock_cost, cost);
  }
}

static gdouble
time_since (gdouble start)
{
  return 1e9 * (thread_seconds () - start - clock_cost);
}

static FlowsigSlice
slice_of (GBytes *bytes)
{
  return (
      FlowsigSlice){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };
}

static void
push (FlowsigSigner *signer, const FlowsigSlice *packet, gint64 now)
{
  if (!flowsig_signer_push_slices (
          signer, packet, 1, (gpointer) packet->data, NULL, now, NULL))
    g_error ("signing failed");
}

static Scene *
scene_new (Setting setting)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  Scene *scene = g_new0 (Scene, 1);
  /* Scenes that are compared read the same amount of memory. */
  guint n_packets = setting.block_size == SMALL_BLOCK ? MANY : ROUND_PACKETS;

  scene->turn = MAX (setting.turn, 1);
  scene->queues = setting.queues;
  scene->plain = test_packets_new ();
  for (guint i = 0; i < n_packets; i++)
    g_ptr_array_add (scene->plain,
        test_rtp_new ((TestRtp){ .seq = (guint16) i,
            .ssrc = i % setting.n_ssrcs,
            .payload_size = PACKET_SIZE - RTP_HEADER_SIZE }));

  scene->signers = g_ptr_array_new_with_free_func (g_object_unref);
  for (guint i = 0; i < setting.n_keys; i++) {
    g_autoptr (FlowsigKey) key = test_key_new (setting.scheme);

    g_assert_true (flowsig_keyring_add (keyring, key, NULL));
    if (i >= setting.n_signers)
      continue;

    FlowsigSigner *signer = test_signer_new (key, NULL);
    FlowsigSlice packet = slice_of (scene->plain->pdata[i]);
    flowsig_signer_set_period (signer, -1);
    flowsig_signer_set_max_block_size (signer, setting.block_size);
    g_ptr_array_add (scene->signers, signer);

    /* From here on each push has a packet to pop, and the signers' blocks start
     * and end in different rounds. */
    for (guint j = 0; j < setting.block_size + i % setting.block_size; j++)
      push (signer, &packet, TEST_NOW);
    for (guint j = 0; j < i % setting.block_size; j++)
      flowsig_packet_unref (flowsig_signer_pop (signer));
  }
  scene->verifier = flowsig_verifier_new (keyring, NULL);
  return scene;
}

static void
scene_free (Scene *scene)
{
  g_object_unref (scene->verifier);
  g_ptr_array_unref (scene->signers);
  g_ptr_array_unref (scene->plain);
  g_free (scene);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Scene, scene_free)

/* Stands for the network, so it is not timed. */
static FlowsigSlice
transmit (const FlowsigPacket *packet, guint8 *to)
{
  const guint8 *pushed = flowsig_packet_get_user_data (packet);
  FlowsigSlice head, tail;
  gsize offset, size;

  flowsig_packet_get_parts (packet, &head, &offset, &size, &tail);
  g_assert_true (tail.size == 0 && head.size + size <= MAX_SIGNED_SIZE);
  memcpy (to, head.data, head.size);
  memcpy (to + head.size, pushed + offset, size);
  return (FlowsigSlice){ to, head.size + size };
}

static void
verify_batch (const Scene *scene, const FlowsigSlice *slices, gint64 now)
{
  FlowsigVerifier *verifier = scene->verifier;

  for (guint i = 0; scene->queues && i < BATCH; i++)
    flowsig_verifier_queue_slices (verifier, &slices[i], 1, NULL, NULL);
  for (guint i = 0; i < BATCH; i++) {
    if (scene->queues)
      flowsig_verifier_advance (verifier, now);
    else
      flowsig_verifier_push_slices (verifier, &slices[i], 1, NULL, NULL, now);

    g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
    if (flowsig_packet_get_verdict (packet) != FLOWSIG_VERDICT_AUTHENTIC)
      g_error ("a genuine packet was refused");
  }
}

static void
scene_run_once (Scene *scene, guint round)
{
  static guint8 wire[BATCH * MAX_SIGNED_SIZE];
  FlowsigSigner *signers[ROUND_PACKETS];
  FlowsigPacket *packets[ROUND_PACKETS];
  FlowsigSlice slices[ROUND_PACKETS];
  gint64 now = TEST_NOW + (gint64) scene->pushed * PACKET_SPACING;

  for (guint i = 0; i < ROUND_PACKETS; i++, scene->pushed++) {
    signers[i] = scene->signers
                     ->pdata[scene->pushed / scene->turn % scene->signers->len];
    slices[i] =
        slice_of (scene->plain->pdata[scene->pushed % scene->plain->len]);
  }

  gdouble start = thread_seconds ();
  for (guint i = 0; i < ROUND_PACKETS; i++) {
    push (signers[i], &slices[i], now);
    packets[i] = flowsig_signer_pop (signers[i]);
  }
  gdouble signing = time_since (start);
  gdouble verifying = 0;

  for (guint sent = 0; sent < ROUND_PACKETS; sent += BATCH) {
    for (gsize i = 0, used = 0; i < BATCH; used += slices[i++].size)
      slices[i] = transmit (packets[sent + i], wire + used);

    start = thread_seconds ();
    verify_batch (scene, slices, now);
    verifying += time_since (start);
  }

  start = thread_seconds ();
  for (guint i = 0; i < ROUND_PACKETS; i++)
    flowsig_packet_unref (packets[i]);
  scene->signing[round] = (signing + time_since (start)) / ROUND_PACKETS;
  scene->verifying[round] = verifying / ROUND_PACKETS;
}

static void
scene_run (Scene *scene, guint round)
{
  scene_run_once (scene, round);
  scene_run_once (scene, round);
}

static gboolean
hash_directly (const void *packet, guint8 *digest)
{
#ifdef OPENSSL_NO_DEPRECATED_3_0
  return SHA256 (packet, PACKET_SIZE, digest) != NULL;
#else
  SHA256_CTX sha;

  return SHA256_Init (&sha) && SHA256_Update (&sha, packet, PACKET_SIZE) &&
      SHA256_Final (digest, &sha);
#endif
}

/* With a `ctx`, through EVP, which keeps the digest that it has fetched. */
static gdouble
time_hashing_once (const GPtrArray *plain, EVP_MD_CTX *ctx)
{
  const void *packets[ROUND_PACKETS];
  guint8 digest[SHA256_DIGEST_LENGTH];

  for (guint i = 0; i < ROUND_PACKETS; i++)
    packets[i] = g_bytes_get_data (plain->pdata[i], NULL);

  gdouble start = thread_seconds ();
  for (guint i = 0; i < ROUND_PACKETS; i++) {
    if (!(ctx ? EVP_DigestInit_ex2 (ctx, NULL, NULL) &&
                    EVP_DigestUpdate (ctx, packets[i], PACKET_SIZE) &&
                    EVP_DigestFinal_ex (ctx, digest, NULL)
              : hash_directly (packets[i], digest)))
      g_error ("hashing failed");
  }
  return time_since (start) / ROUND_PACKETS;
}

static gdouble
time_hashing (const GPtrArray *plain, EVP_MD_CTX *ctx)
{
  time_hashing_once (plain, ctx);
  return time_hashing_once (plain, ctx);
}

/* Of the costs, or of their ratios to a peer's. */
static gdouble
median (const Costs costs, const Costs peer)
{
  Costs sorted;

  for (guint i = 0; i < ROUNDS; i++)
    sorted[i] = peer ? costs[i] / peer[i] : costs[i];
  sort_doubles (sorted, ROUNDS);
  return sorted[ROUNDS / 2];
}

static gboolean
report (const gchar *work, const Costs costs, const Costs peer, gdouble target)
{
  gdouble ratio = median (costs, peer);

  g_print ("| %s | %.0f | %.0f | %.2f ", work, median (costs, NULL),
      median (peer, NULL), ratio);
  if (target > 0)
    g_print ("| %.2f | %s |\n", target, ratio <= target ? "met" : "MISSED");
  else
    g_print ("| | |\n");
  return ratio <= target;
}

static void
print_heading (const gchar *peer)
{
  g_print ("| Work | ns a packet | %s | Ratio | Target | |\n"
           "| --- | --- | --- | --- | --- | --- |\n",
      peer);
}

static gboolean
compare_with_hashing (void)
{
  g_autoptr (Scene) effs = scene_new ((Setting){ "effs", 256, 1, 1, 1 });
  g_autoptr (Scene) p256 = scene_new ((Setting){ "ecdsa-p256", 256, 1, 1, 1 });
  g_autoptr (Scene) queued =
      scene_new ((Setting){ "ecdsa-p256", 256, 1, 1, 1, .queues = TRUE });
  EVP_MD_CTX *ctx = EVP_MD_CTX_new ();
  Costs direct, evp;

  g_assert_true (EVP_DigestInit_ex2 (ctx, EVP_sha256 (), NULL));
  /* Until each key has passed enough checks to have its table. */
  for (guint round = 0; round < ROUNDS; round++) {
    scene_run (p256, round);
    scene_run (queued, round);
  }
  for (guint round = 0; round < ROUNDS; round++) {
    scene_run (effs, round);
    evp[round] = time_hashing (effs->plain, ctx);
    direct[round] = time_hashing (p256->plain, NULL);
    scene_run (p256, round);
    scene_run (queued, round);
  }
  EVP_MD_CTX_free (ctx);

  g_print ("Blocks of 256 packets of %d bytes. The peer is the faster of\n"
           "SHA256_Init, Update and Final (%.0f ns) and a reused EVP context "
           "(%.0f ns).\n\n",
      PACKET_SIZE, median (direct, NULL), median (evp, NULL));
  const gdouble *peer = median (direct, evp) <= 1 ? direct : evp;
  print_heading ("SHA-256");
  report ("Verifying with eFFS, one by one", effs->verifying, peer, 0);
  report ("Verifying with P-256, one by one", p256->verifying, peer, 0);
  gboolean met =
      report ("Verifying with P-256, 64 queued", queued->verifying, peer, 1.3);
  met &= report ("Signing with P-256", p256->signing, peer, 1.0);
  return met;
}

/* A key that is new in each round never gets its table. */
static void
compare_with_new_key (void)
{
  const Setting sign_each = { "ecdsa-p256", 1, 1, 1, 1 };
  g_autoptr (Scene) busy = scene_new (sign_each);
  Costs plain;

  for (guint round = 0; round < ROUNDS; round++) {
    g_autoptr (Scene) scene = scene_new (sign_each);

    scene_run_once (busy, round);
    scene_run_once (scene, round);
    plain[round] = scene->verifying[round];
  }
  g_print ("\nP-256, blocks of 1.\n\n");
  print_heading ("A new key");
  report ("Verifying with a busy key", busy->verifying, plain, 0);
}

/* With Ed25519, since one P-256 key would have a table and most of many not. */
static Scene *
crowd_new (guint n_ssrcs, guint n_signers, guint n_keys, guint turn)
{
  return scene_new (
      (Setting){ "ed25519", SMALL_BLOCK, n_ssrcs, n_signers, n_keys, turn });
}

static gboolean
compare_with_one_stream (void)
{
  g_autoptr (Scene) one = crowd_new (1, 1, 1, 1);
  g_autoptr (Scene) ssrcs = crowd_new (MANY, 1, 1, 1);
  g_autoptr (Scene) keys = crowd_new (1, 1, MANY, 1);
  g_autoptr (Scene) signers = crowd_new (MANY, MANY, MANY, SMALL_BLOCK);
  g_autoptr (Scene) mixed = crowd_new (MANY, MANY, MANY, 1);

  for (guint round = 0; round < ROUNDS; round++) {
    scene_run (ssrcs, round);
    scene_run (one, round);
    scene_run (keys, round);
    scene_run (signers, round);
    scene_run (mixed, round);
  }

  g_print ("\nEd25519, blocks of %d.\n\n", SMALL_BLOCK);
  print_heading ("With one");
  gboolean met =
      report ("Signing 1,000 SSRCs", ssrcs->signing, one->signing, FLAT);
  met &= report ("Signing in 1,000 signers, a block each in turn",
      signers->signing, one->signing, FLAT);
  met &= report ("Signing in 1,000 signers, a packet each in turn",
      mixed->signing, one->signing, FLAT);
  met &=
      report ("Verifying 1,000 SSRCs", ssrcs->verifying, one->verifying, FLAT);
  met &= report ("Verifying with 1,000 trusted keys", keys->verifying,
      one->verifying, FLAT);
  met &= report ("Verifying 1,000 signers, a block each in turn",
      signers->verifying, one->verifying, FLAT);
  met &= report ("Verifying 1,000 signers, a packet each in turn",
      mixed->verifying, one->verifying, FLAT);
  return met;
}

int
main (void)
{
  find_clock_cost ();
  g_print ("Processor: %s\n", processor_name ());
  gboolean met = compare_with_hashing ();

  compare_with_new_key ();
  met &= compare_with_one_stream ();
  return met ? 0 : 1;
}
