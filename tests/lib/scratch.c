/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tests leave no files behind, however they end. */
#include "pki.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void
test_killed (void)
{
  gchar folder[4096] = "";
  gint ends[2];

  g_assert_no_errno (pipe (ends));
  pid_t child = fork ();
  g_assert_no_errno (child);
  if (child == 0) {
    g_assert_no_errno (setpgid (0, 0));

    const gchar *file = test_file_of_text ("text", NULL);
    const gchar *own = test_scratch_folder ();
    g_assert_true (g_str_has_prefix (file, own));
    g_assert_true (g_file_test (file, G_FILE_TEST_EXISTS));
    g_assert_cmpint (write (ends[1], own, strlen (own)), >, 0);
    kill (-getpid (), SIGKILL);
  }
  close (ends[1]);
  g_assert_cmpint (read (ends[0], folder, sizeof folder - 1), >, 0);
  g_assert_cmpint (waitpid (child, NULL, 0), ==, child);

  /* Another process removes it. If none does, the test times out. */
  while (g_file_test (folder, G_FILE_TEST_EXISTS))
    g_usleep (1000);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scratch/killed", test_killed);
  return g_test_run ();
}
