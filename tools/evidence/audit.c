/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/audit.h"

#include "capture/tunnels.h"
#include "evidence/traffic.h"
#include "evidence/verdicts.h"

/* Enough to keep the verifier's threads busy. */
#define MAX_LAG_LENGTH 512
#define MAX_LAG_SIZE ((gsize) 2 * 1024 * 1024)

struct _Audit
{
  const Rules *rules;
  Leftovers *leftovers;
  FindingsUsed used;
  Peek peek;
  Flows *flows;
  Verdicts *verdicts;
  guint64 other_datagrams;

  /* A Held for each datagram that is not sorted yet, and their bytes. */
  GQueue lag;
  gsize lag_size;
  gboolean is_sorting;
  /* The first limit that was passed. Nothing is sorted after it. */
  GError *failure;
};

static void catch_up (gpointer data);

Audit *
audit_new (const Rules *rules, Leftovers *leftovers, GByteArray *authentic)
{
  Audit *audit = g_new0 (Audit, 1);

  audit->rules = rules;
  audit->leftovers = leftovers;
  leftovers->catch_up = catch_up;
  leftovers->lagging = audit;
  audit->peek = peek_new (rules->chainings);
  audit->flows = flows_new (&audit->used, rules, leftovers);
  audit->verdicts =
      verdicts_new (rules, audit->flows, &audit->used, &audit->peek, authentic);
  return audit;
}

void
audit_free (Audit *audit)
{
  audit->leftovers->catch_up = NULL;
  g_queue_clear_full (&audit->lag, held_unref);
  g_clear_error (&audit->failure);
  verdicts_free (audit->verdicts);
  flows_free (audit->flows);
  peek_clear (&audit->peek);
  g_free (audit);
}

static void
doubt (Audit *audit, Cause cause, const Datagram *datagram)
{
  leftovers_doubt (
      audit->leftovers, cause, &datagram->flow, frames_of (datagram));
}

static void
note_tunnel (Audit *audit, const Datagram *datagram)
{
  stretches_add (
      &audit->leftovers->unreadable[CAUSE_TUNNEL], frames_of (datagram));
}

/* For one that does not start as RTP does. Returns FALSE if it must be examined
 * all the same. */
static gboolean
pass_over (Audit *audit, const Datagram *datagram)
{
  Leftovers *leftovers = audit->leftovers;
  FlowsigSlice payload = datagram->payload;

  if (datagram->truncated ? payload.size == 0 || has_rtp_version (payload)
                          : is_disguised (&audit->peek, payload))
    return FALSE;
  if (datagram->is_joined)
    doubt (audit, CAUSE_JOINED, datagram);
  else if (is_transport_stream (payload))
    doubt (audit, CAUSE_TRANSPORT_STREAM, datagram);
  else
    stretches_add (&leftovers->other, frames_of (datagram));
  audit->other_datagrams++;
  return TRUE;
}

/* Returns FALSE if it is to be examined as a packet. */
static gboolean
set_aside (Audit *audit, Candidate *candidate, const Datagram *datagram)
{
  Nature nature = find_nature (datagram->payload, &candidate->sniffer);

  if (nature == NATURE_RTP)
    return FALSE;
  if (datagram->is_joined) {
    doubt (audit, CAUSE_JOINED, datagram);
    return TRUE;
  }
  stretches_add (nature == NATURE_FEEDBACK ? &candidate->feedback
                                           : &audit->leftovers->other,
      frames_of (datagram));
  candidate->stream->unsigned_rtcp += nature == NATURE_RTCP;
  audit->other_datagrams += nature == NATURE_OTHER;
  return TRUE;
}

static gboolean
can_be_read (const Datagram *datagram)
{
  return !datagram->truncated && starts_as_rtp (datagram->payload);
}

