/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "key/file.h"

#include "base/error.h"
#include "base/printable.h"
#include "base/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

gchar *
flowsig_location_to_path (const gchar *location, GError **error)
{
  /* Not echoed, because it may be a private key. */
  if (strstr (location, "-----BEGIN"))
    return flowsig_fail_null (error, SETTING,
        "PEM text was given where a file name belongs; give it as the key "
        "itself, or save it to a file");
  if (flowsig_module_for_location (location)) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_WRONG_HALF,
        "this names a key in hardware, where a file is needed; save its public "
        "key with 'flowsig inspect --public URI > NAME.pub', and give that");
    flowsig_prefix_error_with_path (error, location);
    return NULL;
  }
  if (!g_str_has_prefix (location, "file:/"))
    return g_strdup (location);

  /* In file://keys/cam.key, "keys" is a host and not a folder. */
  g_autofree gchar *host = NULL;
  gchar *path = g_filename_from_uri (location, &host, NULL);
  if (host && g_ascii_strcasecmp (host, "localhost") != 0)
    g_clear_pointer (&path, g_free);
  if (!path) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "not a valid file URI; write file:///path/to/key");
    flowsig_prefix_error_with_path (error, location);
  }
  return path;
}

static GBytes *
read_to_end (gint fd)
{
  struct stat status;
  gsize room = FLOWSIG_MAX_KEY_FILE_SIZE + 1;
  gsize size = 0;
  guint8 *data;

  /* A pipe has no size to go by. */
  if (fstat (fd, &status) == 0 && S_ISREG (status.st_mode))
    room = MIN (room, (gsize) status.st_size + 1);

  g_autoptr (GBytes) buffer = flowsig_secret_new (room, &data);
  while (size < room) {
    gssize got = read (fd, data + size, room - size);

    if (got == 0)
      break;
    if (got > 0)
      size += (gsize) got;
    else if (errno != EINTR)
      return NULL;
  }
  return flowsig_secret_copy (data, size);
}

GBytes *
flowsig_read_key_file (const gchar *path, GError **error)
{
  gint fd = path ? open (path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : STDIN_FILENO;
  GBytes *contents = fd < 0 ? NULL : read_to_end (fd);
  gint cause = errno;

  if (path && fd >= 0)
    close (fd);
  if (!contents)
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE, "%s; %s",
        g_strerror (cause),
        cause == ENOENT
            ? "check the path, or make a key pair with 'flowsig keygen NAME'"
            : "name a key file that this user can read");
  return contents;
}

void
flowsig_prefix_error_with_path (GError **error, const gchar *path)
{
  g_autofree gchar *hidden = flowsig_uri_hide_pin (path);
  g_autofree gchar *shown = flowsig_printable (hidden);

  g_prefix_error (error, "%s: ", shown);
}

/**
 * flowsig_check_secret_file:
 * @location: (type filename): the path or URI of a private key or a passphrase
 * @error: return location for a warning to show
 *
 * Finds a secret that is not kept private, so that the caller can warn. Nothing
 * refuses such a file. A group's permission is taken as intended.
 *
 * Returns: %FALSE if @location is a file whose mode lets every user read it
 */
gboolean
flowsig_check_secret_file (const gchar *location, GError **error)
{
  g_return_val_if_fail (location != NULL, FALSE);

  g_autofree gchar *path = flowsig_location_to_path (location, NULL);
  struct stat status;

  if (!path || stat (path, &status) != 0 || !S_ISREG (status.st_mode) ||
      !(status.st_mode & S_IROTH))
    return TRUE;
  g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE,
      "every user may read this secret; restrict it with 'chmod 600'");
  flowsig_prefix_error_with_path (error, path);
  return FALSE;
}
