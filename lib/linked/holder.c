/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/holder.h"

#include "linked/recovery.h"
#include "key/key-private.h"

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
  /* One of these two is NULL. */
  FlowsigCollector *collector;
  FlowsigProved *proved;
  /* What its packets get if they are given up on. */
  FlowsigVerdict failure;
  gboolean retried;
  /* What its first readable record claims, or -1. */
  gint64 time_ms;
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

struct _FlowsigHolder
{
  FlowsigJudge *judge;
  FlowsigTrust *trust;
  GQueue *judged;
  gint64 max_hold;
  guint64 factors[3];
  gint64 now;
  /* A clock for waits, which never steps back, and the caller's time at its
   * last tick. */
  gint64 elapsed;
  gint64 ticked_at;
  /* In an audit, the time of the last record that was read. */
  gint64 recorded_time;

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
  g_clear_pointer (&block->collector, flowsig_collector_free);
  g_clear_pointer (&block->proved, flowsig_proved_free);
  g_free (block);
}

FlowsigHolder *
flowsig_holder_new (FlowsigJudge *judge, FlowsigTrust *trust, GQueue *judged)
{
  FlowsigHolder *holder = g_new0 (FlowsigHolder, 1);
  g_autoptr (GRand) random = g_rand_new ();

  holder->judge = judge;
  holder->trust = trust;
  holder->judged = judged;
  holder->max_hold = FLOWSIG_DEFAULT_MAX_HOLD * G_TIME_SPAN_MILLISECOND;
  holder->blocks =
      g_hash_table_new_full (block_id_hash, block_id_equal, NULL, block_free);
  for (gsize i = 0; i < G_N_ELEMENTS (holder->factors); i++)
    holder->factors[i] =
        (guint64) g_rand_int (random) << 32 | g_rand_int (random);
  return holder;
}

void
flowsig_holder_free (FlowsigHolder *holder)
{
  flowsig_packet_queue_clear (&holder->packets);
  g_hash_table_unref (holder->blocks);
  g_free (holder);
}

void
flowsig_holder_set_max_hold (FlowsigHolder *holder, guint max_hold_ms)
{
  holder->max_hold = max_hold_ms * G_TIME_SPAN_MILLISECOND;
}

static Shelf *
shelf_of (FlowsigHolder *holder, const Block *block)
{
  return block->proved ? &holder->proved : &holder->unproved;
}

static void
shelve (FlowsigHolder *holder, Block *block, gsize memory)
{
  block->touched_at = holder->elapsed;
  block->memory = memory;
  g_queue_push_tail_link (&shelf_of (holder, block)->blocks, &block->link);
  shelf_of (holder, block)->memory += memory;
}

static void
unshelve (FlowsigHolder *holder, Block *block)
{
  g_queue_unlink (&shelf_of (holder, block)->blocks, &block->link);
  shelf_of (holder, block)->memory -= block->memory;
}

static void
touch (FlowsigHolder *holder, Block *block, gsize more_memory)
{
  unshelve (holder, block);
  shelve (holder, block, block->memory + more_memory);
}

static Block *
get_block (FlowsigHolder *holder, const FlowsigPacket *packet, guint back)
{
  BlockId id = { packet->key_hint, packet->instance, packet->counter - back };

  id.hash = (guint) ((id.key_hint * holder->factors[0] +
                         id.instance * holder->factors[1] +
                         id.counter * holder->factors[2]) >>
      32);
  Block *block = g_hash_table_lookup (holder->blocks, &id);
  if (!block) {
    block = g_new (Block, 1);
    *block = (Block){ id, g_ptr_array_new (), flowsig_collector_new (),
      .failure = FLOWSIG_VERDICT_UNPROVED, .time_ms = -1, .link.data = block };
    g_hash_table_add (holder->blocks, block);
    shelve (holder, block, BOOKKEEPING_SIZE);
  }
  return block;
}

static gsize
packet_memory (const FlowsigPacket *packet)
{
  return BOOKKEEPING_SIZE + packet->proof->len + packet->message.head->len +
      packet->message.body.size;
}

static void
deliver (FlowsigHolder *holder, FlowsigPacket *packet, FlowsigVerdict verdict)
{
  packet->verdict = verdict;
  g_queue_push_tail_link (holder->judged, &packet->link);
}

