/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/linker.h"

#include "base/error.h"
#include "linked/onetime.h"
#include "core/build.h"

#include <openssl/rand.h>

/* A share that has yet to leave. */
typedef struct
{
  FlowsigHeader header;
  FlowsigCode code;
  guint index;
  /* Packets to let pass first. */
  guint wait;
  guint8 data[];
} Share;

/* A packet's proof while it is being filled in. */
typedef struct
{
  FlowsigPacket *packet;
  FlowsigLink link;
  gboolean is_hashed;
} Draft;

void
flowsig_linker_init (FlowsigLinker *linker)
{
  linker->wish.expected_loss = FLOWSIG_DEFAULT_EXPECTED_LOSS;
  linker->hashes = g_array_new (FALSE, FALSE, sizeof (FlowsigDigest));
  linker->drafts = g_array_new (FALSE, TRUE, sizeof (Draft));
  linker->parts = g_byte_array_new ();
}

static void
end_block (FlowsigLinker *linker)
{
  g_clear_pointer (&linker->key, flowsig_key_unref);
  g_clear_pointer (&linker->graph, flowsig_graph_free);
  OPENSSL_cleanse (&linker->one_time_seed, sizeof linker->one_time_seed);
  linker->sent = 0;
}

void
flowsig_linker_clear (FlowsigLinker *linker)
{
  end_block (linker);
  g_queue_clear_full (&linker->riding, g_free);
  g_queue_clear_full (&linker->stranded, g_free);
  g_array_unref (linker->hashes);
  g_array_unref (linker->drafts);
  g_byte_array_unref (linker->parts);
}

/* The next block, as far as the settings decide it. */
static FlowsigRecord
describe_next (const FlowsigLinker *linker, const FlowsigOrigin *origin)
{
  FlowsigRecord record = { origin->shape, linker->parameters };

  if (record.parameters.count == 0)
    record.parameters = flowsig_parameters_for_loss (
        record.header.mode, linker->wish.expected_loss);
  /* Short hashes are safe only if the whole block is fixed before it leaves. */
  if (flowsig_graph_get_stride (record.header.mode, &record.parameters) > 0)
    record.header.hash_size = FLOWSIG_DIGEST_SIZE;
  return record;
}

guint
flowsig_linker_get_stride (
    const FlowsigLinker *linker, const FlowsigOrigin *origin)
{
  if (!linker->key && !flowsig_mode_is_linked (origin->shape.mode))
    return 0;

  const FlowsigRecord record =
      linker->key ? linker->record : describe_next (linker, origin);
  return flowsig_graph_get_stride (record.header.mode, &record.parameters);
}

gboolean
flowsig_linker_takes_shares (
    const FlowsigLinker *linker, const FlowsigOrigin *origin)
{
  FlowsigMode mode =
      linker->key ? linker->record.header.mode : origin->shape.mode;

  return mode == FLOWSIG_MODE_EMSS || mode == FLOWSIG_MODE_AUGMENTED_CHAIN;
}

static gsize
max_proof_size (FlowsigRecord record, gsize signature_size,
    const FlowsigOrigin *origin, guint count)
{
  FlowsigMode mode = record.header.mode;
  g_autoptr (FlowsigGraph) graph =
      flowsig_graph_new (mode, &record.parameters, count);
  /* A one-time chain's last packet, too, names a next key. */
  FlowsigLink link = { .n_hashes = mode == FLOWSIG_MODE_ONE_TIME_CHAIN };

  for (guint i = 0; i < count; i++)
    link.n_hashes =
        MAX (link.n_hashes, flowsig_graph_get_sources (graph, i).count);
  record.hashes.size =
      (link.n_hashes == 1 && record.parameters.count == 0 ? 1 : count) *
      record.header.hash_size;
  record.signature.size = signature_size;
  link.code.size =
      flowsig_plan_max_share_size (mode, flowsig_record_size (&record));
  return FLOWSIG_COMMON_HEADER_SIZE +
      flowsig_pieces_size (origin->pacing.n_pieces > 0) +
      flowsig_link_size (&record.header, &link);
}

