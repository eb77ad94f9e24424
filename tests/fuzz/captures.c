/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Capture files, link layers and fragments, through to each command that reads
 * them. */
#include "capture/framing.h"
#include "capture/signing.h"
#include "capture/tunnels.h"
#include "command.h"
#include "evidence/audit.h"
#include "explain/explain.h"
#include "frames.h"
#include "pki.h"
#include "samples.h"

typedef enum
{
  JOB_AUDIT,
  JOB_AUDIT_WITH_ISSUER,
  JOB_SIGN,
  JOB_EXTRACT,
  JOB_EXPLAIN,
  N_JOBS,
} Job;

/* The input is the file itself, or its frames, UDP payloads or TCP segments as
 * chunks. Those can change size without breaking the lengths around them. */
typedef enum
{
  GIVEN_FILE,
  GIVEN_FRAMES,
  GIVEN_PAYLOADS,
  GIVEN_SEGMENTS,
  N_GIVENS,
} Given;

static FlowsigKey *key;
static FlowsigKeyring *pinned, *issuer;

static void
assert_within (gconstpointer data, gsize size, FlowsigSlice whole)
{
  g_assert_true ((const guint8 *) data >= (const guint8 *) whole.data &&
      (const guint8 *) data + size <= (const guint8 *) whole.data + whole.size);
}

/* libpcap's buffer has room to spare, which would hide a read past the frame.
 */
static void
check_layers (gint link_type, Frame frame)
{
  static const guint16 names[] = { 4, 47, 137, 2152, 4789, 6081, 37008, 0x22eb,
    0x8847, 0x8864 };
  g_autoptr (GBytes) exact = fuzz_copy (frame.bytes);
  Datagram datagram = { 0 };
  IpPacket packet;

  if (frame.bytes.size > 0)
    frame.bytes = flowsig_slice_of (exact);
  else
    frame.bytes.data = "";
  frame.link_type = link_type;
  hides_rtp (frame.bytes);
  /* As what follows any header, whatever that would have to say. */
  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    Frame inner[] = { frame, frame, frame };

    open_link_tunnel (names[i], &inner[0]);
    open_ip_tunnel (names[i], &inner[1]);
    open_udp_tunnel (&(Flow){ .destination.port = names[i] }, &inner[2]);
    for (guint j = 0; j < G_N_ELEMENTS (inner); j++)
      assert_within (inner[j].bytes.data, inner[j].bytes.size, frame.bytes);
  }
  datagram.payload = frame.bytes;
  g_assert_cmpuint (find_joined_size (frame.bytes), <=, frame.bytes.size);
  open_turn (&datagram);
  assert_within (datagram.payload.data, datagram.payload.size, frame.bytes);
  for (Framing framing = FRAMING_RTSP; framing < N_FRAMINGS; framing++) {
    Unit unit;

    framing_fits (framing, frame.bytes, TRUE, TRUE);
    if (framing_read (framing, frame.bytes, &unit) == ANSWER_YES)
      g_assert_true (unit.size > 0 && unit.size <= frame.bytes.size);
  }

  if (find_ip (&frame, &packet) != LAYER_FOUND)
    return;
  assert_within (packet.payload.data, packet.payload.captured, frame.bytes);
  g_assert_cmpuint (packet.payload.captured, <=, packet.payload.size);
  datagram.flow = packet.hosts;
  if (find_udp (packet.payload, &datagram) == LAYER_FOUND)
    assert_within (datagram.payload.data, datagram.payload.size, frame.bytes);
}

