/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "flowsrc.h"

void
receiver_clear (Receiver *receiver)
{
  test_pipeline_free (receiver->pipeline);
  g_object_unref (receiver->sender);
  g_async_queue_unref (receiver->headers);
}

gint
find_ports (void)
{
  static guint16 last;

  for (;;) {
    guint16 port = (guint16) (2 * g_random_int_range (10000, 16000));
    g_autoptr (GSocket) rtp = test_bind_loopback (port);
    g_autoptr (GSocket) rtcp = test_bind_loopback (port + 1);

    if (rtp && rtcp && port != last)
      return last = port;
  }
}

static void
link_pad (GstElement *source, GstPad *pad, GstElement *sink)
{
  fail_unless (gst_element_link (source, sink));
}

static void
note_header (GstBuffer *packet, gpointer headers)
{
  guint8 header[12] = { 0 };

  gst_buffer_extract (packet, 0, header, sizeof header);
  g_async_queue_push (headers, g_memdup2 (header, sizeof header));
}

static void
watch_entrance (GstBin *source, GstElement *element, gpointer headers)
{
  if (strcmp (GST_OBJECT_NAME (element), "track0_96") == 0)
    test_pipeline_watch (
        GST_ELEMENT (source), "track0_96", "src", note_header, headers);
}

Receiver
receive (const gchar *media, const gchar *options)
{
  Receiver receiver = { .sender = test_bind_loopback (0),
    .headers = g_async_queue_new_full (g_free),
    .port = find_ports () };
  g_autofree gchar *track = g_strdup_printf (media, receiver.port);
  g_autofree gchar *sdp =
      g_strdup_printf ("v=0\nc=IN IP4 127.0.0.1\nm=%s\n", track);

  fail_unless (g_file_set_contents ("cam.sdp", sdp, -1, NULL));
  receiver.pipeline = test_pipeline_new (
      "flowsrc name=source uri=cam.sdp key-file=cam.pub latency=20 %s "
      "fakesink name=sink async=false",
      options);
  receiver.frames = test_tap_new (receiver.pipeline, "sink", "sink");
  g_signal_connect (test_pipeline_get (receiver.pipeline, "source"),
      "pad-added", G_CALLBACK (link_pad),
      test_pipeline_get (receiver.pipeline, "sink"));
  g_signal_connect (test_pipeline_get (receiver.pipeline, "source"),
      "element-added", G_CALLBACK (watch_entrance), receiver.headers);
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
  return receiver;
}

GPtrArray *
record (const gchar *line)
{
  g_autoptr (TestPipeline) sender =
      test_pipeline_new ("%s ! fakesink name=sink", line);
  TestTap *tap = test_tap_new (sender, "sink", "sink");

  test_pipeline_finish (sender);
  return g_ptr_array_ref (tap->packets);
}

static guint64
count_judged (Receiver *receiver)
{
  g_autoptr (GstStructure) stats = NULL;
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver->pipeline), "inlet0");
  guint64 sum = 0;

  /* Without these, its counters are those of the verdicts. */
  g_object_get (GST_BIN_CHILDREN (inlet)->data, "stats", &stats, NULL);
  gst_structure_remove_fields (stats, "dropped", "signature-checks", NULL);
  for (gint i = 0; i < gst_structure_n_fields (stats); i++)
    sum += g_value_get_uint64 (gst_structure_get_value (
        stats, gst_structure_nth_field_name (stats, i)));
  return sum;
}

void
send_to (Receiver *receiver, gint offset, gconstpointer data, gsize size)
{
  g_autoptr (GSocketAddress) address = g_inet_socket_address_new_from_string (
      "127.0.0.1", (guint) (receiver->port + offset));
  guint64 before = count_judged (receiver);

  if (offset == 0)
    memcpy (receiver->last_header, data, sizeof receiver->last_header);
  g_assert_cmpint (
      g_socket_send_to (receiver->sender, address, data, size, NULL, NULL), ==,
      size);
  while (count_judged (receiver) == before)
    g_thread_yield ();
}

void
send_all (Receiver *receiver, GPtrArray *packets, ForgeFunc forge)
{
  for (guint i = 0; i < packets->len; i++) {
    gsize size;
    const guint8 *data = g_bytes_get_data (packets->pdata[i], &size);
    g_autofree guint8 *copy = g_memdup2 (data, size);

    if (forge) {
      forge (copy, size);
      send_to (receiver, 0, copy, size);
    }
    send_to (receiver, 0, data, size);
  }
}

void
change_address (Receiver *receiver)
{
  g_autoptr (GSocket) old = receiver->sender;

  receiver->sender = test_bind_loopback (0);
}

void
transmit (Receiver *receiver, const gchar *line, ForgeFunc forge)
{
  g_autoptr (GPtrArray) packets = record (line);

  change_address (receiver);
  send_all (receiver, packets, forge);
}

