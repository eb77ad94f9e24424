/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each limit of a group at its edge, and keys of every kind. */
#include "key/key-private.h"
#include "party.h"

#include <openssl/crypto.h>

#define FULL FLOWSIG_GROUP_MAX_MEMBERS

static Network *
agreed_pair_new (void)
{
  Network *network = party_new (FLOWSIG_GROUP_PROTOCOL_TGDH, 2);

  party_gather (network, 2);
  party_deliver (network);
  return network;
}

/* From the second process to the first. */
static FlowsigVerdict
push (Network *network, const FlowsigGroupMessage *fields)
{
  g_autoptr (GBytes) message = party_sign (party_at (network, 1), fields);

  return flowsig_group_push (
      party_at (network, 0)->group, 2, message, network->now);
}

/* One too many, who gets the first place that is free. */
static void
test_members (gconstpointer protocol)
{
  g_autoptr (Network) network =
      party_new (GPOINTER_TO_INT (protocol), FULL + 1);

  party_gather (network, FULL + 1);
  party_deliver (network);
  party_assert_agreed (network, 0, FULL);
  g_assert_null (party_epoch (network, FULL));
  party_assert_problem (network, FULL, "The group is full");

  network_move_one (network, party_at (network, 0), 0);
  party_deliver (network);
  party_assert_agreed (network, 1, FULL);
  party_assert_problem (network, FULL, NULL);
}

static void
test_message_size (void)
{
  static const guint8 zeros[FLOWSIG_MAX_GROUP_MESSAGE_SIZE];
  g_autoptr (Network) network = agreed_pair_new ();
  FlowsigGroupMessage message = { FLOWSIG_GROUP_STEP };
  g_autoptr (GBytes) empty = party_sign (party_at (network, 1), &message);

  message.body =
      (FlowsigSlice){ zeros, sizeof zeros - g_bytes_get_size (empty) };
  test_assert_verdict (push (network, &message), STALE);
  message.body.size++;
  test_assert_verdict (push (network, &message), MALFORMED);
}

static void
test_vetoes_read (void)
{
  static const guint8 zeros[(FLOWSIG_MAX_VETOES + 1) * FLOWSIG_ADDRESS_SIZE];
  g_autoptr (Network) network = agreed_pair_new ();
  FlowsigGroupMessage message = { FLOWSIG_GROUP_HELLO,
    party_at (network, 1)->group->hello, .body = { zeros, sizeof zeros } };

  message.hello.attempt++;
  test_assert_verdict (push (network, &message), MALFORMED);
  message.body.size = 1;
  test_assert_verdict (push (network, &message), MALFORMED);
  message.body.size = sizeof zeros - FLOWSIG_ADDRESS_SIZE;
  message.hello.is_stuck = 2;
  test_assert_verdict (push (network, &message), MALFORMED);
  message.hello.is_stuck = TRUE;
  test_assert_verdict (push (network, &message), AUTHENTIC);
}

/* More strangers than a hello can list. */
static void
test_vetoes_written (void)
{
  g_autoptr (Network) network = party_new (FLOWSIG_GROUP_PROTOCOL_TGDH, 2);
  const Process *member = party_at (network, 0);
  guint size = 2 + FLOWSIG_MAX_VETOES + 1;

  while (network->processes->len < size)
    network_add (network, FLOWSIG_GROUP_PROTOCOL_TGDH, NULL, NULL);
  party_gather (network, size);

  FlowsigGroupMessage message = { FLOWSIG_GROUP_HELLO, member->group->hello };
  message.hello.fingerprint.data[0] ^= 1;
  g_autoptr (GBytes) hello = party_sign (member, &message);
  for (guint i = 0; i < 2; i++) {
    for (guint64 address = 3; address <= size; address++)
      flowsig_group_push (party_at (network, i)->group, address, hello, 0);
    network_poll (network, party_at (network, i));
  }
  party_deliver (network);
  party_assert_agreed (network, 0, 2);
  g_assert_cmpuint (g_bytes_get_size (member->group->roster.peers[1].vetoes),
      ==, FLOWSIG_MAX_VETOES * FLOWSIG_ADDRESS_SIZE);
}

static void
test_early_messages (void)
{
  g_autoptr (Network) network = party_new (FLOWSIG_GROUP_PROTOCOL_TGDH, 3);
  FlowsigGroupMessage message = { FLOWSIG_GROUP_STEP };

  party_gather (network, 3);
  network_step (network);
  network_step (network);
  for (; message.sequence < FLOWSIG_MAX_EARLY_MESSAGES; message.sequence++)
    test_assert_verdict (push (network, &message), UNPROVED);
  test_assert_verdict (push (network, &message), STALE);
  party_deliver (network);
  party_assert_agreed (network, 0, 3);
}

/* The others know that a process is silent, so their steps reach a newcomer
 * while it still waits for that one. */
static void
test_early_messages_used (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), 4);

  g_clear_object (&party_at (network, 0)->group);
  party_gather (network, 3);
  g_assert_true (network_settle (network));
  party_gather (network, 4);
  party_deliver (network);
  g_assert_cmpuint (party_at (network, 3)->group->early.length, >, 0);
  g_assert_true (network_settle (network));
  party_assert_agreed (network, 1, 3);
  g_assert_cmpuint (party_at (network, 3)->group->hello.attempt, ==, 1);
}

