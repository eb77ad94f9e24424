/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Everything that decides which keys may have signed a packet. */
#pragma once

#include "gate/gate.h"
#include "trust/bindings.h"
#include "trust/certified.h"
#include "trust/requested.h"

typedef struct
{
  /* Borrowed. They bound the work on certificates, and keep each key's history.
   */
  FlowsigGates *gates;
  GRefString *context;
  guint64 context_serial;
  /* Set before the keyring. It implies the next. */
  gboolean is_recording;
  gboolean at_signed_time;

  GPtrArray *pinned;
  GHashTable *pinned_by_hint;
  /* The FlowsigProblems of pinned certificates, by their keys' hints. */
  GHashTable *refused_pins;
  /* Each is NULL when not in use. */
  FlowsigCertified *certified;
  FlowsigRequested *requested;
  FlowsigBindings *bindings;

  /* The FlowsigTrustedKeys that flowsig_trust_find() found. */
  GPtrArray *found;
  /* The hint, if nothing else decided that and it found a key; or -1. */
  gint64 found_hint;
  GArray *sources;
} FlowsigTrust;

void flowsig_trust_init (FlowsigTrust *trust, FlowsigGates *gates);
void flowsig_trust_clear (FlowsigTrust *trust);
void flowsig_trust_set_keyring (FlowsigTrust *trust, FlowsigKeyring *keyring);
void flowsig_trust_set_context (FlowsigTrust *trust, const gchar *context);

/* Takes in the packet's certificate pieces. Once for each packet. */
void flowsig_trust_learn (
    FlowsigTrust *trust, FlowsigPacket *packet, gint64 now);

/* Puts at least one key in `found`, or gives the reason that there is none.
 * `time_ms` is the signed time. While that is not known it is -1, and the keys
 * must be found again before any packet is accepted. */
FlowsigRefusal flowsig_trust_find (FlowsigTrust *trust, FlowsigPacket *packet,
    gint64 time_ms, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* A key with this hint, which need not be trusted; borrowed, or NULL. */
FlowsigKey *flowsig_trust_guess_key (const FlowsigTrust *trust, guint32 hint);

/* The refusal for a packet that was held in vain, which may have come before
 * its sender was known to be revoked. It overwrites `found`. */
FlowsigRefusal flowsig_trust_explain (FlowsigTrust *trust,
    FlowsigPacket *packet, FlowsigRefusal refusal, gint64 time_ms, gint64 now);
