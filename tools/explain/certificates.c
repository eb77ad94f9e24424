/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "explain/certificates.h"

#include "command.h"
#include "key/names.h"
#include "trust/pieces.h"
#include "trust/revocation.h"

#define MAX_CHAINS 256
/* Both count from the first proof. */
#define SEARCH_TIME (10 * G_TIME_SPAN_SECOND)
#define SEARCH_PACKETS 100000
/* In DER. Any key on a curve is smaller. */
#define LARGE_KEY_SIZE 256

typedef struct
{
  GStrv names;
  gchar *subject, *issuer;
  gchar *not_before, *not_after;
  gboolean has_expired, is_early;
  gchar *fingerprint;
} Facts;

static gchar *
name_to_text (const X509_NAME *name)
{
  g_autoptr (BIO) bio = BIO_new (BIO_s_mem ());
  gchar *text;

  if (!bio ||
      X509_NAME_print_ex (
          bio, name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) <= 0)
    return g_strdup ("");

  glong size = BIO_get_mem_data (bio, &text);
  return g_strndup (text, (gsize) size);
}

static gchar *
date_to_text (const ASN1_TIME *date)
{
  struct tm at;

  if (ASN1_TIME_to_tm (date, &at) != 1)
    return NULL;
  return g_strdup_printf ("%04d-%02d-%02dT%02d:%02d:%02dZ", at.tm_year + 1900,
      at.tm_mon + 1, at.tm_mday, at.tm_hour, at.tm_min, at.tm_sec);
}

/* NULL if the key is of no use for signing streams. Finding that out can take a
 * second for a large one, and anyone can send thousands, so those all get one.
 */
static gchar *
find_fingerprint (X509 *certificate)
{
  const EVP_PKEY *pkey = X509_get0_pubkey (certificate);
  guint8 *der = NULL;
  gint size = pkey ? i2d_PUBKEY (pkey, &der)
                   : i2d_X509_PUBKEY (X509_get_X509_PUBKEY (certificate), &der);
  gchar *unchecked = size >= LARGE_KEY_SIZE
      ? g_compute_checksum_for_data (G_CHECKSUM_SHA256, der, (gsize) size)
      : NULL;

  OPENSSL_free (der);
  if (unchecked)
    return unchecked;

  g_autoptr (FlowsigKey) key = flowsig_key_from_certificate (certificate, NULL);
  return key ? g_strdup (flowsig_key_get_fingerprint (key)) : NULL;
}

static Facts
facts_of (X509 *certificate)
{
  const ASN1_TIME *from = X509_get0_notBefore (certificate);
  const ASN1_TIME *until = X509_get0_notAfter (certificate);
  gint64 now = g_get_real_time () / G_TIME_SPAN_SECOND;

  return (Facts){ flowsig_names_list (certificate),
    name_to_text (X509_get_subject_name (certificate)),
    name_to_text (X509_get_issuer_name (certificate)), date_to_text (from),
    date_to_text (until), now >= flowsig_date_read (until),
    now < flowsig_date_read (from), find_fingerprint (certificate) };
}

