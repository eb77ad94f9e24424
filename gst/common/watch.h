/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Has an element's files read again when they change on disk. One thread looks
 * at those of all elements, once a second. */
#pragma once

#include <gst/gst.h>

#define GST_FLOWSIG_WATCH_SLOTS 6

/* All are called on that thread. */
typedef struct
{
  /* With the owner's lock. It must use nothing that it has read unless
   * gst_flowsig_watch_is_steady() afterwards. Without `error`, a failure is no
   * fault, and is tried again. */
  gboolean (*reload) (gpointer owner, GError **error);
  /* With the owner's lock, once the files have been unusable for too long. If
   * it is NULL, what was loaded stays for good. */
  void (*distrust) (gpointer owner);
  /* Without locks, after each look; or NULL. */
  void (*tick) (gpointer owner);
} GstFlowsigWatchFuncs;

typedef struct
{
  /* Absolute, since the working folder may change. NULL for no file. */
  gchar *path;
  gboolean is_read_once;
  /* Its stamps at the last load and at the last look. */
  guint64 loaded, seen;
} GstFlowsigWatchedFile;

typedef struct
{
  GstElement *element;
  const GstFlowsigWatchFuncs *funcs;
  gpointer owner;

  /* The owner's. Guards the members below. */
  GMutex *lock;
  GstFlowsigWatchedFile files[GST_FLOWSIG_WATCH_SLOTS];
  gboolean is_outdated;
  /* In looks: since the files last changed, since they were last left alone,
   * and since they were first found unusable. */
  guint quiet, busy, failing;
  /* Why they are unusable as last seen. */
  GError *failure;
  gboolean has_given_up;
} GstFlowsigWatch;

void gst_flowsig_watch_init (GstFlowsigWatch *self, GstElement *element,
    const GstFlowsigWatchFuncs *funcs, gpointer owner, GMutex *lock);
void gst_flowsig_watch_clear (GstFlowsigWatch *self);

/* Without the owner's lock, both. After the second, no call is under way. */
void gst_flowsig_watch_start (GstFlowsigWatch *self);
void gst_flowsig_watch_stop (GstFlowsigWatch *self);

/* The rest need the owner's lock. */

/* Call it just before the owner loads `location`, which may be NULL. */
void gst_flowsig_watch_set (
    GstFlowsigWatch *self, guint slot, const gchar *location);
gboolean gst_flowsig_watch_has_changed (GstFlowsigWatch *self, guint slot);
/* Points `location` to the slot's file, if it has one. Fails for a pipe. */
gboolean gst_flowsig_watch_locate (
    GstFlowsigWatch *self, guint slot, gchar **location, GError **error);
/* Whether the files are still as they were before `reload` was called. */
gboolean gst_flowsig_watch_is_steady (GstFlowsigWatch *self);
