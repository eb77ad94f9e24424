/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc with an SDP file. sdpdemux cannot serve: it listens on every address,
 * gives up after 10 s of silence, and has no pad for a second SSRC, so that a
 * forger who came first would shut the sender out. */
#include "src/src.h"

#include <gio/gio.h>
#include <gst/sdp/sdp.h>
#include <string.h>

#define MAX_SIZE 65536
#define MAX_TRACKS 32
#define MAX_PAYLOAD_TYPE 127
#define UTF8_MARK "\xef\xbb\xbf"
/* A key frame comes in one burst. */
#define SOCKET_BUFFER_SIZE (512 * 1024)

#define REFUSE(error, ...) \
  (g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING, __VA_ARGS__), NULL)

static gchar *
read_text (const gchar *location, GError **error)
{
  if (strstr (location, "://") && g_ascii_strncasecmp (location, "file:", 5))
    return REFUSE (error,
        "uri must start with rtsp://, or be an SDP file's path or file: URI");

  g_autoptr (GFile) file = g_ascii_strncasecmp (location, "file:", 5) == 0
      ? g_file_new_for_uri (location)
      : g_file_new_for_path (location);
  g_autoptr (GError) cause = NULL;
  g_autoptr (GFileInputStream) input = g_file_read (file, NULL, &cause);
  g_autofree gchar *bytes = g_malloc0 (MAX_SIZE + 2);
  gsize size;

  if (!input ||
      !g_input_stream_read_all (
          G_INPUT_STREAM (input), bytes, MAX_SIZE + 1, &size, NULL, &cause)) {
    /* It may be a camera's address and password, without "rtsp://". */
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE, "%s",
        strchr (location, '@')
            ? "uri is no file that can be read, and lacks rtsp://"
            : cause->message);
    return NULL;
  }
  if (size > MAX_SIZE)
    return REFUSE (error, "the SDP file has more than %d bytes", MAX_SIZE);
  /* As PowerShell saves what ffmpeg prints. */
  if (g_str_has_prefix (bytes, "\xff\xfe") ||
      g_str_has_prefix (bytes, "\xfe\xff"))
    return g_convert (
        bytes, (gssize) size, "UTF-8", "UTF-16", NULL, NULL, error);
  return g_strdup (
      bytes + (g_str_has_prefix (bytes, UTF8_MARK) ? strlen (UTF8_MARK) : 0));
}

/* GStreamer's parser would keep the spaces at the end of a line. */
static GstSDPMessage *
parse (const gchar *text)
{
  g_auto (GStrv) lines = g_strsplit_set (text, "\r\n", -1);
  GstSDPMessage *sdp;

  for (gchar **line = lines; *line; line++)
    g_strstrip (*line);

  g_autofree gchar *clean = g_strjoinv ("\n", lines);
  gst_sdp_message_new (&sdp);
  if (*clean)
    gst_sdp_message_parse_buffer (
        (const guint8 *) clean, (guint) strlen (clean), sdp);
  return sdp;
}

/* NULL if the track does not describe that payload type. */
static GstCaps *
get_caps (const GstSDPMessage *sdp, const GstSDPMedia *media, guint type)
{
  g_autofree gchar *format = g_strdup_printf ("%u", type);
  GstCaps *caps = NULL;

  for (guint i = 0; !caps && i < gst_sdp_media_formats_len (media); i++)
    if (strcmp (gst_sdp_media_get_format (media, i), format) == 0)
      caps = gst_sdp_media_get_caps_from_media (media, (gint) type);
  if (!caps)
    return NULL;
  gst_structure_set_name (
      gst_caps_get_structure (caps, 0), "application/x-rtp");
  gst_sdp_message_attributes_to_caps (sdp, caps);
  gst_sdp_media_attributes_to_caps (media, caps);
  return caps;
}

static GstCaps *
request_pt_map (GstElement *rtpbin, guint session, guint type, gpointer sdp)
{
  return get_caps (sdp, gst_sdp_message_get_media (sdp, session), type);
}

static GstCaps *
get_first_caps (const GstSDPMessage *sdp, guint id, GError **error)
{
  const GstSDPMedia *media = gst_sdp_message_get_media (sdp, id);
  const gchar *profile = gst_sdp_media_get_proto (media);
  GstCaps *caps = NULL;

  if (g_strcmp0 (profile, "RTP/AVP") && g_strcmp0 (profile, "RTP/AVPF"))
    return REFUSE (error,
        "track %u of the SDP file is not RTP/AVP; for SRTP, use srtpdec and "
        "flowverify",
        id);
  if (gst_sdp_media_get_port (media) >= G_MAXUINT16)
    return REFUSE (error, "track %u of the SDP file has no valid port", id);
  for (guint type = 0; !caps && type <= MAX_PAYLOAD_TYPE; type++)
    caps = get_caps (sdp, media, type);
  return caps ? caps
              : REFUSE (error,
                    "track %u of the SDP file needs an \"a=rtpmap\" line", id);
}

/* A unicast address is often the sender's, or one that a router translates, so
 * only its family counts, unless it is the loopback. */
static GInetAddress *
get_address (const GstSDPMessage *sdp, guint id, GError **error)
{
  const GstSDPMedia *media = gst_sdp_message_get_media (sdp, id);
  const GstSDPConnection *connection = gst_sdp_media_connections_len (media) > 0
      ? gst_sdp_media_get_connection (media, 0)
      : gst_sdp_message_get_connection (sdp);
  GSocketFamily family = g_strcmp0 (connection->addrtype, "IP6") == 0
      ? G_SOCKET_FAMILY_IPV6
      : G_SOCKET_FAMILY_IPV4;

  if (!connection->address)
    return REFUSE (error, "track %u of the SDP file needs a \"c=\" line", id);
  if (strcmp (connection->address, "localhost") == 0)
    return g_inet_address_new_loopback (family);

  g_autoptr (GInetAddress) address =
      g_inet_address_new_from_string (connection->address);
  if (address &&
      (g_inet_address_get_is_multicast (address) ||
          g_inet_address_get_is_loopback (address)))
    return g_steal_pointer (&address);
  return g_inet_address_new_any (family);
}

