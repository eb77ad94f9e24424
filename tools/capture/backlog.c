/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/backlog.h"

#include <string.h>

#define BOOKKEEPING_SIZE 1024
/* A record has at most 255 shares, but they may come more than once. */
#define MAX_CARRIERS_OF_A_BLOCK 2048

Backlog
backlog_new (FlowsigKeyring *signers, GStrv contexts)
{
  GArray *timers = g_array_new (FALSE, FALSE, sizeof (Peek));

  g_array_set_clear_func (timers, (GDestroyNotify) peek_clear);
  do {
    Peek timer = { flowsig_verifier_new_for_recording (
        signers, contexts ? contexts[timers->len] : NULL) };

    g_array_append_val (timers, timer);
  } while (contexts && contexts[timers->len]);
  return (Backlog){ .blocks = g_hash_table_new_full (
                        block_name_hash, block_name_equal, g_free, NULL),
    timers,
    flowsig_keyring_get_size (signers) > 0 };
}

void
backlog_clear (Backlog *backlog)
{
  while (backlog->packets.length > 0)
    backlog_drop_oldest (backlog);
  g_hash_table_unref (backlog->blocks);
  g_array_unref (backlog->timers);
}

static LinkedBlock *
use_block (Backlog *backlog, BlockName name)
{
  LinkedBlock *block = g_hash_table_lookup (backlog->blocks, &name);

  if (!block) {
    block = g_new (LinkedBlock, 1);
    *block = (LinkedBlock){ name, .time = -1,
      .carriers =
          g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref) };
    g_hash_table_add (backlog->blocks, block);
  }
  block->users++;
  return block;
}

static void
leave_block (Backlog *backlog, LinkedBlock *block)
{
  if (!block || --block->users > 0)
    return;
  g_ptr_array_unref (block->carriers);
  g_hash_table_remove (backlog->blocks, block);
}

static void
add_share (LinkedBlock *block, const FlowsigPacket *packet)
{
  if (block->time < 0 && block->carriers->len < MAX_CARRIERS_OF_A_BLOCK)
    g_ptr_array_add (block->carriers, flowsig_packet_dup_carrier (packet));
}

Delayed *
backlog_add (Backlog *backlog, const Record *record, const Peek *peek,
    gboolean is_only_share)
{
  FlowsigSlice bytes = record->frame.bytes;
  Delayed *delayed = g_malloc (sizeof *delayed + bytes.size);
  Record *copy = &delayed->record;

  *delayed = (Delayed){ *record };
  copy->frame.bytes.data = memcpy (delayed->data, bytes.data, bytes.size);
  copy->ip_payload.data =
      delayed->data + (record->ip_payload.data - (const guint8 *) bytes.data);
  copy->datagram.payload.data = delayed->data +
      ((const guint8 *) record->datagram.payload.data -
          (const guint8 *) bytes.data);
  g_queue_push_tail (&backlog->packets, delayed);
  backlog->bytes += bytes.size + BOOKKEEPING_SIZE;

  if (peek->is_linked && !is_only_share)
    delayed->block = use_block (backlog, peek->place.block);
  if (delayed->block && !peek->is_carrier)
    delayed->block->last_packet = delayed;
  if (peek->has_share) {
    delayed->shared = use_block (backlog, peek->shared);
    add_share (delayed->shared, peek->packet);
  }
  return delayed;
}

void
backlog_drop_oldest (Backlog *backlog)
{
  g_autofree Delayed *delayed = g_queue_pop_head (&backlog->packets);

  backlog->bytes -= delayed->record.frame.bytes.size + BOOKKEEPING_SIZE;
  if (delayed->block && delayed->block->last_packet == delayed)
    delayed->block->last_packet = NULL;
  leave_block (backlog, delayed->block);
  leave_block (backlog, delayed->shared);
}

gint64
backlog_find_time (Backlog *backlog, LinkedBlock *block)
{
  if (!block->last_packet || block->n_tried == block->carriers->len)
    return block->time;
  block->n_tried = block->carriers->len;
  for (guint i = 0; i < backlog->timers->len && block->time < 0; i++) {
    Peek *timer = &g_array_index (backlog->timers, Peek, i);
    gint64 time = peek_at_time (
        timer, block->last_packet->record.datagram.payload, block->carriers);
    FlowsigVerdict verdict = flowsig_packet_get_verdict (timer->packet);

    /* Under a true record, a packet alone may still lack its neighbours. */
    if (!backlog->has_signers || verdict == FLOWSIG_VERDICT_AUTHENTIC ||
        verdict == FLOWSIG_VERDICT_UNPROVED)
      block->time = time;
  }
  return block->time;
}
