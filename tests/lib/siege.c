/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "siege.h"

#include "verify/verifier-private.h"
#include "pki.h"
#include "trust/pieces.h"

#define TICK (G_TIME_SPAN_SECOND / SIEGE_FORGERIES_PER_SECOND)
#define TRANSIT G_TIME_SPAN_MILLISECOND
#define PATIENCE (60 * G_TIME_SPAN_SECOND)

/* Offsets into a packet that has its proof in one two-byte element. */
enum
{
  AT_WORDS = 14,
  AT_PROOF_SIZE = 17,
  AT_PROOF = 18,
  AT_FLAGS = AT_PROOF + 1,
  AT_INSTANCE = AT_PROOF + 6,
  AT_COUNTER = AT_PROOF + 10,
  AT_PLACE = AT_PROOF + 14,
  AT_LINK = AT_PROOF + FLOWSIG_COMMON_HEADER_SIZE,
  AT_NONCE = AT_PROOF + 23,
};

const gchar *const siege_forgery_names[] = {
  [SIEGE_NEW_RUN] = "new-run",
  [SIEGE_NEXT_BLOCK] = "next-block",
  [SIEGE_NEAR_BLOCK] = "near-block",
  [SIEGE_FAR_BLOCK] = "far-block",
  [SIEGE_NEXT_CHAIN] = "next-chain",
  [SIEGE_COPIED_NONCE] = "copied-nonce",
  [SIEGE_EARLIER_NONCE] = "earlier-nonce",
  [SIEGE_ALTERED_PAYLOAD] = "altered-payload",
  [SIEGE_RECORD] = "record",
  [SIEGE_CODED_SHARES] = "coded-shares",
  [SIEGE_NEAR_SHARES] = "near-shares",
  [SIEGE_PIECES] = "pieces",
  [SIEGE_MIXED] = "mixed",
};

typedef struct
{
  gint64 at;
  GBytes *packet;
} Event;

typedef struct _SiegeState
{
  GRand *random;
  guint32 blocks;
  gint64 next_block_at;
  /* Of Events, in order. */
  GQueue arrivals;
  GQueue overheard;
  GBytes *model;
  /* Nonces of the model's block and of those before it. */
  guint8 nonces[FLOWSIG_TRACKER_DEPTH][FLOWSIG_NONCE_SIZE];
  guint serial;
  guint saved_up;
  GBytes *chain_pieces;
} State;

/* The linker sends the library's calls to the __wrap_ one. */
__typeof__ (flowsig_throttle_charge) __wrap_flowsig_throttle_charge,
    __real_flowsig_throttle_charge;
static gdouble all_waste;

void
__wrap_flowsig_throttle_charge (FlowsigThrottle *throttle, gdouble cost)
{
  all_waste += cost;
  __real_flowsig_throttle_charge (throttle, cost);
}

static void
event_free (gpointer data)
{
  Event *event = data;

  g_bytes_unref (event->packet);
  g_free (event);
}

static void
replace_verifier (Siege *siege)
{
  g_clear_object (&siege->verifier);
  siege->verifier = flowsig_verifier_new (siege->keyring, NULL);
  guint32 seed = g_rand_int (siege->state->random);
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    g_rand_set_seed (siege->verifier->gates.throttles[i].random, seed);
}

Siege *
siege_new (TestTraffic traffic, FlowsigKey *key)
{
  Siege *siege = g_new (Siege, 1);

  *siege = (Siege){ .traffic = traffic,
    .signer = test_signer_new (key, NULL),
    .forgery = SIEGE_NO_FORGER,
    .spacing = TICK,
    .forger_lag = G_TIME_SPAN_MILLISECOND,
    .now = TEST_NOW,
    .state = g_new0 (State, 1) };
  g_autoptr (GBytes) chain = g_bytes_new_take (
      g_malloc0 (FLOWSIG_MAX_CHAIN_SIZE), FLOWSIG_MAX_CHAIN_SIZE);
  siege->state->chain_pieces = flowsig_pieces_cut (flowsig_slice_of (chain));
  /* With an issuer, so that certificate pieces are read. */
  siege->keyring = test_issuer_keyring_new (test_fleet ()->root, NULL);
  g_assert_true (flowsig_keyring_add (siege->keyring, key, NULL));
  siege->state->random = g_rand_new_with_seed (1);
  siege->state->next_block_at = TEST_NOW;
  replace_verifier (siege);
  return siege;
}

