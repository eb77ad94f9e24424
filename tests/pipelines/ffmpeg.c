/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ffmpeg.h"

#include "network.h"

#include <sys/wait.h>

#define MAX_ATTEMPTS 5
#define POLL_INTERVAL_US 200

typedef struct
{
  GPid pid;
  gint status;
  guint16 port;
} Ffmpeg;

/* ffmpeg takes the next port too, for RTCP. */
static guint16
find_free_ports (void)
{
  for (;;) {
    g_autoptr (GSocket) rtp = test_bind_loopback (0);
    g_assert_nonnull (rtp);
    g_autoptr (GSocketAddress) address = g_socket_get_local_address (rtp, NULL);
    guint16 port =
        g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (address));
    g_autoptr (GSocket) rtcp =
        port % 2 == 0 ? test_bind_loopback (port + 1) : NULL;

    if (rtcp)
      return port;
  }
}

static gboolean
owns_socket (const Ffmpeg *ffmpeg, const gchar *inode)
{
  g_autofree gchar *folder = g_strdup_printf ("/proc/%d/fd", ffmpeg->pid);
  g_autofree gchar *wanted = g_strdup_printf ("socket:[%s]", inode);
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);

  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);
    g_autofree gchar *target = g_file_read_link (path, NULL);

    if (g_strcmp0 (target, wanted) == 0)
      return TRUE;
  }
  return FALSE;
}

/* Whether ffmpeg has its socket open, and has read all that was sent to it. */
static gboolean
is_ready (const Ffmpeg *ffmpeg)
{
  g_autofree gchar *table = NULL;
  g_autoptr (GMatchInfo) match = NULL;
  /* The columns from the local address to the inode, with empty queues. */
  g_autofree gchar *pattern = g_strdup_printf (
      ": \\w+:%04X \\S+ \\w+ \\w+:0+ +(?:\\S+ +){4}(\\d+)", ffmpeg->port);
  g_autoptr (GRegex) row = g_regex_new (pattern, 0, 0, NULL);

  g_assert_true (g_file_get_contents ("/proc/net/udp", &table, NULL, NULL));
  if (!g_regex_match (row, table, 0, &match))
    return FALSE;

  g_autofree gchar *inode = g_match_info_fetch (match, 1);
  return owns_socket (ffmpeg, inode);
}

/* FALSE if ffmpeg ended first, as it does by itself when nothing comes. */
static gboolean
wait_until_ready (Ffmpeg *ffmpeg)
{
  while (!is_ready (ffmpeg)) {
    if (waitpid (ffmpeg->pid, &ffmpeg->status, WNOHANG) != 0)
      return FALSE;
    g_usleep (POLL_INTERVAL_US);
  }
  return TRUE;
}

static gboolean
start (Ffmpeg *ffmpeg, const TestFormat *format)
{
  g_autoptr (GString) sdp = g_string_new (
      "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nt=0 0\n");
  g_autofree gchar *command = g_strdup_printf (
      "ffmpeg -nostdin -loglevel error -y -protocol_whitelist file,udp,rtp "
      "-localaddr 127.0.0.1 -listen_timeout %d -threads 1 -i stream.sdp %s "
      "decoded",
      TEST_PATIENCE_SECONDS,
      format->is_audio ? "-f s16le"
                       : "-fps_mode passthrough -pix_fmt yuv420p -f rawvideo");
  g_auto (GStrv) argv = g_strsplit (command, " ", -1);
  /* Level 24 is that of warnings. */
  g_auto (GStrv) environment = g_environ_setenv (
      g_get_environ (), "FFREPORT", "file=" TEST_FFMPEG_LOG ":level=24", TRUE);
  g_autoptr (GError) error = NULL;

  ffmpeg->port = find_free_ports ();
  g_string_append_printf (sdp, format->sdp, ffmpeg->port);
  g_assert_true (g_file_set_contents ("stream.sdp", sdp->str, -1, NULL));
  g_spawn_async (NULL, argv, environment,
      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &ffmpeg->pid,
      &error);
  g_assert_no_error (error);
  return wait_until_ready (ffmpeg);
}

/* One packet at a time, so that a slow ffmpeg loses none. */
static void
send_packet (Ffmpeg *ffmpeg, GSocket *socket, GBytes *packet)
{
  g_autoptr (GSocketAddress) address =
      g_inet_socket_address_new_from_string ("127.0.0.1", ffmpeg->port);
  gsize size;
  const gchar *data = g_bytes_get_data (packet, &size);

  g_assert_true (wait_until_ready (ffmpeg));
  g_assert_cmpint (
      g_socket_send_to (socket, address, data, size, NULL, NULL), ==, size);
}

GBytes *
test_ffmpeg_decode (const TestFormat *format, GPtrArray *packets)
{
  g_autoptr (GSocket) socket = test_bind_loopback (0);
  /* An RTCP BYE. On the RTP port it cannot overtake the last packets. */
  g_autoptr (GBytes) bye = test_bytes_from_hex ("81cb0002 00000000 00000000");
  Ffmpeg ffmpeg = { 0 };
  gchar *decoded;
  gsize size;

  /* Another program may take the ports before ffmpeg does. */
  for (guint attempt = 1; !start (&ffmpeg, format); attempt++)
    g_assert_cmpuint (attempt, <, MAX_ATTEMPTS);
  for (guint i = 0; i < packets->len; i++)
    send_packet (&ffmpeg, socket, packets->pdata[i]);
  send_packet (&ffmpeg, socket, bye);

  g_assert_no_errno (waitpid (ffmpeg.pid, &ffmpeg.status, 0));
  g_assert_cmpint (ffmpeg.status, ==, 0);
  g_assert_true (g_file_get_contents ("decoded", &decoded, &size, NULL));
  return g_bytes_new_take (decoded, size);
}
