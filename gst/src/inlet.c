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
  return decrypter;
}

/* `kind` is "rtp" or "rtcp". Returns the pad by which marked packets leave. */
static GstPad *
add_path (GstFlowSrc *self, GstFlowsigTrack *track, GstElement *inlet,
    GstElement *decrypter, const gchar *kind)
{
  g_autofree gchar *sink_name = g_strconcat (kind, "_sink", NULL);
  g_autofree gchar *src_name = g_strconcat (kind, "_src", NULL);
  GstElement *verifier =
      gst_flowsig_src_make_verifier (self, GST_FLOWSIG_PROOFS_PACKETS);

  gst_flowsig_track_add_verifier (track, GST_FLOWSIG_PROOFS_PACKETS, verifier);
  gst_bin_add (GST_BIN (inlet), verifier);
  if (decrypter)
    gst_element_link_pads (decrypter, src_name, verifier, "sink");

  g_autoptr (GstPad) sink = decrypter
      ? gst_element_get_static_pad (decrypter, sink_name)
      : gst_element_get_static_pad (verifier, "sink");
  GstPad *src = gst_element_get_static_pad (verifier, "src");
  gst_element_add_pad (inlet, gst_ghost_pad_new (sink_name, sink));
  gst_element_add_pad (inlet, gst_ghost_pad_new (src_name, src));
  return src;
}

static GstElement *
request_decoder (GstElement *rtpbin, guint session, GstFlowSrc *self)
{
  g_autofree gchar *name = g_strdup_printf ("inlet%u", session);
  GstElement *inlet = gst_bin_get_by_name (GST_BIN (rtpbin), name);

  if (inlet)
    return inlet;

  GstFlowsigTrack *track = gst_flowsig_src_get_track (self, session);
  GstElement *decrypter = request_decrypter (rtpbin, session, self);
  inlet = gst_object_ref_sink (gst_bin_new (name));
  /* rtspsrc takes the floating reference for its own, as does rtpbin. */
  if (decrypter) {
    if (g_object_is_floating (decrypter))
      gst_object_ref_sink (decrypter);
    gst_bin_add (GST_BIN (inlet), decrypter);
    gst_object_unref (decrypter);
  }

  g_autoptr (GstPad) rtp = add_path (self, track, inlet, decrypter, "rtp");
  g_autoptr (GstPad) rtcp = add_path (self, track, inlet, decrypter, "rtcp");
  gst_flowsig_gate_install (self, track, rtp, rtcp);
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
