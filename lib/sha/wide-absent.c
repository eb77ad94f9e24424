/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* In place of wide.c, in a build without libipsec-mb. */
#include "sha/sha.h"

const FlowsigShaWideEngine *
flowsig_sha_find_wide_engine (FlowsigX86Feature vectors)
{
  return NULL;
}

const FlowsigShaWideEngine *
flowsig_sha_choose_wide_engine (gboolean has_sha_extensions)
{
  return NULL;
}
