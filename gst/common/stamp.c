/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/stamp.h"

#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* Guards the two below. */
static GMutex writers_lock;
static gint events = -1;
/* The watch descriptors of files that are being written. */
static GHashTable *unfinished;

static guint64
mix (guint64 stamp, guint64 value)
{
  stamp = (stamp ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return stamp ^ (stamp >> 29);
}

/* The change time also shows new permissions, and a copy that kept its date. */
static guint64
stamp_file (const struct stat *status)
{
  const guint64 parts[] = { status->st_dev, status->st_ino,
    (guint64) status->st_size, (guint64) status->st_ctim.tv_sec,
    (guint64) status->st_ctim.tv_nsec, (guint64) status->st_mtim.tv_sec,
    (guint64) status->st_mtim.tv_nsec };
  guint64 stamp = 1;

  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++)
    stamp = mix (stamp, parts[i]);
  return stamp;
}

/* Those that flowsig_keyring_load() reads. A log beside them must not count. */
static gboolean
may_hold_keys (const gchar *name)
{
  static const gchar *const endings[] = { ".pub", ".pem", ".crt", ".cer",
    ".der" };
  const gchar *ending = strrchr (name, '.');

  for (gsize i = 0; ending && name[0] != '.' && i < G_N_ELEMENTS (endings); i++)
    if (g_ascii_strcasecmp (ending, endings[i]) == 0)
      return TRUE;
  return FALSE;
}

static guint64
stamp_folder (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  guint64 stamp = dir ? 1 : 0;
  struct stat status;

  /* A sum, since the names come in any order. */
  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);

    if (may_hold_keys (name) && stat (path, &status) == 0)
      stamp += mix (stamp_file (&status), g_str_hash (name));
  }
  return stamp;
}

guint64
gst_flowsig_stamp_take (const gchar *path)
{
  struct stat status;

  if (stat (path, &status) != 0)
    return 0;
  return S_ISDIR (status.st_mode) ? stamp_folder (path) : stamp_file (&status);
}

gboolean
gst_flowsig_is_read_once (const gchar *path)
{
  struct stat status;

  return g_str_equal (path, "/dev/stdin") ||
      g_str_has_prefix (path, "/dev/fd/") ||
      g_str_has_prefix (path, "/proc/self/fd/") ||
      (stat (path, &status) == 0 && !S_ISREG (status.st_mode) &&
          !S_ISDIR (status.st_mode));
}

gboolean
gst_flowsig_is_being_written (const gchar *path)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writers_lock);
  struct inotify_event event;

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return FALSE;
  if (!unfinished) {
    events = inotify_init1 (IN_NONBLOCK | IN_CLOEXEC);
    unfinished = g_hash_table_new (NULL, NULL);
  }
  /* A file's own events have no name after them. */
  while (read (events, &event, sizeof event) == sizeof event) {
    if (event.mask & IN_Q_OVERFLOW)
      g_hash_table_remove_all (unfinished);
    else if (event.mask & IN_MODIFY)
      g_hash_table_add (unfinished, GINT_TO_POINTER (event.wd));
    else
      g_hash_table_remove (unfinished, GINT_TO_POINTER (event.wd));
  }
  gint file = inotify_add_watch (events, path, IN_MODIFY | IN_CLOSE_WRITE);
  return g_hash_table_contains (unfinished, GINT_TO_POINTER (file));
}

void
gst_flowsig_forget_writers (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writers_lock);

  g_clear_pointer (&unfinished, g_hash_table_unref);
  if (events >= 0)
    close (events);
  events = -1;
}
