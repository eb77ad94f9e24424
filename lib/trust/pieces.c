/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/pieces.h"

#include "sha/sha.h"

#define FIRST 0x80
#define LAST 0x40
#define SIZE_MASK 0x3f
#define ID_SIZE 8
#define DATA_SIZE 32
#define AT_NEXT 1
#define AT_DATA (AT_NEXT + ID_SIZE)
#define MAX_PIECES (FLOWSIG_MAX_CHAIN_SIZE / DATA_SIZE)

#define SET_BITS 12
#define WAYS 16

G_STATIC_ASSERT (AT_DATA + DATA_SIZE == FLOWSIG_PIECE_SIZE);

typedef struct
{
  guint64 id;
  /* 0 in an empty slot. */
  guint64 last_seen;
  guint8 piece[FLOWSIG_PIECE_SIZE];
} Slot;

struct _FlowsigPiecePool
{
  /* Odd, and unknown to senders, so that none can aim at another's set. */
  guint64 scatter;
  guint64 arrivals;
  Slot sets[1 << SET_BITS][WAYS];
};

static guint64
piece_id (const guint8 *piece)
{
  static const gchar label[] = "flowsig piece";
  const FlowsigSlice slices[] = { { label, sizeof label },
    { piece, FLOWSIG_PIECE_SIZE } };
  FlowsigDigest digest;

  flowsig_sha_finish_slices (flowsig_sha_initial (), slices, &digest);
  return flowsig_read_be (digest.data, ID_SIZE);
}

GBytes *
flowsig_pieces_cut (FlowsigSlice chain)
{
  gsize count = (chain.size + DATA_SIZE - 1) / DATA_SIZE;
  guint8 *pieces = g_malloc0 (count * FLOWSIG_PIECE_SIZE);
  guint64 next = 0;

  for (gsize i = count; i-- > 0;) {
    guint8 *piece = pieces + i * FLOWSIG_PIECE_SIZE;
    gsize size = MIN (DATA_SIZE, chain.size - i * DATA_SIZE);

    piece[0] =
        (guint8) (size | (i == 0 ? FIRST : 0) | (i == count - 1 ? LAST : 0));
    flowsig_write_be (piece + AT_NEXT, ID_SIZE, next);
    memcpy (piece + AT_DATA, (const guint8 *) chain.data + i * DATA_SIZE, size);
    next = piece_id (piece);
  }
  return g_bytes_new_take (pieces, count * FLOWSIG_PIECE_SIZE);
}

gboolean
flowsig_piece_is_first (const guint8 *piece)
{
  return (piece[0] & FIRST) != 0;
}

FlowsigPiecePool *
flowsig_piece_pool_new (void)
{
  FlowsigPiecePool *pool = g_new0 (FlowsigPiecePool, 1);
  g_autoptr (GRand) random = g_rand_new ();

  pool->scatter = (guint64) g_rand_int (random) << 32 | g_rand_int (random) | 1;
  return pool;
}

/* The slot that has the id, or else the one to replace. */
static Slot *
find_slot (const FlowsigPiecePool *pool, guint64 id)
{
  Slot *set = (Slot *) pool->sets[id * pool->scatter >> (64 - SET_BITS)];
  Slot *oldest = set;

  for (Slot *slot = set; slot < set + WAYS; slot++) {
    if (slot->id == id && slot->last_seen > 0)
      return slot;
    if (slot->last_seen < oldest->last_seen)
      oldest = slot;
  }
  return oldest;
}

gboolean
flowsig_piece_pool_add (
    FlowsigPiecePool *pool, const guint8 *piece, guint64 *id)
{
  *id = piece_id (piece);

  Slot *slot = find_slot (pool, *id);
  gboolean is_new = slot->id != *id || slot->last_seen == 0;
  slot->id = *id;
  slot->last_seen = ++pool->arrivals;
  memcpy (slot->piece, piece, FLOWSIG_PIECE_SIZE);
  return is_new;
}

GBytes *
flowsig_piece_pool_join (
    const FlowsigPiecePool *pool, guint64 first_id, guint *followed)
{
  guint8 chain[FLOWSIG_MAX_CHAIN_SIZE];
  gsize size = 0;
  guint64 id = first_id;

  for (guint i = 0; i < MAX_PIECES; i++) {
    const Slot *slot = find_slot (pool, id);
    gsize piece_size = slot->piece[0] & SIZE_MASK;

    if (followed)
      *followed = i + 1;
    if (slot->id != id || slot->last_seen == 0 || piece_size > DATA_SIZE)
      break;
    memcpy (chain + size, slot->piece + AT_DATA, piece_size);
    size += piece_size;
    if (slot->piece[0] & LAST)
      return g_bytes_new (chain, size);
    id = flowsig_read_be (slot->piece + AT_NEXT, ID_SIZE);
  }
  return NULL;
}

/**
 * flowsig_pieces_join:
 * @pieces: what flowsig_packet_dup_pieces() gave for some packets, end to end
 *
 * Puts a certificate chain together from its pieces.
 *
 * Returns: (transfer full) (nullable): the first certificate chain that is
 *   whole in them, as unchecked DER, or %NULL
 */
GBytes *
flowsig_pieces_join (GBytes *pieces)
{
  g_autofree FlowsigPiecePool *pool = flowsig_piece_pool_new ();
  gsize size;
  const guint8 *data = g_bytes_get_data (pieces, &size);
  GBytes *chain = NULL;
  guint64 id;

  size -= size % FLOWSIG_PIECE_SIZE;
  for (gsize at = 0; at < size; at += FLOWSIG_PIECE_SIZE)
    flowsig_piece_pool_add (pool, data + at, &id);
  for (gsize at = 0; at < size && !chain; at += FLOWSIG_PIECE_SIZE)
    if (flowsig_piece_is_first (data + at))
      chain = flowsig_piece_pool_join (pool, piece_id (data + at), NULL);
  return chain;
}
