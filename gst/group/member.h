/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A process's membership of a group, with a thread that runs the agreement and
 * tells the seats of it. */
#pragma once

#include "common/timer.h"
#include "group/epochs.h"
#include "group/seat.h"
#include "group/transport.h"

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
} GstFlowsigMember;

struct _GstFlowsigSeat
{
  GstFlowsigMember *member;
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

/* It has joined, but its thread has not started. That ends with the last seat.
 */
GstFlowsigMember *gst_flowsig_member_new (
    const GstFlowsigMembership *membership, FlowsigKeyring *trusted,
    GError **error);
void gst_flowsig_member_start (GstFlowsigMember *self);
void gst_flowsig_member_unref (GstFlowsigMember *self);

/* In microseconds, on the group's clock. */
gint64 gst_flowsig_member_now (GstFlowsigMember *self);
/* Makes the thread look for work; also a GstFlowsigTimerFunc. */
GstClockTime gst_flowsig_member_wake (gpointer data);
/* With the group lock, after every call that may change the group. */
void gst_flowsig_member_publish (GstFlowsigMember *self);
