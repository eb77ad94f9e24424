/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/authority.h"

#include "key/certificate.h"
#include "key/names.h"
#include "trust/pieces.h"

#include <openssl/x509v3.h>

/* 112 bits: no SHA-1, and no RSA under 2,048 bits. */
#define SECURITY_LEVEL 2

G_DEFINE_AUTOPTR_CLEANUP_FUNC (X509_STORE_CTX, X509_STORE_CTX_free)

struct _FlowsigAuthority
{
  /* NULL if it could not be built, which refuses every chain. */
  X509_STORE *store;
  /* The same X509s and X509_CRLs as in the store. */
  GPtrArray *issuers;
  GPtrArray *crls;
  gchar *expected_name;
  gboolean at_signed_time;
};

/* One check's own. */
typedef struct
{
  gboolean at_signed_time;
  FlowsigProblem lapse;
  gboolean lacks_list;
} Check;

/* The sender's issuer must have a CRL. Those above it are checked if they do,
 * but OpenSSL tries the list for an intermediate anchor under the anchor's own
 * key; flowsig_revocation_find() reads that one. */
static gboolean
excuse_upper_crl (X509_STORE_CTX *ctx, gint cause)
{
  gint depth = X509_STORE_CTX_get_error_depth (ctx);

  if (depth == 0)
    return FALSE;
  if (cause == X509_V_ERR_CRL_SIGNATURE_FAILURE ||
      cause == X509_V_ERR_KEYUSAGE_NO_CRL_SIGN)
    return depth == sk_X509_num (X509_STORE_CTX_get0_chain (ctx)) - 1;
  return cause == X509_V_ERR_UNABLE_TO_GET_CRL;
}

static FlowsigProblem
other_problem (const gchar *text)
{
  return (FlowsigProblem){ text,
    text ? FLOWSIG_CERTIFICATE_FAULT_OTHER : FLOWSIG_CERTIFICATE_FAULT_NONE };
}

/* A fresh list does not help an expired sender, nor a renewal an expired
 * issuer. OpenSSL checks the lists first, and the dates from the top down. */
static void
note_lapse (FlowsigProblem *lapse, gint cause, gint depth)
{
  FlowsigProblem found = other_problem (X509_verify_cert_error_string (cause));

  if (cause == X509_V_ERR_CERT_HAS_EXPIRED)
    found.fault = depth > 0 ? FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED
                            : FLOWSIG_CERTIFICATE_FAULT_EXPIRED;
  else if (cause == X509_V_ERR_CRL_HAS_EXPIRED)
    found.fault = FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED;
  if (!lapse->text ||
      (cause == X509_V_ERR_CERT_HAS_EXPIRED &&
          lapse->fault != FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED))
    *lapse = found;
}

/* Goes on past dates, a missing list and revocation, so that they are only ever
 * held against a chain whose signatures are good. */
static gint
note_error (gint ok, X509_STORE_CTX *ctx)
{
  Check *check = X509_STORE_CTX_get_app_data (ctx);
  gint cause = X509_STORE_CTX_get_error (ctx);

  if (ok || excuse_upper_crl (ctx, cause) || cause == X509_V_ERR_CERT_REVOKED ||
      (cause == X509_V_ERR_CRL_NOT_YET_VALID && check->at_signed_time))
    return TRUE;
  note_lapse (&check->lapse, cause, X509_STORE_CTX_get_error_depth (ctx));
  check->lacks_list |= cause == X509_V_ERR_UNABLE_TO_GET_CRL;
  return cause == X509_V_ERR_CERT_NOT_YET_VALID ||
      cause == X509_V_ERR_CERT_HAS_EXPIRED ||
      cause == X509_V_ERR_CRL_NOT_YET_VALID ||
      cause == X509_V_ERR_CRL_HAS_EXPIRED ||
      cause == X509_V_ERR_UNABLE_TO_GET_CRL;
}

static gboolean
fill_store (FlowsigAuthority *authority, const GPtrArray *issuers,
    const GPtrArray *crls)
{
  X509_STORE *store = authority->store;

  for (guint i = 0; i < issuers->len; i++) {
    if (X509_STORE_add_cert (store, issuers->pdata[i]) != 1 ||
        X509_up_ref (issuers->pdata[i]) != 1)
      return FALSE;
    g_ptr_array_add (authority->issuers, issuers->pdata[i]);
  }
  for (guint i = 0; i < crls->len; i++) {
    if (X509_STORE_add_crl (store, crls->pdata[i]) != 1 ||
        X509_CRL_up_ref (crls->pdata[i]) != 1)
      return FALSE;
    g_ptr_array_add (authority->crls, crls->pdata[i]);
  }

  X509_STORE_set_verify_cb (store, note_error);
  X509_VERIFY_PARAM_set_auth_level (
      X509_STORE_get0_param (store), SECURITY_LEVEL);
  return X509_STORE_set_flags (store,
             X509_V_FLAG_PARTIAL_CHAIN |
                 (crls->len > 0
                         ? X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL
                         : 0)) == 1;
}

