/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pki.h"

#include <glib/gstdio.h>
#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#define DAY (24L * 60 * 60)
/* So that tests on the real clock keep working. */
#define DEFAULT_LIFE (24000 * DAY)

static GSList *kept;

static gpointer
keep (gpointer data)
{
  kept = g_slist_prepend (kept, data);
  return data;
}

static ASN1_TIME *
set_time (ASN1_TIME *time, glong offset)
{
  return ASN1_TIME_set (time, TEST_NOW / G_TIME_SPAN_SECOND + offset);
}

/* Takes the BIO. */
static const gchar *
keep_text (BIO *bio)
{
  gchar *data;
  glong size = BIO_get_mem_data (bio, &data);
  gchar *text = g_strndup (data, (gsize) size);

  BIO_free (bio);
  return keep (text);
}

static void
add_extension (X509 *x509, X509 *issuer, gint nid, const gchar *value)
{
  X509V3_CTX ctx;

  if (!value)
    return;
  X509V3_set_ctx (&ctx, issuer, x509, NULL, NULL, 0);
  X509_EXTENSION *extension = X509V3_EXT_conf_nid (NULL, &ctx, nid, value);
  g_assert_true (extension && X509_add_ext (x509, extension, -1));
  X509_EXTENSION_free (extension);
}

static void
make_key (TestCert *cert, const TestCertSpec *spec)
{
  if (spec->same_key_as) {
    *cert = (TestCert){ cert->x509, spec->same_key_as->pkey,
      spec->same_key_as->key };
    return;
  }
  cert->pkey =
      spec->rsa_bits ? EVP_RSA_gen (spec->rsa_bits) : EVP_EC_gen ("P-256");

  const gchar *text = test_cert_private_pem (cert);
  g_autoptr (GBytes) pem = g_bytes_new_static (text, strlen (text));
  cert->key = flowsig_key_parse_private (pem, NULL, NULL);
}

const TestCert *
test_cert_new (TestCertSpec spec)
{
  static glong serial;
  TestCert *cert = keep (g_new0 (TestCert, 1));
  const TestCert *issuer = spec.issuer ? spec.issuer : cert;
  X509 *x509 = cert->x509 = X509_new ();
  X509_NAME *name = X509_NAME_new ();
  g_autofree gchar *comment =
      spec.padding ? g_strnfill (spec.padding, 'x') : NULL;

  make_key (cert, &spec);
  g_assert_true (spec.name ||
      X509_NAME_add_entry_by_NID (name, NID_organizationName, V_ASN1_UTF8STRING,
          (const guint8 *) "Cameras", -1, -1, 0));
  g_assert_true (!spec.serial ||
      X509_NAME_add_entry_by_NID (name, NID_serialNumber,
          V_ASN1_PRINTABLESTRING, (const guint8 *) spec.serial, -1, -1, 0));
  g_assert_true (!spec.name ||
      X509_NAME_add_entry_by_NID (name, NID_commonName, V_ASN1_UTF8STRING,
          (const guint8 *) spec.name, spec.name_size ? spec.name_size : -1, -1,
          0));
  g_assert_true (!spec.other_name ||
      X509_NAME_add_entry_by_NID (name, NID_commonName, V_ASN1_UTF8STRING,
          (const guint8 *) spec.other_name, -1, -1, 0));
  g_assert_true (X509_set_version (x509, X509_VERSION_3) &&
      ASN1_INTEGER_set (X509_get_serialNumber (x509), ++serial) &&
      X509_set_subject_name (x509, name) &&
      X509_set_issuer_name (x509, X509_get_subject_name (issuer->x509)) &&
      X509_set_pubkey (x509, cert->pkey));
  X509_NAME_free (name);
  set_time (X509_getm_notBefore (x509), spec.from ? spec.from : -DAY);
  set_time (X509_getm_notAfter (x509), spec.until ? spec.until : DEFAULT_LIFE);

  if (!spec.basic_constraints)
    spec.basic_constraints = spec.is_ca ? "critical,CA:TRUE" : "CA:FALSE";
  add_extension (
      x509, issuer->x509, NID_basic_constraints, spec.basic_constraints);
  add_extension (x509, issuer->x509, NID_subject_key_identifier, "hash");
  add_extension (x509, issuer->x509, NID_authority_key_identifier,
      spec.issuer ? "keyid" : NULL);
  add_extension (x509, issuer->x509, NID_subject_alt_name, spec.alt_names);
  add_extension (x509, issuer->x509, NID_key_usage, spec.usage);
  add_extension (x509, issuer->x509, NID_ext_key_usage, spec.extended_usage);
  add_extension (
      x509, issuer->x509, NID_name_constraints, spec.name_constraints);
  add_extension (x509, issuer->x509, NID_netscape_comment, comment);
  g_assert_true (X509_sign (x509, issuer->pkey,
                     spec.sha1 ? EVP_sha1 () : EVP_sha256 ()) > 0);
  return cert;
}

