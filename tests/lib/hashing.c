/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each SHA-256 engine against OpenSSL's hash of the same bytes in one piece. */
#include "core/build.h"
#include "gate/nonce.h"
#include "support.h"

#include <openssl/sha.h>

#define BLOCK FLOWSIG_SHA_BLOCK_SIZE
#define MAX_SIZE 1600

/* Two messages, which start with the same block. */
static guint8 messages[2][BLOCK + MAX_SIZE];
static FlowsigDigest expected[2][MAX_SIZE + 1];
static FlowsigShaMidstate midstate;

static void
make_messages (void)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (gsize lane = 0; lane < 2; lane++) {
    for (gsize i = 0; i < sizeof messages[lane]; i++)
      messages[lane][i] =
          lane > 0 && i < BLOCK ? messages[0][i] : (guint8) g_rand_int (rand);
    for (gsize size = 0; size <= MAX_SIZE; size++)
      SHA256 (messages[lane], BLOCK + size, expected[lane][size].data);
  }
  midstate = *flowsig_sha_initial ();
  flowsig_sha_add_block (&midstate, messages[0]);
}

static FlowsigSlice
part (guint lane, gsize from, gsize to)
{
  return (FlowsigSlice){ messages[lane] + BLOCK + from, to - from };
}

static void
assert_digest (const FlowsigDigest *digest, guint lane, gsize size)
{
  g_assert_cmpmem (
      digest, sizeof *digest, &expected[lane][size], sizeof *digest);
}

static void
check_lengths (gsize size_a, gsize size_b)
{
  const FlowsigSlice slices[] = { part (0, 0, size_a), part (1, 0, size_b) };
  const FlowsigShaRest rests[] = { { &midstate, &slices[0], 1 },
    { &midstate, .body = { &slices[1], 0, size_b } } };
  FlowsigDigest digests[2];

  flowsig_sha_finish (rests, 2, digests);
  assert_digest (&digests[0], 0, size_a);
  assert_digest (&digests[1], 1, size_b);
}

static void
test_every_length (void)
{
  for (gsize size = 0; size <= MAX_SIZE; size++) {
    FlowsigSlice slice = part (0, 0, size);
    FlowsigDigest digest;

    flowsig_sha_finish (&(FlowsigShaRest){ &midstate, &slice, 1 }, 1, &digest);
    assert_digest (&digest, 0, size);
    check_lengths (size, size);
    check_lengths (size, MAX_SIZE - size);
  }
  for (gsize a = 0; a <= 4 * BLOCK; a++)
    for (gsize b = 0; b <= 4 * BLOCK; b++)
      check_lengths (a, b);
}

/* Each piece has memory of its own, so reading past one shows. */
static void
check_split (gsize size, gsize cut, gsize next_cut)
{
  const gsize cuts[2][4] = { { 0, cut, next_cut, size },
    { 0, size - next_cut, size - cut, size } };
  static guint8 apart[2][3][4 * BLOCK];
  FlowsigSlice slices[2][3];
  FlowsigDigest digests[2];

  memset (apart, 0, sizeof apart);
  for (guint lane = 0; lane < 2; lane++) {
    for (guint i = 0; i < 3; i++) {
      FlowsigSlice piece = part (lane, cuts[lane][i], cuts[lane][i + 1]);

      memcpy (apart[lane][i], piece.data, piece.size);
      slices[lane][i] = (FlowsigSlice){ apart[lane][i], piece.size };
    }
  }

  const FlowsigShaRest rests[] = {
    { &midstate, slices[0], 1, { slices[0], cut, size - cut } },
    { &midstate, slices[1], 2, { &slices[1][2], 0, cut } },
  };
  flowsig_sha_finish (rests, 2, digests);
  assert_digest (&digests[0], 0, size);
  assert_digest (&digests[1], 1, size);
  flowsig_sha_finish (rests, 1, &digests[1]);
  assert_digest (&digests[1], 0, size);
}

