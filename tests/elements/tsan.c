/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lets ThreadSanitizer see through an uninstrumented GLib, whose locks are raw
 * futexes: each wrapper tells it what the real function guarantees. */
#include <dlfcn.h>
#include <glib-object.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <string.h>

#define REAL(name) ((__typeof__ (&(name))) dlsym (RTLD_NEXT, #name))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators. */
#define WRAP_LOCK(Type, lock, unlock)    \
  static void (*real_##lock) (Type *);   \
  static void (*real_##unlock) (Type *); \
  void lock (Type *mutex)                \
  {                                      \
    if (!real_##lock)                    \
      find_locks ();                     \
    real_##lock (mutex);                 \
    __tsan_acquire (mutex);              \
  }                                      \
  void unlock (Type *mutex)              \
  {                                      \
    __tsan_release (mutex);              \
    real_##unlock (mutex);               \
  }

/* NOLINTEND(bugprone-macro-parentheses) */

static void find_locks (void);

WRAP_LOCK (GMutex, g_mutex_lock, g_mutex_unlock)
WRAP_LOCK (GRecMutex, g_rec_mutex_lock, g_rec_mutex_unlock)

/* The first lock is taken before there is a second thread. */
static void
find_locks (void)
{
  real_g_mutex_lock = REAL (g_mutex_lock);
  real_g_mutex_unlock = REAL (g_mutex_unlock);
  real_g_rec_mutex_lock = REAL (g_rec_mutex_lock);
  real_g_rec_mutex_unlock = REAL (g_rec_mutex_unlock);
}

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  __tsan_release (mutex);
  gboolean signalled = REAL (g_cond_wait_until) (cond, mutex, end_time);
  __tsan_acquire (mutex);
  return signalled;
}

void
g_async_queue_push (GAsyncQueue *queue, gpointer data)
{
  __tsan_release (queue);
  REAL (g_async_queue_push) (queue, data);
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue, guint64 timeout)
{
  gpointer data = REAL (g_async_queue_timeout_pop) (queue, timeout);

  __tsan_acquire (queue);
  return data;
}

/* The last release happens after all the others. */
static _Thread_local GDestroyNotify clear_box;

static void
acquire_and_clear (gpointer box)
{
  __tsan_acquire (box);
  clear_box (box);
}

void
g_atomic_rc_box_release_full (gpointer mem_block, GDestroyNotify clear_func)
{
  clear_box = clear_func;
  __tsan_release (mem_block);
  REAL (g_atomic_rc_box_release_full)
  (mem_block, clear_func ? acquire_and_clear : NULL);
}

/* Likewise. For any other object this order would hide too much. */
void
g_object_unref (gpointer object)
{
  static pthread_mutex_t in_turn = PTHREAD_MUTEX_INITIALIZER;
  gboolean is_keyring =
      strcmp (G_OBJECT_TYPE_NAME (object), "FlowsigKeyring") == 0;

  if (is_keyring)
    pthread_mutex_lock (&in_turn);
  REAL (g_object_unref) (object);
  if (is_keyring)
    pthread_mutex_unlock (&in_turn);
}

/* These libraries also synchronise with atomics that cannot be seen, so their
 * own calls to malloc, free and memcpy say nothing about our code. */
const char *__tsan_default_suppressions (void);
const char *
__tsan_default_suppressions (void)
{
  return "called_from_lib:libglib-2.0.so\n"
         "called_from_lib:libgobject-2.0.so\n"
         "called_from_lib:libgstreamer-1.0.so\n"
         "called_from_lib:libgstcheck-1.0.so\n"
         "called_from_lib:libcrypto.so\n";
}
