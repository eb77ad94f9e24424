/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/monitor.h"

#include "common/fault.h"
#include "common/pads.h"
#include "common/timer.h"
#include "common/verdict.h"

#include <string.h>

#define MAX_STREAMS 4096
#define WARNING_INTERVAL (10 * GST_SECOND)
#define SIGNER_CHANGE_INTERVAL GST_SECOND
#define CERTIFICATE_PATIENCE (3 * GST_SECOND)
/* Longer than a camera takes to connect, or RTCP to come. */
#define SILENT_START_PATIENCE (10 * GST_SECOND)
/* Shorter waits for downstream are the pace of playing, and can add up to
 * nearly all the time; leaving them out would hide a real silence. */
#define SHORTEST_STALL(timeout) ((timeout) / 10)

/* An SSRC that is authentic now. Only verified packets make one. */
typedef struct
{
  FlowsigKey *signer;
  GstClockTime last_verified;
  GstClockTime next_signer_change;
  const gchar *reason_if_lost;
  /* Of its signer's own certificate. */
  FlowsigCertificateFault fault;
} Stream;

/* The wait for the first media that verifies. */
typedef struct
{
  enum
  {
    START_AWAITED,
    /* Reported, and no packet has come at all. */
    START_SILENT,
    START_SETTLED,
  } state;
  /* Later than the start of playing, if downstream has stalled since. */
  GstClockTime since;
  const gchar *reason;
  FlowsigCertificateFault fault;
  FlowsigKey *refused;
} Start;

static const gchar silence[] = "silence";

typedef struct
{
  GstClockTime next_allowed;
  guint64 packets;
} Warning;

struct _GstFlowsigMonitor
{
  GstElement *element;
  GstFlowsigExplainFunc explain;
  GstFlowsigTimer *timer;

  /* Guarded by the element's object lock. */
  GstClockTime timeout;
  GstClockTime playing_since;
  guint64 verdicts[GST_FLOWSIG_N_VERDICTS];
  guint64 faults[GST_FLOWSIG_N_FAULTS];
  guint64 dropped;
  guint64 signature_checks;

  /* Guards the members below. It is held while posting, to keep a stream's
   * messages in order, so nothing that a bus handler may call takes it. */
  GMutex lock;
  GHashTable *streams;
  Start start;
  Warning warnings[GST_FLOWSIG_N_VERDICTS];
  /* Apart, so that other unknown keys cannot drown them out. */
  Warning fault_warnings[GST_FLOWSIG_N_FAULTS];
  /* GST_CLOCK_TIME_NONE unless a call downstream is under way. */
  GstClockTime blocked_since;
  gboolean timer_awaits_unblock;

  /* When unknown keys began to come, and last did. */
  GstClockTime unknown_since;
  GstClockTime last_unknown;
};

static void
stream_free (gpointer data)
{
  Stream *stream = data;

  flowsig_key_unref (stream->signer);
  g_free (stream);
}

static GstStructure *
describe_stream (const gchar *name, guint ssrc, const Stream *stream)
{
  GstStructure *fields =
      gst_structure_new (name, "ssrc", G_TYPE_UINT, ssrc, NULL);

  gst_flowsig_describe_key (fields, stream->signer, stream->fault);
  return fields;
}

static void
post (GstFlowsigMonitor *monitor, GstStructure *structure)
{
  gst_element_post_message (monitor->element,
      gst_message_new_element (GST_OBJECT (monitor->element), structure));
}

/* RTCP never keeps a stream alive, so a verifier for it alone has none. */
static gboolean
is_for_rtcp (GstElement *element)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");
  g_autoptr (GstCaps) caps = pad ? gst_pad_get_current_caps (pad) : NULL;

  return caps && gst_flowsig_caps_are_rtcp (caps);
}

static void
settle_start (Start *start)
{
  start->state = START_SETTLED;
  g_clear_pointer (&start->refused, flowsig_key_unref);
}

