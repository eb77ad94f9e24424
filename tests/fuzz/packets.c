/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Proofs, carriage, RTCP, records and shares. Each chunk is a packet, for a
 * verifier, for each parser alone, and for the explainer. */
#include "explain/explain.h"
#include "key/key-private.h"
#include "pki.h"
#include "samples.h"
#include "core/build.h"
#include "format/rtp.h"
#include "linked/onetime.h"

#define MAX_PACKETS 64

typedef enum
{
  /* As if a trusted signer had gone bad. */
  WITH_ANY_SIGNATURE = 1 << 0,
  WITH_ISSUER = 1 << 1,
  WITH_BINDINGS = 1 << 2,
  WITH_KEY_FUNC = 1 << 3,
  WITH_ONE_LEVEL = 1 << 4,
  WITH_NO_MAX_AGE = 1 << 5,
  WITH_EXPLAINER = 1 << 6,
} Options;

typedef enum
{
  CHUNK_PACKET,
  /* The next chunk is its message. */
  CHUNK_DETACHED_PROOF,
  CHUNK_RECORD,
  N_CHUNK_KINDS,
} ChunkKind;

static FlowsigKey *keys[9];
static const gchar *root_file;
static FlowsigKeyring *keyrings[4];
static gboolean any_signature_passes;
static FlowsigPool *pool;

/* The linker sends the library's calls to the __wrap_ ones. */
__typeof__ (flowsig_key_verify) __wrap_flowsig_key_verify;
__typeof__ (flowsig_key_verify_levels) __wrap_flowsig_key_verify_levels,
    __real_flowsig_key_verify_levels;

gboolean
__wrap_flowsig_key_verify (
    const FlowsigKey *key, FlowsigSlice message, const guint8 *signature)
{
  return __wrap_flowsig_key_verify_levels (
      key, message, signature, 0, flowsig_key_get_levels (key));
}

gboolean
__wrap_flowsig_key_verify_levels (const FlowsigKey *key, FlowsigSlice message,
    const guint8 *signature, guint from, guint to)
{
  return any_signature_passes ||
      __real_flowsig_key_verify_levels (key, message, signature, from, to);
}

static void
copy_into (const guint8 *room, const guint8 *data, gsize size)
{
  if (size > 0)
    memcpy ((guint8 *) room, data, size);
}

/* Whatever parses has one encoding, so writing it again gives the same bytes.
 */
static void
check_record (FlowsigSlice bytes, gsize signature_size)
{
  g_autoptr (GBytes) exact = fuzz_copy (bytes);
  FlowsigRecord record = { 0 };

  if (!flowsig_record_parse (&record, flowsig_slice_of (exact), signature_size))
    return;

  FlowsigRecord again = record;
  gsize size = flowsig_record_size (&record);
  g_autofree guint8 *written = g_malloc (size);
  flowsig_record_lay_out (&again, written);
  copy_into (again.hashes.data, record.hashes.data, record.hashes.size);
  copy_into (again.signature.data, record.signature.data, signature_size);
  g_assert_cmpmem (written, size, bytes.data, MIN (size, bytes.size));
}

static void
check_link (FlowsigPacket *packet)
{
  g_autoptr (FlowsigPacket) written =
      flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);
  const FlowsigProof *proof = &packet->proof;
  FlowsigLink link;

  if (!flowsig_link_parse (&link, packet))
    return;
  g_assert_cmpuint (
      flowsig_link_size (&proof->header, &link), ==, proof->rest.size);
  g_assert_cmpuint (link.code.size +
          (link.one_time_signature ? FLOWSIG_ONE_TIME_SIGNATURE_SIZE : 0),
      <=, proof->bytes.size);

  FlowsigLink again = link;
  written->proof = *proof;
  flowsig_link_lay_out (
      &again, written, (proof->flags & FLOWSIG_FLAG_CARRIER) != 0);
  copy_into (
      again.hashes, link.hashes, link.n_hashes * proof->header.hash_size);
  copy_into (again.share.data, link.share.data, link.code.size);
  if (link.one_time_signature)
    copy_into (again.one_time_signature, link.one_time_signature,
        FLOWSIG_ONE_TIME_SIGNATURE_SIZE);
  g_assert_cmpmem (written->storage->data, written->storage->len,
      proof->bytes.data, proof->bytes.size);
}

