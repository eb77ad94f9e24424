/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Looking works where notifications do not: behind swapped links, in bind
 * mounts and on network file systems. */
#include "common/watch.h"

#include "common/props.h"
#include "common/stamp.h"

#include <string.h>

/* All in looks, which are a second apart. */
/* Files are read once they have been left alone for this long, */
#define SETTLING 2
/* or else after this long, so that a busy folder cannot put off a removal. */
#define LONGEST_WAIT 15
/* How long files may be unusable before a verifier trusts nobody. A signer
 * warns only then, since its key and certificate may come apart. */
#define GRACE 10
#define RETRY 5

/* Guards the members. Never held during a look. */
static struct
{
  GMutex lock;
  GCond changed;
  GThread *thread;
  GList *watches;
  GstFlowsigWatch *current;
} all;

void
gst_flowsig_watch_init (GstFlowsigWatch *self, GstElement *element,
    const GstFlowsigWatchFuncs *funcs, gpointer owner, GMutex *lock)
{
  *self = (GstFlowsigWatch){ element, funcs, owner, lock };
}

void
gst_flowsig_watch_clear (GstFlowsigWatch *self)
{
  gst_flowsig_watch_stop (self);
  for (guint i = 0; i < GST_FLOWSIG_WATCH_SLOTS; i++)
    gst_flowsig_watch_set (self, i, NULL);
}

static void
start_afresh (GstFlowsigWatch *self)
{
  self->quiet = self->busy = self->failing = 0;
  self->is_outdated = self->has_given_up = FALSE;
  g_clear_error (&self->failure);
}

static gchar *
find_path (const gchar *location)
{
  if (g_str_has_prefix (location, "file:/"))
    return g_filename_from_uri (location, NULL, NULL);
  /* A key in hardware, or a key's own text: neither may be copied about. */
  if ((g_uri_peek_scheme (location) || strstr (location, "-----BEGIN")) &&
      !g_file_test (location, G_FILE_TEST_EXISTS))
    return NULL;
  if (g_path_is_absolute (location))
    return g_strdup (location);

  g_autofree gchar *folder = g_get_current_dir ();
  return g_build_filename (folder, location, NULL);
}

static gboolean
is_followed (const GstFlowsigWatchedFile *file)
{
  return file->path && !file->is_read_once;
}

void
gst_flowsig_watch_set (GstFlowsigWatch *self, guint slot, const gchar *location)
{
  GstFlowsigWatchedFile *file = &self->files[slot];

  g_free (file->path);
  *file = (GstFlowsigWatchedFile){ location ? find_path (location) : NULL };
  file->is_read_once = file->path && gst_flowsig_is_read_once (file->path);
  if (is_followed (file)) {
    /* From here on, its writers are known. */
    gst_flowsig_is_being_written (file->path);
    file->loaded = file->seen = gst_flowsig_stamp_take (file->path);
  }
  start_afresh (self);
}

gboolean
gst_flowsig_watch_has_changed (GstFlowsigWatch *self, guint slot)
{
  return self->files[slot].seen != self->files[slot].loaded;
}

gboolean
gst_flowsig_watch_locate (
    GstFlowsigWatch *self, guint slot, gchar **location, GError **error)
{
  const GstFlowsigWatchedFile *file = &self->files[slot];

  if (!file->path)
    return TRUE;
  *location = file->path;
  if (!file->is_read_once && !gst_flowsig_is_read_once (file->path))
    return TRUE;

  g_autofree gchar *shown = g_strescape (file->path, NULL);
  g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
      "%s is a pipe, a device or a descriptor, and cannot be read again; give "
      "a regular file",
      shown);
  return FALSE;
}

gboolean
gst_flowsig_watch_is_steady (GstFlowsigWatch *self)
{
  for (guint i = 0; i < GST_FLOWSIG_WATCH_SLOTS; i++) {
    const GstFlowsigWatchedFile *file = &self->files[i];

    if (is_followed (file) && gst_flowsig_stamp_take (file->path) != file->seen)
      return FALSE;
  }
  return TRUE;
}

typedef struct
{
  guint64 stamp;
  gboolean is_being_written;
} Sight;

/* Many elements have the same files, so a round looks at each path once. */
static const Sight *
see (GHashTable *sights, const gchar *path)
{
  Sight *sight = g_hash_table_lookup (sights, path);

  if (!sight) {
    sight = g_new (Sight, 1);
    sight->stamp = gst_flowsig_stamp_take (path);
    sight->is_being_written = gst_flowsig_is_being_written (path);
    g_hash_table_insert (sights, g_strdup (path), sight);
  }
  return sight;
}

/* A program may delete its files once it has started, or lose the right to read
 * them. Returns the path of one, if nothing else has happened. */
static const gchar *
find_only_gone (const GstFlowsigWatch *self)
{
  const gchar *gone = NULL;

  for (guint i = 0; i < GST_FLOWSIG_WATCH_SLOTS; i++) {
    const GstFlowsigWatchedFile *file = &self->files[i];

    if (file->seen != file->loaded && file->seen != 0)
      return NULL;
    if (file->seen != file->loaded)
      gone = file->path;
  }
  return self->failing == 0 ? gone : NULL;
}

