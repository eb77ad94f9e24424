/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig sign: signs the RTP in a capture, or the frames in a media file. */
#include "capture/flow.h"
#include "capture/leftovers.h"
#include "capture/signing.h"
#include "command.h"
#include "media/media.h"
#include "progress.h"

#include <string.h>

#define DEFAULT_HASH_SIZE 32

static const gchar summary[] =
    "Copies the capture IN to OUT with its RTP signed; - is standard input or\n"
    "output. The signed times are the capture's own, not the time of signing.\n"
    "An RFC 4571 file has none, and is signed at the present time.\n"
    "\n"
    "If IN is a media file (MP4, Matroska, WebM, MPEG-TS, FLV or a raw "
    "stream),\n"
    "it signs the frames, from the present time on, and re-encodes nothing.\n"
    "\n"
    "Exits with 1 if some RTP or a track had to be left as it was,\nand with 2 "
    "on failure.";

typedef struct
{
  gchar *key;
  gchar *passphrase_file;
  gchar *certificate;
  gchar *carriage;
  gchar *chaining;
  GStrv ports;
  SignSettings settings;
} Options;

static void
options_clear (Options *options)
{
  g_free (options->key);
  g_free (options->passphrase_file);
  g_free (options->certificate);
  g_free (options->carriage);
  g_free (options->chaining);
  g_strfreev (options->ports);
  g_clear_pointer (&options->settings.ports, g_hash_table_unref);
  g_free (options->settings.context);
  g_clear_pointer (&options->settings.key, flowsig_key_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

static const gchar *
find_mistake (const Options *options, gint argc, gchar **argv)
{
  const SignSettings *settings = &options->settings;
  gint chaining = find_chaining (options->chaining);

  if (argc != 3 || *argv[1] == '\0' || *argv[2] == '\0' || !options->key)
    return "give a private key and two files, as in 'flowsig sign --key "
           "cam.key in.pcap out.pcap'";
  if (settings->period < -1)
    return "--period takes milliseconds, or -1 for no limit";
  if (settings->max_block_size < 1 ||
      settings->max_block_size > FLOWSIG_MAX_BLOCK_SIZE)
    return "--max-block-size takes 1 to " G_STRINGIFY (FLOWSIG_MAX_BLOCK_SIZE);
  if (settings->extension_id < 1 || settings->extension_id > G_MAXUINT8)
    return "--extension-id takes 1 to 255";
  if (settings->hash_size != 16 && settings->hash_size != 32)
    return "--hash-size takes 16 or 32";
  if (options->carriage && strcmp (options->carriage, "extension") != 0 &&
      strcmp (options->carriage, "trailer") != 0)
    return "--carriage takes extension or trailer";
  if (chaining < 0 || chaining == FLOWSIG_CHAINING_ONE_TIME_CHAIN)
    return "--chaining takes tree, star, saida, emss, augmented-chain, "
           "piggyback or hash-chain";
  if (settings->expected_loss < 0 ||
      settings->expected_loss > FLOWSIG_MAX_EXPECTED_LOSS)
    return "--expected-loss takes 0 to " G_STRINGIFY (
        FLOWSIG_MAX_EXPECTED_LOSS);
  if (g_strcmp0 (options->passphrase_file, "-") == 0 &&
      strcmp (argv[1], "-") == 0)
    return "standard input cannot hold both the passphrase and the capture; "
           "put one of them in a file";
  return NULL;
}

static FlowsigKey *
load_key (const Options *options, GError **error)
{
  g_autoptr (Passphrase) passphrase = NULL;

  if (options->passphrase_file &&
      !(passphrase = read_passphrase (options->passphrase_file, error)))
    return NULL;

  g_autoptr (FlowsigKey) key =
      flowsig_key_load_private (options->key, passphrase, error);
  if (key)
    warn_if_exposed (options->key);
  return key && options->certificate
      ? flowsig_key_with_certificate (key, options->certificate, error)
      : g_steal_pointer (&key);
}

static gboolean
sign_frames (CaptureReader *reader, Signing *signing, GError **error)
{
  const CaptureStatus *status = capture_reader_get_status (reader);
  g_auto (Progress) progress = progress_start ();
  g_autoptr (GError) damage = NULL;
  Record record;

  while (capture_reader_next_record (reader, &record, &damage)) {
    if (!signing_add (signing, &record, error))
      return FALSE;
    progress_bar (&progress, status->bytes, status->total_bytes);
  }
  if (!damage)
    return signing_finish (signing, error);
  g_propagate_error (error, g_steal_pointer (&damage));
  return FALSE;
}

/* Returns whether all that may be RTP was signed. */
static gboolean
report_leftovers (const Stretches *tallies, CaptureReader *reader)
{
  const CaptureStatus *status = capture_reader_get_status (reader);
  Stretches hidden =
      capture_reader_get_leftovers (reader)->unreadable[CAUSE_TUNNEL];
  static const gchar *const reasons[N_FATES] = {
    [FATE_STRAY] = "they start as RTP does, but stand alone, so they count "
                   "as other traffic",
    [FATE_TRUNCATED] = "the snap length cut them short; record with 'tcpdump "
                       "-s 0'",
    [FATE_TOO_LARGE] = "a proof would take them past 65535 bytes; send "
                       "smaller packets",
    [FATE_MALFORMED] = "their RTP headers are incomplete",
    [FATE_SIGNED_BEFORE] = "they are signed already, and a second proof would "
                           "hide the first",
    [FATE_ENTANGLED] = "they travel over TCP or in fragments of fragments, "
                       "which cannot grow; sign them before they are sent",
    [FATE_TOO_EARLY] = "too much other traffic lies between them and their "
                       "next packets or fragments; filter it out first",
  };
  gboolean all_signed = status->headless_frames == 0;

  for (Fate fate = FATE_STRAY; fate < N_FATES; fate++) {
    if (tallies[fate].count == 0)
      continue;
    all_signed &= fate == FATE_STRAY;
    complain ("packets left as they were: %" G_GUINT64_FORMAT
              ", from frame %" G_GUINT64_FORMAT " on: %s",
        tallies[fate].count, tallies[fate].first_frame, reasons[fate]);
  }
  if (status->headless_frames > 0)
    complain ("frames left as they were: %" G_GUINT64_FORMAT ": %s",
        status->headless_frames, reasons[FATE_TRUNCATED]);
  if (status->unfinished_datagrams > 0)
    complain ("datagrams left as they were: %" G_GUINT64_FORMAT
              ": their fragments are missing or disagree, and they may be RTP",
        status->unfinished_datagrams);
  stretches_add (
      &hidden, capture_reader_get_leftovers (reader)->unreadable[CAUSE_LINK]);
  if (hidden.count > 0)
    complain ("frames left as they were: %" G_GUINT64_FORMAT
              ", from frame %" G_GUINT64_FORMAT
              " on: their link type or tunnel cannot be read",
        hidden.frames, hidden.first_frame);
  if (status->cut_off)
    complain ("the capture is cut off within a packet, which is left out");
  return all_signed && status->unfinished_datagrams + hidden.count == 0;
}

static gint
sign_file (const Options *options, const gchar *in, const gchar *out)
{
  const gchar *inputs[] = { in, options->key, options->passphrase_file,
    options->certificate };

  if (is_media (in))
    return media_sign (&options->settings, inputs, G_N_ELEMENTS (inputs), out);

  Stretches tallies[N_FATES] = { 0 };
  g_autoptr (GError) error = NULL;
  g_autoptr (CaptureReader) reader = capture_reader_open (in, &error);
  g_autoptr (CaptureWriter) writer = reader
      ? capture_writer_open (out, capture_reader_get_link_type (reader), inputs,
            G_N_ELEMENTS (inputs), &error)
      : NULL;

  if (!writer)
    return complain ("%s", error->message);

  g_autoptr (Signing) signing =
      signing_new (&options->settings, writer, tallies);
  if (!sign_frames (reader, signing, &error))
    return complain ("%s", error->message);

  const CaptureStatus *status = capture_reader_get_status (reader);
  gboolean all_signed = report_leftovers (tallies, reader);
  if (tallies[FATE_SIGNED].count == 0)
    return complain ("found no RTP to sign in %" G_GUINT64_FORMAT " frames%s",
        status->frames,
        all_signed ? "; it takes two packets in sequence, or --port" : "");
  if (!capture_writer_commit (writer, &error))
    return complain ("%s", error->message);

  capture_writer_announce (writer,
      "Signed %" G_GUINT64_FORMAT " RTP packet%s with the key %s%s",
      tallies[FATE_SIGNED].count, tallies[FATE_SIGNED].count == 1 ? "" : "s",
      flowsig_key_get_fingerprint (options->settings.key),
      tallies[FATE_UNWRAPPED].count > 0
          ? "; those that were tunnelled or joined are now plain UDP frames"
          : "");
  return all_signed ? EXIT_SUCCESS : EXIT_FAILURE;
}

gint
command_sign (gint argc, gchar **argv)
{
  g_auto (Options) options = { .settings = {
                                   .period = FLOWSIG_DEFAULT_PERIOD,
                                   .max_block_size = FLOWSIG_DEFAULT_BLOCK_SIZE,
                                   .extension_id = FLOWSIG_DEFAULT_EXTENSION_ID,
                                   .hash_size = DEFAULT_HASH_SIZE,
                                   .expected_loss =
                                       FLOWSIG_DEFAULT_EXPECTED_LOSS,
                               } };
  SignSettings *settings = &options.settings;
  g_autoptr (GError) error = NULL;
  const GOptionEntry entries[] = {
    { "key", 0, 0, G_OPTION_ARG_FILENAME, &options.key,
        "The private key's file or URI", "KEY" },
    { "passphrase-file", 0, 0, G_OPTION_ARG_FILENAME, &options.passphrase_file,
        "Unlock the key with FILE's first line (- is standard input)", "FILE" },
    { "certificate", 0, 0, G_OPTION_ARG_FILENAME, &options.certificate,
        "Put the key's certificate chain into the proofs", "FILE" },
    { "context", 0, 0, G_OPTION_ARG_FILENAME, &settings->context,
        "Names the stream; verifying needs the same name", "NAME" },
    { "period", 0, 0, G_OPTION_ARG_INT, &settings->period,
        "The recorded time that a block spans (default 20; -1 for no limit)",
        "MS" },
    { "max-block-size", 0, 0, G_OPTION_ARG_INT, &settings->max_block_size,
        "The most packets or frames under one signature (default 64)", "N" },
    { "carriage", 0, 0, G_OPTION_ARG_STRING, &options.carriage,
        "Where proofs go: extension (the default) or trailer", "PLACE" },
    { "extension-id", 0, 0, G_OPTION_ARG_INT, &settings->extension_id,
        "The proof's header extension id (default 14)", "N" },
    { "hash-size", 0, 0, G_OPTION_ARG_INT, &settings->hash_size,
        "32 (the default), which binds even the signer except with an ffs or "
        "effs key, or 16",
        "BYTES" },
    { "chaining", 0, 0, G_OPTION_ARG_STRING, &options.chaining,
        "tree (the default), star, saida, emss, augmented-chain, piggyback or "
        "hash-chain",
        "MODE" },
    { "expected-loss", 0, 0, G_OPTION_ARG_INT, &settings->expected_loss,
        "The loss that a low-overhead mode prepares for (default 10)",
        "PERCENT" },
    { "port", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.ports,
        "Take even a lone packet to or from this port for RTP", "N" },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "--key KEY IN OUT", summary, entries))
    return EXIT_UNUSABLE;

  const gchar *mistake = find_mistake (&options, argc, argv);
  if (mistake)
    return complain ("%s", mistake);
  settings->carriage = g_strcmp0 (options.carriage, "trailer") == 0
      ? FLOWSIG_CARRIAGE_TRAILER
      : FLOWSIG_CARRIAGE_EXTENSION;
  settings->chaining = (FlowsigChaining) find_chaining (options.chaining);
  settings->ports = ports_parse (options.ports, &error);
  settings->key = settings->ports ? load_key (&options, &error) : NULL;
  if (!settings->key)
    return complain ("%s", error->message);
  return sign_file (&options, argv[1], argv[2]);
}
