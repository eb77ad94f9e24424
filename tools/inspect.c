/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig inspect: describes keys and certificates, or a proof in a capture. It
 * never prints a secret. */
#include "command.h"

#include "explain/explain.h"
#include "key/certificate.h"
#include "media/media.h"
#include "trust/keyring-private.h"
#include "token/token.h"

#include <stdio.h>

typedef struct
{
  guint64 frame;
  const gchar *passphrase;
  gboolean as_pem;
  /* Within its list of files; or NULL for text. */
  struct _JsonBuilder *json;
} Options;

/* What was found in one place. */
typedef struct
{
  FlowsigKey *private_key;
  gboolean is_locked;
  FlowsigKeyring *keyring;
  /* Of X509. */
  GPtrArray *certificates;
} Contents;

static void
contents_clear (Contents *contents)
{
  g_clear_pointer (&contents->private_key, flowsig_key_unref);
  g_clear_object (&contents->keyring);
  g_clear_pointer (&contents->certificates, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Contents, contents_clear)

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

#if HAVE_JSON_GLIB
#include "json.h"

static void
add_key (JsonBuilder *json, const FlowsigKey *key, gboolean is_private)
{
  json_builder_begin_object (json);
  json_add_flag (json, "private", is_private);
  json_add_text (json, "scheme", flowsig_key_get_scheme (key));
  json_add_count (json, "bits", flowsig_key_get_bits (key));
  json_add_text (json, "fingerprint", flowsig_key_get_fingerprint (key));
  json_builder_end_object (json);
}

static void
add_contents (JsonBuilder *json, const gchar *path, const Contents *contents)
{
  json_builder_begin_object (json);
  json_add_text (json, "path", path);
  json_open_array (json, "keys");
  if (contents->private_key)
    add_key (json, contents->private_key, TRUE);
  for (guint i = 0;
       contents->keyring && i < flowsig_keyring_get_size (contents->keyring);
       i++)
    add_key (json, flowsig_keyring_get_key (contents->keyring, i), FALSE);
  json_builder_end_array (json);
  explain_certificates_in_json (json, contents->certificates);
  json_builder_end_object (json);
}
#endif

static void
describe_contents (
    const gchar *location, const Contents *contents, const Options *options)
{
  g_autofree gchar *shown = flowsig_uri_hide_pin (location);

#if HAVE_JSON_GLIB
  if (options->json) {
    add_contents (options->json, shown, contents);
    return;
  }
#endif
  print_line ("%s", shown);
  if (contents->private_key)
    describe_key (contents->private_key, "private");
  else if (contents->is_locked)
    print_line ("  private key, encrypted");
  for (guint i = 0; i < flowsig_keyring_get_size (contents->keyring); i++)
    describe_key (flowsig_keyring_get_key (contents->keyring, i), "public");
  explain_certificates (contents->certificates);
}

/* A keyring holds none from a PKCS#12 file, nor from one that it refuses. */
static GPtrArray *
list_certificates (
    const FlowsigKeyring *keyring, const gchar *file, const gchar *passphrase)
{
  GPtrArray *found = file && keyring->pinned->len == 0
      ? flowsig_load_certificates (file, passphrase, NULL)
      : NULL;

  if (found)
    return found;
  found = g_ptr_array_new ();
  for (guint i = 0; i < keyring->pinned->len; i++)
    g_ptr_array_add (
        found, g_array_index (keyring->pinned, FlowsigPinned, i).certificate);
  return found;
}

static gboolean
are_all_issuers (const GPtrArray *certificates)
{
  for (guint i = 0; i < certificates->len; i++)
    if (!flowsig_certificate_is_ca (certificates->pdata[i]))
      return FALSE;
  return TRUE;
}

static gint
inspect_keys (const gchar *location, const Options *options)
{
  const gchar *passphrase = options->passphrase;
  g_auto (Contents) contents = { .keyring = flowsig_keyring_new () };
  g_autoptr (GError) public_error = NULL;
  g_autoptr (GError) private_error = NULL;

  contents.keyring->takes_any_purpose = TRUE;
  /* A file may hold both kinds, such as a key with its certificate. */
  gboolean is_refused =
      !flowsig_keyring_load (contents.keyring, location, &public_error) &&
      public_error->code != FLOWSIG_ERROR_WRONG_HALF;
  /* What came through a pipe cannot be read a second time. */
  gboolean is_file = !g_file_test (location, G_FILE_TEST_EXISTS) ||
      g_file_test (location, G_FILE_TEST_IS_REGULAR);

  contents.certificates = list_certificates (
      contents.keyring, is_file ? location : NULL, passphrase);
  gboolean shows_certificates =
      contents.certificates->len > 0 && !options->as_pem;
  if (is_refused && shows_certificates)
    describe_contents (location, &contents, options);
  /* A CA's key need not be of a scheme that signs streams. */
  if (is_refused)
    return shows_certificates && are_all_issuers (contents.certificates)
        ? EXIT_SUCCESS
        : complain ("%s", public_error->message);
  if (!is_file && public_error)
    return complain ("%s: this is a private key, which cannot be inspected "
                     "through a pipe; give its file's name",
        location);

  if (is_file)
    contents.private_key =
        flowsig_key_load_private (location, passphrase, &private_error);
  contents.is_locked =
      g_error_matches (private_error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE);
  /* Beside a public key, a private one may be absent or left unopened. */
  gboolean excused = (!public_error || shows_certificates) && private_error &&
      (private_error->code == FLOWSIG_ERROR_WRONG_HALF ||
          private_error->code == FLOWSIG_ERROR_FILE ||
          (contents.is_locked && !passphrase));
  if (private_error && !excused)
    return complain ("%s%s", private_error->message,
        contents.is_locked ? " (--passphrase-file)" : "");

  if (contents.private_key)
    warn_if_exposed (location);
  if (options->as_pem)
    print_public_keys (contents.private_key, contents.keyring);
  else
    describe_contents (location, &contents, options);
  return EXIT_SUCCESS;
}

/* Of a capture, or else of a media file. JSON has only its certificates. */
static gint
inspect_recording (
    const gchar *location, CaptureReader *reader, const Options *options)
{
  if (!options->json)
    return reader ? explain_capture (location, reader, options->frame)
                  : explain_media (location, options->frame);

  g_autoptr (Chains) chains = chains_new ();
  g_autoptr (GError) error = NULL;
  gboolean is_sound = reader ? explain_search_capture (reader, chains, &error)
                             : explain_search_media (location, chains, &error);
  g_auto (Contents) contents = { .certificates =
                                     chains_list_certificates (chains) };

  if (!is_sound && contents.certificates->len == 0)
    return complain ("%s", error->message);
  describe_contents (location, &contents, options);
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
inspect (const gchar *location, const Options *options)
{
  gboolean is_capture = options->frame > 0 || strcmp (location, "-") == 0;
  g_autoptr (GError) error = NULL;

  if (options->as_pem ||
      (!is_capture && !g_file_test (location, G_FILE_TEST_IS_REGULAR)))
    return inspect_keys (location, options);

  if (!holds_keys (location) && is_media (location))
    return inspect_recording (location, NULL, options);

  g_autoptr (CaptureReader) reader = capture_reader_open (location, &error);
  if (reader)
    return inspect_recording (location, reader, options);
  if (is_capture || is_broken_capture (location))
    return complain ("%s", error->message);
  return inspect_keys (location, options);
}

static gint
inspect_each (gchar **locations, gint count, const Options *options)
{
  gint status = EXIT_SUCCESS;

  for (gint i = 0; i < count; i++) {
    gint result = inspect (locations[i], options);

    status = MAX (status, result);
  }
  return status;
}

static gint
inspect_in_json (gchar **locations, gint count, Options *options)
{
#if HAVE_JSON_GLIB
  g_autoptr (JsonBuilder) json = options->json = json_builder_new ();

  json_open_array (json_builder_begin_object (json), "files");
  gint status = inspect_each (locations, count, options);
  json_builder_end_object (json_builder_end_array (json));
  json_print (json);
  return status;
#else
  return complain ("this build has no JSON; install json-glib and build again");
#endif
}

gint
command_inspect (gint argc, gchar **argv)
{
  g_autofree gchar *passphrase_file = NULL;
  g_autoptr (Passphrase) passphrase = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *frame_text = NULL;
  guint64 frame = 0;
  gboolean as_pem = FALSE, as_json = FALSE;
  const GOptionEntry entries[] = {
    { "frame", 0, 0, G_OPTION_ARG_STRING, &frame_text,
        "Explain frame N of a capture or a track, not the first signed one",
        "N" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &as_json,
        "Print the keys and certificates as JSON, and explain no proof", NULL },
    { "passphrase-file", 0, 0, G_OPTION_ARG_FILENAME, &passphrase_file,
        "Take the passphrase or PIN from FILE's first line (- is standard "
        "input)",
        "FILE" },
    { "public", 0, 0, G_OPTION_ARG_NONE, &as_pem,
        "Print only the public keys, as PEM", NULL },
    G_OPTION_ENTRY_NULL,
  };

  if (!parse_options (&argc, &argv, "FILE...",
          "Describes the keys and certificates in each file or folder, or at "
          "a\npkcs11: or TPM "
          "handle: URI.\nFor a capture (- is standard input), explains one "
          "packet's proof;\nfor a media file, that of one frame in each "
          "track.\nIt also describes the certificates that either carries.",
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
  if (as_json && (frame_text || as_pem))
    return complain (
        "--json lists keys and certificates; leave out --frame and --public");
  if (passphrase_file &&
      !(passphrase = read_passphrase (passphrase_file, &error)))
    return complain ("%s", error->message);

  Options options = { frame, passphrase, as_pem };
  return as_json ? inspect_in_json (argv + 1, argc - 1, &options)
                 : inspect_each (argv + 1, argc - 1, &options);
}
