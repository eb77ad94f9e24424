/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the graphs and the erasure code promise under loss. */
#include "../../tools/simulate/loss.h"
#include "linked/plan.h"
#include "linked/code.h"
#include "linked/graph.h"
#include "rig.h"

#define MAX_COUNT 80

typedef struct
{
  FlowsigGraph *graph;
  guint count;
  /* The packets that are asked about: those of this class, among so many. */
  guint class;
  guint classes;
  /* How many bursts cover each packet. */
  guint lost[MAX_COUNT];
} Trial;

static gboolean
proves_all_received (const Trial *trial)
{
  gboolean known[MAX_COUNT] = { FALSE };
  guint proved[MAX_COUNT + 1] = { FLOWSIG_GRAPH_RECORD };

  for (guint next = 0, end = 1; next < end; next++) {
    FlowsigSources sources =
        flowsig_graph_get_sources (trial->graph, proved[next]);

    for (guint i = 0; i < sources.count; i++) {
      guint index = sources.indexes[i];

      if (!known[index] && !trial->lost[index])
        proved[end++] = index;
      known[index] = TRUE;
    }
  }
  for (guint i = trial->class; i < trial->count; i += trial->classes)
    if (!known[i] && !trial->lost[i])
      return FALSE;
  return TRUE;
}

/* Tries every placing of the bursts, which may overlap or run off the end. */
static gboolean
survives (Trial *trial, guint bursts, guint length)
{
  guint placings = 1;

  for (guint i = 0; i < bursts; i++)
    placings *= trial->count;
  for (guint placing = 0; placing < placings; placing++) {
    memset (trial->lost, 0, sizeof trial->lost);
    for (guint i = 0, rest = placing; i < bursts; i++, rest /= trial->count)
      for (guint at = rest % trial->count;
           at < MIN (rest % trial->count + length, trial->count); at++)
        trial->lost[at]++;
    if (!proves_all_received (trial))
      return FALSE;
  }
  return TRUE;
}

static FlowsigGraph *
graph_new (FlowsigMode mode, FlowsigParameters parameters, guint count)
{
  g_assert_true (flowsig_parameters_are_valid (mode, &parameters));
  return flowsig_graph_new (mode, &parameters, count);
}

static void
test_emss (void)
{
  for (guint count = 1; count <= 40; count++) {
    g_autoptr (FlowsigGraph) graph = graph_new (
        FLOWSIG_MODE_EMSS, (FlowsigParameters){ { 1, 3, 7 }, 3 }, count);
    Trial trial = { graph, count, 0, 1 };

    for (guint length = 0; length <= 7; length++)
      g_assert_cmpint (
          survives (&trial, 1, length), ==, length <= 6 || count <= 7);
  }
}

static void
test_augmented_chain (void)
{
  for (guint8 a = 2; a <= 5; a++) {
    for (guint8 p = 1; p <= 8; p++) {
      for (guint count = MAX_COUNT - p; count <= MAX_COUNT; count++) {
        g_autoptr (FlowsigGraph) graph =
            graph_new (FLOWSIG_MODE_AUGMENTED_CHAIN,
                (FlowsigParameters){ { a, p }, 2 }, count);
        Trial trial = { graph, count, 0, 1 };
        guint longest = p * (a - 1U);

        for (guint length = 0; length <= longest + 1; length++)
          g_assert_cmpint (survives (&trial, 1, length), ==, length <= longest);
        for (guint i = 0; i < count; i++)
          g_assert_cmpuint (flowsig_graph_get_sources (graph, i).count, <=, 5);
      }
    }
  }
}

static void
test_piggyback (void)
{
  static const FlowsigParameters choices[] = {
    { { 1, 1 }, 2 },
    { { 3, 2 }, 2 },
    { { 2, 2, 1, 2 }, 4 },
    { { 2, 3, 2, 1 }, 4 },
    { { 2, 2, 1, 1, 0, 1 }, 6 },
    { { 3, 2, 2, 2, 1, 1 }, 6 },
    { { 1, 3, 1, 2, 1, 1, 1, 3 }, 8 },
  };
  const guint count = 37;

  for (gsize i = 0; i < G_N_ELEMENTS (choices); i++) {
    g_autoptr (FlowsigGraph) graph =
        graph_new (FLOWSIG_MODE_PIGGYBACK, choices[i], count);
    guint classes = choices[i].count / 2;

    for (guint c = 0; c < classes; c++) {
      const guint8 *pair = &choices[i].values[(gsize) 2 * c];

      g_assert_true (survives (
          &(Trial){ graph, count, c, classes }, pair[0], pair[1] * classes));
    }
  }
}

