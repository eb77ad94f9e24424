/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which packets of which blocks a recording holds, and so which it lacks. */
#pragma once

#include "evidence/claims.h"
#include "evidence/findings.h"

/* Networks reorder less than this; editing a file does not. */
#define MAX_LATENESS (2 * G_TIME_SPAN_SECOND)

typedef struct _Ledger Ledger;

Ledger *ledger_new (FindingsUsed *used);
void ledger_free (Ledger *ledger);

/* For an authentic packet. Returns KIND_AUTHENTIC, KIND_DUPLICATED or
 * KIND_REORDERED. A run belongs to the stream that it first came in. */
Kind ledger_record (Ledger *ledger, Stream *stream, const Place *place);

/* Gives each stream its runs and their holes. Returns FALSE if some packets
 * came too late to tell from duplicates. */
gboolean ledger_close (Ledger *ledger);

/* Keeps the place that an unproved packet claims from counting as missing. */
void ledger_excuse (Ledger *ledger, const Claim *claim);
