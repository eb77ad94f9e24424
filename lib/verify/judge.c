/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "verify/judge.h"

#include "key/key-private.h"

#include <flowsig/verifier.h>

/* The size of key that a scheme states its cost for. */
#define USUAL_BITS 3072

/* What is kept of a block whose signature has been checked, to check its other
 * packets against. */
typedef struct
{
  FlowsigSalt salt;
  gsize header_size;
  /* The block header, the signature, then the chaining mode's table. */
  guint8 data[];
} BlockCache;

/* A block that passed only some levels may be forged, so it stays out of the
 * replay state. It saves work for packets with the very same header and
 * signature, and refuses nothing but exact copies. */
struct _FlowsigProvisionalBlock
{
  /* Stands for the key and the context. */
  FlowsigHistory *history;
  FlowsigCheck *check;
  BlockCache *cache;
  guint8 seen[FLOWSIG_MAX_BLOCK_SIZE];
};

/* The first packet of a block, with what was computed from it. */
typedef struct
{
  FlowsigSalt salt;
  FlowsigClaim claim;
  FlowsigTrail trail;
} Opening;

static void
provisional_block_free (FlowsigProvisionalBlock *block)
{
  flowsig_history_release (block->history);
  flowsig_check_unref (block->check);
  g_free (block->cache);
  g_free (block);
}

void
flowsig_judge_init (FlowsigJudge *judge)
{
  judge->context = g_strdup ("");
  judge->max_age_ms = FLOWSIG_DEFAULT_MAX_AGE;
  judge->scratch = g_byte_array_new ();
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    flowsig_throttle_init (
        &judge->throttles[i], FLOWSIG_DEFAULT_MAX_FAILED_CHECKS);
  judge->replay = flowsig_replay_new ();
  flowsig_replay_set_window (judge->replay, FLOWSIG_DEFAULT_REPLAY_WINDOW);
}

void
flowsig_judge_clear (FlowsigJudge *judge)
{
  for (gsize i = 0; i < FLOWSIG_MAX_PROVISIONAL_BLOCKS; i++)
    g_clear_pointer (&judge->provisional[i], provisional_block_free);
  g_byte_array_unref (judge->scratch);
  g_free (judge->context);
  for (gsize i = 0; i < FLOWSIG_N_WORKS; i++)
    flowsig_throttle_clear (&judge->throttles[i]);
  flowsig_replay_free (judge->replay);
}

/* A block that verified in one context says nothing about another. */
static FlowsigHistory *
use_history (FlowsigJudge *judge, const FlowsigKey *key)
{
  g_autofree gchar *name =
      g_strconcat (key->fingerprint_hex, judge->context, NULL);

  return flowsig_replay_use_history (judge->replay, name);
}

static void
find_history (FlowsigJudge *judge, FlowsigTrustedKey *trusted)
{
  if (trusted->history && trusted->context_serial == judge->context_serial)
    return;

  g_clear_pointer (&trusted->history, flowsig_history_release);
  trusted->history = use_history (judge, trusted->key);
  trusted->context_serial = judge->context_serial;
}

gdouble
flowsig_check_cost (const FlowsigKey *key)
{
  gdouble growth = MAX (key->material.bits / (gdouble) USUAL_BITS, 1);

  return MAX (key->material.scheme->check_cost, 1) * growth * growth;
}

gboolean
flowsig_judge_may_check (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    const FlowsigHeader *header, gint64 now)
{
  FlowsigThrottle *throttle = &judge->throttles[FLOWSIG_WORK_CHECKS];

  if (!flowsig_throttle_is_strained (throttle, now))
    return TRUE;

  find_history (judge, trusted);
  FlowsigLead *lead =
      flowsig_history_get_lead (trusted->history, header->instance);
  return (lead && flowsig_lead_vouches (lead, header, throttle)) ||
      flowsig_throttle_draw (throttle, flowsig_check_cost (trusted->key));
}

void
flowsig_judge_charge (FlowsigJudge *judge, const FlowsigKey *key)
{
  flowsig_throttle_charge (
      &judge->throttles[FLOWSIG_WORK_CHECKS], flowsig_check_cost (key));
}

gboolean
flowsig_judge_expects (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    guint32 instance, guint32 counter)
{
  find_history (judge, trusted);
  const FlowsigLead *lead =
      flowsig_history_get_lead (trusted->history, instance);

  return lead && flowsig_lead_expects_record (lead, counter);
}

