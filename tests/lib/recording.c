/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an application needs to sign, check and cut recordings. */
#include "pki.h"

#define MS G_TIME_SPAN_MILLISECOND
#define BLOCK 8
#define N_CHAININGS (FLOWSIG_CHAINING_ONE_TIME_CHAIN + 1)

static FlowsigKey *key;

static GPtrArray *
results_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) flowsig_packet_unref);
}

/* Two blocks, and their carriers. */
static GPtrArray *
sign_with (FlowsigSigner *signer, FlowsigChaining chaining)
{
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 40 }, 2 * BLOCK);

  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_max_block_size (signer, BLOCK);
  for (guint i = 0; i < plain->len; i++)
    g_assert_true (
        flowsig_signer_push (signer, plain->pdata[i], TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));

  GPtrArray *packets = test_packets_new ();
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_ptr_array_add (packets, flowsig_packet_dup_data (packet));
    flowsig_packet_unref (packet);
  }
  return packets;
}

static GPtrArray *
sign (FlowsigKey *signing_key, FlowsigChaining chaining)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (signing_key, NULL);

  return sign_with (signer, chaining);
}

/* `trusted` may be NULL. */
static FlowsigVerifier *
recording_verifier_new (FlowsigKey *trusted)
{
  g_autoptr (FlowsigKeyring) keyring =
      trusted ? test_keyring_new (trusted) : flowsig_keyring_new ();

  return flowsig_verifier_new_for_recording (keyring, NULL);
}

/* Everything that comes out by the flush, but for carriers. */
static GPtrArray *
check_all (FlowsigVerifier *verifier, const GPtrArray *packets, gint64 now)
{
  GPtrArray *results = results_new ();

  for (guint i = 0; i < packets->len; i++)
    flowsig_verifier_push (verifier, packets->pdata[i], now);
  flowsig_verifier_flush (verifier);
  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));) {
    if (flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER)
      flowsig_packet_unref (packet);
    else
      g_ptr_array_add (results, packet);
  }
  return results;
}

static void
assert_all (const GPtrArray *results, guint count, FlowsigVerdict verdict)
{
  g_assert_cmpuint (results->len, ==, count);
  for (guint i = 0; i < count; i++)
    g_assert_cmpint (
        flowsig_packet_get_verdict (results->pdata[i]), ==, verdict);
}

static FlowsigPacket *
peek (GBytes *bytes)
{
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (NULL);

  flowsig_verifier_push (verifier, bytes, 0);
  flowsig_verifier_flush (verifier);
  return flowsig_verifier_pop (verifier);
}

typedef struct
{
  guint32 instance, counter;
  guint index, count;
} Place;

static gboolean
get_place (const FlowsigPacket *packet, Place *place)
{
  return flowsig_packet_get_place (
      packet, &place->instance, &place->counter, &place->index, &place->count);
}

static void
test_places_of_late_copies (gconstpointer chaining)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (key);

  flowsig_signer_set_extension (signer, 9, FALSE);
  flowsig_signer_set_hash_size (signer, 32);
  g_autoptr (GPtrArray) packets =
      sign_with (signer, GPOINTER_TO_UINT (chaining));

  for (guint copy = 0; copy < 2; copy++) {
    g_autoptr (GPtrArray) results =
        check_all (verifier, packets, TEST_NOW + 999 * G_TIME_SPAN_DAY);
    Place first, place;

    assert_all (results, 2 * BLOCK, FLOWSIG_VERDICT_AUTHENTIC);
    g_assert_true (get_place (results->pdata[0], &first));
    for (guint i = 0; i < results->len; i++) {
      g_assert_true (get_place (results->pdata[i], &place));
      g_assert_cmpuint (place.instance, ==, first.instance);
      g_assert_cmpuint (place.counter, ==, i / BLOCK);
      g_assert_cmpuint (place.index, ==, i % BLOCK);
      /* A one-time chain is signed before its length is known. */
      g_assert_cmpuint (place.count, ==,
          GPOINTER_TO_UINT (chaining) == FLOWSIG_CHAINING_ONE_TIME_CHAIN
              ? FLOWSIG_MAX_BLOCK_SIZE
              : BLOCK);
      g_assert_cmpuint (
          flowsig_packet_get_hash_size (results->pdata[i]), ==, 32);
    }
  }
}

