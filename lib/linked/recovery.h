/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the shares of a linked block to its verified record, as far as the
 * throttles allow. */
#pragma once

#include "linked/collector.h"
#include "verify/judge.h"
#include "linked/proved.h"
#include "trust/trust.h"

typedef struct
{
  FlowsigJudge *judge;
  FlowsigTrust *trust;
  /* Any packet of the block. */
  FlowsigPacket *packet;
  gint64 now;

  /* Both are updated. In an audit, the time of the last record that was read;
   * and what the block's packets get if no record is found. */
  gint64 recorded_time;
  FlowsigVerdict failure;
  gint64 *time_ms;
} FlowsigRecovery;

/* NULL if the shares give no record now. */
FlowsigProved *flowsig_recover (
    FlowsigRecovery *recovery, FlowsigCollector *collector);
