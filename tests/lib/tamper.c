/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* No altered packet passes, and none costs the genuine one its place. */
#include "craft.h"
#include "core/build.h"

/* Positions in a block. The target's path has a sibling on each side. */
enum
{
  FAR,
  SPARE,
  TARGET,
  NEAR,
  COUNT
};

/* A verifier that has seen the near message knows the target's leaf; one that
 * has seen the far message knows only its parent. */
typedef struct
{
  FlowsigKey *key;
  GPtrArray *block;
  FlowsigVerifier *near;
  FlowsigVerifier *far;
} Scene;

static FlowsigVerifier *
ageless_verifier_new (FlowsigKey *key)
{
  FlowsigVerifier *verifier = test_verifier_new (key, NULL);

  /* So that only the signature can refuse a changed time. */
  flowsig_verifier_set_max_age (verifier, 0);
  return verifier;
}

static Scene
scene_start (Recipe recipe)
{
  recipe.count = COUNT;

  Scene scene = { recipe.key, craft_block (recipe),
    ageless_verifier_new (recipe.key), ageless_verifier_new (recipe.key) };
  test_assert_verdict (
      craft_judge (scene.near, scene.block->pdata[NEAR]), AUTHENTIC);
  test_assert_verdict (
      craft_judge (scene.far, scene.block->pdata[FAR]), AUTHENTIC);
  return scene;
}

static void
scene_finish (Scene *scene)
{
  FlowsigVerifier *warm[] = { scene->near, scene->far };

  for (gsize i = 0; i < G_N_ELEMENTS (warm); i++) {
    guint64 checks = flowsig_verifier_get_signature_checks (warm[i]);

    test_assert_verdict (
        craft_judge (warm[i], scene->block->pdata[TARGET]), AUTHENTIC);
    test_assert_verdict (
        craft_judge (warm[i], scene->block->pdata[SPARE]), AUTHENTIC);
    assert_checks (warm[i], checks);
    g_object_unref (warm[i]);
  }
  g_ptr_array_unref (scene->block);
}

/* Takes `altered`, which stands in for the target's packet or proof. */
static void
assert_refused (Scene *scene, GBytes *part, GBytes *altered)
{
  const Sample *target = scene->block->pdata[TARGET];
  Sample sample = { .packet = target->packet, .proof = target->proof };
  g_autoptr (FlowsigVerifier) fresh = ageless_verifier_new (scene->key);
  FlowsigVerifier *verifiers[] = { fresh, scene->near, scene->far };

  *(part == target->proof ? &sample.proof : &sample.packet) = altered;
  for (gsize i = 0; i < G_N_ELEMENTS (verifiers); i++)
    g_assert_cmpint (
        craft_judge (verifiers[i], &sample), !=, FLOWSIG_VERDICT_AUTHENTIC);
  test_assert_verdict (craft_judge (fresh, target), AUTHENTIC);
  g_bytes_unref (altered);
}

static void
alter_part (Scene *scene, GBytes *part)
{
  gssize size = (gssize) g_bytes_get_size (part);

  for (gssize at = 0; at < size; at++) {
    for (guint bit = 0; bit < 8; bit++)
      assert_refused (scene, part, craft_invert (part, at, 1 << bit));
    /* A copy, so that reading past its end is an error under ASan. */
    assert_refused (
        scene, part, g_bytes_new (g_bytes_get_data (part, NULL), (gsize) at));
  }
  assert_refused (scene, part, craft_splice (part, size, 0, "00"));
  assert_refused (scene, part, craft_splice (part, size, 0, "0000f105519c"));
  assert_refused (scene, part, craft_splice (part, 12, 0, "00000000"));
}

static void
check_recipe (Recipe recipe)
{
  Scene scene = scene_start (recipe);
  const Sample *target = scene.block->pdata[TARGET];

  alter_part (&scene, target->packet);
  if (target->proof)
    alter_part (&scene, target->proof);
  scene_finish (&scene);
}

static void
test_every_form (gconstpointer scheme)
{
  g_autoptr (FlowsigKey) key = test_key_new (scheme);

  for (guint form = 0; form <= FLOWSIG_FORM_TRAILER_PADDED; form++)
    check_recipe ((Recipe){ .key = key, .form = form });
}

static void
test_other_shapes (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  /* An unknown field takes the proof past one two-byte element. */
  g_autofree gchar *fields =
      g_strdup_printf ("49 0140%0128d 81020003 820109", 0);

  check_recipe ((Recipe){ .key = key, .header.mode = FLOWSIG_MODE_STAR });
  check_recipe ((Recipe){ .key = key,
      .form = FLOWSIG_FORM_TWO_BYTE,
      .header = { .degree = 3, .hash_size = 32 },
      .fields = fields });
}

static void
test_second_signature_encoding (void)
{
  static const struct
  {
    const gchar *scheme;
    void (*alter) (GByteArray *proof);
  } cases[] = { { "ecdsa-p256", craft_negate_s },
    { "ed25519", craft_add_order } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FlowsigKey) key = test_key_new (cases[i].scheme);
    Scene scene = scene_start ((Recipe){ .key = key });
    GBytes *proof = ((Sample *) scene.block->pdata[TARGET])->proof;
    GByteArray *altered = g_bytes_unref_to_array (g_bytes_ref (proof));

    cases[i].alter (altered);
    assert_refused (&scene, proof, g_byte_array_free_to_bytes (altered));
    scene_finish (&scene);
  }
}

