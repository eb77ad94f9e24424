/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading, with the demuxers that players use. */
#include "media/libav/libav.h"

#include <libavutil/display.h>
#include <libavutil/intreadwrite.h>
#include <math.h>

#define MAX_PIXELS (16384 * 8704)
#define MAX_REPEATS 8
#define SURE_SCORE (AVPROBE_SCORE_MAX * 3 / 4)
/* About 290 years, which keeps sums of times from overflowing. */
#define MAX_TIME (G_GINT64_CONSTANT (1) << 53)

/* Plain containers only: a playlist would open other files and addresses. */
static const Format formats[] = {
  { "mov", "mp4", "MP4" },
  { "matroska", "matroska", "Matroska" },
  { "mpegts", "mpegts", "MPEG-TS" },
  { "flv", "flv", "FLV" },
  { "ogg", "ogg", "Ogg" },
  { "ivf", "ivf", "IVF" },
  { "h264", "h264", "raw H.264" },
  { "hevc", "hevc", "raw H.265" },
  { "aac", "adts", "ADTS" },
};

/* libav has one log for the whole process. */
static gchar complaint[256];
/* MP4's demuxer skips the samples of a track's second codec, and only warns. */
static gboolean skips_a_codec;

static void
note_complaint (void *source, int level, const char *format, va_list arguments)
{
  const AVClass *class = source ? *(const AVClass **) source : NULL;

  skips_a_codec |= g_str_has_prefix (format, "multiple fourcc");
  if (level <= AV_LOG_ERROR && class == avformat_get_class ()) {
    g_vsnprintf (complaint, sizeof complaint, format, arguments);
    g_strchomp (complaint);
  }
}

void
libav_listen (void)
{
  av_log_set_callback (note_complaint);
  *complaint = '\0';
}

gboolean
libav_fail (GError **error, gint code, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "%s (%s)", text,
      *complaint ? complaint : av_err2str (code));
  return FALSE;
}

static const Format *
find_format (const AVInputFormat *found)
{
  for (gsize i = 0; found && i < G_N_ELEMENTS (formats); i++)
    if (found == av_find_input_format (formats[i].demuxer))
      return &formats[i];
  return NULL;
}

/* Returns the score. The name has no say. */
static gint
probe (const gchar *path, AVIOContext **io, const AVInputFormat **found)
{
  g_autofree gchar *url = g_strconcat ("file:", path, NULL);

  libav_listen ();
  skips_a_codec = FALSE;
  gint result = avio_open (io, url, AVIO_FLAG_READ);
  return result < 0 ? result
                    : av_probe_input_buffer2 (*io, found, "", NULL, 0, 0);
}

static gboolean
recognizes (const gchar *path, gboolean *is_readable)
{
  AVIOContext *io = NULL;
  const AVInputFormat *found = NULL;
  gint score = probe (path, &io, &found);

  avio_closep (&io);
  *is_readable = score > 0 && find_format (found);
  return score > (*is_readable ? AVPROBE_SCORE_RETRY : SURE_SCORE);
}

static const guint8 *
get_side_data (const AVStream *stream, enum AVPacketSideDataType type)
{
#if HAS_CODED_SIDE_DATA
  const AVPacketSideData *found =
      av_packet_side_data_get (stream->codecpar->coded_side_data,
          stream->codecpar->nb_coded_side_data, type);

  return found ? found->data : NULL;
#else
  return av_stream_get_side_data (stream, type, NULL);
#endif
}

static gchar *
describe_change (const AVStream *stream)
{
  const gint32 *matrix =
      (const gint32 *) get_side_data (stream, AV_PKT_DATA_DISPLAYMATRIX);
  AVRational own = stream->codecpar->sample_aspect_ratio;
  AVRational shown = stream->sample_aspect_ratio;

  if (matrix && (gint64) matrix[0] * matrix[4] < (gint64) matrix[1] * matrix[3])
    return g_strdup ("mirrors the picture");
  if (matrix && (matrix[0] < 0 || matrix[1] != 0 || matrix[3] != 0))
    return g_strdup_printf ("rotates the picture by %.0f degrees",
        fabs (av_display_rotation_get (matrix)));
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 10, 100)
  if (get_side_data (stream, AV_PKT_DATA_FRAME_CROPPING))
    return g_strdup ("crops the picture");
