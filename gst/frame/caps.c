/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/caps.h"

#include "common/pads.h"

/* The last four are listed only so that an error can name the cure. */
#define CAPS(alignment)                                                      \
  "video/x-h264, stream-format={byte-stream,avc,avc3}, alignment=" alignment \
  "; video/x-h265, stream-format={byte-stream,hvc1,hev1}, "                  \
  "alignment=" alignment "; video/x-vp8; audio/x-opus; "                     \
  "audio/mpeg, mpegversion={2,4}, stream-format={raw,adts}; "                \
  "video/x-vp9; video/x-av1; audio/x-mulaw; audio/x-alaw"

/* Offsets in an OpusHead. */
#define AT_CHANNELS 9
#define AT_FAMILY 18
#define AT_STREAMS 19
#define AT_MAPPING 21

static const gchar *const media_types[] = {
  [FLOWSIG_CODEC_H264] = "video/x-h264",
  [FLOWSIG_CODEC_H265] = "video/x-h265",
  [FLOWSIG_CODEC_VP8] = "video/x-vp8",
  [FLOWSIG_CODEC_OPUS] = "audio/x-opus",
  [FLOWSIG_CODEC_AAC] = "audio/mpeg",
};

void
gst_flowsig_frame_add_templates (GstElementClass *element_class)
{
  gst_flowsig_add_templates (element_class, CAPS ("{au,nal}"), CAPS ("au"));
}

GstCaps *
gst_flowsig_frame_caps_allow (GstPad *pad, GstPad *other, GstCaps *filter)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (pad);
  g_autoptr (GstCaps) peer =
      gst_caps_make_writable (gst_pad_peer_query_caps (other, NULL));

  for (guint i = 0; i < gst_caps_get_size (peer); i++)
    gst_structure_remove_fields (gst_caps_get_structure (peer, i), "alignment",
        "codec_data", "streamheader", NULL);

  g_autoptr (GstCaps) allowed =
      gst_caps_intersect_full (peer, template, GST_CAPS_INTERSECT_FIRST);
  return filter
      ? gst_caps_intersect_full (filter, allowed, GST_CAPS_INTERSECT_FIRST)
      : g_steal_pointer (&allowed);
}

static GBytes *
dup_buffer_value (const GValue *value)
{
  GstBuffer *buffer = value && GST_VALUE_HOLDS_BUFFER (value)
      ? gst_value_get_buffer (value)
      : NULL;
  gpointer data;
  gsize size;

  if (!buffer)
    return NULL;
  gst_buffer_extract_dup (
      buffer, 0, gst_buffer_get_size (buffer), &data, &size);
  return g_bytes_new_take (data, size);
}

static guint8
get_byte (const GstStructure *fields, const gchar *name, gint otherwise)
{
  gst_structure_get_int (fields, name, &otherwise);
  return (guint8) otherwise;
}

static guint
count_items (const GValue *array)
{
  return array && GST_VALUE_HOLDS_ARRAY (array)
      ? gst_value_array_get_size (array)
      : 0;
}

/* RTP and MPEG-TS give fields, and no header. */
static GBytes *
dup_opus_head (const GstStructure *fields)
{
  const GValue *headers = gst_structure_get_value (fields, "streamheader");
  const GValue *mapping = gst_structure_get_value (fields, "channel-mapping");
  guint8 head[AT_MAPPING + G_MAXUINT8] = "OpusHead\1";
  guint n_mapped = MIN (count_items (mapping), G_MAXUINT8);

  if (count_items (headers) > 0)
    return dup_buffer_value (gst_value_array_get_value (headers, 0));
  head[AT_CHANNELS] = get_byte (fields, "channels", 2);
  head[AT_FAMILY] = get_byte (fields, "channel-mapping-family", 0);
  head[AT_STREAMS] = get_byte (fields, "stream-count", 0);
  head[AT_STREAMS + 1] = get_byte (fields, "coupled-count", 0);
  for (guint i = 0; i < n_mapped; i++) {
    const GValue *channel = gst_value_array_get_value (mapping, i);

    if (G_VALUE_HOLDS_INT (channel))
      head[AT_MAPPING + i] = (guint8) g_value_get_int (channel);
  }
  return g_bytes_new (head, AT_MAPPING + n_mapped);
}

static const gchar *
get_format (const GstCaps *caps)
{
  return gst_structure_get_string (
      gst_caps_get_structure (caps, 0), "stream-format");
}

static gboolean
has_codec_data (const GstCaps *caps)
{
  const gchar *format = get_format (caps);

  return format && strcmp (format, "byte-stream") != 0 &&
      strcmp (format, "adts") != 0;
}

