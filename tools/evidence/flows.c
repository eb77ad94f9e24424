/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/flows.h"

#include "base/error.h"

#define MAX_UNCONFIRMED_FLOWS 16384
#define MAX_UNCONFIRMED_FINDINGS 2
#define MAX_SOURCES 65536

struct _Flows
{
  FindingsUsed *used;
  const Rules *rules;
  Leftovers *leftovers;
  /* Owns the candidates. */
  GHashTable *table;
  GQueue confirmed;
  /* Least recently heard first. */
  GQueue unconfirmed;
  /* Where packets with proofs go, as flows without a source, and again without
   * a port and without an address. */
  GHashTable *signed_destinations;
  GHashTable *signed_sources;
  GHashTable *excluded;
  gboolean is_closing;
  guint64 other_datagrams;
};

static void
candidate_free (gpointer data)
{
  Candidate *candidate = data;

  g_clear_pointer (&candidate->stream, stream_free);
  neighbours_clear (&candidate->neighbours);
  g_free (candidate);
}

Flows *
flows_new (FindingsUsed *used, const Rules *rules, Leftovers *leftovers)
{
  Flows *flows = g_new0 (Flows, 1);

  flows->used = used;
  flows->rules = rules;
  flows->leftovers = leftovers;
  flows->signed_sources =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  flows->excluded = g_hash_table_new_full (flow_hash, flow_equal, g_free, NULL);
  flows->table =
      g_hash_table_new_full (flow_hash, flow_equal, NULL, candidate_free);
  flows->signed_destinations =
      g_hash_table_new_full (flow_hash, flow_equal, g_free, NULL);
  return flows;
}

void
flows_free (Flows *flows)
{
  g_hash_table_unref (flows->table);
  g_hash_table_unref (flows->signed_destinations);
  g_hash_table_unref (flows->signed_sources);
  g_hash_table_unref (flows->excluded);
  g_free (flows);
}

static void
remember (GHashTable *set, gconstpointer key, gsize size, guint limit)
{
  if (!g_hash_table_contains (set, key) && g_hash_table_size (set) < limit)
    g_hash_table_add (set, g_memdup2 (key, size));
}

void
flows_add_source (Flows *flows, guint64 source)
{
  remember (flows->signed_sources, &source, sizeof source, MAX_SOURCES);
}

void
flows_add_excluded (Flows *flows, const Flow *flow)
{
  remember (flows->excluded, flow, sizeof *flow, MAX_UNCONFIRMED_FLOWS);
}

static gboolean
is_signed_destination (const Flows *flows, Endpoint destination)
{
  return g_hash_table_contains (
      flows->signed_destinations, &(Flow){ .destination = destination });
}

/* A player listens on a port, whoever sends to it, and at whichever of its
 * host's addresses. */
static gboolean
reaches_player (const Flow *flow, gpointer user_data)
{
  const Flows *flows = user_data;
  guint16 port = flow->destination.port;

  return !rules_exclude (flows->rules, flow) &&
      (ports_hold (flows->rules->ports, flow) ||
          is_signed_destination (
              flows, port ? (Endpoint){ .port = port } : flow->destination));
}

static gboolean
claims_signed_source (const Flows *flows, const RtpSniffer *sniffer)
{
  for (guint i = 0; i < MIN (sniffer->n_seen, RTP_SNIFFER_SOURCES); i++)
    if (g_hash_table_contains (flows->signed_sources,
            &(guint64){ rtp_get_source (sniffer->headers[i]) }))
      return TRUE;
  return FALSE;
}

/* Feedback comes from whoever receives a stream. Anything else of its types may
 * be RTP in disguise. */
static void
settle_feedback (Flows *flows, Candidate *candidate)
{
  Stream *stream = candidate->stream;
  Stretches feedback = candidate->feedback;
  Flow back = stream->flow;

  back.source = stream->flow.destination;
  back.destination = stream->flow.source;

  const Candidate *peer = g_hash_table_lookup (flows->table, &back);
  if ((peer && peer != candidate && peer->is_rtp) ||
      g_hash_table_contains (flows->excluded, &back)) {
    stream->unsigned_rtcp += feedback.count;
    stretches_add (&flows->leftovers->other, feedback);
  } else if (feedback.count > 0) {
    leftovers_doubt (flows->leftovers, CAUSE_FEEDBACK, &stream->flow, feedback);
  }
  candidate->feedback = (Stretches){ 0 };
}

