/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packets come back byte for byte, and gain no more than is promised. */
#include "craft.h"

#define RTP "80600001 0000005a 11223344"
#define RTP_X "90600001 0000005a 11223344"
#define EXTENSION FLOWSIG_CARRIAGE_EXTENSION
#define TRAILER FLOWSIG_CARRIAGE_TRAILER

static FlowsigKey *key;

/* Each with the carriage that it gets when the extension is asked for. */
static const struct
{
  const gchar *hex;
  FlowsigCarriage carriage;
} odd_packets[] = {
  { RTP, EXTENSION },
  { "a0600001 0000005a 11223344 00000004", EXTENSION },
  { "a0600001 0000005a 11223344 ff", EXTENSION },
  { "a0600001 0000005a 11223344", EXTENSION },
  { "82600001 0000005a 11223344 00000001 00000002 55", EXTENSION },
  { "91600001 0000005a 11223344 00000001 bede0001 10aa0000 55", EXTENSION },
  { "80bf0001 0000005a 11223344 55", EXTENSION },
  { "80e00001 0000005a 11223344 55", EXTENSION },
  { "80600001 0000005a f105519c", EXTENSION },
  { "80600001 0000005a 1122f105 519c", EXTENSION },
  { RTP_X "bede0000", EXTENSION },
  { RTP_X "10000000 55", EXTENSION },
  { RTP_X "bede0002 00000000 00000000 55", EXTENSION },
  { RTP_X "bede0002 0010aa00 0021bbcc 55", EXTENSION },
  { RTP_X "100f0001 0100ff00 55", EXTENSION },
  { RTP_X "bede0001 f0aabbcc 55", TRAILER },
  { RTP_X "bede0001 01aabb00 55", TRAILER },
  { RTP_X "bede0001 1faabbcc 55", TRAILER },
  { RTP_X "bede0001 e0aa0000 55", TRAILER },
  { RTP_X "10000001 0e000000 55", TRAILER },
  { RTP_X "10000001 00000001 55", TRAILER },
  { RTP_X "10100001 01010000 55", TRAILER },
  { RTP_X "abcd0000", TRAILER },
  { RTP "f105519c", TRAILER },
  { "a0600001 0000005a 11223344 0001 f105519c", TRAILER },
};

static FlowsigSigner *
signer_new (FlowsigCarriage carriage, gboolean one_byte, guint block_size)
{
  FlowsigSigner *signer = test_signer_new (key, NULL);

  flowsig_signer_set_carriage (signer, carriage);
  flowsig_signer_set_extension (signer, FLOWSIG_DEFAULT_EXTENSION_ID, one_byte);
  flowsig_signer_set_max_block_size (signer, block_size);
  return signer;
}

/* Returns the most bytes that a packet gained. */
static gsize
round_trip (FlowsigSigner *signer, GPtrArray *plain)
{
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  gsize most = 0;

  for (guint i = 0; i < sent->len; i++) {
    Sample sample = { plain->pdata[i], sent->pdata[i] };

    test_assert_verdict (craft_judge (verifier, &sample), AUTHENTIC);
    most = MAX (most,
        g_bytes_get_size (sample.packet) - g_bytes_get_size (sample.original));
  }
  return most;
}

static void
round_trip_every_way (GPtrArray *plain)
{
  for (guint way = 0; way < 3; way++) {
    g_autoptr (FlowsigSigner) signer =
        signer_new (way == 2 ? TRAILER : EXTENSION, way == 1, 16);

    round_trip (signer, plain);
  }
}

static void
test_captures (void)
{
  g_autoptr (GPtrArray) captures = test_captures_load ();

  if (!captures) {
    g_test_skip ("FLOWSIG_TEST_CAPTURES is not set");
    return;
  }
  for (guint i = 0; i < captures->len; i++) {
    const TestCapture *capture = captures->pdata[i];

    g_test_message ("%s: %u packets", capture->name, capture->packets->len);
    round_trip_every_way (capture->packets);
  }
}

