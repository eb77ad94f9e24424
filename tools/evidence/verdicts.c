/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/verdicts.h"

#include "base/bytes.h"
#include "evidence/carriers.h"
#include "evidence/ledger.h"
#include "evidence/verifiers.h"

/* Packets that came before their signer's certificate was whole. */
#define MAX_HELD_BYTES ((gsize) 8 * 1024 * 1024)
#define MAX_SOURCES_LISTED 64
/* In place of a payload type. */
#define RTCP_SOURCE ((guint64) 128 << 32)

struct _Held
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
};

struct _Verdicts
{
  const Rules *rules;
  Flows *flows;
  Peek *peek;
  GByteArray *authentic;
  Verifiers *verifiers;
  Ledger *ledger;
  Carriers *carriers;

  GQueue held;
  gsize held_bytes;
  /* A GQueue of Held for each key hint. */
  GHashTable *held_by_hint;
};

Verdicts *
verdicts_new (const Rules *rules, Flows *flows, FindingsUsed *used, Peek *peek,
    GByteArray *authentic)
{
  Verdicts *self = g_new (Verdicts, 1);

  *self = (Verdicts){ rules, flows, peek, authentic, verifiers_new (rules),
    ledger_new (used), carriers_new (used),
    .held_by_hint = g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  return self;
}

void
verdicts_free (Verdicts *self)
{
  while (self->held.length > 0)
    g_rc_box_release (g_queue_pop_head_link (&self->held)->data);
  g_hash_table_unref (self->held_by_hint);
  ledger_free (self->ledger);
  verifiers_free (self->verifiers);
  carriers_free (self->carriers);
  g_free (self);
}

Held *
held_new (const Datagram *datagram)
{
  Held *held = g_rc_box_alloc (sizeof *held + datagram->payload.size);

  *held = (Held){ .datagram = *datagram };
  held->datagram.payload.data =
      memcpy (held->payload, datagram->payload.data, datagram->payload.size);
  return held;
}

const Datagram *
held_get_datagram (const Held *held)
{
  return &held->datagram;
}

void
held_join (Held *held, Candidate *candidate)
{
  held->candidate = candidate;
  held->number = ++candidate->arrived;
  held->time = candidate->time;
}

static void
held_clear (gpointer held)
{
  g_clear_pointer (&((Held *) held)->claim, g_rc_box_release);
}

void
held_unref (gpointer held)
{
  g_rc_box_release_full (held, held_clear);
}

void
verdicts_queue (Verdicts *self, Held *held)
{
  verifiers_queue (
      self->verifiers, held->datagram.payload, &held->ticket, held_unref);
}

FlowsigPacket *
verdicts_check (Verdicts *self, Held *held)
{
  verifiers_push (
      self->verifiers, held->datagram.payload, &held->ticket, held_unref);
  return verifiers_pop (self->verifiers);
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
end_finding (Verdicts *self, Candidate *candidate)
{
  flows_note (self->flows, candidate, &(Finding){ KIND_AUTHENTIC });
}

static void
note (Verdicts *self, const Held *held, Kind kind, guint32 key_hint)
{
  Candidate *candidate = held->candidate;
  Finding finding = locate (held, kind, key_hint);

  if (kind != KIND_AUTHENTIC)
    candidate->stream->counts[kind]++;
  if (candidate->neighbours.claims[0] &&
      held->number != candidate->last_noted + 1)
    end_finding (self, candidate);
  candidate->last_noted = held->number;
  flows_note (self->flows, candidate, &finding);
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
record_authentic (Verdicts *self, Held *held, const FlowsigPacket *packet)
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
  Kind kind = ledger_record (self->ledger, &arrival, &is_copy);
  gint64 time = arrival.place.time;

  if (!is_copy) {
    count_authentic (stream, (guint32) arrival.source);
    stream->with_unsigned_values += flowsig_packet_has_unsigned_values (packet);
  }
  if (!is_rtcp)
    flows_add_source (self->flows, arrival.source);
  stream->copies += is_copy && kind != KIND_DUPLICATED;
  if (self->authentic && kind != KIND_DUPLICATED)
    mark (self->authentic, held->datagram.number);
  candidate->time = held->claim ? MAX (candidate->time, time) : time;
  held->time = time;
  note (self, held, kind, 0);
}

static void
record (Verdicts *self, Held *held, const FlowsigPacket *packet)
{
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

  if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
    record_authentic (self, held, packet);
    return;
  }

  Kind kind = kind_of_refusal (packet);
  if (verdict == FLOWSIG_VERDICT_UNKNOWN_KEY)
    stream_note_certificate (held->candidate->stream, packet);
  note (self, held, kind,
      verdict == FLOWSIG_VERDICT_UNKNOWN_KEY
          ? flowsig_packet_get_key_hint (packet)
          : 0);
}

/* Checks the packet again, and for good. */
static void
release (Verdicts *self, Held *held)
{
  gpointer hint = GUINT_TO_POINTER (held->key_hint);
  GQueue *with_hint = g_hash_table_lookup (self->held_by_hint, hint);

  g_queue_unlink (&self->held, &held->in_all);
  g_queue_unlink (with_hint, &held->with_hint);
  if (with_hint->length == 0)
    g_hash_table_remove (self->held_by_hint, hint);
  self->held_bytes -= sizeof *held + held->datagram.payload.size;

  g_autoptr (FlowsigPacket) packet = verdicts_check (self, held);
  held->time = held->candidate->time;
  record (self, held, packet);
  held_unref (held);
}

static void
hold (Verdicts *self, Held *held, guint32 key_hint)
{
  GQueue *with_hint =
      g_hash_table_lookup (self->held_by_hint, GUINT_TO_POINTER (key_hint));

  held->key_hint = key_hint;
  held->in_all.data = held->with_hint.data = g_rc_box_acquire (held);

  if (!with_hint) {
    with_hint = g_new0 (GQueue, 1);
    g_hash_table_insert (
        self->held_by_hint, GUINT_TO_POINTER (key_hint), with_hint);
  }
  g_queue_push_tail_link (with_hint, &held->with_hint);
  g_queue_push_tail_link (&self->held, &held->in_all);
  self->held_bytes += sizeof *held + held->datagram.payload.size;
  while (self->held_bytes > MAX_HELD_BYTES)
    release (self, g_queue_peek_head (&self->held));
}

void
verdicts_add_whole (Verdicts *self, Held *held, const FlowsigPacket *packet)
{
  guint32 key_hint = flowsig_packet_get_key_hint (packet);
  GQueue *waiting;

  if (self->rules->issuers &&
      flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_UNKNOWN_KEY) {
    hold (self, held, key_hint);
    return;
  }
  while (flowsig_packet_get_signer (packet) &&
      (waiting = g_hash_table_lookup (
           self->held_by_hint, GUINT_TO_POINTER (key_hint))))
    release (self, g_queue_peek_head (waiting));
  record (self, held, packet);
}

/* A false record says nothing against packets that held no share of it. */
static void
record_linked (
    Verdicts *self, const FlowsigPacket *packet, GHashTable *with_record)
{
  Held *held = flowsig_packet_get_user_data (packet);
  const Claim *claim = held->claim;
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
  gboolean false_record = verdict == FLOWSIG_VERDICT_BAD_SIGNATURE &&
      !g_hash_table_contains (with_record, &claim->block);

  if (false_record)
    carriers_blame (self->carriers, &claim->block);
  if (false_record ? held->has_own_share
                   : verdict != FLOWSIG_VERDICT_UNPROVED) {
    record (self, held, packet);
  } else if (claim_is_false (claim)) {
    note (self, held, KIND_ALTERED, 0);
  } else {
    ledger_excuse (self->ledger, claim);
    note (self, held, KIND_UNPROVED, 0);
  }
}

/* Takes `packet` and all that follow it. A bad signature is a packet's own if
 * its block was just added to, or has other verdicts. Otherwise the verifier
 * has given up on the block's record. */
static void
collect_linked (Verdicts *self, FlowsigPacket *packet, BlockName *added_to,
    guint n_added_to)
{
  if (!packet)
    return;

  g_autoptr (GPtrArray) packets =
      g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_packet_unref);
  g_autoptr (GHashTable) with_record =
      g_hash_table_new (block_name_hash, block_name_equal);
  for (guint i = 0; i < n_added_to; i++)
    g_hash_table_add (with_record, &added_to[i]);
  for (; packet; packet = verifiers_pop (self->verifiers)) {
    const Held *held = flowsig_packet_get_user_data (packet);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_AUTHENTIC)
      carriers_prove (self->carriers, packet, &held->datagram);
    if (verdict == FLOWSIG_VERDICT_CARRIER) {
      Finding finding = locate (held, KIND_ALTERED, 0);

      carriers_add (self->carriers, held->candidate->stream, packet,
          &held->datagram, &finding);
      flowsig_packet_unref (packet);
      continue;
    }
    g_ptr_array_add (packets, packet);
    if (verdict != FLOWSIG_VERDICT_BAD_SIGNATURE)
      g_hash_table_add (with_record, &held->claim->block);
  }
  for (guint i = 0; i < packets->len; i++)
    record_linked (self, packets->pdata[i], with_record);
}

