/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a certificate may be used for. */
#include "key/certificate.h"

#include <openssl/x509v3.h>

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
