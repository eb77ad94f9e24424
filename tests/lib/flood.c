/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A verifier under 100,000 forgeries a second, and the rules that keep it
 * going.
 */
#include "craft.h"
#include "gate/replay.h"
#include "siege.h"
#include "verify/verifier-private.h"

#define VIDEO test_traffics[0]
#define AUDIO test_traffics[1]
/* Small, to keep the forgeries that get a check quick. */
#define RATE 200

static FlowsigKey *key;

/* With seeded draws, as in a siege. */
static void
limit_checks (FlowsigVerifier *verifier, guint rate)
{
  flowsig_verifier_set_max_failed_checks (verifier, rate);
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    g_rand_set_seed (verifier->gates.throttles[i].random, 1);
}

static Siege *
establish (TestTraffic traffic, guint32 counter, SiegeForgery forgery)
{
  Siege *siege = siege_new (traffic, key);

  flowsig_verifier_set_max_failed_checks (siege->verifier, RATE);
  siege_skip_to (siege, counter);
  siege_run (siege, 200);
  siege->forgery = forgery;
  return siege;
}

static void
assert_all_pass (Siege *siege, guint milliseconds)
{
  siege_run (siege, milliseconds);
  g_assert_cmpuint (siege->arrived, >, 0);
  g_assert_cmpuint (siege->passed, ==, siege->arrived);
}

static void
test_established (gconstpointer forgery)
{
  const TestTraffic pairs = { "", 50, 2, 172 };
  SiegeForgery kind = GPOINTER_TO_INT (forgery);
  g_autoptr (Siege) siege = establish (pairs, 1004, kind);
  const guint vouched = (20 + FLOWSIG_TRACKER_DEPTH) * FLOWSIG_CHECKS_PER_NONCE;

  /* A quarter of the blocks are lost, and the chain changes on the way. */
  siege->loss = 0.5;
  assert_all_pass (siege, 400);
  g_assert_cmpuint (siege->forged, ==, 40000);
  g_assert_cmpuint (siege->checks, <=, RATE * 14 / 10 + vouched);
  g_assert_cmpfloat (siege->waste, >, RATE / 2.0);
  g_assert_cmpfloat (
      siege->waste, <=, (kind == SIEGE_MIXED ? 2 : 1) * RATE * 1.4 + vouched);
}

static void
test_forged_record_of_linked_flow (void)
{
  g_autoptr (Siege) siege = siege_new ((TestTraffic){ "", 25, 32, 200 }, key);

  flowsig_signer_set_chaining (siege->signer, FLOWSIG_CHAINING_PIGGYBACK);
  flowsig_verifier_set_max_failed_checks (siege->verifier, RATE);
  siege_run (siege, 200);
  siege->forgery = SIEGE_NEAR_SHARES;
  siege_run (siege, 400);
  g_assert_cmpfloat (siege->waste, >, RATE / 2.0);
  g_assert_cmpfloat (siege->waste, <=, 2 * RATE * 1.4 + 250);
}

static void
test_one_time_signatures (Flow *f)
{
  flowsig_signer_set_chaining (f->signer, FLOWSIG_CHAINING_ONE_TIME_CHAIN);
  limit_checks (f->verifier, 60);
  g_autoptr (GPtrArray) sent = test_sign (f->signer, f->plain, TEST_NOW);
  g_autoptr (GBytes) forged = craft_invert (sent->pdata[1], 4, 1);

  assert_one (f->verifier, sent->pdata[0], AUTHENTIC);
  guint checked = 0;
  for (guint i = 0; i < 2000; i++)
    checked += test_judge (f->verifier, forged, TEST_NOW, NULL) ==
        FLOWSIG_VERDICT_BAD_SIGNATURE;
  g_assert_cmpuint (checked, ==, FLOWSIG_CHECKS_PER_NONCE + 10);
}

static void
test_reordered (void)
{
  g_autoptr (Siege) siege = establish (VIDEO, 1012, SIEGE_NEXT_BLOCK);

  siege->reorders = TRUE;
  assert_all_pass (siege, 400);
}

