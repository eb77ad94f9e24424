/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "choice/scan.h"

#include "base/bytes.h"
#include "base/error.h"
#include "capture/flow.h"
#include "capture/rewrite.h"
#include "command.h"
#include "evidence/examine.h"
#include "progress.h"

#define MAX_EARLY_LOOKS 1024
#define RTCP_FIRST_TYPE 200
#define RTCP_LAST_TYPE 207

typedef struct
{
  Scan *scan;
  Peek peek;
  Backlog backlog;
  GByteArray *scratch;
  guint n_early_looks;

  guint64 fragment_serial;
  gboolean frame_is_linked;
} Pass;

gboolean
scanned_is_rtcp (const Scanned *packet)
{
  const guint8 *header = packet->record->datagram.payload.data;

  return flowsig_packet_is_rtcp (packet->peek->packet) &&
      header[1] >= RTCP_FIRST_TYPE && header[1] <= RTCP_LAST_TYPE &&
      may_be_rtcp (packet->record->datagram.payload);
}

static void
note_time (Scan *scan, gint64 time)
{
  const Choice *choice = scan->choice;
  gint64 ms = time / G_TIME_SPAN_MILLISECOND;

  if (time < 0)
    return;
  if (scan->n_timed++ == 0) {
    scan->earliest_ms = scan->latest_ms = ms;
    scan->from_ms = choice->from.ms + (choice->from.relative ? ms : 0);
    scan->to_ms = choice->to.ms + (choice->to.relative ? ms : 0);
  }
  scan->earliest_ms = MIN (scan->earliest_ms, ms);
  scan->latest_ms = MAX (scan->latest_ms, ms);
}

/* What is authentic must verify again, so it needs its record in any case. */
static gboolean
is_chosen (Scan *scan, Want want, gint64 time)
{
  gint64 ms = time / G_TIME_SPAN_MILLISECOND;

  note_time (scan, time);
  if (time < 0)
    return want == WANT_ALWAYS && !scan->choice->authentic;
  return want == WANT_ALWAYS ||
      (want != WANT_NEVER && ms <= scan->to_ms &&
          (want == WANT_UNTIL_END || ms >= scan->from_ms));
}

static gboolean
is_block_chosen (Pass *self, LinkedBlock *block)
{
  return block && block->want != WANT_NEVER &&
      is_chosen (
          self->scan, block->want, backlog_find_time (&self->backlog, block));
}

static gboolean
take_if_chosen (Pass *self, const Delayed *delayed, GError **error)
{
  Scan *scan = self->scan;
  LinkedBlock *block = delayed->block;
  gboolean is_tree = !block && !delayed->shared;
  gboolean takes_packet = is_tree || is_block_chosen (self, block);
  Scanned packet = { &delayed->record, &self->peek, -1, !takes_packet };

  peek_at (&self->peek, delayed->record.datagram.payload);
  packet.time = block ? block->time : self->peek.place.time;
  scan->n_untimed += block && block->want != WANT_NEVER && !takes_packet &&
      block->time < 0 && !self->peek.is_carrier;
  return !(takes_packet || is_block_chosen (self, delayed->shared)) ||
      scan->take (&packet, scan->user_data, error);
}

static gboolean
work_off_backlog (Pass *self, gboolean all, GError **error)
{
  Backlog *backlog = &self->backlog;

  while (backlog->bytes > (all ? 0 : self->scan->max_backlog)) {
    if (!take_if_chosen (self, g_queue_peek_head (&backlog->packets), error))
      return FALSE;
    backlog_drop_oldest (backlog);
  }
  return TRUE;
}

