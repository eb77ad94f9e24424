/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/recovery.h"

/* One decoding, which may give several records to try. */
typedef struct
{
  FlowsigRecovery *recovery;
  const FlowsigHoldOwner *owner;
  FlowsigPacket *packet;
  gint64 now;

  /* The draw that it won to be decoded covers one signature check too. */
  gboolean has_drawn;
  /* The record would be worth a check even if it were someone's copy. */
  gboolean brought_news;
  FlowsigLinkedBlock *linked;
} Attempt;

static FlowsigRefusal
check_record (Attempt *attempt, const FlowsigTrustedKey *trusted,
    FlowsigRecord *record, FlowsigSlice padded)
{
  const FlowsigTrust *trust = attempt->owner->trust;
  const FlowsigHeader *header = &record->header;
  FlowsigBlock *known;

  if (!flowsig_record_parse (
          record, padded, trusted->key->material.signature_size))
    return FLOWSIG_REFUSAL_BAD_SIGNATURE;
  if (!attempt->has_drawn &&
      flowsig_gate_flood (
          trust->gates, trusted->history, trusted->key, header, attempt->now))
    return FLOWSIG_REFUSAL_THROTTLED;

  attempt->has_drawn = FALSE;
  attempt->linked =
      flowsig_linked_block_open (record, padded, trusted->key, trust->context);
  attempt->brought_news = attempt->linked &&
      !flowsig_gate_age (trust->gates, header, attempt->now) &&
      !flowsig_gate_replay (trusted->history, header, 0, &known) && !known;
  flowsig_gates_count_check (
      trust->gates, trusted->key, !attempt->brought_news);
  return attempt->linked ? FLOWSIG_REFUSAL_UNPROVED
                         : FLOWSIG_REFUSAL_BAD_SIGNATURE;
}

static gboolean
try_record (FlowsigSlice padded, gpointer data)
{
  Attempt *attempt = data;
  FlowsigRecovery *recovery = attempt->recovery;
  const FlowsigHoldOwner *owner = attempt->owner;
  const GPtrArray *keys = owner->trust->found;
  FlowsigRecord record = { attempt->packet->proof.header };
  gint64 time_ms =
      flowsig_record_parse (&record, padded, 0) ? record.header.time_ms : -1;

  if (recovery->time_ms < 0)
    recovery->time_ms = time_ms;
  recovery->failure = owner->rules->find_keys (
      owner->verifier, attempt->packet, time_ms, attempt->now);
  for (guint i = 0; i < keys->len && !attempt->linked; i++)
    recovery->failure = check_record (attempt, keys->pdata[i], &record, padded);
  return attempt->linked != NULL;
}

/* What pays for decoding, and the cost of the check that follows. */
static FlowsigWork
classify (const FlowsigHoldOwner *owner, FlowsigPacket *packet, gint64 now,
    gdouble *check_cost)
{
  const FlowsigHeader *header = &packet->proof.header;
  const GPtrArray *keys = owner->trust->found;
  FlowsigWork work = FLOWSIG_WORK_CHECKS;

  *check_cost = 1;
  owner->rules->find_keys (owner->verifier, packet, -1, now);
  for (guint i = 0; i < keys->len; i++) {
    const FlowsigTrustedKey *trusted = keys->pdata[i];
    const FlowsigTracker *tracker =
        flowsig_history_get_tracker (trusted->history, header->instance);

    *check_cost = MAX (*check_cost, flowsig_check_cost (trusted->key));
    if (tracker && flowsig_tracker_expects_record (tracker, header->counter))
      work = FLOWSIG_WORK_RECORDS;
  }
  return work;
}

/* A nonce shows only after decoding, which can cost more than a check. A block
 * that loses the draw enters it again with its next packet. */
FlowsigLinkedBlock *
flowsig_recover (FlowsigRecovery *recovery, const FlowsigHoldOwner *owner,
    FlowsigPacket *packet, gint64 now)
{
  for (gdouble cost;
       (cost = flowsig_collector_estimate (recovery->collector)) > 0;) {
    gdouble check_cost;
    FlowsigWork work = classify (owner, packet, now, &check_cost);
    FlowsigThrottle *throttle = &owner->trust->gates->throttles[work];
    Attempt attempt = { recovery, owner, packet, now,
      .has_drawn = work == FLOWSIG_WORK_CHECKS };

    if (!flowsig_throttle_allows (throttle, cost + check_cost, now)) {
      recovery->failure = FLOWSIG_REFUSAL_THROTTLED;
      break;
    }

    gboolean found =
        flowsig_collector_offer (recovery->collector, try_record, &attempt);
    if (!attempt.brought_news)
      flowsig_throttle_charge (throttle, cost);
    if (found)
      return attempt.linked;
  }
  return NULL;
}
