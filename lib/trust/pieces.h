/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A certificate chain, cut into pieces that ride on packets.
 *
 * Each piece names the next by its hash, and receivers file pieces under their
 * own hash. So a forged piece can take up room, but never a genuine one's
 * place. */
#pragma once

#include "core/proof.h"
#include "key/certificate.h"

#define FLOWSIG_MAX_PIECES_IN_PACKET 255

/* Returns the pieces in order. */
GBytes *flowsig_pieces_cut (FlowsigSlice chain);

gboolean flowsig_piece_is_first (const guint8 *piece);

/* The latest pieces received, in bounded memory. Free it with g_free(). */
typedef struct _FlowsigPiecePool FlowsigPiecePool;

FlowsigPiecePool *flowsig_piece_pool_new (void);

/* Gives the piece's id, and returns whether the piece is new. */
gboolean flowsig_piece_pool_add (
    FlowsigPiecePool *pool, const guint8 *piece, guint64 *id);

/* The chain that starts with this piece, or NULL while any of it is missing.
 * `followed`, unless NULL, gets the number of pieces looked up. */
GBytes *flowsig_piece_pool_join (
    const FlowsigPiecePool *pool, guint64 first_id, guint *followed);