/* A datagram that came in fragments, or wrapped, leaves as one plain frame. */
static gboolean
make_plain (Pass *self, const Record *record, Record *plain, GError **error)
{
  FlowsigSlice whole = { record->ip_payload.data, record->ip_payload.captured };
  FlowsigSlice payload = record->datagram.payload;

  *plain = *record;
  if (!self->scan->needs_frames) {
    plain->frame.bytes = payload;
    plain->ip_payload.data = payload.data;
    return TRUE;
  }
  if (record->is_wrapped && record_unwrap (record, plain, self->scratch))
    return TRUE;
  if (!record->is_wrapped && !record->fragment_serial)
    return TRUE;
  if (record->is_wrapped ||
      !rewrite_frame (&plain->frame, &record->ip, whole, TRUE, self->scratch))
    return flowsig_fail (error, LIMIT,
        "the packet in frame %" G_GUINT64_FORMAT
        " is too large for UDP; choose others",
        record->datagram.frame);
  plain->ip_payload.data = self->scratch->data + record->ip.payload_at;
  plain->datagram.payload.data = plain->ip_payload.data +
      ((const guint8 *) payload.data - record->ip_payload.data);
  return TRUE;
}

static gboolean
admit (Pass *self, Scanned *packet, Want want, GError **error)
{
  Scan *scan = self->scan;
  Record plain;

  if (!make_plain (self, packet->record, &plain, error))
    return FALSE;
  if (!self->peek.is_linked && self->backlog.packets.length == 0)
    return scan->take (&(Scanned){ &plain, packet->peek, packet->time },
        scan->user_data, error);

  Delayed *delayed =
      backlog_add (&self->backlog, &plain, &self->peek, packet->is_only_share);
  /* Relative times count from the first that can be read. */
  if (scan->n_timed == 0 && delayed->shared &&
      self->n_early_looks++ < MAX_EARLY_LOOKS)
    note_time (scan, backlog_find_time (&self->backlog, delayed->shared));
  if (delayed->block) {
    delayed->block->want = MAX (delayed->block->want, want);
    self->frame_is_linked |= want != WANT_NEVER;
  }
  return work_off_backlog (self, FALSE, error);
}

/* A carrier has no sender of its own, and follows its block. */
static Want
find_want (const Scan *scan, const Scanned *packet)
{
  const Choice *choice = scan->choice;
  const guint8 *header = packet->record->datagram.payload.data;

  if (packet->peek->is_carrier)
    return scan->frame > 0 && !choice->ssrc_texts ? WANT_ALWAYS : WANT_NEVER;
  if (packet->is_only_share ||
      !choice_has_ssrc (choice,
          (guint32) flowsig_read_be (
              header + (scanned_is_rtcp (packet) ? 4 : 8), 4)))
    return WANT_NEVER;
  return scan->want ? scan->want (packet, scan->user_data) : WANT_ALWAYS;
}

static gboolean
consider (Pass *self, const Record *record, GError **error)
{
  Scan *scan = self->scan;
  const GByteArray *authentic = scan->choice->authentic;
  const Datagram *datagram = &record->datagram;
  const Peek *peek = &self->peek;
  gboolean is_the_frame = datagram->frame == (guint64) scan->frame;

  if (is_the_frame && !record->is_extra)
    self->fragment_serial = record->fragment_serial;
  if (!record->has_datagram ||
      rules_exclude (&scan->choice->rules, &datagram->flow))
    return TRUE;

  gboolean is_named = scan->frame == 0 || is_the_frame ||
      (self->fragment_serial &&
          record->fragment_serial == self->fragment_serial);
  if (datagram->truncated) {
    scan->n_truncated += is_named && !authentic;
    return TRUE;
  }
  peek_at (&self->peek, datagram->payload);

  Scanned packet = { record, peek, peek->place.time,
    authentic && !peek->is_carrier &&
        !is_marked (authentic, datagram->number) };
  if (!peek->has_place || (packet.is_only_share && !peek->has_share))
    return TRUE;

  g_autoptr (GBytes) pieces = flowsig_packet_dup_pieces (peek->packet);
  Want want = is_named ? find_want (scan, &packet) : WANT_NEVER;
  scan->saw_pieces |= pieces != NULL;
  scan->n_wanted += want != WANT_NEVER;
  return !(peek->is_linked || is_chosen (scan, want, packet.time)) ||
      admit (self, &packet, want, error);
}

/* Signed times need not rise, so only a single frame ends the search early. One
 * that is wrapped may hold further packets. */
