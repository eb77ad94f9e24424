/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key is a DER SEQUENCE of INTEGERs: the version, the public numbers and, in
 * a private key, the secret ones. docs/schemes.md lists them. */
#include "scheme/gmp/native.h"

#include "base/error.h"
#include "base/secret.h"

#include <openssl/rand.h>

#define VERSION 1
#define MAX_NUMBERS 300
#define MAX_TAG_SIZE 8

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ASN1_OBJECT, ASN1_OBJECT_free)

GBytes *
flowsig_numbers_new (gsize count, FlowsigNumber **numbers)
{
  return flowsig_secret_new (
      count * sizeof (FlowsigNumber), (guint8 **) numbers);
}

static void
put_integer (guint8 **cursor, const FlowsigNumber *number)
{
  /* A leading zero bit keeps it positive. */
  gsize size = flowsig_number_bits (number) / 8 + 1;
  gsize digits = MIN (size, sizeof (FlowsigNumber));

  ASN1_put_object (cursor, 0, (gint) size, V_ASN1_INTEGER, V_ASN1_UNIVERSAL);
  flowsig_number_write (number, *cursor + size - digits, digits);
  *cursor += size;
}

static GBytes *
encode (const FlowsigNumber *numbers, gsize count)
{
  static const FlowsigNumber version = { { VERSION } };
  guint8 *start;
  g_autoptr (GBytes) buffer = flowsig_secret_new (
      (count + 2) * (sizeof (FlowsigNumber) + MAX_TAG_SIZE), &start);
  guint8 *body = start + MAX_TAG_SIZE;
  guint8 *end = body;

  put_integer (&end, &version);
  for (gsize i = 0; i < count; i++)
    put_integer (&end, &numbers[i]);

  gint body_size = (gint) (end - body);
  start = end - ASN1_object_size (1, body_size, V_ASN1_SEQUENCE);
  guint8 *cursor = start;
  ASN1_put_object (&cursor, 1, body_size, V_ASN1_SEQUENCE, V_ASN1_UNIVERSAL);
  return flowsig_secret_copy (start, (gsize) (end - start));
}

/* Lenient, because the caller encodes the result again and compares. Returns
 * how many numbers there are, the version included. */
static gsize
decode (FlowsigSlice der, FlowsigNumber *numbers, gboolean *too_large)
{
  const guint8 *cursor = der.data;
  const guint8 *end = cursor + der.size;
  gsize count = 0;
  glong size;
  gint tag, class;

  if (ASN1_get_object (&cursor, &size, &tag, &class, end - cursor) !=
      V_ASN1_CONSTRUCTED)
    return 0;
  while (cursor < end && count < MAX_NUMBERS &&
      ASN1_get_object (&cursor, &size, &tag, &class, end - cursor) == 0) {
    gsize digits = MIN ((gsize) size, sizeof (FlowsigNumber));

    *too_large |=
        (gsize) size > digits + 1 || ((gsize) size > digits && *cursor != 0);
    cursor += size;
    flowsig_number_read (&numbers[count++], cursor - digits, digits);
  }
  return count;
}

static GBytes *
wrap_public (const FlowsigScheme *scheme, GBytes *contents)
{
  g_autoptr (X509_PUBKEY) info = X509_PUBKEY_new ();
  g_autoptr (ASN1_OBJECT) oid = OBJ_txt2obj (scheme->oid, 1);
  gsize size = g_bytes_get_size (contents);
  guint8 *copy = OPENSSL_memdup (g_bytes_get_data (contents, NULL), size);

  if (!info || !oid || !copy ||
      X509_PUBKEY_set0_param (
          info, oid, V_ASN1_UNDEF, NULL, copy, (gint) size) != 1) {
    OPENSSL_free (copy);
    return NULL;
  }
  oid = NULL;

  guint8 *der = NULL;
  gint der_size = i2d_X509_PUBKEY (info, &der);
  GBytes *result = der_size > 0 ? g_bytes_new (der, (gsize) der_size) : NULL;
  OPENSSL_free (der);
  return result;
}

gboolean
flowsig_native_adopt (FlowsigMaterial *material, const FlowsigNumber *numbers,
    gsize count, GError **error)
{
  gsize n_public;

  if (!material->scheme->load (material, numbers, count, &n_public, error))
    return FALSE;

  g_autoptr (GBytes) public_numbers = encode (numbers, n_public);
  material->public_der = wrap_public (material->scheme, public_numbers);
  if (!material->public_der)
    return flowsig_fail_openssl (error, "encode the public key");
  if (!material->is_private)
    return TRUE;

  material->private_numbers = encode (numbers, count);

  if (!flowsig_sha256 ("flowsig signing seed",
          flowsig_slice_of (material->private_numbers), (FlowsigSlice){ 0 },
          material->signing_seed))
    return flowsig_fail_openssl (error, "hash the key");
  return TRUE;
}

