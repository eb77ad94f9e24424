/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* State stays bounded under floods, and forgetting never reopens replay. */
#include "craft.h"
#include "gate/replay.h"
#include "heap.h"

#define RUNS FLOWSIG_MAX_RUNS_PER_HISTORY
#define SLACK ((gsize) 64 * 1024)
#define MEGABYTE ((gsize) 1024 * 1024)

/* Sends copies of the packet that differ in the four bytes at `offset`. */
static void
flood (FlowsigVerifier *verifier, GBytes *packet, gsize offset, guint count,
    FlowsigVerdict verdict)
{
  gsize size = g_bytes_get_size (packet);
  g_autofree guint8 *data = g_memdup2 (g_bytes_get_data (packet, NULL), size);

  for (guint i = 1; i <= count; i++) {
    flowsig_write_be (data + offset, 4, i);
    flowsig_verifier_push_slices (
        verifier, &(FlowsigSlice){ data, size }, 1, NULL, NULL, TEST_NOW);

    g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (verifier);
    g_assert_cmpint (flowsig_packet_get_verdict (judged), ==, verdict);
  }
}

static void
test_forged_flood (void)
{
  const gsize ssrc = 8, instance = 20 + 6, counter = 20 + 10;
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) block = craft_block (
      (Recipe){ .key = key, .form = FLOWSIG_FORM_TRAILER, .count = 2 });
  const Sample *sample = block->pdata[1];
  /* A high s fails without curve arithmetic, which keeps a million quick. */
  g_autoptr (GBytes) cheap = craft_splice (sample->packet, -6 - 32, 1, "c0");

  test_assert_verdict (craft_judge (verifier, block->pdata[0]), AUTHENTIC);
  gsize before = heap_in_use ();
  flood (verifier, sample->original, ssrc, 1000000, FLOWSIG_VERDICT_UNSIGNED);
  flood (verifier, cheap, instance, 1000000, FLOWSIG_VERDICT_BAD_SIGNATURE);
  flood (verifier, cheap, counter, 100000, FLOWSIG_VERDICT_BAD_SIGNATURE);
  flood (verifier, sample->packet, instance, 2 * RUNS,
      FLOWSIG_VERDICT_BAD_SIGNATURE);
  assert_heap_growth (before, SLACK);

  guint64 checks = flowsig_verifier_get_signature_checks (verifier);
  test_assert_verdict (craft_judge (verifier, block->pdata[0]), REPLAYED);
  test_assert_verdict (craft_judge (verifier, sample), AUTHENTIC);
  assert_checks (verifier, checks);
}

static void
test_signed_instances (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) all = test_packets_new ();

  for (guint i = 0; i < 3 * RUNS; i++) {
    g_autoptr (GPtrArray) block = craft_block ((Recipe){ .key = key,
        .form = FLOWSIG_FORM_TRAILER,
        .header = { .instance = i, .time_ms = TEST_NOW / 1000 + i } });
    const Sample *sample = block->pdata[0];

    test_assert_verdict (craft_judge (verifier, sample), AUTHENTIC);
    g_ptr_array_add (all, g_bytes_ref (sample->packet));
  }
  assert_all (verifier, all, TEST_NOW, REPLAYED);
  assert_checks (verifier, all->len);
}

typedef struct
{
  FlowsigReplay *replay;
  FlowsigHistory *history;
  gsize cache_size;
} Fixture;

static void
set_up (Fixture *f, gconstpointer unused)
{
  f->replay = flowsig_replay_new ();
  f->history =
      flowsig_replay_use_history (f->replay, &(FlowsigKey){ 0 }, "key");
  flowsig_replay_set_window (f->replay, 2000);
}

static void
tear_down (Fixture *f, gconstpointer unused)
{
  flowsig_replay_free (f->replay);
}

/* What the verifier does with an authentic packet. */
static gboolean
offer (Fixture *f, guint32 instance, guint32 counter, gint64 ms, guint index)
{
  FlowsigHeader header = {
    .instance = instance, .counter = counter, .time_ms = ms
  };
  g_autoptr (FlowsigBlock) block = craft_blank_block (header, f->cache_size);
  FlowsigBlock *known;
  FlowsigRefusal refusal =
      flowsig_gate_replay (f->history, &header, index, &known);

  g_assert_cmpint (
      flowsig_history_record (f->history, block, index), ==, refusal);
  return !refusal;
}

static void
test_many_instances (Fixture *f, gconstpointer unused)
{
  const guint32 steady = G_MAXUINT32;
  gsize before = 0;

  for (guint i = 0; i < 100000; i++) {
    g_assert_true (offer (f, i, 0, i, 0));
    if (i % 100 == 0)
      g_assert_true (offer (f, steady, i, i, 0));
    if (i == 10000)
      before = heap_in_use ();
  }
  assert_heap_growth (before, SLACK);
  for (guint i = 0; i < 100000; i++)
    g_assert_false (offer (f, i, 0, i, 0));
  g_assert_true (offer (f, steady, 99000, 99000, 1));
}

