/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheme/scheme.h"

#include "base/error.h"
#include "base/printable.h"
#include "scheme/evp.h"
#include "scheme/gmp/native.h"
#include "token/token.h"

/* The smallest key in Wong and Lam's paper. */
#define MIN_WEAK_BITS 384
#define WEAK_BITS_STEP 64

static const FlowsigScheme *const schemes[] = {
  &flowsig_ecdsa_scheme,
  &flowsig_ed25519_scheme,
  &flowsig_effs_scheme,
  &flowsig_rsa_scheme,
  &flowsig_dsa_scheme,
  &flowsig_rabin_scheme,
  &flowsig_elgamal_scheme,
  &flowsig_ffs_scheme,
  &flowsig_mldsa_scheme,
};

static gchar *
list_schemes (void)
{
  GString *names = g_string_new (NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++)
    g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", schemes[i]->name);
  return g_string_free (names, FALSE);
}

gboolean
flowsig_check_fips (const gchar *name, const gchar *type, GError **error)
{
  if (!EVP_default_properties_is_fips_enabled (NULL))
    return TRUE;
  if (!type)
    return flowsig_fail (error, BAD_KEY,
        "OpenSSL is in FIPS mode, and %s keys would go round its FIPS "
        "provider; use an ecdsa-p256 or rsa key",
        name);

  ERR_set_mark ();
  EVP_KEYMGMT *keys = EVP_KEYMGMT_fetch (NULL, type, NULL);
  gboolean found = keys != NULL;
  ERR_pop_to_mark ();
  EVP_KEYMGMT_free (keys);

  return found ||
      flowsig_fail (error, BAD_KEY,
          "OpenSSL is in FIPS mode, and has no FIPS provider for %s keys; see "
          "that 'openssl list -providers' shows one, and use an ecdsa-p256 or "
          "rsa key",
          name);
}

const FlowsigScheme *
flowsig_scheme_by_name (const gchar *name, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++)
    if (g_ascii_strcasecmp (name, schemes[i]->name) == 0)
      return flowsig_check_fips (
                 schemes[i]->name, schemes[i]->openssl_types[0], error)
          ? schemes[i]
          : NULL;

  g_autofree gchar *shown = flowsig_printable (name);
  g_autofree gchar *names = list_schemes ();
  return flowsig_fail_null (error, SETTING,
      "there is no scheme '%s'; choose one of %s", shown, names);
}

const FlowsigScheme *
flowsig_scheme_for_pkey (const EVP_PKEY *pkey, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (schemes[i]->openssl_types); j++)
      if (schemes[i]->openssl_types[j] &&
          EVP_PKEY_is_a (pkey, schemes[i]->openssl_types[j]))
        return schemes[i];

  const gchar *type = EVP_PKEY_get0_type_name (pkey);
  g_autofree gchar *names = list_schemes ();
  return flowsig_fail_null (error, BAD_KEY,
      "%s keys are not supported; use one of %s, as from 'flowsig keygen NAME'",
      type ? type : "such", names);
}

gboolean
flowsig_scheme_for_oid (
    const ASN1_OBJECT *oid, const FlowsigScheme **scheme, GError **error)
{
  gchar dotted[80] = "";

  *scheme = NULL;
  OBJ_obj2txt (dotted, sizeof dotted, oid, 1);
  for (gsize i = 0; i < G_N_ELEMENTS (schemes); i++) {
    if (g_strcmp0 (dotted, schemes[i]->recent_oid) == 0)
      return schemes[i]->is_available (error);
    if (g_strcmp0 (dotted, schemes[i]->oid) == 0)
      *scheme = schemes[i];
  }

  return *scheme ? flowsig_check_fips ((*scheme)->name, NULL, error)
                 : flowsig_check_fips ("such", dotted, error);
}

void
flowsig_key_spec_report (const FlowsigKeySpec *spec)
{
  if (spec->progress)
    spec->progress (spec->user_data);
}

gboolean
flowsig_material_check_bits (
    const FlowsigMaterial *material, guint bits, GError **error)
{
  if (bits < (material->allow_weak ? MIN_WEAK_BITS : FLOWSIG_MIN_BITS))
    return flowsig_fail (error, BAD_KEY,
        "%s keys of %u bits are too weak; use %d bits or more (the default is "
        "%d)",
        material->scheme->name, bits, FLOWSIG_MIN_BITS, FLOWSIG_DEFAULT_BITS);
  if (bits < FLOWSIG_MIN_BITS && bits % WEAK_BITS_STEP != 0)
    return flowsig_fail (error, SETTING,
        "the size of a weak key is a multiple of %d bits, which %u is not",
        WEAK_BITS_STEP, bits);
  if (bits > FLOWSIG_MAX_BITS)
    return flowsig_fail (error, LIMIT,
        "%s keys of %u bits are too large; use %d bits or fewer",
        material->scheme->name, bits, FLOWSIG_MAX_BITS);
  return TRUE;
}

gboolean
flowsig_material_refuse (
    const FlowsigMaterial *material, const gchar *why, GError **error)
{
  return flowsig_fail (error, BAD_KEY,
      "the %s key is not valid, because %s; copy it again, or make a new one",
      material->scheme->name, why);
}

PKCS8_PRIV_KEY_INFO *
flowsig_material_export (const FlowsigMaterial *material)
{
  return material->scheme->oid ? flowsig_native_export_private (material)
                               : EVP_PKEY2PKCS8 (material->state);
}

void
flowsig_material_clear (FlowsigMaterial *material)
{
  g_clear_pointer (&material->token, flowsig_token_free);
  if (material->evp)
    flowsig_evp_clear (material);
  else if (material->state)
    material->scheme->free_state (g_steal_pointer (&material->state));
  g_clear_pointer (&material->public_der, g_bytes_unref);
  g_clear_pointer (&material->private_numbers, g_bytes_unref);
  OPENSSL_cleanse (material->signing_seed, sizeof material->signing_seed);
}
