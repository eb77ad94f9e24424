/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pipelines joined by loopback UDP, with loss and a forger on the way. */
#pragma once

#include "pipeline.h"

#include <gio/gio.h>

#define TEST_EXIT_SKIPPED 77

#define TEST_UDP_IN "udpsrc address=127.0.0.1 port=0 reuse=false"
#define TEST_UDP_OUT "udpsink host=127.0.0.1 sync=false async=false"

/* About 1,700 bytes a frame. */
#define TEST_H264_SOURCE                      \
  "videotestsrc is-live=true pattern=snow ! " \
  "video/x-raw,width=64,height=48 ! "         \
  "x264enc tune=zerolatency threads=1 bitrate=400 key-int-max=30"
#define TEST_H264_FIELDS "media=video,encoding-name=H264,clock-rate=90000"

/* Tests `condition` again after each packet that the tap sees. */
#define TEST_WAIT_UNTIL(tap, condition)                               \
  for (gint64 deadline_ = g_get_monotonic_time () +                   \
           TEST_PATIENCE_SECONDS * G_TIME_SPAN_SECOND;                \
       !(condition); test_tap_wait (tap, test_tap_wait (tap, 0) + 1)) \
  g_assert_cmpint (g_get_monotonic_time (), <, deadline_)

/* Skips the whole program unless all these elements, separated by spaces, are
 * installed. */
void test_require_elements (const gchar *names);

/* A UDP socket, or NULL if the port is taken. */
GSocket *test_bind_loopback (guint16 port);

/* Opens the udpsrc, and points the udpsink at it. */
void test_connect (TestPipeline *from, const gchar *udpsink, TestPipeline *to,
    const gchar *udpsrc);

typedef struct
{
  /* Seeded. The first few packets are spared, as no receiver would miss them.
   */
  gdouble loss_rate;
  gboolean one_loss_a_frame;
  /* A sequence number that has been lost gets through the next time. */
  gboolean one_loss_a_packet;
  /* A copy with another payload arrives just ahead of every fifth packet. */
  gboolean forger;
} TestHazards;

typedef struct
{
  guint delivered;
  /* The sequence numbers among those. */
  guint distinct;
  guint lost;
  guint forged;
} TestTraffic;

/* What happens to packets as they leave a udpsrc. The pipeline owns it. */
typedef struct _TestNetwork TestNetwork;

TestNetwork *test_network_new (
    TestPipeline *pipeline, const gchar *udpsrc, TestHazards hazards);
/* Lets nothing more through, and returns once all that did pass has been dealt
 * with. The sender must still be sending. */
TestTraffic test_network_close (TestNetwork *network);
/* Delivers a packet from the sender's address. The network must be closed. */
void test_network_spoof (TestNetwork *network, GBytes *packet);

/* Answers one of rtpbin's requests with the element in `description`. One that
 * is not ours goes in a bin whose pads have the given names. */
void test_rtpbin_hook (GstElement *rtpbin, const gchar *signal,
    const gchar *description, const gchar *sink, const gchar *src);
/* Links two pads, each given as an element's name and a pad's. */
void test_link (TestPipeline *pipeline, const gchar *from, const gchar *src,
    const gchar *to, const gchar *sink);

/* How many of the first `count` RTP packets differ in their payload. */
guint test_count_changed_payloads (TestTap *a, TestTap *b, guint count);
