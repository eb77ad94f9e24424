/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Real signers and a real verifier on simulated time, with everything going
 * wrong that may. A model checks each verdict. The seed fixes all but the keys
 * and the signers' own random numbers. */
#include "../lib/heap.h"
#include "endurance-network.h"
#include "support.h"

#define N_SENDERS 8
/* The last ones. */
#define N_LINKED_SENDERS 2
#define KEYS_PER_SENDER 3
#define PACKETS_PER_MS 2
#define LINKED_BLOCK_SIZE 128
#define PACKET_SIZE 32
/* More blocks than are signed while the network keeps a recording. */
#define KEPT_BLOCKS 16384
#define MS_BETWEEN_EVENTS 150
#define INJECTION_TIME 200
/* In every ten minutes, restarts at this pace for this long. */
#define LOOP_PERIOD 600000
#define LOOP_START 8000
#define LOOP_TIME 4400
#define LOOP_PACE 4
#define MAX_HEAP_GROWTH 1.05

typedef struct
{
  guint32 ssrc;
  gboolean is_linked;
  ModelKey keys[KEYS_PER_SENDER];
  guint n_key_changes;
  gint64 clock_offset;
  Path path;
  gint64 injected_until;

  FlowsigSigner *signer;
  FlowsigChaining chaining;
  ModelRun *run;
  /* Either may be NULL. */
  ModelBlock *open, *closed;
  guint pushed, popped;
} Sender;

typedef struct
{
  Network network;
  Model model;
  Sender senders[N_SENDERS];
  ModelBlock blocks[KEPT_BLOCKS];
  FlowsigVerifier *verifier;
  gint64 clock_offset;
  gboolean keeps_verifier;

  guint64 n_blocks, sent, waiting, forgeries, linked_passed;
  guint restarts, key_changes, clock_steps;
} World;

static gint
between (World *world, gint least, gint most)
{
  return g_rand_int_range (world->network.random, least, most + 1);
}

static gint64
read_clock (const World *world, gint64 offset)
{
  return TEST_NOW + (world->network.now + offset) * G_TIME_SPAN_MILLISECOND;
}

static void
write_original (const ModelBlock *block, guint index, guint8 *data)
{
  guint64 words[PACKET_SIZE / 8] = {
    GUINT64_TO_BE ((guint64) 0x8060 << 48 | (guint64) index << 32),
    GUINT32_TO_BE ((guint32) (block->number % N_SENDERS)), block->number, index
  };

  memcpy (data, words, PACKET_SIZE);
}

/* `data` has room for the three parts, or is NULL to measure them. */
static gsize
join_parts (const FlowsigPacket *packet, const guint8 *input, guint8 *data)
{
  FlowsigSlice parts[3];
  gsize offset, size = 0;

  flowsig_packet_get_parts (
      packet, &parts[0], &offset, &parts[1].size, &parts[2]);
  parts[1].data = input ? input + offset : NULL;
  for (guint i = 0; i < 3; size += parts[i++].size)
    if (data && parts[i].data)
      memcpy (data + size, parts[i].data, parts[i].size);
  return size;
}

static void
check_output (const FlowsigPacket *packet, const Datagram *datagram)
{
  const ModelBlock *block = datagram->block;
  guint8 original[PACKET_SIZE], output[PACKET_SIZE];

  g_assert_cmpuint (join_parts (packet, datagram->data, NULL), ==, PACKET_SIZE);
  join_parts (packet, datagram->data, output);
  write_original (block, datagram->index, original);
  g_assert_cmpmem (output, PACKET_SIZE, original, PACKET_SIZE);
  g_assert_cmpint (flowsig_packet_get_time (packet), ==,
      block->signed_time * G_TIME_SPAN_MILLISECOND);
  g_assert_cmpstr (
      flowsig_key_get_fingerprint (flowsig_packet_get_signer (packet)), ==,
      flowsig_key_get_fingerprint (block->run->key->key));
}