static void
test_every_split (void)
{
  static const gsize sizes[] = { 55, 56, 64, 119, 120, 128, 200 };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    for (gsize cut = 0; cut <= sizes[i]; cut++)
      for (gsize next_cut = cut; next_cut <= sizes[i]; next_cut++)
        check_split (sizes[i], cut, next_cut);
}

static void
test_short (void)
{
  for (gsize size = 0; size <= FLOWSIG_SHA_SHORT_SIZE; size++) {
    for (guint count = 1; count <= 2; count++) {
      FlowsigShaShortRest rests[2] = { 0 };
      FlowsigDigest digests[2];

      for (guint lane = 0; lane < count; lane++)
        memcpy (rests[lane].data, messages[lane] + BLOCK, size);
      flowsig_sha_finish_short (&midstate, rests, size, count, digests);
      for (guint lane = 0; lane < count; lane++)
        assert_digest (&digests[lane], lane, size);
    }
  }
}

/* Across the size at which a node outgrows one block. */
static void
test_nodes (void)
{
  const FlowsigSalt salt = { .midstate = midstate };

  for (gsize size = 0; size <= 2 * BLOCK; size++) {
    FlowsigDigest pair[2];

    flowsig_hash_node_pair (&salt, 7, 0x102, messages[1] + BLOCK, size, pair);
    for (guint i = 0; i < 2; i++) {
      const FlowsigSlice runs[3] = { part (1, i * size, i * size + size / 3),
        part (1, i * size + size / 3, (i + 1) * size) };
      guint8 whole[4 * BLOCK];
      FlowsigDigest wanted, alone;

      memcpy (whole, messages[0], BLOCK);
      flowsig_write_be (whole + BLOCK, 4, 0x01070102 + i);
      memcpy (whole + BLOCK + 4, runs[0].data, size);
      SHA256 (whole, BLOCK + 4 + size, wanted.data);
      flowsig_hash_node (&salt, 7, 0x102 + i, runs, &alone);
      g_assert_cmpmem (&alone, sizeof alone, &wanted, sizeof wanted);
      g_assert_cmpmem (&pair[i], sizeof pair[i], &wanted, sizeof wanted);
    }
  }
}

/* Any number of leaves, of several blocks, give what each gives alone. */
static void
test_leaves (void)
{
  FlowsigSalt blocks[3];
  const FlowsigSalt *salts[FLOWSIG_SHA_BATCH];
  FlowsigProof proofs[FLOWSIG_SHA_BATCH];
  FlowsigSlice bodies[FLOWSIG_SHA_BATCH];
  FlowsigLeaf leaves[FLOWSIG_SHA_BATCH];
  FlowsigDigest alone[FLOWSIG_SHA_BATCH];

  for (guint i = 0; i < G_N_ELEMENTS (blocks); i++) {
    flowsig_salt_init (&blocks[i], part (0, i, 40), messages[1], "");
    blocks[i].midstate.engine = midstate.engine;
  }
  for (guint i = 0; i < FLOWSIG_SHA_BATCH; i++) {
    salts[i] = &blocks[i * 3 / 4 % 3];
    proofs[i] = (FlowsigProof){ .index = i,
      .pieces = part (1, 0, i % 3 * FLOWSIG_PIECE_SIZE) };
    bodies[i] = part (0, i, MAX_SIZE - i * 397 % 1000);
    leaves[i] = (FlowsigLeaf){ &proofs[i], part (1, i, i + i % 5 * 12),
      { &bodies[i], 7, bodies[i].size - 7 } };
    flowsig_hash_leaves (&salts[i], &leaves[i], 1, &alone[i]);
  }
  for (guint count = 0; count <= FLOWSIG_SHA_BATCH; count++) {
    FlowsigDigest together[FLOWSIG_SHA_BATCH + 1] = { 0 };

    flowsig_hash_leaves (salts, leaves, count, together);
    g_assert_cmpmem (
        together, count * sizeof *alone, alone, count * sizeof *alone);
    g_assert_cmpuint (flowsig_read_be (together[count].data, 8), ==, 0);
  }
}

