/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The known ways to get each scheme on GMP wrong. */
#include "craft.h"
#include "keyfiles.h"
#include "scheme/gmp/native.h"
#include "bench/weak-keys.h"

#include <openssl/rand.h>

#define BITS 512
#define SIZE (BITS / 8)

static const FlowsigSlice message = { "message", 7 };
static enum
{
  WORKING,
  STUCK,
  FAILING
} generator;

/* Takes the place of OpenSSL's for the library's own calls. */
int
RAND_priv_bytes (unsigned char *buf, int num)
{
  memset (buf, 0, (gsize) num);
  if (generator != WORKING)
    return generator == STUCK;
  return RAND_priv_bytes_ex (NULL, buf, (gsize) num, 0);
}

static void
test_paper_sizes (void)
{
  static const struct
  {
    const gchar *scheme;
    guint k, t;
    gsize size;
  } rows[] = {
    /* Table II. */
    { "ffs", 64, 1, 72 },
    { "ffs", 32, 2, 136 },
    { "ffs", 16, 4, 264 },
    { "ffs", 128, 1, 80 },
    { "ffs", 64, 2, 144 },
    { "ffs", 32, 4, 272 },
    /* With levels: k t + (2t - 1) |n| bits. */
    { "effs", 128, 1, 80 },
    { "effs", 64, 2, 208 },
    { "effs", 32, 4, 464 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++) {
    const FlowsigKeySpec spec = { BITS, rows[i].t, rows[i].k * rows[i].t };
    g_autoptr (FlowsigKey) key = weak_key_new (rows[i].scheme, &spec, NULL);

    g_assert_cmpuint (flowsig_key_get_signature_size (key), ==, rows[i].size);
  }
}

static void
test_small_v (void)
{
  g_autoptr (FlowsigKey) key = forge_weak_key ("effs", BITS, 1);
  g_auto (FlowsigMpz) prime = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) v = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) p = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) q = FLOWSIG_MPZ_INIT;

  forge_get_number (key, FFS_V + 128, &p);
  forge_get_number (key, FFS_V + 129, &q);
  for (guint j = 0; j < 128; j++) {
    do
      mpz_nextprime (&prime, &prime);
    while (mpz_legendre (&prime, &p) != 1 || mpz_legendre (&prime, &q) != 1);
    forge_get_number (key, FFS_V + j, &v);
    g_assert_cmpint (mpz_cmp (&v, &prime), ==, 0);
  }
}

/* Level 1 only hashes the later x, so it must check their range itself. */
static void
test_x_range (void)
{
  g_autoptr (FlowsigKey) key = forge_weak_key ("effs", BITS, 4);
  g_autofree guint8 *signature = forge_genuine (key, message);
  g_auto (FlowsigMpz) x = FLOWSIG_MPZ_INIT;

  for (guint i = 0; i < 4; i++) {
    mpz_set_ui (&x, i);
    if (i >= 2) {
      forge_get_number (key, FFS_N, &x);
      mpz_sub_ui (&x, &x, i - 2);
    }
    /* 0, 1, n and n - 1. */
    forge_ffs_by_model (key, message, &x, signature);
    g_assert_cmpint (
        flowsig_key_verify_levels (key, message, signature, 0, 3), ==, i % 2);
    g_assert_false (flowsig_key_verify (key, message, signature));
  }
}

static void
check_tunings (const gchar *scheme, guint rounds, guint widest_verify_window)
{
  static const guint windows[] = { 1, 4, 8 };
  g_autoptr (FlowsigKey) key = forge_weak_key (scheme, BITS, rounds);
  g_autoptr (GPtrArray) signatures = g_ptr_array_new_with_free_func (g_free);

  g_ptr_array_add (signatures, forge_genuine (key, message));
  forge_ffs_by_model (key, message, NULL, signatures->pdata[0]);
  for (guint i = 0; i < 6; i++) {
    weak_key_tune (key, (FlowsigFfsTuning){ i >= 3, windows[i % 3], 1 });
    g_ptr_array_add (signatures, forge_genuine (key, message));
  }
  for (guint i = 0; i < 3 && windows[i] <= widest_verify_window; i++) {
    weak_key_tune (key, (FlowsigFfsTuning){ TRUE, 1, windows[i] });
    for (guint j = 0; j < signatures->len; j++) {
      g_assert_true (flowsig_key_verify (key, message, signatures->pdata[j]));
      g_assert_false (
          flowsig_key_verify (key, (FlowsigSlice){ 0 }, signatures->pdata[j]));
    }
  }
}

