/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "linked/linker.h"
#include "format/carriage.h"

struct _FlowsigSigner
{
  GObject parent;

  FlowsigSealer sealer;
  FlowsigLinker linker;
  gint period;
  guint max_block_size;
  gboolean flush_on_marker;
  FlowsigCarrier carrier;

  FlowsigPool *pool;
  /* The open block's packets that have not left yet. */
  GQueue open_block;
  /* The last tick's, or -1. Without ticks, each `now` is the clock too. */
  gint64 clock;
  gint64 position;
  /* The same two when the block opened, and the clock at the last push. */
  gint64 opened_at;
  gint64 opened_position;
  gint64 last_push;
  GQueue ready;

  /* For packets of our own. */
  guint32 own_ssrc;
  guint16 own_seq;
  /* The first bytes of the last RTP packet to leave. */
  guint8 media_header[8];
};
