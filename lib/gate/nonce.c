/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/nonce.h"

#include "base/error.h"
#include "base/secret.h"
#include "sha/sha.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

void
flowsig_nonce_walk (guint32 instance, guint32 counter, const guint8 *nonce,
    guint steps, guint8 *earlier)
{
  static const gchar label[] = "flowsig nonce";
  const FlowsigShaMidstate *initial = flowsig_sha_initial ();
  FlowsigShaShortRest rest = { 0 };
  guint8 *place = rest.data + sizeof label;
  FlowsigDigest digest;

  memcpy (rest.data, label, sizeof label);
  flowsig_write_be (place, 4, instance);
  memcpy (&digest, nonce, FLOWSIG_NONCE_SIZE);
  for (guint i = 0; i < steps; i++) {
    flowsig_write_be (place + 4, 4, counter - i);
    memcpy (place + 8, &digest, FLOWSIG_NONCE_SIZE);
    flowsig_sha_finish_short (
        initial, &rest, sizeof label + 8 + FLOWSIG_NONCE_SIZE, 1, &digest);
  }
  memcpy (earlier, &digest, FLOWSIG_NONCE_SIZE);
}

static gboolean
start_run (FlowsigNonceChain *chain)
{
  return RAND_bytes ((guint8 *) &chain->instance, sizeof chain->instance) ==
      1 &&
      RAND_priv_bytes (chain->next_seed, FLOWSIG_NONCE_SIZE) == 1;
}

/* Not inlined, so that wiping the stack reaches what it leaves. */
__attribute__ ((noinline)) static gboolean
refill (FlowsigNonceChain *chain, GError **error)
{
  guint last = FLOWSIG_NONCE_CHAIN_LENGTH - 1;
  guint8 seed[FLOWSIG_NONCE_SIZE];

  /* A counter that wraps starts a new run too. */
  if ((chain->next_counter == 0 && !start_run (chain)) ||
      RAND_priv_bytes (seed, sizeof seed) != 1)
    return flowsig_fail_openssl (error, "make random numbers");

  memcpy (chain->nonces[last], chain->next_seed, FLOWSIG_NONCE_SIZE);
  for (guint i = last; i > 0; i--)
    flowsig_nonce_walk (chain->instance, chain->next_counter + i,
        chain->nonces[i], 1, chain->nonces[i - 1]);

  memcpy (chain->next_seed, seed, sizeof seed);
  flowsig_nonce_walk (chain->instance,
      chain->next_counter + FLOWSIG_NONCE_CHAIN_LENGTH + last, chain->next_seed,
      FLOWSIG_NONCE_CHAIN_LENGTH, chain->next_anchor);
  return TRUE;
}

gboolean
flowsig_nonce_chain_next (
    FlowsigNonceChain *chain, FlowsigHeader *header, GError **error)
{
  guint position = chain->next_counter % FLOWSIG_NONCE_CHAIN_LENGTH;

  if (position == 0) {
    gboolean refilled = refill (chain, error);

    flowsig_wipe_stack ();
    if (!refilled)
      return FALSE;
  }

  header->instance = chain->instance;
  header->counter = chain->next_counter++;
  memcpy (header->nonce, chain->nonces[position], FLOWSIG_NONCE_SIZE);
  memcpy (header->preview,
      chain->next_anchor +
          (gsize) (position % FLOWSIG_PREVIEWS_PER_ANCHOR) *
              FLOWSIG_PREVIEW_SIZE,
      FLOWSIG_PREVIEW_SIZE);
  return TRUE;
}

void
flowsig_nonce_chain_reset (FlowsigNonceChain *chain)
{
  OPENSSL_cleanse (chain, sizeof *chain);
}
