/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Everything that decides which keys may have signed a packet. */
#pragma once

#include "trust/bindings.h"
#include "trust/certified.h"
#include "format/packet-private.h"
#include "trust/requested.h"

typedef struct
{
  FlowsigThrottle *throttle;
  GPtrArray *pinned;
  GHashTable *pinned_by_hint;
  /* Why a pinned certificate is refused, by its key's hint. */
  GHashTable *refused_pins;
  /* Each is NULL when not in use. */
  FlowsigCertified *certified;
  FlowsigRequested *requested;
  FlowsigBindings *bindings;

  /* The FlowsigTrustedKeys that flowsig_trust_find() found. */
  GPtrArray *found;
  /* The hint, if nothing else decided that and it found a key; or -1. */
  gint64 found_hint;
  GArray *speakers;
} FlowsigTrust;

/* The throttle, which is borrowed, bounds the work on certificates. */
void flowsig_trust_init (FlowsigTrust *trust, FlowsigThrottle *throttle);
void flowsig_trust_clear (FlowsigTrust *trust);
void flowsig_trust_set_keyring (FlowsigTrust *trust, FlowsigKeyring *keyring);

/* Fills `found`, after learning from the packet's certificate pieces. Returns
 * the packet's verdict in case that is empty. */
FlowsigVerdict flowsig_trust_find (
    FlowsigTrust *trust, FlowsigPacket *packet, gint64 now);

/* For a packet that has been judged under `found`. If it passed, its signer
 * gets the name of the chain that authentic packets carry. */
void flowsig_trust_name_signer (
    FlowsigTrust *trust, FlowsigPacket *packet, gint64 now);
