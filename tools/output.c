/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Global, so that a signal can remove it. */
static gchar draft[PATH_MAX];
static volatile sig_atomic_t has_draft;

static void
remove_draft_and_die (int number)
{
  if (has_draft)
    (void) unlink (draft);
  (void) signal (number, SIG_DFL);
  (void) raise (number);
}

gboolean
output_fail (const Output *output, GError **error)
{
  return flowsig_fail (
      error, FILE, "cannot write %s: %s", output->name, g_strerror (errno));
}

static gboolean
look_at (const gchar *path, gint fd_of_dash, struct stat *about)
{
  return (strcmp (path, "-") == 0 ? fstat (fd_of_dash, about)
                                  : stat (path, about)) == 0;
}

static gboolean
is_file (const struct stat *file, const gchar *path, gint fd_of_dash)
{
  struct stat other;

  return path && look_at (path, fd_of_dash, &other) &&
      file->st_dev == other.st_dev && file->st_ino == other.st_ino;
}

static gint
open_draft (Output *output, const gchar *path, mode_t mode)
{
  static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
  gchar resolved[PATH_MAX];

  output->target = g_strdup (realpath (path, resolved) ? resolved : path);
  for (gsize i = 0; i < G_N_ELEMENTS (signals); i++) {
    if (signal (signals[i], remove_draft_and_die) == SIG_IGN)
      (void) signal (signals[i], SIG_IGN);
  }

  g_autofree gchar *folder = g_path_get_dirname (output->target);
  g_snprintf (draft, sizeof draft, "%s/.flowsig-XXXXXX", folder);
  has_draft = TRUE;
  gint fd = g_mkstemp_full (draft, O_WRONLY | O_CLOEXEC, (gint) mode);
  has_draft = fd >= 0;
  return fd;
}

static gint
open_descriptor (Output *output, const gchar *path, const struct stat *old)
{
  if (output->is_stdout)
    return fcntl (STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (!old)
    return open_draft (output, path, 0666);
  if (!S_ISREG (old->st_mode))
    return open (path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return access (path, W_OK) == 0
      ? open_draft (output, path, old->st_mode & 0777)
      : -1;
}

static gboolean
open_stream (Output *output, gint fd, GError **error)
{
  output->stream = fd < 0 ? NULL : fdopen (fd, "wb");
  if (!output->stream)
    return output_fail (output, error);
  (void) setvbuf (
      output->stream, output->buffer, _IOFBF, sizeof output->buffer);
  return TRUE;
}

Output *
output_open (const gchar *path, const OutputKind *kind,
    const gchar *const *inputs, gsize n_inputs, GError **error)
{
  g_autoptr (Output) output = g_new0 (Output, 1);
  struct stat old;
  gboolean exists = look_at (path, STDOUT_FILENO, &old);

  output->is_stdout =
      strcmp (path, "-") == 0 || (exists && is_file (&old, "-", STDOUT_FILENO));
  output->name = g_strdup (strcmp (path, "-") == 0 ? "standard output" : path);
  for (gsize i = 0; exists && S_ISREG (old.st_mode) && i < n_inputs; i++) {
    if (is_file (&old, inputs[i], STDIN_FILENO)) {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE,
          "%s is also an input, and those are never overwritten; choose "
          "another name for the output",
          output->name);
      return NULL;
    }
  }
  if (exists && S_ISREG (old.st_mode) && old.st_size > 0 &&
      !output->is_stdout && !kind->recognizes (path))
    return flowsig_fail_null (error, FILE,
        "%s exists and is no %s, so it is not overwritten; choose another name "
        "for the output, or remove it first",
        path, kind->name);
  return open_stream (output,
             open_descriptor (output, path, exists ? &old : NULL), error)
      ? g_steal_pointer (&output)
      : NULL;
}

Output *
output_open_file (const gchar *path, const OutputKind *kind,
    const gchar *const *inputs, gsize n_inputs, GError **error)
{
  struct stat old;

  if (strcmp (path, "-") == 0 ||
      (stat (path, &old) == 0 && !S_ISREG (old.st_mode)))
    return flowsig_fail_null (error, FILE,
        "media can only be written to a regular file, which %s is not; name "
        "one",
        path);

  g_autoptr (Output) output = output_open (path, kind, inputs, n_inputs, error);
  if (output && !output->target)
    return flowsig_fail_null (error, FILE,
        "%s is also standard output; do not redirect that to it", path);
  return g_steal_pointer (&output);
}

const gchar *
output_get_draft (const Output *output)
{
  return draft;
}

void
output_free (Output *output)
{
  if (output->stream)
    (void) fclose (output->stream);
  if (has_draft)
    (void) unlink (draft);
  has_draft = FALSE;
  g_free (output->target);
  g_free (output->name);
  g_free (output);
}

gboolean
output_commit (Output *output, GError **error)
{
  if (fflush (output->stream) != 0 || ferror (output->stream) ||
      (output->target &&
          (fsync (fileno (output->stream)) != 0 ||
              rename (draft, output->target) != 0)))
    return output_fail (output, error);
  has_draft = FALSE;
  return TRUE;
}