#endif
  if (shown.num > 0 &&
      fabs (av_q2d (shown) / (own.num > 0 ? av_q2d (own) : 1) - 1) > 0.01)
    return g_strdup_printf (
        "sets the pixels' aspect ratio to %d:%d", shown.num, shown.den);
  if (matrix && (matrix[0] != matrix[4] || matrix[6] != 0 || matrix[7] != 0))
    return g_strdup ("stretches or moves the picture");
  return NULL;
}

static FlowsigCodec
find_codec (const AVStream *stream)
{
  static const enum AVCodecID ids[] = {
    [FLOWSIG_CODEC_H264] = AV_CODEC_ID_H264,
    [FLOWSIG_CODEC_H265] = AV_CODEC_ID_HEVC,
    [FLOWSIG_CODEC_VP8] = AV_CODEC_ID_VP8,
    [FLOWSIG_CODEC_OPUS] = AV_CODEC_ID_OPUS,
    [FLOWSIG_CODEC_AAC] = AV_CODEC_ID_AAC,
  };
  FlowsigCodec codec = G_N_ELEMENTS (ids) - 1;

  while (codec > 0 && ids[codec] != stream->codecpar->codec_id)
    codec--;
  return codec;
}

static TrackType
find_type (const AVStream *stream)
{
  switch (stream->codecpar->codec_type) {
    case AVMEDIA_TYPE_VIDEO:
      return TRACK_VIDEO;
    case AVMEDIA_TYPE_AUDIO:
      return TRACK_SOUND;
    case AVMEDIA_TYPE_SUBTITLE:
      return TRACK_SUBTITLES;
    default:
      return TRACK_DATA;
  }
}

/* A stream's codec and configuration can change while it is read. Returns
 * whether they have. */
static gboolean
follow_stream (ContainerTrack *track, const AVStream *stream)
{
  const AVCodecParameters *codec = stream->codecpar;
  g_autoptr (GBytes) config =
      g_bytes_new (codec->extradata, (gsize) codec->extradata_size);

  track->type = find_type (stream);
  track->codec = find_codec (stream);
  track->codec_name = avcodec_get_name (codec->codec_id);
  if (track->config && g_bytes_equal (config, track->config))
    return FALSE;
  g_clear_pointer (&track->config, g_bytes_unref);
  track->config = g_steal_pointer (&config);
  return TRUE;
}

static gboolean
add_tracks (Demuxer *self, GError **error)
{
  Container *container = &self->parent;

  if (self->context->nb_streams > CONTAINER_MAX_TRACKS) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
        "%s has more than %d tracks, which is the limit", self->path,
        CONTAINER_MAX_TRACKS);
    return FALSE;
  }
  for (; container->n_tracks < self->context->nb_streams;
       container->n_tracks++) {
    AVStream *stream = self->context->streams[container->n_tracks];
    ContainerTrack *track = &container->tracks[container->n_tracks];

    follow_stream (track, stream);
    track->size[0] = (guint) stream->codecpar->width;
    track->size[1] = (guint) stream->codecpar->height;
    if (container->has_edit_lists) {
      track->n_samples = (guint64) stream->nb_frames;
      track->n_indexed = (guint64) avformat_index_get_entries_count (stream);
      self->n_indexed += (gint64) track->n_indexed;
    }
  }
  return TRUE;
}

static void
close_container (Container *container)
{
  Demuxer *self = (Demuxer *) container;

  for (guint i = 0; i < container->n_tracks; i++) {
    g_bytes_unref (container->tracks[i].config);
    g_free (container->tracks[i].change);
  }
  avformat_close_input (&self->context);
  avio_closep (&self->io);
  g_free (container->damage);
  g_free (self->path);
  g_free (self);
}

