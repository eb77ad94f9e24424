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

/* For times that jump about: a chain that is not valid at one is kept for
 * others. */
void flowsig_certified_keep_invalid (FlowsigCertified *certified);

/* The pieces of one packet, which need not be authentic, and its key hint.
 * Returns the id of the chain that they start or else complete, or 0. */
guint64 flowsig_certified_add_pieces (
    FlowsigCertified *certified, FlowsigSlice pieces, guint32 hint, gint64 now);

/* Checks the last chain that came with this hint again, if it was refused at
 * another time. */
void flowsig_certified_retry (
    FlowsigCertified *certified, guint32 hint, gint64 now);

/* Appends the keys with this hint that are valid now. They last until the next
 * call to any function here. */
void flowsig_certified_find (
    FlowsigCertified *certified, guint32 hint, gint64 now, GPtrArray *found);

/* The signer of an authentic packet, with the name to show; borrowed. `found`
 * has the trusted keys that the packet was checked under. */
FlowsigKey *flowsig_certified_name (FlowsigCertified *certified,
    const FlowsigPacket *packet, const FlowsigKey *signer,
    const GPtrArray *found, gint64 now);

/* Why the last chain that came with this hint was refused, or NULL. */
const gchar *flowsig_certified_get_problem (
    const FlowsigCertified *certified, guint32 hint);
