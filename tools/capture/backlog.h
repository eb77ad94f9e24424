/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Holds signed packets back, in order and in bounded memory, because a linked
 * block's time is known only once the shares of its record have come. */
#pragma once

#include "capture/peek.h"
#include "capture/record.h"

typedef struct _Delayed Delayed;

/* At which signed times a packet is wanted, from the fewest to the most. */
typedef enum
{
  WANT_NEVER,
  WANT_IN_TIME,
  WANT_UNTIL_END,
  WANT_ALWAYS,
} Want;

typedef struct
{
  BlockName name;
  /* The caller's. */
  Want want;

  /* What its record says, or -1. Until then: its shares, how many of
   * them have been tried, and its last packet in the backlog. */
  gint64 time;
  GPtrArray *carriers;
  guint n_tried;
  const Delayed *last_packet;
  guint users;
} LinkedBlock;

struct _Delayed
{
  /* Its payloads lie within its frame. */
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
  /* Of Peek, one for each context. */
  GArray *timers;
  gboolean has_signers;
} Backlog;

/* If `signers` holds any key, only a record that one of them signed gives a
 * time. `contexts` may be NULL. */
Backlog backlog_new (FlowsigKeyring *signers, GStrv contexts);
void backlog_clear (Backlog *backlog);

/* A packet that `is_only_share` does not join its own block. */
Delayed *backlog_add (Backlog *backlog, const Record *record, const Peek *peek,
    gboolean is_only_share);
void backlog_drop_oldest (Backlog *backlog);

/* Microseconds since 1970 UTC, or -1 while shares are missing. */
gint64 backlog_find_time (Backlog *backlog, LinkedBlock *block);