gboolean
flowsig_judge_is_news (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    const FlowsigHeader *header, gint64 now)
{
  FlowsigBlock *block;

  find_history (judge, trusted);
  return !flowsig_judge_is_stale (judge, header, now) &&
      flowsig_history_admits (trusted->history, header, 0, &block) && !block;
}

gboolean
flowsig_judge_is_stale (
    const FlowsigJudge *judge, const FlowsigHeader *header, gint64 now)
{
  gint64 skew_ms = now / G_TIME_SPAN_MILLISECOND - header->time_ms;

  return judge->max_age_ms > 0 && ABS (skew_ms) > judge->max_age_ms;
}

static FlowsigClaim
make_claim (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigSalt *salt)
{
  const FlowsigProof *proof = candidate->proof;
  FlowsigClaim claim = { .header = &proof->header,
    .salt = salt,
    .index = proof->index,
    .path = proof->rest };

  flowsig_packet_hash (candidate->packet, claim.header, salt, claim.index,
      judge->scratch, &claim.leaf);
  return claim;
}

static gsize
table_offset (const FlowsigCandidate *candidate)
{
  return candidate->proof->block_header.size + candidate->signature.size;
}

static gsize
cache_size (const FlowsigCandidate *candidate)
{
  return sizeof (BlockCache) + table_offset (candidate) +
      candidate->chain->table_size (&candidate->proof->header);
}

/* The cache must be of the key whose signature size the candidate has. */
static gboolean
is_same_block (const BlockCache *cache, const FlowsigCandidate *candidate)
{
  const FlowsigBlockHeader *header = &candidate->proof->block_header;

  return cache->header_size == header->size &&
      memcmp (cache->data, header->data, header->size) == 0 &&
      memcmp (cache->data + header->size, candidate->signature.data,
          candidate->signature.size) == 0;
}

/* For a packet of the same block. */
static gboolean
join_block (
    FlowsigJudge *judge, const FlowsigCandidate *candidate, BlockCache *cache)
{
  guint8 *table = cache->data + table_offset (candidate);
  FlowsigClaim claim = make_claim (judge, candidate, &cache->salt);
  FlowsigTrail trail;

  if (!candidate->chain->agrees (&claim, table, &trail))
    return FALSE;
  candidate->chain->remember (&claim, &trail, table);
  return TRUE;
}

static gboolean
check_signature (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigKey *key, guint level, Opening *opening)
{
  const FlowsigBlockHeader *header = &candidate->proof->block_header;
  guint8 statement[FLOWSIG_STATEMENT_SIZE];

  flowsig_salt_init (&opening->salt,
      (FlowsigSlice){ header->data, header->size }, key->fingerprint,
      judge->context);
  opening->claim = make_claim (judge, candidate, &opening->salt);
  flowsig_write_statement (&opening->salt,
      candidate->chain->find_root (&opening->claim, &opening->trail),
      statement);
  judge->signature_checks++;
  if (flowsig_key_verify_levels (key,
          (FlowsigSlice){ statement, sizeof statement },
          candidate->signature.data, 0, level))
    return TRUE;
  flowsig_judge_charge (judge, key);
  return FALSE;
}

static void
fill_cache (BlockCache *cache, const FlowsigCandidate *candidate,
    const Opening *opening)
{
  const FlowsigBlockHeader *header = &candidate->proof->block_header;

  cache->salt = opening->salt;
  cache->header_size = header->size;
  memcpy (cache->data, header->data, header->size);
  memcpy (cache->data + header->size, candidate->signature.data,
      candidate->signature.size);
  candidate->chain->remember (
      &opening->claim, &opening->trail, cache->data + table_offset (candidate));
}

/* `block` is the verified one with the candidate's counter, or NULL. */
static FlowsigVerdict
judge_fully (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigTrustedKey *trusted, FlowsigBlock *block)
{
  if (block) {
    BlockCache *cache = flowsig_block_get_cache (block);

    if (!is_same_block (cache, candidate) ||
        !join_block (judge, candidate, cache))
      return FLOWSIG_VERDICT_BAD_SIGNATURE;
  } else {
    Opening opening;

    if (!check_signature (judge, candidate, trusted->key,
            trusted->key->material.levels, &opening))
      return FLOWSIG_VERDICT_BAD_SIGNATURE;
    block = flowsig_history_add_block (
        trusted->history, &candidate->proof->header, cache_size (candidate));
    fill_cache (flowsig_block_get_cache (block), candidate, &opening);
  }
  flowsig_block_mark_seen (block, candidate->proof->index);
  return FLOWSIG_VERDICT_AUTHENTIC;
}