static void
check_proof (FlowsigSlice bytes)
{
  g_autoptr (GBytes) exact = fuzz_copy (bytes);
  g_autoptr (FlowsigPacket) packet =
      flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);
  FlowsigProof *proof = &packet->proof;
  FlowsigBlockHeader read, encoded;

  if (!flowsig_proof_parse (proof, flowsig_slice_of (exact)))
    return;
  if (flowsig_mode_is_linked (proof->header.mode)) {
    check_link (packet);
    return;
  }

  g_autofree guint8 *written = g_malloc (bytes.size);
  flowsig_proof_get_block_header (proof, &read);
  copy_into (flowsig_proof_start (written, &read, proof), proof->rest.data,
      proof->rest.size);
  g_assert_cmpmem (written, bytes.size, bytes.data, bytes.size);

  /* Fields that need not be understood are skipped, and so are not written. */
  flowsig_header_encode (&proof->header, &encoded);
  if (encoded.size >= read.size)
    g_assert_cmpmem (encoded.data, encoded.size, read.data, read.size);
}

/* Does to a signed head what a relay may: drops the padding from `start` to the
 * next word, and fills the last word anew. */
static void
drop_padding (GByteArray *head, gsize start)
{
  gsize dropped = -start % 4;
  FlowsigWalk walk;
  gsize end = 0;

  g_assert_cmpmem (head->data + start, dropped, "\0\0\0", dropped);
  g_byte_array_remove_range (head, (guint) start, (guint) dropped);
  for (flowsig_walk_init (&walk, head); flowsig_walk_next (&walk);) {
    g_assert_true (walk.offset != start || walk.padding == 0);
    end = walk.next;
  }
  g_byte_array_set_size (head, (guint) end);
  fuzz_put (head, (FlowsigSlice){ "\0\0\0", -end % 4 });
  flowsig_write_be (
      head->data + walk.data_offset - 2, 2, (head->len - walk.data_offset) / 4);
}

/* Where the first element with this id starts, or 0. */
static gsize
find_element (const GByteArray *head, guint id)
{
  FlowsigWalk walk;

  if (head->len == 0)
    return 0;
  flowsig_walk_init (&walk, head);
  return flowsig_walk_find (&walk, id) ? walk.offset : 0;
}

/* A packet that parses is what the signer writes, with or without the padding
 * before its proof. */
static void
check_carriage (FlowsigSlice bytes)
{
  g_autoptr (FlowsigPacket) packet =
      flowsig_pool_acquire (pool, &bytes, 1, NULL, NULL);
  g_autoptr (GArray) sources = g_array_new (FALSE, FALSE, sizeof (guint32));

  if (!flowsig_packet_recognize (packet))
    return;
  if (flowsig_packet_is_rtcp (packet)) {
    packet->format->list_sources (packet, sources);
    g_assert_cmpint (sources->len > 0, ==, bytes.size >= 8);
  }

  guint id = flowsig_rtp_guess_id (packet);
  gsize start = find_element (packet->head, id);
  if (!packet->format->detach (packet, id)) {
    FlowsigSlice proof = packet->proof.bytes;
    gsize before = packet->head->len;

    check_proof (proof);
    packet->format->attach (packet, proof);
    g_assert_cmpuint (packet->format->overhead (packet, NULL, proof.size), ==,
        packet->head->len + packet->tail->len - before);
    if (packet->proof.form < FLOWSIG_FORM_TRAILER && start % 4 != 0)
      drop_padding (packet->head, start);
  }

  g_autoptr (GBytes) again = flowsig_packet_dup_data (packet);
  g_assert_cmpmem (g_bytes_get_data (again, NULL), g_bytes_get_size (again),
      bytes.data, bytes.size);
}

/* Every refusal has a fault to show. */
static void
check_explainer (FlowsigSlice packet)
{
  const Datagram datagram = { .frame = 1, .time = -1, .payload = packet };

  explain_datagram ("capture", &datagram);

  g_autoptr (GBytes) output = fuzz_take_output ();
  FlowsigSlice text = flowsig_slice_of (output);
  fuzz_assert_text (text);
  g_assert_true (text.size == 0 ||
      !g_strstr_len (text.data, (gssize) text.size, "(null)"));
}

static FlowsigKey *
supply_key (guint32 ssrc, guint32 hint, gpointer unused)
{
  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    if (ssrc == SAMPLE_SSRC && flowsig_key_get_hint (keys[i]) == hint)
      return flowsig_key_ref (keys[i]);
  return NULL;
}

