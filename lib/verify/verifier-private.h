/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "linked/hold.h"
#include "verify/queue.h"

#define FLOWSIG_MAX_PROVISIONAL_BLOCKS 256

/* Where live media and recordings differ. */
typedef struct
{
  /* As a format's own. */
  FlowsigRefusal (*detach) (FlowsigVerifier *self, FlowsigPacket *packet);
  FlowsigRefusal (*verify_tree) (
      FlowsigVerifier *self, FlowsigPacket *packet, gint64 now);
  FlowsigHoldRules linked;
  /* Held packets are never overdue, and frames are judged as they are. */
  gboolean is_recording;
} FlowsigRules;

extern const FlowsigRules flowsig_live_rules;

/* A block that has passed only some levels may be forged, so it stays out of
 * the replay state, and refuses nothing but exact copies. */
typedef struct
{
  FlowsigBlock *block;
  guint8 seen[FLOWSIG_MAX_BLOCK_SIZE / 8];
} FlowsigProvisional;

struct _FlowsigVerifier
{
  GObject parent;

  FlowsigRules rules;
  guint extension_id;
  guint level;
  FlowsigGates gates;
  FlowsigTrust trust;
  FlowsigHold *hold;
  FlowsigPool *pool;
  /* NULL until something is queued. */
  FlowsigQueue *queue;
  GQueue done;

  FlowsigProvisional provisional[FLOWSIG_MAX_PROVISIONAL_BLOCKS];

  /* A recording's blocks, their memory, and the last time that a record gave.
   */
  GHashTable *blocks;
  gsize block_memory;
  gint64 recorded_time;
};

/* Finds and parses the proof, and applies the gate for chainings. */
FlowsigRefusal flowsig_verifier_read_proof (
    FlowsigVerifier *self, FlowsigPacket *packet) G_GNUC_WARN_UNUSED_RESULT;

void flowsig_verifier_enqueue (
    FlowsigVerifier *self, const FlowsigWaiting *waiting);
/* Steals the frame, and uses up the packet. */
void flowsig_verifier_judge_frame (
    FlowsigVerifier *self, FlowsigWaiting *waiting, gint64 now);

/* Calls `verify` with each key that has been found, until one is not refused.
 * `first` has verified the block if any has, which spares the others a check.
 */
FlowsigRefusal flowsig_verifier_try_keys (FlowsigVerifier *self,
    FlowsigPacket *packet, guint first, gint64 now,
    FlowsigRefusal (*verify) (FlowsigVerifier *self, FlowsigPacket *packet,
        FlowsigTrustedKey *trusted, gint64 now));

/* Whether a block that has not verified gets only some of its levels checked;
 * and the verdict on its packet if so. */
gboolean flowsig_levels_apply (FlowsigVerifier *self, const FlowsigProof *proof,
    const FlowsigKey *key, gint64 now);
FlowsigRefusal flowsig_levels_verify (FlowsigVerifier *self,
    FlowsigPacket *packet, FlowsigTrustedKey *trusted, gint64 now);
