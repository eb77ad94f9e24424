/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The epochs that a member can read, and when each is wiped. The caller locks.
 */
#pragma once

#include <flowsig/group.h>
#include <gst/gst.h>

typedef struct
{
  /* The one to send with, or NULL. */
  FlowsigEpoch *current;
  /* Oldest first. */
  GQueue held;
} GstFlowsigEpochs;

/* Takes note of the group's two epochs, which may be NULL, and wipes those
 * whose time is up. Returns when to call again, or GST_CLOCK_TIME_NONE. */
GstClockTime gst_flowsig_epochs_update (GstFlowsigEpochs *self,
    FlowsigEpoch *current, FlowsigEpoch *next, GstClockTime now);
void gst_flowsig_epochs_clear (GstFlowsigEpochs *self);

/* Whether any member in this process can read the epoch. From any thread. */
gboolean gst_flowsig_epoch_is_held (const guint8 id[FLOWSIG_EPOCH_ID_SIZE]);

/* The newest whose id starts with these bytes, or NULL. */
FlowsigEpoch *gst_flowsig_epochs_find (
    const GstFlowsigEpochs *self, const guint8 *id, gsize size);