static guint
get_rtcp_port (const GstSDPMedia *media)
{
  const gchar *text = gst_sdp_media_get_attribute_val (media, "rtcp");
  guint64 port = text ? g_ascii_strtoull (text, NULL, 10) : 0;

  return port > 0 && port <= G_MAXUINT16 ? (guint) port
                                         : gst_sdp_media_get_port (media) + 1;
}

/* The socket's name is that of the pad that it feeds. */
static gboolean
listen_on (GstFlowSrc *self, GstElement *rtpbin, GInetAddress *address,
    guint port, GstCaps *caps, const gchar *kind, guint id)
{
  g_autofree gchar *name = g_strdup_printf ("recv_%s_sink_%u", kind, id);
  g_autofree gchar *host = g_inet_address_to_string (address);
  GstElement *udpsrc = gst_flowsig_src_make (self, "udpsrc");

  if (!udpsrc)
    return FALSE;
  /* Of two unicast sockets on a port, one would silently get nothing. */
  g_object_set (udpsrc, "name", name, "address", host, "port", (gint) port,
      "caps", caps, "reuse", g_inet_address_get_is_multicast (address),
      "buffer-size", SOCKET_BUFFER_SIZE, NULL);
  gst_bin_add (GST_BIN (self), udpsrc);
  return gst_element_link_pads (udpsrc, "src", rtpbin, name);
}

static gboolean
open_track (GstFlowSrc *self, GstElement *rtpbin, const GstSDPMessage *sdp,
    guint id, GError **error)
{
  const GstSDPMedia *media = gst_sdp_message_get_media (sdp, id);
  guint port = gst_sdp_media_get_port (media);
  g_autoptr (GstCaps) caps = get_first_caps (sdp, id, error);
  g_autoptr (GInetAddress) address = caps ? get_address (sdp, id, error) : NULL;
  g_autoptr (GstCaps) rtcp = gst_caps_new_empty_simple ("application/x-rtcp");

  return address && listen_on (self, rtpbin, address, port, caps, "rtp", id) &&
      (get_rtcp_port (media) == port ||
          listen_on (
              self, rtpbin, address, get_rtcp_port (media), rtcp, "rtcp", id));
}

/* The gate has let the BYE through. A receiver's ends nothing. */
static void
on_bye (GstElement *rtpbin, guint session, guint ssrc, GstFlowSrc *self)
{
  g_autofree gchar *name = g_strdup_printf ("recv_rtp_sink_%u", session);
  g_autoptr (GstElement) udpsrc = gst_bin_get_by_name (GST_BIN (self), name);
  g_autofree gchar *prefix =
      g_strdup_printf ("recv_rtp_src_%u_%u_", session, ssrc);
  gboolean has_sent = FALSE;

  GST_OBJECT_LOCK (rtpbin);
  for (GList *pad = rtpbin->srcpads; pad; pad = pad->next)
    has_sent |= g_str_has_prefix (GST_OBJECT_NAME (pad->data), prefix);
  GST_OBJECT_UNLOCK (rtpbin);
  if (udpsrc && has_sent)
    gst_element_send_event (udpsrc, gst_event_new_eos ());
}

static void
free_sdp (gpointer sdp, GClosure *closure)
{
  gst_sdp_message_free (sdp);
}

static gboolean
open_tracks (
    GstFlowSrc *self, GstElement *rtpbin, const gchar *text, GError **error)
{
  GstSDPMessage *sdp = parse (text);
  guint n_open = 0;

  g_signal_connect_data (
      rtpbin, "request-pt-map", G_CALLBACK (request_pt_map), sdp, free_sdp, 0);
  if (gst_sdp_message_medias_len (sdp) > MAX_TRACKS) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "the SDP file has more than %d tracks", MAX_TRACKS);
    return FALSE;
  }
  for (guint id = 0; id < gst_sdp_message_medias_len (sdp); id++) {
    /* That is how SDP switches a track off. */
    if (gst_sdp_media_get_port (gst_sdp_message_get_media (sdp, id)) == 0)
      continue;
    if (!open_track (self, rtpbin, sdp, id, error))
      return FALSE;
    n_open++;
  }
  if (n_open == 0)
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "the file is not SDP, or has no \"m=\" line with a port; for an RTSP "
        "camera, give its rtsp:// URI");
  return n_open > 0;
}

gboolean
gst_flowsig_src_open_sdp (
    GstFlowSrc *self, const gchar *location, guint latency)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = read_text (location, &error);
  GstElement *rtpbin = text ? gst_flowsig_src_add (self, "rtpbin") : NULL;

  if (rtpbin) {
    g_object_set (rtpbin, "latency", latency, "autoremove", TRUE, NULL);
    g_signal_connect (rtpbin, "on-bye-ssrc", G_CALLBACK (on_bye), self);
    gst_flowsig_src_guard (self, rtpbin);
    gst_flowsig_src_follow_pads (self, rtpbin);
    if (open_tracks (self, rtpbin, text, &error))
      return TRUE;
  }
  if (error)
    gst_flowsig_post_setting_error (
        GST_ELEMENT (self), "Cannot receive", error);
  return FALSE;
}
