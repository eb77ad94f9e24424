/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/gate.h"

/* The size of key that a scheme states its cost for. */
#define USUAL_BITS 3072

gdouble
flowsig_check_cost (const FlowsigKey *key)
{
  gdouble growth = MAX (key->material.bits / (gdouble) USUAL_BITS, 1);

  return MAX (key->material.scheme->check_cost, 1) * growth * growth;
}

FlowsigRefusal
flowsig_gate_flood (FlowsigGates *gates, FlowsigHistory *history,
    const FlowsigKey *key, const FlowsigHeader *header, gint64 now)
{
  FlowsigThrottle *throttle = &gates->throttles[FLOWSIG_WORK_CHECKS];

  if (!flowsig_throttle_is_strained (throttle, now))
    return FLOWSIG_NO_REFUSAL;

  FlowsigTracker *tracker =
      flowsig_history_get_tracker (history, header->instance);
  return (tracker && flowsig_tracker_vouches (tracker, header, throttle)) ||
          flowsig_throttle_draw (throttle, flowsig_check_cost (key))
      ? FLOWSIG_NO_REFUSAL
      : FLOWSIG_REFUSAL_THROTTLED;
}

void
flowsig_gates_count_check (
    FlowsigGates *gates, const FlowsigKey *key, gboolean was_wasted)
{
  gates->signature_checks++;
  if (was_wasted)
    flowsig_throttle_charge (
        &gates->throttles[FLOWSIG_WORK_CHECKS], flowsig_check_cost (key));
}
