/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/timer.h"

struct _GstFlowsigTimer
{
  GstFlowsigTimerFunc func;
  gpointer user_data;
  GstClock *clock;

  /* Guards the members below. Never held during a call or a wait. */
  GMutex lock;
  GCond requested;
  gboolean started;
  GThread *thread;
  GstClockTime deadline;
  GstClockID wait;
};

GstFlowsigTimer *
gst_flowsig_timer_new (GstFlowsigTimerFunc func, gpointer user_data)
{
  GstFlowsigTimer *timer = g_new0 (GstFlowsigTimer, 1);

  timer->func = func;
  timer->user_data = user_data;
  timer->clock = gst_system_clock_obtain ();
  g_mutex_init (&timer->lock);
  g_cond_init (&timer->requested);
  return timer;
}

void
gst_flowsig_timer_free (GstFlowsigTimer *timer)
{
  gst_flowsig_timer_stop (timer);
  gst_object_unref (timer->clock);
  g_mutex_clear (&timer->lock);
  g_cond_clear (&timer->requested);
  g_free (timer);
}

GstClockTime
gst_flowsig_timer_now (GstFlowsigTimer *timer)
{
  return gst_clock_get_time (timer->clock);
}

static void
wait_unlocked (GstFlowsigTimer *timer)
{
  GstClockID wait =
      gst_clock_new_single_shot_id (timer->clock, timer->deadline);

  timer->wait = wait;
  g_mutex_unlock (&timer->lock);
  gst_clock_id_wait (wait, NULL);
  g_mutex_lock (&timer->lock);
  timer->wait = NULL;
  gst_clock_id_unref (wait);
}

static void
call_unlocked (GstFlowsigTimer *timer)
{
  timer->deadline = GST_CLOCK_TIME_NONE;
  g_mutex_unlock (&timer->lock);
  GstClockTime next = timer->func (timer->user_data);
  g_mutex_lock (&timer->lock);
  timer->deadline = MIN (timer->deadline, next);
}

static gpointer
run (gpointer data)
{
  GstFlowsigTimer *timer = data;

  g_mutex_lock (&timer->lock);
  while (timer->started) {
    if (!GST_CLOCK_TIME_IS_VALID (timer->deadline))
      g_cond_wait (&timer->requested, &timer->lock);
    else if (gst_flowsig_timer_now (timer) < timer->deadline)
      wait_unlocked (timer);
    else
      call_unlocked (timer);
  }
  g_mutex_unlock (&timer->lock);
  return NULL;
}

static void
interrupt (GstFlowsigTimer *timer)
{
  if (timer->wait)
    gst_clock_id_unschedule (timer->wait);
  g_cond_signal (&timer->requested);
}

void
gst_flowsig_timer_start (GstFlowsigTimer *timer)
{
  g_mutex_lock (&timer->lock);
  timer->started = TRUE;
  timer->deadline = GST_CLOCK_TIME_NONE;
  g_mutex_unlock (&timer->lock);
}

void
gst_flowsig_timer_stop (GstFlowsigTimer *timer)
{
  g_mutex_lock (&timer->lock);
  GThread *thread = g_steal_pointer (&timer->thread);
  timer->started = FALSE;
  interrupt (timer);
  g_mutex_unlock (&timer->lock);

  if (thread)
    g_thread_join (thread);
}

void
gst_flowsig_timer_call_by (GstFlowsigTimer *timer, GstClockTime deadline)
{
  g_mutex_lock (&timer->lock);
  if (timer->started && deadline < timer->deadline) {
    timer->deadline = deadline;
    if (!timer->thread)
      timer->thread = g_thread_new ("flowsig-timer", run, timer);
    interrupt (timer);
  }
  g_mutex_unlock (&timer->lock);
}