gsize
flowsig_linker_max_proof_size (
    const FlowsigLinker *linker, const FlowsigOrigin *origin, guint count)
{
  gsize open = linker->key
      ? max_proof_size (
            linker->record, linker->key->material.signature_size, origin, count)
      : 0;
  gsize next = flowsig_mode_is_linked (origin->shape.mode)
      ? max_proof_size (describe_next (linker, origin),
            flowsig_origin_max_signature_size (origin), origin, count)
      : 0;

  return MAX (open, next);
}

static gboolean
is_one_time (const FlowsigLinker *linker)
{
  return linker->record.header.mode == FLOWSIG_MODE_ONE_TIME_CHAIN;
}

static FlowsigDigest *
hash_of (const FlowsigLinker *linker, guint index)
{
  return &g_array_index (linker->hashes, FlowsigDigest, index);
}

static void
write_hashes (const FlowsigLinker *linker, FlowsigSources sources, guint8 *to)
{
  gsize size = linker->record.header.hash_size;

  for (guint i = 0; i < sources.count; i++)
    memcpy (to + i * size, hash_of (linker, sources.indexes[i]), size);
}

static void
shape_graph (FlowsigLinker *linker, guint count)
{
  g_clear_pointer (&linker->graph, flowsig_graph_free);
  linker->graph = flowsig_graph_new (
      linker->record.header.mode, &linker->record.parameters, count);
}

/* Fixes the block's count, and so its record's size. */
static FlowsigPlan
plan_record (FlowsigLinker *linker, guint count)
{
  FlowsigRecord *record = &linker->record;
  FlowsigHeader *header = &record->header;

  header->count = count;
  shape_graph (linker, count);
  record->hashes.size =
      flowsig_graph_get_sources (linker->graph, FLOWSIG_GRAPH_RECORD).count *
      header->hash_size;
  record->signature.size = linker->key->material.signature_size;
  return flowsig_plan_delivery (header->mode,
      flowsig_graph_get_stride (header->mode, &record->parameters) > 0, count,
      flowsig_record_size (record), &linker->wish);
}

/* Leaves the record, padded for the plan, in `parts`. */
static gboolean
sign_record (
    FlowsigLinker *linker, const FlowsigPlan *plan, gint64 now, GError **error)
{
  FlowsigRecord *record = &linker->record;
  guint8 statement[FLOWSIG_STATEMENT_SIZE];
  FlowsigDigest root;

  if (!flowsig_header_set_time (&record->header, now, error))
    return FALSE;
  g_byte_array_set_size (
      linker->parts, (guint) (plan->code.needed * plan->code.size));
  memset (linker->parts->data, 0, linker->parts->len);
  flowsig_record_lay_out (record, linker->parts->data);
  write_hashes (linker,
      flowsig_graph_get_sources (linker->graph, FLOWSIG_GRAPH_RECORD),
      (guint8 *) record->hashes.data);
  flowsig_record_root (record, &linker->salt, &root);
  flowsig_write_statement (&linker->salt, &root, statement);
  return flowsig_key_sign (linker->key,
      (FlowsigSlice){ statement, sizeof statement },
      (guint8 *) record->signature.data, error);
}

static void
queue_shares (
    FlowsigLinker *linker, const FlowsigPlan *plan, guint first, GQueue *queue)
{
  for (guint index = first; index < plan->total; index++) {
    Share *share = g_malloc (sizeof *share + plan->code.size);

    *share = (Share){ linker->record.header, plan->code, index,
      index > 0 ? MAX (plan->span / plan->total, 1) - 1 : 0 };
    flowsig_code_make_share (
        &plan->code, linker->parts->data, index, share->data);
    g_queue_push_tail (queue, share);
  }
}

void
flowsig_linker_strand_all (FlowsigLinker *linker)
{
  while (linker->riding.length > 0)
    g_queue_push_tail_link (
        &linker->stranded, g_queue_pop_head_link (&linker->riding));
}

