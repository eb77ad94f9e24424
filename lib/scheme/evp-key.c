/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making and adopting the keys of OpenSSL's schemes. */
#include "base/error.h"
#include "scheme/evp.h"
#include "scheme/multiples.h"

#include <openssl/core_names.h>

static gint
report (EVP_PKEY_CTX *ctx)
{
  flowsig_key_spec_report (EVP_PKEY_CTX_get_app_data (ctx));
  return 1;
}

EVP_PKEY *
flowsig_evp_generate (EVP_PKEY_CTX *ctx, gboolean group_only,
    const OSSL_PARAM *params, const FlowsigKeySpec *spec)
{
  g_autoptr (EVP_PKEY_CTX) owned = ctx;
  EVP_PKEY *pkey = NULL;

  if (!owned ||
      (group_only ? EVP_PKEY_paramgen_init (owned)
                  : EVP_PKEY_keygen_init (owned)) != 1 ||
      (params && EVP_PKEY_CTX_set_params (owned, params) != 1))
    return NULL;
  EVP_PKEY_CTX_set_app_data (owned, (gpointer) spec);
  EVP_PKEY_CTX_set_cb (owned, report);
  return EVP_PKEY_generate (owned, &pkey) == 1 ? pkey : NULL;
}

gboolean
flowsig_evp_adopt_generated (
    FlowsigMaterial *material, EVP_PKEY *pkey, GError **error)
{
  g_autoptr (EVP_PKEY) owned = pkey;

  if (!owned)
    return flowsig_evp_fail (material, "generate a key", error);
  return material->scheme->adopt (material, owned, error);
}

gboolean
flowsig_evp_generate_fixed (
    FlowsigMaterial *material, const FlowsigKeySpec *spec, GError **error)
{
  const FlowsigScheme *scheme = material->scheme;

  /* The default scheme has not been looked up by its name. */
  if (!flowsig_check_fips (scheme->name, scheme->openssl_types[0], error) ||
      (scheme->is_available && !scheme->is_available (error)))
    return FALSE;
  if (spec->bits != 0 && spec->bits != scheme->only_bits)
    return flowsig_fail (error, SETTING,
        "%s keys always have %u bits; leave the size out", scheme->name,
        scheme->only_bits);

  const OSSL_PARAM params[] = { OSSL_PARAM_construct_utf8_string (
                                    OSSL_PKEY_PARAM_GROUP_NAME,
                                    (gchar *) scheme->curve, 0),
    OSSL_PARAM_END };
  return flowsig_evp_adopt_generated (material,
      flowsig_evp_generate (
          EVP_PKEY_CTX_new_from_name (NULL, scheme->openssl_types[0], NULL),
          FALSE, scheme->curve ? params : NULL, spec),
      error);
}

gboolean
flowsig_evp_adopt (FlowsigMaterial *material, EVP_PKEY *pkey,
    const gchar *digest, GError **error)
{
  g_autoptr (EVP_PKEY_CTX) ctx = EVP_PKEY_CTX_new_from_pkey (NULL, pkey, NULL);
  guint8 *der = NULL;

  if (!ctx || EVP_PKEY_public_check (ctx) != 1)
    return flowsig_material_refuse (
        material, "it fails OpenSSL's checks", error);

  gint size = i2d_PUBKEY (pkey, &der);
  if (size <= 0)
    return flowsig_fail_openssl (error, "encode the public key");
  material->public_der = g_bytes_new (der, (gsize) size);
  OPENSSL_free (der);

  if (EVP_PKEY_up_ref (pkey) != 1)
    return flowsig_fail_openssl (error, "keep the key");
  material->state = pkey;
  material->evp = g_new0 (FlowsigEvp, 1);
  material->evp->digest = digest;
  material->bits = (guint) EVP_PKEY_get_bits (pkey);
  return TRUE;
}

void
flowsig_evp_clear (FlowsigMaterial *material)
{
  EVP_MD_CTX_free (material->evp->signing);
  EVP_MD_CTX_free (material->evp->verifying);
  OSSL_PARAM_free (material->evp->params);
  g_clear_pointer (&material->evp->multiples, flowsig_multiples_unref);
  g_clear_pointer (&material->evp, g_free);
  EVP_PKEY_free (g_steal_pointer (&material->state));
}
