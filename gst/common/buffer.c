/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/buffer.h"

#include <string.h>

static void
unmap_all (GstFlowsigInput *input)
{
  for (; input->n_slices > 0; input->n_slices--) {
    GstMapInfo *map = &input->maps[input->n_slices - 1];

    gst_memory_unmap (map->memory, map);
  }
}

GstFlowsigInput *
gst_flowsig_input_new (GstBuffer *buffer)
{
  guint n_memories = gst_buffer_n_memory (buffer);
  GstFlowsigInput *input =
      g_malloc (sizeof (GstFlowsigInput) + n_memories * sizeof (GstMapInfo));

  input->buffer = buffer;
  input->size = 0;
  input->n_slices = 0;
  for (guint i = 0; i < n_memories; i++) {
    GstMapInfo *map = &input->maps[i];

    if (i == GST_FLOWSIG_MAX_MEMORIES ||
        !gst_memory_map (
            gst_buffer_peek_memory (buffer, i), map, GST_MAP_READ)) {
      unmap_all (input);
      break;
    }
    input->slices[input->n_slices++] = (FlowsigSlice){ map->data, map->size };
    input->size += map->size;
  }
  return input;
}

void
gst_flowsig_input_free (gpointer data)
{
  GstFlowsigInput *input = data;

  unmap_all (input);
  gst_clear_buffer (&input->buffer);
  g_free (input);
}

GstBuffer *
gst_flowsig_input_take_buffer (GstFlowsigInput *input)
{
  unmap_all (input);
  return gst_buffer_make_writable (g_steal_pointer (&input->buffer));
}

/* A head that has shrunk fits where the old one was, which keeps a received
 * packet in one piece and its buffer in its pool. */
static gboolean
write_head_in_place (
    GstBuffer *buffer, const FlowsigSlice *head, gsize body_offset)
{
  GstMemory *first = gst_buffer_peek_memory (buffer, 0);
  GstMapInfo map;

  /* Memory that is read-only or shared refuses the map. */
  if (head->size > body_offset || body_offset > first->size ||
      !gst_memory_map (first, &map, GST_MAP_WRITE))
    return FALSE;
  memcpy (map.data + body_offset - head->size, head->data, head->size);
  gst_memory_unmap (first, &map);
  return TRUE;
}

static void
keep_range (GstBuffer *buffer, gsize offset, gsize size)
{
  /* The usual packet, at a third of the cost of gst_buffer_resize(). */
  if (size > 0 && gst_buffer_n_memory (buffer) == 1) {
    GstMemory *only = gst_buffer_peek_memory (buffer, 0);

    if (gst_memory_is_writable (only)) {
      gst_memory_resize (only, (gssize) offset, size);
      return;
    }
  }

  while (gst_buffer_n_memory (buffer) > 0 &&
      gst_buffer_peek_memory (buffer, 0)->size <= offset) {
    offset -= gst_buffer_peek_memory (buffer, 0)->size;
    gst_buffer_remove_memory (buffer, 0);
  }
  if (gst_buffer_n_memory (buffer) > 0)
    gst_buffer_resize (buffer, (gssize) offset, (gssize) size);
}

static GstMemory *
memory_of (const FlowsigSlice *bytes)
{
  gpointer copy = g_memdup2 (bytes->data, bytes->size);

  return gst_memory_new_wrapped (
      0, copy, bytes->size, 0, bytes->size, copy, g_free);
}

GstBuffer *
gst_flowsig_packet_to_buffer (FlowsigPacket *packet)
{
  GstFlowsigInput *input = flowsig_packet_get_user_data (packet);
  FlowsigSlice head, tail;
  gsize offset, size;

  flowsig_packet_get_parts (packet, &head, &offset, &size, &tail);
  GstBuffer *buffer =
      input ? gst_flowsig_input_take_buffer (input) : gst_buffer_new ();

  if (input && head.size > 0 && write_head_in_place (buffer, &head, offset)) {
    keep_range (buffer, offset - head.size, head.size + size);
  } else {
    keep_range (buffer, offset, size);
    if (head.size > 0)
      gst_buffer_prepend_memory (buffer, memory_of (&head));
  }
  if (tail.size > 0)
    gst_buffer_append_memory (buffer, memory_of (&tail));

  return buffer;
}

GPtrArray *
gst_flowsig_list_to_buffers (GstBufferList *list)
{
  guint length = gst_buffer_list_length (list);
  GPtrArray *buffers = g_ptr_array_sized_new (length);

  for (guint i = 0; i < length; i++)
    g_ptr_array_add (buffers, gst_buffer_ref (gst_buffer_list_get (list, i)));
  gst_buffer_list_unref (list);
  return buffers;
}

GstBuffer *
gst_flowsig_inherit_discont (GstBuffer *buffer, gboolean *pending)
{
  if (*pending) {
    buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  }
  *pending = GST_BUFFER_IS_DISCONT (buffer);
  return buffer;
}
