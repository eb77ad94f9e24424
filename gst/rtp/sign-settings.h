/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A copy of flowsign's properties, and the signer that they describe. */
#pragma once

#include "rtp/caps.h"

typedef struct
{
  FlowsigKey *key;
  gint period;
  guint max_block_size;
  gboolean flush_on_marker;
  /* The user has set one of `period` and `flush_on_marker`. */
  gboolean has_chosen_wait;
  FlowsigChaining chaining;
  guint tree_degree;
  guint hash_size;
  guint expected_loss;
  FlowsigCarriage carriage;
  guint extension_id;
  gchar *context;
  gchar *mutable_extensions;
  guint max_packet_size;
} GstFlowsigSignSettings;

void gst_flowsig_sign_settings_clear (GstFlowsigSignSettings *settings);

/* The id that proofs travel under with these caps, or 0 for trailers. */
guint gst_flowsig_sign_settings_get_id (
    const GstFlowsigSignSettings *settings, const GstCaps *caps);

/* Whether packets with these two caps can be under one signature. */
gboolean gst_flowsig_sign_settings_share_block (
    const GstFlowsigSignSettings *settings, const GstCaps *a, const GstCaps *b);

/* The smallest mtu that payloaders accept. */
#define GST_FLOWSIG_MIN_MTU 28

/* The most bytes that these settings add to a packet, or 0 if they cannot work.
 */
gsize gst_flowsig_sign_settings_check (const GstFlowsigSignSettings *settings,
    const GstCaps *caps, GError **error);

/* Applies checked settings, all but the context, which a signer has from birth.
 */
void gst_flowsig_sign_settings_apply (const GstFlowsigSignSettings *settings,
    const GstCaps *caps, FlowsigSigner *signer);
