/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A table of a P-256 key's multiples, such as OpenSSL has for the curve's
 * generator. A check then takes no doublings. Any thread may call these. */
#pragma once

#include "base/openssl.h"
#include "sha/sha.h"

/* Elsewhere OpenSSL may ignore the table, and be slower than without. */
#if (defined(__x86_64__) || defined(__aarch64__)) && \
    !defined(OPENSSL_NO_DEPRECATED_3_0) && !defined(OPENSSL_NO_ASM)
#define FLOWSIG_HAS_TABLES 1
#else
#define FLOWSIG_HAS_TABLES 0
#endif

#define FLOWSIG_P256_SCALAR_SIZE 32
/* By then the checks have cost about what a table does. */
#define FLOWSIG_PASSES_FOR_TABLE 512
/* In the whole process. Each takes 157 KB, until its key is freed. */
#define FLOWSIG_MAX_TABLES 128

/* Big-endian. */
extern const guint8 flowsig_p256_order[FLOWSIG_P256_SCALAR_SIZE];

typedef struct _FlowsigMultiples FlowsigMultiples;

/* It has no table at first. */
FlowsigMultiples *flowsig_multiples_new (void);
void flowsig_multiples_unref (FlowsigMultiples *self);

/* For each signature that has passed under `pkey`. After enough, a thread
 * builds the table, if there is room and OpenSSL's own code does the checks. */
void flowsig_multiples_count_pass (FlowsigMultiples *self, EVP_PKEY *pkey);

/* For benchmarks, whose times must not change halfway. */
void flowsig_multiples_forgo (FlowsigMultiples *self);

/* Once TRUE, it stays so. */
gboolean flowsig_multiples_are_ready (FlowsigMultiples *self);

/* ECDSA's check of r || s (FIPS 186-5, 6.4.2), once the table is ready. */
gboolean flowsig_multiples_verify (const FlowsigMultiples *self,
    const FlowsigDigest *digest, const guint8 *signature)
    G_GNUC_WARN_UNUSED_RESULT;