static void
test_run_limit_edge (Fixture *f, gconstpointer unused)
{
  for (guint i = 0; i < RUNS; i++)
    g_assert_true (offer (f, i, 0, 100 + i, 0));
  g_assert_true (offer (f, 0, 0, 100, 1));

  g_assert_true (offer (f, RUNS, 0, 5000, 0));
  g_assert_false (offer (f, 0, 0, 100, 2));
  g_assert_true (offer (f, 1, 0, 101, 1));

  /* A forgotten signer goes on, and its past stays closed. */
  g_assert_true (offer (f, 0, 1, 101, 0));
  g_assert_false (offer (f, 0, 0, 100, 0));

  f->history =
      flowsig_replay_use_history (f->replay, &(FlowsigKey){ 0 }, "another key");
  g_assert_true (offer (f, 0, 0, 0, 0));
}

static void
test_memory_limit (Fixture *f, gconstpointer unused)
{
  const guint room = FLOWSIG_MAX_BLOCK_MEMORY / MEGABYTE - 1;
  gsize before = heap_in_use ();

  f->cache_size = MEGABYTE;
  for (guint counter = 0; counter < room; counter++)
    g_assert_true (offer (f, 7, counter, 0, 0));
  g_assert_true (offer (f, 7, 0, 0, 1));
  g_assert_true (offer (f, 7, room, 0, 0));
  g_assert_false (offer (f, 7, 0, 0, 2));
  g_assert_true (offer (f, 7, 1, 0, 1));

  for (guint counter = room + 1; counter < 200; counter++)
    g_assert_true (offer (f, 7, counter, 0, 0));
  for (guint counter = 0; counter < 200; counter++)
    g_assert_false (offer (f, 7, counter, 0, 0));
  assert_heap_growth (before, FLOWSIG_MAX_BLOCK_MEMORY);
}

static void
test_highest_counter_and_index (Fixture *f, gconstpointer unused)
{
  f->cache_size = FLOWSIG_MAX_BLOCK_MEMORY / 2;
  g_assert_true (offer (f, 1, G_MAXUINT32, 0, 1023));
  g_assert_false (offer (f, 1, G_MAXUINT32, 0, 1023));
  g_assert_true (offer (f, 2, 0, 0, 0));
  g_assert_false (offer (f, 1, G_MAXUINT32, 0, 1023));
}

/* Blocks of one run stay flat in memory, also after its clock steps back. */
static void
test_long_run (Fixture *f, gconstpointer unused)
{
  gsize before = 0;

  for (guint counter = 0; counter < 50000; counter++) {
    gint64 step = counter < 1000 ? 86400000 : 0;

    g_assert_true (offer (f, 1, counter, step + (gint64) counter * 20, 0));
    if (counter == 999)
      before = heap_in_use ();
  }
  assert_heap_growth (before, SLACK);
}

/* Too many runs, too little memory, wild clocks and a changing window. */
static void
test_never_twice (Fixture *f, gconstpointer unused)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (4);
  g_autoptr (GHashTable) accepted = g_hash_table_new (NULL, NULL);

  f->cache_size = 16384;
  for (gint i = 0; i < 100000; i++) {
    guint instance = (guint) g_rand_int_range (rand, 0, RUNS + 100);
    guint counter = (guint) g_rand_int_range (rand, i / 5000, i / 5000 + 6);
    guint index = (guint) g_rand_int_range (rand, 0, 2);
    guint block = instance << 8 | counter;
    gint64 ms = (gint64) counter * 500 + block * 2654435761u % 3001;

    if (i % 1000 == 0)
      flowsig_replay_set_window (
          f->replay, (guint) g_rand_int_range (rand, 0, 5000));
    if (offer (f, instance, counter, ms, index))
      g_assert_true (
          g_hash_table_add (accepted, GUINT_TO_POINTER (block << 1 | index)));
  }
  g_assert_cmpuint (g_hash_table_size (accepted), >, 10000);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/limits/forged-flood", test_forged_flood);
  g_test_add_func ("/limits/signed-instances", test_signed_instances);
#define ADD(name, test) \
  g_test_add ("/limits/" name, Fixture, NULL, set_up, test, tear_down)
  ADD ("many-instances", test_many_instances);
  ADD ("run-limit-edge", test_run_limit_edge);
  ADD ("memory-limit", test_memory_limit);
  ADD ("highest-counter-and-index", test_highest_counter_and_index);
  ADD ("never-twice", test_never_twice);
  ADD ("long-run", test_long_run);
  return g_test_run ();
}
