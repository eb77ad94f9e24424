/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A group's messages. The input is a message to parse, or a script of changes
 * and of edits to the messages in flight, which their senders sign again. */
#include "fuzz.h"
#include "party.h"

#include <openssl/err.h>

#define SIZE 4
#define N_PROTOCOLS (FLOWSIG_GROUP_PROTOCOL_BD + 1)
#define MAX_ACTIONS 12

typedef enum
{
  DELIVER,
  MOVE,
  REFRESH,
  TRUST,
  EXPIRE,
  /* These work on the next message in flight. */
  PATCH_MESSAGE,
  PATCH_BODY,
  REPLACE_BODY,
  REPLACE_POINT,
  REPEAT,
  DROP,
  N_ACTIONS,
} Action;

typedef struct
{
  Action action;
  FlowsigSlice details;
  /* The first epoch seen with each id. */
  GHashTable *epochs;
} Script;

static void
check_parse (FlowsigSlice input)
{
  g_autoptr (GBytes) bytes = fuzz_copy (input);
  FlowsigGroupMessage message;

  if (!flowsig_group_message_parse (&message, flowsig_slice_of (bytes)))
    return;

  g_autoptr (GByteArray) written = flowsig_group_message_write (&message);
  fuzz_put (written, message.signature);
  g_assert_cmpmem (written->data, written->len, input.data, input.size);
}

/* Whoever confirms an epoch has the same secret and members as the others. */
static void
on_change (Network *network, Process *process)
{
  Script *script = network->settings.user_data;
  FlowsigEpoch *epoch = flowsig_group_get_epoch (process->group);
  const gchar *problem = flowsig_group_get_problem (process->group);

  g_assert_cmpuint (ERR_peek_error (), ==, 0);
  if (problem)
    fuzz_assert_text (fuzz_text (problem));
  if (!epoch)
    return;

  g_autoptr (GBytes) id = g_bytes_new (&epoch->id, sizeof epoch->id);
  if (!g_hash_table_contains (script->epochs, id))
    g_hash_table_insert (
        script->epochs, g_bytes_ref (id), flowsig_epoch_ref (epoch));

  const FlowsigEpoch *first = g_hash_table_lookup (script->epochs, id);
  g_assert_cmpmem (&epoch->secret, sizeof epoch->secret, &first->secret,
      sizeof first->secret);
  g_assert_cmpuint (epoch->size, ==, first->size);
  for (guint i = 0; i < epoch->size; i++) {
    g_assert_true (flowsig_epoch_has_member (first, &epoch->members[i].id));
    g_assert_cmpuint (party_at (network, epoch->members[i].address - 1)->side,
        ==, process->side);
  }
}

/* XORs the details in, from the place that their first two bytes give. */
static void
patch (GByteArray *bytes, FlowsigSlice details)
{
  guint place = fuzz_take (&details, 2);

  for (; bytes->len > 0 && details.size > 0; place++)
    bytes->data[place % bytes->len] ^= fuzz_take (&details, 1);
}

/* Chance never makes a point on the curve. */
static void
replace_point (FlowsigCurve *curve, GByteArray *body, FlowsigSlice details)
{
  guint place = fuzz_take (&details, 2);
  FlowsigSecret scalar = { 0 };
  FlowsigPoint point;

  scalar.data[sizeof scalar - 1] = fuzz_take (&details, 1);
  flowsig_point_multiply (curve, &point, &scalar, NULL);
  place = MIN (place, body->len);
  g_byte_array_set_size (body, MAX (body->len, place + sizeof point));
  memcpy (body->data + place, &point, sizeof point);
}

static GBytes *
edit (const Script *script, const Process *sender, GBytes *message)
{
  g_autoptr (GByteArray) body = g_byte_array_new ();
  FlowsigGroupMessage fields = party_parse (message);

  fuzz_put (
      body, script->action == REPLACE_BODY ? script->details : fields.body);
  if (script->action == PATCH_BODY)
    patch (body, script->details);
  if (script->action == REPLACE_POINT)
    replace_point (&sender->group->curve, body, script->details);
  fields.body = fuzz_array (body);
  fields.sequence += script->action == REPEAT;

  g_autoptr (GByteArray) bytes = flowsig_group_message_write (&fields);
  if (script->action == PATCH_MESSAGE)
    patch (bytes, script->details);
  g_assert_true (flowsig_group_message_sign (
      bytes, sender->group->name, sender->address, sender->group->key, NULL));
  return fuzz_copy (fuzz_array (bytes));
}

