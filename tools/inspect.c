/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig inspect: describes keys, or a proof in a capture. It never prints a
 * secret. */
#include "command.h"

#include "explain/explain.h"
#include "media/media.h"
#include "trust/keyring-private.h"
#include "token/token.h"

#include <stdio.h>

static void
describe_key (const FlowsigKey *key, const gchar *half)
{
  const gchar *fingerprint = flowsig_key_get_fingerprint (key);

  print_line ("  %s key", half);
  print_line ("    scheme:      %s, %u bits", flowsig_key_get_scheme (key),
      flowsig_key_get_bits (key));
  print_line ("    signature:   %" G_GSIZE_FORMAT " bytes",
      flowsig_key_get_signature_size (key));
  if (flowsig_key_get_levels (key) > 1)
    print_line ("    levels:      %u", flowsig_key_get_levels (key));
  print_line ("    fingerprint: %s", fingerprint);
  print_line ("    key hint:    %.8s", fingerprint);
}

static void
print_pem (const FlowsigKey *key)
{
  g_autoptr (GBytes) pem = flowsig_key_export_public (key);

  fwrite (g_bytes_get_data (pem, NULL), 1, g_bytes_get_size (pem), stdout);
}

static void
print_public_keys (const FlowsigKey *private_key, FlowsigKeyring *keyring)
{
  const gchar *printed =
      private_key ? flowsig_key_get_fingerprint (private_key) : NULL;

  if (private_key)
    print_pem (private_key);
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++) {
    const FlowsigKey *key = flowsig_keyring_get_key (keyring, i);

    if (g_strcmp0 (flowsig_key_get_fingerprint (key), printed) != 0)
      print_pem (key);
  }
}

static gint
inspect_keys (const gchar *location, const gchar *passphrase, gboolean as_pem)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) public_error = NULL;
  g_autoptr (GError) private_error = NULL;

  keyring->takes_any_purpose = TRUE;
  /* A file may hold both kinds, such as a key with its certificate. */
  if (!flowsig_keyring_load (keyring, location, &public_error) &&
      public_error->code != FLOWSIG_ERROR_WRONG_HALF)
    return complain ("%s", public_error->message);

  /* What came through a pipe cannot be read a second time. */
  gboolean is_file = !g_file_test (location, G_FILE_TEST_EXISTS) ||
      g_file_test (location, G_FILE_TEST_IS_REGULAR);
  if (!is_file && public_error)
    return complain ("%s: this is a private key, which cannot be inspected "
                     "through a pipe; give its file's name",
        location);

  g_autoptr (FlowsigKey) private_key = is_file
      ? flowsig_key_load_private (location, passphrase, &private_error)
      : NULL;
  gboolean locked =
      g_error_matches (private_error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE);
  /* Beside a public key, a private one may be absent or left unopened. */
  gboolean excused = !public_error && private_error &&
      (private_error->code == FLOWSIG_ERROR_WRONG_HALF ||
          private_error->code == FLOWSIG_ERROR_FILE || (locked && !passphrase));
  if (private_error && !excused)
    return complain (
        "%s%s", private_error->message, locked ? " (--passphrase-file)" : "");

  if (private_key)
    warn_if_exposed (location);
  if (as_pem) {
    print_public_keys (private_key, keyring);
    return EXIT_SUCCESS;
  }

  g_autofree gchar *shown = flowsig_uri_hide_pin (location);
  print_line ("%s", shown);
  if (private_key)
    describe_key (private_key, "private");
  else if (locked)
    print_line ("  private key, encrypted");
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++)
    describe_key (flowsig_keyring_get_key (keyring, i), "public");
  return EXIT_SUCCESS;
}

static gboolean
holds_keys (const gchar *path)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) error = NULL;

  return flowsig_keyring_load (keyring, path, &error) ||
      error->code == FLOWSIG_ERROR_WRONG_HALF;
}

/* Only its name can tell which of two complaints will help. */
static gboolean
is_broken_capture (const gchar *path)
{
  return g_regex_match_simple (
             "\\.(pcap|pcapng|cap|rtp|mp4|mkv|webm|ts|flv)(\\.[a-z0-9]+)?$",
             path, G_REGEX_RAW, 0) &&
      !holds_keys (path);
}

/* A pipe can be read only once, so it holds keys unless it is "-" or a frame is
 * asked for. */
static gint
inspect (const gchar *location, guint64 frame, const gchar *passphrase,
    gboolean as_pem)
{
  gboolean is_capture = frame > 0 || strcmp (location, "-") == 0;
  g_autoptr (GError) error = NULL;

  if (as_pem ||
      (!is_capture && !g_file_test (location, G_FILE_TEST_IS_REGULAR)))
    return inspect_keys (location, passphrase, as_pem);

  if (!holds_keys (location) && is_media (location))
    return explain_media (location, frame);

  g_autoptr (CaptureReader) reader = capture_reader_open (location, &error);
  if (reader)
    return explain_capture (location, reader, frame);
  if (is_capture || is_broken_capture (location))
    return complain ("%s", error->message);
  return inspect_keys (location, passphrase, as_pem);
}

gint
command_inspect (gint argc, gchar **argv)
{
  g_autofree gchar *passphrase_file = NULL;
  g_autoptr (Passphrase) passphrase = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *frame_text = NULL;
  guint64 frame = 0;
  gboolean as_pem = FALSE;
  gint status = EXIT_SUCCESS;
  const GOptionEntry entries[] = {
    { "frame", 0, 0, G_OPTION_ARG_STRING, &frame_text,
        "Explain frame N of a capture or a track, not the first signed one",
        "N" },
    { "passphrase-file", 0, 0, G_OPTION_ARG_FILENAME, &passphrase_file,
        "Take the passphrase or PIN from FILE's first line (- is standard "
        "input)",
        "FILE" },
    { "public", 0, 0, G_OPTION_ARG_NONE, &as_pem,
        "Print only the public keys, as PEM", NULL },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "FILE...",
          "Describes the keys in each file or folder, or at a pkcs11: or TPM "
          "handle: URI.\nFor a capture (- is standard input), explains one "
          "packet's proof;\nfor a media file, that of one frame in each track.",
          entries))
    return EXIT_UNUSABLE;
  if (argc < 2)
    return complain (
        "give a key file or a capture, as in 'flowsig inspect cam.pub'");
  if (frame_text &&
      !g_ascii_string_to_unsigned (
          frame_text, 10, 1, G_MAXUINT64, &frame, NULL))
    return complain (
        "--frame takes a frame's number, from 1, not '%s'", frame_text);
  if (frame_text && as_pem)
    return complain (
        "--frame is for captures and --public for keys; give only one");
  if (passphrase_file &&
      !(passphrase = read_passphrase (passphrase_file, &error)))
    return complain ("%s", error->message);

  for (gint i = 1; i < argc; i++) {
    gint result = inspect (argv[i], frame, passphrase, as_pem);

    status = MAX (status, result);
  }
  return status;
}
