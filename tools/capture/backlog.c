/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/backlog.h"

#include "capture/flow.h"
#include "format/packet-private.h"

#define MAX_BYTES ((gsize) 64 * 1024 * 1024)
#define BOOKKEEPING_SIZE 1024
#define CARRIER_PAYLOAD_TYPE 127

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
    *block = (LinkedBlock){ name, -1, .collector = flowsig_collector_new () };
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
  g_clear_pointer (&block->collector, flowsig_collector_free);
  g_hash_table_remove (backlog->blocks, block);
}

static gboolean
read_time (FlowsigSlice padded, gpointer block)
{
  FlowsigRecord record = { 0 };

  if (!flowsig_record_parse (&record, padded, 0))
    return FALSE;
  ((LinkedBlock *) block)->time_ms = record.header.time_ms;
  return TRUE;
}

static void
add_share (LinkedBlock *block, const FlowsigLink *link)
{
  if (!block->collector)
    return;
  flowsig_collector_add (block->collector, &link->code, &link->share);
  if (flowsig_collector_offer (block->collector, read_time, block))
    g_clear_pointer (&block->collector, flowsig_collector_free);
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
    delayed->block = use_block (backlog, block_name_of (&peek->proof, 0));
  if (peek->is_linked && peek->link.code.size > 0) {
    delayed->shared =
        use_block (backlog, block_name_of (&peek->proof, peek->link.back));
    add_share (delayed->shared, &peek->link);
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
  leave_block (backlog, delayed->block);
  leave_block (backlog, delayed->shared);
}

GBytes *
carrier_for_share (const Peek *peek)
{
  FlowsigHeader header = peek->proof.header;
  FlowsigLink link = { .code = peek->link.code,
    .share.index = peek->link.share.index };
  FlowsigCarrier carrier = { FLOWSIG_CARRIAGE_EXTENSION,
    FLOWSIG_DEFAULT_EXTENSION_ID };
  guint8 rtp[RTP_HEADER_SIZE] = { 2 << 6,
    CARRIER_PAYLOAD_TYPE -
        ((peek->head->data[1] & CARRIER_PAYLOAD_TYPE) ==
            CARRIER_PAYLOAD_TYPE) };
  FlowsigPool *pool = flowsig_pool_new ();
  FlowsigPacket *packet = flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);

  /* The instance is random, and so makes an SSRC that is not the media's. */
  flowsig_write_be (rtp + 8, 4, header.instance);
  g_byte_array_append (packet->message.head, rtp, sizeof rtp);
  packet->traffic = FLOWSIG_TRAFFIC_RTP;
  packet->form = flowsig_carrier_choose (&carrier, &packet->message);
  packet->extension_id = carrier.extension_id;

  header.counter -= peek->link.back;
  g_byte_array_set_size (packet->proof,
      (guint) (FLOWSIG_COMMON_HEADER_SIZE +
          flowsig_link_size (&header, &link)));
  memset (packet->proof->data, 0, packet->proof->len);
  flowsig_link_lay_out (&header, &link,
      flowsig_linked_proof_start (packet->proof->data, &header, packet->form, 0,
          (FlowsigSlice){ 0 }, link.code.repeats, TRUE));
  memcpy ((guint8 *) link.share.data, peek->link.share.data, link.code.size);
  flowsig_packet_attach_proof (packet, packet->proof, NULL, 0);

  g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
  flowsig_packet_unref (packet);
  flowsig_pool_unref (pool);
  return g_steal_pointer (&data);
}