void
siege_free (Siege *siege)
{
  State *state = siege->state;

  g_object_unref (siege->signer);
  g_object_unref (siege->verifier);
  g_object_unref (siege->keyring);
  g_rand_free (state->random);
  g_queue_clear_full (&state->arrivals, event_free);
  g_queue_clear_full (&state->overheard, event_free);
  g_clear_pointer (&state->model, g_bytes_unref);
  g_bytes_unref (state->chain_pieces);
  g_free (state);
  g_free (siege);
}

static gint
compare_events (gconstpointer a, gconstpointer b, gpointer unused)
{
  return ((const Event *) a)->at <= ((const Event *) b)->at ? -1 : 1;
}

static void
schedule (GQueue *events, gint64 at, GBytes *packet)
{
  g_queue_insert_sorted (events,
      g_memdup2 (&(Event){ at, g_bytes_ref (packet) }, sizeof (Event)),
      compare_events, NULL);
}

static GPtrArray *
sign_block (Siege *siege)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new (
      (TestRtp){ .payload_size = siege->traffic.size - 12 },
      siege->traffic.packets_in_burst);

  siege->state->blocks++;
  return test_sign (siege->signer, plain, siege->now);
}

static void
send_block (Siege *siege)
{
  State *state = siege->state;
  gint64 period = G_TIME_SPAN_SECOND / siege->traffic.bursts_per_second;
  gint64 at = siege->now + TRANSIT +
      (siege->reorders && state->blocks % 2 ? period * 3 / 2 : 0);
  g_autoptr (GPtrArray) block = sign_block (siege);

  schedule (&state->overheard, at + siege->forger_lag, block->pdata[0]);
  for (guint i = 0; i < block->len; i++, at += siege->spacing)
    if (g_rand_double (state->random) >= siege->loss)
      schedule (&state->arrivals, at, block->pdata[i]);
  state->next_block_at += period;
}

void
siege_skip_to (Siege *siege, guint32 counter)
{
  while (siege->state->blocks < counter)
    g_ptr_array_unref (sign_block (siege));
}

static guint32
read_u32 (const guint8 *data)
{
  return (guint32) flowsig_read_be (data, 4);
}

static void
overhear (State *state, GBytes *packet)
{
  const guint8 *data = g_bytes_get_data (packet, NULL);

  g_clear_pointer (&state->model, g_bytes_unref);
  state->model = g_bytes_ref (packet);
  memcpy (state->nonces[0], data + AT_NONCE, FLOWSIG_NONCE_SIZE);
  for (guint i = 1; i < FLOWSIG_TRACKER_DEPTH; i++)
    flowsig_nonce_walk (read_u32 (data + AT_INSTANCE),
        read_u32 (data + AT_COUNTER) - i + 1, state->nonces[i - 1], 1,
        state->nonces[i]);
}

/* Makes the packet one of a hash chain, with a share and nothing else. */
static guint8 *
forge_share (guint8 *data, gboolean repeats, guint needed, guint number)
{
  data[AT_PROOF] = FLOWSIG_PROOF_VERSION << 4 | FLOWSIG_MODE_HASH_CHAIN;
  data[AT_FLAGS] = repeats ? FLOWSIG_FLAG_REPEATS : 0;
  flowsig_write_be (
      data + AT_PLACE, 3, FLOWSIG_FORM_TWO_BYTE_ADDED << 20 | number);
  memcpy (
      data + AT_LINK, (guint8[]){ 0, 0, (guint8) needed, (guint8) number }, 4);
  return data + AT_LINK + 4;
}