/* The caller takes it out of its block. */
static void
release (FlowsigHolder *holder, FlowsigPacket *packet, FlowsigVerdict verdict)
{
  g_queue_unlink (&holder->packets, &packet->link);
  holder->packet_memory -= packet_memory (packet);
  deliver (holder, packet, verdict);
}

/* The keys may have changed since the packet came, so they are found again. */
static FlowsigVerdict
accept_packet (
    FlowsigHolder *holder, const FlowsigProved *proved, FlowsigPacket *packet)
{
  gint64 now = holder->judge->audits
      ? proved->header.time_ms * G_TIME_SPAN_MILLISECOND
      : holder->now;
  FlowsigVerdict without_key = flowsig_trust_find (holder->trust, packet, now);
  const GPtrArray *keys = holder->trust->found;

  packet->time_ms = proved->header.time_ms;
  packet->count = proved->header.count;
  for (guint i = 0; i < keys->len; i++) {
    FlowsigTrustedKey *trusted = keys->pdata[i];

    if (flowsig_key_equal (trusted->key, proved->key)) {
      FlowsigVerdict verdict = flowsig_judge_accept (
          holder->judge, trusted, &proved->header, packet, now);

      flowsig_trust_name_signer (holder->trust, packet, now);
      return verdict;
    }
  }
  return keys->len > 0 ? FLOWSIG_VERDICT_UNKNOWN_KEY : without_key;
}

/* FLOWSIG_VERDICT_UNPROVED while the packet's hash is not known. */
static FlowsigVerdict
decide (FlowsigHolder *holder, Block *block, FlowsigPacket *packet)
{
  FlowsigJudge *judge = holder->judge;
  FlowsigThrottle *throttle = &judge->throttles[FLOWSIG_WORK_CHECKS];
  const FlowsigHeader *header = &block->proved->header;

  if (!flowsig_proved_decides (block->proved, packet->index))
    return FLOWSIG_VERDICT_UNPROVED;

  /* A miss until the packet is accepted, since a copy costs as much. */
  if (header->mode == FLOWSIG_MODE_ONE_TIME_CHAIN &&
      block->misses++ >= FLOWSIG_CHECKS_PER_NONCE) {
    if (!flowsig_throttle_allows (
            throttle, ONE_TIME_SIGNATURE_COST, holder->now))
      return FLOWSIG_VERDICT_THROTTLED;
    flowsig_throttle_charge (throttle, ONE_TIME_SIGNATURE_COST);
  }
  return flowsig_proved_check (block->proved, packet, judge->scratch)
      ? FLOWSIG_VERDICT_AUTHENTIC
      : FLOWSIG_VERDICT_BAD_SIGNATURE;
}

/* Judges every packet whose hash is known or becomes known, and then lets them
 * go in order. Edges point either way, so the passes do too. */
static void
resolve (FlowsigHolder *holder, Block *block)
{
  GPtrArray *held = block->held;
  gboolean any_authentic = FALSE;
  guint kept = 0;

  for (guint pass = 0, progress = TRUE; progress; pass++) {
    progress = FALSE;
    for (guint i = 0; i < held->len; i++) {
      FlowsigPacket *packet = held->pdata[pass % 2 ? held->len - 1 - i : i];

      if (packet->verdict == FLOWSIG_VERDICT_UNPROVED) {
        packet->verdict = decide (holder, block, packet);
        progress |= packet->verdict != FLOWSIG_VERDICT_UNPROVED;
      }
    }
  }

  for (guint i = 0; i < held->len; i++) {
    FlowsigPacket *packet = held->pdata[i];

    if (packet->verdict == FLOWSIG_VERDICT_UNPROVED) {
      held->pdata[kept++] = packet;
      continue;
    }
    release (holder, packet,
        packet->verdict == FLOWSIG_VERDICT_AUTHENTIC
            ? accept_packet (holder, block->proved, packet)
            : packet->verdict);
    any_authentic |= packet->verdict == FLOWSIG_VERDICT_AUTHENTIC;
  }
  g_ptr_array_set_size (held, (gint) kept);
  if (any_authentic) {
    block->misses = 0;
    touch (holder, block, 0);
  }
}