/* Returns when to look again. Refused packets have had their warning. */
static GstClockTime
check_start (GstFlowsigMonitor *monitor, GstClockTime playing_since,
    GstClockTime timeout, GstClockTime now)
{
  Start *start = &monitor->start;

  while (start->state != START_SETTLED) {
    GstClockTime due = MAX (start->since, playing_since) +
        (start->state == START_SILENT ? MAX (timeout, SILENT_START_PATIENCE)
                                      : timeout);

    if (now < due)
      return due;
    if (monitor->blocked_since < due) {
      monitor->timer_awaits_unblock = TRUE;
      break;
    }
    if (is_for_rtcp (monitor->element)) {
      settle_start (start);
    } else if (start->state == START_AWAITED) {
      GstStructure *fields = gst_structure_new (
          "flowsig-not-started", "reason", G_TYPE_STRING, start->reason, NULL);

      gst_flowsig_describe_key (fields, start->refused, start->fault);
      post (monitor, fields);
      start->state = START_SILENT;
    } else {
      /* Not a warning, since a sender may well start later than its receiver.
       * gst-launch-1.0 prints the second text. */
      if (start->reason == silence)
        GST_ELEMENT_INFO (monitor->element, STREAM, FAILED,
            ("No media has come."),
            ("No media has come. Check that the sender runs, and its address, "
             "port and any firewall."));
      settle_start (start);
    }
  }
  return GST_CLOCK_TIME_NONE;
}

static GstClockTime
find_lost_streams (gpointer user_data)
{
  GstFlowsigMonitor *monitor = user_data;
  GstClockTime next = GST_CLOCK_TIME_NONE;
  GHashTableIter iter;
  gpointer ssrc, value;

  GST_OBJECT_LOCK (monitor->element);
  GstClockTime timeout = monitor->timeout;
  GstClockTime playing_since = monitor->playing_since;
  GST_OBJECT_UNLOCK (monitor->element);
  if (timeout == 0 || !GST_CLOCK_TIME_IS_VALID (playing_since))
    return next;

  g_mutex_lock (&monitor->lock);
  GstClockTime now = gst_flowsig_timer_now (monitor->timer);
  next = check_start (monitor, playing_since, timeout, now);
  g_hash_table_iter_init (&iter, monitor->streams);
  while (g_hash_table_iter_next (&iter, &ssrc, &value)) {
    const Stream *stream = value;
    GstClockTime due = MAX (stream->last_verified, playing_since) + timeout;

    if (now < due) {
      next = MIN (next, due);
      continue;
    }
    if (monitor->blocked_since < due) {
      monitor->timer_awaits_unblock = TRUE;
      continue;
    }
    GstStructure *lost =
        describe_stream ("flowsig-lost", GPOINTER_TO_UINT (ssrc), stream);
    gst_structure_set (
        lost, "reason", G_TYPE_STRING, stream->reason_if_lost, NULL);
    post (monitor, lost);
    g_hash_table_iter_remove (&iter);
  }
  g_mutex_unlock (&monitor->lock);
  return next;
}

GstFlowsigMonitor *
gst_flowsig_monitor_new (GstElement *element, GstFlowsigExplainFunc explain)
{
  GstFlowsigMonitor *monitor = g_new0 (GstFlowsigMonitor, 1);

  monitor->element = element;
  monitor->explain = explain;
  monitor->timer = gst_flowsig_timer_new (find_lost_streams, monitor);
  monitor->timeout = GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT * GST_MSECOND;
  monitor->playing_since = GST_CLOCK_TIME_NONE;
  monitor->blocked_since = GST_CLOCK_TIME_NONE;
  monitor->streams = g_hash_table_new_full (NULL, NULL, NULL, stream_free);
  g_mutex_init (&monitor->lock);
  return monitor;
}

void
gst_flowsig_monitor_free (GstFlowsigMonitor *monitor)
{
  gst_flowsig_timer_free (monitor->timer);
  g_hash_table_unref (monitor->streams);
  settle_start (&monitor->start);
  g_mutex_clear (&monitor->lock);
  g_free (monitor);
}

