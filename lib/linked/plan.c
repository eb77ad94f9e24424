/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loss follows the survey's two-state model, with bursts that average 8. */
#include "linked/plan.h"

#define MEAN_BURST 8.0
#define TARGET 0.98
/* Larger records take more shares, not larger ones, until these run out. The
 * smallest record of EMSS fits in one. */
#define SHARE_SIZE 130
#define MAX_NEEDED 200
/* More would save little for a record of a few hashes. */
#define GRAPH_SHARES 32

#define DIVIDE_UP(a, b) (((a) + (b) -1) / (b))

/* The chance of each number of arrivals so far, by the fate of the last share.
 */
typedef struct
{
  gdouble lost_after_lost;
  gdouble lost_after_arrived;
  guint spacing;
  guint sent;
  gdouble arrived[FLOWSIG_MAX_SHARES + 1];
  gdouble lost[FLOWSIG_MAX_SHARES + 1];
} Odds;

static gdouble
power (gdouble base, guint exponent)
{
  gdouble result = 1;

  while (exponent-- > 0)
    result *= base;
  return result;
}

static void
odds_init (Odds *odds, gdouble loss, guint spacing)
{
  gdouble memory = power (1 - 1 / (MEAN_BURST * (1 - loss)), spacing);

  *odds = (Odds){ loss + (1 - loss) * memory, loss * (1 - memory), spacing, 1 };
  odds->arrived[1] = 1 - loss;
  odds->lost[0] = loss;
}

static void
odds_send (Odds *odds)
{
  for (guint n = odds->sent++ + 1; n-- > 0;) {
    gdouble arrived = odds->arrived[n];

    odds->arrived[n + 1] = arrived * (1 - odds->lost_after_arrived) +
        odds->lost[n] * (1 - odds->lost_after_lost);
    odds->lost[n] = arrived * odds->lost_after_arrived +
        odds->lost[n] * odds->lost_after_lost;
  }
}

/* The most shares that arrive with the target chance. Where the block's own
 * packets are the shares, an outcome matters as much as it has packets. */
static guint
odds_dependable (const Odds *odds, gboolean by_packet)
{
  gdouble all = 0, enough = 0;
  guint n;

  for (n = 0; n <= odds->sent; n++)
    all += (odds->arrived[n] + odds->lost[n]) * (by_packet ? n : 1);
  for (n = odds->sent; n > 0; n--) {
    enough += (odds->arrived[n] + odds->lost[n]) * (by_packet ? n : 1);
    if (enough >= TARGET * all)
      break;
  }
  return n;
}

static guint
most_shares (const FlowsigPlan *plan, guint needed)
{
  /* Shares that no packet carries cost a packet each. */
  return MIN (MAX (plan->span, 2 * needed), FLOWSIG_MAX_SHARES);
}

/* More shares in one span lie closer together, which changes all the odds. */
static void
odds_follow (Odds *odds, const FlowsigPlan *plan, guint percent)
{
  guint spacing = MAX (plan->span / plan->total, 1);

  if (spacing != odds->spacing)
    odds_init (odds, percent / 100.0, spacing);
  while (odds->sent < plan->total)
    odds_send (odds);
}

static void
plan_coded (FlowsigPlan *plan, guint fewest, gboolean own_packets,
    const FlowsigDeliveryWish *wish)
{
  gboolean by_packet = own_packets && plan->total >= plan->span;
  Odds odds = { .spacing = 0 };

  odds_follow (&odds, plan, wish->expected_loss);
  plan->code.needed = MAX (
      wish->needed ? wish->needed : odds_dependable (&odds, by_packet), fewest);
  while (!wish->total && plan->total < most_shares (plan, plan->code.needed) &&
      odds_dependable (&odds, by_packet) < plan->code.needed) {
    plan->total++;
    odds_follow (&odds, plan, wish->expected_loss);
  }
  plan->total = MAX (plan->total, plan->code.needed);
}

static void
plan_repeats (FlowsigPlan *plan, guint fewest, const FlowsigDeliveryWish *wish)
{
  guint parts = plan->code.needed = MAX (wish->needed, fewest);
  guint copies = 1;

  while (parts * (copies + 1) <= most_shares (plan, parts) &&
      power (1 - power (wish->expected_loss / 100.0, copies), parts) < TARGET)
    copies++;
  plan->total = wish->total ? MAX (wish->total, parts) : parts * copies;
}

static guint
fewest_parts (FlowsigMode mode, gsize record_size)
{
  return mode == FLOWSIG_MODE_ONE_TIME_CHAIN
      ? 1
      : (guint) MIN (DIVIDE_UP (record_size, SHARE_SIZE), MAX_NEEDED);
}

FlowsigPlan
flowsig_plan_delivery (FlowsigMode mode, gboolean is_streamed, guint count,
    gsize record_size, const FlowsigDeliveryWish *wish)
{
  guint fewest = fewest_parts (mode, record_size);
  FlowsigPlan plan = { .code.repeats = wish->repeats,
    .span = is_streamed ? MAX (count / 2, 1) : count };

  plan.total = wish->total
      ? wish->total
      : MIN (plan.span,
            mode == FLOWSIG_MODE_SAIDA ? FLOWSIG_MAX_SHARES : GRAPH_SHARES);
  /* A chain ends at its first loss, so its record goes first, and once. */
  if (mode == FLOWSIG_MODE_HASH_CHAIN || mode == FLOWSIG_MODE_ONE_TIME_CHAIN)
    plan = (FlowsigPlan){ { TRUE, fewest }, fewest, MIN (fewest, count) };
  else if (wish->repeats)
    plan_repeats (&plan, fewest, wish);
  else
    plan_coded (&plan, fewest, !is_streamed, wish);

  g_assert (plan.code.needed > 0);
  plan.code.size = DIVIDE_UP (record_size, plan.code.needed);
  return plan;
}

gsize
flowsig_plan_max_share_size (FlowsigMode mode, gsize record_size)
{
  return MAX (MIN (record_size, SHARE_SIZE),
      DIVIDE_UP (record_size, fewest_parts (mode, record_size)));
}
