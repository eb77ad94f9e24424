/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Certificate pieces and chains. Each chunk is a step; whatever the steps, a
 * key is trusted only while the issuer vouches for it. */
#include "trust/pieces.h"

#include "trust/certified.h"
#include "fuzz.h"
#include "trust/keyring-private.h"
#include "pki.h"

#define MAX_STEPS 32
#define BRIEF_LIFE 60

typedef enum
{
  SEND_PIECES,
  SEND_CHAIN,
  /* Has the issuer sign the first certificate, whatever it now says. */
  SEND_ISSUED_CHAIN,
  MOVE_CLOCK,
  CHANGE_POLICY,
  N_STEPS,
} Step;

enum
{
  GATE,
  YARD,
  BRIEF,
  ENCIPHERING,
  STRANGER,
  N_SENDERS,
};

typedef enum
{
  POLICY_OPEN,
  POLICY_YARD_REVOKED,
  POLICY_ONLY_GATE,
  N_POLICIES,
} Policy;

typedef struct
{
  FlowsigCertified *certified;
  Policy policy;
  gboolean at_signed_time;
  gint64 now;
  gboolean has_issued;
} Receiver;

static const TestCert *senders[N_SENDERS];
static FlowsigKeyring *policies[N_POLICIES];

static FlowsigAuthority *
authority_new (const Receiver *receiver)
{
  const FlowsigKeyring *keyring = policies[receiver->policy];
  FlowsigAuthority *authority = flowsig_authority_new (
      keyring->issuers, keyring->crls, keyring->expected_name);

  if (receiver->at_signed_time)
    flowsig_authority_use_signed_time (authority);
  return authority;
}

static gboolean
may_be_trusted (const Receiver *receiver, guint sender)
{
  gint64 age = (receiver->now - TEST_NOW) / G_TIME_SPAN_SECOND;

  return sender == GATE ||
      (sender == YARD && receiver->policy == POLICY_OPEN) ||
      (sender == BRIEF && receiver->policy != POLICY_ONLY_GATE &&
          age <= BRIEF_LIFE);
}

static void
check_trust (Receiver *receiver)
{
  for (guint sender = 0; sender < N_SENDERS; sender++) {
    guint32 hint = flowsig_key_get_hint (senders[sender]->key);
    g_autoptr (GPtrArray) found = g_ptr_array_new ();

    flowsig_certified_find (receiver->certified, hint, receiver->now, found);
    for (guint i = 0; i < found->len; i++) {
      const FlowsigKey *key = ((FlowsigTrustedKey *) found->pdata[i])->key;

      g_assert_true (flowsig_key_equal (key, senders[sender]->key));
      g_assert_true (receiver->has_issued || may_be_trusted (receiver, sender));
      if (key->name)
        fuzz_assert_text (fuzz_text (key->name));
    }

    FlowsigProblem problem =
        flowsig_certified_get_problem (receiver->certified, hint);
    if (problem.text)
      fuzz_assert_text (fuzz_text (problem.text));
    /* No chain speaks against another sender. */
    if (problem.fault > FLOWSIG_CERTIFICATE_FAULT_OTHER)
      g_assert_true (flowsig_key_equal (problem.key, senders[sender]->key));
  }
}

static void
send_pieces (Receiver *receiver, FlowsigSlice pieces, guint32 hint)
{
  pieces.size -= pieces.size % FLOWSIG_PIECE_SIZE;

  g_autoptr (GBytes) exact = fuzz_copy (pieces);
  flowsig_certified_add_pieces (
      receiver->certified, flowsig_slice_of (exact), hint, receiver->now);
}

/* Pieces give their chain back, in any order, and only when all have come. */
static void
check_joining (FlowsigSlice chain, FlowsigSlice pieces, gsize start)
{
  FlowsigPiecePool *pool = flowsig_piece_pool_new ();
  gsize count = pieces.size / FLOWSIG_PIECE_SIZE;
  guint64 first_id = 0, id;

  for (gsize i = 0; i < count; i++) {
    gsize index = (start + i) % count;
    const guint8 *piece =
        (const guint8 *) pieces.data + index * FLOWSIG_PIECE_SIZE;

    g_assert_true (
        i < count - 1 || !flowsig_piece_pool_join (pool, first_id, NULL));
    g_assert_true (flowsig_piece_pool_add (pool, piece, &id));
    g_assert_cmpint (flowsig_piece_is_first (piece), ==, index == 0);
    if (index == 0)
      first_id = id;
  }

  g_autoptr (GBytes) joined = flowsig_piece_pool_join (pool, first_id, NULL);
  if (chain.size > FLOWSIG_MAX_CHAIN_SIZE)
    g_assert_null (joined);
  else
    g_assert_cmpmem (g_bytes_get_data (joined, NULL), g_bytes_get_size (joined),
        chain.data, chain.size);
  g_free (pool);
}

/* Sends it in two packets, the end first. */
static void
send_chain (Receiver *receiver, FlowsigSlice chain, guint32 hint, gsize cut)
{
  if (chain.size == 0)
    return;

  g_autoptr (GBytes) all = flowsig_pieces_cut (chain);
  FlowsigSlice pieces = flowsig_slice_of (all);
  gsize at = cut * FLOWSIG_PIECE_SIZE % pieces.size;
  if (cut > 0)
    check_joining (chain, pieces, cut);
  send_pieces (receiver,
      (FlowsigSlice){ (const guint8 *) pieces.data + at, pieces.size - at },
      hint);
  send_pieces (receiver, (FlowsigSlice){ pieces.data, at }, hint);
}

