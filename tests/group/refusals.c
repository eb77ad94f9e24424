/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Messages that their sender did not sign for this moment change nothing. */
#include "key/key-private.h"
#include "party.h"

#define SIZE 3
#define STRANGER SIZE

/* All that decides what a member does next, but for its early messages. */
static GByteArray *
snapshot (const FlowsigGroup *group)
{
  GByteArray *state = g_byte_array_new ();
  const FlowsigAgreement *agreement = group->agreement;
  const gint64 numbers[] = { group->is_opening, group->deadline,
    group->failures, group->outbox.length, group->seen_order.length,
    agreement ? agreement->transcript->len : 0 };
  gconstpointer pointers[] = { agreement, group->confirmed, group->epoch,
    group->problem };

  flowsig_append (state, numbers, sizeof numbers);
  flowsig_append (state, pointers, sizeof pointers);
  flowsig_append (state, &group->hello, sizeof group->hello);
  flowsig_append (
      state, group->roster.peers, group->roster.size * sizeof (FlowsigPeer));
  for (guint i = 0; i < group->roster.size; i++)
    memset (state->data + state->len - (i + 1) * sizeof (FlowsigPeer) +
            offsetof (FlowsigPeer, early_messages),
        0, sizeof (guint));
  if (agreement)
    flowsig_append (state, agreement, sizeof *agreement);
  return state;
}

static FlowsigVerdict
push_in_vain (Network *network, guint64 sender, GBytes *message)
{
  FlowsigGroup *group = party_at (network, 0)->group;
  g_autoptr (GByteArray) before = snapshot (group);
  FlowsigVerdict verdict =
      flowsig_group_push (group, sender, message, network->now + 1);
  g_autoptr (GByteArray) after = snapshot (group);

  g_assert_cmpint (verdict, !=, FLOWSIG_VERDICT_AUTHENTIC);
  g_assert_cmpmem (before->data, before->len, after->data, after->len);
  return verdict;
}

static void
assert_refused (Network *network, guint64 sender, FlowsigSlice bytes)
{
  g_autoptr (GBytes) message = g_bytes_new (bytes.data, bytes.size);

  g_assert_cmpint (
      push_in_vain (network, sender, message), !=, FLOWSIG_VERDICT_UNPROVED);
}

static gboolean
push_altered (Network *network, Process *sender, GBytes *message)
{
  gsize size = g_bytes_get_size (message);
  g_autofree guint8 *copy = g_malloc0 (size + 1);

  memcpy (copy, g_bytes_get_data (message, NULL), size);
  for (gsize i = 0; i < size; i++) {
    copy[i] ^= 1 << i % 8;
    assert_refused (network, sender->address, (FlowsigSlice){ copy, size });
    copy[i] ^= 1 << i % 8;
    assert_refused (network, sender->address, (FlowsigSlice){ copy, i });
  }
  assert_refused (network, sender->address, (FlowsigSlice){ copy, size + 1 });
  return TRUE;
}

static void
assert_refused_as (Network *network, const Process *sender, GBytes *message,
    const gchar *group, FlowsigKey *key)
{
  FlowsigGroupMessage fields = party_parse (message);

  /* A hello that names its signer, and one that does not. */
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GByteArray) bytes = flowsig_group_message_write (&fields);

    g_assert_true (
        flowsig_group_message_sign (bytes, group, sender->address, key, NULL));
    assert_refused (
        network, sender->address, (FlowsigSlice){ bytes->data, bytes->len });
    memcpy (&fields.hello.fingerprint, key->fingerprint, FLOWSIG_DIGEST_SIZE);
  }
}

static gboolean
push_misplaced (Network *network, Process *sender, GBytes *message)
{
  const FlowsigGroup *group = sender->group;

  for (guint64 address = 0; address <= SIZE + 1; address++)
    if (address != sender->address)
      assert_refused (network, address, flowsig_slice_of (message));
  assert_refused_as (network, sender, message, "another", group->key);
  assert_refused_as (
      network, sender, message, group->name, party_key (STRANGER));
  assert_refused_as (network, sender, message, group->name,
      party_key (sender->address % SIZE));
  return TRUE;
}

