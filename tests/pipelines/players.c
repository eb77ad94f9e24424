/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Players that know nothing of proofs decode a signed stream bit-exactly. */
#include "ffmpeg.h"
#include "suite.h"

GST_START_TEST (test_gstreamer)
{
  const TestFormat *format = &test_formats[__i__ / TEST_N_PLAYABLE_FORMS];
  const TestForm *form = &test_forms[__i__ % TEST_N_PLAYABLE_FORMS];
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "%s ! %s ! tee name=both "
      "both. ! queue ! %s ! fakesink name=plain async=false "
      "both. ! queue ! " TEST_SIGN " ! %s ! fakesink name=signed async=false",
      format->sender, form->caps, format->receiver, format->receiver);
  TestTap *input = test_tap_new (pipeline, "sign", "sink");
  TestTap *wire = test_tap_new (pipeline, "sign", "src");
  TestTap *expected = test_tap_new (pipeline, "plain", "sink");
  TestTap *actual = test_tap_new (pipeline, "signed", "sink");

  test_pipeline_finish (pipeline);
  test_assert_signed_in_form (wire->packets, input->packets, form);
  test_assert_same_packets (actual->packets, expected->packets);
}
GST_END_TEST

GST_START_TEST (test_ffmpeg)
{
  const TestFormat *format = &test_formats[__i__ / TEST_N_PLAYABLE_FORMS];
  const TestForm *form = &test_forms[__i__ % TEST_N_PLAYABLE_FORMS];
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (
      "%s ! %s ! " TEST_SIGN " ! fakesink", format->sender, form->caps);
  TestTap *input = test_tap_new (pipeline, "sign", "sink");
  TestTap *wire = test_tap_new (pipeline, "sign", "src");

  test_pipeline_finish (pipeline);
  test_assert_signed_in_form (wire->packets, input->packets, form);

  g_autoptr (GBytes) expected = test_ffmpeg_decode (format, input->packets);
  g_autoptr (GBytes) actual = test_ffmpeg_decode (format, wire->packets);
  /* ffmpeg keeps back the end of an MPEG-TS stream, signed or not. */
  g_assert_cmpuint (g_bytes_get_size (expected), >=,
      test_format_decoded_size (format) * 9 / 10);
  test_assert_same_bytes (actual, expected);
}
GST_END_TEST

/* ffmpeg orders packets by sequence number, whatever their SSRC. */
GST_START_TEST (test_ffmpeg_takes_no_notice_of_carriers)
{
  const TestFormat *format = &test_formats[0];
  g_autoptr (TestPipeline) pipeline =
      test_pipeline_new ("%s seqnum-offset=%u ! " TEST_SIGN
                         " chaining=emss max-block-size=4 ! fakesink",
          format->sender, __i__ ? 40000 : 100);
  TestTap *wire = test_tap_new (pipeline, "sign", "src");
  g_autofree gchar *log = NULL;

  test_pipeline_finish (pipeline);
  g_assert_cmpuint (test_pipeline_stat (pipeline, "sign", "carriers"), >, 4);

  g_autoptr (GBytes) decoded = test_ffmpeg_decode (format, wire->packets);
  g_assert_cmpuint (
      g_bytes_get_size (decoded), ==, test_format_decoded_size (format));
  g_assert_true (g_file_get_contents (TEST_FFMPEG_LOG, &log, NULL, NULL));
  fail_if (strstr (log, "RTP: ") != NULL, "%s", log);
}
GST_END_TEST

static void
add_tests (TCase *tests)
{
  g_autofree gchar *ffmpeg = g_find_program_in_path ("ffmpeg");

  for (gint i = 0; i < TEST_N_FORMATS; i++) {
    gint first = i * TEST_N_PLAYABLE_FORMS;
    gint end = first + TEST_N_PLAYABLE_FORMS;

    if (!test_format_is_available (&test_formats[i]))
      continue;
    tcase_add_loop_test (tests, test_gstreamer, first, end);
    if (ffmpeg)
      tcase_add_loop_test (tests, test_ffmpeg, first, end);
    if (ffmpeg && i == 0)
      tcase_add_loop_test (
          tests, test_ffmpeg_takes_no_notice_of_carriers, 0, 2);
  }
  if (!ffmpeg)
    g_print ("Skipping test_ffmpeg: ffmpeg is not installed\n");
}

TEST_PIPELINE_MAIN (players, add_tests)