static void
push_to_side (Network *network, const Process *sender, GBytes *message)
{
  for (guint i = 0; i < SIZE; i++) {
    Process *process = party_at (network, i);

    if (process->side == sender->side) {
      flowsig_group_push (
          process->group, sender->address, message, network->now);
      network_poll (network, process);
    }
  }
}

static gboolean
on_message (Network *network, Process *sender, GBytes *message)
{
  const Script *script = network->settings.user_data;

  if (script->action < PATCH_MESSAGE)
    return TRUE;
  if (script->action == REPEAT)
    push_to_side (network, sender, message);
  if (script->action != DROP) {
    g_autoptr (GBytes) edited = edit (script, sender, message);

    push_to_side (network, sender, edited);
  }
  return FALSE;
}

static void
act (Network *network, const Script *script)
{
  FlowsigSlice details = script->details;
  guint choice = fuzz_take (&details, 1);
  guint sides[SIZE];

  switch (script->action) {
    case DELIVER:
      for (guint i = 0; i < choice % 32 && network->in_flight.length > 0; i++)
        network_step (network);
      break;
    case MOVE:
      for (guint i = 0; i < SIZE; i++)
        sides[i] = choice >> 2 * i & 3;
      network_move (network, sides);
      break;
    case REFRESH:
      party_refresh (network, choice % SIZE);
      break;
    case TRUST:
      party_trust (network, choice % SIZE, choice / SIZE);
      break;
    case EXPIRE:
      network->now += 10 * FLOWSIG_STEP_WAIT;
      flowsig_group_expire (
          party_at (network, choice % SIZE)->group, network->now);
      network_poll (network, party_at (network, choice % SIZE));
      break;
    default:
      network_step (network);
  }
}

static void
run_script (FlowsigGroupProtocol protocol, FlowsigSlice input)
{
  g_autoptr (GHashTable) epochs =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal,
          (GDestroyNotify) g_bytes_unref, (GDestroyNotify) flowsig_epoch_unref);
  g_autoptr (Network) network = party_new (protocol, SIZE);
  Script script = { .epochs = epochs };

  network->settings.on_change = on_change;
  network->settings.on_message = on_message;
  network->settings.user_data = &script;
  for (guint i = 0; i < MAX_ACTIONS && input.size > 0; i++) {
    script.details = fuzz_take_chunk (&input);
    script.action = fuzz_choose (&script.details, N_ACTIONS);
    act (network, &script);
  }

  /* Once the edits stop, the members come to rest. */
  script.action = DELIVER;
  g_assert_true (network_settle (network));
}

void
fuzz_one (FlowsigSlice input)
{
  guint protocol = fuzz_choose (&input, N_PROTOCOLS + 1);

  if (protocol == N_PROTOCOLS)
    check_parse (input);
  else
    run_script (protocol, input);
}

static gboolean
add_message_seed (Network *network, Process *sender, GBytes *message)
{
  fuzz_add_seed (FUZZ_BYTES (N_PROTOCOLS), flowsig_slice_of (message));
  return TRUE;
}

/* An edit after that many messages, in a merge of three and one or a leave. */
static void
add_script_seed (guint8 protocol, gboolean merges, guint8 messages)
{
  g_autoptr (GByteArray) script = g_byte_array_new ();

  fuzz_put_chunk (script, FUZZ_BYTES (MOVE), FUZZ_BYTES (merges ? 0x15 : 0x55));
  fuzz_put_chunk (script, FUZZ_BYTES (DELIVER), FUZZ_BYTES (31));
  fuzz_put_chunk (script, FUZZ_BYTES (MOVE), FUZZ_BYTES (merges ? 0x55 : 0x54));
  fuzz_put_chunk (script, FUZZ_BYTES (DELIVER), FUZZ_BYTES (messages));
  fuzz_put_chunk (script, FUZZ_BYTES (merges ? PATCH_BODY : REPLACE_POINT),
      FUZZ_BYTES (0, 0, 1));
  fuzz_add_seed (FUZZ_BYTES (protocol), fuzz_array (script));
}

void
fuzz_set_up (void)
{
  g_autoptr (Network) network = party_new (FLOWSIG_GROUP_PROTOCOL_TGDH, SIZE);

  network->settings.on_message = add_message_seed;
  party_gather (network, 2);
  party_deliver (network);
  for (guint protocol = 0; protocol < N_PROTOCOLS; protocol++) {
    add_script_seed (protocol, FALSE, SIZE - 1);
    for (guint8 messages = SIZE; messages < SIZE + 6; messages++)
      add_script_seed (protocol, TRUE, messages);
  }
}
