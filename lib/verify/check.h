/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signature that has passed some of its levels, kept so that the rest can be
 * checked later. Threads may share it. */
#pragma once

#include <flowsig/packet.h>

typedef struct _FlowsigCheck FlowsigCheck;

/* Levels 1 to `level` must have passed. */
FlowsigCheck *flowsig_check_new (
    FlowsigKey *key, const guint8 *signature, guint level);
FlowsigCheck *flowsig_check_ref (FlowsigCheck *check);
void flowsig_check_unref (FlowsigCheck *check);

/* 0 once a level has failed. */
guint flowsig_check_get_level (FlowsigCheck *check);

/* `level` is 0 for all. */
FlowsigVerdict flowsig_check_raise (FlowsigCheck *check, guint level)
    G_GNUC_WARN_UNUSED_RESULT;
