/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads and writes media files, through libavformat. That brings over a hundred
 * libraries along, so it is a module, which only a media file makes us load. */
#pragma once

#include <flowsig/flowsig.h>

#define CONTAINER_MAX_TRACKS 64

typedef enum
{
  TRACK_VIDEO,
  TRACK_SOUND,
  TRACK_SUBTITLES,
  /* Timecodes, fonts, telemetry: nothing that a player shows by itself. */
  TRACK_DATA,
} TrackType;

typedef struct
{
  TrackType type;
  /* 0 if it has no room for proofs. */
  FlowsigCodec codec;
  const gchar *codec_name;
  GBytes *config;
  /* What the container says, or 0. */
  guint size[2];
  guint64 n_samples;
  /* Those of them that the demuxer has a place for. */
  guint64 n_indexed;
  /* How the container changes the picture, as in "rotates it", or NULL. */
  gchar *change;
} ContainerTrack;

/* Times are in microseconds from the file's start. */
typedef struct
{
  guint track;
  GBytes *data;
  gint64 time;
  gint64 decode_time;
  gint64 duration;
  /* The track's configuration changes here. */
  gboolean has_new_config;
  /* The container keeps it, or some of its sound, from being played. */
  gboolean is_hidden;
  gboolean is_trimmed;
  /* The file ends within it. */
  gboolean is_cut_short;
  /* It comes with more picture data, such as transparency. */
  gboolean has_additions;
  gpointer packet;
} Sample;

typedef struct
{
  const gchar *format;
  /* A raw stream has no times, so its samples' are made up. */
  gboolean has_times;
  gboolean has_edit_lists;
  /* More may appear while it is read. */
  ContainerTrack tracks[CONTAINER_MAX_TRACKS];
  guint n_tracks;
  guint64 bytes;
  guint64 total_bytes;
  gboolean cut_off;
  /* The demuxer's first complaint before the file's end, or NULL. */
  gchar *damage;
} Container;

typedef struct _Muxer Muxer;
typedef struct _Depayloader Depayloader;

/* A track that comes as RTP. */
typedef struct
{
  /* As SDP names it. */
  const gchar *encoding;
  guint rate;
  /* 0 for video. */
  guint channels;
  /* Parameter sets with start codes, AAC's configuration, or NULL. */
  GBytes *config;
  /* How many frames may come before one that is shown earlier. */
  guint reordering;
  /* The muxer learns the picture's size from it. */
  GBytes *first_frame;
} RtpTrack;

/* Times are in microseconds. */
typedef struct
{
  GBytes *data;
  gint64 time;
  gint64 decode_time;
  gint64 duration;
  gboolean is_key;
} CodedFrame;

typedef struct
{
  /* Whether the content is surely some kind of media, readable here or not. */
  gboolean (*recognizes) (const gchar *path, gboolean *is_readable);
  /* One at a time. `shows_all` ignores edit lists. */
  Container *(*open) (const gchar *path, gboolean shows_all, GError **error);
  /* NULL at the end, or with an error. */
  Sample *(*next) (Container *container, GError **error);
  void (*free_sample) (Sample *sample);
  void (*close) (Container *container);

  /* With the container's tracks and metadata. The format is the one that `name`
   * suggests, or else the container's. Time `start` becomes 0. */
  Muxer *(*create) (Container *container, const gchar *path, const gchar *name,
      gint64 start, GError **error);
  /* With the sample's present `data`. */
  gboolean (*write) (Muxer *muxer, const Sample *sample, GError **error);
  gboolean (*finish) (Muxer *muxer, GError **error);
  void (*free_muxer) (Muxer *muxer);

  Depayloader *(*create_depayloader) (const RtpTrack *track, GError **error);
  /* Takes payloads in their order. Adds to `parts` (GBytes) what they complete:
   * frames, or for H.264 and H.265, the next bytes of one. */
  void (*depayload) (Depayloader *depayloader, FlowsigSlice payload,
      guint32 timestamp, gboolean marker, GPtrArray *parts);
  /* The frame's parameter sets, or NULL. */
  GBytes *(*find_sets) (Depayloader *depayloader, GBytes *frame);
  void (*free_depayloader) (Depayloader *depayloader);

  /* `name` ends in .mkv, .mp4, .webm or .ts. An MP4 that `is_long` is
   * fragmented, since its index would be kept in memory. */
  Muxer *(*create_for_rtp) (const RtpTrack *tracks, guint n_tracks,
      const gchar *path, const gchar *name, gboolean is_long, GError **error);
  gboolean (*write_frame) (
      Muxer *muxer, guint track, const CodedFrame *frame, GError **error);
} ContainerModule;

/* The only symbol that the module exports. */
extern FLOWSIG_API const ContainerModule flowsig_container_module;