/* The one-time chain signs first: its record holds the first packet's key. */
static gboolean
start_one_time_chain (FlowsigLinker *linker, gint64 now, GError **error)
{
  FlowsigPlan plan = plan_record (linker, FLOWSIG_MAX_BLOCK_SIZE);

  if (RAND_priv_bytes (
          linker->one_time_seed.data, sizeof linker->one_time_seed) != 1)
    return flowsig_fail_openssl (error, "make random numbers");
  flowsig_one_time_public_key (
      &linker->salt, &linker->one_time_seed, 0, hash_of (linker, 0));
  if (!sign_record (linker, &plan, now, error))
    return FALSE;
  flowsig_linker_strand_all (linker);
  queue_shares (linker, &plan, 0, &linker->riding);
  return TRUE;
}

static gboolean
start_block (
    FlowsigLinker *linker, FlowsigOrigin *origin, gint64 now, GError **error)
{
  linker->record = describe_next (linker, origin);
  if (!flowsig_origin_number_block (origin, &linker->record.header, now, error))
    return FALSE;

  linker->key = flowsig_key_ref (origin->key);
  flowsig_record_salt (&linker->record, linker->key->fingerprint,
      origin->context, &linker->salt);
  g_array_set_size (linker->hashes, FLOWSIG_MAX_BLOCK_SIZE);
  return !is_one_time (linker) || start_one_time_chain (linker, now, error);
}

/* The share that this block's next packet should carry, if any. */
static Share *
take_riding_share (FlowsigLinker *linker)
{
  const FlowsigHeader *header = &linker->record.header;
  Share *share = g_queue_peek_head (&linker->riding);

  if (!share)
    return NULL;
  if (share->header.key_hint != header->key_hint ||
      share->header.instance != header->instance ||
      header->counter - share->header.counter > FLOWSIG_MAX_BLOCKS_BACK) {
    flowsig_linker_strand_all (linker);
    return NULL;
  }
  if (share->wait == 0)
    return g_queue_pop_head (&linker->riding);
  share->wait--;
  return NULL;
}

/* `own` is the plan of a record that rides on its own block, or NULL. */
static void
draft_proof (FlowsigLinker *linker, FlowsigOrigin *origin, Draft *draft,
    guint index, const FlowsigPlan *own)
{
  const FlowsigHeader *header = &linker->record.header;
  g_autofree Share *riding = own ? NULL : take_riding_share (linker);
  FlowsigLink *link = &draft->link;

  *link = (FlowsigLink){ .n_hashes = is_one_time (linker)
        ? 1
        : flowsig_graph_get_sources (linker->graph, index).count };
  if (riding) {
    link->code = riding->code;
    link->share.index = riding->index;
    link->back = header->counter - riding->header.counter;
  } else if (own && index < own->span) {
    guint slots = MIN (own->total, own->span);

    link->share.index = (index * slots + own->span - 1) / own->span;
    if (link->share.index < slots &&
        link->share.index * own->span / slots == index)
      link->code = own->code;
  }

  flowsig_origin_add_pieces (origin, draft->packet,
      FLOWSIG_COMMON_HEADER_SIZE + flowsig_link_size (header, link));
  draft->packet->proof.header = *header;
  draft->packet->proof.index = index;
  flowsig_link_lay_out (link, draft->packet, FALSE);
  if (riding)
    memcpy ((guint8 *) link->share.data, riding->data, riding->code.size);
}

static void
hash_draft (FlowsigLinker *linker, Draft *draft, guint index)
{
  FlowsigLink *link = &draft->link;

  if (is_one_time (linker))
    flowsig_one_time_public_key (&linker->salt, &linker->one_time_seed,
        index + 1, (FlowsigDigest *) link->hashes);
  else
    write_hashes (linker, flowsig_graph_get_sources (linker->graph, index),
        (guint8 *) link->hashes);

  flowsig_link_hash (link, draft->packet, &linker->record.header, &linker->salt,
      hash_of (linker, index));
  if (is_one_time (linker))
    flowsig_one_time_sign (&linker->salt, &linker->one_time_seed, index,
        hash_of (linker, index), (guint8 *) link->one_time_signature);
  draft->is_hashed = TRUE;
}