static void
test_tunings (void)
{
  for (guint rounds = 1; rounds <= FLOWSIG_FFS_MAX_ROUNDS; rounds *= 2) {
    check_tunings ("effs", rounds, 8);
    check_tunings ("ffs", rounds, 1);
  }
}

static void
add_distinct (GHashTable *seen, mpz_srcptr value)
{
  gchar *hex = g_malloc (mpz_sizeinbase (value, 16) + 2);

  g_assert_true (g_hash_table_add (seen, mpz_get_str (hex, 16, value)));
}

/* Recovers each round's r^2, and requires it to be new modulo p and q. */
static void
add_ffs_nonces (GHashTable *seen, FlowsigKey *key, guint8 *signature)
{
  const FlowsigFfs *ffs = key->material.state;
  g_auto (FlowsigMpz) x = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) residue = FLOWSIG_MPZ_INIT;
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = weak_key_get_numbers (key, &numbers);
  mpz_t view;

  for (guint i = 0, bit = 0; i < ffs->t; i++) {
    forge_read (&x, forge_ffs_field (key, signature, i), SIZE);
    mpz_mul (&x, &x, &x);
    for (guint j = 0; j < ffs->k; j++, bit++)
      if (signature[bit / 8] & 0x80 >> bit % 8)
        mpz_mul (&x, &x, flowsig_number_view (&numbers[FFS_V + j], view));
    for (guint j = 0; j < 2; j++) {
      mpz_mod (&residue, &x,
          flowsig_number_view (&numbers[FFS_V + ffs->k + j], view));
      add_distinct (seen, &residue);
    }
  }
}

static void
test_nonces (gconstpointer scheme)
{
  gboolean is_ffs = !g_str_equal (scheme, "elgamal");
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_auto (FlowsigMpz) r = FLOWSIG_MPZ_INIT;

  /* ElGamal's two keys share a group, so only the secret tells them apart. */
  for (guint keys = 0; keys < 2; keys++) {
    g_autoptr (FlowsigKey) key =
        forge_weak_key (scheme, is_ffs ? BITS : 768, is_ffs ? 4 : 1);

    /* New messages with a stuck generator, then one with a working one. */
    for (guint i = 0; i < 100; i++) {
      generator = i < 50 ? STUCK : WORKING;
      g_autofree guint8 *signature = forge_genuine (
          key, i < 50 ? (FlowsigSlice){ &i, sizeof i } : message);

      forge_read (&r, signature, key->material.bits / 8);
      if (is_ffs)
        add_ffs_nonces (seen, key, signature);
      else
        add_distinct (seen, &r);
    }
  }
}

static void
assert_withheld (FlowsigKey *key, const gchar *words)
{
  gsize size = flowsig_key_get_signature_size (key);
  g_autofree guint8 *signature = g_malloc (size);
  g_autofree guint8 *zeros = g_malloc0 (size);
  g_autoptr (GError) error = NULL;

  memset (signature, 0xff, size);
  g_assert_false (flowsig_key_sign (key, message, signature, &error));
  assert_failure (error, CRYPTO, words);
  g_assert_cmpmem (signature, size, zeros, size);
}

static void
test_failing_generator (gconstpointer scheme)
{
  g_autoptr (FlowsigKey) key = forge_weak_key (scheme, 768, 1);

  generator = FAILING;
  assert_withheld (key, "random");
  generator = WORKING;
}

static void
assert_fault_withheld (FlowsigKey *key)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  g_autoptr (GBytes) packet = test_rtp_new ((TestRtp){ 0 });
  g_autoptr (GError) error = NULL;

  assert_withheld (key, "withheld");
  g_assert_true (flowsig_signer_push (signer, packet, TEST_NOW, NULL));
  g_assert_false (flowsig_signer_flush (signer, TEST_NOW, &error));
  assert_failure (error, CRYPTO, "withheld");
  g_assert_null (flowsig_signer_pop (signer));
}

static void
check_factor_faults (FlowsigKey *key, FlowsigFactors *factors)
{
  FlowsigNumber *targets[] = { &factors->q_inverse, &factors->primes[0].value,
    &factors->primes[1].value, &factors->primes[0].r_squared,
    &factors->primes[1].inverse };

  for (gsize i = 0; i < G_N_ELEMENTS (targets); i++) {
    targets[i]->limbs[1] ^= 4;
    assert_fault_withheld (key);
    targets[i]->limbs[1] ^= 4;
    g_free (forge_genuine (key, message));
  }
}

static gboolean (*sound_sign) (
    const FlowsigMaterial *, FlowsigSlice, guint8 *, GError **);

static gboolean
sign_with_late_fault (const FlowsigMaterial *material, FlowsigSlice text,
    guint8 *signature, GError **error)
{
  gboolean made = sound_sign (material, text, signature, error);

  signature[material->signature_size - (material->levels - 1) * SIZE - 1] ^= 1;
  return made;
}

