/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/fault.h"

#define FOR_RECORDINGS \
  "check this machine's clock; certificate-time=signed is for recordings."

static const struct
{
  const gchar *name;
  const gchar *cure;
} faults[GST_FLOWSIG_N_FAULTS] = {
  [FLOWSIG_CERTIFICATE_FAULT_OTHER] = { "refused",
      "Check ca-file, crl-file and this machine's clock; "
      "certificate-time=signed is for recordings." },
  [FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME] = { "wrong-name",
      "If this is the right sender, change expected-name; 'flowsig inspect' "
      "lists a certificate's names." },
  [FLOWSIG_CERTIFICATE_FAULT_ISSUER_REVOKED] = { "issuer-revoked",
      "crl-file revokes its issuer. Give the sender a certificate from "
      "another." },
  [FLOWSIG_CERTIFICATE_FAULT_REVOKED] = { "revoked",
      "To trust the sender again, give it a new key and certificate." },
  [FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED] = { "issuer-expired",
      "It is an issuer's that has. Renew that in ca-file or in the sender's "
      "certificate-file, or " FOR_RECORDINGS },
  [FLOWSIG_CERTIFICATE_FAULT_EXPIRED] = { "expired",
      "Renew the sender's certificate-file, or " FOR_RECORDINGS },
  [FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED] = { "crl-expired",
      "The sender is not at fault. Put a current list in crl-file, "
      "or " FOR_RECORDINGS },
};

FlowsigCertificateFault
gst_flowsig_packet_get_fault (const FlowsigPacket *packet)
{
  FlowsigCertificateFault fault = flowsig_packet_get_certificate_fault (packet);

  return (guint) fault < GST_FLOWSIG_N_FAULTS ? fault
                                              : FLOWSIG_CERTIFICATE_FAULT_OTHER;
}

void
gst_flowsig_describe_key (
    GstStructure *fields, const FlowsigKey *key, FlowsigCertificateFault fault)
{
  if (key)
    gst_structure_set (fields, "fingerprint", G_TYPE_STRING,
        flowsig_key_get_fingerprint (key), NULL);
  if (key && flowsig_key_get_name (key))
    gst_structure_set (
        fields, "name", G_TYPE_STRING, flowsig_key_get_name (key), NULL);
  if (fault)
    gst_structure_set (
        fields, "certificate", G_TYPE_STRING, faults[fault].name, NULL);
}

gchar *
gst_flowsig_explain_fault (GstElement *element, const FlowsigPacket *packet)
{
  FlowsigCertificateFault fault = gst_flowsig_packet_get_fault (packet);
  const FlowsigKey *key = flowsig_packet_get_refused_key (packet);
  const gchar *name = key ? flowsig_key_get_name (key) : NULL;
  GString *text = g_string_new (NULL);

  g_string_printf (text, "The certificate for key %08x",
      flowsig_packet_get_key_hint (packet));
  if (name)
    g_string_append_printf (text, ", named \"%s\",", name);
  else if (key)
    g_string_append (text, ", which has no name,");
  g_string_append_printf (
      text, " is refused: %s", flowsig_packet_get_certificate_problem (packet));
  if (fault == FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME) {
    g_autofree gchar *expected = NULL;

    g_object_get (element, "expected-name", &expected, NULL);
    g_string_append_printf (
        text, " (expected-name is \"%s\")", expected ? expected : "");
  }
  g_string_append_printf (text, ". %s", faults[fault].cure);
  return g_string_free (text, FALSE);
}
