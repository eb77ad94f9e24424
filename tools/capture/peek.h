/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads what a packet says about itself, without a key and so without trust. */
#pragma once

#include "format/carriage.h"
#include "linked/link.h"

typedef struct
{
  FlowsigTraffic traffic;
  gboolean has_proof;
  /* Valid until the next peek. */
  FlowsigProof proof;
  gboolean is_linked;
  FlowsigLink link;

  GByteArray *head;
  GByteArray *storage;
} Peek;

Peek peek_new (void);
void peek_clear (Peek *peek);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Peek, peek_clear)

void peek_at (Peek *peek, FlowsigSlice packet);

typedef struct
{
  /* The key hint and the instance. */
  guint64 run;
  guint32 counter;
} BlockName;

guint64 run_name (guint32 key_hint, guint32 instance);
/* The block this many counters before the proof's own. */
BlockName block_name_of (const FlowsigProof *proof, guint back);
guint block_name_hash (gconstpointer name);
gboolean block_name_equal (gconstpointer a, gconstpointer b);
