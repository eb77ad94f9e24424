/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Both elements under streaming, timers, flushes, state changes, queries,
 * signals and property changes at once. This is what ThreadSanitizer is run on.
 * The timers are real here, but nothing waits for them. For a longer run, set
 * FLOWSIG_TEST_ROUNDS and raise CK_DEFAULT_TIMEOUT. */
#include "meddler.h"
#include "pki.h"
#include "rig.h"

#define ROUNDS 150
#define PATIENCE (60 * G_TIME_SPAN_SECOND)
/* The last has levels, and no certificate. */
#define N_KEYS 3

typedef struct
{
  GstElement *pipeline;
  GstElement *sign;
  GstElement *verify;
  GstPad *input;
  GstPad *output;
  gchar *private_pems[N_KEYS];
  gchar *public_pems;
  /* Both keys are in one certificate file, so that any order of changes works.
   */
  const gchar *certificate_file;
  const gchar *ca_file;
  const gchar *crl_file;
  /* NULL to keep to settings that work together. */
  const MeddlerTexts *texts;

  /* Each holds a sign of progress, or a buffer that came out. */
  GAsyncQueue *pushes;
  GAsyncQueue *arrivals;
  GAsyncQueue *samples;
  gint stop_streaming;
  gint stop_changing;
  gint wrong;
} Stress;

static GBytes *
packet_for (guint16 seq)
{
  return test_rtp_new ((TestRtp){ .seq = seq,
      .ssrc = seq % 5,
      .marker = seq % 7 == 0,
      .payload_size = seq % 200 });
}

static void
report_progress (GAsyncQueue *queue)
{
  if (g_async_queue_length (queue) <= 0)
    g_async_queue_push (queue, queue);
}

static void
await_progress (Stress *stress, GAsyncQueue *queue)
{
  g_autoptr (GstStructure) sign_stats = NULL;
  g_autoptr (GstStructure) verify_stats = NULL;

  g_async_queue_try_pop (queue);
  if (g_async_queue_timeout_pop (queue, PATIENCE))
    return;
  g_object_get (stress->sign, "stats", &sign_stats, NULL);
  g_object_get (stress->verify, "stats", &verify_stats, NULL);
  ck_abort_msg ("stuck, with %s and %s", gst_structure_to_string (sign_stats),
      gst_structure_to_string (verify_stats));
}

static gboolean
is_original (GstBuffer *buffer)
{
  g_autoptr (GBytes) bytes = bytes_of_buffer (buffer);
  guint16 seq = 0;

  gst_buffer_extract (buffer, 2, &seq, sizeof seq);
  g_autoptr (GBytes) expected = packet_for (GUINT16_FROM_BE (seq));
  return g_bytes_equal (bytes, expected);
}

static GstFlowReturn
check_output (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  static const gchar *const passing[] = { "authentic", "provisional", NULL };
  Stress *stress = gst_pad_get_element_private (pad);
  const GstStructure *meta = gst_custom_meta_get_structure (
      gst_buffer_get_custom_meta (buffer, "FlowsigMeta"));
  gboolean passed =
      g_strv_contains (passing, gst_structure_get_string (meta, "verdict"));

  if (passed ? !is_original (buffer) : !stress->texts)
    g_atomic_int_inc (&stress->wrong);
  if (passed)
    report_progress (stress->arrivals);
  if (g_async_queue_length (stress->samples) <= 0)
    g_async_queue_push (stress->samples, buffer);
  else
    gst_buffer_unref (buffer);
  return GST_FLOW_OK;
}

