/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc with SDP files, which announce no proofs, on loopback. */
#include "network.h"
#include "suite.h"

#include <string.h>

#define N_FRAMES 20
#define N_FRAMES_TEXT G_STRINGIFY (N_FRAMES)
#define PICTURES                                               \
  "videotestsrc is-live=true num-buffers=" N_FRAMES_TEXT " ! " \
  "video/x-raw,format=I420,width=64,height=64,framerate=100/1 ! "
#define SOUND                                                                 \
  "audiotestsrc is-live=true samplesperbuffer=960 num-buffers=" N_FRAMES_TEXT \
  " ! "
#define G711                                                                 \
  "audiotestsrc is-live=true samplesperbuffer=80 num-buffers=" N_FRAMES_TEXT \
  " ! audio/x-raw,rate=8000 ! alawenc"
#define H264                                       \
  PICTURES "x264enc tune=zerolatency threads=1 ! " \
           "video/x-h264,stream-format=byte-stream"
#define H264_PAY "rtph264pay mtu=200 ssrc=7 config-interval=-1"
#define H264_MEDIA "video %d RTP/AVP 96\na=rtpmap:96 H264/90000"
#define FRAME_SIGN "flowframesign key-file=cam.key"
#define SIGNED_H264 H264 " ! " H264_PAY " ! " TEST_SIGN
#define BOTH_H264 H264 " ! " FRAME_SIGN " ! " H264_PAY " ! " TEST_SIGN

typedef struct
{
  TestPipeline *pipeline;
  TestTap *frames;
  GSocket *sender;
  gint port;
} Receiver;

static void
receiver_clear (Receiver *receiver)
{
  test_pipeline_free (receiver->pipeline);
  g_object_unref (receiver->sender);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Receiver, receiver_clear)

/* It and the next are free. They lie below those that the kernel hands out, so
 * only another run of this program could take them meanwhile. */
static gint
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

