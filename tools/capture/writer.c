/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/writer.h"

#include "base/bytes.h"
#include "command.h"
#include "output.h"

#if HAVE_LIBPCAP
#include <pcap/pcap.h>
#endif

struct _CaptureWriter
{
  Output *output;
  gint link_type;
  /* Owns the output's stream, from the first frame of a pcap file on. */
  struct pcap_dumper *dumper;
};

CaptureWriter *
capture_writer_open (const gchar *path, gint link_type,
    const gchar *const *inputs, gsize n_inputs, GError **error)
{
  Output *output = output_open (path, inputs, n_inputs, error);

  return output ? g_memdup2 (&(CaptureWriter){ output, link_type },
                      sizeof (CaptureWriter))
                : NULL;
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
  g_free (writer);
}

static gboolean
put_rfc_4571 (CaptureWriter *writer, FlowsigSlice packet)
{
  guint8 length[RFC_4571_LENGTH_SIZE];

  flowsig_write_be (length, sizeof length, packet.size);
  return fwrite (length, sizeof length, 1, writer->output->stream) == 1 &&
      (packet.size == 0 ||
          fwrite (packet.data, packet.size, 1, writer->output->stream) == 1);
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
    writer->dumper = pcap_dump_fopen (format, writer->output->stream);
    pcap_close (format);
  }
  if (writer->dumper)
    pcap_dump ((u_char *) writer->dumper, &header, frame->bytes.data);
#endif
  return writer->dumper && !ferror (writer->output->stream);
}

gboolean
capture_writer_add (CaptureWriter *writer, const Frame *frame, GError **error)
{
  gboolean written = writer->link_type == LINK_RFC_4571
      ? put_rfc_4571 (writer, frame->bytes)
      : put_pcap (writer, frame);

  return written || output_fail (writer->output, error);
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