static gboolean
is_record (FlowsigSlice decoded, gpointer record)
{
  return memcmp (decoded.data, record, decoded.size) == 0;
}

static void
test_any_shares_decode (void)
{
  enum
  {
    TOTAL = 10,
    SIZE = 37
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint8 record[TOTAL * SIZE];
  guint8 data[TOTAL][SIZE];

  for (gsize i = 0; i < sizeof record; i++)
    record[i] = (guint8) g_rand_int (random);
  for (guint subset = 1; subset < 1 << TOTAL; subset++) {
    FlowsigShare shares[TOTAL];
    FlowsigCode code = { .size = SIZE };

    /* The last rows of the matrix get their turn too. */
    for (guint i = 0; i < TOTAL; i++)
      if (subset & 1 << i)
        shares[code.needed++] =
            (FlowsigShare){ i < 8 ? i : FLOWSIG_MAX_SHARES - TOTAL + i,
              data[i] };
    for (guint i = 0; i < code.needed; i++)
      flowsig_code_make_share (
          &code, record, shares[i].index, (guint8 *) shares[i].data);
    g_assert_true (
        flowsig_code_decode (&code, shares, NULL, is_record, record));
  }
}

static gdouble
share_authenticated (Rig *rig, guint percent, guint rounds)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (percent);
  Loss loss = loss_in_bursts (percent, 8);
  guint received = 0, passed = 0;

  for (guint round = 0; round < rounds; round++) {
    rig_restart (rig, NULL);
    for (guint i = 0; i < rig->wire->len; i++) {
      const Sent *sent = rig->wire->pdata[i];

      if (!loss_takes_next (&loss, random)) {
        received += sent->number >= 0;
        rig_push (rig, sent);
      }
    }
    g_assert_true (rig->in_order);
    passed += g_hash_table_size (rig->passed);
  }
  return (gdouble) passed / received;
}

static void
test_expected_loss (gconstpointer chaining)
{
  Variant variant = { GPOINTER_TO_UINT (chaining), FLOWSIG_DELIVERY_CODED };

  for (guint percent = 5; percent <= 20; percent *= 2) {
    g_autoptr (Rig) rig = rig_new (variant, 128);

    flowsig_signer_set_expected_loss (rig->signer, percent);
    rig_finish (rig, 20 * 128);
    gdouble share = share_authenticated (rig, percent, 10);
    g_test_message ("%u%% loss: %.4f authenticated, at most %" G_GSIZE_FORMAT
                    " bytes",
        percent, share, rig->largest_overhead);
    g_assert_cmpfloat (share, >=, 0.9);
    if (variant.chaining == FLOWSIG_CHAINING_SAIDA) {
      g_assert_cmpfloat (share, >=, 0.97);
      g_assert_cmpuint (rig->largest_overhead, <=, 60);
      g_assert_cmpuint (rig->wire->len, ==, rig->plain->len);
    }
  }
}

/* A record that needs extra shares packs them closer, and bursts then take
 * more. */
static void
test_large_record_arrives (void)
{
  const FlowsigDeliveryWish wish = { .expected_loss = 20 };
  FlowsigPlan plan =
      flowsig_plan_delivery (FLOWSIG_MODE_EMSS, TRUE, 128, 2000, &wish);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint spacing = MAX (plan.span / plan.total, 1);
  Loss loss = loss_in_bursts (wish.expected_loss, 8);
  guint delivered = 0;

  for (guint record = 0; record < 10000; record++) {
    guint arrived = 0;

    for (guint i = 0; i < plan.total * spacing; i++) {
      gboolean lost = loss_takes_next (&loss, random);

      arrived += i % spacing == 0 && !lost;
    }
    delivered += arrived >= plan.code.needed;
  }
  g_assert_cmpuint (delivered, >=, 9700);
}

int
main (int argc, char **argv)
{
  static const gchar *const surveyed[] = { "/linked/loss/saida",
    "/linked/loss/emss", "/linked/loss/augmented-chain",
    "/linked/loss/piggyback" };

  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/linked/bursts/emss", test_emss);
  g_test_add_func ("/linked/bursts/augmented-chain", test_augmented_chain);
  g_test_add_func ("/linked/bursts/piggyback", test_piggyback);
  g_test_add_func ("/linked/large-record-arrives", test_large_record_arrives);
  g_test_add_func ("/linked/any-shares-decode", test_any_shares_decode);
  for (guint i = 0; i < G_N_ELEMENTS (surveyed); i++)
    g_test_add_data_func (surveyed[i],
        GUINT_TO_POINTER (FLOWSIG_CHAINING_SAIDA + i), test_expected_loss);
  return g_test_run ();
}