static void
test_forgery (gconstpointer chaining)
{
  g_autoptr (GPtrArray) packets = sign (key, GPOINTER_TO_UINT (chaining));
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (key);
  GByteArray *forged = g_bytes_unref_to_array (g_bytes_ref (packets->pdata[1]));
  guint n_authentic = 0;

  forged->data[forged->len - 1] ^= 1;
  g_ptr_array_insert (packets, 2, g_byte_array_free_to_bytes (forged));
  g_autoptr (GPtrArray) results = check_all (verifier, packets, 0);
  for (guint i = 0; i < results->len; i++)
    n_authentic += flowsig_packet_get_verdict (results->pdata[i]) ==
        FLOWSIG_VERDICT_AUTHENTIC;
  g_assert_cmpuint (results->len, ==, 2 * BLOCK + 1);
  g_assert_cmpuint (n_authentic, ==, 2 * BLOCK);
}

static void
test_times_without_a_key (gconstpointer chaining)
{
  g_autoptr (GPtrArray) packets = sign (key, GPOINTER_TO_UINT (chaining));
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (NULL);
  g_autoptr (GPtrArray) results = check_all (verifier, packets, 0);

  assert_all (results, 2 * BLOCK, FLOWSIG_VERDICT_UNKNOWN_KEY);
  for (guint i = 0; i < results->len; i++) {
    g_assert_cmpint (flowsig_packet_get_time (results->pdata[i]), ==, TEST_NOW);
    g_assert_null (flowsig_packet_get_signer (results->pdata[i]));
  }
}

static void
test_no_deadline (void)
{
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_EMSS);
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (key);
  Place place;

  flowsig_verifier_push (verifier, packets->pdata[0], TEST_NOW);
  g_assert_cmpint (flowsig_verifier_get_deadline (verifier), ==, -1);
  flowsig_verifier_expire (verifier, TEST_NOW + G_TIME_SPAN_DAY);
  g_assert_null (flowsig_verifier_pop (verifier));

  flowsig_verifier_flush (verifier);
  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
  test_assert_verdict (flowsig_packet_get_verdict (packet), UNPROVED);
  g_assert_cmpint (flowsig_packet_get_time (packet), ==, -1);
  g_assert_true (get_place (packet, &place));
  g_assert_cmpuint (place.count, ==, 0);
}

/* The verifier reuses its packets, so one with a proof goes first. */
static void
test_no_proof (void)
{
  g_autoptr (FlowsigKey) certified =
      test_certified_key_new (TEST_CERTS (test_fleet ()->gate));
  g_autoptr (GPtrArray) packets = sign (certified, FLOWSIG_CHAINING_SAIDA);
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (NULL);
  g_autoptr (GBytes) plain = test_rtp_new ((TestRtp){ 0 });

  g_ptr_array_unref (check_all (verifier, packets, 0));
  flowsig_verifier_push (verifier, plain, 0);
  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
  g_assert_cmpint (
      flowsig_packet_get_carriage (packet), ==, FLOWSIG_CARRIAGE_DETACHED);
  Place place;
  g_assert_false (get_place (packet, &place));
  g_assert_cmpmem (&place, sizeof place, &(Place){ 0 }, sizeof place);
  g_assert_cmpuint (flowsig_packet_get_hash_size (packet), ==, 0);
  g_assert_cmpint (flowsig_packet_get_share_counter (packet), ==, -1);
  g_assert_null (flowsig_packet_dup_carrier (packet));
  g_assert_null (flowsig_packet_dup_pieces (packet));
}

/* The first block, with carriers in place of whatever else holds its shares. */
static void
test_cutting (gconstpointer data)
{
  FlowsigChaining chaining = GPOINTER_TO_UINT (data);
  g_autoptr (GPtrArray) packets = sign (key, chaining);
  g_autoptr (GPtrArray) cut = test_packets_new ();
  g_autoptr (FlowsigVerifier) verifier = recording_verifier_new (key);
  guint n_shares = 0;

  for (guint i = 0; i < packets->len; i++) {
    g_autoptr (FlowsigPacket) packet = peek (packets->pdata[i]);
    g_autoptr (GBytes) carrier = flowsig_packet_dup_carrier (packet);
    gint64 counter = flowsig_packet_get_share_counter (packet);

    g_assert_cmpint (carrier != NULL, ==, counter >= 0);
    if (i < BLOCK)
      g_ptr_array_add (cut, g_bytes_ref (packets->pdata[i]));
    if (counter != 0)
      continue;

    g_autoptr (FlowsigPacket) alone = peek (carrier);
    test_assert_verdict (flowsig_packet_get_verdict (alone), CARRIER);
    g_assert_cmpint (flowsig_packet_get_share_counter (alone), ==, 0);
    g_ptr_array_add (cut, g_steal_pointer (&carrier));
    n_shares++;
  }
  g_assert_cmpint (n_shares > 0, ==, chaining >= FLOWSIG_CHAINING_SAIDA);

  g_autoptr (GPtrArray) results = check_all (verifier, cut, 0);
  assert_all (results, BLOCK, FLOWSIG_VERDICT_AUTHENTIC);
}

