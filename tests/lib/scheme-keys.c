/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The key files of the schemes on GMP. */
#include "craft.h"
#include "key/item.h"
#include "keyfiles.h"
#include "scheme/gmp/native.h"

enum
{
  EFFS,
  FFS,
  RABIN,
  ELGAMAL,
  N_PINNED
};

static const struct
{
  const gchar *scheme;
  guint n_public;
  guint n_numbers;
  const gchar *fingerprint;
} pinned[] = {
  { "effs", 19, 37,
      "2fae1527c9d3d0c94c446d146e48fe236684587c2c2049ef648d95ff3dfe65ed" },
  { "ffs", 19, 37,
      "2ad286dd0d9d9158120fef443fbe34cace4326ba96a4f05b75f43f0c71868666" },
  { "rabin", 1, 3,
      "4b1137cf6dedb98afe260a941b5d9a66c3ed06b52099c8d076320d5b3d12dbc3" },
  { "elgamal", 2, 3,
      "867e0d26a6b3670a2ac3dddd4d33fe34913bce39ee191823d06c3454b020d3a9" },
};

#define MAX_NUMBERS 40

/* A key file in the making. */
typedef struct
{
  const FlowsigScheme *scheme;
  gboolean is_private;
  guint count;
  mpz_t numbers[MAX_NUMBERS];
} Draft;

