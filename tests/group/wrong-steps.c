/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A message that a member has signed, but that is wrong, ends in a rebuild. */
#include "group/keytree.h"
#include "party.h"

#define SIZE 4

typedef enum
{
  LAST_BIT,
  OFF_CURVE,
  OUT_OF_RANGE,
  IDENTITY,
  HYBRID_FORM,
  OTHER_POINT,
  OTHER_LEAF,
  SHORTER,
  LONGER,
  EMPTY,
  OTHER_TYPE,
  N_FAULTS,
} Fault;

typedef struct
{
  Fault fault;
  /* How many messages of the run to let pass first. */
  gint countdown;
  gboolean is_planted;
  FlowsigDigest view_id;
} Plan;

static guint8 *
find_point (FlowsigCurve *curve, const GByteArray *body)
{
  FlowsigPoint point;

  for (gsize i = 0; i + sizeof point <= body->len; i++)
    if (flowsig_point_read (curve,
            &(FlowsigCursor){ { body->data + i, sizeof point } }, &point))
      return body->data + i;
  return NULL;
}

static gboolean
spoil_point (FlowsigGroup *group, Fault fault, guint8 *point)
{
  if (fault == OFF_CURVE)
    point[40] ^= 1;
  else if (fault == OUT_OF_RANGE)
    memset (point + 1, 0xff, 32);
  else if (fault == IDENTITY)
    memset (point, 0, sizeof (FlowsigPoint));
  else if (fault == HYBRID_FORM)
    point[0] = 6 | (point[64] & 1);
  else
    flowsig_point_add (&group->curve, (FlowsigPoint *) point,
        (FlowsigPoint *) point, (FlowsigPoint *) point);
  return TRUE;
}

/* FALSE if the fault does not apply to this message. */
static gboolean
spoil (FlowsigGroup *group, Fault fault, FlowsigGroupMessage *message,
    GByteArray *body)
{
  const FlowsigAgreement *agreement = group->agreement;
  guint8 *point = find_point (&group->curve, body);
  gboolean is_tree = point && point - body->data >= 3;

  g_assert (body->data);
  switch (fault) {
    case OTHER_TYPE:
      message->type ^= FLOWSIG_GROUP_STEP ^ FLOWSIG_GROUP_CONFIRMATION;
      return TRUE;
    case LONGER:
      flowsig_append_number (body, 1, 0);
      return TRUE;
    case SHORTER:
    case EMPTY:
      g_byte_array_set_size (body, fault == EMPTY ? 0 : body->len - 1);
      return TRUE;
    case LAST_BIT:
      body->data[body->len - 1] ^= 0x80;
      return TRUE;
    case OTHER_LEAF:
      if (is_tree)
        point[-1] = (point[-1] + 1) % SIZE;
      return is_tree;
    default:
      /* GDH's token is any point that its holder likes. */
      if (fault == OTHER_POINT &&
          group->protocol == FLOWSIG_GROUP_PROTOCOL_GDH &&
          body->len == sizeof (FlowsigPoint) && message->sequence == 0 &&
          agreement->run.self + 1 >=
              flowsig_run_count_part (&agreement->run, 0))
        return FALSE;
      return point && spoil_point (group, fault, point);
  }
}

static void
push_to_all (
    Network *network, const Process *sender, FlowsigGroupMessage *fields)
{
  g_autoptr (GBytes) message = party_sign (sender, fields);

  for (guint i = 0; i < SIZE; i++) {
    Process *process = party_at (network, i);

    flowsig_group_push (process->group, sender->address, message, network->now);
    network_poll (network, process);
  }
}

static gboolean
plant (Network *network, Process *sender, GBytes *message)
{
  Plan *plan = network->settings.user_data;
  FlowsigGroupMessage fields = party_parse (message);
  g_autoptr (GByteArray) body = g_byte_array_new ();

  if (fields.type == FLOWSIG_GROUP_HELLO || plan->countdown-- != 0)
    return TRUE;
  flowsig_append (body, fields.body.data, fields.body.size);
  if (!spoil (sender->group, plan->fault, &fields, body))
    return TRUE;

  plan->is_planted = TRUE;
  plan->view_id = sender->group->agreement->run.view_id;
  fields.body = (FlowsigSlice){ body->data, body->len };
  push_to_all (network, sender, &fields);
  return FALSE;
}

static void
assert_no_key_from_fault (Network *network, Process *process)
{
  const Plan *plan = network->settings.user_data;
  const FlowsigAgreement *confirmed = process->group->confirmed;

  g_assert_false (plan->is_planted && confirmed &&
      flowsig_digest_equal (&confirmed->run.view_id, &plan->view_id));
}