/* Decodes the first pictures, as every player does, for what only they say. */
static gboolean
study_streams (Demuxer *self, GError **error)
{
  Container *container = &self->parent;
  AVDictionary *options[CONTAINER_MAX_TRACKS] = { NULL };
  guint n_known = container->n_tracks;

  for (guint i = 0; i < n_known; i++)
    av_dict_set_int (&options[i], "max_pixels", (gint64) MAX_PIXELS, 0);
  avformat_find_stream_info (self->context, options);
  for (guint i = 0; i < n_known; i++)
    av_dict_free (&options[i]);
  if (!add_tracks (self, error))
    return FALSE;

  for (guint i = 0; i < container->n_tracks; i++) {
    ContainerTrack *track = &container->tracks[i];

    follow_stream (track, self->context->streams[i]);
    if (i >= n_known)
      track->size[0] = track->size[1] = 0;
    if (track->type == TRACK_VIDEO)
      track->change = describe_change (self->context->streams[i]);
  }
  if (self->context->start_time != AV_NOPTS_VALUE)
    self->start = CLAMP (self->context->start_time, -MAX_TIME, MAX_TIME);
  return TRUE;
}

static gboolean
start_reading (Demuxer *self, gboolean shows_all, GError **error)
{
  const AVInputFormat *found = NULL;
  AVDictionary *options = NULL;
  gint result = probe (self->path, &self->io, &found);

  if (result < 0)
    return libav_fail (error, result, "%s cannot be read as media", self->path);
  if (!(self->format = find_format (found))) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
        "%s is in the format '%s', and only MP4, Matroska, WebM, MPEG-TS, FLV, "
        "Ogg, IVF and raw streams are read; name a playlist's segments "
        "instead, or remux with 'ffmpeg -i IN -c copy OUT.mkv'",
        self->path, found->name);
    return FALSE;
  }

  self->parent = (Container){ self->format->name,
    strcmp (found->name, "h264") != 0 && strcmp (found->name, "hevc") != 0,
    self->format == &formats[0],
    .total_bytes = (guint64) avio_size (self->io) };
  self->context = avformat_alloc_context ();
  self->context->pb = self->io;
  av_dict_set (&options, "protocol_whitelist", "none", 0);
  av_dict_set_int (&options, "ignore_editlist", shows_all, 0);
  result = avformat_open_input (&self->context, "", found, &options);
  av_dict_free (&options);
  if (result < 0)
    return libav_fail (error, result,
        self->parent.has_edit_lists
            ? "%s lacks a readable index, so no player opens it. A recorder "
              "that "
              "may lose power should write fragmented MP4 or Matroska, and a "
              "fragment needs its initial segment joined in front"
            : "%s is damaged at its start; copy it again",
        self->path);
  if (skips_a_codec) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
        "a track of %s changes its codec, and some players show what follows, "
        "which cannot be read here; check the files that it was joined from",
        self->path);
    return FALSE;
  }
  return add_tracks (self, error) && study_streams (self, error);
}

static Container *
open_container (const gchar *path, gboolean shows_all, GError **error)
{
  Demuxer *self = g_new0 (Demuxer, 1);

  self->path = g_strdup (path);
  if (start_reading (self, shows_all, error))
    return &self->parent;
  close_container (&self->parent);
  return NULL;
}

static void
note_damage (Demuxer *self)
{
  if (*complaint && avio_feof (self->io))
    self->parent.cut_off = TRUE;
  else if (*complaint && !self->parent.damage)
    self->parent.damage = g_strdup (complaint);
}

/* An index can point past the file's end and then back into it. Some players go
 * on there, so we must too. */
static gint
read_packet (Demuxer *self, AVPacket *packet)
{
  for (;;) {
    gint result = av_read_frame (self->context, packet);

    note_damage (self);
    if (self->n_indexed-- <= 0 || result >= 0)
      return result;
    self->parent.cut_off = TRUE;
  }
}

static gint64
to_microseconds (const AVStream *stream, gint64 time)
{
  time = av_rescale_q (time, stream->time_base, AV_TIME_BASE_Q);
  return CLAMP (time, -MAX_TIME, MAX_TIME);
}

static void
set_times (Demuxer *self, Sample *sample, const AVPacket *packet)
{
  const AVStream *stream = self->context->streams[sample->track];
  gint64 *clock = &self->clocks[sample->track];
  gboolean is_timed = self->parent.has_times;

  sample->duration = to_microseconds (stream, MAX (packet->duration, 0));
  sample->decode_time = is_timed && packet->dts != AV_NOPTS_VALUE
      ? to_microseconds (stream, packet->dts) - self->start
      : *clock;
  sample->time = is_timed && packet->pts != AV_NOPTS_VALUE
      ? to_microseconds (stream, packet->pts) - self->start
      : sample->decode_time;
  *clock = MIN (sample->decode_time + sample->duration, MAX_TIME);
}

