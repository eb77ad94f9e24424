/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/onetime.h"

#include "base/secret.h"

#define N_CHAINS (FLOWSIG_ONE_TIME_SIGNATURE_SIZE / FLOWSIG_DIGEST_SIZE)
#define LAST_STEP 255

/* `digest` may be the input. */
static void
hash_step (const FlowsigSalt *salt, guint index, guint chain, guint step,
    FlowsigSlice input, FlowsigDigest *digest)
{
  guint8 place[5] = { FLOWSIG_TAG_ONE_TIME_STEP, 0, 0, (guint8) chain,
    (guint8) step };
  const FlowsigSlice slices[] = { { place, sizeof place }, input };

  flowsig_write_be (place + 1, 2, index);
  flowsig_sha_finish_slices (&salt->midstate, slices, digest);
}

static void
find_digits (const FlowsigDigest *message, guint8 digits[N_CHAINS])
{
  guint checksum = 0;

  for (gsize i = 0; i < FLOWSIG_DIGEST_SIZE; i++) {
    digits[i] = message->data[i];
    checksum += LAST_STEP - digits[i];
  }
  flowsig_write_be (digits + FLOWSIG_DIGEST_SIZE, 2, checksum);
}

/* Step 0 leads from the seed to a chain's secret start. */
static void
advance (const FlowsigSalt *salt, guint index, guint chain, guint first,
    guint last, FlowsigDigest *value)
{
  for (guint step = first; step <= last; step++)
    hash_step (salt, index, chain, step, (FlowsigSlice){ value, sizeof *value },
        value);
}

static void
compress (const FlowsigSalt *salt, guint index,
    const FlowsigDigest ends[N_CHAINS], FlowsigDigest *key)
{
  hash_step (salt, index, N_CHAINS, 0,
      (FlowsigSlice){ ends, FLOWSIG_ONE_TIME_SIGNATURE_SIZE }, key);
}

void
flowsig_one_time_public_key (const FlowsigSalt *salt, const FlowsigDigest *seed,
    guint index, FlowsigDigest *key)
{
  FlowsigDigest ends[N_CHAINS];

  for (guint chain = 0; chain < N_CHAINS; chain++) {
    ends[chain] = *seed;
    advance (salt, index, chain, 0, LAST_STEP, &ends[chain]);
  }
  compress (salt, index, ends, key);
  flowsig_wipe_stack ();
}

void
flowsig_one_time_sign (const FlowsigSalt *salt, const FlowsigDigest *seed,
    guint index, const FlowsigDigest *message, guint8 *signature)
{
  guint8 digits[N_CHAINS];

  find_digits (message, digits);
  for (guint chain = 0; chain < N_CHAINS; chain++) {
    FlowsigDigest value = *seed;

    advance (salt, index, chain, 0, digits[chain], &value);
    memcpy (signature + chain * sizeof value, &value, sizeof value);
  }
  flowsig_wipe_stack ();
}

void
flowsig_one_time_recover (const FlowsigSalt *salt, guint index,
    const FlowsigDigest *message, const guint8 *signature, FlowsigDigest *key)
{
  FlowsigDigest ends[N_CHAINS];
  guint8 digits[N_CHAINS];

  find_digits (message, digits);
  memcpy (ends, signature, sizeof ends);
  for (guint chain = 0; chain < N_CHAINS; chain++)
    advance (salt, index, chain, digits[chain] + 1, LAST_STEP, &ends[chain]);
  compress (salt, index, ends, key);
}
