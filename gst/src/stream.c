/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The way from the jitterbuffers to an outlet, for one payload type of a track.
 * All its SSRCs share it, so that a sender who restarts keeps its pad, and no
 * frame passes again under another SSRC. */
#include "src/format.h"
#include "src/src.h"
#include "src/unproved.h"

#define FUNNEL_PAD "flowsrc-funnel-pad"

/* The jitterbuffer pushes no lists, and one would have no verdict. */
static GstPadProbeReturn
keep_authentic (GstPad *pad, GstPadProbeInfo *info, gpointer track)
{
  return info->type & GST_PAD_PROBE_TYPE_BUFFER &&
          gst_flowsig_has_verdict (info->data, "authentic") &&
          gst_flowsig_track_admit (
              track, GST_FLOWSIG_PROOFS_PACKETS, info->data)
      ? GST_PAD_PROBE_OK
      : GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn
keep_others (GstPad *pad, GstPadProbeInfo *info, gpointer track)
{
  return info->type & GST_PAD_PROBE_TYPE_BUFFER &&
          !gst_flowsig_has_verdict (info->data, "authentic")
      ? GST_PAD_PROBE_OK
      : GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn
keep_new_frames (GstPad *pad, GstPadProbeInfo *info, gpointer track)
{
  return gst_flowsig_track_admit (track, GST_FLOWSIG_PROOFS_FRAMES, info->data)
      ? GST_PAD_PROBE_OK
      : GST_PAD_PROBE_DROP;
}

/* Caps come again with each change of SSRC, which some depayloaders leak. */
static GstPadProbeReturn
clean_caps (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstCaps *caps;

  if (GST_EVENT_TYPE (info->data) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  gst_event_parse_caps (info->data, &caps);

  g_autoptr (GstCaps) clean = gst_flowsig_format_clean (caps);
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (pad);
  if (current && gst_caps_is_strictly_equal (current, clean))
    return GST_PAD_PROBE_DROP;
  gst_event_unref (info->data);
  info->data = gst_event_new_caps (clean);
  return GST_PAD_PROBE_OK;
}

/* Adds the element to `made`, and returns it, or NULL. */
static GstElement *
add (GstFlowSrc *self, const gchar *factory, GPtrArray *made)
{
  GstElement *element = gst_flowsig_src_add (self, factory);

  if (element)
    g_ptr_array_add (made, element);
  return element;
}

/* Returns the last element of a branch of `tee`, for the packets that `keep`
 * lets through. */
static GstElement *
add_branch (GstFlowSrc *self, GstFlowsigTrack *track, GstElement *tee,
    GstPadProbeCallback keep, const gchar *depayloader, GstCaps *frame_caps,
    GPtrArray *made)
{
  GstElement *first = add (self, depayloader, made);
  GstElement *last = first ? add (self, "capsfilter", made) : NULL;

  if (!last)
    return NULL;

  g_autoptr (GstPad) sink = gst_element_get_static_pad (first, "sink");
  gst_pad_add_probe (sink,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, keep, track,
      NULL);
  gst_pad_add_probe (
      sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, clean_caps, NULL, NULL);
  if (keep == keep_others)
    gst_flowsig_guard_depayloader (first);
  g_object_set (last, "caps", frame_caps, NULL);
  return gst_element_link_many (tee, first, last, NULL) ? last : NULL;
}

static gboolean
add_branches (GstFlowSrc *self, GstFlowsigTrack *track, const GstCaps *caps,
    GstElement *tee, GstElement *join, GPtrArray *made)
{
  g_autolist (GstElementFactory) found =
      gst_flowsig_format_find (GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER, caps);
  /* What has no depayloader leaves as RTP. */
  const gchar *depayloader = found ? GST_OBJECT_NAME (found->data) : "identity";
  g_autoptr (GstCaps) frame_caps =
      found ? gst_flowsig_format_get_frame_caps (caps) : NULL;

  GstElement *proved = add_branch (
      self, track, tee, keep_authentic, depayloader, frame_caps, made);
  if (!proved || !gst_element_link (proved, join))
    return FALSE;
  if (!frame_caps && track->accepted == GST_FLOWSIG_PROOFS_FRAMES)
    GST_ELEMENT_WARNING (self, STREAM, DECRYPT,
        ("Track %u has no room for frame proofs, so none of it plays. Send "
         "H.264, H.265, VP8, Opus or AAC, or set accept-proofs=any.",
            track->id),
        (NULL));
  if (!frame_caps || track->accepted == GST_FLOWSIG_PROOFS_PACKETS)
    return TRUE;

  GstElement *verifier =
      gst_flowsig_src_make_verifier (self, GST_FLOWSIG_PROOFS_FRAMES);
  g_autoptr (GstPad) verified = gst_element_get_static_pad (verifier, "src");
  gst_pad_add_probe (
      verified, GST_PAD_PROBE_TYPE_BUFFER, keep_new_frames, track, NULL);
  gst_flowsig_track_add_verifier (track, GST_FLOWSIG_PROOFS_FRAMES, verifier);
  gst_bin_add (GST_BIN (self), verifier);
  g_ptr_array_add (made, verifier);

  GstElement *unproved =
      add_branch (self, track, tee, keep_others, depayloader, frame_caps, made);
  return unproved && gst_element_link_many (unproved, verifier, join, NULL);
}

/* Returns the funnel by which packets enter, or NULL. */
static GstElement *
make_stream (GstFlowSrc *self, GstFlowsigTrack *track, const GstCaps *caps,
    const gchar *name)
{
  g_autoptr (GPtrArray) made = g_ptr_array_new ();
  GstElement *tee = add (self, "tee", made);
  GstElement *join = tee ? add (self, "funnel", made) : NULL;

  if (!join || !add_branches (self, track, caps, tee, join, made))
    return NULL;

  g_autoptr (GstPad) output = gst_element_get_static_pad (join, "src");
  GstElement *entrance = gst_element_factory_make ("funnel", name);
  gst_flowsig_src_add_outlet (self, track, output, caps);
  /* The outlet says when nothing is linked. */
  g_object_set (tee, "allow-not-linked", TRUE, NULL);
  gst_bin_add (GST_BIN (self), entrance);
  g_ptr_array_add (made, entrance);

  gboolean works = gst_element_link (entrance, tee);
  for (guint i = 0; works && i < made->len; i++)
    works = gst_element_sync_state_with_parent (made->pdata[i]);
  return works ? gst_object_ref (entrance) : NULL;
}

static void
on_pad_added (GstElement *receiver, GstPad *pad, GstFlowSrc *self)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_auto (GStrv) words = g_strsplit (GST_PAD_NAME (pad), "_", -1);

  /* "recv_rtp_src_TRACK_SSRC_TYPE". Any other has not been through rtpbin, and
   * stays unlinked. */
  if (!g_str_has_prefix (GST_PAD_NAME (pad), "recv_rtp_src_") ||
      g_strv_length (words) != 6 || !caps)
    return;

  GstFlowsigTrack *track = gst_flowsig_src_get_track (
      self, (guint) g_ascii_strtoull (words[3], NULL, 10));
  g_autofree gchar *name = g_strdup_printf ("track%u_%s", track->id, words[5]);

  g_rec_mutex_lock (&self->settings_lock);
  g_autoptr (GstElement) entrance = gst_bin_get_by_name (GST_BIN (self), name);
  if (!entrance)
    entrance = make_stream (self, track, caps, name);
  g_rec_mutex_unlock (&self->settings_lock);

  GstPad *sink =
      entrance ? gst_element_request_pad_simple (entrance, "sink_%u") : NULL;
  g_object_set_data_full (G_OBJECT (pad), FUNNEL_PAD, sink, gst_object_unref);
  if (!sink ||
      GST_PAD_LINK_FAILED (
          gst_pad_link_full (pad, sink, GST_PAD_LINK_CHECK_NOTHING)))
    GST_ELEMENT_ERROR (self, STREAM, FORMAT,
        ("Cannot set up the elements for track %u.", track->id), (NULL));
}

static void
on_pad_removed (GstElement *receiver, GstPad *pad, GstFlowSrc *self)
{
  g_autoptr (GstPad) sink = g_object_steal_data (G_OBJECT (pad), FUNNEL_PAD);
  g_autoptr (GstElement) entrance =
      sink ? gst_pad_get_parent_element (sink) : NULL;

  if (entrance)
    gst_element_release_request_pad (entrance, sink);
}

void
gst_flowsig_src_follow_pads (GstFlowSrc *self, GstElement *receiver)
{
  g_signal_connect (receiver, "pad-added", G_CALLBACK (on_pad_added), self);
  g_signal_connect (receiver, "pad-removed", G_CALLBACK (on_pad_removed), self);
}