static void
check_verdicts (World *world)
{
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (world->verifier));
       flowsig_packet_unref (packet)) {
    const Datagram *datagram = flowsig_packet_get_user_data (packet);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    world->waiting--;
    if (datagram->is_forged) {
      g_assert_cmpint (verdict, !=, FLOWSIG_VERDICT_AUTHENTIC);
      g_assert_cmpint (verdict, !=, FLOWSIG_VERDICT_PROVISIONAL);
      world->forgeries++;
    } else if (!datagram->block) {
      test_assert_verdict (verdict, CARRIER);
    } else {
      model_check (&world->model, datagram->block, datagram->index,
          datagram->is_late, verdict,
          read_clock (world, world->clock_offset) / G_TIME_SPAN_MILLISECOND);
      if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
        check_output (packet, datagram);
        world->linked_passed += model_block_is_linked (datagram->block);
      }
    }
  }
}

static void
receive (World *world)
{
  gint64 now = read_clock (world, world->clock_offset);

  flowsig_verifier_expire (world->verifier, now);
  check_verdicts (world);
  for (Datagram *datagram; (datagram = network_receive (&world->network));) {
    world->waiting++;
    flowsig_verifier_push_slices (world->verifier,
        &(FlowsigSlice){ datagram->data, datagram->size }, 1, datagram, g_free,
        now);
    check_verdicts (world);
  }
}

static FlowsigKeyring *
keyring_new (World *world)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  for (guint i = 0; i < N_SENDERS * KEYS_PER_SENDER; i++) {
    const ModelKey *key = &world->senders[i % N_SENDERS].keys[i / N_SENDERS];

    if (key->is_trusted)
      g_assert_true (flowsig_keyring_add (keyring, key->key, NULL));
  }
  return keyring;
}

static void
stop_verifier (World *world)
{
  world->model.disturbed_at = world->network.now;
  flowsig_verifier_flush (world->verifier);
  check_verdicts (world);
  g_assert_cmpuint (world->waiting, ==, 0);
  g_clear_object (&world->verifier);
}

static void
start_verifier (World *world)
{
  g_autoptr (FlowsigKeyring) keyring = keyring_new (world);

  world->verifier = flowsig_verifier_new (keyring, NULL);
  world->model.life++;
}

/* `age` is 0 for the key in use, and 1 for the one before it. */
static ModelKey *
key_of (Sender *sender, guint age)
{
  return &sender->keys[(sender->n_key_changes + KEYS_PER_SENDER - age) %
      KEYS_PER_SENDER];
}

static void
disturb (World *world, ModelKey *key, gint64 duration)
{
  key->disturbed_at = MAX (key->disturbed_at, world->network.now + duration);
}

static void
set_trust (World *world, ModelKey *key, gboolean is_trusted)
{
  key->is_trusted = is_trusted;
  disturb (world, key, 0);

  g_autoptr (FlowsigKeyring) keyring = keyring_new (world);
  flowsig_verifier_set_keyring (world->verifier, keyring);
}

static void
note_missing (World *world, Sender *sender, ModelBlock *block)
{
  if (!block) {
    disturb (world, key_of (sender, 0), 0);
    return;
  }
  block->missing++;
  if (sender->closed &&
      (block->chaining == FLOWSIG_CHAINING_EMSS ||
          block->chaining == FLOWSIG_CHAINING_AUGMENTED_CHAIN))
    sender->closed->missing++;
}

static void
send_signed (World *world, Sender *sender)
{
  /* Forged links may cost genuine packets, so they come only now and then. */
  sender->path.exposed =
      sender->is_linked && world->network.now >= sender->injected_until;

  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (sender->signer));
       flowsig_packet_unref (packet)) {
    const guint8 *original = flowsig_packet_get_user_data (packet);
    ModelBlock *block = original ? sender->open : NULL;
    gsize size = join_parts (packet, original, NULL);
    Datagram *datagram = g_malloc (sizeof *datagram + size);

    *datagram = (Datagram){
      .block = block, .index = block ? sender->popped++ : 0, .size = size
    };
    join_parts (packet, original, datagram->data);
    if (!network_send (&world->network, &sender->path, datagram))
      note_missing (world, sender, block);
  }

  if (sender->open && flowsig_signer_get_block_size (sender->signer) == 0) {
    sender->open->signed_time =
        read_clock (world, sender->clock_offset) / G_TIME_SPAN_MILLISECOND;
    if (sender->closed)
      sender->closed->next_in_run = sender->open;
    sender->closed = g_steal_pointer (&sender->open);
  }
}

