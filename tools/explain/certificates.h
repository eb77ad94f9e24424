/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Describes certificates, from files or from the pieces in a stream. Nothing
 * here checks one. */
#pragma once

#include "core/proof.h"

/* `certificates` holds X509. */
void explain_certificates (const GPtrArray *certificates);

struct _JsonBuilder;

/* Adds the member "certificates". Only in a build with JSON. */
void explain_certificates_in_json (
    struct _JsonBuilder *json, const GPtrArray *certificates);

/* Collects the chains that the start of a recording carries. */
typedef struct _Chains Chains;

Chains *chains_new (void);
void chains_free (Chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Chains, chains_free)

/* For each packet or frame. `proof` is NULL if it has none, and `time` is in
 * microseconds, or -1. Returns FALSE once senders have had time to repeat their
 * chains. */
gboolean chains_add (Chains *chains, const FlowsigProof *proof, gint64 time);

/* The different X509s of the whole chains, each sender's before its issuers'.
 */
GPtrArray *chains_list_certificates (const Chains *chains);
/* Prints those, if any piece came. */
void chains_explain (const Chains *chains);
