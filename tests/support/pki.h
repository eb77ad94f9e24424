/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Certificates and revocation lists. What is returned as const, files included,
 * lasts until the process ends. */
#pragma once

#include "support.h"

#include <openssl/x509.h>

typedef struct
{
  X509 *x509;
  EVP_PKEY *pkey;
  /* Without the certificate; NULL if it is too weak to load. */
  FlowsigKey *key;
} TestCert;

/* Zero is the default of every member but `name`. */
typedef struct
{
  const gchar *name;
  /* If the name has zero bytes in it. */
  gint name_size;
  /* NULL for a self-signed one. */
  const TestCert *issuer;
  gboolean is_ca;
  /* As in openssl.cnf: "DNS:a.example", "digitalSignature". */
  const gchar *alt_names;
  const gchar *usage;
  const gchar *extended_usage;
  const gchar *name_constraints;
  /* In place of what `is_ca` gives. */
  const gchar *basic_constraints;
  /* A second common name. */
  const gchar *other_name;
  /* In its subject. With one, or with `alt_names`, `name` may be NULL. */
  const gchar *serial;
  /* In seconds from TEST_NOW. */
  glong from;
  glong until;
  gboolean sha1;
  /* The key is a new P-256 one, unless one of these is set. */
  guint rsa_bits;
  const TestCert *same_key_as;
  /* The size of a comment. */
  gsize padding;
} TestCertSpec;

const TestCert *test_cert_new (TestCertSpec spec);
#define TEST_CERT(...) test_cert_new ((TestCertSpec){ __VA_ARGS__ })
#define TEST_CERTS(...) ((const TestCert *const[]){ __VA_ARGS__, NULL })

/* A root, an intermediate that it issued, and two senders under that. */
typedef struct
{
  const TestCert *root, *site, *gate, *yard;
} TestFleet;

const TestFleet *test_fleet (void);

/* The lists of certificates end with NULL. */
GBytes *test_certs_to_der (const TestCert *const *certs);
const gchar *test_certs_to_pem (const TestCert *const *certs);
const gchar *test_cert_private_pem (const TestCert *cert);
/* `crl_pem` may be NULL. */
GBytes *test_pkcs7_new (
    const TestCert *const *certs, const gchar *crl_pem, gboolean as_pem);
/* With the first certificate's key. */
GBytes *test_pkcs12_new (const TestCert *const *certs, const gchar *passphrase);

typedef struct
{
  const TestCert *issuer;
  /* NULL for an empty list. */
  const TestCert *revoked;
  gboolean has_key_id;
  gboolean has_reason;
  gint reason;
  /* In seconds from TEST_NOW. 0 is a day before it for `from` and `revoked_at`,
   * and none for `invalid_at`. */
  glong from;
  glong until;
  glong revoked_at;
  glong invalid_at;
} TestCrlSpec;

const gchar *test_crl_new (TestCrlSpec spec);
#define TEST_CRL(...) test_crl_new ((TestCrlSpec){ __VA_ARGS__ })
/* `until` is in seconds from TEST_NOW, and `revoked` may be NULL. */
const gchar *test_crl_pem (
    const TestCert *issuer, glong until, const TestCert *revoked);

/* These return the path of a new file. */
const gchar *test_file_of_bytes (GBytes *bytes);
const gchar *test_file_of_text (const gchar *first, ...) G_GNUC_NULL_TERMINATED;
#define TEST_CERT_FILE(...) \
  test_file_of_text (test_certs_to_pem (TEST_CERTS (__VA_ARGS__)), NULL)

/* The first certificate's key, with all of them as its chain. */
FlowsigKey *test_certified_key_new (const TestCert *const *certs);
/* `crl_file` may be NULL. */
FlowsigKeyring *test_issuer_keyring_new (
    const TestCert *issuer, const gchar *crl_file);