static void
test_ffs_faults (void)
{
  for (guint lane = 0; lane < 2; lane++) {
    g_autoptr (FlowsigKey) key = forge_weak_key ("effs", BITS, 1 + 3 * lane);
    FlowsigFfs *ffs = key->material.state;
    FlowsigFfsTable *table = &ffs->secret->s_products[lane];
    FlowsigScheme faulty = flowsig_effs_scheme;

    check_factor_faults (key, &ffs->secret->factors);

    /* A fault in the last y alone, which level 1 does not see. */
    sound_sign = faulty.sign;
    faulty.sign = sign_with_late_fault;
    key->material.scheme = &faulty;
    assert_fault_withheld (key);
    key->material.scheme = &flowsig_effs_scheme;

    for (guint entry = 0; entry < ffs->k / 8 * 256; entry++)
      *flowsig_ffs_table_entry (table, entry / 256, entry % 256) ^= 1;
    assert_fault_withheld (key);
  }
}

static void
test_rabin_faults (void)
{
  g_autoptr (FlowsigKey) key = forge_weak_key ("rabin", BITS, 1);

  check_factor_faults (key, ((FlowsigRabin *) key->material.state)->factors);
}

/* The signature is the documented root, or n minus it, whatever the blinding.
 */
static void
test_rabin_root (void)
{
  g_autoptr (FlowsigKey) key = forge_weak_key ("rabin", BITS, 1);
  g_auto (FlowsigMpz) n = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) prime = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) a = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) root = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) s = FLOWSIG_MPZ_INIT;

  forge_get_number (key, 0, &n);
  /* Each message is signed 8 times. */
  for (guint i = 0; i < 512; i++) {
    const guint8 byte = (guint8) (i / 8);
    const FlowsigSlice text = { &byte, 1 };
    g_autofree guint8 *signature = forge_genuine (key, text);

    forge_read (&s, signature, SIZE);
    g_assert_true (flowsig_hash_to_range ("flowsig rabin", text, &n, &a));
    if (mpz_jacobi (&a, &n) < 0) {
      mpz_cdiv_q_2exp (&root, &n, 1);
      mpz_mul (&a, &a, &root);
    }
    for (gsize j = 1; j <= 2; j++) {
      forge_get_number (key, j, &prime);
      mpz_cdiv_q_2exp (&root, &prime, 2);
      mpz_powm (&root, &a, &root, &prime);
      if (j == 1 && !mpz_congruent_p (&s, &root, &prime))
        mpz_neg (&s, &s);
      g_assert_true (mpz_congruent_p (&s, &root, &prime));
    }
  }
}

typedef struct
{
  mpz_t p, y, g, r, s, h, order;
} Group;

static void
group_clear (Group *group)
{
  mpz_clears (group->p, group->y, group->g, group->r, group->s, group->h,
      group->order, NULL);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Group, group_clear)

static void
group_init (Group *group, const FlowsigKey *key)
{
  guint8 bytes[sizeof (FlowsigNumber)];
  gsize size = key->material.bits / 8;

  mpz_inits (group->p, group->y, group->g, group->r, group->s, group->h,
      group->order, NULL);
  forge_get_number (key, 0, group->p);
  forge_get_number (key, 1, group->y);
  mpz_sub_ui (group->order, group->p, 1);
  forge_write (group->p, bytes, size);
  g_assert_true (flowsig_hash_to_range ("flowsig elgamal generator",
      (FlowsigSlice){ bytes, size }, group->p, group->g));
  mpz_powm_ui (group->g, group->g, 2, group->p);
  mpz_sub (group->g, group->p, group->g);
}

/* Writes r, and sets h. */
static void
hash_r (Group *group, guint8 *signature)
{
  gsize size = mpz_sizeinbase (group->p, 256);
  guint8 digest[32];

  g_assert_true (forge_write (group->r, signature, size));
  g_assert_true (flowsig_sha256 (
      "flowsig elgamal", message, (FlowsigSlice){ signature, size }, digest));
  forge_read (group->h, digest, sizeof digest);
}

/* g^h = y^r r^s, with no range checks. */
static gboolean
equation_holds (const Group *group)
{
  g_auto (FlowsigMpz) left = FLOWSIG_MPZ_INIT;
  g_auto (FlowsigMpz) right = FLOWSIG_MPZ_INIT;

  mpz_powm (&left, group->y, group->r, group->p);
  mpz_powm (&right, group->r, group->s, group->p);
  mpz_mul (&right, &right, &left);
  mpz_powm (&left, group->g, group->h, group->p);
  return mpz_congruent_p (&left, &right, group->p);
}

