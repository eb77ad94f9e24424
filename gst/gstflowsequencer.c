/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstflowsequencer.h"

struct _GstFlowEpoch
{
  guint outstanding;
  /* NULL, a buffer, or a list of several. */
  GstMiniObject *ready;
  /* NULL in the newest epoch. */
  GstEvent *closing_event;
};

static void
epoch_free (GstFlowEpoch *epoch)
{
  gst_clear_mini_object (&epoch->ready);
  gst_clear_event (&epoch->closing_event);
  g_free (epoch);
}

void
gst_flow_sequencer_reset (GstFlowSequencer *sequencer, GstPad *pad)
{
  for (GstFlowEpoch *epoch; (epoch = g_queue_pop_head (&sequencer->epochs));
       epoch_free (epoch)) {
    GstEvent *event = epoch->closing_event;

    if (pad && event && GST_EVENT_IS_STICKY (event) &&
        GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
        GST_EVENT_TYPE (event) != GST_EVENT_EOS)
      gst_pad_store_sticky_event (pad, event);
  }
}

static GstFlowEpoch *
open_epoch (GstFlowSequencer *sequencer)
{
  GstFlowEpoch *epoch = g_queue_peek_tail (&sequencer->epochs);

  if (!epoch || epoch->closing_event) {
    epoch = g_new0 (GstFlowEpoch, 1);
    g_queue_push_tail (&sequencer->epochs, epoch);
  }
  return epoch;
}

GstFlowEpoch *
gst_flow_sequencer_enter (GstFlowSequencer *sequencer)
{
  GstFlowEpoch *epoch = open_epoch (sequencer);

  epoch->outstanding++;
  return epoch;
}

/* Takes `ready`, which is a buffer or a list. */
static GstBufferList *
as_list (GstMiniObject *ready)
{
  if (GST_IS_BUFFER_LIST (ready))
    return GST_BUFFER_LIST_CAST (ready);

  GstBufferList *list = gst_buffer_list_new ();
  gst_buffer_list_add (list, GST_BUFFER_CAST (ready));
  return list;
}

void
gst_flow_sequencer_leave (GstFlowEpoch *epoch, GstBuffer *buffer)
{
  epoch->outstanding--;
  if (!buffer)
    return;
  if (!epoch->ready) {
    epoch->ready = GST_MINI_OBJECT_CAST (buffer);
    return;
  }
  epoch->ready = GST_MINI_OBJECT_CAST (as_list (epoch->ready));
  gst_buffer_list_add (GST_BUFFER_LIST_CAST (epoch->ready), buffer);
}

gboolean
gst_flow_sequencer_push_event (
    GstFlowSequencer *sequencer, GstPad *pad, GstEvent *event)
{
  GstFlowEpoch *epoch = open_epoch (sequencer);

  if (sequencer->epochs.length == 1 && epoch->outstanding == 0 && !epoch->ready)
    return gst_pad_push_event (pad, event);
  epoch->closing_event = event;
  return TRUE;
}

static GstFlowReturn
push_ready (GstFlowSequencer *sequencer, GstFlowEpoch *epoch, GstPad *pad)
{
  GstMiniObject *ready = g_steal_pointer (&epoch->ready);

  if (!ready)
    return GST_FLOW_OK;
  if (sequencer->push_list)
    return sequencer->push_list (pad, as_list (ready));
  return GST_IS_BUFFER (ready)
      ? gst_pad_push (pad, GST_BUFFER_CAST (ready))
      : gst_pad_push_list (pad, GST_BUFFER_LIST_CAST (ready));
}

GstFlowReturn
gst_flow_sequencer_push (GstFlowSequencer *sequencer, GstPad *pad)
{
  GstFlowReturn result = GST_FLOW_OK;

  for (GstFlowEpoch *epoch; (epoch = g_queue_peek_head (&sequencer->epochs));) {
    GstFlowReturn flow = push_ready (sequencer, epoch, pad);

    if (result == GST_FLOW_OK)
      result = flow;
    /* A flush must find the sticky events that it would have refused. */
    if (!epoch->closing_event || epoch->outstanding > 0 ||
        flow == GST_FLOW_FLUSHING)
      break;
    gst_pad_push_event (pad, g_steal_pointer (&epoch->closing_event));
    epoch_free (g_queue_pop_head (&sequencer->epochs));
  }
  return result;
}
