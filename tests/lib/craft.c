/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "craft.h"

#include "core/build.h"
#include "key/key-private.h"

#include <openssl/rand.h>

#define SCALAR_SIZE 32

static void
sample_free (gpointer data)
{
  Sample *sample = data;

  g_bytes_unref (sample->original);
  g_bytes_unref (sample->packet);
  g_bytes_unref (sample->proof);
  g_free (sample);
}

static GBytes *
make_message (const Recipe *recipe, guint index)
{
  TestRtp rtp = { .seq = (guint16) index,
    .ssrc = 0x11223344,
    .payload_size = 8,
    .padded = recipe->form == FLOWSIG_FORM_TRAILER_PADDED };

  if (recipe->message)
    return test_bytes_from_hex (recipe->message);
  if (recipe->form == FLOWSIG_FORM_ONE_BYTE)
    rtp.extension = "bede0002 31aabb 50cc 000000";
  if (recipe->form == FLOWSIG_FORM_TWO_BYTE)
    rtp.extension = "10050002 0302aabb 0501cc 00";
  return test_rtp_new (rtp);
}

static void
fill_defaults (Recipe *recipe)
{
  FlowsigHeader *header = &recipe->header;

  if (recipe->form == FLOWSIG_FORM_DETACHED ||
      recipe->form >= FLOWSIG_FORM_TRAILER)
    recipe->extension_id = 0;
  else if (recipe->extension_id == 0)
    recipe->extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;

  header->mode = MAX (header->mode, FLOWSIG_MODE_TREE);
  header->degree = MAX (header->degree, 2);
  header->hash_size = MAX (header->hash_size, FLOWSIG_SHORT_HASH_SIZE);
  header->count = MAX (recipe->count, 1);
  if (header->key_hint == 0)
    header->key_hint = flowsig_key_get_hint (recipe->key);
  if (header->time_ms == 0)
    header->time_ms = TEST_NOW / G_TIME_SPAN_MILLISECOND;
  g_assert_cmpint (RAND_bytes (header->nonce, FLOWSIG_NONCE_SIZE), ==, 1);
}

static void
encode_header (const Recipe *recipe, FlowsigBlockHeader *encoded)
{
  flowsig_header_encode (&recipe->header, encoded);
  if (recipe->fields) {
    g_autoptr (GBytes) fields = test_bytes_from_hex (recipe->fields);

    encoded->data[1] |= 0x80;
    encoded->size = FLOWSIG_FIXED_HEADER_SIZE + g_bytes_get_size (fields);
    memcpy (encoded->data + FLOWSIG_FIXED_HEADER_SIZE,
        g_bytes_get_data (fields, NULL), g_bytes_get_size (fields));
  }
  encoded->data[0] ^= recipe->invert[0];
  encoded->data[1] ^= recipe->invert[1];
}

static Sample *
finish_sample (const Recipe *recipe, FlowsigPacket *packet, GByteArray *proof)
{
  Sample *sample = g_new0 (Sample, 1);

  if (recipe->alter_proof)
    recipe->alter_proof (proof);
  sample->original = flowsig_packet_dup_data (packet);
  if (recipe->form == FLOWSIG_FORM_DETACHED)
    sample->proof = g_bytes_new (proof->data, proof->len);
  packet->proof.form = recipe->form;
  if (recipe->form != FLOWSIG_FORM_DETACHED)
    packet->format->attach (packet, (FlowsigSlice){ proof->data, proof->len });
  sample->packet = flowsig_packet_dup_data (packet);
  return sample;
}

