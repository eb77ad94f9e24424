/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/file.h"

#include "base/bytes.h"
#include "base/error.h"
#include "capture/flow.h"
#include "capture/layers.h"
#include "capture/pcapng.h"

#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (256 * 1024)
#define MAGIC_SIZE 4
#define SNIFFED_PACKETS 16

struct _CaptureFile
{
  gchar *name;
  CaptureStatus *status;
  guint64 frames;
  gint fd;
  gint read_errno;
  /* A pipe cannot seek, so what was sniffed is read again from here. */
  GByteArray *head;
  gsize head_used;

  FILE *stream;
  gint link_type;
  /* At most one is set. */
  pcap_t *pcap;
  Pcapng *pcapng;
  /* In pcapng, the interfaces are known once the first frame is read. */
  Frame first;
  gint64 rtpdump_start;
  gchar buffer[BUFFER_SIZE];
  guint8 packet[G_MAXUINT16];
};

static gssize
read_some (CaptureFile *file, gpointer to, gsize size)
{
  gssize count = TEMP_FAILURE_RETRY (read (file->fd, to, size));

  if (count < 0)
    file->read_errno = errno;
  else
    file->status->bytes += (guint64) count;
  return count;
}

static ssize_t
read_stream (void *cookie, char *to, size_t size)
{
  CaptureFile *file = cookie;
  gsize count = MIN (size, file->head->len - file->head_used);

  if (count == 0)
    return read_some (file, to, size);
  memcpy (to, file->head->data + file->head_used, count);
  file->head_used += count;
  return (ssize_t) count;
}

static gboolean
head_reaches (CaptureFile *file, gsize size)
{
  while (file->head->len < size) {
    gssize count = read_some (file, file->packet, sizeof file->packet);

    if (count <= 0)
      return FALSE;
    g_byte_array_append (file->head, file->packet, (guint) count);
  }
  return TRUE;
}

static gboolean
starts_with (CaptureFile *file, const gchar *magic)
{
  return head_reaches (file, strlen (magic)) &&
      memcmp (file->head->data, magic, strlen (magic)) == 0;
}

static gboolean
is_for_libpcap (CaptureFile *file)
{
  /* pcap in microseconds, in nanoseconds and with longer headers. */
  static const guint32 magics[] = { 0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34 };

  if (!head_reaches (file, MAGIC_SIZE))
    return FALSE;

  guint32 magic = (guint32) flowsig_read_be (file->head->data, MAGIC_SIZE);
  for (gsize i = 0; i < G_N_ELEMENTS (magics); i++) {
    if (magic == magics[i] || magic == GUINT32_SWAP_LE_BE (magics[i]))
      return TRUE;
  }
  return FALSE;
}

/* RFC 4571 has no magic number. Its lengths must lead to an SSRC that repeats,
 * or from one RTP or RTCP packet to the next for as far as we look. */
static gboolean
is_rfc_4571 (CaptureFile *file)
{
  guint32 ssrcs[SNIFFED_PACKETS];
  guint n_rtp = 0;
  guint n_others = 0;
  gsize at = 0;

  while (n_rtp + n_others < SNIFFED_PACKETS) {
    if (!head_reaches (file, at + RFC_4571_LENGTH_SIZE + RTP_HEADER_SIZE))
      return n_rtp > 0 && n_others == 0 && at <= file->head->len;

    gsize size = flowsig_read_be (file->head->data + at, RFC_4571_LENGTH_SIZE);
    const guint8 *packet = file->head->data + at + RFC_4571_LENGTH_SIZE;
    at += RFC_4571_LENGTH_SIZE + size;
    if (size == 0 || packet[0] >> 6 != 2) {
      n_others++;
      continue;
    }

    ssrcs[n_rtp] = (guint32) flowsig_read_be (packet + 8, 4);
    for (guint i = 0; i < n_rtp; i++) {
      if (ssrcs[i] == ssrcs[n_rtp] && n_rtp >= n_others)
        return TRUE;
    }
    n_rtp++;
  }
  return n_others == 0;
}

static gboolean
fail_to_read (CaptureFile *file, GError **error)
{
  return flowsig_fail (
      error, FILE, "%s: %s", file->name, g_strerror (file->read_errno));
}

