/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A transport for groups inside one process, on simulated time. Like Corosync,
 * it gives each side of a partition its views and messages in one order, and
 * lets a message that was sent in one view arrive in the next. */
#pragma once

#include "group/group-private.h"

typedef struct _Network Network;

typedef struct
{
  guint64 address;
  /* NULL for a process that says nothing by itself. */
  FlowsigGroup *group;
  /* Processes hear each other if this is the same. 0 is outside the network. */
  guint side;
  /* It neither hears nor speaks, as if it were stopped. */
  gboolean is_frozen;

  /* Since network_reset_counts(): the longest chain of messages that it has
   * heard, and its CPU time in microseconds. */
  guint rounds;
  gdouble cpu;
} Process;

typedef struct
{
  /* From sending a message to its delivery, in microseconds. */
  gint64 latency;
  /* The least time between two deliveries. */
  gint64 spacing;
  /* Whether to measure CPU time. None of it passes in the simulation. */
  gboolean counts_cpu;

  /* Each may be NULL. `on_message` sees a message before anyone hears it, and
   * can keep it from them. `on_change` follows every call to a member, and
   * `on_send` sees a message as it leaves. */
  gboolean (*on_message) (Network *network, Process *sender, GBytes *message);
  void (*on_change) (Network *network, Process *process);
  gpointer user_data;
  void (*on_send) (Network *network, Process *sender, GBytes *message);
} NetworkSettings;

struct _Network
{
  NetworkSettings settings;
  GPtrArray *processes;
  gint64 now;

  /* Since network_reset_counts(), by the message's type. */
  guint messages[FLOWSIG_GROUP_CONFIRMATION + 1];
  gsize bytes;

  GQueue in_flight;
};

Network *network_new (NetworkSettings settings);
void network_free (Network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Network, network_free)

/* A process outside the network. `key` is NULL for one without a group. */
Process *network_add (Network *network, FlowsigGroupProtocol protocol,
    FlowsigKey *key, FlowsigKeyring *keyring);

/* Gives a new view to every side that these moves have changed. `sides` has a
 * side for each process, in the order that they were added. */
void network_move (Network *network, const guint *sides);
void network_move_one (Network *network, Process *process, guint side);

/* Sends what the member has to say, after a direct call to its group. */
void network_poll (Network *network, Process *process);
void network_send (Network *network, Process *sender, GBytes *bytes);

/* Delivers one message, or else waits for the next deadline. FALSE if there is
 * neither. */
gboolean network_step (Network *network);
/* FALSE if it has not come to rest within ten simulated minutes. */
gboolean network_settle (Network *network);

void network_reset_counts (Network *network);