static GBytes *
issue (FlowsigSlice der)
{
  const TestCert *site = test_fleet ()->site;
  const guint8 *cursor = der.data;
  g_autoptr (X509) x509 = d2i_X509 (NULL, &cursor, (glong) der.size);
  const TestCert issued = { x509 };
  gboolean is_signed = x509 && X509_sign (x509, site->pkey, EVP_sha256 ()) > 0;

  ERR_clear_error ();
  return is_signed ? test_certs_to_der (TEST_CERTS (&issued, site))
                   : fuzz_copy (der);
}

static void
take_step (Receiver *receiver, FlowsigSlice chunk)
{
  Step step = fuzz_choose (&chunk, N_STEPS);

  if (step == MOVE_CLOCK) {
    gint64 later = receiver->now + fuzz_take_step (&chunk);

    receiver->now = MAX (later, 0);
    return;
  }
  if (step == CHANGE_POLICY) {
    receiver->policy = fuzz_choose (&chunk, N_POLICIES);
    flowsig_certified_set_authority (
        receiver->certified, authority_new (receiver));
    return;
  }

  guint32 hint = fuzz_take (&chunk, 4);
  gsize cut = fuzz_take (&chunk, 1);
  g_autoptr (GBytes) issued = step == SEND_ISSUED_CHAIN ? issue (chunk) : NULL;
  receiver->has_issued |= issued != NULL;
  if (step == SEND_PIECES)
    send_pieces (receiver, chunk, hint);
  else
    send_chain (
        receiver, issued ? flowsig_slice_of (issued) : chunk, hint, cut);
}

void
fuzz_one (FlowsigSlice input)
{
  Receiver receiver = { .policy = fuzz_choose (&input, N_POLICIES),
    .now = TEST_NOW };

  static FlowsigThrottle unlimited;
  receiver.at_signed_time = fuzz_choose (&input, 2) != 0;
  receiver.certified =
      flowsig_certified_new (authority_new (&receiver), &unlimited);
  for (guint i = 0; i < MAX_STEPS && input.size > 0; i++) {
    take_step (&receiver, fuzz_take_chunk (&input));
    check_trust (&receiver);
    g_assert_cmpuint (ERR_peek_error (), ==, 0);
  }
  flowsig_certified_free (receiver.certified);
}

static void
add_seeds (const TestCert *sender)
{
  g_autoptr (GBytes) chain =
      test_certs_to_der (TEST_CERTS (sender, test_fleet ()->site));
  g_autoptr (GBytes) alone = test_certs_to_der (TEST_CERTS (sender));
  g_autoptr (GBytes) pieces = flowsig_pieces_cut (flowsig_slice_of (chain));
  GBytes *bodies[] = { pieces, chain, alone };

  for (Step step = SEND_PIECES; step <= SEND_ISSUED_CHAIN; step++) {
    g_autoptr (GByteArray) steps = g_byte_array_new ();
    guint8 head[] = { step, 0, 0, 0, 0, 3 };

    flowsig_write_be (head + 1, 4, flowsig_key_get_hint (sender->key));
    fuzz_put_chunk (steps, (FlowsigSlice){ head, sizeof head },
        flowsig_slice_of (bodies[step]));
    fuzz_add_seed (FUZZ_BYTES (POLICY_OPEN, FALSE), fuzz_array (steps));
    fuzz_put_chunk (steps, FUZZ_BYTES (MOVE_CLOCK), FUZZ_BYTES (27));
    fuzz_put_chunk (steps, FUZZ_BYTES (CHANGE_POLICY), FUZZ_BYTES (1 + step));
    fuzz_add_seed (FUZZ_BYTES (POLICY_OPEN, step), fuzz_array (steps));
  }
}

void
fuzz_set_up (void)
{
  const TestFleet *fleet = test_fleet ();
  const TestCert *impostor = TEST_CERT ("Site CA", .is_ca = TRUE);
  const gchar *crls =
      test_file_of_text (test_crl_pem (fleet->site, 3600, fleet->yard), NULL);

  senders[GATE] = fleet->gate;
  senders[YARD] = fleet->yard;
  senders[BRIEF] = TEST_CERT ("brief", .issuer = fleet->site,
      .until = BRIEF_LIFE, .alt_names = "IP:192.0.2.1,DNS:brief.example");
  senders[ENCIPHERING] =
      TEST_CERT ("safe", .issuer = fleet->site, .usage = "keyEncipherment");
  senders[STRANGER] = TEST_CERT ("gate.cams.example", .issuer = impostor);

  for (Policy policy = 0; policy < N_POLICIES; policy++)
    policies[policy] = test_issuer_keyring_new (
        fleet->root, policy == POLICY_YARD_REVOKED ? crls : NULL);
  flowsig_keyring_set_expected_name (
      policies[POLICY_ONLY_GATE], "gate.cams.example");
  for (guint i = 0; i < N_SENDERS; i++)
    add_seeds (senders[i]);
}