static void
find_record (FlowsigHolder *holder, Block *block)
{
  FlowsigRecovery recovery = { holder->judge, holder->trust,
    block->held->pdata[0], holder->now, holder->recorded_time, block->failure,
    &block->time_ms };

  FlowsigProved *proved = flowsig_recover (&recovery, block->collector);
  holder->recorded_time = recovery.recorded_time;
  block->failure = proved ? FLOWSIG_VERDICT_UNPROVED : recovery.failure;
  if (!proved)
    return;

  g_clear_pointer (&block->collector, flowsig_collector_free);
  unshelve (holder, block);
  block->proved = proved;
  shelve (holder, block, BOOKKEEPING_SIZE + proved->memory);
}

/* A record is of no use, and has no key to go by, until a packet is there. */
static void
make_progress (FlowsigHolder *holder, Block *block)
{
  if (block->held->len == 0)
    return;
  if (block->collector)
    find_record (holder, block);
  if (block->proved)
    resolve (holder, block);
}

/* In a recording, a certificate may have come since the record did. */
static void
retry (FlowsigHolder *holder, Block *block)
{
  if (!holder->judge->audits || block->retried || !block->collector)
    return;
  block->retried = TRUE;
  flowsig_collector_rewind (block->collector);
  make_progress (holder, block);
}

static void
give_up_oldest_packet (FlowsigHolder *holder)
{
  FlowsigPacket *packet = g_queue_peek_head (&holder->packets);
  Block *block = get_block (holder, packet, 0);

  retry (holder, block);
  if (g_ptr_array_remove (block->held, packet)) {
    packet->time_ms = block->time_ms;
    release (holder, packet, block->failure);
  }
}

static void
give_up_oldest_block (FlowsigHolder *holder, Shelf *shelf)
{
  Block *block = g_queue_peek_head (&shelf->blocks);

  retry (holder, block);
  for (guint i = 0; i < block->held->len; i++) {
    ((FlowsigPacket *) block->held->pdata[i])->time_ms = block->time_ms;
    release (holder, block->held->pdata[i], block->failure);
  }
  unshelve (holder, block);
  g_hash_table_remove (holder->blocks, block);
}

static void
tick (FlowsigHolder *holder, gint64 now)
{
  guint64 distance = (guint64) MAX (now, holder->ticked_at) -
      (guint64) MIN (now, holder->ticked_at);

  holder->now = now;
  if (now > holder->ticked_at)
    holder->elapsed += (gint64) MIN (distance, (guint64) holder->max_hold);
  if (now > holder->ticked_at || distance > CLOCK_JITTER)
    holder->ticked_at = now;
}

void
flowsig_holder_postpone (FlowsigHolder *holder, gint64 duration)
{
  holder->ticked_at = MIN (holder->ticked_at, G_MAXINT64 - duration) + duration;
}

static gboolean
is_overdue (const FlowsigHolder *holder, gint64 since)
{
  return !holder->judge->audits && holder->elapsed - since >= holder->max_hold;
}

static gboolean
has_overdue_block (const FlowsigHolder *holder, const Shelf *shelf)
{
  const Block *oldest = shelf->blocks.head ? shelf->blocks.head->data : NULL;

  return oldest && oldest->held->len == 0 &&
      is_overdue (holder, oldest->touched_at);
}

/* A one-time chain is signed first, so it may go on after any pause. */
static void
expire_proved_block (FlowsigHolder *holder)
{
  Block *block = g_queue_peek_head (&holder->proved.blocks);
  const FlowsigProved *proved = block->proved;

  if (proved->header.mode == FLOWSIG_MODE_ONE_TIME_CHAIN &&
      !flowsig_judge_is_stale (holder->judge, &proved->header, holder->now))
    touch (holder, block, 0);
  else
    give_up_oldest_block (holder, &holder->proved);
}

void
flowsig_holder_expire (FlowsigHolder *holder, gint64 now)
{
  tick (holder, now);
  while (holder->packets.length > 0 &&
      (is_overdue (holder,
           ((FlowsigPacket *) holder->packets.head->data)->held_since) ||
          holder->packets.length > FLOWSIG_MAX_HELD_PACKETS ||
          holder->packet_memory > FLOWSIG_MAX_HELD_BYTES))
    give_up_oldest_packet (holder);
  while (has_overdue_block (holder, &holder->unproved) ||
      (holder->unproved.blocks.length > 0 &&
          holder->unproved.memory + holder->packet_memory >
              FLOWSIG_MAX_HELD_BYTES))
    give_up_oldest_block (holder, &holder->unproved);
  while (has_overdue_block (holder, &holder->proved))
    expire_proved_block (holder);
  while (holder->proved.memory > FLOWSIG_MAX_HELD_BYTES)
    give_up_oldest_block (holder, &holder->proved);
}

