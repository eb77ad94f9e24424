/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The commands on media files, whose proofs are in their frames. */
#pragma once

#include "capture/signing.h"
#include "evidence/report.h"
#include "media/container.h"
#include "output.h"

/* NULL until is_media() or media_load_module() has been TRUE. */
extern const ContainerModule *containers;
gboolean media_load_module (GError **error);

/* Whether the path is a regular file with video or sound, and not a capture. */
gboolean is_media (const gchar *path);
extern const OutputKind media_kind;

static inline void
container_close (Container *container)
{
  containers->close (container);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Container, container_close)

static inline void
sample_free (Sample *sample)
{
  containers->free_sample (sample);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Sample, sample_free)

static inline void
muxer_close (Muxer *muxer)
{
  containers->free_muxer (muxer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Muxer, muxer_close)

/* "video", "sound", "subtitles" or "data". */
const gchar *track_type_get_name (TrackType type);

/* Reads each sample's proofs without a key, until `func` returns FALSE.
 * `packet` is NULL for a sample without a frame. `index` counts the track's
 * samples. */
typedef gboolean (*ScanFunc) (const Container *container, const Sample *sample,
    guint64 index, const FlowsigPacket *packet, gpointer user_data);
gboolean media_scan (
    const gchar *path, ScanFunc func, gpointer user_data, GError **error);

/* The paths are files and folders, in the order of the recording. */
Report *media_verify (GStrv paths, const Rules *rules, GError **error);

/* A time in the video, or else a signed time. */
typedef struct
{
  gint64 ms;
  gboolean relative;
} Bound;

/* These return the exit status. `inputs` starts with the media file. */
gint media_sign (const SignSettings *settings, const gchar *const *inputs,
    gsize n_inputs, const gchar *out);
gint media_extract (Bound from, Bound to, const gchar *in, const gchar *out);
