/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "src/gate.h"

#include "common/buffer.h"
#include "rtp/verify.h"

/* How long packets must fail, with none that verifies, before the gate opens.
 * The first ones wait, so that the first frame is not lost to either kind. */
#define FIRST_WAIT (100 * G_TIME_SPAN_MILLISECOND)
#define LATER_WAIT (2 * G_TIME_SPAN_SECOND)
#define MAX_WAITING_BYTES (8 << 20)
#define MAX_WAITING 8192

/* Each SSRC costs a jitterbuffer and its threads, and anyone can make one up.
 * An SDP file's rtpbin frees those that fall silent. rtspsrc's never does. */
#define MAX_UNPROVED_SSRCS 8
#define SSRC_LIFETIME (60 * G_TIME_SPAN_SECOND)

#define RTP_SSRC_OFFSET 8
#define RTCP_SSRC_OFFSET 4

typedef enum
{
  AUTHENTIC,
  REFUSED,
  RTCP,
} Kind;

typedef struct
{
  guint32 ssrc;
  /* 0 if the place is free. */
  gint64 last_seen;
} Sender;

typedef struct
{
  GstFlowSrc *src;
  GstFlowsigTrack *track;
  gint64 ssrc_lifetime;

  /* Guards the rest. Nothing is pushed under it. */
  GMutex lock;
  gboolean is_open;
  gboolean has_verified;
  /* 0 if the last packet verified. */
  gint64 failing_since;
  GQueue waiting;
  gsize waiting_bytes;
  Sender senders[MAX_UNPROVED_SSRCS];
} Gate;

static void
drop_waiting (Gate *gate)
{
  g_queue_clear_full (&gate->waiting, (GDestroyNotify) gst_mini_object_unref);
  gate->waiting_bytes = 0;
}

static void
gate_clear (gpointer data)
{
  Gate *gate = data;

  drop_waiting (gate);
  g_mutex_clear (&gate->lock);
}

static void
gate_release (gpointer gate)
{
  g_atomic_rc_box_release_full (gate, gate_clear);
}

/* With the lock. Only RTP makes a sender known, and an authentic packet always
 * does. */
static gboolean
has_room_for (Gate *gate, GstBuffer *packet, Kind kind, gint64 now)
{
  Sender *oldest = gate->senders;
  guint32 ssrc;

  if (gst_buffer_extract (packet,
          kind == RTCP ? RTCP_SSRC_OFFSET : RTP_SSRC_OFFSET, &ssrc,
          sizeof ssrc) != sizeof ssrc)
    return FALSE;
  for (guint i = 0; i < MAX_UNPROVED_SSRCS; i++) {
    Sender *sender = &gate->senders[i];

    if (sender->last_seen && sender->ssrc == ssrc) {
      sender->last_seen = now;
      return TRUE;
    }
    if (sender->last_seen < oldest->last_seen)
      oldest = sender;
  }

  gboolean is_free =
      !oldest->last_seen || now - oldest->last_seen > gate->ssrc_lifetime;
  if (kind == RTCP || (kind == REFUSED && !is_free))
    return FALSE;
  *oldest = (Sender){ ssrc, now };
  return TRUE;
}

/* With the lock. */
static void
open_gate (Gate *gate, gint64 now, GQueue *passing)
{
  gate->is_open = TRUE;
  for (GstBuffer *packet; (packet = g_queue_pop_head (&gate->waiting));)
    if (has_room_for (gate, packet, REFUSED, now))
      g_queue_push_tail (passing, packet);
    else
      gst_buffer_unref (packet);
  gate->waiting_bytes = 0;
}

static void
sort_authentic (Gate *gate, GstBuffer *packet, GQueue *passing)
{
  g_mutex_lock (&gate->lock);
  gboolean is_first = gate->is_open || !gate->has_verified;
  gate->is_open = FALSE;
  gate->has_verified = TRUE;
  gate->failing_since = 0;
  has_room_for (gate, packet, AUTHENTIC, g_get_monotonic_time ());
  drop_waiting (gate);
  g_mutex_unlock (&gate->lock);

  if (is_first)
    gst_flowsig_track_begin (gate->track, GST_FLOWSIG_PROOFS_PACKETS);
  g_queue_push_tail (passing, gst_buffer_ref (packet));
}

static void
sort_refused (Gate *gate, GstBuffer *packet, GQueue *passing)
{
  gint64 now = g_get_monotonic_time ();

  gst_flowsig_track_note_refusal (gate->track, now);
  if (gate->track->accepted == GST_FLOWSIG_PROOFS_PACKETS)
    return;

  g_mutex_lock (&gate->lock);
  if (!gate->failing_since)
    gate->failing_since = now;
  gboolean opens = !gate->is_open &&
      now - gate->failing_since >=
          (gate->has_verified ? LATER_WAIT : FIRST_WAIT);
  if (opens)
    open_gate (gate, now, passing);

  if (gate->is_open && has_room_for (gate, packet, REFUSED, now)) {
    g_queue_push_tail (passing, gst_buffer_ref (packet));
  } else if (!gate->is_open && !gate->has_verified &&
      gate->waiting.length < MAX_WAITING &&
      gate->waiting_bytes < MAX_WAITING_BYTES) {
    g_queue_push_tail (&gate->waiting, gst_buffer_ref (packet));
    gate->waiting_bytes += gst_buffer_get_size (packet);
  }
  g_mutex_unlock (&gate->lock);

  if (opens)
    gst_flowsig_track_end (gate->track, GST_FLOWSIG_PROOFS_PACKETS);
}