static FlowsigVerifier *
verifier_new (Options options, FlowsigSlice *input)
{
  g_autoptr (FlowsigKeyring) empty = flowsig_keyring_new ();
  FlowsigVerifier *verifier = sample_verifier_new (options & WITH_KEY_FUNC
          ? empty
          : keyrings[(options & (WITH_ISSUER | WITH_BINDINGS)) >> 1],
      input);

  if (options & WITH_KEY_FUNC)
    flowsig_verifier_set_key_func (verifier, supply_key, NULL, NULL);
  if (options & WITH_NO_MAX_AGE)
    flowsig_verifier_set_max_age (verifier, 0);
  flowsig_verifier_set_level (verifier, options & WITH_ONE_LEVEL ? 1 : 0);
  return verifier;
}

/* Returns how many packets came out. */
static guint
drain (FlowsigVerifier *verifier)
{
  guint count = 0;

  for (FlowsigPacket *packet; (packet = flowsig_verifier_pop (verifier));
       count++) {
    FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

    g_assert_nonnull (flowsig_verdict_get_name (verdict));
    g_bytes_unref (flowsig_packet_dup_data (packet));
    if (verdict == FLOWSIG_VERDICT_PROVISIONAL)
      verdict = flowsig_packet_raise_level (packet, 0);
    if (verdict == FLOWSIG_VERDICT_AUTHENTIC)
      g_assert_nonnull (flowsig_packet_get_signer (packet));
    flowsig_packet_unref (packet);
  }
  return count;
}

void
fuzz_one (FlowsigSlice input)
{
  Options options = fuzz_take (&input, 1);
  g_autoptr (FlowsigVerifier) verifier = verifier_new (options, &input);
  gint64 now = TEST_NOW;
  guint pushed = 0, popped = 0;

  any_signature_passes = (options & WITH_ANY_SIGNATURE) != 0;
  while (input.size > 0 && pushed < MAX_PACKETS) {
    FlowsigSlice chunk = fuzz_take_chunk (&input);
    ChunkKind kind = fuzz_choose (&chunk, N_CHUNK_KINDS);

    if (kind == CHUNK_RECORD) {
      gsize signature_size = fuzz_take (&chunk, 1);

      check_record (chunk, signature_size);
      continue;
    }

    gint64 later = now + fuzz_take_step (&chunk);
    g_autoptr (GBytes) bytes = fuzz_copy (chunk);
    now = MAX (later, 0);
    if (kind == CHUNK_DETACHED_PROOF) {
      g_autoptr (GBytes) message = fuzz_copy (fuzz_take_chunk (&input));

      check_proof (chunk);
      flowsig_verifier_push_detached (verifier, message, bytes, now);
    } else {
      check_carriage (flowsig_slice_of (bytes));
      if (options & WITH_EXPLAINER)
        check_explainer (flowsig_slice_of (bytes));
      flowsig_verifier_push (verifier, bytes, now);
    }
    pushed++;
    flowsig_verifier_expire (verifier, now);
    popped += drain (verifier);
  }

  flowsig_verifier_flush (verifier);
  g_assert_cmpuint (popped + drain (verifier), ==, pushed);
  g_assert_cmpint (flowsig_verifier_get_deadline (verifier), ==, -1);
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
}

static gboolean
add_record (FlowsigSlice padded, gpointer signature_size)
{
  fuzz_add_seed (
      FUZZ_BYTES (0, 0, CHUNK_RECORD, GPOINTER_TO_UINT (signature_size)),
      padded);
  return TRUE;
}

/* With one share needed, that share is the whole record. */
static void
add_record_seed (FlowsigChaining chaining)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (keys[0], NULL);

  sample_configure (
      signer, chaining, FLOWSIG_CARRIAGE_DETACHED, SAMPLE_MUTABLE);
  g_assert_true (flowsig_signer_set_delivery (
      signer, FLOWSIG_DELIVERY_REPEATED, 1, 1, NULL));
  for (guint16 i = 0; i < 2; i++) {
    g_autoptr (GBytes) message = sample_packet_new (i, 0);

    g_assert_true (flowsig_signer_push (signer, message, TEST_NOW, NULL));
  }
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_autoptr (GBytes) bytes = flowsig_packet_dup_proof (packet);
    FlowsigSlice all = flowsig_slice_of (bytes);
    g_autoptr (FlowsigPacket) read =
        flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);
    FlowsigLink link;

    if (flowsig_proof_parse (&read->proof, all) &&
        flowsig_link_parse (&link, read) && link.code.needed == 1)
      flowsig_code_decode (&link.code, &link.share, NULL, add_record,
          GSIZE_TO_POINTER (flowsig_key_get_signature_size (keys[0])));
    flowsig_packet_unref (packet);
  }
}

