/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/epochs.h"

#include <string.h>

/* For packets that were on their way when the next epoch was confirmed. */
#define OVERLAP (2 * GST_SECOND)
/* Until then, others may still send under an epoch that was given up here. */
#define OVERLAP_WITHOUT_SUCCESSOR (10 * GST_SECOND)
#define MAX_EPOCHS 64

typedef struct
{
  FlowsigEpoch *epoch;
  /* GST_CLOCK_TIME_NONE while the group uses it. */
  GstClockTime end;
} Held;

/* Those of every member. Nothing is locked under this. */
static GMutex all_held_lock;
static GQueue all_held;

static void
held_free (gpointer data)
{
  Held *held = data;

  g_mutex_lock (&all_held_lock);
  g_queue_remove (&all_held, held);
  g_mutex_unlock (&all_held_lock);
  flowsig_epoch_unref (held->epoch);
  g_free (held);
}

static void
hold (GstFlowsigEpochs *self, FlowsigEpoch *epoch)
{
  if (!epoch ||
      gst_flowsig_epochs_find (
          self, flowsig_epoch_get_id (epoch), FLOWSIG_EPOCH_ID_SIZE))
    return;

  Held *held = g_new (Held, 1);
  *held = (Held){ flowsig_epoch_ref (epoch), GST_CLOCK_TIME_NONE };
  g_queue_push_tail (&self->held, held);
  g_mutex_lock (&all_held_lock);
  g_queue_push_tail (&all_held, held);
  g_mutex_unlock (&all_held_lock);
}

GstClockTime
gst_flowsig_epochs_update (GstFlowsigEpochs *self, FlowsigEpoch *current,
    FlowsigEpoch *next, GstClockTime now)
{
  gboolean confirmed = current && current != self->current;
  GstClockTime end = now + (confirmed ? OVERLAP : OVERLAP_WITHOUT_SUCCESSOR);
  GstClockTime soonest = GST_CLOCK_TIME_NONE;

  hold (self, current);
  hold (self, next);
  self->current = current;

  for (GList *link = self->held.head, *after; link; link = after) {
    Held *held = link->data;

    after = link->next;
    if (held->epoch == current || held->epoch == next) {
      held->end = GST_CLOCK_TIME_NONE;
    } else if (held->end <= now || self->held.length > MAX_EPOCHS) {
      held_free (held);
      g_queue_delete_link (&self->held, link);
    } else {
      held->end = MIN (held->end, end);
      soonest = MIN (soonest, held->end);
    }
  }
  return soonest;
}

void
gst_flowsig_epochs_clear (GstFlowsigEpochs *self)
{
  self->current = NULL;
  g_queue_clear_full (&self->held, held_free);
}

static FlowsigEpoch *
find (const GQueue *queue, const guint8 *id, gsize size)
{
  for (GList *link = queue->tail; link; link = link->prev) {
    Held *held = link->data;

    if (memcmp (flowsig_epoch_get_id (held->epoch), id, size) == 0)
      return held->epoch;
  }
  return NULL;
}

FlowsigEpoch *
gst_flowsig_epochs_find (
    const GstFlowsigEpochs *self, const guint8 *id, gsize size)
{
  return find (&self->held, id, size);
}

gboolean
gst_flowsig_epoch_is_held (const guint8 id[FLOWSIG_EPOCH_ID_SIZE])
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all_held_lock);

  return find (&all_held, id, FLOWSIG_EPOCH_ID_SIZE) != NULL;
}
