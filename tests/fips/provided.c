/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* test_fips.py runs this in FIPS mode. */
#include "sha/sha.h"

#include <flowsig/group.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#define MAX_SIZE 200

static void
assert_same_digests (
    FlowsigShaMidstate *provided, const FlowsigShaMidstate *own)
{
  guint8 data[MAX_SIZE + 1];
  FlowsigDigest digests[2][2];

  for (gsize i = 0; i < sizeof data; i++)
    data[i] = (guint8) (7 * i + 1);

  for (gsize size = 0; size <= MAX_SIZE; size++) {
    const FlowsigSlice slices[] = { { data, size / 3 }, { NULL, 0 },
      { data + 1, size } };
    FlowsigShaRest rests[] = { { provided, slices, 3 },
      { provided, slices, 1, { slices, 0, size / 3 + size } } };
    FlowsigShaShortRest shorts[2] = { 0 };

    flowsig_sha_finish (rests, 2, digests[0]);
    rests[0].midstate = rests[1].midstate = own;
    flowsig_sha_finish (rests, 2, digests[1]);
    g_assert_cmpmem (
        digests[0], sizeof digests[0], digests[1], sizeof digests[1]);
    if (size > FLOWSIG_SHA_SHORT_SIZE)
      continue;

    memcpy (shorts[0].data, data, size);
    memcpy (shorts[1].data, data + 1, size);
    flowsig_sha_finish_short (provided, shorts, size, 2, digests[0]);
    flowsig_sha_finish_short (own, shorts, size, 2, digests[1]);
    g_assert_cmpmem (
        digests[0], sizeof digests[0], digests[1], sizeof digests[1]);
  }
}

static void
assert_no_groups (void)
{
#if HAVE_GROUPS
  g_autoptr (FlowsigKey) key = flowsig_key_generate (NULL, 0, NULL);
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();
  g_autoptr (GError) error = NULL;

  g_assert_null (flowsig_group_new (
      "room", FLOWSIG_GROUP_PROTOCOL_TGDH, key, keyring, 1, &error));
  g_assert_nonnull (strstr (error->message, "FIPS mode"));
#endif
}

int
main (void)
{
  FlowsigShaMidstate provided = *flowsig_sha_initial (), own = provided;
  const guint8 block[FLOWSIG_SHA_BLOCK_SIZE] = { 1, [63] = 2 };

  g_assert_nonnull (provided.provided);
  g_assert_null (provided.wide);
  g_assert_cmpstr (
      OSSL_PROVIDER_get0_name (EVP_MD_get0_provider (provided.provided)), ==,
      "fips");

  /* So that any use of our own code crashes. */
  provided.engine = NULL;
  own.provided = NULL;
  assert_same_digests (&provided, &own);
  flowsig_sha_add_block (&provided, block);
  flowsig_sha_add_block (&own, block);
  assert_same_digests (&provided, &own);
  assert_no_groups ();
  return 0;
}
