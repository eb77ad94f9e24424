/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an experiment is given: keys, tables, and a way to time work. */
#pragma once

#include "../progress.h"
#include "table.h"

#include <flowsig/flowsig.h>

/* The one size of the paper's experiments that do not vary it. */
#define PAPER_BITS 512

/* Blocks of 1, 2, 4 and so on, up to this. A block of 1 is sign-each. */
#define LARGEST_BLOCK 128

/* Something to time. An implementation starts with this struct. */
typedef struct _Work Work;
struct _Work
{
  /* Optional, and not timed: comes before each `run`, with the same count. */
  void (*prepare) (Work *work, guint count);
  void (*run) (Work *work, guint count);
  /* Optional: frees the members. */
  void (*clear) (Work *work);
};

/* How the seconds that one operation takes become a cell. */
typedef struct
{
  /* If set, the cell is this many packets divided by the seconds. */
  guint packets;
  /* Otherwise it is offset + scale * seconds. */
  gdouble offset;
  gdouble scale;
} Reading;

#define IN_MICROSECONDS ((Reading){ .scale = 1e6 })

extern const Unit unit_bytes;
extern const Unit unit_microseconds;
extern const Unit unit_packet_rate;

typedef struct
{
  gboolean paper_sizes;
  gboolean todays_sizes;
  gboolean quick;
  /* The size of the group in the experiment of that name. */
  guint members;

  const gchar *experiment;
  GPtrArray *tables;
  GHashTable *keys;
  GPtrArray *probes;
  Progress progress;
} Bench;

typedef void (*Experiment) (Bench *bench);

void bench_init (Bench *bench);
void bench_clear (Bench *bench);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Bench, bench_clear)

/* Adds the experiment's finished tables to bench->tables. */
void bench_run (Bench *bench, const gchar *name, Experiment experiment);

/* Ends the command unless `sound`: a failed operation has no meaningful time.
 */
void bench_require (gboolean sound, const gchar *what, GError *const *error);

/* The chosen modulus sizes, ending in 0. Of the paper's, the first gives all
 * and the second only PAPER_BITS. */
const guint *bench_all_sizes (const Bench *bench);
const guint *bench_main_sizes (const Bench *bench);

/* Keys are made once and borrowed. `bits` is 0 for a curve. */
FlowsigKey *bench_key (Bench *bench, const gchar *scheme, guint bits);
FlowsigKey *bench_ffs_key (
    Bench *bench, const gchar *scheme, guint bits, guint k, guint t);

/* Labels live as long as the process. */
const gchar *label (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
const gchar *key_label (const FlowsigKey *key);

Table *bench_table (Bench *bench, const gchar *part, const gchar *title,
    const gchar *column_heading, const Unit *unit);

/* Takes `work`, whose time will fill the cell. */
void bench_queue (Bench *bench, Table *table, const gchar *row,
    const gchar *column, Work *work, Reading reading);

/* Times all queued work in turns, so that a busy moment affects it alike. The
 * end of an experiment does this too. */
void bench_measure (Bench *bench);