/* Each chunk starts with a step of the clock, and how much was not captured. */
static GByteArray *
build_file (Given given, FlowsigSlice input)
{
  GByteArray *file = g_byte_array_new ();
  Format format = fuzz_choose (&input, N_FORMATS);
  const Route *route = &frames_routes[fuzz_choose (&input, N_ROUTES)];
  gboolean has_links = format == FORMAT_PCAP || format == FORMAT_PCAPNG;
  gint64 now = TEST_NOW;
  guint32 seq = G_MAXUINT32 - 1000;

  frames_start_file (file, format, route->link_type);
  while (input.size > 0) {
    g_autoptr (GPtrArray) frames = test_packets_new ();
    FlowsigSlice chunk = fuzz_take_chunk (&input);
    gint64 later = now + fuzz_take_step (&chunk);
    gsize missing = fuzz_take (&chunk, 1);
    guint fragment_id = given >= GIVEN_PAYLOADS ? fuzz_take (&chunk, 1) : 0;
    g_autoptr (GBytes) bytes =
        fuzz_copy ((FlowsigSlice){ chunk.data, MIN (chunk.size, 65000) });

    now = CLAMP (later, 0, G_MAXINT64 / 1000);
    if (given == GIVEN_PAYLOADS && has_links)
      frames_wrap (frames, route, bytes, chunk.size > 8 ? fragment_id : 0);
    else if (given == GIVEN_SEGMENTS && has_links)
      frames_add_segment (frames, route, bytes, fragment_id, &seq);
    else
      g_ptr_array_add (frames, g_bytes_ref (bytes));
    for (guint i = 0; i < frames->len; i++) {
      FlowsigSlice all = flowsig_slice_of (frames->pdata[i]);
      Frame frame = { { all.data, all.size - MIN (missing, all.size) },
        all.size, now * 1000 };

      check_layers (route->link_type, frame);
      frames_add_to_file (file, format, &frame);
    }
  }
  return file;
}

static void
assert_text_output (void)
{
  g_autoptr (GBytes) output = fuzz_take_output ();

  fuzz_assert_text (flowsig_slice_of (output));
}

/* NULL if the file cannot be read to its end. */
static Report *
audit_file (const gchar *path, gboolean with_issuer, guint options)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CaptureReader) reader = capture_reader_open (path, &error);
  Datagram datagram;

  g_assert_true (!reader != !error);
  if (!reader)
    return NULL;

  const Rules rules = { .issuers = with_issuer ? (gchar *[]){ NULL } : NULL,
    .contexts = options & 8
        ? (gchar *[]){ (gchar[]){ "other" }, (gchar[]){ "" }, NULL }
        : NULL,
    .complete = (options & 1) != 0,
    .strict = (options & 16) != 0,
    .keyring = with_issuer ? issuer : pinned,
    .chainings = G_MAXUINT };
  g_autoptr (Audit) audit =
      audit_new (&rules, capture_reader_get_leftovers (reader), NULL);
  while (!error && capture_reader_next (reader, &datagram, &error)) {
    g_autoptr (GBytes) exact = fuzz_copy (datagram.payload);

    if (datagram.payload.size > 0)
      datagram.payload = flowsig_slice_of (exact);
    audit_add (audit, &datagram, &error);
  }
  if (error || !audit_catch_up (audit, NULL))
    return NULL;

  Report *report = report_new ("capture");
  report->capture = *capture_reader_get_status (reader);
  report->parts = g_array_ref (capture_reader_get_parts (reader));
  g_assert_true (audit_close (audit, report, NULL));
  g_assert_cmpuint (report->examined_frames + report->leftovers.other.frames +
          leftovers_sum_unreadable (&report->leftovers).frames,
      ==, report->capture.frames);
  report_conclude (report, &rules);
  return report;
}

static void
audit (const gchar *path, gboolean with_issuer, guint options)
{
  g_autoptr (Report) report = audit_file (path, with_issuer, options);

  if (!report)
    return;
  report_print_text (report);
  if (options & 2)
    report_write_html (report, stdout);
#if HAVE_JSON_GLIB
  if (options & 4)
    report_print_json (report);
#endif
  assert_text_output ();
}

