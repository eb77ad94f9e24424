/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ends take turns at a batch of packets, because reading the CPU clock for
 * each packet would cost as much as the work. The network adds no delay. */
#include "trial.h"

#include "../bench/bench.h"
#include "../measure.h"
#include "base/bytes.h"
#include "loss.h"

#define BATCH_SIZE 256
/* Any time will do, if both ends agree. */
#define START G_TIME_SPAN_DAY
/* A record may ride on the next block, and a burst may delay it further. */
#define HELD_BLOCKS 3

typedef struct
{
  GBytes *data;
  gint64 sent_at;
  gboolean is_carrier;
} Datagram;

typedef struct
{
  const Trial *trial;
  FlowsigSigner *signer;
  FlowsigVerifier *verifier;
  Outcome outcome;

  /* The batch before signing, as sent, and as received. */
  GPtrArray *plain;
  GPtrArray *sent;
  GPtrArray *arrived;
  guint n_pushed;
  guint n_sent;

  GRand *random;
  Loss loss;
  /* The first packet past the last block seen. */
  guint unseen_from;
} Run;

static void
datagram_free (gpointer data)
{
  g_bytes_unref (((Datagram *) data)->data);
  g_free (data);
}

static gint64
time_of (const Trial *trial, guint index)
{
  return START + index * G_TIME_SPAN_SECOND / trial->rate;
}

static void
add_delay (Delay *delay, gint64 microseconds)
{
  gdouble seconds = (gdouble) microseconds / G_TIME_SPAN_SECOND;

  delay->total += seconds;
  delay->longest = MAX (delay->longest, seconds);
}

static GBytes *
make_packet (const Trial *trial, guint index)
{
  guint8 *data = g_malloc0 (trial->packet_size);

  /* Version 2, a dynamic payload type, and the sequence number. */
  flowsig_write_be (data, 4, 0x80600000 | (index & G_MAXUINT16));
  return g_bytes_new_take (data, trial->packet_size);
}

static void
sign_batch (Run *run)
{
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < run->plain->len; i++) {
    gint64 now = time_of (run->trial, run->n_pushed++);
    FlowsigPacket *packet;

    bench_require (
        flowsig_signer_push (run->signer, run->plain->pdata[i], now, &error) &&
            (run->n_pushed < run->trial->packets ||
                flowsig_signer_flush (run->signer, now, &error)),
        "sign a packet", &error);
    while ((packet = flowsig_signer_pop (run->signer))) {
      Datagram *datagram = g_new (Datagram, 1);

      *datagram = (Datagram){ flowsig_packet_dup_data (packet), now,
        flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER };
      g_ptr_array_add (run->sent, datagram);
      flowsig_packet_unref (packet);
    }
  }
}

static void
count_media (Run *run, const Datagram *datagram, gboolean is_lost)
{
  guint block_size = run->trial->block_size;
  guint index = run->n_sent++;

  run->outcome.added_bytes -= run->trial->packet_size;
  add_delay (&run->outcome.sender_delay,
      datagram->sent_at - time_of (run->trial, index));
  run->outcome.received += !is_lost;
  if (!is_lost && index >= run->unseen_from) {
    run->outcome.blocks_seen++;
    run->unseen_from = (index / block_size + 1) * block_size;
  }
}

static void
transmit_batch (Run *run)
{
  for (guint i = 0; i < run->sent->len; i++) {
    Datagram *datagram = run->sent->pdata[i];
    gboolean is_lost = loss_takes_next (&run->loss, run->random);

    run->outcome.added_bytes += g_bytes_get_size (datagram->data);
    if (!datagram->is_carrier)
      count_media (run, datagram, is_lost);
    if (is_lost)
      datagram_free (datagram);
    else
      g_ptr_array_add (run->arrived, datagram);
  }
  g_ptr_array_set_size (run->sent, 0);
}

