/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The signature schemes side by side. */
#include "experiments.h"

#include "key/key-private.h"
#include "work.h"

#define PAPER_BLOCK_SIZE 16

typedef void (*CellsFunc) (
    Bench *bench, Table **tables, FlowsigKey *key, const gchar *column);

static void
for_each_key (Bench *bench, Table **tables, CellsFunc fill)
{
  static const gchar *const on_moduli[] = { "rsa", "rabin", "dsa", "elgamal",
    "ffs", "effs" };
  static const gchar *const on_curves[] = { "ecdsa-p256", "ed25519" };

  for (gsize i = 0; i < G_N_ELEMENTS (on_moduli); i++)
    for (const guint *bits = bench_all_sizes (bench); *bits; bits++)
      fill (bench, tables, bench_key (bench, on_moduli[i], *bits),
          label ("%u", *bits));
  for (gsize i = 0; bench->todays_sizes && i < G_N_ELEMENTS (on_curves); i++)
    fill (bench, tables, bench_key (bench, on_curves[i], 0), "curve");
}

static void
fill_sizes (Bench *bench, Table **tables, FlowsigKey *key, const gchar *column)
{
  const FlowsigMaterial *material = &key->material;
  g_autoptr (PKCS8_PRIV_KEY_INFO) info = flowsig_material_export (material);
  const gdouble sizes[] = {
    info ? i2d_PKCS8_PRIV_KEY_INFO (info, NULL) : 0,
    (gdouble) g_bytes_get_size (material->public_der),
    (gdouble) material->signature_size,
  };

  bench_require (sizes[0] > 0, "encode a key", NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    table_set_number (tables[i], material->scheme->name, column, sizes[i]);
}

void
measure_scheme_sizes (Bench *bench)
{
  Table *tables[3];

  tables[0] = bench_table (
      bench, "private key", "Size as PKCS#8 DER", "bits", &unit_bytes);
  tables[1] = bench_table (bench, "public key",
      "Size as SubjectPublicKeyInfo DER", "bits", &unit_bytes);
  tables[2] = bench_table (bench, "signature", "Size", "bits", &unit_bytes);
  for_each_key (bench, tables, fill_sizes);
}

static void
measure_both_sides (
    Bench *bench, const gchar *title, const Unit *unit, CellsFunc fill)
{
  Table *tables[2];

  tables[SIGNING] = bench_table (bench, "signing", title, "bits", unit);
  tables[VERIFYING] = bench_table (bench, "verifying", title, "bits", unit);
  for_each_key (bench, tables, fill);
}

static void
fill_times (Bench *bench, Table **tables, FlowsigKey *key, const gchar *column)
{
  for (Side side = SIGNING; side <= VERIFYING; side++)
    bench_queue (bench, tables[side], flowsig_key_get_scheme (key), column,
        signature_work (key, side, NULL), IN_MICROSECONDS);
}

void
measure_scheme_times (Bench *bench)
{
  measure_both_sides (
      bench, "Time for one signature", &unit_microseconds, fill_times);
}

static void
fill_rates (Bench *bench, Table **tables, FlowsigKey *key, const gchar *column)
{
  const Flow flow = { key, &chainings[0], PAPER_BLOCK_SIZE, PAPER_PACKET_SIZE };

  for (Side side = SIGNING; side <= VERIFYING; side++)
    bench_queue (bench, tables[side], flowsig_key_get_scheme (key), column,
        flow_work (flow, side), (Reading){ .packets = flow.block_size });
}

void
measure_scheme_rates (Bench *bench)
{
  measure_both_sides (bench,
      "Rate, 1024-byte packets, tree degree 2, blocks of 16", &unit_packet_rate,
      fill_rates);
}