void
gst_flowsig_monitor_start (GstFlowsigMonitor *monitor)
{
  GST_OBJECT_LOCK (monitor->element);
  memset (monitor->verdicts, 0, sizeof monitor->verdicts);
  memset (monitor->faults, 0, sizeof monitor->faults);
  monitor->dropped = monitor->signature_checks = 0;
  GST_OBJECT_UNLOCK (monitor->element);
  memset (monitor->warnings, 0, sizeof monitor->warnings);
  memset (monitor->fault_warnings, 0, sizeof monitor->fault_warnings);
  monitor->start = (Start){ .reason = silence };
  monitor->unknown_since = GST_CLOCK_TIME_NONE;
  gst_flowsig_timer_start (monitor->timer);
}

void
gst_flowsig_monitor_stop (GstFlowsigMonitor *monitor)
{
  gst_flowsig_timer_stop (monitor->timer);
  gst_flowsig_monitor_end_streams (monitor);
}

void
gst_flowsig_monitor_end_streams (GstFlowsigMonitor *monitor)
{
  g_mutex_lock (&monitor->lock);
  g_hash_table_remove_all (monitor->streams);
  settle_start (&monitor->start);
  g_mutex_unlock (&monitor->lock);
}

void
gst_flowsig_monitor_count (GstFlowsigMonitor *monitor, FlowsigVerdict verdict,
    gboolean dropped, guint64 signature_checks)
{
  GST_OBJECT_LOCK (monitor->element);
  monitor->verdicts[verdict]++;
  monitor->dropped += dropped;
  monitor->signature_checks = signature_checks;
  GST_OBJECT_UNLOCK (monitor->element);
}

GstStructure *
gst_flowsig_monitor_get_stats (GstFlowsigMonitor *monitor, const gchar *name)
{
  GST_OBJECT_LOCK (monitor->element);
  GstStructure *stats = gst_structure_new (name, "verified", G_TYPE_UINT64,
      monitor->verdicts[FLOWSIG_VERDICT_AUTHENTIC], "dropped", G_TYPE_UINT64,
      monitor->dropped, NULL);
  for (FlowsigVerdict verdict = 0; verdict < GST_FLOWSIG_N_VERDICTS; verdict++)
    if (verdict != FLOWSIG_VERDICT_AUTHENTIC)
      gst_structure_set (stats, flowsig_verdict_get_name (verdict),
          G_TYPE_UINT64, monitor->verdicts[verdict], NULL);
  gst_structure_set (stats, "signature-checks", G_TYPE_UINT64,
      monitor->signature_checks, "revoked", G_TYPE_UINT64,
      monitor->faults[FLOWSIG_CERTIFICATE_FAULT_REVOKED] +
          monitor->faults[FLOWSIG_CERTIFICATE_FAULT_ISSUER_REVOKED],
      "expired", G_TYPE_UINT64,
      monitor->faults[FLOWSIG_CERTIFICATE_FAULT_EXPIRED] +
          monitor->faults[FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED],
      "crl-expired", G_TYPE_UINT64,
      monitor->faults[FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED], NULL);
  GST_OBJECT_UNLOCK (monitor->element);
  return stats;
}

void
gst_flowsig_monitor_set_timeout (GstFlowsigMonitor *monitor, guint timeout_ms)
{
  GST_OBJECT_LOCK (monitor->element);
  monitor->timeout = timeout_ms * GST_MSECOND;
  GST_OBJECT_UNLOCK (monitor->element);
  gst_flowsig_timer_call_by (monitor->timer, 0);
}

void
gst_flowsig_monitor_set_playing (GstFlowsigMonitor *monitor, gboolean playing)
{
  GstClockTime now = gst_flowsig_timer_now (monitor->timer);

  GST_OBJECT_LOCK (monitor->element);
  monitor->playing_since = playing ? now : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK (monitor->element);
  gst_flowsig_timer_call_by (monitor->timer, 0);
}

void
gst_flowsig_monitor_block (GstFlowsigMonitor *monitor)
{
  g_mutex_lock (&monitor->lock);
  monitor->blocked_since = gst_flowsig_timer_now (monitor->timer);
  g_mutex_unlock (&monitor->lock);
}

