/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How many shares a record needs, to arrive despite loss. */
#pragma once

#include "core/proof.h"
#include "linked/code.h"

typedef struct
{
  guint expected_loss;
  gboolean repeats;
  /* Each is 0 to follow from the expected loss. */
  guint needed;
  guint total;
} FlowsigDeliveryWish;

typedef struct
{
  FlowsigCode code;
  guint total;
  /* The shares are spread evenly over this many packets, as far as they go. */
  guint span;
} FlowsigPlan;

/* `is_streamed` says that the shares ride on the packets after the block. */
FlowsigPlan flowsig_plan_delivery (FlowsigMode mode, gboolean is_streamed,
    guint count, gsize record_size, const FlowsigDeliveryWish *wish);

/* For every record up to this size. */
gsize flowsig_plan_max_share_size (FlowsigMode mode, gsize record_size);
