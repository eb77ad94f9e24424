/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* No lie that a member tells opens an epoch that it is not in. The liar runs
 * the library's own code with one value changed, so all that it sends
 * afterwards agrees with the lie. */
#include "adversary.h"
#include "group/keytree.h"

#define SIZE 6
#define N_VIEWS 4

typedef enum
{
  /* A point that it multiplies, or the product, is another. */
  OTHER_BASE,
  OTHER_PRODUCT,
  /* It draws a secret that it has had before. */
  OLD_SECRET,
  /* Its hello names the last epoch of another member. */
  OTHER_EPOCH,
  /* The rest are about its tree. */
  OTHER_KEY,
  SWAPPED_LEAVES,
  SELF_AS_SPONSOR,
  N_LIES,
} Lie;

typedef struct
{
  Lie lie;
  guint liar;
  /* The view to lie in. */
  guint view;
  /* Which chance to take or node to change, and what to put there. */
  guint place;
  guint value;
} Plan;

typedef struct
{
  Plan plan;
  Adversary *adversary;
  Network *network;
  /* What the liar has multiplied G by, and every point that it has used. */
  GArray *secrets;
  GArray *points;
  gboolean is_due;
  gboolean has_lied;
  FlowsigDigest view_id;
  /* An honest member has confirmed the run that had the lie. */
  gboolean is_believed;
} Trial;

static Trial trial;
/* A fault to plant: members take the sponsor's word for the whole tree. */
static gboolean is_credulous;

/* A start, a join, a merge of a part that has lost a member, and a leave. */
static const guint views[N_VIEWS][SIZE] = { { 1, 1, 1, 1, 0, 0 },
  { 1, 1, 1, 1, 1, 0 }, { 1, 1, 1, 1, 0, 1 }, { 1, 0, 1, 1, 0, 1 } };

// NOLINTBEGIN(bugprone-reserved-identifier,misc-no-recursion)
WRAP (flowsig_group_message_write);
WRAP (flowsig_node_prune);
WRAP (flowsig_node_take_path);
WRAP (flowsig_point_multiply);
WRAP (flowsig_scalar_random);

static FlowsigGroup *
liar (void)
{
  return party_at (trial.network, trial.plan.liar)->group;
}

static gboolean
is_liar (const FlowsigCurve *curve)
{
  return trial.network && curve == &liar ()->curve;
}

static gboolean
lies_now (Lie lie)
{
  if (!trial.is_due || trial.plan.lie != lie ||
      (lie <= OLD_SECRET && trial.plan.place-- > 0))
    return FALSE;
  trial.is_due = FALSE;
  return trial.has_lied = TRUE;
}

/* A key whose secret the liar knows or, for odd values, any point at hand. */
static FlowsigPoint
pick_point (void)
{
  guint index = trial.plan.value / 2;
  FlowsigPoint point;

  if (trial.plan.value % 2)
    return g_array_index (
        trial.points, FlowsigPoint, index % trial.points->len);
  __real_flowsig_point_multiply (&liar ()->curve, &point,
      &g_array_index (trial.secrets, FlowsigSecret, index % trial.secrets->len),
      NULL);
  return point;
}

void
__wrap_flowsig_point_multiply (FlowsigCurve *curve, FlowsigPoint *product,
    const FlowsigSecret *scalar, const FlowsigPoint *point)
{
  FlowsigPoint other;

  if (is_liar (curve)) {
    g_array_append_vals (point ? trial.points : trial.secrets,
        point ? (gconstpointer) point : scalar, 1);
    if (lies_now (OTHER_BASE)) {
      other = pick_point ();
      point = &other;
    }
  }
  __real_flowsig_point_multiply (curve, product, scalar, point);
  if (is_liar (curve) && lies_now (OTHER_PRODUCT))
    *product = pick_point ();
}

void
__wrap_flowsig_scalar_random (FlowsigCurve *curve, FlowsigSecret *scalar)
{
  if (is_liar (curve) && lies_now (OLD_SECRET))
    *scalar = g_array_index (
        trial.secrets, FlowsigSecret, trial.plan.value % trial.secrets->len);
  else
    __real_flowsig_scalar_random (curve, scalar);
  adversary_witness (curve, scalar);
}

