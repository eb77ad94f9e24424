/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which signers may speak for which SSRCs. */
#pragma once

#include <flowsig/key.h>

typedef struct _FlowsigBindings FlowsigBindings;

/* From an array of FlowsigBinding. NULL if it is empty. */
FlowsigBindings *flowsig_bindings_new (const GArray *list);
void flowsig_bindings_free (FlowsigBindings *bindings);

gboolean flowsig_bindings_allow (const FlowsigBindings *bindings, guint32 ssrc,
    const FlowsigKey *key) G_GNUC_WARN_UNUSED_RESULT;
