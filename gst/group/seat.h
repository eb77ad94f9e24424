/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An element's part in a group. Elements with the same transport, group and key
 * each have a seat in one member. */
#pragma once

#include <flowsig/group.h>
#include <gst/gst.h>

typedef enum
{
  GST_FLOWSIG_TRANSPORT_COROSYNC,
  GST_FLOWSIG_TRANSPORT_IN_PROCESS,
} GstFlowsigTransportKind;

typedef struct
{
  GstFlowsigTransportKind transport;
  FlowsigGroupProtocol protocol;
  const gchar *group;
  FlowsigKey *key;
} GstFlowsigMembership;

/* Called on the member's thread, and free to call anything below. */
typedef struct
{
  /* An epoch has been withdrawn, replaced or wiped. */
  void (*prune) (gpointer data);
  void (*epoch) (const gchar *group, FlowsigEpoch *epoch, gpointer data);
  void (*problem) (const gchar *problem, gpointer data);
  /* The membership is over. */
  void (*failure) (const GError *error, gpointer data);
} GstFlowsigListener;

typedef struct _GstFlowsigSeat GstFlowsigSeat;

/* The member trusts the keys that all of its seats trust. */
GstFlowsigSeat *gst_flowsig_seat_new (const GstFlowsigMembership *membership,
    FlowsigKeyring *trusted, GError **error);
/* `listener` hears of the present state, and then of changes. */
void gst_flowsig_seat_listen (
    GstFlowsigSeat *seat, const GstFlowsigListener *listener, gpointer data);
/* Waits for a call to the listener. The other seats lose the keys that this one
 * lacks, and the last seat leaves the group. */
void gst_flowsig_seat_free (GstFlowsigSeat *seat);
const gchar *gst_flowsig_seat_get_group (GstFlowsigSeat *seat);

/* An epoch with a member who is no longer trusted is withdrawn on return. */
void gst_flowsig_seat_set_trusted (
    GstFlowsigSeat *seat, FlowsigKeyring *trusted);
void gst_flowsig_seat_refresh (GstFlowsigSeat *seat);

/* The epoch to send with, or NULL. `runs` gets the number of runs begun. */
FlowsigEpoch *gst_flowsig_seat_dup_epoch (GstFlowsigSeat *seat, guint64 *runs);
/* Returns a number that is higher than that of the member's earlier runs. */
guint64 gst_flowsig_seat_begin_run (GstFlowsigSeat *seat);
/* A readable epoch whose id starts with these bytes, or NULL. */
FlowsigEpoch *gst_flowsig_seat_find_epoch (
    GstFlowsigSeat *seat, const guint8 *id, gsize size);

/* Waits for an epoch to send with, a flush or a failure. */
GstFlowReturn gst_flowsig_seat_wait (GstFlowsigSeat *seat);
void gst_flowsig_seat_set_flushing (GstFlowsigSeat *seat, gboolean flushing);