static void
test_profiles_and_limits (void)
{
  g_autoptr (GPtrArray) plain = test_packets_new ();

  for (guint bits = 0; bits < 16; bits++) {
    g_autofree gchar *hex = g_strdup_printf ("100%x0001 0101aa00", bits);

    g_ptr_array_add (plain, test_rtp_new ((TestRtp){ .extension = hex }));
  }
  g_ptr_array_add (plain, test_rtp_new ((TestRtp){ .payload_size = 65523 }));
  round_trip_every_way (plain);
}

/* A packet whose own bytes hold a proof is signed again around it. */
static void
test_signed_twice (void)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 3);

  for (FlowsigCarriage first = EXTENSION; first <= TRAILER; first++) {
    g_autoptr (FlowsigSigner) signer = signer_new (first, FALSE, 16);
    g_autoptr (GPtrArray) once = test_sign (signer, plain, TEST_NOW);

    round_trip_every_way (once);
  }
}

/* Extension data drawn from bytes that mean something to the walk. */
static void
test_random_extensions (void)
{
  static const guint8 bytes[] = { 0, 0, 0, 1, 2, 0x0e, 0x10, 0x21, 0xe0, 0xf0 };
  g_autoptr (GRand) rand = g_rand_new_with_seed (3);
  g_autoptr (GPtrArray) plain = test_packets_new ();

  for (guint i = 0; i < 2000; i++) {
    g_autoptr (GString) hex = g_string_new (i % 2 ? "bede" : "1000");
    gint words = g_rand_int_range (rand, 0, 4);

    g_string_append_printf (hex, "%04x", words);
    for (gint j = 0; j < 4 * words; j++)
      g_string_append_printf (
          hex, "%02x", bytes[g_rand_int_range (rand, 0, sizeof bytes)]);
    g_ptr_array_add (plain,
        test_rtp_new ((TestRtp){ .padded = i % 3 == 0,
            .payload_size = i % 5,
            .extension = hex->str }));
  }
  round_trip_every_way (plain);
}

/* Three slices in separate memory, the middle one empty. */
static GPtrArray *
cut (GBytes *bytes, gsize at, FlowsigSlice slices[3])
{
  GPtrArray *memory = g_ptr_array_new_with_free_func (g_free);
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  g_ptr_array_add (memory, g_memdup2 (data, at));
  g_ptr_array_add (memory, g_memdup2 (data + at, size - at));
  slices[0] = (FlowsigSlice){ memory->pdata[0], at };
  slices[1] = (FlowsigSlice){ NULL, 0 };
  slices[2] = (FlowsigSlice){ memory->pdata[1], size - at };
  return memory;
}

/* The packet's bytes, after checking that its parts give the same. */
static GBytes *
assemble (FlowsigPacket *packet, GBytes *input)
{
  g_autoptr (GByteArray) joined = g_byte_array_new ();
  GBytes *data = flowsig_packet_dup_data (packet);
  FlowsigSlice head, tail;
  gsize offset, size;

  flowsig_packet_get_parts (packet, &head, &offset, &size, &tail);
  g_byte_array_append (joined, head.data, (guint) head.size);
  g_byte_array_append (joined,
      (const guint8 *) g_bytes_get_data (input, NULL) + offset, (guint) size);
  g_byte_array_append (joined, tail.data, (guint) tail.size);
  g_assert_cmpmem (joined->data, joined->len, g_bytes_get_data (data, NULL),
      g_bytes_get_size (data));
  return data;
}

/* One block holds a copy of the packet for every offset, so each cut of the
 * original and of the signed packet is tried. */
