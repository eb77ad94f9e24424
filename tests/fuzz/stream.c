/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The input runs honest senders, and the network between them and a verifier.
 * Whatever it does, only what a trusted sender signed passes, and only once. */
#include "edits.h"
#include "key/key-private.h"
#include "pki.h"
#include "samples.h"
#include "format/rtp.h"

#define MAX_STEPS 96
#define MAX_ORIGINALS 96
#define CONTEXT "camera"

typedef enum
{
  SIGN,
  FLUSH,
  DELIVER,
  /* From here on, genuine packets may be lost. */
  RECONFIGURE,
  RESTART,
  SWITCH_SENDER,
  LOSE,
  COPY,
  EDIT,
  SPLICE,
  MOVE_SENDER_CLOCK,
  MOVE_RECEIVER_CLOCK,
  DISTURB_RECEIVER,
  RETRANSMIT,
  N_STEPS,
} Step;

enum
{
  SENDER_ECDSA,
  SENDER_LEVELS,
  SENDER_CERTIFIED,
  /* Nothing that the rest sign may pass. */
  SENDER_STRANGER,
  SENDER_ELSEWHERE,
  N_SENDERS,
};

typedef struct
{
  GBytes *data;
  guint sender;
  gboolean is_mutable;
  gboolean has_passed;
} Original;

/* `proof` is NULL unless it is detached. */
typedef struct
{
  GBytes *data;
  GBytes *proof;
} Sent;

typedef struct
{
  FlowsigSlice input;
  FlowsigSigner *signers[N_SENDERS];
  guint sender;
  gboolean is_mutable[N_SENDERS];
  gint64 sender_now;
  Original originals[MAX_ORIGINALS];
  guint n_originals;

  GArray *wire;
  guint next;

  FlowsigVerifier *verifier;
  guint level;
  gint64 receiver_now;
  guint waiting;
} World;

static FlowsigKey *keys[N_SENDERS];
static FlowsigKeyring *pinned, *pinned_and_issuer;

static void
sent_clear (Sent *sent)
{
  g_bytes_unref (sent->data);
  g_bytes_unref (sent->proof);
}

static void
collect (World *world, guint sender)
{
  for (FlowsigPacket *packet;
       (packet = flowsig_signer_pop (world->signers[sender]));) {
    Original *original = flowsig_packet_get_user_data (packet);
    Sent sent = { flowsig_packet_dup_data (packet) };

    if (flowsig_packet_get_carriage (packet) == FLOWSIG_CARRIAGE_DETACHED)
      sent.proof = flowsig_packet_dup_proof (packet);
    if (original)
      original->is_mutable |= world->is_mutable[sender];
    g_array_append_val (world->wire, sent);
    flowsig_packet_unref (packet);
  }
}

static void
flush (World *world, guint sender)
{
  if (!world->signers[sender])
    return;
  g_assert_true (
      flowsig_signer_flush (world->signers[sender], world->sender_now, NULL));
  collect (world, sender);
}

static void
configure (World *world)
{
  FlowsigSigner *signer = world->signers[world->sender];
  FlowsigChaining chaining = fuzz_choose (&world->input, N_CHAININGS);
  FlowsigCarriage carriage = fuzz_choose (&world->input, N_CARRIAGES);
  SampleOptions options = fuzz_take (&world->input, 1);

  flush (world, world->sender);
  sample_configure (signer, chaining, carriage, options);
  flowsig_signer_set_max_block_size (
      signer, 1 + fuzz_choose (&world->input, 20));
  world->is_mutable[world->sender] =
      options & SAMPLE_MUTABLE && carriage != FLOWSIG_CARRIAGE_DETACHED;
}

static void
restart (World *world)
{
  guint sender = world->sender;

  g_clear_object (&world->signers[sender]);
  world->signers[sender] = test_signer_new (
      keys[sender], sender == SENDER_ELSEWHERE ? "elsewhere" : CONTEXT);
  configure (world);
}

static void
sign (World *world)
{
  guint count = 1 + fuzz_choose (&world->input, 8);
  guint8 shape = (guint8) fuzz_take (&world->input, 1);

  for (; count > 0 && world->n_originals < MAX_ORIGINALS; count--) {
    Original *original = &world->originals[world->n_originals];

    *original =
        (Original){ sample_packet_new ((guint16) world->n_originals++, shape),
          world->sender, world->is_mutable[world->sender] };

    FlowsigSlice bytes = flowsig_slice_of (original->data);
    g_assert_true (flowsig_signer_push_slices (world->signers[world->sender],
        &bytes, 1, original, NULL, world->sender_now, NULL));
    collect (world, world->sender);
  }
}

