/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Bounds the work that is wasted on forgeries. Costs are in P-256 checks.
 *
 * Near the bound, work goes by lot: with a queue, a forger could time its
 * packets to take every turn. */
#pragma once

#include <glib.h>

/* `random` is NULL in one that never draws. */
typedef struct
{
  /* What may be wasted in a second, or 0 for no bound. */
  gdouble rate;
  /* What has been wasted, less what time has paid off. */
  gdouble debt;
  gint64 updated_at;
  GRand *random;
} FlowsigThrottle;

void flowsig_throttle_set_rate (FlowsigThrottle *throttle, guint rate);

/* Until it is, any work may be done without a draw. */
gboolean flowsig_throttle_is_strained (FlowsigThrottle *throttle, gint64 now);

/* Whether work of this cost may be done. Its chance is inversely proportional
 * to the cost, so no kind of forgery drains the throttle faster than another.
 */
gboolean flowsig_throttle_draw (FlowsigThrottle *throttle, gdouble cost)
    G_GNUC_WARN_UNUSED_RESULT;

/* Whether it is not strained, or else the draw is won. */
gboolean flowsig_throttle_allows (FlowsigThrottle *throttle, gdouble cost,
    gint64 now) G_GNUC_WARN_UNUSED_RESULT;

void flowsig_throttle_charge (FlowsigThrottle *throttle, gdouble cost);

/* Without a draw: whether one more of `rate` calls a second may be made. */
gboolean flowsig_throttle_take (FlowsigThrottle *throttle, gint64 now)
    G_GNUC_WARN_UNUSED_RESULT;
