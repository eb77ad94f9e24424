/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Winternitz one-time signatures, a byte at a time, for the live hash chain.
 * Packet `index` of a block has its own key, derived from the block's seed. */
#pragma once

#include "core/hash.h"

/* A chain for each byte of a digest, and two for their checksum. */
#define FLOWSIG_ONE_TIME_SIGNATURE_SIZE ((gsize) 34 * FLOWSIG_DIGEST_SIZE)

void flowsig_one_time_public_key (const FlowsigSalt *salt,
    const FlowsigDigest *seed, guint index, FlowsigDigest *key);
void flowsig_one_time_sign (const FlowsigSalt *salt, const FlowsigDigest *seed,
    guint index, const FlowsigDigest *message, guint8 *signature);

/* The public key under which the signature is valid for the message. */
void flowsig_one_time_recover (const FlowsigSalt *salt, guint index,
    const FlowsigDigest *message, const guint8 *signature, FlowsigDigest *key);
