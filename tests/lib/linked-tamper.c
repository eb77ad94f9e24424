/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The linked modes under forgery, replay and floods. The rig fails any test in
 * which an altered packet passes. */
#include "linked/hold.h"
#include "heap.h"
#include "rig.h"

#define MS G_TIME_SPAN_MILLISECOND
#define MAX_HOLD (FLOWSIG_DEFAULT_MAX_HOLD * MS)

static const Variant saida = { FLOWSIG_CHAINING_SAIDA,
  FLOWSIG_DELIVERY_REPEATED };

static Rig *
two_blocks (const Variant *variant, FlowsigCarriage carriage)
{
  Rig *rig = rig_new (*variant, 8);

  flowsig_signer_set_carriage (rig->signer, carriage);
  rig_finish (rig, 16);
  return rig;
}

/* In the middle of a one-time signature, a sample of the bytes must do. */
static gboolean
is_skipped (const Rig *rig, gsize at, gsize size)
{
  return rig->variant.chaining == FLOWSIG_CHAINING_ONE_TIME_CHAIN && at > 100 &&
      at + 40 < size && at % 61 != 0;
}

static void
push_alterations (Rig *rig, const Sent *victim, gboolean in_proof)
{
  GBytes *bytes = in_proof ? victim->proof : victim->packet;
  gsize size = g_bytes_get_size (bytes);

  for (gsize at = 0; at < size; at++) {
    if (is_skipped (rig, at, size))
      continue;
    for (guint bit = 0; bit < 8; bit++)
      rig_push_altered (
          rig, victim, in_proof, craft_invert (bytes, (gssize) at, 1 << bit));
    rig_push_altered (
        rig, victim, in_proof, g_bytes_new_from_bytes (bytes, 0, at));
  }
  rig_push_altered (
      rig, victim, in_proof, craft_splice (bytes, (gssize) size, 0, "00"));
  rig_push_altered (rig, victim, in_proof,
      craft_splice (bytes, (gssize) size, 0, "00000000"));
}

/* The victim's hash is known, so that each forgery is really compared. */
static void
test_every_bit (const Variant *variant)
{
  for (guint carriage = 0; carriage <= FLOWSIG_CARRIAGE_DETACHED; carriage++) {
    g_autoptr (Rig) rig = two_blocks (variant, carriage);
    const Sent *victim = rig->media->pdata[9 + carriage];

    rig_deliver (rig, victim);
    push_alterations (rig, victim, FALSE);
    if (victim->proof)
      push_alterations (rig, victim, TRUE);
    g_assert_cmpuint (rig->verdicts[FLOWSIG_VERDICT_BAD_SIGNATURE], >, 100);
    rig_push (rig, victim);
    rig_assert_all_passed (rig);
    rig_give_up (rig);
  }
}

/* The first packet, and the last thing sent, which is a carrier if any is. */
static void
test_forgery_first (const Variant *variant)
{
  g_autoptr (Rig) rig = rig_new (*variant, 2);

  rig_finish (rig, 2);
  for (guint i = 0; i < 2; i++) {
    const Sent *victim = rig->wire->pdata[i * (rig->wire->len - 1)];
    gsize size = g_bytes_get_size (victim->packet);

    for (gsize at = 0; at < size; at++) {
      if (is_skipped (rig, at, size))
        continue;
      rig_restart (rig, NULL);
      rig_push_altered (rig, victim, FALSE,
          craft_invert (victim->packet, (gssize) at, 1 << at % 8));
      rig_deliver (rig, NULL);
      rig_assert_all_passed (rig);
      rig_give_up (rig);
    }
  }
}

static void
test_replay (const Variant *variant)
{
  g_autoptr (Rig) rig = two_blocks (variant, FLOWSIG_CARRIAGE_EXTENSION);

  for (guint i = 0; i < 2 * rig->wire->len; i++)
    rig_push (rig, rig->wire->pdata[i / 2]);
  rig_assert_all_passed (rig);

  /* At once, after the blocks have expired, and after a flush. */
  for (guint round = 0; round < 3; round++) {
    rig->delivered = 0;
    rig_deliver (rig, NULL);
    rig_assert_count (rig, REPLAYED, 16 * (round + 2));
    rig->now += 5 * MAX_HOLD;
    if (round > 0)
      rig_give_up (rig);
  }
}