/* `user_data` has each earlier message, behind its sender. */
static gboolean
push_replays (Network *network, Process *sender, GBytes *message)
{
  GQueue *earlier = network->settings.user_data;

  for (const GList *link = earlier->head; link; link = link->next->next)
    push_in_vain (network, ((Process *) link->data)->address, link->next->data);
  g_queue_push_tail (earlier, sender);
  g_queue_push_tail (earlier, g_bytes_ref (message));
  return TRUE;
}

/* The members know each other's addresses from the first view. */
static void
run_refresh_and_leave (gconstpointer protocol,
    gboolean (*on_message) (Network *, Process *, GBytes *))
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  party_gather (network, SIZE);
  party_deliver (network);
  network->settings.on_message = on_message;
  party_refresh (network, 1);
  party_deliver (network);
  g_assert_cmpuint (party_assert_agreed (network, 0, SIZE)->number, ==, 2);
  party_gather (network, SIZE - 1);
  party_deliver (network);
  g_assert_cmpuint (party_assert_agreed (network, 0, SIZE - 1)->number, ==, 3);
}

static void
test_altered (gconstpointer protocol)
{
  run_refresh_and_leave (protocol, push_altered);
}

static void
test_misplaced (gconstpointer protocol)
{
  run_refresh_and_leave (protocol, push_misplaced);
}

/* From the same run, an earlier attempt, another view, and the same view as it
 * was before. */
static void
test_replayed (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  GQueue earlier = G_QUEUE_INIT;

  network->settings.on_message = push_replays;
  network->settings.user_data = &earlier;
  for (guint i = 0; i < 4; i++) {
    guint size = i == 2 ? SIZE - 1 : SIZE;

    if (i == 1)
      party_refresh (network, 1);
    party_gather (network, size);
    party_deliver (network);
    g_assert_cmpuint (
        party_assert_agreed (network, 0, size)->number, ==, i + 1);
  }
  while (g_queue_pop_head (&earlier))
    g_bytes_unref (g_queue_pop_head (&earlier));
}

/* Before a process has signed anything, a hello with an unknown key gets its
 * address refused. That lasts only until its own hello. */
static void
test_first_hello_forged (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  Process *victim = party_at (network, 0);

  party_gather (network, SIZE);

  FlowsigGroupMessage message = { FLOWSIG_GROUP_HELLO, victim->group->hello };
  message.hello.fingerprint.data[0] ^= 1;
  g_autoptr (GBytes) forged = party_sign (victim, &message);
  test_assert_verdict (
      flowsig_group_push (victim->group, 2, forged, 0), UNKNOWN_KEY);
  network_poll (network, victim);
  party_deliver (network);
  party_assert_agreed (network, 0, SIZE);
  party_assert_problem (network, 0, NULL);
}

/* Another member's key, or the same key in another process, must not stand in
 * for a member at its own address: its state would not fit the run. */
static void
test_own_hello_forged (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  const FlowsigGroup *group = party_at (network, 0)->group;

  party_gather (network, SIZE);
  party_deliver (network);
  party_gather (network, 0);
  party_deliver (network);
  party_gather (network, SIZE);

  for (guint signer = 0; signer < 2; signer++) {
    FlowsigGroupMessage message = { FLOWSIG_GROUP_HELLO, group->hello };
    FlowsigKey *key = party_key (signer);

    message.hello.instance[0] ^= 1;
    memcpy (&message.hello.fingerprint, key->fingerprint, FLOWSIG_DIGEST_SIZE);
    g_autoptr (GByteArray) bytes = flowsig_group_message_write (&message);
    g_assert_true (
        flowsig_group_message_sign (bytes, group->name, 1, key, NULL));
    assert_refused (network, 1, (FlowsigSlice){ bytes->data, bytes->len });
  }
  party_deliver (network);
  party_assert_agreed (network, 0, SIZE);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  party_add_test ("refusals", "altered", test_altered);
  party_add_test ("refusals", "misplaced", test_misplaced);
  party_add_test ("refusals", "replayed", test_replayed);
  party_add_test ("refusals", "first-hello-forged", test_first_hello_forged);
  party_add_test ("refusals", "own-hello-forged", test_own_hello_forged);
  return g_test_run ();
}