/* `media` has a %d for the port. */
static Receiver
receive (const gchar *media, const gchar *options)
{
  Receiver receiver = { .sender = test_bind_loopback (0),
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
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
  return receiver;
}

/* All the RTP packets that a line makes. */
static GPtrArray *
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

/* Returns once it is judged, so that no socket overflows. */
static void
send_to (Receiver *receiver, gint offset, gconstpointer data, gsize size)
{
  g_autoptr (GSocketAddress) address = g_inet_socket_address_new_from_string (
      "127.0.0.1", (guint) (receiver->port + offset));
  guint64 before = count_judged (receiver);

  g_assert_cmpint (
      g_socket_send_to (receiver->sender, address, data, size, NULL, NULL), ==,
      size);
  while (count_judged (receiver) == before)
    g_thread_yield ();
}

typedef void (*ForgeFunc) (guint8 *packet, gsize size);

/* `forge` alters a copy that goes ahead of each packet, unless it is NULL. */
static void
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

static void
change_address (Receiver *receiver)
{
  g_autoptr (GSocket) old = receiver->sender;

  receiver->sender = test_bind_loopback (0);
}

/* Each line has an address of its own. */
static void
transmit (Receiver *receiver, const gchar *line, ForgeFunc forge)
{
  g_autoptr (GPtrArray) packets = record (line);

  change_address (receiver);
  send_all (receiver, packets, forge);
}

/* Returns how many frames came out. */
static guint
finish (Receiver *receiver)
{
  gst_element_send_event (receiver->pipeline, gst_event_new_eos ());
  test_pipeline_finish (receiver->pipeline);
  return receiver->frames->packets->len;
}

static gchar *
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

static void
assert_says (TestPipeline *pipeline, GstMessageType type, const gchar *words)
{
  g_autofree gchar *text = pop_text (pipeline, type);

  fail_unless (
      strstr (text, words) != NULL, "\"%s\" lacks \"%s\"", text, words);
}

static void
assert_ends_empty (Receiver *receiver, const gchar *warning)
{
  gst_element_send_event (receiver->pipeline, gst_event_new_eos ());
  assert_says (receiver->pipeline, GST_MESSAGE_WARNING, warning);
  assert_says (receiver->pipeline, GST_MESSAGE_ERROR, "nothing authentic");
  assert_equals_int (
      test_pipeline_get (receiver->pipeline, "source")->numsrcpads, 0);
}

/* Those that have room for frame proofs come first. */
#define N_CODECS_WITH_ROOM 5

static const struct
{
  const gchar *encoder;
  const gchar *payloader;
  const gchar *media;
} codecs[] = {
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

/* Some builds of GStreamer leave that one out. */
static gboolean
lacks_encoder (gint codec)
{
  return strstr (codecs[codec].encoder, "x265enc") &&
      !gst_registry_check_feature_version (
          gst_registry_get (), "x265enc", 1, 0, 0);
}

static gchar *
describe (gint codec, const gchar *frame_signer, const gchar *packet_signer)
{
  return g_strdup_printf ("%s ! %s ! %s ! %s", codecs[codec].encoder,
      frame_signer, codecs[codec].payloader, packet_signer);
}

GST_START_TEST (test_only_what_is_signed_passes)
{
  if (lacks_encoder (__i__))
    return;

  g_autofree gchar *plain = describe (__i__, "identity", "identity");
  g_autofree gchar *packets = describe (__i__, "identity", TEST_SIGN);
  g_autofree gchar *frames = describe (__i__, FRAME_SIGN, "identity");
  g_auto (Receiver) of_plain = receive (codecs[__i__].media, "");
  g_auto (Receiver) of_packets = receive (codecs[__i__].media, "");
  g_auto (Receiver) of_frames = receive (codecs[__i__].media, "");

  transmit (&of_plain, plain, NULL);
  assert_ends_empty (&of_plain, "Track 0 is unsigned");
  transmit (&of_packets, packets, NULL);
  g_assert_cmpuint (finish (&of_packets), >=, N_FRAMES - 2);
  if (__i__ >= N_CODECS_WITH_ROOM)
    return;
  transmit (&of_frames, frames, NULL);
  /* Opus gains its two headers. */
  assert_equals_int (finish (&of_frames),
      of_packets.frames->packets->len + (strstr (frames, "opus") ? 2 : 0));
  assert_equals_uint64 (
      test_pipeline_stat (of_frames.pipeline, "source", "verified"),
      of_packets.frames->packets->len);
}
GST_END_TEST

/* Among them are packets that a depayloader reports as errors, or overruns. */
GST_START_TEST (test_junk_that_comes_first_stops_nothing)
{
  if (lacks_encoder (__i__))
    return;

  g_autofree gchar *line = describe (__i__, "identity", TEST_SIGN);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_auto (Receiver) receiver = receive (codecs[__i__].media, "");
  guint8 junk[64] = { 0x80, [11] = 1 };

  /* Every first byte, with payloads that end within a header, and a longer one.
   */
  for (guint i = 0; i < 5 * 256; i++) {
    for (gsize at = 13; at < sizeof junk; at++)
      junk[at] = (guint8) g_rand_int (random);
    junk[1] = (i % 97 == 96 ? 99 : 96) | (i % 3 ? 0x80 : 0);
    GST_WRITE_UINT16_BE (junk + 2, i);
    GST_WRITE_UINT16_BE (junk + 6, i);
    junk[12] = (guint8) (i / 5);
    send_to (&receiver, 0, junk, i % 5 ? 12 + i % 5 : sizeof junk);
  }
  /* By the time that this is recorded, the gate opens. */
  transmit (&receiver,
      "videotestsrc is-live=true num-buffers=8 ! "
      "video/x-raw,width=16,height=16 ! rtpvrawpay ssrc=2 pt=99",
      NULL);
  transmit (&receiver, line, NULL);
  test_tap_wait (receiver.frames, N_FRAMES - 2);
  finish (&receiver);
}
GST_END_TEST

static void
change_payload (guint8 *packet, gsize size)
{
  packet[size - 1] ^= 1;
}

static void
hide_proof (guint8 *packet, gsize size)
{
  packet[0] &= ~0x10;
}

static void
change_ssrc (guint8 *packet, gsize size)
{
  packet[8] = packet[3] | 1;
}

static void
jump_ahead (guint8 *packet, gsize size)
{
  packet[2] += 0x10;
}

static void
change_type (guint8 *packet, gsize size)
{
  packet[1] = 99;
}

static const ForgeFunc forgers[] = { change_payload, hide_proof, change_ssrc,
  jump_ahead, change_type };

GST_START_TEST (test_a_racing_forger_changes_nothing)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_auto (Receiver) calm = receive (H264_MEDIA, "");
  g_auto (Receiver) raced = receive (H264_MEDIA, "");

  send_all (&calm, packets, NULL);
  send_all (&raced, packets, forgers[__i__]);
  assert_equals_int (finish (&calm), N_FRAMES);
  finish (&raced);
  test_assert_same_packets (raced.frames->packets, calm.frames->packets);
  assert_equals_uint64 (
      test_pipeline_stat (raced.pipeline, "source", "verified"), packets->len);
  assert_equals_uint64 (
      test_pipeline_stat (raced.pipeline, "source", "dropped"), packets->len);
}
GST_END_TEST

GST_START_TEST (test_a_copy_from_elsewhere_does_not_take_over_the_ssrc)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  gsize size;
  gconstpointer data = g_bytes_get_data (packets->pdata[0], &size);

  send_to (&receiver, 0, data, size);
  change_address (&receiver);
  send_all (&receiver, packets, NULL);
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_an_end_before_any_packet_is_reported)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  gst_element_send_event (receiver.pipeline, gst_event_new_eos ());
  assert_says (receiver.pipeline, GST_MESSAGE_ERROR, "nothing authentic");
}
GST_END_TEST

