/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each protocol through each kind of change, one at a time. */
#include "network.h"
#include "support.h"

#define SIZE 7

static void
assert_agreed (Network *network, GHashTable *secrets)
{
  g_assert_true (network_settle (network));
  for (guint i = 0; i < SIZE; i++) {
    const Process *process = network->processes->pdata[i];
    const FlowsigEpoch *epoch = flowsig_group_get_epoch (process->group);
    guint companions = 0;

    g_assert_cmpint (epoch != NULL, ==, process->side != 0);
    for (guint j = 0; epoch && j < SIZE; j++) {
      const Process *other = network->processes->pdata[j];

      if (other->side == 0)
        continue;
      const FlowsigEpoch *theirs = flowsig_group_get_epoch (other->group);
      g_assert_cmpint (
          memcmp (&epoch->secret, &theirs->secret, sizeof epoch->secret) == 0,
          ==, other->side == process->side);
      companions += other->side == process->side;
    }
    if (epoch) {
      g_assert_cmpuint (flowsig_epoch_get_size (epoch), ==, companions);
      g_hash_table_add (
          secrets, g_bytes_new (&epoch->secret, sizeof epoch->secret));
    }
  }
}

static void
test_events (gconstpointer protocol)
{
  static const guint views[][SIZE] = {
    { 1 },
    { 1, 1 },
    { 1, 1, 1 },
    { 1, 1, 1, 1, 1, 1, 1 },
    { 0, 1, 1, 1, 1, 1, 1 },
    { 0, 1, 1, 0, 1, 1, 1 },
    { 1, 1, 1, 1, 1, 1, 0 },
    { 1, 2, 1, 2, 1, 2, 0 },
    { 1, 1, 1, 1, 1, 1, 1 },
    { 1, 1, 2, 2, 3, 3, 3 },
    { 1, 0, 1, 1, 0, 1, 1 },
    { 0, 0, 1, 0, 0, 0, 0 },
    { 1, 1, 1, 1, 1, 1, 1 },
  };
  g_autoptr (Network) network =
      network_new ((NetworkSettings){ .latency = 1000 });
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GHashTable) secrets = g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  guint epochs = 0;

  for (guint i = 0; i < SIZE; i++) {
    g_autoptr (FlowsigKey) key = test_key_new (NULL);

    g_assert_true (flowsig_keyring_add (keyring, key, NULL));
    network_add (network, GPOINTER_TO_INT (protocol), key, keyring);
  }
  for (guint i = 0; i < SIZE; i++)
    flowsig_group_set_keyring (
        ((Process *) network->processes->pdata[i])->group, keyring, 0);

  for (gsize i = 0; i < G_N_ELEMENTS (views); i++) {
    guint sides = 0;

    for (guint j = 0; j < SIZE; j++)
      sides = MAX (sides, views[i][j]);
    network_move (network, views[i]);
    assert_agreed (network, secrets);
    g_assert_cmpuint (g_hash_table_size (secrets), ==, epochs += sides);
  }
  for (guint i = 0; i < SIZE; i++) {
    Process *process = network->processes->pdata[i];

    flowsig_group_refresh (process->group, network->now);
    network_poll (network, process);
    g_assert_nonnull (flowsig_group_get_epoch (process->group));
    assert_agreed (network, secrets);
    g_assert_cmpuint (g_hash_table_size (secrets), ==, ++epochs);
  }

  /* Nothing timed out, and nothing had to be tried again. */
  g_assert_cmpint (network->now, <, FLOWSIG_HELLO_WAIT);
  g_assert_cmpuint (network->messages[FLOWSIG_GROUP_HELLO], ==,
      network->messages[FLOWSIG_GROUP_CONFIRMATION]);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  for (gint protocol = 0; flowsig_protocol_get (protocol); protocol++) {
    g_autofree gchar *path =
        g_strconcat ("/events/", flowsig_protocol_get (protocol)->name, NULL);

    g_test_add_data_func (path, GINT_TO_POINTER (protocol), test_events);
  }
  return g_test_run ();
}
