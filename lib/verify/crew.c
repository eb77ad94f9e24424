/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "verify/crew.h"

/* More would only wait for the owner, who has a third of a verifier's work. */
#define MAX_THREADS 3

struct _FlowsigCrew
{
  void (*work) (FlowsigJob *job);
  gboolean has_started;
  GThread *threads[MAX_THREADS];

  /* Guards the rest, and each job's `is_done`. */
  GMutex lock;
  GCond changed;
  GQueue jobs;
  gboolean is_stopping;
};

FlowsigCrew *
flowsig_crew_new (void (*work) (FlowsigJob *job))
{
  FlowsigCrew *crew = g_new0 (FlowsigCrew, 1);

  crew->work = work;
  g_mutex_init (&crew->lock);
  g_cond_init (&crew->changed);
  return crew;
}

static void
work_until (FlowsigCrew *crew, const gboolean *is_over)
{
  g_mutex_lock (&crew->lock);
  while (!*is_over) {
    FlowsigJob *job = g_queue_pop_head (&crew->jobs);

    if (!job) {
      g_cond_wait (&crew->changed, &crew->lock);
      continue;
    }
    g_mutex_unlock (&crew->lock);
    crew->work (job);
    g_mutex_lock (&crew->lock);
    job->is_done = TRUE;
    g_cond_broadcast (&crew->changed);
  }
  g_mutex_unlock (&crew->lock);
}

static gpointer
run_thread (gpointer data)
{
  FlowsigCrew *crew = data;

  work_until (crew, &crew->is_stopping);
  return NULL;
}

void
flowsig_crew_add (FlowsigCrew *crew, FlowsigJob *job)
{
  g_mutex_lock (&crew->lock);
  g_queue_push_tail (&crew->jobs, job);
  gboolean starts = !crew->has_started && crew->jobs.length > 1;
  g_mutex_unlock (&crew->lock);
  g_cond_signal (&crew->changed);

  crew->has_started |= starts;
  for (guint i = 0;
       starts && i < MAX_THREADS && i + 1 < g_get_num_processors (); i++)
    crew->threads[i] =
        g_thread_try_new ("flowsig-verify", run_thread, crew, NULL);
}

void
flowsig_crew_finish (FlowsigCrew *crew, const FlowsigJob *job)
{
  work_until (crew, &job->is_done);
}

void
flowsig_crew_free (FlowsigCrew *crew)
{
  g_mutex_lock (&crew->lock);
  crew->is_stopping = TRUE;
  g_cond_broadcast (&crew->changed);
  g_mutex_unlock (&crew->lock);
  for (guint i = 0; i < MAX_THREADS; i++)
    if (crew->threads[i])
      g_thread_join (crew->threads[i]);
  g_queue_clear (&crew->jobs);
  g_cond_clear (&crew->changed);
  g_mutex_clear (&crew->lock);
  g_free (crew);
}