FlowsigAuthority *
flowsig_authority_new (
    const GPtrArray *issuers, const GPtrArray *crls, const gchar *expected_name)
{
  if (issuers->len == 0)
    return NULL;

  FlowsigAuthority *authority = g_new0 (FlowsigAuthority, 1);
  authority->store = X509_STORE_new ();
  authority->issuers =
      g_ptr_array_new_with_free_func ((GDestroyNotify) X509_free);
  authority->crls =
      g_ptr_array_new_with_free_func ((GDestroyNotify) X509_CRL_free);
  authority->expected_name = g_strdup (expected_name);
  if (authority->store && !fill_store (authority, issuers, crls))
    g_clear_pointer (&authority->store, X509_STORE_free);
  return authority;
}

void
flowsig_authority_free (FlowsigAuthority *authority)
{
  X509_STORE_free (authority->store);
  g_ptr_array_unref (authority->issuers);
  g_ptr_array_unref (authority->crls);
  g_free (authority->expected_name);
  g_free (authority);
}

void
flowsig_authority_use_signed_time (FlowsigAuthority *authority)
{
  authority->at_signed_time = TRUE;
}

gboolean
flowsig_authority_uses_signed_time (const FlowsigAuthority *authority)
{
  return authority->at_signed_time;
}

/* The answer can change at `date`, and in the second after it. */
static void
narrow (FlowsigSpan *span, gint64 date, gint64 now)
{
  if (date >= now)
    span->until = MIN (span->until, date > now ? date - 1 : now);
  if (date <= now)
    span->from = MAX (span->from, date < now ? date + 1 : now);
}

static void
narrow_twice (
    FlowsigSpan *span, const ASN1_TIME *start, const ASN1_TIME *end, gint64 now)
{
  narrow (span, flowsig_date_read (start), now);
  narrow (span, flowsig_date_read (end), now);
}

/* Any issuer's dates count, since they decide which path OpenSSL takes. */
static void
narrow_by_all (FlowsigSpan *span, const FlowsigAuthority *authority,
    const FlowsigChain *sent, gint64 now)
{
  for (gint i = 0; i < sk_X509_num (sent); i++)
    narrow_twice (span, X509_get0_notBefore (sk_X509_value (sent, i)),
        X509_get0_notAfter (sk_X509_value (sent, i)), now);
  for (guint i = 0; i < authority->issuers->len; i++)
    narrow_twice (span, X509_get0_notBefore (authority->issuers->pdata[i]),
        X509_get0_notAfter (authority->issuers->pdata[i]), now);
  for (guint i = 0; i < authority->crls->len; i++)
    narrow_twice (span, X509_CRL_get0_lastUpdate (authority->crls->pdata[i]),
        X509_CRL_get0_nextUpdate (authority->crls->pdata[i]), now);
}

/* OpenSSL stops at the first anchor, though one above it may have revoked or
 * constrained it. No signature is needed to refuse. */
static void
add_issuers (GPtrArray *path, const GPtrArray *issuers)
{
  guint index;

  for (guint i = 0; i < FLOWSIG_MAX_CHAIN_LENGTH &&
       g_ptr_array_find_with_equal_func ((GPtrArray *) issuers,
           path->pdata[path->len - 1], flowsig_is_issuer_of, &index) &&
       !g_ptr_array_find (path, issuers->pdata[index], NULL);
       i++)
    g_ptr_array_add (path, issuers->pdata[index]);
}

FlowsigProblem
flowsig_path_check (
    GPtrArray *path, const GPtrArray *issuers, const gchar *expected_name)
{
  static const gchar forbidden[] =
      "it has a name that its issuer's name constraints forbid";
  X509 *sender = path->pdata[0];

  add_issuers (path, issuers);
  for (guint i = 1; i < path->len; i++) {
    if (!flowsig_names_obey (sender, path->pdata[i]))
      return other_problem (forbidden);
    if (!flowsig_certificate_suits_devices (path->pdata[i]))
      return other_problem (
          "its issuer's extended key usage has neither serverAuth nor "
          "clientAuth");
  }
  if (!expected_name ||
      flowsig_names_match ((X509 **) path->pdata, path->len, expected_name))
    return FLOWSIG_NO_PROBLEM;
  if (flowsig_names_match (&sender, 1, expected_name))
    return other_problem (forbidden);
  return (FlowsigProblem){ "it does not have the expected name",
    FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME };
}

/* Leaves out the signatures, because an ECDSA one has a valid twin. */
static gboolean
identify_path (const FlowsigChain *verified, guint8 *path)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  gsize digest_size = FLOWSIG_DIGEST_SIZE;

  for (gint i = 0; i < sk_X509_num (verified); i++) {
    /* Encoding it again changes it, and the store's own are shared. */
    g_autoptr (X509) copy = X509_dup (sk_X509_value (verified, i));
    guint8 *signed_part = NULL;
    gint size = copy ? i2d_re_X509_tbs (copy, &signed_part) : 0;

    if (size <= 0)
      return FALSE;
    g_checksum_update (checksum, signed_part, size);
    OPENSSL_free (signed_part);
  }
  g_checksum_get_digest (checksum, path, &digest_size);
  return TRUE;
}