/* In read-only or writable memory, in one piece or in as many as may be. */
static GstBuffer *
buffer_for (guint16 seq, GRand *random)
{
  g_autoptr (GBytes) packet = packet_for (seq);
  g_autoptr (GstBuffer) whole = gst_buffer_new_wrapped_bytes (packet);
  gsize size = g_bytes_get_size (packet);
  gsize pieces = g_rand_boolean (random)
      ? 1
      : g_rand_int_range (random, 2, (gint) gst_buffer_get_max_memory () + 1);
  GstBufferCopyFlags flags = GST_BUFFER_COPY_MEMORY |
      (g_rand_boolean (random) ? GST_BUFFER_COPY_DEEP : 0);
  GstBuffer *buffer = gst_buffer_new ();
  gsize step = (size + pieces - 1) / pieces;

  for (gsize at = 0; at < size; at += step)
    gst_buffer_copy_into (buffer, whole, flags, at, MIN (step, size - at));
  return buffer;
}

/* Upstream may keep what it pushed, as a tee does. */
static void
push_packets (Stress *stress, guint16 *seq, GRand *random)
{
  gint length = g_rand_int_range (random, -8, 9);
  g_autoptr (GstBufferList) list = gst_buffer_list_new ();

  for (gint i = 0; i < (length < 0 ? 1 : length); i++)
    gst_buffer_list_add (list, buffer_for ((*seq)++, random));
  g_autoptr (GstBufferList) kept =
      g_rand_boolean (random) ? gst_buffer_list_copy (list) : NULL;

  if (length < 0) {
    GstBuffer *buffer = gst_buffer_ref (gst_buffer_list_get (list, 0));

    gst_clear_buffer_list (&list);
    gst_pad_push (stress->input, buffer);
  } else {
    gst_pad_push_list (stress->input, g_steal_pointer (&list));
  }
  for (guint i = 0; kept && i < gst_buffer_list_length (kept); i++)
    if (!is_original (gst_buffer_list_get (kept, i)))
      g_atomic_int_inc (&stress->wrong);
}

static void
push_segment (GstPad *pad)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (pad, gst_event_new_segment (&segment));
}

static void
interrupt_stream (Stress *stress, GRand *random)
{
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  g_autoptr (GstCaps) caps = gst_caps_from_string (RIG_CAPS);

  switch (g_rand_int_range (random, 0, 4)) {
    case 0:
      gst_pad_peer_query (stress->input, drain);
      break;
    case 1:
      gst_pad_push_event (stress->input, gst_event_new_gap (0, GST_MSECOND));
      break;
    case 2:
      push_segment (stress->input);
      break;
    default:
      gst_caps_set_simple (
          caps, "ssrc", G_TYPE_UINT, g_rand_int (random), NULL);
      gst_pad_push_event (stress->input, gst_event_new_caps (caps));
  }
}

static gpointer
stream (gpointer data)
{
  Stress *stress = data;
  g_autoptr (GRand) random = g_rand_new_with_seed (3);

  for (guint16 seq = 0; !g_atomic_int_get (&stress->stop_streaming);) {
    GST_PAD_STREAM_LOCK (stress->input);
    if (g_rand_int_range (random, 0, 30) == 0)
      interrupt_stream (stress, random);
    push_packets (stress, &seq, random);
    GST_PAD_STREAM_UNLOCK (stress->input);
    report_progress (stress->pushes);
    g_thread_yield ();
  }
  return NULL;
}

static void
make_a_sound_change (Stress *stress, GRand *random)
{
  gint choice = g_rand_int_range (random, 0, 2);

  switch (g_rand_int_range (random, 0, 8)) {
    case 0:
      g_object_set (
          stress->sign, "period", choice, "flush-on-marker", !choice, NULL);
      break;
    case 1:
      g_object_set (stress->sign, "key", stress->private_pems[choice], NULL);
      break;
    case 2:
      g_object_set (stress->sign, "carriage", choice, "max-block-size",
          choice ? 3 : 1024, NULL);
      break;
    case 3:
      g_object_set (stress->verify, "key", choice ? stress->public_pems : NULL,
          "replay-window", 1000 + choice, NULL);
      break;
    case 4:
      g_object_set (stress->verify, "stream-timeout", 1 + choice, NULL);
      break;
    case 5:
      g_object_set (
          stress->sign, "certificate-file", stress->certificate_file, NULL);
      break;
    case 6:
      g_object_set (stress->verify, "ca-file", stress->ca_file, "crl-file",
          choice ? stress->crl_file : NULL, NULL);
      break;
    default:
      g_object_set (stress->sign, "chaining",
          choice ? FLOWSIG_CHAINING_TREE
                 : g_rand_int_range (random, FLOWSIG_CHAINING_EMSS,
                       FLOWSIG_CHAINING_HASH_CHAIN + 1),
          NULL);
  }
}