/* The signer leaves the value of a mutable extension unsigned. */
static gboolean
is_same (const Original *original, GBytes *data)
{
  FlowsigSlice expected = flowsig_slice_of (original->data);
  FlowsigSlice found = flowsig_slice_of (data);
  const guint8 *a = expected.data, *b = found.data;
  gsize value_at = 0;

  if (found.size != expected.size)
    return FALSE;
  if (original->is_mutable && a[0] & FLOWSIG_RTP_EXTENSION_BIT)
    value_at = a[16] >> 4 == SAMPLE_MUTABLE_ID ? 17
        : a[16] == SAMPLE_MUTABLE_ID           ? 18
                                               : 0;
  for (gsize i = 0; i < found.size; i++)
    if (a[i] != b[i] && (value_at == 0 || i < value_at || i > value_at + 1))
      return FALSE;
  return TRUE;
}

static Original *
assert_original (World *world, const FlowsigPacket *packet)
{
  g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
  Original *original = NULL;

  for (guint i = 0; i < world->n_originals && !original; i++)
    if (is_same (&world->originals[i], data))
      original = &world->originals[i];
  g_assert_nonnull (original);
  g_assert_cmpuint (original->sender, <, SENDER_STRANGER);
  g_assert_true (flowsig_key_equal (
      flowsig_packet_get_signer (packet), keys[original->sender]));
  return original;
}

/* Returns whether the last packet to come out passed on its own proof. */
static gboolean
drain (World *world)
{
  gboolean stood_alone = FALSE;

  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (world->verifier));) {
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    g_assert_cmpuint (world->waiting, >, 0);
    world->waiting--;
    stood_alone = FALSE;
    if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
      Original *original = assert_original (world, packet);

      g_assert_false (original->has_passed);
      original->has_passed = TRUE;
      stood_alone = !flowsig_packet_is_linked (packet);
      if (stood_alone)
        g_assert_cmpint (
            ABS (flowsig_packet_get_time (packet) - world->receiver_now), <=,
            (FLOWSIG_DEFAULT_MAX_AGE + 1) * G_TIME_SPAN_MILLISECOND);
    } else if (verdict == FLOWSIG_VERDICT_PROVISIONAL) {
      /* It may be a copy, but nobody forges even one level here. */
      g_assert_cmpuint (world->level, >, 0);
      if (flowsig_packet_raise_level (packet, 0) == FLOWSIG_VERDICT_AUTHENTIC)
        assert_original (world, packet);
    }
    flowsig_packet_unref (packet);
  }
  return stood_alone;
}

/* In two slices, wherever `cut` falls. */
static void
push (FlowsigVerifier *verifier, const Sent *sent, gsize cut, gint64 now)
{
  FlowsigSlice all = flowsig_slice_of (sent->data);

  if (sent->proof) {
    flowsig_verifier_push_detached (verifier, sent->data, sent->proof, now);
  } else if (cut == 0 || cut >= all.size) {
    flowsig_verifier_push (verifier, sent->data, now);
  } else {
    const FlowsigSlice slices[] = { { all.data, cut },
      { (const guint8 *) all.data + cut, all.size - cut } };

    flowsig_verifier_push_slices (verifier, slices, G_N_ELEMENTS (slices),
        g_bytes_ref (sent->data), (GDestroyNotify) g_bytes_unref, now);
  }
}

static gboolean
deliver (World *world, const Sent *sent, gsize cut)
{
  world->waiting++;
  push (world->verifier, sent, cut, world->receiver_now);
  return drain (world);
}

static void
deliver_next (World *world, guint count, gsize cut)
{
  for (; count > 0 && world->next < world->wire->len; count--)
    deliver (world, &g_array_index (world->wire, Sent, world->next++), cut);
}

/* What the cache lets through must convince a third party too. */
static void
deliver_altered (World *world, const Sent *sent)
{
  if (!deliver (world, sent, 0))
    return;

  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  for (guint i = 0; i < SENDER_STRANGER; i++)
    g_assert_true (flowsig_keyring_add (keyring, keys[i], NULL));
  g_autoptr (FlowsigVerifier) fresh = flowsig_verifier_new (keyring, CONTEXT);
  push (fresh, sent, 0, world->receiver_now);
  g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (fresh);
  test_assert_verdict (flowsig_packet_get_verdict (judged), AUTHENTIC);
}

