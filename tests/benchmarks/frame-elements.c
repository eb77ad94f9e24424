/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU that the frame elements take for a frame of H.264, beside SRTP with
 * AES-GCM on the same frame's packets. */
#include "harness.h"

#define N_FRAMES 300
#define FRAME_RATE 30
/* The first passes give the key its table, and are not counted. */
#define N_FIRST_PASSES 3
#define N_PASSES 21
#define TARGET 1.5
#define MAX_PACKETS 512
#define H264_CAPS \
  "video/x-h264, stream-format=byte-stream, alignment=au, framerate=30/1"

/* A sender and its receiver. */
typedef struct
{
  GstHarness *ends[2];
  /* Of each end: the µs a frame in each pass. */
  gdouble costs[2][N_FIRST_PASSES + N_PASSES];
} Path;

enum
{
  FRAMES,
  PLAIN_FRAMES,
  SRTP,
  PLAIN_PACKETS,
  N_PATHS
};

static GPtrArray *
encode (void)
{
  g_autoptr (TestPipeline) encoder = test_pipeline_new (
      "videotestsrc num-buffers=%d horizontal-speed=2 ! "
      "video/x-raw,format=I420,width=1920,height=1080 ! x264enc "
      "speed-preset=ultrafast bitrate=4000 key-int-max=30 ! " H264_CAPS
      " ! fakesink name=sink",
      N_FRAMES);
  TestTap *tap = test_tap_new (encoder, "sink", "sink");

  test_pipeline_finish (encoder);
  return g_ptr_array_ref (tap->packets);
}

static GstBuffer *
make_frame (GPtrArray *frames, guint number)
{
  gsize size;
  gconstpointer data =
      g_bytes_get_data (frames->pdata[number % N_FRAMES], &size);
  GstBuffer *frame = gst_buffer_new_memdup (data, size);

  GST_BUFFER_PTS (frame) = number * GST_SECOND / FRAME_RATE;
  return frame;
}

/* Takes one frame's buffers through both ends. */
static void
carry (Path *path, guint pass, GstBuffer **buffers, guint count)
{
  for (guint end = 0; end < 2; end++) {
    gdouble start = thread_seconds ();

    for (guint i = 0; i < count; i++)
      gst_pad_push (path->ends[end]->srcpad, buffers[i]);
    path->costs[end][pass] += 1e6 * (thread_seconds () - start) / N_FRAMES;

    g_assert_cmpuint (
        gst_harness_buffers_in_queue (path->ends[end]), ==, count);
    for (guint i = 0; i < count; i++)
      buffers[i] = harness_receive (path->ends[end]);
  }
  for (guint i = 0; i < count; i++)
    gst_buffer_unref (buffers[i]);
}

static void
run_pass (Path *path, GstHarness *payloader, GPtrArray *frames, guint pass)
{
  for (guint i = 0; i < N_FRAMES; i++) {
    GstBuffer *buffers[MAX_PACKETS] = { make_frame (
        frames, pass * N_FRAMES + i) };
    guint count = 1;

    if (payloader) {
      gst_harness_push (payloader, buffers[0]);
      count = gst_harness_buffers_in_queue (payloader);
      g_assert_cmpuint (count, <=, MAX_PACKETS);
      for (guint j = 0; j < count; j++)
        buffers[j] = harness_receive (payloader);
    }
    carry (path, pass, buffers, count);
  }
}

/* `path` is followed by its plain twin. */
static gdouble
net_cost (Path *path, guint end)
{
  gdouble costs[N_PASSES];

  for (guint i = 0; i < N_PASSES; i++)
    costs[i] = path[0].costs[end][N_FIRST_PASSES + i] -
        path[1].costs[end][N_FIRST_PASSES + i];
  sort_doubles (costs, N_PASSES);
  return costs[N_PASSES / 2];
}

int
main (int argc, char **argv)
{
  static const gchar *const names[2][2] = { { "flowframesign", "srtpenc" },
    { "flowframeverify", "srtpdec" } };
  GstHarness *payloaders[N_PATHS] = { NULL };
  gboolean met = TRUE;
  gsize bytes = 0;

  gst_init (&argc, &argv);
  test_folder_enter ();

  g_autoptr (GPtrArray) frames = encode ();
  Path paths[N_PATHS] = {
    [FRAMES] = { { harness_new ("flowframesign key-file=cam.key", H264_CAPS),
        harness_new ("flowframeverify key-file=cam.pub", H264_CAPS) } },
    [PLAIN_FRAMES] = { { harness_new ("identity", H264_CAPS),
        harness_new ("identity", H264_CAPS) } },
    [SRTP] = { { harness_new (SRTPENC, NULL),
        harness_new ("srtpdec", SRTP_CAPS) } },
    [PLAIN_PACKETS] = { { harness_new ("identity", NULL),
        harness_new ("identity", NULL) } },
  };
  for (guint i = SRTP; i < N_PATHS; i++)
    payloaders[i] = harness_new ("rtph264pay mtu=1200 ssrc=1", H264_CAPS);
  for (guint pass = 0; pass < N_FIRST_PASSES + N_PASSES; pass++)
    for (guint i = 0; i < N_PATHS; i++)
      run_pass (&paths[i], payloaders[i], frames, pass);

  for (guint i = 0; i < N_FRAMES; i++)
    bytes += g_bytes_get_size (frames->pdata[i]);
  g_print ("CPU for a frame at %.1f Mbit/s, in microseconds, net of identity.\n"
           "P-256 signs each frame; SRTP uses AES-GCM. Processor: %s\n\n",
      8e-6 * (gdouble) bytes * FRAME_RATE / N_FRAMES, processor_name ());
  for (guint end = 0; end < 2; end++) {
    gdouble own = net_cost (&paths[FRAMES], end);
    gdouble other = net_cost (&paths[SRTP], end);

    g_print (
        "%-16s %6.1f   %-8s %6.1f", names[end][0], own, names[end][1], other);
    met &= print_ratio (own / other, TARGET);
  }

  for (guint i = 0; i < N_PATHS; i++) {
    gst_harness_teardown (paths[i].ends[0]);
    gst_harness_teardown (paths[i].ends[1]);
    g_clear_pointer (&payloaders[i], gst_harness_teardown);
  }
  test_folder_leave ();
  return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
