/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a keyring from the texts of the properties that say whom to trust. */
#pragma once

#include <flowsig/flowsig.h>

/* Also their ids. */
enum
{
  GST_FLOWSIG_TRUST_KEY_FILE = 1,
  GST_FLOWSIG_TRUST_KEY,
  GST_FLOWSIG_TRUST_CA_FILE,
  GST_FLOWSIG_TRUST_CRL_FILE,
  GST_FLOWSIG_TRUST_EXPECTED_NAME,
  GST_FLOWSIG_TRUST_SSRC_MAP,
  GST_FLOWSIG_TRUST_N_IDS,
};

gboolean gst_flowsig_keyring_parse (
    FlowsigKeyring *keyring, const gchar *text, GError **error);

/* `sources` has the properties' values, NULL for those not set. With none of
 * key-file, key and ca-file, it fails unless `may_be_empty`. */
FlowsigKeyring *gst_flowsig_keyring_load (
    gchar *const *sources, gboolean may_be_empty, GError **error);

/* The key with this hint in PEM text, or NULL. Only bad text is an error. */
FlowsigKey *gst_flowsig_keyring_pick_key (
    const gchar *text, guint32 hint, GError **error);
