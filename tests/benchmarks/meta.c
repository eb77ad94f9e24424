/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU that FlowsigMeta takes for a packet, beside a custom meta with the
 * same fields that is set and copied in the usual way, and one with none. */
#include "../../tools/measure.h"
#include "common/meta.h"
#include "support.h"

#define FRAME_LENGTH 7
#define N_FRAMES 100
#define N_ROUNDS 401

typedef enum
{
  NONE,
  FLOWSIG,
  PLAIN,
  EMPTY,
  N_KINDS
} Kind;

static const GstMetaInfo *plain_info;

static FlowsigPacket *
make_authentic (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);

  flowsig_verifier_push (verifier, sent->pdata[0], TEST_NOW);
  FlowsigPacket *packet = flowsig_verifier_pop (verifier);
  test_assert_verdict (flowsig_packet_get_verdict (packet), AUTHENTIC);
  return packet;
}

static void
attach (Kind kind, GstBuffer *buffer, FlowsigPacket *packet)
{
  GstMeta *meta = NULL;

  if (kind == FLOWSIG)
    gst_flowsig_meta_attach (buffer, packet);
  else if (kind != NONE)
    meta = gst_buffer_add_meta (buffer, plain_info, NULL);
  if (kind == PLAIN)
    gst_structure_set (gst_custom_meta_get_structure ((GstCustomMeta *) meta),
        "verdict", G_TYPE_STRING, "authentic", "fingerprint", G_TYPE_STRING,
        flowsig_key_get_fingerprint (flowsig_packet_get_signer (packet)),
        "signed-time", G_TYPE_UINT64, (guint64) TEST_NOW, NULL);
}

/* In ns a packet. If it `gathers`, it copies the metas as a depayloader does.
 */
static gdouble
run_round (Kind kind, FlowsigPacket *packet, gboolean gathers)
{
  gdouble start = thread_seconds ();

  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) frame = gst_buffer_new ();

    for (guint j = 0; j < FRAME_LENGTH; j++) {
      g_autoptr (GstBuffer) buffer = gst_buffer_new ();

      attach (kind, buffer, packet);
      if (gathers)
        gst_buffer_copy_into (frame, buffer, GST_BUFFER_COPY_META, 0, -1);
    }
  }
  return 1e9 * (thread_seconds () - start) / (N_FRAMES * FRAME_LENGTH);
}

static void
compare (const gchar *work, FlowsigPacket *packet, gboolean gathers)
{
  gdouble costs[N_KINDS][N_ROUNDS], net[N_KINDS];

  for (guint round = 0; round < N_ROUNDS; round++)
    for (Kind kind = 0; kind < N_KINDS; kind++)
      costs[kind][round] = run_round (kind, packet, gathers);
  for (Kind kind = 0; kind < N_KINDS; kind++) {
    sort_doubles (costs[kind], N_ROUNDS);
    net[kind] = costs[kind][N_ROUNDS / 2] - costs[NONE][N_ROUNDS / 2];
  }
  g_print ("%-28s %11.0f %6.0f %6.2f %6.0f %6.2f\n", work, net[FLOWSIG],
      net[PLAIN], net[FLOWSIG] / net[PLAIN], net[EMPTY],
      net[FLOWSIG] / net[EMPTY]);
}

int
main (int argc, char **argv)
{
  static const gchar *no_tags[] = { NULL };

  gst_init (&argc, &argv);
  gst_flowsig_meta_register ();
  plain_info =
      gst_meta_register_custom ("PlainMeta", no_tags, NULL, NULL, NULL);

  g_autoptr (FlowsigPacket) packet = make_authentic ();
  g_print ("CPU for a packet, in nanoseconds. Processor: %s\n\n"
           "%-28s %11s %6s %6s %6s %6s\n",
      processor_name (), "work", "FlowsigMeta", "plain", "ratio", "empty",
      "ratio");
  compare ("attach and free", packet, FALSE);
  compare ("also copy to a frame of 7", packet, TRUE);
  return EXIT_SUCCESS;
}