static FlowsigProvisionalBlock **
provisional_slot (FlowsigJudge *judge, const FlowsigHeader *header)
{
  return &judge->provisional[(header->instance + header->counter) %
      FLOWSIG_MAX_PROVISIONAL_BLOCKS];
}

static gboolean
is_provisional (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigTrustedKey *trusted)
{
  const FlowsigProvisionalBlock *block =
      *provisional_slot (judge, &candidate->proof->header);

  return block && block->history == trusted->history &&
      is_same_block (block->cache, candidate);
}

static FlowsigVerdict
refuse_replay (const FlowsigTrustedKey *trusted, FlowsigPacket *packet)
{
  packet->is_late = !flowsig_history_remembers (
      trusted->history, packet->instance, packet->counter, packet->index);
  return FLOWSIG_VERDICT_REPLAYED;
}

static FlowsigVerdict
judge_provisionally (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigTrustedKey *trusted)
{
  const FlowsigProof *proof = candidate->proof;
  FlowsigProvisionalBlock **slot = provisional_slot (judge, &proof->header);
  FlowsigProvisionalBlock *block = *slot;

  if (is_provisional (judge, candidate, trusted)) {
    if (block->seen[proof->index])
      return FLOWSIG_VERDICT_REPLAYED;
    if (flowsig_check_raise (block->check, judge->level) ==
            FLOWSIG_VERDICT_BAD_SIGNATURE ||
        !join_block (judge, candidate, block->cache))
      return FLOWSIG_VERDICT_BAD_SIGNATURE;
  } else {
    Opening opening;

    if (!check_signature (
            judge, candidate, trusted->key, judge->level, &opening))
      return FLOWSIG_VERDICT_BAD_SIGNATURE;
    /* It may be a forgery or a copy all the same. */
    flowsig_judge_charge (judge, trusted->key);
    g_clear_pointer (slot, provisional_block_free);
    block = *slot = g_new0 (FlowsigProvisionalBlock, 1);
    block->history = use_history (judge, trusted->key);
    block->check = flowsig_check_new (
        trusted->key, candidate->signature.data, judge->level);
    block->cache = g_malloc0 (cache_size (candidate));
    fill_cache (block->cache, candidate, &opening);
  }
  block->seen[proof->index] = TRUE;
  candidate->packet->check = flowsig_check_ref (block->check);
  return FLOWSIG_VERDICT_PROVISIONAL;
}

/* For a packet that the replay state has no room for. It changes nothing there.
 */
static FlowsigVerdict
judge_copy (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigKey *key, FlowsigBlock *block)
{
  BlockCache *cache = block ? flowsig_block_get_cache (block) : NULL;
  Opening opening;

  if (cache && candidate->proof->header.count > 1 &&
      is_same_block (cache, candidate))
    return join_block (judge, candidate, cache) ? FLOWSIG_VERDICT_AUTHENTIC
                                                : FLOWSIG_VERDICT_BAD_SIGNATURE;
  return check_signature (judge, candidate, key, key->material.levels, &opening)
      ? FLOWSIG_VERDICT_AUTHENTIC
      : FLOWSIG_VERDICT_BAD_SIGNATURE;
}

static gboolean
has_signature_size (
    const FlowsigCandidate *candidate, const FlowsigTrustedKey *trusted)
{
  return candidate->signature.size == trusted->key->material.signature_size;
}

/* Under a flood, new blocks are checked at every level: only one that has
 * verified can vouch for the next. */
static gboolean
stops_short (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const FlowsigTrustedKey *trusted, gint64 now)
{
  return judge->level > 0 && judge->level < trusted->key->material.levels &&
      (is_provisional (judge, candidate, trusted) ||
          !flowsig_throttle_is_strained (
              &judge->throttles[FLOWSIG_WORK_CHECKS], now));
}