/* As rtprtxsend would, which gives a packet a second encoding. */
static void
retransmit (World *world, const Sent *sent)
{
  g_autoptr (GBytes) packed = sent->proof ? g_bytes_ref (sent->data)
                                          : test_rtp_drop_padding (sent->data);

  deliver_altered (world, &(Sent){ packed, sent->proof });
}

/* Any packet so far, counted from the next to be delivered. */
static const Sent *
pick (World *world)
{
  gint64 count = world->wire->len;
  gint64 index = (gint64) world->next + (gint8) fuzz_take (&world->input, 1);

  return &g_array_index (world->wire, Sent, (index % count + count) % count);
}

static void
forge (World *world, Step step)
{
  const Sent *victim = pick (world);
  guint choice = fuzz_take (&world->input, 1);
  gboolean in_proof = victim->proof && choice % 2;
  g_autoptr (GByteArray) bytes = g_byte_array_new ();

  fuzz_put (bytes, flowsig_slice_of (in_proof ? victim->proof : victim->data));
  for (guint i = 0; i <= choice / 2 % 3; i++) {
    const Sent *donor = step == SPLICE ? pick (world) : NULL;

    if (donor)
      fuzz_splice (&world->input, bytes,
          in_proof && donor->proof ? donor->proof : donor->data);
    else
      fuzz_edit (&world->input, bytes);
  }

  g_autoptr (GBytes) altered = fuzz_copy (fuzz_array (bytes));
  deliver_altered (world,
      in_proof ? &(Sent){ victim->data, altered }
               : &(Sent){ altered, victim->proof });
}

/* None of these may make it forget what it has passed. */
static void
disturb_receiver (World *world)
{
  guint kind = fuzz_choose (&world->input, 5);
  guint amount = fuzz_take (&world->input, 1);

  if (kind == 0) {
    flowsig_verifier_flush (world->verifier);
  } else if (kind == 1) {
    flowsig_verifier_set_keyring (
        world->verifier, amount % 2 ? pinned_and_issuer : pinned);
  } else if (kind == 2) {
    flowsig_verifier_set_replay_window (world->verifier, amount * amount);
  } else if (kind == 3) {
    flowsig_verifier_set_max_hold (world->verifier, 1 + amount * amount);
  } else {
    flowsig_verifier_set_context (world->verifier, "neither");
    flowsig_verifier_set_context (world->verifier, CONTEXT);
  }
  drain (world);
}

static void
move_clock (World *world, gint64 *now)
{
  gint64 later = *now + fuzz_take_step (&world->input);

  *now = MAX (later, 0);
}

static void
take_step (World *world, Step step)
{
  FlowsigSlice *input = &world->input;

  if (step == SIGN) {
    sign (world);
  } else if (step == FLUSH) {
    flush (world, world->sender);
  } else if (step == DELIVER) {
    guint count = 1 + fuzz_choose (input, 8);

    deliver_next (world, count, fuzz_take (input, 1));
  } else if (step == RECONFIGURE) {
    configure (world);
  } else if (step == RESTART) {
    restart (world);
  } else if (step == SWITCH_SENDER) {
    world->sender = fuzz_choose (input, N_SENDERS);
    if (!world->signers[world->sender])
      restart (world);
  } else if (step == MOVE_SENDER_CLOCK) {
    move_clock (world, &world->sender_now);
  } else if (step == MOVE_RECEIVER_CLOCK) {
    move_clock (world, &world->receiver_now);
    flowsig_verifier_expire (world->verifier, world->receiver_now);
    drain (world);
  } else if (step == DISTURB_RECEIVER) {
    disturb_receiver (world);
  } else if (step == LOSE) {
    world->next = MIN (world->next + 1, world->wire->len);
  } else if (world->wire->len > 0 && step == COPY) {
    deliver (world, pick (world), 0);
  } else if (world->wire->len > 0 && step == RETRANSMIT) {
    retransmit (world, pick (world));
  } else if (world->wire->len > 0) {
    forge (world, step);
  }
}