static void
test_ecdsa_scalars_out_of_range (void)
{
  static const gchar *const scalars[] = {
    "0000000000000000000000000000000000000000000000000000000000000000",
    "ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551",
    "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
  };
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  Scene scene = scene_start ((Recipe){ .key = key });
  GBytes *proof = ((Sample *) scene.block->pdata[TARGET])->proof;

  for (gsize i = 0; i < G_N_ELEMENTS (scalars); i++) {
    g_autoptr (GBytes) bad_r = craft_splice (proof, -64, 32, scalars[i]);

    assert_refused (&scene, proof, g_bytes_ref (bad_r));
    assert_refused (&scene, proof, craft_splice (proof, -32, 32, scalars[i]));
    assert_refused (&scene, proof, craft_splice (bad_r, -32, 32, scalars[i]));
  }
  scene_finish (&scene);
}

/* Moves the genuine proof to another carriage or id, naming the new form. */
static FlowsigVerdict
judge_moved (FlowsigKey *key, const Sample *from, FlowsigForm form, guint id)
{
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, NULL);
  FlowsigPool *pool = flowsig_pool_new ();
  g_autoptr (FlowsigPacket) packet =
      flowsig_pool_acquire_bytes (pool, from->packet);
  FlowsigProof *proof = &packet->proof;
  FlowsigBlockHeader header;

  flowsig_pool_unref (pool);
  g_assert_true (flowsig_packet_recognize (packet));
  g_assert_false (packet->format->detach (packet, 14));
  flowsig_proof_get_block_header (proof, &header);
  proof->form = form;
  proof->extension_id = id;
  flowsig_proof_start (packet->storage->data, &header, proof);
  g_autoptr (GBytes) detached =
      g_bytes_new (proof->bytes.data, proof->bytes.size);
  if (form == FLOWSIG_FORM_DETACHED)
    return craft_judge (
        verifier, &(Sample){ .packet = from->original, .proof = detached });

  packet->format->attach (packet, proof->bytes);
  g_autoptr (GBytes) moved = flowsig_packet_dup_data (packet);
  flowsig_verifier_set_extension_id (verifier, id);
  return test_judge (verifier, moved, TEST_NOW, NULL);
}

static void
test_moved_proof (void)
{
  static const FlowsigForm forms[] = { FLOWSIG_FORM_ONE_BYTE_ADDED,
    FLOWSIG_FORM_TWO_BYTE_ADDED, FLOWSIG_FORM_TRAILER, FLOWSIG_FORM_DETACHED };
  g_autoptr (FlowsigKey) key = test_key_new (NULL);

  for (gsize from = 0; forms[from] != FLOWSIG_FORM_DETACHED; from++) {
    g_autoptr (GPtrArray) block =
        craft_block ((Recipe){ .key = key, .form = forms[from] });

    for (gsize to = 0; to < G_N_ELEMENTS (forms); to++)
      g_assert_cmpint (judge_moved (key, block->pdata[0], forms[to], 14), ==,
          from == to ? FLOWSIG_VERDICT_AUTHENTIC
                     : FLOWSIG_VERDICT_BAD_SIGNATURE);
    if (forms[from] != FLOWSIG_FORM_TRAILER)
      test_assert_verdict (
          judge_moved (key, block->pdata[0], forms[from], 13), BAD_SIGNATURE);
  }
}

static void
test_proof_of_another_message (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  Scene scene = scene_start ((Recipe){ .key = key });

  for (guint i = 0; i < COUNT; i++)
    if (i != TARGET)
      assert_refused (&scene, ((Sample *) scene.block->pdata[TARGET])->proof,
          g_bytes_ref (((Sample *) scene.block->pdata[i])->proof));
  scene_finish (&scene);
}

static void
test_wrong_key_or_context (void)
{
  g_autoptr (FlowsigKey) key = test_key_new (NULL);
  g_autoptr (FlowsigKey) stranger = test_key_new (NULL);
  g_autoptr (FlowsigVerifier) verifier = test_verifier_new (key, "door");
  guint32 hint = flowsig_key_get_hint (key);
  const struct
  {
    Recipe recipe;
    FlowsigVerdict verdict;
  } cases[] = {
    { { stranger, "door" }, FLOWSIG_VERDICT_UNKNOWN_KEY },
    { { stranger, "door", .header.key_hint = hint },
        FLOWSIG_VERDICT_BAD_SIGNATURE },
    { { key, "" }, FLOWSIG_VERDICT_BAD_SIGNATURE },
    { { key, "door " }, FLOWSIG_VERDICT_BAD_SIGNATURE },
    { { key, "door" }, FLOWSIG_VERDICT_AUTHENTIC },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GPtrArray) block = craft_block (cases[i].recipe);
    const Sample *sample = block->pdata[0];

    assert_one (verifier, sample->original, UNSIGNED);
    g_assert_cmpint (craft_judge (verifier, sample), ==, cases[i].verdict);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/tamper/bits/ecdsa", "ecdsa-p256", test_every_form);
  g_test_add_data_func ("/tamper/bits/ed25519", "ed25519", test_every_form);
  g_test_add_func ("/tamper/bits/other-shapes", test_other_shapes);
  g_test_add_func ("/tamper/second-encoding", test_second_signature_encoding);
  g_test_add_func ("/tamper/ecdsa-range", test_ecdsa_scalars_out_of_range);
  g_test_add_func ("/tamper/moved-proof", test_moved_proof);
  g_test_add_func ("/tamper/swapped-proof", test_proof_of_another_message);
  g_test_add_func ("/tamper/key-or-context", test_wrong_key_or_context);
  return g_test_run ();
}
