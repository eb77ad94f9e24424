/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What carries a group's views and messages, in one order for all members. */
#pragma once

#include <gst/gst.h>

/* CPG's limit. It holds for every transport, so that a name works on all. */
#define GST_FLOWSIG_MAX_GROUP_NAME 128

typedef struct _GstFlowsigTransport GstFlowsigTransport;

typedef struct
{
  void (*view) (const guint64 *addresses, guint n_addresses, gpointer data);
  void (*message) (guint64 sender, GBytes *message, gpointer data);
  gpointer data;
} GstFlowsigReceiver;

/* One thread at a time uses a transport. After an error, only close it. */
struct _GstFlowsigTransport
{
  guint64 address;
  /* Readable when there is something to dispatch. */
  gint fd;

  /* Gives the receiver the next view or message, if there is one. */
  gboolean (*dispatch) (GstFlowsigTransport *transport, GError **error);
  /* FALSE without an error means: try again soon. */
  gboolean (*send) (
      GstFlowsigTransport *transport, GBytes *message, GError **error);
  /* Leaves the group, and frees the transport. */
  void (*close) (GstFlowsigTransport *transport);
};

GstFlowsigTransport *gst_flowsig_corosync_join (
    const gchar *group, GstFlowsigReceiver receiver, GError **error);
GstFlowsigTransport *gst_flowsig_in_process_join (
    const gchar *group, GstFlowsigReceiver receiver, GError **error);

/* A non-blocking eventfd, or -1. */
gint gst_flowsig_eventfd_new (gint flags, GError **error);
