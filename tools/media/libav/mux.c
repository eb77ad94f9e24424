/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writing a demuxer's samples again, without touching their coding. */
#include "media/libav/libav.h"

#include <libavutil/avstring.h>

static const gchar muxers[] =
    "mp4,mov,ipod,matroska,webm,mpegts,flv,ogg,opus,ivf,h264,hevc,adts";

/* MP4's muxer makes these again, from the timecode and the chapters. */
static gboolean
is_made_from_metadata (const Demuxer *source, const AVStream *stream)
{
  const AVCodecParameters *codec = stream->codecpar;

  return source->parent.has_edit_lists &&
      codec->codec_type == AVMEDIA_TYPE_DATA &&
      (codec->codec_tag == MKTAG ('t', 'm', 'c', 'd') ||
          (codec->codec_tag == MKTAG ('t', 'e', 'x', 't') &&
              source->context->nb_chapters > 0));
}

static AVStream *
copy_stream (AVFormatContext *context, const AVStream *from)
{
  AVStream *to = avformat_new_stream (context, NULL);

  if (!to || avcodec_parameters_copy (to->codecpar, from->codecpar) < 0)
    return NULL;
  if (!context->oformat->codec_tag ||
      av_codec_get_id (context->oformat->codec_tag, to->codecpar->codec_tag) !=
          to->codecpar->codec_id ||
      av_match_name (context->oformat->name, "matroska,flv"))
    to->codecpar->codec_tag = 0;
  to->time_base = from->time_base;
  to->disposition = from->disposition;
  to->sample_aspect_ratio = from->sample_aspect_ratio;
  to->avg_frame_rate = from->avg_frame_rate;
  av_dict_copy (&to->metadata, from->metadata, 0);
#if !HAS_CODED_SIDE_DATA
  for (gint i = 0; i < from->nb_side_data; i++) {
    const AVPacketSideData *side = &from->side_data[i];
    guint8 *copy = av_stream_new_side_data (to, side->type, side->size);

    if (!copy)
      return NULL;
    memcpy (copy, side->data, side->size);
  }
#endif
  return to;
}

static gint64
shift (const Muxer *self, gint64 time, AVRational unit)
{
  return time == AV_NOPTS_VALUE
      ? time
      : av_sat_sub64 (time, av_rescale_q (self->start, AV_TIME_BASE_Q, unit));
}

static gboolean
copy_chapters (Muxer *self)
{
  const AVFormatContext *from = self->source->context;
  gint count = 0;

  for (guint i = 0; i < from->nb_chapters; i++) {
    const AVChapter *old = from->chapters[i];
    AVChapter *chapter = av_mallocz (sizeof *chapter);

    if (!chapter ||
        av_dynarray_add_nofree (&self->context->chapters, &count, chapter) <
            0) {
      av_free (chapter);
      return FALSE;
    }
    *chapter = (AVChapter){ old->id, old->time_base,
      MAX (shift (self, old->start, old->time_base), 0),
      MAX (shift (self, old->end, old->time_base), 0) };
    av_dict_copy (&chapter->metadata, old->metadata, 0);
    self->context->nb_chapters = (guint) count;
  }
  return TRUE;
}

static gint
start_writing (Muxer *self, const gchar *path)
{
  const Demuxer *source = self->source;
  const AVOutputFormat *format = av_guess_format (NULL, self->name, NULL);
  g_autofree gchar *url = g_strconcat ("file:", path, NULL);

  if (!format || !av_match_name (format->name, muxers))
    format = av_guess_format (source->format->muxer, NULL, NULL);

  gint result =
      avformat_alloc_output_context2 (&self->context, format, NULL, url);
  if (result < 0)
    return result;
  /* Older versions call Opus in MP4 that. */
  self->context->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
  av_dict_copy (&self->context->metadata, source->context->metadata, 0);
  for (; self->n_tracks < source->parent.n_tracks; self->n_tracks++) {
    const AVStream *stream = source->context->streams[self->n_tracks];

    if (!is_made_from_metadata (source, stream) &&
        !(self->streams[self->n_tracks] = copy_stream (self->context, stream)))
      return AVERROR (ENOMEM);
  }
  if (!copy_chapters (self))
    return AVERROR (ENOMEM);
  result = avio_open (&self->context->pb, url, AVIO_FLAG_WRITE);
  return result < 0 ? result : avformat_write_header (self->context, NULL);
}

Muxer *
muxer_create (Container *container, const gchar *path, const gchar *name,
    gint64 start, GError **error)
{
  Muxer *self = g_new (Muxer, 1);
  const Demuxer *source = (Demuxer *) container;

  *self = (Muxer){ source, NULL, g_strdup (name), source->start + start };

  gint result = start_writing (self, path);
  if (result >= 0)
    return self;
  libav_fail (error, result,
      "cannot write these tracks to %s; give it the ending of the input, or "
      ".mkv",
      name);
  muxer_free (self);
  return NULL;
}

static gint
fill_packet (Muxer *self, const Sample *sample, AVPacket *packet)
{
  AVRational unit = self->source->context->streams[sample->track]->time_base;
  const AVStream *stream = self->streams[sample->track];
  gsize size = g_bytes_get_size (sample->data);
  gint result = av_new_packet (packet, (gint) size);

  if (result < 0 ||
      (result = av_packet_copy_props (packet, sample->packet)) < 0)
    return result;
  if (size > 0)
    memcpy (packet->data, g_bytes_get_data (sample->data, NULL), size);
  if (!self->source->parent.has_times)
    packet->pts = packet->dts =
        av_rescale_q (sample->time + self->source->start, AV_TIME_BASE_Q, unit);
  packet->pts = shift (self, packet->pts, unit);
  packet->dts = shift (self, packet->dts, unit);
  /* Without one, MP4's edit list would end before a last sample. */
  gint64 *previous = &self->decode_times[sample->track];
  if (packet->duration == 0 && *previous > 0 &&
      sample->decode_time > *previous &&
      self->source->parent.tracks[sample->track].codec)
    packet->duration =
        av_rescale_q (sample->decode_time - *previous, AV_TIME_BASE_Q, unit);
  *previous = sample->decode_time;
  packet->stream_index = stream->index;
  av_packet_rescale_ts (packet, unit, stream->time_base);
  return 0;
}

gboolean
muxer_write (Muxer *self, const Sample *sample, GError **error)
{
  if (sample->track >= self->n_tracks) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
        "a track begins in the middle of %s; remux it with 'ffmpeg "
        "-analyzeduration 1G -probesize 1G -i IN -map 0 -c copy OUT.mkv'",
        self->source->path);
    return FALSE;
  }
  if (!self->streams[sample->track])
    return TRUE;

  AVPacket *packet = av_packet_alloc ();
  gint result = fill_packet (self, sample, packet);
  if (result >= 0)
    result = av_interleaved_write_frame (self->context, packet);
  av_packet_free (&packet);
  return result >= 0 ||
      libav_fail (error, result, "cannot write %s", self->name);
}

gboolean
muxer_finish (Muxer *self, GError **error)
{
  gint result = av_write_trailer (self->context);

  if (result >= 0)
    result = avio_closep (&self->context->pb);
  return result >= 0 ||
      libav_fail (error, result, "cannot write %s", self->name);
}

void
muxer_free (Muxer *self)
{
  if (self->context)
    avio_closep (&self->context->pb);
  avformat_free_context (self->context);
  g_free (self->name);
  g_free (self);
}
