/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig extract: copies some signed packets out of a capture. */
#include "base/bytes.h"
#include "capture/rewrite.h"
#include "capture/writer.h"
#include "command.h"
#include "payload/survey.h"

#define MAX_BACKLOG ((gsize) 64 * 1024 * 1024)
/* Certificate pieces are kept until they make this many bytes. */
#define MAX_PIECE_BYTES (256 * 1024)

static const gchar summary[] =
    "Copies the chosen signed packets of the capture IN, and nothing else, to\n"
    "OUT; - is standard input or output. Several captures are one recording.\n"
    "Without --authentic it checks no signature: verify OUT.\n"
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
  Choice choice;
  gchar *frame;
  gboolean is_authentic;
  gboolean at_key_frame;

  Scan scan;
  /* NULL unless it starts at key frames. */
  Survey *survey;
  CaptureWriter *writer;
  GByteArray *scratch;
  guint64 n_written;
  guint64 n_linked;
  guint64 n_carriers;

  /* Whether the packets written hold a certificate chain. */
  gboolean has_chain;
  GByteArray *pieces;
} Extraction;

static void
extraction_clear (Extraction *self)
{
  choice_clear (&self->choice);
  g_free (self->frame);
  g_clear_pointer (&self->survey, survey_free);
  g_clear_pointer (&self->writer, capture_writer_free);
  g_byte_array_unref (self->scratch);
  g_byte_array_unref (self->pieces);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Extraction, extraction_clear)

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

/* The packet that the share rode on would be unproved, or was not asked for. */
static gboolean
write_share_alone (Extraction *self, const Scanned *packet, GError **error)
{
  g_autoptr (GBytes) carrier =
      flowsig_packet_dup_carrier (packet->peek->packet);
  g_auto (Envelope) envelope = { 0 };
  Frame frame = packet->record->frame;

  envelope_copy_from (&envelope, packet->record);
  if (!envelope_wrap (
          &envelope, flowsig_slice_of (carrier), &frame, self->scratch))
    return TRUE;
  self->n_carriers++;
  return capture_writer_add (self->writer, &frame, error);
}

static gboolean
write_packet (const Scanned *packet, gpointer user_data, GError **error)
{
  Extraction *self = user_data;
  const Peek *peek = packet->peek;

  /* No carrier is signed, and a player would take a trailer for media. */
  if (packet->is_only_share ||
      (self->is_authentic && peek->is_carrier &&
          flowsig_packet_get_carriage (peek->packet) ==
              FLOWSIG_CARRIAGE_TRAILER))
    return write_share_alone (self, packet, error);
  note_pieces (self, peek->packet);
  if (peek->is_carrier) {
    self->n_carriers++;
  } else {
    self->n_written++;
    self->n_linked += peek->is_linked;
  }
  return capture_writer_add (self->writer, &packet->record->frame, error);
}

static gboolean
is_video_in_time (const Feed *feed)
{
  return feed && feed->is_in_time && coding_is_video (feed->coding);
}

static Want
want_in_time (const Scanned *packet, gpointer user_data)
{
  const Extraction *self = user_data;
  g_autoptr (GBytes) data = NULL;
  Rtp rtp;
  const Feed *feed =
      self->survey ? survey_find (self->survey, packet, &data, &rtp) : NULL;

  if (!is_video_in_time (feed) || !feed_get_reading (feed)->start.is_found)
    return WANT_IN_TIME;

  const Start *start = &feed_get_reading (feed)->start;
  guint64 position = place_get_position (&packet->peek->place);
  return position >= start->position || rtp.timestamp == start->timestamp ||
          (position >= start->sets_position &&
              payload_read (feed->coding, rtp.payload) & PAYLOAD_SET)
      ? WANT_UNTIL_END
      : WANT_NEVER;
}

/* All but video then begins with the earliest of the key frames. */
static gboolean
find_key_frames (Extraction *self, GError **error)
{
  if (!(self->survey = survey_new (&self->choice, MAX_BACKLOG, error)))
    return FALSE;

  gint64 from_ms = self->survey->scan.from_ms;
  gboolean has_feeds = FALSE, has_video = FALSE;
  for (guint i = 0; i < self->survey->feeds->len; i++) {
    const Feed *feed = self->survey->feeds->pdata[i];
    const Start *start = &feed_get_reading (feed)->start;
    g_autofree gchar *name = feed_describe (feed);

    has_feeds |= feed->is_in_time;
    if (!is_video_in_time (feed))
      continue;
    has_video = TRUE;
    if (start->is_found)
      from_ms = MIN (from_ms, start->time / G_TIME_SPAN_MILLISECOND);
    else
      complain ("no key frame comes at or before --from in %s", name);
  }
  if (has_feeds && !has_video)
    complain ("the start stays at --from, as no unencrypted H.264, H.265 or "
              "VP8 is found");
  self->choice.from = (Bound){ from_ms };
  return TRUE;
}

