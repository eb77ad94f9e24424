/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/error.h"
#include "base/secret.h"
#include "token/module.h"

#include <openssl/core_names.h>
#include <openssl/provider.h>
#include <openssl/rsa.h>

static gboolean
may_try_pin (const FlowsigToken *token, GError **error)
{
  if (g_slist_find_custom (
          token->module->refused, token->attempt, (GCompareFunc) g_strcmp0))
    return flowsig_fail (error, PASSPHRASE,
        "the PIN was wrong or missing before, and this process will not risk "
        "locking the hardware with it again; give the right one");
  return TRUE;
}

/* By way of DER, so that the key is checked, named and used for verifying just
 * as its public key file would be. */
static gboolean
read_public_half (const EVP_PKEY *pkey, X509_PUBKEY **info, GError **error)
{
  guint8 *der = NULL;
  gint size = i2d_PUBKEY (pkey, &der);
  const guint8 *cursor = der;

  *info = size > 0 ? d2i_X509_PUBKEY (NULL, &cursor, size) : NULL;
  OPENSSL_free (der);
  if (!*info)
    return flowsig_fail (error, BAD_KEY,
        "the hardware does not give this key's public half; store the public "
        "key "
        "beside it, under the same id and label");
  return TRUE;
}

FlowsigToken *
flowsig_token_open (FlowsigModule *module, const gchar *uri, const gchar *pin,
    X509_PUBKEY **public_half, GError **error)
{
  g_autoptr (FlowsigToken) token = g_new0 (FlowsigToken, 1);

  token->module = module;
  token->pin = g_strdup (pin);
  token->attempt = g_compute_hmac_for_string (G_CHECKSUM_SHA256,
      (const guchar *) uri, strlen (uri), pin ? pin : "", -1);

  flowsig_module_enter (token);
  gboolean opened = may_try_pin (token, error) &&
      flowsig_module_load_key (token, uri, error) &&
      read_public_half (token->pkey, public_half, error);
  flowsig_module_leave (token);
  if (!opened)
    return NULL;

  const OSSL_PROVIDER *provider = EVP_PKEY_get0_provider (token->pkey);
  if (provider)
    token->properties =
        g_strconcat ("?provider=", OSSL_PROVIDER_get0_name (provider), NULL);
  return g_steal_pointer (&token);
}

void
flowsig_token_free (FlowsigToken *token)
{
  if (token->pin)
    flowsig_secret_free (token->pin, strlen (token->pin));
  token->pin = NULL;
  flowsig_module_enter (token);
  flowsig_module_clear_key (token);
  flowsig_module_leave (token);
  g_free (token->properties);
  g_free (token->attempt);
  g_free (token);
}

/* Only RSA-PSS has parameters, and an engine cannot take them as they are. */
static gboolean
set_padding (EVP_PKEY_CTX *ctx, const OSSL_PARAM *params)
{
  const OSSL_PARAM *salt =
      OSSL_PARAM_locate_const (params, OSSL_SIGNATURE_PARAM_PSS_SALTLEN);
  gint salt_size;

  if (!salt)
    return TRUE;
  if (OSSL_PARAM_get_int (salt, &salt_size) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding (ctx, RSA_PKCS1_PSS_PADDING) <= 0)
    return FALSE;

  /* A TPM chooses these itself. The first signature finds out if it chose well.
   */
  EVP_PKEY_CTX_set_rsa_mgf1_md (ctx, EVP_sha256 ());
  EVP_PKEY_CTX_set_rsa_pss_saltlen (ctx, salt_size);
  ERR_clear_error ();
  return TRUE;
}

static gboolean
sign_in_module (const FlowsigToken *token, const gchar *digest,
    const OSSL_PARAM *params, FlowsigSlice message, guint8 *signature,
    gsize *size, GError **error)
{
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();
  EVP_PKEY_CTX *pkey_ctx;

  if (ctx &&
      EVP_DigestSignInit_ex (ctx, &pkey_ctx, digest, token->context,
          token->properties, token->pkey, NULL) == 1 &&
      set_padding (pkey_ctx, params) &&
      EVP_DigestSign (ctx, signature, size, message.data, message.size) == 1)
    return TRUE;

  FlowsigDiagnosis diagnosis = flowsig_diagnose ();
  if (flowsig_blame_pin (token, &diagnosis, error))
    return FALSE;
  return flowsig_fail (error, CRYPTO,
      "the hardware did not sign (%s); check that it is still connected, and "
      "that the key may sign with SHA-256 (RSA keys with PSS)",
      diagnosis.reason);
}

gboolean
flowsig_token_sign (FlowsigToken *token, const gchar *digest,
    const OSSL_PARAM *params, FlowsigSlice message, guint8 *signature,
    gsize *size, GError **error)
{
  flowsig_module_enter (token);
  gboolean done = may_try_pin (token, error) &&
      sign_in_module (token, digest, params, message, signature, size, error);
  flowsig_module_leave (token);
  return done;
}