/* At the signed time, though the certificate may come before any record. */
static void
test_certificates (gconstpointer chaining)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (FlowsigKey) certified =
      test_certified_key_new (TEST_CERTS (fleet->gate));
  g_autoptr (FlowsigSigner) signer = test_signer_new (certified, NULL);
  g_autoptr (FlowsigKeyring) issuer =
      test_issuer_keyring_new (fleet->site, NULL);
  g_autoptr (FlowsigVerifier) verifier =
      flowsig_verifier_new_for_recording (issuer, NULL);

  flowsig_signer_set_packet_size (signer, 16384);
  g_autoptr (GPtrArray) packets =
      sign_with (signer, GPOINTER_TO_UINT (chaining));
  g_autoptr (GPtrArray) results = check_all (verifier, packets, 0);
  assert_all (results, 2 * BLOCK, FLOWSIG_VERDICT_AUTHENTIC);
}

/* Those of the first packet, which has room for `packet_size` bytes. */
static void
append_pieces (GByteArray *all, const TestCert *cert, guint packet_size)
{
  g_autoptr (FlowsigKey) certified = test_certified_key_new (TEST_CERTS (cert));
  g_autoptr (FlowsigSigner) signer = test_signer_new (certified, NULL);

  flowsig_signer_set_packet_size (signer, packet_size);
  g_autoptr (GPtrArray) packets = sign_with (signer, FLOWSIG_CHAINING_TREE);
  g_autoptr (FlowsigPacket) packet = peek (packets->pdata[0]);
  g_autoptr (GBytes) pieces = flowsig_packet_dup_pieces (packet);
  g_byte_array_append (
      all, g_bytes_get_data (pieces, NULL), (guint) g_bytes_get_size (pieces));
}

static GBytes *
join (const GByteArray *all, gsize size)
{
  g_autoptr (GBytes) pieces = g_bytes_new (all->data, size);

  return flowsig_pieces_join (pieces);
}

static void
test_pieces (void)
{
  const TestFleet *fleet = test_fleet ();
  g_autoptr (GBytes) expected = test_certs_to_der (TEST_CERTS (fleet->gate));
  g_autoptr (GByteArray) all = g_byte_array_new ();

  g_assert_null (join (all, 0));
  append_pieces (all, fleet->yard, 400);
  g_assert_null (join (all, all->len));
  append_pieces (all, fleet->gate, 16384);
  g_assert_null (join (all, all->len - 1));

  /* Another signer's start hides nothing, before or after. */
  append_pieces (all, fleet->yard, 400);
  g_autoptr (GBytes) certificates = join (all, all->len);
  g_assert_nonnull (certificates);
  test_assert_same_bytes (certificates, expected);
}

static void
test_refusing (gconstpointer data)
{
  FlowsigChaining chaining = GPOINTER_TO_UINT (data);
  g_autoptr (GPtrArray) packets = sign (key, chaining);

  for (guint live = 0; live < 2; live++) {
    g_autoptr (FlowsigVerifier) verifier =
        live ? test_verifier_new (key, NULL) : recording_verifier_new (key);

    flowsig_verifier_set_accepted_chainings (verifier, ~(1u << chaining));
    for (guint i = 0; i < packets->len; i++) {
      flowsig_verifier_push (verifier, packets->pdata[i], TEST_NOW);
      g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);

      g_assert_nonnull (packet);
      test_assert_verdict (flowsig_packet_get_verdict (packet), WRONG_CHAINING);
      g_assert_null (flowsig_packet_get_signer (packet));
      g_assert_true (get_place (packet, &(Place){ 0 }));
      g_assert_cmpint (flowsig_packet_get_share_counter (packet), ==, -1);
      g_assert_cmpint (flowsig_verifier_get_deadline (verifier), ==, -1);
    }
    g_assert_cmpuint (flowsig_verifier_get_signature_checks (verifier), ==, 0);

    /* The refusals have used up no place. */
    flowsig_verifier_set_accepted_chainings (verifier, 1u << chaining);
    g_autoptr (GPtrArray) results = check_all (verifier, packets, TEST_NOW);
    assert_all (results, 2 * BLOCK, FLOWSIG_VERDICT_AUTHENTIC);
  }
}

