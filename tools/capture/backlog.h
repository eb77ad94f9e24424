/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Holds signed packets back, in order and in bounded memory, because a linked
 * block's time is known only once the shares of its record have come. */
#pragma once

#include "capture/peek.h"
#include "capture/record.h"
#include "linked/collector.h"

typedef struct
{
  BlockName name;
  /* What its record says, unchecked, or -1. */
  gint64 time_ms;
  /* The caller's. */
  gboolean chosen;

  FlowsigCollector *collector;
  guint users;
} LinkedBlock;

typedef struct
{
  /* Of a whole datagram in one frame. */
  Record record;
  /* Its block and that of its share, if it has any. NULL for a tree. */
  LinkedBlock *block;
  LinkedBlock *shared;
  guint8 data[];
} Delayed;

typedef struct
{
  GQueue packets;
  gsize bytes;
  GHashTable *blocks;
} Backlog;

Backlog backlog_new (void);
void backlog_clear (Backlog *backlog);

/* `frame` is that of the record, with its fragments joined. */
Delayed *backlog_add (Backlog *backlog, const Record *record,
    const Frame *frame, const Peek *peek);
gboolean backlog_is_full (const Backlog *backlog);
void backlog_drop_oldest (Backlog *backlog);

/* A carrier with the share of this linked packet, and none of its media. */
GBytes *carrier_for_share (const Peek *peek);