/* Fills `path` with borrowed X509s, or says why OpenSSL refuses the chain. */
static const gchar *
verify (const FlowsigAuthority *authority, X509_STORE_CTX *ctx,
    FlowsigChain *certificates, gint64 now, Check *check, GPtrArray *path)
{
  if (!ctx || !authority->store ||
      X509_STORE_CTX_init (ctx, authority->store,
          sk_X509_value (certificates, 0), certificates) != 1 ||
      X509_STORE_CTX_set_app_data (ctx, check) != 1)
    return "OpenSSL could not check it";
  X509_STORE_CTX_set_time (ctx, 0, (time_t) now);
  if (X509_verify_cert (ctx) != 1) {
    gint cause = X509_STORE_CTX_get_error (ctx);

    if (cause == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
        cause == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
        cause == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN)
      return "it does not lead to a trusted issuer";
    return X509_verify_cert_error_string (cause);
  }

  const FlowsigChain *verified = X509_STORE_CTX_get0_chain (ctx);
  for (gint i = 0; i < sk_X509_num (verified); i++)
    g_ptr_array_add (path, sk_X509_value (verified, i));
  return NULL;
}

/* What OpenSSL leaves to check of the sender in a path that it has verified. */
static const gchar *
check_sender (const GPtrArray *path)
{
  const gchar *problem = flowsig_sender_check_purpose (path->pdata[0]);

  if (!problem && path->len == 1 &&
      (X509_get_extension_flags (path->pdata[0]) & (EXFLAG_CA | EXFLAG_SI)) ==
          EXFLAG_CA)
    return "it is a trusted intermediate CA's, not a sender's";
  return problem;
}

static gpointer
refuse (FlowsigProblem *problem, const gchar *text)
{
  flowsig_problem_keep (problem, other_problem (text));
  return NULL;
}

static FlowsigKey *
check_certificates (const FlowsigAuthority *authority,
    FlowsigChain *certificates, gint64 now, FlowsigApproval *approval,
    FlowsigProblem *problem)
{
  g_autoptr (X509_STORE_CTX) ctx = X509_STORE_CTX_new ();
  g_autoptr (GPtrArray) path = g_ptr_array_new ();
  Check check = { authority->at_signed_time };
  const gchar *text;

  if ((text = verify (authority, ctx, certificates, now, &check, path)) ||
      (text = check_sender (path)))
    return refuse (problem, text);
  if (!identify_path (X509_STORE_CTX_get0_chain (ctx), approval->path))
    return refuse (problem, "OpenSSL could not check it");

  FlowsigProblem found =
      flowsig_path_check (path, authority->issuers, authority->expected_name);
  FlowsigRevocation revocation = flowsig_revocation_find (
      path, authority->crls, authority->at_signed_time);
  narrow (&approval->span, revocation.from, now);
  g_autoptr (FlowsigKey) key =
      flowsig_key_from_certificate (path->pdata[0], NULL);
  if (!key)
    return refuse (
        problem, "its key is weak, or of a kind that is not supported");

  flowsig_names_give (key, (X509 **) path->pdata, path->len);
  /* A name that an issuer may not give is not even shown. */
  if (found.fault != FLOWSIG_CERTIFICATE_FAULT_OTHER)
    found.key = check.lapse.key = key;
  /* Under any name, a revoked certificate may be the evidence against a key. */
  if (now >= revocation.from) {
    /* The entry may be on the list of another issuer with the same name. */
    approval->spoils_key = revocation.spoils_key && !check.lacks_list;
    flowsig_problem_keep (
        problem, flowsig_revocation_describe (&revocation, found));
  } else if (found.text) {
    flowsig_problem_keep (problem, found);
    return NULL;
  } else if (check.lapse.text) {
    flowsig_problem_keep (problem, check.lapse);
  }
  return g_steal_pointer (&key);
}

FlowsigKey *
flowsig_authority_check (const FlowsigAuthority *authority, GBytes *chain,
    gint64 time, FlowsigApproval *approval, FlowsigProblem *problem)
{
  g_autoptr (FlowsigChain) certificates = flowsig_chain_decode (chain);
  FlowsigKey *key = NULL;

  *approval = (FlowsigApproval){ { G_MININT64, G_MAXINT64 } };
  flowsig_problem_clear (problem);
  if (certificates) {
    gint64 now = time == FLOWSIG_WHEN_ISSUED
        ? flowsig_date_read (
              X509_get0_notBefore (sk_X509_value (certificates, 0)))
        : time / G_TIME_SPAN_SECOND;

    narrow_by_all (&approval->span, authority, certificates, now);
    key = check_certificates (authority, certificates, now, approval, problem);
  } else {
    refuse (problem, "it cannot be read");
  }
  ERR_clear_error ();
  return key;
}
