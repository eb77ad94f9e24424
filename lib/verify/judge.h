/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives a packet with a readable proof its verdict: cheap checks first, and no
 * state but the count of failures changes until the packet has verified. */
#pragma once

#include "core/chain.h"
#include "format/packet-private.h"
#include "trust/trusted.h"

#define FLOWSIG_MAX_PROVISIONAL_BLOCKS 256

typedef struct
{
  FlowsigPacket *packet;
  const FlowsigProof *proof;
  const FlowsigChain *chain;
  FlowsigSlice signature;
} FlowsigCandidate;

typedef struct _FlowsigProvisionalBlock FlowsigProvisionalBlock;

typedef struct
{
  gchar *context;
  /* Changes with the context. */
  guint64 context_serial;
  FlowsigReplay *replay;
  gint64 max_age_ms;
  guint level;
  /* Copies and late packets are judged like any other. */
  gboolean audits;
  guint64 signature_checks;
  FlowsigThrottle throttles[FLOWSIG_N_WORKS];

  FlowsigProvisionalBlock *provisional[FLOWSIG_MAX_PROVISIONAL_BLOCKS];
  GByteArray *scratch;
} FlowsigJudge;

void flowsig_judge_init (FlowsigJudge *judge);
void flowsig_judge_clear (FlowsigJudge *judge);

/* `keys` has at least one FlowsigTrustedKey. Sets the packet's signer if it
 * passes. */
FlowsigVerdict flowsig_judge (FlowsigJudge *judge,
    const FlowsigCandidate *candidate, const GPtrArray *keys, gint64 now)
    G_GNUC_WARN_UNUSED_RESULT;

/* For a packet of a linked mode: whether it is a copy, before it is proved, and
 * whether it is fresh and new, after. */
gboolean flowsig_judge_has_seen (
    FlowsigJudge *judge, FlowsigTrustedKey *trusted, FlowsigPacket *packet);
FlowsigVerdict flowsig_judge_accept (FlowsigJudge *judge,
    FlowsigTrustedKey *trusted, const FlowsigHeader *header,
    FlowsigPacket *packet, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* For a record of a linked mode. One that is `expected` continues a verified
 * flow of such a mode, as far as its place tells. One that is `news` would be
 * worth a check even if it were someone's copy. */
gboolean flowsig_judge_expects (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    guint32 instance, guint32 counter);
gboolean flowsig_judge_is_news (FlowsigJudge *judge, FlowsigTrustedKey *trusted,
    const FlowsigHeader *header, gint64 now);

/* Whether a block that has not verified gets a signature check. Charge for it
 * if it turns out wasted. */
gboolean flowsig_judge_may_check (FlowsigJudge *judge,
    FlowsigTrustedKey *trusted, const FlowsigHeader *header, gint64 now)
    G_GNUC_WARN_UNUSED_RESULT;
void flowsig_judge_charge (FlowsigJudge *judge, const FlowsigKey *key);

/* In P-256 checks. */
gdouble flowsig_check_cost (const FlowsigKey *key);

/* Whether the signed time is too far from `now`. */
gboolean flowsig_judge_is_stale (
    const FlowsigJudge *judge, const FlowsigHeader *header, gint64 now);
