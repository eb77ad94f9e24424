/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rabin-Williams signatures with a full-domain hash. A key's numbers are n;
 * then p and q. docs/schemes.md defines the scheme. */
#pragma once

#include "scheme/gmp/factors.h"

typedef struct
{
  FlowsigNumber n;
  /* NULL in a public key. */
  FlowsigFactors *factors;
} FlowsigRabin;
