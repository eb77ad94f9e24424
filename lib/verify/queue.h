/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packets that wait their turn, and the work that is done on them meanwhile.
 * That work decides nothing: core/block.c ties it to a key and a context, and
 * it is done again unless those are the ones trusted when the turn comes. */
#pragma once

#include "frame/frame.h"
#include "trust/trust.h"

typedef struct _FlowsigQueue FlowsigQueue;

typedef struct
{
  /* Its proof has been read. Of a frame, it is the last proof's, or NULL. */
  FlowsigPacket *packet;
  /* Only for a frame: it, and what flowsig_frame_open() gave. */
  FlowsigFrame *frame;
  GBytes *content;
  /* About the memory that those hold. */
  gsize size;

  /* The rest is the queue's. It claims the block of the one before it. */
  gboolean follows;
  /* In a recording, for one that does not: its likely key, or NULL; and whether
   * it is the first to claim its block. */
  FlowsigKey *key;
  gboolean is_first;

  FlowsigEarlyHash hash;
  FlowsigBlock *opened;
  FlowsigVerified *verified;
} FlowsigWaiting;

/* Borrows `trust`. Only a recording's has threads and checks signatures: live
 * media must pass the gates before it may cost anything. */
FlowsigQueue *flowsig_queue_new (const FlowsigTrust *trust);
void flowsig_queue_free (FlowsigQueue *queue);

/* About the memory that it holds. 0 only if it is empty or NULL. */
gsize flowsig_queue_get_size (const FlowsigQueue *queue);

/* Takes the references. */
void flowsig_queue_add (FlowsigQueue *queue, const FlowsigWaiting *waiting);

/* Gives the oldest its turn; there must be one. Once they are judged, the
 * caller steals `packet` and `frame`, and ends the turn. */
FlowsigWaiting *flowsig_queue_begin_turn (FlowsigQueue *queue);
void flowsig_queue_end_turn (FlowsigQueue *queue);

/* The packet's leaf. If it has its turn in `queue`, which may be NULL, it comes
 * with its hash, taken together with those of the packets that follow it. */
FlowsigLeaf flowsig_queue_get_leaf (
    FlowsigQueue *queue, FlowsigPacket *packet, const FlowsigKey *key);

/* As flowsig_block_open() at every level, which may have been called ahead. */
FlowsigVerified *flowsig_queue_open_block (FlowsigQueue *queue, FlowsigKey *key,
    GRefString *context, const FlowsigLeaf *leaf, FlowsigBlock **opened)
    G_GNUC_WARN_UNUSED_RESULT;
