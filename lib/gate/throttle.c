/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/throttle.h"

void
flowsig_throttle_set_rate (FlowsigThrottle *throttle, guint rate)
{
  if (rate < throttle->rate)
    throttle->debt = MIN (throttle->debt, rate);
  throttle->rate = rate;
}

gboolean
flowsig_throttle_is_strained (FlowsigThrottle *throttle, gint64 now)
{
  /* A clock that steps back pays nothing off. */
  gdouble seconds = MAX ((gdouble) now - (gdouble) throttle->updated_at, 0) /
      G_TIME_SPAN_SECOND;

  throttle->updated_at = now;
  throttle->debt = MAX (throttle->debt - seconds * throttle->rate, 0);
  return throttle->debt > throttle->rate / 2;
}

gboolean
flowsig_throttle_draw (FlowsigThrottle *throttle, gdouble cost)
{
  return g_rand_double (throttle->random) * cost * throttle->rate / 2 <
      throttle->rate - throttle->debt;
}

gboolean
flowsig_throttle_allows (FlowsigThrottle *throttle, gdouble cost, gint64 now)
{
  return !flowsig_throttle_is_strained (throttle, now) ||
      flowsig_throttle_draw (throttle, cost);
}

void
flowsig_throttle_charge (FlowsigThrottle *throttle, gdouble cost)
{
  /* Work that needed no draw must not run up a debt that outlasts the flood. */
  if (throttle->rate > 0)
    throttle->debt =
        MAX (throttle->debt, MIN (throttle->debt, throttle->rate) + cost);
}

gboolean
flowsig_throttle_take (FlowsigThrottle *throttle, gint64 now)
{
  if (flowsig_throttle_is_strained (throttle, now) &&
      throttle->debt + 1 > throttle->rate)
    return FALSE;
  throttle->debt++;
  return TRUE;
}
