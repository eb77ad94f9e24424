/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 (FIPS 180-4) in plain C. It stands in for OpenSSL's SHA256_CTX in a
 * build without deprecated functions, since EVP cannot resume from a midstate.
 */
#pragma once

#include "sha/sha.h"

#include <openssl/sha.h>

static const guint32 flowsig_sha_constants[64] = { 0x428a2f98, 0x71374491,
  0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
  0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
  0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc,
  0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d,
  0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
  0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb,
  0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3,
  0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08,
  0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
  0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb,
  0xbef9a3f7, 0xc67178f2 };

/* `h` and `Nl`, the bits so far, are named as in SHA256_CTX. */
typedef struct
{
  guint32 h[8];
  guint64 Nl;
  guint8 block[FLOWSIG_SHA_BLOCK_SIZE];
} FlowsigPlainSha;

static inline guint32
flowsig_rotate (guint32 word, guint bits)
{
  return word >> bits | word << (32 - bits);
}

static inline void
flowsig_plain_sha_init (FlowsigPlainSha *sha)
{
  *sha = (FlowsigPlainSha){ { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 } };
}

/* A block may be secret, and so then is the schedule. */
static inline void
flowsig_plain_sha_transform (FlowsigPlainSha *sha, const guint8 *block)
{
  guint32 a = sha->h[0], b = sha->h[1], c = sha->h[2], d = sha->h[3];
  guint32 e = sha->h[4], f = sha->h[5], g = sha->h[6], h = sha->h[7];
  guint32 w[64];

  for (gsize t = 0; t < 16; t++)
    w[t] = (guint32) flowsig_read_be (block + 4 * t, 4);
  for (gsize t = 16; t < 64; t++) {
    guint32 x = w[t - 15], y = w[t - 2];

    w[t] = w[t - 16] + w[t - 7] +
        (flowsig_rotate (x, 7) ^ flowsig_rotate (x, 18) ^ x >> 3) +
        (flowsig_rotate (y, 17) ^ flowsig_rotate (y, 19) ^ y >> 10);
  }
  for (gsize t = 0; t < 64; t++) {
    guint32 t1 = h + flowsig_sha_constants[t] + w[t] + ((e & f) ^ (~e & g)) +
        (flowsig_rotate (e, 6) ^ flowsig_rotate (e, 11) ^
            flowsig_rotate (e, 25));
    guint32 t2 = ((a & b) ^ (a & c) ^ (b & c)) +
        (flowsig_rotate (a, 2) ^ flowsig_rotate (a, 13) ^
            flowsig_rotate (a, 22));

    h = g, g = f, f = e, e = d + t1;
    d = c, c = b, b = a, a = t1 + t2;
  }
  sha->h[0] += a, sha->h[1] += b, sha->h[2] += c, sha->h[3] += d;
  sha->h[4] += e, sha->h[5] += f, sha->h[6] += g, sha->h[7] += h;
  explicit_bzero (w, sizeof w);
}

static inline void
flowsig_plain_sha_update (FlowsigPlainSha *sha, gconstpointer data, gsize size)
{
  for (gsize done = 0; done < size;) {
    gsize used = sha->Nl / 8 % sizeof sha->block;
    gsize taken = MIN (size - done, sizeof sha->block - used);

    memcpy (sha->block + used, (const guint8 *) data + done, taken);
    sha->Nl += 8 * taken;
    done += taken;
    if (used + taken == sizeof sha->block)
      flowsig_plain_sha_transform (sha, sha->block);
  }
}

static inline void
flowsig_plain_sha_final (guint8 *digest, FlowsigPlainSha *sha)
{
  static const guint8 padding[FLOWSIG_SHA_BLOCK_SIZE] = { 0x80 };
  guint64 bits = GUINT64_TO_BE (sha->Nl);

  flowsig_plain_sha_update (sha, padding,
      1 + (FLOWSIG_SHA_SHORT_SIZE - sha->Nl / 8) % sizeof padding);
  flowsig_plain_sha_update (sha, &bits, sizeof bits);
  for (gsize i = 0; i < G_N_ELEMENTS (sha->h); i++)
    flowsig_write_be (digest + 4 * i, 4, sha->h[i]);
  explicit_bzero (sha->block, sizeof sha->block);
}

#ifdef OPENSSL_NO_DEPRECATED_3_0
#define SHA256_CBLOCK FLOWSIG_SHA_BLOCK_SIZE
#define SHA256_CTX FlowsigPlainSha
#define SHA256_Init flowsig_plain_sha_init
#define SHA256_Transform flowsig_plain_sha_transform
#define SHA256_Update flowsig_plain_sha_update
#define SHA256_Final flowsig_plain_sha_final
#endif