/* A record that is well formed, and fills a proof of its own size. */
static gsize
forge_record (guint8 *data)
{
  const gsize proof_size = 134, record_size = proof_size - 21;
  guint8 *record = forge_share (data, TRUE, 1, 0);

  flowsig_write_be (data + AT_WORDS, 2, (proof_size + 2) / 4);
  data[AT_PROOF_SIZE] = (guint8) proof_size;
  memset (record, 1, record_size);
  flowsig_write_be (record, 2, record_size);
  flowsig_write_be (record + 2, 2, (guint) data[AT_PROOF] << 8);
  /* No parameters or ids, any time, and one packet. */
  memset (record + 22, 0, 9);
  return AT_PROOF + proof_size;
}

static gsize
forge_pieces (const State *state, guint8 *data)
{
  const gsize proof_size = 190;
  FlowsigSlice all = flowsig_slice_of (state->chain_pieces);
  gsize other = state->serial % (all.size / FLOWSIG_PIECE_SIZE - 1);
  guint8 *pieces = data + AT_PROOF + FLOWSIG_FIXED_HEADER_SIZE;

  flowsig_write_be (data + AT_WORDS, 2, (proof_size + 2) / 4);
  data[AT_PROOF_SIZE] = (guint8) proof_size;
  data[AT_FLAGS] = FLOWSIG_FLAG_PIECES;
  *pieces++ = 2;
  memcpy (pieces, all.data, FLOWSIG_PIECE_SIZE);
  memcpy (pieces + FLOWSIG_PIECE_SIZE,
      (const guint8 *) all.data + other * FLOWSIG_PIECE_SIZE,
      FLOWSIG_PIECE_SIZE);
  return AT_PROOF + proof_size;
}

/* Returns the forgery's size. */
static gsize
forge (State *state, SiegeForgery kind, guint8 *data, gsize size)
{
  guint32 counter = read_u32 (data + AT_COUNTER);
  guint32 serial = ++state->serial;

  flowsig_write_be (data + 4, 4, ~serial);
  switch (kind) {
    case SIEGE_NEW_RUN:
      flowsig_write_be (data + AT_INSTANCE, 4, serial);
      break;
    case SIEGE_NEXT_BLOCK:
      counter++;
      break;
    case SIEGE_NEAR_BLOCK:
      counter += FLOWSIG_FREE_STEPS - 1;
      break;
    case SIEGE_FAR_BLOCK:
      counter += FLOWSIG_FREE_STEPS + serial % FLOWSIG_NONCE_CHAIN_LENGTH;
      break;
    case SIEGE_NEXT_CHAIN:
      counter = (counter | (FLOWSIG_NONCE_CHAIN_LENGTH - 1)) + 1 + serial % 8;
      break;
    case SIEGE_COPIED_NONCE:
      /* Every other one keeps the throttle strained. */
      data[serial % 2 ? AT_NONCE - 1 : AT_INSTANCE] ^= 1;
      break;
    case SIEGE_EARLIER_NONCE:
      counter -= serial % FLOWSIG_TRACKER_DEPTH;
      memcpy (data + AT_NONCE, state->nonces[serial % FLOWSIG_TRACKER_DEPTH],
          FLOWSIG_NONCE_SIZE);
      break;
    case SIEGE_RECORD:
      counter += FLOWSIG_NONCE_CHAIN_LENGTH + serial;
      size = forge_record (data);
      break;
    case SIEGE_CODED_SHARES:
      counter = G_MAXINT32 + serial / 128;
      forge_share (data, FALSE, 127, 127 + serial % 128);
      break;
    case SIEGE_NEAR_SHARES:
      counter += 1 + serial / 128 % FLOWSIG_FREE_STEPS;
      forge_share (data, FALSE, 127 - serial / 4096 % 4, 127 + serial % 128);
      break;
    case SIEGE_PIECES:
      size = forge_pieces (state, data);
      break;
    default:
      /* The next place in the block, which may have been lost. */
      data[AT_PLACE + 2] ^= 1;
      break;
  }
  flowsig_write_be (data + AT_COUNTER, 4, counter);
  return size;
}

