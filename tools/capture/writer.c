/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/writer.h"

#include "base/bytes.h"
#include "base/error.h"
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#if HAVE_LIBPCAP
#include <pcap/pcap.h>
#endif

#define BUFFER_SIZE (256 * 1024)

struct _CaptureWriter
{
  gchar *name;
  gint link_type;
  gboolean is_stdout;
  FILE *stream;
  /* Owns the stream, from the first frame of a pcap file on. */
  struct pcap_dumper *dumper;
  /* What the draft becomes, or NULL for a pipe or a device. */
  gchar *target;
  gchar buffer[BUFFER_SIZE];
};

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

static gboolean
fail_to_write (CaptureWriter *writer, GError **error)
{
  return flowsig_fail (
      error, FILE, "cannot write %s: %s", writer->name, g_strerror (errno));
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
open_draft (CaptureWriter *writer, const gchar *path, mode_t mode)
{
  static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
  gchar resolved[PATH_MAX];

  writer->target = g_strdup (realpath (path, resolved) ? resolved : path);
  for (gsize i = 0; i < G_N_ELEMENTS (signals); i++) {
    if (signal (signals[i], remove_draft_and_die) == SIG_IGN)
      (void) signal (signals[i], SIG_IGN);
  }

  g_autofree gchar *folder = g_path_get_dirname (writer->target);
  g_snprintf (draft, sizeof draft, "%s/.flowsig-XXXXXX", folder);
  has_draft = TRUE;
  gint fd = g_mkstemp_full (draft, O_WRONLY | O_CLOEXEC, (gint) mode);
  has_draft = fd >= 0;
  return fd;
}

static gint
open_output (CaptureWriter *writer, const gchar *path, const struct stat *old)
{
  if (writer->is_stdout)
    return fcntl (STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (!old)
    return open_draft (writer, path, 0666);
  if (!S_ISREG (old->st_mode))
    return open (path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return access (path, W_OK) == 0
      ? open_draft (writer, path, old->st_mode & 0777)
      : -1;
}

static gboolean
open_stream (CaptureWriter *writer, gint fd, GError **error)
{
  writer->stream = fd < 0 ? NULL : fdopen (fd, "wb");
  if (!writer->stream)
    return fail_to_write (writer, error);
  if (isatty (fd))
    return flowsig_fail (error, FILE,
        "%s is a terminal; name a file for the capture, or pipe it on",
        writer->name);
  (void) setvbuf (writer->stream, writer->buffer, _IOFBF, BUFFER_SIZE);
  return TRUE;
}

CaptureWriter *
capture_writer_open (const gchar *path, gint link_type,
    const gchar *const *inputs, gsize n_inputs, GError **error)
{
  g_autoptr (CaptureWriter) writer = g_new0 (CaptureWriter, 1);
  struct stat old;
  gboolean exists = look_at (path, STDOUT_FILENO, &old);

  writer->link_type = link_type;
  writer->is_stdout =
      strcmp (path, "-") == 0 || (exists && is_file (&old, "-", STDOUT_FILENO));
  writer->name = g_strdup (strcmp (path, "-") == 0 ? "standard output" : path);
  for (gsize i = 0; exists && S_ISREG (old.st_mode) && i < n_inputs; i++) {
    if (is_file (&old, inputs[i], STDIN_FILENO)) {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE,
          "%s is also an input, and those are never overwritten; choose "
          "another name for the output",
          writer->name);
      return NULL;
    }
  }
  return open_stream (
             writer, open_output (writer, path, exists ? &old : NULL), error)
      ? g_steal_pointer (&writer)
      : NULL;
}

void
capture_writer_free (CaptureWriter *writer)
{
#if HAVE_LIBPCAP
  if (writer->dumper)
    pcap_dump_close (writer->dumper);
#endif
  if (writer->stream && !writer->dumper)
    (void) fclose (writer->stream);
  if (has_draft)
    (void) unlink (draft);
  has_draft = FALSE;
  g_free (writer->target);
  g_free (writer->name);
  g_free (writer);
}

static gboolean
put_rfc_4571 (CaptureWriter *writer, FlowsigSlice packet)
{
  guint8 length[RFC_4571_LENGTH_SIZE];

  flowsig_write_be (length, sizeof length, packet.size);
  return fwrite (length, sizeof length, 1, writer->stream) == 1 &&
      (packet.size == 0 ||
          fwrite (packet.data, packet.size, 1, writer->stream) == 1);
}

static gboolean
put_pcap (CaptureWriter *writer, const Frame *frame)
{
#if HAVE_LIBPCAP
  const struct pcap_pkthdr header = {
    { frame->nanoseconds / NANOSECONDS_A_SECOND,
        frame->nanoseconds % NANOSECONDS_A_SECOND },
    (guint32) frame->bytes.size, (guint32) frame->wire_size
  };

  if (!writer->dumper) {
    pcap_t *format = pcap_open_dead_with_tstamp_precision (
        writer->link_type == LINK_RAW ? DLT_RAW : writer->link_type,
        MAX_FRAME_SIZE, PCAP_TSTAMP_PRECISION_NANO);

    if (!format)
      return FALSE;
    writer->dumper = pcap_dump_fopen (format, writer->stream);
    pcap_close (format);
  }
  if (writer->dumper)
    pcap_dump ((u_char *) writer->dumper, &header, frame->bytes.data);
#endif
  return writer->dumper && !ferror (writer->stream);
}

gboolean
capture_writer_add (CaptureWriter *writer, const Frame *frame, GError **error)
{
  gboolean written = writer->link_type == LINK_RFC_4571
      ? put_rfc_4571 (writer, frame->bytes)
      : put_pcap (writer, frame);

  return written || fail_to_write (writer, error);
}

gboolean
capture_writer_commit (CaptureWriter *writer, GError **error)
{
  if (fflush (writer->stream) != 0 ||
      (writer->target &&
          (fsync (fileno (writer->stream)) != 0 ||
              rename (draft, writer->target) != 0)))
    return fail_to_write (writer, error);
  has_draft = FALSE;
  return TRUE;
}

void
capture_writer_announce (CaptureWriter *writer, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  if (writer->is_stdout)
    complain ("%s", line);
  else
    print_line ("%s", line);
}