/* Both packets of a pair have an extension to mask, and they differ in size. */
static void
test_signed_block (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_packets_new ();

  for (guint16 seq = 0; seq < 63; seq++)
    g_ptr_array_add (plain,
        test_rtp_new ((TestRtp){ .seq = seq,
            .payload_size = seq * 397u % 1300,
            .extension = "bede0001 31abcd00" }));
  flowsig_signer_set_mutable_extensions (signer, (guint8[]){ 3 }, 1);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);

  g_assert_cmpuint (sent->len, ==, plain->len);
  for (guint i = 0; i < sent->len; i++)
    test_assert_verdict (
        test_judge (verifier, sent->pdata[i], TEST_NOW, NULL), AUTHENTIC);
}

static void
test_nonce (void)
{
  guint8 whole[] = "flowsig nonce\0\1\2\3\4\5\6\7\10sixteen bytes...";
  guint8 *nonce = whole + sizeof whole - 1 - FLOWSIG_NONCE_SIZE;
  FlowsigDigest wanted;

  SHA256 (whole, sizeof whole - 1, wanted.data);
  flowsig_nonce_walk (0x01020304, 0x05060708, nonce, 1, nonce);
  g_assert_cmpmem (nonce, FLOWSIG_NONCE_SIZE, wanted.data, FLOWSIG_NONCE_SIZE);
}

static const struct
{
  const gchar *name;
  void (*run) (void);
} cases[] = {
  { "every-length", test_every_length },
  { "every-split", test_every_split },
  { "short", test_short },
  { "nodes", test_nodes },
  { "leaves", test_leaves },
};

static const gchar *const engine_names[] = { "portable", "plain", "x86" };

static void
run_case (gconstpointer data)
{
  const FlowsigShaEngine *engines[] = { &flowsig_sha_portable_engine,
    &flowsig_sha_plain_engine, flowsig_sha_find_x86_engine () };
  gsize number = GPOINTER_TO_SIZE (data);

  midstate.engine = engines[number % G_N_ELEMENTS (engines)];
  if (midstate.engine)
    cases[number / G_N_ELEMENTS (engines)].run ();
  else
    g_test_skip ("this processor lacks x86's SHA extensions");
}

/* Pairs go through the lanes together only if the engine takes two. */
static void
two_in_turn (FlowsigShaState *state_a, const guint8 *blocks_a,
    FlowsigShaState *state_b, const guint8 *blocks_b, gsize n_blocks)
{
  flowsig_sha_portable_engine.one (state_a, blocks_a, n_blocks);
  flowsig_sha_portable_engine.one (state_b, blocks_b, n_blocks);
}

static void
test_pairs (void)
{
  const FlowsigShaEngine engine = { flowsig_sha_portable_engine.one,
    two_in_turn };

  midstate.engine = &engine;
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    cases[i].run ();
}

static const FlowsigShaWideEngine *
find_wide_or_skip (gconstpointer vectors)
{
  const FlowsigShaWideEngine *wide =
      flowsig_sha_find_wide_engine (GPOINTER_TO_INT (vectors));

  if (!wide)
    g_test_skip ("needs libipsec-mb, and a processor with these vectors");
  return wide;
}

/* Message i has `size + i * step` bytes after its midstate, in three parts.
 * Every other midstate has a block of its own, unless `wide` has one already.
 * Returns whether the wide engine takes them. */
