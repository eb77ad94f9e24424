/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the module's files share. */
#pragma once

#include "media/container.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

typedef struct
{
  const gchar *demuxer;
  const gchar *muxer;
  const gchar *name;
} Format;

typedef struct
{
  Container parent;
  gchar *path;
  const Format *format;
  AVIOContext *io;
  AVFormatContext *context;
  /* The time that is 0 to a player. */
  gint64 start;
  /* For samples without times: each track's next. */
  gint64 clocks[CONTAINER_MAX_TRACKS];
  /* Entries of the index that have not been tried yet. */
  gint64 n_indexed;
  guint64 sample_bytes;
} Demuxer;

struct _Muxer
{
  /* NULL if the tracks come as RTP. */
  const Demuxer *source;
  AVFormatContext *context;
  gchar *name;
  gint64 start;
  /* For each of the source's tracks, or NULL if it is not copied. */
  AVStream *streams[CONTAINER_MAX_TRACKS];
  gint64 decode_times[CONTAINER_MAX_TRACKS];
  guint n_tracks;
};

Muxer *muxer_create (Container *container, const gchar *path, const gchar *name,
    gint64 start, GError **error);
gboolean muxer_write (Muxer *self, const Sample *sample, GError **error);
gboolean muxer_finish (Muxer *self, GError **error);
void muxer_free (Muxer *self);

Depayloader *depayloader_create (const RtpTrack *track, GError **error);
void depayloader_push (Depayloader *self, FlowsigSlice payload,
    guint32 timestamp, gboolean marker, GPtrArray *parts);
GBytes *depayloader_find_sets (Depayloader *self, GBytes *frame);
const AVCodecParameters *depayloader_get_codec (const Depayloader *self);
void depayloader_free (Depayloader *self);

Muxer *muxer_create_for_rtp (const RtpTrack *tracks, guint n_tracks,
    const gchar *path, const gchar *name, gboolean is_long, GError **error);
gboolean muxer_write_frame (
    Muxer *self, guint track, const CodedFrame *frame, GError **error);

/* A copy with the padding that libav reads into, or NULL. */
AVPacket *libav_packet_new (GBytes *data);

/* Keeps libav off the terminal, and forgets its last complaint. */
void libav_listen (void);

/* Gives libav's last complaint as the reason, or else the code's meaning. */
gboolean libav_fail (GError **error, gint code, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

/* Side data moved from the stream to its parameters. */
#define HAS_CODED_SIDE_DATA \
  (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT (60, 30, 100))