static void
take_verdicts (Run *run, gint64 now)
{
  FlowsigPacket *packet;

  while ((packet = flowsig_verifier_pop (run->verifier))) {
    const Datagram *datagram = flowsig_packet_get_user_data (packet);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
      run->outcome.authentic++;
      add_delay (&run->outcome.receiver_delay, now - datagram->sent_at);
    } else {
      bench_require (verdict == FLOWSIG_VERDICT_UNPROVED ||
              verdict == FLOWSIG_VERDICT_CARRIER,
          "verify a packet", NULL);
    }
    flowsig_packet_unref (packet);
  }
}

static void
verify_batch (Run *run)
{
  for (guint i = 0; i < run->arrived->len; i++) {
    Datagram *datagram = run->arrived->pdata[i];
    gint64 now = datagram->sent_at;
    FlowsigSlice slice;

    slice.data = g_bytes_get_data (datagram->data, &slice.size);
    flowsig_verifier_push_slices (
        run->verifier, &slice, 1, datagram, datagram_free, now);
    take_verdicts (run, now);
  }
  g_ptr_array_set_size (run->arrived, 0);
}

static gdouble
time_step (void (*step) (Run *run), Run *run)
{
  gdouble start = thread_seconds ();

  step (run);
  return thread_seconds () - start;
}

guint
trial_max_hold (const Trial *trial)
{
  return MAX (FLOWSIG_DEFAULT_MAX_HOLD,
      HELD_BLOCKS * trial->block_size * 1000 / trial->rate);
}

FlowsigSigner *
trial_make_signer (const Trial *trial, FlowsigChaining chaining)
{
  g_autoptr (GError) error = NULL;
  FlowsigSigner *signer = flowsig_signer_new (trial->key, NULL, &error);
  guint whole_loss = (guint) trial->loss;

  bench_require (signer != NULL, "make a signer", &error);
  flowsig_signer_set_period (signer, -1);
  flowsig_signer_set_max_block_size (signer, trial->block_size);
  flowsig_signer_set_hash_size (signer, trial->hash_size);
  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_expected_loss (
      signer, whole_loss + (whole_loss < trial->loss));
  return signer;
}

static FlowsigVerifier *
make_verifier (const Trial *trial)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) error = NULL;
  guint max_hold = trial_max_hold (trial);

  bench_require (
      flowsig_keyring_add (keyring, trial->key, &error), "trust a key", &error);

  FlowsigVerifier *verifier = flowsig_verifier_new (keyring, NULL);
  flowsig_verifier_set_max_hold (verifier, max_hold);
  flowsig_verifier_set_max_age (
      verifier, MAX (FLOWSIG_DEFAULT_MAX_AGE, max_hold));
  return verifier;
}

Outcome
trial_run (const Trial *trial, FlowsigSigner *signer)
{
  g_autoptr (FlowsigVerifier) verifier = make_verifier (trial);
  g_autoptr (GRand) random = g_rand_new_with_seed (trial->seed);
  g_autoptr (GPtrArray) plain =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GPtrArray) sent = g_ptr_array_new ();
  g_autoptr (GPtrArray) arrived = g_ptr_array_new ();
  Run run = { trial, signer, verifier, .plain = plain, .sent = sent,
    .arrived = arrived, .random = random,
    .loss = loss_in_bursts (trial->loss, trial->burst) };

  while (run.n_pushed < trial->packets) {
    while (plain->len < MIN (BATCH_SIZE, trial->packets - run.n_pushed))
      g_ptr_array_add (plain, make_packet (trial, run.n_pushed + plain->len));
    run.outcome.sender_seconds += time_step (sign_batch, &run);
    transmit_batch (&run);
    run.outcome.receiver_seconds += time_step (verify_batch, &run);
    g_ptr_array_set_size (plain, 0);
  }
  flowsig_verifier_flush (verifier);
  take_verdicts (&run, time_of (trial, trial->packets));
  run.outcome.signature_checks =
      flowsig_verifier_get_signature_checks (verifier);
  return run.outcome;
}
