/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/member.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RESEND_INTERVAL_MS 5

gint64
gst_flowsig_member_now (GstFlowsigMember *self)
{
  return (gint64) GST_TIME_AS_USECONDS (gst_flowsig_timer_now (self->timer));
}

GstClockTime
gst_flowsig_member_wake (gpointer data)
{
  eventfd_write (((GstFlowsigMember *) data)->wake_fd, 1);
  return GST_CLOCK_TIME_NONE;
}

void
gst_flowsig_member_publish (GstFlowsigMember *self)
{
  FlowsigEpoch *current = flowsig_group_get_epoch (self->group);
  FlowsigEpoch *next = flowsig_group_get_next_epoch (self->group);
  gint64 deadline = flowsig_group_get_deadline (self->group);
  GstClockTime now = gst_flowsig_timer_now (self->timer);

  g_mutex_lock (&self->state_lock);
  gboolean replaced = current != self->epochs.current;
  guint n_held = self->epochs.held.length;
  GstClockTime due =
      gst_flowsig_epochs_update (&self->epochs, current, next, now);

  /* With a next epoch, one may have come as another went. */
  if (replaced || next || n_held != self->epochs.held.length)
    self->version++;
  g_free (self->problem);
  self->problem = g_strdup (flowsig_group_get_problem (self->group));
  g_cond_broadcast (&self->state_changed);
  g_mutex_unlock (&self->state_lock);

  if (deadline >= 0)
    due = MIN (due, (GstClockTime) deadline * GST_USECOND);
  if (GST_CLOCK_TIME_IS_VALID (due))
    gst_flowsig_timer_call_by (self->timer, due);
}

static void
on_view (const guint64 *addresses, guint n_addresses, gpointer data)
{
  GstFlowsigMember *self = data;

  g_mutex_lock (&self->group_lock);
  flowsig_group_set_view (
      self->group, addresses, n_addresses, gst_flowsig_member_now (self));
  gst_flowsig_member_publish (self);
  g_mutex_unlock (&self->group_lock);
}

static void
on_message (guint64 sender, GBytes *message, gpointer data)
{
  GstFlowsigMember *self = data;

  g_mutex_lock (&self->group_lock);
  flowsig_group_push (
      self->group, sender, message, gst_flowsig_member_now (self));
  gst_flowsig_member_publish (self);
  g_mutex_unlock (&self->group_lock);
}

/* Makes one call to the seat's listener, if it has news. With the state lock,
 * which it gives up during the call. */
static gboolean
tell_one_thing (GstFlowsigMember *self, GstFlowsigSeat *seat)
{
  const GstFlowsigListener *listener = seat->listener;
  FlowsigEpoch *current = self->epochs.current;

  if (!listener)
    return FALSE;

  if (seat->told_version != self->version) {
    seat->told_version = self->version;
    g_mutex_unlock (&self->state_lock);
    listener->prune (seat->data);
  } else if (current &&
      memcmp (seat->told_epoch, flowsig_epoch_get_id (current),
          FLOWSIG_EPOCH_ID_SIZE) != 0) {
    g_autoptr (FlowsigEpoch) epoch = flowsig_epoch_ref (current);

    memcpy (
        seat->told_epoch, flowsig_epoch_get_id (epoch), FLOWSIG_EPOCH_ID_SIZE);
    g_mutex_unlock (&self->state_lock);
    listener->epoch (self->membership.group, epoch, seat->data);
  } else if (g_strcmp0 (seat->told_problem, self->problem) != 0) {
    g_autofree gchar *problem = g_strdup (self->problem);

    g_free (seat->told_problem);
    seat->told_problem = g_strdup (problem);
    g_mutex_unlock (&self->state_lock);
    if (problem)
      listener->problem (problem, seat->data);
  } else if (self->failure && !seat->told_failure) {
    g_mutex_unlock (&self->state_lock);
    listener->failure (self->failure, seat->data);
    /* Only now may a stream fail, so that the cause is the first error. */
    g_mutex_lock (&self->state_lock);
    if (g_list_find (self->seats, seat))
      seat->told_failure = TRUE;
    g_cond_broadcast (&self->state_changed);
    return TRUE;
  } else {
    return FALSE;
  }
  g_mutex_lock (&self->state_lock);
  return TRUE;
}

/* Returns FALSE once no seat is left. */
static gboolean
tell_seats (GstFlowsigMember *self)
{
  g_rec_mutex_lock (&self->news_lock);
  g_mutex_lock (&self->state_lock);
  /* A listener may have changed the list. */
  for (GList *link = self->seats; link;)
    link = tell_one_thing (self, link->data) ? self->seats : link->next;
  gboolean seated = self->seats != NULL;
  g_mutex_unlock (&self->state_lock);
  g_rec_mutex_unlock (&self->news_lock);
  return seated;
}