void
flowsig_holder_flush (FlowsigHolder *holder)
{
  while (holder->packets.length > 0)
    give_up_oldest_packet (holder);
  while (holder->unproved.blocks.length > 0)
    give_up_oldest_block (holder, &holder->unproved);
  while (holder->proved.blocks.length > 0)
    give_up_oldest_block (holder, &holder->proved);
}

gint64
flowsig_holder_get_deadline (const FlowsigHolder *holder)
{
  const FlowsigPacket *oldest =
      holder->packets.head ? holder->packets.head->data : NULL;

  if (!oldest)
    return -1;

  gint64 left =
      MAX (oldest->held_since + holder->max_hold - holder->elapsed, 0);
  return MIN (holder->ticked_at, G_MAXINT64 - left) + left;
}

/* FALSE if its index has all the candidates that it may. */
static gboolean
hold (FlowsigHolder *holder, Block *block, FlowsigPacket *packet)
{
  FlowsigPacket **held = (FlowsigPacket **) block->held->pdata;
  guint place = 0;

  for (guint end = block->held->len; place < end;) {
    guint middle = (place + end) / 2;

    if (held[middle]->index > packet->index)
      end = middle;
    else
      place = middle + 1;
  }
  if (place >= FLOWSIG_MAX_CANDIDATES &&
      held[place - FLOWSIG_MAX_CANDIDATES]->index == packet->index)
    return FALSE;

  packet->held_since = holder->elapsed;
  g_ptr_array_insert (block->held, (gint) place, packet);
  g_queue_push_tail_link (&holder->packets, &packet->link);
  holder->packet_memory += packet_memory (packet);
  return TRUE;
}

/* What can be refused without waiting, or else FLOWSIG_VERDICT_UNPROVED. */
static FlowsigVerdict
screen (FlowsigHolder *holder, FlowsigPacket *packet)
{
  gboolean audits = holder->judge->audits;
  FlowsigVerdict without_key = flowsig_trust_find (
      holder->trust, packet, audits ? holder->recorded_time : holder->now);
  const GPtrArray *keys = holder->trust->found;

  packet->pieces = (FlowsigSlice){ 0 };
  if (audits)
    return FLOWSIG_VERDICT_UNPROVED;
  for (guint i = 0; i < keys->len; i++)
    if (!flowsig_judge_has_seen (holder->judge, keys->pdata[i], packet))
      return FLOWSIG_VERDICT_UNPROVED;
  return keys->len > 0 ? FLOWSIG_VERDICT_REPLAYED : without_key;
}

static void
add_share (
    FlowsigHolder *holder, const FlowsigPacket *packet, const FlowsigLink *link)
{
  Block *block = get_block (holder, packet, link->back);

  if (block->collector) {
    touch (holder, block,
        flowsig_collector_add (block->collector, &link->code, &link->share));
    make_progress (holder, block);
  }
}

void
flowsig_holder_add (FlowsigHolder *holder, FlowsigPacket *packet,
    const FlowsigLink *link, gboolean is_carrier, gint64 now)
{
  flowsig_holder_expire (holder, now);

  FlowsigVerdict verdict =
      is_carrier ? FLOWSIG_VERDICT_CARRIER : screen (holder, packet);
  if (link->code.size > 0 &&
      (is_carrier || verdict == FLOWSIG_VERDICT_UNPROVED))
    add_share (holder, packet, link);

  Block *block = verdict == FLOWSIG_VERDICT_UNPROVED
      ? get_block (holder, packet, 0)
      : NULL;
  /* Only a packet that is proved can prove those that wait. */
  packet->verdict =
      block && block->proved ? decide (holder, block, packet) : verdict;
  if (!block ||
      (packet->verdict != FLOWSIG_VERDICT_AUTHENTIC &&
          packet->verdict != FLOWSIG_VERDICT_UNPROVED))
    deliver (holder, packet, packet->verdict);
  else if (!hold (holder, block, packet))
    deliver (holder, packet, FLOWSIG_VERDICT_UNPROVED);
  else if (!block->proved || packet->verdict == FLOWSIG_VERDICT_AUTHENTIC)
    make_progress (holder, block);
  flowsig_holder_expire (holder, now);
}
