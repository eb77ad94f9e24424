/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording verifier for each context, which answer as one. */
#pragma once

#include "evidence/rules.h"

/* The start of each packet's user data, which g_rc_box counts. */
typedef struct
{
  guint n_pending;
  gboolean is_answered;
  gboolean is_queued;
} Ticket;

typedef struct _Verifiers Verifiers;

Verifiers *verifiers_new (const Rules *rules);
void verifiers_free (Verifiers *self);

/* Lets work begin on a packet that will be pushed. Queued packets must be
 * pushed in their order, though others may come between. */
void verifiers_queue (Verifiers *self, FlowsigSlice bytes, Ticket *ticket,
    GDestroyNotify release);
/* It takes references to the ticket, and gives each to `release`. */
void verifiers_push (Verifiers *self, FlowsigSlice bytes, Ticket *ticket,
    GDestroyNotify release);
FlowsigPacket *verifiers_pop (Verifiers *self);
void verifiers_flush (Verifiers *self);