const TestFleet *
test_fleet (void)
{
  static TestFleet fleet;

  if (!fleet.root) {
    fleet.root = TEST_CERT ("Camera CA", .is_ca = TRUE);
    fleet.site = TEST_CERT ("Site CA", .issuer = fleet.root, .is_ca = TRUE);
    fleet.gate = TEST_CERT ("gate.cams.example", .issuer = fleet.site);
    fleet.yard = TEST_CERT ("yard.cams.example", .issuer = fleet.site);
  }
  return &fleet;
}

GBytes *
test_certs_to_der (const TestCert *const *certs)
{
  GByteArray *all = g_byte_array_new ();

  for (; *certs; certs++) {
    guint8 *der = NULL;
    gint size = i2d_X509 ((*certs)->x509, &der);

    g_byte_array_append (all, der, (guint) size);
    OPENSSL_free (der);
  }
  return g_byte_array_free_to_bytes (all);
}

/* Takes the BIO. */
static GBytes *
take_bytes (BIO *bio)
{
  gchar *data;
  glong size = BIO_get_mem_data (bio, &data);
  GBytes *bytes = g_bytes_new (data, (gsize) size);

  BIO_free (bio);
  return bytes;
}

GBytes *
test_pkcs7_new (
    const TestCert *const *certs, const gchar *crl_pem, gboolean as_pem)
{
  PKCS7 *bundle = PKCS7_new ();
  BIO *bio = BIO_new (BIO_s_mem ());

  g_assert_true (PKCS7_set_type (bundle, NID_pkcs7_signed) &&
      PKCS7_content_new (bundle, NID_pkcs7_data));
  for (; *certs; certs++)
    g_assert_true (PKCS7_add_certificate (bundle, (*certs)->x509));
  if (crl_pem) {
    BIO *text = BIO_new_mem_buf (crl_pem, -1);
    X509_CRL *crl = PEM_read_bio_X509_CRL (text, NULL, NULL, NULL);

    g_assert_true (PKCS7_add_crl (bundle, crl));
    X509_CRL_free (crl);
    BIO_free (text);
  }
  g_assert_true (
      as_pem ? PEM_write_bio_PKCS7 (bio, bundle) : i2d_PKCS7_bio (bio, bundle));
  PKCS7_free (bundle);
  return take_bytes (bio);
}

GBytes *
test_pkcs12_new (const TestCert *const *certs, const gchar *passphrase)
{
  STACK_OF (X509) *issuers = sk_X509_new_null ();
  BIO *bio = BIO_new (BIO_s_mem ());

  for (gsize i = 1; certs[i]; i++)
    sk_X509_push (issuers, certs[i]->x509);
  PKCS12 *bundle = PKCS12_create (
      passphrase, NULL, certs[0]->pkey, certs[0]->x509, issuers, 0, 0, 2, 2, 0);
  g_assert_true (i2d_PKCS12_bio (bio, bundle));
  PKCS12_free (bundle);
  sk_X509_free (issuers);
  return take_bytes (bio);
}

const gchar *
test_certs_to_pem (const TestCert *const *certs)
{
  BIO *bio = BIO_new (BIO_s_mem ());

  for (; *certs; certs++)
    g_assert_true (PEM_write_bio_X509 (bio, (*certs)->x509));
  return keep_text (bio);
}

const gchar *
test_cert_private_pem (const TestCert *cert)
{
  BIO *bio = BIO_new (BIO_s_mem ());

  g_assert_true (PEM_write_bio_PrivateKey_traditional (
      bio, cert->pkey, NULL, NULL, 0, NULL, NULL));
  return keep_text (bio);
}

