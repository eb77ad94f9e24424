/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that say whom flowverify trusts, and the keyring they give. */
#pragma once

#include <flowsig/flowsig.h>

typedef enum
{
  GST_FLOWSIG_TRUST_KEY_FILE,
  GST_FLOWSIG_TRUST_KEY,
  GST_FLOWSIG_TRUST_CA_FILE,
  GST_FLOWSIG_TRUST_CRL_FILE,
  GST_FLOWSIG_TRUST_EXPECTED_NAME,
  GST_FLOWSIG_TRUST_SSRC_MAP,
  GST_FLOWSIG_TRUST_COUNT,
} GstFlowsigTrustSource;

/* `sources` has the properties' values, NULL for those not set. With none of
 * key-file, key and ca-file, it fails unless `may_be_empty`. */
FlowsigKeyring *gst_flowsig_trust_load (
    gchar *const sources[GST_FLOWSIG_TRUST_COUNT], gboolean may_be_empty,
    GError **error);

/* The key with this hint in PEM text, or NULL. Only bad text is an error. */
FlowsigKey *gst_flowsig_trust_pick_key (
    const gchar *text, guint32 hint, GError **error);
