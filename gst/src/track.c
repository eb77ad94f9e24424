/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "src/track.h"

#define PACKETS GST_FLOWSIG_PROOFS_PACKETS
#define FRAMES GST_FLOWSIG_PROOFS_FRAMES
#define NONE GST_FLOWSIG_PROOFS_NONE
#define ANY GST_FLOWSIG_PROOFS_ANY

/* Long enough for a frame to cross the jitterbuffer, with the usual latency. */
#define PATIENCE (2 * G_TIME_SPAN_SECOND)

static const gchar *const proof_names[NONE] = { "packets", "frames" };

GstFlowsigTrack *
gst_flowsig_track_new (GstElement *element, guint id, GstFlowsigProofs accepted)
{
  GstFlowsigTrack *track = g_new0 (GstFlowsigTrack, 1);

  track->element = element;
  track->id = id;
  track->proofs = NONE;
  track->accepted = accepted;
  track->counted = accepted == FRAMES ? FRAMES : PACKETS;
  for (guint kind = 0; kind < NONE; kind++)
    track->verifiers[kind] = g_ptr_array_new_with_free_func (gst_object_unref);
  g_mutex_init (&track->lock);
  return track;
}

void
gst_flowsig_track_free (gpointer data)
{
  GstFlowsigTrack *track = data;

  for (guint kind = 0; kind < NONE; kind++) {
    g_ptr_array_unref (track->verifiers[kind]);
    gst_clear_message (&track->doubts[kind]);
  }
  g_mutex_clear (&track->lock);
  g_free (track);
}

void
gst_flowsig_track_add_verifier (
    GstFlowsigTrack *track, GstFlowsigProofs proofs, GstElement *verifier)
{
  g_object_set_data (G_OBJECT (verifier), proof_names[proofs], track);
  g_mutex_lock (&track->lock);
  g_ptr_array_add (track->verifiers[proofs], gst_object_ref (verifier));
  g_mutex_unlock (&track->lock);
}

static const GstStructure *
get_meta (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "FlowsigMeta");

  return meta ? gst_custom_meta_get_structure (meta) : NULL;
}

gboolean
gst_flowsig_has_verdict (GstBuffer *packet, const gchar *verdict)
{
  const GstStructure *meta = get_meta (packet);

  return meta &&
      g_strcmp0 (gst_structure_get_string (meta, "verdict"), verdict) == 0;
}

gboolean
gst_flowsig_track_admit (
    GstFlowsigTrack *track, GstFlowsigProofs proofs, GstBuffer *buffer)
{
  const GstStructure *meta = get_meta (buffer);
  guint64 time;

  /* The headers that flowframeverify makes for Opus. */
  if (!meta || !gst_structure_get_uint64 (meta, "signed-time", &time))
    return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_HEADER);

  g_mutex_lock (&track->lock);
  gboolean is_new = time > track->passed_until[!proofs];
  if (is_new)
    track->passed_until[proofs] = MAX (track->passed_until[proofs], time);
  g_mutex_unlock (&track->lock);
  return is_new;
}

/* NULL unless it warns of refused packets or frames. */
static const gchar *
get_refusal (GstMessage *message)
{
  const GstStructure *details = NULL;

  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning_details (message, &details);
  return details ? gst_structure_get_string (details, "verdict") : NULL;
}

static gboolean
says_unsigned (GstMessage *message)
{
  return g_strcmp0 (get_refusal (message), "unsigned") == 0;
}

/* As flowsrc's own, since an application knows no other element. */
static void
post (GstFlowsigTrack *track, GstFlowsigProofs proofs, GstMessage *message)
{
  GstStructure *fields =
      gst_structure_copy (gst_message_get_structure (message));

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ELEMENT)
    gst_structure_set (fields, "track", G_TYPE_UINT, track->id, "proofs",
        G_TYPE_STRING, proof_names[proofs], NULL);
  gst_element_post_message (track->element,
      gst_message_new_custom (
          GST_MESSAGE_TYPE (message), GST_OBJECT (track->element), fields));
}

GstFlowsigProofs
gst_flowsig_track_get_proofs (GstFlowsigTrack *track)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&track->lock);

  return track->proofs;
}

void
gst_flowsig_track_begin (GstFlowsigTrack *track, GstFlowsigProofs proofs)
{
  g_autoptr (GstMessage) doubt = NULL;

  g_mutex_lock (&track->lock);
  /* Frames may still leave the jitterbuffer after the gate has closed. */
  if (track->proofs != PACKETS) {
    track->proofs = track->counted = proofs;
    doubt = g_steal_pointer (&track->doubts[proofs]);
    gst_clear_message (&track->doubts[!proofs]);
  }
  g_mutex_unlock (&track->lock);
  if (doubt)
    post (track, proofs, doubt);
}

void
gst_flowsig_track_end (GstFlowsigTrack *track, GstFlowsigProofs proofs)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&track->lock);

  if (track->proofs == proofs)
    track->proofs = NONE;
}