static gboolean
is_past_frame (
    const Pass *self, const CaptureStatus *status, const Record *last)
{
  const Scan *scan = self->scan;

  return scan->frame > 0 && !self->frame_is_linked &&
      status->frames >= (guint64) scan->frame + (last->is_wrapped ? 1 : 0) &&
      (scan->n_wanted > 0 || !self->fragment_serial);
}

CaptureReader *
scan_open (const Scan *scan, GError **error)
{
  return capture_reader_open_all (
      (const gchar *const *) scan->choice->paths, error);
}

/* The keys that proved something, including those that a chain brought. */
static FlowsigKeyring *
gather_signers (const Report *report)
{
  FlowsigKeyring *signers = flowsig_keyring_new ();

  for (guint i = 0; report && i < report->streams->len; i++) {
    const GArray *runs = ((Stream *) report->streams->pdata[i])->runs;

    for (guint k = 0; k < runs->len; k++)
      flowsig_keyring_add (signers, g_array_index (runs, Run, k).signer, NULL);
  }
  return signers;
}

gboolean
scan_read (Scan *scan, CaptureReader *reader, GError **error)
{
  const Choice *choice = scan->choice;
  const CaptureStatus *status = capture_reader_get_status (reader);
  g_auto (Progress) progress = progress_start ();
  g_autoptr (FlowsigKeyring) signers = gather_signers (choice->report);
  Pass self = { scan, peek_new (ALL_CHAININGS),
    backlog_new (signers, choice->rules.contexts), g_byte_array_new () };
  Record record = { 0 };

  while (!scan->is_done && !is_past_frame (&self, status, &record) &&
      capture_reader_next_record (reader, &record, error) &&
      consider (&self, &record, error))
    progress_bar (&progress, status->bytes, status->total_bytes);
  if (!*error && !scan->is_done)
    work_off_backlog (&self, TRUE, error);
  peek_clear (&self.peek);
  backlog_clear (&self.backlog);
  g_byte_array_unref (self.scratch);
  scan->status = *status;
  return !*error;
}

gboolean
scan_run (Scan *scan, GError **error)
{
  g_autoptr (CaptureReader) reader = scan_open (scan, error);

  return reader && scan_read (scan, reader, error);
}

void
scan_warn (const Scan *scan)
{
  if (scan->n_truncated > 0)
    complain ("datagrams left out, as the snap length cut them short: "
              "%" G_GUINT64_FORMAT,
        scan->n_truncated);
  if (scan->n_untimed > 0)
    complain ("packets left out, as the capture lacks their signature and so "
              "their time: %" G_GUINT64_FORMAT,
        scan->n_untimed);
  if (scan->status.cut_off)
    complain ("the capture is cut off within a packet, which is left out");
}

gboolean
scan_explain_empty (const Scan *scan, GError **error)
{
  const Choice *choice = scan->choice;

  if ((guint64) scan->frame > scan->status.frames)
    return flowsig_fail (error, SETTING,
        "there is no frame %" G_GINT64_FORMAT
        "; the last is %" G_GUINT64_FORMAT,
        scan->frame, scan->status.frames);
  if (scan->frame > 0)
    return flowsig_fail (error, SETTING,
        "frame %" G_GINT64_FORMAT " holds no whole %s packet; choose another",
        scan->frame, choice->authentic ? "authentic" : "signed");
  if (scan->n_wanted == 0 && (choice->ssrc_texts || choice->rules.source_text))
    return flowsig_fail (error, SETTING,
        "that sender has no such packet here; 'flowsig verify' lists the "
        "addresses and SSRCs");
  if (scan->n_timed == 0)
    return flowsig_fail (error, FILE,
        "the capture holds no whole signed packet; see 'flowsig sign --help'");

  g_autofree gchar *from = describe_time (scan->earliest_ms * 1000);
  g_autofree gchar *to = describe_time (scan->latest_ms * 1000);
  return flowsig_fail (error, SETTING,
      "no packet was signed in that time; the signed times run from %s to %s",
      from, to);
}
