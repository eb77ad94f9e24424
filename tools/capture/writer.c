/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/writer.h"

#include "base/bytes.h"
#include "base/error.h"
#include "capture/flow.h"
#include "capture/pcapng.h"
#include "command.h"
#include "output.h"

#include <unistd.h>

#if HAVE_LIBPCAP
#include <pcap/pcap.h>
#endif

struct _CaptureWriter
{
  Output *output;
  gint link_type;
  /* Owns the output's stream, from the first frame of a pcap file on. */
  struct pcap_dumper *dumper;
  /* The link types of pcapng's interfaces. */
  GPtrArray *links;
  /* The time that rtpdump counts from, or -1. */
  gint64 start;
};

static gboolean
is_capture (const gchar *path)
{
  CaptureStatus status = { 0 };
  g_autoptr (CaptureFile) file = capture_file_open (path, &status, NULL);

  return file != NULL;
}

CaptureWriter *
capture_writer_open (const gchar *path, gint link_type,
    const gchar *const *inputs, gsize n_inputs, GError **error)
{
  static const OutputKind kind = { "capture", is_capture };
  g_autoptr (Output) output =
      output_open (path, &kind, inputs, n_inputs, error);

  if (!output)
    return NULL;
  if (isatty (fileno (output->stream)))
    return flowsig_fail_null (error, FILE,
        "%s is a terminal; name a file for the capture, or pipe it on",
        output->name);
  return g_memdup2 (&(CaptureWriter){ g_steal_pointer (&output), link_type,
                        .links = g_ptr_array_new (), .start = -1 },
      sizeof (CaptureWriter));
}

void
capture_writer_free (CaptureWriter *writer)
{
#if HAVE_LIBPCAP
  if (writer->dumper)
    pcap_dump_close (writer->dumper);
#endif
  if (writer->dumper)
    writer->output->stream = NULL;
  output_free (writer->output);
  g_ptr_array_unref (writer->links);
  g_free (writer);
}

static void
put_number (CaptureWriter *writer, gsize size, guint64 value)
{
  guint8 bytes[8];

  flowsig_write_be (bytes, size, value);
  (void) fwrite (bytes, 1, size, writer->output->stream);
}

static void
put_words (CaptureWriter *writer, const guint64 *words, gsize count)
{
  for (gsize i = 0; i < count; i++)
    put_number (writer, 4, words[i]);
}

#define PUT_WORDS(writer, ...)                         \
  put_words (writer, (const guint64[]){ __VA_ARGS__ }, \
      sizeof ((const guint64[]){ __VA_ARGS__ }) / sizeof (guint64))

static void
put_packet (CaptureWriter *writer, const Frame *frame)
{
  gint64 time = frame->nanoseconds;
  gsize size = frame->bytes.size;

  if (writer->link_type == LINK_RTPDUMP && writer->start < 0) {
    writer->start = time - time % 1000;
    (void) fputs (RTPDUMP_MAGIC "0.0.0.0/0\n", writer->output->stream);
    PUT_WORDS (writer, time / NANOSECONDS_A_SECOND,
        time % NANOSECONDS_A_SECOND / 1000, 0, 0);
  }
  if (writer->link_type == LINK_RTPDUMP) {
    put_number (writer, 2, RTPDUMP_RECORD_SIZE + size);
    put_number (writer, 2, may_be_rtcp (frame->bytes) ? 0 : frame->wire_size);
    put_number (writer, 4, (guint64) MAX (time - writer->start, 0) / 1000000);
  } else {
    put_number (writer, RFC_4571_LENGTH_SIZE, size);
  }
  if (size > 0)
    (void) fwrite (frame->bytes.data, 1, size, writer->output->stream);
}

/* Big-endian, with one interface for each link type. */
static void
put_pcapng (CaptureWriter *writer, const Frame *frame)
{
  gpointer link = GINT_TO_POINTER (frame->link_type);
  gsize size = frame->bytes.size, padding = -size % 4;
  guint id = writer->links->len;

  if (id == 0)
    PUT_WORDS (writer, PCAPNG_SECTION, 28, PCAPNG_BYTE_ORDER, 1 << 16,
        G_MAXUINT32, G_MAXUINT32, 28);
  if (!g_ptr_array_find (writer->links, link, &id)) {
    g_ptr_array_add (writer->links, link);
    PUT_WORDS (writer, PCAPNG_INTERFACE, 32, (guint64) frame->link_type << 16,
        MAX_FRAME_SIZE, PCAPNG_TIME_UNIT << 16 | 1, 9 << 24, 0, 32);
  }
  PUT_WORDS (writer, PCAPNG_PACKET, 32 + size + padding, id,
      frame->nanoseconds >> 32, frame->nanoseconds, size, frame->wire_size);
  (void) fwrite (frame->bytes.data, 1, size, writer->output->stream);
  put_number (writer, padding, 0);
  put_number (writer, 4, 32 + size + padding);
}

static void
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
      return;
    writer->dumper = pcap_dump_fopen (format, writer->output->stream);
    pcap_close (format);
  }
  if (writer->dumper)
    pcap_dump ((u_char *) writer->dumper, &header, frame->bytes.data);
#endif
}

gboolean
capture_writer_add (CaptureWriter *writer, const Frame *frame, GError **error)
{
  if (writer->link_type == LINK_MIXED ? frame->link_type < 0
                                      : frame->link_type != writer->link_type)
    return flowsig_fail (error, FILE,
        "the frames change their link type or format, which one output cannot "
        "follow; join pcap and pcapng files with mergecap first, and give "
        "others one at a time");
  if (writer->link_type == LINK_MIXED)
    put_pcapng (writer, frame);
  else if (writer->link_type < 0)
    put_packet (writer, frame);
  else
    put_pcap (writer, frame);
  return (!ferror (writer->output->stream) &&
             (writer->link_type < 0 || writer->dumper)) ||
      output_fail (writer->output, error);
}

gboolean
capture_writer_commit (CaptureWriter *writer, GError **error)
{
  return output_commit (writer->output, error);
}

void
capture_writer_announce (CaptureWriter *writer, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  if (writer->output->is_stdout)
    complain ("%s", line);
  else
    print_line ("%s", line);
}
