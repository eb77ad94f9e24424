/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A track's way through flowsrc:
 *
 *   flowverify -> gate -> jitterbuffer -+-> authentic -> depayloader -+-> pad
 *                                       |                             |
 *                                 the others -> depayloader -> flowframeverify
 *
 * Only the fork in stream.c keeps forgeries from the pad. The gate keeps them
 * from taking the places of genuine packets. */
#pragma once

#include "common/props.h"
#include "src/track.h"

#define GST_TYPE_FLOWSIG_SRC (gst_flowsig_src_get_type ())
G_DECLARE_FINAL_TYPE (GstFlowSrc, gst_flowsig_src, GST, FLOWSIG_SRC, GstBin)

GST_ELEMENT_REGISTER_DECLARE (flowsrc);

struct _GstFlowSrc
{
  GstBin parent;

  /* Guarded by the state lock. It outlives a run, so that what the application
   * has set on it does too. */
  GstElement *rtspsrc;

  /* Held while verifiers and streams are made, and while verifiers are set, so
   * that none misses a change. Taken before the object lock; a bus handler may
   * take it again. */
  GRecMutex settings_lock;
  GPtrArray *verifiers;
  /* A GValue for each of the verifiers' properties, empty until it is set.
   * Writing takes both locks, and reading either. */
  GArray *settings;

  /* Held while a pad is added. The handlers that link a launch line break when
   * two pads appear at once. */
  GMutex pads_lock;

  /* Guarded by the object lock. The tracks last until the next start.
   */
  gchar *uri;
  guint latency;
  GstFlowsigProofs accept_proofs;
  /* As it was at the start. */
  GstFlowsigProofs accepted;
  gboolean started;
  GPtrArray *tracks;
  GPtrArray *outlets;
  guint n_pads_named;
  gboolean has_all_pads;
  /* From the start until the first pad, or the stop. */
  gboolean holds_sound;
  GCond sound_freed;
};

/* src.c. The first two post an error if the element is missing. */
GstElement *gst_flowsig_src_make (GstFlowSrc *self, const gchar *factory);
GstElement *gst_flowsig_src_add (GstFlowSrc *self, const gchar *factory);
GstFlowsigTrack *gst_flowsig_src_get_track (GstFlowSrc *self, guint id);

/* src-props.c */
void gst_flowsig_src_install_properties (GObjectClass *object_class);
void gst_flowsig_src_init_properties (GstFlowSrc *self);
/* Floating, and follows flowsrc's properties until the next start. */
GstElement *gst_flowsig_src_make_verifier (
    GstFlowSrc *self, GstFlowsigProofs proofs);

/* inlet.c. Puts verifiers ahead of each session that `rtpbin` will have. */
void gst_flowsig_src_guard (GstFlowSrc *self, GstElement *rtpbin);

/* rtsp.c. The first makes `rtspsrc`, unless it fails. */
gboolean gst_flowsig_src_prepare_rtsp (
    GstFlowSrc *self, const gchar *uri, GError **error);
gboolean gst_flowsig_uri_is_rtsp (const gchar *uri);
gchar *gst_flowsig_uri_hide_secrets (const gchar *uri);

/* sdp.c. Adds an rtpbin and its sockets. Posts an error if it fails. */
gboolean gst_flowsig_src_open_sdp (
    GstFlowSrc *self, const gchar *location, guint latency);

/* stream.c. Follows the "recv_rtp_src" pads of an rtpbin or an rtspsrc. */
void gst_flowsig_src_follow_pads (GstFlowSrc *self, GstElement *receiver);

/* outlet.c. Gives `pad` a pad of flowsrc, once it has a buffer. */
void gst_flowsig_src_add_outlet (GstFlowSrc *self, GstFlowsigTrack *track,
    GstPad *pad, const GstCaps *rtp_caps);
void gst_flowsig_src_free_sound (GstFlowSrc *self);
void gst_flowsig_outlet_free (gpointer data);
/* For a track that has ended without a packet. */
void gst_flowsig_src_end_empty_track (GstFlowSrc *self, GstFlowsigTrack *track);