static void
test_refusing_detached (void)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  g_autoptr (GBytes) line = g_bytes_new_static ("door", 4);

  flowsig_signer_set_carriage (signer, FLOWSIG_CARRIAGE_DETACHED);
  g_assert_true (flowsig_signer_push (signer, line, TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));
  g_autoptr (FlowsigPacket) sent = flowsig_signer_pop (signer);
  g_autoptr (GBytes) proof = flowsig_packet_dup_proof (sent);

  flowsig_verifier_set_accepted_chainings (verifier, 0);
  flowsig_verifier_push_detached (verifier, line, proof, TEST_NOW);
  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
  test_assert_verdict (flowsig_packet_get_verdict (packet), WRONG_CHAINING);
}

static void
test_a_change_gives_up (void)
{
  g_autoptr (GPtrArray) packets = sign (key, FLOWSIG_CHAINING_EMSS);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);

  flowsig_verifier_set_accepted_chainings (
      verifier, 1 << FLOWSIG_CHAINING_EMSS);
  flowsig_verifier_push (verifier, packets->pdata[0], TEST_NOW);
  flowsig_verifier_set_accepted_chainings (
      verifier, 1 << FLOWSIG_CHAINING_EMSS);
  g_assert_null (flowsig_verifier_pop (verifier));

  flowsig_verifier_set_accepted_chainings (
      verifier, 1 << FLOWSIG_CHAINING_TREE);
  g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (verifier);
  test_assert_verdict (flowsig_packet_get_verdict (packet), UNPROVED);
  g_assert_cmpint (flowsig_verifier_get_deadline (verifier), ==, -1);
}

/* Returns how many packets come out, all of which must have this verdict. */
static guint
pop_all (FlowsigSigner *signer, FlowsigVerdict verdict)
{
  guint count = 0;

  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer)); count++) {
    g_assert_cmpint (flowsig_packet_get_verdict (packet), ==, verdict);
    flowsig_packet_unref (packet);
  }
  return count;
}

/* Returns how many packets the open block has then. */
static guint
tick (FlowsigSigner *signer, gint64 clock, gint64 position)
{
  g_assert_true (flowsig_signer_tick (signer, clock, position, TEST_NOW, NULL));
  return flowsig_signer_get_block_size (signer);
}

static void
push (FlowsigSigner *signer, gint64 now)
{
  g_autoptr (GBytes) packet = test_rtp_new ((TestRtp){ .payload_size = 40 });

  g_assert_true (flowsig_signer_push (signer, packet, now, NULL));
}

/* With one packet in a block that opened at 5 ms by the clock. */
static FlowsigSigner *
ticked_signer_new (FlowsigChaining chaining, gint64 position)
{
  FlowsigSigner *signer = test_signer_new (key, NULL);

  flowsig_signer_set_chaining (signer, chaining);
  flowsig_signer_set_period (signer, 20);
  g_assert_cmpuint (tick (signer, 5 * MS, position), ==, 0);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, -1);
  push (signer, TEST_NOW);
  return signer;
}

static void
test_tick_clock (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_TREE, -1);

  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, 25 * MS);
  g_assert_cmpuint (tick (signer, 25 * MS - 1, -1), ==, 1);
  /* UTC may step either way. */
  push (signer, TEST_NOW + G_TIME_SPAN_HOUR);
  push (signer, TEST_NOW - G_TIME_SPAN_HOUR);
  g_assert_null (flowsig_signer_pop (signer));

  g_assert_true (
      flowsig_signer_tick (signer, 25 * MS, -1, TEST_NOW + MS, NULL));
  g_autoptr (FlowsigPacket) first = flowsig_signer_pop (signer);
  g_assert_cmpint (flowsig_packet_get_time (first), ==, TEST_NOW + MS);
  g_assert_cmpuint (pop_all (signer, FLOWSIG_VERDICT_AUTHENTIC), ==, 2);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, -1);

  /* A clock that steps back does not stretch the wait. */
  push (signer, TEST_NOW);
  g_assert_cmpuint (tick (signer, 25 * MS - 1, -1), ==, 0);
}

