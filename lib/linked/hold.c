/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/recovery.h"

/* Beyond its bytes, for what describes a packet or a block. */
#define BOOKKEEPING_SIZE 512
/* Times that are out of order by less than this are no step of the clock. */
#define CLOCK_JITTER (20 * G_TIME_SPAN_MILLISECOND)
/* In P-256 checks. */
#define ONE_TIME_SIGNATURE_COST 6

typedef struct
{
  guint32 key_hint;
  guint32 instance;
  guint32 counter;
  /* Secret, so that senders cannot choose collisions. */
  guint hash;
} BlockId;

/* A block that packets or shares have claimed. */
typedef struct
{
  BlockId id;
  /* Its packets, by index and then by arrival. */
  GPtrArray *held;
  /* Until its record is found, the first has a collector and the second is
   * NULL. */
  FlowsigRecovery recovery;
  FlowsigLinkedBlock *linked;
  gboolean retried;
  /* One-time signatures that have failed since one passed. */
  guint misses;

  /* Its place among the blocks of its sort, least recently touched first. */
  GList link;
  gint64 touched_at;
  gsize memory;
} Block;

typedef struct
{
  GQueue blocks;
  gsize memory;
} Shelf;

struct _FlowsigHold
{
  FlowsigHoldOwner owner;
  gint64 max_hold;
  guint64 factors[3];
  gint64 now;
  /* A clock for waits, which never steps back, and the caller's time at its
   * last tick. */
  gint64 elapsed;
  gint64 ticked_at;

  GHashTable *blocks;
  /* Apart, so that forgeries cannot push out what has been proved. */
  Shelf unproved;
  Shelf proved;
  /* Every held packet, oldest first. */
  GQueue packets;
  gsize packet_memory;
};

static guint
block_id_hash (gconstpointer id)
{
  return ((const BlockId *) id)->hash;
}

static gboolean
block_id_equal (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (BlockId)) == 0;
}

static void
block_free (gpointer data)
{
  Block *block = data;

  g_ptr_array_unref (block->held);
  g_clear_pointer (&block->recovery.collector, flowsig_collector_free);
  g_clear_pointer (&block->linked, flowsig_linked_block_free);
  g_free (block);
}

FlowsigHold *
flowsig_hold_new (FlowsigHoldOwner owner)
{
  FlowsigHold *hold = g_new0 (FlowsigHold, 1);
  g_autoptr (GRand) random = g_rand_new ();

  hold->owner = owner;
  hold->max_hold = FLOWSIG_DEFAULT_MAX_HOLD * G_TIME_SPAN_MILLISECOND;
  hold->blocks =
      g_hash_table_new_full (block_id_hash, block_id_equal, NULL, block_free);
  for (gsize i = 0; i < G_N_ELEMENTS (hold->factors); i++)
    hold->factors[i] =
        (guint64) g_rand_int (random) << 32 | g_rand_int (random);
  return hold;
}

void
flowsig_hold_free (FlowsigHold *hold)
{
  flowsig_packet_queue_clear (&hold->packets);
  g_hash_table_unref (hold->blocks);
  g_free (hold);
}

void
flowsig_hold_set_max_hold (FlowsigHold *hold, guint max_hold_ms)
{
  hold->max_hold = max_hold_ms * G_TIME_SPAN_MILLISECOND;
}

static Shelf *
shelf_of (FlowsigHold *hold, const Block *block)
{
  return block->linked ? &hold->proved : &hold->unproved;
}

static void
shelve (FlowsigHold *hold, Block *block, gsize memory)
{
  block->touched_at = hold->elapsed;
  block->memory = memory;
  g_queue_push_tail_link (&shelf_of (hold, block)->blocks, &block->link);
  shelf_of (hold, block)->memory += memory;
}

static void
unshelve (FlowsigHold *hold, Block *block)
{
  g_queue_unlink (&shelf_of (hold, block)->blocks, &block->link);
  shelf_of (hold, block)->memory -= block->memory;
}

static void
touch (FlowsigHold *hold, Block *block, gsize more_memory)
{
  unshelve (hold, block);
  shelve (hold, block, block->memory + more_memory);
}