static X509_REVOKED *
entry_new (const TestCrlSpec *spec)
{
  X509_REVOKED *entry = X509_REVOKED_new ();
  ASN1_TIME *time = set_time (NULL, spec->revoked_at ? spec->revoked_at : -DAY);
  ASN1_ENUMERATED *reason = ASN1_ENUMERATED_new ();
  ASN1_GENERALIZEDTIME *invalid = ASN1_GENERALIZEDTIME_set (
      NULL, TEST_NOW / G_TIME_SPAN_SECOND + spec->invalid_at);

  g_assert_true (X509_REVOKED_set_serialNumber (
                     entry, X509_get_serialNumber (spec->revoked->x509)) &&
      X509_REVOKED_set_revocationDate (entry, time) &&
      ASN1_ENUMERATED_set (reason, spec->reason));
  g_assert_true (!spec->has_reason ||
      X509_REVOKED_add1_ext_i2d (entry, NID_crl_reason, reason, 0, 0));
  g_assert_true (!spec->invalid_at ||
      X509_REVOKED_add1_ext_i2d (entry, NID_invalidity_date, invalid, 0, 0));
  ASN1_GENERALIZEDTIME_free (invalid);
  ASN1_ENUMERATED_free (reason);
  ASN1_TIME_free (time);
  return entry;
}

const gchar *
test_crl_new (TestCrlSpec spec)
{
  X509_CRL *crl = X509_CRL_new ();
  ASN1_TIME *time = set_time (NULL, spec.from ? spec.from : -DAY);
  BIO *bio = BIO_new (BIO_s_mem ());
  AUTHORITY_KEYID id = { (ASN1_OCTET_STRING *) X509_get0_subject_key_id (
      spec.issuer->x509) };

  g_assert_true (!spec.has_key_id ||
      X509_CRL_add1_ext_i2d (crl, NID_authority_key_identifier, &id, 0, 0));
  g_assert_true (
      !spec.revoked || X509_CRL_add0_revoked (crl, entry_new (&spec)));
  g_assert_true (X509_CRL_set_version (crl,
                     spec.has_key_id || spec.has_reason || spec.invalid_at) &&
      X509_CRL_set_issuer_name (
          crl, X509_get_subject_name (spec.issuer->x509)) &&
      X509_CRL_set1_lastUpdate (crl, time) &&
      X509_CRL_set1_nextUpdate (crl, set_time (time, spec.until)) &&
      X509_CRL_sign (crl, spec.issuer->pkey, EVP_sha256 ()) > 0 &&
      PEM_write_bio_X509_CRL (bio, crl));
  ASN1_TIME_free (time);
  X509_CRL_free (crl);
  return keep_text (bio);
}

const gchar *
test_crl_pem (const TestCert *issuer, glong until, const TestCert *revoked)
{
  return TEST_CRL (issuer, revoked, .until = until);
}

const gchar *
test_file_of_bytes (GBytes *bytes)
{
  gchar *path = g_build_filename (test_scratch_folder (), "XXXXXX", NULL);
  gsize size;
  const gchar *data = g_bytes_get_data (bytes, &size);

  g_assert_true (g_close (g_mkstemp (path), NULL));
  g_assert_true (g_file_set_contents_full (path, size ? data : "",
      (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return keep (path);
}

const gchar *
test_file_of_text (const gchar *first, ...)
{
  GString *text = g_string_new (NULL);
  va_list parts;

  va_start (parts, first);
  for (const gchar *part = first; part; part = va_arg (parts, const gchar *))
    g_string_append (text, part);
  va_end (parts);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (text);
  return test_file_of_bytes (bytes);
}

FlowsigKey *
test_certified_key_new (const TestCert *const *certs)
{
  g_autoptr (GError) error = NULL;
  FlowsigKey *key = flowsig_key_with_certificate (certs[0]->key,
      test_file_of_text (test_certs_to_pem (certs), NULL), &error);

  g_assert_no_error (error);
  return key;
}

FlowsigKeyring *
test_issuer_keyring_new (const TestCert *issuer, const gchar *crl_file)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  g_assert_true (
      flowsig_keyring_load_issuers (keyring, TEST_CERT_FILE (issuer), NULL));
  g_assert_true (
      !crl_file || flowsig_keyring_load_crls (keyring, crl_file, NULL));
  return keyring;
}
