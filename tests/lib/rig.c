/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rig.h"

#include "base/bytes.h"
#include "linked/code.h"

FlowsigKey *
rig_key (void)
{
  static FlowsigKey *key;

  if (!key)
    key = test_key_new (NULL);
  return key;
}

static void
sent_free (gpointer data)
{
  Sent *sent = data;

  g_bytes_unref (sent->packet);
  g_bytes_unref (sent->proof);
  g_free (sent);
}

Rig *
rig_new (Variant variant, guint block_size)
{
  Rig *rig = g_new (Rig, 1);

  *rig = (Rig){ variant, test_signer_new (rig_key (), NULL), .now = TEST_NOW,
    .shape = { .ssrc = RIG_SSRC, .payload_size = 8 },
    .plain = test_packets_new (), .media = g_ptr_array_new (),
    .wire = g_ptr_array_new_with_free_func (sent_free),
    .passed = g_hash_table_new (NULL, NULL) };
  flowsig_signer_set_chaining (rig->signer, variant.chaining);
  g_assert_true (
      flowsig_signer_set_delivery (rig->signer, variant.delivery, 0, 0, NULL));
  flowsig_signer_set_period (rig->signer, -1);
  flowsig_signer_set_max_block_size (rig->signer, block_size);
  rig_restart (rig, NULL);
  return rig;
}

void
rig_free (Rig *rig)
{
  g_object_unref (rig->signer);
  g_object_unref (rig->verifier);
  g_ptr_array_unref (rig->plain);
  g_ptr_array_unref (rig->media);
  g_ptr_array_unref (rig->wire);
  g_hash_table_unref (rig->passed);
  g_free (rig);
}

void
rig_restart (Rig *rig, FlowsigVerifier *verifier)
{
  g_clear_object (&rig->verifier);
  rig->verifier = verifier ? verifier : test_verifier_new (rig_key (), NULL);
  rig->delivered = rig->waiting = 0;
  memset (rig->verdicts, 0, sizeof rig->verdicts);
  g_hash_table_remove_all (rig->passed);
  rig->last_passed = -1;
  rig->in_order = TRUE;
}

static guint
number_of (GBytes *rtp)
{
  return (guint) flowsig_read_be (
      (const guint8 *) g_bytes_get_data (rtp, NULL) + 2, 2);
}

static void
collect (Rig *rig)
{
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (rig->signer));) {
    Sent *sent = g_new0 (Sent, 1);

    sent->packet = flowsig_packet_dup_data (packet);
    if (flowsig_packet_get_carriage (packet) == FLOWSIG_CARRIAGE_DETACHED)
      sent->proof = flowsig_packet_dup_proof (packet);
    if (flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER) {
      g_assert_cmpint (flowsig_packet_get_ssrc (packet), !=, RIG_SSRC);
      sent->number = SENT_CARRIER;
    } else if (flowsig_packet_is_rtcp (packet)) {
      sent->number = SENT_RTCP;
    } else {
      sent->number = (gint) number_of (sent->packet);
      g_assert_cmpint (sent->number, >=, rig->media->len);
      g_ptr_array_set_size (rig->media, sent->number);
      g_ptr_array_add (rig->media, sent);
      rig->largest_overhead = MAX (rig->largest_overhead,
          sent->proof ? g_bytes_get_size (sent->proof)
                      : g_bytes_get_size (sent->packet) -
                  g_bytes_get_size (rig->plain->pdata[sent->number]));
    }
    g_ptr_array_add (rig->wire, sent);
    flowsig_packet_unref (packet);
  }
}

void
rig_sign (Rig *rig, guint count)
{
  for (guint i = 0; i < count; i++) {
    rig->shape.seq = (guint16) rig->plain->len;
    GBytes *packet = test_rtp_new (rig->shape);

    g_ptr_array_add (rig->plain, packet);
    g_assert_true (flowsig_signer_push (rig->signer, packet, rig->now, NULL));
    collect (rig);
  }
}

void
rig_sign_rtcp (Rig *rig)
{
  g_autoptr (GBytes) report = test_bytes_from_hex ("80c90001 11223344");

  g_assert_true (flowsig_signer_push (rig->signer, report, rig->now, NULL));
  collect (rig);
}

