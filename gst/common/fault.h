/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the verifying elements say of a refused certificate. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOWSIG_N_FAULTS (FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED + 1)

/* Below GST_FLOWSIG_N_FAULTS, even from a later library. */
FlowsigCertificateFault gst_flowsig_packet_get_fault (
    const FlowsigPacket *packet);

/* Sets "certificate" unless there is no fault, and "fingerprint" and "name"
 * unless `key` is NULL. */
void gst_flowsig_describe_key (
    GstStructure *fields, const FlowsigKey *key, FlowsigCertificateFault fault);

/* The text of a warning about a packet that has a fault, with the cure. It
 * reads a property of the element. */
gchar *gst_flowsig_explain_fault (
    GstElement *element, const FlowsigPacket *packet);
