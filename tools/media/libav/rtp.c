/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* libavformat's depayloaders, which only its SDP demuxer leads to. That reads a
 * description and RTP headers that are made here, and opens no socket. */
#include "media/libav/libav.h"

#include <libavcodec/bsf.h>
#include <libavutil/intreadwrite.h>

#define HEADER_SIZE 12
#define PAYLOAD_TYPE 96
#define BUFFER_SIZE 4096

struct _Depayloader
{
  AVIOContext *io;
  AVFormatContext *context;
  /* What the demuxer reads next, and the error that it gets after that. */
  GByteArray *input;
  gint exhausted;
  guint16 seq;
};

static int
read_input (void *opaque, uint8_t *to, int room)
{
  Depayloader *self = opaque;
  guint size = MIN (self->input->len, (guint) room);

  if (size == 0)
    return self->exhausted;
  memcpy (to, self->input->data, size);
  g_byte_array_remove_range (self->input, 0, size);
  return (int) size;
}

static GByteArray *
describe (const RtpTrack *track)
{
  GString *sdp = g_string_new (NULL);

  g_string_printf (sdp, "v=0\nm=%s 0 RTP/AVP %d\na=rtpmap:%d %s/%u",
      track->channels ? "audio" : "video", PAYLOAD_TYPE, PAYLOAD_TYPE,
      track->encoding, track->rate);
  if (track->channels)
    g_string_append_printf (sdp, "/%u", track->channels);
  if (track->channels && track->config)
    g_string_append_printf (sdp,
        "\na=fmtp:%d mode=AAC-hbr;sizelength=13;indexlength=3", PAYLOAD_TYPE);
  g_string_append_c (sdp, '\n');
  return g_bytes_unref_to_array (g_string_free_to_bytes (sdp));
}

Depayloader *
depayloader_create (const RtpTrack *track, GError **error)
{
  Depayloader *self = g_new (Depayloader, 1);
  const AVInputFormat *format = av_find_input_format ("sdp");
  AVDictionary *options = NULL;
  gint result = AVERROR_DEMUXER_NOT_FOUND;

  libav_listen ();
  *self = (Depayloader){ avio_alloc_context (av_malloc (BUFFER_SIZE),
                             BUFFER_SIZE, 0, self, read_input, NULL, NULL),
    avformat_alloc_context (), describe (track), AVERROR_EOF };
  self->context->pb = self->io;
  av_dict_parse_string (&options,
      "sdp_flags=custom_io protocol_whitelist=none reorder_queue_size=0 "
      "fflags=noparse+nofillin",
      "=", " ", 0);
  if (format)
    result = avformat_open_input (&self->context, "", format, &options);
  av_dict_free (&options);
  if (result < 0 || self->context->nb_streams != 1) {
    libav_fail (error, result, "this FFmpeg cannot read %s in RTP; use another",
        track->encoding);
    depayloader_free (self);
    return NULL;
  }

  /* A writable context reads a packet at a time. The receiver reports that are
   * written to it go nowhere. */
  self->io->write_flag = 1;
  self->io->buf_ptr = self->io->buf_ptr_max = self->io->buffer;
  self->io->buf_end = self->io->buffer + self->io->buffer_size;
  self->exhausted = AVERROR (EAGAIN);
  return self;
}

void
depayloader_push (Depayloader *self, FlowsigSlice payload, guint32 timestamp,
    gboolean marker, GPtrArray *parts)
{
  guint8 header[HEADER_SIZE] = { 0x80, PAYLOAD_TYPE | (marker ? 0x80 : 0) };
  AVPacket *packet = av_packet_alloc ();

  self->seq++;
  AV_WB16 (header + 2, self->seq);
  AV_WB32 (header + 4, timestamp);
  g_byte_array_set_size (self->input, 0);
  g_byte_array_append (self->input, header, sizeof header);
  g_byte_array_append (self->input, payload.data, (guint) payload.size);
  for (; av_read_frame (self->context, packet) >= 0; av_packet_unref (packet))
    if (packet->size > 0)
      g_ptr_array_add (parts, g_bytes_new (packet->data, (gsize) packet->size));
  av_packet_free (&packet);
}

const AVCodecParameters *
depayloader_get_codec (const Depayloader *self)
{
  return self->context->streams[0]->codecpar;
}

GBytes *
depayloader_find_sets (Depayloader *self, GBytes *frame)
{
  const AVBitStreamFilter *kind = av_bsf_get_by_name ("extract_extradata");
  AVPacket *packet = libav_packet_new (frame);
  AVBSFContext *filter = NULL;
  const guint8 *data = NULL;
  gsize size = 0;

  if (kind && packet && av_bsf_alloc (kind, &filter) >= 0 &&
      avcodec_parameters_copy (filter->par_in, depayloader_get_codec (self)) >=
          0 &&
      av_bsf_init (filter) >= 0 && av_bsf_send_packet (filter, packet) >= 0 &&
      av_bsf_receive_packet (filter, packet) >= 0)
    data = av_packet_get_side_data (packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

  GBytes *sets = data ? g_bytes_new (data, size) : NULL;
  av_bsf_free (&filter);
  av_packet_free (&packet);
  return sets;
}

void
depayloader_free (Depayloader *self)
{
  avformat_close_input (&self->context);
  av_freep (&self->io->buffer);
  avio_context_free (&self->io);
  g_byte_array_unref (self->input);
  g_free (self);
}
