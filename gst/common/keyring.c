/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/keyring.h"

#include <string.h>

gboolean
gst_flowsig_keyring_parse (
    FlowsigKeyring *keyring, const gchar *text, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (text, strlen (text));

  return flowsig_keyring_parse (keyring, bytes, error);
}

static gboolean
set_expected_name (FlowsigKeyring *keyring, const gchar *name, GError **error)
{
  flowsig_keyring_set_expected_name (keyring, name);
  return TRUE;
}

static gboolean
parse_ssrc (const gchar *text, gint64 *ssrc)
{
  gboolean is_hex = g_ascii_strncasecmp (text, "0x", 2) == 0;
  guint64 value;

  *ssrc = -1;
  if (strcmp (text, "*") == 0)
    return TRUE;
  if (!g_ascii_string_to_unsigned (text + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0,
          G_MAXUINT32, &value, NULL))
    return FALSE;
  *ssrc = (gint64) value;
  return TRUE;
}

static gboolean
parse_ssrc_map (FlowsigKeyring *keyring, const gchar *text, GError **error)
{
  g_auto (GStrv) entries = g_strsplit_set (text, ",\n", -1);

  for (guint i = 0; entries[i]; i++) {
    g_auto (GStrv) sides = g_strsplit (g_strstrip (entries[i]), "=", 2);
    gint64 ssrc;

    if (!sides[0])
      continue;
    if (!sides[1] || !parse_ssrc (g_strstrip (sides[0]), &ssrc) ||
        *g_strstrip (sides[1]) == '\0') {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
          "entry %u is not SSRC=SIGNER; write a number or *, then a whole "
          "fingerprint, a certificate's name or none",
          i + 1);
      return FALSE;
    }
    flowsig_keyring_bind_ssrc (
        keyring, ssrc, strcmp (sides[1], "none") == 0 ? NULL : sides[1]);
  }
  return TRUE;
}

static const struct
{
  const gchar *property;
  gboolean (*load) (
      FlowsigKeyring *keyring, const gchar *value, GError **error);
} loaders[GST_FLOWSIG_TRUST_N_IDS] = {
  [GST_FLOWSIG_TRUST_KEY_FILE] = { "key-file", flowsig_keyring_load },
  [GST_FLOWSIG_TRUST_KEY] = { "the key property", gst_flowsig_keyring_parse },
  [GST_FLOWSIG_TRUST_CA_FILE] = { "ca-file", flowsig_keyring_load_issuers },
  [GST_FLOWSIG_TRUST_CRL_FILE] = { "crl-file", flowsig_keyring_load_crls },
  [GST_FLOWSIG_TRUST_EXPECTED_NAME] = { "expected-name", set_expected_name },
  [GST_FLOWSIG_TRUST_SSRC_MAP] = { "ssrc-map", parse_ssrc_map },
};

FlowsigKeyring *
gst_flowsig_keyring_load (
    gchar *const *sources, gboolean may_be_empty, GError **error)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  if (!sources[GST_FLOWSIG_TRUST_CA_FILE] &&
      (sources[GST_FLOWSIG_TRUST_CRL_FILE] ||
          sources[GST_FLOWSIG_TRUST_EXPECTED_NAME])) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "crl-file and expected-name need an issuer; set ca-file, or leave them "
        "out");
    return NULL;
  }
  if (!may_be_empty && !sources[GST_FLOWSIG_TRUST_KEY_FILE] &&
      !sources[GST_FLOWSIG_TRUST_KEY] && !sources[GST_FLOWSIG_TRUST_CA_FILE]) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "there is no trusted key; set key-file to the sender's public key, "
        "such as NAME.pub from 'flowsig keygen NAME', or set ca-file");
    return NULL;
  }

  for (gsize i = 0; i < GST_FLOWSIG_TRUST_N_IDS; i++) {
    if (sources[i] && !loaders[i].load (keyring, sources[i], error)) {
      g_prefix_error (error, "%s: ", loaders[i].property);
      return NULL;
    }
  }
  return g_steal_pointer (&keyring);
}

FlowsigKey *
gst_flowsig_keyring_pick_key (const gchar *text, guint32 hint, GError **error)
{
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autofree gchar *prefix = g_strdup_printf ("%08x", hint);

  if (!gst_flowsig_keyring_parse (keyring, text, error))
    return NULL;
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++) {
    FlowsigKey *key = flowsig_keyring_get_key (keyring, i);

    if (g_str_has_prefix (flowsig_key_get_fingerprint (key), prefix))
      return flowsig_key_ref (key);
  }
  return NULL;
}
