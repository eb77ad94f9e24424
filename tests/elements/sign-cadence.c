/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* By default, flowsign closes a block once nothing more is due in its period.
 * The test clock stands still, so no block here leaves by the timer. */
#include "rig.h"

#define N_FRAMES 120
/* A stream's first frames show its cadence. */
#define LEARNING 10

typedef struct
{
  /* Frames a second, and what each has: packets, the marker on the last one,
   * and then packets of repair after every third frame. */
  guint rate, packets;
  gboolean marker;
  guint repairs;
  gboolean has_b_frames, jitters;
} Flow;

static const Flow prompt_flows[] = {
  { 30, 7, TRUE },
  { 50, 3, TRUE },
  { 30, 1, TRUE },
  { 25, 4, TRUE, .has_b_frames = TRUE },
  { 50, 1, FALSE },
  { 50, 1, FALSE, .jitters = TRUE },
};

static const Flow dense_flows[] = {
  { 60, 3, TRUE },
  { 120, 2, TRUE, .has_b_frames = TRUE },
  { 100, 1, FALSE },
  { 1000, 1, FALSE },
  /* MPEG-TS, and video with FEC. */
  { 25, 5, FALSE },
  { 30, 4, TRUE, .repairs = 1 },
};

static void
push_packet (Rig *rig, guint32 ssrc, guint32 timestamp, gboolean marker,
    GstClockTime dts)
{
  gsize size;
  guint8 *data = g_bytes_unref_to_data (rig_next_packet (rig, marker), &size);
  GstBuffer *buffer = gst_buffer_new_wrapped (data, size);

  GST_WRITE_UINT32_BE (data + 4, timestamp);
  GST_WRITE_UINT32_BE (data + 8, ssrc);
  GST_BUFFER_DTS (buffer) = dts;
  assert_equals_int (gst_harness_push (rig->h, buffer), GST_FLOW_OK);
}

/* Returns how many packets still wait. */
static guint
push_frame (Rig *rig, const Flow *flow, guint32 ssrc, guint frame)
{
  static const guint shown[] = { 3, 1, 0, 2 };
  guint place = flow->has_b_frames ? frame / 4 * 4 + shown[frame % 4] : frame;
  /* It wraps. */
  guint32 timestamp = G_MAXUINT32 - 90000 + place * (90000 / flow->rate) +
      (flow->jitters ? frame % 3 * 10 : 0);
  guint repairs = frame % 3 == 0 ? flow->repairs : 0;

  for (guint i = 1; i <= flow->packets + repairs; i++)
    push_packet (rig, ssrc, timestamp, flow->marker && i == flow->packets,
        frame * GST_SECOND / flow->rate);
  return rig->next_seq - gst_harness_buffers_received (rig->h);
}

GST_START_TEST (a_frame_leaves_with_its_last_packet)
{
  const Flow *flow = &prompt_flows[__i__];
  g_autoptr (Rig) rig = rig_start ("flowsign", "chaining", __i__ % 2, NULL);

  for (guint frame = 0; frame < N_FRAMES; frame++)
    fail_unless (push_frame (rig, flow, 1, frame) == 0 || frame < LEARNING,
        "frame %u waits", frame);
  rig_assert_stat (rig, "blocks", N_FRAMES);
}
GST_END_TEST

static guint64
count_blocks (const Flow *flows, guint n_flows, const gchar *period)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", period, 20, NULL);

  /* Every rate divides 3,000. */
  for (guint tick = 0; tick < 2 * 3000; tick++)
    for (guint i = 0; i < n_flows; i++)
      if (tick % (3000 / flows[i].rate) == 0)
        push_frame (rig, &flows[i], i, tick / (3000 / flows[i].rate));
  fail_unless (gst_harness_push_event (rig->h, gst_event_new_eos ()));
  return rig_stat (rig, "blocks");
}

static void
assert_as_many_blocks (const Flow *flows, guint n_flows)
{
  guint64 foreseen = count_blocks (flows, n_flows, NULL);

  assert_equals_uint64 (foreseen, count_blocks (flows, n_flows, "period"));
}

GST_START_TEST (blocks_are_as_large_as_with_the_full_wait)
{
  assert_as_many_blocks (&dense_flows[__i__], 1);
}
GST_END_TEST

GST_START_TEST (streams_wait_for_each_other)
{
  const Flow call[] = { { 30, 5, TRUE }, { 50, 1, FALSE } };
  Flow crowd[12];

  assert_as_many_blocks (call, G_N_ELEMENTS (call));
  for (guint i = 0; i < G_N_ELEMENTS (crowd); i++)
    crowd[i] = (Flow){ 25, 2, TRUE };
  assert_as_many_blocks (crowd, G_N_ELEMENTS (crowd));
}
GST_END_TEST

GST_START_TEST (a_stream_that_has_ended_is_not_waited_for)
{
  g_autoptr (Rig) rig = rig_start ("flowsign", NULL, NULL);

  push_frame (rig, &prompt_flows[0], 2, 0);
  for (guint frame = 0; frame < 40; frame++)
    assert_equals_int (
        push_frame (rig, &prompt_flows[0], 1, frame) > 0, frame <= 30);
}
GST_END_TEST

GST_START_TEST (a_chosen_wait_is_kept)
{
  static const struct
  {
    const gchar *property;
    gint value;
  } choices[] = { { "period", 20 }, { "flush-on-marker", FALSE },
    { "chaining", FLOWSIG_CHAINING_PIGGYBACK } };
  g_autoptr (Rig) rig = rig_start (
      "flowsign", choices[__i__].property, choices[__i__].value, NULL);

  for (guint frame = 0; frame < 2 * LEARNING; frame++) {
    push_frame (rig, &prompt_flows[0], 1, frame);
    rig_assert_stat (rig, "blocks", frame);
  }
}
GST_END_TEST

GST_START_TEST (without_a_clock_rate_or_times_a_block_waits)
{
  g_autoptr (Rig) rig = rig_new ("flowsign");

  rig_play (rig, __i__ ? RIG_CAPS : "application/x-rtp");
  for (guint frame = 0; frame < 2 * LEARNING; frame++) {
    push_packet (rig, 1, frame * 3000, TRUE,
        __i__ ? GST_CLOCK_TIME_NONE : frame * GST_SECOND / 30);
    g_assert_cmpuint (gst_harness_buffers_received (rig->h), <=, frame);
  }
}
GST_END_TEST

static Suite *
sign_cadence_suite (void)
{
  Suite *suite = suite_create ("sign-cadence");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (
      tc, a_frame_leaves_with_its_last_packet, 0, G_N_ELEMENTS (prompt_flows));
  tcase_add_loop_test (tc, blocks_are_as_large_as_with_the_full_wait, 0,
      G_N_ELEMENTS (dense_flows));
  tcase_add_test (tc, streams_wait_for_each_other);
  tcase_add_test (tc, a_stream_that_has_ended_is_not_waited_for);
  tcase_add_loop_test (tc, a_chosen_wait_is_kept, 0, 3);
  tcase_add_loop_test (tc, without_a_clock_rate_or_times_a_block_waits, 0, 2);
  return suite;
}

GST_CHECK_MAIN (sign_cadence)