/* A late block's nonce is known from the one that overtook it. */
static void
test_overtaken (void)
{
  g_autoptr (Siege) siege = establish (VIDEO, 100, SIEGE_EARLIER_NONCE);

  siege->reorders = TRUE;
  siege_run (siege, 400);
  g_assert_cmpuint (siege->passed, >=, siege->arrived / 2);
  g_assert_cmpuint (siege->passed, <, siege->arrived);
}

static void
test_outage (gconstpointer counter)
{
  g_autoptr (Siege) siege =
      establish (AUDIO, GPOINTER_TO_UINT (counter), SIEGE_NEW_RUN);

  siege->loss = 1;
  siege_run (siege, (FLOWSIG_FREE_STEPS - 1) * 20);
  siege->loss = 0;
  assert_all_pass (siege, 100);
}

static void
test_long_outage (void)
{
  g_autoptr (Siege) siege = establish (AUDIO, 0, SIEGE_NEW_RUN);

  flowsig_verifier_set_max_failed_checks (
      siege->verifier, FLOWSIG_DEFAULT_MAX_FAILED_CHECKS);
  siege_run (siege, 100);
  siege_skip_to (siege, 80);
  siege_run (siege, 300);
  assert_all_pass (siege, 100);
}

static void
test_late_joiner (void)
{
  g_autoptr (Siege) siege = establish (VIDEO, 0, SIEGE_NEW_RUN);
  gint64 wait = siege_join (siege);

  g_assert_cmpint (wait, >, 0);
  g_assert_cmpint (wait, <, 2 * G_TIME_SPAN_SECOND);
  siege_run (siege, 50);
  assert_all_pass (siege, 200);
}

static void
test_outrun (void)
{
  g_autoptr (Siege) siege = establish (VIDEO, 0, SIEGE_COPIED_NONCE);

  siege->forger_lag = -1000;
  siege_run (siege, 300);
  g_assert_cmpuint (siege->passed, <, siege->arrived / 2);
  g_assert_cmpuint (
      siege->checks, <=, RATE * 13 / 10 + 10 * FLOWSIG_CHECKS_PER_NONCE);

  /* It leaves nothing behind. */
  siege->forger_lag = 1000;
  siege_run (siege, 40);
  assert_all_pass (siege, 200);
}

static void
test_linked (gconstpointer forgery)
{
  g_autoptr (Siege) siege = siege_new ((TestTraffic){ "", 25, 32, 200 }, key);

  flowsig_signer_set_chaining (siege->signer, FLOWSIG_CHAINING_PIGGYBACK);
  flowsig_verifier_set_max_failed_checks (siege->verifier, RATE);
  siege_skip_to (siege, 1014);
  siege_run (siege, 200);
  siege->forgery = GPOINTER_TO_INT (forgery);
  assert_all_pass (siege, 400);
  g_assert_cmpuint (siege->checks, <=, RATE * 14 / 10 + 10);
}

static void
test_provisional (void)
{
  g_autoptr (FlowsigKey) levels = forge_weak_key ("effs", 512, 2);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (levels, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 2);
  g_autoptr (GPtrArray) sent = craft_sign (levels, plain, 1, TEST_NOW);
  g_autoptr (GBytes) forged = craft_invert (sent->pdata[1], 4, 1);

  flowsig_verifier_set_level (verifier, 1);
  limit_checks (verifier, 1000);
  for (guint i = 0; i < 500; i++)
    assert_one (verifier, forged, BAD_SIGNATURE);
  assert_one (verifier, sent->pdata[0], PROVISIONAL);
  assert_one (verifier, sent->pdata[0], REPLAYED);
  assert_one (verifier, sent->pdata[1], AUTHENTIC);
}