static void
draft_clear (Draft *draft)
{
  for (guint i = 0; i < MAX_NUMBERS; i++)
    mpz_clear (draft->numbers[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Draft, draft_clear)

static FlowsigKey *
get_pinned (guint which)
{
  static FlowsigKey *keys[N_PINNED];
  g_autofree gchar *path =
      g_strdup_printf (VECTORS_DIR "/%s.key", pinned[which].scheme);

  if (!keys[which])
    keys[which] = flowsig_key_load_private (path, NULL, NULL);
  g_assert_nonnull (keys[which]);
  return keys[which];
}

static Draft
draft_new (guint which, gboolean is_private)
{
  Draft draft = { get_pinned (which)->material.scheme, is_private,
    is_private ? pinned[which].n_numbers : pinned[which].n_public };

  for (guint i = 0; i < MAX_NUMBERS; i++) {
    mpz_init (draft.numbers[i]);
    if (i < draft.count)
      forge_get_number (get_pinned (which), i, draft.numbers[i]);
  }
  return draft;
}

/* DER is written in hex here. Takes `contents`. */
static gchar *
wrap (guint tag, gchar *contents)
{
  g_autofree gchar *owned = contents;
  guint size = (guint) strlen (owned) / 2;

  return g_strdup_printf (size < 128 ? "%02x%02x%s"
          : size < 256               ? "%02x81%02x%s"
                                     : "%02x82%04x%s",
      tag, size, owned);
}

/* The draft's INTEGERs, between two pieces of hex. */
static gchar *
encode_numbers (const Draft *draft, const gchar *before, const gchar *after)
{
  GString *hex = g_string_new (before);

  for (guint i = 0; i < draft->count; i++) {
    gsize digits = 2 * (mpz_sizeinbase (draft->numbers[i], 2) / 8 + 1);
    gchar *value = g_malloc (digits + 1);

    gmp_snprintf (value, digits + 1, "%0*Zx", (gint) digits, draft->numbers[i]);
    g_autofree gchar *integer = wrap (0x02, value);
    g_string_append (hex, integer);
  }
  return g_string_free (g_string_append (hex, after), FALSE);
}

/* Takes `contents`, and puts it in the draft's kind of container. */
static gboolean
load_contents (const Draft *draft, const gchar *parameters, gchar *contents,
    GError **error)
{
  g_autofree gchar *owned = contents;
  ASN1_OBJECT *oid = OBJ_txt2obj (draft->scheme->oid, 1);
  g_autoptr (GBytes) oid_bytes =
      g_bytes_new (OBJ_get0_data (oid), OBJ_length (oid));
  g_autofree gchar *name = wrap (0x06, test_bytes_to_hex (oid_bytes));
  g_autofree gchar *algorithm =
      wrap (0x30, g_strconcat (name, parameters, NULL));
  g_autofree gchar *string = draft->is_private
      ? wrap (0x04, g_strdup (owned))
      : wrap (0x03, g_strconcat ("00", owned, NULL));
  g_autofree gchar *hex = wrap (0x30,
      g_strconcat (draft->is_private ? "020100" : "", algorithm, string, NULL));
  g_autoptr (GBytes) der = test_bytes_from_hex (hex);
  g_autoptr (GBytes) pem = flowsig_pem_write (
      draft->is_private ? "PRIVATE KEY" : "PUBLIC KEY", flowsig_slice_of (der));

  ASN1_OBJECT_free (oid);
  if (!draft->is_private)
    return keyfile_load_public (pem, error);

  g_autoptr (FlowsigKey) key = flowsig_key_parse_private (pem, NULL, error);
  return key != NULL;
}

static gboolean
load (const Draft *draft, GError **error)
{
  return load_contents (
      draft, "", wrap (0x30, encode_numbers (draft, "020101", "")), error);
}

static void
assert_refused (const Draft *draft, const gchar *words)
{
  g_autoptr (GError) error = NULL;

  g_assert_false (load (draft, &error));
  assert_failure (error, BAD_KEY, words);
}

static void
test_pinned (void)
{
  for (guint i = 0; i < N_PINNED; i++) {
    g_auto (Draft) private_half = draft_new (i, TRUE);
    g_auto (Draft) public_half = draft_new (i, FALSE);

    g_assert_cmpstr (flowsig_key_get_fingerprint (get_pinned (i)), ==,
        pinned[i].fingerprint);
    g_assert_true (load (&private_half, NULL));
    g_assert_true (load (&public_half, NULL));
  }
}

static void
test_every_number (void)
{
  for (guint which = 0; which < N_PINNED; which++) {
    g_auto (Draft) draft = draft_new (which, TRUE);

    for (guint i = 0; i < draft.count; i++) {
      /* Above the bits that quick checks see. The second is above the size. */
      for (guint bit = 9; bit < 3000; bit += 2048) {
        mpz_combit (draft.numbers[i], bit);
        assert_refused (&draft, "");
        mpz_combit (draft.numbers[i], bit);
      }
    }
    draft.count++;
    assert_refused (&draft, "numbers");
    draft.count -= 2;
    assert_refused (&draft, "numbers");
    draft.count = pinned[which].n_public;
    assert_refused (&draft, "numbers");
    draft.count = pinned[which].n_numbers;
    draft.is_private = FALSE;
    assert_refused (&draft, "numbers");
  }
}

static void
assert_unreadable (const Draft *draft, gchar *contents)
{
  g_autoptr (GError) error = NULL;

  g_assert_false (load_contents (draft, "", contents, &error));
  assert_failure (error, BAD_KEY, "cannot be read");
}

static void
check_encodings (const Draft *draft)
{
  static const gchar *const versions[] = { "020100", "02020001", "02810101",
    "040101", "0200", "2203020101" };
  static const gchar *const endings[] = { "00", "0000", "02", "0205",
    "0284ffffffff", "0201ff", "02020001", "3000" };
  g_autofree gchar *body = encode_numbers (draft, "020101", "");
  g_autofree gchar *whole = wrap (0x30, g_strdup (body));
  g_autoptr (GString) many = g_string_new (NULL);
  g_autoptr (GError) error = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (versions); i++)
    assert_unreadable (
        draft, wrap (0x30, encode_numbers (draft, versions[i], "")));
  for (gsize i = 0; i < G_N_ELEMENTS (endings); i++) {
    assert_unreadable (
        draft, wrap (0x30, g_strconcat (body, endings[i], NULL)));
    assert_unreadable (draft, g_strconcat (whole, endings[i], NULL));
  }
  for (gsize size = 0; size < strlen (whole); size += size < 32 ? 2 : 202)
    assert_unreadable (draft, g_strndup (whole, size));
  assert_unreadable (draft, wrap (0x31, g_strdup (body)));
  assert_unreadable (draft, g_strconcat ("3080", body, "0000", NULL));
  assert_unreadable (draft, g_strconcat ("308300", whole + 4, NULL));
  while (many->len < 6000)
    g_string_append (many, "020101");
  assert_unreadable (draft, wrap (0x30, g_strdup (many->str)));

  g_assert_false (load_contents (draft, "0500", g_strdup (whole), &error));
  assert_failure (error, BAD_KEY, "parameters");
  g_assert_false (
      load_contents (draft, "", wrap (0x30, g_strdup ("0201023000")), &error));
  assert_failure (error, BAD_KEY, "newer format");
}

static void
test_encodings (void)
{
  for (guint i = 0; i < 2 * N_PINNED; i++) {
    g_auto (Draft) draft = draft_new (i / 2, i % 2 == 1);

    check_encodings (&draft);
  }
}

static void
test_public_modulus (void)
{
  const gchar *bad = "not a product of two large primes";
  g_auto (Draft) draft = draft_new (RABIN, FALSE);
  g_auto (FlowsigMpz) prime = FLOWSIG_MPZ_INIT;
  mpz_ptr n = draft.numbers[0];

  mpz_add_ui (n, n, 4);
  assert_refused (&draft, bad);

  /* The first prime above 2^2047 that is 5 modulo 8. */
  mpz_ui_pow_ui (n, 2, 2047);
  mpz_add_ui (n, n, 5061);
  g_assert_true (mpz_probab_prime_p (n, 1));
  assert_refused (&draft, bad);

  forge_prime_above (&prime, 0xc800, 683, 5);
  mpz_pow_ui (n, &prime, 3);
  assert_refused (&draft, bad);

  forge_prime_above (&prime, 0xffff, 509, 3);
  mpz_pow_ui (n, &prime, 4);
  mpz_mul_ui (n, n, 4093);
  assert_refused (&draft, bad);

  mpz_set_ui (n, 0);
  assert_refused (&draft, "too weak");
}

static void
test_modulus_sizes (void)
{
  g_auto (Draft) draft = draft_new (RABIN, FALSE);
  g_auto (FlowsigMpz) prime = FLOWSIG_MPZ_INIT;
  g_autoptr (GError) error = NULL;
  mpz_ptr n = draft.numbers[0];

  for (guint bits = 1920; bits <= FLOWSIG_MAX_BITS + 128; bits += 64) {
    forge_prime_above (&prime, 0xffff, 64, 1);
    mpz_pow_ui (n, &prime, bits / 64 - 1);
    forge_prime_above (&prime, 0xffff, 64, 5);
    mpz_mul (n, n, &prime);

    gboolean allowed = bits >= 2048 && bits <= 8192 && bits % 128 == 0;
    g_assert_cmpint (load (&draft, &error), ==, allowed);
    if (bits > FLOWSIG_MAX_BITS)
      assert_failure (error, LIMIT, "too large");
    g_clear_error (&error);
  }
}

static void
assert_factors (Draft *draft, gboolean sound)
{
  mpz_mul (draft->numbers[0], draft->numbers[1], draft->numbers[2]);
  if (sound)
    g_assert_true (load (draft, NULL));
  else
    assert_refused (draft, "secret numbers");
}

static void
test_factors (void)
{
  g_auto (Draft) draft = draft_new (RABIN, TRUE);
  g_auto (FlowsigMpz) factor = FLOWSIG_MPZ_INIT;
  mpz_ptr p = draft.numbers[1], q = draft.numbers[2];

  mpz_swap (p, q);
  assert_factors (&draft, FALSE);

  forge_prime_above (p, 0xe000, 1024, 3);
  forge_prime_above (q, 0xe001, 1024, 7);
  assert_factors (&draft, TRUE);
  forge_prime_above (q, 0xe000, 1024, 7);
  assert_factors (&draft, FALSE);

  /* Just as close, though a carry makes their top bits differ. */
  mpz_sub_ui (q, q, 100000);
  do
    mpz_nextprime (q, q);
  while (mpz_fdiv_ui (q, 8) != 7);
  g_assert_false (mpz_tstbit (q, 1021));
  assert_factors (&draft, FALSE);

  forge_prime_above (q, 0xffff, 512, 7);
  forge_prime_above (&factor, 0xffff, 512, 1);
  mpz_mul (q, q, &factor);
  assert_factors (&draft, FALSE);

  forge_prime_above (p, 0xe000, 960, 3);
  forge_prime_above (q, 0xe000, 1088, 7);
  assert_factors (&draft, FALSE);
}

/* From `v` on, the first number with this Jacobi symbol that is prime or not.
 */
static void
advance (mpz_ptr v, mpz_srcptr n, gint symbol, gboolean prime)
{
  while (mpz_jacobi (v, n) != symbol ||
      (mpz_probab_prime_p (v, 1) > 0) != prime || mpz_perfect_square_p (v))
    mpz_add_ui (v, v, 1);
}

static void
check_v (guint which)
{
  const gchar *bad = "distinct squares";
  g_auto (Draft) draft = draft_new (which, FALSE);
  mpz_ptr n = draft.numbers[FFS_N], v = draft.numbers[FFS_V + 15];

  mpz_add (v, v, n);
  assert_refused (&draft, bad);
  mpz_sub (v, v, n);
  advance (v, n, -1, which == EFFS);
  assert_refused (&draft, bad);
  mpz_set (v, draft.numbers[FFS_V]);
  assert_refused (&draft, bad);
  /* 0, 1, 2 and 4. */
  for (guint shift = 0; shift <= 3; shift++) {
    mpz_set_ui (v, 4 >> shift);
    assert_refused (&draft, bad);
  }
  mpz_ui_pow_ui (v, 3, 1000);
  assert_refused (&draft, bad);

  mpz_set_ui (v, 60000);
  advance (v, n, 1, FALSE);
  assert_refused (&draft, bad);
  advance (v, n, 1, TRUE);
  g_assert_cmpint (load (&draft, NULL), ==, which == EFFS);
  mpz_set_ui (v, 65536);
  advance (v, n, 1, TRUE);
  assert_refused (&draft, bad);
}

static void
test_ffs_numbers (void)
{
  static const guint rounds[] = { 0, 1, 4, 7, 9, 16, 0x10000008 };
  g_auto (Draft) draft = draft_new (EFFS, FALSE);
  g_autoptr (GError) error = NULL;

  check_v (EFFS);
  check_v (FFS);
  for (gsize i = 0; i < G_N_ELEMENTS (rounds); i++) {
    mpz_set_ui (draft.numbers[FFS_T], rounds[i]);
    assert_refused (&draft, "128-bit challenge");
    if (rounds[i] > 4) {
      g_assert_null (
          flowsig_key_generate_full ("effs", 0, rounds[i], NULL, NULL, &error));
      assert_failure (error, SETTING, "1, 2, 4 or 8");
    }
  }
  g_assert_null (flowsig_key_generate_full ("rabin", 0, 2, NULL, NULL, &error));
  assert_failure (error, SETTING, "no levels");
}

static void
test_elgamal_numbers (void)
{
  const gchar *bad = "does not generate";
  g_auto (Draft) draft = draft_new (ELGAMAL, FALSE);
  mpz_ptr p = draft.numbers[0], y = draft.numbers[1];

  mpz_add (y, y, p);
  assert_refused (&draft, bad);
  for (guint small = 0; small <= 2; small++) {
    mpz_set_ui (y, small);
    assert_refused (&draft, bad);
  }
  mpz_sub_ui (y, p, 1);
  assert_refused (&draft, bad);
  mpz_sub_ui (p, p, 4);
  assert_refused (&draft, "RFC 3526");
}

static void
test_largest_elgamal (void)
{
  g_autoptr (FlowsigKey) key =
      flowsig_key_generate ("elgamal", FLOWSIG_MAX_BITS, NULL);
  g_autoptr (GBytes) pem = flowsig_key_export_public (key);

  g_assert_cmpuint (flowsig_key_get_signature_size (key), ==, 2048);
  g_assert_true (keyfile_load_public (pem, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scheme-keys/pinned", test_pinned);
  g_test_add_func ("/scheme-keys/every-number", test_every_number);
  g_test_add_func ("/scheme-keys/encodings", test_encodings);
  g_test_add_func ("/scheme-keys/public-modulus", test_public_modulus);
  g_test_add_func ("/scheme-keys/modulus-sizes", test_modulus_sizes);
  g_test_add_func ("/scheme-keys/factors", test_factors);
  g_test_add_func ("/scheme-keys/ffs", test_ffs_numbers);
  g_test_add_func ("/scheme-keys/elgamal", test_elgamal_numbers);
  g_test_add_func ("/scheme-keys/largest-elgamal", test_largest_elgamal);
  return g_test_run ();
}
