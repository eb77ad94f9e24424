/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/announcer.h"

#define CYCLE (G_TIME_SPAN_SECOND / 3)
/* A stored flow is signed faster than it plays. */
#define MAX_PACKETS_IN_CYCLE 1024
#define CYCLES_TO_BE_KNOWN 6

void
flowsig_announcer_set_chain (FlowsigAnnouncer *announcer, GBytes *chain)
{
  g_clear_pointer (&announcer->ring, g_byte_array_unref);
  *announcer = (FlowsigAnnouncer){ .credit = CYCLE, .counted_at = -1 };
  if (!chain)
    return;

  g_autoptr (GBytes) cut = flowsig_pieces_cut (flowsig_slice_of (chain));
  FlowsigSlice pieces = flowsig_slice_of (cut);
  announcer->n_pieces = (guint) (pieces.size / FLOWSIG_PIECE_SIZE);
  announcer->ring = g_byte_array_new ();
  for (guint copy = 0; copy < 2; copy++)
    g_byte_array_append (announcer->ring, pieces.data, (guint) pieces.size);
}

void
flowsig_announcer_start_block (
    FlowsigAnnouncer *announcer, guint packets, gint64 now)
{
  gint64 waited = announcer->counted_at < 0 ? 0 : now - announcer->counted_at;
  gint64 earned = MAX (waited, packets * CYCLE / MAX_PACKETS_IN_CYCLE);

  /* Only what was left unspent counts, so a pause is no backlog. */
  gint64 missed =
      CLAMP (announcer->credit + earned - CYCLE, 0, announcer->credit);
  announcer->backlog = MIN (announcer->backlog + missed, 2 * CYCLE);
  announcer->credit = MIN (announcer->credit + earned, CYCLE);
  announcer->elapsed += MIN (earned, CYCLES_TO_BE_KNOWN * CYCLE);
  announcer->counted_at = now;
}

guint
flowsig_announcer_get_due (const FlowsigAnnouncer *announcer)
{
  return MIN ((guint) (announcer->credit * announcer->n_pieces / CYCLE),
      FLOWSIG_MAX_PIECES_IN_PACKET);
}

gboolean
flowsig_announcer_is_starved (const FlowsigAnnouncer *announcer)
{
  return announcer->backlog >= CYCLE;
}

FlowsigSlice
flowsig_announcer_take (
    FlowsigAnnouncer *announcer, guint count, gboolean had_room)
{
  gint64 cost = count * CYCLE / announcer->n_pieces;
  FlowsigSlice pieces = { announcer->ring->data +
        (gsize) announcer->next * FLOWSIG_PIECE_SIZE,
    (gsize) count * FLOWSIG_PIECE_SIZE };

  announcer->next = (announcer->next + count) % announcer->n_pieces;
  announcer->credit -= cost;
  if (had_room)
    announcer->backlog = MAX (announcer->backlog - cost, 0);
  announcer->pieces_sent += count;
  return pieces;
}

gboolean
flowsig_announcer_is_known (const FlowsigAnnouncer *announcer)
{
  return announcer->elapsed >= CYCLES_TO_BE_KNOWN * CYCLE &&
      announcer->pieces_sent >=
      (guint64) CYCLES_TO_BE_KNOWN * announcer->n_pieces;
}
