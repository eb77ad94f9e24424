/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorts each datagram of a capture into its class, and gathers the results. */
#pragma once

#include "evidence/report.h"
#include "evidence/rules.h"

typedef struct _Audit Audit;

/* Borrows its arguments. `authentic` is as for examine_captures(). */
Audit *audit_new (
    const Rules *rules, Leftovers *leftovers, GByteArray *authentic);
void audit_free (Audit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Audit, audit_free)

/* Sorting lags behind, so that the verifier can work ahead. These fail only
 * past a limit. */
gboolean audit_add (Audit *audit, const Datagram *datagram, GError **error);

/* Sorts all that has been added. */
gboolean audit_catch_up (Audit *audit, GError **error);

/* Gives the report its streams and totals. Call it once. */
gboolean audit_close (Audit *audit, Report *report, GError **error);