static void
facts_clear (Facts *facts)
{
  g_strfreev (facts->names);
  g_free (facts->subject);
  g_free (facts->issuer);
  g_free (facts->not_before);
  g_free (facts->not_after);
  g_free (facts->fingerprint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Facts, facts_clear)

/* A line each, so that no name can pass for two. */
void
explain_certificates (const GPtrArray *certificates)
{
  for (guint i = 0; i < certificates->len; i++) {
    g_auto (Facts) facts = facts_of (certificates->pdata[i]);

    print_line ("  %scertificate",
        flowsig_certificate_is_ca (certificates->pdata[i]) ? "CA " : "");
    for (GStrv name = facts.names; *name; name++)
      print_line (
          "    %-12s %s", name == facts.names ? "name:" : "also named:", *name);
    print_line ("    subject:     %s", facts.subject);
    print_line ("    issuer:      %s", facts.issuer);
    print_line ("    valid from:  %s%s",
        facts.not_before ? facts.not_before : "unreadable",
        facts.is_early ? " (not yet)" : "");
    print_line ("    expires:     %s%s",
        facts.not_after ? facts.not_after : "unreadable",
        facts.has_expired ? " (expired)" : "");
    if (facts.fingerprint)
      print_line ("    for key:     %s", facts.fingerprint);
  }
}

#if HAVE_JSON_GLIB
#include "json.h"

void
explain_certificates_in_json (JsonBuilder *json, const GPtrArray *certificates)
{
  json_open_array (json, "certificates");
  for (guint i = 0; i < certificates->len; i++) {
    g_auto (Facts) facts = facts_of (certificates->pdata[i]);

    json_builder_begin_object (json);
    json_add_text (json, "name", facts.names[0]);
    json_open_array (json, "names");
    for (GStrv name = facts.names; *name; name++)
      json_builder_add_string_value (json, *name);
    json_builder_end_array (json);
    json_add_text (json, "subject", facts.subject);
    json_add_text (json, "issuer", facts.issuer);
    json_add_text (json, "valid-from", facts.not_before);
    json_add_text (json, "expires", facts.not_after);
    json_add_flag (json, "expired", facts.has_expired);
    json_add_flag (
        json, "ca", flowsig_certificate_is_ca (certificates->pdata[i]));
    json_add_text (json, "fingerprint", facts.fingerprint);
    json_builder_end_object (json);
  }
  json_builder_end_array (json);
}
#endif

struct _Chains
{
  /* NULL until a piece comes. */
  FlowsigPiecePool *pieces;
  guint64 first_ids[MAX_CHAINS];
  guint n_chains;
  gboolean is_full;
  guint64 n_packets;
  gint64 start;
};

Chains *
chains_new (void)
{
  return g_new0 (Chains, 1);
}

void
chains_free (Chains *chains)
{
  g_free (chains->pieces);
  g_free (chains);
}

static void
add_piece (Chains *chains, const guint8 *piece)
{
  guint64 id;

  if (!chains->pieces)
    chains->pieces = flowsig_piece_pool_new ();
  if (!flowsig_piece_pool_add (chains->pieces, piece, &id) ||
      !flowsig_piece_is_first (piece))
    return;
  chains->is_full = chains->n_chains == MAX_CHAINS;
  if (!chains->is_full)
    chains->first_ids[chains->n_chains++] = id;
}

gboolean
chains_add (Chains *chains, const FlowsigProof *proof, gint64 time)
{
  if (chains->n_packets == 0 && !proof)
    return TRUE;
  if (chains->n_packets++ == 0)
    chains->start = time;
  for (gsize at = 0; proof && at < proof->pieces.size; at += FLOWSIG_PIECE_SIZE)
    add_piece (chains, (const guint8 *) proof->pieces.data + at);
  return chains->n_packets < SEARCH_PACKETS &&
      (time <= chains->start ||
          (guint64) time - (guint64) chains->start < SEARCH_TIME);
}

static gboolean
is_same_certificate (gconstpointer a, gconstpointer b)
{
  return X509_cmp (a, b) == 0;
}

GPtrArray *
chains_list_certificates (const Chains *chains)
{
  GPtrArray *found =
      g_ptr_array_new_with_free_func ((GDestroyNotify) X509_free);

  for (guint i = 0; i < chains->n_chains; i++) {
    g_autoptr (GBytes) der =
        flowsig_piece_pool_join (chains->pieces, chains->first_ids[i], NULL);
    g_autoptr (FlowsigChain) chain = der ? flowsig_chain_decode (der) : NULL;

    while (sk_X509_num (chain) > 0) {
      g_autoptr (X509) certificate = sk_X509_shift (chain);

      if (!g_ptr_array_find_with_equal_func (
              found, certificate, is_same_certificate, NULL))
        g_ptr_array_add (found, g_steal_pointer (&certificate));
    }
  }
  ERR_clear_error ();
  return found;
}

void
chains_explain (const Chains *chains)
{
  if (!chains->pieces)
    return;

  g_autoptr (GPtrArray) certificates = chains_list_certificates (chains);
  print_line ("%s", "");
  if (certificates->len == 0) {
    print_line ("Pieces of a certificate chain came, but no whole one that can "
                "be read.");
    return;
  }
  print_line ("These certificates came too. Anyone can send one; 'flowsig "
              "verify --ca' checks them.");
  explain_certificates (certificates);
  if (chains->is_full)
    print_line ("Only the first %d chains are shown.", MAX_CHAINS);
}
