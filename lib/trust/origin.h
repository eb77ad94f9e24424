/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a signer has in every mode: its key, its blocks' numbers, and its
 * certificate chain, all of which it sends three times a second. */
#pragma once

#include "format/format.h"
#include "gate/nonce.h"

typedef struct
{
  /* The pieces twice over, so that any stretch of them is contiguous. */
  GByteArray *ring;
  guint n_pieces;
  guint next;
  /* Time saved up for sending, in microseconds, and when it was counted. */
  gint64 credit;
  gint64 counted_at;
  /* Credit that was lost because packets had no room. */
  gint64 backlog;
  /* Since the key was set; counted_at is -1 before the first block. */
  gint64 elapsed;
  guint64 pieces_sent;
} FlowsigPacing;

struct _FlowsigOrigin
{
  gchar *context;
  /* The part of the header that settings decide. */
  FlowsigHeader shape;
  guint packet_size;
  /* Of the packets that were offered pieces, with a proof but without those. */
  gsize largest_packet;

  FlowsigKey *key;
  /* All the pieces of its certificate chain, or NULL. */
  GBytes *pieces;
  /* Takes over once its certificate chain, which is being sent, is known. */
  FlowsigKey *next_key;
  gboolean has_signed;
  FlowsigPacing pacing;
  FlowsigNonceChain nonces;
};

void flowsig_origin_clear (FlowsigOrigin *origin);
void flowsig_origin_set_key (FlowsigOrigin *origin, FlowsigKey *key);

/* Over the key and the next. */
gsize flowsig_origin_max_signature_size (const FlowsigOrigin *origin);

/* Before that many packets get their proofs. */
void flowsig_origin_pace (FlowsigOrigin *origin, guint packets, gint64 now);

/* Sets a new block's hint, instance, counter, nonce and time, for `key`. */
gboolean flowsig_origin_number_block (
    FlowsigOrigin *origin, FlowsigHeader *header, gint64 now, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;

/* The key's whole certificate chain; nothing if no proof could hold that. */
FlowsigSlice flowsig_origin_get_all_pieces (const FlowsigOrigin *origin);
/* Up to `limit` of the pieces that are due at a frame's time. */
FlowsigSlice flowsig_origin_take_pieces (
    FlowsigOrigin *origin, gint64 time, guint limit);

/* `bare_size` is that of the packet's proof without pieces. */
void flowsig_origin_add_pieces (
    FlowsigOrigin *origin, FlowsigPacket *packet, gsize bare_size);
