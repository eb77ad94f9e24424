/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How far FlowsigMeta goes among GStreamer's elements. */
#include "suite.h"

#define PICTURES                               \
  "videotestsrc num-buffers=2 pattern=snow ! " \
  "video/x-raw,format=I420,width=160,height=128 ! jpegenc"
#define DECODED "rtpjpegdepay ! jpegdec ! "

static const struct
{
  const gchar *receiver;
  guint metas;
} cases[] = {
  { "rtpjpegdepay", 1 },
  { "rtpjpegdepay ! rtpjpegpay mtu=600", 1 },
  { "rtpjpegdepay ! rtpjpegpay mtu=600 ! " DECODED "identity", 1 },
  { DECODED "videoconvert ! video/x-raw,format=RGB", 1 },
  { DECODED "videoscale ! video/x-raw,width=32", 1 },
  { DECODED "imagefreeze num-buffers=2", 1 },
  { DECODED "jpegenc", 0 },
  { DECODED "videoscale ! video/x-raw,width=32 ! vp8enc deadline=1", 0 },
  { DECODED "imagefreeze num-buffers=2 ! jpegenc ! rtpjpegpay", 0 },
  { DECODED "compositor", 0 },
};

typedef struct
{
  guint expected;
  guint buffers;
} Tally;

static void
count_metas (GstBuffer *buffer, gpointer user_data)
{
  Tally *tally = user_data;

  assert_equals_int (
      gst_buffer_get_n_meta (buffer, gst_meta_get_info ("FlowsigMeta")->api),
      tally->expected);
  tally->buffers++;
}

GST_START_TEST (test_one_meta_until_the_picture_is_remade)
{
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (PICTURES
      " ! rtpjpegpay mtu=600 ! " TEST_SIGN " ! " TEST_VERIFY
      " ! %s ! fakesink name=sink",
      cases[__i__].receiver);
  Tally tally = { cases[__i__].metas };

  test_pipeline_watch (pipeline, "sink", "sink", count_metas, &tally);
  test_pipeline_finish (pipeline);
  g_assert_cmpuint (tally.buffers, >=, 2);
  g_assert_cmpuint (test_pipeline_stat (pipeline, "verify", "verified"), >, 20);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_one_meta_until_the_picture_is_remade, 0,
      G_N_ELEMENTS (cases));
}

TEST_PIPELINE_MAIN (metas, add_tests)
