/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Holds signed packets back, in order and in bounded memory, because a linked
 * block's time is known only once the shares of its record have come. */
#pragma once

#include "capture/peek.h"
#include "capture/record.h"

typedef struct _Delayed Delayed;

typedef struct
{
  BlockName name;
  /* The caller's. */
  gboolean chosen;

  /* What its record says, unchecked, or -1. Until then: its shares, how many of
   * them have been tried, and its last packet in the backlog. */
  gint64 time;
  GPtrArray *carriers;
  guint n_tried;
  const Delayed *last_packet;
  guint users;
} LinkedBlock;

struct _Delayed
{
  /* Of a whole datagram in one frame. */
  Record record;
  /* Its block and that of its share, if it has any. NULL for a tree. */
  LinkedBlock *block;
  LinkedBlock *shared;
  guint8 data[];
};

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

/* Microseconds since 1970 UTC, or -1 while shares are missing. It peeks. */
gint64 linked_block_get_time (LinkedBlock *block, Peek *peek);