static void
excuse_stall (GstFlowsigMonitor *monitor, GstClockTime stall, GstClockTime now)
{
  GHashTableIter iter;
  gpointer value;

  GST_OBJECT_LOCK (monitor->element);
  GstClockTime timeout = monitor->timeout;
  GstClockTime playing_since = monitor->playing_since;
  GST_OBJECT_UNLOCK (monitor->element);
  if (timeout == 0 || stall < SHORTEST_STALL (timeout) ||
      !GST_CLOCK_TIME_IS_VALID (playing_since))
    return;

  monitor->start.since =
      MIN (MAX (monitor->start.since, playing_since) + stall, now);
  g_hash_table_iter_init (&iter, monitor->streams);
  while (g_hash_table_iter_next (&iter, NULL, &value)) {
    Stream *stream = value;
    GstClockTime silent_since = MAX (stream->last_verified, playing_since);

    stream->last_verified = MIN (silent_since + stall, now);
  }
}

GstClockTime
gst_flowsig_monitor_unblock (GstFlowsigMonitor *monitor)
{
  g_mutex_lock (&monitor->lock);
  GstClockTime now = gst_flowsig_timer_now (monitor->timer);
  GstClockTime waited = now - MIN (monitor->blocked_since, now);

  monitor->blocked_since = GST_CLOCK_TIME_NONE;
  if (waited >= GST_MSECOND)
    excuse_stall (monitor, waited, now);
  if (monitor->timer_awaits_unblock)
    gst_flowsig_timer_call_by (monitor->timer, 0);
  monitor->timer_awaits_unblock = FALSE;
  g_mutex_unlock (&monitor->lock);
  return waited;
}

/* Waking the timer at once would scan every stream for each new one. */
static void
watch_from (GstFlowsigMonitor *monitor, GstClockTime now)
{
  GST_OBJECT_LOCK (monitor->element);
  GstClockTime timeout = monitor->timeout;
  GST_OBJECT_UNLOCK (monitor->element);

  if (timeout > 0)
    gst_flowsig_timer_call_by (monitor->timer, now + timeout);
}

/* Reloading the trusted keys gives the same signer a new object. */
static gboolean
is_same_signer (const FlowsigKey *a, const FlowsigKey *b)
{
  return strcmp (flowsig_key_get_fingerprint (a),
             flowsig_key_get_fingerprint (b)) == 0 &&
      g_strcmp0 (flowsig_key_get_name (a), flowsig_key_get_name (b)) == 0;
}

static void
note_authentic (GstFlowsigMonitor *monitor, Stream *stream, guint ssrc,
    FlowsigKey *signer, GstClockTime now)
{
  if (stream)
    stream->fault = FLOWSIG_CERTIFICATE_FAULT_NONE;
  if (!stream) {
    settle_start (&monitor->start);
    if (g_hash_table_size (monitor->streams) == MAX_STREAMS)
      return;
    stream = g_new0 (Stream, 1);
    stream->signer = flowsig_key_ref (signer);
    g_hash_table_insert (monitor->streams, GUINT_TO_POINTER (ssrc), stream);
    post (monitor, describe_stream ("flowsig-authentic", ssrc, stream));
    watch_from (monitor, now);
  } else if (signer != stream->signer && now >= stream->next_signer_change) {
    gboolean changed = !is_same_signer (signer, stream->signer);

    flowsig_key_unref (stream->signer);
    stream->signer = flowsig_key_ref (signer);
    if (changed) {
      stream->next_signer_change = now + SIGNER_CHANGE_INTERVAL;
      post (monitor, describe_stream ("flowsig-authentic", ssrc, stream));
    }
  }
  stream->last_verified = now;
  stream->reason_if_lost = silence;
}

static gboolean
is_awaiting_certificate (GstFlowsigMonitor *monitor, GstClockTime now)
{
  if (!GST_CLOCK_TIME_IS_VALID (monitor->unknown_since) ||
      now - monitor->last_unknown > WARNING_INTERVAL)
    monitor->unknown_since = now;
  monitor->last_unknown = now;
  return now - monitor->unknown_since < CERTIFICATE_PATIENCE;
}

/* Anyone can put one sender's SSRC on another's revoked packets, or follow a
 * refusal with the key's earlier certificate. */
