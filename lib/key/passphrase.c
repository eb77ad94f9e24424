/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A passphrase or a PIN, from a file as editors and shells save it. */
#include "base/secret.h"
#include "key/file.h"

#define MAX_PASSPHRASE_SIZE 1023
#define UTF8_BOM "\xef\xbb\xbf"

/* NULL if the line is empty or too long, or has a zero byte, which would cut
 * the passphrase short. */
static gchar *
first_line (const gchar *text, gsize size)
{
  gsize length = 0;

  while (length < size && text[length] != '\r' && text[length] != '\n')
    length++;
  return length > 0 && length <= MAX_PASSPHRASE_SIZE &&
          !memchr (text, 0, length)
      ? g_strndup (text, length)
      : NULL;
}

static gboolean
starts_with (const gchar *data, gsize size, const gchar *mark)
{
  return size >= strlen (mark) && memcmp (data, mark, strlen (mark)) == 0;
}

static gchar *
decode (GBytes *contents)
{
  gsize size;
  const gchar *data = g_bytes_get_data (contents, &size);

  if (starts_with (data, size, UTF8_BOM))
    return first_line (data + strlen (UTF8_BOM), size - strlen (UTF8_BOM));
  if (!starts_with (data, size, "\xff\xfe") &&
      !starts_with (data, size, "\xfe\xff"))
    return first_line (data, size);

  gchar *text =
      g_convert (data, (gssize) size, "UTF-8", "UTF-16", NULL, &size, NULL);
  gchar *line = text ? first_line (text, size) : NULL;
  flowsig_secret_free (text, size);
  return line;
}

/**
 * flowsig_load_passphrase:
 * @location: (type filename) (nullable): a path or file URI, or %NULL for
 *   standard input
 * @error: return location for an error
 *
 * Reads a passphrase or a PIN: the file's first line, of 1 to 1,023 bytes.
 *
 * Returns: (transfer full): the passphrase, to be wiped after use, or %NULL
 */
gchar *
flowsig_load_passphrase (const gchar *location, GError **error)
{
  g_autofree gchar *path =
      location ? flowsig_location_to_path (location, error) : NULL;
  if (location && !path)
    return NULL;

  g_autoptr (GError) failure = NULL;
  g_autoptr (GBytes) contents = flowsig_read_key_file (path, &failure);
  gchar *passphrase = contents ? decode (contents) : NULL;
  if (passphrase)
    return passphrase;

  /* The reader's cure is for a key. */
  if (failure)
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE,
        "%.*s; name a readable file with the passphrase on its first line",
        (gint) strcspn (failure->message, ";"), failure->message);
  else
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE,
        "its first line must be a passphrase of 1 to %d bytes, saved as UTF-8 "
        "text",
        MAX_PASSPHRASE_SIZE);
  flowsig_prefix_error_with_path (error, path ? path : "standard input");
  return NULL;
}
