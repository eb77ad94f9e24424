/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU that each element takes for a packet, beside SRTP's elements, and
 * with many streams beside one. */
#include "../../tools/measure.h"
#include "pipeline.h"

#include <gst/check/gstharness.h>

#define PACKET_SIZE 1200
/* About 1 Gbit/s. */
#define PACKET_SPACING (10 * GST_USECOND)
/* Made just before they are pushed, so that they are in the cache, as a packet
 * that has just been received is. */
#define BATCH_SIZE 64
#define ROUND_SIZE 512
#define N_ROUNDS 201

#define MANY 1000
/* A block of 16 from each sender. */
#define LONG_ROUND_SIZE (16 * MANY)
#define N_LONG_ROUNDS 11
#define FLAT 1.25

#define RTP_CAPS "application/x-rtp, media=video, payload=96, clock-rate=90000"
#define GCM_KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b"
#define CTR_KEY GCM_KEY "1c1d"
#define SRTP_CAPS(key, cipher, auth)                                           \
  "application/x-srtp, payload=96, ssrc=(uint)1, srtp-key=(buffer)" key        \
  ", srtp-cipher=" cipher ", srtp-auth=(string)" auth ", srtcp-cipher=" cipher \
  ", srtcp-auth=(string)" auth
#define SRTPENC "srtpenc key=" CTR_KEY
#define SRTPENC_GCM                                               \
  "srtpenc key=" GCM_KEY " rtp-cipher=aes-128-gcm rtp-auth=null " \
  "rtcp-cipher=aes-128-gcm rtcp-auth=null"
#define FLOWSIGN_16 "flowsign max-block-size=16 key-file=cam.key"

typedef struct
{
  const gchar *element;
  /* For a receiver, what makes its input, outside the measurement. */
  const gchar *sender;
  const gchar *caps;
  /* MANY SSRCs, which for a receiver each have a sender and a key. */
  gboolean many;
} Setup;

static const Setup identity = { "identity" };
static const Setup srtpenc = { SRTPENC };
static const Setup srtpenc_gcm = { SRTPENC_GCM };
static const Setup srtpdec = { "srtpdec", SRTPENC,
  SRTP_CAPS (CTR_KEY, "aes-128-icm", "hmac-sha1-80") };
static const Setup srtpdec_gcm = { "srtpdec", SRTPENC_GCM,
  SRTP_CAPS (GCM_KEY, "aes-128-gcm", "null") };
static const Setup sign_16 = { FLOWSIGN_16 };
static const Setup sign_16_many = { FLOWSIGN_16, .many = TRUE };
static const Setup sign_64 = { "flowsign max-block-size=64 key-file=cam.key" };
static const Setup verify_16 = { "flowverify key-file=cam.pub",
  FLOWSIGN_16 " period=-1" };
static const Setup verify_16_many = { "flowverify key-file=many.pub",
  "flowsign max-block-size=16 period=-1", .many = TRUE };
static const Setup verify_effs_64 = { "flowverify key-file=effs.pub",
  "flowsign max-block-size=64 period=-1 max-packet-size=0 key-file=effs.key" };

typedef struct
{
  const gchar *id;
  const gchar *name;
  const Setup *subject;
  const gchar *peer_name;
  const Setup *peer;
  gdouble target;
} Comparison;

static const Comparison comparisons[] = {
  { "sign-16", "flowsign, P-256, 16", &sign_16, "srtpenc", &srtpenc, 1 },
  { "verify-16", "flowverify, P-256, 16", &verify_16, "srtpdec", &srtpdec, 1 },
  { "sign-64", "flowsign, P-256, 64", &sign_64, "srtpenc, GCM", &srtpenc_gcm,
      1 },
  { "verify-64", "flowverify, eFFS, 64", &verify_effs_64, "srtpdec, GCM",
      &srtpdec_gcm, 1 },
  { "sign-many", "flowsign, 1,000 SSRCs", &sign_16_many, "one SSRC", &sign_16,
      FLAT },
  { "verify-many", "flowverify, 1,000 keys", &verify_16_many, "one key",
      &verify_16, FLAT },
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
    g_autoptr (FlowsigKey) key = test_key_new ("ecdsa-p256");
    g_autoptr (GBytes) pem = flowsig_key_export_public (key);
    g_autofree gchar *path = g_strdup_printf ("%u.key", i);

    save (path, flowsig_key_export_private (key, NULL, NULL));
    g_byte_array_append (
        bundle, g_bytes_get_data (pem, NULL), (guint) g_bytes_get_size (pem));
  }
  save ("many.pub", g_byte_array_free_to_bytes (bundle));
}

static GstHarness *
harness_new (const gchar *description, const gchar *caps)
{
  g_autoptr (GstElement) element = test_pipeline_new ("%s", description);
  gboolean encrypts = g_str_has_prefix (description, "srtpenc");
  gboolean decrypts = g_str_has_prefix (description, "srtpdec");
  GstHarness *harness = gst_harness_new_with_element (element,
      encrypts ? "rtp_sink_0" : (decrypts ? "rtp_sink" : "sink"),
      encrypts ? "rtp_src_0" : (decrypts ? "rtp_src" : "src"));

  gst_harness_set_src_caps_str (harness, caps ? caps : RTP_CAPS);
  return harness;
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

/* In one piece of memory, as from a socket. */
static GstBuffer *
receive (GstHarness *sender)
{
  g_autoptr (GstBuffer) sent = gst_harness_pull (sender);
  GstBuffer *buffer =
      gst_buffer_new_allocate (NULL, gst_buffer_get_size (sent), NULL);
  GstMapInfo map;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  gst_buffer_extract (sent, 0, map.data, map.size);
  gst_buffer_unmap (buffer, &map);
  return buffer;
}

/* Returns the CPU time of the pushes alone. */
static gdouble
push_batch (Runner *runner)
{
  GstBuffer *buffers[BATCH_SIZE];
  gboolean flows = TRUE;

  for (guint i = 0; i < BATCH_SIZE; i++, runner->pushed++) {
    buffers[i] = runner->senders ? receive (sender_of (runner, runner->pushed))
                                 : make_original (runner, runner->pushed);
    GST_BUFFER_PTS (buffers[i]) = runner->pushed * PACKET_SPACING;
  }

  gdouble start = thread_seconds ();
  for (guint i = 0; i < BATCH_SIZE; i++)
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

  gdouble timers = -other_threads_cpu_us ();
  for (guint i = 0; i < (many ? N_LONG_ROUNDS : N_ROUNDS); i++) {
    run_round (&base, round_size);
    run_round (&peer, round_size);
    run_round (&subject, round_size);
  }
  /* A timer may fire in anyone's round, so the subject pays for them all. */
  timers = (timers + other_threads_cpu_us ()) / (gdouble) subject.pushed;

  gdouble own = median_cost (&subject) - median_cost (&base) + timers;
  gdouble other = median_cost (&peer) - median_cost (&base);
  gboolean met = own <= comparison->target * other;
  runner_finish (&base);
  runner_finish (&peer);
  runner_finish (&subject);

  g_print ("%-23s %6.2f %6.3f   %-13s %6.2f %6.2f %6.2f: %s\n",
      comparison->name, own, timers, comparison->peer_name, other, own / other,
      comparison->target, met ? "met" : "MISSED");
  return met;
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
  g_print ("CPU for a packet of %d bytes, in microseconds, net of identity\n\n"
           "%-23s %6s %6s   %-13s %6s %6s %6s\n",
      PACKET_SIZE, "element, scheme, block", "CPU", "timers", "beside", "CPU",
      "ratio", "target");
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
