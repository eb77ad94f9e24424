/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The keys that a verifier has learned from certificate chains in the stream.
 */
#pragma once

#include "trust/trusted.h"
#include "trust/authority.h"

#define FLOWSIG_MAX_CERTIFIED_KEYS 4096
#define FLOWSIG_CHAIN_CHECKS_PER_SECOND 200

typedef struct _FlowsigCertified FlowsigCertified;

/* Both take the authority. After a change, known chains are checked again
 * before their next use. The throttle is borrowed. */
FlowsigCertified *flowsig_certified_new (
    FlowsigAuthority *authority, FlowsigThrottle *throttle);
void flowsig_certified_set_authority (
    FlowsigCertified *certified, FlowsigAuthority *authority);
void flowsig_certified_free (FlowsigCertified *certified);

/* For a recording, which has no clock to spread chain checks over. */
void flowsig_certified_lift_limit (FlowsigCertified *certified);

/* The pieces of one packet, which need not be authentic, and its key hint.
 * Returns the id of the chain that they start or else complete, or 0. */
guint64 flowsig_certified_add_pieces (
    FlowsigCertified *certified, FlowsigSlice pieces, guint32 hint, gint64 now);

/* Appends the keys with this hint that are valid at `time`; or all of them, if
 * that is a signed time and negative for being unknown. They last until the
 * next call to any function here. */
void flowsig_certified_find (
    FlowsigCertified *certified, guint32 hint, gint64 time, GPtrArray *found);

/* A key with this hint, valid or not; or NULL. */
FlowsigKey *flowsig_certified_peek (
    const FlowsigCertified *certified, guint32 hint);

/* Keys that prove nothing under any certificate, until the authority changes.
 */
void flowsig_certified_spoil (
    FlowsigCertified *certified, const FlowsigKey *key);
gboolean flowsig_certified_is_spoiled (
    const FlowsigCertified *certified, const FlowsigKey *key);

/* The signer of an authentic packet, with the name to show; borrowed. `found`
 * has the trusted keys that the packet was checked under. */
FlowsigKey *flowsig_certified_name (FlowsigCertified *certified,
    const FlowsigPacket *packet, const FlowsigKey *signer,
    const GPtrArray *found, gint64 now);

/* Why the last search for this hint, or the last chain that came with it, gave
 * no key. It is borrowed until the next call to any function here. */
FlowsigProblem flowsig_certified_get_problem (
    const FlowsigCertified *certified, guint32 hint);

/* Appends a reference to each key under which a packet has passed `since`. */
void flowsig_certified_list (
    const FlowsigCertified *certified, gint64 since, GPtrArray *keys);
