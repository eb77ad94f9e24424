/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig extract: copies some signed packets out of a capture. */
#include "base/bytes.h"
#include "base/error.h"
#include "capture/backlog.h"
#include "capture/rewrite.h"
#include "capture/writer.h"
#include "command.h"
#include "evidence/report.h"
#include "media/media.h"
#include "progress.h"

/* Certificate pieces are kept until they make this many bytes. */
#define MAX_PIECE_BYTES (256 * 1024)
#define MAX_EARLY_LOOKS 1024

static const gchar summary[] =
    "Copies the chosen signed packets of the capture IN, and nothing else, to\n"
    "OUT; - is standard input or output. It checks no signature: verify OUT.\n"
    "\n"
    "TIME is a signed time, as in 2026-01-31T12:00:00.000Z, or seconds after\n"
    "that of the first signed packet. Both ends are included. In a\n"
    "low-overhead mode, it takes whole blocks and their signatures.\n"
    "\n"
    "From a media file it cuts a clip that starts on a key frame, plays "
    "anywhere\n"
    "and verifies alone. There, seconds are the time in the video.";

typedef struct
{
  Bound from;
  Bound to;
  /* 0 when the times choose. */
  gint64 frame;
  guint64 fragment_serial;

  CaptureWriter *writer;
  Peek peek;
  GByteArray *scratch;
  guint64 n_signed;
  gint64 first_ms;
  gint64 earliest_ms;
  gint64 latest_ms;
  guint64 n_written;
  guint64 n_truncated;

  Backlog backlog;
  /* Linked packets: those written, and those without a record to time them. */
  guint64 n_linked;
  guint64 n_untimed;
  guint64 n_carriers;
  gboolean frame_is_linked;
  guint n_early_looks;

  /* Whether the capture, and the packets written, hold a certificate chain. */
  gboolean saw_pieces;
  gboolean has_chain;
  GByteArray *pieces;
} Extraction;

static void
extraction_clear (Extraction *self)
{
  g_clear_pointer (&self->writer, capture_writer_free);
  peek_clear (&self->peek);
  backlog_clear (&self->backlog);
  g_byte_array_unref (self->scratch);
  g_byte_array_unref (self->pieces);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Extraction, extraction_clear)

static gboolean
parse_bound (const gchar *option, const gchar *text, Bound *bound)
{
  if (!text)
    return TRUE;

  g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
  g_autoptr (GDateTime) date = g_date_time_new_from_iso8601 (text, utc);
  if (date) {
    /* GLib's fraction can be a microsecond short. */
    bound->ms = g_date_time_to_unix (date) * 1000 +
        (g_date_time_get_microsecond (date) + 1) / 1000;
    return TRUE;
  }
  if (g_regex_match_simple (
          "^(\\d{1,11}(\\.\\d*)?|\\.\\d+)$", text, G_REGEX_RAW, 0)) {
    gint64 microseconds = (gint64) (g_ascii_strtod (text, NULL) * 1e6);

    *bound = (Bound){ (microseconds + 1) / 1000, TRUE };
    return TRUE;
  }
  complain ("%s takes a time such as 2026-01-31T12:00:00.000Z or seconds such "
            "as 2.5, not '%s'",
      option, text);
  return FALSE;
}

static gint64
resolve (const Extraction *self, Bound bound)
{
  return bound.ms + (bound.relative ? self->first_ms : 0);
}

static void
join_pieces (Extraction *self)
{
  g_autoptr (GBytes) pieces =
      g_bytes_new_static (self->pieces->data, self->pieces->len);
  g_autoptr (GBytes) chain = flowsig_pieces_join (pieces);

  self->has_chain |= chain != NULL;
  g_byte_array_set_size (self->pieces, 0);
}

static void
note_pieces (Extraction *self, const FlowsigPacket *packet)
{
  g_autoptr (GBytes) pieces = flowsig_packet_dup_pieces (packet);

  if (!pieces || self->has_chain)
    return;
  g_byte_array_append (self->pieces, g_bytes_get_data (pieces, NULL),
      (guint) g_bytes_get_size (pieces));
  if (self->pieces->len >= MAX_PIECE_BYTES)
    join_pieces (self);
}

/* Notes the time too. */
static gboolean
is_in_time (Extraction *self, gint64 time)
{
  gint64 ms = time / G_TIME_SPAN_MILLISECOND;

  if (time < 0)
    return FALSE;
  if (self->n_signed++ == 0)
    self->first_ms = self->earliest_ms = self->latest_ms = ms;
  self->earliest_ms = MIN (self->earliest_ms, ms);
  self->latest_ms = MAX (self->latest_ms, ms);
  return ms >= resolve (self, self->from) && ms <= resolve (self, self->to);
}

static gboolean
is_chosen (Extraction *self, LinkedBlock *block)
{
  return self->frame > 0
      ? block->chosen
      : is_in_time (self, linked_block_get_time (block, &self->peek));
}

