/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A camera streams signed H.264 over a lossy link, and a forger joins in. Two
 * receivers get the same datagrams; only one has flowverify.
 *
 * Exit status: 0 if flowverify passed every genuine packet and no forged one,
 * 1 if it did not, and 2 if the demo could not run. */
#include <locale.h>
#include <stdlib.h>

#include "demo-config.h"
#include "forger.h"
#include "screen.h"

#define DURATION_SECONDS 8
#define ATTACK_SECOND 2
#define TIMEOUT (60 * G_TIME_SPAN_SECOND)

typedef struct
{
  Camera *camera;
  Forger *forger;
  Receiver *plain;
  Receiver *verifying;
} Demo;

static FlowsigKey *
generate_key (void)
{
  g_autoptr (GError) error = NULL;
  FlowsigKey *key = flowsig_key_generate ("ecdsa-p256", 0, &error);

  die_on_error (error);
  return key;
}

static gint
count_datagrams (const Demo *demo)
{
  return demo->camera->sent - demo->camera->lost +
      forger_count_sent (demo->forger);
}

static void
stream (const Demo *demo, Screen *window)
{
  g_autoptr (GError) error = NULL;
  gint64 deadline = g_get_monotonic_time () + TIMEOUT;
  gboolean showing = window != NULL;

  pipeline_play (demo->camera->pipeline);
  while (!pipeline_has_ended (
      demo->camera->pipeline, GST_SECOND / FRAME_RATE, &error)) {
    if (g_get_monotonic_time () > deadline)
      die ("The camera has stalled.");
    showing = showing && screen_show (window, demo->plain, demo->verifying);
  }
  die_on_error (error);
  receiver_finish (demo->plain, count_datagrams (demo));
  receiver_finish (demo->verifying, count_datagrams (demo));
}

static void
print_tallies (const gchar *what, const Tally *plain, const Tally *verifying)
{
  g_print ("%-18s %9d %9d   %9d %9d\n", what, plain->genuine, plain->forged,
      verifying->genuine, verifying->forged);
}

static void
print_stats (const GstStructure *stats)
{
  g_print ("\nflowverify's stats\n");
  for (gint i = 0; i < gst_structure_n_fields (stats); i++) {
    const gchar *name = gst_structure_nth_field_name (stats, i);
    guint64 count;

    if (gst_structure_get_uint64 (stats, name, &count))
      g_print ("  %-18s %7" G_GUINT64_FORMAT "\n", name, count);
  }
}

static void
print_counts (const Demo *demo)
{
  const Receiver *plain = demo->plain;
  const Receiver *verifying = demo->verifying;
  const gint *forged = demo->forger->sent;
  g_autoptr (GstStructure) stats =
      receiver_dup_verifier_stats (demo->verifying);

  g_print ("\nThe camera sent %d packets, and the link lost %d of them.\n",
      demo->camera->sent, demo->camera->lost);
  g_print ("The forger sent %d: %d unsigned, %d signed with another key, "
           "%d with a copied proof.\n\n",
      forger_count_sent (demo->forger), forged[FORGERY_UNSIGNED],
      forged[FORGERY_OTHER_KEY], forged[FORGERY_COPIED_PROOF]);

  g_print ("%-18s %19s   %19s\n", "", "Without flowverify", "With flowverify");
  g_print ("%-18s %9s %9s   %9s %9s\n", "", "genuine", "forged", "genuine",
      "forged");
  print_tallies ("Packets received", &plain->arrived, &verifying->arrived);
  print_tallies ("Packets accepted", &plain->accepted, &verifying->accepted);
  print_tallies ("Packets played", &plain->played, &verifying->played);
  print_tallies ("Frames decoded", &plain->frames, &verifying->frames);
  print_stats (stats);
}

static gboolean
received_all (const Demo *demo, const Receiver *receiver)
{
  return receiver->arrived.genuine == demo->camera->sent - demo->camera->lost &&
      receiver->arrived.forged == forger_count_sent (demo->forger);
}

static int
conclude (int status, const gchar *conclusion)
{
  g_print ("\n%s\n", conclusion);
  return status;
}

static int
judge (const Demo *demo)
{
  const Receiver *verifying = demo->verifying;

  if (verifying->accepted.forged > 0 || verifying->frames.forged > 0)
    return conclude (EXIT_FAILURE, "FAILED: flowverify passed a forgery.");
  if (verifying->accepted.genuine != verifying->arrived.genuine)
    return conclude (EXIT_FAILURE,
        "FAILED: flowverify did not pass each genuine packet exactly once.");
  if (!received_all (demo, demo->plain) || !received_all (demo, verifying))
    return conclude (EXIT_TROUBLE,
        "NO RESULT: the receivers did not get exactly what was sent. Is the "
        "machine overloaded?");
  if (demo->plain->frames.forged == 0 || verifying->frames.genuine == 0)
    return conclude (EXIT_TROUBLE,
        "NO RESULT: the forger's or the camera's video was never decoded.");
  return conclude (EXIT_SUCCESS,
      "flowverify passed every genuine packet that arrived, and no forged "
      "one.");
}

/* Without @picture, opens a window if it can. */
static int
run (const gchar *picture)
{
  g_autoptr (FlowsigKey) camera_key = generate_key ();
  g_autoptr (FlowsigKey) forger_key = generate_key ();
  Screen *window = picture ? NULL : screen_open_window ();
  Network *network = network_new ();
  Demo demo;
  int status;

  if (!window && !picture)
    picture = DEFAULT_PICTURE;
  demo.forger = forger_new (network, forger_key, ATTACK_SECOND);
  demo.camera = camera_new (
      network, camera_key, DURATION_SECONDS, forger_overhear, demo.forger);
  demo.plain = receiver_new (network, demo.camera, NULL);
  demo.verifying = receiver_new (network, demo.camera, camera_key);

  g_print (
      "Streaming H.264 over loopback UDP for %d s with %d%% loss. A forger "
      "joins after %d s.\n",
      DURATION_SECONDS, LOSS_PERCENT, ATTACK_SECOND);
  stream (&demo, window);
  print_counts (&demo);
  status = judge (&demo);
  if (picture && status != EXIT_TROUBLE && demo.verifying->frames.genuine > 0) {
    screen_save_picture (picture, demo.plain, demo.verifying);
    g_print ("What the two receivers showed last is in %s\n", picture);
  }

  g_clear_pointer (&window, screen_free);
  receiver_free (demo.verifying);
  receiver_free (demo.plain);
  camera_free (demo.camera);
  forger_free (demo.forger);
  network_free (network);
  return status;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GOptionContext) options = g_option_context_new (
      "- video under attack, with and without flowverify");
  g_autofree gchar *picture = NULL;
  const GOptionEntry entries[] = {
    { "picture", 0, 0, G_OPTION_ARG_FILENAME, &picture,
        "Write a PNG file instead of opening a window", "FILE" },
    { NULL },
  };
  GstPlugin *plugin;

  setlocale (LC_ALL, "");
  g_option_context_add_main_entries (options, entries, NULL);
  g_option_context_parse (options, &argc, &argv, &error);
  die_on_error (error);
  if (argc > 1)
    die ("The only option is --picture FILE.");

  /* A spare thread that ends after OpenSSL's exit handler leaks its state. */
  g_thread_pool_set_max_unused_threads (-1);
  gst_init (NULL, NULL);
  plugin = gst_plugin_load_file (PLUGIN_FILE, &error);
  die_on_error (error);
  gst_object_unref (plugin);
  return run (picture);
}
