/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/audit.h"

#include "base/bytes.h"
#include "capture/tunnels.h"
#include "evidence/carriers.h"
#include "evidence/flows.h"
#include "evidence/ledger.h"
#include "evidence/traffic.h"
#include "evidence/verifiers.h"

/* Packets that came before their signer's certificate was whole. */
#define MAX_HELD_BYTES ((gsize) 8 * 1024 * 1024)
#define MAX_SOURCES_LISTED 64
/* In place of a payload type. */
#define RTCP_SOURCE ((guint64) 128 << 32)

/* A datagram, until its verdict is final. */
typedef struct
{
  Ticket ticket;
  Candidate *candidate;
  Datagram datagram;
  /* Its number in its flow, and the flow's signed time when it came. */
  guint64 number;
  gint64 time;

  /* Only in a linked mode. */
  Claim *claim;
  gboolean has_own_share;

  /* Only while it waits for a certificate. */
  guint32 key_hint;
  GList in_all;
  GList with_hint;
  guint8 payload[];
} Held;

struct _Audit
{
  const Rules *rules;
  Leftovers *leftovers;
  GByteArray *authentic;
  Verifiers *verifiers;
  FindingsUsed used;
  Flows *flows;
  Ledger *ledger;
  guint64 other_datagrams;

  GQueue held;
  gsize held_bytes;
  /* A GQueue of Held for each key hint. */
  GHashTable *held_by_hint;

  Peek peek;
  Carriers *carriers;
};

Audit *
audit_new (const Rules *rules, Leftovers *leftovers, GByteArray *authentic)
{
  Audit *audit = g_new0 (Audit, 1);

  audit->rules = rules;
  audit->leftovers = leftovers;
  audit->authentic = authentic;
  audit->verifiers = verifiers_new (rules);
  audit->peek = peek_new (rules->chainings);
  audit->carriers = carriers_new (&audit->used);
  audit->flows = flows_new (&audit->used, rules, leftovers);
  audit->ledger = ledger_new (&audit->used);
  audit->held_by_hint = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return audit;
}

void
audit_free (Audit *audit)
{
  while (audit->held.length > 0)
    g_rc_box_release (g_queue_pop_head_link (&audit->held)->data);
  g_hash_table_unref (audit->held_by_hint);
  ledger_free (audit->ledger);
  flows_free (audit->flows);
  verifiers_free (audit->verifiers);
  peek_clear (&audit->peek);
  carriers_free (audit->carriers);
  g_free (audit);
}

static Held *
held_new (Candidate *candidate, const Datagram *datagram)
{
  Held *held = g_rc_box_alloc (sizeof *held + datagram->payload.size);

  *held = (Held){ { 0 }, candidate, *datagram, ++candidate->arrived,
    candidate->time };
  held->datagram.payload.data =
      memcpy (held->payload, datagram->payload.data, datagram->payload.size);
  return held;
}

static void
held_clear (gpointer held)
{
  g_clear_pointer (&((Held *) held)->claim, g_rc_box_release);
}