static Block *
get_block (FlowsigHold *hold, const FlowsigPacket *packet, guint back)
{
  const FlowsigHeader *header = &packet->proof.header;
  BlockId id = { header->key_hint, header->instance, header->counter - back };

  id.hash = (guint) ((id.key_hint * hold->factors[0] +
                         id.instance * hold->factors[1] +
                         id.counter * hold->factors[2]) >>
      32);
  Block *block = g_hash_table_lookup (hold->blocks, &id);
  if (!block) {
    block = g_new (Block, 1);
    *block = (Block){ id, g_ptr_array_new (),
      { flowsig_collector_new (), FLOWSIG_REFUSAL_UNPROVED, -1 },
      .link.data = block };
    g_hash_table_add (hold->blocks, block);
    shelve (hold, block, BOOKKEEPING_SIZE);
  }
  return block;
}

static gsize
packet_memory (const FlowsigPacket *packet)
{
  return BOOKKEEPING_SIZE + packet->proof.bytes.size + packet->head->len +
      packet->body.size + 3 * packet->old_room;
}

static void
deliver (FlowsigHold *hold, FlowsigPacket *packet, FlowsigRefusal refusal)
{
  packet->refusal = refusal;
  flowsig_packet_queue_push (hold->owner.done, packet);
}

/* The caller takes it out of its block. */
static void
release (FlowsigHold *hold, FlowsigPacket *packet, FlowsigRefusal refusal)
{
  g_queue_unlink (&hold->packets, &packet->link);
  hold->packet_memory -= packet_memory (packet);
  deliver (hold, packet, refusal);
}

/* For a packet whose hash has matched. The keys may have changed since it came,
 * so they are found again. */
static FlowsigRefusal
offer (FlowsigHold *hold, FlowsigBlock *block, FlowsigPacket *packet)
{
  const FlowsigHoldOwner *owner = &hold->owner;
  const GPtrArray *keys = owner->trust->found;
  FlowsigRefusal refusal = owner->rules->find_keys (
      owner->verifier, packet, block->header.time_ms, hold->now);

  packet->proof.header.time_ms = block->header.time_ms;
  packet->proof.header.count = block->header.count;
  for (guint i = 0; i < keys->len; i++) {
    FlowsigTrustedKey *trusted = keys->pdata[i];

    if (flowsig_block_is_signed_by (block, trusted->key))
      return owner->rules->accept (owner->verifier, packet, trusted,
          flowsig_block_vouch (block, &packet->proof), hold->now);
  }
  return refusal ? refusal : FLOWSIG_REFUSAL_UNKNOWN_KEY;
}

/* No refusal if the packet's hash matches; unproved while that is not known. */
static FlowsigRefusal
check_hash (FlowsigHold *hold, Block *block, FlowsigPacket *packet)
{
  FlowsigThrottle *throttle =
      &hold->owner.trust->gates->throttles[FLOWSIG_WORK_CHECKS];
  const FlowsigHeader *header = &block->linked->block->header;
  guint index = packet->proof.index;

  if (index < header->count && !block->linked->known[index])
    return FLOWSIG_REFUSAL_UNPROVED;

  /* A miss until the packet is accepted, since a copy costs as much. */
  if (header->mode == FLOWSIG_MODE_ONE_TIME_CHAIN &&
      block->misses++ >= FLOWSIG_CHECKS_PER_NONCE) {
    if (!flowsig_throttle_allows (throttle, ONE_TIME_SIGNATURE_COST, hold->now))
      return FLOWSIG_REFUSAL_THROTTLED;
    flowsig_throttle_charge (throttle, ONE_TIME_SIGNATURE_COST);
  }
  return flowsig_linked_block_check (block->linked, packet)
      ? FLOWSIG_NO_REFUSAL
      : FLOWSIG_REFUSAL_BAD_SIGNATURE;
}

/* Checks every packet whose hash is known or becomes known, and then lets them
 * go in order. Edges point either way, so the passes do too. */
static void
resolve (FlowsigHold *hold, Block *block)
{
  GPtrArray *held = block->held;
  gboolean any_accepted = FALSE;
  guint kept = 0;

  for (guint pass = 0, progress = TRUE; progress; pass++) {
    progress = FALSE;
    for (guint i = 0; i < held->len; i++) {
      FlowsigPacket *packet = held->pdata[pass % 2 ? held->len - 1 - i : i];

      if (packet->refusal == FLOWSIG_REFUSAL_UNPROVED) {
        packet->refusal = check_hash (hold, block, packet);
        progress |= packet->refusal != FLOWSIG_REFUSAL_UNPROVED;
      }
    }
  }

  for (guint i = 0; i < held->len; i++) {
    FlowsigPacket *packet = held->pdata[i];

    if (packet->refusal == FLOWSIG_REFUSAL_UNPROVED) {
      held->pdata[kept++] = packet;
      continue;
    }
    release (hold, packet,
        packet->refusal ? packet->refusal
                        : offer (hold, block->linked->block, packet));
    if (!packet->refusal)
      packet->record = g_bytes_ref (block->linked->record);
    any_accepted |= !packet->refusal;
  }
  g_ptr_array_set_size (held, (gint) kept);
  if (any_accepted) {
    block->misses = 0;
    touch (hold, block, 0);
  }
}

