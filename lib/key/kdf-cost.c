/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An encrypted key says how much work its passphrase takes, and OpenSSL would
 * do it all, for hours if need be. What cannot be read here costs nothing,
 * because OpenSSL then refuses it. */
#include "key/item.h"

typedef STACK_OF (PKCS12_SAFEBAG) Bags;
typedef STACK_OF (PKCS7) Safes;

static void
bags_free (Bags *bags)
{
  sk_PKCS12_SAFEBAG_pop_free (bags, PKCS12_SAFEBAG_free);
}

static void
safes_free (Safes *safes)
{
  sk_PKCS7_pop_free (safes, PKCS7_free);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Bags, bags_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Safes, safes_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PBEPARAM, PBEPARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PBE2PARAM, PBE2PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PBKDF2PARAM, PBKDF2PARAM_free)

#define UNPACK(Type, algorithm) \
  ASN1_TYPE_unpack_sequence (ASN1_ITEM_rptr (Type), (algorithm)->parameter)

/* OpenSSL casts these to int, so one that is negative can be large too. */
static guint64
to_rounds (const ASN1_INTEGER *number)
{
  guint64 rounds;

  return ASN1_INTEGER_get_uint64 (&rounds, number) == 1 ? rounds : G_MAXUINT64;
}

static gboolean
spend (guint64 *left, guint64 rounds)
{
  if (rounds > *left)
    return FALSE;
  *left -= rounds;
  return TRUE;
}

static gboolean
spend_on_scrypt (guint64 *left, const X509_ALGOR *function)
{
#ifdef OPENSSL_NO_SCRYPT
  return TRUE;
#else
  SCRYPT_PARAMS *scrypt = UNPACK (SCRYPT_PARAMS, function);
  guint64 rounds;
  gboolean fits = !scrypt ||
      (g_uint64_checked_mul (&rounds, to_rounds (scrypt->costParameter),
           to_rounds (scrypt->blockSize)) &&
          g_uint64_checked_mul (
              &rounds, rounds, to_rounds (scrypt->parallelizationParameter)) &&
          spend (left, rounds));

  SCRYPT_PARAMS_free (scrypt);
  return fits;
#endif
}

static gboolean
spend_on_function (guint64 *left, const X509_ALGOR *function)
{
  if (OBJ_obj2nid (function->algorithm) == NID_id_scrypt)
    return spend_on_scrypt (left, function);

  g_autoptr (PBKDF2PARAM) pbkdf2 = UNPACK (PBKDF2PARAM, function);
  return !pbkdf2 || spend (left, to_rounds (pbkdf2->iter));
}

/* Goes by the shape of the parameters. PBMAC1 has the same as PBES2, and
 * OpenSSL also takes a bare PBKDF2 for a scheme. */
static gboolean
spend_on_scheme (guint64 *left, const X509_ALGOR *scheme)
{
  g_autoptr (PBE2PARAM) pbes2 = UNPACK (PBE2PARAM, scheme);
  g_autoptr (PBEPARAM) pbes1 = UNPACK (PBEPARAM, scheme);

  if (pbes1)
    return spend (left, to_rounds (pbes1->iter));
  return spend_on_function (left, pbes2 ? pbes2->keyfunc : scheme);
}

static gboolean
spend_on_key (guint64 *left, const X509_SIG *encrypted)
{
  const X509_ALGOR *scheme;

  X509_SIG_get0 (encrypted, &scheme, NULL);
  return spend_on_scheme (left, scheme);
}

static gboolean
spend_on_bags (guint64 *left, const Bags *outermost)
{
  g_autoptr (GPtrArray) lists = g_ptr_array_new ();

  g_ptr_array_add (lists, (gpointer) outermost);
  for (guint list = 0; list < lists->len; list++) {
    const Bags *bags = lists->pdata[list];

    for (gint i = 0; i < sk_PKCS12_SAFEBAG_num (bags); i++) {
      const PKCS12_SAFEBAG *bag = sk_PKCS12_SAFEBAG_value (bags, i);
      const X509_SIG *encrypted = PKCS12_SAFEBAG_get0_pkcs8 (bag);

      if (encrypted && !spend_on_key (left, encrypted))
        return FALSE;
      g_ptr_array_add (lists, (gpointer) PKCS12_SAFEBAG_get0_safes (bag));
    }
  }
  return TRUE;
}

static gboolean
spend_on_safe (guint64 *left, PKCS7 *safe, const gchar *passphrase)
{
  if (!safe->d.ptr)
    return TRUE;
  if (!PKCS7_type_is_encrypted (safe)) {
    g_autoptr (Bags) bags = PKCS12_unpack_p7data (safe);

    return spend_on_bags (left, bags);
  }
  if (!spend_on_scheme (left, safe->d.encrypted->enc_data->algorithm))
    return FALSE;

  /* PKCS#12 has two spellings of the empty passphrase. */
  g_autoptr (Bags) bags = PKCS12_unpack_p7encdata (safe, passphrase, -1);
  g_autoptr (Bags) other_bags =
      *passphrase ? NULL : PKCS12_unpack_p7encdata (safe, NULL, 0);
  return spend_on_bags (left, bags) && spend_on_bags (left, other_bags);
}

static gboolean
spend_on_pkcs12 (guint64 *left, const PKCS12 *pkcs12, const gchar *passphrase)
{
  g_autoptr (Safes) safes = PKCS12_unpack_authsafes (pkcs12);
  const X509_ALGOR *mac;
  const ASN1_INTEGER *mac_rounds;

  PKCS12_get0_mac (NULL, &mac, NULL, &mac_rounds, pkcs12);
  if ((mac && !spend_on_scheme (left, mac)) ||
      (mac_rounds && !spend (left, to_rounds (mac_rounds))))
    return FALSE;
  for (gint i = 0; i < sk_PKCS7_num (safes); i++)
    if (!spend_on_safe (left, sk_PKCS7_value (safes, i), passphrase))
      return FALSE;
  return TRUE;
}

gboolean
flowsig_item_unlocks_within (
    const FlowsigItem *item, const gchar *passphrase, guint64 rounds)
{
  if (item->encrypted_pkcs8)
    return spend_on_key (&rounds, item->encrypted_pkcs8);
  return !item->pkcs12 || spend_on_pkcs12 (&rounds, item->pkcs12, passphrase);
}