GPtrArray *
craft_block (Recipe recipe)
{
  const FlowsigHeader *header = &recipe.header;
  FlowsigPool *pool = flowsig_pool_new ();
  g_autoptr (GByteArray) scratch = g_byte_array_new ();
  GQueue packets = G_QUEUE_INIT;
  FlowsigBlockHeader encoded;
  FlowsigSalt salt;

  fill_defaults (&recipe);
  encode_header (&recipe, &encoded);
  flowsig_salt_init (&salt, (FlowsigSlice){ encoded.data, encoded.size },
      recipe.key->fingerprint, recipe.context ? recipe.context : "");

  g_autofree FlowsigDigest *leaves = g_new (FlowsigDigest, header->count);
  for (guint i = 0; i < header->count; i++) {
    g_autoptr (GBytes) message = make_message (&recipe, i);
    FlowsigPacket *packet = flowsig_pool_acquire_bytes (pool, message);

    packet->format =
        recipe.form == FLOWSIG_FORM_DETACHED ? &flowsig_detached_format : NULL;
    g_assert_true (
        flowsig_packet_recognize (packet) && !flowsig_packet_is_rtcp (packet));
    packet->proof.form =
        recipe.claimed_form ? *recipe.claimed_form : recipe.form;
    packet->proof.extension_id = recipe.extension_id;
    packet->proof.index = i;
    FlowsigLeaf leaf = flowsig_packet_get_leaf (packet, header);
    flowsig_hash_leaves (&(const FlowsigSalt *){ &salt }, &leaf, 1, &leaves[i]);
    g_queue_push_tail_link (&packets, &packet->link);
  }

  gsize signature_size = flowsig_key_get_signature_size (recipe.key);
  g_autofree guint8 *signature = g_malloc (signature_size);
  g_autofree guint8 *table = g_malloc0 (flowsig_tree_table_size (header) + 1);
  guint8 statement[FLOWSIG_STATEMENT_SIZE];
  FlowsigDigest root;
  flowsig_tree_build (header, &salt, leaves, table, &root);
  flowsig_write_statement (&salt, &root, statement);
  g_assert_true (flowsig_key_sign (recipe.key,
      (FlowsigSlice){ statement, sizeof statement }, signature, NULL));
  if (recipe.forge)
    recipe.forge (
        recipe.key, (FlowsigSlice){ statement, sizeof statement }, signature);

  GPtrArray *samples = g_ptr_array_new_with_free_func (sample_free);
  for (guint i = 0; i < header->count; i++) {
    g_autoptr (FlowsigPacket) packet = flowsig_packet_queue_pop (&packets);

    g_byte_array_set_size (
        scratch, (guint) (encoded.size + flowsig_tree_path_size (header, i)));
    flowsig_tree_write_path (header, table, i,
        flowsig_proof_start (scratch->data, &encoded, &packet->proof));
    g_byte_array_append (scratch, signature, (guint) signature_size);
    g_ptr_array_add (samples, finish_sample (&recipe, packet, scratch));
  }
  flowsig_pool_unref (pool);
  return samples;
}

FlowsigVerdict
craft_judge (FlowsigVerifier *verifier, const Sample *sample)
{
  if (sample->proof)
    flowsig_verifier_push_detached (
        verifier, sample->packet, sample->proof, TEST_NOW);
  else
    flowsig_verifier_push (verifier, sample->packet, TEST_NOW);

  g_autoptr (FlowsigPacket) judged = test_pop_judged (verifier);
  FlowsigVerdict verdict = flowsig_packet_get_verdict (judged);
  gboolean authentic = verdict == FLOWSIG_VERDICT_AUTHENTIC;
  g_assert_cmpint (flowsig_packet_get_signer (judged) != NULL, ==, authentic);
  if (authentic && sample->original) {
    g_autoptr (GBytes) data = flowsig_packet_dup_data (judged);

    test_assert_same_bytes (data, sample->original);
  }
  return verdict;
}

static gboolean
pass_any (const FlowsigMaterial *material, FlowsigSlice message,
    const guint8 *signature)
{
  return TRUE;
}

FlowsigBlock *
craft_blank_block (FlowsigHeader header, gsize memory)
{
  static const FlowsigScheme lax = { .verify = pass_any };
  FlowsigKey *key = g_atomic_rc_box_new0 (FlowsigKey);
  g_autofree guint8 *signature = g_malloc0 (memory + 1);

  key->material =
      (FlowsigMaterial){ &lax, .signature_size = memory, .levels = 1 };
  header.mode = FLOWSIG_MODE_HASH_CHAIN;
  FlowsigBlock *block =
      flowsig_block_open_linked (key, &header, &(FlowsigSalt){ 0 },
          &(FlowsigDigest){ 0 }, (FlowsigSlice){ signature, memory });
  flowsig_key_unref (key);
  return block;
}

FlowsigPacket *
craft_empty_packet (void)
{
  FlowsigPool *pool = flowsig_pool_new ();
  FlowsigPacket *packet = flowsig_pool_acquire (pool, NULL, 0, NULL, NULL);

  flowsig_pool_unref (pool);
  return packet;
}

static gsize
resolve_offset (GBytes *bytes, gssize offset)
{
  return (gsize) offset + (offset < 0 ? g_bytes_get_size (bytes) : 0);
}