static void
find_record (FlowsigHold *hold, Block *block)
{
  FlowsigLinkedBlock *linked = flowsig_recover (
      &block->recovery, &hold->owner, block->held->pdata[0], hold->now);

  if (!linked)
    return;
  g_clear_pointer (&block->recovery.collector, flowsig_collector_free);
  unshelve (hold, block);
  block->linked = linked;
  block->recovery.time_ms = linked->block->header.time_ms;
  shelve (hold, block, BOOKKEEPING_SIZE + linked->memory);
}

/* A record is of no use, and has no key to go by, until a packet is there. */
static void
make_progress (FlowsigHold *hold, Block *block)
{
  if (block->held->len == 0)
    return;
  if (!block->linked)
    find_record (hold, block);
  if (block->linked)
    resolve (hold, block);
}

static void
retry (FlowsigHold *hold, Block *block)
{
  if (!hold->owner.rules->retries || block->retried || block->linked)
    return;
  block->retried = TRUE;
  flowsig_collector_rewind (block->recovery.collector);
  make_progress (hold, block);
}

static void
give_up (FlowsigHold *hold, const Block *block, FlowsigPacket *packet)
{
  packet->proof.header.time_ms = block->recovery.time_ms;
  release (hold, packet,
      flowsig_trust_explain (hold->owner.trust, packet, block->recovery.failure,
          block->recovery.time_ms, hold->now));
}

static void
give_up_oldest_packet (FlowsigHold *hold)
{
  FlowsigPacket *packet = g_queue_peek_head (&hold->packets);
  Block *block = get_block (hold, packet, 0);

  retry (hold, block);
  if (g_ptr_array_remove (block->held, packet))
    give_up (hold, block, packet);
}

static void
give_up_oldest_block (FlowsigHold *hold, Shelf *shelf)
{
  Block *block = g_queue_peek_head (&shelf->blocks);

  retry (hold, block);
  for (guint i = 0; i < block->held->len; i++)
    give_up (hold, block, block->held->pdata[i]);
  unshelve (hold, block);
  g_hash_table_remove (hold->blocks, block);
}

static void
tick (FlowsigHold *hold, gint64 now)
{
  guint64 distance = (guint64) MAX (now, hold->ticked_at) -
      (guint64) MIN (now, hold->ticked_at);

  hold->now = now;
  if (now > hold->ticked_at)
    hold->elapsed += (gint64) MIN (distance, (guint64) hold->max_hold);
  if (now > hold->ticked_at || distance > CLOCK_JITTER)
    hold->ticked_at = now;
}

void
flowsig_hold_postpone (FlowsigHold *hold, gint64 duration)
{
  hold->ticked_at = MIN (hold->ticked_at, G_MAXINT64 - duration) + duration;
}

static gboolean
is_overdue (const FlowsigHold *hold, gint64 since)
{
  return hold->elapsed - since >= hold->max_hold;
}

static gboolean
has_overdue_block (const FlowsigHold *hold, const Shelf *shelf)
{
  const Block *oldest = shelf->blocks.head ? shelf->blocks.head->data : NULL;

  return oldest && oldest->held->len == 0 &&
      is_overdue (hold, oldest->touched_at);
}

/* A one-time chain is signed first, so it may go on after any pause. */
static void
expire_proved_block (FlowsigHold *hold)
{
  Block *block = g_queue_peek_head (&hold->proved.blocks);
  const FlowsigHeader *header = &block->linked->block->header;

  if (header->mode == FLOWSIG_MODE_ONE_TIME_CHAIN &&
      !flowsig_gate_age (hold->owner.trust->gates, header, hold->now))
    touch (hold, block, 0);
  else
    give_up_oldest_block (hold, &hold->proved);
}

