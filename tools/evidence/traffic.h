/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a datagram without a proof may be. */
#pragma once

#include "capture/flow.h"
#include "capture/peek.h"

typedef enum
{
  /* No player of RTP finds a payload in it. */
  NATURE_OTHER,
  NATURE_RTCP,
  /* RTCP for those who expect it, and RTP for a bare depayloader. */
  NATURE_FEEDBACK,
  NATURE_RTP,
} Nature;

/* For one of RTP's version and size. The sniffer is its flow's. */
Nature find_nature (FlowsigSlice payload, const RtpSniffer *sniffer);

/* One changed byte can make a signed packet look like RTCP, or like nothing. */
gboolean is_disguised (Peek *peek, FlowsigSlice payload);

/* Players take it from a UDP port without RTP. */
gboolean is_transport_stream (FlowsigSlice payload);