void
verdicts_add_linked (Verdicts *self, Held *held, FlowsigPacket *packet)
{
  const Peek *peek = self->peek;

  peek_at (self->peek, held->datagram.payload);
  BlockName blocks[] = { peek->place.block, peek->shared };
  if (peek->is_carrier) {
    held->candidate->arrived--;
  } else {
    held->claim = neighbours_add (
        &held->candidate->neighbours, &peek->place, held->payload);
    held->has_own_share =
        peek->has_share && block_name_equal (&blocks[0], &blocks[1]);
  }
  collect_linked (self, packet, blocks, G_N_ELEMENTS (blocks));
}

void
verdicts_refuse (Verdicts *self, const Held *held, Kind kind)
{
  note (self, held, kind, 0);
}

gboolean
verdicts_check_size (const Verdicts *self, GError **error)
{
  return ledger_check_size (self->ledger, error);
}

void
verdicts_flush (Verdicts *self)
{
  verifiers_flush (self->verifiers);
  collect_linked (self, verifiers_pop (self->verifiers), NULL, 0);
  while (self->held.length > 0)
    release (self, g_queue_peek_head (&self->held));
  carriers_close (self->carriers);
}

gboolean
verdicts_close (Verdicts *self)
{
  return ledger_close (self->ledger);
}
