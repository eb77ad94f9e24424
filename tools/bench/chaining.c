/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What chaining alone costs, without the packets' hashes and the signature. */
#include "experiments.h"

#include "core/build.h"
#include "work.h"

typedef struct
{
  Work work;
  FlowsigHeader header;
  FlowsigSalt salt;
  FlowsigDigest root;
  FlowsigDigest *leaves;
  guint8 *table;
  guint8 *paths;
  gsize path_stride;
} ChainWork;

static FlowsigHeader
make_header (const Chaining *chaining, guint count)
{
  return (FlowsigHeader){
    .mode = chaining->chaining == FLOWSIG_CHAINING_STAR ? FLOWSIG_MODE_STAR
                                                        : FLOWSIG_MODE_TREE,
    .degree = chaining->degree,
    .hash_size = FLOWSIG_SHORT_HASH_SIZE,
    .count = count,
  };
}

static void
run_signer (Work *work, guint count)
{
  ChainWork *self = (ChainWork *) work;

  for (guint block = 0; block < count; block++) {
    flowsig_tree_build (
        &self->header, &self->salt, self->leaves, self->table, &self->root);
    for (guint i = 0; i < self->header.count; i++)
      flowsig_tree_write_path (
          &self->header, self->table, i, self->paths + i * self->path_stride);
  }
}

static void
run_verifier (Work *work, guint count)
{
  const ChainWork *self = (ChainWork *) work;
  FlowsigTrail trail;

  for (guint block = 0; block < count; block++) {
    memset (self->table, 0, flowsig_tree_table_size (&self->header));
    for (guint i = 0; i < self->header.count; i++) {
      const FlowsigClaim claim = { &self->header, &self->salt, i,
        self->paths + i * self->path_stride, self->leaves[i] };
      gboolean belongs = i == 0
          ? memcmp (flowsig_tree_find_root (&claim, &trail), &self->root,
                sizeof self->root) == 0
          : flowsig_tree_agrees (&claim, self->table, &trail);

      bench_require (belongs, "follow a path", NULL);
      flowsig_tree_remember (&claim, &trail, self->table);
    }
  }
}

static void
clear (Work *work)
{
  ChainWork *self = (ChainWork *) work;

  g_free (self->leaves);
  g_free (self->table);
  g_free (self->paths);
}

static Work *
chain_work (const Chaining *chaining, guint count, Side side)
{
  ChainWork *self = g_new0 (ChainWork, 1);

  self->work =
      (Work){ NULL, side == SIGNING ? run_signer : run_verifier, clear };
  self->header = make_header (chaining, count);
  flowsig_salt_init (&self->salt, (FlowsigSlice){ "", 0 }, self->root.data, "");
  self->leaves = g_new0 (FlowsigDigest, count);
  for (guint i = 0; i < count; i++)
    flowsig_write_be (self->leaves[i].data, sizeof i, i);
  self->table = g_malloc0 (flowsig_tree_table_size (&self->header));
  self->path_stride = flowsig_tree_path_size (&self->header, 0);
  self->paths = g_malloc_n (count, self->path_stride);
  run_signer (&self->work, 1);
  return &self->work;
}

void
measure_chaining_time (Bench *bench)
{
  for (Side side = SIGNING; side <= VERIFYING; side++) {
    Table *table = bench_table (bench, side == SIGNING ? "signer" : "verifier",
        "Chaining time for a block", "block size", &unit_microseconds);

    for (gsize i = 0; i < G_N_ELEMENTS (chainings); i++)
      for (guint count = 2; count <= FLOWSIG_MAX_BLOCK_SIZE; count *= 2)
        bench_queue (bench, table, chainings[i].name, label ("%u", count),
            chain_work (&chainings[i], count, side), IN_MICROSECONDS);
  }
}

static gdouble
mean_overhead (const Chaining *chaining, guint count)
{
  const FlowsigHeader header = make_header (chaining, count);
  FlowsigBlockHeader encoded;
  gsize total = 0;

  flowsig_header_encode (&header, &encoded);
  for (guint i = 0; i < count; i++)
    total += encoded.size + flowsig_tree_path_size (&header, i);
  return (gdouble) total / count;
}

void
measure_chaining_overhead (Bench *bench)
{
  Table *table = bench_table (bench, "overhead",
      "Mean size of a proof without its signature", "block size", &unit_bytes);

  for (gsize i = 0; i < G_N_ELEMENTS (chainings); i++)
    for (guint count = 1; count <= LARGEST_BLOCK; count *= 2)
      table_set_number (table, chainings[i].name, label ("%u", count),
          mean_overhead (&chainings[i], count));
}