guint
finish (Receiver *receiver)
{
  gst_element_send_event (receiver->pipeline, gst_event_new_eos ());
  test_pipeline_finish (receiver->pipeline);
  return receiver->frames->packets->len;
}

gchar *
pop_text (TestPipeline *pipeline, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), TEST_PATIENCE_SECONDS * GST_SECOND, type);
  g_autoptr (GError) error = NULL;

  fail_unless (message != NULL);
  gst_structure_get (gst_message_get_structure (message), "gerror",
      G_TYPE_ERROR, &error, NULL);
  return g_strdup (error->message);
}

void
assert_says (TestPipeline *pipeline, GstMessageType type, const gchar *words)
{
  g_autofree gchar *text = pop_text (pipeline, type);

  fail_unless (
      strstr (text, words) != NULL, "\"%s\" lacks \"%s\"", text, words);
}

void
assert_ends_empty (Receiver *receiver, const gchar *warning)
{
  gst_element_send_event (receiver->pipeline, gst_event_new_eos ());
  assert_says (receiver->pipeline, GST_MESSAGE_WARNING, warning);
  assert_says (receiver->pipeline, GST_MESSAGE_ERROR, "nothing authentic");
  assert_equals_int (
      test_pipeline_get (receiver->pipeline, "source")->numsrcpads, 0);
}

const Codec codecs[] = {
  { H264, H264_PAY, H264_MEDIA },
  { PICTURES "x265enc tune=zerolatency speed-preset=ultrafast "
             "option-string=log-level=none:pools=none",
      "rtph265pay", "video %d RTP/AVP 96\na=rtpmap:96 H265/90000" },
  { PICTURES "vp8enc deadline=1", "rtpvp8pay",
      "video %d RTP/AVP 96\na=rtpmap:96 VP8/90000" },
  { SOUND "opusenc", "rtpopuspay",
      "audio %d RTP/AVP 96\na=rtpmap:96 opus/48000/2" },
  { SOUND "audio/x-raw,rate=48000,channels=1 ! avenc_aac", "rtpmp4gpay",
      "audio %d RTP/AVP 96\na=rtpmap:96 MPEG4-GENERIC/48000/1\na=fmtp:96 "
      "mode=AAC-hbr;sizelength=13;indexlength=3;indexdeltalength=3;config="
      "1188" },
  { PICTURES "jpegenc", "rtpjpegpay", "video %d RTP/AVP 26" },
  { G711, "rtppcmapay", "audio %d RTP/AVP 8" },
  /* Nothing depayloads it, so it leaves as RTP. */
  { PICTURES "jpegenc", "rtpjpegpay pt=96 mtu=9000",
      "application %d RTP/AVP 96\na=rtpmap:96 X-OTHER/90000" },
};

gboolean
lacks_encoder (gint codec)
{
  return strstr (codecs[codec].encoder, "x265enc") &&
      !gst_registry_check_feature_version (
          gst_registry_get (), "x265enc", 1, 0, 0);
}

gchar *
describe (gint codec, const gchar *frame_signer, const gchar *packet_signer)
{
  return g_strdup_printf ("%s ! %s ! %s ! %s", codecs[codec].encoder,
      frame_signer, codecs[codec].payloader, packet_signer);
}

guint
count_ssrcs (Receiver *receiver)
{
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver->pipeline), "inlet0");

  return GST_ELEMENT_PARENT (inlet)->numsrcpads;
}

static gboolean
has_pad_for (Receiver *receiver, guint ssrc)
{
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver->pipeline), "inlet0");
  g_autofree gchar *name = g_strdup_printf ("recv_rtp_src_0_%u_96", ssrc);
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (GST_ELEMENT_PARENT (inlet), name);

  return pad != NULL;
}

void
drain (Receiver *receiver)
{
  for (gboolean is_last = FALSE; !is_last;) {
    g_autofree guint8 *header = g_async_queue_timeout_pop (
        receiver->headers, TEST_PATIENCE_SECONDS * G_USEC_PER_SEC);

    fail_unless (header != NULL);
    is_last = memcmp (header + 1, receiver->last_header + 1, 11) == 0;
  }
}

void
open_gate (Receiver *receiver)
{
  guint8 junk[] = { 0x80, 0x80 | 96, [11] = 99, 0x41, 0x88 };

  for (guint i = 0; !has_pad_for (receiver, 99); i++) {
    GST_WRITE_UINT16_BE (junk + 2, i);
    send_to (receiver, 0, junk, sizeof junk);
    g_usleep (5 * G_TIME_SPAN_MILLISECOND);
  }
  drain (receiver);
}

void
send_through_gate (Receiver *receiver, GPtrArray *packets)
{
  gsize size;
  gconstpointer last =
      g_bytes_get_data (packets->pdata[packets->len - 1], &size);

  send_all (receiver, packets, NULL);
  while (count_ssrcs (receiver) == 0) {
    g_usleep (5 * G_TIME_SPAN_MILLISECOND);
    send_to (receiver, 0, last, size);
  }
}
