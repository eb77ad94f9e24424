/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lends a buffer's memory to the library, and makes a buffer of the result.
 * Payloads are neither merged nor copied. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

/* What GStreamer allows in one buffer. */
#define GST_FLOWSIG_MAX_MEMORIES 16

/* Push it as the user data of its slices, with gst_flowsig_input_free(). */
typedef struct
{
  GstBuffer *buffer;
  /* For the element's own use. */
  gpointer tag;
  gsize size;
  guint n_slices;
  FlowsigSlice slices[GST_FLOWSIG_MAX_MEMORIES];
  GstMapInfo maps[];
} GstFlowsigInput;

/* Takes the buffer. Memory that cannot be read is lent as an empty packet. */
GstFlowsigInput *gst_flowsig_input_new (GstBuffer *buffer);
void gst_flowsig_input_free (gpointer data);

/* Returns the buffer as it came, but writable. Its slices end here. */
GstBuffer *gst_flowsig_input_take_buffer (GstFlowsigInput *input);

/* Takes the buffer from the packet's input, and returns it writable, with the
 * packet's bytes. Timestamps, flags and metas stay. A signer's carrier gets a
 * new buffer. */
GstBuffer *gst_flowsig_packet_to_buffer (FlowsigPacket *packet);

/* Takes the list, so that its buffers can change without being copied. The
 * caller owns the buffers. */
GPtrArray *gst_flowsig_list_to_buffers (GstBufferList *list);

/* Keeps a real discontinuity when its buffer is dropped: takes the buffer,
 * marks it if `*pending`, and sets `*pending` if it is marked. Clear `*pending`
 * when a buffer passes. Drops themselves are not marked, because a jitterbuffer
 * would take that for a restart. */
GstBuffer *gst_flowsig_inherit_discont (GstBuffer *buffer, gboolean *pending);

/* For a packet's second byte (RFC 5761, section 4). */
static inline gboolean
gst_flowsig_is_rtcp_type (guint8 type)
{
  return type >= 192 && type <= 223;
}

/* GStreamer's elements take any other RTCP type at the start of a packet for
 * RTP, so passing those unsigned would let forged media through. */
static inline gboolean
gst_flowsig_starts_compound_rtcp (guint8 type)
{
  return type >= 200 && type <= 204;
}
