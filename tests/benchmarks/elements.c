/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU that each element takes for a packet, beside SRTP with AES-GCM, and
 * with many streams beside one. */
#include "harness.h"

#define PACKET_SIZE 1200
/* About 1 Gbit/s. */
#define PACKET_SPACING (10 * GST_USECOND)
/* Made just before they are pushed, so that they are in the cache, as a packet
 * that has just been received is. */
#define BATCH_SIZE 64
/* Whole blocks of each size. */
#define ROUND_SIZE (7 * 64)
#define N_ROUNDS 201
/* By then a P-256 key has its table. */
#define N_FIRST_ROUNDS 120

#define MANY 1000
/* A block of 16 from each sender. */
#define LONG_ROUND_SIZE (16 * MANY)
#define N_LONG_ROUNDS 11
#define FLAT 1.25

#define SIGN(block) "flowsign max-block-size=" #block " key-file=cam.key"
#define VERIFY(block) "flowverify key-file=cam.pub", SIGN (block) " period=-1"

typedef struct
{
  const gchar *element;
  /* For a receiver, what makes its input, outside the measurement. */
  const gchar *sender;
  const gchar *caps;
  /* MANY SSRCs, which for a receiver each have a sender and a key. */
  gboolean many;
  /* Each batch goes in as one buffer list. srtpdec 1.22 would not decrypt it.
   */
  gboolean in_lists;
} Setup;

static const Setup identity = { "identity" };
static const Setup srtpenc = { SRTPENC };
static const Setup srtpdec = { "srtpdec", SRTPENC, SRTP_CAPS };
static const Setup sign_1 = { SIGN (1) };
static const Setup sign_7 = { SIGN (7) };
static const Setup sign_16 = { SIGN (16) };
static const Setup sign_64 = { SIGN (64) };
static const Setup sign_many = { SIGN (16), .many = TRUE };
static const Setup verify_1 = { VERIFY (1) };
static const Setup verify_7 = { VERIFY (7) };
static const Setup verify_16 = { VERIFY (16) };
static const Setup verify_64 = { VERIFY (64) };
static const Setup lists_7 = { VERIFY (7), .in_lists = TRUE };
static const Setup lists_16 = { VERIFY (16), .in_lists = TRUE };
static const Setup lists_64 = { VERIFY (64), .in_lists = TRUE };
static const Setup verify_effs = { "flowverify key-file=effs.pub",
  "flowsign max-block-size=64 period=-1 max-packet-size=0 key-file=effs.key" };
/* With Ed25519, since one P-256 key would have a table and most of many not. */
static const Setup verify_one = { "flowverify key-file=many.pub",
  "flowsign max-block-size=16 period=-1 key-file=0.key" };
static const Setup verify_many = { "flowverify key-file=many.pub",
  "flowsign max-block-size=16 period=-1", .many = TRUE };

typedef struct
{
  const gchar *id;
  const gchar *name;
  const Setup *subject;
  const gchar *peer_name;
  const Setup *peer;
  /* 0 for none. */
  gdouble target;
} Comparison;

static const Comparison comparisons[] = {
  { "sign-1", "flowsign, P-256, 1", &sign_1, "srtpenc", &srtpenc },
  { "sign-7", "flowsign, P-256, 7", &sign_7, "srtpenc", &srtpenc },
  { "sign-16", "flowsign, P-256, 16", &sign_16, "srtpenc", &srtpenc, 0.9 },
  { "sign-64", "flowsign, P-256, 64", &sign_64, "srtpenc", &srtpenc, 0.7 },
  { "verify-1", "flowverify, P-256, 1", &verify_1, "srtpdec", &srtpdec },
  { "verify-7", "flowverify, P-256, 7", &verify_7, "srtpdec", &srtpdec, 2 },
  { "verify-16", "flowverify, P-256, 16", &verify_16, "srtpdec", &srtpdec,
      1.3 },
  { "verify-64", "flowverify, P-256, 64", &verify_64, "srtpdec", &srtpdec, 1 },
  { "lists-7", "flowverify, lists, 7", &lists_7, "srtpdec", &srtpdec },
  { "lists-16", "flowverify, lists, 16", &lists_16, "srtpdec", &srtpdec },
  { "lists-64", "flowverify, lists, 64", &lists_64, "srtpdec", &srtpdec },
  { "verify-effs", "flowverify, eFFS, 64", &verify_effs, "srtpdec", &srtpdec },
  { "sign-many", "flowsign, 1,000 SSRCs", &sign_many, "one SSRC", &sign_16,
      FLAT },
  { "verify-many", "flowverify, 1,000 keys", &verify_many, "one key",
      &verify_one, FLAT },
};

