/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/backlog.h"

#include "capture/flow.h"

#define MAX_BYTES ((gsize) 64 * 1024 * 1024)
#define BOOKKEEPING_SIZE 1024
/* A record has at most 255 shares, but they may come more than once. */
#define MAX_CARRIERS_OF_A_BLOCK 2048

Backlog
backlog_new (void)
{
  return (Backlog){ .blocks = g_hash_table_new_full (
                        block_name_hash, block_name_equal, g_free, NULL) };
}

void
backlog_clear (Backlog *backlog)
{
  while (backlog->packets.length > 0)
    backlog_drop_oldest (backlog);
  g_hash_table_unref (backlog->blocks);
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
backlog_add (Backlog *backlog, const Record *record, const Frame *frame,
    const Peek *peek)
{
  Delayed *delayed = g_malloc (sizeof *delayed + frame->bytes.size);
  Record *copy = &delayed->record;
  gsize at =
      flow_has_addresses (&record->datagram.flow) ? record->ip.payload_at : 0;

  *delayed = (Delayed){ *record };
  copy->frame = *frame;
  copy->frame.bytes.data =
      memcpy (delayed->data, frame->bytes.data, frame->bytes.size);
  copy->ip_payload.data = delayed->data + at;
  copy->datagram.payload.data = copy->ip_payload.data +
      ((const guint8 *) record->datagram.payload.data -
          record->ip_payload.data);
  g_queue_push_tail (&backlog->packets, delayed);
  backlog->bytes += frame->bytes.size + BOOKKEEPING_SIZE;

  if (peek->is_linked)
    delayed->block = use_block (backlog, peek->place.block);
  if (peek->is_linked && !peek->is_carrier)
    delayed->block->last_packet = delayed;
  if (peek->has_share) {
    delayed->shared = use_block (backlog, peek->shared);
    add_share (delayed->shared, peek->packet);
  }
  return delayed;
}

gboolean
backlog_is_full (const Backlog *backlog)
{
  return backlog->bytes > MAX_BYTES;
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
linked_block_get_time (LinkedBlock *block, Peek *peek)
{
  if (block->time < 0 && block->last_packet &&
      block->n_tried < block->carriers->len) {
    block->n_tried = block->carriers->len;
    block->time = peek_at_time (
        peek, block->last_packet->record.datagram.payload, block->carriers);
  }
  return block->time;
}