static gboolean
has_all_sources (const FlowsigLinker *linker, const Draft *drafts, guint index)
{
  FlowsigSources sources = flowsig_graph_get_sources (linker->graph, index);

  for (guint i = 0; i < sources.count && !is_one_time (linker); i++)
    if (sources.indexes[i] >= linker->sent &&
        !drafts[sources.indexes[i] - linker->sent].is_hashed)
      return FALSE;
  return TRUE;
}

/* A packet's hash covers the hashes that it carries, so those come first. */
static void
hash_drafts (FlowsigLinker *linker, Draft *drafts, guint count)
{
  for (guint left = count; left > 0;) {
    for (guint i = count; i-- > 0;) {
      if (!drafts[i].is_hashed &&
          has_all_sources (linker, drafts, linker->sent + i)) {
        hash_draft (linker, &drafts[i], linker->sent + i);
        left--;
      }
    }
  }
}

/* For a record whose block is still here. Shares past its packets go alone. */
static void
fill_own_shares (FlowsigLinker *linker, const FlowsigPlan *plan,
    const Draft *drafts, guint count)
{
  for (guint i = 0; i < count; i++)
    if (drafts[i].link.code.size > 0)
      flowsig_code_make_share (&plan->code, linker->parts->data,
          drafts[i].link.share.index, (guint8 *) drafts[i].link.share.data);
  queue_shares (linker, plan, plan->span, &linker->stranded);
}

static gboolean
link_packets (FlowsigLinker *linker, FlowsigOrigin *origin,
    const GQueue *packets, gboolean closes, gint64 now, GError **error)
{
  gboolean is_streamed = flowsig_linker_get_stride (linker, origin) > 0;
  gboolean signs = closes && !is_one_time (linker);
  guint count = packets->length;
  FlowsigPlan plan = { 0 };

  /* A stride's hashes are the same however long the block turns out. */
  if (signs)
    plan = plan_record (linker, linker->sent + count);
  else if (!linker->graph)
    shape_graph (linker, FLOWSIG_MAX_BLOCK_SIZE);

  g_array_set_size (linker->drafts, 0);
  g_array_set_size (linker->drafts, count);
  Draft *drafts = (gpointer) linker->drafts->data;
  GList *link = packets->head;
  for (guint i = 0; i < count; i++, link = link->next) {
    drafts[i].packet = link->data;
    draft_proof (linker, origin, &drafts[i], linker->sent + i,
        is_streamed ? NULL : &plan);
  }
  hash_drafts (linker, drafts, count);
  linker->sent += count;

  if (signs) {
    if (!sign_record (linker, &plan, now, error))
      return FALSE;
    flowsig_linker_strand_all (linker);
    if (is_streamed)
      queue_shares (linker, &plan, 0, &linker->riding);
    else
      fill_own_shares (linker, &plan, drafts, count);
  }

  for (guint i = 0; i < count; i++) {
    FlowsigPacket *packet = drafts[i].packet;

    packet->proof.header.time_ms = now / G_TIME_SPAN_MILLISECOND;
    packet->format->attach (packet, packet->proof.bytes);
  }
  return TRUE;
}

gboolean
flowsig_linker_link (FlowsigLinker *linker, FlowsigOrigin *origin,
    const GQueue *packets, gboolean closes, gint64 now, GError **error)
{
  flowsig_origin_pace (origin, packets->length, now);

  gboolean linked = (linker->key || start_block (linker, origin, now, error)) &&
      link_packets (linker, origin, packets, closes, now, error);
  if (closes || !linked)
    end_block (linker);
  return linked;
}

FlowsigPacket *
flowsig_linker_pop_carrier (FlowsigLinker *linker, FlowsigPool *pool,
    const FlowsigFormat *format, FlowsigPlacement *placement)
{
  g_autofree Share *share = g_queue_pop_head (&linker->stranded);

  return flowsig_carrier_new (pool, format, placement, &share->header,
      share->code, (FlowsigShare){ share->index, share->data });
}
