/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A process's membership of a group, with a thread that runs the agreement.
 * Elements with the same transport, group and key each have a seat in one. */
#pragma once

#include <flowsig/group.h>
#include <gst/gst.h>

typedef enum
{
  GST_FLOW_TRANSPORT_COROSYNC,
  GST_FLOW_TRANSPORT_IN_PROCESS,
} GstFlowTransportKind;

typedef struct
{
  GstFlowTransportKind transport;
  FlowsigGroupProtocol protocol;
  const gchar *group;
  FlowsigKey *key;
} GstFlowMembership;

/* Called on the member's thread, and free to call anything below. */
typedef struct
{
  /* An epoch has been withdrawn, replaced or wiped. */
  void (*prune) (gpointer data);
  void (*epoch) (const gchar *group, FlowsigEpoch *epoch, gpointer data);
  void (*problem) (const gchar *problem, gpointer data);
  /* The membership is over. */
  void (*failure) (const GError *error, gpointer data);
} GstFlowListener;

typedef struct _GstFlowSeat GstFlowSeat;

/* The member trusts the keys that all of its seats trust. */
GstFlowSeat *gst_flow_seat_new (const GstFlowMembership *membership,
    FlowsigKeyring *trusted, GError **error);
/* `listener` hears of the present state, and then of changes. */
void gst_flow_seat_listen (
    GstFlowSeat *seat, const GstFlowListener *listener, gpointer data);
/* Waits for a call to the listener. The other seats lose the keys that this one
 * lacks, and the last seat leaves the group. */
void gst_flow_seat_free (GstFlowSeat *seat);
const gchar *gst_flow_seat_get_group (GstFlowSeat *seat);

/* An epoch with a member who is no longer trusted is withdrawn on return. */
void gst_flow_seat_set_trusted (GstFlowSeat *seat, FlowsigKeyring *trusted);
void gst_flow_seat_refresh (GstFlowSeat *seat);

/* The epoch to send with, or NULL. `runs` gets the number of runs begun. */
FlowsigEpoch *gst_flow_seat_dup_epoch (GstFlowSeat *seat, guint64 *runs);
/* Returns a number that is higher than that of the member's earlier runs. */
guint64 gst_flow_seat_begin_run (GstFlowSeat *seat);
/* A readable epoch whose id starts with these bytes, or NULL. */
FlowsigEpoch *gst_flow_seat_find_epoch (
    GstFlowSeat *seat, const guint8 *id, gsize size);

/* Waits for an epoch to send with, a flush or a failure. */
GstFlowReturn gst_flow_seat_wait (GstFlowSeat *seat);
void gst_flow_seat_set_flushing (GstFlowSeat *seat, gboolean flushing);