static gboolean
refuse_content (CaptureFile *file, GError **error)
{
  static const struct
  {
    const gchar *magic;
    const gchar *program;
  } packers[] = {
    { "\x1f\x8b", "gzip" },
    { "\x28\xb5\x2f\xfd", "zstd" },
    { "\xfd\x37\x7a\x58\x5a", "xz" },
    { "\x04\x22\x4d\x18", "lz4" },
    { "BZh", "bzip2" },
  };

  if (file->read_errno != 0)
    return fail_to_read (file, error);
  if (file->head->len == 0)
    return flowsig_fail (error, FILE,
        "%s is empty; check that the recording ran, and was stopped cleanly",
        file->name);
  for (gsize i = 0; i < G_N_ELEMENTS (packers); i++) {
    if (starts_with (file, packers[i].magic))
      return flowsig_fail (error, FILE,
          "%s is compressed; unpack it with '%s -d', or pipe it through that "
          "and give - as its name",
          file->name, packers[i].program);
  }
  return flowsig_fail (error, FILE,
      "%s is not a pcap, pcapng, rtpdump or RFC 4571 file, nor media that this "
      "build reads; record packets with 'tcpdump -w' or rtpstreampay, or "
      "convert it with editcap or 'ffmpeg -c copy'",
      file->name);
}

static gboolean
refuse_start (CaptureFile *file, const gchar *reason, GError **error)
{
  if (file->read_errno != 0)
    return fail_to_read (file, error);
  return flowsig_fail (error, FILE,
      "%s %s before its first packet (%s); copy or record it again", file->name,
      feof (file->stream) ? "ends" : "is damaged", reason);
}

static gboolean
set_link_type (CaptureFile *file, gint type, GError **error)
{
  file->link_type = type;
  return type == LINK_MIXED || link_type_is_known (type) ||
      flowsig_fail (error, FILE,
          "%s has the link type %s, which cannot be read; record on an "
          "Ethernet, loopback or raw IP interface, or with 'tcpdump -i any'",
          file->name, pcap_datalink_val_to_description_or_dlt (type));
}

static gboolean
open_pcap (CaptureFile *file, GError **error)
{
  gchar reason[PCAP_ERRBUF_SIZE] = "";

  file->pcap = pcap_fopen_offline_with_tstamp_precision (
      file->stream, PCAP_TSTAMP_PRECISION_NANO, reason);
  if (!file->pcap)
    return refuse_start (file, reason, error);

  /* libpcap gives this one a number that depends on the system. */
  gint type = pcap_datalink (file->pcap);
  return set_link_type (file, type == DLT_RAW ? LINK_RAW : type, error);
}

static gboolean
open_pcapng (CaptureFile *file, GError **error)
{
  const gchar *problem;

  file->pcapng = pcapng_new (file->stream);
  if (!pcapng_next (file->pcapng, &file->first, &problem) && problem)
    return refuse_start (file, problem, error);
  return set_link_type (file, pcapng_get_link_type (file->pcapng), error);
}

static gboolean
open_rtpdump (CaptureFile *file, GError **error)
{
  gchar line[256];
  guint8 header[RTPDUMP_HEADER_SIZE];

  if (!fgets (line, sizeof line, file->stream) || !strchr (line, '\n') ||
      fread (header, sizeof header, 1, file->stream) != 1)
    return refuse_start (file, "rtpdump's header is incomplete", error);
  file->link_type = LINK_RTPDUMP;
  file->rtpdump_start =
      (gint64) flowsig_read_be (header, 4) * NANOSECONDS_A_SECOND +
      (gint64) flowsig_read_be (header + 4, 4) % G_USEC_PER_SEC * 1000;
  return TRUE;
}

static gboolean
open_format (CaptureFile *file, GError **error)
{
  if (is_for_libpcap (file))
    return open_pcap (file, error);
  if (starts_with (file, "\n\r\r\n"))
    return open_pcapng (file, error);
  if (starts_with (file, RTPDUMP_MAGIC))
    return open_rtpdump (file, error);
  file->link_type = LINK_RFC_4571;
  return is_rfc_4571 (file) || refuse_content (file, error);
}

