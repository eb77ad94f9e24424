/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/recovery.h"

#include "key/key-private.h"

/* One decoding, which may give several records to try. */
typedef struct
{
  FlowsigRecovery *recovery;
  /* The draw that it won to be decoded covers one signature check too. */
  gboolean has_drawn;
  gboolean brought_news;
  FlowsigProved *proved;
} Attempt;

static void
check_record (Attempt *attempt, FlowsigTrustedKey *trusted,
    FlowsigRecord *record, FlowsigSlice padded)
{
  FlowsigRecovery *recovery = attempt->recovery;
  FlowsigJudge *judge = recovery->judge;

  recovery->failure = FLOWSIG_VERDICT_BAD_SIGNATURE;
  if (!flowsig_record_parse (
          record, padded, trusted->key->material.signature_size))
    return;
  if (!attempt->has_drawn &&
      !flowsig_judge_may_check (
          judge, trusted, &record->header, recovery->now)) {
    recovery->failure = FLOWSIG_VERDICT_THROTTLED;
    return;
  }

  attempt->has_drawn = FALSE;
  judge->signature_checks++;
  attempt->proved =
      flowsig_proved_new (record, padded, trusted->key, judge->context);
  attempt->brought_news = attempt->proved &&
      flowsig_judge_is_news (judge, trusted, &record->header, recovery->now);
  if (!attempt->brought_news)
    flowsig_judge_charge (judge, trusted->key);
}

static gboolean
try_record (FlowsigSlice padded, gpointer data)
{
  Attempt *attempt = data;
  FlowsigRecovery *recovery = attempt->recovery;
  FlowsigPacket *packet = recovery->packet;
  gboolean audits = recovery->judge->audits;
  FlowsigRecord record = { .header = { .key_hint = packet->key_hint,
                               .instance = packet->instance,
                               .counter = packet->counter } };

  if (audits && flowsig_record_parse (&record, padded, 0)) {
    recovery->recorded_time = record.header.time_ms * G_TIME_SPAN_MILLISECOND;
    if (*recovery->time_ms < 0)
      *recovery->time_ms = record.header.time_ms;
    if (recovery->trust->certified)
      flowsig_certified_retry (recovery->trust->certified, packet->key_hint,
          recovery->recorded_time);
  }
  recovery->failure = flowsig_trust_find (recovery->trust, packet,
      audits ? recovery->recorded_time : recovery->now);

  const GPtrArray *keys = recovery->trust->found;
  for (guint i = 0; i < keys->len && !attempt->proved; i++)
    check_record (attempt, keys->pdata[i], &record, padded);
  return attempt->proved != NULL;
}

/* What pays for decoding, and the cost of the check that follows. */
static FlowsigWork
classify (FlowsigRecovery *recovery, gdouble *check_cost)
{
  FlowsigPacket *packet = recovery->packet;
  FlowsigWork work = FLOWSIG_WORK_CHECKS;

  *check_cost = 1;
  if (recovery->judge->audits)
    return work;

  flowsig_trust_find (recovery->trust, packet, recovery->now);
  for (guint i = 0; i < recovery->trust->found->len; i++) {
    FlowsigTrustedKey *trusted = recovery->trust->found->pdata[i];

    *check_cost = MAX (*check_cost, flowsig_check_cost (trusted->key));
    if (flowsig_judge_expects (
            recovery->judge, trusted, packet->instance, packet->counter))
      work = FLOWSIG_WORK_RECORDS;
  }
  return work;
}

/* A nonce shows only after decoding, which can cost more than a check. A block
 * that loses the draw enters it again with its next packet. */
FlowsigProved *
flowsig_recover (FlowsigRecovery *recovery, FlowsigCollector *collector)
{
  for (gdouble cost; (cost = flowsig_collector_estimate (collector)) > 0;) {
    gdouble check_cost;
    FlowsigWork work = classify (recovery, &check_cost);
    FlowsigThrottle *throttle = &recovery->judge->throttles[work];
    Attempt attempt = { recovery, .has_drawn = work == FLOWSIG_WORK_CHECKS };

    if (!flowsig_throttle_allows (throttle, cost + check_cost, recovery->now)) {
      recovery->failure = FLOWSIG_VERDICT_THROTTLED;
      break;
    }

    gboolean found = flowsig_collector_offer (collector, try_record, &attempt);
    if (!attempt.brought_news)
      flowsig_throttle_charge (throttle, cost);
    if (found)
      return attempt.proved;
  }
  return NULL;
}