static gboolean
check_batch (const FlowsigShaMidstate *wide, const guint8 *data, guint count,
    gsize size, gssize step)
{
  FlowsigShaMidstate midstates[FLOWSIG_SHA_BATCH];
  FlowsigSlice slices[FLOWSIG_SHA_BATCH][3];
  FlowsigShaRest rests[FLOWSIG_SHA_BATCH] = { 0 };
  FlowsigDigest wanted[FLOWSIG_SHA_BATCH], found[FLOWSIG_SHA_BATCH];
  gsize length = count * sizeof *found;

  for (guint i = 0; i < count; i++, size += step) {
    gsize cut = MIN (size, 5 * (gsize) i), next_cut = MAX (cut, size * i / 15);

    midstates[i] = *wide;
    if (wide->size == 0 && i % 2 == 1)
      flowsig_sha_add_block (&midstates[i], data + i);
    slices[i][0] = (FlowsigSlice){ cut > 0 ? data + i : NULL, cut };
    slices[i][1] = (FlowsigSlice){ data, 1 + next_cut - cut };
    slices[i][2] = (FlowsigSlice){ data + i, size - next_cut };
    rests[i] = (FlowsigShaRest){ &midstates[i], slices[i], 1,
      { &slices[i][1], 1, size - cut } };
    midstates[i].engine = &flowsig_sha_plain_engine;
    flowsig_sha_finish (&rests[i], 1, &wanted[i]);
    midstates[i].engine = wide->engine;
  }
  flowsig_sha_finish (rests, count, found);
  g_assert_cmpmem (found, length, wanted, length);

  memset (found, 0, sizeof found);
  if (count == 0 || !wide->wide->finish (rests, count, found))
    return FALSE;
  g_assert_cmpmem (found, length, wanted, length);
  return TRUE;
}

static void
test_wide_sizes (gconstpointer vectors)
{
  /* With a block behind it, and with none. */
  FlowsigShaMidstate wide[] = { midstate, *flowsig_sha_initial () };

  for (gsize i = 0; i < G_N_ELEMENTS (wide); i++) {
    wide[i].engine = &flowsig_sha_portable_engine;
    if (!(wide[i].wide = find_wide_or_skip (vectors)))
      return;
    for (gsize size = 0; size <= 4 * BLOCK; size++) {
      g_assert_true (
          check_batch (&wide[i], messages[1], FLOWSIG_SHA_BATCH, size, 0) ||
          size < BLOCK);
      g_assert_true (
          check_batch (&wide[i], messages[1], FLOWSIG_SHA_BATCH, size, 37));
    }
    for (guint count = 0; count <= FLOWSIG_SHA_BATCH; count++)
      for (gsize size = 1200; size < 1200 + BLOCK; size += 3)
        g_assert_cmpint (
            check_batch (&wide[i], messages[1], count, size, size % 2), ==,
            count >= 4);
  }
}

/* Across the longest that it takes, and lengths that outgrow 16 bits. */
static void
test_wide_limit (gconstpointer vectors)
{
  static guint8 data[70000];
  FlowsigShaMidstate wide = midstate;

  wide.engine = &flowsig_sha_portable_engine;
  if (!(wide.wide = find_wide_or_skip (vectors)))
    return;
  for (gsize i = 0; i < sizeof data; i++)
    data[i] = (guint8) (i % 251);
  g_assert_true (check_batch (&wide, data, FLOWSIG_SHA_BATCH, 64872, 0));
  g_assert_false (check_batch (&wide, data, FLOWSIG_SHA_BATCH, 64858, 1));
  g_assert_false (check_batch (&wide, data, FLOWSIG_SHA_BATCH, 65464, 1));
}

static const FlowsigShaWideEngine *counted;
static guint n_taken;

static gboolean
finish_and_count (
    const FlowsigShaRest *rests, guint count, FlowsigDigest *digests)
{
  FlowsigShaMidstate first = *rests->midstate;
  FlowsigShaRest passed[FLOWSIG_SHA_BATCH];

  memcpy (passed, rests, count * sizeof *rests);
  first.wide = counted;
  passed->midstate = &first;

  gboolean takes = counted->finish (passed, count, digests);
  n_taken += takes ? count : 0;
  return takes;
}

/* So that a key frame does not keep the frames after it from the lanes. */
static void
test_wide_takes_the_rest (gconstpointer vectors)
{
  static guint8 data[70000];
  const FlowsigShaWideEngine counting = { finish_and_count };
  FlowsigShaMidstate wide = midstate;

  if (!(counted = find_wide_or_skip (vectors)))
    return;
  wide.engine = &flowsig_sha_portable_engine;
  wide.wide = &counting;
  n_taken = 0;
  g_assert_false (check_batch (&wide, data, FLOWSIG_SHA_BATCH, 69000, -800));
  g_assert_cmpuint (n_taken, ==, FLOWSIG_SHA_BATCH - 6);
}

