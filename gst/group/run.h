/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs, as packets name them. A run is one SSRC's RTP or RTCP under one key,
 * with rising sequence numbers, so its rollover counter is always 0. */
#pragma once

#include <flowsig/group.h>
#include <gst/gst.h>

/* A sender abandons a run once it has begun this many later ones. */
#define GST_FLOWSIG_SENDER_RUNS 256
/* A receiver refuses a run that is this far behind its sender's newest. */
#define GST_FLOWSIG_RECEIVER_RUNS 1024

/* AES-256-GCM's key and salt. */
#define GST_FLOWSIG_RUN_KEY_SIZE 44

typedef struct
{
  guint8 epoch[4];
  guint8 sender;
  guint8 number[6];
  guint8 nonce[7];
  /* Derived with the key, so that a forged MKI is refused without one. */
  guint8 check[6];
} GstFlowsigMki;

typedef struct
{
  gboolean is_rtcp;
  guint32 ssrc;
  /* The sequence number, or the SRTCP index; 0 for plain RTCP. */
  guint32 index;
  /* Only in an encrypted packet. */
  GstFlowsigMki mki;
} GstFlowsigHeader;

/* FALSE unless it is RTP or RTCP, or with `encrypted` SRTP or SRTCP. */
gboolean gst_flowsig_header_read (
    GstFlowsigHeader *header, GstBuffer *packet, gboolean encrypted);

guint64 gst_flowsig_mki_get_number (const GstFlowsigMki *mki);

/* Fills in the header's MKI, and returns the key, or NULL. */
GstBuffer *gst_flowsig_run_begin (
    FlowsigEpoch *epoch, guint64 number, GstFlowsigHeader *header);
/* The key, or NULL if no member made this MKI for this stream. */
GstBuffer *gst_flowsig_run_recognize (
    FlowsigEpoch *epoch, const GstFlowsigHeader *header);
