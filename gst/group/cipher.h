/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run's srtpenc or srtpdec, called like a function. A new one for each run
 * leaves nothing to how a version of srtpenc treats a change of key. */
#pragma once

#include "group/run.h"

typedef struct _GstFlowsigCipher GstFlowsigCipher;

/* The element becomes a child of `bin`, unless that is NULL. Returns NULL if
 * it cannot be made. */
GstFlowsigCipher *gst_flowsig_cipher_new_encrypter (
    GstBin *bin, const GstFlowsigHeader *run, GstBuffer *key);
GstFlowsigCipher *gst_flowsig_cipher_new_decrypter (
    GstBin *bin, const GstFlowsigHeader *run, GstBuffer *key);
void gst_flowsig_cipher_free (GstFlowsigCipher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstFlowsigCipher, gst_flowsig_cipher_free)

/* Takes the packet. Returns NULL if it is refused. A decrypter's caller has
 * checked that the packet ends with the run's MKI. */
GstBuffer *gst_flowsig_cipher_apply (GstFlowsigCipher *self, GstBuffer *packet);

/* Whether the srtp plugin is there, and can do what we need. */
gboolean gst_flowsig_cipher_try (GError **error);
