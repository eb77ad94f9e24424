/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signed RTCP, and which key may speak for which SSRC. */
#include "craft.h"
#include "key/key-private.h"
#include "pki.h"

#define OWN "00000001"
#define OTHER "00000002"
#define RR "80c90001" OWN
#define SENDER_INFO "0000000100000002 00000003 00000004 00000005"
#define CNAME "01036140620000 00"

static FlowsigVerdict
send_bytes (
    FlowsigSigner *signer, FlowsigVerifier *verifier, GBytes *plain, gint64 now)
{
  g_autoptr (GBytes) original = NULL;

  /* Without a flush: RTCP must not wait, and RTP has a period of 0. */
  g_assert_true (flowsig_signer_push (signer, plain, now, NULL));
  g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (signer);
  g_autoptr (GBytes) sent = flowsig_packet_dup_data (packet);
  FlowsigVerdict verdict = test_judge (verifier, sent, now, &original);
  if (verdict == FLOWSIG_VERDICT_AUTHENTIC) {
    test_assert_same_bytes (original, plain);
    test_assert_verdict (test_judge (verifier, sent, now, NULL), REPLAYED);
  }
  return verdict;
}

static FlowsigVerdict
send_hex (Flow *flow, const gchar *hex)
{
  g_autoptr (GBytes) plain = test_bytes_from_hex (hex);

  return send_bytes (flow->signer, flow->verifier, plain, TEST_NOW);
}

static FlowsigVerdict
send_rtp (Flow *flow, guint32 ssrc, gint64 milliseconds)
{
  g_autoptr (GBytes) plain = test_rtp_new ((TestRtp){ .ssrc = ssrc });

  flowsig_signer_set_period (flow->signer, 0);
  return send_bytes (flow->signer, flow->verifier, plain,
      TEST_NOW + milliseconds * G_TIME_SPAN_MILLISECOND);
}

static void
test_round_trips (Flow *flow)
{
  static const gchar *const cases[] = { RR,
    "80c80006" OWN SENDER_INFO "81ca0003" OWN CNAME "81cb0001" OWN,
    "81ce0002" OWN OTHER, "a0c90002" OWN "00000004", RR "f105519c",
    /* SRTCP: an index and a tag of 10 bytes follow. */
    RR "8e1f33a07c55 80000001 0102030405060708090a", RR "01", RR "010203" };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    test_assert_verdict (send_hex (flow, cases[i]), AUTHENTIC);
}

static void
test_size_limits (Flow *flow)
{
  static const gsize sizes[] = { 7, 8, 65535, 65536 };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    guint8 *data = g_malloc0 (sizes[i]);
    g_autoptr (GBytes) plain = g_bytes_new_take (data, sizes[i]);

    flowsig_write_be (data, 2, 0x80c9);
    if (i == 0 || i == 3)
      g_assert_false (
          flowsig_signer_push (flow->signer, plain, TEST_NOW, NULL));
    else
      test_assert_verdict (
          send_bytes (flow->signer, flow->verifier, plain, TEST_NOW),
          AUTHENTIC);
  }
}

static void
test_rtcp_bindings (Flow *flow)
{
  static const gchar *const allowed[] = { RR "81cb0001" OWN,
    /* Reports and feedback are about others, but do not speak for them. */
    "81c90007" OWN OTHER SENDER_INFO, RR "81ce0002" OWN OTHER,
    RR "81cb0002" OWN "03627965", RR "81ca0003" OWN CNAME };
  static const gchar *const refused[] = { "80c80006" OTHER SENDER_INFO,
    RR "80c80006" OTHER SENDER_INFO, RR "81cb0001" OTHER,
    RR "82cb0002" OWN OTHER, RR "81ca0003" OTHER CNAME,
    RR "82ca0006" OWN CNAME OTHER CNAME,
    RR "82ca0005" OWN "00000000" OTHER CNAME, RR "80cc0002" OTHER "41424344",
    /* Marked RTP of payload types 64 and 77, whose timestamp looks right. */
    "80c01234" OWN OTHER "6d65646961", "80cd0003" OWN OTHER "6d656469" };
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (flow->key);

  flowsig_keyring_bind_ssrc (keyring, 2, "somebody else");
  flowsig_verifier_set_keyring (flow->verifier, keyring);
  for (gsize i = 0; i < G_N_ELEMENTS (allowed); i++)
    test_assert_verdict (send_hex (flow, allowed[i]), AUTHENTIC);
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++)
    test_assert_verdict (send_hex (flow, refused[i]), WRONG_SIGNER);
}