typedef struct
{
  gint handlers;
  gint overlaps;
} Crowd;

/* Recording takes long enough for the other stream to reach its outlet. */
static void
linger (GstElement *source, GstPad *pad, Crowd *crowd)
{
  if (g_atomic_int_add (&crowd->handlers, 1) > 0)
    g_atomic_int_inc (&crowd->overlaps);
  g_ptr_array_unref (record (H264));
  g_atomic_int_add (&crowd->handlers, -1);
}

GST_START_TEST (test_pads_appear_one_at_a_time)
{
  Crowd crowd = { 0 };
  g_autoptr (GPtrArray) video = record (SIGNED_H264);
  g_autoptr (GPtrArray) sound = record (G711 " ! rtppcmapay ! " TEST_SIGN);
  g_auto (Receiver) receiver =
      receive ("video %d RTP/AVP 96 8\na=rtpmap:96 H264/90000", "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");

  g_signal_handlers_disconnect_by_data (
      source, test_pipeline_get (receiver.pipeline, "sink"));
  g_signal_connect (source, "pad-added", G_CALLBACK (linger), &crowd);
  send_all (&receiver, video, NULL);
  send_all (&receiver, sound, NULL);
  assert_says (receiver.pipeline, GST_MESSAGE_ERROR, "is linked");
  assert_equals_int (g_atomic_int_get (&crowd.overlaps), 0);
}
GST_END_TEST

static guint
count_ssrcs (Receiver *receiver)
{
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver->pipeline), "inlet0");

  return GST_ELEMENT_PARENT (inlet)->numsrcpads;
}

/* Recording takes long enough for the gate to open at the next packet. */
static void
note_first_pad (GstElement *source, GstPad *pad, GAsyncQueue *names)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  g_async_queue_push (names,
      (gpointer) gst_structure_get_name (gst_caps_get_structure (caps, 0)));
}

GST_START_TEST (test_the_picture_gets_the_first_pad)
{
  g_autoptr (GAsyncQueue) names = g_async_queue_new ();
  g_autoptr (GPtrArray) video = record (SIGNED_H264);
  g_autoptr (GPtrArray) sound = record (G711 " ! rtppcmapay ! " TEST_SIGN);
  gint video_port = find_ports ();
  g_autofree gchar *media =
      g_strdup_printf ("audio %%d RTP/AVP 8\nm=" H264_MEDIA, video_port);
  g_auto (Receiver) receiver = receive (media, "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");
  g_autoptr (GSocketAddress) address =
      g_inet_socket_address_new_from_string ("127.0.0.1", (guint) video_port);

  g_signal_handlers_disconnect_by_data (
      source, test_pipeline_get (receiver.pipeline, "sink"));
  g_signal_connect (source, "pad-added", G_CALLBACK (note_first_pad), names);
  send_all (&receiver, sound, NULL);
  while (count_ssrcs (&receiver) == 0)
    g_thread_yield ();
  for (guint i = 0; i < video->len; i++)
    g_socket_send_to (receiver.sender, address,
        g_bytes_get_data (video->pdata[i], NULL),
        g_bytes_get_size (video->pdata[i]), NULL, NULL);

  assert_equals_string (g_async_queue_pop (names), "video/x-h264");
  assert_equals_string (g_async_queue_pop (names), "audio/x-alaw");
}
GST_END_TEST