static void
note_loss (Stream *stream, const FlowsigPacket *packet, const gchar *reason)
{
  const FlowsigKey *refused = flowsig_packet_get_refused_key (packet);

  stream->reason_if_lost = reason;
  if (refused && !stream->fault && is_same_signer (refused, stream->signer))
    stream->fault = gst_flowsig_packet_get_fault (packet);
}

/* A refusal that an issuer stands behind outlasts those that anyone can cause,
 * and the expected sender's outlasts another's. */
static void
note_late_start (Start *start, const FlowsigPacket *packet, const gchar *reason)
{
  FlowsigCertificateFault fault = gst_flowsig_packet_get_fault (packet);
  FlowsigKey *refused = flowsig_packet_get_refused_key (packet);

  start->reason = reason;
  if (gst_flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_PROVISIONAL) {
    settle_start (start);
  } else if (fault &&
      (!start->refused ||
          (refused && start->fault == FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME))) {
    g_clear_pointer (&start->refused, flowsig_key_unref);
    start->fault = fault;
    start->refused = refused ? flowsig_key_ref (refused) : NULL;
  }
}

static void
note_not_authentic (GstFlowsigMonitor *monitor, Stream *stream,
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates,
    GstClockTime now)
{
  FlowsigVerdict verdict = gst_flowsig_packet_get_verdict (packet);
  const gchar *name = flowsig_verdict_get_name (verdict);
  FlowsigCertificateFault fault = gst_flowsig_packet_get_fault (packet);
  Warning *warning =
      fault ? &monitor->fault_warnings[fault] : &monitor->warnings[verdict];

  if (fault) {
    GST_OBJECT_LOCK (monitor->element);
    monitor->faults[fault]++;
    GST_OBJECT_UNLOCK (monitor->element);
  }
  if (stream && !flowsig_packet_is_rtcp (packet))
    note_loss (stream, packet, name);
  if (monitor->start.state != START_SETTLED && !flowsig_packet_is_rtcp (packet))
    note_late_start (&monitor->start, packet, name);
  /* Networks duplicate packets; that is no news while the stream plays. */
  if (stream && verdict == FLOWSIG_VERDICT_REPLAYED &&
      !flowsig_packet_is_late (packet))
    return;

  warning->packets++;
  if ((verdict == FLOWSIG_VERDICT_UNKNOWN_KEY && expects_certificates &&
          !fault && is_awaiting_certificate (monitor, now)) ||
      now < warning->next_allowed)
    return;

  GstStructure *details = gst_structure_new ("details", "verdict",
      G_TYPE_STRING, name, "packets", G_TYPE_UINT64, warning->packets, NULL);
  gst_flowsig_describe_key (
      details, flowsig_packet_get_refused_key (packet), fault);
  gst_element_message_full_with_details (monitor->element, GST_MESSAGE_WARNING,
      GST_STREAM_ERROR, GST_STREAM_ERROR_DECRYPT,
      fault ? gst_flowsig_explain_fault (monitor->element, packet)
            : monitor->explain (packet, utc, expects_certificates),
      g_strdup_printf ("%" G_GUINT64_FORMAT " %s since the last such warning",
          warning->packets, name),
      __FILE__, GST_FUNCTION, __LINE__, details);
  *warning = (Warning){ .next_allowed = now + WARNING_INTERVAL };
}

void
gst_flowsig_monitor_note (GstFlowsigMonitor *monitor,
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates)
{
  gint64 ssrc = flowsig_packet_get_ssrc (packet);

  g_mutex_lock (&monitor->lock);
  GstClockTime now = gst_flowsig_timer_now (monitor->timer);
  Stream *stream = ssrc < 0
      ? NULL
      : g_hash_table_lookup (monitor->streams, GUINT_TO_POINTER (ssrc));

  /* RTCP is too rare to keep a stream alive, and says nothing of its picture.
   */
  if (gst_flowsig_packet_get_verdict (packet) != FLOWSIG_VERDICT_AUTHENTIC)
    note_not_authentic (
        monitor, stream, packet, utc, expects_certificates, now);
  else if (!flowsig_packet_is_rtcp (packet))
    note_authentic (
        monitor, stream, (guint) ssrc, flowsig_packet_get_signer (packet), now);
  g_mutex_unlock (&monitor->lock);
}
