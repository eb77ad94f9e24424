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
go_together (GstBuffer *a, GstBuffer *b, const GstFlowsigExtmap *extmap)
{
  return ssrc_of (a) == ssrc_of (b) &&
      (!extmap->has_ntp64 || GST_BUFFER_PTS (a) == GST_BUFFER_PTS (b));
}

GstFlowReturn
gst_flowsig_sign_push_list (GstPad *pad, GstBufferList *list)
{
  if (gst_buffer_list_length (list) == 1)
    return gst_pad_push_list (pad, list);

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GPtrArray) buffers = gst_flowsig_list_to_buffers (list);
  GstFlowReturn flow = GST_FLOW_OK;
  GstFlowsigExtmap extmap;

  gst_flowsig_extmap_read (&extmap, caps);
  for (guint i = 0; i < buffers->len;) {
    g_autoptr (GstBufferList) part = gst_buffer_list_new ();
    GstBuffer *first = buffers->pdata[i];

    do {
      gst_buffer_list_add (part, buffers->pdata[i++]);
    } while (
        i < buffers->len && go_together (first, buffers->pdata[i], &extmap));
    if (flow == GST_FLOW_OK)
      flow = gst_pad_push_list (pad, g_steal_pointer (&part));
  }
  return flow;
}
