/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps serialized events in their place among buffers that are held for a
 * while: an event leaves once every buffer before it has left or been dropped,
 * and no later buffer passes it. */
#pragma once

#include <gst/gst.h>

/* The buffers between two events. */
typedef struct _GstFlowsigSpan GstFlowsigSpan;

typedef struct
{
  GQueue spans;
  /* If set, takes and pushes the buffers between two events, even a single one.
   */
  GstFlowReturn (*push_list) (GstPad *pad, GstBufferList *list);
} GstFlowsigSequencer;

/* Drops all that waits, but for the sticky events that a flush keeps, which it
 * stores on `pad` unless that is NULL. No buffer may be outstanding. */
void gst_flowsig_sequencer_reset (GstFlowsigSequencer *sequencer, GstPad *pad);

/* For each buffer that comes, and later for what became of it: takes `buffer`,
 * which is NULL if it was dropped. */
GstFlowsigSpan *gst_flowsig_sequencer_enter (GstFlowsigSequencer *sequencer);
void gst_flowsig_sequencer_leave (GstFlowsigSpan *span, GstBuffer *buffer);

/* Takes the event, and pushes it now if it can. */
gboolean gst_flowsig_sequencer_push_event (
    GstFlowsigSequencer *sequencer, GstPad *pad, GstEvent *event);

/* Pushes all that is ready. */
GstFlowReturn gst_flowsig_sequencer_push (
    GstFlowsigSequencer *sequencer, GstPad *pad);