static void
test_wide_beside_sha_extensions (void)
{
  FlowsigShaMidstate wide = midstate;

  wide.engine = flowsig_sha_find_x86_engine ();
  wide.wide = flowsig_sha_find_wide_engine (FLOWSIG_X86_AVX512);
  if (!wide.engine || !wide.wide) {
    g_test_skip ("needs libipsec-mb, SHA extensions and AVX-512");
    return;
  }
  for (guint count = 0; count <= FLOWSIG_SHA_BATCH; count++)
    g_assert_cmpint (
        check_batch (&wide, messages[1], count, 1200, 0), ==, count >= 14);
}

static gpointer
hash_on_thread (gpointer wide)
{
  for (gsize size = 1000; size < 1200; size++)
    g_assert_true (check_batch (wide, messages[1], 4 + size % 13, size, 1));
  return NULL;
}

static void
test_wide_threads (gconstpointer vectors)
{
  FlowsigShaMidstate wide = midstate;
  GThread *threads[4];

  wide.engine = &flowsig_sha_portable_engine;
  if (!(wide.wide = find_wide_or_skip (vectors)))
    return;
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new (NULL, hash_on_thread, &wide);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
}

/* Without x86's SHA extensions, as on ARM, OpenSSL's assembly does the work. */
static void
test_choice (void)
{
  const FlowsigShaMidstate *initial = flowsig_sha_initial ();
  const FlowsigShaEngine *x86 = flowsig_sha_find_x86_engine ();

  if (g_strcmp0 (g_getenv ("OPENSSL_ia32cap"), ":~0x20000000") == 0)
    g_assert_null (x86);
  g_assert_true (initial->engine == (x86 ? x86 : &flowsig_sha_portable_engine));
  if (x86)
    g_assert_true (!initial->wide ||
        initial->wide == flowsig_sha_find_wide_engine (FLOWSIG_X86_AVX512));
  else
    g_assert_cmpint (initial->wide != NULL, ==,
        flowsig_sha_find_wide_engine (FLOWSIG_X86_AVX2) != NULL);
#ifndef OPENSSL_NO_DEPRECATED_3_0
  g_assert_true (initial->engine->one != flowsig_sha_plain_engine.one);
#endif
}

static void
add_wide_tests (const gchar *name, FlowsigX86Feature vectors)
{
  g_autofree gchar *sizes = g_strdup_printf ("/hashing/%s/sizes", name);
  g_autofree gchar *limit = g_strdup_printf ("/hashing/%s/limit", name);
  g_autofree gchar *rest = g_strdup_printf ("/hashing/%s/rest", name);
  g_autofree gchar *threads = g_strdup_printf ("/hashing/%s/threads", name);

  g_test_add_data_func (sizes, GINT_TO_POINTER (vectors), test_wide_sizes);
  g_test_add_data_func (limit, GINT_TO_POINTER (vectors), test_wide_limit);
  g_test_add_data_func (
      rest, GINT_TO_POINTER (vectors), test_wide_takes_the_rest);
  g_test_add_data_func (threads, GINT_TO_POINTER (vectors), test_wide_threads);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  make_messages ();
  for (gsize i = 0; i < G_N_ELEMENTS (cases) * G_N_ELEMENTS (engine_names);
       i++) {
    g_autofree gchar *path = g_strdup_printf ("/hashing/%s/%s",
        engine_names[i % G_N_ELEMENTS (engine_names)],
        cases[i / G_N_ELEMENTS (engine_names)].name);

    g_test_add_data_func (path, GSIZE_TO_POINTER (i), run_case);
  }
  add_wide_tests ("avx2", FLOWSIG_X86_AVX2);
  add_wide_tests ("avx512", FLOWSIG_X86_AVX512);
  g_test_add_func (
      "/hashing/avx512/beside-sha-extensions", test_wide_beside_sha_extensions);
  g_test_add_func ("/hashing/choice", test_choice);
  g_test_add_func ("/hashing/pairs", test_pairs);
  g_test_add_func ("/hashing/signed-block", test_signed_block);
  g_test_add_func ("/hashing/nonce", test_nonce);
  return g_test_run ();
}