static void
observe (Stress *stress, GRand *random)
{
  GstElement *element = g_rand_boolean (random) ? stress->sign : stress->verify;
  g_autoptr (GstBuffer) sample = g_async_queue_timeout_pop (stress->samples, 0);
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  g_autoptr (GstStructure) stats = NULL;
  guint overhead;

  g_object_get (element, "stats", &stats, NULL);
  g_object_get (stress->sign, "max-overhead", &overhead, NULL);
  gst_pad_peer_query (stress->output, latency);
  gst_caps_unref (gst_pad_peer_query_caps (stress->output, NULL));
  meddler_emit_actions (element, sample);
}

typedef struct
{
  Stress *stress;
  guint32 seed;
} Changer;

static gpointer
change (gpointer data)
{
  Stress *stress = ((Changer *) data)->stress;
  g_autoptr (GRand) random = g_rand_new_with_seed (((Changer *) data)->seed);

  for (; !g_atomic_int_get (&stress->stop_changing); g_thread_yield ()) {
    if (g_rand_int_range (random, 0, 8) == 0)
      observe (stress, random);
    else if (!stress->texts)
      make_a_sound_change (stress, random);
    else
      meddler_touch_property (
          g_rand_boolean (random) ? stress->sign : stress->verify,
          stress->texts, random);
  }
  return NULL;
}

static void
flush (Stress *stress)
{
  gst_pad_push_event (stress->input, gst_event_new_flush_start ());
  GST_PAD_STREAM_LOCK (stress->input);
  gst_pad_push_event (stress->input, gst_event_new_flush_stop (TRUE));
  push_segment (stress->input);
  GST_PAD_STREAM_UNLOCK (stress->input);
}

static void
restore_settings (Stress *stress)
{
  meddler_restore (stress->sign, stress->texts);
  meddler_restore (stress->verify, stress->texts);
}

/* A source would be stopped while its pipeline starts. */
static void
play (Stress *stress)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE;
  g_autoptr (GstCaps) caps = gst_caps_from_string (RIG_CAPS);

  GST_PAD_STREAM_LOCK (stress->input);
  while (gst_element_set_state (stress->pipeline, GST_STATE_PLAYING) !=
      GST_STATE_CHANGE_SUCCESS) {
    fail_unless (stress->texts && g_get_monotonic_time () < deadline);
    gst_element_set_state (stress->pipeline, GST_STATE_READY);
    restore_settings (stress);
  }
  gst_pad_set_active (stress->input, FALSE);
  gst_pad_set_active (stress->input, TRUE);
  gst_pad_push_event (stress->input, gst_event_new_stream_start ("stress"));
  gst_pad_push_event (stress->input, gst_event_new_caps (caps));
  push_segment (stress->input);
  GST_PAD_STREAM_UNLOCK (stress->input);
}

static void
disturb (Stress *stress, GRand *random)
{
  static const GstState states[] = { GST_STATE_PAUSED, GST_STATE_READY,
    GST_STATE_NULL };
  gint choice = g_rand_int_range (random, -5, G_N_ELEMENTS (states));

  if (choice >= 0) {
    assert_equals_int (gst_element_set_state (stress->pipeline, states[choice]),
        GST_STATE_CHANGE_SUCCESS);
    play (stress);
  } else if (choice == -1) {
    GST_PAD_STREAM_LOCK (stress->input);
    gst_pad_push_event (stress->input, gst_event_new_eos ());
    GST_PAD_STREAM_UNLOCK (stress->input);
    flush (stress);
  } else if (choice >= -3) {
    flush (stress);
  }
}