/* Two genuine blocks that take each other's slot. */
static void
test_provisional_copies (void)
{
  g_autoptr (FlowsigKey) levels = forge_weak_key ("effs", 512, 2);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (levels, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 257);
  g_autoptr (GPtrArray) sent = craft_sign (levels, plain, 1, TEST_NOW);
  guint replayed = 0;

  flowsig_verifier_set_level (verifier, 1);
  limit_checks (verifier, 20);
  for (guint i = 0; i < 1000; i++)
    replayed += test_judge (verifier, sent->pdata[i % 2 ? 256 : 0], TEST_NOW,
                    NULL) == FLOWSIG_VERDICT_REPLAYED;
  g_assert_cmpuint (replayed, >, 900);
  assert_checks (verifier, 12);
}

/* How many of `count` copies of a forgery get a check. */
static guint
count_checked (
    FlowsigVerifier *verifier, GBytes *forged, guint count, gint64 now)
{
  guint checked = 0;

  for (guint i = 0; i < count; i++) {
    FlowsigVerdict verdict = test_judge (verifier, forged, now, NULL);

    if (verdict != FLOWSIG_VERDICT_BAD_SIGNATURE)
      test_assert_verdict (verdict, THROTTLED);
    checked += verdict == FLOWSIG_VERDICT_BAD_SIGNATURE;
  }
  return checked;
}

static GBytes *
forge_for (FlowsigKey *signer)
{
  g_autoptr (GPtrArray) block =
      craft_block ((Recipe){ .key = signer, .form = FLOWSIG_FORM_TRAILER });

  return craft_invert (((Sample *) block->pdata[0])->packet, 4, 1);
}

static void
test_limit_edge (Flow *f)
{
  g_autoptr (GBytes) forged = forge_for (f->key);
  const gint64 second = G_TIME_SPAN_SECOND;

  limit_checks (f->verifier, 20);
  g_assert_cmpuint (count_checked (f->verifier, forged, 11, TEST_NOW), ==, 11);
  g_assert_cmpuint (count_checked (f->verifier, forged, 1000, TEST_NOW), ==, 9);
  assert_checks (f->verifier, 20);

  /* Neither a clock that steps back nor a long pause adds to the limit. */
  g_assert_cmpuint (
      count_checked (f->verifier, forged, 1000, TEST_NOW - 9 * second), ==, 0);
  g_assert_cmpuint (
      count_checked (f->verifier, forged, 1000, TEST_NOW - 17 * second / 2), ==,
      10);
  g_assert_cmpuint (
      count_checked (f->verifier, forged, 1000, TEST_NOW + 9 * second), ==, 20);

  flowsig_verifier_set_max_failed_checks (f->verifier, 0);
  g_assert_cmpuint (count_checked (f->verifier, forged, 50, TEST_NOW), ==, 50);
}

static void
test_successes_are_free (Flow *f)
{
  limit_checks (f->verifier, 1);
  for (guint32 instance = 0; instance < 20; instance++) {
    g_autoptr (GPtrArray) block =
        craft_block ((Recipe){ .key = f->key, .header.instance = instance });

    test_assert_verdict (craft_judge (f->verifier, block->pdata[0]), AUTHENTIC);
  }
}

static void
test_slow_scheme (void)
{
  g_autoptr (FlowsigKey) slow = forge_weak_key ("elgamal", 512, 0);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (slow, NULL);
  g_autoptr (GBytes) forged = forge_for (slow);

  limit_checks (verifier, 1000);
  g_assert_cmpuint (count_checked (verifier, forged, 20000, TEST_NOW), ==, 4);
}

/* A genuine record needs no forging to be replayed, and passes its check. */
static void
test_old_record (Flow *f)
{
  flowsig_signer_set_chaining (f->signer, FLOWSIG_CHAINING_HASH_CHAIN);
  flowsig_signer_set_period (f->signer, 0);
  limit_checks (f->verifier, 20);

  for (guint i = 0; i < 50; i++) {
    g_autoptr (GPtrArray) old =
        test_sign (f->signer, f->plain, TEST_NOW - G_TIME_SPAN_DAY);

    for (guint j = 0; j < old->len; j++)
      flowsig_verifier_push (f->verifier, old->pdata[j], TEST_NOW);
  }
  g_assert_cmpuint (flowsig_verifier_get_signature_checks (f->verifier), >, 0);
  g_assert_cmpuint (
      flowsig_verifier_get_signature_checks (f->verifier), <=, 20);
}

