/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256's compression function (FIPS 180-4) on x86's SHA extensions. Each
 * round waits for the one before, so a second message fits in the gaps. */
#include "sha/sha.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <immintrin.h>
#include <openssl/crypto.h>

#define WITH_SHA __attribute__ ((target ("sha,sse4.1")))
#define INLINE_WITH_SHA WITH_SHA __attribute__ ((always_inline)) inline

/* Rounds go in groups of four, a word for each in one register. */
#define GROUPS 16

/* The working variables, named from a register's top word down, and the last
 * four groups of the message schedule. */
typedef struct
{
  __m128i abef;
  __m128i cdgh;
  __m128i schedule[4];
} Registers;

static INLINE_WITH_SHA __m128i
load (const void *from)
{
  return _mm_loadu_si128 (from);
}

static INLINE_WITH_SHA __m128i
reverse_words (__m128i words)
{
  return _mm_shuffle_epi32 (words, _MM_SHUFFLE (0, 1, 2, 3));
}

static INLINE_WITH_SHA void
load_state (Registers *r, const FlowsigShaState *state)
{
  __m128i abcd = reverse_words (load (state->words));
  __m128i efgh = reverse_words (load (state->words + 4));

  r->abef = _mm_unpackhi_epi64 (efgh, abcd);
  r->cdgh = _mm_unpacklo_epi64 (efgh, abcd);
}

static INLINE_WITH_SHA void
store_state (const Registers *r, FlowsigShaState *state)
{
  _mm_storeu_si128 ((void *) state->words,
      reverse_words (_mm_unpackhi_epi64 (r->cdgh, r->abef)));
  _mm_storeu_si128 ((void *) (state->words + 4),
      reverse_words (_mm_unpacklo_epi64 (r->cdgh, r->abef)));
}

static INLINE_WITH_SHA void
run_group (Registers *r, const guint8 *block, gsize group)
{
  const __m128i big_endian =
      _mm_set_epi8 (12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  __m128i *w = r->schedule;
  __m128i words;

  if (group < 4) {
    words = _mm_shuffle_epi8 (load (block + 16 * group), big_endian);
  } else {
    __m128i newest = w[(group - 1) % 4];

    words = _mm_sha256msg1_epu32 (w[group % 4], w[(group - 3) % 4]);
    words =
        _mm_add_epi32 (words, _mm_alignr_epi8 (newest, w[(group - 2) % 4], 4));
    words = _mm_sha256msg2_epu32 (words, newest);
  }
  w[group % 4] = words;

  /* Two rounds turn A, B, E and F into C, D, G and H, so the registers swap
   * roles, and two more swap them back. */
  words = _mm_add_epi32 (words, load (flowsig_sha_constants + 4 * group));
  r->cdgh = _mm_sha256rnds2_epu32 (r->cdgh, r->abef, words);
  r->abef = _mm_sha256rnds2_epu32 (
      r->abef, r->cdgh, _mm_shuffle_epi32 (words, _MM_SHUFFLE (3, 2, 3, 2)));
}

static INLINE_WITH_SHA void
add_state (Registers *r, __m128i abef, __m128i cdgh)
{
  r->abef = _mm_add_epi32 (r->abef, abef);
  r->cdgh = _mm_add_epi32 (r->cdgh, cdgh);
}

static WITH_SHA void
x86_one (FlowsigShaState *state, const guint8 *blocks, gsize n_blocks)
{
  Registers r;

  load_state (&r, state);
  for (gsize i = 0; i < n_blocks; i++) {
    __m128i abef = r.abef, cdgh = r.cdgh;

#pragma GCC unroll 16
    for (gsize group = 0; group < GROUPS; group++)
      run_group (&r, blocks + i * FLOWSIG_SHA_BLOCK_SIZE, group);
    add_state (&r, abef, cdgh);
  }
  store_state (&r, state);
}

static WITH_SHA void
x86_two (FlowsigShaState *state_a, const guint8 *blocks_a,
    FlowsigShaState *state_b, const guint8 *blocks_b, gsize n_blocks)
{
  Registers a, b;

  load_state (&a, state_a);
  load_state (&b, state_b);
  for (gsize i = 0; i < n_blocks; i++) {
    __m128i a_abef = a.abef, a_cdgh = a.cdgh;
    __m128i b_abef = b.abef, b_cdgh = b.cdgh;

#pragma GCC unroll 16
    for (gsize group = 0; group < GROUPS; group++) {
      run_group (&a, blocks_a + i * FLOWSIG_SHA_BLOCK_SIZE, group);
      run_group (&b, blocks_b + i * FLOWSIG_SHA_BLOCK_SIZE, group);
    }
    add_state (&a, a_abef, a_cdgh);
    add_state (&b, b_abef, b_cdgh);
  }
  store_state (&a, state_a);
  store_state (&b, state_b);
}

gboolean
flowsig_x86_has (FlowsigX86Feature feature)
{
  /* "OPENSSL_ia32cap=0x...:0x...", where the second number ends with EBX. */
  const gchar *settings = OPENSSL_info (OPENSSL_INFO_CPU_SETTINGS);
  const gchar *second = settings ? strstr (settings, ":0x") : NULL;
  guint eax, ebx, ecx, edx;

  return __get_cpuid_count (7, 0, &eax, &ebx, &ecx, &edx) && (ebx & feature) &&
      (!second || (g_ascii_strtoull (second + 1, NULL, 16) & feature));
}

const FlowsigShaEngine *
flowsig_sha_find_x86_engine (void)
{
  static const FlowsigShaEngine engine = { x86_one, x86_two };
  guint eax, ebx, ecx, edx;

  if (!__get_cpuid (1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_SSSE3) ||
      !(ecx & bit_SSE4_1) || !flowsig_x86_has (FLOWSIG_X86_SHA))
    return NULL;
  return &engine;
}

#else

const FlowsigShaEngine *
flowsig_sha_find_x86_engine (void)
{
  return NULL;
}

#endif
