/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/inputs.h"

/* More than the pushes of a block's frames, unless the signer drops them. */
#define MAX_INPUTS 16384

GBytes *
gst_flowsig_inputs_add (GstFlowsigInputs *inputs, GstBuffer *buffer)
{
  GstBuffer *empty = gst_buffer_new ();
  gpointer data;
  gsize size;

  gst_buffer_copy_into (empty, buffer, GST_BUFFER_COPY_METADATA, 0, (gsize) -1);
  g_queue_push_tail (&inputs->buffers, empty);
  for (; inputs->buffers.length > MAX_INPUTS; inputs->first++)
    gst_buffer_unref (g_queue_pop_head (&inputs->buffers));

  gst_buffer_extract_dup (
      buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  gst_buffer_unref (buffer);
  return g_bytes_new_take (data, size);
}

GstBuffer *
gst_flowsig_inputs_take (
    GstFlowsigInputs *inputs, const FlowsigPacket *packet, gboolean is_video)
{
  GstBuffer *buffer = NULL;
  gboolean discont = FALSE;
  guint64 input;

  flowsig_packet_get_track (packet, &input);
  for (; inputs->first <= input; inputs->first++) {
    gst_clear_buffer (&buffer);
    buffer = g_queue_pop_head (&inputs->buffers);
    discont |= GST_BUFFER_IS_DISCONT (buffer);
  }
  if (discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  if (buffer) {
    inputs->pts = GST_BUFFER_PTS (buffer);
    inputs->dts = GST_BUFFER_DTS (buffer);
    return buffer;
  }

  buffer = gst_buffer_new ();
  if (is_video) {
    GST_BUFFER_PTS (buffer) = inputs->pts;
    GST_BUFFER_DTS (buffer) = inputs->dts;
  }
  return buffer;
}

void
gst_flowsig_inputs_clear (GstFlowsigInputs *inputs)
{
  g_queue_clear_full (&inputs->buffers, (GDestroyNotify) gst_buffer_unref);
  inputs->first = 0;
}

void
gst_flowsig_frame_fill (GstBuffer *buffer, const FlowsigPacket *packet)
{
  gsize size;
  gpointer data =
      g_bytes_unref_to_data (flowsig_packet_dup_data (packet), &size);

  if (size > 0)
    gst_buffer_append_memory (
        buffer, gst_memory_new_wrapped (0, data, size, 0, size, data, g_free));
  else
    g_free (data);
  if (!flowsig_packet_get_signer (packet))
    return;
  if (flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_START)
    GST_BUFFER_FLAG_UNSET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  else
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
}