GBytes *
craft_invert (GBytes *bytes, gssize offset, guint8 bits)
{
  gsize size = g_bytes_get_size (bytes);
  guint8 *copy = g_memdup2 (g_bytes_get_data (bytes, NULL), size);

  copy[resolve_offset (bytes, offset)] ^= bits;
  return g_bytes_new_take (copy, size);
}

GBytes *
craft_splice (
    GBytes *bytes, gssize offset, gsize removed, const gchar *inserted_hex)
{
  g_autofree gchar *hex = test_bytes_to_hex (bytes);
  gsize at = 2 * resolve_offset (bytes, offset);
  g_autofree gchar *spliced = g_strdup_printf (
      "%.*s%s%s", (gint) at, hex, inserted_hex, hex + at + 2 * removed);

  return test_bytes_from_hex (spliced);
}

void
craft_negate_s (GByteArray *proof)
{
  guint8 *bytes = proof->data + proof->len - SCALAR_SIZE;
  g_autoptr (BIGNUM) s = BN_bin2bn (bytes, SCALAR_SIZE, NULL);
  EC_GROUP *group = EC_GROUP_new_by_curve_name (NID_X9_62_prime256v1);

  g_assert_true (BN_sub (s, EC_GROUP_get0_order (group), s));
  g_assert_cmpint (BN_bn2binpad (s, bytes, SCALAR_SIZE), ==, SCALAR_SIZE);
  EC_GROUP_free (group);
}

void
craft_add_order (GByteArray *proof)
{
  guint8 *bytes = proof->data + proof->len - SCALAR_SIZE;
  g_autoptr (BIGNUM) s = BN_lebin2bn (bytes, SCALAR_SIZE, NULL);
  g_autoptr (BIGNUM) order = NULL;

  g_assert_true (BN_dec2bn (&order, "27742317777372353535851937790883648493"));
  g_assert_true (BN_set_bit (order, 252) && BN_add (s, s, order));
  g_assert_cmpint (BN_bn2lebinpad (s, bytes, SCALAR_SIZE), ==, SCALAR_SIZE);
}

void
craft_shuffle (GPtrArray *array, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  for (gint i = (gint) array->len - 1; i > 0; i--) {
    gint j = g_rand_int_range (rand, 0, i + 1);
    gpointer moved = array->pdata[i];

    array->pdata[i] = array->pdata[j];
    array->pdata[j] = moved;
  }
}

GPtrArray *
craft_sign (FlowsigKey *key, GPtrArray *packets, guint block_size, gint64 now)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);

  flowsig_signer_set_max_block_size (signer, block_size);
  return test_sign (signer, packets, now);
}

GPtrArray *
craft_sign_samples (FlowsigSigner *signer, guint count)
{
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 4 }, count);
  GPtrArray *samples = g_ptr_array_new_with_free_func (sample_free);

  for (guint i = 0; i < count; i++)
    g_assert_true (
        flowsig_signer_push (signer, plain->pdata[i], TEST_NOW, NULL));
  g_assert_true (flowsig_signer_flush (signer, TEST_NOW, NULL));
  for (guint i = 0; i < count; i++) {
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (signer);
    Sample *sample = g_new0 (Sample, 1);

    sample->original = g_bytes_ref (plain->pdata[i]);
    sample->packet = flowsig_packet_dup_data (packet);
    if (flowsig_packet_get_carriage (packet) == FLOWSIG_CARRIAGE_DETACHED)
      sample->proof = flowsig_packet_dup_proof (packet);
    g_ptr_array_add (samples, sample);
  }
  return samples;
}

guint
craft_count (FlowsigVerifier *verifier, GPtrArray *packets, gint64 now,
    FlowsigVerdict verdict)
{
  guint count = 0;

  for (guint i = 0; i < packets->len; i++)
    count += test_judge (verifier, packets->pdata[i], now, NULL) == verdict;
  return count;
}

static void
run_with_flow (gconstpointer data)
{
  void (*test) (Flow *) = data;
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (GPtrArray) plain =
      test_rtp_stream_new ((TestRtp){ .payload_size = 4 }, 4);
  Flow flow = { key, test_signer_new (key, NULL), test_verifier_new (key, NULL),
    plain };

  test (&flow);
  g_clear_object (&flow.signer);
  g_clear_object (&flow.verifier);
}

void
craft_add_test (const gchar *path, void (*test) (Flow *flow))
{
  g_test_add_data_func (path, test, run_with_flow);
}
