/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A transport over Corosync's closed process groups (CPG). */
#include "group/transport.h"

#include <corosync/cpg.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* Corosync is busy while its nodes regroup. */
#define BUSY_PATIENCE (20 * G_TIME_SPAN_SECOND)
/* An earlier member in this process may still be leaving. */
#define LEAVER_PATIENCE G_TIME_SPAN_SECOND
#define RETRY_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)

G_STATIC_ASSERT (GST_FLOWSIG_MAX_GROUP_NAME <= CPG_MAX_NAME_LENGTH);

typedef struct
{
  GstFlowsigTransport transport;
  GstFlowsigReceiver receiver;
  cpg_handle_t handle;
  gboolean overfull;
} Connection;

static guint64
address_of (guint32 node, guint32 pid)
{
  return (guint64) node << 32 | pid;
}

static Connection *
connection_of (cpg_handle_t handle)
{
  gpointer connection = NULL;

  cpg_context_get (handle, &connection);
  return connection;
}

static void
on_message (cpg_handle_t handle, const struct cpg_name *group, guint32 node,
    guint32 pid, void *data, size_t size)
{
  const GstFlowsigReceiver *receiver = &connection_of (handle)->receiver;
  g_autoptr (GBytes) message = g_bytes_new (data, size);

  receiver->message (address_of (node, pid), message, receiver->data);
}

static void
on_view (cpg_handle_t handle, const struct cpg_name *group,
    const struct cpg_address *members, size_t n_members,
    const struct cpg_address *left, size_t n_left,
    const struct cpg_address *joined, size_t n_joined)
{
  Connection *self = connection_of (handle);
  guint64 addresses[CPG_MEMBERS_MAX];

  /* libcpg has then overrun one of its lists, perhaps into another. */
  if (MAX (n_members, MAX (n_left, n_joined)) > CPG_MEMBERS_MAX) {
    self->overfull = TRUE;
    return;
  }
  for (gsize i = 0; i < n_members; i++)
    addresses[i] = address_of (members[i].nodeid, members[i].pid);
  self->receiver.view (addresses, n_members, self->receiver.data);
}

static gboolean
is_busy (cs_error_t result)
{
  return result == CS_ERR_TRY_AGAIN || result == CS_ERR_QUEUE_FULL;
}

static gboolean
still_connected (cs_error_t result, GError **error)
{
  if (result == CS_OK || is_busy (result))
    return TRUE;
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
      "the connection to Corosync is lost (CPG error %d); start Corosync "
      "again, as with 'sudo systemctl start corosync', and then the pipeline",
      result);
  return FALSE;
}

static void
explain_crowd (const gchar *state, GError **error)
{
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      "the group %s %d processes that Corosync can list; stop some ('sudo "
      "corosync-cpgtool' shows them), or split the conference",
      state, CPG_MEMBERS_MAX);
}

static gboolean
dispatch (GstFlowsigTransport *transport, GError **error)
{
  Connection *self = (Connection *) transport;
  struct pollfd socket = { .fd = transport->fd };

  /* Whatever is still queued, nobody will report the next leaver. */
  if (poll (&socket, 1, 0) > 0)
    return still_connected (CS_ERR_LIBRARY, error);

  cs_error_t result = cpg_dispatch (self->handle, CS_DISPATCH_ONE_NONBLOCKING);
  if (self->overfull)
    explain_crowd ("has more than the", error);
  return !self->overfull && still_connected (result, error);
}

static gboolean
multicast (GstFlowsigTransport *transport, GBytes *message, GError **error)
{
  struct iovec part = { (gpointer) g_bytes_get_data (message, NULL),
    g_bytes_get_size (message) };
  cs_error_t result = cpg_mcast_joined (
      ((Connection *) transport)->handle, CPG_TYPE_AGREED, &part, 1);

  return still_connected (result, error) && result == CS_OK;
}

static void
leave (GstFlowsigTransport *transport)
{
  cpg_finalize (((Connection *) transport)->handle);
  g_free (transport);
}

/* Pauses first, if so. */
static gboolean
should_retry (cs_error_t result, gint64 start)
{
  gint64 waited = g_get_monotonic_time () - start;

  if (!(is_busy (result) && waited < BUSY_PATIENCE) &&
      !(result == CS_ERR_EXIST && waited < LEAVER_PATIENCE))
    return FALSE;
  g_usleep (RETRY_INTERVAL);
  return TRUE;
}

/* Corosync would admit one too many, and so end the group for all. */
static cs_error_t
check_room (cpg_handle_t handle, const struct cpg_name *group)
{
  struct cpg_iteration_description_t member;
  cpg_iteration_handle_t members;
  cs_error_t result = cpg_iteration_initialize (
      handle, CPG_ITERATION_ONE_GROUP, group, &members);

  if (result != CS_OK)
    return result;
  for (guint i = 0; i < CPG_MEMBERS_MAX && result == CS_OK; i++)
    result = cpg_iteration_next (members, &member);
  cpg_iteration_finalize (members);
  if (result == CS_OK)
    return CS_ERR_NO_SPACE;
  return result == CS_ERR_NO_SECTIONS ? CS_OK : result;
}

static void
explain_refusal (cs_error_t result, GError **error)
{
  if (result == CS_ERR_NO_SPACE)
    explain_crowd ("already has the", error);
  else if (result == CS_ERR_ACCESS || result == CS_ERR_SECURITY)
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED,
        "Corosync does not admit this user; put 'uidgid { uid: %u }', on three "
        "lines, in a file in /etc/corosync/uidgid.d and restart Corosync",
        (guint) geteuid ());
  else if (result == CS_ERR_EXIST)
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
        "this process is in the group already, with another key, and Corosync "
        "takes a process for one member; give its elements the same key");
  else if (is_busy (result))
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY,
        "Corosync stays busy; check its links with 'sudo corosync-cfgtool -s'");
  else
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ_WRITE,
        "Corosync is not running (CPG error %d); install the corosync package "
        "and start it with 'sudo systemctl start corosync', or 'sudo "
        "corosync'. Users other than root also need an entry in "
        "/etc/corosync/uidgid.d",
        result);
}

GstFlowsigTransport *
gst_flowsig_corosync_join (
    const gchar *group, GstFlowsigReceiver receiver, GError **error)
{
  cpg_model_v1_data_t model = { CPG_MODEL_V1, on_message, on_view };
  struct cpg_name name = { .length = strlen (group) };
  gint64 start = g_get_monotonic_time ();
  cs_error_t result;
  guint node = 0;

  g_return_val_if_fail (name.length <= sizeof name.value, NULL);
  memcpy (name.value, group, name.length);

  g_autofree Connection *self = g_new0 (Connection, 1);
  self->receiver = receiver;
  self->transport = (GstFlowsigTransport){ 0, -1, dispatch, multicast, leave };
  do
    result = cpg_model_initialize (
        &self->handle, CPG_MODEL_V1, (cpg_model_data_t *) &model, self);
  while (should_retry (result, start));
  if (result != CS_OK) {
    explain_refusal (result, error);
    return NULL;
  }

  do {
    result = cpg_fd_get (self->handle, &self->transport.fd);
    if (result == CS_OK)
      result = cpg_local_get (self->handle, &node);
    if (result == CS_OK)
      result = check_room (self->handle, &name);
    if (result == CS_OK)
      result = cpg_join (self->handle, &name);
  } while (should_retry (result, start));
  if (result != CS_OK) {
    explain_refusal (result, error);
    cpg_finalize (self->handle);
    return NULL;
  }

  self->transport.address = address_of (node, getpid ());
  return (GstFlowsigTransport *) g_steal_pointer (&self);
}
