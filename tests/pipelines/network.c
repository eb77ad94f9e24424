/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "network.h"

#include <gst/rtp/rtp.h>
#include <stdlib.h>

#define SPARED_PACKETS 10
#define FORGERY_INTERVAL 5
#define SEQ_OFFSET 2
#define TIMESTAMP_OFFSET 4

void
test_require_elements (const gchar *names)
{
  g_auto (GStrv) list = g_strsplit (names, " ", -1);

  for (gchar **name = list; *name; name++) {
    g_autoptr (GstElementFactory) factory = gst_element_factory_find (*name);

    if (!factory) {
      g_print ("The element %s is missing.\n", *name);
      exit (TEST_EXIT_SKIPPED);
    }
  }
}

GSocket *
test_bind_loopback (guint16 port)
{
  g_autoptr (GSocket) socket = g_socket_new (G_SOCKET_FAMILY_IPV4,
      G_SOCKET_TYPE_DATAGRAM, G_SOCKET_PROTOCOL_UDP, NULL);
  g_autoptr (GSocketAddress) address =
      g_inet_socket_address_new_from_string ("127.0.0.1", port);

  return g_socket_bind (socket, address, FALSE, NULL)
      ? g_steal_pointer (&socket)
      : NULL;
}

void
test_connect (TestPipeline *from, const gchar *udpsink, TestPipeline *to,
    const gchar *udpsrc)
{
  gint port;

  test_pipeline_reach (to, GST_STATE_READY);
  g_object_get (test_pipeline_get (to, udpsrc), "port", &port, NULL);
  g_object_set (test_pipeline_get (from, udpsink), "port", port, NULL);
}

struct _TestNetwork
{
  TestHazards hazards;
  GstPad *pad;
  GRand *random;
  guint32 last_damaged_frame;
  TestTraffic traffic;
  guint8 seen[G_MAXUINT16 + 1];
  guint8 lost[G_MAXUINT16 + 1];

  gint closed;
  /* Gets the first packet after closing, for its source address. */
  GAsyncQueue *held;
  GstBuffer *sample;
};

/* Takes the bytes, and delivers them with the metas of `model`. */
static void
deliver (TestNetwork *network, GstBuffer *model, GBytes *bytes)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (network->pad);
  GstBuffer *buffer = gst_buffer_new_wrapped_bytes (bytes);

  g_bytes_unref (bytes);
  gst_buffer_copy_into (buffer, model, GST_BUFFER_COPY_METADATA, 0, -1);
  gst_pad_chain (peer, buffer);
}

static GBytes *
forge (GstBuffer *genuine)
{
  gpointer data;
  gsize size;

  gst_buffer_extract_dup (
      genuine, 0, gst_buffer_get_size (genuine), &data, &size);
  ((guint8 *) data)[size - 1] ^= 1;
  return g_bytes_new_take (data, size);
}

static gboolean
loses (TestNetwork *network, GstBuffer *buffer, guint16 seq)
{
  guint32 frame = 0;

  gst_buffer_extract (buffer, TIMESTAMP_OFFSET, &frame, sizeof frame);
  if (g_rand_double (network->random) >= network->hazards.loss_rate ||
      (network->hazards.one_loss_a_frame &&
          frame == network->last_damaged_frame) ||
      (network->hazards.one_loss_a_packet && network->lost[seq]))
    return FALSE;
  network->lost[seq] = TRUE;
  network->last_damaged_frame = frame;
  return TRUE;
}

static GstPadProbeReturn
carry (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  TestNetwork *network = user_data;
  TestTraffic *traffic = &network->traffic;
  guint16 seq = 0;

  if (g_atomic_int_get (&network->closed)) {
    g_async_queue_push (network->held, gst_buffer_copy_deep (info->data));
    return GST_PAD_PROBE_DROP;
  }
  gst_buffer_extract (info->data, SEQ_OFFSET, &seq, sizeof seq);
  if (traffic->delivered >= SPARED_PACKETS) {
    if (loses (network, info->data, seq)) {
      traffic->lost++;
      return GST_PAD_PROBE_DROP;
    }
    if (network->hazards.forger && traffic->delivered % FORGERY_INTERVAL == 0) {
      traffic->forged++;
      deliver (network, info->data, forge (info->data));
    }
  }
  traffic->delivered++;
  traffic->distinct += !network->seen[seq];
  network->seen[seq] = TRUE;
  return GST_PAD_PROBE_OK;
}

