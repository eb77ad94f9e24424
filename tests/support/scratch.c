/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A test that fails, crashes or is killed runs no exit handler. So a shell
 * removes its folder, once nobody holds the other end of the shell's input. */
#include "support.h"

#include <unistd.h>

/* Test runners end a test by its process group. */
static void
leave_process_group (gpointer unused)
{
  setsid ();
}

const gchar *
test_scratch_folder (void)
{
  static gchar *folder;

  if (g_once_init_enter (&folder)) {
    gchar *path = g_dir_make_tmp ("flowsig-XXXXXX", NULL);
    const gchar *command[] = { "/bin/sh", "-c", "read -r _; rm -rf -- \"$0\"",
      path, NULL };
    const gchar *environment[] = { "PATH=/usr/bin:/bin", NULL };
    gint held_until_exit;

    g_assert_nonnull (path);
    g_assert_true (g_spawn_async_with_pipes (NULL, (gchar **) command,
        (gchar **) environment,
        G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        leave_process_group, NULL, NULL, &held_until_exit, NULL, NULL, NULL));
    g_once_init_leave (&folder, path);
  }
  return folder;
}

gchar *
test_folder_new (void)
{
  gchar *path = g_build_filename (test_scratch_folder (), "XXXXXX", NULL);

  g_assert_nonnull (g_mkdtemp (path));
  return path;
}
