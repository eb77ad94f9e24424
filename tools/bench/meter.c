/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every member has a logical clock for each chain. Work moves it on, a message
 * carries its sender's, and the receiver's catches up with that. */
#include "meter.h"

/* Fitted to the testbeds of Amir et al., where one message took about 0.8 and
 * 350 ms, and one from each of 50 members about 21 and 1000 ms. */
const Link links[N_LINKS] = {
  { "LAN", 800, 400 },
  { "WAN", 350000, 13000 },
};

typedef struct
{
  gdouble chains[N_CHAINS];
} Clocks;

typedef struct
{
  Clocks clocks;
  Tally at_start;
  /* What the clocks have been moved on for. */
  Tally charged;
} Account;

struct _Meter
{
  Network *network;
  /* In the order of the processes. */
  GArray *accounts;
  /* The sender's Clocks, for each GBytes in flight. */
  GHashTable *stamps;
  /* Of the latest delivery. */
  Clocks arrival;
  gboolean is_step;
};

static Tally
tally (const Process *process)
{
  const FlowsigGroup *group = process->group;

  return (Tally){ group->curve.multiplications, group->signatures,
    group->verifications, process->cpu };
}

static Account *
account_of (const Meter *meter, const Process *process)
{
  return &g_array_index (meter->accounts, Account, process->address - 1);
}

static gboolean
is_step (GBytes *message)
{
  FlowsigGroupMessage fields;

  return flowsig_group_message_parse (&fields, flowsig_slice_of (message)) &&
      fields.type == FLOWSIG_GROUP_STEP;
}

static void
catch_up (gdouble *chains, const Clocks *other)
{
  for (guint i = 0; i < N_CHAINS; i++)
    chains[i] = MAX (chains[i], other->chains[i]);
}

static void
charge (Account *account, const Process *process, gboolean for_step)
{
  gdouble *chains = account->clocks.chains;
  const Tally before = account->charged;
  const Tally now = tally (process);

  chains[CHAIN_EXPONENTIATIONS] +=
      (gdouble) (now.exponentiations - before.exponentiations);
  if (for_step) {
    chains[CHAIN_SIGNATURES] += (gdouble) (now.signatures - before.signatures);
    chains[CHAIN_VERIFICATIONS] +=
        (gdouble) (now.verifications - before.verifications);
  }
  for (guint i = 0; i < N_LINKS; i++)
    chains[CHAIN_ELAPSED + i] += now.cpu - before.cpu;
  account->charged = now;
}

static void
on_send (Network *network, Process *sender, GBytes *message)
{
  Meter *meter = network->settings.user_data;
  Account *account = account_of (meter, sender);

  charge (account, sender, is_step (message));
  g_hash_table_insert (
      meter->stamps, message, g_memdup2 (&account->clocks, sizeof (Clocks)));
}

static gboolean
on_message (Network *network, Process *sender, GBytes *message)
{
  Meter *meter = network->settings.user_data;
  Clocks arrival = *(Clocks *) g_hash_table_lookup (meter->stamps, message);

  g_hash_table_remove (meter->stamps, message);
  meter->is_step = is_step (message);
  arrival.chains[CHAIN_ROUNDS] += meter->is_step ? 1 : 0;
  for (guint i = 0; i < N_LINKS; i++) {
    gdouble *time = &arrival.chains[CHAIN_ELAPSED + i];

    *time = MAX (*time + links[i].latency,
        meter->arrival.chains[CHAIN_ELAPSED + i] + links[i].spacing);
  }
  meter->arrival = arrival;
  return TRUE;
}

static void
on_change (Network *network, Process *process)
{
  Meter *meter = network->settings.user_data;
  Account *account = account_of (meter, process);

  catch_up (account->clocks.chains, &meter->arrival);
  charge (account, process, meter->is_step);
}

Meter *
meter_new (void)
{
  Meter *meter = g_new0 (Meter, 1);

  meter->network = network_new ((NetworkSettings){ .latency = 1,
      .counts_cpu = TRUE,
      .on_message = on_message,
      .on_change = on_change,
      .on_send = on_send,
      .user_data = meter });
  meter->accounts = g_array_new (FALSE, FALSE, sizeof (Account));
  meter->stamps = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return meter;
}

void
meter_free (Meter *meter)
{
  network_free (meter->network);
  g_array_unref (meter->accounts);
  g_hash_table_unref (meter->stamps);
  g_free (meter);
}

Network *
meter_get_network (const Meter *meter)
{
  return meter->network;
}

void
meter_start (Meter *meter)
{
  const GPtrArray *processes = meter->network->processes;

  network_reset_counts (meter->network);
  meter->arrival = (Clocks){ 0 };
  meter->is_step = FALSE;
  g_array_set_size (meter->accounts, processes->len);
  for (guint i = 0; i < processes->len; i++) {
    const Tally now = tally (processes->pdata[i]);

    *account_of (meter, processes->pdata[i]) =
        (Account){ .at_start = now, .charged = now };
  }
}

Cost
meter_read (const Meter *meter)
{
  const Network *network = meter->network;
  Cost cost = { .hellos = network->messages[FLOWSIG_GROUP_HELLO],
    .steps = network->messages[FLOWSIG_GROUP_STEP],
    .confirmations = network->messages[FLOWSIG_GROUP_CONFIRMATION],
    .bytes = network->bytes };
  Tally *most = &cost.busiest;

  for (guint i = 0; i < network->processes->len; i++) {
    const Process *process = network->processes->pdata[i];
    const Account *account = account_of (meter, process);
    const Tally before = account->at_start;
    const Tally now = tally (process);

    catch_up (cost.chains, &account->clocks);
    cost.rounds = MAX (cost.rounds, process->rounds);
    most->exponentiations = MAX (
        most->exponentiations, now.exponentiations - before.exponentiations);
    most->signatures =
        MAX (most->signatures, now.signatures - before.signatures);
    most->verifications =
        MAX (most->verifications, now.verifications - before.verifications);
    most->cpu = MAX (most->cpu, now.cpu - before.cpu);
  }
  return cost;
}