static void
open_block (World *world, Sender *sender)
{
  ModelBlock *block = &world->blocks[world->n_blocks % KEPT_BLOCKS];

  g_clear_pointer (&block->run, g_rc_box_release);
  *block = (ModelBlock){ g_rc_box_acquire (sender->run),
    world->n_blocks++ * N_SENDERS + sender->ssrc,
    .size = sender->is_linked ? LINKED_BLOCK_SIZE
                              : (guint) between (world, 1, MODEL_BLOCK_SIZE),
    .opened_at = world->network.now, .chaining = sender->chaining };
  flowsig_signer_set_max_block_size (sender->signer, block->size);
  sender->open = block;
  sender->pushed = sender->popped = 0;
  sender->path.delay = (guint) between (world, 0, 40);
}

static void
send_packet (World *world, Sender *sender)
{
  guint8 *data = g_malloc (PACKET_SIZE);

  if (!sender->open)
    open_block (world, sender);
  write_original (sender->open, sender->pushed++, data);
  g_assert_true (flowsig_signer_push_slices (sender->signer,
      &(FlowsigSlice){ data, PACKET_SIZE }, 1, data, g_free,
      read_clock (world, sender->clock_offset), NULL));
  world->sent++;
  send_signed (world, sender);
}

static void
flush (World *world, Sender *sender)
{
  g_assert_true (flowsig_signer_flush (
      sender->signer, read_clock (world, sender->clock_offset), NULL));
  send_signed (world, sender);
}

static void
start_run (Sender *sender)
{
  g_clear_pointer (&sender->run, g_rc_box_release);
  sender->run = g_rc_box_new0 (ModelRun);
  sender->run->key = key_of (sender, 0);
  sender->closed = NULL;
}

static void
start_signer (World *world, Sender *sender)
{
  FlowsigSigner *signer = test_signer_new (key_of (sender, 0)->key, NULL);
  gboolean codes =
      flowsig_signer_set_delivery (signer, FLOWSIG_DELIVERY_CODED, 0, 0, NULL);

  sender->chaining = sender->is_linked
      ? (FlowsigChaining) between (world,
            codes ? FLOWSIG_CHAINING_SAIDA : FLOWSIG_CHAINING_EMSS,
            FLOWSIG_CHAINING_HASH_CHAIN)
      : FLOWSIG_CHAINING_TREE;
  flowsig_signer_set_chaining (signer, sender->chaining);
  flowsig_signer_set_period (signer, -1);
  flowsig_signer_set_tree_degree (signer, (guint) between (world, 2, 3));
  flowsig_signer_set_hash_size (signer, between (world, 0, 3) ? 16 : 32);
  if (!sender->is_linked && between (world, 0, 1))
    flowsig_signer_set_carriage (signer, FLOWSIG_CARRIAGE_TRAILER);
  sender->signer = signer;
  sender->open = NULL;
  start_run (sender);
}

static void
restart_signer (World *world, Sender *sender, gboolean crashes)
{
  if (crashes)
    disturb (world, key_of (sender, 0), 0);
  else
    flush (world, sender);
  g_object_unref (sender->signer);
  start_signer (world, sender);
  world->restarts++;
}

