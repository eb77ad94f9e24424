/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "core/chain.h"

const FlowsigChain *
flowsig_chain_for_mode (FlowsigMode mode)
{
  switch (mode) {
    case FLOWSIG_MODE_TREE:
    case FLOWSIG_MODE_STAR:
      return &flowsig_tree_chain;
    default:
      return NULL;
  }
}
