/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The operations that experiments time. Each checks its own result. */
#pragma once

#include "core/proof.h"
#include "bench.h"
#include "scheme/gmp/ffs.h"

typedef enum
{
  SIGNING,
  VERIFYING,
} Side;

/* One block signature, made or checked in full. `tuning` is NULL, or the
 * speed-ups that an eFFS key has during this work. */
Work *signature_work (
    FlowsigKey *key, Side side, const FlowsigFfsTuning *tuning);

/* One check of the levels above `from`, up to `to`. */
Work *level_work (FlowsigKey *key, guint from, guint to);

typedef struct
{
  const gchar *name;
  FlowsigChaining chaining;
  guint degree;
} Chaining;

/* The paper's four, with the binary tree first. */
extern const Chaining chainings[4];

typedef struct
{
  FlowsigKey *key;
  const Chaining *chaining;
  guint block_size;
  gsize packet_size;
} Flow;

#define PAPER_PACKET_SIZE 1024

/* One block of RTP packets through a signer or a verifier. */
Work *flow_work (Flow flow, Side side);
