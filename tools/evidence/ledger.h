/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which packets of which blocks a recording holds, and so which it lacks. */
#pragma once

#include "evidence/claims.h"
#include "evidence/paths.h"

typedef struct _Ledger Ledger;

Ledger *ledger_new (FindingsUsed *used);
void ledger_free (Ledger *ledger);

/* Returns KIND_AUTHENTIC, KIND_DUPLICATED or KIND_REORDERED. `is_copy` says
 * that the packet came before, in this stream or another. A run belongs to the
 * stream that it first came in. */
Kind ledger_record (Ledger *ledger, const Arrival *arrival, gboolean *is_copy);

/* FALSE if there are too many runs or paths. */
gboolean ledger_check_size (const Ledger *ledger, GError **error);

/* Gives each stream its runs and their holes. Returns FALSE if some packets
 * came too late to tell from duplicates. */
gboolean ledger_close (Ledger *ledger);

/* Keeps the place that an unproved packet claims from counting as missing. */
void ledger_excuse (Ledger *ledger, const Claim *claim);
