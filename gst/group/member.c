/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/member.h"

#include "common/timer.h"
#include "group/epochs.h"
#include "group/transport.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RESEND_INTERVAL_MS 5

/* Locks are taken in this order: news, registry, group, state. */
typedef struct
{
  /* These never change. */
  GstFlowsigMembership membership;
  GThread *thread;
  GstFlowsigTimer *timer;
  gint wake_fd;

  /* The thread's own. */
  GstFlowsigTransport *transport;
  GBytes *unsent;

  /* Held while listeners are called; guards what each seat has been told. */
  GRecMutex news_lock;

  /* Guards these, and each seat's keyring. */
  GMutex group_lock;
  /* NULL after a failure. */
  FlowsigGroup *group;
  FlowsigKeyring *trusted;

  /* Guards these, and each seat's `flushing`. Never held for long. */
  GMutex state_lock;
  GCond state_changed;
  /* Changes under the group lock too. */
  GList *seats;
  GstFlowsigEpochs epochs;
  /* Counts changes to the epochs. */
  guint64 version;
  guint64 runs;
  gchar *problem;
  GError *failure;
} Member;

struct _GstFlowsigSeat
{
  Member *member;
  FlowsigKeyring *trusted;
  gboolean flushing;

  const GstFlowsigListener *listener;
  gpointer data;
  guint64 told_version;
  guint8 told_epoch[FLOWSIG_EPOCH_ID_SIZE];
  gchar *told_problem;
  /* Written under the state lock too. */
  gboolean told_failure;
};

/* The members that have seats. */
static GMutex registry_lock;
static GList *registry;

static gint64
now_of (Member *self)
{
  return (gint64) GST_TIME_AS_USECONDS (gst_flowsig_timer_now (self->timer));
}

static GstClockTime
wake (gpointer data)
{
  eventfd_write (((Member *) data)->wake_fd, 1);
  return GST_CLOCK_TIME_NONE;
}

/* With the group lock, after every call that may change the group. */
static void
publish (Member *self)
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
  Member *self = data;

  g_mutex_lock (&self->group_lock);
  flowsig_group_set_view (self->group, addresses, n_addresses, now_of (self));
  publish (self);
  g_mutex_unlock (&self->group_lock);
}

static void
on_message (guint64 sender, GBytes *message, gpointer data)
{
  Member *self = data;

  g_mutex_lock (&self->group_lock);
  flowsig_group_push (self->group, sender, message, now_of (self));
  publish (self);
  g_mutex_unlock (&self->group_lock);
}

/* Makes one call to the seat's listener, if it has news. With the state lock,
 * which it gives up during the call. */
static gboolean
tell_one_thing (Member *self, GstFlowsigSeat *seat)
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
tell_seats (Member *self)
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
work (Member *self, GError **error)
{
  g_mutex_lock (&self->group_lock);
  gint64 deadline = flowsig_group_get_deadline (self->group);
  if (deadline >= 0 && deadline <= now_of (self))
    flowsig_group_expire (self->group, now_of (self));
  publish (self);
  g_mutex_unlock (&self->group_lock);

  while (!self->unsent ||
      self->transport->send (self->transport, self->unsent, error)) {
    g_clear_pointer (&self->unsent, g_bytes_unref);
    g_mutex_lock (&self->group_lock);
    self->unsent = flowsig_group_pop (self->group, error);
    publish (self);
    g_mutex_unlock (&self->group_lock);
    if (!self->unsent)
      break;
  }
}

/* Wipes every secret, and leaves. Takes the failure, which may be NULL. */
static void
resign (Member *self, GError *failure)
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
  Member *self = data;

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

static void
member_unref (Member *self)
{
  g_atomic_rc_box_release_full (self, member_clear);
}

static gpointer
run (gpointer data)
{
  Member *self = data;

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
  member_unref (self);
  return NULL;
}

