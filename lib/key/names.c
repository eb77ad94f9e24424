/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "key/names.h"

#include "base/printable.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>
#include <string.h>

/* Keeps a serial number apart from every other kind of name. */
#define SERIAL_PREFIX "serialNumber="

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GENERAL_NAMES, GENERAL_NAMES_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (NAME_CONSTRAINTS, NAME_CONSTRAINTS_free)

typedef STACK_OF (GENERAL_SUBTREE) Subtrees;

typedef struct
{
  /* 4 or 16; or 0 for what is no address. */
  gsize size;
  guint8 bytes[16];
} Address;

/* ::ffff:192.0.2.7 is 192.0.2.7. */
static Address
address_of (const guint8 *bytes, gsize size)
{
  static const guint8 mapped[12] = { [10] = 0xff, 0xff };
  gsize skipped = size == 16 && memcmp (bytes, mapped, sizeof mapped) == 0
      ? sizeof mapped
      : 0;
  Address address = { size == 4 || size == 16 ? size - skipped : 0 };

  if (address.size > 0)
    memcpy (address.bytes, bytes + skipped, address.size);
  return address;
}

static Address
address_parse (const gchar *text)
{
  gboolean in_brackets = text[0] == '[' && g_str_has_suffix (text, "]");
  g_autofree gchar *inner =
      in_brackets ? g_strndup (text + 1, strlen (text) - 2) : NULL;
  guint8 bytes[16];

  if (inet_pton (AF_INET, text, bytes) == 1)
    return address_of (bytes, 4);
  return inet_pton (AF_INET6, inner ? inner : text, bytes) == 1
      ? address_of (bytes, 16)
      : (Address){ 0 };
}

/* In its one spelling, which for IPv6 is RFC 5952's. NULL if it is none. */
static gchar *
address_to_text (Address address)
{
  gchar text[INET6_ADDRSTRLEN];

  if (address.size == 0)
    return NULL;
  return g_strdup (inet_ntop (address.size == 4 ? AF_INET : AF_INET6,
      address.bytes, text, sizeof text));
}

static void
add_text (GPtrArray *texts, const ASN1_STRING *string)
{
  guint8 *utf8 = NULL;
  gint size = ASN1_STRING_to_UTF8 (&utf8, string);

  /* A zero byte would make "a\0b" read as "a". */
  if (size > 0 && !memchr (utf8, 0, (gsize) size))
    g_ptr_array_add (texts, g_strndup ((gchar *) utf8, (gsize) size));
  OPENSSL_free (utf8);
}

static void
add_attributes (GPtrArray *texts, const X509 *sender, gint nid)
{
  const X509_NAME *subject = X509_get_subject_name (sender);

  for (gint i = -1; (i = X509_NAME_get_index_by_NID (subject, nid, i)) >= 0;)
    add_text (
        texts, X509_NAME_ENTRY_get_data (X509_NAME_get_entry (subject, i)));
}

/* Whatever is shown, matched or held to constraints comes from these lists. */
typedef struct
{
  GPtrArray *written_hosts;
  /* Those of them that count. */
  GPtrArray *hosts;
  GPtrArray *addresses;
  GPtrArray *serials;
} Names;

static void
names_clear (Names *names)
{
  g_ptr_array_unref (names->written_hosts);
  g_ptr_array_unref (names->hosts);
  g_ptr_array_unref (names->addresses);
  g_ptr_array_unref (names->serials);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Names, names_clear)

/* Many cameras have an address for a common name. It counts unless the
 * certificate lists other addresses. */
static gboolean
poses_as_alias (const gchar *host, GHashTable *addresses)
{
  g_autofree gchar *address = address_to_text (address_parse (host));

  if (address)
    return g_hash_table_size (addresses) > 0 &&
        !g_hash_table_contains (addresses, address);
  return g_ascii_strncasecmp (host, SERIAL_PREFIX, strlen (SERIAL_PREFIX)) == 0;
}