/* They were never seen, and their records verify, but the flow has moved on. */
static void
test_behind_window (const Variant *variant)
{
  g_autoptr (Rig) rig = two_blocks (variant, FLOWSIG_CARRIAGE_EXTENSION);

  rig->delivered = rig->wire->len;
  rig->now += (FLOWSIG_DEFAULT_REPLAY_WINDOW + 1) * MS;
  rig_finish (rig, 8);
  rig_deliver (rig, NULL);
  rig->delivered = 0;
  rig_deliver (rig, NULL);
  rig_assert_count (rig, AUTHENTIC, 8);
  rig_assert_count (rig, REPLAYED, 24);
}

static void
test_stale (const Variant *variant)
{
  g_autoptr (Rig) rig = two_blocks (variant, FLOWSIG_CARRIAGE_EXTENSION);

  for (gint side = -1; side <= 1; side += 2) {
    for (gint past = 0; past <= 1; past++) {
      rig_restart (rig, NULL);
      rig->now = TEST_NOW + side * (FLOWSIG_DEFAULT_MAX_AGE + past) * MS;
      rig_deliver (rig, NULL);
      rig_assert_count (rig, STALE, past ? 16 : 0);
      rig_assert_count (rig, AUTHENTIC, past ? 0 : 16);
    }
  }
}

static void
test_other_key_or_context (const Variant *variant)
{
  g_autoptr (Rig) rig = two_blocks (variant, FLOWSIG_CARRIAGE_EXTENSION);
  g_autoptr (FlowsigKey) other = test_key_new (NULL);

  rig_restart (rig, test_verifier_new (other, NULL));
  rig_deliver (rig, NULL);
  rig_assert_count (rig, UNKNOWN_KEY, 16);

  rig_restart (rig, test_verifier_new (rig_key (), "other"));
  rig_deliver (rig, NULL);
  rig_give_up (rig);
  rig_assert_count (rig, BAD_SIGNATURE, 16);
}

/* At each point in the flow, so also with packets held and blocks proved. */
static void
test_trust_withdrawn (const Variant *variant)
{
  g_autoptr (Rig) rig = two_blocks (variant, FLOWSIG_CARRIAGE_EXTENSION);
  g_autoptr (FlowsigKeyring) empty = flowsig_keyring_new ();

  for (guint i = 0; i < 2 * rig->wire->len; i++) {
    rig_restart (rig, NULL);
    while (rig->delivered < i / 2)
      rig_push (rig, rig->wire->pdata[rig->delivered++]);

    guint passed = g_hash_table_size (rig->passed);
    if (i % 2)
      flowsig_verifier_set_keyring (rig->verifier, empty);
    else
      flowsig_verifier_set_context (rig->verifier, "other");
    rig_deliver (rig, NULL);
    rig_give_up (rig);
    rig_assert_count (rig, AUTHENTIC, passed);
  }
}

static void
test_polluted_share (void)
{
  const guint count = 24, needed = 12;

  g_autoptr (Rig) rig = rig_new (saida, count);
  g_assert_true (flowsig_signer_set_delivery (
      rig->signer, FLOWSIG_DELIVERY_CODED, needed, count, NULL));
  flowsig_signer_set_carriage (rig->signer, FLOWSIG_CARRIAGE_DETACHED);
  rig_finish (rig, count);

  /* Only one share more than is needed arrives: plain, mixed, or coded ones. */
  for (guint first = 0; first + needed < count; first += 5) {
    for (guint polluted = first; polluted <= first + needed; polluted++) {
      rig_restart (rig, NULL);
      for (guint i = first; i <= first + needed; i++) {
        const Sent *sent = rig->media->pdata[i];

        if (i == polluted)
          rig_push_altered (rig, sent, TRUE,
              craft_invert (sent->proof, -1 - (gssize) i, 0x55));
        else
          rig_push (rig, sent);
      }
      rig_assert_count (rig, AUTHENTIC, needed);
      rig_assert_count (rig, BAD_SIGNATURE, 1);
      g_assert_cmpuint (flowsig_verifier_get_signature_checks (rig->verifier),
          <=, needed + 1);
    }
  }
}

