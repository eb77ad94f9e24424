/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Members on a simulated network, for the tests of groups. */
#pragma once

#include "network.h"
#include "support.h"

/* One more than a group can hold, and a stranger. */
#define PARTY_KEYS (FLOWSIG_GROUP_MAX_MEMBERS + 2)
#define PARTY_LATENCY 1000

/* A weak key, for speed. It is the same at each call, and borrowed. */
FlowsigKey *party_key (guint index);
/* Has the keys below `count`, but those whose bit is set in `except`. */
FlowsigKeyring *party_keyring (guint count, guint64 except);

/* Processes that trust each other, and are still outside the network. */
Network *party_new (FlowsigGroupProtocol protocol, guint size);

static inline Process *
party_at (const Network *network, guint index)
{
  return network->processes->pdata[index];
}

static inline FlowsigEpoch *
party_epoch (const Network *network, guint index)
{
  return flowsig_group_get_epoch (party_at (network, index)->group);
}

/* Puts the first `count` on one side, and the rest outside. */
void party_gather (Network *network, guint count);
void party_trust (Network *network, guint index, guint64 except);
void party_refresh (Network *network, guint index);

/* Delivers all that is in flight and all that follows, but lets nothing time
 * out. */
void party_deliver (Network *network);

/* The processes from `first` on, and no others, must share an epoch. */
FlowsigEpoch *party_assert_agreed (Network *network, guint first, guint count);
void party_assert_problem (Network *network, guint index, const gchar *words);

/* The message as this process would send it. */
GBytes *party_sign (const Process *process, const FlowsigGroupMessage *message);
FlowsigGroupMessage party_parse (GBytes *message);

/* Adds "/SUITE/PROTOCOL/NAME" for one protocol, which is the test's data, or
 * for each. */
void party_add_protocol_test (const gchar *suite, FlowsigGroupProtocol protocol,
    const gchar *name, GTestDataFunc test);
void party_add_test (const gchar *suite, const gchar *name, GTestDataFunc test);