/* r = (p - 1) / 2 is -1/2, so y^r is -1 and r^s is a power of 2 or of -2. */
static void
test_bleichenbacher (void)
{
  g_autoptr (FlowsigKey) key = forge_weak_key ("elgamal", FLOWSIG_MIN_BITS, 1);
  guint8 signature[FLOWSIG_MIN_BITS / 4];
  g_auto (Group) group;

  group_init (&group, key);
  mpz_tdiv_q_2exp (group.r, group.p, 1);
  hash_r (&group, signature);
  mpz_sub (group.s, group.r, group.h);
  if (mpz_even_p (group.s))
    mpz_add (group.s, group.s, group.r);
  forge_write (group.s, signature + sizeof signature / 2, sizeof signature / 2);
  g_assert_false (flowsig_key_verify (key, message, signature));

  mpz_set_ui (group.g, 2);
  g_assert_true (equation_holds (&group));
}

/* Signs with r = g^k + `wraps` p, for the first k that allows it. */
static void
sign_by_model (
    Group *group, const FlowsigKey *key, guint wraps, guint8 *signature)
{
  g_auto (FlowsigMpz) k = FLOWSIG_MPZ_INIT;

  mpz_set_ui (&k, 1);
  do {
    mpz_add_ui (&k, &k, 2);
    mpz_powm (group->r, group->g, &k, group->p);
    mpz_addmul_ui (group->r, group->p, wraps);
  } while (mpz_sizeinbase (group->r, 2) > key->material.bits);
  hash_r (group, signature);

  forge_get_number (key, 2, group->s);
  mpz_submul (group->h, group->s, group->r);
  g_assert_true (mpz_invert (&k, &k, group->order));
  mpz_mul (group->s, group->h, &k);
  mpz_mod (group->s, group->s, group->order);
  hash_r (group, signature);
}

/* The standard primes leave no room for r + p or s + p - 1, so this takes one
 * that does. A wider r, which would let anyone forge, has no encoding. */
static void
test_elgamal_ranges (void)
{
  g_autoptr (FlowsigKey) key = NULL;
  guint8 signature[2 * 48];
  g_auto (FlowsigMpz) p = FLOWSIG_MPZ_INIT;
  g_auto (Group) group;

  do {
    g_clear_pointer (&key, flowsig_key_unref);
    key = forge_weak_key ("elgamal", 384, 1);
    forge_get_number (key, 0, &p);
  } while (mpz_tstbit (&p, 381));
  group_init (&group, key);

  for (guint wraps = 0; wraps <= 1; wraps++) {
    sign_by_model (&group, key, wraps, signature);
    forge_write (group.s, signature + 48, 48);
    g_assert_true (equation_holds (&group));
    g_assert_cmpint (
        flowsig_key_verify (key, message, signature), ==, wraps == 0);
  }

  do {
    g_assert_true (flowsig_key_sign (key, message, signature, NULL));
    forge_read (group.r, signature, 48);
    forge_read (group.s, signature + 48, 48);
    mpz_add (group.s, group.s, group.order);
  } while (!forge_write (group.s, signature + 48, 48));
  hash_r (&group, signature);
  g_assert_true (equation_holds (&group));
  g_assert_false (flowsig_key_verify (key, message, signature));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/traps/ffs/paper-sizes", test_paper_sizes);
  g_test_add_func ("/traps/ffs/small-v", test_small_v);
  g_test_add_func ("/traps/ffs/x-range", test_x_range);
  g_test_add_func ("/traps/ffs/tunings", test_tunings);
  g_test_add_func ("/traps/ffs/faults", test_ffs_faults);
  g_test_add_func ("/traps/rabin/faults", test_rabin_faults);
  g_test_add_func ("/traps/rabin/root", test_rabin_root);
  g_test_add_func ("/traps/elgamal/bleichenbacher", test_bleichenbacher);
  g_test_add_func ("/traps/elgamal/ranges", test_elgamal_ranges);
  g_test_add_data_func ("/traps/nonces/ffs", "ffs", test_nonces);
  g_test_add_data_func ("/traps/nonces/effs", "effs", test_nonces);
  g_test_add_data_func ("/traps/nonces/elgamal", "elgamal", test_nonces);
  g_test_add_data_func (
      "/traps/no-random/effs", "effs", test_failing_generator);
  g_test_add_data_func (
      "/traps/no-random/rabin", "rabin", test_failing_generator);
  g_test_add_data_func (
      "/traps/no-random/elgamal", "elgamal", test_failing_generator);
  return g_test_run ();
}