static void
check_cuts (GBytes *plain, FlowsigCarriage asked, FlowsigCarriage expected)
{
  g_autoptr (FlowsigSigner) signer = signer_new (asked, FALSE, 1024);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  gsize size = g_bytes_get_size (plain);
  gsize copies = size + flowsig_signer_get_max_overhead (signer) + 20;
  GDestroyNotify release = (GDestroyNotify) g_ptr_array_unref;
  FlowsigSlice slices[3];

  g_assert_cmpuint (copies, <=, 1024);
  for (gsize at = 0; at < copies; at++)
    g_assert_true (flowsig_signer_push_slices (signer, slices, 3,
        cut (plain, MIN (at, size), slices), release, TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));

  for (gsize at = 0; at < copies; at++) {
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (signer);
    g_autoptr (GBytes) sent = assemble (packet, plain);

    flowsig_verifier_push_slices (verifier, slices, 3,
        cut (sent, MIN (at, g_bytes_get_size (sent)), slices), release,
        TEST_NOW);
    g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (verifier);
    g_autoptr (GBytes) original = assemble (judged, sent);
    test_assert_verdict (flowsig_packet_get_verdict (judged), AUTHENTIC);
    test_assert_same_bytes (original, plain);
    g_assert_cmpint (flowsig_packet_get_carriage (packet), ==, expected);
    g_assert_cmpint (flowsig_packet_get_carriage (judged), ==, expected);
  }
}

static void
test_odd_packets_in_slices (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (odd_packets); i++) {
    g_autoptr (GBytes) plain = test_bytes_from_hex (odd_packets[i].hex);

    g_test_message ("%s", odd_packets[i].hex);
    check_cuts (plain, EXTENSION, odd_packets[i].carriage);
    check_cuts (plain, TRAILER, TRAILER);
  }
}

static gsize
measure_overhead (
    FlowsigCarriage carriage, gboolean one_byte, guint count, const gchar *own)
{
  g_autoptr (FlowsigSigner) signer = signer_new (carriage, one_byte, count);
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .extension = own }, count);
  gsize bound = flowsig_signer_get_max_overhead (signer);
  gsize most = round_trip (signer, plain);

  g_assert_cmpuint (most, <=, bound);
  if (!own)
    g_assert_cmpuint (most, ==, bound);
  return most;
}

static void
test_overhead (void)
{
  g_assert_cmpuint (measure_overhead (EXTENSION, FALSE, 16, NULL), ==, 176);
  g_assert_cmpuint (
      measure_overhead (EXTENSION, TRUE, 16, "bede0000"), ==, 180);
  g_assert_cmpuint (measure_overhead (EXTENSION, TRUE, 16, NULL), ==, 184);
  g_assert_cmpuint (measure_overhead (TRAILER, FALSE, 16, NULL), ==, 175);

  for (guint count = 1; count <= 1024; count += count < 34 ? 1 : 330) {
    for (gboolean one_byte = FALSE; one_byte <= TRUE; one_byte++) {
      measure_overhead (EXTENSION, one_byte, count, NULL);
      measure_overhead (EXTENSION, one_byte, count, "10000000");
      measure_overhead (EXTENSION, one_byte, count, "abcd0000");
    }
    measure_overhead (TRAILER, FALSE, count, NULL);
  }
}

static void
test_form_follows_stream (void)
{
  static const gchar *const own[] = { NULL, "bede0000", NULL, "10000000",
    NULL };
  static const guint8 profile[] = { 0x10, 0xbe, 0xbe, 0x10, 0x10 };
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_packets_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (own); i++)
    g_ptr_array_add (plain, test_rtp_new ((TestRtp){ .extension = own[i] }));
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  for (guint i = 0; i < sent->len; i++)
    g_assert_cmphex (
        ((const guint8 *) g_bytes_get_data (sent->pdata[i], NULL))[12], ==,
        profile[i]);
}

static void
test_id_above_one_byte_range (void)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);

  g_ptr_array_add (plain, test_rtp_new ((TestRtp){ .extension = "bede0000" }));
  flowsig_signer_set_extension (signer, 15, TRUE);
  flowsig_verifier_set_extension_id (verifier, 15);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  assert_all (verifier, sent, TEST_NOW, AUTHENTIC);
}