static void
announce (Extraction *self)
{
  const Report *report = self->choice.report;

  join_pieces (self);
  if (self->scan.saw_pieces && !self->has_chain)
    complain ("these packets hold no whole certificate chain; verify them with "
              "--key, or extract a longer time for --ca");

  g_autofree gchar *blocks = self->n_linked == 0
      ? g_strdup ("")
      : g_strdup_printf (", in whole blocks because they prove each other, and "
                         "%" G_GUINT64_FORMAT " carrier%s of their signatures",
            self->n_carriers, self->n_carriers == 1 ? "" : "s");
  capture_writer_announce (self->writer,
      "Extracted %" G_GUINT64_FORMAT " %s packet%s%s", self->n_written,
      report ? "authentic" : "signed", self->n_written == 1 ? "" : "s", blocks);

  g_autofree gchar *frames = report ? describe_frames (report) : NULL;
  if (frames)
    capture_writer_announce (self->writer,
        "All else is left out. The frames of the capture: %s", frames);
}

static gboolean
extract (Extraction *self, const gchar *out, GError **error)
{
  Choice *choice = &self->choice;

  if ((self->is_authentic && !rules_prepare (&choice->rules, error)) ||
      ((self->is_authentic || self->at_key_frame) &&
          !choice_pin (choice,
              self->is_authentic ? "--authentic" : "--key-frame", error)))
    return FALSE;

  g_autoptr (CaptureReader) reader = scan_open (&self->scan, error);
  if (!reader ||
      !(self->writer =
              capture_writer_open (out, capture_reader_get_link_type (reader),
                  (const gchar *const *) choice->paths,
                  g_strv_length (choice->paths), error)) ||
      (self->is_authentic && !choice_examine (choice, error)) ||
      (self->at_key_frame && !find_key_frames (self, error)) ||
      !scan_read (&self->scan, reader, error))
    return FALSE;
  scan_warn (&self->scan);
  if (self->n_written == 0)
    return scan_explain_empty (&self->scan, error);
  if (!choice_check_pins (choice, error) ||
      !capture_writer_commit (self->writer, error))
    return FALSE;
  announce (self);
  return TRUE;
}

/* NULL if the options make sense. */
static const gchar *
find_misuse (const Extraction *self, gint argc, gchar **argv)
{
  const Choice *choice = &self->choice;
  const Rules *rules = &choice->rules;
  gboolean has_times = choice->from_text || choice->to_text;
  gboolean has_sender = choice->ssrc_texts || rules->source_text;

  if (!self->is_authentic &&
      (rules->keys || rules->issuers || rules->crls || rules->expected_name ||
          rules->contexts || rules->chaining_names || rules->port_texts))
    return "--key and the other options of verify need --authentic, without "
           "which no signature is checked; add it";
  if (argc < 3 || *argv[1] == '\0' || *argv[argc - 1] == '\0' ||
      (self->frame ? has_times
                   : !has_times && !has_sender && !self->is_authentic))
    return "give either times or --frame, or a sender or --authentic, and two "
           "files, as in 'flowsig extract --from 2 --to 3 in.pcap out.pcap'";
  if (self->at_key_frame && !choice->from_text)
    return "--key-frame moves --from back; give that too";
  if (argc > 3 && strcmp (argv[argc - 1], "-") != 0 &&
      g_file_test (argv[argc - 1], G_FILE_TEST_IS_REGULAR))
    return "the last name is the output, and it exists; after several "
           "captures, give a new one";
  if (!is_media (argv[1]))
    return NULL;
  if (self->frame)
    return "--frame is for captures; give a clip's times with --from and --to";
  if (self->is_authentic || has_sender || argc > 3)
    return "--authentic, --source, --ssrc and several inputs are for captures; "
           "cut one media file with --from and --to, and verify the clip";
  return NULL;
}

gint
command_extract (gint argc, gchar **argv)
{
  g_auto (Extraction) self = { .scratch = g_byte_array_new (),
    .pieces = g_byte_array_new () };
  g_autoptr (GError) error = NULL;
  Choice *choice = &self.choice;
  const GOptionEntry entries[] = {
    { "authentic", 0, 0, G_OPTION_ARG_NONE, &self.is_authentic,
        "Only what verifies under --key or --ca", NULL },
    { "frame", 0, 0, G_OPTION_ARG_STRING, &self.frame,
        "One packet, counted from 1 as in Wireshark", "N" },
    { "key-frame", 0, 0, G_OPTION_ARG_NONE, &self.at_key_frame,
        "Start at the key frame at or before --from", NULL },
    CHOICE_OPTION_ENTRIES (choice),
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "IN... OUT", summary, entries))
    return EXIT_UNUSABLE;
  const gchar *misuse = find_misuse (&self, argc, argv);
  if (misuse)
    return complain ("%s", misuse);

  self.scan = (Scan){ choice, 0, TRUE, MAX_BACKLOG,
    choice->from_text || choice->to_text ? want_in_time : NULL, write_packet,
    &self };
  if (self.frame &&
      !g_ascii_string_to_signed (
          self.frame, 10, 1, G_MAXINT64, &self.scan.frame, NULL))
    return complain ("--frame takes a number from 1 up");
  if (!choice_prepare (choice, argv + 1, (guint) argc - 1, &error))
    return complain ("%s", error->message);
  if (is_media (argv[1]))
    return media_extract (choice->from, choice->to, argv[1], argv[2]);
  return extract (&self, argv[argc - 1], &error)
      ? EXIT_SUCCESS
      : complain ("%s", error->message);
}