typedef struct
{
  FlowsigHeader headers[2 * FLOWSIG_NONCE_CHAIN_LENGTH + 1];
  FlowsigTracker tracker;
  /* Exhausted, so that it refuses every draw. */
  FlowsigThrottle throttle;
} Chains;

static void
chains_set_up (Chains *c, gconstpointer unused)
{
  g_autofree FlowsigNonceChain *chain = g_new0 (FlowsigNonceChain, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (c->headers); i++)
    g_assert_true (flowsig_nonce_chain_next (chain, &c->headers[i], NULL));
  c->throttle = (FlowsigThrottle){ 1, .random = g_rand_new () };
  flowsig_throttle_charge (&c->throttle, 1);
}

static void
chains_tear_down (Chains *c, gconstpointer unused)
{
  g_rand_free (c->throttle.random);
  flowsig_tracker_clear (&c->tracker);
}

static gboolean
vouches (Chains *c, guint counter)
{
  FlowsigHeader altered = c->headers[counter];

  altered.nonce[counter % FLOWSIG_NONCE_SIZE] ^= 1;
  g_assert_false (
      flowsig_tracker_vouches (&c->tracker, &altered, &c->throttle));
  return flowsig_tracker_vouches (
      &c->tracker, &c->headers[counter], &c->throttle);
}

static void
test_reach (Chains *c, gconstpointer unused)
{
  flowsig_tracker_follow (&c->tracker, &c->headers[500]);
  g_assert_false (vouches (c, 500 - FLOWSIG_FREE_STEPS - 1));
  g_assert_true (vouches (c, 500 - FLOWSIG_FREE_STEPS));
  g_assert_false (vouches (c, 500 + FLOWSIG_FREE_STEPS + 1));
  g_assert_true (vouches (c, 500 + FLOWSIG_FREE_STEPS));

  /* With draws that are all won, only the depth limits it. */
  flowsig_throttle_set_rate (&c->throttle, 1000000);
  g_assert_false (vouches (c, 500 - FLOWSIG_TRACKER_DEPTH));
  g_assert_true (vouches (c, 500 - FLOWSIG_TRACKER_DEPTH + 1));
  g_assert_true (vouches (c, FLOWSIG_NONCE_CHAIN_LENGTH - 1));
}

static void
test_checks_per_nonce (Chains *c, gconstpointer unused)
{
  flowsig_tracker_follow (&c->tracker, &c->headers[100]);
  for (guint i = 0; i < FLOWSIG_CHECKS_PER_NONCE; i++)
    g_assert_true (vouches (c, 68));
  g_assert_false (vouches (c, 68));

  /* This takes its slot, and must not give it new checks. */
  g_assert_true (vouches (c, 68 + FLOWSIG_TRACKER_DEPTH));
  g_assert_false (vouches (c, 68));
}

static void
test_next_chain (Chains *c, gconstpointer unused)
{
  static const guint previews[] = { 4, 1001, 1018, 1022 };

  for (gsize i = 0; i < G_N_ELEMENTS (previews); i++)
    flowsig_tracker_follow (&c->tracker, &c->headers[previews[i]]);
  g_assert_false (vouches (c, 1024));
  flowsig_tracker_follow (&c->tracker, &c->headers[1019]);
  g_assert_true (vouches (c, 1024));
  g_assert_true (vouches (c, 1030));

  /* Late blocks of the old chain count, but not as previews of the third. */
  flowsig_tracker_follow (&c->tracker, &c->headers[1030]);
  g_assert_true (vouches (c, 1023));
  g_assert_true (vouches (c, 1020));
  for (guint counter = 1031; counter < 1034; counter++)
    flowsig_tracker_follow (&c->tracker, &c->headers[counter]);
  flowsig_tracker_follow (&c->tracker, &c->headers[1020]);
  g_assert_true (vouches (c, 2048));
}

