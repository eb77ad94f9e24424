/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Paces a signer's certificate chain: all of it three times a second. */
#pragma once

#include "trust/pieces.h"

/* Starts as zeros, with nothing to announce. */
typedef struct
{
  /* The pieces twice over, so that any run of them is contiguous. */
  GByteArray *ring;
  guint n_pieces;
  guint next;
  /* Time saved up for sending, in microseconds, and when it was counted. */
  gint64 credit;
  gint64 counted_at;
  /* Credit that was lost because packets had no room. */
  gint64 backlog;
  /* Since the chain was set; counted_at is -1 before the first block. */
  gint64 elapsed;
  guint64 pieces_sent;
} FlowsigAnnouncer;

/* `chain` may be NULL. */
void flowsig_announcer_set_chain (FlowsigAnnouncer *announcer, GBytes *chain);

void flowsig_announcer_start_block (
    FlowsigAnnouncer *announcer, guint packets, gint64 now);

/* How many pieces are due, and taking some of them. */
guint flowsig_announcer_get_due (const FlowsigAnnouncer *announcer);
FlowsigSlice flowsig_announcer_take (
    FlowsigAnnouncer *announcer, guint count, gboolean had_room);

/* Whether so few packets have had room that full ones must take a piece. */
gboolean flowsig_announcer_is_starved (const FlowsigAnnouncer *announcer);

/* Whether receivers have had time to learn the chain, despite loss. */
gboolean flowsig_announcer_is_known (const FlowsigAnnouncer *announcer);
