/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A transport among the members in this process. */
#include "group/transport.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct
{
  /* 0 for a view, whose bytes are its addresses. */
  guint64 sender;
  GBytes *bytes;
} Delivery;

typedef struct
{
  GstFlowsigTransport transport;
  GstFlowsigReceiver receiver;
  gchar *group;
  /* The eventfd counts these. */
  GQueue inbox;
} Endpoint;

/* Guards what follows and every inbox, which gives all of them one order. */
static GMutex lock;
static GList *endpoints;
static guint64 last_address;

gint
gst_flowsig_eventfd_new (gint flags, GError **error)
{
  gint fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK | flags);

  if (fd < 0)
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
        "no file descriptor is left (%s); raise 'ulimit -n'",
        g_strerror (errno));
  return fd;
}

static void
delivery_free (gpointer data)
{
  Delivery *delivery = data;

  g_bytes_unref (delivery->bytes);
  g_free (delivery);
}

/* With the lock. */
static void
deliver_to_all (const gchar *group, guint64 sender, GBytes *bytes)
{
  for (GList *link = endpoints; link; link = link->next) {
    Endpoint *endpoint = link->data;

    if (!g_str_equal (endpoint->group, group))
      continue;
    Delivery *delivery = g_new (Delivery, 1);
    *delivery = (Delivery){ sender, g_bytes_ref (bytes) };
    g_queue_push_tail (&endpoint->inbox, delivery);
    eventfd_write (endpoint->transport.fd, 1);
  }
}

/* With the lock. */
static void
announce_view (const gchar *group)
{
  GByteArray *addresses = g_byte_array_new ();

  for (GList *link = endpoints; link; link = link->next) {
    Endpoint *endpoint = link->data;

    if (g_str_equal (endpoint->group, group))
      g_byte_array_append (addresses,
          (const guint8 *) &endpoint->transport.address, sizeof (guint64));
  }
  g_autoptr (GBytes) view = g_byte_array_free_to_bytes (addresses);
  deliver_to_all (group, 0, view);
}

static gboolean
dispatch (GstFlowsigTransport *transport, GError **error)
{
  Endpoint *self = (Endpoint *) transport;
  eventfd_t one;
  gsize size;

  if (eventfd_read (transport->fd, &one) != 0)
    return TRUE;
  g_mutex_lock (&lock);
  Delivery *delivery = g_queue_pop_head (&self->inbox);
  g_mutex_unlock (&lock);

  if (delivery->sender) {
    self->receiver.message (
        delivery->sender, delivery->bytes, self->receiver.data);
  } else {
    const guint64 *addresses = g_bytes_get_data (delivery->bytes, &size);

    self->receiver.view (
        addresses, size / sizeof (guint64), self->receiver.data);
  }
  delivery_free (delivery);
  return TRUE;
}

static gboolean
multicast (GstFlowsigTransport *transport, GBytes *message, GError **error)
{
  g_mutex_lock (&lock);
  deliver_to_all (((Endpoint *) transport)->group, transport->address, message);
  g_mutex_unlock (&lock);
  return TRUE;
}

static void
leave (GstFlowsigTransport *transport)
{
  Endpoint *self = (Endpoint *) transport;

  g_mutex_lock (&lock);
  endpoints = g_list_remove (endpoints, self);
  announce_view (self->group);
  g_mutex_unlock (&lock);

  g_queue_clear_full (&self->inbox, delivery_free);
  close (transport->fd);
  g_free (self->group);
  g_free (self);
}

GstFlowsigTransport *
gst_flowsig_in_process_join (
    const gchar *group, GstFlowsigReceiver receiver, GError **error)
{
  gint fd = gst_flowsig_eventfd_new (EFD_SEMAPHORE, error);

  if (fd < 0)
    return NULL;

  Endpoint *self = g_new0 (Endpoint, 1);
  self->receiver = receiver;
  self->group = g_strdup (group);

  g_mutex_lock (&lock);
  self->transport =
      (GstFlowsigTransport){ ++last_address, fd, dispatch, multicast, leave };
  endpoints = g_list_append (endpoints, self);
  announce_view (group);
  g_mutex_unlock (&lock);
  return &self->transport;
}