static FlowsigHistory *
use_history (FlowsigReplay *replay, guint number)
{
  g_autofree gchar *name = g_strdup_printf ("%u", number);

  return flowsig_replay_use_history (replay, key, name);
}

static gboolean
admits (const FlowsigHistory *history, gint64 time_ms)
{
  FlowsigBlock *block;

  return !flowsig_gate_replay (history,
      &(FlowsigHeader){ .instance = 1, .time_ms = time_ms }, 0, &block);
}

/* Each key's one packet is signed at the time of its number. */
static void
test_history_limit (void)
{
  FlowsigReplay *replay = flowsig_replay_new ();
  FlowsigHistory *in_use = use_history (replay, 0);

  for (guint i = 1; i < FLOWSIG_MAX_HISTORIES; i++) {
    FlowsigHistory *history = use_history (replay, i);

    g_assert_true (admits (history, 0));
    g_autoptr (FlowsigBlock) block =
        craft_blank_block ((FlowsigHeader){ .time_ms = i }, 0);
    g_assert_false (flowsig_history_record (history, block, 0));
    flowsig_history_release (history);
  }
  g_assert_true (admits (use_history (replay, FLOWSIG_MAX_HISTORIES), 0));

  /* That one took the place of the first that was not in use. */
  FlowsigHistory *returned = use_history (replay, 1);
  g_assert_false (admits (returned, 1));
  g_assert_true (admits (returned, 2));
  g_assert_true (admits (in_use, 0));
  g_assert_true (admits (use_history (replay, 3), 0));
  flowsig_replay_free (replay);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_autoptr (FlowsigKey) owned = key = test_key_new (NULL);

  for (gint kind = 0; kind < SIEGE_NO_FORGER; kind++) {
    g_autofree gchar *path =
        g_strconcat ("/flood/established/", siege_forgery_names[kind], NULL);

    g_test_add_data_func (path, GINT_TO_POINTER (kind), test_established);
  }
  g_test_add_func ("/flood/reordered", test_reordered);
  g_test_add_func ("/flood/overtaken", test_overtaken);
  g_test_add_data_func (
      "/flood/outage/in-a-chain", GUINT_TO_POINTER (0), test_outage);
  g_test_add_data_func (
      "/flood/outage/across-chains", GUINT_TO_POINTER (1000), test_outage);
  g_test_add_func ("/flood/outage/long", test_long_outage);
  g_test_add_func ("/flood/late-joiner", test_late_joiner);
  g_test_add_func ("/flood/outrun", test_outrun);
  g_test_add_data_func (
      "/flood/linked/new-run", GINT_TO_POINTER (SIEGE_NEW_RUN), test_linked);
  g_test_add_data_func (
      "/flood/linked/record", GINT_TO_POINTER (SIEGE_RECORD), test_linked);
  g_test_add_func (
      "/flood/linked/near-shares", test_forged_record_of_linked_flow);
  craft_add_test ("/flood/linked/one-time", test_one_time_signatures);
  g_test_add_func ("/flood/provisional/new-blocks", test_provisional);
  g_test_add_func ("/flood/provisional/copies", test_provisional_copies);
  craft_add_test ("/flood/limit/edge", test_limit_edge);
  craft_add_test ("/flood/limit/successes-are-free", test_successes_are_free);
  craft_add_test ("/flood/limit/old-record", test_old_record);
  g_test_add_func ("/flood/limit/slow-scheme", test_slow_scheme);
  g_test_add ("/flood/nonces/reach", Chains, NULL, chains_set_up, test_reach,
      chains_tear_down);
  g_test_add ("/flood/nonces/checks", Chains, NULL, chains_set_up,
      test_checks_per_nonce, chains_tear_down);
  g_test_add ("/flood/nonces/next-chain", Chains, NULL, chains_set_up,
      test_next_chain, chains_tear_down);
  g_test_add_func ("/flood/limit/histories", test_history_limit);
  return g_test_run ();
}