/* Returns whether the files should be read now. */
static gboolean
look (GstFlowsigWatch *self, GHashTable *sights)
{
  gboolean is_open = FALSE;

  self->quiet++;
  for (guint i = 0; i < GST_FLOWSIG_WATCH_SLOTS; i++) {
    GstFlowsigWatchedFile *file = &self->files[i];

    if (!is_followed (file))
      continue;
    const Sight *sight = see (sights, file->path);
    if (sight->stamp != file->seen) {
      file->seen = sight->stamp;
      self->quiet = 0;
      g_clear_error (&self->failure);
    }
    self->is_outdated |= file->seen != file->loaded;
    is_open |= file->seen != file->loaded && sight->is_being_written;
  }
  if (!self->is_outdated || find_only_gone (self))
    return FALSE;

  if (is_open)
    self->quiet = 0;
  if (self->quiet < SETTLING)
    return ++self->busy > LONGEST_WAIT && !is_open;
  self->busy = 0;
  /* Only a failure to read can pass by itself. */
  return (self->quiet - SETTLING) % RETRY == 0 &&
      (!self->failure || self->failure->code == FLOWSIG_ERROR_FILE);
}

static gboolean
reload (GstFlowsigWatch *self)
{
  g_clear_error (&self->failure);
  if (!self->funcs->reload (self->owner, &self->failure))
    return FALSE;
  for (guint i = 0; i < GST_FLOWSIG_WATCH_SLOTS; i++)
    self->files[i].loaded = self->files[i].seen;
  start_afresh (self);
  return TRUE;
}

/* After a look that leaves the files unloaded. Returns a warning, or NULL. */
static gchar *
count_failure (GstFlowsigWatch *self)
{
  gboolean is_stuck = self->busy > LONGEST_WAIT + SETTLING;
  const gchar *cause = self->failure
      ? self->failure->message
      : "they are still being written; write each under another name, and "
        "rename it";

  if (find_only_gone (self) && self->quiet == SETTLING) {
    g_autofree gchar *shown = g_strescape (find_only_gone (self), NULL);

    return g_strdup_printf (
        "%s is gone, and what was read from it stays in force. To withdraw a "
        "key, replace the file, or remove the key from a folder.",
        shown);
  }
  if (self->failing == 0 && !self->failure && !is_stuck)
    return NULL;
  self->failing++;
  if (self->funcs->distrust && self->failing == 1)
    return g_strdup_printf ("Trusting nobody in %d s, unless the files on disk "
                            "can be used by then: %s.",
        GRACE, cause);
  if (self->failing <= GRACE || self->has_given_up)
    return NULL;

  if (self->funcs->distrust) {
    self->has_given_up = TRUE;
    self->funcs->distrust (self->owner);
    return g_strdup_printf (
        "Trusting nobody until the files on disk can be used: %s.", cause);
  }
  self->has_given_up = self->failure || is_stuck;
  return self->has_given_up
      ? g_strdup_printf ("Still signing with the previous key, since the "
                         "files on disk cannot be used: %s.",
            cause)
      : NULL;
}

static void
visit (GstFlowsigWatch *self, GHashTable *sights)
{
  GstElement *element = self->element;

  g_mutex_lock (self->lock);
  gboolean reloaded = look (self, sights) && reload (self);
  g_autofree gchar *warning = count_failure (self);
  const gchar *state =
      self->has_given_up && self->funcs->distrust ? "nobody" : "previous";
  g_mutex_unlock (self->lock);

  if (reloaded)
    gst_element_post_message (element,
        gst_message_new_element (GST_OBJECT (element),
            gst_structure_new_empty ("flowsig-reloaded")));
  if (warning)
    GST_ELEMENT_WARNING_WITH_DETAILS (element, RESOURCE, SETTINGS,
        ("%s", warning), (NULL), ("in-force", G_TYPE_STRING, state, NULL));
  if (self->funcs->tick)
    self->funcs->tick (self->owner);
}

/* With the lock, which it lets go of meanwhile. */
static void
visit_all (void)
{
  g_autoptr (GList) round = g_list_copy (all.watches);
  g_autoptr (GHashTable) sights =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);

  for (GList *link = round; link; link = link->next) {
    if (!g_list_find (all.watches, link->data))
      continue;
    all.current = link->data;
    g_mutex_unlock (&all.lock);

    /* A bus handler may stop the element, and drop its last reference. */
    GstFlowsigWatch *watch = link->data;
    GstElement *element = gst_object_ref (watch->element);
    visit (watch, sights);
    gst_object_unref (element);

    g_mutex_lock (&all.lock);
    all.current = NULL;
    g_cond_broadcast (&all.changed);
  }
}

/* It never ends: OpenSSL's cleanup for a thread could race with the process's.
 * It keeps off GStreamer's clock, which an application may have replaced. */
static gpointer
run (gpointer data)
{
  for (;;) {
    g_usleep (G_USEC_PER_SEC);
    g_mutex_lock (&all.lock);
    visit_all ();
    while (!all.watches)
      g_cond_wait (&all.changed, &all.lock);
    g_mutex_unlock (&all.lock);
  }
  return NULL;
}

void
gst_flowsig_watch_start (GstFlowsigWatch *self)
{
  g_mutex_lock (&all.lock);
  if (!g_list_find (all.watches, self))
    all.watches = g_list_prepend (all.watches, self);
  if (!all.thread)
    all.thread = g_thread_new ("flowsig-watch", run, NULL);
  g_cond_broadcast (&all.changed);
  g_mutex_unlock (&all.lock);
}

void
gst_flowsig_watch_stop (GstFlowsigWatch *self)
{
  g_mutex_lock (&all.lock);
  GList *link = g_list_find (all.watches, self);
  all.watches = g_list_delete_link (all.watches, link);
  while (all.current == self && all.thread != g_thread_self ())
    g_cond_wait (&all.changed, &all.lock);
  if (link && !all.watches)
    gst_flowsig_forget_writers ();
  g_mutex_unlock (&all.lock);
}
