/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rtp/relay.h"

#include "common/buffer.h"
#include "common/meta.h"

#define MAX_BLOCKS 1024
/* No record has more shares, but anyone can copy them. */
#define MAX_SHARES 255

typedef struct
{
  /* The run and the counter. */
  guint64 name;
  FlowsigPacket *authentic;
  guint n_relayed;
} Block;

typedef struct
{
  guint64 block;
  FlowsigPacket *packet;
  GstClockTime pts;
  GstClockTime dts;
} Share;

struct _GstFlowsigRelay
{
  /* The table owns the blocks, and the queue has the oldest first. */
  GHashTable *blocks;
  GQueue order;
  /* Shares of blocks that have not verified, oldest first. */
  GQueue waiting;
  GQueue carriers;
};

static void
block_free (gpointer block)
{
  flowsig_packet_unref (((Block *) block)->authentic);
  g_free (block);
}

static void
share_free (gpointer share)
{
  flowsig_packet_unref (((Share *) share)->packet);
  g_free (share);
}

GstFlowsigRelay *
gst_flowsig_relay_new (void)
{
  GstFlowsigRelay *relay = g_new0 (GstFlowsigRelay, 1);

  relay->blocks =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, block_free);
  return relay;
}

void
gst_flowsig_relay_free (GstFlowsigRelay *relay)
{
  g_hash_table_unref (relay->blocks);
  g_queue_clear (&relay->order);
  g_queue_clear_full (&relay->waiting, share_free);
  g_queue_clear_full (&relay->carriers, (GDestroyNotify) gst_buffer_unref);
  g_free (relay);
}

/* Takes the share. */
static void
relay_share (GstFlowsigRelay *relay, Block *block, Share *share)
{
  g_autoptr (GBytes) bytes = block->n_relayed < MAX_SHARES
      ? flowsig_packet_dup_proved_carrier (share->packet, block->authentic)
      : NULL;

  if (bytes) {
    GstBuffer *carrier = gst_buffer_new_wrapped_bytes (bytes);

    GST_BUFFER_PTS (carrier) = share->pts;
    GST_BUFFER_DTS (carrier) = share->dts;
    gst_flowsig_meta_attach_carrier (carrier);
    g_queue_push_tail (&relay->carriers, carrier);
    block->n_relayed++;
  }
  share_free (share);
}

static void
add_block (GstFlowsigRelay *relay, guint64 name, FlowsigPacket *authentic)
{
  if (g_hash_table_contains (relay->blocks, &name))
    return;
  if (relay->order.length == MAX_BLOCKS)
    g_hash_table_remove (relay->blocks, g_queue_pop_head (&relay->order));

  Block *block = g_new (Block, 1);
  *block = (Block){ name, flowsig_packet_ref (authentic) };
  g_hash_table_add (relay->blocks, block);
  g_queue_push_tail (&relay->order, block);

  for (guint i = relay->waiting.length; i > 0; i--) {
    GList *link = g_queue_pop_head_link (&relay->waiting);

    if (((Share *) link->data)->block != name) {
      g_queue_push_tail_link (&relay->waiting, link);
      continue;
    }
    relay_share (relay, block, link->data);
    g_list_free_1 (link);
  }
}

static void
add_share (GstFlowsigRelay *relay, guint64 name, FlowsigPacket *packet)
{
  g_autoptr (GstBuffer) buffer =
      gst_flowsig_input_take_buffer (flowsig_packet_get_user_data (packet));
  Block *block = g_hash_table_lookup (relay->blocks, &name);
  Share *share = g_new (Share, 1);

  *share = (Share){ name, flowsig_packet_ref (packet), GST_BUFFER_PTS (buffer),
    GST_BUFFER_DTS (buffer) };
  if (block)
    relay_share (relay, block, share);
  else
    g_queue_push_tail (&relay->waiting, share);
  if (relay->waiting.length > MAX_SHARES)
    share_free (g_queue_pop_head (&relay->waiting));
}

void
gst_flowsig_relay_note (GstFlowsigRelay *relay, FlowsigPacket *packet)
{
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
  guint32 instance, counter;
  guint index, count;

  /* A copy brings nothing that has not passed. */
  if (!flowsig_packet_is_linked (packet) || verdict == FLOWSIG_VERDICT_REPLAYED)
    return;
  flowsig_packet_get_place (packet, &instance, &counter, &index, &count);

  guint64 run = (guint64) instance << 32;
  if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
    add_block (relay, run | counter, packet);
    return;
  }

  gint64 shared = flowsig_packet_get_share_counter (packet);
  if (shared >= 0)
    add_share (relay, run | (guint64) shared, packet);
}

GstBuffer *
gst_flowsig_relay_pop (GstFlowsigRelay *relay)
{
  return g_queue_pop_head (&relay->carriers);
}