gboolean
flowsig_native_decode (
    FlowsigMaterial *material, FlowsigSlice der, GError **error)
{
  FlowsigNumber *numbers;
  g_autoptr (GBytes) storage = flowsig_numbers_new (MAX_NUMBERS, &numbers);
  gboolean too_large = FALSE;
  gsize count = decode (der, numbers, &too_large);

  if (count > 0 && flowsig_number_to_uint (&numbers[0]) > VERSION)
    return flowsig_fail (error, BAD_KEY,
        "this %s key is in a newer format; upgrade flowsig",
        material->scheme->name);

  if (too_large)
    return flowsig_fail (error, LIMIT,
        "this %s key is too large; use %d bits or fewer",
        material->scheme->name, FLOWSIG_MAX_BITS);

  g_autoptr (GBytes) canonical =
      count > 1 ? encode (numbers + 1, count - 1) : NULL;
  if (!canonical || g_bytes_get_size (canonical) != der.size ||
      CRYPTO_memcmp (g_bytes_get_data (canonical, NULL), der.data, der.size) !=
          0)
    return flowsig_material_refuse (
        material, "its numbers cannot be read", error);
  return flowsig_native_adopt (material, numbers + 1, count - 1, error);
}

PKCS8_PRIV_KEY_INFO *
flowsig_native_export_private (const FlowsigMaterial *material)
{
  g_autoptr (PKCS8_PRIV_KEY_INFO) info = PKCS8_PRIV_KEY_INFO_new ();
  g_autoptr (ASN1_OBJECT) oid = OBJ_txt2obj (material->scheme->oid, 1);
  gsize size = g_bytes_get_size (material->private_numbers);
  guint8 *copy =
      OPENSSL_memdup (g_bytes_get_data (material->private_numbers, NULL), size);

  if (!info || !oid || !copy ||
      PKCS8_pkey_set0 (info, oid, 0, V_ASN1_UNDEF, NULL, copy, (gint) size) !=
          1) {
    OPENSSL_clear_free (copy, size);
    return NULL;
  }
  oid = NULL;
  return g_steal_pointer (&info);
}

/* EVP_sha256() and its like are looked up at each use. `kept` keeps the first
 * look-up that succeeds, for the life of the process. */
static EVP_MD_CTX *
absorb (EVP_MD **kept, const gchar *name, const gchar *label,
    FlowsigSlice first, FlowsigSlice second)
{
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();

  if (!g_atomic_pointer_get (kept)) {
    EVP_MD *fetched = EVP_MD_fetch (NULL, name, NULL);

    if (!g_atomic_pointer_compare_and_exchange (kept, NULL, fetched))
      EVP_MD_free (fetched);
  }

  const EVP_MD *type = g_atomic_pointer_get (kept);
  if (!type || !ctx || EVP_DigestInit_ex (ctx, type, NULL) != 1 ||
      EVP_DigestUpdate (ctx, label, strlen (label) + 1) != 1 ||
      EVP_DigestUpdate (ctx, first.data, first.size) != 1 ||
      EVP_DigestUpdate (ctx, second.data, second.size) != 1)
    return NULL;
  return g_steal_pointer (&ctx);
}

gboolean
flowsig_sha256 (const gchar *label, FlowsigSlice first, FlowsigSlice second,
    guint8 digest[32])
{
  static EVP_MD *type;
  g_autoptr (EVP_MD_CTX) ctx = absorb (&type, "SHA256", label, first, second);

  return ctx && EVP_DigestFinal_ex (ctx, digest, NULL) == 1;
}

gboolean
flowsig_shake256 (const gchar *label, FlowsigSlice first, FlowsigSlice second,
    guint8 *output, gsize size)
{
  static EVP_MD *type;
  g_autoptr (EVP_MD_CTX) ctx = absorb (&type, "SHAKE256", label, first, second);

  return ctx && EVP_DigestFinalXOF (ctx, output, size) == 1;
}

gboolean
flowsig_hash_to_range (
    const gchar *label, FlowsigSlice input, mpz_srcptr n, mpz_ptr result)
{
  guint8 bytes[sizeof (FlowsigNumber) + 16];
  gsize size = mpz_sizeinbase (n, 2) / 8 + 16;

  if (!flowsig_shake256 (label, input, (FlowsigSlice){ 0 }, bytes, size))
    return FALSE;
  mpz_import (result, size / 8, 1, 8, 1, 0, bytes);
  mpz_mod (result, result, n);
  return TRUE;
}

GBytes *
flowsig_signing_random (const FlowsigMaterial *material, FlowsigSlice message,
    gsize size, GError **error)
{
  guint8 seeds[2][sizeof material->signing_seed];
  guint8 *output;
  g_autoptr (GBytes) random = flowsig_secret_new (size, &output);

  memcpy (seeds[0], material->signing_seed, sizeof seeds[0]);
  gboolean made = RAND_priv_bytes (seeds[1], sizeof seeds[1]) == 1 &&
      flowsig_shake256 ("flowsig signing random",
          (FlowsigSlice){ seeds, sizeof seeds }, message, output, size);
  OPENSSL_cleanse (seeds, sizeof seeds);

  if (!made) {
    flowsig_set_openssl_error (error, "make random numbers");
    return NULL;
  }
  return g_steal_pointer (&random);
}
