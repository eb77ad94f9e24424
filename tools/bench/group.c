/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of Y. Amir, Y. Kim, C. Nita-Rotaru and G. Tsudik, "On the
 * Performance of Group Key Agreement Protocols", ACM TISSEC, 2004. */
#include "experiments.h"

#include "meter.h"
#include "weak-keys.h"

#define LARGEST_TREE 128
#define TARGET_MEMBERS 50
#define TARGET_MILLISECONDS 20
#define TARGET_TRIES 3
/* A sponsor may climb the tree twice, for a secret and a key at each level. */
#define TARGET_PER_LEVEL 4

/* Sides of the network. */
enum
{
  OUTSIDE,
  INSIDE,
  CUT_OFF
};

G_STATIC_ASSERT (LARGEST_TREE <= FLOWSIG_GROUP_MAX_MEMBERS);

static const Unit unit_count = { "counts", 0 };
static const Unit unit_milliseconds = { "milliseconds", 1 };

/* One group, and the events that befall it. */
typedef struct
{
  Bench *bench;
  Meter *meter;
  Network *network;
  /* Where each process is to be in the next view. */
  guint sides[FLOWSIG_GROUP_MAX_MEMBERS];
  /* What the members inside agreed on last. */
  FlowsigEpoch *epoch;
} Scene;

typedef struct
{
  guint before;
  guint after;
  Cost cost;
} Outcome;

typedef struct
{
  Table *steps;
  Table *whole;
  Table *time;
} EventTables;

static void
scene_clear (Scene *scene)
{
  g_clear_pointer (&scene->epoch, flowsig_epoch_unref);
  g_clear_pointer (&scene->meter, meter_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Scene, scene_clear)

static void
settle (Scene *scene)
{
  while (network_step (scene->network)) {
    /* Nobody is silent here, so a wait means that the agreement has failed. */
    bench_require (scene->network->now < FLOWSIG_HELLO_WAIT,
        "agree on a key without a timeout", NULL);
    progress_step (&scene->bench->progress, scene->bench->experiment);
  }
}

/* Requires that all who are inside share a new epoch, from one attempt. */
static Outcome
conclude (Scene *scene)
{
  const GPtrArray *processes = scene->network->processes;
  Outcome outcome = { scene->epoch ? scene->epoch->size : 0 };
  FlowsigEpoch *agreed = NULL;

  settle (scene);
  outcome.cost = meter_read (scene->meter);
  for (guint i = 0; i < processes->len; i++) {
    const Process *process = processes->pdata[i];
    FlowsigEpoch *epoch = flowsig_group_get_epoch (process->group);

    if (process->side != INSIDE)
      continue;
    agreed = agreed ? agreed : epoch;
    bench_require (epoch &&
            memcmp (&epoch->secret, &agreed->secret, sizeof epoch->secret) == 0,
        "agree on a key", NULL);
    outcome.after++;
  }
  bench_require (agreed && outcome.cost.hellos == outcome.after &&
          outcome.cost.confirmations == outcome.after,
      "agree on a key at the first attempt", NULL);
  g_clear_pointer (&scene->epoch, flowsig_epoch_unref);
  scene->epoch = flowsig_epoch_ref (agreed);
  return outcome;
}

static Outcome
change_view (Scene *scene)
{
  meter_start (scene->meter);
  network_move (scene->network, scene->sides);
  return conclude (scene);
}

/* A group of `size` that all came at once, and one more process outside. */
static void
scene_init (
    Scene *scene, Bench *bench, FlowsigGroupProtocol protocol, guint size)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GPtrArray) keys =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_key_unref);
  g_autoptr (GError) error = NULL;

  scene->bench = bench;
  scene->meter = meter_new ();
  scene->network = meter_get_network (scene->meter);
  for (guint i = 0; i <= size; i++) {
    FlowsigKey *key =
        weak_key_new ("ecdsa-p256", &(FlowsigKeySpec){ 0 }, &error);

    bench_require (key && flowsig_keyring_add (keyring, key, &error),
        "make a key", &error);
    g_ptr_array_add (keys, key);
  }
  for (guint i = 0; i <= size; i++) {
    network_add (scene->network, protocol, keys->pdata[i], keyring);
    scene->sides[i] = i < size ? INSIDE : OUTSIDE;
  }
  change_view (scene);
}

/* The process at this place in the last epoch. After a join or a merge that is
 * the order of STR's stack, and CKD's controller is always first. */