static void
take_new_config (AVStream *stream, const AVPacket *packet)
{
  AVCodecParameters *codec = stream->codecpar;
  gsize size;
  const guint8 *data =
      av_packet_get_side_data (packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

  if (!data)
    return;
  av_freep (&codec->extradata);
  codec->extradata = av_mallocz (size + AV_INPUT_BUFFER_PADDING_SIZE);
  codec->extradata_size = codec->extradata ? (gint) size : 0;
  if (codec->extradata)
    memcpy (codec->extradata, data, size);
}

/* Whether the container has a decoder throw some of its sound away. */
static gboolean
is_trimmed (const AVPacket *packet)
{
  gsize size;
  const guint8 *counts =
      av_packet_get_side_data (packet, AV_PKT_DATA_SKIP_SAMPLES, &size);

  return counts && size >= 8 && AV_RL64 (counts) != 0;
}

/* An index can name the same bytes any number of times. */
static gboolean
count_bytes (Demuxer *self, const AVPacket *packet, GError **error)
{
  self->sample_bytes += (guint) packet->size;
  if (self->sample_bytes <= MAX_REPEATS * self->parent.total_bytes)
    return TRUE;
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
      "%s plays its bytes more than %d times over, which is the limit; check "
      "the file that it was edited from",
      self->path, MAX_REPEATS);
  return FALSE;
}

static void
release_buffer (gpointer buffer)
{
  av_buffer_unref ((AVBufferRef **) &buffer);
}

/* A packet may be a small part of its buffer, which a copy does not keep. */
static GBytes *
share_data (const AVPacket *packet)
{
  gsize size = (gsize) packet->size;
  AVBufferRef *buffer = packet->buf && packet->buf->size / 2 <= size
      ? av_buffer_ref (packet->buf)
      : NULL;

  return buffer
      ? g_bytes_new_with_free_func (packet->data, size, release_buffer, buffer)
      : g_bytes_new (packet->data, size);
}

static Sample *
next_sample (Container *container, GError **error)
{
  Demuxer *self = (Demuxer *) container;
  AVPacket *packet = av_packet_alloc ();
  gint result = read_packet (self, packet);

  container->bytes = (guint64) avio_tell (self->io);
  if (result < 0 && result != AVERROR_EOF) {
    if (avio_feof (self->io) && self->io->error == 0)
      container->cut_off = TRUE;
    else
      libav_fail (error, result,
          "%s cannot be read past byte %" G_GUINT64_FORMAT "; copy it again",
          self->path, container->bytes);
  }
  *complaint = '\0';
  if (result < 0 || !add_tracks (self, error) ||
      !count_bytes (self, packet, error)) {
    av_packet_free (&packet);
    return NULL;
  }

  AVStream *stream = self->context->streams[packet->stream_index];
  Sample *sample = g_new (Sample, 1);
  take_new_config (stream, packet);
  *sample = (Sample){ (guint) packet->stream_index, share_data (packet),
    .has_new_config =
        follow_stream (&container->tracks[packet->stream_index], stream),
    .is_hidden = (packet->flags & AV_PKT_FLAG_DISCARD) != 0,
    .is_trimmed = is_trimmed (packet),
    .is_cut_short = packet->flags & AV_PKT_FLAG_CORRUPT &&
        container->has_edit_lists && packet->pos >= 0 &&
        (guint64) packet->pos + (guint) packet->size == container->total_bytes,
    .has_additions = av_packet_get_side_data (packet,
                         AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL, NULL) != NULL,
    .packet = packet };
  container->cut_off |= sample->is_cut_short;
  set_times (self, sample, packet);
  return sample;
}

static void
free_sample (Sample *sample)
{
  av_packet_free ((AVPacket **) &sample->packet);
  g_bytes_unref (sample->data);
  g_free (sample);
}

const ContainerModule flowsig_container_module = { recognizes, open_container,
  next_sample, free_sample, close_container, muxer_create, muxer_write,
  muxer_finish, muxer_free, depayloader_create, depayloader_push,
  depayloader_find_sets, depayloader_free, muxer_create_for_rtp,
  muxer_write_frame };
