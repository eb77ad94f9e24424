/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "network.h"

#include "../measure.h"

#define GROUP_NAME "simulated"
#define PATIENCE (10 * G_TIME_SPAN_MINUTE)

typedef struct
{
  Process *sender;
  GBytes *bytes;
  gint64 due;
  guint round;
} Message;

static void
message_free (gpointer data)
{
  Message *message = data;

  g_bytes_unref (message->bytes);
  g_free (message);
}

static void
process_free (gpointer data)
{
  Process *process = data;

  g_clear_object (&process->group);
  g_free (process);
}

Network *
network_new (NetworkSettings settings)
{
  Network *network = g_new0 (Network, 1);

  network->settings = settings;
  network->processes = g_ptr_array_new_with_free_func (process_free);
  return network;
}

void
network_free (Network *network)
{
  g_queue_clear_full (&network->in_flight, message_free);
  g_ptr_array_unref (network->processes);
  g_free (network);
}

Process *
network_add (Network *network, FlowsigGroupProtocol protocol, FlowsigKey *key,
    FlowsigKeyring *keyring)
{
  Process *process = g_new0 (Process, 1);
  g_autoptr (GError) error = NULL;

  process->address = network->processes->len + 1;
  if (key)
    process->group = flowsig_group_new (
        GROUP_NAME, protocol, key, keyring, process->address, &error);
  if (error)
    g_error ("Cannot make a member: %s", error->message);
  g_ptr_array_add (network->processes, process);
  return process;
}

void
network_send (Network *network, Process *sender, GBytes *bytes)
{
  Message message = { sender, g_bytes_ref (bytes),
    network->now + network->settings.latency, sender->rounds + 1 };
  GList *before = network->in_flight.tail;
  FlowsigGroupMessage fields;

  if (flowsig_group_message_parse (&fields, flowsig_slice_of (bytes)))
    network->messages[fields.type]++;
  network->bytes += g_bytes_get_size (bytes);
  if (network->settings.on_send)
    network->settings.on_send (network, sender, bytes);

  while (before && ((Message *) before->data)->due > message.due)
    before = before->prev;
  g_queue_insert_after (
      &network->in_flight, before, g_memdup2 (&message, sizeof message));
}

static void
spend (Network *network, Process *process, gdouble since)
{
  if (network->settings.counts_cpu)
    process->cpu += 1e6 * thread_seconds () - since;
}

static gdouble
start_clock (const Network *network)
{
  return network->settings.counts_cpu ? 1e6 * thread_seconds () : 0;
}

static void
finish_call (Network *network, Process *process, gdouble since)
{
  spend (network, process, since);
  if (network->settings.on_change)
    network->settings.on_change (network, process);

  while (process->group->outbox.length > 0) {
    g_autoptr (GError) error = NULL;

    since = start_clock (network);
    g_autoptr (GBytes) bytes = flowsig_group_pop (process->group, &error);
    if (!bytes)
      g_error ("Cannot sign: %s", error->message);
    spend (network, process, since);
    network_send (network, process, bytes);
  }
}

void
network_poll (Network *network, Process *process)
{
  finish_call (network, process, start_clock (network));
}

static gboolean
is_listening (const Process *process)
{
  return process->group && !process->is_frozen;
}

static GArray *
list_side (const Network *network, guint side)
{
  GArray *addresses = g_array_new (FALSE, FALSE, sizeof (guint64));

  for (guint i = 0; side != 0 && i < network->processes->len; i++) {
    const Process *process = network->processes->pdata[i];

    if (process->side == side)
      g_array_append_val (addresses, process->address);
  }
  return addresses;
}

static gboolean
has_view (const FlowsigGroup *group, const GArray *addresses)
{
  for (guint i = 0; i < addresses->len; i++)
    if (!flowsig_roster_find (
            &group->roster, g_array_index (addresses, guint64, i)))
      return FALSE;
  return group->roster.size == addresses->len;
}

static void
announce_views (Network *network)
{
  for (guint i = 0; i < network->processes->len; i++) {
    Process *process = network->processes->pdata[i];
    g_autoptr (GArray) view = list_side (network, process->side);

    if (is_listening (process) && !has_view (process->group, view)) {
      gdouble since = start_clock (network);

      flowsig_group_set_view (
          process->group, (gconstpointer) view->data, view->len, network->now);
      finish_call (network, process, since);
    }
  }
}

void
network_move (Network *network, const guint *sides)
{
  for (guint i = 0; i < network->processes->len; i++)
    ((Process *) network->processes->pdata[i])->side = sides[i];
  announce_views (network);
}

void
network_move_one (Network *network, Process *process, guint side)
{
  process->side = side;
  announce_views (network);
}

static void
deliver (Network *network, const Message *message)
{
  const Process *sender = message->sender;

  if (sender->side == 0 ||
      (network->settings.on_message &&
          !network->settings.on_message (
              network, message->sender, message->bytes)))
    return;

  for (guint i = 0; i < network->processes->len; i++) {
    Process *process = network->processes->pdata[i];

    if (is_listening (process) && process->side == sender->side) {
      gdouble since = start_clock (network);

      process->rounds = MAX (process->rounds, message->round);
      flowsig_group_push (
          process->group, sender->address, message->bytes, network->now);
      finish_call (network, process, since);
    }
  }
}

gboolean
network_step (Network *network)
{
  const Message *next = g_queue_peek_head (&network->in_flight);
  gint64 earliest = next ? next->due : G_MAXINT64;
  Process *waiting = NULL;

  for (guint i = 0; i < network->processes->len; i++) {
    Process *process = network->processes->pdata[i];
    gint64 deadline = is_listening (process)
        ? flowsig_group_get_deadline (process->group)
        : -1;

    if (deadline >= 0 && deadline < earliest) {
      earliest = deadline;
      waiting = process;
    }
  }

  if (waiting) {
    gdouble since = start_clock (network);

    network->now = MAX (network->now, earliest);
    flowsig_group_expire (waiting->group, network->now);
    finish_call (network, waiting, since);
  } else if (next) {
    Message *message = g_queue_pop_head (&network->in_flight);

    network->now = MAX (network->now + network->settings.spacing, earliest);
    deliver (network, message);
    message_free (message);
  }
  return waiting || next;
}

gboolean
network_settle (Network *network)
{
  gint64 end = network->now + PATIENCE;

  while (network->now < end)
    if (!network_step (network))
      return TRUE;
  return FALSE;
}

void
network_reset_counts (Network *network)
{
  memset (network->messages, 0, sizeof network->messages);
  network->bytes = 0;
  for (guint i = 0; i < network->processes->len; i++) {
    Process *process = network->processes->pdata[i];

    process->rounds = 0;
    process->cpu = 0;
  }
}