/* Acts on the time, and sends for as long as the transport takes it. */
static void
work (GstFlowsigMember *self, GError **error)
{
  g_mutex_lock (&self->group_lock);
  gint64 deadline = flowsig_group_get_deadline (self->group);
  if (deadline >= 0 && deadline <= gst_flowsig_member_now (self))
    flowsig_group_expire (self->group, gst_flowsig_member_now (self));
  gst_flowsig_member_publish (self);
  g_mutex_unlock (&self->group_lock);

  while (!self->unsent ||
      self->transport->send (self->transport, self->unsent, error)) {
    g_clear_pointer (&self->unsent, g_bytes_unref);
    g_mutex_lock (&self->group_lock);
    self->unsent = flowsig_group_pop (self->group, error);
    gst_flowsig_member_publish (self);
    g_mutex_unlock (&self->group_lock);
    if (!self->unsent)
      break;
  }
}

/* Wipes every secret, and leaves. Takes the failure, which may be NULL. */
static void
resign (GstFlowsigMember *self, GError *failure)
{
  g_mutex_lock (&self->group_lock);
  g_mutex_lock (&self->state_lock);
  gst_flowsig_epochs_clear (&self->epochs);
  self->version++;
  self->failure = failure;
  g_mutex_unlock (&self->state_lock);
  g_clear_object (&self->group);
  g_mutex_unlock (&self->group_lock);

  g_clear_pointer (&self->unsent, g_bytes_unref);
  self->transport->close (self->transport);
  self->transport = NULL;
}

static void
member_clear (gpointer data)
{
  GstFlowsigMember *self = data;

  gst_flowsig_timer_free (self->timer);
  if (self->wake_fd >= 0)
    close (self->wake_fd);
  g_free ((gchar *) self->membership.group);
  flowsig_key_unref (self->membership.key);
  g_object_unref (self->trusted);
  g_free (self->problem);
  g_clear_error (&self->failure);
  g_rec_mutex_clear (&self->news_lock);
  g_mutex_clear (&self->group_lock);
  g_mutex_clear (&self->state_lock);
  g_cond_clear (&self->state_changed);
}

void
gst_flowsig_member_unref (GstFlowsigMember *self)
{
  g_atomic_rc_box_release_full (self, member_clear);
}

static gpointer
run (gpointer data)
{
  GstFlowsigMember *self = data;

  while (tell_seats (self)) {
    struct pollfd fds[] = {
      { self->wake_fd, POLLIN },
      { self->transport ? self->transport->fd : -1, POLLIN },
    };
    GError *error = NULL;
    eventfd_t count;

    poll (fds, G_N_ELEMENTS (fds), self->unsent ? RESEND_INTERVAL_MS : -1);
    if (fds[0].revents)
      eventfd_read (self->wake_fd, &count);
    if (self->transport &&
        (!fds[1].revents ||
            self->transport->dispatch (self->transport, &error)))
      work (self, &error);
    if (error)
      resign (self, error);
  }

  if (self->transport)
    resign (self, NULL);
  gst_flowsig_timer_stop (self->timer);
  gst_flowsig_member_unref (self);
  return NULL;
}

GstFlowsigMember *
gst_flowsig_member_new (const GstFlowsigMembership *membership,
    FlowsigKeyring *trusted, GError **error)
{
  GstFlowsigMember *self = g_atomic_rc_box_new0 (GstFlowsigMember);
  GstFlowsigReceiver receiver = { on_view, on_message, self };

  self->membership = *membership;
  self->membership.group = g_strdup (membership->group);
  flowsig_key_ref (membership->key);
  self->trusted = g_object_ref (trusted);
  self->timer = gst_flowsig_timer_new (gst_flowsig_member_wake, self);
  g_rec_mutex_init (&self->news_lock);
  g_mutex_init (&self->group_lock);
  g_mutex_init (&self->state_lock);
  g_cond_init (&self->state_changed);

  self->wake_fd = gst_flowsig_eventfd_new (0, error);
  if (self->wake_fd >= 0)
    self->transport = membership->transport == GST_FLOWSIG_TRANSPORT_COROSYNC
        ? gst_flowsig_corosync_join (membership->group, receiver, error)
        : gst_flowsig_in_process_join (membership->group, receiver, error);
  if (self->transport)
    self->group = flowsig_group_new (membership->group, membership->protocol,
        membership->key, trusted, self->transport->address, error);
  if (!self->group) {
    if (self->transport)
      self->transport->close (self->transport);
    gst_flowsig_member_unref (self);
    return NULL;
  }
  gst_flowsig_timer_start (self->timer);
  return self;
}

void
gst_flowsig_member_start (GstFlowsigMember *self)
{
  self->thread =
      g_thread_new ("flowsig-group", run, g_atomic_rc_box_acquire (self));
}
