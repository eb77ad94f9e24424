/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Uncompressed 1080p30, signed and verified in real time. */
#include "../../tools/measure.h"
#include "pipeline.h"

#include <time.h>

#define N_FRAMES 300
#define FRAME_RATE 30
#define FRAME_SIZE (1920 * 1080 * 2)
#define FRAME_TIME_MS (1000.0 / FRAME_RATE)
#define PIPELINE                                                  \
  "appsrc name=camera is-live=true format=time caps=video/x-raw," \
  "format=UYVY,width=1920,height=1080,framerate=30/1 ! "          \
  "rtpvrawpay mtu=%u ! %s ! rtpvrawdepay ! fakesink name=screen sync=false"
#define PROTECTED \
  TEST_SIGN " flush-on-marker=true max-block-size=256 ! queue ! " TEST_VERIFY

typedef struct
{
  /* Frame n is the FRAME_SIZE bytes from offset n, so no two are alike. */
  guint8 *noise;
  gint64 start;
  guint shown;
  guint intact;
  gdouble delays_ms[N_FRAMES];
} Run;

static gint64
time_of_frame (const Run *run, guint number)
{
  return run->start + number * G_TIME_SPAN_SECOND / FRAME_RATE;
}

static void
check_frame (GstBuffer *frame, gpointer user_data)
{
  Run *run = user_data;
  guint number = run->shown++;

  g_assert_cmpuint (number, <, N_FRAMES);
  run->delays_ms[number] =
      (gdouble) (g_get_monotonic_time () - time_of_frame (run, number)) /
      G_TIME_SPAN_MILLISECOND;
  run->intact += gst_buffer_get_size (frame) == FRAME_SIZE &&
      gst_buffer_memcmp (frame, 0, run->noise + number, FRAME_SIZE) == 0;
}

static void
film (const Run *run, GstElement *camera)
{
  GstFlowReturn flow;

  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) frame =
        gst_buffer_new_wrapped_full (GST_MEMORY_FLAG_READONLY, run->noise + i,
            FRAME_SIZE, 0, FRAME_SIZE, NULL, NULL);
    gint64 wait = time_of_frame (run, i) - g_get_monotonic_time ();

    GST_BUFFER_PTS (frame) = i * GST_SECOND / FRAME_RATE;
    GST_BUFFER_DURATION (frame) = GST_SECOND / FRAME_RATE;
    g_usleep ((gulong) MAX (wait, 0));
    g_signal_emit_by_name (camera, "push-buffer", frame, &flow);
    g_assert_cmpint (flow, ==, GST_FLOW_OK);
  }
  g_signal_emit_by_name (camera, "end-of-stream", &flow);
}

/* A pipeline that cannot keep up falls ever further behind, so the median delay
 * tells. */
static gboolean
measure (guint8 *noise, guint mtu, gboolean protects)
{
  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new (PIPELINE, mtu, protects ? PROTECTED : "queue");
  Run run = { noise };

  test_pipeline_watch (pipeline, "screen", "sink", check_frame, &run);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  run.start = g_get_monotonic_time ();
  clock_t cpu_start = clock ();
  film (&run, test_pipeline_get (pipeline, "camera"));
  test_pipeline_finish (pipeline);
  gdouble cores =
      (gdouble) (clock () - cpu_start) / CLOCKS_PER_SEC * FRAME_RATE / N_FRAMES;

  sort_doubles (run.delays_ms, N_FRAMES);
  gdouble median = run.delays_ms[N_FRAMES / 2];
  g_print ("%5u %-20s %6u %7.1f %7.1f %6.2f\n", mtu,
      protects ? "signed and verified" : "unsigned", run.intact, median,
      run.delays_ms[N_FRAMES - 1], cores);
  if (protects)
    g_print ("%" G_GUINT64_FORMAT " packets verified a second\n",
        test_pipeline_stat (pipeline, "verify", "verified") * FRAME_RATE /
            N_FRAMES);
  return run.intact == N_FRAMES && median < FRAME_TIME_MS;
}

int
main (int argc, char **argv)
{
  /* For Ethernet, and for jumbo frames. */
  static const guint mtus[] = { 1200, 8700 };
  g_autofree guint8 *noise = g_malloc (FRAME_SIZE + N_FRAMES);

  gst_init (&argc, &argv);
  test_folder_enter ();
  for (gsize i = 0; i < FRAME_SIZE + N_FRAMES; i++)
    noise[i] = (guint8) g_random_int ();

  g_print ("%d live frames of 1080p30 UYVY, %.0f Mbit/s; P-256, blocks of 256; "
           "delays in ms\n\n"
           "%5s %-20s %6s %7s %7s %6s\n",
      N_FRAMES, FRAME_SIZE * 8e-6 * FRAME_RATE, "mtu", "", "intact", "median",
      "max", "cores");
  gboolean met = TRUE;
  for (gsize i = 0; i < G_N_ELEMENTS (mtus); i++) {
    measure (noise, mtus[i], FALSE);

    gboolean keeps_up = measure (noise, mtus[i], TRUE);
    g_print ("Every frame intact, and a median delay under %.1f ms: %s\n\n",
        FRAME_TIME_MS, keeps_up ? "met" : "MISSED");
    met &= keeps_up;
  }
  test_folder_leave ();
  return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
