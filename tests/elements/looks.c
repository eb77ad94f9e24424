/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "looks.h"

#include <dlfcn.h>
#include <sys/prctl.h>

static GMutex lock;
static GCond changed;
static guint allowed, pauses;
static gboolean is_free;

/* The plugin gets this one in place of GLib's. */
__attribute__ ((visibility ("default"))) void
g_usleep (gulong microseconds)
{
  void (*real) (gulong) = dlsym (RTLD_NEXT, "g_usleep");
  /* Taking the lock would hide races from ThreadSanitizer. */
  static _Thread_local gboolean was_freed;
  gchar thread[16] = "";

  prctl (PR_GET_NAME, thread);
  if (!g_str_equal (thread, "flowsig-watch")) {
    real (microseconds);
  } else if (was_freed) {
    real (100);
  } else {
    g_mutex_lock (&lock);
    pauses++;
    g_cond_broadcast (&changed);
    while (!is_free && pauses > allowed)
      g_cond_wait (&changed, &lock);
    was_freed = is_free;
    g_mutex_unlock (&lock);
  }
}

void
looks_pass (guint count)
{
  g_mutex_lock (&lock);
  allowed += count;
  g_cond_broadcast (&changed);
  while (pauses <= allowed)
    g_cond_wait (&changed, &lock);
  g_mutex_unlock (&lock);
}

void
looks_run_free (void)
{
  g_mutex_lock (&lock);
  is_free = TRUE;
  g_cond_broadcast (&changed);
  g_mutex_unlock (&lock);
}