/* Keys come round again, so the verifier gets back keys that it dropped. */
static void
change_key (World *world, Sender *sender)
{
  if (sender->is_linked)
    flush (world, sender);
  sender->n_key_changes++;
  set_trust (world, key_of (sender, 0), TRUE);
  g_assert_true (
      flowsig_signer_set_key (sender->signer, key_of (sender, 0)->key, NULL));
  start_run (sender);
  if (sender->open) {
    g_rc_box_release (sender->open->run);
    sender->open->run = g_rc_box_acquire (sender->run);
  }
  set_trust (world, key_of (sender, 1), between (world, 0, 1));
  world->key_changes++;
}

/* Mostly right, and otherwise often near the edge of a rule. */
static void
step_clock (World *world, gint64 *offset)
{
  static const gint64 errors[] = { 0, 0, 0, 0, 0, 0, 500, MODEL_REPLAY_WINDOW,
    MODEL_REPLAY_WINDOW, 10000, 10000, MODEL_MAX_AGE };

  *offset = errors[between (world, 0, G_N_ELEMENTS (errors) - 1)];
  *offset *= between (world, 0, 1) ? 1 : -1;
  *offset += between (world, -50, 50);
  world->clock_steps++;
}

static void
cause_event (World *world)
{
  Sender *sender = &world->senders[between (world, 0, N_SENDERS - 1)];
  gint lot = between (world, 0, 19);

  if (lot < 10) {
    restart_signer (world, sender, between (world, 0, 1));
  } else if (lot < 12 && sender != &world->senders[0]) {
    change_key (world, sender);
  } else if (lot < 17) {
    step_clock (world, &sender->clock_offset);
  } else if (lot == 17) {
    step_clock (world, &world->clock_offset);
    world->model.disturbed_at = world->network.now;
  } else if (lot == 18) {
    sender->injected_until = world->network.now + INJECTION_TIME;
    for (guint i = 0; i < KEYS_PER_SENDER; i++)
      disturb (world, &sender->keys[i], 2 * INJECTION_TIME + MODEL_MAX_HOLD);
  } else if (!world->keeps_verifier) {
    stop_verifier (world);
    start_verifier (world);
  }
}

/* The first sender keeps its key, and makes more runs than are remembered. Then
 * its clock goes back to the times of those that were forgotten. */
static void
restart_in_a_loop (World *world)
{
  Sender *sender = &world->senders[0];
  gint64 time = world->network.now % LOOP_PERIOD - LOOP_START;

  if (time < 0 || time > LOOP_TIME || time % LOOP_PACE != 0)
    return;
  sender->clock_offset = world->clock_offset;
  restart_signer (world, sender, FALSE);
  if (time == LOOP_TIME)
    sender->clock_offset -= 2 * (gint64) LOOP_TIME;
}

static World *
world_new (guint32 seed)
{
  World *world = g_new0 (World, 1);

  world->network.random = g_rand_new_with_seed (seed);
  for (guint i = 0; i < N_SENDERS; i++) {
    Sender *sender = &world->senders[i];

    sender->ssrc = i;
    sender->is_linked = i >= N_SENDERS - N_LINKED_SENDERS;
    sender->path = (Path){ .loss = sender->is_linked
          ? (Loss){ .onset = 0.004, .persistence = 0.3 }
          : (Loss){ .onset = 0.005, .persistence = 0.8 } };
    for (guint j = 0; j < KEYS_PER_SENDER; j++)
      sender->keys[j] = (ModelKey){ test_key_new (NULL), .is_trusted = j == 0,
        .runs = g_ptr_array_new_with_free_func (g_rc_box_release) };
    start_signer (world, sender);
  }
  start_verifier (world);
  return world;
}

static void
world_free (World *world)
{
  for (guint i = 0; i < N_SENDERS; i++) {
    Sender *sender = &world->senders[i];

    g_object_unref (sender->signer);
    g_rc_box_release (sender->run);
    for (guint j = 0; j < KEYS_PER_SENDER; j++) {
      flowsig_key_unref (sender->keys[j].key);
      g_ptr_array_unref (sender->keys[j].runs);
    }
  }
  for (guint i = 0; i < KEPT_BLOCKS; i++)
    g_clear_pointer (&world->blocks[i].run, g_rc_box_release);
  network_clear (&world->network);
  g_rand_free (world->network.random);
  g_free (world);
}