static FlowsigVerdict
judge_under_key (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    FlowsigTrustedKey *trusted, gint64 now)
{
  const FlowsigProof *proof = candidate->proof;

  FlowsigBlock *block;

  if (!has_signature_size (candidate, trusted))
    return FLOWSIG_VERDICT_MALFORMED;
  if (flowsig_judge_is_stale (judge, &proof->header, now))
    return FLOWSIG_VERDICT_STALE;

  gboolean is_new = flowsig_history_admits (
      trusted->history, &proof->header, proof->index, &block);
  FlowsigVerdict verdict;
  if (judge->audits &&
      (!is_new ||
          (block &&
              !is_same_block (flowsig_block_get_cache (block), candidate))))
    verdict = judge_copy (judge, candidate, trusted->key, block);
  else if (!is_new)
    verdict = refuse_replay (trusted, candidate->packet);
  else if (!block && stops_short (judge, candidate, trusted, now))
    verdict = judge_provisionally (judge, candidate, trusted);
  else if (!block &&
      !flowsig_judge_may_check (judge, trusted, &proof->header, now))
    verdict = FLOWSIG_VERDICT_THROTTLED;
  else
    verdict = judge_fully (judge, candidate, trusted, block);

  if (verdict == FLOWSIG_VERDICT_AUTHENTIC ||
      verdict == FLOWSIG_VERDICT_PROVISIONAL) {
    candidate->packet->signer = flowsig_key_ref (trusted->key);
    trusted->last_used = MAX (now, 1);
  }
  return verdict;
}

/* Among keys that share a hint, one that has verified the block goes first, so
 * that the others do not cost a signature check for every packet. */
static guint
choose_first_key (const GPtrArray *keys, const FlowsigCandidate *candidate)
{
  const FlowsigProof *proof = candidate->proof;

  for (guint i = 1; i < keys->len; i++) {
    const FlowsigTrustedKey *key = keys->pdata[i];
    FlowsigBlock *block;

    if (has_signature_size (candidate, key) &&
        flowsig_history_admits (
            key->history, &proof->header, proof->index, &block) &&
        block && is_same_block (flowsig_block_get_cache (block), candidate))
      return i;
  }
  return 0;
}

FlowsigVerdict
flowsig_judge (FlowsigJudge *judge, const FlowsigCandidate *candidate,
    const GPtrArray *keys, gint64 now)
{
  for (guint i = 0; i < keys->len; i++)
    find_history (judge, keys->pdata[i]);

  guint first = choose_first_key (keys, candidate);
  FlowsigVerdict verdict = FLOWSIG_VERDICT_MALFORMED;

  /* Under a wrong key a packet is malformed or has a bad signature. Those are
   * the lowest verdicts here, so the highest is the right key's, unless one
   * of them was throttled. */
  for (guint i = 0; i < keys->len && !candidate->packet->signer; i++) {
    FlowsigVerdict under_key = judge_under_key (
        judge, candidate, keys->pdata[(first + i) % keys->len], now);

    verdict = MAX (verdict, under_key);
  }
  return verdict;
}

gboolean
flowsig_judge_has_seen (
    FlowsigJudge *judge, FlowsigTrustedKey *trusted, FlowsigPacket *packet)
{
  find_history (judge, trusted);
  gboolean seen = flowsig_history_has_seen (
      trusted->history, packet->instance, packet->counter, packet->index);
  if (seen)
    refuse_replay (trusted, packet);
  return seen;
}

FlowsigVerdict
flowsig_judge_accept (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    const FlowsigHeader *header, FlowsigPacket *packet, gint64 now)
{
  FlowsigBlock *block;

  find_history (judge, trusted);
  if (flowsig_judge_is_stale (judge, header, now))
    return FLOWSIG_VERDICT_STALE;
  if (flowsig_history_admits (
          trusted->history, header, packet->index, &block)) {
    /* An empty cache is the same block as no tree's. */
    flowsig_block_mark_seen (block
            ? block
            : flowsig_history_add_block (
                  trusted->history, header, sizeof (BlockCache)),
        packet->index);
  } else if (!judge->audits) {
    return refuse_replay (trusted, packet);
  }
  packet->signer = flowsig_key_ref (trusted->key);
  trusted->last_used = MAX (now, 1);
  return FLOWSIG_VERDICT_AUTHENTIC;
}