/* It has joined, but its thread has not started. */
static Member *
member_new (const GstFlowsigMembership *membership, FlowsigKeyring *trusted,
    GError **error)
{
  Member *self = g_atomic_rc_box_new0 (Member);
  GstFlowsigReceiver receiver = { on_view, on_message, self };

  self->membership = *membership;
  self->membership.group = g_strdup (membership->group);
  flowsig_key_ref (membership->key);
  self->trusted = g_object_ref (trusted);
  self->timer = gst_flowsig_timer_new (wake, self);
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
    member_unref (self);
    return NULL;
  }
  gst_flowsig_timer_start (self->timer);
  return self;
}

/* With the registry lock. One that has failed takes no new seats. */
static Member *
find_member (const GstFlowsigMembership *wanted)
{
  for (GList *link = registry; link; link = link->next) {
    Member *member = link->data;

    g_mutex_lock (&member->state_lock);
    gboolean failed = member->failure != NULL;
    g_mutex_unlock (&member->state_lock);
    if (!failed && member->membership.transport == wanted->transport &&
        g_str_equal (member->membership.group, wanted->group) &&
        g_str_equal (flowsig_key_get_fingerprint (member->membership.key),
            flowsig_key_get_fingerprint (wanted->key)))
      return member;
  }
  return NULL;
}

static FlowsigKeyring *
keys_in_both (FlowsigKeyring *a, FlowsigKeyring *b)
{
  g_autoptr (GHashTable) in_a = g_hash_table_new (g_str_hash, g_str_equal);
  FlowsigKeyring *both = flowsig_keyring_new ();

  for (guint i = 0; i < flowsig_keyring_get_size (a); i++)
    g_hash_table_add (in_a,
        (gpointer) flowsig_key_get_fingerprint (
            flowsig_keyring_get_key (a, i)));
  for (guint i = 0; i < flowsig_keyring_get_size (b); i++) {
    FlowsigKey *key = flowsig_keyring_get_key (b, i);

    if (g_hash_table_contains (in_a, flowsig_key_get_fingerprint (key)))
      flowsig_keyring_add (both, key, NULL);
  }
  return both;
}

/* With the group lock, after a change to the seats or their keyrings. */
static void
follow_seats (Member *self)
{
  g_autoptr (FlowsigKeyring) common = NULL;

  for (GList *link = self->seats; link; link = link->next) {
    GstFlowsigSeat *seat = link->data;
    g_autoptr (FlowsigKeyring) so_far = common;

    common = so_far ? keys_in_both (so_far, seat->trusted)
                    : g_object_ref (seat->trusted);
  }
  if (common && self->group) {
    g_autoptr (FlowsigKeyring) kept = keys_in_both (common, self->trusted);
    guint n_kept = flowsig_keyring_get_size (kept);

    if (n_kept != flowsig_keyring_get_size (common) ||
        n_kept != flowsig_keyring_get_size (self->trusted)) {
      g_set_object (&self->trusted, common);
      flowsig_group_set_keyring (self->group, common, now_of (self));
      publish (self);
    }
  }
  wake (self);
}

GstFlowsigSeat *
gst_flowsig_seat_new (const GstFlowsigMembership *membership,
    FlowsigKeyring *trusted, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&registry_lock);
  Member *member = find_member (membership);

  if (member && member->membership.protocol != membership->protocol) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "another element in this process has the same group and key but "
        "another protocol; they are one member, so give them the same");
    return NULL;
  }
  if (member)
    g_atomic_rc_box_acquire (member);
  else if (!(member = member_new (membership, trusted, error)))
    return NULL;

  GstFlowsigSeat *seat = g_new0 (GstFlowsigSeat, 1);
  seat->member = member;
  seat->trusted = g_object_ref (trusted);

  g_mutex_lock (&member->group_lock);
  g_mutex_lock (&member->state_lock);
  member->seats = g_list_append (member->seats, seat);
  g_mutex_unlock (&member->state_lock);
  follow_seats (member);
  g_mutex_unlock (&member->group_lock);

  if (!member->thread) {
    registry = g_list_prepend (registry, member);
    member->thread =
        g_thread_new ("flowsig-group", run, g_atomic_rc_box_acquire (member));
  }
  return seat;
}

