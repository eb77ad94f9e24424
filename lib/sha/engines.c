/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256's compression function (FIPS 180-4), and the choice of one. */

/* EVP cannot resume from a midstate. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "sha/sha.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

const guint32 flowsig_sha_constants[64] = { 0x428a2f98, 0x71374491, 0xb5c0fbcf,
  0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5, 0xd807aa98,
  0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7,
  0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
  0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8,
  0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85,
  0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e,
  0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819,
  0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c,
  0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3, 0x748f82ee,
  0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
  0xc67178f2 };

static inline guint32
rotate (guint32 word, guint bits)
{
  return word >> bits | word << (32 - bits);
}

static void
compress (guint32 *state, const guint8 *block)
{
  guint32 a = state[0], b = state[1], c = state[2], d = state[3];
  guint32 e = state[4], f = state[5], g = state[6], h = state[7];
  guint32 w[64];

  for (gsize t = 0; t < 16; t++)
    w[t] = (guint32) flowsig_read_be (block + 4 * t, 4);
  for (gsize t = 16; t < 64; t++) {
    guint32 x = w[t - 15], y = w[t - 2];

    w[t] = w[t - 16] + w[t - 7] + (rotate (x, 7) ^ rotate (x, 18) ^ x >> 3) +
        (rotate (y, 17) ^ rotate (y, 19) ^ y >> 10);
  }
  for (gsize t = 0; t < 64; t++) {
    guint32 t1 = h + flowsig_sha_constants[t] + w[t] + ((e & f) ^ (~e & g)) +
        (rotate (e, 6) ^ rotate (e, 11) ^ rotate (e, 25));
    guint32 t2 = ((a & b) ^ (a & c) ^ (b & c)) +
        (rotate (a, 2) ^ rotate (a, 13) ^ rotate (a, 22));

    h = g, g = f, f = e, e = d + t1;
    d = c, c = b, b = a, a = t1 + t2;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

static void
plain_one (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks)
{
  for (gsize i = 0; i < n_blocks; i++)
    compress (state->words, blocks + i * FLOWSIG_SHA_BLOCK_SIZE);
}

const FlowsigShaEngine flowsig_sha_plain_engine = { plain_one };

#ifdef OPENSSL_NO_DEPRECATED_3_0
const FlowsigShaEngine flowsig_sha_portable_engine = { plain_one };
#else
static void
openssl_one (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks)
{
  SHA256_CTX sha;

  SHA256_Init (&sha);
  memcpy (sha.h, state, sizeof *state);
  SHA256_Update (&sha, blocks, n_blocks * FLOWSIG_SHA_BLOCK_SIZE);
  memcpy (state, sha.h, sizeof *state);
}

const FlowsigShaEngine flowsig_sha_portable_engine = { openssl_one };
#endif

const FlowsigShaMidstate *
flowsig_sha_initial (void)
{
  static FlowsigShaMidstate initial = { { { 0x6a09e667, 0xbb67ae85, 0x3c6ef372,
      0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 } } };

  if (g_once_init_enter (&initial.engine)) {
    const FlowsigShaEngine *x86 = flowsig_sha_find_x86_engine ();

    /* If this fails, so does each key's fingerprint, and nothing is signed or
     * trusted. */
    if (EVP_default_properties_is_fips_enabled (NULL))
      initial.provided = EVP_MD_fetch (NULL, "SHA256", NULL);
    else
      initial.wide = flowsig_sha_choose_wide_engine (x86 != NULL);
    g_once_init_leave (
        &initial.engine, x86 ? x86 : &flowsig_sha_portable_engine);
  }
  return &initial;
}
