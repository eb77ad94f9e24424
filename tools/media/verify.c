/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig verify on media files. */
#include "media/audit.h"

#include "base/error.h"

#include <glib/gstdio.h>

static gint
compare_names (gconstpointer a, gconstpointer b)
{
  return strverscmp (*(const gchar *const *) a, *(const gchar *const *) b);
}

/* Recorders keep playlists and thumbnails beside their segments. */
static gboolean
add_folder (
    const gchar *path, GPtrArray *files, GPtrArray *others, GError **error)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, error);
  g_autoptr (GPtrArray) paths = g_ptr_array_new ();
  guint n_files = files->len;

  if (!folder)
    return FALSE;
  for (const gchar *name; (name = g_dir_read_name (folder));)
    g_ptr_array_add (paths, g_build_filename (path, name, NULL));
  g_ptr_array_sort (paths, compare_names);
  for (guint i = 0; i < paths->len; i++) {
    gboolean is_readable = FALSE;

    if (is_media (paths->pdata[i]))
      containers->recognizes (paths->pdata[i], &is_readable);
    g_ptr_array_add (is_readable ? files : others, paths->pdata[i]);
  }
  return files->len > n_files ||
      flowsig_fail (error, FILE,
          "the folder %s holds no media file; name the one that has the "
          "segments, or a capture in it",
          path);
}

static gboolean
add_path (
    const gchar *path, GPtrArray *files, GPtrArray *others, GError **error)
{
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    return add_folder (path, files, others, error);
  if (!is_media (path))
    return flowsig_fail (error, FILE,
        "%s is not a media file that can be read; give either the captures or "
        "the media files of one recording",
        path);
  g_ptr_array_add (files, g_strdup (path));
  return TRUE;
}

static guint64
add_sizes (const GPtrArray *files)
{
  guint64 size = 0;
  GStatBuf about;

  for (guint i = 0; i < files->len; i++)
    if (g_stat (files->pdata[i], &about) == 0)
      size += (guint64) about.st_size;
  return size;
}

/* Sound can come before the whole of its certificate chain. The verifier keeps
 * what it learns, so it reads again: at once the first time, which is nearly
 * always in the first second, and then after reading everything. */
Report *
media_verify (GStrv paths, const Rules *rules, GError **error)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) others = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (FlowsigVerifier) verifier = flowsig_verifier_new_for_recording (
      rules->keyring, rules->contexts ? rules->contexts[0] : NULL);
  g_autoptr (MediaAudit) audit = NULL;

  if (rules->source_text || rules->port_texts ||
      (rules->contexts && rules->contexts[1]))
    return flowsig_fail_null (error, SETTING,
        "--source, --port and a second --context are for captures; leave them "
        "out for media");
  for (GStrv path = paths; *path; path++)
    if (!add_path (*path, files, others, error))
      return NULL;
  flowsig_verifier_set_accepted_chainings (verifier, rules->chainings);

  for (guint pass = 0; pass < 3 && (!audit || audit->learnt_late); pass++) {
    g_clear_pointer (&audit, media_audit_free);
    audit = media_audit_new (rules, verifier, paths[0]);
    audit->total_bytes = add_sizes (files);
    audit->stops_on_learning = pass == 0;
    for (guint i = 0; i < files->len; i++)
      if (!media_audit_add (audit, files->pdata[i], error))
        return NULL;
  }
  audit->other_files = others;
  media_conclude (audit);
  return g_steal_pointer (&audit->report);
}