typedef struct
{
  const Setup *setup;
  GstHarness *harness;
  GPtrArray *senders;
  guint64 pushed;
  /* Read by the main thread only after EOS. */
  guint64 received;
  /* Whether the output must be the original, or longer. */
  gboolean restores;
  /* In µs a packet, one for each round. */
  GArray *costs;
} Runner;

static gdouble
other_threads_cpu_us (void)
{
  return 1e6 * (clock_seconds (CLOCK_PROCESS_CPUTIME_ID) - thread_seconds ());
}

static void
save (const gchar *path, GBytes *contents)
{
  g_assert_true (g_file_set_contents_full (path,
      g_bytes_get_data (contents, NULL), (gssize) g_bytes_get_size (contents),
      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  g_bytes_unref (contents);
}

static void
make_keys (void)
{
  g_autoptr (FlowsigKey) effs = test_key_new ("effs");
  GByteArray *bundle = g_byte_array_new ();

  save ("effs.key", flowsig_key_export_private (effs, NULL, NULL));
  save ("effs.pub", flowsig_key_export_public (effs));
  for (guint i = 0; i < MANY; i++) {
    g_autoptr (FlowsigKey) key = test_key_new ("ed25519");
    g_autoptr (GBytes) pem = flowsig_key_export_public (key);
    g_autofree gchar *path = g_strdup_printf ("%u.key", i);

    save (path, flowsig_key_export_private (key, NULL, NULL));
    g_byte_array_append (
        bundle, g_bytes_get_data (pem, NULL), (guint) g_bytes_get_size (pem));
  }
  save ("many.pub", g_byte_array_free_to_bytes (bundle));
}

/* The streams take turns, a packet at a time. The result lasts until this
 * thread's next call. */
static const guint8 *
original (const Runner *runner, guint64 number)
{
  static _Thread_local guint8 packet[PACKET_SIZE] = { 0x80, 96 };
  guint n_streams = runner->setup->many ? MANY : 1;

  GST_WRITE_UINT16_BE (packet + 2, (guint16) (number / n_streams));
  GST_WRITE_UINT32_BE (packet + 8, 1 + number % n_streams);
  GST_WRITE_UINT64_BE (packet + PACKET_SIZE - 8, number);
  return packet;
}

/* identity gets the same check, so that its cost cancels. */
static void
check_output (Runner *runner, GstBuffer *buffer)
{
  gsize size = gst_buffer_get_size (buffer);

  if (runner->restores) {
    const guint8 *expected = original (runner, runner->received);

    g_assert_true (size == PACKET_SIZE &&
        gst_buffer_memcmp (buffer, 0, expected, size) == 0);
  } else {
    g_assert_true (size > PACKET_SIZE || runner->setup == &identity);
  }
  runner->received++;
}

static GstFlowReturn
catch_buffer (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  check_output (pad->chaindata, buffer);
  gst_buffer_unref (buffer);
  return GST_FLOW_OK;
}

static GstFlowReturn
catch_list (GstPad *pad, GstObject *parent, GstBufferList *list)
{
  for (guint i = 0; i < gst_buffer_list_length (list); i++)
    check_output (pad->chaindata, gst_buffer_list_get (list, i));
  gst_buffer_list_unref (list);
  return GST_FLOW_OK;
}

static void
runner_init (Runner *runner, const Setup *setup, gboolean restores)
{
  *runner = (Runner){ setup, harness_new (setup->element, setup->caps),
    .restores = restores,
    .costs = g_array_new (FALSE, FALSE, sizeof (gdouble)) };
  gst_pad_set_chain_function_full (
      runner->harness->sinkpad, catch_buffer, runner, NULL);
  gst_pad_set_chain_list_function (runner->harness->sinkpad, catch_list);
  if (!setup->sender)
    return;

  runner->senders =
      g_ptr_array_new_with_free_func ((GDestroyNotify) gst_harness_teardown);
  for (guint i = 0; i < (setup->many ? MANY : 1); i++) {
    g_autofree gchar *description = setup->many
        ? g_strdup_printf ("%s key-file=%u.key", setup->sender, i)
        : g_strdup (setup->sender);

    g_ptr_array_add (runner->senders, harness_new (description, NULL));
  }
}

static void
runner_finish (Runner *runner)
{
  g_assert_true (
      gst_harness_push_event (runner->harness, gst_event_new_eos ()));
  g_assert_cmpuint (runner->received, ==, runner->pushed);
  gst_harness_teardown (runner->harness);
  g_clear_pointer (&runner->senders, g_ptr_array_unref);
  g_array_unref (runner->costs);
}

static GstBuffer *
make_original (const Runner *runner, guint64 number)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, PACKET_SIZE, NULL);

  gst_buffer_fill (buffer, 0, original (runner, number), PACKET_SIZE);
  return buffer;
}

