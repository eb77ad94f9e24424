/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows one run's chain of nonces, to tell a block that its signer really
 * began from one that was made up, for a hash or two instead of a check. It
 * only decides who is checked first, never what passes. */
#pragma once

#include "gate/nonce.h"
#include "gate/throttle.h"

/* Anyone who has seen a block can copy its nonce. */
#define FLOWSIG_CHECKS_PER_NONCE 4
/* A longer walk along the chain needs a draw. */
#define FLOWSIG_FREE_STEPS 32
/* How many blocks behind the newest a nonce still counts. */
#define FLOWSIG_TRACKER_DEPTH 64

typedef struct
{
  gboolean is_set;
  guint32 counter;
  guint8 nonce[FLOWSIG_NONCE_SIZE];
} FlowsigLandmark;

/* The checks vouched for, for one counter. */
typedef struct
{
  guint32 counter;
  guint checks;
} FlowsigTally;

/* Starts as zeros. */
typedef struct
{
  /* The newest verified block, and the newest of the chain before its own. */
  FlowsigLandmark newest;
  FlowsigLandmark earlier;
  gboolean has_records;

  /* The next chain's anchor, with a bit for each preview of it that is known.
   */
  guint8 anchor[FLOWSIG_ANCHOR_SIZE];
  guint previews;

  /* FLOWSIG_TRACKER_DEPTH of them, or NULL: most runs never see a flood. */
  FlowsigTally *tallies;
} FlowsigTracker;

void flowsig_tracker_clear (FlowsigTracker *tracker);

/* Takes note of a block that has verified. */
void flowsig_tracker_follow (
    FlowsigTracker *tracker, const FlowsigHeader *header);

/* Whether the header's nonce is the signer's, and has a check left; that check
 * is then used up. Long walks are drawn for and charged to the throttle. */
gboolean flowsig_tracker_vouches (FlowsigTracker *tracker,
    const FlowsigHeader *header, FlowsigThrottle *throttle)
    G_GNUC_WARN_UNUSED_RESULT;

/* Whether the run has used a linked mode, and has about reached this counter.
 */
gboolean flowsig_tracker_expects_record (
    const FlowsigTracker *tracker, guint32 counter);