static gchar *
supply_keys (GstElement *verify, guint ssrc, const gchar *hint, Stress *stress)
{
  return g_strdup (stress->public_pems);
}

/* Handlers may read properties, whichever thread posts. */
static GstBusSyncReply
count_errors (GstBus *bus, GstMessage *message, gpointer data)
{
  Stress *stress = data;
  const GstStructure *details = NULL;
  g_autoptr (GstStructure) stats = NULL;
  g_autofree gchar *key_file = NULL;

  if (GST_MESSAGE_SRC (message) != GST_OBJECT (stress->pipeline))
    g_object_get (GST_MESSAGE_SRC (message), "stats", &stats, "key-file",
        &key_file, NULL);
  g_autoptr (GError) warning = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &warning, NULL);
    gst_message_parse_warning_details (message, &details);
  }
  /* Keys are forgotten faster than request-key may be emitted, and a flush
   * takes with it packets that others need. Linked modes send carriers. */
  static const gchar *const excused[] = { "unknown-key", "unproved", NULL };
  gboolean expected = stress->texts ||
      (warning && strstr (warning->message, "leaving in carriers")) ||
      (details &&
          g_strv_contains (
              excused, gst_structure_get_string (details, "verdict")));
  if (GST_MESSAGE_TYPE (message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING) &&
      !expected)
    g_atomic_int_inc (&stress->wrong);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static gboolean
answer_as_live_source (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  gst_query_set_latency (query, TRUE, 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static void
make_keys (Stress *stress)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKey) with_levels =
      flowsig_key_generate_full ("effs", 2048, 2, NULL, NULL, NULL);
  FlowsigKey *keys[N_KEYS] = { fleet->gate->key, fleet->yard->key,
    with_levels };
  GString *trusted = g_string_new (NULL);

  for (guint i = 0; i < N_KEYS; i++) {
    g_autofree gchar *public_pem = pem_of (keys[i], FALSE, NULL);

    stress->private_pems[i] = pem_of (keys[i], TRUE, NULL);
    g_string_append (trusted, public_pem);
  }
  stress->public_pems = g_string_free (trusted, FALSE);
  stress->certificate_file =
      TEST_CERT_FILE (fleet->gate, fleet->yard, fleet->site);
  stress->ca_file = TEST_CERT_FILE (fleet->root);
  stress->crl_file =
      test_file_of_text (test_crl_pem (fleet->site, G_MAXINT32, NULL), NULL);
}