/* Frame proofs leave RTP's timestamps unsigned, and one forged packet spoils a
 * frame, so there unsigned RTCP gives a forger nothing new. */
static gboolean
allows_unsigned_rtcp (Gate *gate, GstBuffer *packet)
{
  GstFlowsigUnsignedRtcp action;

  g_object_get (gate->src, "unsigned-rtcp", &action, NULL);
  if (gst_flowsig_track_get_proofs (gate->track) != GST_FLOWSIG_PROOFS_FRAMES &&
      (action != GST_FLOWSIG_UNSIGNED_RTCP_PASS ||
          !gst_flowsig_has_verdict (packet, "unsigned")))
    return FALSE;

  g_mutex_lock (&gate->lock);
  gboolean has_room =
      has_room_for (gate, packet, RTCP, g_get_monotonic_time ());
  g_mutex_unlock (&gate->lock);
  return has_room;
}

static void
sort (Gate *gate, GstBuffer *packet, gboolean on_rtp_pad, GQueue *passing)
{
  gboolean is_authentic = gst_flowsig_has_verdict (packet, "authentic");
  guint8 type = 0;

  gst_buffer_extract (packet, 1, &type, sizeof type);
  if (gst_flowsig_is_rtcp_type (type)) {
    gboolean is_compound = gst_flowsig_starts_compound_rtcp (type);

    if (is_authentic || (is_compound && allows_unsigned_rtcp (gate, packet)))
      g_queue_push_tail (passing, gst_buffer_ref (packet));
  } else if (on_rtp_pad && is_authentic) {
    sort_authentic (gate, packet, passing);
  } else if (on_rtp_pad) {
    sort_refused (gate, packet, passing);
  }
}

/* The session ties an SSRC to the first address that uses it, which may be that
 * of a forger, or of someone whose copy outran the packet. */
static GstBuffer *
forget_address (GstBuffer *packet)
{
  GType api = g_type_from_name ("GstNetAddressMetaAPI");

  if (!api || !gst_buffer_get_meta (packet, api) ||
      !gst_flowsig_has_verdict (packet, "authentic"))
    return packet;
  packet = gst_buffer_make_writable (packet);
  gst_buffer_remove_meta (packet, gst_buffer_get_meta (packet, api));
  return packet;
}

static GstFlowReturn
pass (GstPad *pad, GQueue *passing)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  GstFlowReturn flow = peer ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;

  for (GstBuffer *packet; (packet = g_queue_pop_head (passing));)
    if (flow == GST_FLOW_OK)
      flow = gst_pad_chain (peer, forget_address (packet));
    else
      gst_buffer_unref (packet);
  return flow;
}

static GstPadProbeReturn
filter (GstPad *pad, GstPadProbeInfo *info, Gate *gate, gboolean on_rtp_pad)
{
  GQueue passing = G_QUEUE_INIT;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    sort (gate, info->data, on_rtp_pad, &passing);
  else
    for (guint i = 0; i < gst_buffer_list_length (info->data); i++)
      sort (gate, gst_buffer_list_get (info->data, i), on_rtp_pad, &passing);
  gst_mini_object_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = pass (pad, &passing);
  return GST_PAD_PROBE_HANDLED;
}

static GstPadProbeReturn
on_rtp (GstPad *pad, GstPadProbeInfo *info, gpointer gate)
{
  return filter (pad, info, gate, TRUE);
}

static GstPadProbeReturn
on_rtcp (GstPad *pad, GstPadProbeInfo *info, gpointer gate)
{
  return filter (pad, info, gate, FALSE);
}

/* A stream can end before the first wait does. */
static GstPadProbeReturn
on_event (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Gate *gate = user_data;
  GstEventType type = GST_EVENT_TYPE (info->data);
  GQueue passing = G_QUEUE_INIT;

  g_mutex_lock (&gate->lock);
  if (type == GST_EVENT_FLUSH_STOP)
    drop_waiting (gate);
  if (type == GST_EVENT_EOS && gate->waiting.length > 0)
    open_gate (gate, g_get_monotonic_time (), &passing);
  gboolean was_shut = !gate->is_open && !gate->has_verified;
  g_mutex_unlock (&gate->lock);

  pass (pad, &passing);
  if (type == GST_EVENT_EOS && was_shut)
    gst_flowsig_src_end_empty_track (gate->src, gate->track);
  return GST_PAD_PROBE_OK;
}

void
gst_flowsig_gate_install (
    GstFlowSrc *src, GstFlowsigTrack *track, GstPad *rtp, GstPad *rtcp)
{
  GstPadProbeType packets =
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST;
  Gate *gate = g_atomic_rc_box_new0 (Gate);

  gate->src = src;
  gate->track = track;
  gate->ssrc_lifetime = src->rtspsrc ? G_MAXINT64 : SSRC_LIFETIME;
  g_mutex_init (&gate->lock);
  gst_pad_add_probe (
      rtp, packets, on_rtp, g_atomic_rc_box_acquire (gate), gate_release);
  gst_pad_add_probe (
      rtcp, packets, on_rtcp, g_atomic_rc_box_acquire (gate), gate_release);
  gst_pad_add_probe (rtp,
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
      on_event, gate, gate_release);
}
