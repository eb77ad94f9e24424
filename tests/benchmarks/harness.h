/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the benchmarks of elements beside SRTP share. */
#pragma once

#include "../../tools/measure.h"
#include "pipeline.h"

#include <gst/check/gstharness.h>

#define RTP_CAPS "application/x-rtp, media=video, payload=96, clock-rate=90000"
#define SRTP_KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b"
#define SRTP_CAPS                                                            \
  "application/x-srtp, payload=96, ssrc=(uint)1, srtp-key=(buffer)" SRTP_KEY \
  ", srtp-cipher=aes-128-gcm, srtp-auth=(string)null"                        \
  ", srtcp-cipher=aes-128-gcm, srtcp-auth=(string)null"
#define SRTPENC                                                    \
  "srtpenc key=" SRTP_KEY " rtp-cipher=aes-128-gcm rtp-auth=null " \
  "rtcp-cipher=aes-128-gcm rtcp-auth=null"

/* `caps` is NULL for RTP. */
static inline GstHarness *
harness_new (const gchar *description, const gchar *caps)
{
  g_autoptr (GstElement) element = test_pipeline_new ("%s", description);
  gboolean encrypts = g_str_has_prefix (description, "srtpenc");
  gboolean decrypts = g_str_has_prefix (description, "srtpdec");
  GstHarness *harness = gst_harness_new_with_element (element,
      encrypts ? "rtp_sink_0" : (decrypts ? "rtp_sink" : "sink"),
      encrypts ? "rtp_src_0" : (decrypts ? "rtp_src" : "src"));

  gst_harness_set_src_caps_str (harness, caps ? caps : RTP_CAPS);
  return harness;
}

/* Pulls a buffer, in one piece of memory, as from a socket. */
static inline GstBuffer *
harness_receive (GstHarness *sender)
{
  g_autoptr (GstBuffer) sent = gst_harness_pull (sender);
  GstBuffer *buffer =
      gst_buffer_new_allocate (NULL, gst_buffer_get_size (sent), NULL);
  GstMapInfo map;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  gst_buffer_extract (sent, 0, map.data, map.size);
  gst_buffer_unmap (buffer, &map);
  gst_buffer_copy_into (
      buffer, sent, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  return buffer;
}

/* Ends a row. FALSE if the ratio is above the target, which is 0 for none. */
static inline gboolean
print_ratio (gdouble ratio, gdouble target)
{
  g_print (" %6.2f", ratio);
  if (target > 0)
    g_print (" %6.2f: %s", target, ratio <= target ? "met" : "MISSED");
  g_print ("\n");
  return target == 0 || ratio <= target;
}