static void
test_noise_stays_in_bounds (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autoptr (GBytes) model = test_bytes_from_hex (
      RR "82ca0006" OWN CNAME OTHER CNAME "82cb0002" OWN OTHER);

  for (guint round = 0; round < 20000; round++) {
    gint size =
        g_rand_int_range (random, 1, (gint) g_bytes_get_size (model) + 1);
    g_autofree guint8 *data =
        g_memdup2 (g_bytes_get_data (model, NULL), (gsize) size);
    g_autoptr (GArray) ssrcs = g_array_new (FALSE, FALSE, sizeof (guint32));

    for (guint i = 0; i < 3; i++)
      data[g_rand_int_range (random, 0, size)] ^=
          (guint8) (1 << g_rand_int_range (random, 0, 8));
    FlowsigPool *pool = flowsig_pool_new ();
    g_autoptr (FlowsigPacket) packet = flowsig_pool_acquire (
        pool, &(FlowsigSlice){ data, (gsize) size }, 1, NULL, NULL);
    flowsig_pool_unref (pool);
    flowsig_rtcp_format.list_sources (packet, ssrcs);
    if (size < 8)
      g_assert_cmpuint (ssrcs->len, ==, 0);
    else
      g_assert_cmpuint (
          g_array_index (ssrcs, guint32, 0), ==, flowsig_read_be (data + 4, 4));
    g_assert_cmpuint (ssrcs->len, <=, size / 4 + 1);
  }
}

static void
test_rtp_bindings (Flow *flow)
{
  const gchar *own = flowsig_key_get_fingerprint (flow->key);
  g_autofree gchar *capitals = g_ascii_strup (own, -1);
  g_autofree gchar *start = g_strndup (own, 16);
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (flow->key);

  flowsig_keyring_bind_ssrc (keyring, 0, "somebody else");
  flowsig_keyring_bind_ssrc (keyring, 0, capitals);
  flowsig_keyring_bind_ssrc (keyring, 1, start);
  flowsig_keyring_bind_ssrc (keyring, G_MAXUINT32, NULL);
  flowsig_verifier_set_keyring (flow->verifier, keyring);
  test_assert_verdict (send_rtp (flow, 0, 0), AUTHENTIC);
  test_assert_verdict (send_rtp (flow, 1, 0), WRONG_SIGNER);
  test_assert_verdict (send_rtp (flow, G_MAXUINT32, 0), WRONG_SIGNER);
  test_assert_verdict (send_rtp (flow, 2, 0), AUTHENTIC);

  flowsig_keyring_bind_ssrc (keyring, -1, NULL);
  flowsig_verifier_set_keyring (flow->verifier, keyring);
  test_assert_verdict (send_rtp (flow, 2, 0), WRONG_SIGNER);
  test_assert_verdict (send_rtp (flow, 0, 0), AUTHENTIC);
}

static void
test_named_after_a_key (Flow *flow)
{
  const TestCert *site = test_fleet ()->site;
  const gchar *victim = flowsig_key_get_fingerprint (flow->key);
  g_autoptr (FlowsigKey) key =
      test_certified_key_new (TEST_CERTS (TEST_CERT (victim, .issuer = site)));
  g_autoptr (FlowsigKeyring) keyring = test_issuer_keyring_new (site, NULL);

  flowsig_keyring_bind_ssrc (keyring, 1, victim);
  flowsig_verifier_set_keyring (flow->verifier, keyring);
  flowsig_signer_set_key (flow->signer, key, NULL);
  test_assert_verdict (send_rtp (flow, 1, 0), WRONG_SIGNER);
  test_assert_verdict (send_rtp (flow, 2, 0), AUTHENTIC);
}

static struct
{
  FlowsigKey *key;
  guint32 last_ssrc;
  guint questions;
} records;

static FlowsigKey *
answer (guint32 ssrc, guint32 hint, gpointer user_data)
{
  records.questions++;
  return ssrc <= records.last_ssrc ? flowsig_key_ref (records.key) : NULL;
}

