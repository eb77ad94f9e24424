/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A process that does not belong gets no key, and does not stall the others. */
#include "party.h"

#define SIZE 4
/* The odd one has the lowest address, which wins ties. */
#define ODD 0
#define ODD_BIT 1

static void
assert_rest_agreed (Network *network, const gchar *problem)
{
  party_assert_agreed (network, 1, SIZE - 1);
  for (guint i = 1; i < SIZE; i++)
    party_assert_problem (network, i, problem);
}

/* Without waiting for anything. */
static void
assert_rest_go_on (Network *network, const gchar *problem)
{
  guint64 number = party_epoch (network, 1)->number;

  party_refresh (network, 1);
  party_deliver (network);
  assert_rest_agreed (network, problem);
  g_assert_cmpuint (party_epoch (network, 1)->number, >, number);
}

static void
test_untrusted (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  for (guint i = 1; i < SIZE; i++)
    party_trust (network, i, ODD_BIT);
  party_gather (network, SIZE);
  party_deliver (network);
  assert_rest_agreed (network, "that key is not trusted");
  assert_rest_go_on (network, "that key is not trusted");
  g_assert_null (party_epoch (network, ODD));
  party_assert_problem (network, ODD, "does not trust this key");

  for (guint i = 1; i < SIZE; i++)
    party_trust (network, i, 0);
  party_deliver (network);
  party_assert_agreed (network, 0, SIZE);
  for (guint i = 0; i < SIZE; i++)
    party_assert_problem (network, i, NULL);
}

static void
test_revoked_by_one (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  party_gather (network, SIZE);
  party_deliver (network);
  party_trust (network, 2, ODD_BIT);
  g_assert_null (party_epoch (network, 2));
  party_deliver (network);
  party_assert_agreed (network, 1, SIZE - 1);
  g_assert_null (party_epoch (network, ODD));
  party_assert_problem (network, ODD, "does not trust this key");
  party_assert_problem (network, 2, "that key is not trusted");
}

/* One wrong keyring must not put everyone else out, at the start or later. */
static void
test_trusts_nobody (gconstpointer protocol)
{
  for (guint is_member = 0; is_member < 2; is_member++) {
    g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

    party_gather (network, is_member ? SIZE : 0);
    party_deliver (network);
    party_trust (network, ODD, G_MAXUINT64);
    party_gather (network, SIZE);
    party_deliver (network);
    party_assert_agreed (network, 1, SIZE - 1);
    party_assert_agreed (network, ODD, 1);
    party_assert_problem (network, ODD, "that key is not trusted");
  }
}

static void
test_newcomer_refuses_member (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  network_move (network, (const guint[SIZE]){ 0, 1, 1, 1 });
  party_deliver (network);
  party_trust (network, ODD, 1 << 2);
  party_gather (network, SIZE);
  party_deliver (network);
  party_assert_agreed (network, 1, SIZE - 1);
  g_assert_true (network_settle (network));
  party_assert_agreed (network, 1, SIZE - 1);
  party_assert_problem (network, ODD, "that key is not trusted");
}

/* Members do not hear those whom they refuse, so each sees another tangle. */
static void
test_tangled_trust (void)
{
  for (guint32 seed = 0; seed < (g_test_slow () ? 3000 : 150); seed++) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
    guint size = 4 + seed % 4;
    g_autoptr (Network) network = party_new (FLOWSIG_GROUP_PROTOCOL_CKD, size);
    guint64 distrusts[8] = { 0 };

    /* The last trusts all, and all trust it. */
    for (guint i = 0; i < size; i++)
      distrusts[g_rand_int_range (rand, 0, (gint) size - 1)] |= 1U
          << g_rand_int_range (rand, 0, (gint) size - 1);
    party_gather (network, seed / 4 % size);
    party_deliver (network);
    for (guint i = 0; i < size; i++)
      party_trust (network, i, distrusts[i]);
    party_gather (network, size);
    if (!network_settle (network))
      g_error ("Tangle %u does not come to rest", seed);

    g_assert_nonnull (party_epoch (network, size - 1));
    for (guint i = 0; i < size; i++) {
      const FlowsigEpoch *epoch = party_epoch (network, i);

      for (guint j = 0; epoch && j < epoch->size; j++) {
        guint member = epoch->members[j].address - 1;
        const FlowsigEpoch *theirs = party_epoch (network, member);

        g_assert_true (member == i || !(distrusts[i] >> member & 1));
        g_assert_true (
            theirs && flowsig_digest_equal (&theirs->id, &epoch->id));
      }
    }
  }
}

