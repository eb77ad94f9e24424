/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts IP fragments together again, in bounded memory. */
#pragma once

#include "capture/layers.h"
#include "capture/leftovers.h"

/* Only this many of the latest datagrams are remembered, so that none is still
 * waiting when a fast sender's 16-bit id comes round again. */
#define MAX_FRAGMENTED_DATAGRAMS 1024

typedef struct _Reassembler Reassembler;

/* Counts the datagrams that it gives up into `unfinished`, and their frames
 * into `leftovers`. */
Reassembler *reassembler_new (guint64 *unfinished, Leftovers *leftovers);
void reassembler_free (Reassembler *self);

/* TRUE if the fragment completes `whole`, which is valid until the next call.
 * It takes the datagram's `n_frames`, and then gives back those of all the
 * fragments. `serial` numbers the whole, from 1; exact copies share theirs. */
gboolean reassembler_add (Reassembler *self, const IpPacket *fragment,
    Datagram *datagram, guint64 *serial, IpPayload *whole);

void reassembler_give_up (Reassembler *self);