static Names
names_read (const X509 *sender)
{
  Names names = { g_ptr_array_new_with_free_func (g_free), g_ptr_array_new (),
    g_ptr_array_new_with_free_func (g_free),
    g_ptr_array_new_with_free_func (g_free) };
  g_autoptr (GHashTable) addresses = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GENERAL_NAMES) alternatives =
      X509_get_ext_d2i (sender, NID_subject_alt_name, NULL, NULL);
  gboolean has_dns_name = FALSE;

  for (gint i = 0; i < sk_GENERAL_NAME_num (alternatives); i++) {
    const GENERAL_NAME *name = sk_GENERAL_NAME_value (alternatives, i);

    if (name->type == GEN_DNS) {
      has_dns_name = TRUE;
      add_text (names.written_hosts, name->d.dNSName);
    } else if (name->type == GEN_IPADD) {
      gchar *address = address_to_text (
          address_of (ASN1_STRING_get0_data (name->d.iPAddress),
              (gsize) ASN1_STRING_length (name->d.iPAddress)));

      if (address)
        g_ptr_array_add (names.addresses, address);
    }
  }
  if (!has_dns_name)
    add_attributes (names.written_hosts, sender, NID_commonName);
  add_attributes (names.serials, sender, NID_serialNumber);
  for (guint i = 0; i < names.addresses->len; i++)
    g_hash_table_add (addresses, names.addresses->pdata[i]);
  for (guint i = 0; i < names.written_hosts->len; i++)
    if (!poses_as_alias (names.written_hosts->pdata[i], addresses))
      g_ptr_array_add (names.hosts, names.written_hosts->pdata[i]);
  return names;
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

/* The subtree is an address and then its mask. */
static gboolean
is_within (const gchar *name, const ASN1_STRING *subtree)
{
  Address address = address_parse (name);
  const guint8 *base = ASN1_STRING_get0_data (subtree);
  gboolean is = address.size > 0 &&
      (gsize) ASN1_STRING_length (subtree) == 2 * address.size;

  for (gsize i = 0; is && i < address.size; i++)
    is = ((address.bytes[i] ^ base[i]) & base[address.size + i]) == 0;
  return is;
}

/* `type` is GEN_DNS or GEN_IPADD. A NULL name is in any subtree of that type.
 */
static gboolean
is_in_any (const gchar *name, const Subtrees *subtrees, gint type)
{
  for (gint i = 0; i < sk_GENERAL_SUBTREE_num (subtrees); i++) {
    const GENERAL_NAME *base = sk_GENERAL_SUBTREE_value (subtrees, i)->base;

    if (base->type == type &&
        (!name ||
            (type == GEN_DNS ? is_under (name, base->d.dNSName)
                             : is_within (name, base->d.iPAddress))))
      return TRUE;
  }
  return FALSE;
}

static gboolean
is_allowed (const gchar *name, const NAME_CONSTRAINTS *constraints, gint type)
{
  return (!is_in_any (NULL, constraints->permittedSubtrees, type) ||
             is_in_any (name, constraints->permittedSubtrees, type)) &&
      !is_in_any (name, constraints->excludedSubtrees, type);
}

/* OpenSSL passes over a common name that does not look like a host's, and holds
 * no host name to constraints on addresses. */
gboolean
flowsig_names_obey (X509 *sender, const X509 *issuer)
{
  gint found;
  g_autoptr (NAME_CONSTRAINTS) constraints =
      X509_get_ext_d2i (issuer, NID_name_constraints, &found, NULL);

  if (!constraints)
    return found == -1;
  /* The first call has OpenSSL read the names that the second checks. That also
   * limits the pairs of a name and a subtree, and so the work below. */
  if ((X509_get_extension_flags (sender) & EXFLAG_INVALID) ||
      NAME_CONSTRAINTS_check (sender, constraints) != X509_V_OK)
    return FALSE;

  g_auto (Names) names = names_read (sender);
  for (guint i = 0; i < names.written_hosts->len; i++)
    if (!is_allowed (names.written_hosts->pdata[i], constraints, GEN_DNS))
      return FALSE;
  for (guint i = 0; i < names.hosts->len; i++)
    if (address_parse (names.hosts->pdata[i]).size > 0 &&
        !is_allowed (names.hosts->pdata[i], constraints, GEN_IPADD))
      return FALSE;
  return TRUE;
}

