/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "payload/sdp.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define FLAGS (G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS)

gchar *
sdp_load (const gchar *path, GError **error)
{
  g_autofree gchar *sdp = g_malloc0 (MAX_SDP_SIZE + 1);
  FILE *file = fopen (path, "rbe");

  if (!file)
    return flowsig_fail_null (
        error, FILE, "cannot read %s: %s", path, g_strerror (errno));

  gsize size = fread (sdp, 1, MAX_SDP_SIZE + 1, file);
  fclose (file);
  if (size > MAX_SDP_SIZE || !g_regex_match_simple ("^m=", sdp, FLAGS, 0))
    return flowsig_fail_null (error, FILE,
        "%s is no SDP file of at most %d bytes; give --sdp the sender's", path,
        MAX_SDP_SIZE);
  return g_steal_pointer (&sdp);
}

/* The first group of the first match, or NULL. */
G_GNUC_PRINTF (2, 3)
static gchar *
find (const gchar *text, const gchar *format, ...)
{
  g_autoptr (GMatchInfo) match = NULL;
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *pattern = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_autoptr (GRegex) regex = g_regex_new (pattern, FLAGS, 0, NULL);
  return text && g_regex_match (regex, text, 0, &match)
      ? g_match_info_fetch (match, 1)
      : NULL;
}

static void
read_sets (const gchar *parameters, Description *description)
{
  static const gchar *const names[] = { "parameter-sets", "vps", "sps", "pps" };
  g_autoptr (GByteArray) sets = g_byte_array_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree gchar *list =
        find (parameters, "\\bsprop-%s=([a-z0-9+/=,]+)", names[i]);
    g_auto (GStrv) items = g_strsplit (list ? list : "", ",", -1);

    for (GStrv item = items; *item; item++) {
      gsize size;
      g_autofree guchar *set = g_base64_decode (*item, &size);

      if (size > 0)
        g_byte_array_append (
            g_byte_array_append (sets, (const guint8 *) "\0\0\0\1", 4), set,
            (guint) size);
    }
  }
  if (sets->len > 0)
    description->config = g_bytes_new (sets->data, sets->len);
}

/* `clock` is the rate, and perhaps a slash and the channels. */
static void
read_aac (const gchar *clock, const gchar *parameters, Description *description)
{
  static const guint rates[16] = { 96000, 88200, 64000, 48000, 44100, 32000,
    24000, 22050, 16000, 12000, 11025, 8000, 7350 };
  g_autofree gchar *hex = find (parameters, "\\bconfig=([0-9a-f]{4,128})");
  guint8 config[64] = { 0 };
  gsize size = 0;
  gchar *end;

  for (; hex && size < strlen (hex) / 2; size++)
    config[size] = (guint8) (g_ascii_xdigit_value (hex[2 * size]) * 16 +
        g_ascii_xdigit_value (hex[2 * size + 1]));

  guint core_rate = rates[(config[0] & 7) << 1 | config[1] >> 7];
  guint rate = (guint) g_ascii_strtoull (clock, &end, 10);
  if (size > 0 && core_rate > 0)
    *description =
        (Description){ rate, *end ? (guint) g_ascii_digit_value (end[1]) : 1,
          1024 * rate / core_rate, g_bytes_new (config, size) };
}

gboolean
sdp_describe (const gchar *sdp, guint payload_type, Coding coding,
    Description *description)
{
  /* Each section numbers its payload types for itself. */
  g_auto (GStrv) sections = g_strsplit (sdp, "\nm=", -1);
  g_autofree gchar *any = find (sdp, "^a=rtpmap:(%u) ", payload_type);

  for (GStrv section = sections; any && *section; section++) {
    g_autofree gchar *clock = strstr (*section, "a=rtpmap:")
        ? find (*section, "^a=rtpmap:%u +%s/([1-9][0-9]{3,5}(/[1-8])?)",
              payload_type, codings[coding].encoding)
        : NULL;

    if (!clock)
      continue;

    g_autofree gchar *parameters =
        find (*section, "^a=fmtp:%u (.*)", payload_type);
    if (coding == CODING_AAC)
      read_aac (clock, parameters, description);
    else if (coding == CODING_H264 || coding == CODING_H265)
      read_sets (parameters, description);
    return TRUE;
  }
  return !any;
}