static void
network_free (gpointer data)
{
  TestNetwork *network = data;

  gst_clear_buffer (&network->sample);
  g_async_queue_unref (network->held);
  g_rand_free (network->random);
  g_free (network);
}

TestNetwork *
test_network_new (
    TestPipeline *pipeline, const gchar *udpsrc, TestHazards hazards)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (test_pipeline_get (pipeline, udpsrc), "src");
  TestNetwork *network = g_new0 (TestNetwork, 1);

  network->hazards = hazards;
  network->pad = pad;
  network->random = g_rand_new_with_seed (1);
  network->held = g_async_queue_new_full ((GDestroyNotify) gst_buffer_unref);
  gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_BUFFER, carry, network, network_free);
  return network;
}

TestTraffic
test_network_close (TestNetwork *network)
{
  g_atomic_int_set (&network->closed, TRUE);
  network->sample = g_async_queue_timeout_pop (
      network->held, TEST_PATIENCE_SECONDS * G_TIME_SPAN_SECOND);
  g_assert_nonnull (network->sample);
  return network->traffic;
}

void
test_network_spoof (TestNetwork *network, GBytes *packet)
{
  deliver (network, network->sample, g_bytes_ref (packet));
}

static void
expose (GstElement *bin, GstElement *element, const gchar *pad_name,
    const gchar *as)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  gst_element_add_pad (bin, gst_ghost_pad_new (as, pad));
}

static GstElement *
hand_over (GstElement *rtpbin, guint session, gpointer bin)
{
  return gst_object_ref (bin);
}

void
test_rtpbin_hook (GstElement *rtpbin, const gchar *signal,
    const gchar *description, const gchar *sink, const gchar *src)
{
  g_autoptr (GstElement) element = test_pipeline_new ("%s", description);
  gboolean is_ours = g_str_has_prefix (description, "flow");
  GstElement *bin = is_ours ? gst_object_ref (element)
                            : gst_object_ref_sink (gst_bin_new (NULL));

  if (!is_ours) {
    gst_bin_add (GST_BIN (bin), element);
    expose (bin, element, "sink", sink);
    expose (bin, element, "src", src);
  }
  g_signal_connect (rtpbin, signal, G_CALLBACK (hand_over), bin);
  g_object_set_data_full (G_OBJECT (rtpbin), signal, bin, gst_object_unref);
}

void
test_link (TestPipeline *pipeline, const gchar *from, const gchar *src,
    const gchar *to, const gchar *sink)
{
  g_assert_true (gst_element_link_pads (test_pipeline_get (pipeline, from), src,
      test_pipeline_get (pipeline, to), sink));
}

static GBytes *
payload_of (TestTap *tap, guint index)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&tap->lock);
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_wrapped_bytes (tap->packets->pdata[index]);
  GstRTPBuffer rtp = GST_RTP_BUFFER_INIT;

  g_assert_true (gst_rtp_buffer_map (buffer, GST_MAP_READ, &rtp));
  GBytes *payload = gst_rtp_buffer_get_payload_bytes (&rtp);
  gst_rtp_buffer_unmap (&rtp);
  return payload;
}

guint
test_count_changed_payloads (TestTap *a, TestTap *b, guint count)
{
  guint changed = 0;

  test_tap_wait (a, count);
  test_tap_wait (b, count);
  for (guint i = 0; i < count; i++) {
    g_autoptr (GBytes) first = payload_of (a, i);
    g_autoptr (GBytes) second = payload_of (b, i);

    changed += !g_bytes_equal (first, second);
  }
  return changed;
}