static void
test_candidates (void)
{
  g_autoptr (Rig) rig = two_blocks (&saida, FLOWSIG_CARRIAGE_EXTENSION);
  const Sent *victim = rig->media->pdata[0];

  for (guint forged = FLOWSIG_MAX_CANDIDATES - 1;
       forged <= FLOWSIG_MAX_CANDIDATES; forged++) {
    rig_restart (rig, NULL);
    for (guint i = 0; i < forged; i++)
      rig_push_altered (
          rig, victim, FALSE, craft_invert (victim->packet, -1, 1 << i));
    rig_deliver (rig, NULL);
    rig_assert_count (rig, BAD_SIGNATURE, forged);
    rig_assert_count (rig, UNPROVED, forged == FLOWSIG_MAX_CANDIDATES);
    rig_assert_count (rig, AUTHENTIC, 16 - (forged == FLOWSIG_MAX_CANDIDATES));
  }
}

static void
test_time_limit (void)
{
  g_autoptr (Rig) rig = two_blocks (&saida, FLOWSIG_CARRIAGE_EXTENSION);

  /* A clock that steps back, half way through, does not stretch the wait. */
  for (gint64 step = 0; step <= 2 * MAX_HOLD; step += MAX_HOLD / 4) {
    rig_restart (rig, NULL);
    rig_push (rig, rig->media->pdata[0]);
    flowsig_verifier_expire (rig->verifier, TEST_NOW + MAX_HOLD / 2);
    flowsig_verifier_expire (rig->verifier, TEST_NOW + MAX_HOLD / 2 - step);
    g_assert_cmpint (flowsig_verifier_get_deadline (rig->verifier), ==,
        TEST_NOW + MAX_HOLD - step);
    for (guint due = 0; due <= 1; due++) {
      flowsig_verifier_expire (
          rig->verifier, TEST_NOW + MAX_HOLD - step - 1 + due);
      rig_drain (rig);
      rig_assert_count (rig, UNPROVED, due);
    }
    g_assert_cmpint (flowsig_verifier_get_deadline (rig->verifier), ==, -1);
  }
}

static void
test_postponing (void)
{
  g_autoptr (Rig) rig = two_blocks (&saida, FLOWSIG_CARRIAGE_EXTENSION);
  gint64 deadline = TEST_NOW + 4 * MAX_HOLD;

  rig_restart (rig, NULL);
  rig_push (rig, rig->media->pdata[0]);
  flowsig_verifier_postpone (rig->verifier, MAX_HOLD);
  flowsig_verifier_postpone (rig->verifier, 2 * MAX_HOLD);
  g_assert_cmpint (flowsig_verifier_get_deadline (rig->verifier), ==, deadline);
  for (guint due = 0; due <= 1; due++) {
    flowsig_verifier_expire (rig->verifier, deadline - 1 + due);
    rig_drain (rig);
    rig_assert_count (rig, UNPROVED, due);
  }
}

/* A packet or carrier of a block that the rig's key never signed. */
static void
push_made_up (Rig *rig, guint32 counter, GBytes *message, gsize share_size,
    gboolean is_carrier)
{
  FlowsigHeader header = { .mode = FLOWSIG_MODE_SAIDA,
    .hash_size = FLOWSIG_SHORT_HASH_SIZE,
    .key_hint = flowsig_key_get_hint (rig_key ()),
    .counter = counter };
  FlowsigLink link = { .code = { share_size > 0, 2, share_size } };
  g_autoptr (FlowsigPacket) packet = craft_empty_packet ();

  packet->proof.header = header;
  flowsig_link_lay_out (&link, packet, is_carrier);
  g_autoptr (GBytes) proof =
      g_bytes_new (packet->storage->data, packet->storage->len);
  rig_push (rig, &(Sent){ message, proof });
}

/* The first packet's hash is not in the record, so it is given up. */
static void
test_time_of_forged_record (void)
{
  g_autoptr (Rig) rig = rig_new (
      (Variant){ FLOWSIG_CHAINING_EMSS, FLOWSIG_DELIVERY_REPEATED }, 128);

  rig_finish (rig, 128);
  GBytes *first = ((Sent *) rig->media->pdata[0])->packet;
  GBytes *carrier = ((Sent *) rig->wire->pdata[128])->packet;

  for (gsize at = 0; at < g_bytes_get_size (carrier); at++) {
    g_autoptr (GBytes) forged = craft_invert (carrier, (gssize) at, 1);
    FlowsigPacket *packet;

    rig_restart (rig, NULL);
    flowsig_verifier_push (rig->verifier, first, rig->now);
    flowsig_verifier_push (rig->verifier, forged, rig->now);
    for (guint i = 128; i < rig->wire->len; i++)
      flowsig_verifier_push (
          rig->verifier, ((Sent *) rig->wire->pdata[i])->packet, rig->now);
    while ((packet = flowsig_verifier_pop (rig->verifier)))
      flowsig_packet_unref (packet);
    flowsig_verifier_flush (rig->verifier);
    packet = flowsig_verifier_pop (rig->verifier);
    g_assert_cmpint (flowsig_packet_get_time (packet), ==, rig->now);
    flowsig_packet_unref (packet);
  }
}