static GstHarness *
sender_of (const Runner *runner, guint64 number)
{
  return runner->senders->pdata[number % runner->senders->len];
}

/* Returns the CPU time of the pushes alone. */
static gdouble
push_batch (Runner *runner)
{
  GstBuffer *buffers[BATCH_SIZE];
  GstBufferList *list = runner->setup->in_lists ? gst_buffer_list_new () : NULL;
  gboolean flows = TRUE;

  for (guint i = 0; i < BATCH_SIZE; i++, runner->pushed++) {
    buffers[i] = runner->senders
        ? harness_receive (sender_of (runner, runner->pushed))
        : make_original (runner, runner->pushed);
    GST_BUFFER_PTS (buffers[i]) = runner->pushed * PACKET_SPACING;
    if (list)
      gst_buffer_list_add (list, buffers[i]);
  }

  gdouble start = thread_seconds ();
  if (list)
    flows = gst_pad_push_list (runner->harness->srcpad, list) == GST_FLOW_OK;
  for (guint i = 0; !list && i < BATCH_SIZE; i++)
    flows &= gst_pad_push (runner->harness->srcpad, buffers[i]) == GST_FLOW_OK;
  gdouble spent = 1e6 * (thread_seconds () - start);

  g_assert_true (flows);
  return spent;
}

static void
run_round (Runner *runner, guint count)
{
  guint64 end = runner->pushed + count;
  gdouble cost = 0;

  for (guint64 i = runner->pushed; runner->senders && i < end; i++) {
    GstFlowReturn flow =
        gst_harness_push (sender_of (runner, i), make_original (runner, i));

    g_assert_cmpint (flow, ==, GST_FLOW_OK);
  }
  while (runner->pushed < end)
    cost += push_batch (runner) / count;
  g_array_append_val (runner->costs, cost);
}

static gdouble
median_cost (Runner *runner)
{
  g_array_sort (runner->costs, compare_doubles);
  return g_array_index (runner->costs, gdouble, runner->costs->len / 2);
}

static gboolean
compare (const Comparison *comparison)
{
  gboolean many = comparison->subject->many;
  guint round_size = many ? LONG_ROUND_SIZE : ROUND_SIZE;
  gboolean restores = comparison->subject->sender != NULL;
  Runner base, peer, subject;

  runner_init (&base, &identity, restores);
  runner_init (&peer, comparison->peer, restores);
  runner_init (&subject, comparison->subject, restores);

  for (guint i = 0; !many && i < N_FIRST_ROUNDS; i++)
    run_round (&subject, round_size);
  g_array_set_size (subject.costs, 0);

  gdouble timers = -other_threads_cpu_us ();
  for (guint i = 0; i < (many ? N_LONG_ROUNDS : N_ROUNDS); i++) {
    run_round (&base, round_size);
    run_round (&peer, round_size);
    run_round (&subject, round_size);
  }
  /* A timer may fire in anyone's round, so the subject pays for them all. */
  timers = (timers + other_threads_cpu_us ()) / (gdouble) peer.pushed;

  gdouble own = median_cost (&subject) - median_cost (&base) + timers;
  gdouble other = median_cost (&peer) - median_cost (&base);
  runner_finish (&base);
  runner_finish (&peer);
  runner_finish (&subject);

  g_print ("%-23s %6.2f %6.3f   %-13s %6.2f", comparison->name, own, timers,
      comparison->peer_name, other);
  return print_ratio (own / other, comparison->target);
}

/* Arguments choose comparisons by id, for profiling. */
int
main (int argc, char **argv)
{
  gboolean met = TRUE;
  guint n_run = 0;

  gst_init (&argc, &argv);
  test_folder_enter ();
  make_keys ();
  g_print ("CPU for a packet of %d bytes, in microseconds, net of identity.\n"
           "SRTP uses AES-GCM. Processor: %s\n\n"
           "%-23s %6s %6s   %-13s %6s %6s %6s\n",
      PACKET_SIZE, processor_name (), "element, scheme, block", "CPU", "timers",
      "beside", "CPU", "ratio", "target");
  for (gsize i = 0; i < G_N_ELEMENTS (comparisons); i++) {
    if (argc == 1 ||
        g_strv_contains ((const gchar *const *) argv, comparisons[i].id)) {
      met &= compare (&comparisons[i]);
      n_run++;
    }
  }
  test_folder_leave ();
  return met && n_run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