void
flowsig_hold_expire (FlowsigHold *hold, gint64 now)
{
  tick (hold, now);
  while (hold->packets.length > 0 &&
      (is_overdue (
           hold, ((FlowsigPacket *) hold->packets.head->data)->held_since) ||
          hold->packets.length > FLOWSIG_MAX_HELD_PACKETS ||
          hold->packet_memory > FLOWSIG_MAX_HELD_BYTES))
    give_up_oldest_packet (hold);
  while (has_overdue_block (hold, &hold->unproved) ||
      (hold->unproved.blocks.length > 0 &&
          hold->unproved.memory + hold->packet_memory > FLOWSIG_MAX_HELD_BYTES))
    give_up_oldest_block (hold, &hold->unproved);
  while (has_overdue_block (hold, &hold->proved))
    expire_proved_block (hold);
  while (hold->proved.memory > FLOWSIG_MAX_HELD_BYTES)
    give_up_oldest_block (hold, &hold->proved);
}

void
flowsig_hold_flush (FlowsigHold *hold)
{
  while (hold->packets.length > 0)
    give_up_oldest_packet (hold);
  while (hold->unproved.blocks.length > 0)
    give_up_oldest_block (hold, &hold->unproved);
  while (hold->proved.blocks.length > 0)
    give_up_oldest_block (hold, &hold->proved);
}

gint64
flowsig_hold_get_deadline (const FlowsigHold *hold)
{
  const FlowsigPacket *oldest =
      hold->packets.head ? hold->packets.head->data : NULL;

  if (!oldest)
    return -1;

  gint64 left = MAX (oldest->held_since + hold->max_hold - hold->elapsed, 0);
  return MIN (hold->ticked_at, G_MAXINT64 - left) + left;
}

/* FALSE if its index has all the candidates that it may. */
static gboolean
insert (FlowsigHold *hold, Block *block, FlowsigPacket *packet)
{
  FlowsigPacket **held = (FlowsigPacket **) block->held->pdata;
  guint place = 0;

  for (guint end = block->held->len; place < end;) {
    guint middle = (place + end) / 2;

    if (held[middle]->proof.index > packet->proof.index)
      end = middle;
    else
      place = middle + 1;
  }
  if (place >= FLOWSIG_MAX_CANDIDATES &&
      held[place - FLOWSIG_MAX_CANDIDATES]->proof.index == packet->proof.index)
    return FALSE;

  packet->held_since = hold->elapsed;
  g_ptr_array_insert (block->held, (gint) place, packet);
  g_queue_push_tail_link (&hold->packets, &packet->link);
  hold->packet_memory += packet_memory (packet);
  return TRUE;
}

static void
add_share (
    FlowsigHold *hold, const FlowsigPacket *packet, const FlowsigLink *link)
{
  Block *block = get_block (hold, packet, link->back);

  if (block->recovery.collector) {
    touch (hold, block,
        flowsig_collector_add (
            block->recovery.collector, &link->code, &link->share));
    make_progress (hold, block);
  }
}

void
flowsig_hold_add (FlowsigHold *hold, FlowsigPacket *packet, gint64 now)
{
  FlowsigLink link;

  packet->has_proof = packet->is_linked = flowsig_link_parse (&link, packet);
  if (!packet->has_proof) {
    deliver (hold, packet, FLOWSIG_REFUSAL_MALFORMED);
    return;
  }
  flowsig_hold_expire (hold, now);

  gboolean is_carrier = (packet->proof.flags & FLOWSIG_FLAG_CARRIER) != 0;
  FlowsigRefusal refusal = is_carrier
      ? FLOWSIG_REFUSAL_CARRIER
      : hold->owner.rules->screen (hold->owner.verifier, packet, now);
  if (link.code.size > 0 && (is_carrier || !refusal))
    add_share (hold, packet, &link);

  Block *block = refusal ? NULL : get_block (hold, packet, 0);
  if (block)
    refusal = packet->refusal = block->linked ? check_hash (hold, block, packet)
                                              : FLOWSIG_REFUSAL_UNPROVED;
  if (!block || (refusal && refusal != FLOWSIG_REFUSAL_UNPROVED))
    deliver (hold, packet, refusal);
  else if (!insert (hold, block, packet))
    deliver (hold, packet, FLOWSIG_REFUSAL_UNPROVED);
  /* Only a packet that is proved can prove those that wait. */
  else if (!block->linked || !refusal)
    make_progress (hold, block);
  flowsig_hold_expire (hold, now);
}
