/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/origin.h"

#include "core/build.h"
#include "trust/pieces.h"

#define CYCLE (G_TIME_SPAN_SECOND / 3)
/* A stored flow is signed faster than it plays. */
#define MAX_PACKETS_IN_CYCLE 1024
/* Enough for receivers to learn a certificate chain, despite loss. */
#define CYCLES_TO_BE_KNOWN 6
/* What SRT carries in one message, unless it is told otherwise. */
#define SRT_PACKET_SIZE 1316

void
flowsig_origin_clear (FlowsigOrigin *origin)
{
  flowsig_nonce_chain_reset (&origin->nonces);
  g_clear_pointer (&origin->pacing.ring, g_byte_array_unref);
  g_clear_pointer (&origin->key, flowsig_key_unref);
  g_clear_pointer (&origin->next_key, flowsig_key_unref);
  g_clear_pointer (&origin->pieces, g_bytes_unref);
  g_free (origin->context);
}

static void
announce (FlowsigPacing *pacing, GBytes *chain)
{
  g_clear_pointer (&pacing->ring, g_byte_array_unref);
  *pacing = (FlowsigPacing){ .credit = CYCLE, .counted_at = -1 };
  if (!chain)
    return;

  g_autoptr (GBytes) cut = flowsig_pieces_cut (flowsig_slice_of (chain));
  FlowsigSlice pieces = flowsig_slice_of (cut);
  pacing->n_pieces = (guint) (pieces.size / FLOWSIG_PIECE_SIZE);
  pacing->ring = g_byte_array_new ();
  for (guint copy = 0; copy < 2; copy++)
    g_byte_array_append (pacing->ring, pieces.data, (guint) pieces.size);
}

static void
switch_key (FlowsigOrigin *origin)
{
  /* Counters belong to a key, so that its blocks are numbered without gaps. */
  if (origin->key && !flowsig_key_equal (origin->key, origin->next_key))
    flowsig_nonce_chain_reset (&origin->nonces);
  g_clear_pointer (&origin->key, flowsig_key_unref);
  origin->key = g_steal_pointer (&origin->next_key);
  g_clear_pointer (&origin->pieces, g_bytes_unref);
  if (origin->key->chain)
    origin->pieces = flowsig_pieces_cut (flowsig_slice_of (origin->key->chain));
}

void
flowsig_origin_set_key (FlowsigOrigin *origin, FlowsigKey *key)
{
  if (key == (origin->next_key ? origin->next_key : origin->key))
    return;

  g_clear_pointer (&origin->next_key, flowsig_key_unref);
  origin->next_key = flowsig_key_ref (key);
  announce (&origin->pacing, key->chain);
  if (!key->chain || !origin->has_signed ||
      flowsig_key_equal (key, origin->key))
    switch_key (origin);
}

gsize
flowsig_origin_max_signature_size (const FlowsigOrigin *origin)
{
  return MAX (origin->key->material.signature_size,
      origin->next_key ? origin->next_key->material.signature_size : 0);
}

void
flowsig_origin_pace (FlowsigOrigin *origin, guint packets, gint64 now)
{
  FlowsigPacing *pacing = &origin->pacing;
  gint64 waited = pacing->counted_at < 0 ? 0 : now - pacing->counted_at;
  gint64 earned = MAX (waited, packets * CYCLE / MAX_PACKETS_IN_CYCLE);

  /* Only what was left unspent counts, so a pause is no backlog. */
  gint64 missed = CLAMP (pacing->credit + earned - CYCLE, 0, pacing->credit);
  pacing->backlog = MIN (pacing->backlog + missed, 2 * CYCLE);
  pacing->credit = MIN (pacing->credit + earned, CYCLE);
  pacing->elapsed += MIN (earned, CYCLES_TO_BE_KNOWN * CYCLE);
  pacing->counted_at = now;
}

gboolean
flowsig_origin_number_block (
    FlowsigOrigin *origin, FlowsigHeader *header, gint64 now, GError **error)
{
  const FlowsigPacing *pacing = &origin->pacing;

  if (origin->next_key && pacing->elapsed >= CYCLES_TO_BE_KNOWN * CYCLE &&
      pacing->pieces_sent >= (guint64) CYCLES_TO_BE_KNOWN * pacing->n_pieces)
    switch_key (origin);
  header->key_hint = flowsig_key_get_hint (origin->key);
  return flowsig_header_set_time (header, now, error) &&
      flowsig_nonce_chain_next (&origin->nonces, header, error);
}

static gsize
signed_size (const FlowsigPacket *packet, gsize bare_size, guint n_pieces)
{
  return packet->head->len + packet->body.size +
      packet->format->overhead (
          packet, NULL, bare_size + flowsig_pieces_size (n_pieces));
}

/* The size that pieces may fill a packet to. A stream that would fit SRT
 * without them may be going over it, unless the caller has asked for larger
 * packets. */
static gsize
fill_limit (const FlowsigOrigin *origin)
{
  return origin->largest_packet <= SRT_PACKET_SIZE &&
          origin->packet_size <= FLOWSIG_DEFAULT_PACKET_SIZE
      ? MIN (origin->packet_size, SRT_PACKET_SIZE)
      : origin->packet_size;
}

static FlowsigSlice
take_pieces (FlowsigPacing *pacing, guint count, gboolean had_room)
{
  gint64 cost = count * CYCLE / pacing->n_pieces;
  FlowsigSlice pieces = { pacing->ring->data +
        (gsize) pacing->next * FLOWSIG_PIECE_SIZE,
    (gsize) count * FLOWSIG_PIECE_SIZE };

  pacing->next = (pacing->next + count) % pacing->n_pieces;
  pacing->credit -= cost;
  if (had_room)
    pacing->backlog = MAX (pacing->backlog - cost, 0);
  pacing->pieces_sent += count;
  return pieces;
}

static guint
count_due (const FlowsigPacing *pacing, guint limit)
{
  return MIN ((guint) (pacing->credit * pacing->n_pieces / CYCLE), limit);
}

FlowsigSlice
flowsig_origin_get_all_pieces (const FlowsigOrigin *origin)
{
  return origin->pieces &&
          g_bytes_get_size (origin->pieces) / FLOWSIG_PIECE_SIZE <=
              FLOWSIG_MAX_PIECES_IN_PACKET
      ? flowsig_slice_of (origin->pieces)
      : (FlowsigSlice){ 0 };
}

FlowsigSlice
flowsig_origin_take_pieces (FlowsigOrigin *origin, gint64 time, guint limit)
{
  FlowsigPacing *pacing = &origin->pacing;

  if (pacing->n_pieces == 0)
    return (FlowsigSlice){ 0 };
  flowsig_origin_pace (origin, 1, time);
  return take_pieces (pacing, count_due (pacing, limit), TRUE);
}

void
flowsig_origin_add_pieces (
    FlowsigOrigin *origin, FlowsigPacket *packet, gsize bare_size)
{
  FlowsigPacing *pacing = &origin->pacing;
  guint due = count_due (pacing, FLOWSIG_MAX_PIECES_IN_PACKET);
  gsize size = signed_size (packet, bare_size, 0);
  guint count = 0;

  origin->largest_packet = MAX (origin->largest_packet, size);
  if (due == 0)
    return;
  while (count < due &&
      signed_size (packet, bare_size, count + 1) <= fill_limit (origin))
    count++;

  /* A full packet takes a piece if few have had room, or if it is too large
   * anyway. */
  if (count > 0 || pacing->backlog >= CYCLE || size > origin->packet_size)
    packet->proof.pieces = take_pieces (pacing, MAX (count, 1), count > 0);
}