/* Returns the most heap that was in use. */
static gsize
run_until (World *world, guint64 sent)
{
  gsize peak = 0;

  for (; world->sent < sent; world->network.now++) {
    if (between (world, 1, MS_BETWEEN_EVENTS) == 1)
      cause_event (world);
    restart_in_a_loop (world);
    for (guint i = 0; i < N_SENDERS * PACKETS_PER_MS; i++)
      send_packet (world, &world->senders[i % N_SENDERS]);
    receive (world);
    if (world->network.now % 5000 == 0)
      peak = MAX (peak, heap_in_use ());
  }
  return peak;
}

static void
print_count (const gchar *name, guint64 count)
{
  g_print ("%12" G_GUINT64_FORMAT "  %s\n", count, name);
}

/* A run in which one of these never happened has not tested it. */
static void
print_needed_count (const gchar *name, guint64 count)
{
  print_count (name, count);
  g_assert_cmpuint (count, >, 0);
}

static void
report (const World *world)
{
  print_needed_count ("packets sent", world->sent);
  print_needed_count ("simulated seconds", (guint64) world->network.now / 1000);
  print_needed_count ("lost", world->network.lost);
  print_needed_count ("reordered", world->network.reordered);
  print_needed_count ("duplicated or replayed", world->network.copied);
  print_needed_count ("forgeries, all refused", world->forgeries);
  print_needed_count ("signer restarts", world->restarts);
  print_needed_count ("verifier restarts", world->model.life - 1);
  print_needed_count ("key changes", world->key_changes);
  print_needed_count ("clock steps", world->clock_steps);
  g_print ("Genuine arrivals, by the rule that decided:\n");
  for (Rule rule = 0; rule < N_RULES; rule++)
    (rule == RULE_FORGOTTEN_BLOCK ? print_count : print_needed_count) (
        model_rule_get_name (rule), world->model.counts[rule]);
  print_needed_count ("of them in a linked mode", world->linked_passed);
}

int
main (int argc, char **argv)
{
  gint64 packets = 50000000;
  gint seed = 1;
  gboolean ignores_heap = FALSE;
  const GOptionEntry entries[] = { { "packets", 0, 0, G_OPTION_ARG_INT64,
                                       &packets, "How many to send", "N" },
    { "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Chooses the events", "N" },
    { "ignore-heap", 0, 0, G_OPTION_ARG_NONE, &ignores_heap,
        "For runs too short to fill the verifier's memory", NULL },
    G_OPTION_ENTRY_NULL };
  g_autoptr (GOptionContext) options = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (options, entries, NULL);
  if (!g_option_context_parse (options, &argc, &argv, &error)) {
    g_printerr ("%s\n", error->message);
    return 2;
  }

  World *world = world_new ((guint32) seed);
  gsize at_start = heap_in_use ();
  gsize peaks[5];

  /* After the first fifth one verifier stays, so that a leak would add up. */
  for (guint i = 0; i < 5; i++) {
    peaks[i] = run_until (world, (guint64) MAX (packets, 0) * (i + 1) / 5);
    world->keeps_verifier = TRUE;
  }
  stop_verifier (world);
  report (world);
  world_free (world);
  if (ignores_heap)
    return 0;

  g_assert_cmpuint (peaks[2], >, at_start);
  g_print ("Most heap in each fifth of the run, in MiB:");
  for (guint i = 0; i < 5; i++)
    g_print (" %.1f", (gdouble) (peaks[i] - at_start) / (1024 * 1024));

  gdouble growth =
      (gdouble) (peaks[4] - at_start) / (gdouble) (peaks[2] - at_start);
  g_print ("\nLast to third: %.3f (at most %.2f: %s)\n", growth,
      MAX_HEAP_GROWTH, growth <= MAX_HEAP_GROWTH ? "met" : "missed");
  return growth > MAX_HEAP_GROWTH;
}