static void
assert_readable (GBytes *file, guint64 least_frames)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CaptureReader) reader =
      capture_reader_open (fuzz_file (flowsig_slice_of (file)), &error);
  Datagram datagram;

  /* RFC 4571 has no magic number, and a few odd packets do not look like it. */
  if (!reader && strstr (error->message, "is not a pcap"))
    return;
  while (reader && capture_reader_next (reader, &datagram, &error))
    continue;
  g_assert_no_error (error);
  g_assert_false (capture_reader_get_status (reader)->cut_off);
  g_assert_cmpuint (
      capture_reader_get_status (reader)->frames, >=, least_frames);
}

/* The number of packets signed, or 0 if the command would have failed. */
static guint64
sign_to_output (const gchar *path, guint options)
{
  const SignSettings settings = { key, NULL, FLOWSIG_DEFAULT_PERIOD,
    .max_block_size = 4, FLOWSIG_DEFAULT_EXTENSION_ID, .hash_size = 16,
    .carriage = options % 2,
    .chaining = options / 2 % FLOWSIG_CHAINING_ONE_TIME_CHAIN,
    FLOWSIG_DEFAULT_EXPECTED_LOSS };
  Stretches tallies[N_FATES] = { 0 };
  g_autoptr (GError) error = NULL;
  g_autoptr (CaptureReader) reader = capture_reader_open (path, NULL);
  Record record;

  if (!reader)
    return 0;

  g_autoptr (CaptureWriter) writer = capture_writer_open (
      "-", capture_reader_get_link_type (reader), NULL, 0, NULL);
  g_autoptr (Signing) signing = signing_new (&settings, writer, tallies);
  while (!error && capture_reader_next_record (reader, &record, &error))
    signing_add (signing, &record, &error);
  return !error && signing_finish (signing, NULL) ? tallies[FATE_SIGNED].count
                                                  : 0;
}

static void
sign (const gchar *path, guint options)
{
  guint64 n_signed = sign_to_output (path, options);
  g_autoptr (GBytes) output = fuzz_take_output ();

  if (n_signed > 0)
    assert_readable (output, n_signed);
}

static void
extract (const gchar *path, guint options)
{
  g_autofree gchar *line = g_strdup_printf ("extract %s %u %s -",
      options % 2 ? "--frame" : "--from", options / 2, path);
  g_auto (GStrv) words = g_strsplit (line, " ", -1);
  guint count = g_strv_length (words);
  /* Parsing takes options out of the list. */
  g_autofree gchar **argv = g_memdup2 (words, (count + 1) * sizeof *words);
  gint status = command_extract ((gint) count, argv);
  g_autoptr (GBytes) output = fuzz_take_output ();

  if (status == EXIT_SUCCESS)
    assert_readable (output, 1);
}

static void
explain (const gchar *path, guint frame)
{
  g_autoptr (CaptureReader) reader = capture_reader_open (path, NULL);

  if (reader)
    explain_capture (path, reader, frame);
  assert_text_output ();
}

void
fuzz_one (FlowsigSlice input)
{
  Job job = fuzz_choose (&input, N_JOBS);
  guint options = fuzz_take (&input, 1);
  Given given = fuzz_choose (&input, N_GIVENS);
  g_autoptr (GByteArray) built =
      given == GIVEN_FILE ? NULL : build_file (given, input);
  const gchar *path = fuzz_file (built ? fuzz_array (built) : input);

  if (job == JOB_SIGN)
    sign (path, options);
  else if (job == JOB_EXTRACT)
    extract (path, options);
  else if (job == JOB_EXPLAIN)
    explain (path, options);
  else
    audit (path, job == JOB_AUDIT_WITH_ISSUER, options);
}