static void
set_up (Stress *stress)
{
  static GstStaticPadTemplate any_sink = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  /* Without one, GStreamer answers queries from caps that it has no ref on. */
  static GstStaticPadTemplate any_source = GST_STATIC_PAD_TEMPLATE (
      "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

  stress->pipeline = gst_parse_launch (
      "flowsign name=sign period=1 ! flowverify name=verify max-age=0", NULL);
  stress->sign = gst_bin_get_by_name (GST_BIN (stress->pipeline), "sign");
  stress->verify = gst_bin_get_by_name (GST_BIN (stress->pipeline), "verify");
  stress->input = gst_pad_new_from_static_template (&any_source, "src");
  stress->output = gst_pad_new_from_static_template (&any_sink, "sink");
  stress->pushes = g_async_queue_new ();
  stress->arrivals = g_async_queue_new ();
  stress->samples = g_async_queue_new_full ((GDestroyNotify) gst_buffer_unref);
  make_keys (stress);

  g_signal_connect (
      stress->verify, "request-key", G_CALLBACK (supply_keys), stress);
  g_object_set (stress->sign, "key", stress->private_pems[0], NULL);
  g_object_set (stress->verify, "key", stress->public_pems, NULL);
  gst_bus_set_sync_handler (
      GST_ELEMENT_BUS (stress->pipeline), count_errors, stress, NULL);

  gst_pad_set_element_private (stress->output, stress);
  gst_pad_set_chain_function (stress->output, check_output);
  gst_pad_set_query_function (stress->input, answer_as_live_source);
  gst_pad_link_full (
      stress->input, stress->sign->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full (stress->verify->srcpads->data, stress->output,
      GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active (stress->output, TRUE);
}

static void
tear_down (Stress *stress)
{
  gst_element_set_state (stress->pipeline, GST_STATE_NULL);
  gst_object_unref (stress->sign);
  gst_object_unref (stress->verify);
  gst_object_unref (stress->pipeline);
  gst_object_unref (stress->input);
  gst_object_unref (stress->output);
  g_async_queue_unref (stress->pushes);
  g_async_queue_unref (stress->arrivals);
  g_async_queue_unref (stress->samples);
  for (guint i = 0; i < N_KEYS; i++)
    g_free (stress->private_pems[i]);
  g_free (stress->public_pems);
}

static void
run (Stress *stress)
{
  const gchar *wanted = g_getenv ("FLOWSIG_TEST_ROUNDS");
  guint64 rounds = wanted ? g_ascii_strtoull (wanted, NULL, 10) : ROUNDS;
  g_autoptr (GRand) random = g_rand_new_with_seed (2);

  play (stress);
  GThread *streamer = g_thread_new (NULL, stream, stress);
  GThread *changers[] = { g_thread_new (NULL, change, &(Changer){ stress, 1 }),
    g_thread_new (NULL, change, &(Changer){ stress, 4 }) };
  for (guint64 round = 0; round < rounds; round++) {
    disturb (stress, random);
    await_progress (stress, stress->texts ? stress->pushes : stress->arrivals);
  }
  g_atomic_int_set (&stress->stop_changing, TRUE);
  for (guint i = 0; i < G_N_ELEMENTS (changers); i++)
    g_thread_join (changers[i]);

  /* Sound settings bring the stream back, without a restart. */
  if (stress->texts)
    restore_settings (stress);
  await_progress (stress, stress->arrivals);
  g_atomic_int_set (&stress->stop_streaming, TRUE);
  g_thread_join (streamer);
  tear_down (stress);
  assert_equals_int (g_atomic_int_get (&stress->wrong), 0);
}

GST_START_TEST (sound_changes_keep_originals_coming_without_complaint)
{
  Stress stress = { 0 };

  set_up (&stress);
  run (&stress);
}
GST_END_TEST

GST_START_TEST (any_changes_pass_only_originals_and_nothing_hangs)
{
  Stress stress = { 0 };

  set_up (&stress);

  gchar **pems = stress.private_pems;
  const gchar *key_file = test_file_of_text (pems[1], NULL);
  const gchar *junk = test_file_of_text ("junk", NULL);
  const MeddlerTexts texts[] = {
    { "sign.key", { pems[0], pems[1], pems[2], "junk" } },
    { "sign.key-file", { key_file, NULL, junk } },
    { "key-passphrase", { NULL, "unneeded" } },
    { "key-passphrase-file", { NULL, "/nonexistent" } },
    { "certificate-file", { NULL, stress.certificate_file, junk } },
    { "mutable-extensions", { NULL, "3,5", "none", "junk" } },
    { "context", { "", "other" } },
    { "verify.key", { stress.public_pems, NULL, "junk" } },
    { "verify.key-file", { NULL, stress.certificate_file, junk } },
    { "ca-file", { stress.ca_file, NULL, junk } },
    { "crl-file", { NULL, stress.crl_file, junk } },
    { "expected-name", { NULL, "gate", ".example" } },
    { "ssrc-map", { "", "1=none", "*=none", "junk" } },
    { NULL },
  };
  stress.texts = texts;
  run (&stress);
}
GST_END_TEST

static Suite *
threads_suite (void)
{
  Suite *suite = suite_create ("threads");
  TCase *tc = tcase_create ("general");

  suite_add_tcase (suite, tc);
  tcase_add_test (tc, sound_changes_keep_originals_coming_without_complaint);
  tcase_add_test (tc, any_changes_pass_only_originals_and_nothing_hangs);
  return suite;
}

GST_CHECK_MAIN (threads)