static void
test_tick_position (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_TREE, 700 * MS);

  g_assert_cmpuint (tick (signer, 5 * MS, 720 * MS - 1), ==, 1);
  /* As for a B-frame, and for a packet without a time. */
  g_assert_cmpuint (tick (signer, 5 * MS, 600 * MS), ==, 1);
  g_assert_cmpuint (tick (signer, 5 * MS, -1), ==, 1);
  push (signer, TEST_NOW);
  g_assert_cmpuint (tick (signer, 5 * MS, 720 * MS), ==, 0);
  g_assert_cmpuint (pop_all (signer, FLOWSIG_VERDICT_AUTHENTIC), ==, 2);

  /* A block counts from the first of its packets that has a position. */
  tick (signer, 5 * MS, -1);
  push (signer, TEST_NOW);
  g_assert_cmpuint (tick (signer, 5 * MS, 900 * MS), ==, 1);
  push (signer, TEST_NOW);
  g_assert_cmpuint (tick (signer, 5 * MS, 920 * MS), ==, 0);
}

static void
test_tick_carriers (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_EMSS, -1);
  gint64 idle = (5 + FLOWSIG_IDLE_TIME) * MS;

  g_assert_cmpuint (pop_all (signer, FLOWSIG_VERDICT_AUTHENTIC), ==, 1);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, 25 * MS);
  g_assert_cmpuint (tick (signer, 25 * MS, -1), ==, 0);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, idle);
  tick (signer, idle - 1, -1);
  g_assert_null (flowsig_signer_pop (signer));
  tick (signer, idle, -1);
  g_assert_cmpuint (pop_all (signer, FLOWSIG_VERDICT_CARRIER), >, 0);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, -1);
}

/* After a seek, the block of packets that have left goes on, but positions
 * start anew. */
static void
test_tick_discard (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_EMSS, 0);

  g_assert_cmpuint (pop_all (signer, FLOWSIG_VERDICT_AUTHENTIC), ==, 1);
  flowsig_signer_discard (signer);
  g_assert_cmpuint (tick (signer, 6 * MS, 900 * MS), ==, 1);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, 25 * MS);
  push (signer, TEST_NOW);
  g_assert_cmpuint (tick (signer, 7 * MS, 920 * MS), ==, 0);
}

static void
test_tick_no_period (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_TREE, 0);

  flowsig_signer_set_period (signer, -1);
  g_assert_cmpint (flowsig_signer_get_deadline (signer), ==, G_MAXINT64);
  g_assert_cmpuint (tick (signer, G_TIME_SPAN_DAY, G_TIME_SPAN_DAY), ==, 1);
}

static void
test_tick_failure (void)
{
  g_autoptr (FlowsigSigner) signer =
      ticked_signer_new (FLOWSIG_CHAINING_TREE, -1);
  g_autoptr (GError) error = NULL;

  g_assert_false (flowsig_signer_tick (signer, 25 * MS, -1, -1, &error));
  g_assert_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_LIMIT);
  g_assert_null (flowsig_signer_pop (signer));
  g_assert_cmpuint (flowsig_signer_get_block_size (signer), ==, 0);
}

static void
add_for_each_chaining (const gchar *name, GTestDataFunc test)
{
  for (guint chaining = 0; chaining < N_CHAININGS; chaining++) {
    g_autofree gchar *path = g_strdup_printf ("%s/%u", name, chaining);

    g_test_add_data_func (path, GUINT_TO_POINTER (chaining), test);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_autoptr (FlowsigKey) own_key = test_key_new (NULL);
  key = own_key;

  add_for_each_chaining ("/recording/places", test_places_of_late_copies);
  add_for_each_chaining ("/recording/forgery", test_forgery);
  add_for_each_chaining ("/recording/times", test_times_without_a_key);
  add_for_each_chaining ("/recording/cutting", test_cutting);
  add_for_each_chaining ("/recording/certificates", test_certificates);
  g_test_add_func ("/recording/no-deadline", test_no_deadline);
  g_test_add_func ("/recording/no-proof", test_no_proof);
  g_test_add_func ("/recording/pieces", test_pieces);
  add_for_each_chaining ("/chainings/refused", test_refusing);
  g_test_add_func ("/chainings/detached", test_refusing_detached);
  g_test_add_func ("/chainings/change", test_a_change_gives_up);
  g_test_add_func ("/tick/clock", test_tick_clock);
  g_test_add_func ("/tick/position", test_tick_position);
  g_test_add_func ("/tick/carriers", test_tick_carriers);
  g_test_add_func ("/tick/discard", test_tick_discard);
  g_test_add_func ("/tick/no-period", test_tick_no_period);
  g_test_add_func ("/tick/failure", test_tick_failure);
  return g_test_run ();
}
