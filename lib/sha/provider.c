/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 by one of OpenSSL's providers, for FIPS mode. */
#include "sha/sha.h"

#include "base/openssl.h"

void
flowsig_sha_finish_provided (FlowsigShaRest rest, FlowsigDigest *digest)
{
  const FlowsigShaMidstate *midstate = rest.midstate;
  g_autoptr (EVP_MD_CTX) ctx = EVP_MD_CTX_new ();
  FlowsigSlice slice;
  gboolean ok = ctx && EVP_DigestInit_ex (ctx, midstate->provided, NULL) == 1 &&
      EVP_DigestUpdate (ctx, midstate->block, midstate->size) == 1;

  for (guint i = 0; ok && i < rest.n_slices; i++)
    ok = EVP_DigestUpdate (ctx, rest.slices[i].data, rest.slices[i].size) == 1;
  while (ok && flowsig_range_next (&rest.body, &slice))
    ok = EVP_DigestUpdate (ctx, slice.data, slice.size) == 1;

  /* No input causes this, and no digest could safely stand in. */
  if (!ok || EVP_DigestFinal_ex (ctx, digest->data, NULL) != 1)
    g_error ("OpenSSL's FIPS provider cannot hash: it has failed a self-test, "
             "or memory has run out");
}
