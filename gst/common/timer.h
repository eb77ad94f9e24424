/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A timer on the system clock, with a thread of its own.
 *
 * A pipeline's clock stands still during preroll, and the system clock's shared
 * thread must not block in a push. */
#pragma once

#include <gst/gst.h>

typedef struct _GstFlowsigTimer GstFlowsigTimer;

/* May be called early. Returns when to call again, or GST_CLOCK_TIME_NONE. */
typedef GstClockTime (*GstFlowsigTimerFunc) (gpointer user_data);

GstFlowsigTimer *gst_flowsig_timer_new (
    GstFlowsigTimerFunc func, gpointer user_data);
void gst_flowsig_timer_free (GstFlowsigTimer *timer);

void gst_flowsig_timer_start (GstFlowsigTimer *timer);
/* Waits for a call in progress. */
void gst_flowsig_timer_stop (GstFlowsigTimer *timer);

GstClockTime gst_flowsig_timer_now (GstFlowsigTimer *timer);

/* Asks for a call no later than `deadline`; ignored while stopped. An earlier
 * request stands, so a busy stream wakes the thread once a period at most. */
void gst_flowsig_timer_call_by (GstFlowsigTimer *timer, GstClockTime deadline);
