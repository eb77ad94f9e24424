/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A certificate's names, and what it may be used for. */
#include "base/printable.h"
#include "key/certificate.h"

#include <openssl/x509v3.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GENERAL_NAMES, GENERAL_NAMES_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (NAME_CONSTRAINTS, NAME_CONSTRAINTS_free)

static void
add_name (GPtrArray *names, const ASN1_STRING *string)
{
  guint8 *utf8 = NULL;
  gint size = ASN1_STRING_to_UTF8 (&utf8, string);

  /* A zero byte would make "a\0b" read as "a". */
  if (size > 0 && !memchr (utf8, 0, (gsize) size))
    g_ptr_array_add (names, g_strndup ((gchar *) utf8, (gsize) size));
  OPENSSL_free (utf8);
}

/* The DNS names or, without any, the common names. Whatever is shown, matched
 * or held to constraints comes from this one list. */
static GPtrArray *
list_names (const X509 *sender)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GENERAL_NAMES) alternatives =
      X509_get_ext_d2i (sender, NID_subject_alt_name, NULL, NULL);
  const X509_NAME *subject = X509_get_subject_name (sender);
  gboolean has_dns_name = FALSE;

  for (gint i = 0; i < sk_GENERAL_NAME_num (alternatives); i++) {
    const GENERAL_NAME *name = sk_GENERAL_NAME_value (alternatives, i);

    if (name->type == GEN_DNS) {
      has_dns_name = TRUE;
      add_name (names, name->d.dNSName);
    }
  }
  for (gint i = -1; !has_dns_name &&
       (i = X509_NAME_get_index_by_NID (subject, NID_commonName, i)) >= 0;)
    add_name (
        names, X509_NAME_ENTRY_get_data (X509_NAME_get_entry (subject, i)));
  return names;
}

gchar *
flowsig_sender_find_name (const X509 *sender)
{
  g_autoptr (GPtrArray) names = list_names (sender);

  return names->len > 0 ? flowsig_printable (names->pdata[0]) : NULL;
}

gboolean
flowsig_sender_has_name (const X509 *sender, const gchar *expected)
{
  g_autoptr (GPtrArray) names = list_names (sender);
  gsize size = strlen (expected);

  for (guint i = 0; i < names->len; i++) {
    const gchar *name = names->pdata[i];

    if (size > 1 && expected[0] == '.' && strlen (name) > size)
      name += strlen (name) - size;
    if (g_ascii_strcasecmp (name, expected) == 0)
      return TRUE;
  }
  return FALSE;
}

static gsize
without_final_dots (const gchar *name, gsize size)
{
  while (size > 0 && name[size - 1] == '.')
    size--;
  return size;
}

/* RFC 5280, 4.2.1.10: the base, with any labels added on its left. */
static gboolean
is_under (const gchar *name, const ASN1_STRING *subtree)
{
  const gchar *base = (const gchar *) ASN1_STRING_get0_data (subtree);
  gsize base_size =
      without_final_dots (base, (gsize) ASN1_STRING_length (subtree));
  gsize size = without_final_dots (name, strlen (name));

  if (base_size == 0 || size < base_size)
    return base_size == 0;

  const gchar *tail = name + size - base_size;
  return g_ascii_strncasecmp (tail, base, base_size) == 0 &&
      (tail == name || base[0] == '.' || tail[-1] == '.');
}

/* `if_none` is the answer when no subtree is about DNS names. */
static gboolean
is_under_any (const gchar *name, const STACK_OF (GENERAL_SUBTREE) *subtrees,
    gboolean if_none)
{
  for (gint i = 0; i < sk_GENERAL_SUBTREE_num (subtrees); i++) {
    const GENERAL_NAME *base = sk_GENERAL_SUBTREE_value (subtrees, i)->base;

    if (base->type != GEN_DNS)
      continue;
    if (is_under (name, base->d.dNSName))
      return TRUE;
    if_none = FALSE;
  }
  return if_none;
}

/* OpenSSL passes over a common name that does not look like a host's. */
gboolean
flowsig_sender_obeys (const X509 *sender, const X509 *issuer)
{
  gint found;
  g_autoptr (NAME_CONSTRAINTS) constraints =
      X509_get_ext_d2i (issuer, NID_name_constraints, &found, NULL);

  if (!constraints)
    return found == -1;

  g_autoptr (GPtrArray) names = list_names (sender);
  for (guint i = 0; i < names->len; i++)
    if (!is_under_any (names->pdata[i], constraints->permittedSubtrees, TRUE) ||
        is_under_any (names->pdata[i], constraints->excludedSubtrees, FALSE))
      return FALSE;
  return TRUE;
}

/* CA:TRUE alone tells nothing: 'openssl req -x509' writes it into every
 * certificate, even with -CA. */
gboolean
flowsig_certificate_is_ca (X509 *certificate)
{
  guint32 flags = X509_get_extension_flags (certificate);

  return (flags & EXFLAG_CA) &&
      (((flags & EXFLAG_KUSAGE) &&
           (X509_get_key_usage (certificate) & KU_KEY_CERT_SIGN)) ||
          X509_get_pathlen (certificate) >= 0 ||
          X509_get_ext_by_NID (certificate, NID_name_constraints, -1) >= 0);
}

gboolean
flowsig_certificate_suits_devices (X509 *certificate)
{
  return (X509_get_extended_key_usage (certificate) &
             (XKU_SSL_SERVER | XKU_SSL_CLIENT | XKU_ANYEKU)) != 0;
}

const gchar *
flowsig_sender_check_purpose (X509 *sender)
{
  if (flowsig_certificate_is_ca (sender))
    return "it is a CA's, not a sender's";
  if (!(X509_get_key_usage (sender) & KU_DIGITAL_SIGNATURE))
    return "its key usage does not allow signatures";
  if (!flowsig_certificate_suits_devices (sender))
    return "its extended key usage has neither serverAuth nor clientAuth";
  return NULL;
}