/* Each fault in each message of a leave, and of a join by two. */
static void
test_faults (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);
  guint planted = 0;
  Plan plan = { .countdown = -1 };

  network->settings.on_message = plant;
  network->settings.on_change = assert_no_key_from_fault;
  network->settings.user_data = &plan;
  for (guint i = 0; i < 2 * N_FAULTS; i++)
    for (gint message = 0;; message++) {
      guint before = i % 2 ? SIZE : SIZE - 2, after = i % 2 ? SIZE - 1 : SIZE;

      party_gather (network, before);
      party_deliver (network);
      for (guint j = before; j < SIZE; j++)
        party_refresh (network, j);
      plan = (Plan){ i / 2, message };
      party_gather (network, after);
      party_deliver (network);
      party_assert_agreed (network, 0, after);
      planted += (guint) plan.is_planted;
      if (plan.countdown >= 0) {
        plan.countdown = -1;
        break;
      }
    }
  g_test_message ("%u faults", planted);
  g_assert_cmpuint (planted, >, 4 * N_FAULTS);
}

static gboolean
spoil_confirmations (Network *network, Process *sender, GBytes *message)
{
  FlowsigGroupMessage fields = party_parse (message);
  static const FlowsigDigest wrong;

  if (fields.type != FLOWSIG_GROUP_CONFIRMATION || sender->address != 1)
    return TRUE;
  fields.body = (FlowsigSlice){ &wrong, sizeof wrong };
  push_to_all (network, sender, &fields);
  return FALSE;
}

/* The members try again ever more slowly, and say why. */
static void
test_lasting_fault (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  network->settings.on_message = spoil_confirmations;
  party_gather (network, SIZE);
  while (network->now < G_TIME_SPAN_MINUTE)
    g_assert_true (network_step (network));
  g_assert_cmpuint (party_at (network, 1)->group->hello.attempt, <, 15);
  for (guint i = 0; i < SIZE; i++) {
    g_assert_null (party_epoch (network, i));
    party_assert_problem (network, i, "different keys");
  }

  network->settings.on_message = NULL;
  g_assert_true (network_settle (network));
  party_assert_agreed (network, 0, SIZE);
  party_assert_problem (network, 1, NULL);
}

static gboolean
claim_epoch (Network *network, Process *sender, GBytes *message)
{
  FlowsigGroupMessage fields = party_parse (message);

  if (sender->address != SIZE)
    return TRUE;
  fields.hello.epoch_id = party_epoch (network, 0)->id;
  network->settings.on_message = NULL;
  push_to_all (network, sender, &fields);
  return FALSE;
}

static void
test_false_epoch (gconstpointer protocol)
{
  g_autoptr (Network) network = party_new (GPOINTER_TO_INT (protocol), SIZE);

  party_gather (network, SIZE - 1);
  party_deliver (network);
  network->settings.on_message = claim_epoch;
  party_gather (network, SIZE);
  party_deliver (network);
  g_assert_cmpuint (party_assert_agreed (network, 0, SIZE)->number, ==, 2);

  /* The second attempt owes nothing to the first epoch. */
  const FlowsigGroup *group = party_at (network, 0)->group;
  g_assert_cmpuint (group->hello.attempt, ==, 2);
  g_assert_cmpuint (flowsig_run_count_parts (&group->confirmed->run), ==, SIZE);
}

/* "(" is a hole, "[" a fork with a key, "]" its key, a digit a leaf with its
 * key, and "?" a leaf without. Members 0 to 2 are the part. */
static gboolean
reads_tree (const gchar *shape)
{
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  FlowsigCurve curve = { 0 };
  const FlowsigRun run = { SIZE, .parts = { 0, 0, 0, 1 }, .curve = &curve };
  FlowsigPoint key;

  g_assert_true (flowsig_curve_init (&curve));
  flowsig_point_get_generator (&curve, &key);
  for (; *shape; shape++) {
    if (*shape == '(' || *shape == '[')
      flowsig_append_number (bytes, 1, *shape == '[' ? 2 : 0);
    else if (*shape != ']')
      flowsig_append_number (
          bytes, 3, *shape == '?' ? 0x10002 : 0x30000 + *shape - '0');
    if (*shape == ']' || g_ascii_isdigit (*shape))
      flowsig_append (bytes, &key, sizeof key);
  }

  FlowsigCursor cursor = { { bytes->data, bytes->len } };
  FlowsigNode *tree = flowsig_node_read (&cursor, &run, 0);
  gboolean is_read = tree && flowsig_cursor_is_done (&cursor);
  flowsig_node_free (tree);
  flowsig_curve_clear (&curve);
  return is_read;
}

static void
test_trees (void)
{
  static const gchar *const wrong[] = { "", "0", "(01", "((011", "((013",
    "((019", "((01?", "(((0123", "[(012]", "([01]", "([012", "((0120" };
  g_autofree gchar *deep = g_strnfill (FLOWSIG_MAX_GROUP_MESSAGE_SIZE, '(');

  g_assert_true (reads_tree ("((012"));
  g_assert_true (reads_tree ("[2[01]]"));
  g_assert_false (reads_tree (deep));
  for (gsize i = 0; i < G_N_ELEMENTS (wrong); i++)
    g_assert_false (reads_tree (wrong[i]));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/wrong-steps/trees", test_trees);
  party_add_test ("wrong-steps", "faults", test_faults);
  party_add_test ("wrong-steps", "lasting-fault", test_lasting_fault);
  party_add_test ("wrong-steps", "false-epoch", test_false_epoch);
  return g_test_run ();
}