/* A hello that has been forgotten can start an attempt, and no more. */
static void
test_remembered_hellos (void)
{
  g_autoptr (Network) network = agreed_pair_new ();
  const FlowsigGroup *group = party_at (network, 0)->group;
  FlowsigGroupMessage old = { FLOWSIG_GROUP_HELLO,
    party_at (network, 1)->group->hello };
  FlowsigGroupMessage filler = old;

  old.hello.epoch_number = filler.hello.attempt = 0;
  for (guint i = 1; i <= FLOWSIG_REMEMBERED_HELLOS; i++) {
    if (i == FLOWSIG_REMEMBERED_HELLOS)
      test_assert_verdict (push (network, &old), REPLAYED);
    filler.hello.epoch_number = i;
    test_assert_verdict (push (network, &filler), STALE);
  }
  g_assert_cmpuint (
      g_hash_table_size (group->seen), ==, FLOWSIG_REMEMBERED_HELLOS);

  test_assert_verdict (push (network, &old), STALE);
  network_poll (network, party_at (network, 0));
  party_deliver (network);
  g_assert_cmpuint (party_assert_agreed (network, 0, 2)->number, ==, 2);
}

/* Neither number wraps, which would leave a member behind for good. */
static void
test_highest_numbers (void)
{
  g_autoptr (Network) network = agreed_pair_new ();
  FlowsigHello *hello = &party_at (network, 1)->group->hello;

  hello->attempt = G_MAXINT32;
  hello->epoch_number = G_MAXUINT64 - 1;
  for (guint i = 0; i < 3; i++) {
    FlowsigDigest before = party_epoch (network, 0)->id;

    party_refresh (network, !i);
    party_deliver (network);

    const FlowsigEpoch *epoch = party_assert_agreed (network, 0, 2);
    g_assert_false (flowsig_digest_equal (&epoch->id, &before));
    g_assert_cmpuint (epoch->number, ==, G_MAXUINT64);
  }
}

/* The liar stays in the view, so nothing resets the others' numbers. */
static void
test_pinned_attempt (void)
{
  for (guint delay = 0; delay < 4; delay++) {
    g_autoptr (Network) network = party_new (FLOWSIG_GROUP_PROTOCOL_TGDH, 4);
    guint steps = 0;

    party_gather (network, 4);
    network_settle (network);
    party_at (network, 3)->group->hello.attempt = G_MAXUINT32 - 1;
    party_refresh (network, 3);
    party_deliver (network);
    party_at (network, 3)->is_frozen = TRUE;
    for (guint i = 0; i < 3; i++)
      party_trust (network, i, 1 << 3);
    network_settle (network);

    FlowsigDigest before = party_assert_agreed (network, 0, 3)->id;
    party_refresh (network, 0);
    for (guint i = 0; i < delay; i++)
      network_step (network);
    party_refresh (network, 0);
    while (network_step (network))
      g_assert_cmpuint (++steps, <, 100);
    g_assert_false (flowsig_digest_equal (
        &party_assert_agreed (network, 0, 3)->id, &before));
  }
}

/* The last two processes share a key, yet their traffic keys differ. */
static void
test_schemes (void)
{
  const gchar *schemes[] = { "ecdsa-p256", "rsa", "rabin", "effs",
    TEST_HAS_ML_DSA ? "ml-dsa-44" : "dsa", "ed25519" };
  guint size = G_N_ELEMENTS (schemes) + 1;
  g_autoptr (Network) network = network_new ((NetworkSettings){ .latency = 1 });
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GBytes) purpose = g_bytes_new_static ("test", 4);
  g_autoptr (GPtrArray) keys =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_key_unref);
  g_autoptr (GHashTable) derived = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);

  for (guint i = 0; i < size - 1; i++) {
    g_ptr_array_add (keys, test_key_new (schemes[i]));
    g_assert_true (flowsig_keyring_add (keyring, keys->pdata[i], NULL));
  }
  for (guint i = 0; i < size; i++)
    network_add (network, FLOWSIG_GROUP_PROTOCOL_TGDH,
        keys->pdata[MIN (i, size - 2)], keyring);
  party_gather (network, size);
  party_deliver (network);
  party_assert_agreed (network, 0, size);

  for (guint i = 0; i < size * size; i++)
    g_hash_table_add (derived,
        flowsig_epoch_derive (
            party_epoch (network, i / size), i % size, purpose, 32, NULL));
  g_assert_cmpuint (g_hash_table_size (derived), ==, size);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/limits/message-size", test_message_size);
  g_test_add_func ("/limits/vetoes-read", test_vetoes_read);
  g_test_add_func ("/limits/vetoes-written", test_vetoes_written);
  g_test_add_func ("/limits/early-messages", test_early_messages);
  g_test_add_func ("/limits/remembered-hellos", test_remembered_hellos);
  g_test_add_func ("/limits/highest-numbers", test_highest_numbers);
  g_test_add_func ("/limits/pinned-attempt", test_pinned_attempt);
  g_test_add_func ("/limits/schemes", test_schemes);
  party_add_test ("limits", "early-messages-used", test_early_messages_used);
  /* A full group takes seconds. */
  if (g_test_slow ())
    party_add_test ("limits", "members", test_members);
  else
    g_test_add_data_func ("/limits/tgdh/members",
        GINT_TO_POINTER (FLOWSIG_GROUP_PROTOCOL_TGDH), test_members);
  return g_test_run ();
}
