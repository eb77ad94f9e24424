/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a decoder has been given, and so which frames it will get right. */
#pragma once

#include "frame/description.h"
#include "key/key-private.h"

#define FLOWSIG_MAX_RECENT_RUNS 16

/* A reference frame that the decoder got, with all that it needed. */
typedef struct
{
  gboolean is_set;
  guint64 run;
  guint64 number;
  guint8 fingerprint[FLOWSIG_DIGEST_SIZE];
} FlowsigMark;

typedef struct
{
  /* The latest, and the latest that is not leading. */
  FlowsigMark latest;
  FlowsigMark trailing;
  /* The chain reaches back past the latest start. */
  gboolean has_past;
  /* The decoder may have failed at the latest start, and so needs another. */
  gboolean is_doubtful;
  gboolean has_fed;
  guint64 last_fed;
  /* The decoder has had something that even an IDR does not undo. */
  gboolean is_spoilt;

  /* The number after each run's highest, most recent first. */
  struct
  {
    guint64 run;
    guint64 next;
  } recent[FLOWSIG_MAX_RECENT_RUNS];
} FlowsigChain;

/* 0 if no authentic frame of the run is remembered. */
guint64 flowsig_chain_get_next (const FlowsigChain *chain, guint64 run);
void flowsig_chain_note (
    FlowsigChain *chain, const FlowsigDescription *description);

/* Whether the decoder has all that an authentic frame needs. */
gboolean flowsig_chain_reaches (const FlowsigChain *chain,
    const FlowsigDescription *description, const FlowsigKey *signer);

/* The decoder gets an authentic frame. `is_linked` if it has all that the frame
 * needs, or starts afresh. Returns whether the frame is intact. */
gboolean flowsig_chain_feed (FlowsigChain *chain,
    const FlowsigDescription *description, const FlowsigKey *signer,
    gboolean is_linked, gboolean is_recording);
/* The decoder gets anything else. */
void flowsig_chain_break (FlowsigChain *chain);