void
rig_finish (Rig *rig, guint count)
{
  rig_sign (rig, count);
  g_assert_true (flowsig_signer_flush (rig->signer, rig->now, NULL));
  collect (rig);
  g_assert_cmpint (flowsig_signer_get_deadline (rig->signer), ==, -1);
}

static void
check_passed (Rig *rig, FlowsigPacket *packet)
{
  g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
  guint number = number_of (data);

  g_assert_cmpuint (number, <, rig->media->len);
  g_assert_true (flowsig_packet_get_user_data (packet) ==
      ((Sent *) rig->media->pdata[number])->packet);
  test_assert_same_bytes (data, rig->plain->pdata[number]);
  g_assert_true (g_hash_table_add (rig->passed, GUINT_TO_POINTER (number)));
  rig->in_order &= (gint) number > rig->last_passed;
  rig->last_passed = (gint) number;
}

void
rig_drain (Rig *rig)
{
  for (FlowsigPacket *packet;
       (packet = flowsig_verifier_pop (rig->verifier));) {
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);
    gboolean passes = verdict == FLOWSIG_VERDICT_AUTHENTIC;

    g_assert_cmpuint (rig->waiting, >, 0);
    rig->waiting--;
    rig->verdicts[verdict]++;
    g_assert_cmpint (flowsig_packet_get_signer (packet) != NULL, ==, passes);
    if (passes && !flowsig_packet_is_rtcp (packet))
      check_passed (rig, packet);
    flowsig_packet_unref (packet);
  }
}

void
rig_push (Rig *rig, const Sent *sent)
{
  if (sent->proof)
    flowsig_verifier_push_detached (
        rig->verifier, sent->packet, sent->proof, rig->now);
  else
    flowsig_verifier_push (rig->verifier, sent->packet, rig->now);
  rig->waiting++;
  rig_drain (rig);
}

void
rig_push_altered (
    Rig *rig, const Sent *sent, gboolean in_proof, GBytes *altered)
{
  /* A copy, since check_passed() knows the genuine one by its address. */
  g_autoptr (GBytes) copy = g_bytes_new (
      g_bytes_get_data (sent->packet, NULL), g_bytes_get_size (sent->packet));

  rig_push (rig,
      in_proof ? &(Sent){ copy, altered } : &(Sent){ altered, sent->proof });
  g_bytes_unref (altered);
}

void
rig_deliver (Rig *rig, const Sent *lost)
{
  for (; rig->delivered < rig->wire->len; rig->delivered++)
    if (rig->wire->pdata[rig->delivered] != lost)
      rig_push (rig, rig->wire->pdata[rig->delivered]);
}

void
rig_give_up (Rig *rig)
{
  flowsig_verifier_flush (rig->verifier);
  rig_drain (rig);
  g_assert_cmpuint (rig->waiting, ==, 0);
  g_assert_cmpint (flowsig_verifier_get_deadline (rig->verifier), ==, -1);
}

gboolean
rig_has_passed (const Rig *rig, guint number)
{
  return g_hash_table_contains (rig->passed, GUINT_TO_POINTER (number));
}

void
rig_assert_all_passed (const Rig *rig)
{
  g_assert_cmpuint (g_hash_table_size (rig->passed), ==, rig->plain->len);
}

void
rig_add_tests (const gchar *path, void (*test) (const Variant *variant))
{
  static const gchar *const names[] = { "saida", "emss", "augmented-chain",
    "piggyback", "hash-chain", "one-time-chain" };
  static Variant variants[G_N_ELEMENTS (names)][2];

  for (guint mode = 0; mode < G_N_ELEMENTS (names); mode++) {
    for (guint repeats = 0; repeats < 2; repeats++) {
      Variant *variant = &variants[mode][repeats];
      g_autofree gchar *name = g_strdup_printf (
          "%s/%s/%s", path, names[mode], repeats ? "repeated" : "coded");

      *variant = (Variant){ FLOWSIG_CHAINING_SAIDA + mode,
        repeats ? FLOWSIG_DELIVERY_REPEATED : FLOWSIG_DELIVERY_CODED };
      /* The two hash chains have only the one delivery. */
      if (repeats || variant->chaining < FLOWSIG_CHAINING_HASH_CHAIN)
        g_test_add_data_func (name, variant, (GTestDataFunc) test);
    }
  }
}
