/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/audit.h"

#include "base/bytes.h"
#include "evidence/flows.h"
#include "evidence/ledger.h"

/* Packets that came before their signer's certificate was whole. */
#define MAX_HELD_BYTES ((gsize) 8 * 1024 * 1024)
#define MAX_SOURCES_LISTED 64
#define MAX_CARRIED_BLOCKS 65536

#define STUN_COOKIE 0x2112a442
#define ZRTP_COOKIE 0x5a525450

/* A datagram, until its verdict is final. */
typedef struct
{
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

/* The carriers of one block, which are to blame if its record is false. */
typedef struct
{
  BlockName block;
  Candidate *candidate;
  Finding finding;
} Carriers;

struct _Audit
{
  FlowsigVerifier *verifier;
  gboolean has_issuers;
  FindingsUsed used;
  Flows *flows;
  Ledger *ledger;
  guint64 other_datagrams;

  GQueue held;
  gsize held_bytes;
  /* A GQueue of Held for each key hint. */
  GHashTable *held_by_hint;

  Peek peek;
  GHashTable *carriers;
};

Audit *
audit_new (FlowsigKeyring *keyring, gboolean has_issuers, const gchar *context,
    guint chainings)
{
  Audit *audit = g_new0 (Audit, 1);

  audit->verifier = flowsig_verifier_new_for_recording (keyring, context);
  flowsig_verifier_set_accepted_chainings (audit->verifier, chainings);
  audit->has_issuers = has_issuers;
  audit->peek = peek_new (chainings);
  audit->carriers =
      g_hash_table_new_full (block_name_hash, block_name_equal, g_free, NULL);
  audit->flows = flows_new (&audit->used);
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
  g_object_unref (audit->verifier);
  peek_clear (&audit->peek);
  g_hash_table_unref (audit->carriers);
  g_free (audit);
}

static Held *
held_new (Candidate *candidate, const Datagram *datagram)
{
  Held *held = g_rc_box_alloc (sizeof *held + datagram->payload.size);

  *held = (Held){ candidate, *datagram, ++candidate->arrived, candidate->time };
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
  flowsig_verifier_push_slices (audit->verifier, &held->datagram.payload, 1,
      g_rc_box_acquire (held), held_unref, 0);
  return flowsig_verifier_pop (audit->verifier);
}

static gboolean
starts_as_rtp (FlowsigSlice payload)
{
  return payload.size >= RTP_HEADER_SIZE &&
      *(const guint8 *) payload.data >> 6 == 2;
}

/* Keep-alives, STUN, ZRTP and DTLS share ports with RTP (RFC 7983). */
static gboolean
belongs_beside_rtp (FlowsigSlice payload)
{
  const guint8 *data = payload.data;

  if (payload.size < RTP_HEADER_SIZE)
    return TRUE;

  guint64 cookie = flowsig_read_be (data + 4, 4);
  return (data[0] < 4 && cookie == STUN_COOKIE) ||
      (data[0] == 16 && cookie == ZRTP_COOKIE) ||
      (data[0] >= 20 && data[0] < 64 && data[1] == 0xfe);
}

/* One changed byte can make a signed packet look like harmless RTCP. */
static gboolean
has_proof_as_rtp (Audit *audit, FlowsigSlice payload)
{
  g_autofree guint8 *copy = g_memdup2 (payload.data, payload.size);

  copy[1] = 0;
  peek_at (&audit->peek, (FlowsigSlice){ copy, payload.size });
  return audit->peek.has_proof;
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

  if (kind == KIND_ALTERED && finding.ssrc < 0)
    candidate->unreadable++;
  else if (kind != KIND_AUTHENTIC)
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
record_authentic (Audit *audit, Held *held, const FlowsigPacket *packet)
{
  Candidate *candidate = held->candidate;
  Place place = { 0 };

  place_of (packet, &place);
  Kind kind = ledger_record (audit->ledger, candidate->stream, &place);
  gint64 time = place.time;

  /* It may be only the verdict that is late. */
  if (kind == KIND_REORDERED && held->claim &&
      held->time - time <= MAX_LATENESS)
    kind = KIND_AUTHENTIC;
  if (kind != KIND_DUPLICATED)
    count_authentic (
        candidate->stream, (guint32) flowsig_packet_get_ssrc (packet));
  candidate->time = held->claim ? MAX (candidate->time, time) : time;
  held->time = time;
  note (audit, held, kind, 0);
}

static void
record (Audit *audit, Held *held, const FlowsigPacket *packet)
{
  Stream *stream = held->candidate->stream;
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

  if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
    record_authentic (audit, held, packet);
  } else if (verdict == FLOWSIG_VERDICT_UNKNOWN_KEY) {
    const gchar *problem = flowsig_packet_get_certificate_problem (packet);

    if (problem)
      stream->certificate_problem = problem;
    note (audit, held, KIND_UNKNOWN_KEY, flowsig_packet_get_key_hint (packet));
  } else if (verdict == FLOWSIG_VERDICT_WRONG_CHAINING) {
    note (audit, held, KIND_WRONG_CHAINING, 0);
  } else if (verdict != FLOWSIG_VERDICT_UNSIGNED ||
      (flowsig_packet_is_rtcp (packet) &&
          has_proof_as_rtp (audit, held->datagram.payload))) {
    note (audit, held, KIND_ALTERED, 0);
  } else if (!flowsig_packet_is_rtcp (packet)) {
    note (audit, held, KIND_UNSIGNED, 0);
  } else {
    stream->unsigned_rtcp++;
  }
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

  if (audit->has_issuers &&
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

static void
remember_carrier (Audit *audit, const Held *held, BlockName block)
{
  Carriers *carriers = g_hash_table_lookup (audit->carriers, &block);

  held->candidate->stream->carriers++;
  held->candidate->arrived--;
  if (carriers) {
    carriers->finding.count++;
    carriers->finding.last_frame = held->datagram.frame;
    return;
  }
  if (g_hash_table_size (audit->carriers) == MAX_CARRIED_BLOCKS)
    g_hash_table_remove_all (audit->carriers);
  Carriers first = { block, held->candidate, locate (held, KIND_ALTERED, 0) };
  g_hash_table_add (audit->carriers, g_memdup2 (&first, sizeof first));
}

static void
blame_carriers (Audit *audit, const BlockName *block)
{
  const Carriers *carriers = g_hash_table_lookup (audit->carriers, block);

  if (!carriers)
    return;
  carriers->candidate->stream->counts[KIND_ALTERED] += carriers->finding.count;
  stream_add_finding (
      carriers->candidate->stream, &audit->used, &carriers->finding);
  g_hash_table_remove (audit->carriers, block);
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
    blame_carriers (audit, &claim->block);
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
  for (; packet; packet = flowsig_verifier_pop (audit->verifier)) {
    const Held *held = flowsig_packet_get_user_data (packet);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    if (verdict == FLOWSIG_VERDICT_CARRIER) {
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
    remember_carrier (audit, held, peek->shared);
  } else {
    held->claim = neighbours_add (
        &held->candidate->neighbours, &peek->place, held->payload);
    held->has_own_share =
        peek->has_share && block_name_equal (&blocks[0], &blocks[1]);
  }
  collect_linked (audit, packet, blocks, G_N_ELEMENTS (blocks));
}

gboolean
audit_add (Audit *audit, const Datagram *datagram, GError **error)
{
  if (!datagram->truncated && belongs_beside_rtp (datagram->payload)) {
    audit->other_datagrams++;
    return TRUE;
  }

  Candidate *candidate = flows_get (audit->flows, &datagram->flow);
  g_autoptr (Held) held = held_new (candidate, datagram);
  g_autoptr (FlowsigPacket) packet =
      datagram->truncated ? NULL : check (audit, held);
  gboolean is_linked =
      !datagram->truncated && (!packet || flowsig_packet_is_linked (packet));
  gboolean first_proof =
      (is_linked || (packet && place_of (packet, &(Place){ 0 }))) &&
      !candidate->has_proofs;

  candidate->has_proofs |= first_proof;
  if ((first_proof ||
          (!candidate->is_rtp &&
              rtp_sniffer_confirms (&candidate->sniffer, datagram))) &&
      !flows_confirm (audit->flows, candidate, error))
    return FALSE;

  if (is_linked)
    add_linked (audit, held, g_steal_pointer (&packet));
  else if (packet)
    add_whole (audit, held, packet);
  else
    note (audit, held, KIND_TRUNCATED, 0);
  return TRUE;
}

static gint
compare_findings (gconstpointer a, gconstpointer b)
{
  const Finding *one = a, *other = b;

  return (one->from > other->from) - (one->from < other->from);
}

void
audit_close (Audit *audit, Report *report)
{
  flowsig_verifier_flush (audit->verifier);
  collect_linked (audit, flowsig_verifier_pop (audit->verifier), NULL, 0);
  while (audit->held.length > 0)
    release (audit, g_queue_peek_head (&audit->held));
  report->other_datagrams = audit->other_datagrams;
  flows_close (audit->flows, report);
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
}
