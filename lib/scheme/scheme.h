/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signature scheme. The trusted key chooses it, never a packet. */
#pragma once

#include "base/bytes.h"
#include "base/openssl.h"

#include <flowsig/key.h>

/* For schemes whose strength is the size of a modulus. */
#define FLOWSIG_MIN_BITS 2048
#define FLOWSIG_DEFAULT_BITS 3072
#define FLOWSIG_MAX_BITS 8192

typedef struct _FlowsigScheme FlowsigScheme;
typedef struct _FlowsigNumber FlowsigNumber;

/* What kind of key to make. Zero is the default for each member. */
typedef struct
{
  guint bits;
  /* FFS's t, and its k times t. */
  guint rounds;
  guint challenge_bits;
  /* Lets the benchmark have keys that are too small to be safe. */
  gboolean allow_weak;
  FlowsigProgressFunc progress;
  gpointer user_data;
  /* ElGamal's safe prime, in place of the standard one of that size. */
  const BIGNUM *prime;
} FlowsigKeySpec;

void flowsig_key_spec_report (const FlowsigKeySpec *spec);

/* A validated key, as its scheme holds it. Threads share it read-only. */
typedef struct
{
  const FlowsigScheme *scheme;
  gpointer state;
  gboolean is_private;
  gboolean allow_weak;
  guint bits;
  gsize signature_size;
  /* More than 1 if signatures can be checked a level at a time. */
  guint levels;
  /* The key's one DER SubjectPublicKeyInfo, however it was saved. */
  GBytes *public_der;

  /* Only in a key of a scheme of OpenSSL's. */
  struct _FlowsigEvp *evp;
  /* Signs for a key in hardware, whose `state` is only the public half. */
  struct _FlowsigToken *token;

  /* Only in a private key of a scheme on GMP. */
  GBytes *private_numbers;
  guint8 signing_seed[32];
} FlowsigMaterial;

/* `generate`, `adopt` and `load` find `scheme`, `is_private` and `allow_weak`
 * set, and fill in the rest. Whatever they leave is cleared after a failure. */
struct _FlowsigScheme
{
  const gchar *name;
  gboolean has_rounds;
  /* Roughly how many P-256 checks one of its own is worth, with a key of the
   * default size. Left out if it is no more than one. */
  guint check_cost;
  /* One wrong signature can give away the key, so each is verified first. */
  gboolean faults_leak_key;

  /* A scheme of OpenSSL's has its names for the key type, and `adopt`. If its
   * keys have only one size, flowsig_evp_generate_fixed() reads the next two.
   */
  const gchar *openssl_types[2];
  guint only_bits;
  const gchar *curve;
  gboolean (*adopt) (FlowsigMaterial *material, EVP_PKEY *pkey, GError **error);

  /* One that an older OpenSSL lacks also has the identifier in its key files,
   * and a check that says what is missing. */
  const gchar *recent_oid;
  gboolean (*is_available) (GError **error);

  /* A scheme on GMP has an object identifier, `free_state`, and `load`, which
   * also says how many of the numbers are public. */
  const gchar *oid;
  gboolean (*load) (FlowsigMaterial *material, const FlowsigNumber *numbers,
      gsize count, gsize *n_public, GError **error);
  GDestroyNotify free_state;

  gboolean (*generate) (
      FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error);

  /* A signature has signature_size bytes, and only one encoding verifies. */
  gboolean (*sign) (const FlowsigMaterial *material, FlowsigSlice message,
      guint8 *signature, GError **error);
  gboolean (*verify) (const FlowsigMaterial *material, FlowsigSlice message,
      const guint8 *signature);
  /* With several levels, `verify` checks the first, and this any other. */
  gboolean (*verify_level) (
      const FlowsigMaterial *material, const guint8 *signature, guint level);
};

extern const FlowsigScheme flowsig_ecdsa_scheme;
extern const FlowsigScheme flowsig_ed25519_scheme;
extern const FlowsigScheme flowsig_effs_scheme;
extern const FlowsigScheme flowsig_rsa_scheme;
extern const FlowsigScheme flowsig_dsa_scheme;
extern const FlowsigScheme flowsig_rabin_scheme;
extern const FlowsigScheme flowsig_elgamal_scheme;
extern const FlowsigScheme flowsig_ffs_scheme;
extern const FlowsigScheme flowsig_mldsa_scheme;

/* In FIPS mode, only a provider may sign and verify. `type` is OpenSSL's name
 * or identifier for the key, or NULL for a scheme on GMP. */
gboolean flowsig_check_fips (
    const gchar *name, const gchar *type, GError **error);

const FlowsigScheme *flowsig_scheme_by_name (const gchar *name, GError **error);
const FlowsigScheme *flowsig_scheme_for_pkey (
    const EVP_PKEY *pkey, GError **error);

/* Sets `scheme` to the one on GMP that has this identifier, or to NULL. FALSE
 * if it identifies a scheme that the OpenSSL in use lacks, or one that FIPS
 * mode rules out. */
gboolean flowsig_scheme_for_oid (
    const ASN1_OBJECT *oid, const FlowsigScheme **scheme, GError **error);

gboolean flowsig_material_check_bits (
    const FlowsigMaterial *material, guint bits, GError **error);

/* Sets an error that says why the key is not valid, and returns FALSE. */
gboolean flowsig_material_refuse (
    const FlowsigMaterial *material, const gchar *why, GError **error);

/* NULL on failure. */
PKCS8_PRIV_KEY_INFO *flowsig_material_export (const FlowsigMaterial *material);

void flowsig_material_clear (FlowsigMaterial *material);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FlowsigMaterial, flowsig_material_clear)
