/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The extmap-N fields of RTP caps. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOWSIG_CAPS                                        \
  "application/x-rtp; application/x-srtp; application/x-rtcp; " \
  "application/x-srtcp"

typedef struct
{
  guint8 ids[FLOWSIG_MAX_MUTABLE_EXTENSIONS];
  guint n_ids;
} GstFlowsigIds;

typedef struct
{
  /* The id announced last for proofs, which is the last signer's, or 0. */
  guint proof_id;
  /* The ids announced for anything else. */
  gboolean taken[G_MAXUINT8 + 1];
  gboolean one_byte;
  /* The extensions whose values RTP sessions rewrite. */
  GstFlowsigIds rewritten;
  gboolean has_ntp64;
} GstFlowsigExtmap;

/* `caps` may be NULL. */
void gst_flowsig_extmap_read (GstFlowsigExtmap *extmap, const GstCaps *caps);

/* Both take the caps. RTCP has no extensions to announce. An `id` of 0
 * withdraws every signer's. */
GstCaps *gst_flowsig_caps_announce (GstCaps *caps, guint id);
GstCaps *gst_flowsig_caps_withdraw (GstCaps *caps, guint id);

/* What the peer of `other` allows on `pad`, in the order of `filter`. The
 * proof's extmap is our own business, so it does not cross the element. */
GstCaps *gst_flowsig_caps_allow (GstPad *pad, GstPad *other, GstCaps *filter);
