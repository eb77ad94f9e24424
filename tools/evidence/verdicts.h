/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Verifies the datagrams that may be RTP, and records each one's verdict. */
#pragma once

#include "capture/peek.h"
#include "evidence/flows.h"

/* A datagram, until its verdict is final. */
typedef struct _Held Held;

/* Copies the payload. */
Held *held_new (const Datagram *datagram);
const Datagram *held_get_datagram (const Held *held);
/* Once its turn has come. */
void held_join (Held *held, Candidate *candidate);
void held_unref (gpointer held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Held, held_unref)

typedef struct _Verdicts Verdicts;

/* Borrows its arguments. `authentic` is as for examine_captures(). */
Verdicts *verdicts_new (const Rules *rules, Flows *flows, FindingsUsed *used,
    Peek *peek, GByteArray *authentic);
void verdicts_free (Verdicts *self);

/* For one that is sure to be checked, after all that were queued before. */
void verdicts_queue (Verdicts *self, Held *held);

/* Returns the next packet with a verdict. Unless the datagram is linked, that is
 * its own, and there is no other. */
FlowsigPacket *verdicts_check (Verdicts *self, Held *held);

/* `packet` is what verdicts_check() returned. The second takes it. */
void verdicts_add_whole (
    Verdicts *self, Held *held, const FlowsigPacket *packet);
void verdicts_add_linked (Verdicts *self, Held *held, FlowsigPacket *packet);
/* For what the verifier cannot judge. */
void verdicts_refuse (Verdicts *self, const Held *held, Kind kind);

gboolean verdicts_check_size (const Verdicts *self, GError **error);

/* Settles all that waits. It goes before flows_close(). */
void verdicts_flush (Verdicts *self);
/* Notes what is missing, after flows_close(). FALSE if it lost track. */
gboolean verdicts_close (Verdicts *self);