/* The same packets in each of the ways. `variety` picks the rest. */
static void
add_seeds (Job job, guint8 options, const GPtrArray *packets, guint variety)
{
  static const gchar answer[] = "RTSP/1.0 200 OK\nContent-Length: 3\n\nv=0";
  guint8 format = variety / 2 % N_FORMATS;
  guint8 route = variety % N_ROUTES;
  g_autoptr (GByteArray) payloads = g_byte_array_new ();
  g_autoptr (GByteArray) chunks = g_byte_array_new ();
  g_autoptr (GByteArray) segments = g_byte_array_new ();
  g_autoptr (GPtrArray) frames = test_packets_new ();

  fuzz_put (segments, FUZZ_BYTES (FORMAT_PCAP, route));
  fuzz_put_chunk (segments, FUZZ_BYTES (12, 0, 0),
      (FlowsigSlice){ answer, variety % 3 ? 0 : strlen (answer) });
  fuzz_put (payloads, FUZZ_BYTES (format, route));
  fuzz_put (chunks, FUZZ_BYTES (FORMAT_PCAP, route));
  for (guint i = 0; i < packets->len; i++) {
    guint8 fragment_id = i % 4 == 2 ? i : 0;
    gsize size = g_bytes_get_size (packets->pdata[i]);
    const guint8 framing[] = { variety % 3 ? 0x40 : '$', 0, size >> 8, size };
    gsize unused = variety % 3 == 2 ? 2 : 0;

    fuzz_put_chunk (segments, FUZZ_BYTES (12, 0, 0),
        (FlowsigSlice){ framing + unused, sizeof framing - unused });
    fuzz_put_chunk (
        segments, FUZZ_BYTES (12, 0, 0), flowsig_slice_of (packets->pdata[i]));
    fuzz_put_chunk (payloads, FUZZ_BYTES (12, 0, fragment_id),
        flowsig_slice_of (packets->pdata[i]));
    frames_wrap (frames, &frames_routes[route], packets->pdata[i], fragment_id);
  }
  for (guint i = 0; i < frames->len; i++)
    fuzz_put_chunk (
        chunks, FUZZ_BYTES (12, 0), flowsig_slice_of (frames->pdata[i]));

  g_autoptr (GByteArray) file =
      build_file (GIVEN_PAYLOADS, fuzz_array (payloads));
  fuzz_add_seed (FUZZ_BYTES (job, options, GIVEN_FILE), fuzz_array (file));
  fuzz_add_seed (FUZZ_BYTES (job, options, GIVEN_FRAMES), fuzz_array (chunks));
  fuzz_add_seed (
      FUZZ_BYTES (job, options, GIVEN_PAYLOADS), fuzz_array (payloads));
  fuzz_add_seed (
      FUZZ_BYTES (job, options, GIVEN_SEGMENTS), fuzz_array (segments));
}

void
fuzz_set_up (void)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKey) certified =
      test_certified_key_new (TEST_CERTS (fleet->gate));
  g_autoptr (GPtrArray) plain = test_packets_new ();
  guint variety = 0;

  key = fleet->gate->key;
  pinned = test_keyring_new (key);
  issuer = test_issuer_keyring_new (fleet->site, NULL);
  for (guint8 i = 0; i < 8; i++)
    g_ptr_array_add (plain, sample_packet_new (i, i < 3 ? 0 : i));

  for (guint chaining = 0; chaining < N_CHAININGS; chaining++) {
    for (Job job = 0; job < N_JOBS; job++, variety++) {
      gboolean has_chain =
          job == JOB_AUDIT_WITH_ISSUER || (job == JOB_EXTRACT && chaining % 2);
      g_autoptr (GPtrArray) flow = sample_flow_new (
          has_chain ? certified : key, chaining, variety % 2, variety);
      g_autoptr (GPtrArray) packets = test_packets_new ();
      const guint8 options[N_JOBS] = { 7 + chaining % 2 * 8, 7,
        2 * chaining + variety % 2, chaining % 3 ? 0 : 5, chaining };

      for (guint i = 0; i < flow->len; i++)
        g_ptr_array_add (packets, flowsig_packet_dup_data (flow->pdata[i]));
      add_seeds (job, options[job], job == JOB_SIGN ? plain : packets, variety);
    }
  }
}
