/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "src/format.h"

#include <gst/rtp/rtp.h>
#include <string.h>

#define MAX_SET_SIZE 1024
#define MAX_SOUND_CONFIG_DIGITS 128

/* The types from here on aggregate or fragment units. */
#define H264_FIRST_WRAPPER 24
#define H265_FIRST_WRAPPER 48

#define WHOLE_FRAMES ", stream-format=byte-stream, alignment=au"

static const struct
{
  const gchar *media;
  const gchar *encoding;
  const gchar *caps;
} framed[] = {
  { "video", "H264", "video/x-h264" WHOLE_FRAMES },
  { "video", "H265", "video/x-h265" WHOLE_FRAMES },
  { "video", "VP8", "video/x-vp8" },
  { "audio", "OPUS", "audio/x-opus" },
  { "audio", "MULTIOPUS", "audio/x-opus" },
  { "audio", "MPEG4-GENERIC", "audio/mpeg" },
  { "audio", "MP4A-LATM", "audio/mpeg" },
};

static gboolean
has_text (const GstStructure *fields, const gchar *name, const gchar *text)
{
  return g_strcmp0 (gst_structure_get_string (fields, name), text) == 0;
}

GstCaps *
gst_flowsig_format_get_frame_caps (const GstCaps *rtp_caps)
{
  const GstStructure *fields = gst_caps_get_structure (rtp_caps, 0);

  for (gsize i = 0; i < G_N_ELEMENTS (framed); i++)
    if (has_text (fields, "media", framed[i].media) &&
        has_text (fields, "encoding-name", framed[i].encoding))
      return gst_caps_from_string (framed[i].caps);
  return NULL;
}

gboolean
gst_flowsig_format_is_cut_short (const GstCaps *rtp_caps, GstBuffer *packet)
{
  const GstStructure *fields = gst_caps_get_structure (rtp_caps, 0);
  GstRTPBuffer rtp = GST_RTP_BUFFER_INIT;

  if (!gst_rtp_buffer_map (packet, GST_MAP_READ, &rtp))
    return TRUE;

  guint size = gst_rtp_buffer_get_payload_len (&rtp);
  guint8 first = size > 0 ? *(guint8 *) gst_rtp_buffer_get_payload (&rtp) : 0;
  gst_rtp_buffer_unmap (&rtp);
  if (has_text (fields, "encoding-name", "H264"))
    return size < ((first & 0x1f) >= H264_FIRST_WRAPPER ? 3U : 1U);
  if (has_text (fields, "encoding-name", "H265"))
    return size < ((first >> 1 & 0x3f) >= H265_FIRST_WRAPPER ? 4U : 2U);
  return FALSE;
}

static gboolean
is_one_set (const guint8 *unit, gsize size, gboolean is_h265)
{
  if (size == 0 || size > MAX_SET_SIZE || memmem (unit, size, "\0\0\1", 3))
    return FALSE;

  guint type = is_h265 ? unit[0] >> 1 : unit[0] & 0x1f;
  return is_h265 ? type >= 32 && type <= 34 : type == 7 || type == 8;
}

/* Many cameras send their parameter sets nowhere else, so those stay. A
 * depayloader would as readily pass a whole picture from there. */
static void
keep_only_sets (GstStructure *fields, const gchar *name, gboolean is_h265)
{
  const gchar *text = gst_structure_get_string (fields, name);
  g_auto (GStrv) units = g_strsplit (text ? text : "", ",", -1);
  g_autoptr (GString) kept = g_string_new (NULL);

  for (gchar **encoded = units; *encoded; encoded++) {
    gsize size;
    g_autofree guint8 *unit = g_base64_decode (*encoded, &size);

    if (is_one_set (unit, size, is_h265)) {
      g_autofree gchar *again = g_base64_encode (unit, size);

      g_string_append_printf (kept, "%s%s", kept->len ? "," : "", again);
    }
  }
  if (kept->len > 0)
    gst_structure_set (fields, name, G_TYPE_STRING, kept->str, NULL);
  else
    gst_structure_remove_field (fields, name);
}

GstCaps *
gst_flowsig_format_clean (const GstCaps *rtp_caps)
{
  GstCaps *caps = gst_caps_copy_nth (rtp_caps, 0);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  const gchar *config = gst_structure_get_string (fields, "config");

  keep_only_sets (fields, "sprop-parameter-sets", FALSE);
  keep_only_sets (fields, "sprop-vps", TRUE);
  keep_only_sets (fields, "sprop-sps", TRUE);
  keep_only_sets (fields, "sprop-pps", TRUE);
  /* Only AAC cannot repeat its configuration in the stream. */
  gboolean is_aac = has_text (fields, "media", "audio") &&
      (has_text (fields, "encoding-name", "MPEG4-GENERIC") ||
          has_text (fields, "encoding-name", "MP4A-LATM"));
  if (config && (!is_aac || strlen (config) > MAX_SOUND_CONFIG_DIGITS))
    gst_structure_remove_field (fields, "config");
  gst_structure_remove_fields (fields, "configuration", "caps", NULL);
  /* A track's SSRCs share one stream. */
  gst_structure_remove_field (fields, "ssrc");
  return caps;
}

GList *
gst_flowsig_format_find (GstElementFactoryListType type, const GstCaps *caps)
{
  GList *all = gst_element_factory_list_get_elements (type, GST_RANK_MARGINAL);
  GList *fitting =
      gst_element_factory_list_filter (all, caps, GST_PAD_SINK, TRUE);

  gst_plugin_feature_list_free (all);
  return g_list_sort (fitting, gst_plugin_feature_rank_compare_func);
}
