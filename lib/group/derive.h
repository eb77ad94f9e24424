/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every hash and key derivation of a group. Each use has its own label. */
#pragma once

#include "base/secret.h"
#include "core/hash.h"

typedef struct
{
  guint8 data[32];
} FlowsigSecret;

FLOWSIG_DEFINE_WIPE (FlowsigSecret, flowsig_secret_wipe)

/* SHA-256 of the label, a zero, and each part behind its 32-bit size. */
void flowsig_digest_parts (FlowsigDigest *digest, const gchar *label,
    const FlowsigSlice *parts, gsize n_parts);

#define flowsig_digest(digest, label, ...)                              \
  flowsig_digest_parts (digest, label, (FlowsigSlice[]){ __VA_ARGS__ }, \
      sizeof ((FlowsigSlice[]){ __VA_ARGS__ }) / sizeof (FlowsigSlice))

static inline gboolean
flowsig_digest_equal (const FlowsigDigest *a, const FlowsigDigest *b)
{
  return memcmp (a, b, sizeof *a) == 0;
}

/* HKDF with SHA-256. Its info is the digest of the label and the detail. */
gboolean flowsig_derive (const FlowsigSecret *secret, const FlowsigDigest *salt,
    const gchar *label, FlowsigSlice detail, guint8 *out, gsize size)
    G_GNUC_WARN_UNUSED_RESULT;