static void
test_mutable_extensions (void)
{
  static const guint8 ids[] = { 9, 3, 9 };
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new (
      (TestRtp){ .extension = "bede0002 31aabb 50cc 90dd 00" }, 1);

  flowsig_signer_set_mutable_extensions (signer, ids, sizeof ids);
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  for (gssize at = 0; at < 24; at++) {
    g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
    g_autoptr (GBytes) packet = craft_invert (sent->pdata[0], at, 1);
    g_autoptr (GBytes) original = craft_invert (plain->pdata[0], at, 1);
    FlowsigVerdict verdict =
        craft_judge (verifier, &(Sample){ original, packet });

    g_assert_cmpint (verdict == FLOWSIG_VERDICT_AUTHENTIC, ==,
        at == 17 || at == 18 || at == 22);
  }
}

/* How many of the packets pass. Each must then be one of `plain`. */
static guint
count_restored (GPtrArray *packets, GPtrArray *plain)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  guint count = 0;

  for (guint i = 0; i < packets->len; i++)
    flowsig_verifier_push (verifier, packets->pdata[i], TEST_NOW);
  flowsig_verifier_flush (verifier);
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));) {
    g_autoptr (GBytes) original = flowsig_packet_dup_data (packet);

    if (flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_AUTHENTIC) {
      g_assert_true (g_ptr_array_find_with_equal_func (
          plain, original, g_bytes_equal, NULL));
      count++;
    }
    flowsig_packet_unref (packet);
  }
  return count;
}

/* `sent` gets the signed packets as they were before the relay. */
static GPtrArray *
sign_and_relay (FlowsigChaining chaining, GPtrArray *plain, GPtrArray **sent)
{
  g_autoptr (FlowsigSigner) signer = signer_new (EXTENSION, FALSE, 4);
  GPtrArray *relayed = test_packets_new ();

  flowsig_signer_set_chaining (signer, chaining);
  for (guint i = 0; i < plain->len; i++)
    g_assert_true (
        flowsig_signer_push (signer, plain->pdata[i], TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));

  *sent = test_packets_new ();
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    GBytes *data = flowsig_packet_dup_data (packet);

    g_ptr_array_add (*sent, data);
    g_ptr_array_add (relayed, test_rtp_drop_padding (data));
    flowsig_packet_unref (packet);
  }
  return relayed;
}

static void
check_dropped_padding (const gchar *extension, guint expected)
{
  g_autoptr (GPtrArray) plain = test_rtp_stream_new (
      (TestRtp){ .payload_size = 5, .extension = extension }, 6);

  for (guint mode = 0; mode <= FLOWSIG_CHAINING_ONE_TIME_CHAIN; mode++) {
    g_autoptr (GPtrArray) sent = NULL;
    g_autoptr (GPtrArray) relayed = sign_and_relay (mode, plain, &sent);

    g_assert_cmpuint (count_restored (relayed, plain), ==, expected);
    /* The two encodings are one packet. */
    g_ptr_array_extend_and_steal (relayed, g_steal_pointer (&sent));
    g_assert_cmpuint (count_restored (relayed, plain), ==, plain->len);
  }
}

static void
test_dropped_padding (void)
{
  static const gchar *const restorable[] = { "bede0001 32aabbcc",
    "bede0001 31aabb00", "bede0001 31000000", "bede0001 30aa0000",
    "bede0002 31aabb50 cc000000", "10000001 0301aa00", "10000001 03000000",
    "10050002 0303aabb cc000000" };

  for (gsize i = 0; i < G_N_ELEMENTS (restorable); i++)
    check_dropped_padding (restorable[i], 6);
  check_dropped_padding ("bede0002 31aabb00 50cc0000", 0);
  check_dropped_padding ("bede0002 31aabb00 00000000", 0);
}