/* Writes the packet that was last peeked at. */
static gboolean
write_packet (Extraction *self, const Frame *frame, GError **error)
{
  const Peek *peek = &self->peek;

  note_pieces (self, peek->packet);
  if (peek->is_carrier) {
    self->n_carriers++;
  } else {
    self->n_written++;
    self->n_linked += peek->is_linked;
  }
  return capture_writer_add (self->writer, frame, error);
}

/* The packet that the share rode on would be unproved, and was not asked for.
 */
static gboolean
write_share_alone (Extraction *self, const Record *record, GError **error)
{
  g_autoptr (GBytes) carrier = flowsig_packet_dup_carrier (self->peek.packet);
  g_auto (Envelope) envelope = { 0 };
  Frame frame = record->frame;

  envelope_copy_from (&envelope, record);
  if (!envelope_wrap (
          &envelope, flowsig_slice_of (carrier), &frame, self->scratch))
    return TRUE;
  self->n_carriers++;
  return capture_writer_add (self->writer, &frame, error);
}

static gboolean
write_if_chosen (Extraction *self, const Delayed *delayed, GError **error)
{
  LinkedBlock *block = delayed->block;
  gboolean takes_packet = !block || is_chosen (self, block);
  gboolean takes_share = delayed->shared && is_chosen (self, delayed->shared);

  peek_at (&self->peek, delayed->record.datagram.payload);
  if (takes_packet)
    return write_packet (self, &delayed->record.frame, error);
  self->n_untimed +=
      self->frame == 0 && block->time < 0 && !self->peek.is_carrier;
  return !takes_share || write_share_alone (self, &delayed->record, error);
}

static gboolean
work_off_backlog (Extraction *self, gboolean all, GError **error)
{
  Backlog *backlog = &self->backlog;

  while (all ? backlog->packets.length > 0 : backlog_is_full (backlog)) {
    if (!write_if_chosen (self, g_queue_peek_head (&backlog->packets), error))
      return FALSE;
    backlog_drop_oldest (backlog);
  }
  return TRUE;
}

/* A datagram that came in fragments leaves as one frame. */
static gboolean
take_packet (
    Extraction *self, const Record *record, gboolean wanted, GError **error)
{
  g_autoptr (GByteArray) unwrapped = g_byte_array_new ();
  Record plain;

  if (record->is_wrapped && !record_unwrap (record, &plain, unwrapped))
    return flowsig_fail (error, LIMIT,
        "the packet in frame %" G_GUINT64_FORMAT
        " is too large for UDP; choose others",
        record->datagram.frame);
  record = record->is_wrapped ? &plain : record;

  FlowsigSlice whole = { record->ip_payload.data, record->ip_payload.captured };
  Frame frame = record->frame;

  if (record->fragment_serial &&
      !rewrite_frame (&frame, &record->ip, whole, TRUE, self->scratch))
    return TRUE;
  if (!self->peek.is_linked && self->backlog.packets.length == 0)
    return write_packet (self, &frame, error);

  Delayed *delayed = backlog_add (&self->backlog, record, &frame, &self->peek);
  /* Relative times count from the first that can be read. */
  if (self->n_signed == 0 && delayed->shared &&
      self->n_early_looks++ < MAX_EARLY_LOOKS)
    is_chosen (self, delayed->shared);
  if (delayed->block && wanted && self->frame > 0)
    delayed->block->chosen = self->frame_is_linked = TRUE;
  return work_off_backlog (self, FALSE, error);
}

static gboolean
consider (Extraction *self, const Record *record, GError **error)
{
  gboolean is_the_frame = record->datagram.frame == (guint64) self->frame;

  if (is_the_frame)
    self->fragment_serial = record->fragment_serial;
  if (!record->has_datagram)
    return TRUE;

  gboolean wanted = self->frame == 0 || is_the_frame ||
      (self->fragment_serial &&
          record->fragment_serial == self->fragment_serial);
  if (record->datagram.truncated) {
    self->n_truncated += wanted;
    return TRUE;
  }
  peek_at (&self->peek, record->datagram.payload);
  if (!self->peek.has_place)
    return TRUE;

  g_autoptr (GBytes) pieces = flowsig_packet_dup_pieces (self->peek.packet);
  self->saw_pieces |= pieces != NULL;
  if (!self->peek.is_linked &&
      !(is_in_time (self, self->peek.place.time) && wanted))
    return TRUE;
  return take_packet (self, record, wanted, error);
}

static gboolean
is_past_frame (const Extraction *self, const CaptureStatus *status)
{
  return self->frame > 0 && !self->frame_is_linked &&
      status->frames >= (guint64) self->frame &&
      (self->n_written > 0 || !self->fragment_serial);
}