GST_START_TEST (test_forgers_who_come_first_do_not_shut_the_sender_out)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  transmit (&receiver, H264 " ! rtph264pay ssrc=1", change_type);
  for (guint8 ssrc = 10; ssrc < 50; ssrc++)
    for (guint8 number = 0; number < 3; number++)
      send_to (&receiver, 0,
          (guint8[]){
              0x80, 96, 0, number, 0, 0, 0, 0, 0, 0, 0, ssrc, 0x65, 0x88 },
          14);
  transmit (&receiver, H264 " ! rtph264pay ssrc=2", NULL);
  transmit (&receiver, SIGNED_H264, NULL);
  assert_equals_int (test_tap_wait (receiver.frames, N_FRAMES), N_FRAMES);
  g_assert_cmpuint (count_ssrcs (&receiver), <=, 9);
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_frames_pass_once_whatever_their_ssrc)
{
  g_autoptr (GPtrArray) packets = record (H264 " ! " FRAME_SIGN " ! " H264_PAY);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  /* The first wait is over by the time that the next line is recorded. */
  send_all (&receiver, packets, NULL);
  g_ptr_array_unref (record (H264));
  for (guint i = 0; i < packets->len; i++) {
    gsize size;
    const guint8 *data = g_bytes_get_data (packets->pdata[i], &size);
    g_autofree guint8 *copy = g_memdup2 (data, size);

    copy[11] = 8;
    send_to (&receiver, 0, copy, size);
    if (i == 2)
      test_tap_wait (receiver.frames, N_FRAMES);
  }
  while (test_pipeline_stat (receiver.pipeline, "source", "replayed") == 0)
    g_thread_yield ();
  assert_equals_int (finish (&receiver), N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_a_sender_who_restarts_keeps_its_pad)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  transmit (&receiver, SIGNED_H264, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  transmit (&receiver, H264 " ! rtph264pay mtu=200 ssrc=8 ! " TEST_SIGN, NULL);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  assert_equals_int (finish (&receiver), 2 * N_FRAMES);
}
GST_END_TEST

static gboolean
has_bytes (TestTap *tap, const gchar *text)
{
  for (guint i = 0; i < tap->packets->len; i++) {
    gsize size;
    gconstpointer data = g_bytes_get_data (tap->packets->pdata[i], &size);

    if (memmem (data, size, text, strlen (text)))
      return TRUE;
  }
  return FALSE;
}

/* A slice, a parameter set with a slice behind it, and a parameter set. */
GST_START_TEST (test_the_sdp_can_add_no_picture)
{
  g_autofree gchar *slice = g_base64_encode ((const guint8 *) "\x65"
                                                              "FORGED",
      7);
  g_autofree gchar *hidden = g_base64_encode ((const guint8 *) "\x68\0\0\1\x65"
                                                               "FORGED",
      11);
  g_autofree gchar *set = g_base64_encode ((const guint8 *) "\x68"
                                                            "SET",
      4);
  g_autofree gchar *media =
      g_strdup_printf ("%s\na=fmtp:96 sprop-parameter-sets=%s,%s,%s",
          H264_MEDIA, slice, hidden, set);
  g_auto (Receiver) receiver = receive (media, "");

  transmit (&receiver, SIGNED_H264, NULL);
  g_assert_cmpuint (finish (&receiver), >=, N_FRAMES);
  fail_if (has_bytes (receiver.frames, "FORGED"));
  fail_unless (has_bytes (receiver.frames, "SET"));
}
GST_END_TEST

/* A sender report and a BYE, both of SSRC 7. */
static const guint8 goodbye[36] = { 0x80, 200, 0, 6, 0, 0, 0, 7, [28] = 0x81,
  203, 0, 1, 0, 0, 0, 7 };

static void
send_signed_goodbye (Receiver *receiver)
{
  g_autoptr (GPtrArray) packets =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (TestPipeline) sender = test_pipeline_new (
      "appsrc name=in caps=application/x-rtcp format=time num-buffers=1 "
      "! " TEST_SIGN " ! udpsink host=127.0.0.1 port=%d",
      receiver->port + 1);

  g_ptr_array_add (packets, g_bytes_new (goodbye, sizeof goodbye));
  test_pipeline_feed (sender, "in", packets);
  test_pipeline_finish (sender);
}

GST_START_TEST (test_only_a_signed_bye_ends_signed_packets)
{
  g_autoptr (GPtrArray) packets = record (SIGNED_H264);
  g_autoptr (GPtrArray) rest = g_ptr_array_new ();
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  for (guint i = 0; i < packets->len; i++) {
    g_ptr_array_add (rest, packets->pdata[i]);
    send_all (&receiver, rest, NULL);
    g_ptr_array_set_size (rest, 0);
    if (i == packets->len / 2)
      test_tap_wait (receiver.frames, 1);
    send_to (&receiver, (gint) (i % 2), goodbye, sizeof goodbye);
  }
  send_signed_goodbye (&receiver);
  test_pipeline_finish (receiver.pipeline);
  assert_equals_int (receiver.frames->packets->len, N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_an_unsigned_bye_ends_frames_or_what_allows_it)
{
  g_auto (Receiver) receiver =
      receive (H264_MEDIA, __i__ ? "unsigned-rtcp=pass" : "");
  g_autoptr (TestPipeline) sender =
      test_pipeline_new ("%s ! udpsink host=127.0.0.1 port=%d",
          __i__ ? SIGNED_H264 : H264 " ! " FRAME_SIGN " ! " H264_PAY,
          receiver.port);

  test_pipeline_finish (sender);
  test_tap_wait (receiver.frames, 1);
  send_to (&receiver, 1, goodbye, sizeof goodbye);
  test_pipeline_finish (receiver.pipeline);
}
GST_END_TEST

static GstElement *
find_frame_verifier (Receiver *receiver)
{
  GstElement *source = test_pipeline_get (receiver->pipeline, "source");
  GstElement *found = NULL;

  GST_OBJECT_LOCK (source);
  for (GList *item = GST_BIN_CHILDREN (source); item; item = item->next)
    if (strcmp (G_OBJECT_TYPE_NAME (item->data), "GstFlowFrameVerify") == 0)
      found = item->data;
  GST_OBJECT_UNLOCK (source);
  return found;
}

/* Sends unsigned packets until their SSRC has a way through. */
static void
open_gate (Receiver *receiver)
{
  guint8 junk[] = { 0x80, 0x80 | 96, [11] = 99, 0x41, 0x88 };
  guint before = count_ssrcs (receiver);

  for (guint i = 0; count_ssrcs (receiver) == before; i++) {
    GST_WRITE_UINT16_BE (junk + 2, i);
    send_to (receiver, 0, junk, sizeof junk);
    g_usleep (5 * G_TIME_SPAN_MILLISECOND);
  }
  while (!find_frame_verifier (receiver))
    g_thread_yield ();
}

/* That spoils the packet's proof, and not the frame's. */
static void
send_as_ssrc (Receiver *receiver, GPtrArray *packets, guint8 ssrc)
{
  for (guint i = 0; i < packets->len; i++) {
    gsize size;
    const guint8 *data = g_bytes_get_data (packets->pdata[i], &size);
    g_autofree guint8 *copy = g_memdup2 (data, size);

    copy[11] = ssrc;
    send_to (receiver, 0, copy, size);
  }
}

GST_START_TEST (test_what_passed_as_packets_does_not_pass_again_as_frames)
{
  g_autoptr (GPtrArray) packets = record (BOTH_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "max-age=100000");

  send_all (&receiver, packets, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  open_gate (&receiver);
  send_as_ssrc (&receiver, packets, 8);

  g_autoptr (GPtrArray) later = record (BOTH_H264);
  send_as_ssrc (&receiver, later, 9);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  assert_equals_int (finish (&receiver), 2 * N_FRAMES);
}
GST_END_TEST

GST_START_TEST (test_what_passed_as_frames_does_not_pass_again_as_packets)
{
  g_autoptr (GPtrArray) packets = record (BOTH_H264);
  g_autoptr (GPtrArray) later = record (BOTH_H264);
  g_auto (Receiver) receiver = receive (H264_MEDIA, "max-age=100000");

  open_gate (&receiver);
  send_as_ssrc (&receiver, packets, 8);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_as_ssrc (&receiver, later, 9);
  test_tap_wait (receiver.frames, 2 * N_FRAMES);
  send_all (&receiver, packets, NULL);
  assert_equals_uint64 (
      test_pipeline_stat (receiver.pipeline, "source", "verified"),
      packets->len);

  /* The replay leaves the jitterbuffer while this is recorded. */
  g_autoptr (GPtrArray) last =
      record (H264 " ! rtph264pay ssrc=10 ! " TEST_SIGN);
  assert_equals_int (test_tap_wait (receiver.frames, 1), 2 * N_FRAMES);
  send_all (&receiver, last, NULL);
  test_tap_wait (receiver.frames, 3 * N_FRAMES);
  assert_equals_int (finish (&receiver), 3 * N_FRAMES);
}
GST_END_TEST

static GstPadProbeReturn
note_size (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  gsize *largest = user_data;

  *largest = MAX (*largest, gst_buffer_get_size (info->data));
  return GST_PAD_PROBE_OK;
}

/* How the payloads start: the first, those in the middle, and the last. */
static const struct
{
  gint codec;
  guint8 starts[3][2];
} endless[] = {
  { 0, { { 28, 0x85 }, { 28, 0x05 }, { 28, 0x45 } } },
  { 0, { { 0x41, 0 }, { 0x41, 0 }, { 0x41, 0 } } },
  { 2, { { 0x10, 0 }, { 0, 0 }, { 0, 0 } } },
};

GST_START_TEST (test_a_frame_without_end_is_not_hoarded)
{
  const guint count = 400;
  gint codec = endless[__i__].codec;
  g_autofree gchar *line = describe (codec, FRAME_SIGN, "identity");
  g_auto (Receiver) receiver = receive (codecs[codec].media, "");
  /* With the start of a VP8 key frame. */
  guint8 packet[60000] = { 0x80, [11] = 1, [16] = 0x9d, 1, 0x2a, 64, 0, 64 };
  gsize largest = 0;

  open_gate (&receiver);
  gst_pad_add_probe (find_frame_verifier (&receiver)->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER, note_size, &largest, NULL);
  for (guint i = 0; i <= count; i++) {
    packet[1] = 96 | (i == count ? 0x80 : 0);
    GST_WRITE_UINT16_BE (packet + 2, i);
    memcpy (packet + 12, endless[__i__].starts[(i > 0) + (i == count)], 2);
    send_to (&receiver, 0, packet, sizeof packet);
  }
  transmit (&receiver, line, NULL);
  test_tap_wait (receiver.frames, 1);
  finish (&receiver);
  g_assert_cmpuint (largest, <=, 16 << 20);
}
GST_END_TEST

GST_START_TEST (test_unsigned_reports_of_strangers_make_no_jitterbuffers)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "unsigned-rtcp=pass");
  g_autoptr (GstElement) inlet =
      gst_bin_get_by_name (GST_BIN (receiver.pipeline), "inlet0");
  GstBin *rtpbin = GST_BIN (GST_ELEMENT_PARENT (inlet));
  gint before = rtpbin->numchildren;

  for (guint8 ssrc = 10; ssrc < 60; ssrc++)
    send_to (&receiver, 1, (guint8[28]){ 0x80, 200, 0, 6, 0, 0, 0, ssrc }, 28);
  assert_equals_int (rtpbin->numchildren, before);

  transmit (&receiver, SIGNED_H264, NULL);
  test_tap_wait (receiver.frames, N_FRAMES);
  send_to (&receiver, 1, goodbye, sizeof goodbye);
  test_pipeline_finish (receiver.pipeline);
}
GST_END_TEST

/* rtpasfdepay pushes its configuration as soon as it has caps. */
GST_START_TEST (test_the_sdp_alone_opens_no_pad)
{
  static const gchar header[] = "\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9\x00"
                                "\xaa\x00\x62\xce\x6c FORGED";
  g_autofree gchar *config =
      g_base64_encode ((const guint8 *) header, sizeof header);
  g_autofree gchar *media = g_strconcat (
      "audio %d RTP/AVP 96\na=rtpmap:96 X-ASF-PF/1000\na=fmtp:96 maxps=99;"
      "config=",
      config, NULL);
  g_auto (Receiver) receiver = receive (media, "");
  g_autoptr (TestPipeline) sender =
      test_pipeline_new ("audiotestsrc is-live=true ! audioconvert ! rtpL16pay "
                         "pt=96 ! udpsink host=127.0.0.1 port=%d",
          receiver.port);

  test_pipeline_reach (sender, GST_STATE_PLAYING);
  g_free (pop_text (receiver.pipeline, GST_MESSAGE_ERROR));
  assert_equals_int (receiver.frames->packets->len, 0);
}
GST_END_TEST

GST_START_TEST (test_a_setting_that_is_not_utf8_takes_effect)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");

  test_pipeline_reach (receiver.pipeline, GST_STATE_READY);
  g_object_set (test_pipeline_get (receiver.pipeline, "source"), "key-file",
      "cam\xe9ra.pub", NULL);
  assert_equals_int (
      gst_element_set_state (receiver.pipeline, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
}
GST_END_TEST

GST_START_TEST (test_one_kind_of_proof_can_be_required)
{
  const gchar *option =
      __i__ ? "accept-proofs=frames" : "accept-proofs=packets";
  g_auto (Receiver) of_other = receive (H264_MEDIA, option);
  g_auto (Receiver) of_both = receive (H264_MEDIA, option);
  g_autoptr (GPtrArray) packets = record (BOTH_H264 " carriage=trailer");

  transmit (&of_other,
      __i__ ? SIGNED_H264 : H264 " ! " FRAME_SIGN " ! " H264_PAY, NULL);
  assert_ends_empty (&of_other, __i__ ? "Frames" : "Packets");
  assert_equals_int (count_ssrcs (&of_other), __i__);

  send_all (&of_both, packets, NULL);
  assert_equals_int (finish (&of_both), N_FRAMES);
  assert_equals_uint64 (
      test_pipeline_stat (of_both.pipeline, "source", "verified"),
      __i__ ? N_FRAMES : packets->len);
}
GST_END_TEST

GST_START_TEST (test_frame_proofs_cannot_be_required_of_every_codec)
{
  g_auto (Receiver) receiver =
      receive ("audio %d RTP/AVP 8", "accept-proofs=frames");

  transmit (&receiver, G711 " ! rtppcmapay ! " TEST_SIGN, NULL);
  assert_ends_empty (&receiver, "no room for frame proofs");
}
GST_END_TEST

GST_START_TEST (test_settings_reach_running_verifiers_and_later_runs)
{
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  GstElement *source = test_pipeline_get (receiver.pipeline, "source");

  g_object_set (source, "context", "door", NULL);
  for (guint run = 1; run <= 2; run++) {
    test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
    assert_equals_uint64 (
        test_pipeline_stat (receiver.pipeline, "source", "verified"), 0);
    transmit (&receiver, SIGNED_H264 " context=door", NULL);
    test_tap_wait (receiver.frames, run * N_FRAMES);
    test_pipeline_reach (receiver.pipeline, GST_STATE_READY);
    assert_equals_int (source->numsrcpads, 0);
  }
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);
  transmit (&receiver, SIGNED_H264, NULL);
  assert_ends_empty (&receiver, "bad signature");
}
GST_END_TEST

GST_START_TEST (test_sdp_files_as_editors_save_them)
{
  static const gchar *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE" };
  g_auto (Receiver) receiver = receive (H264_MEDIA, "");
  g_autofree gchar *text =
      g_strdup_printf ("\xef\xbb\xbf"
                       "c=IN IP4 localhost \r\n\r\nm=audio 0 RTP/AVP 8\r\n"
                       "  m=video %d RTP/AVP 96 \r\na=rtpmap:96 h264/90000\t",
          receiver.port);
  gsize size;
  g_autofree gchar *bytes =
      g_convert (text, -1, encodings[__i__], "UTF-8", NULL, &size, NULL);

  test_pipeline_reach (receiver.pipeline, GST_STATE_NULL);
  fail_unless (g_file_set_contents ("cam.sdp", bytes, (gssize) size, NULL));
  test_pipeline_reach (receiver.pipeline, GST_STATE_PLAYING);

  g_autoptr (TestPipeline) sender = test_pipeline_new (
      SIGNED_H264 " ! udpsink host=127.0.0.1 port=%d", receiver.port);
  test_pipeline_finish (sender);
  test_tap_wait (receiver.frames, N_FRAMES);
}
GST_END_TEST

#define LOOPBACK "c=IN IP4 127.0.0.1\n"
#define USUAL "uri=bad.sdp key-file=cam.pub"

static const struct
{
  const gchar *options;
  const gchar *sdp;
  const gchar *missing;
  const gchar *words;
} faults[] = {
  { "key-file=cam.pub", "", NULL, "set uri" },
  { "uri=bad.sdp", "", NULL, "key-file" },
  { "uri=rtsp://127.0.0.1:1/ key-file=absent.pub", "", NULL, "absent.pub" },
  { "uri=absent.sdp key-file=cam.pub", "", NULL, "absent.sdp" },
  { "uri=/dev/zero key-file=cam.pub", "", NULL, "more than 65536 bytes" },
  { "uri=cam.pub key-file=cam.pub", "", NULL, "not SDP" },
  { USUAL, "", NULL, "not SDP" },
  { USUAL, "m=audio 5004 RTP/AVP 8", NULL, "\"c=\" line" },
  { USUAL, LOOPBACK "m=video 5004 RTP/AVP 96", NULL, "a=rtpmap" },
  { USUAL, LOOPBACK "m=video 5004 RTP/AVP", NULL, "a=rtpmap" },
  { USUAL, LOOPBACK "m=audio 70000 RTP/AVP 8", NULL, "no valid port" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/SAVP 8", NULL, "srtpdec" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/AVP 8", "rtpbin", "no rtpbin" },
  { USUAL, LOOPBACK "m=audio 5004 RTP/AVP 8", "udpsrc", "no udpsrc" },
  { "uri=rtsp://127.0.0.1:1/ key-file=cam.pub", "", "rtpbin", "no rtpbin" },
  { "uri=rtsp://127.0.0.1:1/ key-file=cam.pub", "", "rtspsrc", "no rtspsrc" },
};

GST_START_TEST (test_faults_are_named_at_the_start)
{
  g_autoptr (GstPluginFeature) missing = faults[__i__].missing
      ? gst_registry_lookup_feature (gst_registry_get (), faults[__i__].missing)
      : NULL;

  if (missing)
    gst_registry_remove_feature (gst_registry_get (), missing);
  fail_unless (g_file_set_contents ("bad.sdp", faults[__i__].sdp, -1, NULL));

  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new ("flowsrc %s ! fakesink", faults[__i__].options);
  assert_equals_int (gst_element_set_state (pipeline, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
  assert_says (pipeline, GST_MESSAGE_ERROR, faults[__i__].words);
  if (missing)
    gst_registry_add_feature (gst_registry_get (), missing);
}
GST_END_TEST

GST_START_TEST (test_a_port_in_use_is_an_error)
{
  g_auto (Receiver) owner = receive (H264_MEDIA, "");
  g_autoptr (TestPipeline) other =
      test_pipeline_new ("flowsrc uri=cam.sdp key-file=cam.pub ! fakesink");

  assert_equals_int (gst_element_set_state (other, GST_STATE_PLAYING),
      GST_STATE_CHANGE_FAILURE);
  g_autoptr (GstMessage) error =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (other), GST_MESSAGE_ERROR);
  fail_unless (g_str_has_prefix (GST_MESSAGE_SRC_NAME (error), "recv_rt"));
}
GST_END_TEST

#define ADD_LOOP(test, count) tcase_add_loop_test (tests, test, 0, count)

static void
add_tests (TCase *tests)
{
  test_require_elements ("x264enc vp8enc opusenc avenc_aac jpegenc");
  ADD_LOOP (test_only_what_is_signed_passes, G_N_ELEMENTS (codecs));
  ADD_LOOP (test_junk_that_comes_first_stops_nothing, N_CODECS_WITH_ROOM);
  ADD_LOOP (test_a_racing_forger_changes_nothing, G_N_ELEMENTS (forgers));
  tcase_add_test (
      tests, test_forgers_who_come_first_do_not_shut_the_sender_out);
  tcase_add_test (tests, test_frames_pass_once_whatever_their_ssrc);
  tcase_add_test (tests, test_a_sender_who_restarts_keeps_its_pad);
  tcase_add_test (
      tests, test_a_copy_from_elsewhere_does_not_take_over_the_ssrc);
  tcase_add_test (tests, test_an_end_before_any_packet_is_reported);
  tcase_add_test (tests, test_pads_appear_one_at_a_time);
  tcase_add_test (tests, test_the_picture_gets_the_first_pad);
  tcase_add_test (tests, test_the_sdp_can_add_no_picture);
  tcase_add_test (tests, test_only_a_signed_bye_ends_signed_packets);
  ADD_LOOP (test_an_unsigned_bye_ends_frames_or_what_allows_it, 2);
  tcase_add_test (
      tests, test_what_passed_as_packets_does_not_pass_again_as_frames);
  tcase_add_test (
      tests, test_what_passed_as_frames_does_not_pass_again_as_packets);
  tcase_add_test (
      tests, test_unsigned_reports_of_strangers_make_no_jitterbuffers);
  if (gst_registry_check_feature_version (
          gst_registry_get (), "rtpasfdepay", 1, 0, 0))
    tcase_add_test (tests, test_the_sdp_alone_opens_no_pad);
  tcase_add_test (tests, test_a_setting_that_is_not_utf8_takes_effect);
  tcase_add_test (tests, test_frame_proofs_cannot_be_required_of_every_codec);
  ADD_LOOP (test_a_frame_without_end_is_not_hoarded, G_N_ELEMENTS (endless));
  ADD_LOOP (test_one_kind_of_proof_can_be_required, 2);
  tcase_add_test (tests, test_settings_reach_running_verifiers_and_later_runs);
  ADD_LOOP (test_sdp_files_as_editors_save_them, 3);
  ADD_LOOP (test_faults_are_named_at_the_start, G_N_ELEMENTS (faults));
  tcase_add_test (tests, test_a_port_in_use_is_an_error);
}

TEST_PIPELINE_MAIN (source, add_tests)
