/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/sequencer.h"

struct _GstFlowsigSpan
{
  guint outstanding;
  /* NULL, a buffer, or a list of several. */
  GstMiniObject *ready;
  /* NULL in the newest span. */
  GstEvent *closing_event;
};

static void
span_free (GstFlowsigSpan *span)
{
  gst_clear_mini_object (&span->ready);
  gst_clear_event (&span->closing_event);
  g_free (span);
}

void
gst_flowsig_sequencer_reset (GstFlowsigSequencer *sequencer, GstPad *pad)
{
  for (GstFlowsigSpan *span; (span = g_queue_pop_head (&sequencer->spans));
       span_free (span)) {
    GstEvent *event = span->closing_event;

    if (pad && event && GST_EVENT_IS_STICKY (event) &&
        GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
        GST_EVENT_TYPE (event) != GST_EVENT_EOS)
      gst_pad_store_sticky_event (pad, event);
  }
}

static GstFlowsigSpan *
open_span (GstFlowsigSequencer *sequencer)
{
  GstFlowsigSpan *span = g_queue_peek_tail (&sequencer->spans);

  if (!span || span->closing_event) {
    span = g_new0 (GstFlowsigSpan, 1);
    g_queue_push_tail (&sequencer->spans, span);
  }
  return span;
}

GstFlowsigSpan *
gst_flowsig_sequencer_enter (GstFlowsigSequencer *sequencer)
{
  GstFlowsigSpan *span = open_span (sequencer);

  span->outstanding++;
  return span;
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
gst_flowsig_sequencer_leave (GstFlowsigSpan *span, GstBuffer *buffer)
{
  span->outstanding--;
  if (!buffer)
    return;
  if (!span->ready) {
    span->ready = GST_MINI_OBJECT_CAST (buffer);
    return;
  }
  span->ready = GST_MINI_OBJECT_CAST (as_list (span->ready));
  gst_buffer_list_add (GST_BUFFER_LIST_CAST (span->ready), buffer);
}

gboolean
gst_flowsig_sequencer_push_event (
    GstFlowsigSequencer *sequencer, GstPad *pad, GstEvent *event)
{
  GstFlowsigSpan *span = open_span (sequencer);

  if (sequencer->spans.length == 1 && span->outstanding == 0 && !span->ready)
    return gst_pad_push_event (pad, event);
  span->closing_event = event;
  return TRUE;
}

static GstFlowReturn
push_ready (GstFlowsigSequencer *sequencer, GstFlowsigSpan *span, GstPad *pad)
{
  GstMiniObject *ready = g_steal_pointer (&span->ready);

  if (!ready)
    return GST_FLOW_OK;
  if (sequencer->push_list)
    return sequencer->push_list (pad, as_list (ready));
  return GST_IS_BUFFER (ready)
      ? gst_pad_push (pad, GST_BUFFER_CAST (ready))
      : gst_pad_push_list (pad, GST_BUFFER_LIST_CAST (ready));
}

GstFlowReturn
gst_flowsig_sequencer_push (GstFlowsigSequencer *sequencer, GstPad *pad)
{
  GstFlowReturn result = GST_FLOW_OK;

  for (GstFlowsigSpan *span; (span = g_queue_peek_head (&sequencer->spans));) {
    GstFlowReturn flow = push_ready (sequencer, span, pad);

    if (result == GST_FLOW_OK)
      result = flow;
    /* A flush must find the sticky events that it would have refused. */
    if (!span->closing_event || span->outstanding > 0 ||
        flow == GST_FLOW_FLUSHING)
      break;
    gst_pad_push_event (pad, g_steal_pointer (&span->closing_event));
    span_free (g_queue_pop_head (&sequencer->spans));
  }
  return result;
}
