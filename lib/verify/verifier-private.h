/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/verifier.h>

/* For a recording, after the keyring is set: each packet is judged at its own
 * signed time, under any extension id, however often and late it comes. The
 * caller must look for duplicates itself. */
void flowsig_verifier_start_audit (FlowsigVerifier *verifier);

/* Makes the choice of packets to check under a flood repeatable. */
void flowsig_verifier_seed (FlowsigVerifier *verifier, guint32 seed);

/* The work that has been charged to its throttles, in P-256 checks. */
gdouble flowsig_verifier_get_waste (const FlowsigVerifier *verifier);