static void
collect (Siege *siege)
{
  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (siege->verifier));) {
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_AUTHENTIC ||
        verdict == FLOWSIG_VERDICT_PROVISIONAL) {
      g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
      const guint8 *header = g_bytes_get_data (data, NULL);
      g_autoptr (GBytes) original = test_rtp_new (
          (TestRtp){ .seq = (guint16) flowsig_read_be (header + 2, 2),
              .payload_size = siege->traffic.size - 12 });

      test_assert_same_bytes (data, original);
      siege->passed++;
    }
    flowsig_packet_unref (packet);
  }
}

static void
send_forgery (Siege *siege)
{
  State *state = siege->state;
  FlowsigSlice model = flowsig_slice_of (state->model);
  guint8 *data = g_memdup2 (model.data, model.size);
  SiegeForgery kind = siege->forgery == SIEGE_MIXED
      ? (SiegeForgery) g_rand_int_range (state->random, 0, SIEGE_MIXED)
      : siege->forgery;

  flowsig_verifier_push_slices (siege->verifier,
      &(FlowsigSlice){ data, forge (state, kind, data, model.size) }, 1, data,
      g_free, siege->now);
  siege->forged++;
}

static Event *
take_due (GQueue *events, gint64 now)
{
  const Event *first = g_queue_peek_head (events);

  return first && first->at <= now ? g_queue_pop_head (events) : NULL;
}

static void
tick (Siege *siege)
{
  State *state = siege->state;

  if (siege->now >= state->next_block_at)
    send_block (siege);
  const Event *next = g_queue_peek_head (&state->arrivals);
  for (; state->saved_up > 0 &&
       (next ? next->at <= siege->now : siege->loss == 1);
       state->saved_up--)
    send_forgery (siege);
  for (Event *event; (event = take_due (&state->arrivals, siege->now));
       event_free (event)) {
    siege->arrived +=
        !(((const guint8 *) g_bytes_get_data (event->packet, NULL))[AT_FLAGS] &
            FLOWSIG_FLAG_CARRIER);
    flowsig_verifier_push (siege->verifier, event->packet, siege->now);
  }
  for (Event *event; (event = take_due (&state->overheard, siege->now));
       event_free (event))
    overhear (state, event->packet);
  if (siege->forgery != SIEGE_NO_FORGER && state->model) {
    if (siege->times_bursts)
      state->saved_up++;
    else
      send_forgery (siege);
  }
  collect (siege);
  siege->now += TICK;
}

void
siege_run (Siege *siege, guint milliseconds)
{
  guint64 checks = flowsig_verifier_get_signature_checks (siege->verifier);
  gdouble waste = all_waste;
  gint64 end = siege->now + milliseconds * G_TIME_SPAN_MILLISECOND;

  siege->arrived = siege->passed = siege->forged = 0;
  while (siege->now < end)
    tick (siege);
  siege->checks =
      flowsig_verifier_get_signature_checks (siege->verifier) - checks;
  siege->waste = all_waste - waste;
}

gint64
siege_join (Siege *siege)
{
  gdouble loss = siege->loss;

  siege->loss = 1;
  g_queue_clear_full (&siege->state->arrivals, event_free);
  replace_verifier (siege);
  siege_run (siege, (guint) g_rand_int_range (siege->state->random, 100, 134));
  siege->loss = loss;

  gint64 start = siege->now;
  while (siege->passed == 0 && siege->now - start < PATIENCE)
    tick (siege);
  return siege->passed > 0 ? siege->now - start : -1;
}
