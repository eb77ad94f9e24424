/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "src/unproved.h"

#include "src/format.h"

#define GUARD "flowsrc-guard"

/* A depayloader would collect a frame that never ends. A small packet takes far
 * more memory than its size. */
#define MAX_FRAME_COST (16 << 20)
#define MIN_PACKET_COST 1024

/* Guarded by the depayloader's stream lock. */
typedef struct
{
  /* Of the packets since the last frame. */
  gsize cost;
  gboolean is_emptying;
} Guard;

/* Some depayloaders empty themselves at a flush, and some at a gap. */
static GstBuffer *
start_over (Guard *guard, GstPad *sink, GstBuffer *packet)
{
  GstEvent *segment = gst_pad_get_sticky_event (sink, GST_EVENT_SEGMENT, 0);

  guard->is_emptying = TRUE;
  gst_pad_send_event (sink, gst_event_new_flush_stop (FALSE));
  guard->is_emptying = FALSE;
  guard->cost = 0;
  if (segment)
    gst_pad_send_event (sink, segment);
  packet = gst_buffer_make_writable (packet);
  GST_BUFFER_FLAG_SET (packet, GST_BUFFER_FLAG_DISCONT);
  return packet;
}

static GstPadProbeReturn
on_packet (GstPad *sink, GstPadProbeInfo *info, gpointer user_data)
{
  Guard *guard = user_data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (sink);

  if (!caps || gst_flowsig_format_is_cut_short (caps, info->data))
    return GST_PAD_PROBE_DROP;

  gsize cost = MAX (gst_buffer_get_size (info->data), MIN_PACKET_COST);
  if (guard->cost + cost > MAX_FRAME_COST)
    info->data = start_over (guard, sink, info->data);
  guard->cost += cost;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_output (GstPad *src, GstPadProbeInfo *info, gpointer user_data)
{
  Guard *guard = user_data;

  if (!GST_IS_EVENT (info->data))
    guard->cost = 0;
  else if (GST_EVENT_TYPE (info->data) == GST_EVENT_FLUSH_STOP &&
      guard->is_emptying)
    return GST_PAD_PROBE_DROP;
  return GST_PAD_PROBE_OK;
}

void
gst_flowsig_guard_depayloader (GstElement *depayloader)
{
  g_autoptr (GstPad) sink = gst_element_get_static_pad (depayloader, "sink");
  g_autoptr (GstPad) src = gst_element_get_static_pad (depayloader, "src");
  Guard *guard = g_new0 (Guard, 1);

  g_object_set_data_full (G_OBJECT (depayloader), GUARD, guard, g_free);
  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER, on_packet, guard, NULL);
  gst_pad_add_probe (src,
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
      on_output, guard, NULL);
}

gboolean
gst_flowsig_is_about_unproved_packet (GstMessage *message)
{
  GstMessageType type = GST_MESSAGE_TYPE (message);

  return (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING) &&
      GST_MESSAGE_SRC (message) &&
      g_object_get_data (G_OBJECT (GST_MESSAGE_SRC (message)), GUARD);
}
