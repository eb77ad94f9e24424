/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's counters, and the warnings that go with them. */
#include "rtp/sign.h"

#define GST_CAT_DEFAULT gst_flowsig_sign_debug

gboolean
gst_flowsig_sign_first_time (GstFlowSign *self, GstFlowsigSignWarned warning)
{
  return !(g_atomic_int_or (&self->warned, warning) & warning);
}

static void
warn_about_size (GstFlowsigSignLane *self, gsize size, gsize overhead)
{
  guint limit = self->active.max_packet_size;
  g_autofree gchar *cure = limit >= overhead + GST_FLOWSIG_MIN_MTU
      ? g_strdup_printf ("Set mtu=%" G_GSIZE_FORMAT " or less on the payloader",
            limit - overhead)
      : g_strdup ("Lower max-block-size");

  GST_ELEMENT_WARNING (self->element, STREAM, FORMAT,
      ("A signed packet has %" G_GSIZE_FORMAT
       " bytes, more than max-packet-size (%u), and may be fragmented. "
       "%s, or raise max-packet-size if the network allows it.",
          size, limit, cure),
      (NULL));
}

void
gst_flowsig_sign_count (
    GstFlowsigSignLane *self, const GstFlowsigSignStats *block, gsize largest)
{
  gboolean warns = block->oversized > 0 &&
      gst_flowsig_sign_first_time (self->element, GST_FLOWSIG_SIGN_WARNED_SIZE);
  gsize overhead = block->blocks > 0 || warns
      ? flowsig_signer_get_max_overhead (self->signer)
      : 0;

  GST_OBJECT_LOCK (self->element);
  /* Carriers after the last packet disturb nobody. */
  gboolean follows_carrier =
      block->signed_packets > 0 && self->element->stats.carriers > 0;
  if (overhead > 0)
    self->running_overhead = overhead;
  self->element->stats.blocks += block->blocks;
  self->element->stats.carriers += block->carriers;
  self->element->stats.signed_packets += block->signed_packets;
  self->element->stats.trailers += block->trailers;
  self->element->stats.oversized += block->oversized;
  self->element->stats.added_bytes += block->added_bytes;
  GST_OBJECT_UNLOCK (self->element);

  if (warns)
    warn_about_size (self, largest, overhead);
  if (block->trailers > 0 &&
      self->active.carriage == FLOWSIG_CARRIAGE_EXTENSION &&
      gst_flowsig_sign_first_time (
          self->element, GST_FLOWSIG_SIGN_WARNED_TRAILER))
    GST_ELEMENT_WARNING (self->element, STREAM, FORMAT,
        ("A packet cannot take header extension %u, so its proof goes in a "
         "trailer, which only flowverify can play. "
         "If that id is in use, set another extension-id at both ends; "
         "otherwise set carriage=trailer.",
            self->active.extension_id),
        (NULL));
  if (follows_carrier && self->active.carriage == FLOWSIG_CARRIAGE_EXTENSION &&
      gst_flowsig_sign_first_time (
          self->element, GST_FLOWSIG_SIGN_WARNED_CARRIER))
    GST_ELEMENT_WARNING (self->element, STREAM, FORMAT,
        ("Signatures are leaving in carriers, packets with an SSRC of their "
         "own, which a bare depayloader takes for a break in the stream. Give "
         "receivers flowverify, rtpjitterbuffer or rtpbin. Longer blocks need "
         "fewer carriers, and chaining=tree none."),
        (NULL));
}

void
gst_flowsig_sign_count_not_rtp (GstFlowsigSignLane *self, const GError *error)
{
  GST_OBJECT_LOCK (self->element);
  self->element->stats.dropped++;
  GST_OBJECT_UNLOCK (self->element);

  if (gst_flowsig_sign_first_time (
          self->element, GST_FLOWSIG_SIGN_WARNED_NOT_RTP))
    GST_ELEMENT_WARNING (self->element, STREAM, FORMAT,
        ("Dropping input that is not RTP: %s. Give flowsign one RTP packet a "
         "buffer, as a payloader does.",
            error->message),
        (NULL));
}
