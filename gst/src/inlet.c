/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowsrc gives rtpbin's decoder hooks: one bin for each session, with
 * flowverify, the gate and, for SRTP, rtspsrc's own srtpdec ahead of them. */
#include "src/gate.h"

static GstElement *request_decoder (
    GstElement *rtpbin, guint session, GstFlowSrc *self);

/* A hook takes its first answer, so rtspsrc is asked from within ours. */
static GstElement *
request_decrypter (GstElement *rtpbin, guint session, GstFlowSrc *self)
{
  GstElement *decrypter = NULL;

  g_signal_handlers_block_by_func (rtpbin, request_decoder, self);
  g_signal_emit_by_name (rtpbin, "request-rtp-decoder", session, &decrypter);
  g_signal_handlers_unblock_by_func (rtpbin, request_decoder, self);
  /* rtspsrc counts the floating reference as its own, so no bin may take it. */
  if (decrypter && g_object_is_floating (decrypter))
    gst_object_ref_sink (decrypter);
  return decrypter;
}

/* `kind` is "rtp" or "rtcp", and the pads are the verifier's for it. */
static void
add_pads (GstElement *inlet, GstElement *decrypter, const gchar *kind,
    GstPad *sink, GstPad *src)
{
  g_autofree gchar *sink_name = g_strconcat (kind, "_sink", NULL);
  g_autofree gchar *src_name = g_strconcat (kind, "_src", NULL);
  g_autoptr (GstPad) first = decrypter
      ? gst_element_get_static_pad (decrypter, sink_name)
      : gst_object_ref (sink);

  if (decrypter)
    gst_element_link_pads (
        decrypter, src_name, GST_PAD_PARENT (sink), GST_PAD_NAME (sink));
  gst_element_add_pad (inlet, gst_ghost_pad_new (sink_name, first));
  gst_element_add_pad (inlet, gst_ghost_pad_new (src_name, src));
}

static void
fill (GstFlowSrc *self, GstFlowsigTrack *track, GstElement *inlet,
    GstElement *decrypter)
{
  GstElement *verifier =
      gst_flowsig_src_make_verifier (self, GST_FLOWSIG_PROOFS_PACKETS);

  /* It then proves nothing, but still takes the proofs off. */
  if (track->accepted == GST_FLOWSIG_PROOFS_FRAMES)
    g_object_set (verifier, "accept-chaining", 0, NULL);
  gst_flowsig_track_add_verifier (track, GST_FLOWSIG_PROOFS_PACKETS, verifier);
  gst_bin_add_many (GST_BIN (inlet), verifier, decrypter, NULL);

  g_autoptr (GstPad) rtp_sink = gst_element_get_static_pad (verifier, "sink");
  g_autoptr (GstPad) rtp_src = gst_element_get_static_pad (verifier, "src");
  g_autoptr (GstPad) rtcp_sink =
      gst_element_request_pad_simple (verifier, "rtcp_sink");
  g_autoptr (GstPad) rtcp_src =
      gst_element_get_static_pad (verifier, "rtcp_src");
  gst_flowsig_gate_install (self, track, rtp_src, rtcp_src);
  add_pads (inlet, decrypter, "rtp", rtp_sink, rtp_src);
  add_pads (inlet, decrypter, "rtcp", rtcp_sink, rtcp_src);
}

static GstElement *
request_decoder (GstElement *rtpbin, guint session, GstFlowSrc *self)
{
  g_autofree gchar *name = g_strdup_printf ("inlet%u", session);
  GstElement *inlet = gst_bin_get_by_name (GST_BIN (rtpbin), name);

  if (inlet)
    return inlet;

  g_autoptr (GstElement) decrypter = request_decrypter (rtpbin, session, self);
  inlet = gst_object_ref_sink (gst_bin_new (name));
  fill (self, gst_flowsig_src_get_track (self, session), inlet, decrypter);
  return inlet;
}

void
gst_flowsig_src_guard (GstFlowSrc *self, GstElement *rtpbin)
{
  g_signal_connect (
      rtpbin, "request-rtp-decoder", G_CALLBACK (request_decoder), self);
  g_signal_connect (
      rtpbin, "request-rtcp-decoder", G_CALLBACK (request_decoder), self);
}