static void
test_count_and_byte_limits (void)
{
  g_autoptr (Rig) rig = rig_new (saida, 8);
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);
  const gsize large_size = FLOWSIG_MAX_HELD_BYTES / 16;
  g_autoptr (GBytes) large =
      g_bytes_new_take (g_malloc0 (large_size), large_size);

  /* Their bookkeeping leaves no room for the sixteenth. */
  for (guint i = 1; i <= 40; i++) {
    push_made_up (rig, i, large, 0, FALSE);
    g_assert_cmpuint (rig->waiting, ==, MIN (i, 15));
  }

  rig_restart (rig, NULL);
  for (guint i = 0; i < FLOWSIG_MAX_HELD_PACKETS + 8; i++) {
    push_made_up (rig, i / FLOWSIG_MAX_CANDIDATES, empty, 0, FALSE);
    g_assert_cmpuint (rig->waiting, ==, MIN (i + 1, FLOWSIG_MAX_HELD_PACKETS));
  }
  rig_assert_count (rig, UNPROVED, 8);
}

static void
test_flood (void)
{
  g_autoptr (Rig) rig = two_blocks (&saida, FLOWSIG_CARRIAGE_DETACHED);
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);
  const Sent *late = rig->media->pdata[15];
  gsize before = heap_in_use ();

  rig_deliver (rig, late);
  for (guint i = 0; i < 6000; i++)
    push_made_up (rig, i, empty, 16000, i % 2 == 0);
  assert_heap_growth (before, 2 * FLOWSIG_MAX_HELD_BYTES);
  rig_push (rig, late);
  rig_assert_all_passed (rig);
  assert_checks (rig->verifier, 2);
}

/* Its header extension is copied, and then it is refused. */
static void
push_large_header (Rig *rig, guint words)
{
  g_autofree gchar *zeros = g_strnfill ((gsize) 8 * words, '0');
  g_autofree gchar *hex = g_strdup_printf ("bede%04x%s", words, zeros);
  g_autoptr (GBytes) packet = test_rtp_new ((TestRtp){ .extension = hex });

  rig_push (rig, &(Sent){ packet });
}

/* A small packet that is held must not keep the room of a large one before it.
 */
static void
test_recycled_room (void)
{
  g_autoptr (Rig) rig = rig_new (saida, 8);
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);
  gsize before = heap_in_use ();

  for (guint i = 1; i <= 500; i++) {
    push_large_header (rig, 7500);
    push_made_up (rig, i, empty, 0, FALSE);
  }
  assert_heap_growth (before, FLOWSIG_MAX_HELD_BYTES / 8);

  /* Lesser room is recycled, and counts against the limit. */
  for (guint i = 501; i <= FLOWSIG_MAX_HELD_PACKETS; i++) {
    push_large_header (rig, 1000);
    push_made_up (rig, i, empty, 0, FALSE);
  }
  assert_heap_growth (before, 2 * FLOWSIG_MAX_HELD_BYTES);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  rig_add_tests ("/linked/every-bit", test_every_bit);
  rig_add_tests ("/linked/forgery-first", test_forgery_first);
  rig_add_tests ("/linked/replay", test_replay);
  rig_add_tests ("/linked/behind-window", test_behind_window);
  rig_add_tests ("/linked/stale", test_stale);
  rig_add_tests ("/linked/other-key-or-context", test_other_key_or_context);
  rig_add_tests ("/linked/trust-withdrawn", test_trust_withdrawn);
  g_test_add_func ("/linked/polluted-share", test_polluted_share);
  g_test_add_func ("/linked/time-of-forged-record", test_time_of_forged_record);
  g_test_add_func ("/linked/candidates", test_candidates);
  g_test_add_func ("/linked/time-limit", test_time_limit);
  g_test_add_func ("/linked/postponing", test_postponing);
  g_test_add_func ("/linked/count-and-byte-limits", test_count_and_byte_limits);
  g_test_add_func ("/linked/flood", test_flood);
  g_test_add_func ("/linked/recycled-room", test_recycled_room);
  return g_test_run ();
}