static void
add_flow_seed (Options options, FlowsigKey *key, FlowsigChaining chaining,
    FlowsigCarriage carriage, SampleOptions shape)
{
  g_autoptr (GPtrArray) flow = sample_flow_new (key, chaining, carriage, shape);
  g_autoptr (GByteArray) chunks = g_byte_array_new ();

  for (guint i = 0; i < flow->len; i++) {
    g_autoptr (GBytes) data = flowsig_packet_dup_data (flow->pdata[i]);

    if (carriage == FLOWSIG_CARRIAGE_DETACHED) {
      g_autoptr (GBytes) proof = flowsig_packet_dup_proof (flow->pdata[i]);

      fuzz_put_chunk (chunks, FUZZ_BYTES (CHUNK_DETACHED_PROOF, 10),
          flowsig_slice_of (proof));
      fuzz_put_chunk (chunks, fuzz_text (""), flowsig_slice_of (data));
    } else {
      g_autoptr (GBytes) relayed = options & WITH_ANY_SIGNATURE
          ? test_rtp_drop_padding (data)
          : g_bytes_ref (data);

      fuzz_put_chunk (
          chunks, FUZZ_BYTES (CHUNK_PACKET, 10), flowsig_slice_of (relayed));
    }
    if (i == 0 || i == flow->len - 1)
      fuzz_add_seed (FUZZ_BYTES (options | (i == 0 ? WITH_EXPLAINER : 0), 0),
          fuzz_array (chunks));
  }
}

static FlowsigKeyring *
keyring_new (Options options)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++)
    g_assert_true (flowsig_keyring_add (keyring, keys[i], NULL));
  if (options & WITH_ISSUER)
    g_assert_true (flowsig_keyring_load_issuers (keyring, root_file, NULL));
  if (options & WITH_BINDINGS) {
    flowsig_keyring_bind_ssrc (keyring, -1, NULL);
    flowsig_keyring_bind_ssrc (
        keyring, SAMPLE_SSRC, flowsig_key_get_fingerprint (keys[0]));
  }
  return keyring;
}

void
fuzz_set_up (void)
{
  static const gchar *const weak[] = { "effs", "ffs", "rabin", "elgamal", "rsa",
    "dsa" };
  g_autoptr (FlowsigKey) certified =
      test_certified_key_new (TEST_CERTS (test_fleet ()->gate));
  guint variety = 0;

  pool = flowsig_pool_new ();
  root_file = TEST_CERT_FILE (test_fleet ()->site);
  keys[0] = test_key_new (NULL);
  keys[1] = test_key_new ("ed25519");
  keys[2] = sample_weak_key_new ("effs", 2);
  for (gsize i = 0; i < G_N_ELEMENTS (weak); i++)
    keys[3 + i] = sample_weak_key_new (weak[i], 0);
  for (guint i = 0; i < G_N_ELEMENTS (keyrings); i++)
    keyrings[i] = keyring_new (i << 1);

  for (guint chaining = 0; chaining < N_CHAININGS; chaining++) {
    for (guint i = 0; i < 2 * N_CARRIAGES; i++, variety++)
      add_flow_seed (i % 2 ? WITH_ANY_SIGNATURE : variety & WITH_BINDINGS,
          keys[0], chaining, i / 2, variety * 11);
    add_flow_seed (WITH_ISSUER, certified, chaining, chaining % 2, 0);
    add_flow_seed (WITH_ONE_LEVEL | WITH_KEY_FUNC, keys[2], chaining, 0, 0);
    if (chaining >= FLOWSIG_CHAINING_SAIDA)
      add_record_seed (chaining);
  }
  for (gsize i = 1; i < G_N_ELEMENTS (keys); i++)
    add_flow_seed (0, keys[i], FLOWSIG_CHAINING_TREE, i % N_CARRIAGES, 0);
}