static void
trust_on_request (Flow *flow, FlowsigKey *key, guint32 last_ssrc)
{
  g_autoptr (FlowsigKeyring) empty = flowsig_keyring_new ();

  records.key = key;
  records.last_ssrc = last_ssrc;
  records.questions = 0;
  flowsig_verifier_set_keyring (flow->verifier, empty);
  flowsig_verifier_set_key_func (flow->verifier, answer, NULL, NULL);
}

static void
test_request_scope (Flow *flow)
{
  g_autoptr (FlowsigKey) wrong = test_key_new (NULL);

  trust_on_request (flow, flow->key, 1);
  test_assert_verdict (send_rtp (flow, 1, 0), AUTHENTIC);
  test_assert_verdict (send_hex (flow, RR), AUTHENTIC);
  test_assert_verdict (send_hex (flow, RR "81cb0001" OTHER), WRONG_SIGNER);
  g_assert_cmpuint (records.questions, ==, 1);

  test_assert_verdict (send_rtp (flow, 2, 0), UNKNOWN_KEY);
  records.last_ssrc = 2;
  test_assert_verdict (send_rtp (flow, 2, 999), UNKNOWN_KEY);
  test_assert_verdict (send_rtp (flow, 2, 1000), AUTHENTIC);
  g_assert_cmpuint (records.questions, ==, 3);

  trust_on_request (flow, wrong, 1);
  test_assert_verdict (send_rtp (flow, 1, 1000), UNKNOWN_KEY);
}

static void
test_request_rate (Flow *flow)
{
  trust_on_request (flow, flow->key, 0);
  test_assert_verdict (send_rtp (flow, 0, 0), AUTHENTIC);
  for (guint32 ssrc = 1; ssrc < 150; ssrc++)
    test_assert_verdict (send_rtp (flow, ssrc, 0), UNKNOWN_KEY);
  g_assert_cmpuint (records.questions, ==, 100);
  test_assert_verdict (send_rtp (flow, 0, 0), AUTHENTIC);

  records.last_ssrc = 149;
  test_assert_verdict (send_rtp (flow, 149, 9), UNKNOWN_KEY);
  test_assert_verdict (send_rtp (flow, 149, 10), AUTHENTIC);
}

static void
test_request_with_fewer_levels (Flow *flow)
{
  g_autoptr (FlowsigKey) key =
      flowsig_key_generate_full ("effs", 2048, 2, NULL, NULL, NULL);

  trust_on_request (flow, key, 1);
  flowsig_signer_set_key (flow->signer, key, NULL);
  flowsig_verifier_set_level (flow->verifier, 1);
  for (guint i = 0; i < 6; i++)
    test_assert_verdict (send_rtp (flow, i % 2, 0), PROVISIONAL);
  g_assert_cmpuint (records.questions, ==, 2);
}

static void
test_request_limit (Flow *flow)
{
  gint64 now = 0;

  trust_on_request (flow, flow->key, G_MAXUINT32);
  for (guint32 ssrc = 0; ssrc < 4097; ssrc++, now += 10)
    test_assert_verdict (send_rtp (flow, ssrc, now), AUTHENTIC);
  test_assert_verdict (send_rtp (flow, 1, now), AUTHENTIC);
  g_assert_cmpuint (records.questions, ==, 4097);
  test_assert_verdict (send_rtp (flow, 0, now), AUTHENTIC);
  g_assert_cmpuint (records.questions, ==, 4098);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  craft_add_test ("/rtcp/round-trips", test_round_trips);
  craft_add_test ("/rtcp/size-limits", test_size_limits);
  g_test_add_func ("/rtcp/noise", test_noise_stays_in_bounds);
  craft_add_test ("/bindings/rtcp", test_rtcp_bindings);
  craft_add_test ("/bindings/rtp", test_rtp_bindings);
  craft_add_test ("/bindings/named-after-a-key", test_named_after_a_key);
  craft_add_test ("/requests/scope", test_request_scope);
  craft_add_test ("/requests/rate", test_request_rate);
  craft_add_test ("/requests/limit", test_request_limit);
  craft_add_test ("/requests/fewer-levels", test_request_with_fewer_levels);
  return g_test_run ();
}