void
gst_flowsig_seat_listen (
    GstFlowsigSeat *seat, const GstFlowsigListener *listener, gpointer data)
{
  g_mutex_lock (&seat->member->state_lock);
  seat->listener = listener;
  seat->data = data;
  g_mutex_unlock (&seat->member->state_lock);
  wake (seat->member);
}

void
gst_flowsig_seat_free (GstFlowsigSeat *seat)
{
  Member *member = seat->member;

  g_rec_mutex_lock (&member->news_lock);
  g_mutex_lock (&registry_lock);
  g_mutex_lock (&member->group_lock);
  g_mutex_lock (&member->state_lock);
  member->seats = g_list_remove (member->seats, seat);
  gboolean was_last = member->seats == NULL;
  g_mutex_unlock (&member->state_lock);
  /* Whoever this seat kept out stays out. */
  for (GList *link = member->seats; link; link = link->next) {
    GstFlowsigSeat *other = link->data;
    g_autoptr (FlowsigKeyring) wider = other->trusted;

    other->trusted = keys_in_both (wider, seat->trusted);
  }
  follow_seats (member);
  g_mutex_unlock (&member->group_lock);
  if (was_last)
    registry = g_list_remove (registry, member);
  g_mutex_unlock (&registry_lock);
  g_rec_mutex_unlock (&member->news_lock);

  if (was_last && member->thread == g_thread_self ())
    g_thread_unref (member->thread);
  else if (was_last)
    g_thread_join (member->thread);
  member_unref (member);
  g_object_unref (seat->trusted);
  g_free (seat->told_problem);
  g_free (seat);
}

void
gst_flowsig_seat_set_trusted (GstFlowsigSeat *seat, FlowsigKeyring *trusted)
{
  g_mutex_lock (&seat->member->group_lock);
  g_set_object (&seat->trusted, trusted);
  follow_seats (seat->member);
  g_mutex_unlock (&seat->member->group_lock);
}

const gchar *
gst_flowsig_seat_get_group (GstFlowsigSeat *seat)
{
  return seat->member->membership.group;
}

void
gst_flowsig_seat_refresh (GstFlowsigSeat *seat)
{
  Member *member = seat->member;

  g_mutex_lock (&member->group_lock);
  if (member->group) {
    flowsig_group_refresh (member->group, now_of (member));
    publish (member);
  }
  g_mutex_unlock (&member->group_lock);
  wake (member);
}

FlowsigEpoch *
gst_flowsig_seat_dup_epoch (GstFlowsigSeat *seat, guint64 *runs)
{
  Member *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);

  *runs = member->runs;
  return member->epochs.current ? flowsig_epoch_ref (member->epochs.current)
                                : NULL;
}

guint64
gst_flowsig_seat_begin_run (GstFlowsigSeat *seat)
{
  Member *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);

  return member->runs++;
}

FlowsigEpoch *
gst_flowsig_seat_find_epoch (GstFlowsigSeat *seat, const guint8 *id, gsize size)
{
  Member *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);
  FlowsigEpoch *epoch = gst_flowsig_epochs_find (&member->epochs, id, size);

  return epoch ? flowsig_epoch_ref (epoch) : NULL;
}

GstFlowReturn
gst_flowsig_seat_wait (GstFlowsigSeat *seat)
{
  Member *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);

  while (!seat->flushing && !seat->told_failure && !member->epochs.current)
    g_cond_wait (&member->state_changed, &member->state_lock);
  if (seat->flushing)
    return GST_FLOW_FLUSHING;
  return seat->told_failure ? GST_FLOW_ERROR : GST_FLOW_OK;
}

void
gst_flowsig_seat_set_flushing (GstFlowsigSeat *seat, gboolean flushing)
{
  g_mutex_lock (&seat->member->state_lock);
  seat->flushing = flushing;
  g_cond_broadcast (&seat->member->state_changed);
  g_mutex_unlock (&seat->member->state_lock);
}
