/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Live video to flowverify over loopback UDP, beside 100,000 forgeries a second
 * that each name a new run. Unlike the simulation, this counts what the kernel
 * drops, and so it also runs with identity in flowverify's place. */
#include "../../tools/measure.h"
#include "network.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS 20
#define FORGERIES_PER_MILLISECOND 100
#define DELIVERY_TARGET 99.9
/* Of a proof in a two-byte element. */
#define AT_INSTANCE 24
#define FORGERY_SIZE 300

static GBytes *model;

static void
keep_first (GstBuffer *buffer, gpointer unused)
{
  gpointer data;
  gsize size;

  if (g_atomic_pointer_get (&model) ||
      gst_buffer_get_size (buffer) < FORGERY_SIZE)
    return;
  gst_buffer_extract_dup (buffer, 0, FORGERY_SIZE, &data, &size);
  g_atomic_pointer_set (&model, g_bytes_new_take (data, size));
}

/* Returns how many it sent. */
static guint32
flood (gint port)
{
  g_autoptr (GSocket) socket = g_socket_new (G_SOCKET_FAMILY_IPV4,
      G_SOCKET_TYPE_DATAGRAM, G_SOCKET_PROTOCOL_UDP, NULL);
  g_autoptr (GSocketAddress) address =
      g_inet_socket_address_new_from_string ("127.0.0.1", (guint) port);
  gint64 start = g_get_monotonic_time ();
  gchar forgery[FORGERY_SIZE];
  guint32 sent = 0;

  g_assert_true (g_socket_connect (socket, address, NULL, NULL));
  memcpy (forgery, g_bytes_get_data (model, NULL), sizeof forgery);
  for (gint64 ms = 0; ms < (gint64) SECONDS * 1000; ms++) {
    gint64 early =
        start + ms * G_TIME_SPAN_MILLISECOND - g_get_monotonic_time ();

    if (early > 0)
      g_usleep ((gulong) early);
    for (guint i = 0; i < FORGERIES_PER_MILLISECOND; i++) {
      memcpy (forgery + AT_INSTANCE, &sent, sizeof sent);
      sent += g_socket_send (socket, forgery, sizeof forgery, NULL, NULL) > 0;
    }
  }
  return sent;
}

static void
count_genuine (GstBuffer *buffer, gpointer count)
{
  GBytes *forgery = g_atomic_pointer_get (&model);

  if (!forgery || gst_buffer_get_size (buffer) != FORGERY_SIZE ||
      gst_buffer_memcmp (
          buffer, 0, g_bytes_get_data (forgery, NULL), AT_INSTANCE) != 0)
    g_atomic_int_inc ((gint *) count);
}

/* Returns the percentage of the stream that left `element`. */
static gdouble
measure (const gchar *name, const gchar *element, guint buffer_size)
{
  TestPipeline *receiver = test_pipeline_new (TEST_UDP_IN
      " name=in buffer-size=%u retrieve-sender-address=false "
      "caps=application/x-rtp," TEST_H264_FIELDS
      " ! %s ! fakesink name=sink sync=false async=false",
      buffer_size, element);
  TestPipeline *sender = test_pipeline_new (
      "videotestsrc is-live=true pattern=snow num-buffers=%d ! "
      "video/x-raw,width=160,height=120 ! x264enc tune=zerolatency "
      "speed-preset=ultrafast threads=1 bitrate=2000 ! "
      "rtph264pay mtu=1200 ! " TEST_SIGN " ! " TEST_UDP_OUT " name=out",
      (SECONDS + 1) * 30);
  gint genuine = 0, port;

  test_connect (sender, "out", receiver, "in");
  g_object_get (test_pipeline_get (receiver, "in"), "port", &port, NULL);
  test_pipeline_watch (sender, "sign", "src", keep_first, NULL);
  test_pipeline_watch (receiver, "sink", "sink", count_genuine, &genuine);
  test_pipeline_reach (receiver, GST_STATE_PLAYING);
  test_pipeline_reach (sender, GST_STATE_PLAYING);
  while (!g_atomic_pointer_get (&model) || g_atomic_int_get (&genuine) < 50)
    g_usleep (G_TIME_SPAN_MILLISECOND);

  gint64 start = g_get_monotonic_time ();
  guint32 forged = flood (port);
  gdouble seconds =
      (gdouble) (g_get_monotonic_time () - start) / G_TIME_SPAN_SECOND;
  test_pipeline_finish (sender);
  g_usleep (G_TIME_SPAN_SECOND / 2);

  guint64 sent = test_pipeline_stat (sender, "sign", "signed");
  test_pipeline_free (sender);
  test_pipeline_free (receiver);
  g_clear_pointer (&model, g_bytes_unref);

  gdouble delivered = 100.0 * genuine / (gdouble) sent;
  g_print ("%-11s %11u %12.0f %10.2f%%\n", name, buffer_size, forged / seconds,
      delivered);
  return delivered;
}

int
main (int argc, char **argv)
{
  /* The model's time must stay fresh, or the forgeries would be cheap. */
  const gchar *verifier = TEST_VERIFY " max-age=0";
  const guint buffer_sizes[] = { 0, 8 << 20, 32 << 20 };
  gdouble delivered = 0;

  gst_init (&argc, &argv);
  test_folder_enter ();
  g_print ("Processor: %s\n\n%-11s %11s %12s %11s\n", processor_name (),
      "element", "buffer-size", "forgeries/s", "delivered");
  for (gsize i = 0; i < G_N_ELEMENTS (buffer_sizes); i++) {
    measure ("identity", "identity", buffer_sizes[i]);
    delivered = measure ("flowverify", verifier, buffer_sizes[i]);
  }
  g_print ("Target for the last row: %g%%\n", DELIVERY_TARGET);
  test_folder_leave ();
  return delivered >= DELIVERY_TARGET ? EXIT_SUCCESS : EXIT_FAILURE;
}