void
gst_flowsig_track_settle (GstFlowsigTrack *track)
{
  g_mutex_lock (&track->lock);
  g_autoptr (GstMessage) packets = g_steal_pointer (&track->doubts[PACKETS]);
  g_autoptr (GstMessage) frames = g_steal_pointer (&track->doubts[FRAMES]);
  gboolean checks_frames = track->verifiers[FRAMES]->len > 0;
  g_mutex_unlock (&track->lock);

  /* A missing proof is no news if the other kind may be there. */
  gboolean takes_both = track->accepted == ANY;
  if (packets && !(takes_both && says_unsigned (packets)))
    post (track, PACKETS, packets);
  if (frames && !(takes_both && says_unsigned (frames)))
    post (track, FRAMES, frames);
  if (!takes_both || !says_unsigned (packets) ||
      (checks_frames && !says_unsigned (frames)))
    return;

  const GstStructure *details;
  gst_message_parse_warning_details (packets, &details);
  gst_element_message_full_with_details (track->element, GST_MESSAGE_WARNING,
      GST_STREAM_ERROR, GST_STREAM_ERROR_DECRYPT,
      g_strdup_printf (
          "Track %u is unsigned, so none of it plays. Sign it with "
          "flowsign after the payloader. Through a media server, "
          "send H.264, H.265, VP8, Opus or AAC, and sign it with "
          "flowframesign after the encoder.",
          track->id),
      NULL, __FILE__, GST_FUNCTION, __LINE__, gst_structure_copy (details));
}

void
gst_flowsig_track_note_refusal (GstFlowsigTrack *track, gint64 now)
{
  g_mutex_lock (&track->lock);
  track->refused_packets++;
  gboolean is_due = (track->doubts[PACKETS] || track->doubts[FRAMES]) &&
      now - track->doubted_since >= PATIENCE;
  g_mutex_unlock (&track->lock);

  if (is_due)
    gst_flowsig_track_settle (track);
}

static gboolean
never_had_proofs (GstMessage *message)
{
  return gst_message_has_name (message, "flowsig-not-started") &&
      g_strcmp0 (gst_structure_get_string (
                     gst_message_get_structure (message), "reason"),
          "unsigned") == 0;
}

/* Both verifiers run, but only the one whose proofs the track has speaks. */
static gboolean
may_speak (GstFlowsigTrack *track, GstFlowsigProofs proofs, GstMessage *message)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&track->lock);
  GstMessage **doubt = &track->doubts[proofs];

  if (track->accepted != ANY && track->accepted != proofs)
    return FALSE;
  if (proofs == PACKETS && track->verifiers[FRAMES]->len > 0 &&
      never_had_proofs (message))
    track->counted = FRAMES;
  if (!get_refusal (message))
    return proofs == track->counted;
  if (track->proofs != NONE)
    return proofs == track->proofs;

  if (!track->doubts[PACKETS] && !track->doubts[FRAMES])
    track->doubted_since = g_get_monotonic_time ();
  if (!*doubt || says_unsigned (*doubt))
    gst_message_replace (doubt, message);
  return FALSE;
}

static void
hear (GstFlowsigTrack *track, GstFlowsigProofs proofs, GstMessage *message)
{
  if (gst_message_has_name (message, "flowsig-authentic"))
    gst_flowsig_track_begin (track, proofs);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR ||
      may_speak (track, proofs, message))
    post (track, proofs, message);
  /* Packets are lost for each SSRC, so the gate says when they have ended. */
  if (proofs == FRAMES && gst_message_has_name (message, "flowsig-lost"))
    gst_flowsig_track_end (track, FRAMES);
}

gboolean
gst_flowsig_track_take_message (GstMessage *message)
{
  GstMessageType type = GST_MESSAGE_TYPE (message);

  if (!GST_MESSAGE_SRC (message) ||
      (type != GST_MESSAGE_ELEMENT && type != GST_MESSAGE_INFO &&
          type != GST_MESSAGE_WARNING && type != GST_MESSAGE_ERROR))
    return FALSE;
  for (GstFlowsigProofs kind = 0; kind < NONE; kind++) {
    GstFlowsigTrack *track = g_object_get_data (
        G_OBJECT (GST_MESSAGE_SRC (message)), proof_names[kind]);

    if (track) {
      hear (track, kind, message);
      gst_message_unref (message);
      return TRUE;
    }
  }
  return FALSE;
}

static void
add_count (GstStructure *stats, const gchar *name, guint64 count)
{
  guint64 sum = 0;

  gst_structure_get_uint64 (stats, name, &sum);
  gst_structure_set (stats, name, G_TYPE_UINT64, sum + count, NULL);
}

void
gst_flowsig_add_stats (GstStructure *stats, GstElement *verifier)
{
  g_autoptr (GstStructure) own = NULL;

  g_object_get (verifier, "stats", &own, NULL);
  for (gint i = 0; i < gst_structure_n_fields (own); i++) {
    const gchar *name = gst_structure_nth_field_name (own, (guint) i);
    guint64 count;

    if (gst_structure_get_uint64 (own, name, &count))
      add_count (stats, name, count);
  }
}

static gpointer
ref_verifier (gconstpointer verifier, gpointer unused)
{
  return gst_object_ref ((gpointer) verifier);
}

void
gst_flowsig_track_count (GstFlowsigTrack *track, GstStructure *stats)
{
  g_mutex_lock (&track->lock);
  g_autoptr (GPtrArray) verifiers =
      g_ptr_array_copy (track->verifiers[track->counted], ref_verifier, NULL);
  /* flowverify only marks them. */
  if (track->counted == PACKETS)
    add_count (stats, "dropped", track->refused_packets);
  g_mutex_unlock (&track->lock);

  for (guint i = 0; i < verifiers->len; i++)
    gst_flowsig_add_stats (stats, verifiers->pdata[i]);
}
