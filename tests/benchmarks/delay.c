/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How long flowsign holds the packets of live streams, and how much it adds. */
#include "../../tools/measure.h"
#include "pipeline.h"

#define N_FRAMES 300
#define MAX_ADDED_BYTES 176
#define VIDEO(rate)                                                 \
  "videotestsrc is-live=true num-buffers=%d ! "                     \
  "video/x-raw,format=I420,width=640,height=360,framerate=" #rate   \
  "/1 ! x264enc tune=zerolatency speed-preset=ultrafast threads=1 " \
  "bitrate=2000 ! rtph264pay mtu=1200 config-interval=-1"
#define OPUS                                                         \
  "audiotestsrc is-live=true samplesperbuffer=960 num-buffers=%d ! " \
  "audio/x-raw,rate=48000 ! opusenc ! rtpopuspay"
#define TO_SIGNER " ! " TEST_SIGN " %s ! fakesink"
#define SENDER VIDEO (30) TO_SIGNER

typedef struct
{
  const gchar *name, *sender, *settings;
  /* The median's target, in ms. */
  gdouble low, high;
} Case;

static const Case cases[] = {
  { "H.264, 30/s", SENDER, "", 0, 1 },
  { "H.264, 30/s", SENDER, "period=20", 19, 21 },
  { "H.264, 30/s", SENDER, "period=5", 4, 6 },
  { "H.264, 30/s", SENDER, "flush-on-marker=true", 0, 1 },
  { "H.264, 60/s", VIDEO (60) TO_SIGNER, "", 0, 21 },
  { "H.264, 60/s", VIDEO (60) TO_SIGNER, "period=20", 0, 21 },
  { "Opus", OPUS TO_SIGNER, "", 0, 1 },
  { "Opus", OPUS TO_SIGNER, "period=20", 19, 21 },
};

static void
note_time (GstBuffer *buffer, gpointer times)
{
  gdouble now_ms = (gdouble) gst_util_get_timestamp () / GST_MSECOND;

  g_array_append_val (times, now_ms);
}

static gdouble
percentile (GArray *sorted, guint percent)
{
  return g_array_index (sorted, gdouble, (sorted->len * percent - 1) / 100);
}

static gboolean
measure_delay (const Case *run)
{
  g_autoptr (GArray) entered = g_array_new (FALSE, FALSE, sizeof (gdouble));
  g_autoptr (GArray) held = g_array_new (FALSE, FALSE, sizeof (gdouble));
  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new (run->sender, N_FRAMES, run->settings);

  test_pipeline_watch (pipeline, "sign", "sink", note_time, entered);
  test_pipeline_watch (pipeline, "sign", "src", note_time, held);
  test_pipeline_finish (pipeline);

  /* Packets leave in the order they came. */
  g_assert_cmpuint (held->len, ==, entered->len);
  for (guint i = 0; i < held->len; i++)
    g_array_index (held, gdouble, i) -= g_array_index (entered, gdouble, i);
  g_array_sort (held, compare_doubles);

  gdouble median = percentile (held, 50);
  gboolean met = median >= run->low && median < run->high;
  g_print ("%-12s %-21s %7.2f %7.2f %7.2f %7.2f   %2.0f to %2.0f: %s\n",
      run->name, run->settings,
      (gdouble) held->len /
          (gdouble) test_pipeline_stat (pipeline, "sign", "blocks"),
      median, percentile (held, 99), percentile (held, 100), run->low,
      run->high, met ? "met" : "MISSED");
  return met;
}

static gboolean
measure_size (void)
{
  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new (SENDER, N_FRAMES / 10, "period=-1 max-block-size=16");
  TestTap *input = test_tap_new (pipeline, "sign", "sink");
  TestTap *output = test_tap_new (pipeline, "sign", "src");
  gsize most = 0, total = 0;

  test_pipeline_finish (pipeline);
  g_assert_cmpuint (output->packets->len, ==, input->packets->len);
  for (guint i = 0; i < input->packets->len; i++) {
    gsize added = g_bytes_get_size (output->packets->pdata[i]) -
        g_bytes_get_size (input->packets->pdata[i]);

    most = MAX (most, added);
    total += added;
  }

  gboolean met = most <= MAX_ADDED_BYTES;
  g_print ("\nAdded bytes a packet, P-256 in blocks of 16: mean %.1f, "
           "max %" G_GSIZE_FORMAT "; at most %d: %s\n",
      (gdouble) total / input->packets->len, most, MAX_ADDED_BYTES,
      met ? "met" : "MISSED");
  return met;
}

int
main (int argc, char **argv)
{
  gboolean met = TRUE;

  gst_init (&argc, &argv);
  test_folder_enter ();
  g_print ("Time in flowsign, in ms: %d live frames, video at 360p and 2 "
           "Mbit/s, P-256\n\n%-12s %-21s %7s %7s %7s %7s   %s\n",
      N_FRAMES, "stream", "settings", "block", "median", "99%", "max",
      "median's target");
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    met &= measure_delay (&cases[i]);
  met &= measure_size ();
  test_folder_leave ();
  return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
