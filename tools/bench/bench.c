/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench.h"

#include "../command.h"
#include "../measure.h"
#include "key/key-private.h"
#include "weak-keys.h"

#include <stdlib.h>

#define MAX_BATCHES 15
#define MAX_BATCH_COUNT (1u << 20)

const Unit unit_bytes = { "bytes", 0 };
const Unit unit_microseconds = { "microseconds", 2 };
const Unit unit_packet_rate = { "packets/s", 0 };

typedef struct
{
  guint batches;
  gdouble batch_seconds;
} Sampling;

static const Sampling full_sampling = { MAX_BATCHES, 2e-3 };
static const Sampling quick_sampling = { 3, 2e-4 };

typedef struct
{
  Table *table;
  const gchar *row;
  const gchar *column;
  Work *work;
  Reading reading;

  guint count;
  gdouble seconds[MAX_BATCHES];
} Probe;

static void
probe_free (gpointer data)
{
  Probe *probe = data;

  if (probe->work->clear)
    probe->work->clear (probe->work);
  g_free (probe->work);
  g_free (probe);
}

void
bench_init (Bench *bench)
{
  bench->tables = g_ptr_array_new_with_free_func ((GDestroyNotify) table_free);
  bench->keys = g_hash_table_new_full (
      g_str_hash, g_str_equal, NULL, (GDestroyNotify) flowsig_key_unref);
  bench->probes = g_ptr_array_new_with_free_func (probe_free);
}

void
bench_clear (Bench *bench)
{
  g_clear_pointer (&bench->probes, g_ptr_array_unref);
  g_clear_pointer (&bench->keys, g_hash_table_unref);
  g_clear_pointer (&bench->tables, g_ptr_array_unref);
}

void
bench_run (Bench *bench, const gchar *name, Experiment experiment)
{
  bench->experiment = name;
  bench->progress = progress_start ();
  experiment (bench);
  bench_measure (bench);
  progress_end (&bench->progress);
}

void
bench_require (gboolean sound, const gchar *what, GError *const *error)
{
  if (!sound)
    exit (complain ("cannot %s: %s", what,
        error && *error ? (*error)->message : "the result is wrong"));
}

static void
show_progress (gpointer data)
{
  Bench *bench = data;

  progress_step (&bench->progress, bench->experiment);
}

const guint *
bench_all_sizes (const Bench *bench)
{
  static const guint paper[] = { 384, PAPER_BITS, 768, 1024, 0 };
  static const guint all[] = { 384, PAPER_BITS, 768, 1024, 2048, 3072, 0 };

  if (!bench->paper_sizes)
    return bench_main_sizes (bench);
  return bench->todays_sizes ? all : paper;
}

const guint *
bench_main_sizes (const Bench *bench)
{
  static const guint paper[] = { PAPER_BITS, 0 };
  static const guint all[] = { PAPER_BITS, 2048, 3072, 0 };

  if (!bench->paper_sizes)
    return all + 1;
  return bench->todays_sizes ? all : paper;
}

FlowsigKey *
bench_ffs_key (Bench *bench, const gchar *scheme, guint bits, guint k, guint t)
{
  const gchar *name = label ("%s %u %u %u", scheme, bits, k, t);
  FlowsigKey *key = g_hash_table_lookup (bench->keys, name);
  const FlowsigKeySpec spec = {
    .bits = bits,
    .rounds = t,
    .challenge_bits = k * t,
    .progress = show_progress,
    .user_data = bench,
  };
  g_autoptr (GError) error = NULL;

  if (!key) {
    key = weak_key_new (scheme, &spec, &error);
    bench_require (key != NULL, "make a key", &error);
    g_hash_table_insert (bench->keys, (gpointer) name, key);
  }
  return key;
}

FlowsigKey *
bench_key (Bench *bench, const gchar *scheme, guint bits)
{
  /* The default shape, which the other schemes ignore. */
  return bench_ffs_key (bench, scheme, bits, 128, 1);
}

const gchar *
label (const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  return g_intern_string (text);
}

const gchar *
key_label (const FlowsigKey *key)
{
  const gchar *scheme = flowsig_key_get_scheme (key);
  guint bits = flowsig_key_get_bits (key);

  /* A curve's size is part of its name. */
  return bits <= 256 ? scheme : label ("%s-%u", scheme, bits);
}

Table *
bench_table (Bench *bench, const gchar *part, const gchar *title,
    const gchar *column_heading, const Unit *unit)
{
  Table *table =
      table_new (bench->experiment, part, title, column_heading, unit);

  g_ptr_array_add (bench->tables, table);
  return table;
}

void
bench_queue (Bench *bench, Table *table, const gchar *row, const gchar *column,
    Work *work, Reading reading)
{
  Probe *probe = g_new (Probe, 1);

  *probe = (Probe){ table, row, column, work, reading, .count = 1 };
  g_ptr_array_add (bench->probes, probe);
}

static gdouble
time_batch (const Probe *probe)
{
  if (probe->work->prepare)
    probe->work->prepare (probe->work, probe->count);

  gdouble start = thread_seconds ();
  probe->work->run (probe->work, probe->count);
  return thread_seconds () - start;
}

static void
choose_count (Probe *probe, gdouble batch_seconds)
{
  /* The first run pays for whatever is set up lazily. */
  time_batch (probe);
  while (probe->count < MAX_BATCH_COUNT) {
    gdouble seconds = time_batch (probe);

    if (seconds >= batch_seconds)
      break;
    probe->count *= seconds < batch_seconds / 8 ? 8 : 2;
  }
}

static void
record_median (Probe *probe, guint batches)
{
  const Reading *reading = &probe->reading;

  sort_doubles (probe->seconds, batches);
  gdouble seconds = probe->seconds[batches / 2] / probe->count;
  bench_require (seconds > 0, "time work with so coarse a clock", NULL);
  table_set_number (probe->table, probe->row, probe->column,
      reading->packets ? reading->packets / seconds
                       : reading->offset + reading->scale * seconds);
}

void
bench_measure (Bench *bench)
{
  const Sampling *sampling = bench->quick ? &quick_sampling : &full_sampling;

  for (guint batch = 0; batch < sampling->batches; batch++) {
    for (guint i = 0; i < bench->probes->len; i++) {
      Probe *probe = bench->probes->pdata[i];

      if (batch == 0)
        choose_count (probe, sampling->batch_seconds);
      probe->seconds[batch] = time_batch (probe);
      show_progress (bench);
    }
  }
  for (guint i = 0; i < bench->probes->len; i++)
    record_median (bench->probes->pdata[i], sampling->batches);
  g_ptr_array_set_size (bench->probes, 0);
}