static void
held_unref (gpointer held)
{
  g_rc_box_release_full (held, held_clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Held, held_unref)

/* Returns the next packet with a verdict. Unless the datagram is linked, that is
 * its own, and there is no other. */
static FlowsigPacket *
check (Audit *audit, Held *held)
{
  verifiers_push (
      audit->verifiers, held->datagram.payload, &held->ticket, held_unref);
  return verifiers_pop (audit->verifiers);
}

static gboolean
starts_as_rtp (FlowsigSlice payload)
{
  return payload.size >= RTP_HEADER_SIZE &&
      *(const guint8 *) payload.data >> 6 == 2;
}

static Finding
locate (const Held *held, Kind kind, guint32 key_hint)
{
  const Datagram *datagram = &held->datagram;
  Finding finding = { kind, 1, held->time, held->time, datagram->frame,
    datagram->frame, -1, -1, key_hint };

  if (starts_as_rtp (datagram->payload)) {
    finding.ssrc = (gint64) flowsig_read_be (held->payload + 8, 4);
    finding.seq = (gint) flowsig_read_be (held->payload + 2, 2);
  }
  return finding;
}

static void
end_finding (Audit *audit, Candidate *candidate)
{
  flows_note (audit->flows, candidate, &(Finding){ KIND_AUTHENTIC });
}

static void
note (Audit *audit, const Held *held, Kind kind, guint32 key_hint)
{
  Candidate *candidate = held->candidate;
  Finding finding = locate (held, kind, key_hint);

  if (kind != KIND_AUTHENTIC)
    candidate->stream->counts[kind]++;
  if (candidate->neighbours.claims[0] &&
      held->number != candidate->last_noted + 1)
    end_finding (audit, candidate);
  candidate->last_noted = held->number;
  flows_note (audit->flows, candidate, &finding);
}

static void
count_authentic (Stream *stream, guint32 ssrc)
{
  guint i = 0;

  stream->counts[KIND_AUTHENTIC]++;
  while (i < stream->sources->len &&
      g_array_index (stream->sources, Source, i).ssrc != ssrc)
    i++;
  if (i == MAX_SOURCES_LISTED)
    return;
  if (i == stream->sources->len)
    g_array_append_vals (stream->sources, &(Source){ ssrc, 0 }, 1);
  g_array_index (stream->sources, Source, i).authentic++;
}

static void
mark (GByteArray *bits, guint64 number)
{
  while (bits->len <= number / 8)
    g_byte_array_append (bits, &(guint8){ 0 }, 1);
  bits->data[number / 8] |= 1 << number % 8;
}

static void
record_authentic (Audit *audit, Held *held, const FlowsigPacket *packet)
{
  Candidate *candidate = held->candidate;
  Stream *stream = candidate->stream;
  const guint8 *header = held->payload;
  gboolean is_rtcp = flowsig_packet_is_rtcp (packet) &&
      !rtp_sniffer_takes (&candidate->sniffer, held->datagram.payload);
  Arrival arrival = { stream, .frame = held->datagram.frame,
    .source = is_rtcp ? RTCP_SOURCE | flowsig_read_be (header + 4, 4)
                      : rtp_get_source (header),
    .is_rtcp = flowsig_packet_is_rtcp (packet),
    .tag = flowsig_read_be (header + 1, 7),
    .horizon = held->claim ? held->time : G_MAXINT64 };
  gboolean is_copy;

  place_of (packet, &arrival.place);
  Kind kind = ledger_record (audit->ledger, &arrival, &is_copy);
  gint64 time = arrival.place.time;

  if (!is_copy) {
    count_authentic (stream, (guint32) arrival.source);
    stream->with_unsigned_values += flowsig_packet_has_unsigned_values (packet);
  }
  if (!is_rtcp)
    flows_add_source (audit->flows, arrival.source);
  stream->copies += is_copy && kind != KIND_DUPLICATED;
  if (audit->authentic && kind != KIND_DUPLICATED)
    mark (audit->authentic, held->datagram.number);
  candidate->time = held->claim ? MAX (candidate->time, time) : time;
  held->time = time;
  note (audit, held, kind, 0);
}

static void
record (Audit *audit, Held *held, const FlowsigPacket *packet)
{
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
  const gchar *problem = flowsig_packet_get_certificate_problem (packet);

  if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
    record_authentic (audit, held, packet);
    return;
  }

  Kind kind = kind_of_refusal (packet);
  if (verdict == FLOWSIG_VERDICT_UNKNOWN_KEY && problem)
    held->candidate->stream->certificate_problem = problem;
  note (audit, held, kind,
      verdict == FLOWSIG_VERDICT_UNKNOWN_KEY
          ? flowsig_packet_get_key_hint (packet)
          : 0);
}

/* Checks the packet again, and for good. */
static void
release (Audit *audit, Held *held)
{
  gpointer hint = GUINT_TO_POINTER (held->key_hint);
  GQueue *with_hint = g_hash_table_lookup (audit->held_by_hint, hint);

  g_queue_unlink (&audit->held, &held->in_all);
  g_queue_unlink (with_hint, &held->with_hint);
  if (with_hint->length == 0)
    g_hash_table_remove (audit->held_by_hint, hint);
  audit->held_bytes -= sizeof *held + held->datagram.payload.size;

  g_autoptr (FlowsigPacket) packet = check (audit, held);
  held->time = held->candidate->time;
  record (audit, held, packet);
  held_unref (held);
}

static void
hold (Audit *audit, Held *held, guint32 key_hint)
{
  GQueue *with_hint =
      g_hash_table_lookup (audit->held_by_hint, GUINT_TO_POINTER (key_hint));

  held->key_hint = key_hint;
  held->in_all.data = held->with_hint.data = g_rc_box_acquire (held);

  if (!with_hint) {
    with_hint = g_new0 (GQueue, 1);
    g_hash_table_insert (
        audit->held_by_hint, GUINT_TO_POINTER (key_hint), with_hint);
  }
  g_queue_push_tail_link (with_hint, &held->with_hint);
  g_queue_push_tail_link (&audit->held, &held->in_all);
  audit->held_bytes += sizeof *held + held->datagram.payload.size;
  while (audit->held_bytes > MAX_HELD_BYTES)
    release (audit, g_queue_peek_head (&audit->held));
}

static void
add_whole (Audit *audit, Held *held, const FlowsigPacket *packet)
{
  guint32 key_hint = flowsig_packet_get_key_hint (packet);
  GQueue *waiting;

  if (audit->rules->issuers &&
      flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_UNKNOWN_KEY) {
    hold (audit, held, key_hint);
    return;
  }
  while (flowsig_packet_get_signer (packet) &&
      (waiting = g_hash_table_lookup (
           audit->held_by_hint, GUINT_TO_POINTER (key_hint))))
    release (audit, g_queue_peek_head (waiting));
  record (audit, held, packet);
}