static gboolean
open_path (CaptureFile *file, const gchar *path, GError **error)
{
  gboolean is_stdin = strcmp (path, "-") == 0;
  struct stat about;

  file->name = g_strdup (is_stdin ? "standard input" : path);
  file->fd = is_stdin ? fcntl (STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open (path, O_RDONLY | O_CLOEXEC);
  if (file->fd < 0 || fstat (file->fd, &about) != 0) {
    file->read_errno = errno;
    return fail_to_read (file, error);
  }
  if (isatty (file->fd))
    return flowsig_fail (error, FILE,
        "%s is a terminal; name a capture, or pipe one in", file->name);
  if (S_ISREG (about.st_mode))
    file->status->total_bytes =
        MAX (file->status->total_bytes, (guint64) about.st_size);

  file->stream =
      fopencookie (file, "r", (cookie_io_functions_t){ .read = read_stream });
  if (!file->stream) {
    file->read_errno = errno;
    return fail_to_read (file, error);
  }
  (void) setvbuf (file->stream, file->buffer, _IOFBF, sizeof file->buffer);
  return TRUE;
}

CaptureFile *
capture_file_open (const gchar *path, CaptureStatus *status, GError **error)
{
  g_autoptr (CaptureFile) file = g_new0 (CaptureFile, 1);

  file->status = status;
  file->head = g_byte_array_new ();
  if (!open_path (file, path, error))
    return NULL;

  return open_format (file, error) ? g_steal_pointer (&file) : NULL;
}

void
capture_file_free (CaptureFile *file)
{
  if (file->pcap)
    pcap_close (file->pcap);
  else if (file->stream)
    (void) fclose (file->stream);
  g_clear_pointer (&file->pcapng, pcapng_free);
  if (file->fd >= 0)
    close (file->fd);
  g_byte_array_unref (file->head);
  g_free (file->name);
  g_free (file);
}

gint
capture_file_get_link_type (CaptureFile *file)
{
  return file->link_type;
}

/* The end of the file is no damage. Returns FALSE. */
static gboolean
stop_reading (CaptureFile *file, const gchar *reason, GError **error)
{
  if (file->read_errno != 0)
    return FALSE;
  if (!feof (file->stream))
    return flowsig_fail (error, FILE,
        "%s is damaged after frame %" G_GUINT64_FORMAT
        " (%s); copy it again, or keep the part before that with editcap",
        file->name, file->frames, reason);
  file->status->cut_off = TRUE;
  return FALSE;
}

/* Both formats of bare packets start each with a size. */
static gboolean
next_packet (CaptureFile *file, Frame *frame, GError **error)
{
  gboolean is_rtpdump = file->link_type == LINK_RTPDUMP;
  guint8 header[RTPDUMP_RECORD_SIZE] = { 0 };
  gsize header_size = is_rtpdump ? sizeof header : RFC_4571_LENGTH_SIZE;
  gsize count = fread (header, 1, header_size, file->stream);
  gsize size = flowsig_read_be (header, 2) - (is_rtpdump ? sizeof header : 0);

  if (count == 0)
    return FALSE;
  if (count < header_size || size > sizeof file->packet ||
      fread (file->packet, 1, size, file->stream) < size)
    return stop_reading (file, "a packet's size is impossible", error);
  *frame = (Frame){ { file->packet, size },
    MAX (size, flowsig_read_be (header + 2, 2)),
    is_rtpdump ? file->rtpdump_start +
            (gint64) flowsig_read_be (header + 4, 4) * 1000000
               : -1,
    file->link_type };
  return TRUE;
}

static gboolean
next_pcapng (CaptureFile *file, Frame *frame, GError **error)
{
  const gchar *problem;

  if (file->frames == 0) {
    *frame = file->first;
    return frame->bytes.data != NULL;
  }
  return pcapng_next (file->pcapng, frame, &problem) ||
      (problem && stop_reading (file, problem, error));
}

static gint64
nanoseconds_of (const struct timeval *time)
{
  /* pcap's seconds are unsigned, but libpcap reads those past 2038 as negative.
   */
  gint64 seconds = time->tv_sec < 0 ? (guint32) time->tv_sec
                                    : MIN (time->tv_sec, G_MAXUINT32);

  return seconds * NANOSECONDS_A_SECOND +
      CLAMP (time->tv_usec, 0, NANOSECONDS_A_SECOND - 1);
}

static gboolean
next_pcap (CaptureFile *file, Frame *frame, GError **error)
{
  struct pcap_pkthdr *header;
  const guint8 *data;
  gint result = pcap_next_ex (file->pcap, &header, &data);

  if (result == 1) {
    *frame =
        (Frame){ { data, header->caplen }, MAX (header->len, header->caplen),
          nanoseconds_of (&header->ts), file->link_type };
    return TRUE;
  }
  return result != PCAP_ERROR_BREAK &&
      stop_reading (file, pcap_geterr (file->pcap), error);
}

gboolean
capture_file_next (CaptureFile *file, Frame *frame, GError **error)
{
  if ((file->pcap            ? next_pcap
              : file->pcapng ? next_pcapng
                             : next_packet) (file, frame, error)) {
    file->frames++;
    file->status->frames++;
    return TRUE;
  }
  return file->read_errno != 0 && fail_to_read (file, error);
}