static void
test_other_protocol (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  g_autoptr (FlowsigKeyring) keyring = party_keyring (SIZE, 0);
  Process *odd = party_at (network, ODD);
  g_autoptr (FlowsigGroup) old = odd->group;

  odd->group = flowsig_group_new (
      old->name, !old->protocol, old->key, keyring, odd->address, NULL);
  party_gather (network, SIZE);
  party_deliver (network);
  assert_rest_agreed (network, "Set the same protocol");
  assert_rest_go_on (network, "Set the same protocol");
  party_assert_agreed (network, ODD, 1);
  party_assert_problem (network, ODD, "Set the same protocol");
}

/* It costs one wait, and no more. */
static void
test_silent (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  g_clear_object (&party_at (network, ODD)->group);
  party_gather (network, SIZE);
  g_assert_true (network_settle (network));
  g_assert_cmpint (network->now, <, FLOWSIG_HELLO_WAIT + 50 * PARTY_LATENCY);
  assert_rest_agreed (network, "does not answer");
  assert_rest_go_on (network, "does not answer");

  network_move_one (network, party_at (network, ODD), 0);
  party_deliver (network);
  assert_rest_agreed (network, NULL);
}

/* Sends back each message: as it is, with an unknown key, and cut short. */
static gboolean
babble (Network *network, Process *sender, GBytes *message)
{
  Process *odd = party_at (network, ODD);

  if (sender == odd)
    return TRUE;

  FlowsigGroupMessage fields = party_parse (message);
  fields.hello.attempt += 1;
  fields.hello.fingerprint.data[network->now / PARTY_LATENCY % 32] ^= 1;
  g_autoptr (GBytes) unknown = party_sign (sender, &fields);
  g_autoptr (GBytes) cut = g_bytes_new_from_bytes (message, 0, 20);
  network_send (network, odd, message);
  network_send (network, odd, unknown);
  network_send (network, odd, cut);
  return TRUE;
}

static void
test_babbling (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  g_clear_object (&party_at (network, ODD)->group);
  network->settings.on_message = babble;
  party_gather (network, SIZE);
  party_deliver (network);
  assert_rest_agreed (network, "that key is not trusted");
  g_assert_cmpuint (party_at (network, 1)->group->hello.attempt, ==, 2);
  assert_rest_go_on (network, "that key is not trusted");
}

/* A stopped process gets all that it has missed when it goes on. */
static gboolean
keep_for_frozen (Network *network, Process *sender, GBytes *message)
{
  if (party_at (network, ODD)->is_frozen) {
    g_queue_push_tail (network->settings.user_data, sender);
    g_queue_push_tail (network->settings.user_data, g_bytes_ref (message));
  }
  return TRUE;
}

/* It stops after each number of messages of a refresh. */
static void
test_frozen (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  Process *odd = party_at (network, ODD);
  GQueue missed = G_QUEUE_INIT;
  gboolean is_needed = TRUE;

  network->settings.on_message = keep_for_frozen;
  network->settings.user_data = &missed;
  party_gather (network, SIZE);
  party_deliver (network);
  for (guint steps = 0; is_needed; steps++) {
    gint64 start = network->now;

    party_refresh (network, 1);
    for (guint i = 0; i < steps; i++)
      network_step (network);
    odd->is_frozen = TRUE;
    is_needed = !flowsig_group_get_next_epoch (odd->group);
    g_assert_true (network_settle (network));
    g_assert_cmpint (network->now - start, <, 5 * G_TIME_SPAN_SECOND);
    if (is_needed)
      assert_rest_agreed (network, "does not answer");

    odd->is_frozen = FALSE;
    for (const Process *sender; (sender = g_queue_pop_head (&missed));) {
      g_autoptr (GBytes) message = g_queue_pop_head (&missed);

      flowsig_group_push (odd->group, sender->address, message, network->now);
      network_poll (network, odd);
    }
    party_deliver (network);
    party_assert_agreed (network, 0, SIZE);
    party_assert_problem (network, 1, NULL);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  party_add_test ("strangers", "untrusted", test_untrusted);
  party_add_test ("strangers", "revoked-by-one", test_revoked_by_one);
  party_add_test ("strangers", "trusts-nobody", test_trusts_nobody);
  party_add_test (
      "strangers", "newcomer-refuses-member", test_newcomer_refuses_member);
  party_add_test ("strangers", "other-protocol", test_other_protocol);
  party_add_test ("strangers", "silent", test_silent);
  party_add_test ("strangers", "babbling", test_babbling);
  party_add_test ("strangers", "frozen", test_frozen);
  g_test_add_func ("/strangers/tangled-trust", test_tangled_trust);
  return g_test_run ();
}