/* A false record says nothing against packets that held no share of it. */
static void
record_linked (
    Audit *audit, const FlowsigPacket *packet, GHashTable *with_record)
{
  Held *held = flowsig_packet_get_user_data (packet);
  const Claim *claim = held->claim;
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
  gboolean false_record = verdict == FLOWSIG_VERDICT_BAD_SIGNATURE &&
      !g_hash_table_contains (with_record, &claim->block);

  if (false_record)
    carriers_blame (audit->carriers, &claim->block);
  if (false_record ? held->has_own_share
                   : verdict != FLOWSIG_VERDICT_UNPROVED) {
    record (audit, held, packet);
  } else if (claim_is_false (claim)) {
    note (audit, held, KIND_ALTERED, 0);
  } else {
    ledger_excuse (audit->ledger, claim);
    note (audit, held, KIND_UNPROVED, 0);
  }
}

/* Takes `packet` and all that follow it. A bad signature is a packet's own if
 * its block was just added to, or has other verdicts. Otherwise the verifier
 * has given up on the block's record. */
static void
collect_linked (
    Audit *audit, FlowsigPacket *packet, BlockName *added_to, guint n_added_to)
{
  if (!packet)
    return;

  g_autoptr (GPtrArray) packets =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_packet_unref);
  g_autoptr (GHashTable) with_record =
      g_hash_table_new (block_name_hash, block_name_equal);
  for (guint i = 0; i < n_added_to; i++)
    g_hash_table_add (with_record, &added_to[i]);
  for (; packet; packet = verifiers_pop (audit->verifiers)) {
    const Held *held = flowsig_packet_get_user_data (packet);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_AUTHENTIC)
      carriers_prove (audit->carriers, packet, &held->datagram);
    if (verdict == FLOWSIG_VERDICT_CARRIER) {
      Finding finding = locate (held, KIND_ALTERED, 0);

      carriers_add (audit->carriers, held->candidate->stream, packet,
          &held->datagram, &finding);
      flowsig_packet_unref (packet);
      continue;
    }
    g_ptr_array_add (packets, packet);
    if (verdict != FLOWSIG_VERDICT_BAD_SIGNATURE)
      g_hash_table_add (with_record, &held->claim->block);
  }
  for (guint i = 0; i < packets->len; i++)
    record_linked (audit, packets->pdata[i], with_record);
}

/* `packet` is the first, if any, to get its verdict since `held` was pushed. */
static void
add_linked (Audit *audit, Held *held, FlowsigPacket *packet)
{
  const Peek *peek = &audit->peek;

  peek_at (&audit->peek, held->datagram.payload);
  BlockName blocks[] = { peek->place.block, peek->shared };
  if (peek->is_carrier) {
    held->candidate->arrived--;
  } else {
    held->claim = neighbours_add (
        &held->candidate->neighbours, &peek->place, held->payload);
    held->has_own_share =
        peek->has_share && block_name_equal (&blocks[0], &blocks[1]);
  }
  collect_linked (audit, packet, blocks, G_N_ELEMENTS (blocks));
}

static Stretches
frames_of (const Datagram *datagram)
{
  return (Stretches){ 1, datagram->n_frames, datagram->frame };
}

static void
doubt (Audit *audit, Cause cause, const Datagram *datagram)
{
  leftovers_doubt (
      audit->leftovers, cause, &datagram->flow, frames_of (datagram));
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

static void
examine (Audit *audit, const Datagram *datagram)
{
  Candidate *candidate = flows_get (audit->flows, &datagram->flow);
  g_autoptr (Held) held = held_new (candidate, datagram);
  gboolean is_readable =
      !datagram->truncated && starts_as_rtp (datagram->payload);
  g_autoptr (FlowsigPacket) packet = is_readable ? check (audit, held) : NULL;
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

  if (!has_proof && hides_rtp (datagram->payload)) {
    stretches_add (
        &audit->leftovers->unreadable[CAUSE_TUNNEL], frames_of (datagram));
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
    add_linked (audit, held, g_steal_pointer (&packet));
  else if (packet && !is_altered)
    add_whole (audit, held, packet);
  else
    note (audit, held, is_altered ? KIND_ALTERED : KIND_TRUNCATED, 0);
}

static gboolean
check_sizes (const Audit *audit, GError **error)
{
  return flows_check_size (audit->flows, error) &&
      ledger_check_size (audit->ledger, error);
}

gboolean
audit_add (Audit *audit, const Datagram *datagram, GError **error)
{
  gboolean may_be_rtp = starts_as_rtp (datagram->payload);

  if (rules_exclude (audit->rules, &datagram->flow)) {
    stretches_add (&audit->leftovers->excluded, frames_of (datagram));
    if (may_be_rtp && !may_be_rtcp (datagram->payload))
      flows_add_excluded (audit->flows, &datagram->flow);
  } else if (may_be_rtp || hides_rtp (datagram->payload) ||
      !pass_over (audit, datagram)) {
    examine (audit, datagram);
  }
  return check_sizes (audit, error);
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
  verifiers_flush (audit->verifiers);
  collect_linked (audit, verifiers_pop (audit->verifiers), NULL, 0);
  while (audit->held.length > 0)
    release (audit, g_queue_peek_head (&audit->held));
  carriers_close (audit->carriers);
  report->other_datagrams = audit->other_datagrams;
  flows_close (audit->flows, report);
  report->leftovers = *audit->leftovers;
  if (!ledger_close (audit->ledger))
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
