/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts a block into the buffer lists that an RTP session expects. */
#include "rtp/sign.h"

#include "common/buffer.h"

#define RTP_SSRC_OFFSET 8

static guint32
ssrc_of (GstBuffer *buffer)
{
  guint32 ssrc = 0;

  gst_buffer_extract (buffer, RTP_SSRC_OFFSET, &ssrc, sizeof ssrc);
  return ssrc;
}

/* rtpsession credits a whole list to the SSRC of its first buffer, and stamps
 * all of it with that buffer's NTP-64 time. Times part lists only where that
 * matters, because a sink then waits for each part, and holds upstream up. */
static gboolean
goes_with (GstBuffer *buffer, GstBuffer *first, guint32 ssrc,
    const GstFlowsigExtmap *extmap)
{
  return ssrc_of (buffer) == ssrc &&
      (!extmap->has_ntp64 || GST_BUFFER_PTS (buffer) == GST_BUFFER_PTS (first));
}

/* The usual case. Building the list again would add 5% to flowsign. */
static gboolean
is_one_part (GstBufferList *list, const GstFlowsigExtmap *extmap)
{
  GstBuffer *first = gst_buffer_list_get (list, 0);
  guint32 ssrc = ssrc_of (first);

  for (guint i = gst_buffer_list_length (list) - 1; i > 0; i--)
    if (!goes_with (gst_buffer_list_get (list, i), first, ssrc, extmap))
      return FALSE;
  return TRUE;
}

GstFlowReturn
gst_flowsig_sign_push_list (GstPad *pad, GstBufferList *list)
{
  if (gst_buffer_list_length (list) <= 1)
    return gst_pad_push_list (pad, list);

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstFlowsigExtmap extmap;

  gst_flowsig_extmap_read (&extmap, caps);
  if (is_one_part (list, &extmap))
    return gst_pad_push_list (pad, list);

  g_autoptr (GPtrArray) buffers = gst_flowsig_list_to_buffers (list);
  GstFlowReturn flow = GST_FLOW_OK;

  for (guint i = 0; i < buffers->len;) {
    g_autoptr (GstBufferList) part = gst_buffer_list_new ();
    GstBuffer *first = buffers->pdata[i];
    guint32 ssrc = ssrc_of (first);

    do {
      gst_buffer_list_add (part, buffers->pdata[i++]);
    } while (i < buffers->len &&
        goes_with (buffers->pdata[i], first, ssrc, &extmap));
    if (flow == GST_FLOW_OK)
      flow = gst_pad_push_list (pad, g_steal_pointer (&part));
  }
  return flow;
}