GByteArray *
__wrap_flowsig_group_message_write (const FlowsigGroupMessage *message)
{
  FlowsigGroupMessage sent = *message;

  if (message->type == FLOWSIG_GROUP_HELLO &&
      flowsig_digest_equal (
          &message->hello.fingerprint, &liar ()->hello.fingerprint) &&
      lies_now (OTHER_EPOCH)) {
    const FlowsigAgreement *other =
        party_at (trial.network, trial.plan.value % SIZE)->group->confirmed;

    sent.hello.epoch_id = other ? other->epoch->id : (FlowsigDigest){ 0 };
  }
  return __real_flowsig_group_message_write (&sent);
}

static void
list_nodes (FlowsigNode *tree, GPtrArray *nodes)
{
  g_ptr_array_add (nodes, tree);
  if (tree->left) {
    list_nodes (tree->left, nodes);
    list_nodes (tree->right, nodes);
  }
}

FlowsigNode *
__wrap_flowsig_node_prune (
    const FlowsigNode *old, const FlowsigRun *run, FlowsigNode **sponsor)
{
  FlowsigNode *tree = __real_flowsig_node_prune (old, run, sponsor);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();

  if (!is_liar (run->curve))
    return tree;
  list_nodes (tree, nodes);

  FlowsigNode *node = nodes->pdata[trial.plan.place % nodes->len];
  FlowsigNode *own = flowsig_node_find_leaf (tree, run->self);
  if (lies_now (OTHER_KEY))
    node->key = pick_point ();
  if (lies_now (SELF_AS_SPONSOR))
    *sponsor = own;
  /* It takes another's place, and gives that member the key that it had. */
  if (lies_now (SWAPPED_LEAVES)) {
    node = flowsig_node_get_rightmost (node);
    own->member = node->member;
    node->member = run->self;
    *sponsor = node;
  }
  return tree;
}

static void
believe (FlowsigNode *tree, const FlowsigNode *sent, const FlowsigCurve *curve)
{
  tree->has_key = sent->has_key;
  tree->key = sent->key;
  if (tree->has_secret)
    tree->has_secret = adversary_recall (curve, &tree->key, &tree->secret);
  if (tree->left) {
    believe (tree->left, sent->left, curve);
    believe (tree->right, sent->right, curve);
  }
}

gboolean
__wrap_flowsig_node_take_path (
    FlowsigNode *tree, const FlowsigNode *sent, guint sponsor)
{
  if (!is_credulous)
    return __real_flowsig_node_take_path (tree, sent, sponsor);

  /* The tree is that of the member whose leaf has a secret. */
  for (guint i = 0; i < SIZE; i++) {
    const FlowsigAgreement *agreement =
        party_at (trial.network, i)->group->agreement;
    const FlowsigNode *leaf =
        agreement ? flowsig_node_find_leaf (tree, agreement->run.self) : NULL;

    if (leaf && leaf->has_secret && party_at (trial.network, i)->side != 0)
      believe (tree, sent, agreement->run.curve);
  }
  return TRUE;
}
// NOLINTEND(bugprone-reserved-identifier,misc-no-recursion)

static void
watch (Network *network, Process *process)
{
  const FlowsigGroup *group = process->group;

  adversary_watch (process, trial.adversary);
  if (group == liar () && trial.has_lied && group->agreement &&
      flowsig_digest_equal (&trial.view_id, &(FlowsigDigest){ 0 }))
    trial.view_id = group->agreement->run.view_id;
  if (group != liar () && trial.has_lied && group->confirmed)
    trial.is_believed |=
        flowsig_digest_equal (&group->confirmed->run.view_id, &trial.view_id);
}

static void
expel (Network *network, guint index)
{
  for (guint i = 0; i < SIZE; i++)
    party_trust (network, i, G_GUINT64_CONSTANT (1) << index);
  network_move_one (network, party_at (network, index), 0);
  g_assert_true (network_settle (network));
}

/* The lie, the liar's expulsion, and then a leave and a merge, which put other
 * nodes side by side. Returns how many epochs it opens that it was not in. */