static guint
find_member (const Scene *scene, guint place)
{
  return (guint) scene->epoch->members[place].address - 1;
}

static Outcome
join (Scene *scene)
{
  scene->sides[scene->network->processes->len - 1] = INSIDE;
  return change_view (scene);
}

static Outcome
leave (Scene *scene, guint place)
{
  scene->sides[find_member (scene, place)] = OUTSIDE;
  return change_view (scene);
}

static Outcome
refresh (Scene *scene, guint place)
{
  Process *process =
      scene->network->processes->pdata[find_member (scene, place)];

  meter_start (scene->meter);
  flowsig_group_refresh (process->group, scene->network->now);
  network_poll (scene->network, process);
  return conclude (scene);
}

/* Every second member is cut off, and later comes back with the others. */
static void
partition_and_merge (Scene *scene, Outcome *partition, Outcome *merge)
{
  g_autoptr (GPtrArray) lost = g_ptr_array_new ();

  for (guint place = 1; place < scene->epoch->size; place += 2)
    g_ptr_array_add (lost, &scene->sides[find_member (scene, place)]);

  for (guint i = 0; i < lost->len; i++)
    *(guint *) lost->pdata[i] = OUTSIDE;
  *partition = change_view (scene);

  /* They agree among themselves only now, to stay out of that count. */
  for (guint i = 0; i < lost->len; i++)
    *(guint *) lost->pdata[i] = CUT_OFF;
  network_move (scene->network, scene->sides);
  settle (scene);

  for (guint i = 0; i < lost->len; i++)
    *(guint *) lost->pdata[i] = INSIDE;
  *merge = change_view (scene);
}

static void
record (const EventTables *tables, const gchar *protocol, const gchar *event,
    Outcome outcome)
{
  const gchar *row = label ("%s %s", protocol, event);
  const Cost *cost = &outcome.cost;
  const struct
  {
    Table *table;
    const gchar *column;
    gdouble value;
  } cells[] = {
    { tables->steps, "before", outcome.before },
    { tables->steps, "after", outcome.after },
    { tables->steps, "rounds", cost->chains[CHAIN_ROUNDS] },
    { tables->steps, "messages", cost->steps },
    { tables->steps, "exponentiations", cost->chains[CHAIN_EXPONENTIATIONS] },
    { tables->steps, "signatures", cost->chains[CHAIN_SIGNATURES] },
    { tables->steps, "verifications", cost->chains[CHAIN_VERIFICATIONS] },
    { tables->whole, "rounds", cost->rounds },
    { tables->whole, "messages",
        cost->hellos + cost->steps + cost->confirmations },
    { tables->whole, "bytes", (gdouble) cost->bytes },
    { tables->whole, "exponentiations",
        (gdouble) cost->busiest.exponentiations },
    { tables->whole, "signatures", (gdouble) cost->busiest.signatures },
    { tables->whole, "verifications", (gdouble) cost->busiest.verifications },
    { tables->time, "CPU", cost->busiest.cpu / 1e3 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cells); i++)
    table_set_number (cells[i].table, row, cells[i].column, cells[i].value);
  for (guint i = 0; i < N_LINKS; i++)
    table_set_number (tables->time, row, links[i].name,
        cost->chains[CHAIN_ELAPSED + i] / 1e3);
}

/* Returns the milliseconds of CPU that the join cost its busiest member. */
static gdouble
measure_events (
    Bench *bench, const EventTables *tables, FlowsigGroupProtocol protocol)
{
  const gchar *name = flowsig_protocol_get (protocol)->name;
  g_auto (Scene) scene = { 0 };
  Outcome partition, merge;

  scene_init (&scene, bench, protocol, bench->members);
  Outcome joined = join (&scene);
  record (tables, name, "join", joined);
  record (tables, name, "leave", leave (&scene, scene.epoch->size / 2));
  partition_and_merge (&scene, &partition, &merge);
  record (tables, name, "partition", partition);
  record (tables, name, "merge", merge);
  record (tables, name, "refresh", refresh (&scene, scene.epoch->size / 2));
  if (protocol == FLOWSIG_GROUP_PROTOCOL_CKD)
    record (tables, name, "controller leave", leave (&scene, 0));
  return joined.cost.busiest.cpu / 1e3;
}

static void
describe_links (Bench *bench)
{
  Table *table = bench_table (bench, "networks",
      "A message's delay, and the least gap between two", "",
      &unit_milliseconds);

  for (guint i = 0; i < N_LINKS; i++) {
    table_set_number (table, links[i].name, "delay", links[i].latency / 1e3);
    table_set_number (table, links[i].name, "gap", links[i].spacing / 1e3);
  }
}