/* Signed times need not rise, so only a single frame ends the search early. */
static void
search (Extraction *self, CaptureReader *reader, GError **error)
{
  const CaptureStatus *status = capture_reader_get_status (reader);
  g_auto (Progress) progress = progress_start ();
  Record record;

  while (!is_past_frame (self, status) &&
      capture_reader_next_record (reader, &record, error) &&
      consider (self, &record, error))
    progress_bar (&progress, status->bytes, status->total_bytes);
  if (!*error)
    work_off_backlog (self, TRUE, error);
}

static gint
explain_empty (const Extraction *self, const CaptureStatus *status)
{
  if ((guint64) self->frame > status->frames)
    return complain ("there is no frame %" G_GINT64_FORMAT
                     "; the last is %" G_GUINT64_FORMAT,
        self->frame, status->frames);
  if (self->frame > 0)
    return complain ("frame %" G_GINT64_FORMAT
                     " holds no whole signed packet; choose another",
        self->frame);
  if (self->n_signed == 0)
    return complain (
        "the capture holds no whole signed packet; see 'flowsig sign --help'");

  g_autofree gchar *from = describe_time (self->earliest_ms * 1000);
  g_autofree gchar *to = describe_time (self->latest_ms * 1000);
  return complain (
      "no packet was signed in that time; the signed times run from %s to %s",
      from, to);
}

static gint
extract (Extraction *self, const gchar *in, const gchar *out)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CaptureReader) reader = capture_reader_open (in, &error);

  if (reader)
    self->writer = capture_writer_open (
        out, capture_reader_get_link_type (reader), &in, 1, &error);
  if (self->writer)
    search (self, reader, &error);
  if (error)
    return complain ("%s", error->message);

  const CaptureStatus *status = capture_reader_get_status (reader);
  if (self->n_truncated > 0)
    complain ("datagrams left out, as the snap length cut them short: "
              "%" G_GUINT64_FORMAT,
        self->n_truncated);
  if (self->n_untimed > 0)
    complain ("packets left out, as the capture lacks their signature and so "
              "their time: %" G_GUINT64_FORMAT,
        self->n_untimed);
  if (status->cut_off)
    complain ("the capture is cut off within a packet, which is left out");
  if (self->n_written == 0)
    return explain_empty (self, status);
  if (!capture_writer_commit (self->writer, &error))
    return complain ("%s", error->message);

  join_pieces (self);
  if (self->saw_pieces && !self->has_chain)
    complain ("these packets hold no whole certificate chain; verify them with "
              "--key, or extract a longer time for --ca");
  g_autofree gchar *blocks = self->n_linked == 0
      ? g_strdup ("")
      : g_strdup_printf (", in whole blocks because they prove each other, and "
                         "%" G_GUINT64_FORMAT " carrier%s of their signatures",
            self->n_carriers, self->n_carriers == 1 ? "" : "s");
  capture_writer_announce (self->writer,
      "Extracted %" G_GUINT64_FORMAT " signed packet%s%s", self->n_written,
      self->n_written == 1 ? "" : "s", blocks);
  return EXIT_SUCCESS;
}

gint
command_extract (gint argc, gchar **argv)
{
  g_autofree gchar *from = NULL;
  g_autofree gchar *to = NULL;
  g_autofree gchar *frame = NULL;
  g_auto (Extraction) self = { .to.ms = G_MAXINT64,
    .peek = peek_new (ALL_CHAININGS),
    .backlog = backlog_new (),
    .scratch = g_byte_array_new (),
    .pieces = g_byte_array_new () };
  const GOptionEntry entries[] = {
    { "from", 0, 0, G_OPTION_ARG_STRING, &from,
        "The first time to take (default: the start)", "TIME" },
    { "to", 0, 0, G_OPTION_ARG_STRING, &to,
        "The last time to take (default: the end)", "TIME" },
    { "frame", 0, 0, G_OPTION_ARG_STRING, &frame,
        "One packet, counted from 1 as in Wireshark", "N" },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "IN OUT", summary, entries))
    return EXIT_UNUSABLE;
  if (argc != 3 || *argv[1] == '\0' || *argv[2] == '\0' ||
      (from || to) == (frame != NULL))
    return complain ("give either times or --frame, and two files, as in "
                     "'flowsig extract --from 2 --to 3 in.pcap out.pcap'");
  if (frame &&
      !g_ascii_string_to_signed (frame, 10, 1, G_MAXINT64, &self.frame, NULL))
    return complain ("--frame takes a number from 1 up");
  if (!parse_bound ("--from", from, &self.from) ||
      !parse_bound ("--to", to, &self.to))
    return EXIT_UNUSABLE;
  if (self.from.relative == self.to.relative && self.from.ms > self.to.ms)
    return complain ("--from is later than --to; swap them");
  if (!is_media (argv[1]))
    return extract (&self, argv[1], argv[2]);
  return frame
      ? complain (
            "--frame is for captures; give a clip's times with --from and --to")
      : media_extract (self.from, self.to, argv[1], argv[2]);
}
