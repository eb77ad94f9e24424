/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The gates. Each can refuse a packet, and none can pass one. */
#pragma once

#include "gate/replay.h"

/* Each has its own throttle, so that a flood of one starves no other. */
typedef enum
{
  FLOWSIG_WORK_CHECKS,
  /* Decoding the records that a verified flow is about to send. */
  FLOWSIG_WORK_RECORDS,
  FLOWSIG_WORK_CERTIFICATES,
  FLOWSIG_N_WORKS,
} FlowsigWork;

typedef struct
{
  /* A bit for each FlowsigChaining. */
  guint chainings;
  gint64 max_age_ms;
  FlowsigReplay *replay;
  FlowsigThrottle throttles[FLOWSIG_N_WORKS];
  guint64 signature_checks;
} FlowsigGates;

/* The header's mode is a known one. */
static inline FlowsigRefusal
flowsig_gate_chaining (const FlowsigGates *gates, const FlowsigHeader *header)
{
  return gates->chainings >> (header->mode - FLOWSIG_MODE_TREE) & 1
      ? FLOWSIG_NO_REFUSAL
      : FLOWSIG_REFUSAL_WRONG_CHAINING;
}

static inline FlowsigRefusal
flowsig_gate_age (
    const FlowsigGates *gates, const FlowsigHeader *header, gint64 now)
{
  gint64 skew_ms = now / G_TIME_SPAN_MILLISECOND - header->time_ms;

  return gates->max_age_ms > 0 && ABS (skew_ms) > gates->max_age_ms
      ? FLOWSIG_REFUSAL_STALE
      : FLOWSIG_NO_REFUSAL;
}

/* Refuses a signature check to a block that has not verified, in a flood. */
FlowsigRefusal flowsig_gate_flood (FlowsigGates *gates, FlowsigHistory *history,
    const FlowsigKey *key, const FlowsigHeader *header, gint64 now)
    G_GNUC_WARN_UNUSED_RESULT;

/* After each signature check. */
void flowsig_gates_count_check (
    FlowsigGates *gates, const FlowsigKey *key, gboolean was_wasted);

/* In P-256 checks. */
gdouble flowsig_check_cost (const FlowsigKey *key);
