/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "media/media.h"

#include "base/error.h"
#include "capture/file.h"
#include "progress.h"

#include <dlfcn.h>

const ContainerModule *containers;

/* Beside the command in a build folder, and otherwise where it is installed. */
static gboolean
load_module (void)
{
  g_autofree gchar *command = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree gchar *folder = g_path_get_dirname (command ? command : "/");
  g_autofree gchar *beside = g_build_filename (folder, MODULE_NAME, NULL);
  void *module = dlopen (g_file_test (beside, G_FILE_TEST_EXISTS)
          ? beside
          : MODULE_FOLDER "/" MODULE_NAME,
      RTLD_NOW);

  containers = module ? dlsym (module, "flowsig_container_module") : NULL;
  return containers != NULL;
}

gboolean
media_load_module (GError **error)
{
  return containers || load_module () ||
      flowsig_fail (error, FILE,
          "this flowsig cannot load its module for media files; install "
          "libavformat (libavformat-dev on Debian) and build again with "
          "-Dlibav=enabled");
}

gboolean
is_media (const gchar *path)
{
  gboolean is_readable;

  if (strcmp (path, "-") == 0 || !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return FALSE;

  /* RFC 4571 has no magic, so a video could be made to pass for it. */
  g_autoptr (CaptureReader) reader = capture_reader_open (path, NULL);
  if (reader && capture_reader_get_link_type (reader) != LINK_RFC_4571)
    return FALSE;
  return media_load_module (NULL) &&
      containers->recognizes (path, &is_readable) && (is_readable || !reader);
}

/* libavformat also knows pictures and playlists, which are not ours to replace.
 */
static gboolean
is_readable_media (const gchar *path)
{
  gboolean is_readable = FALSE;

  return is_media (path) && containers->recognizes (path, &is_readable) &&
      is_readable;
}

const OutputKind media_kind = { "video or sound file", is_readable_media };

const gchar *
track_type_get_name (TrackType type)
{
  static const gchar *const names[] = { "video", "sound", "subtitles", "data" };

  return names[type];
}

static FlowsigPacket *
peek_sample (FlowsigVerifier *verifier, FlowsigTrack **track,
    const ContainerTrack *about, const Sample *sample)
{
  gboolean is_new = !*track;

  if (!about->codec || g_bytes_get_size (sample->data) == 0)
    return NULL;
  if (is_new)
    *track = flowsig_track_new (about->codec);
  if (is_new || sample->has_new_config)
    flowsig_track_set_config (*track, about->config, NULL);
  flowsig_verifier_push_frame (verifier, *track, sample->data, TRUE, 0);
  flowsig_verifier_end_track (verifier, *track, 0);

  FlowsigPacket *first = flowsig_verifier_pop (verifier);
  for (FlowsigPacket *other; (other = flowsig_verifier_pop (verifier));)
    flowsig_packet_unref (other);
  return first;
}

gboolean
media_scan (
    const gchar *path, ScanFunc func, gpointer user_data, GError **error)
{
  g_autoptr (Container) container = containers->open (path, FALSE, error);
  g_autoptr (FlowsigKeyring) nobody = flowsig_keyring_new ();
  g_autoptr (FlowsigVerifier) verifier =
      flowsig_verifier_new_for_recording (nobody, NULL);
  g_auto (Progress) progress = progress_start ();
  FlowsigTrack *tracks[CONTAINER_MAX_TRACKS] = { NULL };
  guint64 counts[CONTAINER_MAX_TRACKS] = { 0 };

  for (gboolean goes_on = container != NULL; goes_on;) {
    g_autoptr (Sample) sample = containers->next (container, error);

    if (!sample)
      break;

    g_autoptr (FlowsigPacket) packet = peek_sample (verifier,
        &tracks[sample->track], &container->tracks[sample->track], sample);
    goes_on =
        func (container, sample, counts[sample->track]++, packet, user_data);
    progress_bar (&progress, container->bytes, container->total_bytes);
  }
  for (guint i = 0; i < CONTAINER_MAX_TRACKS; i++)
    g_clear_object (&tracks[i]);
  return !*error;
}
