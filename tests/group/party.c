/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "party.h"

#include "key/key-private.h"
#include "bench/weak-keys.h"

FlowsigKey *
party_key (guint index)
{
  static const FlowsigKeySpec spec = { .bits = 512 };
  static FlowsigKey *keys[PARTY_KEYS];
  g_autoptr (GError) error = NULL;

  g_assert_cmpuint (index, <, PARTY_KEYS);
  if (!keys[index])
    keys[index] = weak_key_new ("rsa", &spec, &error);
  g_assert_no_error (error);
  return keys[index];
}

FlowsigKeyring *
party_keyring (guint count, guint64 except)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  for (guint i = 0; i < count; i++)
    if (i >= 64 || !(except >> i & 1))
      g_assert_true (flowsig_keyring_add (keyring, party_key (i), NULL));
  return keyring;
}

Network *
party_new (FlowsigGroupProtocol protocol, guint size)
{
  Network *network =
      network_new ((NetworkSettings){ .latency = PARTY_LATENCY });
  g_autoptr (FlowsigKeyring) keyring = party_keyring (size, 0);

  for (guint i = 0; i < size; i++)
    network_add (network, protocol, party_key (i), keyring);
  return network;
}

void
party_gather (Network *network, guint count)
{
  g_autofree guint *sides = g_new0 (guint, network->processes->len);

  for (guint i = 0; i < count; i++)
    sides[i] = 1;
  network_move (network, sides);
}

void
party_trust (Network *network, guint index, guint64 except)
{
  g_autoptr (FlowsigKeyring) keyring =
      party_keyring (network->processes->len, except);
  Process *process = party_at (network, index);

  flowsig_group_set_keyring (process->group, keyring, network->now);
  network_poll (network, process);
}

void
party_refresh (Network *network, guint index)
{
  flowsig_group_refresh (party_at (network, index)->group, network->now);
  network_poll (network, party_at (network, index));
}

void
party_deliver (Network *network)
{
  gint64 end = network->now + FLOWSIG_HELLO_WAIT;

  while (network->in_flight.length > 0) {
    network_step (network);
    g_assert_cmpint (network->now, <, end);
  }
}

FlowsigEpoch *
party_assert_agreed (Network *network, guint first, guint count)
{
  FlowsigEpoch *epoch = party_epoch (network, first);

  g_assert_nonnull (epoch);
  g_assert_cmpuint (epoch->size, ==, count);
  for (guint i = 0; i < network->processes->len; i++) {
    const FlowsigEpoch *other =
        party_at (network, i)->group ? party_epoch (network, i) : NULL;
    gboolean shares = other &&
        memcmp (&other->secret, &epoch->secret, sizeof epoch->secret) == 0;

    g_assert_cmpint (shares, ==, i >= first && i < first + count);
  }
  return epoch;
}

void
party_assert_problem (Network *network, guint index, const gchar *words)
{
  const gchar *problem =
      flowsig_group_get_problem (party_at (network, index)->group);

  if (!words || !problem || !strstr (problem, words))
    g_assert_cmpstr (problem, ==, words);
}

GBytes *
party_sign (const Process *process, const FlowsigGroupMessage *message)
{
  GByteArray *bytes = flowsig_group_message_write (message);

  g_assert_true (flowsig_group_message_sign (bytes, process->group->name,
      process->address, process->group->key, NULL));
  return g_byte_array_free_to_bytes (bytes);
}

FlowsigGroupMessage
party_parse (GBytes *message)
{
  FlowsigGroupMessage fields;

  g_assert_true (
      flowsig_group_message_parse (&fields, flowsig_slice_of (message)));
  return fields;
}

void
party_add_protocol_test (const gchar *suite, FlowsigGroupProtocol protocol,
    const gchar *name, GTestDataFunc test)
{
  g_autofree gchar *path = g_strdup_printf (
      "/%s/%s/%s", suite, flowsig_protocol_get (protocol)->name, name);

  g_test_add_data_func (path, GINT_TO_POINTER (protocol), test);
}

void
party_add_test (const gchar *suite, const gchar *name, GTestDataFunc test)
{
  for (gint protocol = 0; flowsig_protocol_get (protocol); protocol++)
    party_add_protocol_test (suite, protocol, name, test);
}
