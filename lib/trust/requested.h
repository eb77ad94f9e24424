/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The keys that an application supplies on request, each for one SSRC. */
#pragma once

#include "trust/trusted.h"

#include <flowsig/verifier.h>

#define FLOWSIG_MAX_REQUESTED_KEYS 4096
#define FLOWSIG_KEY_REQUESTS_PER_SECOND 100

typedef struct _FlowsigRequested FlowsigRequested;

FlowsigRequested *flowsig_requested_new (
    FlowsigKeyFunc func, gpointer user_data, GDestroyNotify destroy);
void flowsig_requested_free (FlowsigRequested *requested);
void flowsig_requested_forget (FlowsigRequested *requested);
gboolean flowsig_requested_is_empty (const FlowsigRequested *requested);

/* A key that has been kept, or NULL. */
FlowsigTrustedKey *flowsig_requested_find (
    const FlowsigRequested *requested, guint32 ssrc, guint32 hint);

/* Asks the application, unless it was asked too recently. Keys that were
 * found before may be gone after it. */
FlowsigTrustedKey *flowsig_requested_ask (
    FlowsigRequested *requested, guint32 ssrc, guint32 hint, gint64 now);