void
fuzz_one (FlowsigSlice input)
{
  World world = { input, .sender_now = TEST_NOW, .receiver_now = TEST_NOW,
    .wire = g_array_new (FALSE, FALSE, sizeof (Sent)) };

  g_array_set_clear_func (world.wire, (GDestroyNotify) sent_clear);
  world.sender = fuzz_choose (&world.input, SENDER_STRANGER);
  world.level = fuzz_choose (&world.input, 2);
  world.verifier = sample_verifier_new (
      world.sender == SENDER_CERTIFIED ? pinned_and_issuer : pinned,
      &world.input);
  flowsig_verifier_set_context (world.verifier, CONTEXT);
  flowsig_verifier_set_level (world.verifier, world.level);
  restart (&world);

  gboolean all_must_pass = world.sender == SENDER_ECDSA;
  for (guint i = 0; i < MAX_STEPS && world.input.size > 0; i++) {
    Step step = fuzz_choose (&world.input, N_STEPS);

    all_must_pass &= step <= DELIVER;
    take_step (&world, step);
  }
  for (guint i = 0; i < N_SENDERS; i++)
    flush (&world, i);
  deliver_next (&world, G_MAXUINT, 0);
  flowsig_verifier_flush (world.verifier);
  drain (&world);
  g_assert_cmpuint (world.waiting, ==, 0);

  g_object_unref (world.verifier);
  for (guint i = 0; i < N_SENDERS; i++)
    g_clear_object (&world.signers[i]);
  for (guint i = 0; i < world.n_originals; i++) {
    g_assert_true (world.originals[i].has_passed || !all_must_pass);
    g_bytes_unref (world.originals[i].data);
  }
  g_array_unref (world.wire);
}

static void
add_seeds (guint8 chaining, guint8 carriage, guint8 variety)
{
  const FlowsigSlice scripts[] = {
    FUZZ_BYTES (SIGN, 3, 1, SIGN, 0, 5, SIGN, 3, 2, DELIVER, 2, 14),
    FUZZ_BYTES (SIGN, 7, 1, FLUSH, DELIVER, 1, 0, EDIT, 0, 1, 0, 30, 0, 1, COPY,
        0xff, LOSE, SPLICE, 0, 0, 1, 0, 40, 0, 0, COPY, 2),
    FUZZ_BYTES (SIGN, 4, 0, SWITCH_SENDER, variety % N_SENDERS, chaining,
        carriage, 0, 3, SIGN, 4, 0, DELIVER, 7, 0, MOVE_RECEIVER_CLOCK, 21,
        DISTURB_RECEIVER, variety, 1, COPY, 0xfd),
    FUZZ_BYTES (SIGN, 3, 1, FLUSH, RETRANSMIT, 1, DELIVER, 7, 0, RETRANSMIT, 0),
    /* A block is forgotten, and then the replay window grows. */
    FUZZ_BYTES (SIGN, 0, 0, FLUSH, MOVE_SENDER_CLOCK, 22, SIGN, 0, 0, FLUSH,
        DELIVER, 7, 0, DISTURB_RECEIVER, 2, 200, COPY, 0),
  };

  for (guint i = 0; i < G_N_ELEMENTS (scripts); i++)
    fuzz_add_seed (
        FUZZ_BYTES (
            i == 0 ? SENDER_ECDSA : (variety + chaining) % SENDER_STRANGER,
            variety % 2, 0, chaining, carriage, (guint8) (variety * 11 + i), 3),
        scripts[i]);

  /* Forged blocks use up a small budget, and the flow goes on. */
  fuzz_add_seed (FUZZ_BYTES (SENDER_ECDSA, 0, 3, chaining, carriage, 0, 1),
      FUZZ_BYTES (SIGN, 1, 0, FLUSH, DELIVER, 7, 0, SIGN, 5, 0, FLUSH, EDIT, 0,
          0, 1, 1, 0, 1, EDIT, 0, 0, 1, 2, 0, 1, LOSE, LOSE, DELIVER, 7, 0));
}

void
fuzz_set_up (void)
{
  const TestFleet *fleet = test_fleet ();

  keys[SENDER_ECDSA] = keys[SENDER_ELSEWHERE] = test_key_new (NULL);
  keys[SENDER_LEVELS] = sample_weak_key_new ("effs", 2);
  keys[SENDER_CERTIFIED] = test_certified_key_new (TEST_CERTS (fleet->gate));
  keys[SENDER_STRANGER] = test_key_new (NULL);
  pinned = flowsig_keyring_new ();
  pinned_and_issuer = test_issuer_keyring_new (fleet->site, NULL);
  for (guint i = 0; i < SENDER_CERTIFIED; i++)
    g_assert_true (flowsig_keyring_add (pinned, keys[i], NULL) &&
        flowsig_keyring_add (pinned_and_issuer, keys[i], NULL));

  for (guint i = 0; i < N_CHAININGS * N_CARRIAGES; i++)
    add_seeds (i / N_CARRIAGES, i % N_CARRIAGES, i);
}
