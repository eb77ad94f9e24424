/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checks each datagram of a capture, and gathers the results. */
#pragma once

#include "evidence/report.h"

typedef struct _Audit Audit;

/* `has_issuers` says that keys may become known later in the capture.
 * `chainings` is as for flowsig_verifier_set_accepted_chainings(). */
Audit *audit_new (FlowsigKeyring *keyring, gboolean has_issuers,
    const gchar *context, guint chainings);
void audit_free (Audit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Audit, audit_free)

gboolean audit_add (Audit *audit, const Datagram *datagram, GError **error);

/* Gives the report its streams and totals. Call it once. */
void audit_close (Audit *audit, Report *report);
