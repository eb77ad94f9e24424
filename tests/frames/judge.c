/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The library's word on frames, for tests in Python.
 *
 * judge KEY-FILE reads commands from standard input, one a line:
 *   track recording|wait|pass CODEC-NUMBER [CONTEXT]   a new verifier and track
 *   config HEX
 *   push HEX
 *   end                                                ends the track
 * For each frame it prints "frame INPUT VERDICT FLAGS NUMBER HEX", with the
 * bytes that pass, and it answers each `end` with "end". */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static void
print_frames (FlowsigVerifier *verifier)
{
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));) {
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    g_autofree gchar *hex = test_bytes_to_hex (data);
    guint64 input, run, number;
    gint64 time;

    flowsig_packet_get_track (packet, &input);
    flowsig_packet_get_frame_place (packet, &run, &number, &time);
    printf ("frame %" G_GUINT64_FORMAT " %s %u %" G_GUINT64_FORMAT " %s\n",
        input, flowsig_verdict_get_name (flowsig_packet_get_verdict (packet)),
        flowsig_packet_get_frame_flags (packet), number, hex);
    flowsig_packet_unref (packet);
  }
}

static FlowsigVerifier *
make_verifier (FlowsigKeyring *keyring, const gchar *mode, const gchar *context)
{
  FlowsigVerifier *verifier = g_str_equal (mode, "recording")
      ? flowsig_verifier_new_for_recording (keyring, context)
      : flowsig_verifier_new (keyring, context);

  flowsig_verifier_set_max_age (verifier, 0);
  flowsig_verifier_set_max_failed_checks (verifier, 0);
  return verifier;
}

int
main (int argc, char **argv)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (FlowsigVerifier) verifier = NULL;
  g_autoptr (FlowsigTrack) track = NULL;
  g_autofree gchar *line = NULL;
  gsize room = 0;

  g_assert_true (argc == 2 && flowsig_keyring_load (keyring, argv[1], NULL));
  while (getline (&line, &room, stdin) > 0) {
    g_auto (GStrv) words = g_strsplit (g_strchomp (line), " ", 4);

    if (g_str_equal (words[0], "track")) {
      g_clear_object (&verifier);
      g_clear_object (&track);
      verifier = make_verifier (keyring, words[1], words[3]);
      track =
          flowsig_track_new ((FlowsigCodec) g_ascii_digit_value (*words[2]));
      if (g_str_equal (words[1], "pass"))
        flowsig_track_set_passing (track, FLOWSIG_PASSING_AUTHENTIC);
      continue;
    }

    g_autoptr (GBytes) data = test_bytes_from_hex (words[1] ? words[1] : "");
    if (g_str_equal (words[0], "config"))
      g_assert_true (flowsig_track_set_config (track, data, NULL));
    else if (g_str_equal (words[0], "push"))
      flowsig_verifier_push_frame (verifier, track, data, TRUE, TEST_NOW);
    else
      flowsig_verifier_end_track (verifier, track, TEST_NOW);
    print_frames (verifier);
    if (g_str_equal (words[0], "end"))
      puts ("end");
  }
  return 0;
}