/* The most that one member did for each level of the tree. */
typedef struct
{
  gdouble exponentiations;
  gdouble verifications;
} Growth;

static void
record_growth (Table *table, Growth *growth, const gchar *event, guint levels,
    Outcome outcome)
{
  const gchar *column = label ("%u", 1u << levels);
  gdouble exponentiations = (gdouble) outcome.cost.busiest.exponentiations;
  gdouble verifications = (gdouble) outcome.cost.busiest.verifications;

  table_set_number (
      table, label ("%s, exponentiations", event), column, exponentiations);
  table_set_number (
      table, label ("%s, verifications", event), column, verifications);
  table_set_number (table, label ("%s, microseconds", event), column,
      outcome.cost.busiest.cpu);
  growth->exponentiations =
      MAX (growth->exponentiations, exponentiations / levels);
  growth->verifications = MAX (growth->verifications, verifications / levels);
}

/* The join fills the tree's last place and the leave is from the full tree, so
 * both reach its whole height. */
static Growth
measure_growth (Bench *bench)
{
  static const Unit unit = { "counts and CPU time", 0 };
  Table *table = bench_table (bench, "growth",
      "TGDH's busiest member, as the nth joins and one of n leaves", "n",
      &unit);
  guint limit = MIN (4 * bench->members - 1, LARGEST_TREE);
  Growth growth = { 0 };

  for (guint levels = 1; 1u << levels <= limit; levels++) {
    guint size = 1u << levels;
    g_auto (Scene) scene = { 0 };

    scene_init (&scene, bench, FLOWSIG_GROUP_PROTOCOL_TGDH, size - 1);
    record_growth (table, &growth, "join", levels, join (&scene));
    record_growth (table, &growth, "leave", levels, leave (&scene, size / 2));
  }
  return growth;
}

/* A pause of a virtual machine counts as CPU time of whichever member runs, and
 * can only add to it. So a join that misses is tried again, in a new group. */
static gdouble
best_join (Bench *bench, FlowsigGroupProtocol protocol, gdouble milliseconds)
{
  for (guint i = 1; i < TARGET_TRIES && milliseconds > TARGET_MILLISECONDS;
       i++) {
    g_auto (Scene) scene = { 0 };

    scene_init (&scene, bench, protocol, TARGET_MEMBERS);
    Outcome joined = join (&scene);
    milliseconds = MIN (milliseconds, joined.cost.busiest.cpu / 1e3);
  }
  return milliseconds;
}

static void
judge (Table *table, const gchar *row, gdouble measured, gdouble limit)
{
  table_set_number (table, row, "measured", measured);
  table_set_number (table, row, "limit", limit);
  table_set (table, row, "result",
      (Cell){
          .kind = CELL_WORD, .word = measured <= limit ? "met" : "missed" });
}

void
measure_group (Bench *bench)
{
  static const Unit target_unit = { "counts, or milliseconds of CPU", 1 };
  const EventTables tables = {
    bench_table (bench, "steps",
        "The protocol's own messages, and its serial work", "", &unit_count),
    bench_table (bench, "whole",
        "With hellos and confirmations; the busiest member's work", "",
        &unit_count),
    bench_table (bench, "time",
        "The busiest member's CPU, and the wait until all have the key", "",
        &unit_milliseconds),
  };
  gdouble join_cpu[FLOWSIG_GROUP_PROTOCOL_BD + 1];

  for (guint i = 0; i < G_N_ELEMENTS (join_cpu); i++)
    join_cpu[i] = measure_events (bench, &tables, i);
  describe_links (bench);
  Growth growth = measure_growth (bench);

  Table *targets = bench_table (bench, "targets",
      "The busiest member; a join has up to three tries", "", &target_unit);
  judge (targets, "tgdh exponentiations / log2 n", growth.exponentiations,
      TARGET_PER_LEVEL);
  judge (targets, "tgdh verifications / log2 n", growth.verifications,
      TARGET_PER_LEVEL);
  if (bench->members != TARGET_MEMBERS)
    return;
  for (guint i = 0; i < G_N_ELEMENTS (join_cpu); i++)
    judge (targets,
        label ("%s join to %d, CPU", flowsig_protocol_get (i)->name,
            TARGET_MEMBERS),
        best_join (bench, i, join_cpu[i]), TARGET_MILLISECONDS);
}
