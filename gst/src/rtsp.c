/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc with an RTSP URI. */
#include "src/src.h"

#include <string.h>

gboolean
gst_flowsig_uri_is_rtsp (const gchar *uri)
{
  return g_ascii_strncasecmp (uri, "rtsp", 4) == 0 && strstr (uri, "://");
}

/* The last "@" ends the password, which often has one that is not escaped. */
static gchar *
remove_user (const gchar *uri)
{
  const gchar *user = strstr (uri, "://") + strlen ("://");
  const gchar *at = strrchr (user, '@');

  return g_strdup_printf (
      "%.*s%s", (gint) (user - uri), uri, at ? at + 1 : user);
}

gchar *
gst_flowsig_uri_hide_secrets (const gchar *uri)
{
  if (!uri || !strstr (uri, "://") || gst_uri_has_protocol (uri, "file"))
    return g_strdup (uri);

  /* Some servers take a password or a token in the query. */
  gchar *shown = remove_user (uri);
  shown[strcspn (shown, "?")] = '\0';
  return shown;
}

/* A "%" that escapes nothing stands for itself. */
static void
set_unescaped (GstElement *rtspsrc, const gchar *property, const gchar *text)
{
  g_autofree gchar *unescaped = g_uri_unescape_string (text, NULL);

  g_object_set (rtspsrc, property, unescaped ? unescaped : text, NULL);
}

/* rtspsrc quotes its location in messages, so that gets no password. */
static gboolean
set_location (GstElement *rtspsrc, const gchar *uri, GError **error)
{
  const gchar *user = strstr (uri, "://") + strlen ("://");
  const gchar *at = strrchr (user, '@');
  g_autofree gchar *location = remove_user (uri);

  if (at && user + strcspn (user, "/") < at) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "uri has \"@\" after \"/\"; write \"/\" in a password as %%2F, and "
        "\"@\" in a path as %%40");
    return FALSE;
  }
  if (at) {
    g_autofree gchar *login = g_strndup (user, (gsize) (at - user));
    g_auto (GStrv) parts = g_strsplit (login, ":", 2);

    set_unescaped (rtspsrc, "user-id", parts[0] ? parts[0] : "");
    set_unescaped (rtspsrc, "user-pw", parts[0] && parts[1] ? parts[1] : "");
  }

  gchar *scheme_end = strchr (location, ':');
  for (gchar *letter = location; letter < scheme_end; letter++)
    *letter = g_ascii_tolower (*letter);
  if (gst_uri_is_valid (location) &&
      gst_uri_handler_set_uri (GST_URI_HANDLER (rtspsrc), location, NULL))
    return TRUE;
  g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
      "uri is not of the form rtsp://HOST:PORT/PATH");
  return FALSE;
}

/* Another manager has no hooks. Its packets get no verdict, and are refused. */
static void
on_new_manager (GstElement *rtspsrc, GstElement *manager, GstFlowSrc *self)
{
  if (g_signal_lookup ("request-rtp-decoder", G_OBJECT_TYPE (manager)))
    gst_flowsig_src_guard (self, manager);
}

/* rtspsrc sends the events of all a track's SSRCs through the last one's pad,
 * so that the others would never end. */
static void
keep_events_apart (GstElement *rtspsrc, GstPad *pad, gpointer unused)
{
  GstProxyPad *inside = gst_proxy_pad_get_internal (GST_PROXY_PAD (pad));

  gst_pad_set_event_function (GST_PAD (inside), gst_pad_event_default);
  gst_object_unref (inside);
}

gboolean
gst_flowsig_src_prepare_rtsp (
    GstFlowSrc *self, const gchar *uri, GError **error)
{
  g_autoptr (GstElement) rtspsrc =
      gst_element_factory_make ("rtspsrc", "source");

  if (!rtspsrc) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
        "there is no rtspsrc element; install GStreamer's good plugins");
    return FALSE;
  }
  gst_object_ref_sink (rtspsrc);
  /* Before it has a parent, to which it would tell its password. */
  if (!set_location (rtspsrc, uri, error))
    return FALSE;

  /* A packet that is restored from a retransmission loses its verdict. */
  g_object_set (rtspsrc, "do-retransmission", FALSE, NULL);
  g_signal_connect (rtspsrc, "new-manager", G_CALLBACK (on_new_manager), self);
  g_signal_connect (rtspsrc, "pad-added", G_CALLBACK (keep_events_apart), NULL);
  gst_flowsig_src_follow_pads (self, rtspsrc);
  gst_bin_add (GST_BIN (self), rtspsrc);
  self->rtspsrc = rtspsrc;
  return TRUE;
}