static void
examine (Audit *audit, Held *held)
{
  const Datagram *datagram = held_get_datagram (held);
  Candidate *candidate = flows_get (audit->flows, &datagram->flow);
  gboolean is_readable = can_be_read (datagram);

  held_join (held, candidate);
  g_autoptr (FlowsigPacket) packet =
      is_readable ? verdicts_check (audit->verdicts, held) : NULL;
  gboolean is_linked =
      is_readable && (!packet || flowsig_packet_is_linked (packet));
  gboolean has_proof =
      is_linked || (packet && place_of (packet, &(Place){ 0 }));
  gboolean is_unsigned =
      packet && flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_UNSIGNED;
  gboolean is_altered = is_readable
      ? is_unsigned && flowsig_packet_is_rtcp (packet) &&
          is_disguised (&audit->peek, datagram->payload)
      : !datagram->truncated;

  if (!has_proof && starts_as_rtp (datagram->payload) &&
      hides_rtp (datagram->payload)) {
    note_tunnel (audit, datagram);
    return;
  }
  if (is_unsigned && !is_altered && set_aside (audit, candidate, datagram))
    return;

  gboolean is_first_proof = has_proof && !candidate->has_proofs;
  candidate->has_proofs |= has_proof;
  if ((rtp_sniffer_confirms (&candidate->sniffer, datagram) &&
          !candidate->is_rtp) ||
      is_first_proof)
    flows_confirm (audit->flows, candidate);
  stretches_add (&candidate->frames, frames_of (datagram));

  if (is_linked)
    verdicts_add_linked (audit->verdicts, held, g_steal_pointer (&packet));
  else if (packet && !is_altered)
    verdicts_add_whole (audit->verdicts, held, packet);
  else
    verdicts_refuse (
        audit->verdicts, held, is_altered ? KIND_ALTERED : KIND_TRUNCATED);
}

static gboolean
check_sizes (const Audit *audit, GError **error)
{
  return flows_check_size (audit->flows, error) &&
      verdicts_check_size (audit->verdicts, error);
}

static void
sort_oldest (Audit *audit)
{
  g_autoptr (Held) held = g_queue_pop_head (&audit->lag);
  const Datagram *datagram = held_get_datagram (held);
  gboolean may_be_rtp = starts_as_rtp (datagram->payload);

  audit->lag_size -= datagram->payload.size;
  audit->is_sorting = TRUE;
  if (rules_exclude (audit->rules, &datagram->flow)) {
    stretches_add (&audit->leftovers->excluded, frames_of (datagram));
    if (may_be_rtp && !may_be_rtcp (datagram->payload))
      flows_add_excluded (audit->flows, &datagram->flow);
  } else if (!may_be_rtp && hides_rtp (datagram->payload)) {
    note_tunnel (audit, datagram);
  } else if (may_be_rtp || !pass_over (audit, datagram)) {
    examine (audit, held);
  }
  audit->is_sorting = FALSE;
  check_sizes (audit, &audit->failure);
}

static void
catch_up (gpointer data)
{
  Audit *audit = data;

  while (audit->lag.length > 0 && !audit->is_sorting && !audit->failure)
    sort_oldest (audit);
}

static gboolean
check_failure (const Audit *audit, GError **error)
{
  if (audit->failure)
    g_propagate_error (error, g_error_copy (audit->failure));
  return !audit->failure;
}

gboolean
audit_add (Audit *audit, const Datagram *datagram, GError **error)
{
  Held *held = held_new (datagram);

  if (can_be_read (datagram) && !rules_exclude (audit->rules, &datagram->flow))
    verdicts_queue (audit->verdicts, held);
  g_queue_push_tail (&audit->lag, held);
  audit->lag_size += datagram->payload.size;
  while (!audit->failure &&
      (audit->lag.length > MAX_LAG_LENGTH || audit->lag_size > MAX_LAG_SIZE))
    sort_oldest (audit);
  return check_failure (audit, error);
}

gboolean
audit_catch_up (Audit *audit, GError **error)
{
  catch_up (audit);
  return check_failure (audit, error);
}

static gint
compare_findings (gconstpointer a, gconstpointer b)
{
  const Finding *one = a, *other = b;

  return (one->from > other->from) - (one->from < other->from);
}

gboolean
audit_close (Audit *audit, Report *report, GError **error)
{
  if (!audit_catch_up (audit, error))
    return FALSE;
  verdicts_flush (audit->verdicts);
  report->other_datagrams = audit->other_datagrams;
  flows_close (audit->flows, report);
  report->leftovers = *audit->leftovers;
  if (!verdicts_close (audit->verdicts))
    g_ptr_array_add (report->notes,
        g_strdup ("The capture has too many holes to keep track of. Some "
                  "packets that came very late are counted as duplicated, and "
                  "their places as missing."));

  for (guint i = 0; i < report->streams->len; i++) {
    Stream *stream = report->streams->pdata[i];

    g_array_sort (stream->findings, compare_findings);
    for (Kind kind = 0; kind < N_KINDS; kind++)
      report->counts[kind] += stream->counts[kind];
  }
  return check_sizes (audit, error);
}
