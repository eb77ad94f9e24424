/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Carriers are unsigned. They are to blame if their block's record is false,
 * and where a player would take one for media, it must be the signer's. */
#pragma once

#include "capture/peek.h"
#include "evidence/findings.h"

typedef struct _Carriers Carriers;

Carriers *carriers_new (FindingsUsed *used);
void carriers_free (Carriers *self);

/* The packet must keep the datagram's payload alive. `finding` locates it. */
void carriers_add (Carriers *self, Stream *stream, FlowsigPacket *packet,
    const Datagram *datagram, const Finding *finding);

/* For each authentic packet of a linked mode. */
void carriers_prove (
    Carriers *self, FlowsigPacket *packet, const Datagram *datagram);

void carriers_blame (Carriers *self, const BlockName *name);

/* Those that still wait are unproved. */
void carriers_close (Carriers *self);
