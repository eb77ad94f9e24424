/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writing the frames that came out of RTP. */
#include "media/libav/libav.h"

/* How long a track waits in memory for another that has fallen silent. */
#define MAX_INTERLEAVING AV_TIME_BASE

AVPacket *
libav_packet_new (GBytes *data)
{
  AVPacket *packet = av_packet_alloc ();
  gsize size = g_bytes_get_size (data);

  if (packet && av_new_packet (packet, (gint) size) < 0)
    av_packet_free (&packet);
  if (packet && size > 0)
    memcpy (packet->data, g_bytes_get_data (data, NULL), size);
  return packet;
}

static gint
set_config (AVCodecParameters *codec, gconstpointer data, gsize size)
{
  av_freep (&codec->extradata);
  if (!(codec->extradata = av_mallocz (size + AV_INPUT_BUFFER_PADDING_SIZE)))
    return AVERROR (ENOMEM);
  memcpy (codec->extradata, data, size);
  codec->extradata_size = (gint) size;
  return 0;
}

/* A parser finds it without decoding. */
static void
set_size (AVCodecParameters *codec, GBytes *frame)
{
  AVCodecParserContext *parser = av_parser_init ((gint) codec->codec_id);
  AVCodecContext *context = avcodec_alloc_context3 (NULL);
  AVPacket *packet = libav_packet_new (frame);
  guint8 *out;
  gint out_size;

  if (parser && context && packet) {
    context->codec_id = codec->codec_id;
    parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    av_parser_parse2 (
        parser, context, &out, &out_size, packet->data, packet->size, 0, 0, 0);
    codec->width = parser->width;
    codec->height = parser->height;
  }
  av_packet_free (&packet);
  avcodec_free_context (&context);
  av_parser_close (parser);
}

static gint
add_stream (Muxer *self, const RtpTrack *track)
{
  /* RFC 7845's header, which RTP does without. */
  const guint8 opus[19] = { 'O', 'p', 'u', 's', 'H', 'e', 'a', 'd', 1,
    (guint8) track->channels, 0, 0, 0x80, 0xbb };
  AVStream *stream = avformat_new_stream (self->context, NULL);
  Depayloader *depayloader = depayloader_create (track, NULL);
  gint result = stream && depayloader
      ? avcodec_parameters_copy (
            stream->codecpar, depayloader_get_codec (depayloader))
      : AVERROR (ENOMEM);

  g_clear_pointer (&depayloader, depayloader_free);
  if (result < 0)
    return result;

  AVCodecParameters *codec = stream->codecpar;
  self->decode_times[self->n_tracks] = G_MININT64;
  self->streams[self->n_tracks++] = stream;
  stream->time_base = (AVRational){ 1, (gint) track->rate };
  codec->video_delay = (gint) track->reordering;
  codec->bits_per_coded_sample = av_get_bits_per_sample (codec->codec_id);
  if (!track->channels)
    set_size (codec, track->first_frame);
  if (codec->codec_id == AV_CODEC_ID_OPUS)
    return set_config (codec, opus, sizeof opus);
  return track->config
      ? set_config (codec, g_bytes_get_data (track->config, NULL),
            g_bytes_get_size (track->config))
      : 0;
}

Muxer *
muxer_create_for_rtp (const RtpTrack *tracks, guint n_tracks, const gchar *path,
    const gchar *name, gboolean is_long, GError **error)
{
  Muxer *self = g_new (Muxer, 1);
  g_autofree gchar *url = g_strconcat ("file:", path, NULL);
  AVDictionary *options = NULL;

  *self = (Muxer){ .name = g_strdup (name) };
  gint result = avformat_alloc_output_context2 (&self->context,
      av_guess_format (NULL, strrchr (name, '.'), NULL), NULL, url);
  for (guint i = 0; i < n_tracks && result >= 0; i++)
    result = add_stream (self, &tracks[i]);
  if (result >= 0) {
    /* Older versions call Opus in MP4 that. */
    self->context->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    self->context->max_interleave_delta = MAX_INTERLEAVING;
    result = avio_open (&self->context->pb, url, AVIO_FLAG_WRITE);
  }
  if (is_long)
    av_dict_parse_string (&options,
        "movflags=delay_moov frag_size=4000000 frag_duration=60000000", "=",
        " ", 0);
  if (result >= 0)
    result = avformat_write_header (self->context, &options);
  av_dict_free (&options);
  if (result >= 0)
    return self;
  libav_fail (error, result, "cannot write these tracks to %s", name);
  muxer_free (self);
  return NULL;
}

gboolean
muxer_write_frame (
    Muxer *self, guint track, const CodedFrame *frame, GError **error)
{
  AVRational unit = self->streams[track]->time_base;
  AVPacket *packet = libav_packet_new (frame->data);
  gint result = AVERROR (ENOMEM);

  if (packet) {
    packet->stream_index = (gint) track;
    packet->flags = frame->is_key ? AV_PKT_FLAG_KEY : 0;
    packet->pts = frame->time;
    packet->dts = frame->decode_time;
    packet->duration = frame->duration;
    av_packet_rescale_ts (packet, AV_TIME_BASE_Q, unit);
    /* Muxers refuse times that stand still, which senders do not. */
    packet->dts = MAX (packet->dts, self->decode_times[track] + 1);
    packet->pts = MAX (packet->pts, packet->dts);
    self->decode_times[track] = packet->dts;
    result = av_interleaved_write_frame (self->context, packet);
  }
  av_packet_free (&packet);
  return result >= 0 ||
      libav_fail (error, result, "cannot write %s", self->name);
}