gboolean
gst_flowsig_coding_set (GstFlowsigCoding *coding, GstElement *element,
    GstCaps *caps, FlowsigTrack **track, GError **error)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  FlowsigCodec codec = G_N_ELEMENTS (media_types) - 1;

  while (codec > 0 && !gst_structure_has_name (fields, media_types[codec]))
    codec--;
  if (codec == 0) {
    GST_ELEMENT_ERROR (element, STREAM, WRONG_TYPE,
        ("%s has no room for a frame proof. Use H.264, H.265, VP8, Opus or "
         "AAC, "
         "or sign its RTP packets with flowsign and check them with "
         "flowverify.",
            gst_structure_get_name (fields)),
        (NULL));
    return FALSE;
  }

  if (!*track || codec != coding->codec ||
      g_strcmp0 (get_format (caps), get_format (coding->caps)) != 0) {
    g_clear_object (track);
    *track = flowsig_track_new (codec);
  }
  gst_caps_replace (&coding->caps, caps);
  coding->codec = codec;
  coding->is_aligned =
      g_strcmp0 (gst_structure_get_string (fields, "alignment"), "nal") != 0;

  g_autoptr (GBytes) config = codec == FLOWSIG_CODEC_OPUS
      ? dup_opus_head (fields)
      : has_codec_data (caps)
      ? dup_buffer_value (gst_structure_get_value (fields, "codec_data"))
      : NULL;
  if (!config && has_codec_data (caps))
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_BAD_FRAME,
        "its caps lack codec_data; put a parser first");
  else
    flowsig_track_set_config (*track, config, error);
  return TRUE;
}

GstCaps *
gst_flowsig_coding_get_caps (const GstFlowsigCoding *coding)
{
  GstCaps *caps = gst_caps_copy (coding->caps);

  if (coding->codec <= FLOWSIG_CODEC_H265)
    gst_caps_set_simple (caps, "alignment", G_TYPE_STRING, "au", NULL);
  return caps;
}

static void
append_header (GValue *headers, GstBuffer *buffer)
{
  GValue value = G_VALUE_INIT;

  GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_HEADER);
  g_value_take_boxed (g_value_init (&value, GST_TYPE_BUFFER), buffer);
  gst_value_array_append_and_take_value (headers, &value);
}

/* The library has checked the header. */
static void
set_opus_fields (GstStructure *fields, GBytes *config)
{
  static const gchar no_tags[16] = "OpusTags";
  const guint8 *head = g_bytes_get_data (config, NULL);
  gboolean is_mapped = head[AT_FAMILY] > 0;
  GValue headers = G_VALUE_INIT, mapping = G_VALUE_INIT;

  gst_structure_set (fields, "rate", G_TYPE_INT, 48000, "channels", G_TYPE_INT,
      head[AT_CHANNELS], "channel-mapping-family", G_TYPE_INT, head[AT_FAMILY],
      "stream-count", G_TYPE_INT, is_mapped ? head[AT_STREAMS] : 1,
      "coupled-count", G_TYPE_INT,
      is_mapped ? head[AT_STREAMS + 1] : head[AT_CHANNELS] - 1, NULL);
  append_header (g_value_init (&headers, GST_TYPE_ARRAY),
      gst_buffer_new_wrapped_bytes (config));
  append_header (&headers, gst_buffer_new_memdup (no_tags, sizeof no_tags));
  gst_structure_take_value (fields, "streamheader", &headers);
  if (!is_mapped)
    return;

  g_value_init (&mapping, GST_TYPE_ARRAY);
  for (guint i = 0; i < head[AT_CHANNELS]; i++) {
    GValue channel = G_VALUE_INIT;

    g_value_set_int (g_value_init (&channel, G_TYPE_INT), head[AT_MAPPING + i]);
    gst_value_array_append_and_take_value (&mapping, &channel);
  }
  gst_structure_take_value (fields, "channel-mapping", &mapping);
}

GstCaps *
gst_flowsig_coding_get_signed_caps (
    const GstFlowsigCoding *coding, GBytes *config, const guint size[2])
{
  /* Elements are chosen by these, but decoders go by the stream. */
  static const gchar *const kept[] = { "stream-format", "alignment", "parsed",
    "framed", "mpegversion", "profile", "base-profile", "level", "tier",
    "chroma-format", "bit-depth-luma", "bit-depth-chroma", "framerate", "width",
    "height", "rate", "channels", NULL };
  g_autoptr (GstCaps) caps = gst_flowsig_coding_get_caps (coding);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  gboolean is_opus = coding->codec == FLOWSIG_CODEC_OPUS;

  if ((is_opus || has_codec_data (caps)) &&
      (!config || g_bytes_get_size (config) == 0))
    return NULL;
  for (gint i = gst_structure_n_fields (fields); i-- > 0;) {
    const gchar *name = gst_structure_nth_field_name (fields, (guint) i);

    if (!g_strv_contains (kept, name))
      gst_structure_remove_field (fields, name);
  }

  if (size[0] > 0 && size[1] > 0)
    gst_structure_set (fields, "width", G_TYPE_INT, size[0], "height",
        G_TYPE_INT, size[1], NULL);
  if (is_opus) {
    set_opus_fields (fields, config);
  } else if (has_codec_data (caps)) {
    g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped_bytes (config);

    gst_structure_set (fields, "codec_data", GST_TYPE_BUFFER, buffer, NULL);
  }
  return g_steal_pointer (&caps);
}

gboolean
gst_flowsig_coding_is_header (const GstFlowsigCoding *coding, GstBuffer *buffer)
{
  return coding->codec == FLOWSIG_CODEC_OPUS &&
      gst_buffer_get_size (buffer) >= 8 &&
      (gst_buffer_memcmp (buffer, 0, "OpusHead", 8) == 0 ||
          gst_buffer_memcmp (buffer, 0, "OpusTags", 8) == 0);
}
