/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What frame proofs add in bytes and in delay, on real encoders' frames. */
#include "pipeline.h"

#include <stdio.h>

#define MAX_BYTES 160
#define MAX_DELAY_US 1000

typedef struct
{
  gint64 entered;
  GArray *delays;
} Stage;

static void
on_entry (GstBuffer *buffer, gpointer stage)
{
  ((Stage *) stage)->entered = g_get_monotonic_time ();
}

static void
on_leaving (GstBuffer *buffer, gpointer data)
{
  Stage *stage = data;
  gint64 delay = g_get_monotonic_time () - stage->entered;

  g_array_append_val (stage->delays, delay);
}

static gint
compare (gconstpointer a, gconstpointer b)
{
  return (gint) (*(const gint64 *) a - *(const gint64 *) b);
}

static gint64
percentile (GArray *delays, guint percent)
{
  g_array_sort (delays, compare);
  return g_array_index (delays, gint64, (delays->len - 1) * percent / 100);
}

/* From a file, so that no encoder competes for the processor. */
static gboolean
measure (const gchar *name, const gchar *source, const gchar *parser)
{
  static const gchar *const names[] = { "sign", "verify" };
  g_autoptr (TestPipeline) encoder = test_pipeline_new (
      "%s ! matroskamux ! filesink location=clip.mkv", source);
  Stage stages[2];

  test_pipeline_finish (encoder);
  test_pipeline_reach (encoder, GST_STATE_NULL);

  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "filesrc location=clip.mkv ! matroskademux ! %s ! flowframesign "
      "name=sign key-file=cam.key"
      " ! flowframeverify name=verify key-file=cam.pub ! fakesink",
      parser);
  for (guint i = 0; i < 2; i++) {
    stages[i].delays = g_array_new (FALSE, FALSE, sizeof (gint64));
    test_pipeline_watch (pipeline, names[i], "sink", on_entry, &stages[i]);
    test_pipeline_watch (pipeline, names[i], "src", on_leaving, &stages[i]);
  }
  test_pipeline_finish (pipeline);

  guint64 frames = test_pipeline_stat (pipeline, "sign", "signed");
  gdouble bytes =
      (gdouble) test_pipeline_stat (pipeline, "sign", "added-bytes") /
      (gdouble) frames;
  gboolean met = bytes <= MAX_BYTES;

  g_assert_cmpuint (
      test_pipeline_stat (pipeline, "verify", "intact"), ==, frames);
  printf ("%-24s %5.1f", name, bytes);
  for (guint i = 0; i < 2; i++) {
    printf (" %7" G_GINT64_FORMAT " %5" G_GINT64_FORMAT,
        percentile (stages[i].delays, 50), percentile (stages[i].delays, 99));
    met &= percentile (stages[i].delays, 99) < MAX_DELAY_US;
    g_array_unref (stages[i].delays);
  }
  printf ("  %s\n", met ? "met" : "MISSED");
  return met;
}

#define VIDEO                                          \
  "videotestsrc num-buffers=300 horizontal-speed=2 ! " \
  "video/x-raw,format=I420,width=1920,height=1080 ! "
#define SOUND                                                                 \
  "audiotestsrc num-buffers=1500 wave=pink-noise ! audio/x-raw,rate=48000 ! " \
  "audioconvert ! "

int
main (int argc, char **argv)
{
  gboolean met = TRUE;

  gst_init (&argc, &argv);
  test_folder_enter ();
  printf ("P-256, blocks of one. Bytes added to a frame; then microseconds in\n"
          "flowframesign and in flowframeverify, each as median and 99th "
          "percentile.\n");
  met &= measure ("H.264, 1080p, 4 Mbit/s",
      VIDEO "x264enc speed-preset=ultrafast bitrate=4000 key-int-max=30",
      "h264parse");
  met &= measure ("H.265, 1080p, 4 Mbit/s",
      VIDEO
      "x265enc speed-preset=ultrafast bitrate=4000 key-int-max=30 ! h265parse",
      "h265parse");
  met &= measure ("VP8, 1080p, 4 Mbit/s",
      VIDEO "vp8enc deadline=1 cpu-used=16 target-bitrate=4000000 "
            "keyframe-max-dist=30",
      "video/x-vp8");
  met &= measure ("Opus, 20 ms", SOUND "opusenc", "audio/x-opus");
  met &= measure ("AAC", SOUND "avenc_aac", "aacparse");
  test_folder_leave ();
  return met ? 0 : 1;
}
