/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run of a protocol among the chosen members, with its transcript, through
 * to everyone's confirmation. Its messages are signed and checked elsewhere. */
#pragma once

#include "group/roster.h"

typedef struct
{
  guint64 address;
  FlowsigMemberId id;
  FlowsigKey *key;
} FlowsigMember;

struct _FlowsigEpoch
{
  guint64 number;
  FlowsigDigest id;
  FlowsigSecret secret;
  guint self;
  guint size;
  FlowsigMember members[];
};

/* The caller fills it in before anyone else sees it. It owns its keys. */
FlowsigEpoch *flowsig_epoch_new (guint size);

gboolean flowsig_epoch_has_member (
    const FlowsigEpoch *epoch, const FlowsigMemberId *id);

typedef struct
{
  const FlowsigProtocol *protocol;
  FlowsigRun run;
  gpointer state;
  /* Complete once the run has finished. */
  FlowsigEpoch *epoch;
  /* The members' states disagree, or arithmetic has failed. */
  gboolean has_failed;
  guint confirmations;

  /* Of unsigned messages, and borrowed. */
  GQueue *outbox;
  /* The view's id, then a digest after each step. */
  GArray *transcript;
  guint sent;
  guint received[FLOWSIG_GROUP_MAX_MEMBERS];
  gboolean has_confirmed[FLOWSIG_GROUP_MAX_MEMBERS];
} FlowsigAgreement;

/* `chosen` has FlowsigPeers. `previous` is the confirmed agreement that this
 * member's hello named, or NULL. */
FlowsigAgreement *flowsig_agreement_new (const FlowsigProtocol *protocol,
    FlowsigCurve *curve, const GPtrArray *chosen, guint self,
    const FlowsigAgreement *previous, GQueue *outbox);
void flowsig_agreement_free (FlowsigAgreement *agreement);

/* For a step or a confirmation, whose signature is valid for this digest. */
FlowsigVerdict flowsig_agreement_receive (FlowsigAgreement *agreement,
    guint from, const FlowsigGroupMessage *message,
    const FlowsigDigest *digest);
