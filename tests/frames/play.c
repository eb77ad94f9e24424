/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plays IVF files through real elements, for tests in Python.
 *
 * play CAPS PIPELINE LOSS FILE... feeds each file's frames to PIPELINE, which
 * has a flowframeverify named "verify" and ends in a video decoder. An element
 * named "network" loses LOSS percent of its buffers. Times are the file's own:
 *   lost TIME                a buffer was lost
 *   frame TIME INTACT        a frame passed the verifier
 *   picture TIME INTACT MD5  of the planes, as ffmpeg's framemd5 has it
 *   end VERIFIED */
#include <gst/app/app.h>
#include <gst/video/video.h>
#include <stdio.h>

#define TICK (40 * GST_MSECOND)
#define IVF_HEADER_SIZE 32
#define IVF_FRAME_HEADER_SIZE 12

static gint loss;

static gint64
time_of (GstBuffer *buffer)
{
  return GST_BUFFER_PTS_IS_VALID (buffer)
      ? (gint64) (GST_BUFFER_PTS (buffer) / TICK)
      : -1;
}

static gboolean
is_intact (GstBuffer *buffer)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "FlowsigMeta");
  gboolean intact = FALSE;

  if (meta)
    gst_structure_get_boolean (
        gst_custom_meta_get_structure (meta), "intact", &intact);
  return intact;
}

static gboolean
lose_some (GstBuffer **buffer, guint index, gpointer random)
{
  if (g_rand_int_range (random, 0, 100) < loss) {
    printf ("lost %" G_GINT64_FORMAT "\n", time_of (*buffer));
    gst_clear_buffer (buffer);
  }
  return TRUE;
}

static GstPadProbeReturn
on_network (GstPad *pad, GstPadProbeInfo *info, gpointer random)
{
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER_LIST) {
    info->data = gst_buffer_list_make_writable (info->data);
    gst_buffer_list_foreach (info->data, lose_some, random);
    return GST_PAD_PROBE_OK;
  }

  g_autoptr (GstBuffer) buffer = gst_buffer_ref (info->data);
  lose_some (&buffer, 0, random);
  return buffer ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  printf ("frame %" G_GINT64_FORMAT " %d\n", time_of (info->data),
      is_intact (info->data));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_picture (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_MD5);
  GstVideoInfo format;
  GstVideoFrame picture;

  g_assert_true (gst_video_info_from_caps (&format, caps));
  g_assert_true (
      gst_video_frame_map (&picture, &format, info->data, GST_MAP_READ));
  for (gint plane = 0; plane < 3; plane++)
    for (gssize y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT (&picture, plane); y++)
      g_checksum_update (sum,
          GST_VIDEO_FRAME_COMP_DATA (&picture, plane) +
              y * GST_VIDEO_FRAME_COMP_STRIDE (&picture, plane),
          GST_VIDEO_FRAME_COMP_WIDTH (&picture, plane));
  gst_video_frame_unmap (&picture);
  printf ("picture %" G_GINT64_FORMAT " %d %s\n", time_of (info->data),
      is_intact (info->data), g_checksum_get_string (sum));
  return GST_PAD_PROBE_OK;
}

static void
watch (GstElement *pipeline, const gchar *name, const gchar *pad_name,
    GstPadProbeType types, GstPadProbeCallback callback, gpointer data)
{
  g_autoptr (GstElement) element =
      gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad =
      element ? gst_element_get_static_pad (element, pad_name) : NULL;

  if (pad)
    gst_pad_add_probe (
        pad, GST_PAD_PROBE_TYPE_BUFFER | types, callback, data, NULL);
}

static void
feed (GstAppSrc *source, const gchar *path)
{
  g_autofree gchar *file = NULL;
  gsize size;

  g_assert_true (g_file_get_contents (path, &file, &size, NULL));
  for (gsize at = IVF_HEADER_SIZE; at < size;) {
    guint32 header[IVF_FRAME_HEADER_SIZE / 4];
    memcpy (header, file + at, sizeof header);
    guint32 length = GUINT32_FROM_LE (header[0]);
    GstBuffer *buffer =
        gst_buffer_new_memdup (file + at + IVF_FRAME_HEADER_SIZE, length);

    GST_BUFFER_PTS (buffer) = GUINT32_FROM_LE (header[1]) * TICK;
    gst_app_src_push_buffer (source, buffer);
    at += IVF_FRAME_HEADER_SIZE + length;
  }
  gst_app_src_end_of_stream (source);
}

static void
play (const gchar *caps, const gchar *middle, const gchar *path, GRand *random)
{
  g_autofree gchar *line =
      g_strdup_printf ("appsrc name=source format=time max-bytes=0 caps=%s ! "
                       "%s ! fakesink name=sink sync=false async=false",
          caps, middle);
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstElement) source =
      gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) verify =
      gst_bin_get_by_name (GST_BIN (pipeline), "verify");
  g_autoptr (GstStructure) stats = NULL;
  guint64 verified = 0;

  watch (pipeline, "network", "src", GST_PAD_PROBE_TYPE_BUFFER_LIST, on_network,
      random);
  watch (pipeline, "verify", "src", 0, on_frame, NULL);
  watch (pipeline, "sink", "sink", 0, on_picture, NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  feed (GST_APP_SRC (source), path);

  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND,
          GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_assert_nonnull (end);
  g_object_get (verify, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "verified", &verified);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  printf ("end %" G_GUINT64_FORMAT "\n", verified);
}

int
main (int argc, char **argv)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  gst_init (NULL, NULL);
  g_assert_nonnull (gst_plugin_load_file (TEST_PLUGIN_FILE, NULL));
  loss = (gint) g_ascii_strtoll (argv[3], NULL, 10);
  for (gint i = 4; i < argc; i++)
    play (argv[1], argv[2], argv[i], random);
  return 0;
}
