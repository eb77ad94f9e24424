/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowverify on a library that has more verdicts than the plugin knows. */
#include "rig.h"

#include <dlfcn.h>

static const guint new_verdicts[] = { FLOWSIG_VERDICT_WRONG_CHAINING + 1,
  FLOWSIG_VERDICT_WRONG_CHAINING + 1000000 };

/* 0 for the library's own. */
static guint forced_verdict;

/* The plugin finds this one before the library's. */
FlowsigVerdict
flowsig_packet_get_verdict (const FlowsigPacket *packet)
{
  FlowsigVerdict (*real) (const FlowsigPacket *) =
      dlsym (RTLD_NEXT, "flowsig_packet_get_verdict");

  return forced_verdict ? (FlowsigVerdict) forced_verdict : real (packet);
}

static void
push_with_verdict (Rig *rig, guint verdict)
{
  g_autoptr (GPtrArray) packets =
      rig_sign (rig, rig->key, NULL, 1, g_get_real_time ());

  forced_verdict = verdict;
  assert_equals_int (rig_push_bytes (rig, packets->pdata[0]), GST_FLOW_OK);
  forced_verdict = 0;
}

GST_START_TEST (an_unknown_verdict_is_dropped_as_malformed)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  push_with_verdict (rig, new_verdicts[__i__]);
  rig_assert_received (rig, 0);
  rig_assert_stat (rig, "dropped", 1);
  rig_assert_stat (rig, "malformed", 1);
  rig_expect_message (rig, GST_MESSAGE_WARNING, "malformed");

  push_with_verdict (rig, 0);
  rig_assert_received (rig, 1);
  rig_assert_stat (rig, "verified", 1);
}
GST_END_TEST

GST_START_TEST (a_marked_unknown_verdict_names_no_signer)
{
  g_autoptr (Rig) rig = rig_start ("flowverify", NULL, NULL);

  gst_util_set_object_arg (G_OBJECT (rig->element), "on-failure", "mark");
  push_with_verdict (rig, new_verdicts[__i__]);

  g_autoptr (GstBuffer) buffer = gst_harness_pull (rig->h);
  const GstStructure *fields = gst_custom_meta_get_structure (
      gst_buffer_get_custom_meta (buffer, "FlowsigMeta"));
  assert_equals_string (
      gst_structure_get_string (fields, "verdict"), "malformed");
  fail_if (gst_structure_has_field (fields, "fingerprint"));
}
GST_END_TEST

static Suite *
later_library_suite (void)
{
  Suite *suite = suite_create ("later-library");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_loop_test (tc, an_unknown_verdict_is_dropped_as_malformed, 0,
      G_N_ELEMENTS (new_verdicts));
  tcase_add_loop_test (tc, a_marked_unknown_verdict_names_no_signer, 0,
      G_N_ELEMENTS (new_verdicts));
  return suite;
}

GST_CHECK_MAIN (later_library)