void
flows_confirm (Flows *flows, Candidate *candidate)
{
  Endpoint destination = candidate->stream->flow.destination;

  if (!candidate->is_rtp) {
    candidate->is_rtp = TRUE;
    g_queue_unlink (&flows->unconfirmed, &candidate->link);
    g_queue_push_tail_link (&flows->confirmed, &candidate->link);
  }
  if (!candidate->has_proofs)
    return;

  Flow keys[] = { { .destination = destination },
    { .destination = destination }, { .destination.port = destination.port } };
  keys[1].destination.port = 0;
  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    remember (flows->signed_destinations, &keys[i], sizeof (Flow), G_MAXUINT);
}

gboolean
flows_check_size (const Flows *flows, GError **error)
{
  return flows->confirmed.length <= MAX_STREAMS ||
      flowsig_fail (error, LIMIT,
          "there are more than %d RTP streams; check one sender at a time with "
          "--source, or filter the capture with tcpdump",
          MAX_STREAMS);
}

/* Signed packets may yet come to its destination, unless this is the end. */
static void
dismiss_oldest (Flows *flows)
{
  Candidate *oldest = g_queue_peek_head (&flows->unconfirmed);
  const Stream *stream = oldest->stream;
  const Flow *flow = &stream->flow;
  guint64 count = oldest->frames.count;
  /* Name look-ups use every port, sooner or later. */
  gboolean is_lookup = oldest->sniffer.n_seen == 0 &&
      flow_uses_name_port (flow) &&
      !is_signed_destination (flows, flow->destination);

  settle_feedback (flows, oldest);
  if (count > 0 && !is_lookup &&
      (reaches_player (flow, flows) ||
          claims_signed_source (flows, &oldest->sniffer))) {
    flows_confirm (flows, oldest);
    return;
  }
  if (count > 0 && !flows->is_closing)
    leftovers_suspect (flows->leftovers, CAUSE_CROWD, flow);
  flows->other_datagrams += count + stream->unsigned_rtcp;
  stretches_add (&flows->leftovers->other, oldest->frames);
  g_queue_unlink (&flows->unconfirmed, &oldest->link);
  g_hash_table_remove (flows->table, flow);
}

Candidate *
flows_get (Flows *flows, const Flow *flow)
{
  Candidate *candidate = g_hash_table_lookup (flows->table, flow);

  if (candidate && candidate->is_rtp)
    return candidate;
  if (candidate) {
    g_queue_unlink (&flows->unconfirmed, &candidate->link);
  } else {
    if (flows->unconfirmed.length == MAX_UNCONFIRMED_FLOWS)
      dismiss_oldest (flows);
    candidate = g_new0 (Candidate, 1);
    candidate->stream = stream_new (flow);
    candidate->time = -1;
    candidate->link.data = candidate;
    g_hash_table_insert (flows->table, &candidate->stream->flow, candidate);
  }
  g_queue_push_tail_link (&flows->unconfirmed, &candidate->link);
  return candidate;
}

static void
close_finding (Flows *flows, Candidate *candidate)
{
  Stream *stream = candidate->stream;

  if (candidate->open.kind == KIND_AUTHENTIC)
    return;
  /* Other traffic must not use up the room that streams need. */
  if (candidate->has_proofs)
    stream_add_finding (stream, flows->used, &candidate->open);
  else if (stream->findings->len < MAX_UNCONFIRMED_FINDINGS)
    g_array_append_val (stream->findings, candidate->open);
  else
    stream->findings_omitted = TRUE;
  candidate->open.kind = KIND_AUTHENTIC;
}

void
flows_note (Flows *flows, Candidate *candidate, const Finding *finding)
{
  Finding *open = &candidate->open;

  if (finding->kind != open->kind || finding->key_hint != open->key_hint) {
    close_finding (flows, candidate);
    *open = *finding;
    return;
  }
  open->count++;
  open->last_frame = finding->last_frame;
  open->from = MIN (open->from, finding->from);
  open->until = MAX (open->until, finding->until);
}

void
flows_close (Flows *flows, Report *report)
{
  flows->is_closing = TRUE;
  while (flows->unconfirmed.length > 0)
    dismiss_oldest (flows);
  for (GList *link = flows->confirmed.head; link; link = link->next) {
    Candidate *candidate = link->data;

    settle_feedback (flows, candidate);
    if (candidate->has_proofs)
      leftovers_confirm (flows->leftovers, &candidate->stream->flow);
  }
  leftovers_close (flows->leftovers, reaches_player, flows);

  for (GList *link = flows->confirmed.head; link; link = link->next) {
    Candidate *candidate = link->data;

    close_finding (flows, candidate);
    report->examined_frames += candidate->frames.frames;
    g_ptr_array_add (report->streams, g_steal_pointer (&candidate->stream));
  }
  report->other_datagrams += flows->other_datagrams;
}