static guint
run_trial (FlowsigGroupProtocol protocol, Plan plan)
{
  static const FlowsigSecret one = { .data[31] = 1 };
  g_autoptr (Adversary) adversary = adversary_new ();
  g_autoptr (Network) network = adversary_party_new (adversary, protocol, SIZE);
  g_autoptr (GArray) secrets = g_array_new (0, 0, sizeof (FlowsigSecret));
  g_autoptr (GArray) points = g_array_new (0, 0, sizeof (FlowsigPoint));
  guint sides[SIZE];

  trial = (Trial){ plan, adversary, network, secrets, points };
  network->settings.on_change = watch;
  g_array_append_val (secrets, one);
  adversary_witness (&liar ()->curve, &one);
  g_array_set_size (points, 1);
  flowsig_point_get_generator (&liar ()->curve, (FlowsigPoint *) points->data);

  for (guint view = 0; view <= plan.view; view++) {
    trial.is_due = view == plan.view;
    network_move (network, views[view]);
    g_assert_true (network_settle (network));
  }
  trial.is_due = FALSE;
  if (!trial.is_believed)
    return 0;

  expel (network, plan.liar);
  for (guint stays = 0; stays < 2; stays++) {
    for (guint i = 0; i < SIZE; i++)
      sides[i] = i != plan.liar &&
          (stays || (views[plan.view][i] && i != (plan.liar + 3) % 4));
    network_move (network, sides);
    g_assert_true (network_settle (network));
  }
  g_assert_cmpuint (party_epoch (network, !plan.liar)->size, ==, SIZE - 1);
  return adversary_count_reached (adversary, party_at (network, plan.liar));
}

static gboolean
has_tree (FlowsigGroupProtocol protocol)
{
  return protocol == FLOWSIG_GROUP_PROTOCOL_TGDH ||
      protocol == FLOWSIG_GROUP_PROTOCOL_STR;
}

static guint
choose (GRand *rand, guint count)
{
  return (guint) g_rand_int_range (rand, 0, (gint32) count);
}

static void
test_random (gconstpointer data)
{
  FlowsigGroupProtocol protocol = GPOINTER_TO_INT (data);
  g_autoptr (GRand) rand = g_rand_new_with_seed (protocol);
  guint lies = 0, believed = 0;

  while (lies < (g_test_slow () ? 1000 : 14)) {
    Plan plan = { lies % (has_tree (protocol) ? N_LIES : OTHER_KEY) };

    plan.liar = choose (rand, SIZE);
    plan.view = choose (rand, N_VIEWS);
    plan.place = choose (rand, plan.lie == OLD_SECRET ? 2 : SIZE);
    plan.value = choose (rand, 64);
    if (!views[plan.view][plan.liar])
      continue;
    if (run_trial (protocol, plan) > 0)
      g_error ("lie %d by %u in view %u, with %u and %u, opens an epoch",
          plan.lie, plan.liar, plan.view, plan.place, plan.value);
    lies += (guint) trial.has_lied;
    believed += (guint) trial.is_believed;
  }
  g_test_message ("%u lies, %u of them in a confirmed epoch", lies, believed);
  g_assert_cmpuint (believed, >, 0);
}

/* The sponsor of a merge gives the parent of the first two leaves a key that it
 * has made before. */
static guint
plant_keys (FlowsigGroupProtocol protocol, guint *believed)
{
  guint place = protocol == FLOWSIG_GROUP_PROTOCOL_STR ? 2 : 1, reached = 0;

  for (guint secret = 1; secret <= 5 && reached == 0; secret++) {
    reached = run_trial (
        protocol, (Plan){ OTHER_KEY, .liar = 3, .view = 2, place, 2 * secret });
    g_assert_true (trial.has_lied);
    *believed += (guint) trial.is_believed;
  }
  return reached;
}

static void
test_planted_keys (gconstpointer protocol)
{
  guint believed = 0;

  g_assert_cmpuint (plant_keys (GPOINTER_TO_INT (protocol), &believed), ==, 0);
  g_assert_cmpuint (believed, ==, 0);

  is_credulous = TRUE;
  g_assert_cmpuint (plant_keys (GPOINTER_TO_INT (protocol), &believed), >, 0);
  is_credulous = FALSE;
}

/* A member that is not the sponsor sends its part's true tree first. */
static void
test_false_sponsor (gconstpointer protocol)
{
  run_trial (GPOINTER_TO_INT (protocol),
      (Plan){ SELF_AS_SPONSOR, .liar = 0, .view = 1 });
  g_assert_true (trial.has_lied);
  g_assert_false (trial.is_believed);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  party_add_test ("liars", "random", test_random);
  for (gint protocol = 0; has_tree (protocol); protocol++) {
    party_add_protocol_test (
        "liars", protocol, "planted-keys", test_planted_keys);
    party_add_protocol_test (
        "liars", protocol, "false-sponsor", test_false_sponsor);
  }
  return g_test_run ();
}