static void
test_dropped_padding_hides_no_change (void)
{
  for (guint i = 0; i < 2 * (FLOWSIG_CHAINING_HASH_CHAIN + 1); i++) {
    g_autoptr (GPtrArray) plain = test_rtp_stream_new (
        (TestRtp){ .payload_size = 1,
            .extension = i % 2 ? "bede0001 31aabb00" : "10000001 0301aa00" },
        1);
    g_autoptr (GPtrArray) sent = NULL;
    g_autoptr (GPtrArray) relayed = sign_and_relay (i / 2, plain, &sent);
    g_autoptr (GBytes) genuine = relayed->pdata[0];
    gssize size = (gssize) g_bytes_get_size (genuine);

    /* Around both ends of the proof. */
    for (gssize at = 12; at < size; at = at == 22 ? size - 5 : at + 1) {
      for (guint bit = 0; bit < 8; bit++) {
        g_autoptr (GBytes) changed = craft_invert (genuine, at, 1 << bit);

        relayed->pdata[0] = changed;
        g_assert_cmpuint (count_restored (relayed, plain), ==, 0);
      }
    }
    relayed->pdata[0] = g_bytes_ref (genuine);
    g_assert_cmpuint (count_restored (relayed, plain), ==, 1);
  }
}

static void
assert_not_signable (GBytes *packet, FlowsigVerdict verdict)
{
  g_autoptr (FlowsigSigner) signer = signer_new (EXTENSION, FALSE, 1);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) returned = NULL;

  g_assert_false (flowsig_signer_push (signer, packet, TEST_NOW, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_NOT_RTP);
  g_assert_null (flowsig_signer_pop (signer));
  g_assert_cmpint (
      test_judge (verifier, packet, TEST_NOW, &returned), ==, verdict);
  test_assert_same_bytes (returned, packet);
  g_bytes_unref (packet);
}

static void
test_not_rtp (void)
{
  static const gchar *const broken[] = { "", "80", "80c800",
    "80600001 0000005a", "00010000 2112a442 00000000",
    "81600001 0000005a 11223344", RTP_X "bede", RTP_X "bedeffff 00000000" };

  for (gsize i = 0; i < G_N_ELEMENTS (broken); i++)
    assert_not_signable (
        test_bytes_from_hex (broken[i]), FLOWSIG_VERDICT_MALFORMED);
  for (guint type = 192; type <= 223; type++) {
    g_autofree gchar *rtcp = g_strdup_printf ("80%02x0000", type);

    assert_not_signable (test_bytes_from_hex (rtcp), FLOWSIG_VERDICT_UNSIGNED);
  }
  assert_not_signable (test_rtp_new ((TestRtp){ .payload_size = 65524 }),
      FLOWSIG_VERDICT_UNSIGNED);
}

static void
test_original_too_large (void)
{
  g_autoptr (GBytes) large = test_rtp_new ((TestRtp){ .payload_size = 65524 });
  g_autofree gchar *hex = test_bytes_to_hex (large);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  for (guint form = FLOWSIG_FORM_TWO_BYTE_ADDED; form <= FLOWSIG_FORM_TRAILER;
       form++) {
    g_autoptr (GPtrArray) block =
        craft_block ((Recipe){ .key = key, .form = form, .message = hex });

    test_assert_verdict (craft_judge (verifier, block->pdata[0]), MALFORMED);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  key = test_key_new (NULL);
  g_test_add_func ("/carriage/captures", test_captures);
  g_test_add_func ("/carriage/profiles-and-limits", test_profiles_and_limits);
  g_test_add_func ("/carriage/signed-twice", test_signed_twice);
  g_test_add_func ("/carriage/random-extensions", test_random_extensions);
  g_test_add_func ("/carriage/odd-packets", test_odd_packets_in_slices);
  g_test_add_func ("/carriage/overhead", test_overhead);
  g_test_add_func ("/carriage/form-follows-stream", test_form_follows_stream);
  g_test_add_func ("/carriage/high-id", test_id_above_one_byte_range);
  g_test_add_func ("/carriage/mutable-extensions", test_mutable_extensions);
  g_test_add_func ("/carriage/dropped-padding", test_dropped_padding);
  g_test_add_func ("/carriage/dropped-padding-hides-no-change",
      test_dropped_padding_hides_no_change);
  g_test_add_func ("/carriage/not-rtp", test_not_rtp);
  g_test_add_func ("/carriage/original-too-large", test_original_too_large);
  return g_test_run ();
}
