/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/member.h"

/* The members that have seats. */
static GMutex registry_lock;
static GList *registry;

/* With the registry lock. One that has failed takes no new seats. */
static GstFlowsigMember *
find_member (const GstFlowsigMembership *wanted)
{
  for (GList *link = registry; link; link = link->next) {
    GstFlowsigMember *member = link->data;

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
follow_seats (GstFlowsigMember *self)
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
      flowsig_group_set_keyring (
          self->group, common, gst_flowsig_member_now (self));
      gst_flowsig_member_publish (self);
    }
  }
  gst_flowsig_member_wake (self);
}

GstFlowsigSeat *
gst_flowsig_seat_new (const GstFlowsigMembership *membership,
    FlowsigKeyring *trusted, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&registry_lock);
  GstFlowsigMember *member = find_member (membership);

  if (member && member->membership.protocol != membership->protocol) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "another element in this process has the same group and key but "
        "another protocol; they are one member, so give them the same");
    return NULL;
  }
  if (member)
    g_atomic_rc_box_acquire (member);
  else if (!(member = gst_flowsig_member_new (membership, trusted, error)))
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
    gst_flowsig_member_start (member);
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
  gst_flowsig_member_wake (seat->member);
}

void
gst_flowsig_seat_free (GstFlowsigSeat *seat)
{
  GstFlowsigMember *member = seat->member;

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
  gst_flowsig_member_unref (member);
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
  GstFlowsigMember *member = seat->member;

  g_mutex_lock (&member->group_lock);
  if (member->group) {
    flowsig_group_refresh (member->group, gst_flowsig_member_now (member));
    gst_flowsig_member_publish (member);
  }
  g_mutex_unlock (&member->group_lock);
  gst_flowsig_member_wake (member);
}

FlowsigEpoch *
gst_flowsig_seat_dup_epoch (GstFlowsigSeat *seat, guint64 *runs)
{
  GstFlowsigMember *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);

  *runs = member->runs;
  return member->epochs.current ? flowsig_epoch_ref (member->epochs.current)
                                : NULL;
}

guint64
gst_flowsig_seat_begin_run (GstFlowsigSeat *seat)
{
  GstFlowsigMember *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);

  return member->runs++;
}

FlowsigEpoch *
gst_flowsig_seat_find_epoch (GstFlowsigSeat *seat, const guint8 *id, gsize size)
{
  GstFlowsigMember *member = seat->member;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&member->state_lock);
  FlowsigEpoch *epoch = gst_flowsig_epochs_find (&member->epochs, id, size);

  return epoch ? flowsig_epoch_ref (epoch) : NULL;
}

GstFlowReturn
gst_flowsig_seat_wait (GstFlowsigSeat *seat)
{
  GstFlowsigMember *member = seat->member;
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