/* RFC 5280 leaves a CA free in each kind of name that it is not limited in. But
 * one that may name only its own site must not name another's camera by its
 * address or its serial number. */
static gboolean
may_give (const NAME_CONSTRAINTS *constraints, const gchar *alias)
{
  const Subtrees *permitted = constraints->permittedSubtrees;
  gboolean is_limited = is_in_any (NULL, permitted, GEN_DNS) ||
      is_in_any (NULL, permitted, GEN_IPADD);

  if (address_parse (alias).size > 0)
    return (!is_limited || is_in_any (alias, permitted, GEN_IPADD)) &&
        !is_in_any (alias, constraints->excludedSubtrees, GEN_IPADD);
  return !is_limited &&
      !is_in_any (alias, constraints->excludedSubtrees, GEN_DNS);
}

/* A serial number goes without its prefix only in place of a host name, and
 * only if it looks like no DNS name or address. */
static GPtrArray *
list_aliases (const Names *names, X509 *const *path, guint length)
{
  GPtrArray *aliases = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < names->addresses->len; i++)
    g_ptr_array_add (aliases, g_strdup (names->addresses->pdata[i]));
  for (guint i = 0; i < names->serials->len; i++) {
    g_autofree gchar *serial = flowsig_printable (names->serials->pdata[i]);

    if (names->hosts->len == 0 && !strpbrk (serial, ".=") &&
        address_parse (serial).size == 0)
      g_ptr_array_add (aliases, g_strdup (serial));
    g_ptr_array_add (aliases, g_strconcat (SERIAL_PREFIX, serial, NULL));
  }

  for (guint depth = 1; depth < length && aliases->len > 0; depth++) {
    g_autoptr (NAME_CONSTRAINTS) constraints =
        X509_get_ext_d2i (path[depth], NID_name_constraints, NULL, NULL);

    for (guint i = aliases->len; constraints && i-- > 0;)
      if (!may_give (constraints, aliases->pdata[i]))
        g_ptr_array_remove_index (aliases, i);
  }
  return aliases;
}

static GStrv
to_strv (GPtrArray *taken)
{
  g_ptr_array_add (taken, NULL);
  return (GStrv) g_ptr_array_free (taken, FALSE);
}

GStrv
flowsig_names_list (X509 *sender)
{
  g_auto (Names) names = names_read (sender);
  GPtrArray *all = g_ptr_array_new ();

  for (guint i = 0; i < names.hosts->len; i++)
    g_ptr_array_add (all, flowsig_printable (names.hosts->pdata[i]));
  g_ptr_array_extend_and_steal (all, list_aliases (&names, &sender, 1));
  return to_strv (all);
}

void
flowsig_names_give (FlowsigKey *key, X509 *const *path, guint length)
{
  g_auto (Names) names = names_read (path[0]);

  g_free (key->name);
  g_strfreev (key->aliases);
  key->aliases = to_strv (list_aliases (&names, path, length));
  key->name = names.hosts->len > 0 ? flowsig_printable (names.hosts->pdata[0])
                                   : g_strdup (key->aliases[0]);
}

static gboolean
has_alias (GStrv aliases, const gchar *expected)
{
  if (!aliases || !*aliases)
    return FALSE;

  g_autofree gchar *address = address_to_text (address_parse (expected));
  for (; *aliases; aliases++)
    if (g_ascii_strcasecmp (*aliases, address ? address : expected) == 0)
      return TRUE;
  return FALSE;
}

gboolean
flowsig_key_has_alias (const FlowsigKey *key, const gchar *expected)
{
  return has_alias (key->aliases, expected);
}

gboolean
flowsig_names_match (X509 *const *path, guint length, const gchar *expected)
{
  g_auto (Names) names = names_read (path[0]);
  gsize size = strlen (expected);

  for (guint i = 0; i < names.hosts->len; i++) {
    const gchar *name = names.hosts->pdata[i];

    if (size > 1 && expected[0] == '.' && strlen (name) > size)
      name += strlen (name) - size;
    if (g_ascii_strcasecmp (name, expected) == 0)
      return TRUE;
  }

  g_auto (GStrv) aliases = to_strv (list_aliases (&names, path, length));
  return has_alias (aliases, expected);
}
